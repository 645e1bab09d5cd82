//! What can be told of text that has not been parsed, or does not parse.

use crate::syntax::HOLE;

/// Whether text, parsed or not, starts as data and has a top-level `apiVersion` that starts with `group`.
pub fn declares(text: &str, group: &str) -> bool {
    let names_group = |after_key: &str| {
        after_key.trim_start_matches([':', ' ', '\t', '"', '\'']).starts_with(group)
    };
    if text.trim_start().starts_with('{') {
        return text.split("apiVersion").skip(1).any(names_group);
    }
    let is_content = |line: &&str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(['#', '%'])
            && !line.starts_with("---")
    };
    let mut lines = text.split(['\n', '\r']).filter(is_content).peekable();
    let Some(first) = lines.peek().copied().filter(|_| !text.starts_with("#!")) else {
        return false;
    };
    let margin = &first[..first.len() - first.trim_start().len()];
    let starts_as_data = first
        .split_whitespace()
        .next()
        .is_some_and(|word| word.ends_with(':') || word.starts_with('{'));
    let is_header = |line: &str| {
        let key = line.strip_prefix(margin).unwrap_or(line).trim_start_matches(['"', '\'']);
        key.strip_prefix("apiVersion").is_some_and(names_group)
    };
    starts_as_data && lines.any(is_header)
}

/// The lines that are neither blank, comments nor list items. None unless the first is a key, as in YAML.
pub fn key_lines(text: &str) -> impl Iterator<Item = &str> {
    let lines =
        text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', '-']));
    let first_word = lines.clone().next().and_then(|line| line.split_whitespace().next());
    let is_data = first_word.is_some_and(|word| word.ends_with(':'));
    lines.take_while(move |_| is_data)
}

/// The first line that is no comment and no template's tag.
pub fn first_statement(text: &str) -> &str {
    let is_silent = |line: &str| {
        line.is_empty()
            || line.starts_with(['#', ';', HOLE])
            || ["{%", "{{", "{#", "%{", "<%"].iter().any(|tag| line.starts_with(tag))
    };
    text.lines().map(str::trim).find(|line| !is_silent(line)).unwrap_or_default()
}

/// Whether a program is to fill in the text with `printf`.
pub fn is_format_string(text: &str) -> bool {
    text.contains("%s") || text.contains("%d")
}

/// Whether a string is options for some program, after at most a subcommand, and not a script or a document.
pub fn is_options(text: &str) -> bool {
    let is_lead = |word: &&str| {
        matches!(*word, "server" | "agent") || word.chars().all(|letter| letter == HOLE)
    };
    let mut words = text.split_whitespace().skip_while(is_lead);
    words.next().is_some_and(|first| {
        first.starts_with('-') && !first.trim_start_matches('-').is_empty() && !is_boundary(text)
    })
}

/// User data often starts at a MIME boundary, with the headers left to the tool.
fn is_boundary(text: &str) -> bool {
    text.trim_start().lines().nth(1).is_some_and(|line| line.starts_with("Content-"))
}
