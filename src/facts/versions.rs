//! Which of the versions that a repository states is a node's.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::statement::{Family, Statement};
use super::version::agreed_version;
use super::{terraform, text};
use crate::artifacts::{is_prose, is_vendored};
use crate::files::path::{ancestors, base_name, below, ending, is_in_any, parent};
use crate::files::{Files, SETTINGS_FILE, lock};
use crate::kubelet::Stated;
use crate::parallel;
use crate::syntax::{SourceFile, Span, Text};
use crate::values::Version;

/// Each folder in one of these is a cluster of its own.
const COLLECTIONS: [&str; 12] = [
    "clusters",
    "deployments",
    "env",
    "environments",
    "envs",
    "examples",
    "inventories",
    "inventory",
    "live",
    "overlays",
    "sites",
    "stages",
];

/// Folders that are named for one stage of a rollout, wherever they lie.
const STAGES: [&str; 9] =
    ["dev", "development", "prod", "production", "qa", "sandbox", "stage", "staging", "uat"];

/// Folders of a collection that serve all of its members.
const SHARED: [&str; 6] = ["all", "base", "common", "group_vars", "host_vars", "shared"];

/// What these state counts only where nothing else does.
const SAMPLES: [&str; 14] = [
    "archive",
    "deprecated",
    "old",
    "ci",
    "doc",
    "docs",
    "e2e",
    "example",
    "examples",
    "molecule",
    "sample",
    "samples",
    "test",
    "tests",
];

/// What these folders state counts only for their own nodes.
const RETIRED: [&str; 5] = ["archive", "archived", "deprecated", "legacy", "old"];

/// Where Ansible looks for variables.
const VARIABLE_FOLDERS: [&str; 6] =
    ["defaults", "group_vars", "host_vars", "inventories", "inventory", "vars"];

/// Folders of CI jobs, development tools and dashboards.
const TOOLING_FOLDERS: [&str; 6] =
    [".circleci", ".devcontainer", ".github", "dashboards", "grafana-dashboards", "zuul.d"];

pub struct Versions<'a> {
    files: &'a Files<'a>,
    /// Those that have a file which may state one. Each is read when a node first needs it.
    folders: BTreeMap<String, Folder>,
    chosen: Mutex<HashMap<Asker, Choice>>,
}

/// A node's folder and family, and whether it is a sample.
type Asker = (String, Option<Family>, bool);

type Choice = Option<Stated<Version>>;

#[derive(Default)]
struct Folder {
    /// The length of the place of the innermost project around it.
    top_length: usize,
    is_retired: bool,
    stating: Vec<Arc<SourceFile>>,
    is_started: AtomicBool,
    statements: OnceLock<Vec<Statement>>,
}

/// The statements at one distance from a node.
enum Verdict {
    Silent,
    Disputed,
    Agreed(Statement),
}

impl<'a> Versions<'a> {
    /// Stands for the installer of a kubelet that a unit or a script starts.
    pub const BY_HAND: &'static str = "systemd";

    /// The cheap test, for every file of the walk.
    pub fn may_be_in(place: &str, text: &[u8]) -> bool {
        text::may_state_version(text, is_hcl(place))
            && !is_prose(place)
            && !is_vendored(place)
            && !is_tooling(place)
    }

    /// `stating` are the files for which [`Self::may_be_in`] holds.
    pub fn new(files: &'a Files<'a>, stating: Vec<Arc<SourceFile>>) -> Self {
        let mut folders = BTreeMap::new();
        for run in stating.chunk_by(|one, next| parent(&one.place) == parent(&next.place)) {
            let place = &run[0].place;
            let folder = folders.entry(parent(place).to_owned()).or_insert_with(|| Folder {
                top_length: files.top_of(place).len(),
                is_retired: is_in_any(place, &RETIRED),
                ..Folder::default()
            });
            folder.stating.extend_from_slice(run);
        }
        Self { files, folders, chosen: Mutex::default() }
    }

    /// The version of a node of this installer whose settings are written at a place: that of the
    /// same document or block, the file, the folder, or else the nearest folder around it.
    pub fn at(&self, place: &Span, installer: Option<&str>) -> Option<Stated<Version>> {
        place.file.path()?;
        if self.folders.is_empty() {
            return in_name(place);
        }
        let family = installer.map(|name| match name {
            Self::BY_HAND => Family::ByHand,
            _ => Family::named_in(name).unwrap_or(Family::Upstream),
        });
        let (file, home) = (&place.file, parent(&place.file.place));
        let in_file =
            || self.in_folder(home).iter().filter(|it| it.used_at.file.place == file.place);
        let in_section = in_file().filter(|it| section(&it.used_at) == section(place));
        let near = match weigh(in_section, family) {
            Verdict::Silent => weigh(in_file(), family),
            verdict => verdict,
        };
        if !matches!(near, Verdict::Silent) {
            return self.settle(near, &file.place, family);
        }
        if let Some(named) = in_name(place) {
            return Some(named);
        }
        let key = (home.to_owned(), family, is_sample(&file.place));
        if let Some(known) = lock(&self.chosen).get(&key) {
            return known.clone();
        }
        let version = self.settle(self.around(&file.place, family), &file.place, family);
        lock(&self.chosen).insert(key, version.clone());
        version
    }

