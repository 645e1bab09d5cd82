//! The settings on which the nodes of one fleet differ from one another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use super::side::{Member, Side};
use crate::analysis::effective;
use crate::analysis::meaning::Meaning;
use crate::analysis::setting::{SettingPath, SourceLine, has_field};
use crate::kubelet::catalog::{Field, GateSpec};
use crate::kubelet::{self, Config, Typed};
use crate::lint::NodeSummary;
use crate::{parallel, sort};

pub struct Spread {
    /// The hosts of each member.
    names: Vec<Vec<String>>,
    /// The nodes' versions, as far as they are known.
    pub versions: Vec<Variant>,
    pub settings: Vec<Divergence>,
    /// Those that are unknown on some node, and the same on the others.
    pub unknown: Vec<SettingPath>,
}

pub struct Divergence {
    pub path: SettingPath,
    /// Two or more, the commonest first.
    pub variants: Vec<Variant>,
    /// The nodes on which the value is unknown.
    pub unknown: Group,
}

/// One value, and the nodes that have it.
#[derive(Default, Clone)]
pub struct Variant {
    /// Null if unset. Secrets are masked.
    pub value: Value,
    pub nodes: Group,
    /// Empty for a default.
    pub sources: BTreeSet<SourceLine>,
}

/// Some members, by index. Each node may have a key of its own, so the long list of those that
/// lack a key is kept once for all keys.
#[derive(Default, Clone)]
pub struct Group {
    own: Vec<usize>,
    /// Both in order.
    shared: Arc<[usize]>,
    except: Vec<usize>,
    /// How many hosts they stand for.
    pub count: usize,
}

/// The value is unknown on the nodes under `None`.
type Variants = BTreeMap<Option<Meaning>, Variant>;

impl Spread {
    pub fn nodes(&self) -> impl Iterator<Item = &String> {
        self.names.iter().flatten()
    }

    pub fn names_in<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a String> {
        let shared = group.shared.iter().filter(|at| group.except.binary_search(at).is_err());
        group.own.iter().chain(shared).flat_map(|at| &self.names[*at])
    }
}

pub fn spread(side: &Side) -> Spread {
    let hosts = side.hosts();
    let mut names = vec![Vec::new(); side.members.len()];
    for (host, name) in hosts.iter().zip(side.unique_names(&hosts)) {
        names[host.member].push(name);
    }
    let resolved = parallel::map(&side.members, |Member { node, options, .. }| {
        let summary = NodeSummary::of(node, options);
        let config = kubelet::resolve(node, summary.target, options.size, &mut Vec::new());
        (config, (!summary.is_version_unknown()).then_some(summary.target.version))
    });
    let mut versions: BTreeMap<_, Variant> = BTreeMap::new();
    for (at, (_, version)) in resolved.iter().enumerate() {
        if let Some(version) = version {
            let variant = versions.entry(*version).or_default();
            variant.value = version.to_string().into();
            variant.nodes.own.push(at);
            variant.nodes.count += names[at].len();
        }
    }
    let configs: Vec<_> = resolved.iter().map(|(config, _)| config).collect();
    let (paths, fleet) =
        (SettingPath::all_of(&configs), Fleet { configs: &configs, names: &names });
    let fields = BTreeSet::from_iter(paths.iter().filter_map(|path| Some(free_key(path)?.0)));
    let maps: BTreeMap<_, _> = fields.into_iter().map(|field| (field, fleet.keys(field))).collect();
    let divergences = parallel::filter_map(&paths, |path| {
        let variants = match free_key(path) {
            Some((field, key)) => fleet.of_key(path, key, &maps[&field]),
            None => fleet.observe(path, 0..configs.len(), Variants::new()),
        };
        divergence(path, variants)
    });
    let (settings, alike): (Vec<_>, Vec<_>) =
        divergences.into_iter().partition(|divergence| divergence.variants.len() > 1);
    Spread {
        versions: commonest_first(versions.into_values()),
        settings,
        unknown: alike.into_iter().map(|divergence| divergence.path).collect(),
        names,
    }
}

/// A key that means the same wherever it is missing, as a known gate does not.
fn free_key(path: &SettingPath) -> Option<(Field, &str)> {
    let SettingPath::Field(field, Some(key)) = path else { return None };
    (*field != Field::FeatureGates || GateSpec::find(key).is_none()).then_some((*field, key))
}

struct Fleet<'a> {
    configs: &'a [&'a Config<'a>],
    names: &'a [Vec<String>],
}

/// One map, on all nodes.
struct Keys {
    holders: HashMap<String, Vec<usize>>,
    /// What a key comes to that no node has.
    absent: Variants,
}

impl Fleet<'_> {
    /// Adds those of some members whose release has the setting.
    fn observe(
        &self,
        path: &SettingPath,
        members: impl Iterator<Item = usize>,
        mut variants: Variants,
    ) -> Variants {
        for (at, config) in members.map(|at| (at, self.configs[at])) {
            if !matches!(path, SettingPath::Field(field, _) if !has_field(config, *field)) {
                let observed = path.observe(config);
                let variant = variants.entry(observed.meaning.clone()).or_default();
                if variant.nodes.count == 0 {
                    variant.value = observed.masked(path);
                }
                variant.nodes.own.push(at);
                variant.nodes.count += self.names[at].len();
                variant.sources.extend(observed.written().map(SourceLine::of));
            }
        }
        variants
    }

    fn keys(&self, field: Field) -> Keys {
        let mut holders: HashMap<_, Vec<usize>> = HashMap::default();
        for (at, config) in self.configs.iter().enumerate() {
            if let Some(Typed::Map(map)) =
                effective::setting(config, field).as_deref().map(|setting| &setting.value)
            {
                for key in BTreeSet::from_iter(map.pairs.iter().map(|pair| pair.key.to_string())) {
                    holders.entry(key).or_default().push(at);
                }
            }
        }
        let nobodys = SettingPath::Field(field, Some("\0".into()));
        let mut absent = self.observe(&nobodys, 0..self.configs.len(), Variants::new());
        for variant in absent.values_mut() {
            variant.nodes.shared = std::mem::take(&mut variant.nodes.own).into();
            variant.sources.clear();
        }
        Keys { holders, absent }
    }

    fn of_key(&self, path: &SettingPath, key: &str, keys: &Keys) -> Variants {
        let holders = keys.holders.get(key).map_or(&[][..], Vec::as_slice);
        let mut variants = keys.absent.clone();
        for Variant { nodes, .. } in variants.values_mut() {
            nodes.except = holders.to_vec();
            nodes.except.retain(|at| nodes.shared.binary_search(at).is_ok());
            nodes.count -= nodes.except.iter().map(|at| self.names[*at].len()).sum::<usize>();
        }
        variants.retain(|_, variant| variant.nodes.count > 0);
        self.observe(path, holders.iter().copied(), variants)
    }
}

/// None if the value is known to be the same on all nodes.
fn divergence(path: &SettingPath, mut variants: Variants) -> Option<Divergence> {
    let unknown = variants.remove(&None).unwrap_or_default().nodes;
    (variants.len() > 1 || unknown.count > 0).then(|| Divergence {
        path: path.clone(),
        variants: commonest_first(variants.into_values()),
        unknown,
    })
}

fn commonest_first(variants: impl Iterator<Item = Variant>) -> Vec<Variant> {
    let mut variants: Vec<_> = variants.collect();
    sort::by_key(&mut variants, |variant| std::cmp::Reverse(variant.nodes.count));
    variants
}
