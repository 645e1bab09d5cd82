//! Filters and methods of strings. Whatever they leave unchanged keeps its place.

use regex_lite::{Regex, RegexBuilder};

use super::arguments::Arguments;
use super::python::{self, MAX_LENGTH};
use crate::syntax::{Data, Span, Text, Value, dump};

const MAX_PATTERN_BYTES: usize = 1 << 18;

/// One of Python's regular expressions, as far as ours mean the same: on ASCII, and with no look-around.
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Option<Self> {
        RegexBuilder::new(pattern).size_limit(MAX_PATTERN_BYTES).build().ok().map(Self)
    }

    /// With `^` and `$` at each line.
    pub fn by_line(pattern: &str) -> Option<Self> {
        Self::new(&format!("(?m){pattern}"))
    }

    /// Where it first matches, if it does. `None` if that cannot be told.
    pub fn find(&self, text: &str) -> Option<Option<usize>> {
        text.is_ascii().then(|| self.0.find(text).map(|found| found.start()))
    }

    /// `re.sub`, with `\1` and `\g<1>` in the replacement.
    pub fn replace(&self, text: &Text, replacement: &Text) -> Option<Text> {
        let (mut parts, mut done) = (Vec::new(), 0);
        // Python also matches nothing at the end, right after a match.
        let matches_nothing = |end| end == text.len() && end > 0 && self.0.is_match_at(text, end);
        for groups in self.0.captures_iter(text.as_str()) {
            let whole = groups.get(0)?.range();
            if !whole.is_empty() && matches_nothing(whole.end) || parts.len() > MAX_LENGTH {
                return None;
            }
            parts.push(text.slice(done..whole.start));
            let mut pieces = replacement.split('\\');
            parts.extend(pieces.next().map(|first| replacement.part(first)));
            for piece in pieces {
                let digits = piece.len()
                    - piece.trim_start_matches(|letter: char| letter.is_ascii_digit()).len();
                let named = piece.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
                let (number, rest) = named.unwrap_or(piece.split_at(digits));
                parts.extend(
                    groups.get(number.parse().ok()?).map(|group| text.slice(group.range())),
                );
                parts.push(replacement.part(rest));
            }
            done = whole.end;
        }
        Some(Text::concat(parts.into_iter().chain([text.slice(done..text.len())]), &text.span()))
    }

    fn search(&self, text: &Text) -> Value {
        let found =
            self.0.find(text.as_str()).map(|found| Value::string(text.slice(found.range())));
        found.unwrap_or_else(|| Value::derived(Data::Null, &text.span()))
    }
}

/// `format % values`, with `%s` and `%d` alone.
pub(super) fn formatted(format: &Text, values: &[Value]) -> Option<Value> {
    let (mut parts, mut rest, mut values) = (Vec::new(), format.as_str(), values.iter());
    while let Some((before, after)) = rest.split_once('%') {
        parts.push(format.part(before));
        parts.push(match after.get(..1)? {
            sign @ "%" => format.part(sign),
            "s" => python::text(values.next()?),
            "d" => python::text(values.next().filter(|value| matches!(value.data, Data::Int(_)))?),
            _ => return None,
        });
        rest = &after[1..];
    }
    parts.push(format.part(rest));
    values.next().is_none().then(|| Value::string(Text::concat(parts, &format.span())))
}

pub(super) fn joined(items: &[Value], separator: Option<&Text>, span: &Span) -> Value {
    let parts = items.iter().map(python::text).enumerate().flat_map(|(index, item)| {
        let separator = separator.filter(|_| index > 0);
        separator
            .map(|separator| Text::derived(separator.as_str(), &item.span_of(0..0)))
            .into_iter()
            .chain([item])
    });
    Value::string(Text::concat(parts, span))
}

