//! Keeps secrets out of what is printed. Nothing here guesses what is secret: of a source line,
//! only the keys and values that a parser found to be the kubelet's are shown.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::finding::{Finding, Secrecy, Written};
use crate::kubelet::catalog::Field;
use crate::project::is_syntax_error;
use crate::sort;
use crate::syntax::{Nesting, SourceFile, Span, Text, Value};

/// Stands for a secret in a message.
const MASK: &str = "***";
/// No more lines of a place are ever printed.
pub const MAX_LINES: usize = 4;
/// Names are looked for this many bytes around a place.
const REACH: usize = 200;
/// Of a long list or map, a finding shows no more items.
const MAX_ITEMS: usize = 256;
/// With white space, what ends a word in every format.
const MARKS: &str = "\"'=:,[]{}()";

/// What may be printed of some source lines.
#[derive(Default)]
pub struct Shown {
    /// By file and line.
    parts: HashMap<(String, usize), Vec<Range<usize>>>,
    /// The secret parts of the settings' values.
    secrets: Vec<String>,
}

impl Shown {
    pub fn of(finding: &Finding) -> Self {
        let mut shown = Self::default();
        shown.add_finding(finding);
        shown
    }

    pub fn add_finding(&mut self, finding: &Finding) {
        finding.written.iter().for_each(|setting| self.add_setting(setting));
        let is_unparsed = is_syntax_error(finding)
            || ["discarded-words", "unchecked-template"].contains(&finding.rule.name)
            || finding.missing_from.is_some();
        for span in finding.spans().filter(|span| finding.written_at(span).next().is_none()) {
            let own = span.source().split(" #").next().unwrap_or_default();
            if span.is_sensitive() {
                continue;
            } else if span.inner_line().is_some() {
                // An excerpt shows too little of a blob to give anything away.
                self.add(span);
            } else if *span != finding.span || span.nesting == Nesting::StandIn && own.contains('(')
            {
                self.add_expression(span);
            } else if is_unparsed || own.trim_end().contains('\n') {
                // A plan repeats its sensitive values where it does not mark them.
                let reach = if span.file.has_sensitive() { 0 } else { REACH };
                let around = span.range().start.saturating_sub(reach)..span.range().end + reach;
                lines_of(span).for_each(|line| self.add_names(span, line, &around));
            } else {
                let secrecy = secrecy_of(finding).or_else(|| Secrecy::of_meant(own));
                let text = Text::of_file(&span.file);
                let (start, end) = (span.range().start, span.range().start + own.len());
                self.add_text(&text.slice(start..end), secrecy.unwrap_or(Secrecy::Plain));
                secrecy
                    .inspect(|secrecy| self.add_assigned(&text.slice(end..end + REACH), *secrecy));
            }
        }
    }

    pub fn add_setting(&mut self, setting: &Written) {
        setting.key.spans().for_each(|piece| self.add(&piece));
        if let Some(secrecy) = setting.secrecy {
            self.add_value(&setting.value, secrecy, 0);
        }
    }

    fn add_value(&mut self, value: &Value, secrecy: Secrecy, depth: usize) {
        value.scalar_text().inspect(|text| self.add_text(text, secrecy));
        for item in value.items().iter().take(MAX_ITEMS) {
            self.add_value(item, secrecy, depth + 1);
        }
        for entry in value.entries().iter().take(MAX_ITEMS) {
            // Those of a secret setting are the names of headers, or `name` and `value`.
            self.add_text(&entry.key, if depth < 2 { Secrecy::Plain } else { secrecy });
            self.add_value(&entry.value, secrecy, depth + 1);
        }
    }

    fn add_text(&mut self, text: &Text, secrecy: Secrecy) {
        let secrets = secrecy.ranges(text);
        if secrets.is_empty() {
            let is_literal =
                |piece: &Span| piece.nesting != Nesting::StandIn || text.contains(piece.source());
            let add = |piece| {
                if is_literal(&piece) { self.add(&piece) } else { self.add_expression(&piece) }
            };
            return text.spans().for_each(add);
        }
        self.secrets.extend(secrets.iter().map(|secret| text[secret.clone()].to_owned()));
        for rest in between(&secrets, 0..text.len()).into_iter().map(|rest| text.slice(rest)) {
            // A part that was worked out points at all of the text that gave it.
            Some(rest.span()).filter(|span| rest == span.source()).inspect(|span| self.add(span));
        }
    }

    /// Of text that only leads to a value, shows the first word. A call's arguments could be anything.
    fn add_expression(&mut self, span: &Span) {
        let text = span.source();
        let start = text.find(char::is_alphanumeric).unwrap_or_default();
        let is_end = |letter: char| letter.is_whitespace() || "\"'(=,".contains(letter);
        let end = text[start..].find(is_end).map_or(text.len(), |length| start + length);
        let whole = Text::of_file(&span.file);
        self.add_text(&whole.slice(span.range().start..span.range().start + end), Secrecy::Plain);
    }

