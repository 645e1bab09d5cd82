//! Words that `sed` or a reader is meant to replace, such as `<value>` or `POD_CIDR`.

use crate::syntax::Text;

const MARKS: [(&str, &str); 5] = [("<", ">"), ("__", "__"), ("##", "##"), ("@", "@"), ("%", "%")];

/// Capitals alone prove nothing, since `BEST_EFFORT` is a mistake to report. One of these must be among them.
const NOUNS: [&str; 20] = [
    "ADDR",
    "ADDRESS",
    "CHANGEME",
    "CIDR",
    "DIR",
    "DNS",
    "DOMAIN",
    "DRIVER",
    "ENDPOINT",
    "FILE",
    "HOSTNAME",
    "IP",
    "NAME",
    "PATH",
    "PLACEHOLDER",
    "PORT",
    "REPLACE",
    "SUBNET",
    "VALUE",
    "YOUR",
];

pub fn is_placeholder(word: &str) -> bool {
    if is_capitals(word) && word.split('_').any(|part| NOUNS.contains(&part)) {
        return true;
    }
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || " _-.".contains(letter))
    };
    let is_marked = |(open, close): &(&str, &str)| {
        let inner = word
            .split_once(open)
            .and_then(|(_, rest)| rest.trim_start_matches(open).split_once(close));
        inner.is_some_and(|(name, _)| is_name(name))
    };
    // The cheap test first: a name has a mark on each side.
    word.bytes().filter(|&byte| is_mark(byte)).count() > 1 && MARKS.iter().any(is_marked)
}

/// Whether a line has nothing but one placeholder, in place of which `sed` may put any lines.
pub fn is_placeholder_line(line: &str) -> bool {
    let word = line.trim();
    let is_marked = |(open, close): &(&str, &str)| word.starts_with(open) && word.ends_with(close);
    !word.starts_with('#')
        && (is_capitals(word) && word.contains('_')
            || MARKS.iter().any(is_marked)
                && is_capitals(word.trim_matches(|letter: char| letter.is_ascii_punctuation())))
}

fn is_mark(byte: u8) -> bool {
    matches!(byte, b'<' | b'>' | b'_' | b'#' | b'@' | b'%')
}

/// Whether a word starts with a mark or with two capitals. With no early exit, this test takes many
/// bytes at a time.
pub(super) fn may_have_placeholder(text: &str) -> bool {
    let from = |start| text.as_bytes().get(start..).unwrap_or_default();
    from(0).iter().zip(from(1)).zip(from(2)).fold(false, |any, ((&before, &first), &second)| {
        let is_marked = (before == b'<')
            | (before == b'_')
            | (before == b'#')
            | (before == b'@')
            | (before == b'%');
        any | is_marked & (first > b'@')
            | !before.is_ascii_alphabetic()
                & first.is_ascii_uppercase()
                & !second.is_ascii_lowercase()
    })
}

/// YAML or JSON with a hole for each value that is a placeholder. `None` if there is none.
pub fn mask_placeholders(text: &Text) -> Option<Text> {
    if !may_have_placeholder(text) {
        return None;
    }
    let mut parts = Vec::new();
    let mut rest = text.clone();
    for word in text.lines().filter_map(placeholder_in) {
        let start = word.as_ptr().addr() - rest.as_ptr().addr();
        parts.extend([rest.slice(0..start), Text::hole(&text.part(word).span())]);
        rest = rest.slice(start + word.len()..rest.len());
    }
    (!parts.is_empty()).then(|| Text::concat(parts.into_iter().chain([rest]), &text.span()))
}

fn placeholder_in(line: &str) -> Option<&str> {
    let line = Some(line.trim_start()).filter(|line| !line.starts_with('#'))?;
    let (key, value) = match line.strip_prefix("- ") {
        Some(item) if !item.contains(": ") => ("", item),
        _ => line.split_once(':')?,
    };
    let comment = value.contains('#').then(|| value.find(" # ")).flatten();
    let value = &value[..comment.unwrap_or(value.len())];
    let word = value.trim_matches([' ', '"', '\'', ',', '[', ']']);
    let names_key =
        || is_capitals(word) && word.replace('_', "").eq_ignore_ascii_case(key.trim_matches('"'));
    (is_placeholder(word) || names_key())
        .then_some(word)
        .filter(|word| !word.contains(['"', '\'', '{', '[']))
}

fn is_capitals(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_uppercase())
        && word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}
