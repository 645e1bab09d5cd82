//! What Amazon's machine images give the kubelet.

use crate::kubelet::catalog::Field::*;
use crate::kubelet::platform::Platform;
use crate::kubelet::{Body, Document, Node, Unseen};
use crate::sources::installer::table::*;
use crate::syntax::Span;
use crate::values::Releases;

/// What all of its Linux images have.
pub const EKS: Installer = Installer {
    defaults: &[
        yaml(
            "\
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
cgroupDriver: systemd
cgroupRoot: /
clusterDomain: cluster.local
evictionHard: {memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5%}
featureGates: {RotateKubeletServerCertificate: true}
hairpinMode: hairpin-veth
protectKernelDefaults: true
serializeImagePulls: false
serverTLSBootstrap: true
",
        ),
        computed(&[ClusterDns, KubeReserved, MaxPods, ProviderId, TlsCipherSuites]),
    ],
    place_for_fields: Some("under `spec.kubelet.config` of a NodeConfig, from Amazon Linux 2023"),
    ..Installer::named("EKS", 36)
};

const RESERVED_CGROUPS: Row<Supply> =
    yaml("kubeReservedCgroup: /runtime\nsystemReservedCgroup: /system");
const ENDPOINT: Row<Supply> =
    yaml("containerRuntimeEndpoint: unix:///run/containerd/containerd.sock");

const NODEADM: &[Row<Supply>] = &[
    RESERVED_CGROUPS,
    ENDPOINT.since(27),
    yaml("logging: {verbosity: 2}").since(27),
    yaml("featureGates: {DynamicResourceAllocation: true}").since(33),
    yaml("featureGates: {MutableCSINodeAllocatableCount: true}").since(34),
    yaml("shutdownGracePeriod: 2m30s\nshutdownGracePeriodCriticalPods: 30s").since(34),
    passes("--cloud-provider=external --runtime-cgroups=/runtime.slice/containerd.service"),
];

const SCRIPT: &[Row<Supply>] = &[
    // It follows the runtime, which was Docker unless the user chose containerd.
    computed(&[CgroupDriver]).until(23),
    yaml("kubeAPIQPS: 10\nkubeAPIBurst: 20").since(22).until(26),
];

/// The assumption of a node whose settings an installer drops.
pub const ONCE_USED: &str = "this is made to reach the kubelet";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Image {
    /// Amazon Linux 2023.
    Nodeadm,
    /// A machine outside AWS, which has a nodeadm of its own.
    Hybrid,
    /// Amazon Linux 2 and Ubuntu.
    Script,
    /// The same, told of `--reserved-cpus`, which cannot go with reserved cgroups.
    ScriptWithReservedCpus,
    /// Its scripts are not published, so what it gives is unknown.
    Windows,
}

impl Image {
    pub fn node(self, anchor: Span) -> Node {
        let name = anchor.file.name.clone();
        let defaults = match self {
            Self::Nodeadm => NODEADM,
            Self::Hybrid => const { &[RESERVED_CGROUPS, ENDPOINT.since(27)] },
            Self::Script => const { &[SCRIPT[0], SCRIPT[1], RESERVED_CGROUPS.since(24)] },
            Self::ScriptWithReservedCpus => SCRIPT,
            Self::Windows => return EKS.partial_node(name, anchor),
        };
        let mut node = EKS.node(name, anchor);
        Installer { defaults, ..EKS.for_linux() }.add_defaults(&mut node);
        node.platform = (self == Self::Hybrid).then_some(Platform::EksHybrid);
        node
    }
}

/// Lays settings over the image's as nodeadm does: in a drop-in, wherever the kubelet reads one.
pub fn lay_drop_in(node: &mut Node, config: Document) {
    node.documents.push(config.clone().only_in(Releases::until(28)));
    node.drop_ins.push(config.only_in(Releases::since(29)));
}

/// For a node whose user data edits the image's config file.
pub fn forget_defaults(node: &mut Node, edit: &Span) {
    node.documents
        .retain(|layer| !matches!(&layer.body, Body::Tree(tree) if !tree.span.is_users()));
    node.lacks(Unseen::Edit, edit);
}
