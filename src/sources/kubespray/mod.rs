//! Kubespray: Ansible inventories, and the kubelet files that its templates make of their variables.

mod allocatable;
mod cluster;
mod config;
mod extra_args;
mod facts;
mod flags;
mod gates;
mod names;
mod paste;
mod pin;
mod project;
mod recognise;
pub mod release;
mod render;
mod rendering;
mod spelling;
pub mod terms;
#[cfg(test)]
mod tests;
mod variables;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::{Context, Found, Rank, Read, Source};
use crate::ansible::Variables;
use crate::artifacts::config::holds_config;
use crate::artifacts::{Selected, Selector, is_unit};
use crate::kubelet::KIND;
use crate::syntax::{FileId, SourceFile, Text, Value};
pub use allocatable::CGROUP_NOT_ENABLED;
use cluster::ClusterBuilder;
pub use names::UNKNOWN_VARIABLE;
pub use paste::MANGLED_VALUE;
use pin::Copies;
use project::Project;
use recognise::Evidence;

const NAME: &str = "Kubespray";

const MARKERS: &[&str] = &[
    "kubelet_",
    "kube_version",
    "kube_node",
    "kube-node",
    "kube_control_plane",
    "_reserved:",
    "group_vars/k8s",
];

pub(super) const SOURCE: Source = Source {
    rank: Rank::Renderer,
    markers: MARKERS,
    selects: &[Selector::File],
    owns: |_| false,
    read: Read::Together(read),
};

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let offered: &[_] =
        &selected.iter().map(|selected| selected.artifact.file().clone()).collect::<Vec<_>>();
    let files = context.files;
    let copies = Copies::find(offered, files);
    found.claims = copies.claims(context);
    let users: Vec<_> = offered.iter().filter(|file| !copies.own(Path::new(&file.place))).collect();
    let projects = project::find(&users, context);
    let in_projects = projects.iter().flat_map(|project| &project.vars.files);
    let uses = names::Uses::in_files(offered.iter().chain(in_projects.clone()).cloned().collect());
    let reader = ClusterBuilder { context, copies: &copies, uses };

    // Variables that serve an inventory elsewhere are no cluster of their own, so those go last.
    let (with_hosts, without): (Vec<_>, Vec<_>) =
        projects.iter().partition(|project| project.has_hosts());
    let top_of = |project: &Project| files.top_of(&project.main_file.place).len();
    let mut used: HashSet<&str> = HashSet::default();
    for project in with_hosts.into_iter().chain(without.iter().rev().copied()) {
        let is_used = |file: &Arc<SourceFile>| used.contains(file.name.as_str());
        let has_hosts = project.has_hosts();
        let playbook = without.iter().rfind(|other| {
            other.is_playbook_folder_of(project) && top_of(other) == top_of(project)
        });
        let is_kubespray = project.is_kubespray
            || playbook.is_some_and(|playbook| has_hosts && playbook.is_kubespray);
        if is_kubespray && (has_hosts || !project.vars.files.iter().all(is_used)) {
            let folders = Vec::from_iter(
                [project].into_iter().chain(playbook.copied()).map(|layer| &layer.vars),
            );
            reader.read_project(project, &folders, found);
            let inventories = project.inventories.iter().flat_map(|inventory| &inventory.files);
            let own = folders
                .iter()
                .flat_map(|folder| folder.groups.values().chain(folder.hosts.values()));
            let holding = holding_files(
                own.chain(project.inventories.iter().flat_map(|inventory| inventory.places(&[]))),
            );
            for file in folders.iter().flat_map(|folder| &folder.files).chain(inventories) {
                found
                    .claims
                    .extend((!holding.contains(&file.id)).then(|| Text::of_file(file).span()));
                used.insert(&file.name);
            }
        }
    }

    let in_projects: HashSet<_> = in_projects.map(|file| &file.name).collect();
    for file in users.into_iter().filter(|file| !in_projects.contains(&file.name)) {
        let is_told =
            context.node_options(file).kubespray_version.is_some() && files.is_named(file);
        let is_all = is_told || files.all().len() <= 1;
        if !used.contains(file.name.as_str())
            && !found.claims.iter().any(|claim| claim.file.id == file.id)
            && let Some(variables) = lone_variables(file, is_all)
        {
            let is_all_ours = holding_files([&variables].into_iter()).is_empty();
            reader.read_lone_file(file, variables, is_all, found);
            found.claims.extend(is_all_ours.then(|| Text::of_file(file).span()));
        }
    }
}

/// The files in which a variable holds a whole config or unit, which a task of the user's own writes.
fn holding_files<'a>(places: impl Iterator<Item = &'a Variables>) -> HashSet<FileId> {
    let values = places.flat_map(|place| &place.entries).map(|entry| &entry.value);
    values.filter(|value| holds_file(value)).map(|value| value.span.file.id).collect()
}

fn holds_file(value: &Value) -> bool {
    let is_file =
        |text: &Text| text.contains('\n') && (is_unit("", text) || holds_config(text, false));
    let mut inner = value.items().iter().chain(value.entries().iter().map(|entry| &entry.value));
    value.as_text().is_some_and(is_file)
        || value.text_at("kind").is_some_and(|kind| kind == KIND)
        || inner.any(holds_file)
}

/// The variables of a file outside any inventory, such as one for `--extra-vars`, if they are Kubespray's.
/// Where the file `is_all` that there is, less evidence will do.
fn lone_variables(file: &Arc<SourceFile>, is_all: bool) -> Option<Variables> {
    let ending = file.base_name().rsplit_once('.').map(|(_, ending)| ending);
    let is_data = matches!(ending, Some("yml" | "yaml" | "json")) || is_all && ending.is_none();
    let is_a_roles = file.place.split('/').any(|part| matches!(part, "roles" | "defaults"));
    if !is_data || is_a_roles || !names::has_kubelet_settings(&file.text) {
        return None;
    }
    let variables = Variables::of_file(file);
    let mut evidence = Evidence::default();
    variables.entries.iter().for_each(|entry| evidence.add_name(&entry.key));
    let is_ours = if variables.errors.is_empty() {
        let is_prefixed =
            variables.entries.iter().any(|entry| names::is_about_the_kubelet(&entry.key));
        is_prefixed && (is_all || evidence.is_conclusive())
    } else {
        let top_level = file.text.lines().filter(|line| !line.starts_with([' ', '\t', '-']));
        top_level.for_each(|line| evidence.add_text(line));
        is_all && evidence.is_conclusive()
    };
    is_ours.then_some(variables)
}
