//! How the version of Kubernetes is written: its numbers, the names of the keys that hold it, and
//! what stands around it in a download, a package or an image.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::facts::family::Family;
use crate::kubelet::catalog::NEWEST;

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

/// Words that may follow the subject in a name.
const QUALIFIERS: &str = "version ver release series channel tag default image install package pkg \
    apt deb rpm repo major minor full short stable semver cluster node worker server agent bin binary";

/// Words before the subject that make it a bound, a tool's version, or one that no node has now.
const DISQUALIFIERS: &str = "min max test e2e upgrade old prev next require support client schema \
    chart helm provider module plugin conform kubeval lint";

/// Keys that are named for what they stand under, as in `kubernetes: {version: 1.33}`.
pub(super) const BARE_KEYS: [&str; 2] = ["version", "tag"];

/// What stands right before the version in a URL, a package or an image.
const PREFIXES: [(&str, Option<Family>); 20] = [
    ("dl.k8s.io/", Some(Family::Upstream)),
    ("dl.k8s.io/release/", Some(Family::Upstream)),
    ("kubernetes-release/release/", Some(Family::Upstream)),
    ("/core:/stable:/", Some(Family::Upstream)),
    ("/core/stable/", Some(Family::Upstream)),
    ("kubelet=", Some(Family::Upstream)),
    ("kubelet-", Some(Family::Upstream)),
    ("kubeadm=", Some(Family::Upstream)),
    ("siderolabs/kubelet:", Some(Family::Talos)),
    ("/kubelet:", None),
    ("hyperkube:", None),
    ("hyperkube-amd64:", None),
    ("/kube-apiserver:", None),
    ("kindest/node:", Some(Family::Kind)),
    ("-release/channels/", Some(Family::Rancher)),
    ("amazon-eks-node-", Some(Family::Eks)),
    ("x86_64-standard-", Some(Family::Eks)),
    ("arm64-standard-", Some(Family::Eks)),
    ("/eks/optimized-ami/", Some(Family::Eks)),
    ("aws-k8s-", Some(Family::Eks)),
];

const SUFFIXES: [(&str, Family); 4] = [
    ("k3s", Family::Rancher),
    ("rke2", Family::Rancher),
    ("k0s", Family::K0s),
    ("rancher", Family::Rke),
];

/// In lower case, and without separators.
pub fn canonical(name: &str) -> String {
    let mut name = name.to_ascii_lowercase();
    name.retain(|letter| letter.is_ascii_alphanumeric());
    name
}

/// Whether a key or a variable has a name that people give the Kubernetes version of their nodes.
pub fn names_version(key: &str) -> bool {
    let name = canonical(key);
    if matches!(
        &*name,
        "clusterversion" | "minmasterversion" | "nodeversion" | "controlplaneversion"
    ) {
        return true;
    }
    // Nearly every key is asked about, and all subjects but one have this letter.
    if !name.contains('k') && !name.contains("orchestrator") {
        return false;
    }
    let mut stem = name.strip_prefix("version").unwrap_or(&name);
    let is_subject = SUBJECTS.contains(&stem);
    static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| QUALIFIERS.split(' ').collect());
    while let Some(rest) = WORDS.iter().find_map(|word| stem.strip_suffix(word)) {
        stem = rest;
    }
    let is_qualified = stem.len() < name.len()
        && SUBJECTS.iter().any(|subject| stem.ends_with(subject))
        && !DISQUALIFIERS.split(' ').any(|word| stem.contains(word));
    // Helm's key, for what a chart allows or is rendered for.
    (is_subject || is_qualified) && key != "kubeVersion"
}

/// Each `1.30` or `v1.30.4` that could be a release of Kubernetes.
pub(super) fn numbers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let digits = |at: usize| text.iter().skip(at).take_while(|byte| byte.is_ascii_digit()).count();
    static START: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"1."));
    START.find_iter(text).filter_map(move |found| {
        let start = found - usize::from(text[..found].ends_with(b"v"));
        let is_in_word =
            text[..start].last().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'.');
        let mut end = found + 2 + digits(found + 2);
        let minor: u16 = str::from_utf8(&text[found + 2..end]).ok()?.parse().ok()?;
        let part = |at: usize| Some(digits(at + 1)).filter(|&count| count > 0 && text[at] == b'.');
        end += part(end).map_or(0, |length| length + 1);
        (!is_in_word && part(end).is_none() && (5..=NEWEST.0 + 4).contains(&minor))
            .then_some(start..end)
    })
}

/// Whether the text before a number makes it that of a download, a package or an image, and whose.
pub(super) fn by_prefix(before: &str) -> Option<Option<Family>> {
    PREFIXES.iter().find(|(prefix, _)| before.ends_with(prefix)).map(|(_, family)| *family)
}

/// The distribution that the text after a number names, as in `v1.31.4+k3s1`.
pub(super) fn by_suffix(after: &[u8]) -> Option<Family> {
    let suffix =
        ["+", "-", "~", "%2B"].iter().find_map(|sign| after.strip_prefix(sign.as_bytes()))?;
    SUFFIXES.iter().find(|(name, _)| suffix.starts_with(name.as_bytes())).map(|(_, family)| *family)
}

/// The name that some text ends with, in quotes or not.
pub(super) fn last_name(text: &str) -> &str {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-./".contains(letter);
    let text = text.trim_end_matches([' ', '\t', '"', '\'']);
    text.rsplit(|letter| !is_in_name(letter)).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_nodes_version_counts() {
        for name in [
            "K8sVersion",
            "K8S_BIN_VER",
            "INSTALL_RKE2_VERSION",
            "k3s_release_version",
            "rke2::release_series",
            "kubernetes",
            "eks_cluster_version",
        ] {
            assert!(names_version(name), "{name}");
        }
        for name in [
            "minKubernetesVersion",
            "kubectl_version",
            "ENVTEST_K8S_VERSION",
            "minikube_version",
            "kube_vip_version",
            "kubeVersion",
            "app.kubernetes.io/version",
            "version",
        ] {
            assert!(!names_version(name), "{name}");
        }
    }
}
