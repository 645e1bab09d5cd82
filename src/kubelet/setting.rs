//! A setting is the typed value of a field or a flag, with the origin that says who wrote it and
//! where.

use serde_json::json;

use foldhash::{HashMap, HashMapExt};

use super::catalog::{FlagSpec, Type};
use super::{Notation, Origin};
use crate::syntax::{Span, Text};
use crate::values::{Duration, Quantity};

#[derive(Debug, Clone)]
pub struct Setting {
    pub value: Typed,
    pub origin: Origin,
}

/// One use of a flag.
#[derive(Debug, Clone)]
pub struct FlagUse {
    pub spec: &'static FlagSpec,
    /// For a list or a map, this use's items together with those of the uses before it.
    pub value: Typed,
    /// This use's value as it was given. None for a bare boolean.
    pub text: Option<Text>,
    pub origin: Origin,
    /// The name and the value.
    pub span: Span,
    /// Which of the node's arguments it takes up.
    pub args: std::ops::Range<usize>,
}

#[derive(Debug, Clone)]
pub enum Typed {
    /// A section that is there, which matters for those that are optional, such as `tracing`.
    Section,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Never has a hole.
    String(Text),
    Duration(Duration),
    Quantity(Quantity),
    List(List),
    /// Feature gates have the values `true` and `false`. Headers and `vmodule` may repeat a key.
    Map(Map),
    Taints(Vec<Taint>),
    MemoryReservations(Vec<MemoryReservation>),
    ShutdownPriorities(Vec<ShutdownPriority>),
    /// A template's hole, or a value whose fault has been reported.
    Unknown,
}

#[derive(Debug, Clone, Default)]
pub struct List {
    pub items: Vec<Item>,
    /// There may be more items than can be seen.
    pub open: bool,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub text: Text,
    /// As written, quotes included.
    pub span: Span,
}

#[derive(Debug, Clone, Default)]
pub struct Map {
    pub pairs: Vec<Pair>,
    /// There may be more keys than can be seen.
    pub open: bool,
}

#[derive(Debug, Clone)]
pub struct Pair {
    pub key: Text,
    /// None if unknown.
    pub value: Option<Text>,
    /// Of this pair alone, as the pairs of one map may come from several layers.
    pub origin: Origin,
}

#[derive(Debug, Clone)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Text,
    /// Where `timeAdded` is given, which only the API server may set.
    pub time_added: Option<Span>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct MemoryReservation {
    pub numa_node: i64,
    pub limits: Vec<(Text, Quantity)>,
}

#[derive(Debug, Clone)]
pub struct ShutdownPriority {
    pub priority: i64,
    pub seconds: i64,
}

impl Setting {
    /// Whether a plan marks any part of it as sensitive. The parts may come from several places.
    pub fn is_sensitive(&self) -> bool {
        self.origin.value.is_sensitive()
            || match &self.value {
                Typed::List(list) => list.items.iter().any(|item| item.span.is_sensitive()),
                Typed::Map(map) => map.pairs.iter().any(|pair| pair.origin.value.is_sensitive()),
                Typed::Taints(taints) => taints.iter().any(|taint| taint.span.is_sensitive()),
                _ => false,
            }
    }
}

impl Pair {
    /// For a finding's `field`, such as `kubeReserved.cpu`.
    pub fn path(&self) -> String {
        match (self.origin.field, self.origin.notation) {
            (None, Notation::Flag) => self.origin.path(),
            _ => format!("{}.{}", self.origin.path(), self.key),
        }
    }
}

impl List {
    pub fn find(&self, text: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.text == text)
    }
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Pair> {
        self.pairs.iter().rfind(|pair| pair.key == key)
    }

    /// Whether the key is certainly absent.
    pub fn lacks(&self, key: &str) -> bool {
        !self.open && self.get(key).is_none()
    }

    /// Keeps the last pair of each key, and returns the others, each with the one that followed it.
    pub(super) fn drop_repeats(&mut self) -> Vec<(Pair, Pair)> {
        let repeats = repeats(&self.pairs, |pair| &pair.key);
        if repeats.is_empty() {
            return Vec::new();
        }
        let mut winners = vec![None; self.pairs.len()];
        for (earlier, later) in repeats {
            winners[earlier] = Some(self.pairs[later].clone());
        }
        let mut lost = Vec::new();
        for (pair, winner) in std::mem::take(&mut self.pairs).into_iter().zip(winners) {
            match winner {
                Some(winner) => lost.push((pair, winner)),
                None => self.pairs.push(pair),
            }
        }
        lost
    }
}

/// The index of each key that comes again, with the index of that next one.
pub(super) fn repeats<T>(items: &[T], key: fn(&T) -> &Text) -> Vec<(usize, usize)> {
    const WORTH_A_TABLE: usize = 8;
    let keys = items.iter().map(key).enumerate();
    if items.len() < WORTH_A_TABLE {
        let earlier = |at: usize, wanted| items[..at].iter().rposition(|item| key(item) == wanted);
        return keys.filter_map(|(at, key)| Some((earlier(at, key)?, at))).collect();
    }
    let mut last = HashMap::with_capacity(items.len());
    keys.filter_map(|(at, key)| Some((last.insert(key.as_str(), at)?, at))).collect()
}

