//! Finds each folder of inventories, and the variables that go with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pin::inside;
use super::recognise::{
    CLUSTER, Evidence, GROUPS, IMPLIED_GROUPS, NODE_GROUPS, OLD_GROUPS, defined_names, kubelets_own,
};
use crate::ansible::{
    Format, Inventory, VarsFolder, folder_around, is_dynamic, may_be_data, may_have_hosts,
};
use crate::artifacts::syntax_error;
use crate::files::{Files, normalize};
use crate::finding::Finding;
use crate::sources::Context;
use crate::syntax::SourceFile;

/// How far above an inventory a playbook's `group_vars` is looked for.
const MAX_ASCENT: usize = 3;

/// A folder with inventory files, `group_vars` or `host_vars`.
pub struct Project {
    pub folder: PathBuf,
    /// Those that have nodes. Empty if the hosts are not known.
    pub inventories: Vec<Inventory>,
    pub vars: VarsFolder,
    /// The file that findings and options refer to when no other suits.
    pub main_file: Arc<SourceFile>,
    pub is_kubespray: bool,
    /// An inventory is there but cannot be read.
    is_broken: bool,
    /// A script, a plugin or a broken file may give further groups.
    pub has_unseen_groups: bool,
    has_playbook: bool,
    /// An inventory file has hosts, but no nodes.
    has_other_hosts: bool,
    pub findings: Vec<Finding>,
}

fn has_vars(folder: &Path, files: &Files) -> bool {
    ["group_vars", "host_vars"].iter().any(|name| files.has_folder(&folder.join(name)))
}

fn names_node_groups(file: &Arc<SourceFile>) -> bool {
    NODE_GROUPS.iter().any(|group| file.text.contains(group))
        && Format::of(file).is_some()
        && defined_names(&file.text).any(|name| NODE_GROUPS.contains(&name))
}

/// In order of folder.
pub fn find(offered: &[&Arc<SourceFile>], context: &Context) -> Vec<Project> {
    let files = context.files;
    let mut folders: BTreeMap<PathBuf, Vec<&Arc<SourceFile>>> = BTreeMap::new();
    for &file in offered {
        let Some(path) = file.path().map(|_| Path::new(&file.place)) else { continue };
        let folder = match folder_around(path) {
            None if names_node_groups(file) => path.parent().map(normalize),
            folder => folder,
        };
        if let Some(folder) = folder {
            folders.entry(folder).or_default().push(file);
        }
    }
    // The variables beside a playbook need have no marker.
    let above = folders.keys().flat_map(|folder| folder.ancestors().take(MAX_ASCENT + 1));
    for folder in above.map(normalize).filter(|folder| has_vars(folder, files)).collect::<Vec<_>>()
    {
        folders.entry(folder).or_default();
    }
    folders
        .into_iter()
        .filter_map(|(folder, marked)| Project::read(folder, &marked, context))
        .collect()
}

impl Project {
    fn read(folder: PathBuf, marked: &[&Arc<SourceFile>], context: &Context) -> Option<Self> {
        let files = context.files;
        let vars = VarsFolder::read(&folder, files);
        let main_file = marked.iter().find(|file| folder_around(Path::new(&file.place)).is_none());
        let mut project = Self {
            main_file: Arc::clone(main_file.or(marked.first()).copied().or(vars.files.first())?),
            folder,
            inventories: Vec::new(),
            vars,
            is_kubespray: false,
            is_broken: false,
            has_unseen_groups: false,
            has_playbook: false,
            has_other_hosts: false,
            findings: Vec::new(),
        };
        let inventory_files = project.read_inventories(files);
        project.has_playbook = !project.has_hosts()
            && files.beside(&project.folder).any(|path| imports_a_playbook(path, files));
        // Hosts in none of Kubespray's groups point to a home-made role with variables of the same names.
        let is_foreign = project.has_other_hosts && !project.has_hosts();
        let is_enough = |evidence: &Evidence| {
            if is_foreign { evidence.has_telltale() } else { evidence.is_conclusive() }
        };
        let mut evidence = Evidence::default();
        project.vars.groups.keys().for_each(|group| evidence.add_name(group));
        for file in project.vars.files.iter().chain(&inventory_files) {
            if !is_enough(&evidence) {
                evidence.add_name(file.base_name().split('.').next().unwrap_or_default());
                evidence.add_text(&file.text);
            }
        }
        let is_told = context.node_options(&project.main_file).kubespray_version.is_some();
        let has_nodes =
            !project.inventories.is_empty() || project.vars.groups.contains_key(CLUSTER);
        project.is_kubespray = is_enough(&evidence) || is_told && has_nodes;
        (!inventory_files.is_empty() || !project.vars.files.is_empty()).then_some(project)
    }

