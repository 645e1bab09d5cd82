//! A role's template with what is known filled in. The other tags stay, to be masked.

use std::ops::Range;

use super::definitions::Definitions;
use super::scope::{Scope, printed};
use crate::syntax::dump::{self, Layout};
use crate::syntax::template::{is_placeholder, with_quotes};
use crate::syntax::{Data, Nesting, Text, Value};

/// How many tags one template may have worked out, with its loops unrolled.
const MAX_STEPS: usize = 2_000;
const MAX_DEPTH: usize = 16;
const MAX_BYTES: usize = 256 << 10;

/// What must stay as it is written.
pub struct Keep {
    /// A value, with the expression that gives it, that is checked where it is defined.
    pub value: fn(&str, &Value) -> bool,
    /// A condition that may come out otherwise than the variables say.
    pub condition: fn(&str) -> bool,
    /// A branch that must not vanish unless the one that is taken is of its kind.
    pub branch: fn(&str) -> bool,
}

/// Each value keeps the place where it is defined. No fix edits it there, since others may use it too.
pub fn fill(text: &Text, role: &str, definitions: &Definitions, keep: &Keep) -> Option<Text> {
    let tags = tags(text)?;
    let is_beyond = |tag: &Tag| matches!(tag.keyword(), "raw" | "macro" | "extends" | "filter");
    if text.starts_with("#jinja2:") || tags.iter().any(is_beyond) {
        return None;
    }
    let mut cohort = definitions.for_template(role, text);
    for tag in tags.iter().filter(|tag| matches!(tag.keyword(), "set" | "for" | "with")) {
        let names = tag.code.split('=').next()?.split(" in ").next()?.split([' ', ',', '(', ')']);
        names.for_each(|name| _ = cohort.definitions.remove(name));
    }
    let scope = Scope { cohort: &cohort, defaults: None };
    let mut filler = Filler { text, scope, keep, locals: Vec::new(), parts: Vec::new(), steps: 0 };
    filler.run(&tags, 0..text.len(), 0)?;
    let is_modest = filler.parts.iter().map(|part| part.len()).sum::<usize>() <= MAX_BYTES;
    is_modest.then(|| Text::concat(filler.parts, &text.span())).filter(|filled| filled != text)
}

struct Tag<'a> {
    range: Range<usize>,
    /// With the white space that Jinja removes around it.
    outer: Range<usize>,
    code: &'a str,
    is_statement: bool,
}

impl Tag<'_> {
    fn keyword(&self) -> &str {
        let mut words = self.code.split(|it: char| !it.is_ascii_alphabetic());
        words.next().filter(|_| self.is_statement).unwrap_or_default()
    }

    fn argument(&self) -> &str {
        self.code[self.keyword().len()..].trim()
    }
}

/// Statements and expressions. `None` if one is never closed.
fn tags(text: &str) -> Option<Vec<Tag<'_>>> {
    let (mut tags, mut at) = (Vec::new(), 0);
    while let Some(offset) = text[at..].find('{') {
        let start = at + offset;
        let closer = match text.as_bytes().get(start + 1) {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') => "#}",
            _ => {
                at = start + 1;
                continue;
            }
        };
        let inner = text[start + 2..].split_once(closer)?.0;
        at = start + inner.len() + 4;
        let (before, after, is_statement) = (&text[..start], &text[at..], closer == "%}");
        let before = if inner.starts_with('-') { before.trim_end() } else { before };
        let after = match after.strip_prefix("\r\n").or(after.strip_prefix('\n')) {
            _ if inner.ends_with('-') => after.trim_start(),
            Some(rest) if is_statement && !inner.ends_with('+') => rest,
            _ => after,
        };
        let (outer, code) =
            (before.len()..text.len() - after.len(), inner.trim_matches(['-', '+']));
        if closer != "#}" {
            tags.push(Tag { range: start..at, outer, code: code.trim(), is_statement });
        }
    }
    Some(tags)
}

/// The indices of the tags that open, divide and close the block that `tags` start with.
fn block(tags: &[Tag]) -> Option<Vec<usize>> {
    let (mut depth, mut marks) = (0, Vec::new());
    for (index, tag) in tags.iter().enumerate() {
        let keyword = tag.keyword();
        depth += usize::from(matches!(keyword, "if" | "for"));
        if depth == 1 && matches!(keyword, "if" | "for" | "elif" | "else" | "endif" | "endfor") {
            marks.push(index);
        }
        depth -= usize::from(matches!(keyword, "endif" | "endfor"));
        if depth == 0 {
            return Some(marks);
        }
    }
    None
}

type Locals = Vec<(String, Value)>;

struct Filler<'a> {
    text: &'a Text,
    scope: Scope<'a>,
    keep: &'a Keep,
    locals: Locals,
    parts: Vec<Text>,
    steps: usize,
}

