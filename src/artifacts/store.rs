//! The artifacts of one project. Whoever asks for a file gets the same one, so it is parsed once.

use std::path::Path;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::artifact::Artifact;
use crate::files::{Files, lock};
use crate::syntax::SourceFile;

/// The latest artifact of each file, by its name. One that outlives a scan spares the next scan
/// the parsing of every file that has not changed.
#[derive(Default)]
pub struct Cache(Mutex<HashMap<String, Arc<Artifact>>>);

impl Cache {
    pub fn file(&self, name: &str) -> Option<Arc<SourceFile>> {
        lock(&self.0).get(name).map(|artifact| artifact.file().clone())
    }

    fn artifact(&self, file: &Arc<SourceFile>) -> Arc<Artifact> {
        let mut all = lock(&self.0);
        if let Some(kept) = all.get(&file.name).filter(|kept| kept.file().id == file.id) {
            return kept.clone();
        }
        let artifact = Arc::new(Artifact::of_file(file));
        all.insert(file.name.clone(), artifact.clone());
        artifact
    }
}

pub struct Artifacts<'a> {
    files: &'a Files<'a>,
    marked: Vec<Arc<Artifact>>,
    cache: &'a Cache,
}

impl<'a> Artifacts<'a> {
    /// `marked` is in order of place.
    pub fn new(files: &'a Files, marked: &[Arc<SourceFile>], cache: &'a Cache) -> Self {
        lock(&cache.0).reserve(marked.len());
        Self { files, marked: marked.iter().map(|file| cache.artifact(file)).collect(), cache }
    }

    /// The files that have a marker of any source, in order of place.
    pub fn marked(&self) -> &[Arc<Artifact>] {
        &self.marked
    }

    /// `None` for a file that has no marker.
    pub fn marked_at(&self, place: &str) -> Option<&Arc<Artifact>> {
        let found = self.marked.binary_search_by(|other| other.file().place.as_str().cmp(place));
        self.marked.get(found.ok()?)
    }

    /// Any file that the walk found, by its normalized place. Users' files may name any path, so
    /// nothing else is opened.
    pub fn get(&self, place: impl AsRef<Path>) -> Option<Arc<Artifact>> {
        let place = place.as_ref();
        Some(self.of(&self.files.has(place).then(|| self.files.load(place))??))
    }

    pub fn of(&self, file: &Arc<SourceFile>) -> Arc<Artifact> {
        self.cache.artifact(file)
    }
}