    /// Where no parser has found the settings, shows the kubelet's own names, and the word that a
    /// `=` or a `:` gives each.
    pub fn add_names(&mut self, span: &Span, line: usize, within: &Range<usize>) {
        let whole = span.file.line_range(line).unwrap_or_default();
        let range = whole.start.max(within.start)..whole.end.min(within.end);
        let starts_line = range.start == whole.start;
        let text = Text::of_file(&span.file).slice(range);
        for (index, word) in words(&text).enumerate() {
            let rest = text[word.end..].trim_start_matches(['"', '\'', ' ']);
            let (name, secrecy) = (text.slice(word.clone()), Secrecy::of_name(&text[word]));
            let is_key = rest.starts_with(": ") || matches!(rest, ":" | "]");
            if secrecy.is_some() || is_kubelet(&name) || starts_line && index == 0 && is_key {
                self.add(&name.span());
            }
            let secrecy = secrecy.or_else(|| Secrecy::of_meant(&name).filter(|_| index == 0));
            secrecy.inspect(|secrecy| self.add_assigned(&text.part(rest), *secrecy));
        }
    }

    /// The word after a name's `=` or `:`.
    fn add_assigned(&mut self, after_name: &Text, secrecy: Secrecy) {
        const PADDING: [char; 3] = ['"', '\'', ' '];
        if let Some(value) = after_name.trim_start_matches(PADDING).strip_prefix([':', '=']) {
            let mut words =
                value.trim_start_matches(PADDING).split(['"', '\'', ' ', '\t', '\r', '\n']);
            words.next().inspect(|word| self.add_text(&after_name.part(word), secrecy));
        }
    }

    fn add(&mut self, part: &Span) {
        let may_show = part.is_users() && !part.range().is_empty() && !part.is_sensitive();
        for line in lines_of(part).filter(|_| may_show) {
            self.parts.entry((part.file.name.clone(), line)).or_default().push(part.range());
        }
    }

    /// What is left out of a line, in order. Punctuation stays, and so do the keys that lead to a
    /// part that is shown, such as `Environment="KUBELET_EXTRA_ARGS=`.
    pub fn hidden(&self, file: &SourceFile, line: usize) -> Vec<Range<usize>> {
        let mut parts = self.parts.get(&(file.name.clone(), line)).cloned().unwrap_or_default();
        sort::by_key(&mut parts, |part| part.start);
        let whole = file.line_range(line).unwrap_or_default();
        let hidden = |gap: Range<usize>| {
            let text = file.text.get(gap.clone())?;
            let text = if gap.end < whole.end { without_keys(text) } else { text };
            let mut words = words(text).filter(|word| !is_punctuation(&text[word.clone()]));
            let first = words.next()?;
            Some(gap.start + first.start..gap.start + words.next_back().unwrap_or(first).end)
        };
        between(&parts, whole.clone()).into_iter().filter_map(hidden).collect()
    }
}

/// Masks the secrets in a finding's texts. A fix that would show what is hidden loses its edits,
/// since a tool that applied them masked would destroy the secret.
pub fn hide_in(finding: &mut Finding) {
    let shown = Shown::of(finding);
    let secrets: HashSet<_> = shown.secrets.iter().flat_map(|secret| runs(secret)).collect();
    let setting = secrecy_of(finding);
    let secrecy = setting.filter(|_| finding.written.is_empty()).unwrap_or(Secrecy::Plain);
    let hide = |text: &mut String| {
        if !secrets.is_empty() || secrecy != Secrecy::Plain || text.contains("://") {
            *text = masked_message(text, &shown.secrets, &secrets, secrecy);
        }
    };
    let related = finding.related.iter_mut().map(|related| &mut related.message);
    let optional = [&mut finding.help, &mut finding.label].into_iter().flatten();
    related.chain(optional).chain([&mut finding.message]).for_each(hide);
    finding.field.iter_mut().for_each(|field| *field = without(&secrets, field, MASK));
    let Some(fix) = &mut finding.fix else { return };
    hide(&mut fix.message);
    let leaks = fix.edits.iter().filter(|edit| !edit.text.is_empty()).any(|edit| {
        let (file, own) = (&edit.span.file, edit.span.range());
        let hidden =
            (edit.span.line()..=edit.span.end().line).flat_map(|line| shown.hidden(file, line));
        let replaced = hidden
            .filter_map(|part| file.text.get(part.start.max(own.start)..part.end.min(own.end)));
        let replaced: HashSet<_> = replaced.flat_map(runs).collect();
        runs(&edit.text).any(|run| {
            secrets.contains(run) || setting != Some(Secrecy::Plain) && replaced.contains(run)
        })
    });
    fix.edits.retain(|_| !leaks);
}

