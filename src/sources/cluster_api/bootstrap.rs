//! A KubeadmConfigSpec: the flags of `kubeadm init` and `kubeadm join`, and the files that they read.

use foldhash::HashSet;

use super::CLUSTER_API;
use crate::artifacts::config::anchor;
use crate::artifacts::{Artifact, Selected, name_with};
use crate::facts::is_windows_path;
use crate::finding::Finding;
use crate::kubelet::{Document, Node, flag};
use crate::machine::{self, File};
use crate::sort;
use crate::sources::installer::{has_unseen_keys, is_zero};
use crate::sources::kubeadm::registration::{self, EXTRA_ARGS, SOCKET, Shape, flags_of};
use crate::sources::kubeadm::{KUBEADM, patches};
use crate::syntax::{Data, Entry, Text, Value};

/// A carried file or a command that names one of these may change the kubelet's settings unseen.
const OTHER_LAYERS: [&str; 6] = [
    "/etc/default/kubelet",
    "/etc/sysconfig/kubelet",
    "kubelet.service.d",
    "/var/lib/kubelet/config.yaml",
    "/kubeadm.y",
    "/kubeadm-join-config.y",
];

/// A spec's nodes. One that `is_whole` is not a patch, and is not patched.
pub(super) fn nodes(
    object: &Selected,
    name: &str,
    spec: &Value,
    shape: Shape,
    is_whole: bool,
    is_worker: bool,
) -> Vec<Node> {
    let mut files = spec.get("files").map(|files| object.held_by(files)).unwrap_or_default();
    files.retain(|file| file.path.is_some());
    sort::by_key(&mut files, |file| file.name());
    let written: Vec<_> = files.iter().map(|file| File::of(file)).collect();
    let is_whole = is_whole && !has_unseen_keys(spec) && !has_other_layers(spec, &files);
    let mut commands: Vec<_> = [("init", "initConfiguration"), ("join", "joinConfiguration")]
        .into_iter()
        .filter_map(|(command, key)| Some((format!("{name} ({command})"), spec.get(key)?)))
        .collect();
    if commands.is_empty() && is_whole {
        commands.push((name.into(), spec));
    }
    let mut nodes = Vec::new();
    for (name, configuration) in commands {
        let mut node = KUBEADM.node_if(is_whole, name, anchor(configuration));
        node.installer = Some(CLUSTER_API.name);
        if let Some(path) =
            files.iter().flat_map(|file| &file.path).find(|path| is_windows_path(path))
        {
            registration::run_on_windows(&mut node, path.span());
        }

        registration::register(&CLUSTER_API, &mut node, configuration, shape, is_worker);
        let list = flags_of(configuration).filter(|_| shape == Shape::List);
        node.findings.extend(list.into_iter().flat_map(against_schema));
        if let Some(folder) = configuration.text_at("patches.directory") {
            add_patches(&mut node, folder, &files);
        }
        registration::overwrite_endpoint(&mut node, configuration.text_at(SOCKET));
        // This flag comes after kubeadm's own `--config`.
        if node.flag_value(flag!("config")).is_some() {
            node.documents.clear();
        }
        machine::attach(&mut node, &written);
        nodes.push(node);
    }
    if let Some(first) = nodes.first_mut() {
        first.findings.extend(files.iter().filter_map(|file| patches::misnamed(file)));
        first.findings.extend(only_for_init(spec).filter(|_| is_worker && is_whole));
    }
    // Patches that only the machine's image can put to use.
    let folders = ["initConfiguration.patches.directory", "joinConfiguration.patches.directory"];
    let folders = folders.map(|path| spec.text_at(path).map_or("", Text::as_str));
    let is_applied = |file: &Artifact| folders.iter().any(|folder| is_within(file.name(), folder));
    for file in files.iter().filter(|file| patches::is_patch(file.name()) && !is_applied(file)) {
        let name = format!("{name} ({})", patches::last_name(file.name()));
        let mut node = CLUSTER_API.partial_node(name, file.text.span_of(0..0));
        node.documents = patches::layers(file, &mut node.findings);
        nodes.push(node);
    }
    nodes
}

/// What the CRDs ask of a list of flags, beyond what kubeadm does.
fn against_schema(Entry { key, value, .. }: &Entry) -> Vec<Finding> {
    let (mut findings, mut seen) = (Vec::new(), HashSet::default());
    let mut refuse = |name: &Text, fault: &str, help: &str| {
        let finding = CLUSTER_API.rejects(name.span(), &format!("`{name}` {fault}"));
        findings.push(finding.field(EXTRA_ARGS).help(help));
    };
    if matches!(&value.data, Data::List(items) if items.is_empty()) {
        refuse(key, "is an empty list", "remove it");
    }
    for item in value.items().iter().filter(|item| !has_unseen_keys(item)) {
        let Some(name) = item.known_at("name") else { continue };
        if !seen.insert(name.as_str()) {
            refuse(
                name,
                "is given twice",
                "give it once, with commas between the items of its value",
            );
        }
        if item.get("value").is_none_or(Value::is_null) {
            refuse(name, "has no `value`", "add one, such as `value: \"true\"`");
        }
    }
    findings
}

fn only_for_init(spec: &Value) -> Option<Finding> {
    let flags = flags_of(spec.get("initConfiguration")?).filter(|flag| !is_zero(&flag.value))?;
    let join = spec.get("joinConfiguration");
    let may_have_flags = join.is_some_and(|join| {
        flags_of(join).is_some()
            || has_unseen_keys(join)
            || join.get("nodeRegistration").is_some_and(has_unseen_keys)
    });
    let finding =
        CLUSTER_API.ignores(&flags.key, "joins a worker, and does not use its `initConfiguration`");
    (!may_have_flags).then(|| finding.help("move the flags to `joinConfiguration`"))
}

fn has_other_layers(spec: &Value, files: &[&Artifact]) -> bool {
    let lists = ["preKubeadmCommands", "postKubeadmCommands"].map(|key| spec.items_at(key));
    let commands = lists.into_iter().flatten().filter_map(Value::as_text);
    let mut code =
        commands.flat_map(|command| command.lines()).filter_map(|line| line.split('#').next());
    code.any(|line| OTHER_LAYERS.iter().any(|path| line.contains(path)))
        || files.iter().any(|file| name_with(file, &OTHER_LAYERS).is_some())
}

fn is_within(path: &str, place: &str) -> bool {
    let rest = path.strip_prefix(place.trim_end_matches('/')).filter(|_| !place.is_empty());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A folder of which nothing is carried comes with the machine's image, and is unknown.
fn add_patches(node: &mut Node, folder: &Text, files: &[&Artifact]) {
    let mut inside = files.iter().filter(|file| is_within(file.name(), folder)).peekable();
    node.documents.extend(inside.peek().is_none().then(|| Document::unknown(&folder.span())));
    let own = inside.filter(|file| patches::is_patch(file.name()));
    let layers = own.flat_map(|file| patches::layers(file, &mut node.findings)).collect();
    patches::apply(node, folder, layers);
}
