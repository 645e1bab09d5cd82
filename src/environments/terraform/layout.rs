//! The layout of a project's Terraform files, from one pass over their text: which folders could
//! have to do with a kubelet. Only those are parsed, and their structure then decides.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::environments::Project;
use crate::files::display_name;
use crate::files::path::{ancestors, base_name, below, ending, parent};
use crate::terraform::{Modules, UNIT_FILE, is_loaded_by_itself, is_module_file, is_var_file};

/// How many folders above its own a var-file's module is looked for.
const REACH: usize = 4;

/// A var-file that fits more modules than this says nothing about any.
const MAX_OWNERS: usize = 32;

#[derive(Default)]
pub(super) struct Layout {
    /// The modules that have a marker, may read a file that has one, or call such a module.
    pub relevant: BTreeSet<String>,
    /// The places of Terragrunt's units, if any could matter.
    pub units: Vec<String>,
    /// By a module's folder, the var-files that fit it and that Terraform does not load by itself.
    pub var_files: HashMap<String, Vec<String>>,
}

/// What one file, or the files of one module, seem to hold.
#[derive(Default)]
struct Outline {
    /// The folders that it calls.
    calls: Vec<String>,
    /// The variables that a module declares, or that a var-file sets.
    names: HashSet<String>,
    is_marked: bool,
}

impl Layout {
    /// `is_wanted` tells the files that matter by themselves, by their places.
    pub fn of(
        project: &Project,
        modules: &Modules,
        is_wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Self {
        let is_ours = |place: &&Path| {
            let place = place.to_string_lossy();
            is_module_file(&place) || is_var_file(&place) || ending(&place) == "hcl"
        };
        let places: Vec<_> =
            project.files.all().iter().map(PathBuf::as_path).filter(is_ours).collect();
        if places.is_empty() {
            return Self::default();
        }
        let outlines = project.files.glance(&places, |file| {
            let (place, text) = (display_name(file.place), String::from_utf8_lossy(file.text));
            let is_marked =
                is_wanted(&place) || modules.data_files().may_be_read_by_file(&place, &text);
            let outline = Outline { is_marked, ..outline(&place, &text, modules) };
            Some((place, outline))
        });
        let (mut folders, mut values, mut units) =
            (BTreeMap::<_, Outline>::new(), Vec::new(), Vec::new());
        let mut is_any_marked = false;
        for (place, outline) in outlines {
            is_any_marked |= outline.is_marked;
            if is_module_file(&place) {
                let module = folders.entry(parent(&place).to_owned()).or_default();
                module.calls.extend(outline.calls);
                module.names.extend(outline.names);
                module.is_marked |= outline.is_marked;
            } else if is_var_file(&place) {
                values.push((place, outline));
            } else if base_name(&place) == UNIT_FILE {
                units.push(place);
            }
        }
        if !is_any_marked {
            return Self::default();
        }
        Self::join(project, &folders, &values, units)
    }

    fn join(
        project: &Project,
        folders: &BTreeMap<String, Outline>,
        values: &[(String, Outline)],
        units: Vec<String>,
    ) -> Self {
        let mut callers = HashMap::<&str, Vec<&str>>::default();
        for (folder, outline) in folders {
            outline.calls.iter().for_each(|called| callers.entry(called).or_default().push(folder));
        }
        let mut layout = Self { units, ..Self::default() };
        let marked = folders.iter().filter(|(_, outline)| outline.is_marked);
        let mut pending: Vec<_> = marked.map(|(folder, _)| folder.as_str()).collect();
        for (place, outline) in values {
            let own = folders.get_key_value(parent(place)).filter(|_| is_loaded_by_itself(place));
            let is_root = |folder: &str| {
                callers
                    .get(folder)
                    .is_none_or(|all| all.iter().all(|caller| below(folder, caller).is_some()))
            };
            let owners = match own {
                Some((folder, _)) => vec![folder.as_str()],
                None => owners(place, project.files.top_of(place), outline, folders, &is_root),
            };
            for owner in owners.iter().filter(|_| own.is_none()) {
                layout.var_files.entry(owner.to_string()).or_default().push(place.clone());
            }
            pending.extend(owners.into_iter().filter(|_| outline.is_marked));
        }
        while let Some(folder) = pending.pop() {
            if layout.relevant.insert(folder.into()) {
                pending.extend(callers.get(folder).into_iter().flatten());
            }
        }
        layout
    }
}

/// The nearest root modules that declare most of what a var-file sets.
fn owners<'a>(
    place: &str,
    top: &str,
    values: &Outline,
    folders: &'a BTreeMap<String, Outline>,
    is_root: &dyn Fn(&str) -> bool,
) -> Vec<&'a str> {
    let fits = |(folder, module): &(&String, &Outline)| {
        let declared = values.names.iter().filter(|name| module.names.contains(*name)).count();
        declared > 0 && 2 * declared >= values.names.len() && is_root(folder)
    };
    let around = ancestors(place).take(REACH).take_while(|folder| folder.len() >= top.len());
    let found = around.map(|around| {
        if let Some((folder, _)) = folders.get_key_value(around).filter(fits) {
            return vec![folder.as_str()];
        }
        let start = if around.is_empty() { String::new() } else { format!("{around}/") };
        let under =
            folders.range(start.clone()..).take_while(|(folder, _)| folder.starts_with(&start));
        under
            .take(MAX_OWNERS * MAX_OWNERS)
            .filter(fits)
            .map(|(folder, _)| folder.as_str())
            .collect()
    });
    found
        .into_iter()
        .find(|owners| !owners.is_empty())
        .filter(|owners| owners.len() <= MAX_OWNERS)
        .unwrap_or_default()
}

fn outline(place: &str, text: &str, modules: &Modules) -> Outline {
    let is_in_name = |sign: char| sign.is_alphanumeric() || matches!(sign, '_' | '-');
    let name_at = |rest: &str| {
        let rest = rest.trim_start_matches([' ', '\t', '"']);
        Some(rest[..rest.find(|sign| !is_in_name(sign))?].to_owned())
            .filter(|name| !name.is_empty())
    };
    let after =
        |word: &'static str| text.match_indices(word).map(move |(at, _)| &text[at + word.len()..]);
    let names = match place {
        _ if place.ends_with(".tfvars.json") => {
            let parsed = serde_json::from_str::<serde_json::Map<_, _>>(text);
            parsed.into_iter().flatten().map(|(name, _)| name).collect()
        }
        _ if is_var_file(place) => {
            let unindented =
                text.lines().filter(|line| line.starts_with(is_in_name) && line.contains('='));
            unindented.filter_map(name_at).collect()
        }
        _ if place.ends_with(".json") => after("var.").filter_map(name_at).collect(),
        _ => after("variable").filter_map(name_at).collect(),
    };
    let source = |rest: &str| {
        let quoted =
            rest.trim_start_matches('"').trim_start().strip_prefix(['=', ':'])?.trim_start();
        modules.folder_at(parent(place), quoted.strip_prefix('"')?.split('"').next()?)
    };
    Outline { calls: after("source").filter_map(source).collect(), names, is_marked: false }
}
