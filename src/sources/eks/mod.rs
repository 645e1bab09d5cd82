//! Amazon EKS: nodeadm, `bootstrap.sh`, and the tools that write their user data.

mod bootstrap;
mod eksctl;
mod family;
mod image;
mod karpenter;
mod managed;
mod nodeadm;
mod powershell;
mod service_range;
mod terraform;
mod user_data;

use super::installer::{has_unseen_keys, is_kind};
use super::source::by_machine;
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::config::anchor;
use crate::artifacts::{Artifact, Claims, Format, Part, Selected, Selector, declares};
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::syntax::{Span, Value};
pub use service_range::SERVICE_RANGE_MISMATCH;
use user_data::UserData;
pub(super) use {eksctl::EKSCTL, image::EKS, karpenter::KARPENTER, nodeadm::NODEADM};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &[
        nodeadm::GROUP,
        nodeadm::KIND,
        eksctl::GROUP,
        karpenter::GROUP,
        karpenter::AWS_GROUP,
        bootstrap::OPTION,
        bootstrap::VARIABLE,
        bootstrap::ENVIRONMENT,
        powershell::OPTION,
        terraform::EXTRA_ARGS,
        bootstrap::SCRIPT_PATH,
        managed::RESOURCE,
        terraform::MANAGED,
        "eks-managed-node-group",
        "AL2_",
    ],
    selects: &[
        Selector::Kind { group: eksctl::GROUP, kind: "ClusterConfig" },
        Selector::Kind { group: karpenter::GROUP, kind: "" },
        Selector::Kind { group: karpenter::AWS_GROUP, kind: "" },
        nodeadm::SELECTOR,
        Selector::Option(bootstrap::OPTION),
        Selector::Option(bootstrap::ENVIRONMENT),
        Selector::Option(bootstrap::SCRIPT_PATH),
        Selector::Option(powershell::OPTION),
        Selector::Key(managed::RESOURCE),
        Selector::Value(terraform::is_module),
        Selector::Format(Format::PowerShell),
        Selector::Key(bootstrap::VARIABLE),
        Selector::Key(PART_KEYS[0]),
        Selector::Key(PART_KEYS[1]),
        Selector::Key(PART_KEYS[2]),
    ],
    owns: |text| {
        let groups = [nodeadm::GROUP, eksctl::GROUP, karpenter::GROUP, karpenter::AWS_GROUP];
        text.contains("kubelet") && groups.iter().any(|group| declares(text, group))
    },
    read: Read::EachFile(read),
};

/// The Terraform keys that each hold parts of one machine's user data.
const PART_KEYS: [&str; 3] = ["cloudinit_pre_nodeadm", "part", "cloudinit_post_nodeadm"];

/// A command that names one of these edits the image's config file.
const CONFIG_FILES: [&str; 3] = ["kubelet-config.json", "kubelet/config.json", "$kubelet_config"];

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let (modules, others): (Vec<_>, Vec<_>) = selected
        .iter()
        .copied()
        .partition(|selected| selected.value().is_some_and(terraform::is_module));
    read_user_data(&others, false, context, found);
    let read_inputs = |inputs: &Artifact, found: &mut Found| {
        read_user_data(&Selected::in_file(inputs, SOURCE.selects), true, context, found)
    };
    modules.iter().for_each(|module| terraform::read(module, &read_inputs, context, found));
}

