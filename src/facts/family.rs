//! A family is the installers that get their kubelet from one place, such as EKS with eksctl and
//! Karpenter. What a file says of one family's cluster says nothing of another's nodes.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Aks,
    Eks,
    Gke,
    K0s,
    Kind,
    Kops,
    MicroK8s,
    Minikube,
    OpenShift,
    /// k3s and RKE2.
    Rancher,
    /// RKE1.
    Rke,
    Talos,
    /// Kubernetes' own packages and binaries: kubeadm, what builds on it, and set-ups by hand.
    Upstream,
}

/// As installers, their programs, API groups and Terraform resources are called.
const NAMES: [(Family, &[&str]); 13] = [
    (Family::Aks, &["aks", "az", "azurerm"]),
    (Family::Eks, &["bootstrap.sh", "bottlerocket", "eks", "eksctl", "karpenter", "nodeadm"]),
    (Family::Gke, &["gcloud", "gke", "google"]),
    (Family::K0s, &["k0s", "k0sctl"]),
    (Family::Kind, &["kind"]),
    (Family::Kops, &["kops"]),
    (Family::MicroK8s, &["microk8s"]),
    (Family::Minikube, &["minikube"]),
    (Family::OpenShift, &["openshift"]),
    (Family::Rancher, &["k3d", "k3s", "k3sup", "rke2"]),
    (Family::Rke, &["rke"]),
    (Family::Talos, &["talos", "talosctl", "talhelper"]),
    (Family::Upstream, &["kubeadm"]),
];

impl Family {
    pub fn called(name: &str) -> Option<Self> {
        let has_it = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        NAMES.iter().find(|(_, names)| has_it(names)).map(|(family, _)| *family)
    }

    /// By the first word of a key, a type or a group that tells, as in `eksVersion` or `aws_eks_cluster`.
    pub fn named_in(name: &str) -> Option<Self> {
        let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        words.find_map(|word| {
            Self::called(word).or_else(|| Self::called(word.split(char::is_uppercase).next()?))
        })
    }

    pub fn of_installer(name: &str) -> Self {
        Self::named_in(name).unwrap_or(Self::Upstream)
    }

    /// Whether a cloud provider runs the cluster.
    pub fn is_managed(self) -> bool {
        matches!(self, Self::Aks | Self::Eks | Self::Gke)
    }

    /// Whether the cluster runs on a developer's machine, for as long as a test.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Kind | Self::Minikube)
    }
}
