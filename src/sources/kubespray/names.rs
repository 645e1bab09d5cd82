//! Variables that never reach the kubelet: misspelt, not in the release, or in a file that is not read.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::recognise::{GROUPS, defined_names, kubelets_own};
use super::release::{Named, OLDEST, Run, since, until};
use super::rendering::Rendering;
use super::variables;
use crate::ansible::{Inventory, Variables, VarsFolder, unread_file, words_in_templates};
use crate::finding::{Example, Finding, Rule, Severity, When, nearest, same_but_for_spelling};
use crate::kubelet::catalog::Field;
use crate::kubelet::duplicate_keys;
use crate::sources::installer::{IGNORED_BY_INSTALLER, REFUSED_BY_INSTALLER, no_effect, renamed};
use crate::syntax::{Data, Entry, SourceFile, Value};

pub static UNKNOWN_VARIABLE: Rule = Rule {
    name: "kubespray-unknown-variable",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a variable looks like a kubelet setting, but Kubespray does not read it",
    explanation: "Ansible accepts any variable, so a misspelt one is silently left out, and the node starts with the \
        default. Fields that have no variable go under `kubelet_config_extra_args`. A variable that a template or \
        another variable in the repository uses is not reported.",
    failing: Example::files(&[(
        "group_vars/k8s_cluster.yml",
        "kube_network_plugin: calico\nkubelet_maxpods: 200\n",
    )]),
    passing: Example::files(&[(
        "group_vars/k8s_cluster.yml",
        "kube_network_plugin: calico\nkubelet_max_pods: 200\n",
    )]),
};

const PREFIX: &str = "kubelet_";

/// What the names of the kubelet's variables start with, allowing for slips further on.
const STARTS: [&str; 4] = ["ku", "sys", "evi", "tls"];

/// Kubespray stops if it finds this variable after its removal.
const REFUSED_WHEN_REMOVED: &str = "kubelet_static_pod_path";

/// Variables of Kubespray's that resemble a kubelet setting, and have other uses.
const LOOKALIKES: [&str; 2] = ["kubelet_config_dir", "kubelet_cgroups"];

/// The names that the repository's templates and expressions use.
pub struct Uses {
    files: Vec<Arc<SourceFile>>,
    words: OnceLock<HashSet<String>>,
}

impl Uses {
    pub fn in_files(files: Vec<Arc<SourceFile>>) -> Self {
        Self { files, words: OnceLock::new() }
    }

    fn include(&self, name: &str) -> bool {
        let words = self.words.get_or_init(|| {
            let files = self.files.iter().filter(|file| !file.name.ends_with(".md"));
            let words = files.flat_map(|file| {
                words_in_templates(&file.text).chain(words_in_conditions(&file.text))
            });
            words.filter(|word| starts_as_ours(word)).map(str::to_owned).collect()
        });
        words.contains(name)
    }

    pub fn is_mistake(&self, name: &str) -> bool {
        meant_by(name).is_some() && !self.include(name)
    }
}

fn words_in_conditions(tasks: &str) -> impl Iterator<Item = &str> {
    let conditions = tasks.lines().filter_map(|line| line.trim_start().strip_prefix("when:"));
    conditions
        .flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
}

fn starts_as_ours(name: &str) -> bool {
    STARTS
        .iter()
        .any(|start| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)))
}

enum Meant {
    Variable(&'static str),
    /// One that has no variable.
    Field(Field),
}

/// What a name that Kubespray does not have was meant to set.
fn meant_by(name: &str) -> Option<Meant> {
    if !starts_as_ours(name) || variables::has_a_bearing(name) || LOOKALIKES.contains(&name) {
        return None;
    }
    let known = || variables::of_the_kubelet().iter().map(|row| row.name);
    let stem = name.strip_prefix(PREFIX);
    let of_stem =
        |stem| known().find(|known| *known == stem || known.strip_prefix("kube_") == Some(stem));
    if let Some(variable) = nearest(name, known()).or_else(|| of_stem(stem?)) {
        return Some(Meant::Variable(variable));
    }
    let stem =
        stem.or(name.starts_with("eviction_").then_some(name)).filter(|stem| stem.contains('_'))?;
    let field = *Field::ALL.iter().find(|field| same_but_for_spelling(field.path(), stem))?;
    let row = variables::rows().find(|row| row.field == field);
    Some(row.map_or(Meant::Field(field), |row| Meant::Variable(row.name)))
}

/// Whether text that may not parse is about kubelets.
pub fn has_kubelet_settings(text: &str) -> bool {
    let first_words = text.lines().filter_map(|line| line.split_whitespace().next());
    defined_names(text)
        .chain(first_words)
        .any(|name| name == "kube_version" || is_about_the_kubelet(name))
}

pub fn is_about_the_kubelet(name: &str) -> bool {
    let is_own =
        name.starts_with(PREFIX) || name.ends_with("_reserved") || name.starts_with("eviction_");
    is_own && (variables::releases(name).is_some() || meant_by(name).is_some())
}

impl Rendering<'_> {
    pub fn check_names(&mut self, uses: &Uses) {
        for (&name, definition) in &self.scope.cohort.definitions {
            let entry = definition.entry;
            match variables::releases(name) {
                Some(run) if self.candidates.are_all_in(run) => {}
                Some(run) => self.check_release(entry, run, uses),
                None if name == "kubeadm_patches" => {
                    self.findings.extend(patches_kubelet(&entry.value))
                }
                None => {
                    let meant = meant_by(name).filter(|_| !uses.include(name));
                    self.findings.extend(meant.map(|meant| self.misspelt(entry, &meant)));
                }
            }
        }
    }

