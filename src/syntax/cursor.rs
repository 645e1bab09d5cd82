//! A cursor is the unread rest of a text. The parsers of scripts take their pieces from it, left to
//! right.

use super::Text;

pub(super) trait Cursor<'a> {
    /// The whole text, and the part of it that is still to be read.
    fn position(&mut self) -> (&'a Text, &mut &'a str);

    fn advance(&mut self, length: usize) -> &'a str {
        let (_, rest) = self.position();
        let (taken, left) = rest.split_at(rest.ceil_char_boundary(length));
        *rest = left;
        taken
    }

    fn take(&mut self, length: usize) -> Text {
        self.position().0.part(self.advance(length))
    }

    fn take_until(&mut self, stops: impl Fn(char) -> bool) -> Text {
        let rest = *self.position().1;
        self.take(rest.find(stops).unwrap_or(rest.len()))
    }

    #[inline]
    fn skip(&mut self, prefix: &str) -> bool {
        let (_, rest) = self.position();
        rest.strip_prefix(prefix).map(|left| *rest = left).is_some()
    }
}
