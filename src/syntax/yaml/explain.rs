//! YAML faults in an operator's words, at the line that holds the mistake.

use libyaml_safer::{Error, ErrorKind, Mark, ScalarStyle};

use super::LINE_BREAKS;
use crate::syntax::{Span, SyntaxError, Text, Value};

const QUOTE_IT: &str = "put the whole value in quotes";
const ALIGN_IT: &str = "indent it exactly as far as the lines that it belongs with";
const QUOTE_TEMPLATE: &str = "render the template first, or put the whole value in quotes";
const DOUBLE_BACKSLASH: &str = "write a backslash as `\\\\`, or use single quotes";

pub(super) fn invalid(span: Span, problem: &str) -> SyntaxError {
    SyntaxError::new(span, format!("invalid YAML: {problem}"))
}

/// A position in the text, with the line around it.
#[derive(Clone, Copy)]
struct Spot<'a> {
    text: &'a Text,
    at: usize,
}

impl<'a> Spot<'a> {
    fn new(text: &'a Text, at: usize) -> Self {
        Self { text, at: text.floor_char_boundary(at) }
    }

    fn before(self) -> &'a str {
        self.text[..self.at].rsplit(LINE_BREAKS).next().unwrap_or_default()
    }

    fn after(self) -> &'a str {
        self.text[self.at..].split(LINE_BREAKS).next().unwrap_or_default()
    }

    fn line_start(self) -> Self {
        Self { at: self.at - self.before().trim_start().len(), ..self }
    }

    /// The start of the nearest line above that is not blank or a comment.
    fn line_above(self) -> Option<Self> {
        let mut end = self.at - self.before().len();
        self.text[..end].split_inclusive(LINE_BREAKS).rev().find_map(|line| {
            let content = line.trim_start();
            let at = end - content.len();
            end -= line.len();
            (!content.is_empty() && !content.starts_with('#')).then_some(Self { at, ..self })
        })
    }

    /// An error on the word that starts here, or on the one blank.
    fn error(self, problem: &str, help: &str) -> SyntaxError {
        let word = self.after().split([' ', '\t']).next().unwrap_or_default();
        let length = word.len().max(self.after().len().min(1));
        invalid(self.text.span_of(self.at..self.at + length), problem).help(help)
    }
}

pub(super) fn parser_error(text: &Text, error: &Error) -> SyntaxError {
    if error.kind() == ErrorKind::Reader {
        return control_character(text);
    }
    let spot = |mark: Option<Mark>| mark.map(|mark| Spot::new(text, mark.index as usize));
    let here = spot(error.problem_mark()).unwrap_or(Spot::new(text, 0));
    let opening = spot(error.context_mark()).unwrap_or(here);
    match error.problem() {
        _ if here.after().starts_with('\t')
            && error.kind() == ErrorKind::Scanner
            && opening.at == here.at =>
        {
            tab(here)
        }
        problem if problem.starts_with("found a tab") => tab(here),
        "found character that cannot start any token" => reserved_start(here),
        "did not find expected alphabetic or numeric character"
        | "did not find expected comment or line break"
        | "did not find expected whitespace or line break"
        | "found undefined tag handle" => reserved_start(opening),
        "could not find expected ':'" => missing_colon(opening),
        "mapping values are not allowed in this context" => stray_colon(here),
        "block sequence entries are not allowed in this context" => here.error(
            "a list cannot start on the line of its key",
            "move the item to the next line, or put the value in quotes if it is text",
        ),
        "did not find expected key"
        | "did not find expected '-' indicator"
        | "did not find expected <document start>" => stray_content(here),
        "found unexpected end of stream" | "found unexpected document indicator" => {
            opening.error("this quote is never closed", "add the closing quote")
        }
        "did not find expected ',' or ']'" | "did not find expected ',' or '}'" => {
            broken_flow(opening, here)
        }
        "did not find expected node content" if here.after().is_empty() => {
            let last = here.line_above().unwrap_or(here);
            last.error("a bracket is still open after this line", "add the closing `]` or `}`")
        }
        "did not find expected node content" => here.error(
            "a value cannot start with this character",
            "remove it if it is one too many, or put the value in quotes",
        ),
        "found unknown escape character" => unknown_escape(here),
        "did not find expected hexdecimal number" => {
            unknown_escape(Spot::new(text, here.at.saturating_sub(2)))
        }
        "found incompatible YAML document" => yaml_version(text, here.at),
        problem => invalid(text.span_of(here.at..here.at + 1), problem),
    }
}

