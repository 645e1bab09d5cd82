//! The result of `diff` as text for a terminal.

use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style as Paint};

use super::view::{Note, Shown, View};
use crate::report::{Style, printable};
use crate::rules::Consequence;

const WIDTH: usize = 80;

pub fn write(view: &View, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let paint = |paint: Paint| if style.color { paint } else { Paint::new() };
    let bold = paint(Paint::new().bold());
    let colors = match view.columns {
        [_, _] => [AnsiColor::Red, AnsiColor::Green],
        _ => [AnsiColor::Cyan; 2],
    };
    for rows in view.rows.chunk_by(|one, next| one.setting == next.setting) {
        writeln!(out, "{bold}{}{bold:#}", printable(&rows[0].setting))?;
        for row in rows {
            let values = row.values.iter().zip(colors).map(|(value, color)| {
                let color = paint(color.on_default());
                match value {
                    Shown::Value(text) => format!("{color}{}{color:#}", printable(text)),
                    Shown::Word(word) => format!("({word})"),
                }
            });
            writeln!(out, "  {}", values.collect::<Vec<_>>().join(" → "))?;
            writeln!(out, "    on {}", printable(&row.nodes))?;
            if let Some(source) = &row.source {
                writeln!(out, "    at {}", printable(source))?;
            }
            if let Some(Consequence { text, is_breaking }) = &row.consequence {
                let color =
                    if *is_breaking { paint(AnsiColor::Yellow.on_default()) } else { Paint::new() };
                let options = textwrap::Options::new(WIDTH)
                    .break_words(false)
                    .word_separator(textwrap::WordSeparator::AsciiSpace)
                    .word_splitter(textwrap::WordSplitter::NoHyphenation);
                let options = options.initial_indent("    so ").subsequent_indent("       ");
                writeln!(out, "{color}{}{color:#}", textwrap::fill(&printable(text), options))?;
            }
        }
        writeln!(out)?;
    }
    let notes = view.faults.iter().chain(&view.notes);
    for Note { heading, texts } in notes.filter(|note| !note.texts.is_empty()) {
        writeln!(out, "{bold}{heading}{bold:#}")?;
        texts.iter().try_for_each(|text| writeln!(out, "  {}", printable(text)))?;
        writeln!(out)?;
    }
    writeln!(out, "{}", view.summary)?;
    view.last_line.iter().try_for_each(|line| writeln!(out, "{line}"))
}
