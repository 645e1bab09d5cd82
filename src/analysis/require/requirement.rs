//! A requirement as it is written. One that could never apply is refused, since it would pass in silence.

use std::cmp::Ordering;

use serde_json::Value;

use crate::analysis::keys::known_keys;
use crate::analysis::meaning::{Kind, Meaning};
use crate::analysis::setting::{SettingPath, has_keys};
use crate::finding::nearest;
use crate::kubelet::catalog::{Field, NEWEST, OLDEST, Type};
use crate::values::{Duration, Quantity, Version};

/// The bounds' texts. Only for a list may `equals` have other than one.
#[derive(Default)]
pub struct Bounds {
    pub min: Option<String>,
    pub max: Option<String>,
    pub equals: Option<Vec<String>>,
    pub one_of: Option<Vec<String>>,
}

pub struct Requirement {
    pub(super) field: Field,
    pub path: SettingPath,
    pub(super) bounds: Vec<Bound>,
}

pub(super) struct Bound {
    pub test: Test,
    /// As it reads after "require": "at most 110".
    pub wording: String,
}

pub(super) enum Test {
    /// The limit, and the side of it that is out of bounds.
    Limit(Meaning, Ordering),
    Equals(Meaning),
    /// For a list, each of its items.
    OneOf(Vec<Meaning>),
}

/// The field and the key that a path such as `evictionHard.memory.available` names.
pub fn setting_named(text: &str) -> Result<(Field, Option<String>), String> {
    if let Some(field) = Field::from_path(text) {
        let inner = Field::ALL.iter().find(|inner| {
            inner.path().starts_with(&format!("{text}."))
                && inner.spec().type_in(NEWEST) != Type::Section
        });
        return match (inner, field.spec().type_in(NEWEST)) {
            (Some(inner), _) => Err(format!(
                "`{text}` is a section; name a field in it, such as `{}`",
                inner.path()
            )),
            _ if has_keys(field) => {
                let key = known_keys(field).map_or("KEY", |keys| keys[0]);
                Err(format!("`{text}` is a map; name one key, such as `{text}.{key}`"))
            }
            (_, Type::HeaderMap | Type::Taints | Type::VModule)
            | (_, Type::MemoryReservations | Type::ShutdownPriorities) => {
                Err(format!("`{text}` holds records, on which there can be no bound"))
            }
            _ => Ok((field, None)),
        };
    }
    if let Some((field, key)) = text.split_once('.').and_then(|(head, key)| {
        Some((Field::from_path(head).filter(|field| has_keys(*field))?, key))
    }) {
        let keys = known_keys(field).filter(|keys| !keys.contains(&key));
        let Some(keys) = keys else { return Ok((field, Some(key.into()))) };
        let map = field.path();
        return Err(match nearest(key, keys.iter().copied()) {
            Some(meant) => format!("`{map}` has no key `{key}`; did you mean `{map}.{meant}`?"),
            None if field == Field::FeatureGates => format!("there is no feature gate `{key}`"),
            None => format!("`{map}` has no key `{key}`; its keys are {}", keys.join(", ")),
        });
    }
    Err(match meant_path(text) {
        Some(meant) => format!("there is no field `{text}`; did you mean `{meant}`?"),
        None => format!("there is no field `{text}`; `kubelet-lint effective --all` shows them"),
    })
}

/// Also for a field without its section, and for most flags and Kubespray variables.
fn meant_path(text: &str) -> Option<String> {
    let fields = || Field::ALL.iter().copied();
    let name = text.strip_prefix("kubelet_").unwrap_or(text);
    let whole = nearest(name, fields().map(Field::path)).map(String::from);
    let of_key = || {
        let (head, key) = text.split_once('.')?;
        let map = nearest(head, fields().filter(|field| has_keys(*field)).map(Field::path))?;
        Some(format!("{map}.{key}"))
    };
    let of_last = || {
        let ending = |field: Field| {
            let start = field.path().rmatch_indices('.').nth(text.matches('.').count())?.0;
            Some(&field.path()[start + 1..])
        };
        let meant = nearest(text, fields().filter_map(ending))?;
        fields().find(|field| ending(*field) == Some(meant)).map(|field| field.path().into())
    };
    whole.or_else(of_key).or_else(of_last)
}

