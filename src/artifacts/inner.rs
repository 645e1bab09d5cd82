//! Inner text is a file inside a file, such as one that cloud-init writes. This is its form between
//! being cut out and being parsed.

use foldhash::HashMap;

use super::format::is_unit;
use crate::syntax::{Span, SyntaxError, Text, Value};

#[derive(Clone)]
pub struct Inner {
    /// A hole if it cannot be seen.
    pub text: Text,
    /// Where it is written on the node.
    pub path: Option<Text>,
    /// The key that it stands under.
    pub key: Option<Text>,
    /// The type of the MIME part that it is.
    pub content_type: Option<Text>,
    /// The nearest map around it that has a `kind`.
    pub owner: Option<Value>,
    /// Why it cannot be decoded.
    pub error: Option<SyntaxError>,
    /// The value that holds it.
    pub(super) origin: Span,
    /// Those of one document that have the same number are written onto one machine.
    pub(super) machine: Option<usize>,
}

impl Inner {
    pub(super) fn new(text: Text, origin: Span) -> Self {
        Self {
            text,
            path: None,
            key: None,
            content_type: None,
            owner: None,
            error: None,
            origin,
            machine: None,
        }
    }

    pub(super) fn decoded(content: Result<Text, SyntaxError>, origin: Span) -> Self {
        let text = content.clone().unwrap_or_else(|_| Text::hole(&origin));
        Self { error: content.err(), ..Self::new(text, origin) }
    }

    pub(super) fn at(self, path: Text) -> Self {
        Self { path: Some(path), ..self }
    }

    /// For lines that are added to a file which cannot be seen. They set what they say, but are not that file.
    pub(super) fn into_fragment(mut self, number: usize) -> Self {
        let is_in_unit = self.path.as_ref().is_some_and(|path| is_unit(path, ""));
        if is_in_unit && !self.text.contains("[Service]") {
            let section = Text::derived("[Service]\n", &self.text.span_of(0..0));
            self.text = Text::concat([section, self.text], &self.origin);
        }
        self.apart(number)
    }

    /// Moves it into a folder of its own, where nothing looks for it.
    fn apart(self, number: usize) -> Self {
        let moved = |path: Text| {
            Text::derived(format!("{number}/{}", path.trim_start_matches('/')), &path.span())
        };
        Self { path: self.path.map(moved), ..self }
    }
}

/// Which of several versions of a file is meant is not known, so each stands alone.
pub(super) fn set_alternatives_apart(files: Vec<Inner>) -> Vec<Inner> {
    let mut counts: HashMap<_, usize> = HashMap::default();
    let identity = |file: &Inner| Some((file.machine, file.path.as_ref()?.to_string()));
    files.iter().filter_map(identity).for_each(|path| *counts.entry(path).or_default() += 1);
    let set_apart = |(number, file): (usize, Inner)| match identity(&file) {
        Some(path) if counts[&path] > 1 => file.apart(number),
        _ => file,
    };
    files.into_iter().enumerate().map(set_apart).collect()
}
