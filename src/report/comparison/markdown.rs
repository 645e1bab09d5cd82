//! Differences for a pull request's comment. What breaks comes first.

use std::io::{self, Write};

use super::view::{Note, Row, Shown, View};
use crate::report::markup::{code, lines, section};

const MAX_TABLE_BYTES: usize = 28_000;
const MAX_NOTE_BYTES: usize = 4_000;

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### Kubelet configuration\n\n{}", view.summary)?;
    let (errors, warnings) = view.faults.split_at(view.faults.len().min(1));
    notes(errors, out)?;
    section("Breaks running nodes", &effects(view, true), MAX_NOTE_BYTES, out)?;
    notes(warnings, out)?;
    if !view.rows.is_empty() {
        writeln!(out, "\n| Setting | {} | Nodes | Line |", view.columns.join(" | "))?;
        writeln!(out, "|{}", " --- |".repeat(view.columns.len() + 3))?;
        lines(view.rows.iter().map(row), MAX_TABLE_BYTES, out)?;
    }
    section("On running nodes", &effects(view, false), MAX_NOTE_BYTES, out)?;
    notes(&view.notes, out)?;
    let failures =
        view.failures.iter().map(|failure| format!("{}: {}", failure.file, failure.message));
    notes(&[Note { heading: "Failures", texts: failures.collect() }], out)?;
    view.last_line.iter().try_for_each(|line| writeln!(out, "\n{line}"))
}

fn notes(notes: &[Note], out: &mut dyn Write) -> io::Result<()> {
    notes.iter().try_for_each(|Note { heading, texts }| {
        section(heading, &Vec::from_iter(texts.iter().map(|text| code(text))), MAX_NOTE_BYTES, out)
    })
}

fn effects(view: &View, are_breaking: bool) -> Vec<String> {
    let effect = |row: &Row| {
        let consequence = row
            .consequence
            .as_ref()
            .filter(|consequence| consequence.is_breaking == are_breaking)?;
        Some(format!("{} on {}: {}", code(&row.setting), code(&row.nodes), consequence.text))
    };
    view.rows.iter().filter_map(effect).collect()
}

fn row(row: &Row) -> String {
    let value = |value: &Shown| match value {
        Shown::Value(text) => code(text),
        Shown::Word(word) => format!("*{word}*"),
    };
    let mut cells = vec![code(&row.setting)];
    cells.extend(row.values.iter().map(value));
    cells.extend([code(&row.nodes), row.source.as_deref().map(code).unwrap_or_default()]);
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |", cells.join(" | "))
}
