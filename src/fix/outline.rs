//! Whether the rest of a file is read as it was: every key, value and word that no edit touches.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::batch::FileEdits;
use crate::finding::Edit;
use crate::sort;
use crate::syntax::template::{self, Syntax};
use crate::syntax::{Data, Nesting, SourceFile, Text, Value, document, shell};

/// Documents within strings within documents are opened this far.
const MAX_NESTING: usize = 4;

/// A key, a scalar or a word.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Atom {
    range: Range<usize>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// Of YAML or JSON, at this depth.
    Data(usize),
    /// The first word of a command.
    Command,
    Word,
}

#[derive(Default)]
struct Outline {
    /// What an alias repeats is here once for each use.
    atoms: Vec<Atom>,
    nulls: usize,
    /// The data that does not parse. A source may pass over it in silence, as someone else's.
    broken: usize,
}

impl Outline {
    fn of(file: &Arc<SourceFile>) -> Self {
        let text = Text::of_file(file);
        let mut outline = Self::default();
        outline.read(&template::mask(&text, Syntax::ENGINES).map_or(text, |masked| masked.text), 0);
        outline
    }

    /// Any text has words, so a format that is not data is held to the shell's quotes and lines.
    fn read(&mut self, text: &Text, nesting: usize) {
        let documents = document::all(text);
        let is_collection = |value: &Value| matches!(value.data, Data::Map(_) | Data::List(_));
        if documents.values.iter().any(is_collection) && !text.starts_with("#!") {
            self.broken += usize::from(documents.error.is_some());
            documents.values.iter().for_each(|value| self.data(value, 0, nesting));
        } else {
            self.script(text, nesting);
        }
    }

    fn data(&mut self, value: &Value, depth: usize, nesting: usize) {
        for entry in value.entries() {
            self.atoms.push(Atom { range: entry.key.span().range(), role: Role::Data(depth) });
            self.data(&entry.value, depth + 1, nesting);
        }
        value.items().iter().for_each(|item| self.data(item, depth + 1, nesting));
        match &value.data {
            Data::Map(_) | Data::List(_) => return,
            Data::Null => self.nulls += 1,
            Data::String(text) if text.trim().contains('\n') && nesting < MAX_NESTING => {
                self.read(text, nesting + 1);
            }
            _ => {}
        }
        if !value.is_null() {
            self.atoms.push(Atom { range: value.span.range(), role: Role::Data(depth) });
        }
    }

    fn script(&mut self, text: &Text, nesting: usize) {
        for command in shell::commands(text) {
            let mut is_script = false;
            for (index, word) in command.assignments.iter().chain(&command.words).enumerate() {
                let role = if index == 0 { Role::Command } else { Role::Word };
                if word.span().nesting < Nesting::StandIn {
                    self.atoms.push(Atom { range: word.span().range(), role });
                }
                // Another shell reads these words again.
                if is_script && word.contains(' ') && nesting < MAX_NESTING {
                    self.script(word, nesting + 1);
                }
                is_script |= matches!(word.as_str(), "-c" | "ssh" | "eval");
            }
            if let Some(body) = command.here_document.filter(|_| nesting < MAX_NESTING) {
                self.read(&body, nesting + 1);
            }
        }
    }
}

/// The keys and scalars of a file that a YAML alias carries to another place.
pub(super) struct Aliased(Vec<Range<usize>>);

impl Aliased {
    /// False unless an `&` comes before the edit, under the same top-level key. It spares a second parse.
    pub fn may_touch(edit: &Edit) -> bool {
        let is_top_level = |line: &str| line.starts_with(char::is_alphabetic) && line.contains(':');
        let mut lines = edit.span.file.text[..content(edit).end].lines().rev();
        lines
            .find(|line| line.contains('&') || is_top_level(line))
            .is_some_and(|line| line.contains('&'))
    }

    pub fn of(file: &Arc<SourceFile>) -> Self {
        let mut uses = HashMap::<_, usize>::default();
        if file.text.contains('&') && file.text.contains('*') {
            for atom in Outline::of(file).atoms {
                if matches!(atom.role, Role::Data(_)) {
                    *uses.entry(atom.range).or_default() += 1;
                }
            }
        }
        Self(uses.into_iter().filter(|(_, uses)| *uses > 1).map(|(range, _)| range).collect())
    }

    pub fn is_touched_by(&self, edit: &Edit) -> bool {
        let edited = content(edit);
        self.0.iter().any(|range| range.start <= edited.end && edited.start <= range.end)
    }
}

/// An edit's range without the blanks at its ends, unless that is all it has.
fn content(edit: &Edit) -> Range<usize> {
    let (source, range) = (edit.span.source(), edit.span.range());
    let start = range.end - source.trim_start().len();
    if source.trim().is_empty() { range } else { start..start + source.trim().len() }
}

