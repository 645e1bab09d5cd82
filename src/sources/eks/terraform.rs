//! The node groups of the module `terraform-aws-modules/eks/aws`, which passes each of its inputs
//! only to some families of image, and drops it for the others without a word.

use std::sync::Arc;

use super::family::{Family, retired};
use super::image::ONCE_USED;
use super::{bootstrap, managed, powershell};
use crate::artifacts::config::anchor;
use crate::artifacts::{Artifact, Format, Part, Selected};
use crate::facts;
use crate::finding::Finding;
use crate::kubelet::{Extent, Node, Stated};
use crate::sources::installer::{INSTALLER_SCHEMA, Installer, except, has_unseen_keys};
use crate::sources::terraform_folder::newest_major;
use crate::sources::{Context, Found, bottlerocket};
use crate::syntax::merge::{Merge, Nulls};
use crate::syntax::{Data, Entry, SourceFile, Text, Value};
use crate::values::Version;

pub const EXTRA_ARGS: &str = "bootstrap_extra_args";

const MODULE: Installer = Installer::named("the EKS module", 35);
const SOURCES: [&str; 2] =
    ["terraform-aws-modules/eks/aws", "terraform-aws-modules/terraform-aws-eks"];
const ENABLE: &str = "enable_bootstrap_user_data";

/// From this major release the default image is Amazon Linux 2023.
const DEFAULTS_TO_AL2023: u32 = 21;

const INPUTS: [&str; 6] = [
    EXTRA_ARGS,
    "cloudinit_post_nodeadm",
    "cloudinit_pre_nodeadm",
    "post_bootstrap_user_data",
    "pre_bootstrap_user_data",
    bootstrap::VARIABLE,
];

/// The inputs that hold groups, each with the one that holds their defaults, and the submodule that
/// makes one such group. The kinds that went with release 18 have none.
const KINDS: [(&str, &str, Option<&str>); 5] = [
    (MANAGED, "eks_managed_node_group_defaults", Some("eks-managed-node-group")),
    (
        "self_managed_node_groups",
        "self_managed_node_group_defaults",
        Some("self-managed-node-group"),
    ),
    ("node_groups", "node_groups_defaults", None),
    ("worker_groups", "workers_group_defaults", None),
    ("worker_groups_launch_template", "workers_group_defaults", None),
];
pub const MANAGED: &str = "eks_managed_node_groups";

struct Group<'a> {
    module: &'a Value,
    is_managed: bool,
    /// It is of a kind that the module still has.
    is_current: bool,
    name: Option<&'a str>,
    own: &'a Value,
    /// Its own, over the defaults.
    inputs: Value,
}

/// Finds the nodes in a map of inputs.
type ReadInputs<'a> = &'a dyn Fn(&Artifact, &mut Found);

pub fn is_module(call: &Value) -> bool {
    call.text_at("source").is_some_and(|source| SOURCES.iter().any(|name| source.contains(name)))
}

pub fn read(call: &Selected, read_inputs: ReadInputs, context: &Context, found: &mut Found) {
    let Part::Value(label, module) = call.part else { return };
    let file = call.artifact.file();
    let is_submodule = |name: &str| module.text_at("source").is_some_and(|own| own.contains(name));
    let mut others = Some(except(module, |input| input.key == "source"));
    for (key, defaults, submodule) in KINDS {
        let label = call.artifact.group.as_deref().unwrap_or(label);
        let whole = submodule.filter(|name| is_submodule(name)).map(|_| (Some(label), module));
        let groups: Vec<_> = module.get(key).into_iter().flat_map(named).chain(whole).collect();
        for &(name, own) in &groups {
            let merge = Merge { nulls: Nulls::Ignore, is_deep: false, ..Merge::DEEP };
            let inputs = module.get(defaults).map_or(own.clone(), |below| merge.apply(below, own));
            let (is_managed, is_current) = (key == MANAGED, submodule.is_some());
            Group { module, is_managed, is_current, name, own, inputs }.read(
                file,
                read_inputs,
                context,
                found,
            );
        }
        let is_read =
            |input: &Entry| !groups.is_empty() && [key, defaults].contains(&input.key.as_str());
        others = others.filter(|_| whole.is_none()).map(|inputs| except(&inputs, is_read));
    }
    if let Some(inputs) = others {
        read_inputs(&Artifact::of_documents(file, Format::Hcl, vec![inputs]), found);
    }
}

/// The groups of a map or a list, with their names.
fn named(groups: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let by_key = groups.entries().iter().map(|group| (Some(&group.key), &group.value));
    let all = by_key.chain(groups.items().iter().map(|group| (group.text_at("name"), group)));
    all.map(|(name, own)| (name.filter(|name| !name.has_hole()).map(Text::as_str), own))
}

