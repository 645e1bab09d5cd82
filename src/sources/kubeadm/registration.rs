//! `nodeRegistration` and the other parts of kubeadm's API that Cluster API and kind embed.

use crate::facts::is_windows_path;
use crate::finding::{Edit, Finding};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Arg, Node, Notation, Os, Stated, duplicate_keys, flag};
use crate::sources::component_gates::{Component, Gates};
use crate::sources::installer::table::{FlagMap, FlagValues, Installer, usually};
use crate::sources::installer::{
    INSTALLER_SCHEMA, any_flags, entry_at, has_unseen_keys, split_at_spaces, taints_flag,
    taints_of, users_entry,
};
use crate::syntax::{Data, Entry, Span, Text, Value};
use crate::values::{Releases, Version};

pub const EXTRA_ARGS: &str = "kubeletExtraArgs";

pub const SOCKET: &str = "nodeRegistration.criSocket";
const FLAGS: FlagMap = FlagMap { values: FlagValues::Strings, refuses: &[] };

/// kubeadm looks for these where no `criSocket` is given.
const KNOWN_SOCKETS: [&str; 4] = [
    "containerd/containerd.sock",
    "crio/crio.sock",
    "cri-dockerd.sock",
    "pipe/containerd-containerd",
];

/// From this release kubeadm adds the scheme that a `criSocket` lacks.
const ADDS_SCHEME: u16 = 24;

/// The start-up scripts of Windows images pass these, since no Windows kubelet works without them.
const WINDOWS_FLAGS: &str = "--cgroups-per-qos=false --enforce-node-allocatable= --resolv-conf=";

/// How an API version writes extra arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Map,
    List,
    Either,
}

