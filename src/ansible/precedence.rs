//! Which definition of a variable a task sees, at one point of a play, for one cohort of hosts.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::cohort::{Cohort, GROUP_NAMES, is_hosts_own};
use super::jinja::{self, Binding, Gap, Memory, Names, Point, Presence, point};
use super::library::{Library, Role, within};
use super::patterns::Members;
use super::variables::Variables;
use crate::facts;
use crate::files::path::{base_name, parent};
use crate::syntax::{Entry, SourceFile, Span, Text, Unknown, Value};
use crate::values::Version;

/// Ansible's own variables that differ by host or by run, besides those that start with `ansible_`.
const OF_THE_HOST: [&str; 6] = [
    "hostvars",
    "inventory_hostname",
    "inventory_hostname_short",
    "inventory_file",
    "play_hosts",
    "groups",
];

/// Stands for the project's folder in a path that Ansible would make absolute.
const ROOT: &str = "/kubelet-lint-project/";

/// What the hosts of one inventory have in common.
pub struct Host<'a> {
    pub library: &'a Library<'a>,
    pub extra_vars: &'a Variables,
    /// None if the hosts are made up.
    pub members: Option<&'a Members<'a>>,
    /// The value of `groups`, once it has been asked for.
    pub groups: OnceLock<Value>,
    pub inventory_folder: Option<&'a str>,
    /// The variables that the inventory gives any host.
    pub defined: HashSet<&'a str>,
    /// Those of the groups that it does not have, and that a task may yet make.
    pub of_other_groups: HashSet<&'a str>,
    /// The Kubernetes version that the user told, which replaces any other.
    pub version: Option<Version>,
}

/// Whether some tasks run.
#[derive(Clone)]
pub(super) enum Verdict {
    Holds,
    /// With the frame whose condition cannot be decided.
    Undecided {
        frame: usize,
        condition: Span,
        reason: Unknown,
        tests_version: bool,
    },
    Off {
        condition: Span,
        tests_version: bool,
    },
}

impl Verdict {
    pub fn tests_version(&self) -> bool {
        matches!(
            self,
            Self::Undecided { tests_version: true, .. } | Self::Off { tests_version: true, .. }
        )
    }
}

/// A role, an include, a block or a task that is under way.
#[derive(Default)]
pub(super) struct Frame {
    pub id: usize,
    pub role: Option<Arc<Role>>,
    /// Those of a block, a task or an import, which a fact beats.
    pub vars: Vec<Entry>,
    /// Those of a role or an include, which beat a fact.
    pub parameters: Vec<Entry>,
    /// A loop's item and index.
    pub locals: Vec<Entry>,
    pub conditions: Vec<Value>,
    /// An include's conditions count once, and others anew for each task.
    pub is_dynamic: bool,
    pub verdict: Option<Verdict>,
    /// The condition that is false, if it is forced on. Its variables would then be otherwise.
    pub forced_against: Option<Span>,
    /// One of its conditions that holds, and that tests the version.
    pub release_condition: Option<Span>,
    /// The place of its file of tasks.
    pub file: Option<String>,
}

/// What `set_fact`, `register` or `include_vars` has given a variable.
pub(super) struct Fact {
    pub value: Value,
    /// If its task may not have run: the frame inside which it has, and the value outside that.
    pub doubt: Option<(usize, Value)>,
}

pub(super) struct Precedence<'a> {
    pub host: &'a Host<'a>,
    pub cohort: &'a Cohort<'a>,
    /// The play's.
    pub folder: String,
    /// Its `vars`, then its `vars_files`.
    pub play_vars: Vec<Entry>,
    /// The roles whose defaults and `vars` all of the play sees.
    pub public_roles: Vec<Arc<Role>>,
    pub frames: Vec<Frame>,
    pub included: HashMap<String, Fact>,
    pub facts: HashMap<String, Fact>,
    /// The variables that a task sets, or would set, after a test of the Kubernetes version.
    pub by_version: HashSet<String>,
    /// Something that cannot be seen may define further variables.
    pub is_open: bool,
    /// Whoever runs it is expected to give values that the repository leaves empty.
    pub awaits_caller: bool,
    pub has_new_groups: bool,
    pub asked: RefCell<Asked>,
}

/// What has been looked up.
#[derive(Default)]
pub struct Asked {
    pub names: HashSet<String>,
    /// Each definition of those that was in reach, and whether it ever won.
    pub definitions: BTreeMap<Point, (Span, bool)>,
    /// The files that templates have included or looked up.
    pub files: Vec<Arc<SourceFile>>,
}

