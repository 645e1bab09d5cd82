//! Tells a Windows node by its own settings, such as an `npipe:` endpoint or a drive letter.

use crate::kubelet::{Arg, Body, Node, Os, Stated};
use crate::syntax::{Span, Value};

pub fn is_windows_path(path: &str) -> bool {
    path.starts_with("npipe:")
        || matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

/// Windows, if the user gave the kubelet a named pipe, a drive's path or a flag that only Windows has.
pub(super) fn os_of(node: &Node) -> Option<Stated<Os>> {
    let in_documents =
        node.documents.iter().chain(&node.drop_ins).find_map(|document| match &document.body {
            Body::Tree(tree) => evidence(tree),
            Body::Assignments(all) => all.iter().find_map(|assignment| evidence(&assignment.value)),
        });
    let in_arg = |arg: &Arg| {
        let (Arg::Named { name: flag, .. } | Arg::Word(flag)) = arg;
        if flag.trim_start_matches('-').starts_with("windows-") {
            return Some(arg.span());
        }
        let value = match arg {
            Arg::Named { value, .. } => value,
            Arg::Word(word) if word.starts_with('-') => word.split_once('=')?.1,
            Arg::Word(word) => word.as_str(),
        };
        is_windows_path(value.trim_start_matches(['"', '\''])).then(|| arg.span())
    };
    let span = in_documents.or_else(|| node.args.iter().filter_map(in_arg).find(Span::is_users))?;
    Some(Stated { value: Os::Windows, span })
}

fn evidence(value: &Value) -> Option<Span> {
    match value.as_text() {
        Some(text) => (is_windows_path(text) && value.span.is_users()).then(|| value.span.clone()),
        None => value.entries().iter().find_map(|entry| evidence(&entry.value)),
    }
}
