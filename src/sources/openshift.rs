//! OpenShift's KubeletConfig, and the same settings in a PerformanceProfile's annotation.

use super::installer::table::*;
use super::installer::{except, is_kind, is_zero, node_name, users_entry};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::{Selected, Selector, declares, syntax_error};
use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field::{self, *};
use crate::kubelet::{Node, Notation};
use crate::syntax::{Entry, Value, json};
use crate::values::{Releases, Version};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &[GROUP, ANNOTATION],
    selects: &[
        Selector::Kind { group: GROUP, kind: KIND },
        Selector::Value(|object| annotation(object).is_some()),
    ],
    owns: |text| {
        declares(text, GROUP) && text.contains("kubeletConfig")
            || declares(text, "performance.openshift.io/") && text.contains(ANNOTATION)
    },
    read: Read::EachFile(read),
};

const GROUP: &str = "machineconfiguration.openshift.io/v1";
const KIND: &str = "KubeletConfig";
const SIZING: &str = "autoSizingReserved";
const ANNOTATION: &str = "kubeletconfig.experimental";

/// OpenShift 4.N has Kubernetes 1.(N + 13).
pub(super) const OPENSHIFT: Installer = Installer {
    defaults: &[
        yaml(
            "\
authentication: {x509: {clientCAFile: /etc/kubernetes/kubelet-ca.crt}}
cgroupDriver: systemd
cgroupRoot: /
clusterDomain: cluster.local
containerLogMaxSize: 50Mi
kubeAPIBurst: 100
kubeAPIQPS: 50
maxPods: 250
podPidsLimit: 4096
rotateCertificates: true
serializeImagePulls: false
serverTLSBootstrap: true
staticPodPath: /etc/kubernetes/manifests
systemCgroups: /system.slice
systemReserved: {cpu: 500m, memory: 1Gi, ephemeral-storage: 1Gi}
",
        ),
        computed(&[ClusterDns, FeatureGates, TlsCipherSuites]),
        yaml("protectKernelDefaults: true").since(26),
        yaml("enableSystemLogQuery: true").since(27),
        yaml("failSwapOn: false\nmemorySwap: {swapBehavior: NoSwap}").since(REFUSES_SWAP.0),
        yaml("systemReservedCgroup: /system.slice").since(ENFORCES.first.0),
        yaml("enforceNodeAllocatable: [pods, system-reserved-compressible]")
            .since(ENFORCES.first.0),
    ],
    keys: &[
        own(SIZING, Shape::Any),
        config("kubeletConfig", &CONFIG),
        own("logLevel", Shape::Any).within(&[Limit::Between("0", "10")]),
        own("tlsSecurityProfile", Shape::Any),
    ],
    dialect: Dialect { unknown: Unknown::Shared, ..Dialect::PLAIN },
    // The kubelet's unit passes these as flags.
    overwrites: &[
        always(ContainerRuntimeEndpoint, "/var/run/crio/crio.sock", "remove it"),
        always(VolumePluginDir, "/etc/kubernetes/kubelet-plugins/volume/exec", "remove it"),
    ],
    // The operator's merge skips a zero, which shows where its own default is another.
    skips_zeros: &[
        zero(ContainerLogMaxSize, CANNOT_BE_OFF),
        zero(EnableSystemLogQuery, CANNOT_BE_OFF),
        zero(KubeApiBurst, CANNOT_BE_OFF),
        zero(KubeApiQps, CANNOT_BE_OFF),
        zero(PodPidsLimit, "write `-1` for no limit"),
        zero(RotateCertificates, CANNOT_BE_OFF),
        zero(ServerTlsBootstrap, CANNOT_BE_OFF),
        zero(SystemCgroups, CANNOT_BE_OFF),
        zero(EnforceNodeAllocatable, "write `[none]`"),
    ],
    ..Installer::named("OpenShift", 36).for_linux()
};

const CONFIG: Fragment = Fragment::lenient(
    "OpenShift",
    &[CgroupDriver, ClusterDns, ClusterDomain, FeatureGates, StaticPodPath],
);
const CANNOT_BE_OFF: &str = "remove it: a KubeletConfig cannot turn this off";

/// From OpenShift 4.22 the system's reservation is enforced, in this cgroup.
const ENFORCES: Releases = Releases::since(35);
const SYSTEM_CGROUP: &str = "/system.slice";
/// Up to OpenShift 4.22 the unit's `--system-reserved` replaces the file's map.
const RESERVES_BY_FLAG: Releases = Releases::until(35);
/// From OpenShift 4.21.
const REFUSES_SWAP: Version = Version(34);

fn annotation(object: &Value) -> Option<&Entry> {
    object.at("metadata.annotations")?.entry(ANNOTATION)
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    for object in selected.iter().filter_map(Selected::value) {
        let version = context.version(&object.span, OPENSHIFT.name);
        found.nodes.extend(match annotation(object).filter(|_| !is_kind(object, GROUP, KIND)) {
            Some(annotation) => of_profile(object, annotation, version),
            None => of_kubelet_config(object, version),
        });
    }
}

