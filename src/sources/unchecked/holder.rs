//! What holds a line that looks like a setting: an entry, a command's word, or just its statement.
//! That decides whether the setting was judged, since a claim covers a setting and not its file.

use crate::artifacts::config::has_kubelet_fields;
use crate::artifacts::{Artifact, Claims, Content, is_prose_entry, name_with};
use crate::kubelet::KIND;
use crate::syntax::{Entry, Span, Text, Value};

/// Whether the setting that `name` starts is judged, only spoken of, or left to an inner file.
pub(super) fn is_accounted_for(artifact: &Artifact, name: &Text, claims: &Claims) -> bool {
    let span = name.span();
    let holds_it = |text: &Text| text.spans().any(|piece| piece.contains(&span));
    // A string of one line is a value like any other, whatever it may be taken for.
    let is_file = |child: &&Artifact| child.path.is_some() || child.text.trim().contains('\n');
    if artifact.children().iter().filter(is_file).any(|child| holds_it(&child.text)) {
        return true;
    }
    let holder = artifact.documents().iter().find_map(|top| Holder::of("", top, &span));
    let by_structure = match (holder, artifact.content()) {
        (Some(Holder::Prose), _) => true,
        (Some(Holder::Config(config)), _) => claims.touches(&config.span),
        (Some(Holder::Entry { is_alone, value }), _) => {
            claims.touches_value(value) || is_alone && name_with(artifact, &["kubelet"]).is_none()
        }
        (Some(Holder::Text), _) | (None, Content::Text) => false,
        // What evaluation has left out reaches no node.
        (None, Content::Data(_)) => artifact.is_evaluated(),
        (None, Content::Commands(commands)) => commands.iter().any(|command| {
            let mut words = command.words.iter().skip_while(|word| !holds_it(word));
            words.by_ref().take(2).any(|word| claims.touches_text(word))
        }),
    };
    by_structure || claims.touches_text(&statement(&artifact.text, name))
}

pub(super) fn is_spoken_of(artifact: &Artifact, name: &Text) -> bool {
    let holder = artifact.documents().iter().find_map(|top| Holder::of("", top, &name.span()));
    matches!(holder, Some(Holder::Prose))
}

enum Holder<'a> {
    Prose,
    Config(&'a Value),
    /// One that `is_alone` stands deep in a document, among keys that are not the kubelet's.
    Entry {
        is_alone: bool,
        value: &'a Value,
    },
    Text,
}

impl<'a> Holder<'a> {
    /// `None` if the place is not in the value.
    fn of(key: &str, value: &'a Value, span: &Span) -> Option<Self> {
        let is_config = value.text_at("kind").is_some_and(|kind| kind == KIND);
        if (is_config || is_prose_entry(key, value)) && value.span.contains(span) {
            return Some(if is_config { Self::Config(value) } else { Self::Prose });
        }
        let is_alone = || !key.is_empty() && !has_kubelet_fields(value);
        let in_entry = |entry: &'a Entry| match entry.key.span().contains(span) {
            true => Some(Self::Entry { is_alone: is_alone(), value: &entry.value }),
            false => Self::of(&entry.key, &entry.value, span),
        };
        let in_items = || value.items().iter().find_map(|item| Self::of(key, item, span));
        let in_text = || value.as_text()?.spans().find(|piece| piece.contains(span));
        value
            .entries()
            .iter()
            .find_map(in_entry)
            .or_else(in_items)
            .or_else(|| in_text().map(|_| Self::Text))
    }
}

/// The line of a name, and the deeper ones that follow it.
fn statement(text: &Text, name: &str) -> Text {
    let at = name.as_ptr().addr() - text.as_ptr().addr();
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    // YAML lets a list's items stand at their key's indentation.
    let depth =
        |line: &str| (line.len() - line.trim_start().len(), line.trim_start().starts_with("- "));
    let mut lines = text[start..].split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let deeper = lines.take_while(|line| line.trim().is_empty() || depth(line) > depth(first));
    text.slice(start..start + first.len() + deeper.map(str::len).sum::<usize>())
}
