//! The resources of one type, as each environment has them, for another renderer to take further.

use foldhash::HashSet;

use super::Survey;
use super::documents::Role;
use super::layout::Layout;
use super::roots::{self, Root};
use super::runs::{Runs, in_each_workspace};
use crate::environments::Project;
use crate::parallel;
use crate::syntax::{Entry, Value};
use crate::terraform::Modules;

pub(in crate::environments) struct Resource {
    /// That of its environment, and its own.
    pub name: String,
    pub arguments: Value,
    /// The root module's, from which relative paths start.
    pub folder: String,
    /// What it rests on, worded to follow "if".
    pub guess: Option<String>,
}

/// Those in the environments that lead to the files at some `places`. `has_type` tells the text that
/// names their type.
pub(in crate::environments) fn of_type(
    kind: &str,
    has_type: fn(&str) -> bool,
    places: &[&str],
    project: &Project,
) -> Vec<Resource> {
    let project = &Project { has_marker: has_type, ..*project };
    let modules = Modules::new(project.files, project.artifacts);
    let layout = Layout::of(project, &modules, &|place| places.contains(&place));
    let survey = Survey { layout, project, modules };
    let roots = roots::find(&survey, &mut Vec::new());
    let of_root = |root: &Root| {
        let runs = in_each_workspace(&survey, root);
        Vec::from_iter(runs.iter().flat_map(|runs| in_runs(kind, root, runs)))
    };
    parallel::map(&roots, of_root).into_iter().flatten().collect()
}

fn in_runs(kind: &str, root: &Root, runs: &Runs) -> Vec<Resource> {
    let Some(module) = &root.module else { return Vec::new() };
    let (mut all, mut seen) = (Vec::new(), HashSet::default());
    for (documents, is_forced) in
        [(&runs.real, false)].into_iter().chain(runs.forced.iter().zip([true; 2]))
    {
        let sinks = documents.sinks.iter().filter(|sink| sink.role == Role::Sink);
        for sink in sinks.filter(|sink| seen.insert(sink.print())) {
            let blocks = sink.tree.get("resource").and_then(|types| types.get(kind));
            for Entry { key, value, .. } in blocks.into_iter().flat_map(Value::entries) {
                let own = sink.group.clone().unwrap_or_else(|| key.to_string());
                let guess = match documents.trail.condition_around(&value.span) {
                    Some(_) => Some(format!("Terraform makes `{kind}.{key}`")),
                    None if is_forced => Some(format!("`{kind}.{key}` takes another branch")),
                    None => root.guess.clone().map(|guess| guess.wording),
                };
                all.push(Resource {
                    name: runs.name.as_ref().map_or(own.clone(), |root| format!("{root} {own}")),
                    arguments: value.clone(),
                    folder: module.folder.clone(),
                    guess,
                });
            }
        }
    }
    all
}
