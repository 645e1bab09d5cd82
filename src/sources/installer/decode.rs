//! Decoding reads a block of an installer's own keys by its table. It reports what the installer
//! rejects or drops, and gives the settings that are left.

use super::object::{converted, has_unseen_keys, literal, map_values};
use super::table::{Becomes, Convert, Decoder, Fate, Installer, Key, Shape, Unset};
use super::values::coerced;
use crate::finding::{Finding, nearest, same_but_for_spelling};
use crate::kubelet::catalog::Field;
use crate::syntax::{Data, Entry, Span, Text, Value};
use crate::values::Releases;

#[derive(Clone, Default)]
pub struct Block {
    pub settings: Vec<Setting>,
    /// Where a template may add keys.
    pub unseen: Option<Span>,
}

#[derive(Clone)]
pub struct Setting {
    pub key: &'static Key,
    /// A value that the installer rejects is unknown.
    pub entry: Entry,
    /// The releases in which the installer does not pass it on, if the node's is not known yet.
    pub lost_in: Option<(Releases, Finding)>,
    /// Of two settings that clash, the finding goes to the more specific.
    pub specificity: u8,
}

impl Setting {
    pub fn new(key: &'static Key, entry: Entry) -> Self {
        Self { key, entry, lost_in: None, specificity: 0 }
    }
}

impl Block {
    pub fn get(&self, name: &str) -> Option<&Entry> {
        let setting = self.settings.iter().find(|setting| setting.key.names.contains(&name));
        setting.map(|setting| &setting.entry)
    }
}

impl Decoder<'_> {
    /// The block under a key, which must be a map.
    pub fn section(&mut self, Entry { key, value, .. }: &Entry) -> Block {
        let map = self.typed(Shape::Table, key, value);
        self.block(&map)
    }

    pub fn block(&mut self, map: &Value) -> Block {
        let mut block = Block::default();
        self.add("", map, &mut block);
        block
    }

    fn add(&mut self, prefix: &str, map: &Value, block: &mut Block) {
        let installer = self.installer;
        if has_unseen_keys(map) {
            block.unseen = Some(map.span.clone());
        }
        for entry in map.entries().iter().filter(|entry| !entry.key.has_hole()) {
            match installer.find_below(prefix, &entry.key) {
                Some((name, key)) if installer.name_of(key).len() > prefix.len() + name.len() => {
                    let inner = entry.value.items().first().unwrap_or(&entry.value);
                    self.add(&format!("{prefix}{name}."), inner, block)
                }
                Some((_, key)) => {
                    block.settings.retain(|earlier| earlier.key.names != key.names);
                    block.settings.extend(self.setting(key, entry, map));
                }
                None => self.findings.extend(installer.unknown_key(prefix, &entry.key)),
            }
        }
    }

    fn setting(&mut self, key: &'static Key, entry: &Entry, block: &Value) -> Option<Setting> {
        let Installer { dialect, .. } = self.installer;
        if is_unset(key.unset.unwrap_or(dialect.unset), key.shape, &entry.value) {
            return None;
        }
        let lost_in = key.fate.and_then(|row| match row.fact {
            Fate::Refused => {
                dialect.validates.then(|| (row.releases, self.installer.refuses(entry)))
            }
            Fate::Dropped(why, help) => {
                Some((row.releases, self.installer.ignores(&entry.key, why).help(help)))
            }
        });
        let lost_in = match (lost_in, self.version) {
            (Some((releases, finding)), Some(version)) if releases.contains(version) => {
                return self.report(finding);
            }
            (lost_in, version) => lost_in.filter(|_| version.is_none()),
        };
        let value = match key.becomes {
            Becomes::Config(_) | Becomes::Flags(_) | Becomes::Words => entry.value.clone(),
            _ => literal(&entry.value),
        };
        let with = |value| Entry { value, ..entry.clone() };
        let faults = self.findings.len();
        let typed = with(self.typed(key.shape, &entry.key, &value));
        let mut limited = match typed.value.data {
            Data::Map(_) => map_values(&typed.value, |inner| self.limited(key, &entry.key, inner)),
            _ => self.limited(key, &entry.key, &typed),
        };
        // A map that misses a limit is rejected whole, so the kubelet never sees its keys.
        if let Some(fault) = self.findings.get(faults).filter(|_| !key.limits.is_empty()) {
            limited = Value::unknown(&fault.span);
        }
        let value = self.convert(key, &with(limited), block)?;
        Some(Setting { lost_in, ..Setting::new(key, with(value)) })
    }

    /// For a hook that reports an entry and drops it.
    pub fn report<T>(&mut self, finding: Finding) -> Option<T> {
        self.findings.push(finding);
        None
    }

    /// Reports a value, which is unknown from then on.
    pub fn reject(&mut self, value: &Value, finding: Option<Finding>) -> Value {
        let Some(finding) = finding else { return value.clone() };
        self.findings.push(finding);
        converted(value, Data::Unknown)
    }

    pub fn typed(&mut self, shape: Shape, key: &Text, value: &Value) -> Value {
        match (shape, &value.data) {
            (Shape::Str | Shape::Any | Shape::Table, _) if value.is_unknown() => value.clone(),
            _ if value.is_unknown() => value.with(Data::String(Text::hole(&value.span))),
            (_, Data::Null)
            | (Shape::Any, _)
            | (Shape::Bool, Data::Bool(_))
            | (Shape::Int | Shape::Number, Data::Int(_))
            | (Shape::Number, Data::Float(_))
            | (Shape::Str | Shape::StrOrList, Data::String(_))
            | (Shape::Table, Data::Map(_)) => value.clone(),
            (Shape::Int, Data::Float(number))
                if number.fract() == 0.0 && !self.installer.dialect.is_toml =>
            {
                value.with(Data::Int(*number as i128))
            }
            (Shape::List | Shape::StrOrList, Data::List(items)) => value.with(Data::List(
                items.iter().map(|item| self.typed(Shape::Str, key, item)).collect(),
            )),
            (Shape::Map, Data::Map(_)) => {
                map_values(value, |inner| self.typed(Shape::Str, &inner.key, &inner.value))
            }
            _ => self.reject(value, Some(self.installer.misfit(shape, key, value))),
        }
    }

    /// `name` is the key that the user wrote, of which `entry` may be an inner one.
    fn limited(&mut self, key: &Key, name: &Text, entry: &Entry) -> Value {
        let is_judged = self.installer.dialect.validates
            && !entry.key.has_hole()
            && !matches!(entry.value.data, Data::Unknown);
        let mut limits = key.limits.iter().filter(|_| is_judged);
        let finding = limits.find_map(|limit| limit.check(self.installer, name, entry));
        self.reject(&entry.value, finding)
    }

    fn convert(&mut self, key: &Key, entry: &Entry, block: &Value) -> Option<Value> {
        let (installer, value) = (self.installer, &entry.value);
        let string =
            |text: String| converted(value, Data::String(Text::derived(text, &value.span)));
        let in_fields_type = |value: &Value| match key.becomes {
            Becomes::Field(field) => coerced(field, value),
            _ => value.clone(),
        };
        match (key.convert, value.scalar_text().filter(|text| !text.has_hole())) {
            (Convert::By(hook), _) => hook(self, entry, block),
            (Convert::With(convert), _) if !value.is_unknown() => Some(convert(value)),
            (Convert::Implied(unit), Some(number)) => match number.parse::<i64>() {
                Ok(_) => Some(string(format!("{number}{unit}"))),
                Err(_) => self.report(installer.needs(&entry.key, value, "a whole number")),
            },
            (Convert::Words(words), Some(word)) => {
                match words.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word)) {
                    Some((_, meaning)) => Some(in_fields_type(&string(meaning.to_string()))),
                    None => {
                        let words: Vec<_> = words.iter().map(|(word, _)| *word).collect();
                        let wanted = format!("one of `{}`", words.join("`, `"));
                        self.report(installer.takes_only(&wanted, &entry.key, value))
                    }
                }
            }
            _ if installer.dialect.converts => Some(in_fields_type(value)),
            _ => Some(value.clone()),
        }
    }
}

