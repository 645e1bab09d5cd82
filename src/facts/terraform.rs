//! The versions of a Terraform or Packer module, with `var.` and `local.` followed to their values.

use foldhash::HashMap;

use super::statement::{Family, Statement, canonical, names_version};
use super::text::{last_name, numbers};
use crate::kubelet::Stated;
use crate::syntax::{Entry, Span, Text, Value, hcl};

const MAX_REFERENCES: usize = 8;

/// Resources whose `version` is that of Kubernetes.
const CLUSTERS: [&str; 4] = [
    "aws_eks_cluster",
    "aws_eks_node_group",
    "google_container_node_pool",
    "digitalocean_kubernetes_cluster",
];

/// `files` are those of one folder.
pub(super) fn statements(files: &[Text]) -> Vec<Statement> {
    let bodies: Vec<_> = files.iter().flat_map(relevant_blocks).collect();
    let mut module = Module::default();
    for body in &bodies {
        let is_values = is_values(&body.span);
        body.entries().iter().for_each(|entry| module.define(entry, is_values));
    }
    let mut found = Vec::new();
    for body in &bodies {
        module.collect(body, "", &mut found);
    }
    found
}

/// Parsing is slow, and only a block that gives a name a number or a reference can lead to a version.
fn relevant_blocks(text: &Text) -> Vec<Value> {
    let is_relevant = |block: &&str| {
        let has_value = numbers(block.as_bytes()).next().is_some()
            || block.contains("var.")
            || block.contains("local.");
        has_value && (block.contains("variable") || block.contains("locals") || sets_version(block))
    };
    let whole = || hcl::parse(text).into_iter().collect();
    if is_values(&text.span()) {
        return whole();
    }
    let blocks = text.split_inclusive("\n}\n").filter(is_relevant);
    // Such a brace may also stand in a here-document.
    let parsed: Result<_, _> = blocks.map(|block| hcl::parse(&text.part(block))).collect();
    parsed.unwrap_or_else(|_| whole())
}

fn sets_version(block: &str) -> bool {
    let mut keys = block.split(['=', ':']).map(last_name);
    keys.any(|key| names_version(&canonical(key))) || CLUSTERS.iter().any(|it| block.contains(it))
}

fn is_values(place: &Span) -> bool {
    let name = &place.file.place;
    name.ends_with(".tfvars") || name.contains(".pkrvars.")
}

#[derive(Default)]
struct Module<'a> {
    /// By `var.NAME` or `local.NAME`, each with whether it is a default.
    values: HashMap<String, Vec<(&'a Value, bool)>>,
}

impl<'a> Module<'a> {
    fn define(&mut self, Entry { key, value, .. }: &'a Entry, is_values: bool) {
        let mut add = |name: String, value, is_default| {
            self.values.entry(name).or_default().push((value, is_default))
        };
        if is_values {
            add(format!("var.{key}"), value, false);
        }
        for inner in value.entries() {
            match (key.as_str(), inner.value.get("default")) {
                ("locals", _) => add(format!("local.{}", inner.key), &inner.value, false),
                ("variable", Some(default)) => add(format!("var.{}", inner.key), default, true),
                _ => {}
            }
        }
    }

    /// `owner` is the type of the resource, or the name of the module, that `value` lies in.
    fn collect(&self, value: &Value, owner: &str, found: &mut Vec<Statement>) {
        value.items().iter().for_each(|item| self.collect(item, owner, found));
        for Entry { key, value: inner, .. } in value.entries() {
            let is_version =
                names_version(&canonical(key)) || *key == "version" && CLUSTERS.contains(&owner);
            let first = found.len();
            match (key.as_str(), inner.entries()) {
                ("resource" | "module", [block]) if owner.is_empty() => {
                    let named = block.value.entries().first().filter(|_| *key == "resource");
                    self.collect(named.map_or(&block.value, |it| &it.value), &block.key, found);
                }
                ("variable", [variable]) if names_version(&canonical(&variable.key)) => {
                    self.follow(&format!("var.{}", variable.key), 0, found);
                    found[first..]
                        .iter_mut()
                        .for_each(|it| it.family = it.family.or(Family::named_in(&variable.key)));
                }
                ("output", _) => {}
                (_, []) if is_version => {
                    self.resolve(key, inner, false, 0, found);
                    for statement in &mut found[first..] {
                        statement.used_at = key.span();
                        statement.family =
                            statement.family.or(Family::named_in(&format!("{owner} {key}")));
                    }
                }
                _ => self.collect(inner, owner, found),
            }
        }
    }

    fn resolve(
        &self,
        name: &str,
        value: &Value,
        is_default: bool,
        depth: usize,
        found: &mut Vec<Statement>,
    ) {
        let text = value.as_text().cloned().unwrap_or_else(|| Text::verbatim(value.span.clone()));
        if numbers(text.as_bytes()).next().is_some_and(|range| range.start == 0) {
            found.extend(Stated::parse(&text).map(|version| Statement {
                used_at: version.span.clone(),
                version,
                name: canonical(name),
                is_default,
                is_sample: false,
                family: Family::named_in(&text.replace("k3s", " k3s ").replace("rke2", " rke2 ")),
            }));
        } else {
            let written = value.span.source().trim_matches(['"', '}']);
            self.follow(
                written.trim_start_matches("v${").trim_start_matches("${"),
                depth + 1,
                found,
            );
        }
    }

    /// A value that a `.tfvars` file gives replaces the default.
    fn follow(&self, reference: &str, depth: usize, found: &mut Vec<Statement>) {
        let mut steps = reference.splitn(3, '.');
        let Some((scope, name)) = steps.next().zip(steps.next()).filter(|_| depth < MAX_REFERENCES)
        else {
            return;
        };
        let path = steps.next();
        let values = self.values.get(&format!("{scope}.{name}")).map_or(&[][..], Vec::as_slice);
        let is_given = values.iter().any(|(_, is_default)| !is_default);
        // A name that is defined many times is an error, and must not cost a search of each.
        let chosen = values.iter().filter(|(_, is_default)| *is_default != is_given);
        for (value, is_default) in chosen.take(if scope == "var" { usize::MAX } else { 1 }) {
            if let Some(value) = path.map_or(Some(*value), |path| value.at(path)) {
                let depth = if scope == "var" { MAX_REFERENCES } else { depth };
                self.resolve(name, value, *is_default, depth, found);
            }
        }
    }
}
