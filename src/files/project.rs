//! Where the project around a named path starts, and how the user would spell its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::path::{folder_of, joined, normalize, relative, resolved};

pub const SETTINGS_FILE: &str = ".kubelet-lint.yaml";

/// A folder that has one of these is the top of a project.
pub(super) const LANDMARKS: [&str; 2] = [".git", SETTINGS_FILE];

#[derive(Default)]
pub(super) struct Project {
    /// Absolute, with no link in it. Empty if nothing is walked.
    pub root: PathBuf,
    /// Only the named paths are read.
    pub is_narrow: bool,
    /// The places that were asked for.
    pub named: HashSet<PathBuf>,
    /// Those that links among them lead to.
    pub linked: HashSet<PathBuf>,
    /// Whether the root is among them.
    is_all_named: bool,
    /// How the user spelt those, and others that options name.
    spellings: HashMap<PathBuf, PathBuf>,
    /// Other files are shown as seen from here, if the named paths are relative.
    current: Option<PathBuf>,
}

impl Project {
    /// In order of root. One inside another becomes a part of it.
    pub fn around(named: &[PathBuf]) -> Vec<Self> {
        let current =
            std::env::current_dir().and_then(|folder| folder.canonicalize()).unwrap_or_default();
        // A commit hook names thousands of files, in far fewer folders.
        let mut by_folder: BTreeMap<&Path, Vec<&PathBuf>> = BTreeMap::new();
        for path in named {
            let folder = if path.is_dir() { path } else { folder_of(path) };
            by_folder.entry(folder).or_default().push(path);
        }
        let mut by_root: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (folder, paths) in by_folder {
            let real = real_folder(&current, folder);
            let members = by_root.entry(root_of(&real, &current)).or_default();
            members.extend(paths.into_iter().map(|path| match path.file_name() {
                Some(name) if path != folder => (real.join(name), path),
                _ => (real.clone(), path),
            }));
        }
        let mut projects: Vec<Self> = Vec::new();
        for ((root, is_narrow), members) in by_root {
            let is_inside = |outer: &Self| {
                root.starts_with(&outer.root)
                    && (!outer.is_narrow || is_narrow || outer.covers(&outer.place_of_real(&root)))
            };
            if !projects.last().is_some_and(is_inside) {
                projects.push(Self { root, is_narrow, ..Self::default() });
            }
            let Some(project) = projects.last_mut() else { continue };
            for (real, spelt) in members {
                let place = project.place_of_real(&real);
                project.current = spelt.is_relative().then(|| current.clone());
                project.spellings.insert(place.clone(), spelt.clone());
                project.is_all_named |= place == Path::new(".");
                project.named.insert(place);
            }
        }
        projects
    }

    pub fn covers(&self, place: &Path) -> bool {
        self.root.as_os_str().is_empty()
            || place.is_relative() && self.is_all_named
            || place
                .ancestors()
                .any(|above| self.named.contains(above) || self.linked.contains(above))
    }

    /// The place of a path that the user gave. One outside the project is absolute.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        if self.root.as_os_str().is_empty() {
            return normalize(path);
        }
        let current = std::env::current_dir().unwrap_or_default();
        self.place_of_real(&match path.file_name().filter(|_| !path.is_dir()) {
            Some(name) => real_folder(&current, folder_of(path)).join(name),
            None => real_folder(&current, path),
        })
    }

    pub fn place_of_real(&self, real: &Path) -> PathBuf {
        normalize(real.strip_prefix(&self.root).unwrap_or(real))
    }

    pub fn enter(&mut self, path: &Path) -> PathBuf {
        let place = self.place_of(path);
        if !self.covers(&place) {
            self.spellings.insert(place.clone(), normalize(path));
        }
        place
    }

    pub fn follow(&self, place: &Path) -> Option<PathBuf> {
        let place = self.place_of_real(&self.root.join(place).canonicalize().ok()?);
        let is_within = !self.is_narrow || self.covers(&place);
        (place.is_relative() && is_within).then_some(place)
    }

    /// The path to a place, by way of the nearest one that the user spelt.
    pub fn spelt(&self, place: &Path) -> PathBuf {
        let through = |base: &Path| {
            let top = if base.as_os_str().is_empty() { Path::new(".") } else { base };
            Some(joined(self.spellings.get(top)?, place.strip_prefix(base).ok()?))
        };
        // The usual run names only the root.
        if self.is_all_named
            && place.is_relative()
            && let (1, Some(root)) = (self.spellings.len(), self.spellings.values().next())
        {
            return joined(root, place);
        }
        place.ancestors().find_map(through).unwrap_or_else(|| match &self.current {
            Some(current) => normalize(&relative(current, &self.root.join(place))),
            None => normalize(&self.root.join(place)),
        })
    }
}

/// With links followed, as far as the folder exists.
fn real_folder(current: &Path, folder: &Path) -> PathBuf {
    let absolute = current.join(folder);
    let real =
        |part: &Path| Some(resolved(&part.canonicalize().ok()?, absolute.strip_prefix(part).ok()?));
    absolute.ancestors().find_map(real).unwrap_or_else(|| absolute.clone())
}

/// The top of the project around a folder, and whether only the named paths are read in it. With no
/// landmark it is the current folder if that holds this one, and else the folder itself.
fn root_of(folder: &Path, current: &Path) -> (PathBuf, bool) {
    let has_landmark = |above: &&Path| LANDMARKS.iter().any(|name| above.join(name).exists());
    let unmarked = || {
        let mut tops = [current, folder].into_iter();
        tops.find(|top| folder.starts_with(top) && !is_shared(top))
    };
    let top = folder.ancestors().find(has_landmark).or_else(unmarked);
    (top.unwrap_or(folder).into(), top.is_none())
}

/// Whether a folder holds things that have nothing to do with one another, as `/etc` and `/tmp` do.
fn is_shared(folder: &Path) -> bool {
    let is_same = |other: Option<PathBuf>| other.is_some_and(|other| other == folder);
    folder.parent().is_none()
        || ["/etc", "/opt", "/run", "/tmp", "/usr", "/var", "/var/lib"]
            .map(Path::new)
            .contains(&folder)
        || is_same(std::env::home_dir())
        || is_same(std::env::temp_dir().canonicalize().ok())
}
