//! MicroK8s: the file `args/kubelet`, and `extraKubeletArgs` of a launch configuration.

use super::installer::{Installer, except, undashed_flags, unless_placeholder};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::{Artifact, Selected, Selector};
use crate::kubelet::{Arg, Node, Unseen, flag};
use crate::machine::{self, File};
use crate::syntax::template::{Syntax, masked};
use crate::syntax::{Text, Value};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &[FILE, LAUNCH_KEY],
    selects: &[Selector::Name(FILE), Selector::Key(LAUNCH_KEY)],
    owns: |_| false,
    read: Read::EachFile(read),
};

const FILE: &str = "args/kubelet";
const LAUNCH_KEY: &str = "extraKubeletArgs";

pub(super) const MICROK8S: Installer = Installer::named("MicroK8s", 36).for_linux();

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    for one in selected {
        let node = match one.value() {
            Some(launch) => of_launch(launch),
            None => of_file(one.artifact, one.machine.is_edited()),
        };
        let Some(mut node) = node else { continue };
        let written =
            one.machine.artifacts().into_iter().filter(|artifact| artifact.path.is_some());
        machine::attach(&mut node, &written.map(File::of).collect::<Vec<_>>());
        found.nodes.push(node);
    }
}

/// The file has all of the flags. Lines that are added to it lack the kubeconfig.
fn of_file(file: &Artifact, is_edited: bool) -> Option<Node> {
    if !file.name().ends_with(FILE) {
        return None;
    }
    let text = masked(&file.text, Syntax::ENGINES);
    let lines = text.parts('\n').filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(|line| line.words().collect::<Vec<_>>()).collect();
    let args = words.iter().map(|word| Arg::Word(unless_placeholder(&without_quotes(word))));
    let mut node =
        Node { args: args.collect(), ..MICROK8S.node(&file.file().name, words.first()?.span()) };
    let is_in_snap = file.name().contains("snap/microk8s/")
        || file.name().contains("$SNAP")
        || words.iter().any(|word| word.span().source().contains("${SNAP"))
        || file.path.as_ref().is_some_and(|path| path.span().source().contains("SNAP"));
    if !is_in_snap {
        return None;
    }
    if is_edited || node.flag_value(flag!("kubeconfig")).is_none() {
        node.lacks(if is_edited { Unseen::Edit } else { Unseen::Fragment }, &node.anchor.clone());
    }
    Some(node)
}

/// MicroK8s removes every quote, so none keeps a space inside a flag.
fn without_quotes(word: &Text) -> Text {
    let parts = word.split(['"', '\'']).map(|part| word.part(part));
    Text::concat(parts, &word.span())
}

/// Keys have their dashes, and a null removes a flag from the file.
fn of_launch(launch: &Value) -> Option<Node> {
    let flags = launch.entry(LAUNCH_KEY).filter(|_| launch.get("version").is_some())?;
    let args = undashed_flags(&except(&flags.value, |flag| {
        flag.value.is_null() || !flag.key.starts_with("--")
    }));
    (!args.is_empty())
        .then(|| Node { args, ..MICROK8S.partial_node(&launch.span.file.name, flags.key.span()) })
}