fn of_kubelet_config(object: &Value, version: Option<Version>) -> Option<Node> {
    let spec = object.entry("spec")?;
    let mut node = OPENSHIFT.node(node_name(object, "metadata.name"), spec.key.span());
    let is_sized = spec.value.get(SIZING).and_then(Value::as_bool);
    // From 4.21 it is on for workers, unless the user reserves something.
    if is_sized.unwrap_or(spec.value.at("kubeletConfig.systemReserved").is_none()) {
        let releases = if is_sized.is_some() { Releases::ALL } else { Releases::since(34) };
        node.documents.push(OPENSHIFT.computes(&[SystemReserved]).only_in(releases));
    }
    OPENSHIFT.read(&mut node, &except(&spec.value, |entry| entry.key.has_hole()));
    let sizing = spec.value.entry(SIZING).filter(|_| is_sized == Some(true));
    if let Some((sizing, reserved)) = sizing.zip(setting(&node, SystemReserved)) {
        let message = format!(
            "OpenShift does not allow `{}` together with `{SIZING}`, and applies neither",
            reserved.key
        );
        let finding =
            Finding { message, ..OPENSHIFT.refuses(&reserved) }.help("keep one of the two");
        node.findings.push(finding.related(sizing.key.span(), "the reservation is worked out"));
    }
    finish(&mut node, version);
    settle_enforcement(&mut node);
    Some(node)
}

/// The operator withdraws the system's cgroup where it would clash, and allows only one.
fn settle_enforcement(node: &mut Node) {
    let [enforced, cgroup, daemons, cpus] =
        [EnforceNodeAllocatable, SystemReservedCgroup, SystemCgroups, ReservedSystemCpus]
            .map(|field| setting(node, field));
    let mut items =
        enforced.iter().flat_map(|entry| entry.value.items()).filter_map(Value::as_text);
    let is_listed = items.any(|item| item.starts_with("system-reserved"));
    let mut supply = |yaml| node.documents.push(OPENSHIFT.supplies(yaml).only_in(ENFORCES));
    if cpus.is_some() {
        supply("systemReservedCgroup: null");
        if enforced.is_none() || is_listed {
            supply("enforceNodeAllocatable: [pods]");
        }
        let why = "clears it when `reservedSystemCPUs` is set";
        let lost =
            cgroup.map(|entry| OPENSHIFT.ignores(&entry.key, why).help("keep one of the two"));
        return node.release_findings.extend(lost.map(|finding| (ENFORCES, finding)));
    }
    if cgroup.is_none() && enforced.is_some() && !is_listed {
        return supply("systemReservedCgroup: null");
    }
    let written = |field| users_entry(&node.documents, field).map(|entry| &entry.value);
    let path = |field| {
        written(field)
            .filter(|path| path.is_truthy() != Some(false))
            .map_or(Some(SYSTEM_CGROUP), |path| Some(path.known()?))
    };
    if let (Some(one), Some(other), Some(entry)) =
        (path(SystemReservedCgroup), path(SystemCgroups), cgroup.or(daemons))
        && one != other
        && !written(ReservedSystemCpus).is_some_and(Value::is_unknown)
    {
        let fault = format!("`systemReservedCgroup` is `{one}` but `systemCgroups` is `{other}`");
        let finding = OPENSHIFT.rejects(entry.value.span, &fault).field(entry.key.as_str());
        let help = format!("write `{SYSTEM_CGROUP}` for both, or remove them");
        node.release_findings.push((ENFORCES, finding.help(help)));
    }
}

/// Partial, since the profile's own fields decide the managers' policies and the reservations.
fn of_profile(object: &Value, annotation: &Entry, version: Option<Version>) -> Option<Node> {
    let text = annotation.value.as_text()?;
    let mut node =
        OPENSHIFT.partial_node(node_name(object, "metadata.name"), annotation.key.span());
    match json::parse(text) {
        Ok(config) => {
            let config = Entry::new(annotation.key.clone(), config);
            node.documents.push(OPENSHIFT.config(&CONFIG, &config, &mut node.findings));
            finish(&mut node, version);
        }
        Err(_) if text.has_hole() => return None,
        Err(error) => node.findings.push(syntax_error(error)),
    }
    let policy = object.at("spec.numa.topologyPolicy");
    if let Some(policy) = policy.map_or(Some("best-effort"), |name| Some(name.known()?)) {
        let (quoted, help) =
            (Notation::Json.string(policy), "set the profile's `numa.topologyPolicy`");
        OPENSHIFT.overwrite(&mut node, &usually(TopologyManagerPolicy, &quoted, help));
    }
    Some(node)
}

fn finish(node: &mut Node, version: Option<Version>) {
    OPENSHIFT.finish(node);
    if let Some(pid) = setting(node, SystemReserved).and_then(|all| all.value.entry("pid").cloned())
    {
        let why = "passes on only `cpu`, `memory`, `ephemeral-storage` of `systemReserved`";
        let finding = OPENSHIFT.ignores(&pid.key, why).field("systemReserved");
        node.release_findings
            .push((RESERVES_BY_FLAG, finding.help("reserve it in `kubeReserved`")));
        node.documents
            .push(OPENSHIFT.supplies("systemReserved: {pid: null}").only_in(RESERVES_BY_FLAG));
    }
    let swap = [FailSwapOn, MemorySwapSwapBehavior].map(|field| setting(node, field));
    for entry in swap.iter().flatten().filter(|_| version.is_none_or(|own| own >= REFUSES_SWAP)) {
        let message =
            format!("from 4.21 OpenShift does not allow `{}`, and rejects the file", entry.key);
        let severity = version.map_or(Severity::Info, |_| Severity::Error);
        node.findings.push(Finding { message, severity, ..OPENSHIFT.refuses(entry) });
    }
}

/// The user's entry for a field, unless the operator takes it for unset.
fn setting(node: &Node, field: Field) -> Option<Entry> {
    users_entry(&node.documents, field).filter(|entry| !is_zero(&entry.value)).cloned()
}
