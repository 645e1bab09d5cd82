//! A kubelet's neighbours are what its settings must agree with: its cluster's networks and control
//! plane, and its machine's runtime and sysctls.

mod cluster_api;
mod installers;
mod machine;
mod options;
mod scope;
mod statements;

use std::sync::Arc;

pub(super) use scope::{Scope, may_be_in, of_file};
pub use statements::{Statements, Topic};

use super::family::Family;
use super::words::service_words;
use crate::artifacts::{Artifact, Format, Selected, Selector, name_with};
use crate::files::path::{ending, parent};
use crate::kubelet::{KIND, Node};
use crate::syntax::{Span, Text};

/// The top folders of a machine's file system, and those in which Ansible and Helm look for files.
const INNER_FOLDERS: [&str; 7] = ["etc", "var", "usr", "lib", "opt", "files", "templates"];

/// Plugins that usually keep address pools of their own.
const OWN_POOLS: [&str; 7] =
    ["calico", "tigera", "cilium", "weave", "kube-ovn", "vpc-cni", "whereabouts"];

/// The top of the file system, role or chart that a file is in, or else its folder.
pub(super) fn home(place: &str) -> &str {
    let folder = parent(place);
    let outer = folder.split('/').take_while(|name| !INNER_FOLDERS.contains(name));
    &folder[..outer.map(|name| name.len() + 1).sum::<usize>().saturating_sub(1)]
}

/// Other installers have all that they know of a cluster in its own objects.
pub(super) fn reads_folder(node: &Node) -> bool {
    node.anchor.file.path().is_some()
        && matches!(node.installer, None | Some("kubeadm" | "Talos" | "k3s" | "RKE2"))
}

/// What the scopes around a place say, the smallest first.
pub(super) fn around(span: &Span, scopes: &[&Scope]) -> Statements {
    let around = scopes.iter().filter(|scope| scope.extents.iter().any(|own| own.contains(span)));
    let size = |scope: &Scope| scope.extents.iter().map(|own| own.range().len()).sum::<usize>();
    Statements::strongest(&Vec::from_iter(around.map(|scope| (size(scope), &scope.said))))
}

/// A runtime's configs and sysctl files are read together, since one may override another.
pub(super) fn of_folder(files: &[Arc<Artifact>]) -> Vec<Scope> {
    let (configs, others): (Vec<_>, Vec<_>) = files.iter().partition(|file| {
        matches!(ending(file.name()), "conf" | "toml" | "json") && file.format() != Format::Unit
    });
    let said = Statements::of_files(configs.iter().map(|file| (file.name(), &file.text)));
    let together = Scope { extents: Vec::new(), family: Some(Family::Upstream), said };
    others.into_iter().flat_map(|file| of_file(file)).chain([together]).collect()
}

pub(super) fn of_cluster_api(files: &[Arc<Artifact>]) -> Vec<Scope> {
    let files = files.iter().filter(|file| file.text.contains(cluster_api::GROUP));
    cluster_api::scopes(&Vec::from_iter(files.flat_map(|file| file.documents())))
}

/// Whether a file has the settings of a kubelet.
pub(super) fn has_kubelet(file: &Artifact) -> bool {
    const SETTINGS: &[Selector] = &[
        Selector::Format(Format::Config),
        Selector::Format(Format::Unit),
        Selector::Kind { group: "", kind: KIND },
        Selector::Key("clusterDNS"),
        Selector::KeyWith("kubelet-arg"),
        Selector::Option("--cluster-dns"),
        Selector::Option("--kubelet-arg"),
    ];
    let sets_dns = |word: &Text| word.contains("--cluster-dns");
    Selected::in_file(file, SETTINGS).iter().any(|Selected { artifact, .. }| {
        artifact.format() != Format::Unit || service_words(&artifact.text).iter().any(sets_dns)
    })
}

/// Whether a key, a value or a command's word names a network plugin that ignores the node's pod range.
pub(super) fn names_own_pools(file: &Artifact) -> bool {
    let text = file.text.to_ascii_lowercase();
    OWN_POOLS.iter().any(|plugin| text.contains(plugin)) && name_with(file, &OWN_POOLS).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machines_files_share_a_home() {
        for (place, expected) in [
            ("nodes/a/etc/sysctl.d/90.conf", "nodes/a"),
            ("nodes/a/var/lib/kubelet/config.yaml", "nodes/a"),
            ("etc/containerd/config.toml", ""),
            ("roles/node/templates/kubelet/config.yaml.j2", "roles/node"),
            ("clusters/a/kubelet.yaml", "clusters/a"),
            ("kubelet.yaml", ""),
        ] {
            assert_eq!(home(place), expected, "{place}");
        }
    }
}
