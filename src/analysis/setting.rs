//! One setting of a node by its path, in a form that can be compared with another node's or with a bound.

use std::fmt;

use serde_json::Value;

use super::effective;
use super::keys::shown_key;
use super::meaning::{Kind, Meaning};
use crate::kubelet::catalog::{Field, FlagSpec, GateSpec, NEWEST, Type};
use crate::kubelet::{Config, Gate, Origin, Secrecy, Setting, Typed};
use crate::syntax::Span;

/// Displays as `maxPods`, `kubeReserved.memory` or `--node-ip`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SettingPath {
    /// A field, or one key of it.
    Field(Field, Option<String>),
    /// A flag that has no field.
    Flag(&'static str),
}

#[derive(Debug, Clone)]
pub struct Observed {
    /// None if unknown.
    pub meaning: Option<Meaning>,
    /// As a config file would have it. Null if it is unset or unknown.
    pub value: Value,
    pub origin: Option<Origin>,
    /// A plan marks it so.
    pub is_sensitive: bool,
}

impl fmt::Display for SettingPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Field(field, None) => formatter.write_str(field.path()),
            Self::Field(field, Some(key)) => write!(formatter, "{}.{key}", field.path()),
            Self::Flag(name) => write!(formatter, "--{name}"),
        }
    }
}

/// Whether each key of a field is a setting of its own.
pub fn has_keys(field: Field) -> bool {
    matches!(field.spec().type_in(NEWEST), Type::StringMap | Type::BoolMap)
}

/// Whether the node's release can be given the field, be it only by a flag.
pub fn has_field(config: &Config, field: Field) -> bool {
    field.exists(config.target.version) || field.flag(config.target).is_some()
}

impl SettingPath {
    /// Every setting on which these nodes could differ, in the order of `/configz`.
    pub fn all_of(configs: &[&Config]) -> Vec<Self> {
        let mut paths = Vec::new();
        for &field in
            Field::ALL.iter().filter(|field| field.spec().type_in(NEWEST) != Type::Section)
        {
            let mut settings = configs.iter().map(|config| config.setting(field));
            let is_shared_default = settings.next().flatten().is_some_and(|first| {
                settings.all(|other| other.is_some_and(|other| std::ptr::eq(first, other)))
            });
            if is_shared_default && configs.iter().all(|config| config.given(field).is_none()) {
                continue;
            }
            match has_keys(field) {
                true => paths.extend(keys_of(field, configs)),
                false => paths.push(Self::Field(field, None)),
            }
        }
        paths.extend(flags_of(configs));
        paths
    }

    /// Values are compared as they are, and masked only to be shown.
    pub fn masked(&self, value: &Value) -> Value {
        let secrecy = match self {
            Self::Field(field, _) => Secrecy::of_field(*field),
            Self::Flag(name) => FlagSpec::find(name).map_or(Secrecy::Plain, Secrecy::of_flag),
        };
        let mut value = value.clone();
        secrecy.mask_json(&mut value);
        value
    }

    pub fn observe(&self, config: &Config) -> Observed {
        match self {
            Self::Field(field, key) => observe_field(config, *field, key.as_deref()),
            Self::Flag(name) => observe_flag(config, name),
        }
    }
}

/// The map itself stands for the keys that cannot be seen.
pub fn keys_of(field: Field, configs: &[&Config]) -> Vec<SettingPath> {
    let mut keys = std::collections::BTreeSet::new();
    for config in configs {
        match effective::setting(config, field).as_deref().map(|setting| &setting.value) {
            Some(Typed::Map(map)) => {
                keys.extend(map.pairs.iter().map(|pair| shown_key(field, pair)));
                keys.extend(map.open.then_some(None));
            }
            None if !config.is_partial() => {}
            _ => drop(keys.insert(None)),
        }
    }
    keys.into_iter().map(|key| SettingPath::Field(field, key)).collect()
}

/// Those that the user wrote, but for the two that only say where the fields are.
fn flags_of(configs: &[&Config]) -> Vec<SettingPath> {
    let versions: std::collections::BTreeSet<_> =
        configs.iter().map(|config| config.target.version).collect();
    let written = configs.iter().flat_map(|config| &config.flags).filter(|flag| {
        flag.origin.is_users()
            && !matches!(flag.spec.name, "config" | "config-dir")
            && versions.iter().all(|version| flag.spec.setting(*version).is_none())
    });
    let names: std::collections::BTreeSet<_> = written.map(|flag| flag.spec.name).collect();
    names.into_iter().map(SettingPath::Flag).collect()
}

