//! The shapes that the settings are written in, for serde: scalars as written, one value for a list
//! of one, and mappings with `<<`. Each fault is raised inside a visitor, which gives it its line.

use std::fmt;
use std::marker::PhantomData;

use foldhash::HashSet;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::finding::nearest;

/// Deeper brackets take the parser very long, and no settings have them.
const MAX_DEPTH: i32 = 256;
/// The error for a number or a boolean whose text is wanted, but which serde has already converted.
const NEEDS_QUOTES: &str = "put this value in quotes";

/// The only document of a file, unless that is empty. The error starts with its line.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<Option<T>, String> {
    let depths = text.chars().scan(0, |depth, letter| {
        *depth += i32::from(matches!(letter, '[' | '{')) - i32::from(matches!(letter, ']' | '}'));
        Some(*depth)
    });
    if depths.max() > Some(MAX_DEPTH) {
        return Err(format!("it is nested more than {MAX_DEPTH} deep"));
    }
    let mut text = text.to_owned();
    loop {
        let error = match only_document(&text) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let (message, Some(place)) = (error.to_string(), error.location()) else {
            return Err(error.to_string());
        };
        // So `files: 1.30` names the folder `1.30`, and not `1.3`.
        match message.contains(NEEDS_QUOTES).then(|| quoted_at(&text, place.index())).flatten() {
            Some(quoted) => text = quoted,
            None => {
                let position = format!(" at line {} column {}", place.line(), place.column());
                return Err(format!("line {}: {}", place.line(), message.replace(&position, "")));
            }
        }
    }
}

fn only_document<T: DeserializeOwned>(text: &str) -> Result<Option<T>, serde_yaml::Error> {
    let mut documents = serde_yaml::Deserializer::from_str(text);
    let value = documents.next().map(Option::deserialize).transpose()?.flatten();
    documents.try_for_each(|rest| rest.deserialize_any(Nothing))?;
    Ok(value)
}

/// The text, with quotes around the first word from `start` that is no anchor.
fn quoted_at(text: &str, start: usize) -> Option<String> {
    let (before, rest) = text.split_at_checked(start)?;
    let anchor = rest.split_whitespace().next().filter(|word| word.starts_with('&'));
    let (anchor, rest) = rest.split_at(anchor.map_or(0, str::len));
    let word = rest.trim_start().split([' ', '\t', '\r', '\n', ',', ']', '}']).next()?;
    let is_bare = !word.is_empty() && !word.starts_with(['"', '\'', '!']);
    is_bare.then(|| [before, anchor, &rest.replacen(word, &format!("'{word}'"), 1)].concat())
}

/// An empty document, as a last `---` makes.
struct Nothing;

impl<'de> Visitor<'de> for Nothing {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the settings to be one YAML document")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<(), A::Error> {
        Err(Error::custom("the settings must be one YAML document"))
    }
}

/// Reads a scalar as it is written, so that `1.30` is not the number 1.3.
pub struct Scalar<F>(pub F);

impl<'de, T, F: FnOnce(&str) -> Result<T, String>> Visitor<'de> for Scalar<F> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("one value")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

impl<'de, T, F: FnOnce(&str) -> Result<T, String>> DeserializeSeed<'de> for Scalar<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_str(self)
    }
}

/// A type that is written as one scalar.
pub trait FromText: Sized {
    fn from_text(text: &str) -> Result<Self, String>;
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromText> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Scalar(T::from_text).deserialize(deserializer).map(Self)
    }
}

/// A list, or one value that stands for a list of one.
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData)).map(Self)
    }
}

struct ListVisitor<T>(PhantomData<T>);

macro_rules! needs_quotes {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: Error>(self, _: $type) -> Result<Self::Value, E> {
            Err(E::custom(NEEDS_QUOTES))
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
        Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(StrDeserializer::new(text))?])
    }

    needs_quotes!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_u128(u128) visit_f64(f64));
}

