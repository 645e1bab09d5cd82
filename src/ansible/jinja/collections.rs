//! Filters and methods of lists and maps. Each member keeps its place.

use std::cmp::Ordering;

use super::arguments::Arguments;
use super::python;
use crate::sort;
use crate::syntax::{Data, Entry, Text, Value};

/// Comparing each item with each other is for no more than this many.
const MAX_COMPARED: usize = 500;

/// A map with further entries. A key that it has keeps its position.
pub(super) fn updated(map: &Value, later: impl IntoIterator<Item = Entry>) -> Value {
    let mut entries = python::entries(map);
    for entry in later {
        match entries.iter_mut().find(|known| known.key == entry.key && !entry.key.has_hole()) {
            Some(known) => *known = entry,
            None => entries.push(entry),
        }
    }
    Value::map(entries, &map.span)
}

/// What two values have in common, one of which a variable has. The rest is `unknown`.
pub fn either(one: &Value, other: &Value, unknown: &Value) -> Value {
    let is_same = |one: &Value, other: &Value| {
        python::are_alike(one, other, &|one, other| python::printed(one) == python::printed(other))
    };
    match (&one.data, &other.data) {
        _ if is_same(one, other) => one.clone(),
        (Data::List(items), Data::List(others)) => {
            let shared =
                items.iter().zip(others.iter()).take_while(|(one, other)| is_same(one, other));
            Value::list(shared.map(|(item, _)| item).chain([unknown]).cloned(), &one.span)
        }
        (Data::Map(_), Data::Map(_)) => {
            let shared = python::entries(one).into_iter().filter_map(|entry| {
                Some(Entry {
                    value: either(&entry.value, other.get(&entry.key)?, unknown),
                    ..entry
                })
            });
            let shared: Vec<_> = shared.collect();
            let is_all = [one, other].iter().all(|map| python::entries(map).len() == shared.len());
            let start =
                if is_all { Value::map([], &one.span) } else { unseen_map(unknown.clone()) };
            updated(&start, shared)
        }
        (Data::String(text), Data::String(longer))
            if longer.strip_prefix(text.as_str()).is_some_and(|rest| rest.starts_with(' ')) =>
        {
            let rest = [Text::derived(" ", &unknown.span), Text::hole(&unknown.span)];
            Value::string(Text::concat([text.clone()].into_iter().chain(rest), &one.span))
        }
        _ => unknown.clone(),
    }
}

/// A map that may have any entries.
pub(super) fn unseen_map(unknown: Value) -> Value {
    let location = unknown.span.clone();
    Value::map([Entry::new(Text::hole(&location), unknown)], &location)
}

pub(super) fn of_pairs(pairs: &Value) -> Option<Value> {
    let entry = |pair: &Value| match pair.items() {
        [key, value] => Some(Entry::new(python::text(key), value.clone())),
        _ => None,
    };
    let entries = python::items(pairs)?.iter().map(entry).collect::<Option<Vec<_>>>()?;
    Some(updated(&Value::map([], &pairs.span), entries))
}

/// A value after one of the methods that change it.
pub(super) fn changed(value: &Value, method: &str, arguments: &Arguments) -> Option<Value> {
    let longer =
        |more: Vec<Value>| Some(Value::list([value.items().to_vec(), more].concat(), &value.span));
    match (method, &value.data, arguments.positional.as_slice()) {
        ("append", Data::List(_), [item]) => longer(vec![item.clone()]),
        ("extend", Data::List(_), [items]) => longer(python::items(items)?),
        ("update", Data::Map(_), [later @ Value { data: Data::Map(_), .. }]) => {
            Some(updated(value, python::entries(later)))
        }
        ("update", Data::Map(_), []) => Some(updated(value, arguments.named.clone())),
        _ => None,
    }
}