impl Filler<'_> {
    /// Writes a range of the text, which has these tags. `None` if the template is broken or too much.
    fn run(&mut self, mut tags: &[Tag], range: Range<usize>, depth: usize) -> Option<()> {
        let mut done = range.start;
        self.steps += 1 + tags.len();
        if self.steps > MAX_STEPS || depth > MAX_DEPTH {
            return None;
        }
        while let Some(tag) = tags.first() {
            let marks = if matches!(tag.keyword(), "if" | "for") { block(tags)? } else { vec![0] };
            let last = *marks.last()?;
            if let Some((replaced, value)) = self.expression(tag, done) {
                self.parts.extend([self.text.slice(done..replaced.start), value]);
                done = replaced.end;
            } else if let Some((branch, rounds)) = self.rounds(tags, &marks) {
                self.parts.push(self.text.slice(done..tag.outer.start));
                let (open, close) = (marks[branch], marks[branch + 1]);
                for locals in rounds {
                    let outer = self.locals.len();
                    self.locals.extend(locals);
                    let body = tags[open].outer.end..tags[close].outer.start;
                    self.run(&tags[open + 1..close], body, depth + 1)?;
                    self.locals.truncate(outer);
                }
                done = tags[last].outer.end;
            }
            tags = &tags[last + 1..];
        }
        self.parts.push(self.text.slice(done..range.end));
        Some(())
    }

    fn value(&self, code: &str) -> Option<Value> {
        let value = self.scope.evaluate(&self.text.part(code), &self.locals)?;
        (!(self.keep.value)(code, &value)).then_some(value)
    }

    /// The range that an expression's text replaces, and that text.
    fn expression(&self, tag: &Tag, done: usize) -> Option<(Range<usize>, Text)> {
        if tag.is_statement {
            return None;
        }
        let Range { start, end } = tag.outer;
        if let Some(dumped) = self.dumped(tag.code) {
            return Some((start..end, dumped));
        }
        let text = printed(&self.value(tag.code)?)?.nested(Nesting::StandIn);
        // An empty value, like a placeholder, is there to be replaced.
        if text.is_empty() || text.has_hole() || text.contains(['\n', '{']) || is_placeholder(&text)
        {
            return None;
        }
        Some(with_quotes(self.text, done, start..end, text))
    }

    /// `name | to_nice_yaml | indent(2)`, and its kin.
    fn dumped(&self, code: &str) -> Option<Text> {
        let mut steps = code.split('|').map(str::trim);
        let (operand, filter) = (steps.next()?, steps.next()?);
        let (name, options) = filter.split_once('(').unwrap_or((filter, ""));
        let layout = match name.trim().trim_start_matches("ansible.builtin.") {
            _ if options.contains("flow") || options.contains("explicit") => return None,
            "to_nice_yaml" => Layout::Block,
            "to_yaml" => Layout::FlowLeaves,
            "to_json" => Layout::Flow,
            _ => return None,
        };
        let mut text = dump::yaml(&self.value(operand)?, layout)?;
        for step in steps {
            text = match step.strip_prefix("indent(").and_then(|it| it.strip_suffix(')')) {
                None if step == "trim" => text.trimmed(),
                None => return None,
                Some(options) => {
                    let (width, first) = options.split_once(',').unwrap_or((options, ""));
                    let width = width.trim().trim_start_matches("width=").parse().ok()?;
                    dump::indented(&text, width, first.to_lowercase().ends_with("true"))
                }
            };
        }
        Some(text)
    }

    /// Which branch of a block is written, with the loop's variables for each time that it is.
    /// A block that writes nothing stays unknown, since it is there for other values.
    fn rounds(&self, tags: &[Tag], marks: &[usize]) -> Option<(usize, Vec<Locals>)> {
        // What becomes of the margin before a tag is an option of the task.
        let is_indented = |mark: &usize| {
            let line = self.text[..tags[*mark].outer.start].rsplit('\n').next().unwrap_or_default();
            !line.is_empty() && line.trim().is_empty()
        };
        if marks.len() < 2 || marks.iter().any(is_indented) {
            return None;
        }
        if tags[0].keyword() == "for" {
            return Some((0, self.iterations(tags[0].argument())?));
        }
        let body = |pair: &[usize]| &self.text[tags[pair[0]].range.end..tags[pair[1]].range.start];
        let is_kept = |pair: &[usize]| (self.keep.branch)(body(pair));
        for (branch, pair) in marks.windows(2).enumerate() {
            let condition = tags[pair[0]].argument();
            if (self.keep.condition)(condition) {
                return None;
            }
            if condition.is_empty() || self.scope.holds(&self.text.part(condition), &self.locals)? {
                let loses_nothing = is_kept(pair) || !marks.windows(2).any(is_kept);
                return loses_nothing.then(|| (branch, vec![Vec::new()]));
            }
        }
        None
    }

    /// `item in list`, or `key, value in map.items()`.
    fn iterations(&self, head: &str) -> Option<Vec<Locals>> {
        let (names, collection) = head.split_once(" in ")?;
        let name = |name: &str| name.trim_matches([' ', '(', ')']).to_owned();
        let rounds: Vec<_> = match names.split_once(',') {
            None => {
                let list = self.value(collection)?;
                list.items().iter().map(|item| vec![(name(names), item.clone())]).collect()
            }
            Some((key, value)) => {
                let map = self.value(collection.strip_suffix(".items()")?)?;
                let pairs = dump::winners(&map).map(|entry| {
                    let text = Value::derived(Data::String(entry.key.clone()), &entry.key.span());
                    vec![(name(key), text), (name(value), entry.value.clone())]
                });
                pairs.collect()
            }
        };
        (!rounds.is_empty()).then_some(rounds)
    }
}
