//! nodeadm's NodeConfig.

use super::image::{Image, lay_drop_in};
use crate::artifacts::{Artifact, Selector};
use crate::finding::Finding;
use crate::kubelet::catalog::Field;
use crate::kubelet::platform::amazon_memory;
use crate::kubelet::{Document, Node, PodLimit};
use crate::sources::installer::table::*;
use crate::sources::installer::{IGNORED_BY_INSTALLER, assign, converted, is_kind};
use crate::syntax::{Data, Entry, Text, Value};

pub const GROUP: &str = "node.eks.aws/";
pub const KIND: &str = "NodeConfig";

pub const SELECTOR: Selector = Selector::Value(is_config);

/// The keys of `spec.kubelet`.
pub const NODEADM: Installer = Installer {
    keys: &[
        config("config", &Fragment::PLAIN),
        key("flags", Shape::List, Becomes::Words),
        own(EXPRESSION, Shape::Any),
    ],
    ..Installer::named("nodeadm", 36)
};
const EXPRESSION: &str = "maxPodsExpression";
const API_VERSION: &str = "node.eks.aws/v1alpha1";
const CONTENT_TYPE: &str = "application/node.eks.aws";

pub fn is_config(document: &Value) -> bool {
    let lacks_group = || {
        document.get("apiVersion").is_none()
            && document.text_at("kind").is_some_and(|kind| kind == KIND)
            && document.at("spec.kubelet").is_some()
    };
    is_kind(document, GROUP, KIND) || lacks_group()
}

/// The `spec.kubelet` of a NodeConfig that stands in an artifact, unless nodeadm does not read it there.
pub fn kubelet(config: &Value, artifact: &Artifact, findings: &mut Vec<Finding>) -> Option<Entry> {
    let spec = config.get("spec");
    let is_misplaced = |entry: &&Entry| {
        entry.key != "kubelet" && entry.key.to_ascii_lowercase().starts_with("kubelet")
    };
    let misplaced = spec.into_iter().flat_map(Value::entries).filter(is_misplaced);
    for entry in misplaced.chain(config.entry("kubelet")) {
        let help = "put fields under `spec.kubelet.config`, and flags under `spec.kubelet.flags`";
        findings.push(NODEADM.ignores(&entry.key, "has no such field").help(help));
    }
    let kubelet = spec?.entry("kubelet")?;
    if let Some(api) = config.known_at("apiVersion").filter(|api| *api != API_VERSION) {
        let finding = NODEADM.rejects(api.span(), &format!("a NodeConfig has no version `{api}`"));
        findings.push(finding.field("apiVersion").help(format!("write `{API_VERSION}`")));
    }
    let Some(content_type) = &artifact.content_type else { return Some(kubelet.clone()) };
    let parsed = artifact.parsed();
    let place = parsed
        .documents
        .iter()
        .filter(|document| !document.is_null())
        .position(|document| document.span == config.span);
    let finding = match place {
        Some(0) => skipped_part(Some(content_type), &kubelet.key),
        Some(_) => {
            let finding =
                NODEADM.ignores(&kubelet.key, "reads only the first YAML document of a part");
            Some(finding.help("give this NodeConfig a part of its own"))
        }
        None => None,
    };
    finding.map(|finding| findings.push(finding)).is_none().then(|| kubelet.clone())
}

/// A warning for the settings under `key`, if their part of the user data has another type, or none.
pub fn skipped_part(content_type: Option<&Text>, key: &Text) -> Option<Finding> {
    if content_type.is_some_and(|given| {
        given.has_hole() || given.to_ascii_lowercase().starts_with(CONTENT_TYPE)
    }) {
        return None;
    }
    let message = format!(
        "this NodeConfig has no effect: nodeadm reads only parts of the type `{CONTENT_TYPE}`"
    );
    let finding = IGNORED_BY_INSTALLER.at(content_type.unwrap_or(key).span(), message);
    let finding = finding.related(key.span(), "these settings are lost");
    Some(finding.help("give the part that content type"))
}

/// The fields that some `spec.kubelet` entries set, in order.
pub fn configs(kubelets: &[Entry]) -> impl Iterator<Item = &Entry> {
    kubelets.iter().filter_map(|kubelet| kubelet.value.get("config")).flat_map(Value::entries)
}

pub fn node(image: Image, kubelets: &[Entry]) -> Option<Node> {
    let mut node = image.node(kubelets.first()?.key.span());
    apply(&mut node, kubelets);
    Some(node)
}

/// Adds one machine's `spec.kubelet` entries: configs merge, and flags accumulate.
pub fn apply(node: &mut Node, kubelets: &[Entry]) {
    for kubelet in kubelets {
        let (block, count) =
            (NODEADM.decoder(&mut node.findings).section(kubelet), node.documents.len());
        NODEADM.apply(node, &block);
        let configs = node.documents.split_off(count);
        if let Some(expression) = block.get(EXPRESSION) {
            node.pod_limit = PodLimit::Expression;
            node.documents.extend(of_expression(expression));
        }
        configs.into_iter().for_each(|config| lay_drop_in(node, config));
    }
}

/// What follows from an expression that is a plain number. Any other needs the instance type.
fn of_expression(Entry { key, value, .. }: &Entry) -> Option<Document> {
    let pods: u16 = value.scalar_text()?.trim().parse().ok().filter(|pods| *pods > 0)?;
    let memory = Text::derived(format!("{}Mi", amazon_memory(pods.into())), &value.span);
    let memory = Entry::new(Text::derived("memory", &key.span()), Value::string(memory));
    Some(Document::assignments(vec![
        assign(Field::MaxPods, key, converted(value, Data::Int(pods.into()))),
        assign(Field::KubeReserved, key, Value::map([memory], &value.span)),
    ]))
}
