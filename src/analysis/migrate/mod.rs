//! Flags rewritten as a config file.
//!
//! The result is read back as the kubelet would read it. Whatever then differs is written out, or left a flag.

mod installer;
mod yaml;

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::effective;
use crate::artifacts::{SYNTAX_ERROR, config};
use crate::finding::Finding;
use crate::kubelet::catalog::{Field, Type};
use crate::kubelet::{self, API_VERSION, Arg, Body, Config, Document, FlagUse, KIND, Node, Typed};
use crate::lint::NodeSummary;
use crate::sources::NodeOptions;
use crate::syntax::{self, FileKind, SourceFile, Text};
use crate::values::Version;
use yaml::{to_json, to_yaml};

const FIRST_WITH_CONFIG_FILE: Version = Version(10);

/// A file resolves these against its own folder, and a flag against the working directory.
const PATHS: [Field; 6] = [
    Field::StaticPodPath,
    Field::AuthenticationX509ClientCaFile,
    Field::TlsCertFile,
    Field::TlsPrivateKeyFile,
    Field::ResolvConf,
    Field::VolumePluginDir,
];

/// What a kubelet without `--config` leaves open, and the value that closes it.
const INSECURE_DEFAULTS: [(Field, &str, &str); 4] = [
    (Field::AuthenticationAnonymousEnabled, "anyone may call the kubelet's API", "false"),
    (Field::AuthenticationWebhookEnabled, "service account tokens are not checked", "true"),
    (Field::AuthorizationMode, "every caller may do everything", "Webhook"),
    (Field::ReadOnlyPort, "pod details are served without authentication", "0"),
];

pub struct Migration {
    pub node: NodeSummary,
    pub form: Form,
    /// The YAML text.
    pub config: String,
    /// What must stay on the command line, beside `--config`.
    pub args: Vec<String>,
    /// What the user should know before using the result.
    pub notes: Vec<String>,
    /// With any of these the kubelet does not start, before or after.
    pub errors: Vec<Finding>,
}

/// The `kind` of the result.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum Form {
    KubeletConfiguration,
    /// nodeadm's, which also holds the flags that must stay.
    NodeConfig,
}

#[derive(Debug, thiserror::Error)]
pub enum CannotMigrate {
    #[error("kubelets before {FIRST_WITH_CONFIG_FILE} have no config file to migrate to")]
    TooOld,
    #[error("the config file is a template or does not parse, so flags cannot be merged into it")]
    UnreadableFile,
    #[error("the plan marks this node's settings as sensitive, and `migrate` would print them")]
    Sensitive,
    #[error("{0}")]
    Installer(String),
    #[error("cannot write YAML: {0}")]
    Yaml(#[from] serde_yaml::Error),
}

pub fn of(node: &Node, node_options: &NodeOptions) -> Result<Migration, CannotMigrate> {
    let summary = NodeSummary::of(node, node_options);
    let (before, errors) = super::resolve(node, summary.target, node_options);
    let version = before.target.version;
    if version < FIRST_WITH_CONFIG_FILE {
        return Err(CannotMigrate::TooOld);
    } else if !node.sensitive().is_empty() {
        return Err(CannotMigrate::Sensitive);
    }
    let node_config = node.installer.map(|name| {
        installer::node_config(node)
            .ok_or_else(|| CannotMigrate::Installer(installer::refusal(name, &before)))
    });
    let node_config = node_config.transpose()?;
    let is_file = |document: &Document| document.reader.needs_header || document.reader.is_dump;
    let existing = node.documents.iter().rposition(is_file);
    let (form, base) = match &node_config {
        Some(whole) => {
            let settings = whole["spec"]["kubelet"]["config"].as_object();
            (Form::NodeConfig, settings.cloned().unwrap_or_default())
        }
        None => (Form::KubeletConfiguration, base(node, existing)?),
    };
    let movable =
        |flag: &FlagUse| flag.spec.field(version).filter(|field| can_move(&before, *field));
    let moved = before.flags.iter().filter_map(movable).collect();
    let mut plan = Plan { before: &before, existing, form, base, moved, pinned: BTreeSet::new() };
    while plan.revise(&to_yaml(&plan.settings())?) {}
    let is_config_flag = |index: &usize| {
        before.flags.iter().any(|flag| flag.spec.name == "config" && flag.args.contains(index))
    };
    let kept =
        plan.kept_args().filter(|(index, arg)| !is_config_flag(index) && arg.span().is_users());
    let args: Vec<_> = kept.map(|(_, arg)| word(arg)).collect();
    let config = to_yaml(&match node_config {
        Some(whole) => installer::with_kubelet(whole, plan.settings(), &args),
        None => plan.settings(),
    })?;
    Ok(Migration { node: summary, form, args, notes: plan.notes(), config, errors })
}

fn can_move(config: &Config, field: Field) -> bool {
    let is_relative = |path: &str| {
        !path.is_empty() && !path.starts_with(['/', '\\']) && path.get(1..2) != Some(":")
    };
    config.given(field).is_some_and(|setting| setting.value.is_whole() && setting.origin.is_users())
        && !(PATHS.contains(&field)
            && matches!(config.setting(field).map(|path| &path.value), Some(Typed::String(path)) if is_relative(path)))
}

/// The existing file's settings under a header, unknown keys and all.
fn base(node: &Node, existing: Option<usize>) -> Result<Map<String, Value>, CannotMigrate> {
    let mut base =
        Map::from_iter([("apiVersion".into(), json!(API_VERSION)), ("kind".into(), json!(KIND))]);
    match existing.map(|index| &node.documents[index].body) {
        Some(Body::Tree(tree)) => match to_json(tree) {
            Some(Value::Object(settings)) => base.extend(settings),
            _ => return Err(CannotMigrate::UnreadableFile),
        },
        _ if node.findings.iter().any(|finding| finding.rule.name == SYNTAX_ERROR.name) => {
            return Err(CannotMigrate::UnreadableFile);
        }
        _ => {}
    }
    Ok(base)
}

struct Plan<'a> {
    before: &'a Config<'a>,
    /// Which of the node's documents the new file replaces.
    existing: Option<usize>,
    form: Form,
    base: Map<String, Value>,
    /// The fields whose flags go into the file.
    moved: BTreeSet<Field>,
    /// The defaults that are written out, because the file would bring others.
    pinned: BTreeSet<Field>,
}

