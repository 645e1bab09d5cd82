//! What each kubelet that reads a fixed file makes of it, before the fixes and after.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::batch::{Batch, edits};
use super::vet::Goal;
use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::{COMPLETE_SINCE, Field, FlagSpec, GateSpec, NEWEST, Type};
use crate::kubelet::{Config, Layer, Node, Origin, Os, Target, Typed};
use crate::lint::{self, Basis, Fault, NodeSummary};
use crate::project::Project;
use crate::sort;
use crate::sources::NodeOptions;
use crate::values::Version;

/// The nodes that read any of some files, in the order of a scan.
pub(super) struct Readers(Vec<Reader>);

struct Reader {
    name: String,
    files: HashSet<String>,
    /// One for each kubelet that the node has, is to have, or may have.
    readings: Vec<Reading>,
}

#[derive(Default)]
struct Reading {
    /// The node's version or OS is not known, and this is one that was not assumed.
    is_alternative: bool,
    /// By a finding's `field`. A value that is unknown or refused is absent.
    settings: BTreeMap<String, Given>,
    faults: HashSet<Fault>,
    /// By rule and field.
    errors: HashSet<(&'static str, Option<String>)>,
}

static NOTHING: LazyLock<Reading> = LazyLock::new(Reading::default);

struct Given {
    /// None if the kubelet runs as it would without it.
    value: Option<Value>,
    layer: Layer,
    /// A part of it is unknown, or was refused.
    is_open: bool,
}

/// A change that no fix was made for.
pub(super) struct SideEffect<'a> {
    pub node: &'a str,
    pub files: &'a HashSet<String>,
    pub field: Option<&'a str>,
}

impl Readers {
    pub fn of(project: &Project, goal: Goal, files: &HashSet<String>) -> Self {
        let scan = project.with_request(|request| {
            lint::each_node(request, |node, node_options| {
                Reader::of(node, node_options, goal, files)
            })
        });
        Self(scan.results.into_iter().flatten().collect())
    }

    pub fn side_effects<'a>(&'a self, after: &'a Self, batch: &Batch) -> Vec<SideEffect<'a>> {
        let by_name: HashMap<_, _> = after.0.iter().map(|reader| (&reader.name, reader)).collect();
        let mut effects = Vec::new();
        for (index, old) in self.0.iter().enumerate() {
            // A name may have a line's number in it, so the order is the better guide.
            let new = match self.0.len() == after.0.len() {
                true => after.0.get(index),
                false => by_name.get(&old.name).copied(),
            };
            let fixed: Vec<_> = batch.editing(&old.files).collect();
            for (index, reading) in old.readings.iter().enumerate() {
                let next = new.and_then(|new| new.readings.get(index)).unwrap_or(&NOTHING);
                let fields = reading.unintended_changes(next, &fixed).into_iter();
                effects.extend(fields.map(|field| SideEffect {
                    node: &old.name,
                    files: &old.files,
                    field,
                }));
            }
        }
        sort::by_key(&mut effects, |effect| (effect.node, effect.field));
        effects.dedup_by_key(|effect| (effect.node, effect.field));
        effects
    }
}

impl Reader {
    fn of(
        node: &Node,
        node_options: &NodeOptions,
        goal: Goal,
        wanted: &HashSet<String>,
    ) -> Option<Self> {
        let summary = NodeSummary::of(node, node_options);
        let files: HashSet<_> = summary.files.iter().map(|file| file.name.clone()).collect();
        if files.is_disjoint(wanted) {
            return None;
        }
        let (own, version) = (summary.target, summary.target.version);
        let last = if let Goal::Upgrade(to) = goal { to.minor } else { version };
        let mut targets: Vec<_> =
            (version.min(last).0..=last.0).map(|minor| (own.on(Version(minor)), false)).collect();
        if summary.is_version_assumed() {
            let others = (COMPLETE_SINCE.0..=NEWEST.0).map(Version);
            // An upgrade may start from any of them.
            targets.extend(others.map(|version| (own.on(version), goal == Goal::Check)));
        }
        if matches!(summary.os_basis, Basis::Assumed) {
            targets.push((Target { os: Os::Windows, ..own }, true));
        }
        let readings = targets.into_iter().map(|(target, is_alternative)| {
            let (config, findings) = lint::evaluate(node, target, node_options);
            let findings = || findings.iter().chain(&node.findings);
            let errors = findings().filter(|finding| finding.severity == Severity::Error);
            Reading {
                is_alternative,
                settings: settings(&config),
                faults: findings().map(Fault::of).collect(),
                errors: errors.map(|error| (error.rule.name, error.field.clone())).collect(),
            }
        });
        Some(Self { name: node.names.first()?.clone(), files, readings: readings.collect() })
    }
}

