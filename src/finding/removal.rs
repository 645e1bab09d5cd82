//! Edits that take something away, together with whatever was there only to carry it.

use std::ops::Range;

use super::Edit;
use crate::syntax::{Nesting, SourceFile, Span};

const QUOTES: [char; 2] = ['"', '\''];
const CONTINUATIONS: [char; 2] = ['\\', '`'];

impl Edit {
    /// Removes the lines that `span` is on, if they hold nothing else but a list dash. A comment
    /// stays, and a list or a map that has nothing left is written as an empty one.
    pub fn remove_lines(span: &Span) -> Option<Self> {
        let is_editable = matches!(span.nesting, Nesting::Direct | Nesting::Block(_));
        lines(span).filter(|_| is_editable && span.is_users())
    }

    /// Removes one argument of a command, with its quotes, its separator and the option that
    /// carries it, such as `--kubelet-arg`. An entry of a map `is_named`.
    pub fn remove_argument(span: &Span, is_named: bool) -> Option<Self> {
        if !span.is_users() || span.nesting >= Nesting::StandIn {
            return None;
        }
        let text = &*span.file.text;
        let item = Some(span).filter(|_| is_named).and_then(name_and_value_item);
        let mut range = item.or_else(|| with_own_quotes(text, span.range()))?;
        // Only a list has words that commas separate.
        let mut is_item = is_named;
        while let Some(wider) = with_carrier(text, range.clone()) {
            (range, is_item) = (wider, true);
        }
        let span = span.with_range(range);
        alone_on_its_lines(&span).or_else(|| within_a_line(&span, is_item))
    }
}

fn deletion(span: &Span, range: Range<usize>) -> Edit {
    Edit { span: span.with_range(range), text: String::new() }
}

/// All of kubeadm's `{name: max-pods, value: "50"}`, with or without its braces.
fn name_and_value_item(span: &Span) -> Option<Range<usize>> {
    let text = &*span.file.text;
    let lead = surroundings(span)?.0.trim_end_matches(QUOTES).trim_end().strip_suffix("name:")?;
    let start = span.file.line_range(span.line())?.start + lead.len();
    let range = with_own_quotes(text, start..span.range().end)?;
    let before = text[..range.start].trim_end_matches(' ').strip_suffix('{');
    let after = text[range.end..].trim_start_matches(' ').strip_prefix('}');
    Some(before.zip(after).map_or(range, |(before, after)| before.len()..text.len() - after.len()))
}

/// A span of a key and its value leaves out the quotes at its two ends.
fn with_own_quotes(text: &str, mut range: Range<usize>) -> Option<Range<usize>> {
    if text.get(range.clone())?.contains('\\') {
        return None;
    }
    for quote in QUOTES {
        if text[range.clone()].contains(quote) && text[..range.start].ends_with(quote) {
            let after_key = text[range.clone()].split(quote).nth(1).unwrap_or_default();
            range.start -= usize::from(after_key.trim_start().starts_with([':', '=']));
        }
        if text[range.clone()].matches(quote).count() % 2 == 1 {
            range.end += text[range.end..].starts_with(quote).then_some(1)?;
        }
    }
    Some(range)
}

/// One step outwards: over the quotes of a whole word, or over the option whose whole value it is.
fn with_carrier(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let is_separator = |letter: char| letter.is_whitespace() || "\"'[(,".contains(letter);
    let is_carrier = |word: &str| {
        let word = word.to_ascii_lowercase();
        word.starts_with('-') && (word.contains("-arg") || word.contains("kubelet"))
    };
    let quote = QUOTES.into_iter().find(|quote| {
        text[..range.start].ends_with(*quote) && text[range.end..].starts_with(*quote)
    });
    let word = if quote.is_some() { range.start - 1..range.end + 1 } else { range.clone() };
    let (before, after) = (&text[..word.start], &text[word.end..]);
    if after.starts_with(|next: char| !is_separator(next) && !"]);".contains(next)) {
        return None;
    }
    let joined = before.rsplit(is_separator).next()?;
    if !joined.is_empty() {
        return is_carrier(joined).then(|| word.start - joined.len()..word.end);
    }
    // The value of a key or a variable stays, as an empty string.
    if before.ends_with(QUOTES) || before.trim_end_matches([' ', '\t']).ends_with([':', '=', '+']) {
        return None;
    }
    let is_gap =
        |letter: char| letter.is_whitespace() || letter == ',' || CONTINUATIONS.contains(&letter);
    let earlier = before.trim_end_matches(is_gap);
    let earlier = earlier.strip_suffix('-').map_or(earlier, |rest| rest.trim_end_matches(is_gap));
    let unquoted = earlier.strip_suffix(QUOTES).unwrap_or(earlier);
    let option = unquoted.rsplit(is_separator).next()?;
    let start = unquoted.len() - option.len();
    let closing = &earlier[unquoted.len()..];
    if is_carrier(option) && !option.contains('=') && text[..start].ends_with(closing) {
        return Some(start - closing.len()..word.end);
    }
    quote.map(|_| word)
}

