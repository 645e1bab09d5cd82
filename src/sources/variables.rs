//! Ansible variables, Helm values and Terraform inputs that are named for the kubelet, and that go to a
//! role, a chart or a module outside the repository. What that does with them is a guess.

use std::path::Path;

use super::installer::guess;
use super::{Context, Found, Rank, Read, Source};
use crate::ansible::{may_define_variables, role_around};
use crate::artifacts::{Artifact, Format, Selected, Selector, declares, is_vendored, unchecked};
use crate::environments::helm::{chart_around, is_self_contained};
use crate::files::Files;
use crate::files::path::{base_name, ending, is_in_any};
use crate::finding::Finding;
use crate::kubelet::{Extent, Node};
use crate::syntax::{Entry, Span, Value};
use crate::values::label;

pub(super) const SOURCE: Source = Source {
    rank: Rank::Guess,
    markers: &["kubelet", "Kubelet", "KUBELET", LABELS],
    selects: &[Selector::Name("")],
    owns: |_| false,
    read: Read::EachFile(read),
};

const ROLE: &str = "a role passes this on to a kubelet";
const CHART: &str = "the chart passes this on to a kubelet";

const OWNERS: [Selector; 3] =
    [Selector::KeyWith("kubelet"), Selector::KeyWith("Kubelet"), Selector::KeyWith("KUBELET")];
/// Many charts hand these to the kubelet, and others set them through the API.
const LABELS: &str = "nodeLabels";

/// What a name may have after "kubelet". With any other word it is some other program's.
const FLAG_WORDS: [&str; 7] = ["arguments", "args", "arg", "flags", "flag", "options", "opts"];
const OTHER_WORDS: [&str; 19] = [
    "additional",
    "base",
    "common",
    "configuration",
    "config",
    "conf",
    "custom",
    "default",
    "dict",
    "extra",
    "list",
    "map",
    "master",
    "node",
    "overrides",
    "override",
    "patch",
    "settings",
    "worker",
];

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let may_be_ours = |file: &&Artifact| {
        // Of an environment, only what Ansible hands to a role outside the repository.
        let is_handed_on = || file.is_evaluated() && is_playbook(file);
        file.depth == 0
            && !is_vendored(file.name())
            && !declares(&file.text, "")
            && (context.environment.is_none() || is_handed_on())
    };
    for file in selected.iter().map(|selected| selected.artifact) {
        let mut reader = Guesser { found, assumption: guess::PASSED_ON };
        if file.format() == Format::Hcl {
            inputs(file, &OWNERS).for_each(|input| reader.input(input));
        } else if may_be_ours(&file)
            && let Some(assumption) = purpose(file, context.files)
        {
            reader.assumption = assumption;
            inputs(file, &OWNERS).for_each(|input| reader.entry(input));
            let labels = inputs(file, &[Selector::Key(LABELS)]).filter(|_| assumption == CHART);
            found.findings.extend(labels.filter_map(reserved_label).take(1));
        }
    }
}

/// The entries of the maps that the selectors find, except in files that it writes.
fn inputs<'a>(
    file: &'a Artifact,
    selectors: &[Selector],
) -> impl Iterator<Item = &'a Entry> + use<'a> {
    let maps = Selected::in_file(file, selectors)
        .into_iter()
        .filter(|selected| selected.artifact.path.is_none());
    maps.filter_map(|selected| selected.value()).flat_map(Value::entries)
}

fn reserved_label(Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let label =
        value.entries().iter().find(|entry| key == LABELS && label::is_reserved(&entry.key))?;
    let reason = "the chart is not followed, and a kubelet that is given this label exits";
    Some(unchecked(label.key.span(), reason))
}

/// Whether a file holds values or variables that may leave the repository.
fn purpose(file: &Artifact, files: &Files) -> Option<&'static str> {
    let place = file.file().place.as_str();
    let chart = chart_around(place, files);
    let has_tasks = |role: &str| !files.under(&Path::new(role).join("tasks")).is_empty();
    let is_in_role = role_around(place).is_some_and(has_tasks)
        && !is_in_any(place, &["group_vars", "host_vars"]);
    if !matches!(ending(place), "" | "yaml" | "yml" | "json") && !file.is_evaluated()
        || base_name(place) == "values.schema.json"
        || chart.is_some_and(|chart| is_self_contained(chart, files))
    {
        return None;
    } else if is_playbook(file) {
        return Some(ROLE);
    }
    let is_release = |document: &Value| {
        let group = document.text_at("apiVersion").and_then(|version| version.split('/').next());
        matches!(group, Some("helm.toolkit.fluxcd.io" | "argoproj.io"))
    };
    // Helm's own name for them, alone or as a part of `prod-values.yaml`.
    let is_named = base_name(place).split(['.', '-', '_']).any(|word| word == "values");
    if is_named && file.format() == Format::Data || file.parsed().documents.iter().any(is_release) {
        return Some(CHART);
    }
    (chart.is_none() && !is_in_role && may_define_variables(place)).then_some(ROLE)
}

fn is_playbook(file: &Artifact) -> bool {
    file.documents().iter().flat_map(Value::items).any(|play| play.get("hosts").is_some())
}

/// For a name such as `node_kubelet_extra_args`, whether it speaks of flags.
fn after_kubelet(name: &str) -> Option<bool> {
    let name = name.to_ascii_lowercase();
    let (_, rest) = name.rsplit_once("kubelet").filter(|(lead, _)| !lead.contains("virtual"))?;
    are_plain_words(rest)
}

fn are_plain_words(words: &str) -> Option<bool> {
    let words = words.to_ascii_lowercase().replace(['_', '-'], "");
    let (mut rest, mut has_flags) = (words.as_str(), false);
    while !rest.is_empty() {
        let word = FLAG_WORDS.iter().chain(&OTHER_WORDS).find(|word| rest.starts_with(**word))?;
        has_flags |= FLAG_WORDS.contains(word);
        rest = &rest[word.len()..];
    }
    Some(has_flags)
}

struct Guesser<'a> {
    found: &'a mut Found,
    assumption: &'static str,
}

impl Guesser<'_> {
    /// A module's input, or the `default` of a variable.
    fn input(&mut self, Entry { key, value, .. }: &Entry) {
        let name = key.to_ascii_lowercase();
        let has_flags = ["arg", "flag", "opt"].iter().any(|word| name.contains(word));
        if name.contains("kubelet") {
            self.add(
                key.span(),
                value.get("default").unwrap_or(value),
                has_flags || name.ends_with("kubelet"),
            );
        }
    }

    fn entry(&mut self, Entry { key, value, .. }: &Entry) {
        let Some(has_flags) = after_kubelet(key) else { return };
        self.add(key.span(), value, has_flags);
        for inner in value.entries() {
            if let Some(has_flags) = are_plain_words(&inner.key) {
                self.add(inner.key.span(), &inner.value, has_flags);
            }
        }
    }

    fn add(&mut self, name: Span, value: &Value, has_flags: bool) {
        if value.get("kind").is_some() {
            return;
        }
        let mut node = Node::new(&name.file.name, name.clone(), Extent::Partial);
        node.assumption = Some(self.assumption);
        node.documents.extend(guess::config(value));
        if has_flags && node.documents.is_empty() {
            node.args = guess::flags(value);
        }
        if !node.documents.is_empty() || guess::are_kubelets(&node.args) {
            self.found.claims.extend(value.spans());
            self.found.nodes.push(node);
        }
    }
}
