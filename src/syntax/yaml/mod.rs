//! YAML as its real readers take it: libyaml's grammar, adjusted for each dialect.

mod compose;
mod explain;
mod locate;
mod resolve;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use super::{
    Data, Documents, Encoding, FirstDocument, Span, Style, SyntaxError, Text, Value, catch_panic,
};
use compose::{Composer, Stop};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// go-yaml v2, turned into JSON as Kubernetes does.
    Go,
    /// PyYAML, as in Ansible and cloud-init.
    Python,
    /// Every scalar but null is a string, as written, so that `1.30` is not the number 1.3.
    Failsafe,
}

const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// What all the documents of one text may still cost.
struct Budget {
    /// Each stand-in costs a fresh parse.
    reparsed_bytes: usize,
    aliased_nodes: usize,
}

const BUDGET: Budget = Budget { reparsed_bytes: 4 << 20, aliased_nodes: 1_000_000 };

/// Every document. Go tools cut a file at `---` first, so there a fault spoils only its own document.
pub fn documents(text: &Text, dialect: Dialect) -> Documents {
    let text = without_bom(text);
    let mut documents = Documents::default();
    let mut budget = BUDGET;
    let mut read_into = |part: &Text, limit: usize| {
        let reading = read(part, dialect, limit, &mut budget);
        documents.values.extend(reading.values.into_iter().filter(|value| !value.is_null()));
        documents.error = documents.error.take().or(reading.error);
    };
    match dialect {
        Dialect::Go => {
            cut_documents(&text).into_iter().for_each(|part| read_into(&text.slice(part), 1))
        }
        Dialect::Python | Dialect::Failsafe => read_into(&text, usize::MAX),
    }
    documents
}

/// The first document, as a kubelet reads `--config`: what follows it is not even parsed.
pub fn first_document(text: &Text) -> Result<FirstDocument, SyntaxError> {
    let text = without_bom(text);
    let mut reading = read(&text, Dialect::Go, 1, &mut { BUDGET });
    if let Some(error) = reading.error {
        return Err(error);
    }
    let empty = || Value { span: text.span_of(0..0), data: Data::Null, style: Style::Plain };
    let value = reading.values.pop().unwrap_or_else(empty);
    Ok(FirstDocument { value, ignored: first_content(&text.slice(reading.end..text.len())) })
}

/// Whether Go reads a scalar with no quotes as a string.
pub fn is_string_when_plain(scalar: &str) -> bool {
    matches!(resolve::scalar(scalar, None, true, Dialect::Go), Ok(resolve::Scalar::String))
}

/// Decoded content can still have the mark that a file's text has lost.
fn without_bom(text: &Text) -> Text {
    text.part(text.trim_start_matches('\u{FEFF}'))
}

/// The first line that is not blank, a comment or a bare document marker.
fn first_content(text: &Text) -> Option<Span> {
    let mut lines = text.split(LINE_BREAKS).map(|line| {
        line.strip_prefix("---").or_else(|| line.strip_prefix("...")).unwrap_or(line).trim()
    });
    lines.find(|line| !line.is_empty() && !line.starts_with('#')).map(|line| text.part(line).span())
}

/// One range per document, each from its `---`. Directives stay with the document that they precede.
fn cut_documents(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut previous = 0;
    for at in memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1) {
        if text[at + 3..].starts_with(|next: char| !next.is_whitespace()) {
            continue;
        }
        let is_preamble =
            |line: &str| line.trim().is_empty() || line.trim().starts_with(['#', '%']);
        if !text[previous..at].lines().all(is_preamble) {
            ranges.push(start..at);
            start = at;
        }
        previous = at;
    }
    ranges.push(start..text.len());
    ranges
}

#[derive(Default)]
struct Reading {
    values: Vec<Value>,
    error: Option<SyntaxError>,
    /// Where the last document that was read ends.
    end: usize,
}

/// Reads up to `limit` documents. Where libyaml refuses a byte that the dialect takes, it is given a
/// stand-in for it and starts again; values are cut from the real text, so they never show one.
fn read(text: &Text, dialect: Dialect, limit: usize, budget: &mut Budget) -> Reading {
    if let Some(error) = invalid_encoding(text) {
        return Reading { error: Some(error), ..Reading::default() };
    }
    let mut input = Cow::Borrowed(text.as_bytes());
    loop {
        let mut reading = Reading::default();
        let mut composer = Composer::new(text, &input, dialect, budget.aliased_nodes);
        let outcome = catch_panic(|| composer.documents(limit, &mut reading.values));
        reading.end = composer.end();
        budget.aliased_nodes = composer.allowance;
        let (at, byte) = match outcome.unwrap_or_else(|_| Err(composer.after_panic())) {
            Ok(()) => return reading,
            Err(Stop::Error(error)) => return Reading { error: Some(error), ..reading },
            Err(Stop::StandIn(at, byte)) => (at, byte),
        };
        let Some(left) = budget.reparsed_bytes.checked_sub(text.len()) else {
            let message = "this YAML uses Go's own extensions too often to be checked";
            let error = SyntaxError::past_limit(text.span_of(at..at + 1), message);
            return Reading { error: Some(error), ..reading };
        };
        budget.reparsed_bytes = left;
        if let Some(slot) = input.to_mut().get_mut(at) {
            *slot = byte;
        }
    }
}

fn invalid_encoding(text: &Text) -> Option<SyntaxError> {
    let Encoding::Invalid = text.span_of(0..0).file.encoding else { return None };
    let at = text.find(char::REPLACEMENT_CHARACTER)?;
    let span = text.span_of(at..at + char::REPLACEMENT_CHARACTER.len_utf8());
    let error = SyntaxError::new(span, "invalid YAML: this character is not valid UTF-8");
    Some(error.help("save the file as UTF-8; even a comment may not use another encoding"))
}
