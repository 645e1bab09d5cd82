//! Where the project around a named path starts, and how the user would spell its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::path::{folder_of, joined, normalize, relative, resolved};

pub const SETTINGS_FILE: &str = ".kubelet-lint.yaml";

/// A folder that has one of these is the top of a project.
pub(super) const LANDMARKS: [&str; 2] = [".git", SETTINGS_FILE];

/// Folders that are, by custom, a part of whatever holds them.
const INNER_FOLDERS: [&str; 16] = [
    "defaults",
    "files",
    "group_vars",
    "host_vars",
    "inventories",
    "inventory",
    "modules",
    "overlays",
    "patches",
    "playbooks",
    "roles",
    "scripts",
    "tasks",
    "templates",
    "vars",
    "vendor",
];

/// Each folder in one of these is a project of its own: a test's case, or a checkout.
const CASE_FOLDERS: [&str; 4] = ["cases", "fixtures", "repos", "testdata"];

/// The top folders of a node's disk.
const SYSTEM_FOLDERS: [&str; 6] = ["etc", "lib", "opt", "run", "usr", "var"];

/// How far above a path its neighbourhood may start.
const MAX_ASCENT: usize = 6;

/// How much is read around the named paths. One that proves too much gives way to the next.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Up to the nearest landmark.
    Project,
    /// Up to the current folder, and as far as folders hold data files.
    Neighbourhood,
    /// As far as the folders' names show them to belong together.
    Layout,
    #[default]
    Named,
}

impl Reach {
    /// How many files and folders may lie outside the named ones.
    pub fn limit(self) -> usize {
        match self {
            Self::Project => 200_000,
            Self::Neighbourhood | Self::Layout => 20_000,
            Self::Named => usize::MAX,
        }
    }
}

#[derive(Default)]
pub(super) struct Project {
    /// Absolute, with no link in it. Empty if nothing is walked.
    pub root: PathBuf,
    pub reach: Reach,
    /// The places that were asked for.
    pub named: HashSet<PathBuf>,
    /// Whether the root is among them.
    is_all_named: bool,
    /// How the user spelt those, and others that options name.
    spellings: HashMap<PathBuf, PathBuf>,
    /// Other files are shown as seen from here, if the named paths are relative.
    current: Option<PathBuf>,
}

impl Project {
    /// From the last to the first, in order of root. One inside another becomes a part of it.
    pub fn around(named: &[PathBuf], reach: Reach) -> Vec<Self> {
        let current = std::env::current_dir().and_then(|it| it.canonicalize()).unwrap_or_default();
        // A commit hook names thousands of files, in far fewer folders.
        let mut by_folder: BTreeMap<&Path, Vec<&PathBuf>> = BTreeMap::new();
        for path in named {
            let folder = if path.is_dir() { path } else { folder_of(path) };
            by_folder.entry(folder).or_default().push(path);
        }
        let mut by_root: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (folder, paths) in by_folder {
            let real = real_folder(&current, folder);
            let started_in = folder.is_relative().then_some(current.as_path());
            let members = by_root.entry(root_of(&real, started_in, reach)).or_default();
            members.extend(paths.into_iter().map(|path| match path.file_name() {
                Some(name) if path != folder => (real.join(name), path),
                _ => (real.clone(), path),
            }));
        }
        let mut projects: Vec<Self> = Vec::new();
        for ((root, reach), members) in by_root {
            let is_inside = |outer: &Self| {
                root.starts_with(&outer.root)
                    && (outer.reach < Reach::Named
                        || reach == Reach::Named
                        || outer.covers(&outer.place_of_real(&root)))
            };
            if !projects.last().is_some_and(is_inside) {
                projects.push(Self { root, reach, ..Self::default() });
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
        projects.reverse();
        projects
    }

    /// The same paths, with less around them.
    pub fn narrowed(self) -> Vec<Self> {
        let reach = match self.reach {
            Reach::Project => Reach::Neighbourhood,
            Reach::Neighbourhood => Reach::Layout,
            Reach::Layout | Reach::Named => Reach::Named,
        };
        Self::around(&self.spellings.into_values().collect::<Vec<_>>(), reach)
    }

    pub fn covers(&self, place: &Path) -> bool {
        self.root.as_os_str().is_empty()
            || place.is_relative() && self.is_all_named
            || place.ancestors().any(|it| self.named.contains(it))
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
        let is_within = self.reach < Reach::Named || self.covers(&place);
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

/// `started_in` is the current folder, if the path to `folder` is relative to it.
fn root_of(folder: &Path, started_in: Option<&Path>, reach: Reach) -> (PathBuf, Reach) {
    let has_landmark =
        |folder: &&Path| is_case(folder) || LANDMARKS.iter().any(|name| folder.join(name).exists());
    if reach == Reach::Project
        && let Some(root) = folder.ancestors().find(has_landmark)
    {
        return (root.into(), reach);
    }
    let reach = reach.max(Reach::Neighbourhood);
    if reach == Reach::Named || is_shared(folder) {
        return (folder.into(), Reach::Named);
    }
    let mut root = folder;
    let steps = folder.ancestors().zip(folder.ancestors().skip(1));
    for (step, (inner, outer)) in steps.take_while(|(_, outer)| !is_shared(outer)).enumerate() {
        let is_neighbour = || {
            let is_next = step < MAX_ASCENT && inner == root;
            started_in == Some(outer) || is_next && has_data_files(outer)
        };
        if step < MAX_ASCENT && is_part_of(inner, outer)
            || reach == Reach::Neighbourhood && is_neighbour()
        {
            root = outer;
        }
    }
    (root.into(), reach)
}

pub(super) fn is_case(folder: &Path) -> bool {
    let is_inner = |name: &str| {
        INNER_FOLDERS.contains(&name) || SYSTEM_FOLDERS.contains(&name) || name.ends_with(".d")
    };
    folder.parent().is_some_and(|outer| CASE_FOLDERS.contains(&name_of(outer)))
        && !is_inner(name_of(folder))
}

fn name_of(folder: &Path) -> &str {
    folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Whether a folder holds things that have nothing to do with one another.
fn is_shared(folder: &Path) -> bool {
    const SYSTEM: [&str; 9] =
        ["/tmp", "/var/tmp", "/private/tmp", "/etc", "/opt", "/run", "/usr", "/var", "/var/lib"];
    folder.parent().is_none()
        || SYSTEM.iter().any(|known| folder == Path::new(known))
        || [Some(std::env::temp_dir()), std::env::home_dir()]
            .iter()
            .flatten()
            .any(|it| it == folder)
}

fn is_part_of(inner: &Path, outer: &Path) -> bool {
    let name = name_of(inner);
    let is_disk = || ["etc", "var/lib/kubelet"].iter().any(|part| outer.join(part).is_dir());
    INNER_FOLDERS.contains(&name)
        || name.ends_with(".d")
        || SYSTEM_FOLDERS.contains(&name) && is_disk()
}

/// A folder that only holds checkouts has none.
fn has_data_files(folder: &Path) -> bool {
    const MOST_LOOKED_AT: usize = 200;
    let is_data = |entry: std::fs::DirEntry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        [".yaml", ".yml", ".tf", "ansible.cfg", "group_vars"].iter().any(|end| name.ends_with(end))
    };
    folder.read_dir().into_iter().flatten().flatten().take(MOST_LOOKED_AT).any(is_data)
}
