//! A Helm template with what the chart's values settle filled in. The other tags stay, to be masked.

mod actions;
mod functions;
mod pipeline;
#[cfg(test)]
mod tests;

use std::ops::Range;

use foldhash::HashMap;

use super::fill::with_quotes;
use crate::sort;
use crate::syntax::{Data, Entry, Nesting, Span, Text, Value, dump};
use actions::{Action, Clause};
use functions::Operand;
use pipeline::{Pipeline, Term};

/// How many tags one template may work out, with its loops unrolled and its includes followed.
const MAX_STEPS: usize = 20_000;
const MAX_ROUNDS: usize = 500;
const MAX_DEPTH: usize = 48;
/// How many bytes it may write in all, counting those that it writes again with a margin.
const MAX_BYTES: usize = 2 << 20;

pub struct Chart<'a> {
    values: Value,
    /// The bodies of `define`. A name that has two is unknown.
    definitions: HashMap<String, Option<Text>>,
    file: &'a dyn Fn(&str) -> Option<Text>,
    /// Whether a branch must not vanish unless the one that is taken is of its kind.
    is_kept: fn(&str) -> bool,
}

impl<'a> Chart<'a> {
    /// `file` gives a file of the chart by its path.
    pub fn new(
        mut values: Value,
        templates: &[Text],
        file: &'a dyn Fn(&str) -> Option<Text>,
        is_kept: fn(&str) -> bool,
    ) -> Self {
        let mut definitions: HashMap<String, Option<Text>> = HashMap::default();
        for text in templates {
            let actions = actions::parse(text).unwrap_or_default();
            let changed = actions::changed(&actions);
            for (_, path) in changed.iter().filter_map(|it| it.split_once(".Values")) {
                values.data = without_value(&values, path.split('.').nth(1));
            }
            for action in &actions {
                let [open, close] = &action.clauses[..] else { continue };
                let ("define", name) = open.keyword() else { continue };
                let body = text.slice(open.outer.end..close.outer.start);
                let known = definitions.entry(name.trim_matches('"').to_owned());
                known.and_modify(|it| *it = None).or_insert(Some(body));
            }
        }
        Self { values, definitions, file, is_kept }
    }

    /// Each value keeps its place. `None` if nothing is filled in, or the template is broken or too much.
    pub fn fill(&self, text: &Text) -> Option<Text> {
        let mut renderer = Renderer { chart: self, steps: 0, depth: 0, bytes: 0 };
        let filled = renderer.render(text, Some(Operand::Top([].into())))?;
        (!renderer.is_exhausted() && filled != *text).then_some(filled)
    }
}

struct Renderer<'a> {
    chart: &'a Chart<'a>,
    steps: usize,
    depth: usize,
    bytes: usize,
}

/// `.`, `$` or a variable, with its value if that is known.
type Binding<'t> = (&'t str, Option<Operand>);

/// One template as it is being written.
struct Frame<'t> {
    text: &'t Text,
    changed: Vec<&'t str>,
    bindings: Vec<Binding<'t>>,
    parts: Vec<Text>,
}

