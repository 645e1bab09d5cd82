//! The files that a shell script writes, and the here-documents that it hands to programs.

use std::borrow::Cow;

use foldhash::HashMap;

use super::inner::{Inner, set_alternatives_apart};
use super::sniff::key_lines;
use super::{decode, runners};
use crate::files::path::tidy;
use crate::syntax::shell::Command;
use crate::syntax::{HOLE, Span, Text};

/// These change a file in ways that are not followed.
const EDITORS: [&str; 8] = ["sed", "yq", "jq", "perl", "patch", "envsubst", "awk", "crudini"];

/// Each is compared with those before it.
const MAX_DOCUMENTS: usize = 256;

/// Whether a command edits text that may be the kubelet's.
pub(super) fn is_edit(command: &Command) -> bool {
    command.words.iter().take(2).any(|word| EDITORS.contains(&word.as_str()))
        && command.words.iter().any(|word| word.contains("kube"))
}

/// Whether commands do more than an env file can.
pub(super) fn runs_programs(commands: &[Command]) -> bool {
    commands.iter().any(|command| {
        let is_program = |word: &Text| {
            word.starts_with(|it: char| it == '/' || it.is_alphabetic()) && *word != "export"
        };
        command.here_document.is_some()
            || command.assignments.is_empty()
                && command.words.len() > 1
                && command.words.first().is_some_and(is_program)
    })
}

struct Version {
    parts: Vec<Text>,
    path: Text,
    /// The branch that starts it. What another adds may not be there.
    branch: usize,
    /// It adds to a file that the script did not start.
    is_fragment: bool,
}

pub(super) fn inner_files(commands: &[Command]) -> Vec<Inner> {
    let (mut versions, mut latest) = (Vec::<Version>::new(), HashMap::default());
    let (commands, mut given) = (redirected(runners::unwrapped(commands)), Vec::new());
    for (at, command) in commands.iter().enumerate() {
        let content =
            printed(command).or_else(|| decoded(commands.get(at.checked_sub(1)?)?, command));
        let (Some(output), Some(content)) = (&command.output, content) else {
            let body = command.here_document.clone().filter(|body| !is_help(command, body));
            given.extend(body.map(|body| Inner::new(body.clone(), body.span())));
            continue;
        };
        // The order in which functions are called is not followed.
        let target = (tidy(&output.path), command.function);
        let earlier = latest.get(&target).filter(|_| output.appends);
        match earlier.and_then(|&index| versions.get_mut(index)) {
            Some(Version { parts, branch, .. }) if ![0, *branch].contains(&command.branch) => {
                parts.push(line(in_outline(&content)));
            }
            Some(Version { parts, .. }) => parts.push(content),
            None => {
                latest.insert(target, versions.len());
                let (path, is_fragment) = (output.path.clone(), output.appends);
                versions.push(Version {
                    parts: vec![content],
                    path,
                    branch: command.branch,
                    is_fragment,
                });
            }
        }
    }
    let file = |(number, version): (usize, Version)| {
        let text = Text::concat(version.parts, &version.path.span());
        let file = Inner::new(text.clone(), text.span()).at(version.path);
        let is_whole = !version.is_fragment || !text.trim_start().starts_with("Environment");
        if is_whole { file } else { file.into_fragment(number) }
    };
    let mut files = set_alternatives_apart(versions.into_iter().enumerate().map(file).collect());
    files.append(&mut given);
    add_documents(&commands, &mut files);
    files
}

/// What is piped into a `cat >` or into another machine's `tee` goes to that file.
fn redirected(mut commands: Vec<Cow<Command>>) -> Vec<Cow<Command>> {
    for at in 1..commands.len() {
        let Command { is_piped, words, output, .. } = &*commands[at];
        let program = words.iter().find(|word| **word != "sudo");
        if *is_piped && program.is_some_and(|it| it == "tee" || it == "cat") {
            commands[at - 1].to_mut().output = commands[at - 1].output.clone().or(output.clone());
        }
    }
    commands
}

