//! What the tags of a branch or a loop write together.

use std::ops::Range;

use super::layout::{Form, MAX_INDENT, Shape};
use super::tags::{Role, Tag};
use crate::syntax::HOLE;

/// How many tags the first one takes with it: a branch runs to its end.
pub(super) fn group_length(tags: &[Tag]) -> usize {
    let mut depth = 0_usize;
    let ends = |tag: &Tag| {
        depth += usize::from(tag.role == Role::Open);
        depth = depth.saturating_sub(usize::from(tag.role == Role::Close));
        depth == 0
    };
    tags.iter().position(ends).map_or(tags.len(), |last| last + 1)
}

/// A condition around the whole file decides only whether there is a file, so its content is kept.
pub(super) fn keep_wrapped_file(text: &str, tags: &mut [Tag]) {
    const MAX_WRAPPERS: usize = 8;
    for _ in 0..MAX_WRAPPERS {
        let Some(open) = tags.iter().position(|tag| tag.role != Role::Silent) else { return };
        let close = open + group_length(&tags[open..]) - 1;
        let is_empty = |tags: &[Tag], range: Range<usize>| {
            let written = sketch(text, tags, range);
            written
                .lines()
                .all(|line| Shape::of(line).is_none_or(|shape| shape.form == Form::Separator))
        };
        let mut inner = tags.get(open + 1..close).unwrap_or_default();
        while inner.first().is_some_and(|tag| tag.role != Role::Else) {
            inner = &inner[group_length(inner)..];
        }
        if (tags[open].role, tags[close].role) != (Role::Open, Role::Close)
            || !inner.is_empty()
            || !is_empty(&tags[..open], 0..tags[open].range.start)
            || !is_empty(&tags[close + 1..], tags[close].range.end..text.len())
        {
            return;
        }
        (tags[open].role, tags[close].role) = (Role::Silent, Role::Silent);
    }
}

/// What a range would write if every branch were taken, with holes for its values.
pub(super) fn sketch(text: &str, tags: &[Tag], range: Range<usize>) -> String {
    let mut written = String::new();
    let mut at = range.start;
    for tag in tags {
        written += &text[at..tag.range.start];
        if tag.role == Role::Value {
            let code = &text[tag.range.clone()];
            if code.contains("nindent ") {
                written.push('\n');
            }
            written += &" ".repeat(indent_filter(code));
            written.push(HOLE);
        }
        at = tag.range.end;
    }
    written + &text[at..range.end]
}

/// The width in Helm's `indent 4` or `nindent 4`.
fn indent_filter(code: &str) -> usize {
    let width = code.rsplit_once("indent ").and_then(|(_, after)| {
        after.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    });
    width.unwrap_or(0).min(MAX_INDENT)
}