pub(super) fn method(value: &Value, name: &str) -> Option<Value> {
    let members: fn(Entry) -> Value = match (name, &value.data) {
        ("copy", Data::Map(_) | Data::List(_)) => return Some(value.clone()),
        ("items", Data::Map(_)) => pair,
        ("keys", Data::Map(_)) => |entry| Value::string(entry.key),
        ("values", Data::Map(_)) => |entry| entry.value,
        _ => return None,
    };
    Some(Value::list(python::entries(value).into_iter().map(members), &value.span))
}

fn pair(entry: Entry) -> Value {
    let location = entry.key.span();
    Value::list([Value::string(entry.key), entry.value], &location)
}

pub(super) fn filter(value: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
    let location = &value.span;
    let list = |items: Vec<Value>| Some(Value::list(items, location));
    let counted = || python::items(value).filter(|_| !python::is_open(value));
    let other = || arguments.positional.first().filter(|other| matches!(other.data, Data::List(_)));
    let has_no_options = arguments.are_among(&[]);
    match name {
        "list" => list(python::items(value)?),
        "length" | "count" => Some(Value::derived(Data::Int(counted()?.len() as i128), location)),
        "first" => counted()?.into_iter().next(),
        "last" => counted()?.pop(),
        "reverse" => python::slice(value, [None, None, Some(-1)]),
        "items" => method(value, name),
        "dictsort" if has_no_options => {
            let mut entries = python::entries(value);
            sort::by_key(&mut entries, |entry| entry.key.to_lowercase());
            method(&Value::map(entries, location), "items")
                .filter(|_| matches!(value.data, Data::Map(_)))
        }
        "dict2items" if has_no_options && matches!(value.data, Data::Map(_)) => {
            let item = |Entry { key, value, .. }| {
                let location = key.span();
                let named = |name, value| Entry::new(Text::derived(name, &location), value);
                Value::map([named("key", Value::string(key)), named("value", value)], &location)
            };
            list(python::entries(value).into_iter().map(item).collect())
        }
        "items2dict" => {
            let member = |index, option, usual: &str, item: &Value| {
                item.get(arguments.word(index, option).map_or(usual, Text::as_str)).cloned()
            };
            let pair = |item: &Value| {
                list(vec![
                    member(0, "key_name", "key", item)?,
                    member(1, "value_name", "value", item)?,
                ])
            };
            of_pairs(&list(counted()?.iter().map(pair).collect::<Option<_>>()?)?)
        }
        "combine" => combine(value, arguments),
        "flatten" if arguments.are_among(&["levels"]) => {
            let levels = arguments.get(0, "levels").map_or(Some(i128::MAX), python::integer)?;
            list(flattened(&python::items(value)?, levels))
        }
        "zip" if arguments.are_among(&["other"]) && !python::is_open(other()?) => {
            let pairs = counted()?.into_iter().zip(other()?.items());
            list(pairs.map(|(one, other)| Value::list([one, other.clone()], location)).collect())
        }
        "sort" if arguments.are_among(&["reverse"]) => {
            let mut items = sorted(counted()?)?;
            if arguments.switch(0, "reverse")? {
                items.reverse();
            }
            list(items)
        }
        "min" | "max" if has_no_options => {
            let mut items = sorted(counted()?)?;
            if name == "min" { items.into_iter().next() } else { items.pop() }
        }
        "sum" if has_no_options => {
            let total = counted()?
                .iter()
                .try_fold(0_i128, |sum, item| sum.checked_add(python::integer(item)?));
            Some(Value::derived(Data::Int(total?), location))
        }
        "unique" if has_no_options => list(distinct(python::items(value)?, folded)?),
        "union" => list(distinct(
            [python::items(value)?, other()?.items().to_vec()].concat(),
            Value::clone,
        )?),
        "difference" | "intersect" => {
            let mut kept = Vec::new();
            for item in distinct(python::items(value)?, Value::clone)? {
                kept.extend(
                    (python::contains(other()?, &item)? == (name == "intersect")).then_some(item),
                );
            }
            list(kept)
        }
        _ => None,
    }
}

