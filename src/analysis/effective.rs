//! The configuration that a kubelet runs with, and where each value comes from.

use std::borrow::Cow;

use serde_json::Value;

use super::keys::shown_key;
use crate::finding::Finding;
use crate::kubelet::catalog::{Field, Type};
use crate::kubelet::{
    Config, FlagUse, Layer, Node, Notation, Origin, Pair, Secrecy, Setting, Typed, key,
};
use crate::lint::NodeSummary;
use crate::sources::NodeOptions;
use crate::syntax::Text;
use crate::values::CpuSet;

pub struct Effective {
    pub node: NodeSummary,
    /// Every field whose value is known or was set, sections included, in the order of `/configz`.
    pub values: Vec<FieldValue>,
    /// The flags that have no field.
    pub flags: Vec<FlagValue>,
    /// The paths whose value cannot be known, as opposed to those that are unset.
    pub unknown: Vec<String>,
    /// With any of these the kubelet does not start, and the values at fault are unknown.
    pub errors: Vec<Finding>,
}

pub struct FlagValue {
    pub name: &'static str,
    /// None if unknown.
    pub value: Option<String>,
    pub origin: Origin,
}

pub struct FieldValue {
    pub is_section: bool,
    pub field: Field,
    /// Null if unknown.
    pub value: Value,
    pub origin: Origin,
    /// The keys of a map, which may come from several layers.
    pub key_origins: Vec<(String, Origin)>,
    /// Not all of the value can be known from the files.
    pub is_incomplete: bool,
    /// It was set, or is not what a kubelet with an empty config file would have.
    pub is_notable: bool,
    /// `/configz` leaves out most empty values.
    pub is_in_configz: bool,
}

pub fn of(node: &Node, node_options: &NodeOptions) -> Effective {
    let mut summary = NodeSummary::of(node, node_options);
    let (config, errors) = super::resolve(node, summary.target, node_options);
    summary.gaps = config.gaps();
    let version = config.target.version;
    let fields = Field::ALL.iter().copied().filter(|field| field.exists(version));
    let value = |field| Some(describe(field, &*setting(&config, field)?, &config));
    let values = fields.clone().filter_map(value).collect();
    let is_last_use =
        |flag: &&FlagUse| config.last_use(flag.spec).is_some_and(|last| last.args == flag.args);
    let flags: Vec<_> = config
        .flags
        .iter()
        .filter(|flag| flag.spec.field(version).is_none())
        .filter(is_last_use)
        .map(|flag| flag_value(flag, &config))
        .collect();
    let of_flags =
        flags.iter().filter(|flag| flag.value.is_none()).map(|flag| format!("--{}", flag.name));
    let unknown = fields.flat_map(|field| unknown_paths(&config, field)).chain(of_flags).collect();
    Effective { node: summary, values, flags, unknown, errors }
}

/// A map that may have further keys is listed itself.
fn unknown_paths(config: &Config, field: Field) -> Vec<String> {
    let path = field.path();
    let whole = |is_unknown: bool| is_unknown.then(|| path.to_owned());
    match setting(config, field).as_deref().map(|setting| &setting.value) {
        _ if field.spec().type_in(config.target.version) == Type::Section => Vec::new(),
        Some(Typed::Map(map)) => {
            let keys = map.pairs.iter().filter(|pair| pair.value.is_none());
            let key =
                |pair| shown_key(field, pair).map_or(path.into(), |key| format!("{path}.{key}"));
            whole(map.open).into_iter().chain(keys.map(key)).collect()
        }
        Some(value) => Vec::from_iter(whole(!value.is_whole())),
        None => Vec::from_iter(whole(config.is_partial())),
    }
}

/// What the running kubelet has. None if the field is unset, or if a partial node does not set it.
pub(super) fn setting<'a>(config: &'a Config, field: Field) -> Option<Cow<'a, Setting>> {
    with_reserved_cpus(config, field).map(Cow::Owned).or(running(config, field).map(Cow::Borrowed))
}

fn flag_value(flag: &FlagUse, config: &Config) -> FlagValue {
    let is_sensitive = is_sensitive(flag, config);
    let secrecy = if is_sensitive { Secrecy::Whole } else { Secrecy::of_flag(flag.spec) };
    let value = flag_text(flag).map(|value| secrecy.masked(&value));
    FlagValue { name: flag.spec.name, value, origin: flag.origin.clone() }
}