impl Reading {
    /// The fields that differ, and that no fix for a fault of this very kubelet accounts for.
    fn unintended_changes<'a>(
        &'a self,
        after: &'a Self,
        fixed: &[&Finding],
    ) -> Vec<Option<&'a str>> {
        // A fault of no one node, such as a file that does not parse, stops them all.
        let is_general = |finding: &Finding| finding.nodes.is_empty();
        let is_down = !self.errors.is_empty() || fixed.iter().any(|finding| is_general(finding));
        let own: Vec<_> = fixed
            .iter()
            .filter(|finding| {
                is_down && (is_general(finding) || self.faults.contains(&Fault::of(finding)))
            })
            .collect();
        let own_fields: HashSet<_> =
            own.iter().filter_map(|finding| finding.field.as_deref()).collect();
        let is_own = |path: &str| {
            let parents = path.match_indices('.').map(|(dot, _)| &path[..dot]);
            parents.chain([path]).any(|path| own_fields.contains(path))
                || own_fields.iter().any(|field| is_within(field, path))
        };
        let is_unintended = |path: &&String| {
            let (old, new) = (self.settings.get(*path), after.settings.get(*path));
            // A node is gone once the last of the user's settings is, and its installer's go with it.
            if after.settings.is_empty() && old.is_some_and(|old| old.layer <= Layer::Installer) {
                return false;
            }
            let [was, is] = [old, new].map(|given| given.and_then(|given| given.value.as_ref()));
            // What the kubelet could not read before comes into force.
            let is_uncovered = !own.is_empty()
                && new
                    .is_some_and(|new| old.is_none_or(|old| old.is_open || old.layer < new.layer));
            was != is && !is_uncovered && (!self.is_alternative || new.is_none()) && !is_own(path)
        };
        let paths: BTreeSet<_> = self.settings.keys().chain(after.settings.keys()).collect();
        let mut changes: Vec<_> =
            paths.into_iter().filter(is_unintended).map(|path| Some(path.as_str())).collect();
        // Only text that is read for the first time can show a fault that was hidden.
        let is_removal = |finding: &Finding| {
            edits(finding).iter().all(|edit| {
                edit.span.contains(&finding.span) && !edit.text.contains(char::is_alphanumeric)
            })
        };
        let may_uncover = own.iter().any(|finding| !is_removal(finding))
            || self.is_alternative && !self.errors.is_empty();
        if !may_uncover {
            changes
                .extend(after.errors.difference(&self.errors).map(|(_, field)| field.as_deref()));
        }
        changes
    }
}

/// Whether a path is another, or names a part of it.
pub(super) fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn has_null(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|map| map.values().any(Value::is_null))
}

fn settings(config: &Config) -> BTreeMap<String, Given> {
    let version = config.target.version;
    let is_inert = |origin: &Origin| {
        let flag = origin.flag.and_then(FlagSpec::find);
        flag.and_then(|flag| flag.inert_since).is_some_and(|since| since <= version)
    };
    let mut settings = BTreeMap::new();
    let mut add = |path: String, value: Value, is_idle: bool, origin: &Origin| {
        let is_open = has_null(&value);
        let value = Some(value).filter(|_| !is_idle && !is_inert(origin));
        settings.insert(path, Given { value, layer: origin.layer, is_open });
    };
    for (field, setting) in Field::ALL.iter().filter_map(|it| Some((*it, config.given(*it)?))) {
        let json = |value: &Typed| value.to_json(field.spec().type_in(version));
        match &setting.value {
            Typed::Unknown | Typed::Section => {}
            Typed::Map(gates) if field == Field::FeatureGates => {
                for pair in &gates.pairs {
                    let is_on = pair.value.as_ref().map(|value| value == "true");
                    let state = GateSpec::find(&pair.key).and_then(|gate| gate.state(version));
                    let is_idle = state.is_none_or(|state| is_on == Some(state.default));
                    add(
                        format!("{}.{}", field.path(), pair.key),
                        is_on.into(),
                        is_idle,
                        &pair.origin,
                    );
                }
            }
            value => {
                let is_idle =
                    config.default(field).is_some_and(|it| json(&it.value) == json(value));
                add(field.path().into(), json(value), is_idle, &setting.origin);
            }
        }
    }
    for flag in config.flags.iter().filter(|flag| flag.origin.field.is_none()) {
        if !matches!(flag.value, Typed::Unknown) {
            let value = flag.value.to_json(Type::String);
            let field = flag.spec.eventual_field().map(|field| field.path().into());
            add(field.unwrap_or_else(|| flag.origin.path()), value, false, &flag.origin);
        }
    }
    settings
}
