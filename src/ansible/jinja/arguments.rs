//! The evaluated arguments of a call, a filter or a test.

use super::python;
use crate::syntax::{Entry, Span, Text, Value};

#[derive(Clone)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<Entry>,
    pub location: Span,
}

impl Arguments {
    pub fn get(&self, index: usize, name: &str) -> Option<&Value> {
        let named = || self.named.iter().find(|entry| entry.key == name).map(|entry| &entry.value);
        self.positional.get(index).or_else(named)
    }

    pub fn named(&self, name: &str) -> Option<&Value> {
        self.get(usize::MAX, name)
    }

    pub fn word(&self, index: usize, name: &str) -> Option<&Text> {
        python::word(self.get(index, name)?)
    }

    /// False unless it is given. `None` if it is unknown.
    pub fn switch(&self, index: usize, name: &str) -> Option<bool> {
        self.get(index, name).map_or(Some(false), python::truth)
    }

    /// Whether it has nothing but some of these, in their order or by name.
    pub fn are_among(&self, names: &[&str]) -> bool {
        self.positional.len() <= names.len()
            && self.named.iter().all(|entry| names.contains(&entry.key.as_str()))
    }

    /// Without the first few.
    pub fn after(&self, count: usize) -> Self {
        Self { positional: self.positional.iter().skip(count).cloned().collect(), ..self.clone() }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|entry| &entry.value))
    }
}
