//! A change is one setting that has another value on some nodes after an edit. This finds all of
//! them between two sets of files, with the nodes, versions and findings that come or go.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::{merged, new_among};
use super::inputs;
use super::pairing::Pair;
use super::side::{Member, Side};
use crate::analysis::default_node;
use crate::analysis::meaning::Meaning;
use crate::analysis::setting::{Observed, SettingPath, SourceLine, has_field};
use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field;
use crate::kubelet::{self, Config, Target};
use crate::lint::{Basis, NodeSummary};
use crate::parallel;
use crate::rules::{self, Consequence, Transition};
use crate::values::Version;

#[derive(Default)]
pub struct Changes {
    /// How many nodes both sides have, and how many of those change.
    pub compared: usize,
    pub changed: usize,
    pub added: Nodes,
    pub removed: Nodes,
    pub versions: Vec<VersionChange>,
    pub changes: Vec<Change>,
    /// Settings that are unknown on one side or both.
    pub unknown: Vec<Change>,
    pub unread: Vec<Unread>,
    /// Nodes of which a side shows only a part. What neither side sets is left out of `unknown`.
    pub partial: Vec<String>,
    /// Nodes whose dump was held against the defaults of a version that neither side gives.
    pub version_assumed: Vec<String>,
    /// The errors and warnings that the old side does not have.
    pub findings: Vec<Finding>,
}

#[derive(Default)]
pub struct Nodes {
    pub names: Vec<String>,
    pub environments: Vec<String>,
}

pub struct Change {
    pub path: SettingPath,
    pub old: Observed,
    pub new: Observed,
    /// The line that does it. None if only defaults do.
    pub source: Option<SourceLine>,
    /// The line is the old side's, as the new side no longer sets the value.
    pub is_removal: bool,
    /// A side is unknown, and the text that gives it has changed.
    pub has_new_input: bool,
    pub consequence: Option<Consequence>,
    pub nodes: Nodes,
}

pub struct VersionChange {
    pub old: Version,
    pub new: Version,
    pub source: Option<SourceLine>,
    pub nodes: Nodes,
}

/// An expression that adds settings which cannot be worked out, and that has changed.
pub struct Unread {
    pub source: SourceLine,
    pub nodes: Nodes,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
            && self.added.names.is_empty()
            && self.removed.names.is_empty()
            && self.findings.is_empty()
            && self.count_new_inputs() == 0
    }

    /// How many unknown values have a changed input.
    pub fn count_new_inputs(&self) -> usize {
        self.unknown.iter().filter(|change| change.has_new_input).count() + self.unread.len()
    }

    pub fn findings_of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }
}

/// What two nodes come to, whichever hosts they stand for.
#[derive(Default)]
struct Compared {
    version: Option<(Version, Version, Option<SourceLine>)>,
    settings: Vec<Change>,
    unread: BTreeSet<SourceLine>,
    is_partial: bool,
    rests_on_assumed_version: bool,
    findings: Vec<Finding>,
}

