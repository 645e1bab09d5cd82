//! Which settings file applies where.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::choices::Section;
use super::settings::Settings;
use super::{Input, failure};
use crate::analysis::require::Requirement;
use crate::files::SETTINGS_FILE;
use crate::files::path::{relative, resolved};
use crate::finding::Failure;
use crate::kubelet::Node;
use crate::sort;
use crate::syntax::SourceFile;

#[derive(Default)]
pub enum SettingsFile {
    /// The first `.kubelet-lint.yaml` upward from each path.
    #[default]
    Nearest,
    Given(PathBuf),
    None,
}

/// All looking is done at the start, so a file costs no system call.
#[derive(Default)]
pub(super) struct Discovered {
    current: PathBuf,
    /// Each with the folder that holds it, the deepest first.
    files: Vec<(PathBuf, Settings)>,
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
        let read = |path: &PathBuf| {
            let mut folder = resolved(&current, path);
            folder.pop();
            Ok((folder, Settings::read(path)?))
        };
        Ok(Self { files: found.iter().map(read).collect::<Result<_, _>>()?, current, is_universal })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(_, settings)| settings.path.as_path())
    }

    pub fn baselines(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter_map(|(_, settings)| settings.baseline.as_deref())
    }

    /// Those that apply to a file, the strongest first.
    pub fn sections(&self, file: &Path) -> Vec<&Section> {
        self.governing(file)
            .map_or_else(Vec::new, |(settings, within)| settings.sections(&[within]))
    }

    /// An override counts if it matches any of the node's files, such as the variables of its group.
    pub fn requirements(&self, node: &Node) -> Vec<&Requirement> {
        if !self.files.iter().any(|(_, settings)| settings.has_requirements()) {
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

    /// For a walk, which never enters an excluded folder.
    pub fn excludes(&self, path: &Path) -> bool {
        self.files.iter().any(|(_, settings)| !settings.exclude.is_empty())
            && self
                .governing(path)
                .is_some_and(|(settings, within)| settings.exclude.matches(&within))
    }

    pub fn excludes_it_or_a_parent(&self, path: &Path) -> bool {
        self.governing(path).is_some_and(|(settings, within)| settings.exclude.covers(&within))
    }

    /// The settings for a path, and the path as their patterns see it.
    fn governing(&self, path: &Path) -> Option<(&Settings, PathBuf)> {
        let (_, first) = self.files.first()?;
        let path = resolved(&self.current, path);
        let within = |folder: &Path| Some(path.strip_prefix(folder).ok()?.to_path_buf());
        let nearest =
            self.files.iter().find_map(|(folder, settings)| Some((settings, within(folder)?)));
        nearest.or_else(|| {
            self.is_universal.then(|| (first, within(&self.current).unwrap_or_default()))
        })
    }
}

/// The settings files above some absolute paths, the deepest first.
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
    sort::by(&mut found, |one, other| other.cmp(one));
    found.dedup();
    found.into_iter().map(|folder| folder.join(SETTINGS_FILE)).collect()
}