    fn misspelt(&self, entry: &Entry, meant: &Meant) -> Finding {
        let key = &entry.key;
        let message =
            format!("Kubespray has no variable `{key}`, so this never reaches the kubelet");
        let finding = UNKNOWN_VARIABLE.about(key, message);
        match meant {
            Meant::Field(field) => {
                finding.help(format!("set `{}` under `kubelet_config_extra_args`", field.path()))
            }
            Meant::Variable(name) if self.scope.cohort.definitions.contains_key(name) => {
                renamed(finding, key, name).fix(None)
            }
            Meant::Variable(name) => renamed(finding, key, name),
        }
    }

    fn check_release(&mut self, entry: &Entry, run: &Run, uses: &Uses) {
        let key = &entry.key;
        let field = variables::rows().find(|row| row.name == key.as_str()).map(|row| row.field);
        let ignored = |releases: &Run, help: String| {
            let finding = no_effect(key, &format!("{} does not read it", Named(releases)));
            finding.field(field.map_or(key.as_str(), |field| field.path())).help(help)
        };
        let is_idle = matches!(entry.value.data, Data::List(_) | Data::Map(_))
            && entry.value.is_truthy() == Some(false);
        let removed = since(run.end().saturating_add(1));
        if key == REFUSED_WHEN_REMOVED && self.may_be_in(&removed) {
            let finding = REFUSED_BY_INSTALLER
                .at(key.span(), format!("{} stops if `{key}` is set", Named(&removed)));
            let finding = finding.field(Field::StaticPodPath.path());
            return self.report(&removed, || finding.help("set `kube_manifest_dir` instead"));
        }
        if is_idle || self.release < OLDEST || uses.include(key) {
            return;
        }
        if self.candidates.run.end() < run.start() {
            let first = run.start();
            let help = match field {
                Some(field) if self.release >= 13 => format!(
                    "it came with 2.{first}; until then, set `{}` under `kubelet_config_extra_args`",
                    field.path()
                ),
                _ => format!("it came with 2.{first}"),
            };
            self.findings.push(ignored(&until(first - 1), help));
        } else if *run.end() < u8::MAX {
            let successor =
                key.replace("_master_", "_").replace("_node_", "_").replace("_control_plane", "");
            let group = if key.contains("_node_") { "kube_node" } else { "kube_control_plane" };
            let help = format!("set `{successor}` in the variables of the group `{group}` instead");
            self.report(&removed, || ignored(&removed, help));
        }
    }
}

/// Kubespray's unit gives the kubelet a file of its own, and not the one that kubeadm patches.
fn patches_kubelet(patches: &Value) -> impl Iterator<Item = Finding> {
    let targets = patches.items().iter().filter_map(|patch| patch.text_at("target"));
    targets.filter(|target| *target == "kubeletconfiguration").map(|target| {
        let message = "this patch has no effect: under Kubespray, the kubelet does not read kubeadm's config file";
        let finding = IGNORED_BY_INSTALLER.at(target.span(), message).field("kubeadm_patches");
        finding.help("move the settings to `kubelet_config_extra_args`")
    })
}

/// The kubelet's variables that one file defines twice.
pub fn repeated(place: &Variables) -> Vec<Finding> {
    let ours: Vec<_> = kubelets_own(place).cloned().collect();
    let by_file =
        ours.chunk_by(|one, next| Arc::ptr_eq(&one.value.span.file, &next.value.span.file));
    let maps = by_file
        .filter_map(|all| Some(Value::derived(Data::Map(all.into()), &all.get(1)?.value.span)));
    maps.flat_map(|map| duplicate_keys(&map)).collect()
}

/// Files with kubelet variables that Ansible passes over. If `are_all` the inventories that the
/// folder serves, any group that they lack counts, and else only a slip in the name of Kubespray's.
pub fn unread_files(folder: &VarsFolder, inventories: &[Inventory], are_all: bool) -> Vec<Finding> {
    let shadowed = folder
        .shadowed
        .iter()
        .filter_map(|(vars, name)| Some(unread_file::shadowed(kubelets_own(vars).next()?, name)));
    let is_unknown = |group: &str| {
        !inventories.is_empty() && !inventories.iter().any(|inventory| inventory.has_group(group))
    };
    let of_no_group =
        folder.groups.iter().filter(|(group, _)| is_unknown(group)).filter_map(|(group, vars)| {
            let known = inventories.iter().flat_map(Inventory::group_names).filter(|_| are_all);
            let meant = nearest(group, GROUPS.into_iter().chain(known));
            kubelets_own(vars)
                .next()
                .filter(|_| are_all || meant.is_some())
                .map(|entry| unread_file::of_no_group(entry, group, meant))
        });
    shadowed.chain(of_no_group).collect()
}
