//! What a template has written so far, and the text or value that this comes to.

use super::python;
use crate::syntax::template::{Syntax, mask};
use crate::syntax::{Span, Text, Value};

enum Piece {
    Literal(Text),
    Value(Value),
    /// Text that cannot be known, as a template that shows its shape.
    Unknown(Text),
}

#[derive(Default)]
pub(super) struct Output(Vec<Piece>);

impl Output {
    pub fn literal(&mut self, text: Text) {
        self.0.extend((!text.is_empty()).then_some(Piece::Literal(text)));
    }

    pub fn value(&mut self, value: Value) {
        self.0.push(Piece::Value(value));
    }

    pub fn unknown(&mut self, span: &Span) {
        self.0.push(Piece::Unknown(Text::derived("{{ x }}", span)));
    }

    /// One of some texts, or none of them.
    pub fn either(&mut self, branches: Vec<Self>, span: &Span) {
        let is_plain =
            |branch: &Self| branch.0.iter().all(|piece| !matches!(piece, Piece::Unknown(_)));
        let are_plain = branches.iter().all(is_plain);
        let texts: Vec<_> =
            branches.into_iter().map(|branch| Text::concat(branch.texts(), span)).collect();
        if let [one, other] = &texts[..]
            && let Some(shared) = with_same_keys(one, other, span).filter(|_| are_plain)
        {
            return self.literal(shared);
        }
        let sketches: Vec<_> = texts.iter().map(Text::as_str).collect();
        if sketches.iter().any(|sketch| !sketch.is_empty()) {
            let sketch = format!("{{% if x %}}{}{{% endif %}}", sketches.join("{% else %}"));
            self.0.push(Piece::Unknown(Text::derived(sketch, span)));
        }
    }

    /// The value of the one expression that it has, if it has nothing else.
    pub fn lone_value(&self) -> Option<&Value> {
        match &self.0[..] {
            [Piece::Value(value)] => Some(value),
            _ => None,
        }
    }

    /// The place of the one piece that it has, if that is unknown.
    pub fn lone_unknown(&self) -> Option<Span> {
        match &self.0[..] {
            [Piece::Unknown(sketch)] => Some(sketch.span()),
            _ => None,
        }
    }

    /// With holes for what is unknown, laid out so that the lines around them still parse.
    pub fn into_text(mut self, span: &Span) -> Text {
        let has_lines = |piece: &Piece| match piece {
            Piece::Literal(text) | Piece::Unknown(text) => text.contains('\n'),
            Piece::Value(_) => false,
        };
        let (is_one_line, mut has_unknown) = (!self.0.iter().any(has_lines), false);
        for piece in &mut self.0 {
            match piece {
                Piece::Unknown(sketch) if is_one_line => *sketch = Text::hole(&sketch.span()),
                Piece::Unknown(_) => has_unknown = true,
                Piece::Literal(_) | Piece::Value(_) => {}
            }
        }
        let text = Text::concat(self.texts(), span);
        let masked = has_unknown.then(|| mask(&text, &[Syntax::Braces])).flatten();
        masked.map_or(text, |masked| masked.text)
    }

    fn texts(self) -> Vec<Text> {
        let mut texts: Vec<Text> = Vec::new();
        let mut pieces = self.0.into_iter().peekable();
        while let Some(piece) = pieces.next() {
            let text = match piece {
                Piece::Literal(text) | Piece::Unknown(text) => {
                    texts.push(text);
                    continue;
                }
                Piece::Value(value) => {
                    python::printed(&value).unwrap_or_else(|| python::text(&value))
                }
            };
            // A finding points at a string's opening quote, which therefore goes with the value.
            let is_around = |quote: &&str| {
                texts.last().is_some_and(|before| before.ends_with(quote))
                    && matches!(pieces.peek(), Some(Piece::Literal(after)) if after.starts_with(quote))
            };
            let Some(quote) = ["\"", "'"].into_iter().find(is_around) else {
                texts.push(text);
                continue;
            };
            let quote = Text::derived(quote, &text.span());
            let before = texts.pop().map(|before| before.slice(0..before.len() - 1));
            texts.extend(before.into_iter().chain([quote.clone(), text, quote]));
            if let Some(Piece::Literal(after)) = pieces.peek_mut() {
                *after = after.slice(1..after.len());
            }
        }
        texts
    }
}

/// What two texts share, if their lines differ only in their values. So `apiVersion` keeps its group.
fn with_same_keys(one: &Text, other: &Text, span: &Span) -> Option<Text> {
    let mut parts = Vec::new();
    for (line, rival) in one.split_inclusive('\n').zip(other.split_inclusive('\n')) {
        if line == rival {
            parts.push(one.part(line));
            continue;
        }
        let (key, value) = line.split_once(": ").filter(|_| line.ends_with('\n'))?;
        let rival = rival.strip_prefix(key)?.strip_prefix(": ")?;
        let is_shared = |at: &usize| {
            !value.starts_with(['"', '\'', '[', '{']) && rival.starts_with(&value[..=*at])
        };
        let kept =
            key.len() + ": ".len() + value.find('/').filter(is_shared).map_or(0, |at| at + 1);
        parts.extend([
            one.part(&line[..kept]),
            Text::hole(span),
            one.part(&line[line.len() - 1..]),
        ]);
    }
    (one.lines().count() == other.lines().count()).then(|| Text::concat(parts, span))
}
