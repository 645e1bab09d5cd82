//! The files of a project. The walk enters dot-folders, and follows no link to a folder.

use std::fs::{DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::git::Ignores;
use super::path::{display_name, joined};
use super::project::{LANDMARKS, Project, SETTINGS_FILE};
use crate::finding::Failure;
use crate::parallel;

/// About how many files of an ignored folder are listed.
const MAX_IGNORED_FILES: usize = 200;
/// How many files and folders of a project may lie outside the named ones.
const MAX_FILES_AROUND: usize = 200_000;
/// The same with no landmark, where the folder may as well be one of downloads.
const MAX_FILES_AROUND_UNMARKED: usize = 20_000;

/// The user's settings, as far as they steer a walk. Paths are as the user would spell them.
pub trait Filter: Sync {
    /// A settings file has come to light, which governs its folder from now on.
    fn adopt(&self, settings: &Path) -> Result<(), Failure>;

    fn excludes(&self, path: &Path) -> bool;
}

#[derive(Default)]
pub(super) struct Listing {
    /// In order of their bytes.
    pub files: Vec<PathBuf>,
    /// To files and folders alike.
    pub links: Vec<PathBuf>,
    /// The folders that have a landmark.
    pub boundaries: HashSet<String>,
    pub ignored_inventories: Vec<Vec<PathBuf>>,
    /// Those that a `.gitignore` matches where there is no git to say whether they are tracked.
    pub maybe_tracked: Vec<PathBuf>,
    pub failures: Vec<Failure>,
    /// The limit on the files around the named paths, if it kept any from being listed.
    pub passed_limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    All,
    /// The folder is ignored.
    Tracked,
    /// The folder is out of reach, and only leads to a named path.
    Named,
}

struct Folder {
    /// Empty for the root.
    place: PathBuf,
    ignores: Ignores,
    wanted: Wanted,
}

struct Walk<'a> {
    project: &'a Project,
    /// The named places, and the folders above them.
    on_the_way: HashSet<&'a Path>,
    filter: &'a dyn Filter,
}

/// Past the limit, it has only what is named and the files right in the folders above that.
pub(super) fn list(project: &Project, filter: &dyn Filter) -> Listing {
    let on_the_way = project.named.iter().flat_map(|place| place.ancestors()).collect();
    let walk = Walk { project, on_the_way, filter };
    let is_narrow = project.is_narrow && !project.covers(Path::new("."));
    let wanted = if is_narrow { Wanted::Named } else { Wanted::All };
    let is_marked = LANDMARKS.iter().any(|name| project.root.join(name).exists());
    let limit = if is_marked { MAX_FILES_AROUND } else { MAX_FILES_AROUND_UNMARKED };
    let is_near = |folder: &Path| project.covers(folder) || walk.on_the_way.contains(folder);
    let mut level =
        vec![Folder { place: PathBuf::new(), ignores: Ignores::above(&project.root), wanted }];
    let (mut all, mut around) = (Listing::default(), 0);
    while !level.is_empty() {
        let mut next = Vec::new();
        for batch in level.chunks(1024) {
            let is_cut = all.passed_limit.is_some();
            let batch =
                Vec::from_iter(batch.iter().filter(|folder| !is_cut || is_near(&folder.place)));
            for (folder, (listing, inner)) in
                batch.iter().zip(parallel::map(&batch, |folder| walk.read(folder)))
            {
                if !project.covers(&folder.place) {
                    around += listing.files.len() + inner.len();
                }
                all.files.extend(listing.files);
                all.links.extend(listing.links);
                all.boundaries.extend(listing.boundaries);
                all.ignored_inventories.extend(listing.ignored_inventories);
                all.maybe_tracked.extend(listing.maybe_tracked);
                all.failures.extend(listing.failures);
                next.extend(inner);
            }
            if !is_narrow && around.saturating_sub(project.named.len()) > limit {
                all.passed_limit = Some(limit);
            }
        }
        level = next;
    }
    if all.passed_limit.is_some() {
        all.files.retain(|place| place.parent().is_some_and(is_near));
    }
    // What is named is read even if it is odd or absent, so that the user hears why it cannot be.
    let listed: HashSet<_> =
        all.files.iter().filter(|file| project.named.contains(*file)).collect();
    let is_left = |place: &&PathBuf| !listed.contains(place) && !project.root.join(place).is_dir();
    let left: Vec<_> = project.named.iter().filter(is_left).cloned().collect();
    all.files.extend(left);
    all.files.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    all
}

