//! A Talos patch is a part of a machine config, a document such as KubeletConfig, or a JSON patch.
//! Talos merges them in order: maps combine, lists are appended to, and a later zero is skipped.

use std::path::Path;

use super::machine::{LABELS, TAINTS};
use super::table::TALOS;
use crate::artifacts::{Artifact, Selected, Selector};
use crate::environments::unapplied_patch;
use crate::finding::Finding;
use crate::sources::Context;
use crate::sources::installer::{except, is_kind, map_values};
use crate::syntax::json_patch::{self, Refusal};
use crate::syntax::merge::{Lists, Merge};
use crate::syntax::{Data, Entry, Span, Text, Value};

pub const SELECTOR: Selector = Selector::Value(is_patch);

const DOCUMENTS: [&str; 2] = ["KubeletConfig", "KubeNodeConfig"];

const RULES: Merge = Merge { lists: Lists::Append, has_directives: true, ..Merge::DEEP };

/// The patches that one node gets, in order.
#[derive(Clone, Default)]
pub struct Patches {
    pub values: Vec<Value>,
    /// One that cannot be read, and may hold anything.
    pub unseen: Option<Span>,
    /// The text that they were read from, which is no node of its own.
    pub used: Vec<Span>,
}

impl Patches {
    pub fn of(selected: &[Selected]) -> Self {
        let values: Vec<_> = selected.iter().filter_map(Selected::value).cloned().collect();
        Self { used: values.iter().map(|value| value.span.clone()).collect(), values, unseen: None }
    }

    pub fn unseen(span: &Span) -> Self {
        Self { unseen: Some(span.clone()), ..Self::default() }
    }

    pub fn in_artifact(artifact: &Artifact) -> Self {
        let parsed = artifact.parsed();
        let is_hidden = |document: &&Value| document.is_unknown();
        let unseen = parsed.documents.iter().find(is_hidden).map(|document| document.span.clone());
        Self { unseen, ..Self::of(&Selected::in_file(artifact, &[SELECTOR])) }
    }

    /// A file with no marker has no kubelet settings.
    pub fn in_file(place: &Path, context: &Context) -> Self {
        let artifact = context.artifact(&crate::files::display_name(place));
        artifact.map(Self::in_artifact).unwrap_or_default()
    }

    pub fn add(&mut self, later: &Self) {
        self.values.extend_from_slice(&later.values);
        self.used.extend_from_slice(&later.used);
        self.unseen = self.unseen.take().or_else(|| later.unseen.clone());
    }

    /// The sections of `machine` that they come to, and each document under its `kind`. If they are
    /// `all` that the node gets, an operation that does not fit is reported.
    pub fn sections(&self, is_all: bool, findings: &mut Vec<Finding>) -> Vec<Entry> {
        let (mut config, mut documents) = (None::<Value>, [None::<Value>, None]);
        for patch in &self.values {
            match DOCUMENTS.iter().position(|kind| is_kind(patch, "v1alpha1", kind)) {
                Some(index) => documents[index] = merged(documents[index].take(), patch, findings),
                None if !is_operations(patch) => config = merged(config, patch, findings),
                None => patch.items().iter().for_each(|operation| {
                    let base = config.take().unwrap_or_else(|| Value::map([], &patch.span));
                    config = Some(operated(&base, operation, is_all.then_some(&mut *findings)));
                }),
            }
        }
        let under_kind =
            |document: Value| Some(Entry::new(document.entry("kind")?.key.clone(), document));
        config
            .iter()
            .flat_map(of_machine)
            .chain(documents.into_iter().flatten().filter_map(under_kind))
            .collect()
    }
}

fn merged(base: Option<Value>, patch: &Value, findings: &mut Vec<Finding>) -> Option<Value> {
    let Some(base) = base else { return Some(patch.clone()) };
    let sections =
        patch.get("machine").map(|machine| machine.with(Data::Map(of_machine(patch).into())));
    let patch = sections.map_or(patch.clone(), under_machine);
    RULES.all([&base, &without_zeros(&patch, &base, findings)])
}

pub fn under_machine(sections: Value) -> Value {
    let span = sections.span.clone();
    Value::map([Entry::new(Text::derived("machine", &span), sections)], &span)
}

/// Talos cannot tell a zero or an empty string from no value, so it keeps the earlier one.
fn without_zeros(patch: &Value, base: &Value, findings: &mut Vec<Finding>) -> Value {
    let earlier = |entry: &Entry| base.get(&entry.key).filter(|earlier| !earlier.is_null());
    let is_zero =
        |Entry { value, .. }: &Entry| value.as_bool().is_none() && value.is_truthy() == Some(false);
    for entry in patch.entries().iter().filter(|entry| is_zero(entry) && !entry.value.is_null()) {
        let Some(kept) = earlier(entry).filter(|kept| kept.is_truthy() == Some(true)) else {
            continue;
        };
        let why = "skips a patch's zero or empty value, and keeps the earlier one";
        let finding =
            TALOS.ignores(&entry.key, why).related(kept.span.clone(), "the value that stays");
        findings.push(
            finding.help("remove the earlier value, or delete it first with `$patch: delete`"),
        );
    }
    let kept = except(patch, |entry| is_zero(entry) && earlier(entry).is_some());
    map_values(&kept, |entry| {
        earlier(entry)
            .map_or(entry.value.clone(), |base| without_zeros(&entry.value, base, findings))
    })
}

fn operated(config: &Value, operation: &Value, findings: Option<&mut Vec<Finding>>) -> Value {
    let path = operation.text_at("path").map_or("", Text::as_str);
    let (config, refusal) =
        json_patch::apply(config, &Value::list([operation.clone()], &operation.span));
    // A generated config has `machine.kubelet`, but neither of these maps.
    let maps = ["/machine/kubelet/extraConfig/", "/machine/kubelet/extraArgs/"];
    if let Some((findings, refusal)) = findings.zip(refusal)
        && maps.iter().any(|map| path.starts_with(map))
    {
        let reason = format!("the config lacks a part of `{path}`");
        findings.push(unapplied_patch(Refusal { reason, ..refusal }, TALOS.name));
    }
    config
}

pub fn is_patch(value: &Value) -> bool {
    DOCUMENTS.iter().any(|kind| is_kind(value, "v1alpha1", kind))
        || is_operations(value)
        || !of_machine(value).is_empty()
}

fn is_operations(value: &Value) -> bool {
    value.items().iter().any(|item| {
        item.get("op").is_some()
            && item.text_at("path").is_some_and(|path| path.starts_with("/machine"))
    })
}

fn of_machine(config: &Value) -> Vec<Entry> {
    let entry = |key| config.get("machine")?.entry(key).cloned();
    ["kubelet", LABELS, TAINTS].into_iter().filter_map(entry).collect()
}