pub(super) fn filter(value: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
    let text = python::text(value);
    let known = || Some(&text).filter(|text| text.is_ascii());
    Some(Value::string(match name {
        "string" => text,
        "lower" | "upper" | "replace" | "split" | "capitalize" => {
            return method(&Value::string(text), name, arguments);
        }
        "trim" => return method(&Value::string(text), "strip", arguments),
        "format" if arguments.named.is_empty() => return formatted(&text, &arguments.positional),
        "basename" => known()?.part(text.rsplit('/').next()?),
        "dirname" => known()?.part(text.rsplit_once('/').filter(|(head, _)| !head.is_empty())?.0),
        "quote" if !value.is_null() && !known()?.contains('\'') => {
            let is_safe =
                |letter: char| letter.is_ascii_alphanumeric() || "_@%+=:,./-".contains(letter);
            let is_bare = !text.is_empty() && text.chars().all(is_safe);
            let quote = Text::derived(if is_bare { "" } else { "'" }, &text.span());
            Text::concat([quote.clone(), text, quote], &value.span)
        }
        "indent" if arguments.are_among(&["width", "first"]) => {
            let width = arguments.get(0, "width").map_or(Some(4), python::integer)?;
            let width = usize::try_from(width).ok().filter(|width| *width <= dump::MAX_INDENT)?;
            dump::indented(value.as_text()?, width, arguments.switch(1, "first")?)
        }
        "comment" if arguments.are_among(&[]) => {
            let lines: String = text.lines().map(|line| format!("# {line}\n")).collect();
            Text::derived(format!("#\n{lines}#"), &value.span)
        }
        "regex_replace" if arguments.are_among(&["pattern", "replacement"]) => {
            let nothing = Value::string(Text::derived("", &value.span));
            let replacement = arguments.get(1, "replacement").unwrap_or(&nothing).as_text()?;
            Pattern::new(arguments.word(0, "pattern")?)?.replace(known()?, replacement)?
        }
        "regex_search" if arguments.are_among(&["regex"]) => {
            return Some(Pattern::new(arguments.word(0, "regex")?)?.search(known()?));
        }
        _ => return None,
    }))
}

pub(super) fn method(value: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
    let (text, location) = (value.as_text()?, &value.span);
    let first = arguments.positional.first();
    let count = |index, name| match arguments.get(index, name) {
        Some(count) => Some(usize::try_from(python::integer(count)?).unwrap_or(MAX_LENGTH)),
        None => Some(MAX_LENGTH),
    };
    let is_stripped = |letter: char| match first.and_then(Value::as_text) {
        Some(letters) => letters.contains(letter),
        None => letter.is_whitespace(),
    };
    let list = |parts: &mut dyn Iterator<Item = &str>| {
        Some(Value::list(parts.map(|part| Value::string(text.part(part))), location))
    };
    let verdict = |holds| Some(Value::derived(Data::Bool(holds), location));
    if name != "format" && name != "join" && arguments.values().any(Value::is_unknown) {
        return None;
    }
    Some(Value::string(match name {
        "lower" | "upper" if text.has_hole() => return None,
        "lower" => Text::derived(text.to_lowercase(), location),
        "upper" => Text::derived(text.to_uppercase(), location),
        "strip" => text.part(text.trim_matches(is_stripped)),
        "lstrip" => text.part(text.trim_start_matches(is_stripped)),
        "rstrip" => text.part(text.trim_end_matches(is_stripped)),
        "join" => return Some(joined(&python::items(first?)?, Some(text), location)),
        "format" if text.matches(['{', '}']).count() == 2 * arguments.positional.len() => {
            let mut values = arguments.positional.iter().map(python::text);
            let parts = text.split("{}").flat_map(|part| [Some(text.part(part)), values.next()]);
            let filled = Text::concat(parts.flatten().collect::<Vec<_>>(), location);
            Some(filled).filter(|_| text.matches("{}").count() == arguments.positional.len())?
        }
        _ if text.has_hole() => return None,
        "capitalize" if text.is_ascii() && !text.is_empty() => {
            Text::derived(text[..1].to_uppercase() + &text[1..].to_lowercase(), location)
        }
        "replace" => {
            let [old, new] = [first?, arguments.positional.get(1)?].map(python::text);
            let parts = text.splitn(
                count(2, "count")?.saturating_add(1),
                Some(old.as_str()).filter(|old| !old.is_empty())?,
            );
            let parts: Vec<_> = parts.map(|part| Value::string(text.part(part))).collect();
            new.len().checked_mul(parts.len()).filter(|length| *length <= 100 * MAX_LENGTH)?;
            return Some(joined(&parts, Some(&new), location));
        }
        "split" => match arguments.word(0, "sep").filter(|separator| !separator.is_empty()) {
            Some(separator) => {
                return list(
                    &mut text.splitn(count(1, "maxsplit")?.saturating_add(1), separator.as_str()),
                );
            }
            None if arguments.are_among(&[]) => return list(&mut text.split_whitespace()),
            None => return None,
        },
        "splitlines" if arguments.are_among(&[]) => return list(&mut text.lines()),
        "startswith" => return verdict(text.starts_with(python::word(first?)?.as_str())),
        "endswith" => return verdict(text.ends_with(python::word(first?)?.as_str())),
        _ => return None,
    }))
}