fn last<'e>(entries: &'e [Entry], name: &str) -> Option<&'e Entry> {
    entries.iter().rfind(|entry| entry.key == name)
}

impl Precedence<'_> {
    /// The roles under way, the innermost first.
    pub fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.frames.iter().rev().filter_map(|frame| frame.role.as_ref())
    }

    /// Where a task looks for a file that a role keeps in its `part`.
    pub fn search_path(&self, part: &str) -> Vec<String> {
        let roles = self.roles().map(|role| role.folder.as_str());
        let files = self.frames.iter().rev().filter_map(|frame| frame.file.as_deref()).map(parent);
        let homes = roles.chain(files).chain([self.folder.as_str()]);
        homes.flat_map(|home| [within(home, part), home.to_owned()]).collect()
    }

    /// The files that a task's argument may name. A hole stands for any text.
    pub fn find(&self, folders: &[String], name: &str) -> Vec<String> {
        match name.strip_prefix(ROOT) {
            Some(place) => self.host.library.find(&[String::new()], place.trim_start_matches('/')),
            None if name.starts_with('/') => Vec::new(),
            None => self.host.library.find(folders, name),
        }
    }

    /// What a role's path is, as seen from the project's folder, if it was made from one of Ansible's.
    pub fn rooted(name: &str) -> Option<&str> {
        Some(name.strip_prefix(ROOT)?.trim_start_matches('/'))
    }

    /// The definitions that beat a fact, the strongest first.
    fn above_facts<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s Entry> {
        let parameters =
            self.frames.iter().rev().filter_map(move |frame| last(&frame.parameters, name));
        self.host.extra_vars.get(name).into_iter().chain(parameters)
    }

    /// The rest, the strongest first.
    fn below_facts<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s Entry> {
        let roles = || self.roles().chain(self.public_roles.iter().rev());
        (self.frames.iter().rev().filter_map(move |frame| last(&frame.vars, name)))
            .chain(roles().filter_map(move |role| role.vars.get(name)))
            .chain(last(&self.play_vars, name))
            .chain(self.cohort.definitions.get(name).map(|definition| definition.entry))
            .chain(roles().filter_map(move |role| role.defaults.get(name)))
    }

    /// A variable's definitions in files, without noting that they were asked for.
    pub fn definitions<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s Entry> {
        self.above_facts(name).chain(self.below_facts(name))
    }

    /// The variables that the play and its tasks define, as against the inventory and the roles.
    pub fn of_play(&self) -> impl Iterator<Item = &Entry> {
        let in_frames =
            self.frames.iter().flat_map(|frame| frame.vars.iter().chain(&frame.parameters));
        self.play_vars.iter().chain(in_frames)
    }

    /// The variables in reach that are named for the Kubernetes version.
    pub fn version_names(&self) -> BTreeSet<String> {
        let written = self.of_play().map(|entry| entry.key.as_str());
        let facts = self.facts.keys().chain(self.included.keys()).map(String::as_str);
        let names = written.chain(facts).chain(self.cohort.definitions.keys().copied());
        let of_roles = self.roles().chain(&self.public_roles).flat_map(|role| &role.version_names);
        let names = names.filter(|name| facts::names_version(name));
        names.chain(of_roles.map(String::as_str)).map(String::from).collect()
    }

    fn fact(&self, fact: &Fact) -> Value {
        match &fact.doubt {
            Some((id, otherwise)) if self.frames.iter().all(|frame| frame.id != *id) => {
                otherwise.clone()
            }
            _ => fact.value.clone(),
        }
    }

    fn defined(&self, name: &str) -> Option<Binding> {
        let local = self.frames.iter().rev().find_map(|frame| last(&frame.locals, name));
        let evaluated = local.map(|entry| entry.value.clone());
        let written = |entry: &Entry| Binding::Written(entry.value.clone());
        let winner = (evaluated.map(Binding::Evaluated))
            .or_else(|| self.above_facts(name).next().map(written))
            .or_else(|| Some(Binding::Evaluated(self.fact(self.facts.get(name)?))))
            .or_else(|| Some(Binding::Written(self.fact(self.included.get(name)?))))
            .or_else(|| self.below_facts(name).next().map(written));
        let mut asked = self.asked.borrow_mut();
        if !asked.names.contains(name) {
            asked.names.insert(name.into());
        }
        for Entry { value, .. } in self.definitions(name) {
            let has_won = matches!(&winner, Some(Binding::Written(won)) if won.span == value.span);
            asked
                .definitions
                .entry(point(&value.span))
                .or_insert_with(|| (value.span.clone(), false))
                .1 |= has_won;
        }
        winner
    }

    /// The variables that Ansible itself gives.
    fn supplied(&self, name: &str, span: &Span) -> Option<Value> {
        let folder = |folder: &str| format!("{ROOT}{folder}");
        let text = match name {
            GROUP_NAMES if self.host.members.is_some() => {
                return Some(self.cohort.group_names(span));
            }
            "groups" => {
                let span = Text::supplied("Ansible", name).span();
                let members = self.host.members?;
                return Some(self.host.groups.get_or_init(|| members.value(&span)).clone());
            }
            "ansible_managed" => "Ansible managed".into(),
            "playbook_dir" => folder(&self.folder),
            "inventory_dir" => folder(self.host.inventory_folder?),
            "role_path" => folder(&self.roles().next()?.folder),
            "role_name" | "ansible_role_name" => base_name(&self.roles().next()?.folder).into(),
            _ => return None,
        };
        Some(Value::string(Text::derived(text, span)))
    }

    /// A variable for the Kubernetes version, unless it agrees with the one that the user told.
    fn told_version(&self, name: &str, own: Option<&Binding>, span: &Span) -> Option<Value> {
        let told = self.host.version.filter(|_| facts::names_version(name))?;
        let (prefix, span) = match own {
            Some(Binding::Written(own) | Binding::Evaluated(own)) => {
                facts::version(own).filter(|stated| stated.value != told)?;
                (if jinja::text(own).starts_with('v') { "v" } else { "" }, &own.span)
            }
            None if name.ends_with("version") => ("", span),
            None => return None,
        };
        Some(Value::string(Text::derived(format!("{prefix}{told}.0"), span)))
    }
}

