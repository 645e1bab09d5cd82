//! A node's own disk: the folder or support bundle that `--root` names, or this machine's.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use super::disk::{Disk, File, Lookup, Wanted};
use super::unit;
use crate::files::bundle::{Collector, EKS_UNIT};
use crate::files::path::{base_name, ending, parent, tidy};
use crate::files::{Files, Kind, normalize};
use crate::syntax::Text;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// A folder with more is no folder of drop-ins.
const MAX_ENTRIES: usize = 10_000;
const DENIED: &str =
    "cannot read it: permission denied, so it is not checked; run this with `sudo`";

pub struct Root<'a> {
    /// None for paths that the user gave, which are opened as they stand.
    folder: Option<PathBuf>,
    files: &'a Files<'a>,
    collector: Option<Collector>,
}

impl<'a> Root<'a> {
    /// The folder that `--root` names.
    pub fn at(place: &Path, files: &'a Files) -> Self {
        let collector = Collector::of(|path| files.kind(&normalize(&place.join(path))).is_some());
        Self { folder: Some(place.into()), files, collector }
    }

    pub fn unconfined(files: &'a Files) -> Self {
        Self { folder: None, files, collector: None }
    }

    /// Follows links and `..` as a process confined to the folder would, so no path leads out of it.
    fn resolve(&self, path: &str) -> Option<PathBuf> {
        let Some(root) = &self.folder else { return Some(path.into()) };
        let path =
            &self.collector.map_or_else(|| path.into(), |collector| collector.place_of(path));
        let steps = |path: &Path| -> Vec<OsString> {
            let is_step =
                |part: &Component| matches!(part, Component::Normal(_) | Component::ParentDir);
            path.components().filter(is_step).rev().map(|part| part.as_os_str().into()).collect()
        };
        let (mut inside, mut ahead, mut links) = (PathBuf::new(), steps(Path::new(path)), 0);
        while let Some(step) = ahead.pop() {
            if step == ".." {
                inside.pop();
            } else if let Some(target) = self.files.link_target(&root.join(&inside).join(&step)) {
                links += 1;
                if links > MAX_LINKS {
                    return None;
                }
                if target.has_root() {
                    inside.clear();
                }
                ahead.extend(steps(&target));
            } else {
                inside.push(step);
            }
        }
        Some(normalize(&root.join(inside)))
    }

    /// The files of the units that are named for the kubelet.
    pub fn unit_files(&self) -> Vec<File> {
        if self.is_of_eks() {
            return Vec::from_iter(self.file(EKS_UNIT));
        }
        let mut paths = Vec::new();
        for folder in unit::FOLDERS {
            for (name, _) in self.list(folder).iter().filter(|(name, _)| name.contains("kubelet")) {
                let path = format!("/{folder}/{name}");
                if name.ends_with(".service.d") {
                    let drop_ins =
                        self.list(&path).into_iter().filter(|(name, _)| ending(name) == "conf");
                    paths.extend(drop_ins.map(|(name, _)| format!("{path}/{name}")));
                } else if name.ends_with(".service") {
                    paths.push(path);
                }
            }
        }
        // A link to `/dev/null` hides the files of its name in weaker folders.
        let masked = |path: &str| File { path: path.into(), text: Text::supplied("systemd", "") };
        paths.iter().map(|path| self.file(path).unwrap_or_else(|| masked(path))).collect()
    }

    /// The names in a folder, each with whether it is itself a folder and not a link to one.
    pub fn list(&self, folder: &str) -> Vec<(String, bool)> {
        let Some(real) = self.resolve(folder) else { return Vec::new() };
        let mut names = self.files.list(&real).unwrap_or_else(|| {
            if self.files.has_folder(&real) {
                self.files.fail_at(&real, DENIED);
            }
            Vec::new()
        });
        names.sort();
        names
    }

