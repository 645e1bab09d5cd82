//! The hosts that a play's `hosts` selects: groups, names and wildcards, with `!`, `&` and subscripts.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use globset::Glob;

use super::Inventory;
use super::jinja::Pattern;
use crate::syntax::{Entry, Span, Text, Value};

/// Each group's hosts, by their index.
pub struct Members<'a> {
    inventory: &'a Inventory,
    groups: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a> Members<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let mut members = vec![Vec::new(); inventory.groups.len()];
        let mut lineages = HashMap::default();
        for (index, host) in inventory.hosts.iter().enumerate() {
            let lineage = lineages
                .entry(host.groups.as_slice())
                .or_insert_with(|| inventory.with_ancestors(host.groups.iter().copied()));
            lineage.iter().for_each(|group| members[*group].push(index));
        }
        let names = inventory.groups.iter().map(|group| group.name.as_str());
        Self { inventory, groups: names.zip(members).collect() }
    }

    pub fn has_any(&self, group: &str) -> bool {
        self.groups.get(group).is_some_and(|hosts| !hosts.is_empty())
    }

    /// The parts of a pattern, each with its `!` or `&`.
    pub fn terms(pattern: &str) -> impl Iterator<Item = &str> {
        let mut is_in_brackets = false;
        let ends_term = move |letter: char| {
            is_in_brackets = letter == '[' || is_in_brackets && letter != ']';
            !is_in_brackets && matches!(letter, ',' | ':' | ' ')
        };
        pattern.split(ends_term).filter(|term| !term.is_empty())
    }

    /// Wherever they stand, additions go first, then intersections and exclusions.
    pub fn select(&self, pattern: &str) -> BTreeSet<usize> {
        let (narrowing, mut adding): (Vec<_>, Vec<_>) =
            Self::terms(pattern).partition(|term| term.starts_with(['!', '&']));
        adding.extend(adding.is_empty().then_some("all"));
        let mut hosts: BTreeSet<_> =
            adding.into_iter().flat_map(|term| self.matching(term)).collect();
        for term in narrowing {
            let named = BTreeSet::from_iter(self.matching(&term[1..]));
            hosts.retain(|host| named.contains(host) == term.starts_with('&'));
        }
        hosts
    }

    fn matching(&self, term: &str) -> Vec<usize> {
        let subscript = term.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        if let Some((name, subscript)) = subscript.filter(|_| !term.starts_with('~')) {
            let hosts = self.matching(name);
            let index = |text: &str, usual: usize| match text.parse::<isize>() {
                Ok(index) => {
                    usize::try_from(index).unwrap_or(hosts.len().saturating_add_signed(index))
                }
                Err(_) => usual,
            };
            let (first, last) = subscript.split_once(':').unwrap_or((subscript, subscript));
            let end = index(last, usize::MAX).saturating_add(1);
            return hosts.iter().copied().take(end).skip(index(first, 0)).collect();
        }
        if let Some(hosts) = self.groups.get(term) {
            return hosts.clone();
        }
        let glob = Glob::new(term).ok().map(|glob| glob.compile_matcher());
        let regex = term.strip_prefix('~').and_then(Pattern::new);
        let fits = |name: &str| match &regex {
            Some(regex) => regex.find(name) == Some(Some(0)),
            None => glob.as_ref().is_some_and(|glob| glob.is_match(name)),
        };
        let by_group =
            self.groups.iter().filter(|(name, _)| fits(name)).flat_map(|(_, hosts)| hosts);
        let by_name = self.inventory.host_names().enumerate().filter(|(_, name)| fits(name));
        by_group.copied().chain(by_name.map(|(index, _)| index)).collect()
    }

    /// The value of `groups`.
    pub(super) fn value(&self, span: &Span) -> Value {
        let text = |name: &str| Text::derived(name, span);
        let entry = |(group, hosts): (&&str, &Vec<usize>)| {
            let names =
                hosts.iter().map(|host| Value::string(text(&self.inventory.hosts[*host].name)));
            Entry::new(text(group), Value::list(names, span))
        };
        Value::map(self.groups.iter().map(entry), span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ansible::Format;

    #[test]
    fn patterns_select_what_they_do_in_ansible() {
        let text = Text::sample("[web]\nw1\nw2\nw3\n[db]\nd1\nw3\n[both:children]\nweb\ndb\n");
        let mut inventory = Inventory::new();
        inventory.read(&text.span().file, Format::Ini).unwrap();
        let names: Vec<_> = inventory.host_names().collect();
        for (pattern, expected) in [
            ("both", "w1 w2 w3 d1"),
            ("!db:web", "w1 w2"),
            ("web,&db", "w3"),
            ("!web", "d1"),
            ("web[0]:web[-1]", "w1 w3"),
            ("web[1:]", "w2 w3"),
            ("d*", "w3 d1"),
            ("~w[12]", "w1 w2"),
            ("other", ""),
        ] {
            let hosts = Members::of(&inventory).select(pattern);
            assert_eq!(Vec::from_iter(hosts.iter().map(|host| names[*host])).join(" "), expected);
        }
    }
}