/// False if the edits leave a null, split or swallow a neighbour, or are not read as the one word
/// or scalar that they were written into.
pub(super) fn keeps_the_rest(edited: &FileEdits) -> bool {
    let after = SourceFile::new("", edited.file.kind.clone(), &edited.text);
    let (old, mut new) = (Outline::of(&edited.file), Outline::of(&after));
    let edits = &edited.edits;
    let contents: Vec<_> = edits.iter().map(content).collect();
    let growth = edits.iter().scan(0, |total, edit| {
        *total += edit.text.len() as isize - edit.span.range().len() as isize;
        Some(*total)
    });
    let growth: Vec<_> = std::iter::once(0).chain(growth).collect();
    // Joining a continued line takes away a command, on purpose.
    let joins_lines = edits.iter().any(|edit| edit.span.source().trim().is_empty());
    sort::by_key(&mut new.atoms, |atom| atom.range.start);
    let present: HashSet<_> = new.atoms.iter().collect();
    let mut wrappers = vec![0; edits.len()];
    for Atom { range, role } in &old.atoms {
        let first = contents.partition_point(|edit| edit.end < range.start);
        let last = contents.partition_point(|edit| edit.start <= range.end);
        for index in first..last {
            wrappers[index] += usize::from(is_written_into(&edits[index], range, *role));
        }
        let moved = |at: usize| at.saturating_add_signed(growth[first]);
        let has =
            |role| present.contains(&Atom { range: moved(range.start)..moved(range.end), role });
        let is_kept = has(*role)
            || *role == Role::Word && has(Role::Command)
            || *role == Role::Command && joins_lines && has(Role::Word);
        if first == last && !is_kept {
            return false;
        }
    }
    let mut ends: Vec<_> = new.atoms.iter().map(|atom| atom.range.end).collect();
    ends.sort_unstable();
    let is_whole = |(index, edit): (usize, &Edit)| {
        let text = edit.text.trim_matches(['"', '\'']);
        let quote = edit.text.len() - edit.text.trim_start_matches(['"', '\'']).len();
        let start = edit.span.range().start.saturating_add_signed(growth[index]) + quote;
        // No atom starts or ends inside a text that is whole, so those that are open at its end hold it.
        let begun = new.atoms.partition_point(|atom| atom.range.start <= start);
        let ended = ends.partition_point(|end| *end < start + text.len());
        text.is_empty() || begun.saturating_sub(ended) >= wrappers[index]
    };
    let is_data =
        |outline: &Outline| outline.atoms.iter().any(|atom| matches!(atom.role, Role::Data(_)));
    let was_broken = old.broken > 0 || !is_data(&old);
    (was_broken || new.broken == 0 && new.nulls <= old.nulls)
        && edits.iter().enumerate().all(is_whole)
}

/// Whether an edit's text is meant to become a part of the word or the scalar at `range`.
fn is_written_into(edit: &Edit, range: &Range<usize>, role: Role) -> bool {
    let own = edit.span.range();
    let is_within = range.start <= own.start && own.end <= range.end;
    let is_part = match role {
        Role::Data(_) => own.len() + 2 < range.len() && !own.is_empty(),
        // Where nothing is quoted, as in a unit, the shell's operators mean nothing.
        Role::Command | Role::Word => edit.span.nesting >= Nesting::Quoted,
    };
    is_within && is_part && !edit.text.contains('\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes `text` in place of what is between `«` and `»`, with no regard for the place.
    fn keeps(marked: &str, text: &str) -> bool {
        let range = marked.find('«').unwrap()..marked.replace('«', "").find('»').unwrap();
        let span = Text::sample(&marked.replace(['«', '»'], "")).span_of(range);
        let span = span.nested(Nesting::Quoted);
        keeps_the_rest(&FileEdits::new(vec![Edit { span, text: text.into() }]))
    }

    #[test]
    fn an_edit_must_stay_within_its_word() {
        assert!(keeps("k --a=«b=c» --d\n", "'b<c'"));
        assert!(keeps("l: [\"--a=«b c»\", d]\n", "b,c"));
        assert!(!keeps("k --a=«b=c» --d\n", "b<c"));
        assert!(!keeps("ssh h \"k --a=«b=c»\"\n", "b<c"));
        assert!(!keeps("l: [--a=«b c», d]\n", "b,c"));
        assert!(!keeps("a: |\n  k --a=«b=c» --d\n  ls\n", "b<c"));
        assert!(!keeps("a = \"«b»\"\nc = \"d\"\n", "b\""));
    }

    #[test]
    fn a_removal_must_leave_no_null_and_join_no_lines() {
        assert!(keeps("k --a« \\\n  --b»\nls\n", ""));
        assert!(!keeps("k --a \\\n«  --b\n»ls\n", ""));
        assert!(!keeps("l:\n«- a\n»m: 1\n", ""));
    }
}
