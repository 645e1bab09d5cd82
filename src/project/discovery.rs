//! Discovery finds the settings file that governs each file: the nearest one above it.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::choices::Section;
use super::settings::Settings;
use super::{Input, failure};
use crate::analysis::require::Requirement;
use crate::files::path::{relative, resolved};
use crate::files::{Filter, SETTINGS_FILE};
use crate::finding::Failure;
use crate::kubelet::Node;
use crate::syntax::SourceFile;

#[derive(Default)]
pub enum SettingsFile {
    /// The first `.kubelet-lint.yaml` upward from each path.
    #[default]
    Nearest,
    Given(PathBuf),
    None,
}

/// Those above the named paths are found at the start, and the walk adds those below them. So a
/// file costs no system call.
#[derive(Default)]
pub(super) struct Discovered {
    current: PathBuf,
    /// Each with the folder that holds it.
    files: boxcar::Vec<(PathBuf, Settings)>,
    /// The nearest file applies, and not one that was given.
    looks_for_more: bool,
    /// There is one file, and it also applies outside its folder.
    is_universal: bool,
}

impl Discovered {
    pub fn new(input: &Input, choice: &SettingsFile) -> Result<Self, Failure> {
        if matches!(choice, SettingsFile::None) {
            return Ok(Self::default());
        }
        let current = std::env::current_dir().map_err(|error| {
            failure(Path::new("."), format!("cannot find the current folder: {error}"))
        })?;
        let of_stdin = input.stdin.iter().filter_map(|(name, _)| name.as_ref());
        let mut starts: Vec<_> =
            input.paths.iter().chain(of_stdin).map(|path| resolved(&current, path)).collect();
        let is_universal = starts.is_empty() || matches!(choice, SettingsFile::Given(_));
        if starts.is_empty() {
            starts.push(current.clone());
        }
        let found = match choice {
            SettingsFile::Given(path) => vec![path.clone()],
            // A baseline's findings are named as the user names their paths.
            _ if input.paths.first().is_some_and(|path| path.is_absolute()) => nearest(&starts),
            _ => nearest(&starts).iter().map(|path| relative(&current, path)).collect(),
        };
        let looks_for_more = matches!(choice, SettingsFile::Nearest);
        let discovered = Self { current, is_universal, looks_for_more, ..Self::default() };
        found.iter().try_for_each(|path| discovered.add(path))?;
        Ok(discovered)
    }

    fn add(&self, path: &Path) -> Result<(), Failure> {
        let mut folder = resolved(&self.current, path);
        folder.pop();
        if self.all().all(|(known, _)| *known != folder) {
            self.files.push((folder, Settings::read(path)?));
        }
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = &(PathBuf, Settings)> {
        self.files.iter().map(|(_, file)| file)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.all().map(|(_, settings)| settings.path.as_path())
    }

    pub fn baselines(&self) -> impl Iterator<Item = &Path> {
        self.all().filter_map(|(_, settings)| settings.baseline.as_deref())
    }

    /// Those that apply to a file, the strongest first.
    pub fn sections(&self, file: &Path) -> Vec<&Section> {
        self.governing(file)
            .map_or_else(Vec::new, |(settings, within)| settings.sections(&[within]))
    }

    /// An override counts if it matches any of the node's files, such as the variables of its group.
    pub fn requirements(&self, node: &Node) -> Vec<&Requirement> {
        if !self.all().any(|(_, settings)| settings.has_requirements()) {
            return Vec::new();
        }
        let governing = |file: &SourceFile| self.governing(Path::new(&file.name));
        let Some((settings, main)) = governing(&node.anchor.file) else { return Vec::new() };
        let mut files = vec![main];
        let others = node.files().into_iter().filter_map(|file| governing(&file));
        files.extend(others.filter(|(its, _)| its.path == settings.path).map(|(_, file)| file));
        let mut seen = HashSet::default();
        let all = settings.sections(&files).into_iter().flat_map(|section| &section.requirements);
        all.filter(|requirement| seen.insert(&requirement.path)).collect()
    }

    pub fn excludes_it_or_a_parent(&self, path: &Path) -> bool {
        self.governing(path).is_some_and(|(settings, within)| settings.exclude.covers(&within))
    }

    /// The settings for a path, and the path as their patterns see it.
    fn governing(&self, path: &Path) -> Option<(&Settings, PathBuf)> {
        let (_, first) = self.all().next()?;
        let path = resolved(&self.current, path);
        let within = |folder: &Path| Some(path.strip_prefix(folder).ok()?.to_path_buf());
        let above = self.all().filter_map(|(folder, settings)| Some((settings, within(folder)?)));
        let nearest = above.min_by_key(|(_, within)| within.as_os_str().len());
        nearest.or_else(|| {
            self.is_universal.then(|| (first, within(&self.current).unwrap_or_default()))
        })
    }
}

impl Filter for Discovered {
    fn adopt(&self, settings: &Path) -> Result<(), Failure> {
        if self.looks_for_more { self.add(settings) } else { Ok(()) }
    }

    fn excludes(&self, path: &Path) -> bool {
        let is_excluded =
            |(settings, within): (&Settings, PathBuf)| settings.exclude.matches(&within);
        self.all().any(|(_, settings)| !settings.exclude.is_empty())
            && self.governing(path).is_some_and(is_excluded)
    }
}

/// The settings files above some absolute paths.
fn nearest(starts: &[PathBuf]) -> Vec<PathBuf> {
    let mut has_file = HashMap::default();
    let mut found: Vec<_> = starts
        .iter()
        .filter_map(|start| {
            let mut upward = start.ancestors();
            upward.find(|folder| {
                *has_file.entry(*folder).or_insert_with(|| folder.join(SETTINGS_FILE).exists())
            })
        })
        .collect();
    found.sort_unstable();
    found.dedup();
    found.into_iter().map(|folder| folder.join(SETTINGS_FILE)).collect()
}