/// Adds the documents in variables and arguments that no file was seen to take.
fn add_documents(commands: &[Cow<Command>], found: &mut Vec<Inner>) {
    let is_document = |text: &Text| {
        let is_json = || text.starts_with("{\"") || text.starts_with("[{\"");
        let is_yaml = || text.trim().contains('\n') && key_lines(text).next().is_some();
        text.contains("ubelet") && (is_json() || is_yaml())
    };
    for command in commands {
        let values = command.assignments.iter().filter_map(|it| Some(it.cut('=')?.1));
        let is_talk = || printed(command).is_some() || is_edit(command);
        let arguments = command.words.iter().filter(|it| is_document(it) && !is_talk()).cloned();
        for text in values.filter(is_document).chain(arguments) {
            let start = text.span_of(0..1);
            let has_it = |inner: &Inner| inner.text.spans().any(|span| span.contains(&start));
            if found.len() < MAX_DOCUMENTS && !found.iter().any(has_it) {
                found.push(Inner::new(text.clone(), text.span()));
            }
        }
    }
}

/// Text that may be left out, as a hole in the shape of its first line.
fn in_outline(content: &Text) -> Text {
    let first = content.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let (margin, rest) = first.split_at(first.len() - first.trim_start().len());
    let shape = match rest.split_whitespace().next() {
        Some("-") => format!("- {HOLE}"),
        Some(key) if key.ends_with(':') => format!("{HOLE}: {HOLE}"),
        _ => HOLE.into(),
    };
    Text::derived(format!("{margin}{shape}"), &content.span())
}

/// What a command prints, where that is plain to see.
fn printed(command: &Command) -> Option<Text> {
    let mut words = command.words.iter().skip_while(|word| **word == "sudo").peekable();
    let program = words.next()?;
    match (program.as_str(), &command.here_document) {
        ("cat" | "tee" | "dd", Some(body)) => Some(body.clone()),
        ("echo", _) => {
            let option = words.next_if(|word| matches!(word.as_str(), "-e" | "-n" | "-ne" | "-en"));
            let has = |letter| option.is_some_and(|option| option.contains(letter));
            let text = Text::spaced(words.cloned(), &program.span());
            let text = if has('e') { formatted(&text, None) } else { text };
            Some(if has('n') { text } else { line(text) })
        }
        ("printf", _) => {
            words.next_if(|word| **word == "--");
            let (format, values) = (words.next()?, words.cloned().collect::<Vec<_>>());
            let (mut values, mut parts) = (values.into_iter(), Vec::new());
            // The format is used again for as long as values are left.
            while parts.is_empty() || values.len() > 0 && format.contains("%s") && parts.len() < 256
            {
                parts.push(formatted(format, Some(&mut values)));
            }
            Some(Text::concat(parts, &format.span()))
        }
        _ => None,
    }
}

/// With the escapes of `echo -e`, and for `printf` its `values`, filled in.
fn formatted(format: &Text, mut values: Option<&mut std::vec::IntoIter<Text>>) -> Text {
    let (mut parts, mut rest) = (Vec::new(), format.clone());
    let signs: &[char] = if values.is_some() { &['\\', '%'] } else { &['\\'] };
    while let Some(at) = rest.find(signs) {
        let written = rest.slice(at..rest.ceil_char_boundary(at + 2));
        let meaning = |text: &str| Text::derived(text, &written.span());
        parts.push(rest.slice(0..at));
        parts.push(match written.as_str() {
            "\\n" => meaning("\n"),
            "\\t" => meaning("\t"),
            "\\\\" | "%%" => meaning(&written[1..]),
            "%s" | "%d" => values.as_mut().and_then(Iterator::next).unwrap_or_else(|| meaning("")),
            _ => Text::hole(&written.span()),
        });
        rest = rest.slice(at + written.len()..rest.len());
    }
    Text::concat(parts.into_iter().chain([rest]), &format.span())
}

/// What `base64 -d` makes of its here-document, or of what the command before it printed.
fn decoded(before: &Command, command: &Command) -> Option<Text> {
    let has = |wanted: &[&str]| command.words.iter().any(|word| wanted.contains(&word.as_str()));
    if !has(&["base64"]) || !has(&["-d", "--decode"]) {
        return None;
    }
    decode::base64(&command.here_document.clone().or_else(|| printed(before))?.trimmed()).ok()
}

fn line(text: Text) -> Text {
    let end: Span = text.span_of(text.len()..text.len());
    Text::concat([text, Text::derived("\n", &end)], &end)
}

/// What is only printed is a script's help, unless it is plainly a file for a pipe.
fn is_help(command: &Command, body: &str) -> bool {
    let is_file = key_lines(body).next().is_some_and(|key| key.starts_with(char::is_lowercase))
        || ["MIME-Version:", "Content-Type:", "#!", "[Unit]", "[Service]"]
            .iter()
            .any(|start| body.trim_start().starts_with(start));
    matches!(&command.words[..], [program] if *program == "cat") && !is_file
}
