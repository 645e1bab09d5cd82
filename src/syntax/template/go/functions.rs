//! The values of a Go template, and the functions of Go, Sprig and Helm that charts pass them through.
//! `None` is a value that cannot be known.

use std::rc::Rc;

use crate::syntax::dump::{self, Layout};
use crate::syntax::template::fill::interpolated;
use crate::syntax::template::placeholder::is_placeholder;
use crate::syntax::{Data, Span, Text, Value};

/// Helm reads numbers as floats, and some of its releases print this one as `1e+06`.
const FIRST_WITH_EXPONENT: u128 = 1_000_000;

/// A lookup goes through all of a map's keys.
const MAX_KEYS: usize = 1000;

#[derive(Clone)]
pub enum Operand {
    /// The object that has `Values` and `Files`, with what has been merged into it.
    Top(Entries),
    Data(Value),
    Dict(Entries),
    /// Output, which may still have tags.
    Written(Text),
}

type Entries = Rc<[(Text, Option<Operand>)]>;

impl Operand {
    pub fn of(data: Data, place: &Span) -> Self {
        Self::Data(Value::derived(data, place))
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        match self {
            Self::Top(entries) | Self::Dict(entries) => {
                entries.iter().rfind(|(key, _)| key == name)?.1.clone()
            }
            Self::Data(map) if map.entries().len() > MAX_KEYS => None,
            Self::Data(map) if matches!(map.data, Data::Map(_) | Data::Null) => {
                match map.get(name) {
                    Some(value) => (!value.is_unknown()).then(|| Self::Data(value.clone())),
                    None => Some(Self::of(Data::Null, &map.span)),
                }
            }
            _ => None,
        }
    }

    pub fn data(&self) -> Option<&Value> {
        if let Self::Data(value) = self { Some(value) } else { None }
    }

    /// A string with no tags.
    pub fn string(&self) -> Option<&Text> {
        match self {
            Self::Data(value) => value.as_text(),
            Self::Written(text) => (!text.contains("{{")).then_some(text),
            Self::Top(_) | Self::Dict(_) => None,
        }
    }

    pub fn is_true(&self) -> Option<bool> {
        match self {
            Self::Top(_) => Some(true),
            Self::Data(value) => value.is_truthy(),
            Self::Dict(_) | Self::Written(_) => Some(!self.string()?.is_empty()),
        }
    }

    /// An empty value, like a placeholder, is there to be replaced.
    pub fn printed(&self) -> Option<Text> {
        if let Self::Written(text) = self {
            return Some(text.clone());
        }
        match self.data()?.data {
            Data::Int(number) if number.unsigned_abs() >= FIRST_WITH_EXPONENT => None,
            Data::Float(number) if !(1e-4..1e6).contains(&number.abs()) => None,
            _ => interpolated(self.data()?).filter(|it| !it.is_empty() && !is_placeholder(it)),
        }
    }
}

pub fn call(name: &str, arguments: &[Option<Operand>], place: &Span) -> Option<Operand> {
    let boolean = |value| Some(Operand::of(Data::Bool(value), place));
    let written = |text: Option<Text>| text.map(Operand::Written);
    let glue = |text: &str| Text::derived(text, place);
    match (name, arguments) {
        ("default", [fallback, Some(it)]) => {
            if it.is_true()? {
                Some(it.clone())
            } else {
                fallback.clone()
            }
        }
        ("required", [_, it]) => it.clone().filter(|it| it.is_true() == Some(true)),
        ("not" | "empty", [Some(it)]) => boolean(!it.is_true()?),
        ("and" | "or", [first @ .., last]) => {
            for it in first {
                if it.as_ref()?.is_true()? == (name == "or") {
                    return it.clone();
                }
            }
            last.clone()
        }
        ("eq" | "ne", [Some(one), Some(other)]) => {
            let booleans = || Some(one.data()?.as_bool()? == other.data()?.as_bool()?);
            let strings = || Some(one.string()? == other.string()?);
            boolean(strings().or_else(booleans)? == (name == "eq"))
        }
        ("index" | "get", [map, keys @ ..]) => {
            keys.iter().try_fold(map.clone()?, |map, key| map.member(key.as_ref()?.string()?))
        }
        ("dict", _) => {
            let entry = |pair: &[Option<Operand>]| {
                Some((pair[0].as_ref()?.string()?.clone(), pair.get(1)?.clone()))
            };
            arguments.chunks(2).map(entry).collect::<Option<_>>().map(Operand::Dict)
        }
        ("merge", [Some(Operand::Dict(own)), Some(Operand::Top(merged))]) => {
            let is_new = |key: &Text| key != "Values" && merged.iter().all(|it| it.0 != *key);
            let entries = || own.iter().chain(merged.iter()).cloned().collect();
            own.iter().all(|(key, _)| is_new(key)).then(|| Operand::Top(entries()))
        }
        ("int" | "int64", [Some(it)]) => {
            let text = it.printed().filter(|it| !it.starts_with('0') || it.len() == 1)?;
            Some(Operand::of(Data::Int(text.parse().ok()?), &it.data()?.span))
        }
        ("toString", [Some(it)]) => written(it.printed()),
        ("trim", [Some(it)]) => written(Some(it.printed()?.trimmed())),
        ("quote" | "squote", [Some(it)]) => {
            let text = it.printed().filter(|it| !it.contains(['"', '\'', '\\', '\n', '{']))?;
            let quote = Text::derived(if name == "quote" { "\"" } else { "'" }, &text.span());
            written(Some(Text::concat([quote.clone(), text, quote], place)))
        }
        ("join", [Some(separator), Some(list)]) => {
            let (separator, mut parts) = (glue(separator.string()?), Vec::new());
            for item in list.data()?.items() {
                parts.extend([Operand::Data(item.clone()).printed()?, separator.clone()]);
            }
            parts.pop()?;
            written(Some(Text::concat(parts, place)))
        }
        ("toYaml" | "toJson", [Some(it)]) => {
            let layout = if name == "toYaml" { Layout::Block } else { Layout::Flow };
            written(Some(dump::yaml(it.data()?, layout)?.trimmed()))
        }
        ("indent" | "nindent", [Some(width), Some(it)]) => {
            let Data::Int(width) = width.data()?.data else { return None };
            let lines = indented(&it.printed()?, width.try_into().ok()?);
            written(Some(Text::concat(
                [glue(if name == "indent" { "" } else { "\n" }), lines],
                place,
            )))
        }
        _ => None,
    }
}

/// The lines that the remaining tags would write move too.
fn indented(text: &Text, width: usize) -> Text {
    const FILTER: &str = "nindent ";
    let (mut parts, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices(FILTER) {
        let after = text[start + FILTER.len()..].trim_start();
        let digits = after.split(|it: char| !it.is_ascii_digit()).next().unwrap_or_default();
        let Ok(own) = digits.parse::<usize>() else { continue };
        let at = text.len() - after.len();
        let moved = Text::derived(own.saturating_add(width).to_string(), &text.part(digits).span());
        parts.extend([text.slice(done..at), moved]);
        done = at + digits.len();
    }
    parts.push(text.slice(done..text.len()));
    // Sprig puts a margin after the last line end too.
    let margin = if text.ends_with('\n') { width.min(dump::MAX_INDENT) } else { 0 };
    let lines = dump::indented(&Text::concat(parts, &text.span()), width, true);
    let end = text.span_of(text.len()..text.len());
    Text::concat([lines, Text::derived(" ".repeat(margin), &end)], &end)
}