    fn around(&self, from: &str, family: Option<Family>) -> Verdict {
        // A sample speaks for its own nodes, and for others only if nothing further away does.
        let of_others = (!is_sample(from)).then(|| self.nearest(from, family, |it| !it.is_sample));
        match of_others {
            None | Some(Verdict::Silent) => self.nearest(from, family, |_| true),
            // A role takes Ansible's variables, whatever the scripts beside it say.
            Some(Verdict::Disputed) if is_in_any(from, &["roles"]) => {
                self.nearest(from, family, |it| {
                    !it.is_sample && is_in_any(&it.used_at.file.place, &VARIABLE_FOLDERS)
                })
            }
            Some(verdict) => verdict,
        }
    }

    fn nearest(
        &self,
        from: &str,
        family: Option<Family>,
        counts: fn(&&Statement) -> bool,
    ) -> Verdict {
        for folder in ancestors(from) {
            let verdict = match weigh(self.in_folder(folder).iter().filter(counts), family) {
                Verdict::Silent => weigh(self.under(folder, from).filter(counts), family),
                verdict => verdict,
            };
            if !matches!(verdict, Verdict::Silent) || folder == self.files.top_of(from) {
                return verdict;
            }
        }
        Verdict::Silent
    }

    /// A role's or a module's default gives way to the value that any part of the project gives it.
    fn settle(
        &self,
        verdict: Verdict,
        from: &str,
        family: Option<Family>,
    ) -> Option<Stated<Version>> {
        let Verdict::Agreed(chosen) = verdict else { return None };
        if !chosen.is_default {
            return Some(chosen.version);
        }
        let top = self.files.top_of(from);
        let given = self.in_folder(top).iter().chain(self.under(top, from));
        let given = given.filter(|it| it.name == chosen.name && !it.is_default && !it.is_sample);
        match weigh(given, family) {
            Verdict::Silent => Some(chosen.version),
            Verdict::Disputed => None,
            Verdict::Agreed(given) => Some(given.version),
        }
    }

    /// Those in the folders below one that may bear on the file at `from`.
    fn under<'s>(&'s self, top: &'s str, from: &'s str) -> impl Iterator<Item = &'s Statement> {
        let start = if top.is_empty() { String::new() } else { format!("{top}/") };
        let after =
            self.folders.range::<str, _>((Bound::Excluded(start.as_str()), Bound::Unbounded));
        let (own, home) = (self.files.top_of(from), parent(from));
        let is_retired = |name| RETIRED.contains(&name) && !from.split('/').any(|it| it == name);
        let bears = |(name, folder): &(&'s String, &Folder)| {
            folder.top_length == own.len()
                && !are_siblings(name, home)
                && !(folder.is_retired && name.split('/').any(is_retired))
        };
        let inside = after.take_while(|(name, _)| below(top, name).is_some());
        let inside: Vec<_> = inside.filter(bears).collect();
        // Every other node would wait for these, so they are read on all cores. A core passes over
        // a folder that another has started, or the two would wait for each other at every one.
        let unread = inside.iter().filter(|(_, folder)| folder.statements.get().is_none());
        parallel::map(&Vec::from_iter(unread), |(name, folder)| {
            if !folder.is_started.swap(true, Ordering::Relaxed) {
                self.read(name, folder);
            }
        });
        inside.into_iter().flat_map(|(name, folder)| self.read(name, folder))
    }

    fn in_folder(&self, name: &str) -> &[Statement] {
        self.folders.get(name).map_or(&[], |folder| self.read(name, folder))
    }

    fn read<'s>(&self, name: &str, folder: &'s Folder) -> &'s [Statement] {
        folder.statements.get_or_init(|| {
            let load = |place: &PathBuf| Some(Text::of_file(&self.files.try_load(place).ok()?));
            let mut found = Vec::new();
            if folder.stating.iter().any(|file| is_hcl(&file.place)) {
                let module = self.files.beside(Path::new(if name.is_empty() { "." } else { name }));
                let module = module.filter(|it| is_hcl(&it.to_string_lossy())).filter_map(load);
                let has_version = |it: &Text| {
                    it.contains("ersion") || text::numbers(it.as_bytes()).next().is_some()
                };
                found = terraform::statements(&module.filter(has_version).collect::<Vec<_>>());
            }
            for file in &folder.stating {
                // In Terraform, only what is no attribute's value: URLs, images, and defaults in a
                // type or a script.
                let is_new =
                    |it: &Statement| !is_hcl(&file.place) || it.name.is_empty() || it.is_default;
                found.extend(text::statements(&Text::of_file(file)).filter(is_new));
            }
            for statement in &mut found {
                let place = &statement.used_at.file.place;
                statement.family = statement.family.or_else(|| Family::named_in(place));
                statement.is_default |= !statement.name.is_empty() && holds_defaults(place);
                statement.is_sample = is_sample(place);
            }
            found
        })
    }
}

