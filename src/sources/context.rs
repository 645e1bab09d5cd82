//! What a source may know besides what it selected: the project, its facts, and what the user said.

use std::path::{Path, PathBuf};

use crate::artifacts::{Artifact, Artifacts, name_with};
use crate::environments::Environment;
use crate::facts::Store;
use crate::files::Files;
use crate::files::path::{ancestors, base_name};
use crate::kubelet::{NodeOptions, Stated};
use crate::syntax::{SourceFile, Span};
use crate::values::Version;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub files: &'a Files<'a>,
    /// The place where a node's absolute paths are found.
    pub root: Option<&'a Path>,
    pub facts: &'a Store<'a>,
    pub artifacts: &'a Artifacts<'a>,
    /// The one that is being read. None for the files as they stand.
    pub environment: Option<&'a Environment>,
    pub node_options: &'a (dyn Fn(&str) -> NodeOptions + Sync),
}

impl<'a> Context<'a> {
    pub fn node_options(&self, file: &SourceFile) -> NodeOptions {
        (self.node_options)(&file.name)
    }

    /// The version that the user told for a place, or else one that is certain for it.
    pub fn version(&self, span: &Span, installer: &str) -> Option<Version> {
        let of_environment = || self.environment?.version.clone();
        let stated = || of_environment().or_else(|| self.facts.stated_version(span, installer));
        self.node_options(&span.file).version.or_else(|| Some(stated()?.value))
    }

    /// The same for an object that may state its `own`.
    pub fn version_of(
        &self,
        own: Option<&Stated<Version>>,
        span: &Span,
        installer: &str,
    ) -> Option<Version> {
        let told = self.node_options(&span.file).version;
        told.or(own.map(|stated| stated.value)).or_else(|| self.version(span, installer))
    }

    /// The first name in the whole file around an artifact that has one of `parts` in it.
    pub fn name_around(&self, artifact: &Artifact, parts: &[&str]) -> Option<Span> {
        let file = self.artifact(&artifact.file().place).filter(|_| artifact.depth > 0);
        name_with(artifact, parts).or_else(|| name_with(file?, parts))
    }

    /// The place of what `file` names by a path on its node: under `--root`, or near `file`, by that path or its name.
    pub fn place_of(&self, path: &str, file: &SourceFile) -> Option<PathBuf> {
        let (path, name) = (path.trim_matches('/'), base_name(path.trim_end_matches('/')));
        let folders =
            ancestors(&file.place).take(2).filter(|_| file.path().is_some()).map(Path::new);
        let nearby = folders.flat_map(|folder| {
            [folder.join(path), folder.join(name), folder.join("files").join(name)]
        });
        let nearby = nearby.filter_map(|place| self.files.follow(&place));
        let mut places = self.root.map(|root| root.join(path)).into_iter().chain(nearby);
        places.find(|place| self.files.kind(place).is_some() && place != Path::new(&file.place))
    }

    /// A file as the environment has it. `None` if it has no marker, and so no kubelet settings.
    pub fn artifact(&self, place: &str) -> Option<&'a Artifact> {
        let mut rendered =
            self.environment.iter().flat_map(|environment| &environment.rendering.artifacts);
        let rendered = rendered.find(|artifact| artifact.file().place == place);
        rendered.or_else(|| self.artifacts.marked_at(place)).map(|artifact| &**artifact)
    }
}