impl Typed {
    /// Go's zero value, or an empty collection.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Section | Self::Unknown => false,
            Self::Bool(value) => !value,
            Self::Int(value) => *value == 0,
            Self::Float(value) => *value == 0.0,
            Self::String(text) => text.is_empty(),
            Self::Duration(duration) => duration.0 == 0,
            Self::Quantity(quantity) => quantity.is_zero(),
            Self::List(list) => list.items.is_empty() && !list.open,
            Self::Map(map) => map.pairs.is_empty() && !map.open,
            Self::Taints(taints) => taints.is_empty(),
            Self::MemoryReservations(reservations) => reservations.is_empty(),
            Self::ShutdownPriorities(priorities) => priorities.is_empty(),
        }
    }

    /// A cheap test that holds only if two values would be written alike.
    pub fn is_evidently(&self, other: &Self) -> bool {
        let same_pair =
            |(one, other): (&Pair, &Pair)| one.key == other.key && one.value == other.value;
        match (self, other) {
            (Self::Section, Self::Section) => true,
            (Self::Bool(one), Self::Bool(other)) => one == other,
            (Self::Int(one), Self::Int(other)) => one == other,
            (Self::Float(one), Self::Float(other)) => one == other,
            (Self::String(one), Self::String(other)) => one == other,
            (Self::Duration(one), Self::Duration(other)) => one.0 == other.0,
            (Self::List(one), Self::List(other)) => one
                .items
                .iter()
                .map(|item| &item.text)
                .eq(other.items.iter().map(|item| &item.text)),
            (Self::Map(one), Self::Map(other)) => {
                one.pairs.len() == other.pairs.len()
                    && one.pairs.iter().zip(&other.pairs).all(same_pair)
            }
            _ => false,
        }
    }

    /// Whether all of the value is known.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::List(list) => !list.open,
            Self::Map(map) => !map.open && map.pairs.iter().all(|pair| pair.value.is_some()),
            _ => true,
        }
    }

    /// As a config file of that type would have it. What is unknown is null.
    pub fn to_json(&self, kind: Type) -> serde_json::Value {
        match self {
            Self::Unknown => serde_json::Value::Null,
            Self::Section => json!({}),
            Self::Bool(value) => json!(value),
            Self::Int(value) => json!(value),
            Self::Float(value) => json!(value),
            Self::String(text) => json!(text.as_str()),
            Self::Duration(duration) if kind == Type::Nanoseconds => json!(duration.0),
            Self::Duration(duration) => json!(duration.to_string()),
            Self::Quantity(quantity) => json!(quantity.to_string()),
            Self::List(list) if kind == Type::Int32List => list.items.iter().map(|item| item.text.parse::<i32>().ok()).collect(),
            Self::List(list) => list.items.iter().map(|item| item.text.as_str()).collect(),
            Self::Map(map) => map_to_json(map, kind),
            Self::Taints(taints) => taints.iter().map(taint_to_json).collect(),
            Self::MemoryReservations(reservations) => reservations.iter().map(reservation_to_json).collect(),
            Self::ShutdownPriorities(priorities) => priorities
                .iter()
                .map(|priority| json!({"priority": priority.priority, "shutdownGracePeriodSeconds": priority.seconds}))
                .collect(),
        }
    }
}

fn map_to_json(map: &Map, kind: Type) -> serde_json::Value {
    if kind == Type::VModule {
        let level = |pair: &Pair| pair.value.as_ref().and_then(|level| level.parse::<u32>().ok());
        let item =
            |pair: &Pair| json!({"filePattern": pair.key.as_str(), "verbosity": level(pair)});
        return map.pairs.iter().map(item).collect();
    }
    let mut object = serde_json::Map::new();
    for pair in &map.pairs {
        let value = pair.value.as_ref().map(Text::as_str);
        let slot = object.entry(pair.key.as_str()).or_insert(json!([]));
        match (kind, slot.as_array_mut()) {
            (Type::HeaderMap, Some(values)) => values.push(json!(value)),
            (Type::BoolMap, _) => *slot = json!(value.map(|value| value == "true")),
            _ => *slot = json!(value),
        }
    }
    object.sort_keys();
    object.into()
}

fn taint_to_json(taint: &Taint) -> serde_json::Value {
    let parts = [("key", &taint.key), ("value", &taint.value), ("effect", &taint.effect)];
    let printed = parts.into_iter().filter(|(name, text)| *name != "value" || !text.is_empty());
    printed.map(|(name, text)| (name, text.as_str())).collect()
}

fn reservation_to_json(reservation: &MemoryReservation) -> serde_json::Value {
    let limits =
        reservation.limits.iter().map(|(name, amount)| (name.as_str(), amount.to_string()));
    json!({"numaNode": reservation.numa_node, "limits": limits.collect::<serde_json::Value>()})
}
