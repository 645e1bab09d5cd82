//! A shell script that starts the kubelet.

use super::faults::BROKEN_CONTINUATION;
use super::start::Mounts;
use super::{command, variables};
use crate::finding::{Finding, Severity};
use crate::kubelet::{Arg, Extent, Node};
use crate::syntax::shell::Command;
use crate::syntax::{HOLE, Text};

/// A node for a command that starts the kubelet, still without its files.
pub fn start(command: &Command) -> Option<(Node, Option<Mounts>)> {
    let start = command::kubelet(&command.words, &[])?;
    let is_query = |word: &Text| ["--version", "--help"].iter().any(|flag| word.starts_with(flag));
    let first = start.args.iter().find(|word| word.starts_with("--"))?.span();
    if start.args.iter().any(is_query) || !start.args.first()?.starts_with(['-', HOLE]) {
        return None;
    }
    let args =
        start.args.iter().map(|word| Arg::Word(variables::without_placeholder(word))).collect();
    let node = Node {
        args,
        version: start.version,
        ..Node::new(&first.file.name, first.clone(), Extent::Partial)
    };
    Some((node, start.mounts))
}

/// A line of kubelet options that runs as a command, since the line before it is not continued.
pub fn lost_continuation(before: &Command, command: &Command) -> Option<Finding> {
    let option = command.words.first()?;
    let name = option.strip_prefix("--")?.split('=').next()?;
    let is_ours = name.starts_with("kubelet-")
        || command.words.iter().any(|word| word.starts_with("--extra-config=kubelet."))
        || command::kubelet(&before.words, &[]).is_some();
    let (end, start) = (before.words.last()?.span(), option.span());
    let between = end.file.text.get(end.range().end..start.range().start)?;
    let (cause, help) = match Vec::from_iter(between.split('\n').map(str::trim))[..] {
        _ if !is_ours || before.words.first()?.starts_with(['-', HOLE]) => return None,
        [_, _] => (
            "the line before it does not end with `\\`",
            "end the line before it with `\\`, and put nothing after that",
        ),
        ["\\", comment, ..] if comment.starts_with('#') => {
            ("a comment above it ends the command", "move the comment above the command")
        }
        _ => return None,
    };
    let message = format!("`--{name}` never reaches the kubelet, since {cause}");
    Some(BROKEN_CONTINUATION.at(start, message).severity(Severity::Warning).help(help))
}
