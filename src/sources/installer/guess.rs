//! A value that is named for the kubelet, read without the code that passes it on.

use super::args::{any_flags, flag_words, undashed_flags, unless_placeholder};
use super::object::{except, literal, map_values};
use super::values::{as_string, assign, coerced};
use crate::artifacts::config::has_kubelet_fields;
use crate::kubelet::catalog::{Field, FlagSpec, Type};
use crate::kubelet::{Arg, Document};
use crate::syntax::{Data, Entry, Text, Value};

/// The assumption of such a node.
pub const PASSED_ON: &str = "this is passed on to a kubelet";

/// A template may write the values, so their types do not count, and other keys may be the template's own.
/// None unless most keys are the kubelet's.
pub fn config(map: &Value) -> Option<Document> {
    let of_entry = |Entry { key, value, .. }: &Entry| {
        let field = Field::from_path(key).filter(|field| !is_converted(*field, value))?;
        let value = match &value.data {
            Data::Map(_) if key.ends_with("Reserved") => {
                map_values(value, |pair| as_string(&pair.value))
            }
            _ => coerced(field, value),
        };
        Some(assign(field, key, literal(&value)))
    };
    has_kubelet_fields(map)
        .then(|| Document::assignments(map.entries().iter().filter_map(of_entry).collect()))
}

/// Whether a value could not be passed on as it is, so that a template must be converting it.
fn is_converted(field: Field, value: &Value) -> bool {
    let is_own_name = |Entry { key, .. }: &Entry| {
        key.contains('_')
            || key == "ephemeralStorage"
            || field.path().starts_with("eviction") && !key.contains('.')
    };
    match (field.spec().first_type(), &value.data) {
        (_, Data::Int(0)) => true,
        (Type::Section | Type::StringMap | Type::BoolMap, Data::Map(pairs)) => {
            pairs.iter().any(is_own_name)
        }
        (Type::Section | Type::StringMap | Type::BoolMap, _) | (_, Data::Map(_)) => true,
        (Type::StringList, data) => !matches!(data, Data::List(_)),
        _ => is_blank(value),
    }
}

/// Templates take an empty value for one that is not set.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_text().is_some_and(|text| text.is_empty())
}

/// From a string, a list of strings or of names and values, or a map. Items and keys may lack the dashes.
pub fn flags(value: &Value) -> Vec<Arg> {
    let of_text = |text: Text| match unless_placeholder(&text).cut('=') {
        Some((name, value))
            if !name.starts_with('-')
                && name.contains('-')
                && !name.has_hole()
                && !value.contains(' ') =>
        {
            vec![Arg::Named { name, value }]
        }
        _ => flag_words(&text),
    };
    match &value.data {
        Data::Map(_) => undashed_flags(&except(value, |flag| is_blank(&flag.value))),
        Data::List(items) if items.first().is_some_and(|first| first.get("name").is_some()) => {
            any_flags(value)
        }
        Data::List(items) => {
            items.iter().filter_map(Value::scalar_text).flat_map(of_text).collect()
        }
        _ => value.as_text().map(flag_words).unwrap_or_default(),
    }
}

/// Whether half of the flags are the kubelet's, give or take a slip.
pub fn are_kubelets(args: &[Arg]) -> bool {
    let name = |arg: &Arg| match arg {
        Arg::Named { name, .. } => Some(name.to_string()),
        Arg::Word(word) => Some(word.strip_prefix("--")?.split('=').next()?.to_owned()),
    };
    let names: Vec<_> = args.iter().filter_map(name).collect();
    let is_known = |name: &&String| {
        !name.contains('_')
            && crate::finding::nearest(name, FlagSpec::all().iter().map(|flag| flag.name)).is_some()
    };
    !names.is_empty() && 2 * names.iter().filter(is_known).count() >= names.len()
}
