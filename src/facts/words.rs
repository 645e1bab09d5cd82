//! Reads the command lines of other programs than the kubelet, for the facts in their options.

use crate::syntax::Text;

/// Those of a unit or an env file, less its comments.
pub(super) fn service_words(text: &Text) -> Vec<Text> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    lines.flat_map(|line| Vec::from_iter(text.part(line).words())).collect()
}

/// Each `--name=value` and `--name value`, without quotes. One may follow the name of a variable.
pub(super) fn options(words: &[Text]) -> impl Iterator<Item = (Text, Text)> {
    let bare = |text: &Text| text.part(text.trim_matches(['"', '\'', '\\']));
    words.iter().enumerate().filter_map(move |(at, word)| {
        let option = word.part(word.split_once("--")?.1);
        let (name, value) =
            option.cut('=').or_else(|| Some((option, words.get(at + 1)?.clone())))?;
        Some((name, bare(&value))).filter(|(_, value)| !value.is_empty())
    })
}