/// Jinja sorts and tells strings apart whatever their case.
fn folded(value: &Value) -> Value {
    let lower = |text: &Text| Value::string(Text::derived(text.to_lowercase(), &value.span));
    value.as_text().map_or_else(|| value.clone(), lower)
}

fn sorted(items: Vec<Value>) -> Option<Vec<Value>> {
    let is_scalar = |item: &Value| item.items().is_empty();
    let mut keyed: Vec<_> = items.into_iter().map(|item| (folded(&item), item)).collect();
    keyed
        .iter()
        .all(|(key, _)| is_scalar(key) && python::order(key, &keyed[0].0).is_some())
        .then_some(())?;
    sort::by(&mut keyed, |(one, _), (other, _)| {
        python::order(one, other).unwrap_or(Ordering::Equal)
    });
    Some(keyed.into_iter().map(|(_, item)| item).collect())
}

/// An unknown item is kept.
fn distinct(items: Vec<Value>, key: fn(&Value) -> Value) -> Option<Vec<Value>> {
    let keys: Vec<_> = items.iter().map(key).collect();
    let is_first = |index: usize| {
        !keys[..index]
            .iter()
            .any(|earlier_key| python::equal(earlier_key, &keys[index]) == Some(true))
    };
    let kept = items.into_iter().enumerate().filter(|(index, _)| is_first(*index));
    (keys.len() <= MAX_COMPARED).then(|| kept.map(|(_, item)| item).collect())
}

pub fn flattened(items: &[Value], levels: i128) -> Vec<Value> {
    let members = |item: &Value| match &item.data {
        Data::List(inner) if levels > 0 => flattened(inner, levels - 1),
        Data::Null => Vec::new(),
        _ => vec![item.clone()],
    };
    items.iter().flat_map(members).collect()
}

fn combine(first: &Value, arguments: &Arguments) -> Option<Value> {
    let is_recursive = arguments.named("recursive").map_or(Some(false), python::truth)?;
    let lists =
        arguments.named("list_merge").map_or(Some("replace"), |mode| Some(python::word(mode)?))?;
    let maps = flattened(&[std::slice::from_ref(first), &arguments.positional].concat(), 1);
    let start = Value::map([], &first.span);
    maps.iter().try_fold(start, |earlier, later| merged(&earlier, later, is_recursive, lists))
}

fn merged(earlier: &Value, later: &Value, is_recursive: bool, lists: &str) -> Option<Value> {
    // An unknown key could replace any other.
    if !matches!(later.data, Data::Map(_))
        || python::is_open(later) && !earlier.entries().is_empty()
    {
        return None;
    }
    let entry = |entry: Entry| {
        let unseen = || {
            earlier.entries().iter().find(|entry| entry.key.has_hole()).map(|entry| &entry.value)
        };
        let Some(old) = earlier.get(&entry.key).or_else(unseen) else { return Some(entry) };
        let value = match (&old.data, &entry.value.data) {
            (Data::Map(_), Data::Map(_)) if is_recursive => merged(old, &entry.value, true, lists)?,
            (Data::Unknown, Data::Map(_)) if is_recursive => {
                merged(&unseen_map(old.clone()), &entry.value, true, lists)?
            }
            (Data::Unknown, Data::List(_)) if lists != "replace" => old.clone(),
            (Data::List(old), Data::List(new)) if lists != "replace" => {
                let is_kept = |item: &&Value| {
                    !lists.ends_with("_rp") || python::contains(&entry.value, item) != Some(true)
                };
                let (old, new) =
                    (Vec::from_iter(old.iter().filter(is_kept).cloned()), new.to_vec());
                let parts = match lists.trim_end_matches("_rp") {
                    "keep" => [old, Vec::new()],
                    "append" => [old, new],
                    "prepend" => [new, old],
                    _ => return None,
                };
                Value::list(parts.concat(), &entry.value.span)
            }
            _ => return Some(entry),
        };
        Some(Entry { value, ..entry })
    };
    Some(updated(
        earlier,
        python::entries(later).into_iter().map(entry).collect::<Option<Vec<_>>>()?,
    ))
}