impl Plan<'_> {
    fn settings(&self) -> Value {
        let mut file = Value::Object(self.base.clone());
        for &field in self.moved.union(&self.pinned) {
            let slot = field.path().split('.').fold(&mut file, |section, key| {
                if !section.is_object() {
                    *section = json!({});
                }
                &mut section[key]
            });
            *slot = effective::json(self.before, field).unwrap_or_default();
        }
        file
    }

    fn kept_args(&self) -> impl Iterator<Item = (usize, &Arg)> {
        let version = self.before.target.version;
        let moved = self.before.flags.iter().filter(|flag| {
            flag.spec.field(version).is_some_and(|field| self.moved.contains(&field))
        });
        let taken: BTreeSet<usize> = moved.flat_map(|flag| flag.args.clone()).collect();
        self.before.node.args.iter().enumerate().filter(move |(index, _)| !taken.contains(index))
    }

    /// Changes the plan where the kubelet would behave differently with `config`. False if nothing is left to change.
    fn revise(&mut self, config: &str) -> bool {
        let before = self.before;
        let mut node = Node {
            args: self.kept_args().map(|(_, arg)| arg.clone()).collect(),
            ..before.node.clone()
        };
        let file = SourceFile::new("migrated", FileKind::Given, config);
        let document = config::parse(&Text::of_file(&file), &mut Vec::new());
        match (self.form, self.existing) {
            (Form::NodeConfig, _) => installer::lay_over(&mut node, document, before.target),
            (_, Some(index)) => node.documents[index] = document,
            (_, None) => node.documents.push(document),
        }
        let after = kubelet::resolve(&node, before.target, before.size, &mut Vec::new());
        let is_setting = |field: &Field| {
            field.exists(before.target.version)
                && field.spec().type_in(before.target.version) != Type::Section
        };
        let mut is_changed = false;
        for field in Field::ALL.iter().copied().filter(is_setting) {
            let old = effective::json(before, field);
            let is_whole =
                |config: &Config| config.setting(field).map(|setting| setting.value.is_whole());
            // A flag replaces a map, where an installer merges the file's into one that cannot be seen.
            let is_merged = self.form == Form::NodeConfig && is_whole(before) != is_whole(&after);
            if old == effective::json(&after, field) && !is_merged {
                continue;
            }
            let has_flag = before.given(field).is_some_and(|setting| setting.origin.flag.is_some());
            is_changed |= match old {
                _ if has_flag => self.moved.remove(&field),
                Some(old) if !old.is_null() && old != "" && self.pinned.insert(field) => true,
                // What is left are defaults that appear once the file turns their gate on.
                _ => self.moved.remove(&Field::FeatureGates),
            };
        }
        is_changed
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for &field in &self.pinned {
            let (path, value) =
                (field.path(), effective::json(self.before, field).unwrap_or_default());
            notes.push(match INSECURE_DEFAULTS.iter().find(|(insecure, ..)| *insecure == field) {
                Some((_, risk, secure)) => format!("insecure: `{path}: {value}` keeps the default of flags, so {risk}; a file's default is `{secure}`"),
                None => format!("`{path}: {value}` keeps today's value, which is not the file's default"),
            });
        }
        if self.before.is_partial() {
            notes.push(
                "only a part of the node was seen: add these settings to its config file. If it has none yet, \
                 migrate its whole command line instead, since a file changes several defaults"
                    .into(),
            );
        }
        notes
    }
}

/// A hole is shown as the variable that it stands for.
fn word(arg: &Arg) -> String {
    let shown = |text: &Text| {
        let mut word = String::new();
        let mut last_hole = None;
        for (at, letter) in text.char_indices() {
            let hole = (letter == syntax::HOLE).then(|| text.span_of(at..at + letter.len_utf8()));
            match &hole {
                Some(span) if hole != last_hole => word.push_str(span.source()),
                Some(_) => {}
                None => word.push(letter),
            }
            last_hole = hole;
        }
        word
    };
    match arg {
        Arg::Word(word) => shown(word),
        Arg::Named { name, value } => format!("--{}={}", shown(name), shown(value)),
    }
}
