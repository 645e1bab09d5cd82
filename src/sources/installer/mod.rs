//! An installer is a program that writes the kubelet's files from the user's. Each has one [`table`],
//! and this folder holds what interprets them all.

mod apply;
mod args;
mod decode;
mod dns;
mod faults;
pub mod guess;
mod limit;
mod lost;
mod object;
pub mod table;
mod values;

pub use args::*;
pub use decode::{Block, Setting};
pub use dns::dns_address;
pub use faults::{no_effect, renamed};
pub use limit::SIGNALS;
pub use lost::{is_kept, is_same, users_entry};
pub use object::*;
pub use table::Installer;
pub use values::{as_list, as_string, assign, assigned, coerced};

use super::context::Context;
pub use crate::artifacts::IGNORED_BY_INSTALLER;
use crate::finding::{Example, Rule, Severity, When};
use crate::kubelet::Node;

/// Each group of nodes gets a copy of its cluster's settings, so a small file can stand for very many.
const MAX_CLUSTER_VALUES: usize = 250_000;

pub static REFUSED_BY_INSTALLER: Rule = Rule {
    name: "refused-by-installer",
    severity: Severity::Error,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "the installer does not allow this kubelet setting",
    explanation: "An installer keeps some settings to itself, and rejects a file that sets them. No node is created \
        or updated until the setting is gone.",
    failing: Example::files(&[(
        "cluster.yaml",
        "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  kubernetesVersion: 1.31.4\n  kubelet:\n    \
         anonymousAuth: false\n    bootstrapKubeconfig: /etc/bootstrap.conf\n",
    )]),
    passing: KOPS_CLUSTER,
};

pub static INSTALLER_SCHEMA: Rule = Rule {
    name: "installer-schema",
    severity: Severity::Error,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "kubelet settings are not in the shape that the installer reads",
    explanation: "Each installer has its own types for the kubelet's settings, and cannot decode a file that uses \
        others. kops takes `evictionHard` as one string, and kubeadm takes `kubeletExtraArgs` as a map of strings up \
        to `v1beta3` but as a list from `v1beta4`.",
    failing: Example::files(&[(
        "kubeadm.yaml",
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n    \
         node-labels: tier=web\n",
    )]),
    passing: Example::files(&[(
        "kubeadm.yaml",
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n  \
         - name: node-labels\n    value: tier=web\n",
    )]),
};

const KOPS_CLUSTER: Example = Example::files(&[(
    "cluster.yaml",
    "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  kubernetesVersion: 1.31.4\n  kubelet:\n    \
     anonymousAuth: false\n",
)]);

/// The nodes of one cluster. Past the limit there are none, and the run reports a failure.
pub fn within_limit(nodes: impl Iterator<Item = Node>, context: &Context) -> Vec<Node> {
    let (mut all, mut values) = (Vec::new(), 0);
    for node in nodes {
        values += node.count_values();
        if values > MAX_CLUSTER_VALUES {
            let message = format!(
                "cannot check it: a cluster's nodes have more than the limit of {MAX_CLUSTER_VALUES} values and flags"
            );
            context.files.fail(&node.anchor.file.name, message);
            return Vec::new();
        }
        all.push(node);
    }
    all
}
