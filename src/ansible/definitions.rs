//! Every place of a project that may give a role's variable its value, and which of them a host gets.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::cohort::{Cohort, Definition};
use super::inventory::Inventory;
use super::inventory_file::Format;
use super::jinja;
use super::variables::Variables;
use super::vars_folder::{folder_around, owner_of};
use crate::files::path::{ancestors, base_name, below, ending, is_in_any, parent};
use crate::files::{Files, display_name};
use crate::parallel;
use crate::syntax::yaml::{self, Dialect};
use crate::syntax::{Data, Entry, SourceFile, Text, Value};

const FOLDERS: [&str; 6] = ["defaults", "group_vars", "host_vars", "playbooks", "tasks", "vars"];

/// Their variables are for a role's tests.
const TEST_FOLDERS: [&str; 3] = ["molecule", "test", "tests"];

/// Whom a definition is for.
#[derive(Clone, PartialEq, Eq)]
enum Reach {
    /// All hosts, unless something else says otherwise. With the role's folder.
    Default(String),
    /// All hosts that run the role in this folder.
    Role(String),
    /// The hosts of an inventory's folder: all, or one group or host.
    Hosts(String, Option<String>),
}

#[derive(Default)]
pub struct Definitions(HashMap<String, Vec<(Reach, Entry)>>);

/// Whether Ansible may take variables from a file, going by its place alone.
pub fn may_define_variables(place: &str) -> bool {
    let is_usual = ["hosts", "inventor", "playbook"].iter().any(|part| place.contains(part));
    matches!(ending(place), "" | "ini" | "json" | "yaml" | "yml")
        && (is_in_any(place, &FOLDERS) || is_usual)
}

/// The folder of the role that has a file in its `part`, such as `templates`.
pub fn role_around<'a>(place: &'a str, part: &str) -> Option<&'a str> {
    ancestors(place).find(|folder| base_name(folder) == part).map(parent)
}

impl Definitions {
    /// Those for the `roles`, which lie in one repository.
    pub fn find(top: &str, roles: &[&str], files: &Files) -> Self {
        // A playbook may have any name, but lies above its roles.
        let above: HashSet<_> = roles.iter().flat_map(|it| ancestors(it).chain([*it])).collect();
        let is_wanted = |place: &&str| {
            let mut folders = parent(below(top, place).unwrap_or(place)).split('/');
            files.top_of(place) == top
                && !folders.any(|folder| TEST_FOLDERS.contains(&folder))
                && (may_define_variables(place)
                    || matches!(ending(place), "ini" | "yaml" | "yml")
                        && above.contains(parent(place)))
        };
        let all = files.under(Path::new(if top.is_empty() { "." } else { top }));
        let names: Vec<_> = all.iter().map(|it| display_name(it)).collect();
        let places: Vec<_> = names.iter().map(String::as_str).filter(is_wanted).collect();
        let read = |place: &&str| Some(in_file(&files.try_load(Path::new(place)).ok()?));
        let mut found = Self::default();
        for (reach, entry) in parallel::map(&places, read).into_iter().flatten().flatten() {
            found.0.entry(entry.key.to_string()).or_default().push((reach, entry));
        }
        found
    }

    /// The variables that a role's template uses, as one kind of host gets them. A variable is left
    /// out where that cannot be told, so values that no host gets together are never mixed.
    pub(super) fn for_template<'a>(&'a self, role: &str, template: &'a str) -> Cohort<'a> {
        let mut pending: Vec<_> = jinja::words_in_templates(template).collect();
        pending.reverse();
        let (mut cohort, mut seen, mut hosts) = (Cohort::default(), HashSet::default(), None);
        while let Some(name) = pending.pop() {
            if seen.insert(name)
                && let Some((reach, entry)) = self.winner(role, name)
                && narrow(&mut hosts, reach)
            {
                cohort.definitions.insert(name, Definition { entry, specificity: 1 });
                jinja::words_in_value(&entry.value, &mut pending);
            }
        }
        cohort
    }

    fn winner(&self, role: &str, name: &str) -> Option<&(Reach, Entry)> {
        let (defaults, stronger): (Vec<_>, Vec<_>) =
            self.0.get(name)?.iter().partition(|(reach, _)| matches!(reach, Reach::Default(_)));
        let is_own = |reach: &Reach| matches!(reach, Reach::Default(folder) if folder == role);
        let rivals = match stronger.as_slice() {
            [] if defaults.iter().any(|(reach, _)| is_own(reach)) => {
                defaults.into_iter().filter(|(reach, _)| is_own(reach)).collect()
            }
            [] => defaults,
            [(Reach::Hosts(folder, None), _), part @ (Reach::Hosts(same, Some(_)), _)]
            | [part @ (Reach::Hosts(same, Some(_)), _), (Reach::Hosts(folder, None), _)]
                if folder == same =>
            {
                vec![*part]
            }
            _ => stronger,
        };
        let first = *rivals.first()?;
        let agrees = |(_, other): &&(Reach, Entry)| jinja::is_same(&other.value, &first.1.value);
        let is_anothers = matches!(&first.0, Reach::Role(folder) if folder != role);
        (rivals[1..].iter().all(agrees) && !is_anothers).then_some(first)
    }
}