/// An API version, its shape, and the releases of Kubernetes that it is read for.
pub type Api = (&'static str, Shape, Releases);

/// A document's shape, and the newest release that it is read for if its API version has been retired.
pub fn api_of(document: &Value, apis: &[Api]) -> (Shape, Option<Version>) {
    let api = index_in(document, apis).map(|at| apis[at]);
    api.map_or((Shape::Either, None), |(_, shape, read)| {
        (shape, read.removed_in().map(|_| read.last))
    })
}

pub(super) fn index_in(document: &Value, apis: &[Api]) -> Option<usize> {
    let (_, version) = document.text_at("apiVersion")?.rsplit_once('/')?;
    apis.iter().position(|(name, ..)| *name == version)
}

pub fn flags_of(configuration: &Value) -> Option<&Entry> {
    configuration.get("nodeRegistration")?.entry(EXTRA_ARGS)
}

/// The flags of an InitConfiguration or a JoinConfiguration, as they are written.
pub fn extra_args(
    reader: &Installer,
    configuration: &Value,
    shape: Shape,
    findings: &mut Vec<Finding>,
) -> Vec<Arg> {
    for key in reader.strays(configuration, "nodeRegistration", EXTRA_ARGS) {
        let help = "the kubelet's flags go in `kubeletExtraArgs`, inside `nodeRegistration`";
        findings.push(reader.ignores(key, "has no such field here").help(help));
    }
    let registration = configuration.get("nodeRegistration").unwrap_or(configuration);
    let Some(Entry { key, value, .. }) = flags_of(configuration) else {
        let unseen = Arg::Word(Text::hole(&registration.span));
        return Vec::from_iter(has_unseen_keys(registration).then_some(unseen));
    };
    let is_repeat = |finding: &Finding| finding.field.as_deref() == Some(EXTRA_ARGS);
    findings.extend(duplicate_keys(registration).into_iter().filter(is_repeat));
    findings.extend(wrong_shape(reader, key, value, shape));
    let args = reader.flag_map(&FLAGS, value, findings);
    args.into_iter().map(|arg| without_dashes(arg, findings)).collect()
}

fn wrong_shape(reader: &Installer, key: &Text, value: &Value, shape: Shape) -> Option<Finding> {
    const AS_LIST: &str = "write each flag as `- {name: max-pods, value: \"50\"}`";
    const AS_MAP: &str = "write each flag as `max-pods: \"50\"`";
    let is_pair =
        |item: &Value| item.is_null() || item.get("name").is_some() || has_unseen_keys(item);
    let (wanted, help) = match (&value.data, shape) {
        (Data::Null, _) | (Data::Map(_), Shape::Map | Shape::Either) => return None,
        // A masked block takes whichever shape its first line suggests.
        _ if value.is_unknown()
            || value.entries().first().is_some_and(|entry| entry.key.has_hole()) =>
        {
            return None;
        }
        (Data::List(items), Shape::List | Shape::Either) => {
            let item = items.iter().find(|item| !is_pair(item))?;
            let message =
                format!("an item of `{key}` has no `name`, so {} rejects the file", reader.name);
            return Some(
                INSTALLER_SCHEMA.at(item.span.clone(), message).field(EXTRA_ARGS).help(AS_LIST),
            );
        }
        (_, Shape::Map | Shape::Either) => ("a map", AS_MAP),
        (_, Shape::List) => ("a list of names and values", AS_LIST),
    };
    let message = format!(
        "`{key}` is {}, but with this API version {} needs {wanted}, and rejects the file",
        value.type_name(),
        reader.name
    );
    Some(INSTALLER_SCHEMA.at(key.span(), message).field(EXTRA_ARGS).help(help))
}

fn without_dashes(arg: Arg, findings: &mut Vec<Finding>) -> Arg {
    let Arg::Named { name, value } = &arg else { return arg };
    let bare = name.part(name.trim_start_matches('-'));
    if bare != *name {
        let message = format!(
            "kubeadm adds the dashes itself, so the kubelet is given `--{name}`, and exits"
        );
        let finding = INSTALLER_SCHEMA.at(name.span(), message).field(format!("--{bare}"));
        findings.push(finding.corrected(&bare, Edit::replace(&name.span(), &bare)));
    }
    Arg::Named { name: bare, value: value.clone() }
}

/// Gives a node the flags that kubeadm writes for it, and the OS that they or its runtime's socket show.
pub fn register(
    installer: &Installer,
    node: &mut Node,
    configuration: &Value,
    shape: Shape,
    is_worker: bool,
) {
    let args = extra_args(installer, configuration, shape, &mut node.findings);
    let is_for_windows = |arg: &&Arg| matches!(arg, Arg::Named { name, value } if name.starts_with("windows-") || is_windows_path(value));
    let socket = configuration.text_at(SOCKET);
    let pipe = socket.filter(|socket| is_windows_path(socket)).map(Text::span);
    if let Some(evidence) = pipe.or_else(|| args.iter().find(is_for_windows).map(Arg::span)) {
        run_on_windows(node, evidence);
    }
    node.args.extend(split_at_spaces(args));
    node.release_findings.extend(socket.and_then(bad_socket));
    // A control plane gets its taints through the API.
    let taints = entry_at(configuration, "nodeRegistration.taints");
    if let Some(Entry { key, value, .. }) =
        taints.filter(|list| is_worker && !list.value.items().is_empty())
    {
        if node.flag_value(flag!("register-with-taints")).is_none() {
            return node.args.extend(taints_flag(key, taints_of(value)));
        }
        let why = "passes `register-with-taints` of `kubeletExtraArgs` in its place";
        node.findings.push(installer.ignores(key, why).help("list all of the taints in one place"));
    }
}

fn bad_socket(socket: &Text) -> Option<(Releases, Finding)> {
    let path = socket.replace('\\', "/");
    let (releases, help) = match socket.split_once("://") {
        _ if socket.has_hole() => return None,
        Some(("unix" | "npipe", _)) => return None,
        Some(_) => {
            (Releases::since(15), "`unix://` and a path, or on Windows `npipe://` and a pipe")
        }
        None if !path.starts_with("//./pipe/") => return None,
        None => (Releases::until(ADDS_SCHEME - 1), &*format!("`npipe://{path}`")),
    };
    let help = format!("write {help}");
    let message =
        format!("`{socket}` is no socket that kubeadm can use, so the node does not join");
    Some((releases, INSTALLER_SCHEMA.at(socket.span(), message).field("criSocket").help(help)))
}

/// The runtime's socket is the one of `criSocket`, or else the one that kubeadm finds.
pub fn overwrite_endpoint(node: &mut Node, socket: Option<&Text>) {
    const FIELD: Field = Field::ContainerRuntimeEndpoint;
    let written = users_entry(&node.documents, FIELD).and_then(|entry| entry.value.as_text());
    let is_found = |written: &str| KNOWN_SOCKETS.iter().any(|known| written.ends_with(known));
    let is_lost = |written: &Text| {
        !written.is_empty() && socket.map_or(!is_found(written), |own| !own.has_hole())
    };
    if written.is_some_and(is_lost) {
        let quoted = Notation::Json.string(socket.map_or("", Text::as_str));
        let help = "set `nodeRegistration.criSocket` instead";
        super::KUBEADM.overwrite(node, &usually(FIELD, &quoted, help).since(27));
    }
}

pub fn run_on_windows(node: &mut Node, evidence: Span) {
    if node.os.is_none() {
        node.os = Some(Stated { value: Os::Windows, span: evidence });
        node.args.splice(..0, Arg::supplied("the Windows start-up script", WINDOWS_FLAGS));
    }
}

/// The gates of the API server, the scheduler and the controller manager, from ClusterConfigurations.
pub fn control_plane_gates(configurations: &[&Value]) -> Vec<Gates> {
    let of_component = |(component, key, setting)| {
        let mut gates = Gates::new(component, setting);
        for configuration in configurations {
            // kubeadm hands its own `IPv6DualStack` on.
            gates.add_section(configuration);
            if let Some(section) = configuration.get(key) {
                gates.add_section(section);
                gates.add_args(&section.get("extraArgs").map(any_flags).unwrap_or_default());
            }
        }
        gates
    };
    let components = [
        (Component::ApiServer, "apiServer", "apiServer.extraArgs"),
        (Component::Scheduler, "scheduler", "scheduler.extraArgs"),
        (Component::ControllerManager, "controllerManager", "controllerManager.extraArgs"),
    ];
    components.map(of_component).into()
}