    /// Each file that has nodes is an inventory, and files with no hosts of their own add to each. If none has
    /// nodes alone, the folder is one inventory. Returns every file that is, or is meant as, a part of one.
    fn read_inventories(&mut self, files: &Files) -> Vec<Arc<SourceFile>> {
        let (mut whole, mut parts, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for file in files.beside(&self.folder).filter(|path| may_be_inventory(path, files)) {
            let Some(file) = files.load(file) else { continue };
            let Some(format) = Format::of(&file) else { continue };
            let mut inventory = Inventory::new();
            match inventory.read(&file, format) {
                Ok(true) if inventory.has_hosts_in(&NODE_GROUPS) => whole.push(inventory),
                Ok(true) => parts.push(inventory),
                Err(error) if is_meant_as_inventory(&file, format) => {
                    self.is_broken = true;
                    if !is_template(&file.text) {
                        self.findings.push(syntax_error(error));
                    }
                }
                Ok(false) | Err(_) => continue,
            }
            all.push(file);
        }
        self.has_other_hosts = parts.iter().any(Inventory::has_hosts);
        self.has_unseen_groups =
            self.is_broken || files.beside(&self.folder).any(|path| is_dynamic(path, files));
        if !self.has_unseen_groups {
            let beside: Vec<_> = whole.iter().chain(&parts).collect();
            let written = whole
                .iter()
                .filter(|inventory| !inventory.files.iter().any(|file| is_template(&file.text)));
            let errors = written.filter_map(|inventory| inventory.undefined_group(&beside));
            self.findings.extend(errors.map(syntax_error));
        }
        let is_one = whole.is_empty();
        whole.extend(is_one.then(Inventory::new));
        let belongs = |part: &Inventory, whole: &Inventory| {
            is_one || !part.has_hosts() || part.regroups(whole)
        };
        let joined =
            whole.into_iter().filter_map(|inventory| inventory.with_parts(&parts, belongs));
        self.inventories.extend(
            joined
                .filter(|inventory| inventory.has_hosts_in(&NODE_GROUPS))
                .map(with_implied_groups),
        );
        all
    }

    /// Whether this folder's variables are those beside the playbook that is run on another's inventory.
    pub fn is_playbook_folder_of(&self, other: &Project) -> bool {
        let served = if self.has_playbook { self.folder.parent() } else { None };
        let served = served.map_or_else(|| self.folder.clone(), normalize);
        !self.has_hosts() && self.folder != other.folder && inside(&other.folder, &served).is_some()
    }

    pub fn has_hosts(&self) -> bool {
        !self.inventories.is_empty() || self.is_broken
    }

    /// Hosts that stand for those of a missing inventory: one for each role, and for each other group
    /// or host that has kubelet variables.
    pub fn imagined_inventory(&self) -> Inventory {
        let mut inventory = Inventory::new();
        let is_old = self.vars.groups.keys().any(|name| OLD_GROUPS.contains(&name.as_str()))
            && !self.vars.groups.contains_key(CLUSTER);
        let [cluster, control_plane, workers] = if is_old { OLD_GROUPS } else { GROUPS };
        inventory.imagine(control_plane, &[cluster, control_plane], self.is_broken);
        inventory.imagine(workers, &[cluster, workers], self.is_broken);
        let is_own =
            |group: &str| !NODE_GROUPS.contains(&group) && !["all", "etcd"].contains(&group);
        for (group, vars) in &self.vars.groups {
            if kubelets_own(vars).next().is_some() && is_own(group) {
                inventory.imagine(group, &[cluster, workers, group], true);
            }
        }
        for (host, _) in
            self.vars.hosts.iter().filter(|(_, vars)| kubelets_own(vars).next().is_some())
        {
            inventory.imagine(host, &[cluster, workers], true);
        }
        with_implied_groups(inventory)
    }
}

fn with_implied_groups(mut inventory: Inventory) -> Inventory {
    for (group, _) in IMPLIED_GROUPS {
        inventory.group(group);
    }
    inventory
}

/// Spares the parsing of files that have nothing to do with hosts.
fn may_be_inventory(path: &Path, files: &Files) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_hosts = |file: Arc<SourceFile>| may_have_hosts(file.text.as_bytes());
    !name.starts_with('.')
        && (files.already_loaded(path).is_some_and(|file| names_node_groups(&file))
            || may_be_data(&name) && files.try_load(path).is_ok_and(has_hosts))
}

/// Whether a file that does not parse is an inventory all the same.
fn is_meant_as_inventory(file: &SourceFile, format: Format) -> bool {
    let mut names = defined_names(&file.text);
    let starts_as_one =
        names.next().is_some_and(|first| first == "all" || NODE_GROUPS.contains(&first));
    let is_header = |line: &str| {
        let name = line.trim().strip_prefix('[').and_then(|rest| rest.split([']', ':']).next());
        name.is_some_and(|name| NODE_GROUPS.contains(&name))
    };
    match format {
        Format::Ini => {
            file.text.lines().any(is_header)
                && (starts_as_one || file.name.ends_with(".ini") || file.base_name() == "hosts")
        }
        Format::Yaml => starts_as_one && names.any(|name| name == "hosts"),
    }
}

/// Whether another tool fills the file in before Ansible sees it.
pub fn is_template(text: &str) -> bool {
    let starts_a_tag =
        |line: &str| ["{%", "{{", "%{", "${", "<%"].iter().any(|tag| line.starts_with(tag));
    text.lines().any(starts_a_tag) || text.contains("%{ ")
}

fn imports_a_playbook(path: &Path, files: &Files) -> bool {
    let imports = |file: Arc<SourceFile>| {
        defined_names(&file.text).any(|name| name.ends_with("import_playbook"))
    };
    path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml")
        && files.load(path).is_some_and(imports)
}
