//! A disk as one kubelet sees it.

use std::cell::RefCell;

use foldhash::HashSet;

use super::disk::{Disk, File, Lookup, Wanted};
use super::start::Mounts;
use crate::files::path::{below, tidy};

/// The files that already have a part in a node, known by where their text starts in memory.
#[derive(Default)]
pub struct Taken(RefCell<HashSet<usize>>);

impl Taken {
    pub fn add(&self, file: &File) {
        self.0.borrow_mut().insert(identity(file));
    }

    pub fn has(&self, file: &File) -> bool {
        let taken = self.0.borrow();
        !taken.is_empty() && taken.contains(&identity(file))
    }
}

fn identity(file: &File) -> usize {
    file.text.as_ptr().addr()
}

pub struct View<'a> {
    disk: &'a dyn Disk,
    /// The file that names the paths.
    from: &'a str,
    taken: &'a Taken,
    pub working_directory: Option<String>,
    /// For a kubelet in a container.
    pub mounts: Option<Mounts>,
}

impl<'a> View<'a> {
    pub fn new(disk: &'a dyn Disk, from: &'a File, taken: &'a Taken) -> Self {
        Self { disk, from: &from.path, taken, working_directory: None, mounts: None }
    }

    /// None for a path inside a container's image.
    fn on_node(&self, path: &str) -> Option<String> {
        let folder = self.working_directory.as_deref().filter(|_| !path.starts_with('/'));
        let path = tidy(&format!("/{}/{path}", folder.unwrap_or_default()));
        let Some(mounts) = &self.mounts else { return Some(path) };
        let mapped = mounts.iter().filter_map(|(inside, outside)| {
            let rest = if path == *inside { "" } else { below(inside, &path)? };
            Some((inside.len(), tidy(&format!("{outside}/{rest}"))))
        });
        mapped.max().map(|(_, path)| path)
    }
}

impl Disk for View<'_> {
    fn look_up(&self, path: &str, wanted: Wanted) -> Lookup {
        let Some(path) = self.on_node(path) else { return Lookup::Unseen };
        let found = self.disk.look_up_from(self.from, &path, wanted);
        match &found {
            Lookup::File(file) => self.taken.add(file),
            Lookup::Folder(files) => files.iter().for_each(|file| self.taken.add(file)),
            Lookup::Absent | Lookup::Unseen => {}
        }
        match found {
            // What a template names may be there under its real name.
            Lookup::Absent if path.contains(crate::syntax::HOLE) => Lookup::Unseen,
            found => found,
        }
    }

    fn is_final(&self) -> bool {
        self.disk.is_final()
    }
}