fn observe_field(config: &Config, field: Field, key: Option<&str>) -> Observed {
    let version = config.target.version;
    let known = |value: Value, origin: &Origin| Observed {
        meaning: Some(Meaning::of(field, version, &value)),
        value,
        origin: Some(origin.clone()),
        is_sensitive: origin.value.is_sensitive(),
    };
    let Some(setting) = effective::setting(config, field) else {
        let meaning = (!config.is_partial()).then_some(Meaning::Unset);
        return Observed { meaning, ..Observed::unknown(None) };
    };
    let Setting { value, origin } = &*setting;
    // `/configz` hides the headers' values.
    let is_hidden = config.is_dump() && field == Field::StaticPodUrlHeader && !value.is_zero();
    match (key, value) {
        (Some(key), Typed::Map(map)) => match map.get(key) {
            Some(pair) => match pair.value.as_deref() {
                Some(text) if field == Field::FeatureGates => {
                    known((text == "true").into(), &pair.origin)
                }
                Some(text) => known(text.into(), &pair.origin),
                None => Observed::unknown(Some(&pair.origin)),
            },
            None if map.open => Observed::unknown(Some(origin)),
            None => absent_key(config, field, key, origin),
        },
        (None, _) if value.is_whole() && !is_hidden => {
            let whole = known(value.to_json(field.spec().type_in(version)), origin);
            Observed { is_sensitive: setting.is_sensitive(), ..whole }
        }
        _ => Observed::unknown(Some(origin)),
    }
}

/// A gate then has its default, and an amount is zero.
fn absent_key(config: &Config, field: Field, key: &str, map: &Origin) -> Observed {
    let kind = Kind::of(field, config.target.version);
    let gate = GateSpec::find(key).filter(|_| field == Field::FeatureGates);
    if let Some(gate) = gate.and_then(|spec| config.get(Gate(spec))) {
        let value = gate.value.into();
        return Observed {
            meaning: Some(kind.read(&value)),
            value,
            origin: Some(gate.origin.clone()),
            is_sensitive: gate.origin.value.is_sensitive(),
        };
    }
    let is_amount = matches!(kind, Kind::Quantity | Kind::Threshold);
    let meaning = Some(if is_amount { Meaning::Number(0) } else { Meaning::Unset });
    Observed { meaning, ..Observed::unknown(Some(map)) }
}

fn observe_flag(config: &Config, name: &str) -> Observed {
    let spec = FlagSpec::find(name);
    let Some(flag) = spec.and_then(|spec| config.last_use(spec)) else {
        if config.is_partial() || config.is_dump() {
            return Observed::unknown(None);
        }
        let default = spec.and_then(|spec| spec.default(config.target));
        let meaning = Some(default.map_or(Meaning::Unset, flag_meaning));
        return Observed { meaning, value: default.into(), ..Observed::unknown(None) };
    };
    let Some(text) = effective::flag_text(flag) else {
        return Observed::unknown(Some(&flag.origin));
    };
    let meaning = match &flag.value {
        Typed::Map(_) | Typed::List(_) if !flag.value.is_zero() => {
            Kind::Text.read(&flag.value.to_json(Type::StringMap))
        }
        Typed::Bool(value) => flag_meaning(&value.to_string()),
        _ => flag_meaning(&text),
    };
    let (origin, is_sensitive) = (Some(flag.origin.clone()), effective::is_sensitive(flag, config));
    Observed { meaning: Some(meaning), value: text.into(), origin, is_sensitive }
}

/// The catalog gives no default for a flag whose default is Go's zero.
fn flag_meaning(text: &str) -> Meaning {
    match Kind::Duration.read(&text.into()) {
        Meaning::Number(0) => Meaning::Unset,
        _ if matches!(text, "" | "false") => Meaning::Unset,
        meaning => meaning,
    }
}

impl Observed {
    fn unknown(origin: Option<&Origin>) -> Self {
        Self { meaning: None, value: Value::Null, origin: origin.cloned(), is_sensitive: false }
    }

    /// The value as it may be shown.
    pub fn masked(&self, path: &SettingPath) -> Value {
        match self.is_sensitive && !self.value.is_null() {
            true => Secrecy::MASK.into(),
            false => path.masked(&self.value),
        }
    }

    /// Its origin, if that is in the user's files.
    pub fn written(&self) -> Option<&Origin> {
        self.origin.as_ref().filter(|origin| origin.is_users())
    }
}

/// A line of the user's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    pub file: String,
    pub line: usize,
    /// The variable or flag, where the setting is not written under its own name.
    pub spelling: Option<String>,
}

impl SourceLine {
    pub fn of(origin: &Origin) -> Self {
        let is_renamed = origin.alias.is_some() || origin.flag.is_some() && origin.field.is_some();
        Self { spelling: is_renamed.then(|| origin.to_string()), ..Self::at(&origin.span()) }
    }

    pub fn at(span: &Span) -> Self {
        Self { file: span.file.name.clone(), line: span.line(), spelling: None }
    }
}
