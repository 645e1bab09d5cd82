//! Hosts and groups, and the order in which groups' variables apply.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Variables, VarsFolder};
use crate::syntax::{Entry, SourceFile, Text};

/// Groups nested deeper than this, or in a circle, all count as this deep.
const MAX_DEPTH: usize = 32;

pub(super) type GroupId = usize;

/// The group of every host.
pub(super) const ALL: GroupId = 0;

#[derive(Default, Clone)]
pub struct Inventory {
    pub files: Vec<Arc<SourceFile>>,
    pub(super) groups: Vec<Group>,
    pub(super) hosts: Vec<Host>,
    /// The variables on hosts' lines. The hosts of a range share theirs.
    pub(super) host_lines: Vec<Variables>,
    /// How many names have come from ranges.
    pub(super) expanded: usize,
    /// The groups that have a section for their hosts or children.
    pub(super) declared: BTreeSet<String>,
    /// Those that an INI file takes for defined.
    pub(super) mentioned: Vec<Text>,
    group_ids: HashMap<String, GroupId>,
    host_ids: HashMap<String, usize>,
}

#[derive(Default, Clone)]
pub(super) struct Group {
    pub name: String,
    pub variables: Variables,
    parents: Vec<GroupId>,
}

#[derive(Clone)]
pub(super) struct Host {
    pub name: String,
    /// Those that name it, without their ancestors.
    pub groups: Vec<GroupId>,
    /// Indices into [`Inventory::host_lines`].
    pub lines: Vec<usize>,
    /// Made up for a missing inventory, so it may be in groups that are not known.
    pub is_guessed: bool,
}

impl Inventory {
    pub fn new() -> Self {
        let mut inventory = Self::default();
        inventory.group("all");
        inventory
    }

    pub fn has_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// In the order that they are first named.
    pub fn host_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.hosts.iter().map(|host| host.name.as_str())
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().map(|group| group.name.as_str())
    }

    /// Every place that gives some of its hosts variables, with those in `folders`.
    pub fn places<'a>(&'a self, folders: &[&'a VarsFolder]) -> impl Iterator<Item = &'a Variables> {
        let in_folders =
            folders.iter().flat_map(|folder| folder.groups.values().chain(folder.hosts.values()));
        in_folders.chain(self.groups.iter().map(|group| &group.variables)).chain(&self.host_lines)
    }

    /// Whether it only sorts another's hosts into further groups.
    pub fn regroups(&self, other: &Self) -> bool {
        self.hosts.iter().all(|host| other.host_ids.contains_key(&host.name))
            && self.declared.iter().all(|group| group == "all" || !other.declared.contains(group))
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.group_ids.contains_key(name)
    }

    /// Whether some host is in one of these groups, or in one below them.
    pub fn has_hosts_in(&self, names: &[&str]) -> bool {
        let direct: BTreeSet<_> = self.hosts.iter().flat_map(|host| &host.groups).collect();
        let all = self.with_ancestors(direct.into_iter().copied());
        all.iter().any(|group| names.contains(&self.groups[*group].name.as_str()))
    }

    /// Adds a host that stands for those of a missing inventory. Each group is a child of the one before.
    pub fn imagine(&mut self, name: &str, lineage: &[&str], is_guessed: bool) {
        let mut parent = ALL;
        for group in lineage {
            parent = self.child(parent, group);
        }
        self.add_hosts(parent, vec![name.to_owned()], Vec::new());
        if let Some(&host) = self.host_ids.get(name) {
            self.hosts[host].is_guessed = is_guessed;
        }
    }

    pub(super) fn group_id(&self, name: &str) -> Option<GroupId> {
        self.group_ids.get(name).copied()
    }

    /// The group of that name, which is added if it is new.
    pub fn group(&mut self, name: &str) -> GroupId {
        self.group_id(name).unwrap_or_else(|| {
            self.group_ids.insert(name.to_owned(), self.groups.len());
            self.groups.push(Group { name: name.to_owned(), ..Group::default() });
            self.groups.len() - 1
        })
    }

    pub(super) fn child(&mut self, parent: GroupId, name: &str) -> GroupId {
        let child = self.group(name);
        if child != ALL && child != parent {
            self.groups[child].parents.push(parent);
        }
        child
    }

    pub(super) fn add_hosts(&mut self, group: GroupId, names: Vec<String>, variables: Vec<Entry>) {
        let line = (!variables.is_empty()).then(|| {
            self.host_lines.push(Variables { entries: variables, ..Variables::default() });
            self.host_lines.len() - 1
        });
        for name in names {
            let id = *self.host_ids.entry(name).or_insert_with_key(|name| {
                let (name, groups, lines) = (name.clone(), Vec::new(), Vec::new());
                self.hosts.push(Host { name, groups, lines, is_guessed: false });
                self.hosts.len() - 1
            });
            self.hosts[id].groups.push(group);
            self.hosts[id].lines.extend(line);
        }
    }

    pub(super) fn with_ancestors(
        &self,
        groups: impl IntoIterator<Item = GroupId>,
    ) -> BTreeSet<GroupId> {
        let (mut found, mut pending) = (BTreeSet::from([ALL]), Vec::from_iter(groups));
        while let Some(group) = pending.pop() {
            if found.insert(group) {
                pending.extend(&self.groups[group].parents);
            }
        }
        found
    }

    /// For each group, a key that sorts it after those that it beats: by depth, priority, then name.
    pub(super) fn ranks(&self) -> Vec<(usize, i64, &str)> {
        let mut depths: Vec<_> = (0..self.groups.len()).map(|id| usize::from(id != ALL)).collect();
        for _ in 1..MAX_DEPTH {
            let depth_of = |(group, own): (&Group, &usize)| {
                group.parents.iter().map(|parent| depths[*parent] + 1).fold(*own, usize::max)
            };
            let deeper: Vec<_> = self.groups.iter().zip(&depths).map(depth_of).collect();
            if deeper == depths {
                break;
            }
            depths = deeper;
        }
        let groups = self.groups.iter().zip(depths);
        groups.map(|(group, depth)| (depth, group.priority(), group.name.as_str())).collect()
    }
}

impl Group {
    /// It counts only in the inventory itself, not in `group_vars`.
    fn priority(&self) -> i64 {
        let entry =
            self.variables.entries.iter().rfind(|entry| entry.key == "ansible_group_priority");
        entry.and_then(|entry| entry.value.scalar_text()?.parse().ok()).unwrap_or(1)
    }
}