/// Whether some of the `hosts` are in a definition's reach. If so, they are narrowed down to those.
fn narrow<'a>(hosts: &mut Option<(&'a str, Option<&'a str>)>, reach: &'a Reach) -> bool {
    let Reach::Hosts(folder, part) = reach else { return true };
    let (chosen_folder, chosen) = hosts.get_or_insert((folder, None));
    chosen_folder == folder && part.as_deref().is_none_or(|it| *chosen.get_or_insert(it) == it)
}

/// The variables of an inventory file, whoever they are for.
pub fn inventory_variables(file: &Arc<SourceFile>) -> Vec<Entry> {
    of_inventory(file).into_iter().flatten().map(|(_, entry)| entry).collect()
}

fn in_file(file: &Arc<SourceFile>) -> Vec<(Reach, Entry)> {
    let place = file.place.as_str();
    let reach = if let Some(folder) = folder_around(Path::new(place)) {
        let Some(owner) = owner_of(Path::new(place)) else { return Vec::new() };
        Reach::Hosts(display_name(&folder), Some(owner).filter(|it| it != "all"))
    } else if let Some(role) = role_around(place, "defaults") {
        Reach::Default(role.into())
    } else if let Some(role) = role_around(place, "vars").filter(|_| place.contains("vars/main")) {
        Reach::Role(role.into())
    } else if let Some(variables) = of_inventory(file) {
        return variables;
    } else {
        return of_plays(file);
    };
    Variables::in_any_encoding(file)
        .entries
        .into_iter()
        .map(|entry| (reach.clone(), entry))
        .collect()
}

fn of_inventory(file: &Arc<SourceFile>) -> Option<Vec<(Reach, Entry)>> {
    let mut inventory = Inventory::new();
    inventory
        .read_in_any_encoding(file, Format::of(file)?)
        .ok()
        .filter(|is_inventory| *is_inventory)?;
    let folder = Some(parent(&file.place)).filter(|it| !it.is_empty()).unwrap_or(".");
    let groups = inventory.groups.into_iter().map(|group| (group.name, group.variables));
    let lines = inventory.host_lines.into_iter().enumerate();
    let owners = groups.chain(lines.map(|(line, variables)| (line.to_string(), variables)));
    let of_owner = |(owner, variables): (String, Variables)| {
        let reach = Reach::Hosts(folder.into(), Some(owner).filter(|it| it != "all"));
        variables.entries.into_iter().map(move |entry| (reach.clone(), entry))
    };
    Some(owners.flat_map(of_owner).collect())
}

/// A playbook, a list of tasks, or a file of variables that one of them may include.
fn of_plays(file: &Arc<SourceFile>) -> Vec<(Reach, Entry)> {
    let mut found = Vec::new();
    let role = role_around(&file.place, "tasks");
    for document in yaml::documents(&Text::of_file(file), Dialect::Python).values {
        let is_included = may_define_variables(&file.place) || file.base_name().contains("vars");
        add_apart(if is_included { document.entries() } else { &[] }, &mut found);
        in_tasks(&document, role, &mut found);
    }
    found
}

/// `role` is the one whose hosts all run these tasks.
fn in_tasks(tasks: &Value, role: Option<&str>, found: &mut Vec<(Reach, Entry)>) {
    for task in tasks.items() {
        let role = role.filter(|_| task.get("when").is_none());
        if task.get("role").is_some() {
            add_apart(task.entries(), found);
        }
        for Entry { key, value, .. } in task.entries() {
            let unknown = |name: &Text| {
                [Entry::new(name.clone(), Value::derived(Data::Unknown, &name.span()))]
            };
            match (key.trim_start_matches("ansible.builtin."), value.as_text(), role) {
                ("set_fact", Some(words), _) => {
                    let names = words.words().filter_map(|word| Some(word.cut('=')?.0));
                    names.for_each(|name| add_apart(&unknown(&name), found));
                }
                ("set_fact", None, Some(role)) => found.extend(
                    value.entries().iter().map(|it| (Reach::Role(role.into()), it.clone())),
                ),
                ("set_fact" | "vars", ..) => add_apart(value.entries(), found),
                ("register", Some(name), _) => add_apart(&unknown(name), found),
                ("loop_control", ..) => {
                    let names = value.entries().iter().filter(|it| it.key.ends_with("_var"));
                    let names = names.filter_map(|it| it.value.as_text());
                    names.for_each(|name| add_apart(&unknown(name), found));
                }
                ("block" | "tasks" | "pre_tasks" | "post_tasks" | "roles", ..) => {
                    in_tasks(value, role, found);
                }
                _ => {}
            }
        }
    }
}

/// Adds variables that go together, for hosts that are not known.
fn add_apart(entries: &[Entry], found: &mut Vec<(Reach, Entry)>) {
    let Some(place) = entries.first().map(|first| first.key.span()) else { return };
    let reach = Reach::Hosts(format!("{place:?}"), None);
    found.extend(entries.iter().map(|entry| (reach.clone(), entry.clone())));
}
