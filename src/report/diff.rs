//! `--diff` prints the fixes as a unified diff, without the text that may be secret.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style as Color};
use foldhash::HashSet;
use similar::{DiffTag, TextDiff};

use super::Style;
use super::escape::printable_in_diff;
use super::excerpt::GAP;
use super::secrets::{Shown, replaced, runs, without};
use crate::files::display_name;
use crate::finding::Written;
use crate::fix::Change;
use crate::syntax::{Encoding, SourceFile, Span};

/// After this, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// Of each line it shows only what belongs to the file's `settings`, or with None all. It gives
/// what to say if the diff will not apply as usual.
pub fn write(
    change: &Change,
    style: Style,
    settings: Option<&[Written]>,
    out: &mut dyn Write,
) -> io::Result<Option<&'static str>> {
    let file = &*change.before;
    let name = relative_name(file);
    writeln!(out, "--- {}\n+++ {}", quoted(&format!("a/{name}")), quoted(&format!("b/{name}")))?;
    let [old, new] =
        [&*file.text, &change.after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut hunks: Vec<Vec<(Range<usize>, Range<usize>)>> = Vec::new();
    let mut writer = Writer {
        file,
        shown: settings.map(|settings| shown(change, settings, &diff)),
        hidden: HashSet::default(),
        starts: old.iter().map(|line| line.as_ptr().addr() - file.text.as_ptr().addr()).collect(),
        style,
        out,
        obstacle: matches!(file.encoding, Encoding::Utf16Le | Encoding::Utf16Be)
            .then_some("the diff will not apply: the file is in UTF-16"),
    };
    for change in diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
        let (removed, added) = (change.old_range(), change.new_range());
        // Two hunks cannot share their line of context.
        let joins = |(old, _): &(Range<usize>, _)| {
            old.end == removed.start || old.end + 1 == removed.start && writer.is_context(old.end)
        };
        match hunks.last_mut().filter(|hunk| hunk.last().is_some_and(joins)) {
            Some(hunk) => hunk.push((removed, added)),
            None => hunks.push(vec![(removed, added)]),
        }
    }
    let mut lacks_context = false;
    for hunk in hunks {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (removed, added) = (first.0.start..last.0.end, first.1.start..last.1.end);
        // `patch` takes context on one side alone for the start or the end of the file.
        let around =
            [removed.start.checked_sub(1), Some(removed.end).filter(|line| *line < old.len())];
        let has_context = around.iter().flatten().all(|line| writer.is_context(*line));
        lacks_context |= !has_context && around[1].is_some();
        let [above, below] = around.map(|line| line.filter(|_| has_context));
        let widened = |range: &Range<usize>| {
            lines(
                range.start - usize::from(above.is_some())
                    ..range.end + usize::from(below.is_some()),
            )
        };
        writeln!(writer.out, "@@ -{} +{} @@", widened(&removed), widened(&added))?;
        let mut next = above.unwrap_or(removed.start);
        for (removed, added) in hunk {
            (next..removed.start).try_for_each(|index| writer.line(' ', index, &old))?;
            next = removed.end;
            removed.into_iter().try_for_each(|index| writer.line('-', index, &old))?;
            added.into_iter().try_for_each(|index| writer.line('+', index, &new))?;
        }
        below.map_or(Ok(()), |index| writer.line(' ', index, &old))?;
    }
    let advice =
        "the diff leaves out the lines around a change, so `git apply` needs --unidiff-zero";
    Ok(writer.obstacle.or(lacks_context.then_some(advice)))
}

fn shown(change: &Change, settings: &[Written], diff: &TextDiff<str>) -> Shown {
    let (mut shown, file) = (Shown::default(), &change.before);
    settings.iter().for_each(|setting| shown.add_setting(setting));
    // A later fix is found in a text whose lines have moved.
    let is_first = |span: &Span| span.file.name == file.name && span.file.text == file.text;
    let first = change.fixed.iter().filter(|finding| is_first(&finding.span));
    first.for_each(|finding| shown.add_finding(finding));
    let whole = Span::new(file, 0..file.text.len());
    for changed in diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
        let lines = changed.old_range().start..=changed.old_range().end + 1;
        lines.for_each(|line| shown.add_names(&whole, line, &whole.range()));
    }
    shown
}

