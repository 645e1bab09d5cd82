//! A machine's own files as systemd and the kubelet read them: units, env files, config files and
//! drop-ins, put together into nodes.

mod attach;
mod command;
mod container;
mod disk;
mod environment;
mod faults;
mod host;
mod launch;
mod loose;
mod repository;
mod root;
mod script;
mod service;
mod start;
mod unit;
mod variables;
mod view;

use std::path::Path;
use std::sync::Arc;

pub use attach::{MISSING_LAYER, SKIPPED_DROP_IN};
pub use disk::File;
pub use faults::{BROKEN_CONTINUATION, BROKEN_UNIT, DISCARDED_WORDS, MISUSED_VARIABLE};
pub use launch::of_args;

use crate::artifacts::{Artifact, Format, Machine};
use crate::files::Files;
use crate::finding::Finding;
use crate::kubelet::{Node, Unseen};
use crate::parallel;
use crate::syntax::shell::Command;
use crate::syntax::{Span, Text};
use disk::{Disk, Written};
use repository::Repository;
use root::Root;
use view::{Taken, View};

/// Gives a node the files that its flags name. If one is not among `files`, the node is partial.
pub fn attach(node: &mut Node, files: &[File]) {
    attach::named_files(node, &Written::new(files), Vec::new());
}

/// The node of a command that starts the kubelet, on a machine whose files cannot be seen.
pub fn of_command(words: Vec<Text>) -> Option<Node> {
    let (mut node, _) = script::start(&Command { words, ..Command::default() })?;
    attach(&mut node, &[]);
    Some(node)
}

/// The kubelet of the disk that `--root` names, found without walking it.
pub fn of_root(files: &Files, root: &Path) -> Vec<Node> {
    let root = Root::at(root, files);
    of_own_units(&root.unit_files(), &root, &Taken::default())
}

/// A YAML file of that disk, and then those of its `.d` folder in order.
pub fn with_drop_ins(path: &str, files: &Files, root: &Path) -> Vec<File> {
    let root = Root::at(root, files);
    let names =
        root.list(&format!("{path}.d")).into_iter().map(|(name, _)| format!("{path}.d/{name}"));
    let drop_ins = names.filter(|name| name.ends_with(".yaml") || name.ends_with(".yml"));
    [path.into()].into_iter().chain(drop_ins).filter_map(|path| root.bystander(&path)).collect()
}

/// Gives a node the facts of that disk.
pub fn describe_on(node: &mut Node, files: &Files, root: &Path) {
    host::describe(node, &Root::at(root, files));
}

fn of_own_units(files: &[File], root: &Root, taken: &Taken) -> Vec<Node> {
    let mut nodes = of_units(files, root, taken);
    nodes.iter_mut().for_each(|node| host::describe(node, root));
    nodes
}

/// The nodes of the units and loose files that a repository keeps as files of their own.
pub fn of_repository<'a>(
    own: impl Iterator<Item = &'a Artifact>,
    project: &Files,
    root: Option<&Path>,
    claims: &mut Vec<Span>,
) -> Vec<Node> {
    let open = |artifact: &&Artifact| {
        let file = File::of(artifact);
        Some((unit::is_unit_file(&file), file))
    };
    let (mut units, mut files) = (Vec::new(), Vec::new());
    for (is_unit, file) in parallel::filter_map(&Vec::from_iter(own), open) {
        if is_unit { units.push(file) } else { files.push(file) }
    }
    units.retain(|file| !unit::is_masked(file, project));
    let (root, taken) = (root.map(|root| Root::at(root, project)), Taken::default());
    let mut nodes = Vec::new();
    if let Some(root) = &root {
        // The root's own units are read as systemd finds them, with the files that the walk leaves out.
        let of_root = root.unit_files();
        let is_same =
            |one: &File, other: &File| Arc::ptr_eq(&one.text.span().file, &other.text.span().file);
        units.retain(|file| !of_root.iter().any(|other| is_same(other, file)));
        nodes = of_own_units(&of_root, root, &taken);
    }
    let repository = Repository::new(project, units.iter(), &files);
    let disk: &dyn Disk = root.as_ref().map_or(&repository, |root| root);
    nodes.extend(of_units(&units, disk, &taken));
    nodes.extend(of_loose_files(&files, &repository, disk, &taken));
    claim(&files, &taken, claims);
    nodes
}

/// The nodes of the files that a tool puts at known paths on one machine.
pub fn of_placed_files(files: &[File], claims: &mut Vec<Span>) -> Vec<Node> {
    let (disk, taken) = (Written::new(files), Taken::default());
    let mut nodes = of_units(files, &disk, &taken);
    nodes.extend(of_loose_files(files, &disk, &disk, &taken));
    claim(files, &taken, claims);
    nodes
}

/// The nodes of the files that are written onto one machine, and of the scripts that run there.
pub fn of_written_files(machine: Machine, claims: &mut Vec<Span>) -> Vec<Node> {
    let all = machine.artifacts().into_iter().filter(|artifact| !artifact.text.is_empty());
    let (scripts, others): (Vec<_>, Vec<_>) =
        all.partition(|artifact| artifact.format() == Format::Script);
    let is_file = |artifact: &&Artifact| artifact.depth > 0;
    let files: Vec<_> = others.into_iter().filter(is_file).map(File::of).collect();
    let (disk, taken) = (Written::new(&files), Taken::default());
    let mut nodes = of_units(&files, &disk, &taken);
    for script in scripts {
        let from = File::of(script);
        for (mut node, mounts) in script.commands().iter().filter_map(script::start) {
            let mut view = View::new(&disk, &from, &taken);
            view.mounts = mounts;
            attach::named_files(&mut node, &view, Vec::new());
            nodes.push(node);
        }
    }
    nodes.extend(of_loose_files(&files, &disk, &disk, &taken));
    if !nodes.is_empty() && machine.is_edited() {
        nodes.iter_mut().for_each(|node| node.lacks(Unseen::Edit, &node.anchor.clone()));
    }
    claim(&files, &taken, claims);
    nodes
}

/// What is wrong with a script's own lines, whichever program they are for.
pub fn faults_of_script(script: &Artifact) -> impl Iterator<Item = Finding> {
    script.commands().windows(2).filter_map(|pair| script::lost_continuation(&pair[0], &pair[1]))
}

/// A file that the kubelet passes over, such as a drop-in's backup, is no node of its own either.
fn claim(files: &[File], taken: &Taken, claims: &mut Vec<Span>) {
    claims.extend(files.iter().filter(|file| taken.has(file)).flat_map(|file| file.text.spans()));
}

fn of_units(files: &[File], disk: &dyn Disk, taken: &Taken) -> Vec<Node> {
    let units = unit::group(files.iter().filter(|file| unit::is_unit_file(file)));
    units
        .iter()
        .filter_map(|unit| unit.node(View::new(disk, unit.files().last()?, taken)))
        .collect()
}

/// `own` holds the files under their own paths; `disk` holds what they name.
fn of_loose_files(files: &[File], own: &dyn Disk, disk: &dyn Disk, taken: &Taken) -> Vec<Node> {
    let left = || files.iter().filter(|file| !taken.has(file));
    let mut nodes = loose::env_files(left(), own, disk, taken);
    nodes.extend(loose::drop_in_folders(&left().collect::<Vec<_>>(), own, taken));
    nodes.extend(parallel::filter_map(&Vec::from_iter(left()), |artifact| {
        loose::provider_config(artifact)
    }));
    nodes
}