impl Renderer<'_> {
    fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS || self.bytes > MAX_BYTES
    }

    fn render(&mut self, text: &Text, dot: Option<Operand>) -> Option<Text> {
        if self.is_exhausted() {
            return None;
        }
        let actions = actions::parse(text)?;
        let changed = actions::changed(&actions);
        let bindings = vec![("$", dot.clone()), (".", dot)];
        let mut frame = Frame { text, changed, bindings, parts: Vec::new() };
        self.run(&mut frame, &actions, 0..text.len())?;
        Some(Text::concat(frame.parts, &text.span()))
    }

    /// Writes a range of the text, which has these actions.
    fn run<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        actions: &[Action<'t>],
        range: Range<usize>,
    ) -> Option<()> {
        self.steps += 1 + actions.len();
        self.bytes += range.len();
        if self.is_exhausted() || self.depth > MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let done = actions.iter().try_fold(range.start, |done, it| self.action(frame, it, done));
        self.depth -= 1;
        frame.parts.push(frame.text.slice(done?..range.end));
        Some(())
    }

    /// Gives the offset up to which the text is written. What is unknown is left for later, as it is.
    fn action<'t>(&mut self, frame: &mut Frame<'t>, it: &Action<'t>, done: usize) -> Option<usize> {
        let (first, last) = (it.clauses.first()?, it.clauses.last()?);
        if it.clauses.len() == 1 {
            let Some(text) = self.written(frame, first) else { return Some(done) };
            let (replaced, text) = with_quotes(frame.text, done, first.outer.clone(), text);
            frame.parts.extend([frame.text.slice(done..replaced.start), text]);
            return Some(replaced.end);
        }
        let unknown_round = || it.is_wrapper.then(|| (0, vec![unknown_bindings(first)]));
        let Some((index, rounds)) = self.rounds(frame, &it.clauses).or_else(unknown_round) else {
            return Some(done);
        };
        frame.parts.push(frame.text.slice(done..first.outer.start));
        let (taken, next) = (&it.clauses[index], &it.clauses[index + 1]);
        for bindings in rounds {
            let outer = frame.bindings.len();
            frame.bindings.extend(bindings);
            self.run(frame, &taken.body, taken.outer.end..next.outer.start)?;
            frame.bindings.truncate(outer);
        }
        Some(last.outer.end)
    }

    fn written<'t>(&mut self, frame: &mut Frame<'t>, tag: &Clause<'t>) -> Option<Text> {
        let (names, code) = pipeline::declaration(tag.code);
        if let Some(name) = names.first() {
            let value = self.evaluate(frame, code);
            frame.bindings.push((name, value));
        }
        if !names.is_empty() || code.starts_with("/*") {
            return Some(frame.text.part(&code[..0]));
        }
        self.evaluate(frame, code)?.printed()
    }

    /// Which clause of a block is written, with the bindings for each time that it is.
    /// A block that writes nothing stays unknown, since it is there for other values.
    fn rounds<'t>(
        &mut self,
        frame: &Frame<'t>,
        clauses: &[Clause<'t>],
    ) -> Option<(usize, Vec<Vec<Binding<'t>>>)> {
        let is_kept = |pair: &[Clause]| {
            (self.chart.is_kept)(&frame.text.slice(pair[0].outer.end..pair[1].outer.start))
        };
        let kept: Vec<_> = clauses.windows(2).map(is_kept).collect();
        let mut bindings = Vec::new();
        for (index, clause) in clauses[..kept.len()].iter().enumerate() {
            let (keyword, code) = clause.keyword();
            let (names, code) = pipeline::declaration(code);
            let rounds = match keyword {
                "else" => vec![std::mem::take(&mut bindings)],
                "range" => iterations(self.evaluate(frame, code)?.data()?, &names)?,
                "if" | "with" => {
                    let value = self.evaluate(frame, code)?;
                    bindings.extend(names.iter().map(|name| (*name, Some(value.clone()))));
                    let dot = (keyword == "with").then(|| (".", Some(value.clone())));
                    let round = || bindings.iter().cloned().chain(dot).collect();
                    value.is_true()?.then(round).into_iter().collect()
                }
                _ => return None,
            };
            if !rounds.is_empty() {
                return (kept[index] || !kept.contains(&true)).then_some((index, rounds));
            }
        }
        None
    }

    fn evaluate(&mut self, frame: &Frame, code: &str) -> Option<Operand> {
        self.pipeline(frame, &pipeline::parse(code)?, &frame.text.part(code).span())
    }

    fn pipeline(&mut self, frame: &Frame, commands: &Pipeline, place: &Span) -> Option<Operand> {
        let mut piped = None;
        for command in commands {
            let (head, rest) = command.split_first()?;
            let mut arguments: Vec<_> = rest.iter().map(|it| self.term(frame, it, place)).collect();
            arguments.extend(piped);
            let result = match head {
                _ if arguments.is_empty() => self.term(frame, head, place),
                Term::Word(name) => self.call(frame, name, &arguments, place),
                Term::Group(..) => None,
            };
            if let Some(Operand::Written(text)) = &result {
                self.bytes += text.len();
            }
            piped = Some(result.filter(|_| !self.is_exhausted()));
        }
        piped?
    }

    fn call(
        &mut self,
        frame: &Frame,
        name: &str,
        arguments: &[Option<Operand>],
        place: &Span,
    ) -> Option<Operand> {
        // Others may use that text too, so no fix edits it.
        let shared = |text: Text| Operand::Written(text.nested(Nesting::StandIn));
        match (name, arguments) {
            ("include" | "template", [Some(name), dot]) => {
                let body = self.chart.definitions.get(name.string()?.as_str())?.as_ref()?;
                self.render(body, dot.clone()).map(shared)
            }
            ("tpl", [Some(Operand::Written(text)), dot]) => {
                self.render(text, dot.clone()).map(shared)
            }
            ("tpl", [Some(text), dot]) => self.render(text.string()?, dot.clone()).map(shared),
            (_, [Some(path)]) if name.ends_with(".Files.Get") => {
                let owner = name.strip_suffix("Files.Get")?;
                let Operand::Top(_) = self.path(frame, owner)? else { return None };
                (self.chart.file)(path.string()?).map(shared)
            }
            _ => functions::call(name, arguments, place),
        }
    }

    fn term(&mut self, frame: &Frame, term: &Term, place: &Span) -> Option<Operand> {
        let word = match term {
            Term::Word(word) => *word,
            Term::Group(inner, path) => {
                let start = self.pipeline(frame, inner, place)?;
                return self.members(start, path);
            }
        };
        let data = match word.chars().next()? {
            '.' | '$' => return self.path(frame, word),
            '"' | '`' if word.contains(['\\', '{']) => return None,
            '"' | '`' => Data::String(frame.text.part(&word[1..word.len() - 1])),
            // Go reads `010` as eight.
            '0' if word.len() > 1 => return None,
            _ => word.parse().map(Data::Bool).or_else(|_| word.parse().map(Data::Int)).ok()?,
        };
        Some(Operand::of(data, &frame.text.part(word).span()))
    }

    /// `.a.b` or `$name.a.b`.
    fn path(&self, frame: &Frame, path: &str) -> Option<Operand> {
        let (name, members) = path.split_once('.').unwrap_or((path, ""));
        let name = if name.is_empty() { "." } else { name };
        let start = frame.bindings.iter().rfind(|(it, _)| *it == name)?.1.clone()?;
        let is_changed = |it: &&str| {
            let owner = it.split('.').next().filter(|it| !it.is_empty());
            owner.unwrap_or(".") == name
        };
        // What is added to the top leaves its `Values` alone.
        let is_top = matches!(start, Operand::Top(_)) && matches!(name, "." | "$");
        self.members(start, members).filter(|_| is_top || !frame.changed.iter().any(is_changed))
    }

    fn members(&self, start: Operand, path: &str) -> Option<Operand> {
        path.split('.').filter(|it| !it.is_empty()).try_fold(start, |it, name| match (it, name) {
            (Operand::Top(_), "Values") => Some(Operand::Data(self.chart.values.clone())),
            (it, _) => it.member(name),
        })
    }
}