struct Writer<'a> {
    file: &'a SourceFile,
    shown: Option<Shown>,
    /// What old lines had and did not show. The rest of a new line is the fix's, or was shown.
    hidden: HashSet<&'a str>,
    /// Where each old line starts. A diff's lines end at `\n` alone, so their numbers are its own.
    starts: Vec<usize>,
    style: Style,
    out: &'a mut dyn Write,
    obstacle: Option<&'static str>,
}

impl Writer<'_> {
    fn is_context(&self, index: usize) -> bool {
        let end = self.starts.get(index + 1).copied().unwrap_or(self.file.text.len());
        let line = self.file.text[self.starts[index]..end].trim_end_matches(['\r', '\n']);
        let number = self.file.line_of(self.starts[index]);
        printable_in_diff(line) == line
            && !line.trim_start().starts_with("::")
            && self.shown.as_ref().is_none_or(|shown| shown.hidden(self.file, number).is_empty())
    }

    fn line(&mut self, sign: char, index: usize, lines: &[&str]) -> io::Result<()> {
        let line = lines[index];
        let content = line.trim_end_matches(['\r', '\n']);
        let masked = match (&self.shown, sign) {
            (Some(shown), '-') => {
                let (file, start) = (self.file, self.starts[index]);
                let numbers = file.line_of(start)..=file.line_of(start + content.len());
                let hidden: Vec<_> = numbers.flat_map(|line| shown.hidden(file, line)).collect();
                self.hidden.extend(hidden.iter().flat_map(|part| runs(&file.text[part.clone()])));
                let within = |part: &Range<usize>| part.start - start..part.end - start;
                replaced(content, hidden.iter().map(within).collect(), GAP)
            }
            (Some(_), '+') => without(&self.hidden, content, GAP),
            _ => content.to_owned(),
        };
        let shown = printable_in_diff(&masked);
        if masked != content {
            self.obstacle.get_or_insert("the diff will not apply: it leaves out text that may be secret, which --show-secrets prints");
        } else if shown != content {
            self.obstacle
                .get_or_insert("the diff will not apply: it spells out control characters");
        }
        let color = match sign {
            '-' if self.style.color => AnsiColor::Red.on_default(),
            '+' if self.style.color => AnsiColor::Green.on_default(),
            _ => Color::new(),
        };
        let has_mark = index == 0 && self.file.encoding == Encoding::Utf8Bom;
        let mark = if has_mark { "\u{feff}" } else { "" };
        write!(self.out, "{color}{sign}{mark}{shown}{color:#}{}", &line[content.len()..])?;
        if !line.ends_with('\n') {
            writeln!(self.out, "\n\\ No newline at end of file")?;
        }
        Ok(())
    }
}

/// The path from the current folder, or else from the root, which is where the diff then applies.
/// Neither `patch` nor `git apply` follows a link or `..`.
fn relative_name(file: &SourceFile) -> String {
    let real = file.path().and_then(|path| path.canonicalize().ok());
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    let name = real.map(|real| display_name(real.strip_prefix(here).unwrap_or(&real)));
    name.as_ref().unwrap_or(&file.name).trim_start_matches('/').to_owned()
}

/// As git writes a name.
fn quoted(name: &str) -> String {
    if super::printable(name) == name && !name.contains(['"', '\\']) {
        // The tab tells `patch` where a name with spaces ends.
        return format!("{name}{}", if name.contains(' ') { "\t" } else { "" });
    }
    let escaped = name.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\#".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn lines(range: Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.end),
        count => format!("{},{count}", range.start + 1),
    }
}
