//! A scope is the part of a file, such as one document or one machine's user data, for which a
//! statement about the cluster holds.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::installers;
use super::statements::{Statements, Topic};
use crate::artifacts::{Artifact, Format, Machine, Markers, Part, Query, Selected, Selector};
use crate::facts::family::Family;
use crate::syntax::{Span, Text, Value};

/// Text with none of these says nothing of the kubelet's neighbours, and is not looked at.
#[rustfmt::skip]
static MARKERS: LazyLock<Markers> = LazyLock::new(|| Markers::new(&[&[
    // Installers' objects and keys.
    "ClusterConfig", "kind.x-k8s.io", "cluster.x-k8s.io/", "kops", "k0sproject", "node.eks.aws",
    "talosVersion", "Subnets", "Nets", "dnsDomain", "flannel-backend", "cni:",
    // The control plane, and packages.
    "-cidr", "cluster-dns", "cluster-domain", "kube-dns", "coredns", "service-cluster-ip-range",
    "monitor-grace-period", "kube-apiserver", "kubernetes-version", "kubelet=", "kubelet-1", "/kubelet:",
    // Runtimes and sysctls.
    "containerd", "SystemdCgroup", "disabled_plugins", "cgroup_manager", "cgroupdriver",
    "overcommit_memory", "panic_on", "kernel.panic", "kernel/panic", "root_max",
]]));

const SELECTORS: &[Selector] = &[
    Selector::Name(""),
    Selector::Key("kind"),
    Selector::Key("machine"),
    Selector::Key("cluster"),
    Selector::Key("clusterName"),
    Selector::Key("bottlerocket"),
    Selector::Key("sysctl"),
    Selector::Key("ansible.posix.sysctl"),
    Selector::KeyWith("kubelet-arg"),
    Selector::KeyWith("kube-controller-manager-arg"),
    Selector::Key("service-cidr"),
];

/// Objects whose files and commands are all for the machines that they describe.
const BOOTSTRAP_KINDS: [&str; 4] = ["Kubeadm", "RKE2", "EC2NodeClass", "AWSNodeTemplate"];

pub(in crate::facts) struct Scope {
    /// It holds for a node whose settings stand in one of these.
    pub extents: Vec<Span>,
    /// It also holds for the nodes of this family whose own files are beside it.
    pub family: Option<Family>,
    pub said: Statements,
}

pub(in crate::facts) fn may_be_in(text: &[u8]) -> bool {
    MARKERS.in_text(text) != 0
}

pub(in crate::facts) fn of_file(file: &Artifact) -> Vec<Scope> {
    let is_worth_opening =
        |inner: &Artifact| may_be_in(inner.text.as_bytes()) || may_be_in(inner.name().as_bytes());
    if !may_be_in(file.text.as_bytes()) {
        return Vec::new();
    }
    let query = Query { selectors: SELECTORS, is_worth_opening: &is_worth_opening };
    let (mut scopes, mut machines) = (Vec::new(), HashSet::default());
    for selected in query.in_file(file) {
        match selected.part {
            Part::Value(_, map) => of_map(&selected, map, &mut scopes),
            Part::Whole if machines.insert(selected.machine.id()) => {
                scopes.extend(of_machine(&selected, file));
            }
            Part::Whole | Part::Command(_) => {}
        }
    }
    scopes
}

