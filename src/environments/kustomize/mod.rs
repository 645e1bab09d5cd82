//! An environment of Kustomize is a kustomization that no other includes, or one that Flux deploys,
//! with the patches and variables that Flux adds.
//!
//! Objects that no overlay changes are left to be read as they stand.

mod build;
mod flux;
mod generators;
mod index;
mod object;
mod patches;
mod replacements;
mod vars;

use std::sync::Arc;

use foldhash::HashSet;

use super::{Environment, Project, Rendered, Renderer, Rendering};
use crate::artifacts::{Artifact, Claims, Format, unchecked};
use crate::files::path::ending;
use crate::parallel;
use crate::syntax::SourceFile;
use build::Build;
use index::Index;
use object::Object;

pub const RENDERER: Renderer = Renderer {
    name: "Kustomize",
    may_use: |place, files| {
        matches!(ending(place), "yaml" | "yml" | "json" | "env")
            && index::is_near_kustomization(place, files)
    },
    render,
};

fn render(project: &Project) -> Rendered {
    let Some(index) = Index::new(project) else { return Rendered::default() };
    let deployed = flux::kustomizations(&index);
    let by_flux: HashSet<_> =
        deployed.iter().map(|deployment| deployment.folder.as_str()).collect();
    let roots: Vec<_> = index.roots().filter(|folder| !by_flux.contains(folder)).collect();
    let mut builds = parallel::map(&roots, |folder| Build::of_folder(&index, folder));
    builds.extend(parallel::map(&deployed, |deployment| deployment.build(&index)));

    // A base that one overlay changes must still be read as another leaves it.
    let changed = builds.iter().filter(|build| {
        !build.patches.is_empty()
            || build.objects.iter().any(|object| object.is_wanted && object.is_changed)
    });
    let changed: HashSet<_> = changed.flat_map(Build::files).map(|file| file.id).collect();
    let mut rendered = Rendered::default();
    let mut applied = Claims::default();
    applied.add(builds.iter().flat_map(|build| &build.patches).map(|(patch, _)| patch.clone()));
    for patch in builds.iter().flat_map(|build| &build.idle_patches) {
        if !applied.touches(patch) && (project.has_marker)(patch.source()) {
            let start = patch.with_range(patch.range().start..patch.range().start + 1);
            rendered.findings.push(unchecked(start, "the target of this patch selects no object"));
            rendered.claims.push(patch.clone());
            applied.add([patch.clone()]);
        }
    }
    for mut build in builds {
        rendered.findings.append(&mut build.findings);
        if build.files().any(|file| changed.contains(&file.id)) {
            rendered.replaced.extend(build.files().cloned());
            rendered.claims.extend(build.patches.iter().map(|(patch, _)| patch.clone()));
            rendered.environments.push(environment(build));
        }
    }
    rendered
}

fn environment(mut build: Build) -> Environment {
    build.objects.retain(|object| object.is_wanted);
    build.patches.iter().for_each(|(patch, _)| build.trail.patched(patch));
    let artifact = |objects: &[Object]| {
        let documents = objects.iter().map(|object| object::masked(&object.tree)).collect();
        let file: &Arc<SourceFile> = &objects[0].file;
        Arc::new(Artifact::of_documents(file, Format::Data, documents))
    };
    let artifacts =
        build.objects.chunk_by(|one, next| one.file.id == next.file.id).map(artifact).collect();
    Environment {
        name: Some(build.name),
        version: build.version,
        rendering: Rendering { artifacts, trail: build.trail },
        ..Environment::default()
    }
}