impl Group<'_> {
    fn value(&self, key: &str) -> Option<&Value> {
        self.inputs.get(key).filter(|value| !value.is_null())
    }

    /// Whether nothing sets it, not even a part that cannot be seen.
    fn lacks(&self, key: &str) -> bool {
        self.value(key).is_none() && !has_unseen_keys(&self.inputs)
    }

    /// The family whose user data the module writes.
    fn family(&self) -> Family {
        let major = self.module.text_at("version").and_then(|constraint| newest_major(constraint));
        let major = major.or(self.module.get("kubernetes_version").map(|_| DEFAULTS_TO_AL2023));
        match (Family::named(self.value("platform")), major) {
            (_, Some(major)) if self.lacks("ami_type") && self.lacks("platform") => {
                if major >= DEFAULTS_TO_AL2023 { Family::Al2023 } else { Family::Al2 }
            }
            (Family::Unknown, _) => Family::named(self.value("ami_type")),
            (platform, _) => platform,
        }
    }

    /// Whether the module writes what joins the node. Otherwise EKS does.
    fn bootstraps(&self) -> Option<bool> {
        match self.is_managed {
            true if self.lacks(ENABLE) => Some(false),
            true => self.value(ENABLE)?.as_bool(),
            false => Some(true),
        }
    }

    /// Its own, or else the cluster's.
    fn version(&self) -> Option<Stated<Version>> {
        let keys = ["kubernetes_version", "cluster_version"];
        let mut stated = [&self.inputs, self.module]
            .into_iter()
            .flat_map(|inputs| keys.map(|key| inputs.get(key)));
        facts::version(stated.find_map(|version| version.filter(|version| !version.is_null()))?)
    }

    fn read(
        &self,
        file: &Arc<SourceFile>,
        read_inputs: ReadInputs,
        context: &Context,
        found: &mut Found,
    ) {
        let is_created = self.value("create").and_then(Value::as_bool) != Some(false);
        // Amazon's image, for a group that has none of its own.
        let has_amazons = is_created && self.lacks("ami_id");
        let image = self.value("ami_type");
        let version =
            |image: &Value| context.version_of(self.version().as_ref(), &image.span, "EKS");
        let refusal = image.filter(|_| has_amazons).and_then(|name| retired(image, version(name)));
        let is_checked =
            self.is_current && self.lacks("user_data_template_path") && refusal.is_none();
        let is_ours = |input: &Entry| {
            is_checked && INPUTS.contains(&input.key.as_str()) && is_for_kubelet(input)
        };
        let drops = |input: &Entry| self.drops(input).filter(|_| is_ours(input));
        let nodes_of = |inputs: Value| {
            let inputs = vec![self.own.with(inputs.data)];
            let (artifact, mut own) =
                (Artifact::of_documents(file, Format::Hcl, inputs), Found::default());
            read_inputs(&artifact, &mut own);
            (artifact, own)
        };
        let is_unused = |input: &Entry| {
            input.key == "source" || input.value.is_null() || drops(input).is_some()
        };
        let used = except(&self.inputs, is_unused);
        let (artifact, mut own) = nodes_of(used.clone());
        if let Some(input) = used.entry(EXTRA_ARGS).filter(|input| is_ours(input)) {
            self.check_extra_args(&Selected::whole(&artifact), &input.value, &mut own);
        }
        if self.is_managed && has_amazons {
            managed::register(&mut own.nodes, used.entry("labels"), image);
        }
        // A default that is dropped may serve other groups.
        for input in self.own.entries().iter().filter(|input| !input.value.is_null()) {
            let Some((because, help)) = drops(input) else { continue };
            let (_, mut dropped) = nodes_of(except(self.own, |other| other.key != input.key));
            mark_unused(&mut dropped.nodes);
            own.nodes.extend(dropped.nodes);
            own.findings.extend(dropped.findings);
            own.findings.push(MODULE.ignores(&input.key, because).help(help));
        }
        found.findings.extend(own.findings.into_iter().chain(refusal));
        found.claims.extend(own.claims);
        found.nodes.extend(own.nodes.into_iter().map(|mut node| {
            node.names = self.name.map_or(node.names, |name| vec![name.into()]);
            Node { version: node.version.or_else(|| self.version()), ..node }
        }));
    }

    /// Why an input is not used, and what to do.
    fn drops(&self, input: &Entry) -> Option<(&'static str, &'static str)> {
        const NODE_CONFIG: &str = "put a NodeConfig in `cloudinit_pre_nodeadm`";
        const SET_ENABLE: &str =
            "it needs the group's own `ami_id` and `enable_bootstrap_user_data = true`";
        let is_options =
            input.value.as_text().is_some_and(|text| text.trim_start().starts_with('-'));
        let is_left_to_eks = self.bootstraps() == Some(false);
        let is_for_nodeadm = input.key.starts_with("cloudinit_");
        Some(match (input.key.as_str(), self.family()) {
            (bootstrap::VARIABLE, _) => (
                "has had no such input since its release 18",
                "use `bootstrap_extra_args`, or a NodeConfig in `cloudinit_pre_nodeadm`",
            ),
            (_, Family::Al2 | Family::Bottlerocket | Family::Windows) if is_for_nodeadm => (
                "uses it only for Amazon Linux 2023",
                "set `ami_type`, such as `AL2023_x86_64_STANDARD`",
            ),
            ("cloudinit_post_nodeadm", _) if is_left_to_eks => (
                "uses it only where it starts nodeadm itself",
                "move it to `cloudinit_pre_nodeadm`",
            ),
            _ if is_for_nodeadm => return None,
            (_, Family::Al2023) => ("does not use it for Amazon Linux 2023", NODE_CONFIG),
            (EXTRA_ARGS, Family::Bottlerocket) => return None,
            (_, Family::Bottlerocket) => {
                ("does not use it for Bottlerocket", "put TOML in `bootstrap_extra_args`")
            }
            (key, _)
                if is_left_to_eks
                    && (key.starts_with("post_") || key == EXTRA_ARGS && is_options) =>
            {
                ("leaves the bootstrap of this managed group to EKS", SET_ENABLE)
            }
            _ => return None,
        })
    }

    fn check_extra_args<'v>(&self, file: &Selected<'v>, value: &'v Value, found: &mut Found) {
        let Some(text) = value.as_text() else { return };
        match self.family() {
            Family::Windows => {
                if let Some(finding) = text.words().find_map(|word| powershell::linux_option(&word))
                {
                    found.findings.push(finding);
                    mark_unused(&mut found.nodes);
                }
            }
            Family::Bottlerocket if text.trim_start().starts_with("--") => {
                let message = "Bottlerocket's user data is TOML, so these options make it unreadable, and the node does not join";
                let help = "write the settings under `[settings.kubernetes]`";
                found.findings.push(INSTALLER_SCHEMA.at(value.span.clone(), message).help(help));
                mark_unused(&mut found.nodes);
            }
            Family::Bottlerocket => {
                let parts = file.within(value, &[bottlerocket::SELECTOR]);
                let documents =
                    parts.iter().flat_map(|part| part.artifact.parsed().documents.clone());
                let node = |document: Value| match self.bootstraps() {
                    Some(false) => bottlerocket::of_table(bottlerocket::kubernetes(&document)?),
                    _ => Some(self.continued_table(&document, text)),
                };
                found
                    .nodes
                    .extend(documents.filter(|document| !document.is_unknown()).filter_map(node));
            }
            _ => found.findings.extend(bare_flags(text)),
        }
    }

    /// The module's own text ends inside `[settings.kubernetes]`, so keys before any header go there.
    fn continued_table(&self, document: &Value, text: &Text) -> Node {
        let tables =
            bottlerocket::kubernetes(document).map_or(&[][..], |table| table.value.entries());
        let bare = document.entries().iter().filter(|entry| entry.key != "settings");
        let settings = document.with(Data::Map(bare.chain(tables).cloned().collect()));
        let mut node = bottlerocket::node(&settings, anchor(document));
        let header = text.lines().map(str::trim).find(|line| *line == "[settings.kubernetes]");
        if let Some(header) = header.filter(|_| self.bootstraps() == Some(true)) {
            let message = "the EKS module has already opened this table, and TOML allows that only once, so the node does not join";
            let help = "remove this line, and put its keys first";
            node.findings.push(INSTALLER_SCHEMA.at(text.part(header).span(), message).help(help));
        }
        node
    }
}

