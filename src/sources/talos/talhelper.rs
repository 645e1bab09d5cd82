//! talhelper's `talconfig.yaml`, which says which patches each node gets.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::kubelet;
use super::machine::{LABELS, Role, TAINTS};
use super::patches;
use crate::artifacts::{Content, Selected, syntax_error};
use crate::facts;
use crate::files::display_name;
use crate::files::path::parent;
use crate::kubelet::Node;
use crate::sources::installer::{self, node_name};
use crate::sources::{Context, Found};
use crate::syntax::{Entry, Value};

pub const NAME: &str = "talconfig.y";

/// Adds to `used` the places of the patch files that it reads.
pub fn read(config: &Selected, context: &Context, used: &mut HashSet<String>, found: &mut Found) {
    let (file, Content::Data(parsed)) = (config.artifact.file(), config.artifact.content()) else {
        return;
    };
    if parsed.is_certain && file.text.contains("kubelet") {
        found.findings.extend(parsed.error.clone().map(syntax_error));
    }
    for cluster in &parsed.documents {
        let mut reader = Patches { config, context, used, read: HashMap::default() };
        let version = cluster.get("kubernetesVersion").and_then(facts::version);
        let nodes = machines(cluster).into_iter().filter_map(|(name, role, owners)| {
            let lists = owners
                .iter()
                .flat_map(|it| ["patches", "configPatches", "extraPatches"].map(|key| it.get(key)));
            let mut read = Vec::new();
            for list in lists.flatten() {
                read.extend(list.is_unknown().then_some(None));
                read.extend(list.items().iter().map(|patch| reader.sections(patch)));
            }
            let is_whole = read.iter().all(Option::is_some);
            // A node's own labels and taints take the place of its role's.
            let own = [LABELS, TAINTS]
                .map(|key| owners.iter().rev().find_map(|it| it.entry(key).cloned()));
            let sections: Vec<_> =
                read.into_iter().flatten().flatten().chain(own.into_iter().flatten()).collect();
            let node = kubelet::node(&sections, Some(role), is_whole)?;
            Some(Node {
                names: vec![name],
                version: node.version.or_else(|| version.clone()),
                context: vec![file.clone()],
                ..node
            })
        });
        found.nodes.extend(installer::within_limit(nodes, context));
    }
}

/// Each node's name and role, and the maps whose patches it gets. The cluster's come last.
fn machines(cluster: &Value) -> Vec<(String, Role, Vec<&Value>)> {
    let of_role = |role| match role {
        Role::ControlPlane => cluster.get("controlPlane"),
        Role::Worker => cluster.get("worker"),
    };
    let nodes = cluster.get("nodes").map_or(&[][..], Value::items);
    let is_on = |node: &Value, key| node.get(key).and_then(Value::as_bool) == Some(true);
    let mut machines = Vec::new();
    for node in nodes {
        let role = if is_on(node, "controlPlane") { Role::ControlPlane } else { Role::Worker };
        let shared = of_role(role).filter(|_| !is_on(node, "overridePatches"));
        let owners = [shared, Some(node), Some(cluster)].into_iter().flatten().collect();
        machines.push((node_name(node, "hostname"), role, owners));
    }
    if nodes.is_empty() {
        for (name, role) in [("controlPlane", Role::ControlPlane), ("worker", Role::Worker)] {
            machines.push((
                name.into(),
                role,
                of_role(role).into_iter().chain([cluster]).collect(),
            ));
        }
    }
    machines
}

struct Patches<'a, 's> {
    config: &'s Selected<'a>,
    context: &'s Context<'s>,
    used: &'s mut HashSet<String>,
    /// By where the patch is listed, since many nodes share it.
    read: HashMap<usize, Option<Vec<Entry>>>,
}

impl<'a> Patches<'a, '_> {
    /// `None` if the patch cannot be seen.
    fn sections(&mut self, patch: &'a Value) -> Option<Vec<Entry>> {
        let place = patch.span.range().start;
        if !self.read.contains_key(&place) {
            let sections = self.find(patch);
            self.read.insert(place, sections);
        }
        self.read.get(&place)?.clone()
    }

    fn find(&mut self, patch: &'a Value) -> Option<Vec<Entry>> {
        let sections = |all: Vec<Selected>| {
            all.iter().filter_map(Selected::value).flat_map(patches::sections).collect()
        };
        let Some(path) = patch.as_text().and_then(|text| text.strip_prefix('@')) else {
            let is_hidden =
                patch.is_unknown() && patch.as_text().is_none_or(|it| !it.contains(':'));
            return (!is_hidden).then(|| sections(self.config.within(patch, &[patches::SELECTOR])));
        };
        let folder = Path::new(parent(&self.config.artifact.file().place));
        let place = display_name(&self.context.files.follow(&folder.join(path.trim()))?);
        let Some(file) = self.context.artifact(&place) else { return Some(Vec::new()) };
        self.used.insert(place);
        let is_hidden = |document: &Value| document.is_unknown() || document.get("sops").is_some();
        let is_seen =
            !file.text.contains("ubelet") || !file.parsed().documents.iter().any(is_hidden);
        is_seen.then(|| sections(Selected::in_file(file, &[patches::SELECTOR])))
    }
}
