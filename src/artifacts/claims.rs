//! A claim is a stretch of a user's file that has been accounted for: it went into a node or a
//! finding, or a source knows it to be no kubelet setting.

use foldhash::HashMap;

use crate::syntax::{FileId, Nesting, SourceFile, Span, Text, Value};

/// An offset in a file and, in an encoded blob, a line of its content.
type Point = (usize, u32);
/// The first and the last point.
type Stretch = (Point, Point);

/// For each file, stretches in order that do not overlap.
#[derive(Default)]
pub struct Claims(HashMap<FileId, Vec<Stretch>>);

impl Claims {
    pub fn add(&mut self, spans: impl IntoIterator<Item = Span>) {
        let mut changed = Vec::new();
        for span in spans.into_iter().filter(Span::is_users) {
            self.0.entry(span.file.id).or_default().push(stretch(&span));
            changed.push(span.file.id);
        }
        changed.sort_unstable();
        changed.dedup();
        for file in changed {
            let stretches = self.0.entry(file).or_default();
            stretches.sort_unstable();
            stretches.dedup_by(|next, kept| {
                let overlaps = next.0 <= kept.1;
                kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
                overlaps
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any of a span is claimed.
    pub fn touches(&self, span: &Span) -> bool {
        let (from, to) = stretch(span);
        let Some(stretches) = self.0.get(&span.file.id) else { return false };
        let first = stretches.get(stretches.partition_point(|(_, end)| *end < from));
        first.is_some_and(|(start, _)| *start <= to)
    }

    pub fn touches_text(&self, text: &Text) -> bool {
        text.spans().any(|span| self.touches(&span))
    }

    pub fn touches_value(&self, value: &Value) -> bool {
        value.spans().iter().any(|span| self.touches(span))
    }

    pub fn has_all_of(&self, file: &SourceFile) -> bool {
        let is_all = |(from, to): &Stretch| from.0 == 0 && to.0 + 1 >= file.text.len();
        self.0.get(&file.id).and_then(|stretches| stretches.first()).is_some_and(is_all)
    }
}

fn stretch(span: &Span) -> Stretch {
    let range = span.range();
    match span.nesting {
        Nesting::Encoded(line) => ((range.start, line), (range.start, line)),
        _ if range.is_empty() => ((range.start, 0), (range.start, 0)),
        _ => ((range.start, 0), (range.end - 1, u32::MAX)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_covers_its_own_bytes_and_not_their_neighbours() {
        let text = Text::sample("0123456789");
        let mut claims = Claims::default();
        claims.add([text.span_of(6..8), text.span_of(2..4), text.span_of(2..3)]);
        let touched = (0..10).filter(|&at| claims.touches(&text.span_of(at..at + 1)));
        assert_eq!(Vec::from_iter(touched), [2, 3, 6, 7]);
        assert!(claims.touches(&text.span()) && !claims.has_all_of(&text.span().file));
    }
}
