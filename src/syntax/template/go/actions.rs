//! The tags of a Go template, as a tree.

use std::ops::Range;

use super::pipeline::declaration;
use crate::syntax::template::Syntax;
use crate::syntax::template::blocks::keep_wrapped_file;
use crate::syntax::template::tags::{self, Role};

const MAX_DEPTH: usize = 32;

/// Sprig's functions that change their first argument.
const MUTATORS: [&str; 6] =
    ["set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"];

/// One tag, or a block with its `else` and `end` tags.
pub struct Action<'a> {
    /// Never empty.
    pub clauses: Vec<Clause<'a>>,
    /// A block around the whole file.
    pub is_wrapper: bool,
}

pub struct Clause<'a> {
    /// The tag, with the white space that it removes.
    pub outer: Range<usize>,
    pub code: &'a str,
    /// What lies between this tag and the block's next.
    pub body: Vec<Action<'a>>,
}

impl<'a> Clause<'a> {
    /// The first word, and the rest. In `else if`, that word is the second.
    pub fn keyword(&self) -> (&'a str, &'a str) {
        let chained = self.code.strip_prefix("else").map(str::trim_start);
        let code = chained.filter(|it| !it.is_empty()).unwrap_or(self.code);
        let (word, rest) =
            code.split_at(code.find(|it: char| !it.is_alphanumeric()).unwrap_or(code.len()));
        (word, rest.trim())
    }
}

/// `None` if a block is not closed, or a loop is left early.
pub fn parse(text: &str) -> Option<Vec<Action<'_>>> {
    let mut tags = tags::scan(text, &[Syntax::Braces]);
    tags.retain(|tag| text[tag.range.clone()].starts_with("{{"));
    let mut unwrapped = tags.clone();
    keep_wrapped_file(text, &mut unwrapped);
    let mut open = vec![Action { clauses: vec![clause(text, None)], is_wrapper: false }];
    for (tag, unwrapped) in tags.iter().zip(unwrapped) {
        let clause = clause(text, Some(&tag.range));
        if matches!(clause.code, "break" | "continue") || open.len() > MAX_DEPTH {
            return None;
        }
        if matches!(tag.role, Role::Else | Role::Close) {
            open.get_mut(1..)?.last_mut()?.clauses.push(clause);
        } else {
            open.push(Action { clauses: vec![clause], is_wrapper: unwrapped.role != tag.role });
        }
        if !matches!(tag.role, Role::Open | Role::Else) {
            let whole = open.pop()?;
            open.last_mut()?.clauses.last_mut()?.body.push(whole);
        }
    }
    let file = open.pop()?.clauses.pop()?;
    open.is_empty().then_some(file.body)
}

fn clause<'a>(text: &'a str, tag: Option<&Range<usize>>) -> Clause<'a> {
    let Some(Range { start, end }) = tag.cloned() else {
        return Clause { outer: 0..0, code: "", body: Vec::new() };
    };
    let (mut code, mut outer) = (&text[start + 2..end - 2], start..end);
    if let Some(rest) = code.strip_prefix('-').filter(|it| it.starts_with(char::is_whitespace)) {
        (code, outer.start) = (rest, text[..start].trim_end().len());
    }
    if let Some(rest) = code.strip_suffix('-').filter(|it| it.ends_with(char::is_whitespace)) {
        (code, outer.end) = (rest, text.len() - text[end..].trim_start().len());
    }
    Clause { outer, code: code.trim(), body: Vec::new() }
}

/// What is assigned again or changed in place, such as `$args` or `.Values.labels`.
pub fn changed<'a>(actions: &[Action<'a>]) -> Vec<&'a str> {
    let mut found = Vec::new();
    for clause in actions.iter().flat_map(|it| &it.clauses) {
        let (names, code) = declaration(clause.code);
        if !clause.code[..clause.code.len() - code.len()].ends_with(":=") {
            found.extend(names);
        }
        let words = || code.split([' ', '\n', '(', ')', '|']).filter(|it| !it.is_empty());
        let calls = words().zip(words().skip(1)).filter(|(name, _)| MUTATORS.contains(name));
        found.extend(calls.map(|(_, first)| first));
        found.extend(changed(&clause.body));
    }
    found
}
