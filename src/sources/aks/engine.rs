//! What acs-engine and aks-engine do to a model's flags.
//!
//! A model does not name its engine, so each fact holds for the Kubernetes releases that only
//! engines with that behaviour install.

use crate::kubelet::Os;
use crate::sources::installer::table::{Installer, Row};
use crate::values::{Releases, Version};

/// The last that aks-engine installs.
pub(super) const NEWEST: Version = Version(24);

pub const AKS_ENGINE: Installer =
    Installer::retired("aks-engine", NEWEST.0).matching(str::eq_ignore_ascii_case);
pub const ACS_ENGINE: Installer = Installer { name: "acs-engine", ..AKS_ENGINE };

/// Later releases need aks-engine.
pub(super) const BY_ACS_ENGINE: Releases = Releases::until(12);
/// acs-engine 0.12 and 0.13 install these, and turn QoS cgroups off.
pub(super) const WITHOUT_QOS_CGROUPS: Releases = Releases::until(9);

/// For older releases, an engine may force flags only in the cluster's `kubeletConfig`.
pub(super) const FORCED_IN_POOLS: Releases = Releases::since(16);

/// Flags without their dashes, separated by spaces.
pub(super) type Flags = Row<&'static str>;

const fn of(flags: &'static str) -> Flags {
    Row::of(flags)
}

/// The user's value is discarded. The first of a name counts.
#[rustfmt::skip]
pub(super) const FORCED: &[Flags] = &[
    of(r"azure-container-registry-config=c:\k\azure.json cloud-config=c:\k\azure.json").on(Os::Windows),
    of(r"cgroups-per-qos=false client-ca-file=c:\k\ca.crt kubeconfig=c:\k\config").on(Os::Windows),
    of("enforce-node-allocatable= hairpin-mode=promiscuous-bridge pod-manifest-path=").on(Os::Windows),
    of("pod-infra-container-image=kubletwin/pause resolv-conf=").on(Os::Windows),
    of("eviction-hard= system-reserved=memory=2Gi").since(13).on(Os::Windows),
    of("image-pull-progress-deadline=20m").until(23).on(Os::Windows),
    of("tls-cert-file= tls-private-key-file=").since(16).on(Os::Windows),
    of("address=0.0.0.0 anonymous-auth=false authorization-mode=Webhook cgroups-per-qos=true"),
    of("client-ca-file=/etc/kubernetes/certs/ca.crt cluster-dns=10.0.0.10 keep-terminated-pod-volumes=false"),
    of("kubeconfig=/var/lib/kubelet/kubeconfig pod-manifest-path=/etc/kubernetes/manifests"),
    of("allow-privileged=true").until(14),
    of("enforce-node-allocatable=pods").until(12),
    of("tls-cert-file=/etc/kubernetes/certs/kubeletserver.crt").since(16),
    of("tls-private-key-file=/etc/kubernetes/certs/kubeletserver.key").since(16),
    of("v=2 volume-plugin-dir=/etc/kubernetes/volumeplugins").since(19),
];

/// Forced only while `enableSecureKubelet` is on.
pub(super) const SECURING: [&str; 2] = ["anonymous-auth", "client-ca-file"];

/// Forced on a profile whose `distro` names one of these.
pub(super) const SYSTEMD_RESOLVED: (&[Flags], [&str; 2]) =
    (&[of("resolv-conf=/run/systemd/resolve/resolv.conf").since(15)], ["18.04", "20.04"]);

/// Given unless the user sets them.
#[rustfmt::skip]
pub(super) const DEFAULTS: &[Flags] = &[
    of("cluster-domain=cluster.local event-qps=0 node-status-update-frequency=10s"),
    of("image-gc-high-threshold=85 image-gc-low-threshold=80"),
    of("eviction-hard=memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%").until(12),
    of("eviction-hard=memory.available<750Mi,nodefs.available<10%,nodefs.inodesFree<5%").since(13),
    of("rotate-certificates=true").since(13),
    of("authentication-token-webhook=true read-only-port=0").since(16),
];

/// Added to the cluster's `--feature-gates`.
pub(super) const DEFAULT_GATES: &[Flags] = &[
    of("feature-gates=PodPriority=true").until(12),
    of("feature-gates=RotateKubeletServerCertificate=true").since(13),
    of("feature-gates=ExecProbeTimeout=true").since(20),
];

/// Taken out for the releases that lack them, so they do no harm.
pub(super) const STRIPPED: &[Flags] = &[
    of("allow-privileged").since(15),
    of("cadvisor-port").since(12),
    of("cni-bin-dir cni-cache-dir cni-conf-dir network-plugin network-plugin-mtu").since(24),
    of("docker-endpoint experimental-dockershim-root-directory").since(24),
    of("image-pull-progress-deadline non-masquerade-cidr").since(24),
    of("pod-max-pids").until(9),
];

pub(super) const STRIPPED_GATE: (&str, Releases) =
    ("VolumeSnapshotDataSource", Releases::since(22));
