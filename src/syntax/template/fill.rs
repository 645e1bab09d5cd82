//! Filling in those of a Terraform template's `${names}` whose values are known.

use std::ops::Range;

use crate::syntax::{HOLE, Nesting, Text, Value};

/// A longer name is an expression.
const LONGEST_NAME: usize = 128;
const LONGEST_VALUE: usize = 2048;

/// The other tags stay, to be masked. No fix edits a filled-in value, since others may use it too.
pub fn fill(text: &Text, mut value_of: impl FnMut(&str) -> Option<Value>) -> Text {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices("${") {
        let after = &text[start + 2..];
        let length = after.bytes().take(LONGEST_NAME).position(|byte| byte == b'}');
        let Some(length) = length.filter(|_| start >= done && !text[..start].ends_with('$')) else {
            continue;
        };
        if let Some(value) = value_of(after[..length].trim()).as_ref().and_then(interpolated) {
            parts.extend([text.slice(done..start), value]);
            done = start + 2 + length + 1;
        }
    }
    if parts.is_empty() {
        return text.clone();
    }
    Text::concat(parts.into_iter().chain([text.slice(done..text.len())]), &text.span())
}

/// What `${value}` writes, if that is one line that cannot be taken for a tag.
pub fn interpolated(value: &Value) -> Option<Text> {
    let text = value.scalar_text()?;
    let is_plain = text.len() <= LONGEST_VALUE && !text.contains(['\n', '{']);
    (is_plain && !text.trim_start().starts_with(HOLE)).then(|| text.nested(Nesting::StandIn))
}

/// The range of a template that a tag's value replaces, and that value. A finding points at the
/// opening quote, which therefore goes with the value unless it lies before `done`.
pub fn with_quotes(
    text: &str,
    done: usize,
    tag: Range<usize>,
    value: Text,
) -> (Range<usize>, Text) {
    let Range { start, end } = tag;
    let is_around = |quote: &&str| {
        start > done && text[..start].ends_with(quote) && text[end..].starts_with(quote)
    };
    let Some(quote) = ["\"", "'"].into_iter().find(is_around) else { return (tag, value) };
    let quote = Text::derived(quote, &value.span());
    (start - 1..end + 1, Text::concat([quote.clone(), value, quote.clone()], &quote.span()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::hcl;

    #[test]
    fn only_plain_names_with_known_values_are_filled_in() {
        let values = hcl::parse(&Text::sample("a = 1\nb = var.b\nc = [1]\n")).unwrap();
        let template = Text::sample("${a} ${ a } $${a} ${b} ${c} ${a + 1} ${");
        let filled = fill(&template, |name| values.get(name).cloned());
        assert_eq!(filled, "1 1 $${a} ${b} ${c} ${a + 1} ${");
    }
}