/// A type that is written as keys and values.
pub trait FromKeys: DeserializeOwned {
    /// This, with what it leaves out taken from a mapping that `<<` brings in.
    fn or(self, merged: Self) -> Self;

    /// For a type that may also be written as one scalar.
    fn from_scalar(text: &str) -> Result<Self, String> {
        Err(format!("expected keys and values, but found `{text}`"))
    }
}

pub struct Mapping<T>(pub T);

impl<'de, T: FromKeys> Deserialize<'de> for Mapping<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        MappingOf::new(&[], |value| Ok(Self(value))).deserialize(deserializer)
    }
}

/// Reads a `T` that may not have the `excluded` keys, and makes something of it.
pub struct MappingOf<T, F> {
    excluded: &'static [&'static str],
    finish: F,
    read: PhantomData<T>,
}

impl<T, U, F: FnOnce(T) -> Result<U, String>> MappingOf<T, F> {
    pub fn new(excluded: &'static [&'static str], finish: F) -> Self {
        Self { excluded, finish, read: PhantomData }
    }
}

impl<'de, T: FromKeys, U, F: FnOnce(T) -> Result<U, String>> DeserializeSeed<'de>
    for MappingOf<T, F>
{
    type Value = U;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<U, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: FromKeys, U, F: FnOnce(T) -> Result<U, String>> Visitor<'de> for MappingOf<T, F> {
    type Value = U;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("keys and values")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<U, A::Error> {
        let (excluded, seen, merged) = (self.excluded, HashSet::default(), Vec::new());
        let mut keys = Keys { map, known: None, excluded, seen, merged };
        let own = T::deserialize(&mut keys)?;
        (self.finish)(keys.merged.into_iter().fold(own, T::or)).map_err(Error::custom)
    }

    fn visit_unit<E: Error>(self) -> Result<U, E> {
        self.visit_str("")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<U, E> {
        T::from_scalar(text).and_then(self.finish).map_err(E::custom)
    }

    needs_quotes!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64));
}

/// A mapping's keys, less `<<`. One that is repeated, or that a struct lacks, is refused.
struct Keys<A, T> {
    map: A,
    known: Option<Vec<&'static str>>,
    excluded: &'static [&'static str],
    seen: HashSet<String>,
    merged: Vec<T>,
}

impl<'de, A: MapAccess<'de>, T: FromKeys> Deserializer<'de> for &mut Keys<A, T> {
    type Error = A::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.known =
            Some(fields.iter().copied().filter(|it| !self.excluded.contains(it)).collect());
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, A: MapAccess<'de>, T: FromKeys> MapAccess<'de> for Keys<A, T> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let mut seed = Some(seed);
        loop {
            let read = Scalar(|key: &str| {
                let Some(seed) = seed.take_if(|_| key != "<<") else { return Ok(None) };
                if let Some(known) = self.known.as_ref().filter(|known| !known.contains(&key)) {
                    return Err(unknown_key(key, known));
                }
                if !self.seen.insert(key.into()) {
                    return Err(format!("`{key}` is set twice"));
                }
                let key = seed.deserialize(StrDeserializer::<de::value::Error>::new(key));
                key.map(Some).map_err(|error| error.to_string())
            });
            match self.map.next_key_seed(read)? {
                Some(None) => {
                    let List(mappings) = self.map.next_value::<List<Mapping<T>>>()?;
                    self.merged.extend(mappings.into_iter().map(|Mapping(merged)| merged));
                }
                key => return Ok(key.flatten()),
            }
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

fn unknown_key(key: &str, known: &[&str]) -> String {
    let is_start =
        |known: &&str| key.len() > 2 && (known.starts_with(key) || key.starts_with(known));
    match nearest(key, known.iter().copied()).or_else(|| known.iter().copied().find(is_start)) {
        Some(meant) => format!("there is no setting `{key}`; did you mean `{meant}`?"),
        None => format!("there is no setting `{key}`; the keys here are {}", known.join(", ")),
    }
}
