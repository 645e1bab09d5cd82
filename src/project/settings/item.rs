//! An item is one value of the settings file, with the path of keys that leads to it. Each way to
//! read one gives an error that names its line and that path.

use std::fmt::Display;

use foldhash::HashSet;

use crate::finding::nearest;
use crate::syntax::{Data, Entry, Span, Value};

pub struct Item<'a> {
    pub value: &'a Value,
    /// Such as `overrides[0].rules`. Empty for the whole file.
    path: String,
}

/// The items of a mapping whose keys are all known. One that is left empty is not there.
pub struct Keys<'a>(Vec<(&'a str, Item<'a>)>);

impl<'a> Keys<'a> {
    pub fn get(&self, key: &str) -> Option<&Item<'a>> {
        self.even_empty(key).filter(|item| !item.value.is_null())
    }

    pub fn even_empty(&self, key: &str) -> Option<&Item<'a>> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, item)| item)
    }

    pub fn parse<T>(&self, key: &str, parse: impl Parse<T>) -> Result<Option<T>, String> {
        self.get(key).map(|item| item.parse(parse)).transpose()
    }

    pub fn parse_each<T>(&self, key: &str, parse: impl Parse<T>) -> Result<Vec<T>, String> {
        self.get(key).map_or(Ok(Vec::new()), |item| item.parse_each(parse))
    }
}

/// Makes something of a scalar's text, or says what is wrong with it.
pub trait Parse<T>: FnMut(&str) -> Result<T, String> {}

impl<T, F: FnMut(&str) -> Result<T, String>> Parse<T> for F {}

impl<'a> Item<'a> {
    pub fn top(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn error(&self, message: impl Display) -> String {
        self.error_at(&self.value.span, message)
    }

    pub fn error_at(&self, span: &Span, message: impl Display) -> String {
        let colon = if self.path.is_empty() { "" } else { ": " };
        format!("line {}: {}{colon}{message}", span.line(), self.path)
    }

    fn not(&self, expected: &str) -> String {
        self.error(match self.value.as_text() {
            Some(text) => format!("expected {expected}, but found `{text}`"),
            None => format!("expected {expected}, but it is {}", self.value.type_name()),
        })
    }

    pub fn parse<T>(&self, mut parse: impl Parse<T>) -> Result<T, String> {
        let text = self.value.as_text().ok_or_else(|| self.not("one value"))?;
        parse(text).map_err(|message| self.error(message))
    }

    pub fn parse_each<T>(&self, mut parse: impl Parse<T>) -> Result<Vec<T>, String> {
        self.list().iter().map(|item| item.parse(&mut parse)).collect()
    }

    /// One value stands for a list of one.
    pub fn list(&self) -> Vec<Self> {
        let item = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        match &self.value.data {
            Data::List(items) => items.iter().enumerate().map(item).collect(),
            _ => vec![Self { value: self.value, path: self.path.clone() }],
        }
    }

    /// Each key as `parse` reads it, with its item. A key may be repeated only over one of `<<`.
    pub fn entries<K>(
        &self,
        mut parse: impl FnMut(&'a str) -> Result<K, String>,
    ) -> Result<Vec<(K, Self)>, String> {
        let Data::Map(entries) = &self.value.data else { return Err(self.not("keys and values")) };
        let (own, merged): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| !entry.merged);
        let (mut seen, mut read) = (HashSet::default(), Vec::new());
        for Entry { key, value, merged } in own.into_iter().chain(merged.into_iter().rev()) {
            let parsed = match seen.insert(key.as_str()) {
                true => parse(key),
                false if *merged => continue,
                false => Err(format!("`{key}` is set twice")),
            };
            let dot = if self.path.is_empty() { "" } else { "." };
            let item = Self { value, path: format!("{}{dot}{key}", self.path) };
            read.push((parsed.map_err(|message| self.error_at(&key.span(), message))?, item));
        }
        Ok(read)
    }

    pub fn keys(&self, known: &[&str]) -> Result<Keys<'a>, String> {
        let parse = |key| if known.contains(&key) { Ok(key) } else { Err(unknown_key(key, known)) };
        self.entries(parse).map(Keys)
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