/// None unless the finding is about a setting that the kubelet has.
fn secrecy_of(finding: &Finding) -> Option<Secrecy> {
    let path = finding.field.as_deref().unwrap_or_default();
    let outer = path.split(['.', '[']).next().and_then(Field::from_path).map(Secrecy::of_field);
    outer.max(Secrecy::of_name(path))
}

/// A message has the user's text between backticks, or on lines of its own. The rest is prose.
fn masked_message(text: &str, wholes: &[String], runs: &HashSet<&str>, secrecy: Secrecy) -> String {
    let quoted = |part: &str| match Secrecy::of_name(part) {
        Some(_) => part.to_owned(),
        None => without(runs, &replaced(part, secrecy.ranges(part), MASK), MASK),
    };
    let prose = |part: &str| {
        let (first, examples) = part.split_at(part.find('\n').unwrap_or(part.len()));
        let is_told = |secret: &&String| !secret.chars().all(|letter| letter.is_ascii_lowercase());
        let wholes = wholes.iter().filter(is_told).filter(|secret| secret.len() > MASK.len());
        wholes.fold(first.to_owned(), |text, secret| text.replace(secret, MASK))
            + &without(runs, examples, MASK)
    };
    let parts = text.split('`').zip([false, true].into_iter().cycle());
    let parts = parts.map(|(part, is_quoted)| if is_quoted { quoted(part) } else { prose(part) });
    parts.collect::<Vec<_>>().join("`")
}

/// A text with a stand-in for each word that has one of the `hidden` runs. A setting's name stays.
pub fn without(hidden: &HashSet<&str>, text: &str, stand_in: &str) -> String {
    let is_hidden =
        |word: &str| runs(word).any(|run| hidden.contains(run)) && Secrecy::of_name(word).is_none();
    let mut parts: Vec<_> = words(text).filter(|word| is_hidden(&text[word.clone()])).collect();
    parts.dedup_by(|next, part| {
        let follows = !text[part.end..next.start].contains(char::is_alphanumeric);
        part.end = if follows { next.end } else { part.end };
        follows
    });
    replaced(text, parts, stand_in)
}

pub fn replaced(text: &str, parts: Vec<Range<usize>>, stand_in: &str) -> String {
    let (mut shown, mut at) = (String::new(), 0);
    for part in parts {
        shown.extend([&text[at..part.start], stand_in]);
        at = part.end;
    }
    shown + &text[at..]
}

/// Each run of letters and digits.
pub fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|run| !run.is_empty())
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let words =
        text.split(|character: char| character.is_whitespace() || MARKS.contains(character));
    words.filter(|word| !word.is_empty()).map(move |word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    })
}

/// Such as `-`, `\` or `&&`.
fn is_punctuation(word: &str) -> bool {
    word.chars().filter(char::is_ascii).count() <= 2 && !word.contains(char::is_alphanumeric)
}

/// The program, or a variable of its arguments.
fn is_kubelet(word: &str) -> bool {
    matches!(word.rsplit(['/', '\\']).next(), Some("kubelet" | "kubelet.exe"))
        && !word.contains('@')
        || word.starts_with("$KUBELET_")
}

/// The text before the keys that it ends with.
fn without_keys(mut text: &str) -> &str {
    loop {
        let opened = text.trim_end_matches(['"', '\'', '[', '{', '(', '\\']);
        let spaced = opened.trim_end();
        // Base64 ends in `=` too, so a blank after it needs one before it.
        let before = match spaced.len() == opened.len() {
            true => spaced.strip_suffix(['=', ':']),
            false => spaced.strip_suffix(':').or(spaced.strip_suffix(" =")),
        };
        let key = before.map(|before| before.trim_end_matches([' ', '"', '\'', '\\']));
        let is_in_key = |letter: char| letter.is_ascii_alphanumeric() || "_-./$".contains(letter);
        let Some(key) = key else { return text };
        text = key.trim_end_matches(is_in_key);
    }
}

/// The parts of `whole` that lie in none of the `parts`, which are in order of start.
fn between(parts: &[Range<usize>], whole: Range<usize>) -> Vec<Range<usize>> {
    let (mut gaps, mut at) = (Vec::new(), whole.start);
    for part in parts.iter().chain([&(whole.end..whole.end)]) {
        gaps.extend(Some(at..part.start.min(whole.end)).filter(|gap| !gap.is_empty()));
        at = at.max(part.end);
    }
    gaps
}

fn lines_of(span: &Span) -> impl Iterator<Item = usize> + use<> {
    let last = span.file.line_of(span.range().end.saturating_sub(1));
    (span.line()..=last.max(span.line())).take(MAX_LINES)
}
