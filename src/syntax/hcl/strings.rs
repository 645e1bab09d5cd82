//! What the literal parts of quoted strings and here-documents mean.

use std::borrow::Cow;

use crate::syntax::env::is_name;
use crate::syntax::{Nesting, Text};

pub(super) fn unescape(text: &Text, parts: &mut Vec<Text>) {
    let mut rest = text.clone();
    while let Some(at) = rest.find(['\\', '$', '%']) {
        let (length, meaning) = match &rest.as_bytes()[at..] {
            [b'$', b'$', b'{', ..] => (3, Some("${")),
            [b'%', b'%', b'{', ..] => (3, Some("%{")),
            [b'\\', b'n', ..] => (2, Some("\n")),
            [b'\\', b'r', ..] => (2, Some("\r")),
            [b'\\', b't', ..] => (2, Some("\t")),
            [b'\\', b'"', ..] => (2, Some("\"")),
            [b'\\', b'\\', ..] => (2, Some("\\")),
            [b'\\', ..] => (2, None),
            _ => (0, None),
        };
        let special = rest.slice(at..at + length.max(1));
        parts.push(rest.slice(0..at));
        parts.push(match meaning {
            Some(meaning) => Text::meaning(meaning, special.span()),
            None if length == 0 => special,
            None => Text::hole(&special.span()),
        });
        rest = rest.slice(at + length.max(1)..rest.len());
    }
    parts.push(rest);
}

/// `written` runs from `<<` to the closing delimiter.
pub(super) fn here_document(written: &Text) -> Text {
    let is_indented = written.starts_with("<<-");
    let mut lines: Vec<_> = written.trim_end().split_inclusive('\n').skip(1).collect();
    let place = written.part(lines.pop().unwrap_or(written)).span();
    let (body, margin) = written.here_document(&lines, is_indented, &place);
    body.nested(Nesting::Block(margin.try_into().unwrap_or(u16::MAX)))
}

/// hcl-edit reads on past the end of an empty one, so it gets a variable of the same length instead.
pub(super) fn without_empty_here_documents(text: &str) -> Cow<'_, str> {
    let mut patched = Cow::Borrowed(text);
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        let Some((before, after)) = line.rsplit_once("<<") else { continue };
        let delimiter = after.trim_start_matches('-').trim_end();
        if !is_name(delimiter) || before.contains('#') {
            continue;
        }
        let Some(first) = lines.next() else { break };
        if first.trim() == delimiter {
            let start = line.as_ptr().addr() - text.as_ptr().addr() + before.len();
            let length = line.len() - before.len() + first.trim_end().len();
            patched
                .to_mut()
                .replace_range(start..start + length, &format!("_{}", " ".repeat(length - 1)));
        } else {
            lines.find(|it| it.trim() == delimiter);
        }
    }
    patched
}