/// `is_eks` says that these are inputs of the EKS module.
fn read_user_data(selected: &[Selected], is_eks: bool, context: &Context, found: &mut Found) {
    let Some(first) = selected.first().map(|selected| selected.artifact) else { return };
    // What a tool or a list of parts holds is read with it, and not again where a local defines it.
    let mut taken = Vec::new();
    for one in selected {
        let Some(value) = one.value().filter(|value| !nodeadm::is_config(value)) else { continue };
        if is_kind(value, eksctl::GROUP, "ClusterConfig") {
            eksctl::read(one, value, context, found);
        } else if value.get("apiVersion").is_some() {
            karpenter::read(one, value, context, found);
            let user_data =
                value.at("spec.userData").map(|data| one.within(data, user_data::SELECTORS));
            taken.extend(user_data.iter().flatten().map(place));
        } else if one.artifact.format() == Format::Hcl {
            let parts = parts(one, value, &mut found.findings);
            taken.extend(parts.iter().map(place));
            UserData::of(&parts, context).add_to(found);
            if let Some(groups) = value.get(managed::RESOURCE) {
                managed::read(groups, context, found);
            }
            found.nodes.extend(bootstrap::of_variable(value, is_eks));
            found.nodes.extend(powershell::of_options(value, context));
        }
    }
    let (mut in_user_data, mut claims) = (Vec::new(), Claims::default());
    claims.add(taken);
    for one in selected.iter().filter(|selected| !claims.touches(&place(selected))) {
        match one.part {
            // A file's documents are each for a machine of their own; a string's are merged.
            Part::Value(_, value) if nodeadm::is_config(value) && one.artifact.depth == 0 => {
                UserData::of(&[*one], context).add_to(found)
            }
            Part::Value(_, value) if !nodeadm::is_config(value) => {
                // k0s has an option of the same name.
                let is_for_script = |_: &Node| {
                    is_eks
                        || context.name_around(one.artifact, &["bootstrap"]).is_some()
                            && context.name_around(one.artifact, &["k0s"]).is_none()
                };
                found
                    .nodes
                    .extend(value.as_text().and_then(bootstrap::of_options).filter(is_for_script));
            }
            Part::Whole if one.artifact.format() == Format::PowerShell => {
                found.findings.extend(powershell::linux_options(&one.artifact.text))
            }
            Part::Whole => {}
            Part::Value(..) | Part::Command(_) => in_user_data.push(*one),
        }
    }
    by_machine(in_user_data).iter().for_each(|parts| UserData::of(parts, context).add_to(found));

    if let Some(edit) = found.nodes.first().and_then(|_| context.name_around(first, &CONFIG_FILES))
    {
        found.nodes.iter_mut().for_each(|node| image::forget_defaults(node, &edit));
    }
}

/// What the parts under a map's [`PART_KEYS`] hold.
fn parts<'a>(
    holder: &Selected<'a>,
    map: &'a Value,
    findings: &mut Vec<Finding>,
) -> Vec<Selected<'a>> {
    let lists = PART_KEYS
        .into_iter()
        .flat_map(|key| map.entries().iter().filter(move |entry| entry.key == key));
    let mut all = Vec::new();
    for list in lists.map(|entry| &entry.value) {
        for part in if list.items().is_empty() { std::slice::from_ref(list) } else { list.items() }
        {
            let held = holder.within(part, user_data::SELECTORS);
            let is_content = |selected: &&Selected| {
                selected.artifact.depth <= holder.artifact.depth + 1
                    && part.get("content").is_some()
            };
            let kubelet = held
                .iter()
                .filter(is_content)
                .find_map(|content| content.value()?.get("spec")?.entry("kubelet"));
            let content_type = part.get("content_type").and_then(Value::scalar_text);
            let kubelet = kubelet.filter(|_| !has_unseen_keys(part));
            findings.extend(
                kubelet.and_then(|entry| nodeadm::skipped_part(content_type.as_ref(), &entry.key)),
            );
            all.extend(held);
        }
    }
    all
}

/// Where it starts, which is the same for all uses of a local.
fn place(selected: &Selected) -> Span {
    match selected.part {
        Part::Value(_, value) => anchor(value),
        Part::Command(command) => command
            .assignments
            .iter()
            .chain(&command.words)
            .next()
            .unwrap_or(&selected.artifact.text)
            .span(),
        Part::Whole => selected.artifact.text.span(),
    }
}