fn is_unset(unset: Unset, shape: Shape, value: &Value) -> bool {
    match (&value.data, shape) {
        (Data::String(text), Shape::Str | Shape::Any) => text.is_empty() && unset >= Unset::Empty,
        (Data::List(items), Shape::List | Shape::Any) => items.is_empty() && unset >= Unset::Empty,
        (Data::Int(0), _) => unset == Unset::Zero,
        _ => value.is_null(),
    }
}

impl Installer {
    pub fn decoder<'a>(&'a self, findings: &'a mut Vec<Finding>) -> Decoder<'a> {
        Decoder { installer: self, version: None, findings }
    }

    pub fn name_of(&self, key: &Key) -> &'static str {
        key.names[self.dialect.column]
    }

    /// The dialect's keys in the block that `prefix` names, each with its next step from there.
    pub fn keys_below(
        &self,
        prefix: &str,
    ) -> impl Iterator<Item = (&'static str, &'static Key)> + Clone {
        self.keys.iter().filter_map(move |key| {
            let step = self.name_of(key).strip_prefix(prefix)?.split('.').next()?;
            (!step.is_empty()).then_some((step, key))
        })
    }

    fn find_below(&self, prefix: &str, name: &str) -> Option<(&'static str, &'static Key)> {
        self.keys_below(prefix).find(|(step, _)| (self.dialect.is_same)(step, name))
    }

    pub fn find(&self, name: &str) -> Option<&'static Key> {
        self.find_below("", name).map(|(_, key)| key)
    }

    /// The key that a name is a slip for, or the kubelet's or another dialect's name of.
    pub fn meant(&self, prefix: &str, name: &str) -> Option<&'static str> {
        let is_alike = |other: &str| same_but_for_spelling(other, name);
        let is_its_name = |(_, key): &(&str, &Key)| {
            key.names.into_iter().any(is_alike)
                || key.becomes.field().is_some_and(|field| is_alike(field.path()))
                || matches!(key.becomes, Becomes::Flag(flag) if is_alike(flag))
        };
        let mut keys = self.keys_below(prefix);
        let steps = keys.clone().map(|(step, _)| step);
        let is_field = Field::from_path(name).is_some();
        (steps.clone().find(|step| is_alike(step)))
            .or_else(|| keys.find(is_its_name).map(|(step, _)| step))
            .or_else(|| nearest(name, steps).filter(|_| !is_field))
    }
}
