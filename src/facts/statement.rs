//! A place where a repository names its Kubernetes version, and the names that it goes by.

use crate::kubelet::Stated;
use crate::syntax::Span;
use crate::values::Version;

#[derive(Clone)]
pub(super) struct Statement {
    pub version: Stated<Version>,
    /// Where the version is put to use, which for a variable may be far from its value.
    pub used_at: Span,
    /// The variable, in lower case and without separators. Empty for a URL or an image.
    pub name: String,
    /// Another statement of that name replaces it.
    pub is_default: bool,
    /// It counts only where nothing else does.
    pub is_sample: bool,
    pub family: Option<Family>,
}

/// Installers that number their releases alike. One's version says nothing of another's nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Aks,
    Eks,
    Gke,
    K0s,
    Kind,
    Rancher,
    Talos,
    /// No installer. A distribution that has the kubelet built in cannot be this node's.
    ByHand,
    /// Any other installer.
    Upstream,
}

/// As they appear in variables, folders and installers' names.
const FAMILIES: [(&str, Family); 11] = [
    ("aks", Family::Aks),
    ("bottlerocket", Family::Eks),
    ("eks", Family::Eks),
    ("eksctl", Family::Eks),
    ("gke", Family::Gke),
    ("k0s", Family::K0s),
    ("k3s", Family::Rancher),
    ("karpenter", Family::Eks),
    ("kind", Family::Kind),
    ("rke2", Family::Rancher),
    ("talos", Family::Talos),
];

impl Family {
    /// By the last word of a name or a path that tells.
    pub fn named_in(text: &str) -> Option<Self> {
        text.rsplit(|letter: char| !letter.is_ascii_alphanumeric()).find_map(|word| {
            FAMILIES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, it)| *it)
        })
    }
}

const SUBJECTS: [&str; 12] = [
    "kubernetes",
    "k8s",
    "kube",
    "kubelet",
    "kubeadm",
    "k3s",
    "rke2",
    "k0s",
    "eks",
    "gke",
    "aks",
    "orchestrator",
];

/// Words that may follow the subject in a variable's name.
const QUALIFIERS: [&str; 27] = [
    "version", "ver", "release", "channel", "tag", "default", "image", "install", "package", "pkg",
    "apt", "deb", "rpm", "repo", "major", "minor", "full", "short", "stable", "semver", "cluster",
    "node", "worker", "server", "agent", "bin", "binary",
];

/// Words that make it a bound, a tool's version, or one that no node has now.
const DISQUALIFIERS: [&str; 14] = [
    "min", "max", "test", "e2e", "upgrade", "old", "prev", "next", "require", "support", "client",
    "schema", "chart", "helm",
];

/// In lower case, and without separators.
pub fn canonical(name: &str) -> String {
    let mut name = name.to_ascii_lowercase();
    name.retain(|letter| letter.is_ascii_alphanumeric());
    name
}

/// Whether a [`canonical`] name is one that people give the Kubernetes version of their nodes.
pub(super) fn names_version(name: &str) -> bool {
    if matches!(name, "clusterversion" | "minmasterversion" | "nodeversion" | "controlplaneversion")
    {
        return true;
    }
    let mut stem = name.strip_prefix("version").unwrap_or(name);
    let is_bare = SUBJECTS.contains(&stem);
    while let Some(rest) = QUALIFIERS.iter().find_map(|word| stem.strip_suffix(word)) {
        stem = rest;
    }
    is_bare
        || stem.len() < name.len()
            && SUBJECTS.iter().any(|subject| stem.ends_with(subject))
            && !DISQUALIFIERS.iter().any(|word| stem.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_nodes_version_counts() {
        let counts = |name| names_version(&canonical(name));
        for name in [
            "K8sVersion",
            "K8S_BIN_VER",
            "INSTALL_RKE2_VERSION",
            "k3s_release_version",
            "kubernetes",
            "eks_cluster_version",
        ] {
            assert!(counts(name), "{name}");
        }
        for name in [
            "minKubernetesVersion",
            "kubectl_version",
            "ENVTEST_K8S_VERSION",
            "minikube_version",
            "kube_vip_version",
            "version",
        ] {
            assert!(!counts(name), "{name}");
        }
    }
}