/// What is on the first line before a span, and on the last line after it.
fn surroundings(span: &Span) -> Option<(&str, &str)> {
    let file = &span.file;
    let start = file.line_range(span.line())?.start;
    let end = file.line_range(file.line_of(span.range().end))?.end;
    Some((file.text.get(start..span.range().start)?, file.text.get(span.range().end..end)?))
}

fn alone_on_its_lines(span: &Span) -> Option<Edit> {
    let (lead, rest) = surroundings(span)?;
    let (range, above) = (span.range(), span.file.text[..span.range().start].trim_end());
    let tail = rest.trim_start_matches([' ', '\t', ',']).trim_start_matches(CONTINUATIONS);
    if lead.trim().is_empty() && !rest.trim().is_empty() && tail.trim().is_empty() {
        return lines(&span.with_range(range.start..range.end + rest.len()));
    }
    // The last line of a command or of an array takes with it what joined it to the line above.
    let is_last = lead.trim().is_empty() && rest.trim().is_empty();
    match above.strip_suffix(['\\', '`', ',']).filter(|_| is_last) {
        Some(above) => Some(deletion(span, above.trim_end_matches([' ', '\t']).len()..range.end)),
        None => lines(span),
    }
}

fn within_a_line(span: &Span, is_item: bool) -> Option<Edit> {
    let ((lead, rest), Range { start, end }) = (surroundings(span)?, span.range());
    let (before, after) = (lead.trim_end(), rest.trim_start());
    if before.trim_start() == "-" && after.is_empty() {
        return None;
    }
    let is_bracketed = before.ends_with(['[', '{', '(', ',']) || after.starts_with(',');
    let range = if let Some(next) = after.strip_prefix(',') {
        start..end + rest.len() - next.trim_start().len()
    } else if let Some(previous) = before.strip_suffix(',') {
        start - (lead.len() - previous.len())..end
    } else if is_bracketed && after.starts_with([']', '}', ')']) {
        start..end
    } else if before.ends_with(':') && (after.is_empty() || after.starts_with('#')) {
        return Edit::replace(span, "\"\"");
    } else if rest.starts_with(' ') && !after.is_empty() {
        start..end + 1
    } else if lead.ends_with(' ') && !before.is_empty() {
        start - 1..end
    } else if !is_item && lead.ends_with(['=', '"', '\'', ' ']) {
        start..end
    } else {
        return None;
    };
    Some(deletion(span, range))
}