/// What libyaml takes in a scalar and Go's port of it does not.
pub(super) fn refused_by_go(
    written: &Text,
    style: ScalarStyle,
    in_flow: bool,
) -> Result<(), SyntaxError> {
    if style == ScalarStyle::Plain && in_flow && written.contains('?') {
        let problem = "inside brackets, a value with `?` needs quotes";
        return Err(invalid(written.span(), problem).help(QUOTE_IT));
    }
    if style == ScalarStyle::DoubleQuoted {
        let mut escaped = false;
        for (at, byte) in written.bytes().enumerate() {
            if escaped && byte == b'/' {
                let problem =
                    "`\\/` is an escape in JSON, but not in the YAML that Kubernetes reads";
                return Err(
                    invalid(written.span_of(at - 1..at + 1), problem).help("write `/` alone")
                );
            }
            escaped = byte == b'\\' && !escaped;
        }
    }
    Ok(())
}

pub(super) fn yaml_version(text: &Text, at: usize) -> SyntaxError {
    Spot::new(text, at).error("this version of YAML is not supported", "remove the `%YAML` line")
}

pub(super) fn bad_key(key: &Value) -> SyntaxError {
    if key.span.source().starts_with('{') {
        return invalid(key.span.clone(), "`{{` starts a map whose key is a map")
            .help(QUOTE_TEMPLATE);
    }
    invalid(key.span.clone(), &format!("a key cannot be {}", key.type_name()))
        .help("put the key in quotes")
}

fn control_character(text: &Text) -> SyntaxError {
    let is_refused = |character: char| {
        character.is_control() && !matches!(character, '\t' | '\n' | '\r' | '\u{85}')
            || matches!(character, '\u{FFFE}' | '\u{FFFF}')
    };
    let (at, character) =
        text.char_indices().find(|(_, letter)| is_refused(*letter)).unwrap_or_default();
    let span = text.span_of(at..at + character.len_utf8());
    if at < 2 && character == '\0' {
        return invalid(span, "the file looks like UTF-16 without a byte order mark")
            .help("save it as UTF-8");
    }
    let problem = format!("the control character U+{:04X} is not allowed", u32::from(character));
    invalid(span, &problem).help("remove it; editors often do not show it")
}

fn tab(here: Spot) -> SyntaxError {
    here.error("a tab cannot be used for indentation", "replace the tab with spaces")
}

fn reserved_start(here: Spot) -> SyntaxError {
    let first = here.after().chars().next().unwrap_or(' ');
    here.error(&format!("a value that starts with `{first}` needs quotes"), QUOTE_IT)
}

fn unknown_escape(here: Spot) -> SyntaxError {
    let problem = "inside double quotes a backslash starts an escape, and this is not one";
    invalid(here.text.span_of(here.at..here.at + 2), problem).help(DOUBLE_BACKSLASH)
}

fn missing_colon(key: Spot) -> SyntaxError {
    let line = key.after();
    if line.starts_with("<<<<<<<") || line.starts_with("=======") || line.starts_with(">>>>>>>") {
        return key.error("this is a marker left by a merge conflict", "resolve the conflict");
    }
    let help = match line.chars().find(|character| ":= ".contains(*character)) {
        _ if line.starts_with('-') => "a list item needs a space after its `-`",
        Some(':') => "put a space after the colon",
        Some('=') => "write `key: value`, not `key=value`",
        _ => "write `key: value`, or indent the line if it continues the one above",
    };
    key.error("this line has no `: ` after its key", help)
}

/// libyaml only notices at the next colon that the line above ran on.
fn stray_colon(colon: Spot) -> SyntaxError {
    if colon.before().contains(": ") {
        return colon.error("a value that contains `: ` or ends in `:` needs quotes", QUOTE_IT);
    }
    match colon.line_above() {
        Some(above) if !above.after().contains(": ") && !above.after().starts_with("- ") => {
            missing_colon(above)
        }
        _ => colon
            .line_start()
            .error("this key is indented under a line that already has a value", ALIGN_IT),
    }
}

fn stray_content(here: Spot) -> SyntaxError {
    if here.before().trim().is_empty() {
        here.error("this line does not line up with the list or map that it is in", ALIGN_IT)
    } else if here.before().contains("{{") {
        here.error(
            "a value that starts with `{{` is read as a map, so no text can follow it",
            QUOTE_TEMPLATE,
        )
    } else {
        here.error(
            "this follows a value that has already ended",
            "remove it, or look for a quote or bracket that closes too early",
        )
    }
}

fn broken_flow(opening: Spot, here: Spot) -> SyntaxError {
    if opening.after().starts_with("{{") {
        opening.error("`{{` starts a map whose key is a map", QUOTE_TEMPLATE)
    } else if here.at < opening.at + opening.after().len() {
        here.error(
            "a comma or a closing bracket is missing before this",
            "add it, or put the value in quotes",
        )
    } else {
        opening.error(
            "this bracket is not closed, or a comma is missing inside it",
            "separate the items with commas, and end them with `]` or `}`",
        )
    }
}