fn of_map(selected: &Selected, map: &Value, scopes: &mut Vec<Scope>) {
    let artifact = selected.artifact;
    let text = |key| map.text_at(key).map_or("", Text::as_str);
    let group = text("apiVersion").split('/').next().unwrap_or_default();
    let itself = || vec![map.span.clone()];
    let document = || vec![document_around(artifact, &map.span).unwrap_or(map).span.clone()];
    let machine = || extents(selected.machine);
    let whole = || vec![extent(artifact)];
    let mut add = |extents: &dyn Fn() -> Vec<Span>, family: Option<Family>, said: Statements| {
        let family = family.filter(|_| artifact.depth == 0 && selected.document().is_some());
        scopes.extend((!said.0.is_empty()).then(|| Scope { extents: extents(), family, said }));
    };
    let at = |path, topic| Statements::of_paths(map, &[(path, topic)]);
    let self_managed = Some(Family::Upstream);
    match (group, text("kind")) {
        ("kubeadm.k8s.io", "ClusterConfiguration") if selected.document().is_some() => {
            let mut said = installers::kubeadm(map);
            add(&machine, self_managed, said.clone());
            said.extend(&installers::kubeadm_defaults(map, artifact.documents()));
            add(&whole, None, said);
        }
        ("kind.x-k8s.io", "Cluster") => {
            let held = selected.held_by(map);
            let patches: Vec<_> = held.iter().flat_map(|patch| patch.documents()).collect();
            add(&itself, None, installers::kind(map, &patches));
        }
        ("kops.k8s.io" | "kops", "Cluster") => add(&itself, None, installers::kops(map)),
        ("k0s.k0sproject.io", _) => add(&document, None, installers::k0s(map)),
        ("k0sctl.k0sproject.io", _) => {
            add(&itself, None, map.at("spec.k0s.config").map(installers::k0s).unwrap_or_default())
        }
        ("eksctl.io", "ClusterConfig") => {
            add(&itself, None, at("kubernetesNetworkConfig.serviceIPv4CIDR", Topic::ServiceRanges))
        }
        ("node.eks.aws", "NodeConfig") => {
            add(&machine, None, at("spec.cluster.cidr", Topic::ServiceRanges))
        }
        ("v1", "Service") if ["kube-dns", "coredns"].contains(&text("metadata.name")) => {
            add(&machine, self_managed, at("spec.clusterIP", Topic::DnsAddress))
        }
        ("v1", "Pod") => {
            let mut said = Statements::default();
            said.add_pod(map);
            add(&machine, self_managed, said);
        }
        (_, "") => {
            let is_talhelper = map.get("clusterName").is_some() && map.get("nodes").is_some();
            let cluster: &dyn Fn() -> _ = if is_talhelper { &whole } else { &itself };
            add(cluster, Some(Family::Talos), installers::talos(map));
            add(&itself, Some(Family::Rancher), installers::k3s(map));
            let of_bottlerocket = map.at("bottlerocket.settings.kernel.sysctl");
            add(&itself, None, installers::sysctl_map(of_bottlerocket));
            add(&document, None, installers::sysctl_task(map));
        }
        _ => {}
    }
}

/// `first` is the first of a machine's artifacts.
fn of_machine(first: &Selected, file: &Artifact) -> Option<Scope> {
    let machine = first.machine;
    // The strings of a document may be for any number of machines.
    if machine.id().1.is_none() && matches!(first.artifact.format(), Format::Data | Format::Hcl) {
        return None;
    }
    let mut artifacts = machine.artifacts();
    artifacts.retain(|artifact| artifact.path.is_some() || artifact.format() != Format::Data);
    let mut said = Statements::of_files(artifacts.iter().map(|file| (file.name(), &file.text)));
    let commands: Vec<_> = artifacts.iter().flat_map(|artifact| artifact.commands()).collect();
    commands.iter().for_each(|command| said.add_command(command));
    said.add_containerd_edits(&commands);
    for file in artifacts.iter().filter(|file| matches!(file.format(), Format::Unit | Format::Env))
    {
        said.add_service_file(file.name(), &file.text);
    }
    let first = artifacts.first().filter(|_| !said.0.is_empty())?;
    let is_bootstrap = |kind: &Text| BOOTSTRAP_KINDS.iter().any(|start| kind.starts_with(start));
    let object = document_around(file, &extent(first));
    let object = object.filter(|object| object.text_at("kind").is_some_and(is_bootstrap));
    Some(Scope {
        extents: object.map_or_else(|| extents(machine), |object| vec![object.span.clone()]),
        family: (first.depth == 0).then_some(Family::Upstream),
        said,
    })
}

fn document_around<'a>(artifact: &'a Artifact, span: &Span) -> Option<&'a Value> {
    let all = artifact.documents();
    let after = all.partition_point(|document| document.span.range().start <= span.range().start);
    all[..after].last().filter(|document| document.span.contains(span))
}

fn extent(artifact: &Artifact) -> Span {
    let (text, end) = (&artifact.text, artifact.text.trim_end().len());
    text.span_of(0..0).to(&text.span_of(end..end))
}

fn extents(machine: Machine) -> Vec<Span> {
    machine.artifacts().into_iter().map(extent).collect()
}