pub fn changes(old: &Side, new: &Side, pairs: &[Pair]) -> Changes {
    // Hosts that share both of their nodes are compared once.
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, pair) in pairs.iter().enumerate() {
        if let Some(after) = pair.new {
            groups.entry((after, pair.old)).or_default().push(index);
        }
    }
    let groups = Vec::from_iter(groups);
    let compared = parallel::map(&groups, |&((after, before), _)| {
        compare(before.map(|index| &old.members[index]), &new.members[after])
    });
    let nodes = |mut hosts: Vec<usize>| {
        hosts.sort_unstable();
        let own = || hosts.iter().map(|index| &pairs[*index]);
        let environments = BTreeSet::from_iter(own().filter_map(|pair| pair.environment.clone()));
        let names = own().map(|pair| pair.name.clone()).collect();
        Nodes { names, environments: environments.into_iter().collect() }
    };

    let (mut settings, mut versions, mut unread) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let mut findings = new_among(&new.findings, &old.findings);
    let (mut partial, mut version_assumed, mut changed) = (Vec::new(), Vec::new(), 0);
    for (one, (_, hosts)) in compared.into_iter().zip(&groups) {
        changed += if one.settings.iter().any(Change::is_known) { hosts.len() } else { 0 };
        partial.extend(hosts.iter().filter(|_| one.is_partial));
        version_assumed.extend(hosts.iter().filter(|_| one.rests_on_assumed_version));
        findings.extend(one.findings.into_iter().map(|finding| {
            let Nodes { names, environments } = nodes(hosts.clone());
            Finding { nodes: names, environments, ..finding }
        }));
        if let Some(version) = one.version {
            versions.entry(version).or_insert_with(Vec::new).extend(hosts);
        }
        for source in one.unread {
            unread.entry(source).or_insert_with(Vec::new).extend(hosts);
        }
        for change in one.settings {
            let values = (change.old.meaning.clone(), change.new.meaning.clone());
            let effect = (change.has_new_input, change.consequence.clone());
            let key = (change.path.clone(), change.source.clone(), values, effect);
            settings.entry(key).or_insert((change, Vec::new())).1.extend(hosts);
        }
    }

    let only =
        |keep: fn(&Pair) -> bool| nodes((0..pairs.len()).filter(|at| keep(&pairs[*at])).collect());
    let (added, removed) = (only(|pair| pair.old.is_none()), only(|pair| pair.new.is_none()));
    let (changes, unknown) = (settings.into_values())
        .map(|(change, hosts)| Change { nodes: nodes(hosts), ..change })
        .partition(Change::is_known);
    let version =
        |((old, new, source), hosts)| VersionChange { old, new, source, nodes: nodes(hosts) };
    let unread = unread.into_iter().map(|(source, hosts)| Unread { source, nodes: nodes(hosts) });
    Changes {
        compared: pairs.len() - added.names.len() - removed.names.len(),
        changed,
        added,
        removed,
        versions: versions.into_iter().map(version).collect(),
        changes,
        unknown,
        unread: unread.collect(),
        partial: nodes(partial).names,
        version_assumed: nodes(version_assumed).names,
        findings: merged(findings),
    }
}

impl Change {
    fn is_known(&self) -> bool {
        self.old.meaning.is_some() && self.new.meaning.is_some()
    }
}

fn compare(old: Option<&Member>, new: &Member) -> Compared {
    let mut findings = new_among(&new.findings, old.map_or(&[][..], |old| &old.findings));
    let Some(old) = old else { return Compared { findings, ..Default::default() } };
    let [was, is] = [old, new].map(|side| NodeSummary::of(&side.node, &side.options));
    let (from, to) = (target(&was, &is), target(&is, &was));
    let is_drift = old.node.is_dump() != new.node.is_dump();
    // A machine on another release than its files has not drifted by that release's defaults.
    let running = is_drift.then(|| if old.node.is_dump() { from } else { to });
    let [before, after] = [(old, from), (new, to)].map(|(side, own)| {
        kubelet::resolve(&side.node, running.unwrap_or(own), side.options.size, &mut Vec::new())
    });
    // A dump shows no flags and no installer, so it gets other advice than its own files do.
    findings.retain(|finding| !is_drift || finding.severity == Severity::Error);
    let source = match &is.version_basis {
        Basis::Stated(span) | Basis::Near(span) if span.is_users() => Some(SourceLine::at(span)),
        _ => None,
    };
    let version = (from.version != to.version).then_some((from.version, to.version, source));
    let upgrade = version.as_ref().and_then(|(.., source)| source.as_ref());
    let paths = SettingPath::all_of(&[&before, &after]).into_iter();
    Compared {
        settings: paths.filter_map(|path| change(path, &before, &after, upgrade)).collect(),
        unread: if is_drift { BTreeSet::new() } else { changed_gaps(&before, &after) },
        is_partial: before.is_partial() || after.is_partial(),
        rests_on_assumed_version: is_drift && was.is_version_assumed() && is.is_version_assumed(),
        version,
        findings,
    }
}

/// The new ones, or else those that have gone.
fn changed_gaps(before: &Config, after: &Config) -> BTreeSet<SourceLine> {
    let [old, new] = [inputs::of_gaps(before), inputs::of_gaps(after)];
    let only_in = [(&new, &old), (&old, &new)].map(|(own, others)| {
        let others = BTreeSet::from_iter(others.iter().map(|(_, inputs)| inputs));
        let changed = own.iter().filter(|(_, inputs)| !others.contains(inputs));
        BTreeSet::from_iter(changed.map(|(span, _)| SourceLine::at(span)))
    });
    only_in.into_iter().find(|sources| !sources.is_empty()).unwrap_or_default()
}