impl Requirement {
    pub fn new((field, key): (Field, Option<String>), written: Bounds) -> Result<Self, String> {
        let is_list = matches!(field.spec().type_in(NEWEST), Type::StringList | Type::Int32List);
        let mut new = Self { field, path: SettingPath::Field(field, key), bounds: Vec::new() };
        let limits = [
            ("min", &written.min, "at least", Ordering::Less),
            ("max", &written.max, "at most", Ordering::Greater),
        ];
        for (name, text, words, beyond) in limits {
            let Some(text) = text else { continue };
            if is_list || !new.kind().is_ordered() {
                return Err(format!(
                    "it is not an amount, so it has no `{name}`; use `equals` or `one-of`"
                ));
            }
            new.add(Test::Limit(new.parse(name, text)?, beyond), format!("{words} {text}"));
        }
        if let [Bound { test: Test::Limit(min, _), .. }, Bound { test: Test::Limit(max, _), .. }] =
            new.bounds.as_slice()
            && min.compare(max) == Some(Ordering::Greater)
        {
            return Err("`min` is more than `max`, which no node can meet".into());
        }
        if let Some(texts) = &written.equals {
            texts.iter().try_for_each(|text| new.parse("equals", text).map(drop))?;
            let (value, wording) = match texts.as_slice() {
                _ if is_list => (Value::from(texts.clone()), format!("[{}]", texts.join(", "))),
                [text] => (text.as_str().into(), format!("`{text}`")),
                _ => return Err("`equals` takes one value; for a choice, use `one-of`".into()),
            };
            new.add(Test::Equals(Meaning::of(field, NEWEST, &value)), wording);
        }
        if let Some(texts) = &written.one_of {
            if texts.is_empty() {
                return Err("`one-of` needs at least one value".into());
            }
            let choices = texts.iter().map(|text| new.parse("one-of", text));
            let words = if is_list { "only items among" } else { "one of" };
            let test = Test::OneOf(choices.collect::<Result<_, _>>()?);
            new.add(test, format!("{words} {}", texts.join(", ")));
        }
        Ok(new)
    }

    fn add(&mut self, test: Test, wording: String) {
        self.bounds.push(Bound { test, wording });
    }

    fn kind(&self) -> Kind {
        Kind::of(self.field, NEWEST)
    }

    fn parse(&self, bound: &str, text: &str) -> Result<Meaning, String> {
        let kind = self.kind();
        let releases = (OLDEST.0..=NEWEST.0).map(Version);
        let mut choices: Vec<_> =
            releases.flat_map(|version| self.field.spec().choices(version)).copied().collect();
        choices.sort_unstable();
        choices.dedup();
        if !choices.is_empty() && !choices.contains(&text) {
            return Err(match nearest(text, choices.iter().copied()) {
                Some(meant) => format!("it is never `{text}`; did you mean `{meant}`?"),
                None => format!("it is never `{text}`; it may be {}", choices.join(", ")),
            });
        }
        // Kubernetes reads a bare `Mi` as zero.
        let has_number =
            !kind.is_ordered() || text.contains(|letter: char| letter.is_ascii_digit());
        kind.parse(text).filter(|_| has_number).ok_or_else(|| {
            let meant = match kind {
                Kind::Quantity | Kind::Threshold => Quantity::correction(text),
                Kind::Duration => Duration::correction(text),
                _ => None,
            };
            let advice =
                meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            format!("`{bound}` must be {}, not `{text}`{advice}", kind.description())
        })
    }
}