/// Only the weightiest count: real settings before samples, the node's own installer's before any, values before defaults.
fn weigh<'s>(statements: impl Iterator<Item = &'s Statement>, family: Option<Family>) -> Verdict {
    let applies = |it: &&Statement| match (it.family, family) {
        (None, _) => true,
        (Some(stated), None) => stated != Family::Kind,
        (Some(stated), Some(Family::ByHand)) => {
            matches!(stated, Family::Aks | Family::Eks | Family::Gke)
        }
        (stated, family) => stated == family,
    };
    let mut best: Option<([bool; 3], Vec<&Statement>)> = None;
    for statement in statements.filter(applies) {
        let is_general = family.is_some() && statement.family != family;
        let rank = [statement.is_sample, is_general, statement.is_default];
        match &mut best {
            Some((known, _)) if *known < rank => {}
            Some((known, all)) if *known == rank => all.push(statement),
            _ => best = Some((rank, vec![statement])),
        }
    }
    let Some((_, mut all)) = best else { return Verdict::Silent };
    // Hundreds of files may repeat one version, and each patch would be parsed.
    all.dedup_by_key(|it| (it.version.value, it.version.span.source()));
    match agreed_version(all.iter().map(|it| it.version.clone())) {
        Some(version) => Verdict::Agreed(Statement { version, ..all[0].clone() }),
        None => Verdict::Disputed,
    }
}

/// As in `kubelet-v1.10.12.conf`, one of a role's files for each release.
fn in_name(place: &Span) -> Choice {
    let name = base_name(&place.file.place);
    let number = text::numbers(name.as_bytes()).next()?;
    let is_ours =
        ["kubelet", "kubeadm", "kubernetes", "k8s"].iter().any(|word| name.contains(word));
    let stated = Stated::parse(&Text::derived(&name[number], &place.with_range(0..0)));
    stated.filter(|_| is_ours)
}

fn is_hcl(place: &str) -> bool {
    matches!(ending(place), "tf" | "tfvars" | "tofu" | "hcl")
}

/// Where the YAML document or the Terraform block around a span starts.
fn section(span: &Span) -> Option<usize> {
    let before = span.file.text.get(..span.range().start)?;
    before.rfind(if is_hcl(&span.file.place) { "\n}" } else { "\n---" })
}

/// Whether two folders lie in different clusters of one repository.
fn are_siblings(one: &str, other: &str) -> bool {
    let mut holder = "";
    for (one, other) in one.split('/').zip(other.split('/')) {
        if one != other {
            let are_members = ![one, other].iter().any(|it| SHARED.contains(it) || it.is_empty());
            let is_stage = |name: &str| name.split(['-', '_']).any(|word| STAGES.contains(&word));
            return are_members && COLLECTIONS.contains(&holder)
                || is_stage(one) && is_stage(other);
        }
        holder = one;
    }
    false
}

fn is_sample(place: &str) -> bool {
    let mut words = place.as_bytes().split(|byte| matches!(byte, b'/' | b'.' | b'_'));
    words.any(|word| SAMPLES.iter().any(|sample| sample.as_bytes() == word))
}

fn holds_defaults(place: &str) -> bool {
    base_name(place) == "values.yaml" || is_in_any(place, &["defaults"])
}

/// These name the versions that tools and tests use, or that a chart allows. The settings file
/// has a say of its own.
fn is_tooling(place: &str) -> bool {
    let name = base_name(place);
    is_in_any(place, &TOOLING_FOLDERS)
        || name.starts_with(".zuul.")
        || [SETTINGS_FILE, "Chart.yaml", ".tool-versions", ".travis.yml", "go.mod"].contains(&name)
        || name.contains("mise.")
        || name.contains("_test.")
        || name.starts_with("test_")
        || name.starts_with("CHANGELOG")
        || ending(name) == "tfstate"
}
