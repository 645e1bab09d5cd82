//! Files that no unit names: env files, folders of drop-ins, and credential provider configs.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::disk::{Disk, File, Lookup, Wanted};
use super::environment::Environment;
use super::view::{Taken, View};
use super::{attach, unit, variables};
use crate::artifacts::config;
use crate::files::path::{ancestors, base_name, parent};
use crate::kubelet::{Arg, Body, Extent, Node, flag};
use crate::syntax::env::Variable;

/// What kubeadm's own drop-in reads.
const KUBEADM_ENV_FILES: [&str; 3] =
    ["var/lib/kubelet/kubeadm-flags.env", "etc/default/kubelet", "etc/sysconfig/kubelet"];
const KUBEADM_CONFIG: &str = "var/lib/kubelet/config.yaml";
const PROVIDER_KIND: &str = "CredentialProviderConfig";

/// A config that the kubelet opens, and not one that an installer reads first.
pub fn is_config(file: &File) -> bool {
    let is_of_installer = |line: &str| {
        line.contains("apiVersion")
            && ["kubeadm.k8s.io", "x-k8s.io"].iter().any(|group| line.contains(group))
    };
    let is_installers =
        file.name().starts_with("kubeletconfiguration") || file.text.lines().any(is_of_installer);
    !is_installers && config::holds_config(&file.text, false)
}

pub fn is_provider_config(file: &File) -> bool {
    if !file.text.contains(PROVIDER_KIND) {
        return false;
    }
    match config::parse_template(&file.text, &mut Vec::new()).body {
        Body::Tree(tree) if !tree.is_unknown() => {
            tree.text_at("kind").is_some_and(|kind| kind == PROVIDER_KIND)
        }
        _ => {
            Wanted::Providers.includes(file.name())
                && file.text.lines().any(|line| line.strip_prefix("kind: ") == Some(PROVIDER_KIND))
        }
    }
}

pub fn is_drop_in_folder(name: &str) -> bool {
    name.ends_with("conf.d")
        || matches!(name, "config.d" | "config.json.d" | "config.yaml.d")
        || name.starts_with("kubelet") && name.ends_with(".d") && !name.ends_with(".service.d")
}

pub fn partial_node(file: &File) -> Node {
    let start = file.text.span_of(0..0);
    Node {
        context: vec![start.file.clone()],
        ..Node::new(&start.file.name, start.clone(), Extent::Partial)
    }
}

/// `own` holds the files under their own paths; `disk` holds what they name.
pub fn env_files<'a>(
    files: impl Iterator<Item = &'a File>,
    own: &dyn Disk,
    disk: &dyn Disk,
    taken: &Taken,
) -> Vec<Node> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files.filter(|file| variables::is_env_file(file)) {
        let flags = variables::in_env_file(file);
        let is_kubeadms = flags.iter().all(|variable| {
            matches!(&*variable.name, "KUBELET_KUBEADM_ARGS" | "KUBELET_EXTRA_ARGS")
        });
        let top = KUBEADM_ENV_FILES
            .iter()
            .find_map(|path| file.path.strip_suffix(path))
            .filter(|_| is_kubeadms);
        if !flags.is_empty() {
            groups.entry(top.ok_or(&file.path)).or_default().push((file, flags));
        }
    }
    let node_of = |(top, members): (Result<&str, _>, Vec<(&File, Vec<Variable>)>)| {
        let first = members.first()?.0;
        let mut node = from_env_files(&members)?;
        let view = View::new(disk, first, taken);
        if let (Ok(top), None) = (top, node.flag_value(flag!("config")))
            && let Lookup::File(config) =
                own.look_up(&format!("{top}{KUBEADM_CONFIG}"), Wanted::Config)
        {
            taken.add(&config);
            attach::add_config(&mut node, &config.text, disk.is_final());
            // The file on its own would count as complete, and the flags only add to what is known.
            node.extent = Extent::Complete;
        }
        attach::named_files(&mut node, &view, Vec::new());
        Some(node)
    };
    groups.into_iter().filter_map(node_of).collect()
}

/// Each file comes with its variables that hold flags.
fn from_env_files(files: &[(&File, Vec<Variable>)]) -> Option<Node> {
    let mut node = partial_node(files.first()?.0);
    let (mut all, mut flags) = (Environment::default(), Environment::default());
    for (file, variables) in files {
        node.context.push(file.text.span().file);
        node.findings.extend(super::faults::utf16(&file.text, false));
        all.read(&file.text).into_iter().for_each(|variable| drop(all.set(variable)));
        variables.iter().for_each(|variable| flags.replace(variable.clone()));
    }
    let mut used = flags.variables().to_vec();
    used.iter_mut().for_each(|variable| variable.value = flags.use_value(variable));
    node.anchor = used.first()?.name.span();
    node.args = variables::words(used).into_iter().map(Arg::Word).collect();
    node.version = unit::version(&all);
    node.findings.extend(all.findings.into_iter().chain(flags.findings));
    Some(node)
}

/// A node for each folder of drop-ins. It is complete if its main file is evident.
pub fn drop_in_folders(files: &[&File], own: &dyn Disk, taken: &Taken) -> Vec<Node> {
    let mut folders = BTreeMap::new();
    for file in files {
        if let Some(folder) =
            ancestors(&file.path).take(2).find(|folder| is_drop_in_folder(base_name(folder)))
            && !folders.contains_key(folder)
            && config::holds_config(&file.text, base_name(folder).contains("kubelet"))
        {
            folders.insert(folder, *file);
        }
    }
    let mut beside: HashMap<_, Vec<_>> =
        folders.keys().map(|folder| (parent(folder), Vec::new())).collect();
    for file in files.iter().filter(|_| !folders.is_empty()) {
        if let Some(configs) = beside.get_mut(file.folder()).filter(|_| is_config(file)) {
            configs.push(*file);
        }
    }
    let node_of = |(folder, first): (&str, &File)| {
        let Lookup::Folder(mut drop_ins) = own.look_up(folder, Wanted::DropIns) else {
            return None;
        };
        drop_ins.retain(|file| !taken.has(file) && config::holds_config(&file.text, true));
        let configs = beside.get(parent(folder))?;
        let namesake =
            configs.iter().find(|config| folder.strip_suffix(".d") == Some(&config.path));
        let main = namesake.or(configs.first().filter(|_| configs.len() == 1));
        let is_evident = main.is_some()
            || base_name(folder).contains("kubelet")
            || drop_ins.iter().any(|file| file.ending() == "conf");
        let mut node = partial_node(main.unwrap_or(&first));
        if let Some(main) = main {
            taken.add(main);
            attach::add_config(&mut node, &main.text, false);
            node.extent = Extent::Complete;
        }
        is_evident.then(|| {
            drop_ins.iter().for_each(|file| taken.add(file));
            attach::add_drop_ins(&mut node, drop_ins, false);
            node
        })
    };
    folders.into_iter().filter_map(node_of).collect()
}

pub fn provider_config(file: &File) -> Option<Node> {
    is_provider_config(file).then(|| {
        let mut node = partial_node(file);
        attach::add_providers(&mut node, &file.text, false);
        node
    })
}