/// Bottlerocket's settings need not name the kubelet.
fn is_for_kubelet(Entry { key, value, .. }: &Entry) -> bool {
    let is_key = |word: &str| {
        word.contains('-')
            && !word.starts_with('-')
            && bottlerocket::BOTTLEROCKET.meant("", word).is_some()
    };
    let is_setting = |text: &Text| text.split(['"', ' ', '\n']).any(is_key);
    key == bootstrap::VARIABLE
        || key == EXTRA_ARGS
            && value.as_text().is_some_and(|text| is_setting(text) || !bare_flags(text).is_empty())
        || names_kubelet(value)
}

fn bare_flags(options: &Text) -> Vec<Finding> {
    let words = options.trim_start().starts_with("--").then(|| bootstrap::words_of(options));
    bootstrap::bare_flags(&words.unwrap_or_default())
}

fn names_kubelet(value: &Value) -> bool {
    let words =
        ["kubelet:", "-kubelet", "-Kubelet", "KUBELET", "kubelet-config", "settings.kubernetes"];
    value.as_text().is_some_and(|text| words.iter().any(|word| text.contains(word)))
        || value.items().iter().any(names_kubelet)
        || value.entries().iter().any(|entry| entry.key == "kubelet" || names_kubelet(&entry.value))
}

fn mark_unused(nodes: &mut [Node]) {
    for node in nodes {
        (node.assumption, node.extent) = (Some(ONCE_USED), Extent::Partial);
    }
}
