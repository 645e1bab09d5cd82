//! The resources of one type, as each environment has them, for another renderer to take further.

use super::documents::Role;
use super::layout::Layout;
use super::{Survey, roots, sinks};
use crate::environments::Project;
use crate::syntax::hcl::Branches;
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
    let mut all = Vec::new();
    for root in roots::find(&survey, &mut Vec::new()) {
        let Some(module) = &root.module else { continue };
        let documents = sinks::evaluate(&survey, &root, None, Branches::Real);
        for sink in documents.sinks.iter().filter(|sink| sink.role == Role::Sink) {
            let blocks = sink.tree.get("resource").and_then(|types| types.get(kind));
            for Entry { key, value, .. } in blocks.into_iter().flat_map(Value::entries) {
                let own = sink.group.clone().unwrap_or_else(|| key.to_string());
                let is_off = documents.trail.condition_around(&value.span).is_some();
                let guess = is_off.then(|| format!("Terraform makes `{kind}.{key}`"));
                all.push(Resource {
                    name: root.name(None).map_or(own.clone(), |root| format!("{root} {own}")),
                    arguments: value.clone(),
                    folder: module.folder.clone(),
                    guess: guess.or(root.guess.clone().map(|guess| guess.wording)),
                });
            }
        }
    }
    all
}