/// What one side does not say, as no dump does, it takes from the other.
fn target(own: &NodeSummary, other: &NodeSummary) -> Target {
    let mut target = own.target;
    if own.is_version_unknown() {
        target = match other.is_version_unknown() {
            true => target.on(target.version.min(other.target.version)),
            false => Target::new(other.target.release(), target.os),
        };
    }
    if matches!(own.os_basis, Basis::Assumed) {
        target.os = other.target.os;
    }
    target
}

fn change(
    path: SettingPath,
    before: &Config,
    after: &Config,
    upgrade: Option<&SourceLine>,
) -> Option<Change> {
    let is_comparable = match &path {
        SettingPath::Field(field, _) => has_field(before, *field) || has_field(after, *field),
        SettingPath::Flag(_) => !before.is_dump() && !after.is_dump(),
    };
    let (old, new) = is_comparable.then(|| (observe(&path, before), observe(&path, after)))?;
    if old.meaning.is_some() && old.meaning == new.meaning
        || is_own_certificate(&path, (&old, before), &new)
        || is_own_certificate(&path, (&new, after), &old)
    {
        return None;
    }
    let is_known = old.meaning.is_some() && new.meaning.is_some();
    let line = |side: &Observed, config: &Config| {
        side.written().filter(|_| !config.is_dump()).map(SourceLine::of)
    };
    let (was, is) = (line(&old, before), line(&new, after));
    if !is_known && was.is_none() && is.is_none() && (before.is_partial() || after.is_partial()) {
        return None;
    }
    // A key that is gone has only its map's line on the new side.
    let is_gone = new.meaning.is_some() && new.value.is_null();
    let (source, is_removal) = match (was, is) {
        (Some(was), None) => (Some(was), !after.is_dump() && new.meaning.is_some()),
        (Some(was), Some(_)) if is_gone => (Some(was), true),
        (_, Some(is)) => (Some(is), false),
        (None, None) => {
            let in_dump = new.written().or(old.written()).map(SourceLine::of);
            (in_dump.or(upgrade.cloned()).filter(|_| is_known), false)
        }
    };
    let has_new_input = !is_known
        && !before.is_dump()
        && !after.is_dump()
        && inputs::of_setting(&path, &old, before) != inputs::of_setting(&path, &new, after);
    // A dump is what already runs, and an amount may give a sensitive value away.
    let has_effect = is_known && !after.is_dump();
    let is_telling = |consequence: &mut Consequence| {
        consequence.text.contains(char::is_numeric)
            && [before, after].iter().any(|side| !side.node.sensitive().is_empty())
    };
    let mut consequence = has_effect.then(|| consequence(&path, before, after)).flatten();
    consequence.take_if(is_telling);
    let nodes = Nodes::default();
    Some(Change { path, old, new, source, is_removal, has_new_input, consequence, nodes })
}

fn consequence(path: &SettingPath, before: &Config, after: &Config) -> Option<Consequence> {
    let (field, name) = match path {
        SettingPath::Field(field, key) => (Some(*field), key.as_deref().unwrap_or_default()),
        SettingPath::Flag(name) => (None, *name),
    };
    rules::consequence(&Transition { field, name, before, after })
}

/// A release that lacks a field behaves as the nearest that has it does by default.
fn observe(path: &SettingPath, config: &Config) -> Observed {
    match path {
        SettingPath::Field(field, _) if !has_field(config, *field) => {
            let releases = field.spec().releases;
            let version = config.target.version.clamp(releases.first, releases.last);
            let target = config.target.on(version);
            let nearest = kubelet::resolve(default_node(), target, config.size, &mut Vec::new());
            Observed { value: Default::default(), origin: None, ..path.observe(&nearest) }
        }
        _ => path.observe(config),
    }
}

/// A kubelet that is given no certificate makes one, and `/configz` shows where it put it.
fn is_own_certificate(
    path: &SettingPath,
    (shown, dump): (&Observed, &Config),
    given: &Observed,
) -> bool {
    let ending = match path {
        SettingPath::Field(Field::TlsCertFile, _) => "kubelet.crt",
        SettingPath::Field(Field::TlsPrivateKeyFile, _) => "kubelet.key",
        _ => return false,
    };
    dump.is_dump()
        && given.meaning == Some(Meaning::Text(String::new()))
        && shown.value.as_str().is_some_and(|file| file.ends_with(ending))
}
