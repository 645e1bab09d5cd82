//! A fix is the correction of a finding: some edits, each of which replaces a range of bytes.

use crate::syntax::{Nesting, Span};

#[derive(Debug, Clone)]
pub struct Fix {
    /// What it does, as a command: "split the item".
    pub message: String,
    /// The meaning is evident, and either the kubelet refused before or it runs just the same after.
    pub safe: bool,
    pub edits: Vec<Edit>,
}

impl Fix {
    /// None if any edit could not be made.
    pub fn safe(
        message: impl Into<String>,
        edits: impl IntoIterator<Item = Option<Edit>>,
    ) -> Option<Self> {
        Some(Self { safe: true, ..Self::changing(message, edits)? })
    }

    /// A fix that changes what a running node does, or rests on a guess.
    pub fn changing(
        message: impl Into<String>,
        edits: impl IntoIterator<Item = Option<Edit>>,
    ) -> Option<Self> {
        // A plan is written by a program, and its diff would show the values that it marks.
        let allowed = |edit: Option<Edit>| edit.filter(|edit| !edit.span.file.has_sensitive());
        let edits = edits.into_iter().map(allowed).collect::<Option<_>>()?;
        Some(Self { message: message.into(), safe: false, edits })
    }
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub span: Span,
    /// Exactly what goes into the file.
    pub text: String,
}

impl Edit {
    /// Writes `text`, given as the innermost document would have it, in place of `span`.
    /// None where the span's nesting cannot carry that text.
    pub fn replace(span: &Span, text: &str) -> Option<Self> {
        let is_special = |text: &str| text.contains(['"', '\'', '\\', '\n']);
        let indent = match span.nesting {
            _ if !span.is_users() || text.contains(crate::syntax::HOLE) => return None,
            Nesting::Direct => 0,
            Nesting::Block(indent) => indent.into(),
            Nesting::StandIn | Nesting::Encoded(_) => return None,
            _ if is_special(text) || is_special(span.source()) => return None,
            Nesting::Batch if operators(text) > operators(span.source()) => return None,
            Nesting::Quoted | Nesting::Batch => 0,
            Nesting::ShellWord => {
                return Some(Self { span: span.clone(), text: shell_quoted(span, text) });
            }
        };
        let text = text.replace('\n', &format!("{}{:indent$}", line_end(span), ""));
        Some(Self { span: span.clone(), text })
    }
}

fn operators(text: &str) -> usize {
    text.matches(['<', '>', '|', '&', '^']).count()
}

/// Text for a shell word without quotes, in which `<` and its kin would be operators.
fn shell_quoted(span: &Span, text: &str) -> String {
    if !text.contains(['<', '>', '|', '&', ';', '(', ')', ' ']) {
        return text.into();
    }
    // The command may itself be within single quotes.
    let start = span.file.line_range(span.line()).unwrap_or_default().start;
    let before = span.file.text.get(start..span.range().start).unwrap_or_default();
    let quote = if before.matches('\'').count() % 2 == 1 { '"' } else { '\'' };
    format!("{quote}{text}{quote}")
}

fn line_end(span: &Span) -> &'static str {
    let text = &span.file.text;
    match span.file.line_range(1).map(|line| &text[line.end..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Text;

    #[test]
    fn new_lines_take_the_files_line_end_and_the_blocks_indent() {
        let span = Text::sample("a: |\r\n  - b,c\r\n").span_of(10..13).nested(Nesting::Block(2));
        assert_eq!(Edit::replace(&span, "b\n- c").unwrap().text, "b\r\n  - c");
    }

    #[test]
    fn quotes_are_not_written_inside_quotes() {
        let span = Text::sample("a: \"cpu: 1\"").span_of(9..10).nested(Nesting::Quoted);
        assert!(Edit::replace(&span, "\"1\"").is_none());
    }
}
