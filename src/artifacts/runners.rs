//! Commands that another runs: `sudo sh -c '...'`, `ssh host '...'`, `docker exec node tee ...`.

use std::borrow::Cow;

use crate::files::path::base_name;
use crate::syntax::Text;
use crate::syntax::shell::{self, Command};

const MAX_DEPTH: usize = 3;

const SHELLS: [&str; 5] = ["bash", "sh", "su", "zsh", "runuser"];

/// Each of their commands may run on a machine of its own.
const REMOTE: [&str; 11] = [
    "docker",
    "gcloud",
    "incus",
    "limactl",
    "lxc",
    "multipass",
    "pct",
    "podman",
    "ssh",
    "sshpass",
    "vagrant",
];

/// The commands, with those that one hands a script replaced by that script's.
pub(super) fn unwrapped(commands: &[Command]) -> Vec<Cow<'_, Command>> {
    let mut all = Vec::with_capacity(commands.len());
    commands.iter().for_each(|command| unwrap(Cow::Borrowed(command), MAX_DEPTH, &mut all));
    all
}

fn unwrap<'a>(command: Cow<'a, Command>, depth: usize, all: &mut Vec<Cow<'a, Command>>) {
    let mut words = command.words.iter().filter(|it| **it != "sudo" && !it.starts_with('-'));
    let program = words.next().map_or("", |it| base_name(it));
    let is_remote = REMOTE.contains(&program);
    let is_runner = depth > 0 && (is_remote || SHELLS.contains(&program));
    let Some(script) = is_runner.then(|| script_of(&command)).flatten() else {
        return all.push(command);
    };
    // No function of the script has such a number.
    let function = if is_remote { usize::MAX - all.len() } else { command.function };
    for (index, inner) in shell::commands(&script).into_iter().enumerate() {
        let branch = if inner.branch == 0 { command.branch } else { usize::MAX - inner.branch };
        let mut inner = Command { function, branch, ..inner };
        if index == 0 {
            inner.is_piped = command.is_piped;
            inner.here_document = inner.here_document.or_else(|| command.here_document.clone());
        }
        unwrap(Cow::Owned(inner), depth - 1, all);
    }
}

/// The script, if it writes a file.
fn script_of(command: &Command) -> Option<Text> {
    if let Some(at) = command.words.iter().position(|word| word == "tee") {
        return Some(Text::spaced(command.words[at..].iter().cloned(), &command.words[at].span()));
    }
    let writes = |word: &&Text| word.contains(' ') && (word.contains('>') || word.contains("tee "));
    let word = command.words.iter().find(writes)?;
    Some(word.part(word.strip_prefix("--command=").unwrap_or(word)))
}