fn lines(span: &Span) -> Option<Edit> {
    let (file, range) = (&span.file, span.range());
    let (lead, rest) = surroundings(span)?;
    let (first, last) = (span.line(), file.line_of(range.end));
    let (start, end) = (range.start - lead.len(), range.end + rest.len());
    let removed = match rest.trim_start().chars().next() {
        None => start..file.line_range(last + 1).map_or(end, |line| line.start),
        Some('#') => start + indentation(lead)..end - rest.trim_start().len(),
        Some(_) => return None,
    };
    let is_item = match lead.trim() {
        "" => false,
        "-" => true,
        _ => return None,
    };
    let below = content_lines(file, last + 1..).next().map(|(_, line)| line);
    // The other keys of the item would lose their dash.
    if is_item && below.is_some_and(|line| indentation(line) > indentation(lead)) {
        return None;
    }
    let has_sibling_below = below.is_some_and(|line| {
        let is_level = indentation(line) >= indentation(lead);
        is_level && (!is_item || line.trim_start().starts_with('-'))
            || line.trim_start().starts_with(['{', '%', '$'])
    });
    let parent = content_lines(file, (1..first).rev()).next().filter(|(_, line)| {
        line.ends_with(':')
            && !has_sibling_below
            && indentation(line) < indentation(lead) + usize::from(is_item)
    });
    let Some((start, key)) = parent else { return Some(deletion(span, removed)) };
    // A key with nothing after it is null, which k3s passes on as a flag and a drop-in takes for a deletion.
    let is_entry = span.source().contains(':');
    let empty = if is_item {
        "[]"
    } else if is_entry {
        "{}"
    } else {
        "\"\""
    };
    let colon = start + key.len();
    Some(Edit {
        span: span.with_range(colon..removed.end),
        text: format!(" {empty}{}", &file.text[colon..removed.start]),
    })
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The start and the text of each of these lines that has more than a comment, without its comment.
fn content_lines(
    file: &SourceFile,
    numbers: impl Iterator<Item = usize>,
) -> impl Iterator<Item = (usize, &str)> {
    let lines = numbers.map_while(|number| file.line_range(number));
    let contents = lines.map(|line| {
        (line.start, file.text[line].split(" #").next().unwrap_or_default().trim_end())
    });
    contents.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Text;

    /// The text without the argument between `«` and `»`.
    fn removed(marked: &str) -> Option<String> {
        let range = marked.find('«').unwrap()..marked.replace('«', "").find('»').unwrap();
        let mut text = marked.replace(['«', '»'], "");
        let span = Text::sample(&text).span_of(range);
        let edit = Edit::remove_argument(&span, span.source().contains(": "))?;
        text.replace_range(edit.span.range(), &edit.text);
        Some(text)
    }

    fn assert_all(cases: &[(&str, &str)]) {
        let outcomes = cases.iter().map(|(marked, wanted)| (removed(marked), *wanted));
        let wrong = outcomes.filter(|(got, wanted)| got.as_deref() != Some(wanted));
        assert_eq!(Vec::from_iter(wrong), []);
    }

    #[test]
    fn the_option_that_carried_a_value_goes_with_it() {
        assert_all(&[
            ("k3s --kubelet-arg «a=b» --x\n", "k3s --x\n"),
            ("k3s --kubelet-arg=«a=b»\n", "k3s\n"),
            ("k3s --kubelet-arg='«a=b»' --x\n", "k3s --x\n"),
            ("k3s \"--kubelet-arg=«a=b»\" --x\n", "k3s --x\n"),
            ("k3s \\\n  --kubelet-arg \\\n  «a=b» \\\n  --x\n", "k3s \\\n  --x\n"),
            ("k3s --x \\\n  --kubelet-arg «a=b»\nls\n", "k3s --x\nls\n"),
            ("b.sh --kubelet-extra-args '«--a=b»' --x\n", "b.sh --x\n"),
            (
                "b.sh --kubelet-extra-args '«--a=b» --c' --x\n",
                "b.sh --kubelet-extra-args '--c' --x\n",
            ),
            ("k3sup --k3s-extra-args '--kubelet-arg «a=b»' --x\n", "k3sup --x\n"),
            ("c:\n- s\n- --kubelet-arg\n- «a=b»\n- --x\n", "c:\n- s\n- --x\n"),
            ("c: [\"s\", \"--kubelet-arg\", \"«a=b»\"]\n", "c: [\"s\"]\n"),
        ]);
    }

    #[test]
    fn no_null_and_no_bare_dash_is_left() {
        assert_all(&[
            ("l:\n  - «a=b»\nm: 1\n", "l: []\nm: 1\n"),
            ("l: # why\n- \"«--a»\"\n", "l: [] # why\n"),
            ("l:\n- «--a»\n- --b\n", "l:\n- --b\n"),
            ("m:\n  «a: \"b»\"\nn: 1\n", "m: {}\nn: 1\n"),
            ("l:\n- «--a»\n{% for a in b %}\n", "l:\n{% for a in b %}\n"),
            ("l:\n- name: «a\n  value: \"b»\"\n", "l: []\n"),
            ("l:\n- {name: «a, value: b»}\n- c\n", "l:\n- c\n"),
            ("l: [«--a», --b]\n", "l: [--b]\n"),
            ("[\n  \"--b\",\n  \"«--a»\"\n]\n", "[\n  \"--b\"\n]\n"),
            ("a: «--b»\n", "a: \"\"\n"),
            ("A=\"«--b»\"\n", "A=\"\"\n"),
        ]);
        assert_eq!(removed("- «a: b»\n  c: d\n"), None);
    }
}