impl Walk<'_> {
    fn read(&self, folder: &Folder) -> (Listing, Vec<Folder>) {
        let (mut listing, mut inner) = (Listing::default(), Vec::new());
        let path = self.project.root.join(&folder.place);
        let spelt = self.project.spelt(&folder.place);
        let describe = |entry: io::Result<DirEntry>| {
            entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))).ok()
        };
        let entries: Vec<_> = match path.read_dir() {
            Ok(entries) => entries.filter_map(describe).collect(),
            Err(error) => {
                if error.kind() != io::ErrorKind::NotFound && self.project.covers(&folder.place) {
                    let message = format!("cannot read all of it: {error}");
                    listing.failures.push(Failure { file: display_name(&spelt), message });
                }
                Vec::new()
            }
        };
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if LANDMARKS.into_iter().any(has) {
            listing.boundaries.insert(display_name(&folder.place));
        }
        if has(SETTINGS_FILE) {
            let failure = self.filter.adopt(&joined(&spelt, Path::new(SETTINGS_FILE))).err();
            listing.failures.extend(failure.filter(|_| self.project.covers(&folder.place)));
        }
        let ignores = folder.ignores.clone().enter(&path, has(".git"), has(".gitignore"));
        for (name, kind) in entries.iter().filter(|(name, _)| name != ".git") {
            let (place, is_folder) = (folder.place.join(name), kind.is_dir());
            let is_ignored = folder.wanted == Wanted::Tracked
                || !ignores.is_empty() && ignores.matches(&path.join(name), is_folder);
            let is_out = folder.wanted == Wanted::Named
                || self.filter.excludes(&joined(&spelt, Path::new(name)))
                || is_folder && self.holds_volumes(&place);
            let is_on_the_way = (is_ignored || is_out) && self.on_the_way.contains(place.as_path());
            let wanted = match (is_on_the_way, is_out, is_ignored) {
                (true, true, _) if !self.project.named.contains(&place) => Wanted::Named,
                (true, ..) | (false, false, false) => Wanted::All,
                (false, true, _) => continue,
                _ if ignores.tracks(&path.join(name), is_folder) => Wanted::Tracked,
                _ if self.project.covers(&place) => {
                    self.note_ignored(place, *kind, ignores.has_git(), &mut listing);
                    continue;
                }
                _ => continue,
            };
            if is_folder {
                // Whoever names a path in an ignored folder wants that folder read.
                let is_wanted_anyway = is_on_the_way && is_ignored;
                let ignores = if is_wanted_anyway { Ignores::default() } else { ignores.clone() };
                inner.push(Folder { place, ignores, wanted });
            } else if kind.is_symlink() {
                let real = self.project.follow(&place);
                let is_file = real.is_some_and(|real| self.project.root.join(real).is_file());
                listing.files.extend(is_file.then(|| place.clone()));
                listing.links.push(place);
            } else if kind.is_file() {
                listing.files.push(place);
            }
        }
        (listing, inner)
    }

    /// On a node, these are where the pods' volumes are mounted.
    fn holds_volumes(&self, place: &Path) -> bool {
        (place.ends_with("pods") || place.ends_with("plugins"))
            && self
                .project
                .root
                .join(place)
                .parent()
                .is_some_and(|folder| folder.ends_with("var/lib/kubelet"))
    }

    fn note_ignored(&self, place: PathBuf, kind: FileType, has_git: bool, listing: &mut Listing) {
        let inventories = if kind.is_dir() { self.inventories_in(&place) } else { Vec::new() };
        if !inventories.is_empty() || has_git {
            listing.ignored_inventories.extend(inventories);
        } else if kind.is_dir() {
            listing.maybe_tracked.extend(self.some_files_under(vec![place]));
        } else if kind.is_file() {
            listing.maybe_tracked.push(place);
        }
    }

    /// The files of each inventory in an ignored folder, which is one or holds some.
    fn inventories_in(&self, place: &Path) -> Vec<Vec<PathBuf>> {
        let files_of = |inventory: &Path| {
            self.some_files_under(vec![inventory.join("group_vars"), inventory.join("host_vars")])
        };
        let mut inventories = vec![files_of(place)];
        if place.ends_with("inventory") || place.ends_with("inventories") {
            inventories.extend(self.some_entries(place).iter().map(|(inner, _)| files_of(inner)));
        }
        inventories.retain(|files| !files.is_empty());
        inventories
    }

    /// The nearest ones, in order.
    fn some_files_under(&self, mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
        let (mut files, mut at) = (Vec::new(), 0);
        while at < folders.len().min(MAX_IGNORED_FILES) && files.len() < MAX_IGNORED_FILES {
            for (place, kind) in self.some_entries(&folders[at]) {
                folders.extend(kind.is_dir().then(|| place.clone()));
                files.extend(kind.is_file().then_some(place));
            }
            at += 1;
        }
        files.sort();
        files
    }

    fn some_entries(&self, place: &Path) -> Vec<(PathBuf, FileType)> {
        let entries = self.project.root.join(place).read_dir().into_iter().flatten().flatten();
        let describe = |dir_entry: DirEntry| {
            Some((place.join(dir_entry.file_name()), dir_entry.file_type().ok()?))
        };
        entries.filter_map(describe).take(MAX_IGNORED_FILES).collect()
    }
}