/// With the value of a key unknown, or with no key all of them.
fn without_value(values: &Value, key: Option<&str>) -> Data {
    let (Data::Map(entries), Some(key)) = (&values.data, key) else { return Data::Unknown };
    let unknown = Value::derived(Data::Unknown, &values.span);
    let others = entries.iter().filter(|it| it.key != key).cloned();
    Data::Map(others.chain([Entry::new(Text::derived(key, &values.span), unknown)]).collect())
}

fn unknown_bindings<'t>(clause: &Clause<'t>) -> Vec<Binding<'t>> {
    let (keyword, code) = clause.keyword();
    let names = pipeline::declaration(code).0.into_iter().chain((keyword != "if").then_some("."));
    names.map(|name| (name, None)).collect()
}

/// Go takes a map's entries in the order of their keys.
fn iterations<'t>(collection: &Value, names: &[&'t str]) -> Option<Vec<Vec<Binding<'t>>>> {
    if collection.entries().len() + collection.items().len() > MAX_ROUNDS {
        return None;
    }
    let mut entries: Vec<_> = dump::winners(collection).collect();
    sort::by(&mut entries, |one, other| one.key.cmp(&other.key));
    let keyed = entries.into_iter().map(|Entry { key, value, .. }| {
        (Operand::of(Data::String(key.clone()), &key.span()), value)
    });
    let items = (0..).zip(collection.items());
    let numbered = items.map(|(index, item)| (Operand::of(Data::Int(index), &item.span), item));
    let round = |(key, value): (Operand, &Value)| {
        let value = (!value.is_unknown()).then(|| Operand::Data(value.clone()));
        let named = names.iter().rev().copied().zip([value.clone(), Some(key)]);
        named.chain([(".", value)]).collect()
    };
    Some(keyed.chain(numbered).map(round).collect())
}
