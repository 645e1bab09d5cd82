//! Text from the user's files stays text, whatever reads our output.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

/// Whether a character could steer a terminal, start a new line, reorder text or break XML.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
                | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// GitHub's runner obeys `##[` anywhere in a line of a job's log, and Azure's obeys `##vso[`.
fn opens_command(before: &str, character: char) -> bool {
    character == '[' && (before.ends_with("##") || before.ends_with("##vso"))
}

/// Adds a character to a line, spelt out if need be, as in `\n` or `\u{1b}`.
pub(super) fn push_printable(line: &mut String, character: char) {
    if is_unprintable(character) {
        return line.extend(character.escape_default());
    }
    if opens_command(line, character) {
        line.push('\\');
    }
    line.push(character);
}

/// One line that no terminal or CI runner takes for a command.
pub fn printable(text: &str) -> Cow<'_, str> {
    let starts_as_command = text.trim_start().starts_with("::");
    // With no early exit, this test takes many bytes at a time.
    let is_plain =
        text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~') & (byte != b'#'));
    if !starts_as_command && (is_plain || !text.contains("##") && !text.contains(is_unprintable)) {
        return text.into();
    }
    let mut line = String::from(if starts_as_command { "\\" } else { "" });
    text.chars().for_each(|character| push_printable(&mut line, character));
    line.into()
}

/// A line of a diff, which must keep its bytes to apply. Only what could steer the reader is spelt out.
pub(super) fn printable_in_diff(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}' => {
                line.push(character)
            }
            _ => push_printable(&mut line, character),
        }
    }
    line
}

/// Writes a document on one line. A JSON reader gets every string unchanged.
pub fn write_json(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, PrintableJson))?;
    writeln!(out)
}

struct PrintableJson;

impl Formatter for PrintableJson {
    fn write_string_fragment<W>(&mut self, out: &mut W, fragment: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        let mut written = 0;
        for (at, character) in fragment.char_indices() {
            if is_unprintable(character) || opens_command(&fragment[..at], character) {
                write!(out, "{}\\u{:04x}", &fragment[written..at], u32::from(character))?;
                written = at + character.len_utf8();
            }
        }
        out.write_all(&fragment.as_bytes()[written..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "::error::é\u{1b}[2J\u{9b}\n\u{202e} ##[add-mask]x";

    #[test]
    fn controls_and_commands_are_spelt_out() {
        assert_eq!(printable(HOSTILE), r"\::error::é\u{1b}[2J\u{9b}\n\u{202e} ##\[add-mask]x");
        assert_eq!(printable("address: '::1' ## note"), "address: '::1' ## note");
    }

    #[test]
    fn json_is_printable_and_reads_back_the_same() {
        let mut out = Vec::new();
        write_json(&mut out, &HOSTILE).unwrap();
        let line = str::from_utf8(&out).unwrap().trim_end();
        assert_eq!(printable(line), line);
        assert_eq!(serde_json::from_str::<String>(line).unwrap(), HOSTILE);
    }
}