/// A repeat of a flag may add to its earlier uses.
pub(super) fn is_sensitive(flag: &FlagUse, config: &Config) -> bool {
    let mut uses = config.flags.iter().filter(|other| other.spec.name == flag.spec.name);
    flag.span.file.has_sensitive() && uses.any(|other| other.origin.value.is_sensitive())
}

/// None if unknown.
pub(super) fn flag_text(flag: &FlagUse) -> Option<String> {
    match &flag.value {
        value if !value.is_whole() => None,
        // A repeat adds to these, so the last use's own text is not all of it.
        Typed::List(list) => {
            Some(Notation::Flag.list(list.items.iter().map(|item| item.text.as_str())))
        }
        Typed::Map(map) => {
            let pairs = map
                .pairs
                .iter()
                .map(|pair| (pair.key.as_str(), pair.value.as_deref().unwrap_or_default().into()));
            Some(Notation::Flag.map('=', pairs))
        }
        _ => Some(flag.text.as_deref().unwrap_or("true").into()),
    }
}

/// The fields of an optional section exist only once the section does.
fn running<'a>(config: &'a Config, field: Field) -> Option<&'a Setting> {
    let has_section = field.parent().is_none_or(|section| config.setting(section).is_some());
    config.given(field).or_else(|| config.setting(field).filter(|_| has_section))
}

/// As it starts, the kubelet puts the count of `reservedSystemCPUs` in place of both CPU reservations.
fn with_reserved_cpus(config: &Config, field: Field) -> Option<Setting> {
    let mut setting = config
        .given(field)
        .filter(|_| matches!(field, Field::KubeReserved | Field::SystemReserved))?
        .clone();
    let cpus = config.get(key!(ReservedSystemCpus))?;
    let count = cpus.parse::<CpuSet>().ok().map(|set| set.count()).filter(|count| *count > 0)?;
    let Typed::Map(reserved) = &mut setting.value else { return None };
    reserved.pairs.retain(|pair| pair.key != "cpu");
    if field == Field::SystemReserved {
        let text = |text: String| Text::derived(text, &cpus.span());
        reserved.pairs.push(Pair {
            key: text("cpu".into()),
            value: Some(text(count.to_string())),
            origin: cpus.origin.clone(),
        });
    }
    Some(setting)
}

/// A field's value as a config file would have it. None if it is unset, and null if it is unknown.
pub(super) fn json(config: &Config, field: Field) -> Option<Value> {
    running(config, field)
        .map(|setting| setting.value.to_json(field.spec().type_in(config.target.version)))
}

fn describe(field: Field, setting: &Setting, config: &Config) -> FieldValue {
    let (spec, version) = (field.spec(), config.target.version);
    let kind = spec.type_in(version);
    let mut value = setting.value.to_json(kind);
    Secrecy::of_field(field).mask_json(&mut value);
    let mut key_origins: Vec<(String, Origin)> = match &setting.value {
        Typed::Map(map) if value.is_object() => {
            map.pairs.iter().map(|pair| (pair.key.to_string(), pair.origin.clone())).collect()
        }
        _ => Vec::new(),
    };
    if setting.is_sensitive() && kind != Type::Section && !value.is_null() {
        value = Secrecy::MASK.into();
        key_origins.clear();
    }
    let is_set = setting.origin.layer > Layer::Default && !config.is_dump();
    let is_empty_collection = setting.value.is_zero() && (value.is_array() || value.is_object());
    let is_structure = matches!(
        kind,
        Type::Duration | Type::DurationOrNanoseconds | Type::Nanoseconds | Type::Quantity
    );
    let is_all_unseen = value.as_array().is_some_and(Vec::is_empty);
    let is_never_omitted = field == Field::LoggingVerbosity;
    FieldValue {
        field,
        is_section: kind == Type::Section,
        origin: setting.origin.clone(),
        key_origins,
        is_incomplete: !setting.value.is_whole() && (!config.is_partial() || is_all_unseen)
            || value.is_null(),
        is_notable: kind != Type::Section
            && (is_set
                || config.usual(field).is_none_or(|usual| usual.value.to_json(kind) != value)),
        is_in_configz: !setting.value.is_zero()
            || is_structure
            || is_never_omitted
            || spec.keeps_zero(version) && !is_empty_collection,
        value,
    }
}
