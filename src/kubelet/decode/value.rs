//! One value into its field's type. Nothing is coerced: `"50"` is no integer, and `1` is no string.

use super::Decoder;
use super::mismatch::{bad_duration, fit};
use crate::kubelet::catalog::{Field, Type};
use crate::kubelet::{Item, List, Map, Origin, Pair, Typed};
use crate::syntax::{Data, Text, Value};
use crate::values::{Duration, Quantity};

impl Decoder<'_, '_> {
    /// A value that does not fit is reported, and is unknown from then on.
    pub(super) fn typed(
        &mut self,
        kind: Type,
        value: &Value,
        origin: &Origin,
        removed_keys: &mut Vec<Text>,
    ) -> Typed {
        if value.is_unknown() {
            return Typed::Unknown;
        }
        let typed = match (kind, &value.data) {
            (Type::Bool, Data::Bool(value)) => Some(Typed::Bool(*value)),
            (Type::Int32 | Type::Int64 | Type::Uint32, Data::Int(number)) => {
                fit(*number, kind).map(Typed::Int)
            }
            (Type::Float, Data::Int(number)) => Some(Typed::Float(*number as f64)),
            (Type::Float, Data::Float(number)) => {
                Some(Typed::Float(*number)).filter(|_| number.is_finite())
            }
            (Type::String, Data::String(text)) => Some(Typed::String(text.clone())),
            (Type::Duration | Type::DurationOrNanoseconds, Data::String(text)) => {
                Some(match text.parse() {
                    Ok(duration) => Typed::Duration(duration),
                    Err(_) => self.misfit(bad_duration(text, origin)),
                })
            }
            (Type::Nanoseconds | Type::DurationOrNanoseconds, Data::Int(number)) => {
                fit(*number, Type::Int64).map(|nanoseconds| Typed::Duration(Duration(nanoseconds)))
            }
            (Type::Quantity, _) => quantity(value).map(Typed::Quantity),
            (Type::StringList | Type::Int32List, Data::List(items)) => {
                Some(self.list(kind, items, origin))
            }
            (Type::StringMap | Type::BoolMap | Type::HeaderMap, Data::Map(_)) => {
                Some(self.map(kind, value, origin, removed_keys))
            }
            (
                Type::Taints | Type::MemoryReservations | Type::ShutdownPriorities | Type::VModule,
                Data::List(items),
            ) if items.iter().all(|item| item.as_text().is_none_or(Text::has_hole)) => {
                Some(self.records(kind, items, origin).unwrap_or(Typed::Unknown))
            }
            _ => None,
        };
        typed.unwrap_or_else(|| self.wrong_type(kind, value, origin, &origin.to_string()))
    }

    /// A part of a field's value, with null as its zero. None if it is unknown or does not fit.
    pub(super) fn part(
        &mut self,
        kind: Type,
        value: &Value,
        name: impl Fn() -> String,
        origin: &Origin,
    ) -> Option<Text> {
        let zero = match kind {
            Type::Bool => "false",
            Type::String => "",
            _ => "0",
        };
        match (kind, &value.data) {
            _ if value.is_unknown() => None,
            (_, Data::Null) => Some(Text::meaning(zero, value.span.clone())),
            (Type::String, Data::String(_)) | (Type::Bool, Data::Bool(_)) => value.scalar_text(),
            (Type::Int32 | Type::Int64 | Type::Uint32, Data::Int(number))
                if fit(*number, kind).is_some() =>
            {
                value.scalar_text()
            }
            (Type::Quantity, _) if quantity(value).is_some() => {
                value.scalar_text().map(|text| text.trimmed())
            }
            _ => {
                self.wrong_type(
                    kind,
                    value,
                    &Origin { value: value.span.clone(), ..origin.clone() },
                    &name(),
                );
                None
            }
        }
    }

    fn list(&mut self, kind: Type, items: &[Value], origin: &Origin) -> Typed {
        let item_kind = if kind == Type::Int32List { Type::Int32 } else { Type::String };
        let mut list = List::default();
        for item in items {
            match self.part(item_kind, item, || format!("{origin}[]"), origin) {
                Some(text) => list.items.push(Item { text, span: item.span.clone() }),
                None => list.open = true,
            }
        }
        Typed::List(list)
    }

    fn map(
        &mut self,
        kind: Type,
        value: &Value,
        origin: &Origin,
        removed_keys: &mut Vec<Text>,
    ) -> Typed {
        let mut map = Map::default();
        for entry in self.winning_entries(value, origin.field) {
            let name = || format!("{origin}.{}", entry.key);
            let origin = origin.at(entry.key.span(), entry.value.span.clone());
            let mut add = |value| {
                map.pairs.push(Pair { key: entry.key.clone(), value, origin: origin.clone() })
            };
            match (kind, &entry.value.data) {
                _ if entry.key.has_hole() => map.open = true,
                (_, Data::Null) if !self.is_decoded_directly() => {
                    removed_keys.push(entry.key.clone())
                }
                (Type::BoolMap, _) => add(self.part(Type::Bool, &entry.value, name, &origin)),
                (Type::StringMap, _) if self.holds_a_field(&entry.key, &entry.value, &origin) => {}
                (Type::StringMap, _) => add(self.part(Type::String, &entry.value, name, &origin)),
                (_, Data::List(items)) => {
                    items.iter().for_each(|item| add(self.part(Type::String, item, name, &origin)))
                }
                (_, Data::Null) => {}
                _ if entry.value.is_unknown() => add(None),
                _ => drop(self.wrong_type(Type::StringList, &entry.value, &origin, &name())),
            }
        }
        if kind != Type::HeaderMap {
            map.drop_repeats();
        }
        Typed::Map(map)
    }

    /// Reports a top-level field that was indented into a map of strings, where its type stops the kubelet.
    fn holds_a_field(&mut self, key: &Text, value: &Value, origin: &Origin) -> bool {
        let is_field = value.as_text().is_none()
            && !value.is_null()
            && !value.is_unknown()
            && Field::from_path(key).is_some();
        if is_field {
            let message = format!(
                "`{key}` is indented into `{origin}`, which holds only strings, so the kubelet exits"
            );
            let finding = super::mismatch::WRONG_TYPE.at(key.span(), message).field(origin.path());
            self.misfit(finding.help("it belongs at the top level; remove its indentation"));
        }
        is_field
    }
}

/// A quantity decodes itself, from a string or a number.
fn quantity(value: &Value) -> Option<Quantity> {
    value.scalar_text()?.trim().parse().ok()
}