impl Names for Precedence<'_> {
    fn get(&self, name: &str, span: &Span) -> Result<Binding, Gap> {
        let of_host = |presence| Gap { reason: Unknown::Host(span.clone()), presence };
        let own = self.defined(name);
        if is_hosts_own(name) && self.host.defined.contains(name)
            || self.has_new_groups && self.host.of_other_groups.contains(name)
        {
            return Err(of_host(Presence::Unseen));
        }
        let mut forced = self.frames.iter().filter_map(|frame| frame.forced_against.as_ref());
        if let Some(condition) =
            forced.find(|condition| jinja::words(condition.source()).any(|word| word == name))
        {
            return Err(Gap {
                reason: Unknown::Input(condition.clone()),
                presence: Presence::Unseen,
            });
        }
        if let Some(version) = self.told_version(name, own.as_ref(), span) {
            return Ok(Binding::Evaluated(version));
        }
        own.or_else(|| self.supplied(name, span).map(Binding::Evaluated)).ok_or_else(
            || match name {
                _ if OF_THE_HOST.contains(&name) || name == GROUP_NAMES => {
                    of_host(Presence::Present)
                }
                _ if name.starts_with("ansible_") => of_host(Presence::Unseen),
                _ if self.cohort.has_hidden => {
                    let reason = match self.cohort.hidden_by.map(|file| file.errors.first()) {
                        Some(Some(error)) => Unknown::Malformed(error.span.clone()),
                        Some(None) => Unknown::Encrypted(span.clone()),
                        None => Unknown::Input(span.clone()),
                    };
                    Gap { reason, presence: Presence::Optional }
                }
                _ => Gap {
                    reason: Unknown::Input(span.clone()),
                    presence: if self.is_open { Presence::Optional } else { Presence::Absent },
                },
            },
        )
    }

    fn file(&self, folder: &str, name: &str) -> Option<Text> {
        let place = self.find(&self.search_path(folder), name).pop()?;
        let file = self.host.library.file(&place)?;
        self.asked.borrow_mut().files.push(file.clone());
        Some(Text::of_file(&file))
    }

    fn follows_version(&self, name: &str) -> bool {
        self.by_version.contains(name)
    }

    fn memory(&self) -> Option<&Memory> {
        Some(&self.host.library.memory)
    }

    fn awaits_caller(&self) -> bool {
        self.awaits_caller || self.cohort.has_hidden
    }
}