    fn file(&self, path: &str) -> Option<File> {
        let file = self
            .files
            .load(&self.resolve(path).filter(|real| self.files.kind(real) == Some(Kind::File))?)?;
        Some(File { path: tidy(path), text: Text::of_file(&file) })
    }

    pub fn kind(&self, path: &str) -> Option<Kind> {
        self.files.kind(&self.resolve(path)?)
    }

    /// Whether nothing is at a path. Of `/run`, only a running machine can tell, and a bundle never can.
    pub fn is_absent(&self, path: &str) -> bool {
        let Some((real, run)) = self.resolve(path).zip(self.resolve("/run")) else { return false };
        let is_running =
            || ["/proc", "/run/systemd"].iter().any(|folder| !self.list(folder).is_empty());
        !self.is_bundle()
            && self.files.kind(&real).is_none()
            && (!real.starts_with(run) || is_running())
    }

    /// False for a few files that were copied off a node, and for a support bundle.
    pub fn is_whole_disk(&self) -> bool {
        !self.is_bundle() && self.kind("/etc/passwd").is_some() && self.kind("/usr/bin").is_some()
    }

    pub fn is_bundle(&self) -> bool {
        self.collector.is_some()
    }

    pub fn is_of_eks(&self) -> bool {
        self.collector == Some(Collector::Eks)
    }

    /// Whether the last step of a path is a link to a folder. A final slash is one more step.
    pub fn is_linked_folder(&self, path: &str) -> bool {
        let link = self.resolve(parent(path)).map(|folder| folder.join(base_name(path)));
        !path.ends_with('/')
            && link.is_some_and(|link| self.files.link_target(&link).is_some())
            && self.kind(path) == Some(Kind::Folder)
    }

    pub fn is_executable(&self, path: &str) -> Option<bool> {
        self.files.is_executable(&self.resolve(path)?)
    }

    /// A file that need not be there. One that we may not read makes the run incomplete, since the
    /// kubelet, which is root, still may.
    pub fn bystander(&self, path: &str) -> Option<File> {
        let real = normalize(&self.resolve(path)?);
        match self.files.try_load(&real) {
            Ok(file) => return Some(File { path: tidy(path), text: Text::of_file(&file) }),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.files.fail_at(&real, DENIED)
            }
            Err(_) => {}
        }
        None
    }

    fn files_in(&self, top: &str, wanted: Wanted) -> Option<Vec<File>> {
        let (mut files, mut folders, mut entries) = (Vec::new(), vec![top.to_owned()], 0);
        while let Some(folder) = folders.pop() {
            for (name, is_folder) in self.list(&folder) {
                entries += 1;
                let path = format!("{folder}/{name}");
                match wanted {
                    _ if entries > MAX_ENTRIES => return None,
                    Wanted::DropIns if is_folder => folders.push(path),
                    Wanted::DropIns if ending(&name) != "conf" => {
                        files.extend(self.bystander(&path))
                    }
                    _ if is_folder || !wanted.includes(&name) => {}
                    _ => files.push(self.file(&path)?),
                }
            }
        }
        Some(files)
    }
}

impl Disk for Root<'_> {
    fn look_up(&self, path: &str, wanted: Wanted) -> Lookup {
        let Some(real) = self.resolve(path) else { return Lookup::Unseen };
        let takes_folder = matches!(wanted, Wanted::DropIns | Wanted::Providers);
        let found = match self.files.kind(&real) {
            None if self.is_bundle() => None,
            None => return Lookup::Absent,
            Some(Kind::Folder) if takes_folder && self.files.list(&real).is_some() => {
                self.files_in(path, wanted).map(Lookup::Folder)
            }
            _ => self
                .files
                .load(&real)
                .map(|file| Lookup::File(File { path: tidy(path), text: Text::of_file(&file) })),
        };
        found.unwrap_or(Lookup::Unseen)
    }

    fn is_final(&self) -> bool {
        true
    }
}
