//! Kubelet options and settings in the literals of program code, such as CDK, Pulumi or Nix. A string
//! that is a whole document is a wrapper's child, and goes to the source of its format.

use super::installer::{flag_words, guess, options};
use super::{Context, Found, Rank, Read, Source, bottlerocket};
use crate::artifacts::config::anchor;
use crate::artifacts::{Format, Selected, Selector, is_vendored};
use crate::files::path::ending;
use crate::kubelet::{Arg, Extent, KIND, Node};
use crate::syntax::literals::{Literal, objects};
use crate::syntax::{Entry, Text, json, shell};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Guess,
    markers: &["ubelet", "max-pods", "ottlerocket"],
    selects: &[Selector::Format(Format::Program)],
    owns: |_| false,
    read: Read::EachFile(read),
};

/// k3s's and RKE2's option, whose value is one flag without its dashes.
const ONE_FLAG: &str = "--kubelet-arg";
/// That of EKS's script and of k0s, whose value is a string of flags.
const FLAGS: &str = "--kubelet-extra-args";

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    for file in selected.iter().map(|selected| selected.artifact) {
        // The items of one list are one node's.
        let literals = file.literals();
        for list in literals.chunk_by(|one, next| one.name.span() == next.name.span()) {
            let args: Vec<_> = list.iter().flat_map(args_in).collect();
            if guess::are_kubelets(&args) {
                let node = Node::new(&file.file().name, args[0].span(), Extent::Partial);
                found.nodes.push(Node { args, ..node });
            }
        }
        // Go's keys have capitals, so its objects are never a config.
        let (language, is_read) =
            (ending(file.name()), !file.is_test() && !is_vendored(file.name()));
        let objects = (is_read && language != "go").then(|| objects(&file.text, language == "nix"));
        let of_json = |literal: &Literal| {
            Some(Entry::new(literal.name.clone(), json::parse(&literal.text).ok()?))
        };
        let strings =
            literals.iter().filter(|literal| literal.text.starts_with('{')).filter_map(of_json);
        found.nodes.extend(objects.into_iter().flatten().chain(strings).filter_map(of_object));
    }
}

fn of_object(Entry { key, value, .. }: Entry) -> Option<Node> {
    if let Some(table) = bottlerocket::kubernetes(&value) {
        return bottlerocket::of_table(table);
    }
    let is_config = value.text_at("kind").map_or(is_named(&key), |kind| kind == KIND);
    let mut node = Node::new(&key.span().file.name, anchor(&value), Extent::Partial);
    node.assumption = Some(guess::PASSED_ON);
    node.documents.push(guess::config(&value).filter(|_| is_config)?);
    Some(node)
}

fn is_named(name: &str) -> bool {
    name.to_ascii_lowercase().contains("kubelet")
}

fn args_in(Literal { text, name, owner }: &Literal) -> Vec<Arg> {
    let is_options = |line: &str| line.trim_start().starts_with(['-', '/']);
    if !is_options(text) || !text.trim().lines().all(is_options) {
        return Vec::new();
    }
    let given = options(&shell::words(text), |option| [ONE_FLAG, FLAGS].contains(&option));
    if given.is_empty() && (is_named(name) || owner.ends_with("kubelet")) && text.contains('=') {
        return flag_words(text);
    }
    let of_option = |(option, value): (Text, Text)| match value.cut('=') {
        Some((name, value)) if option == ONE_FLAG => {
            vec![Arg::Named { name: name.part(name.trim_start_matches('-')), value }]
        }
        _ if option == FLAGS => flag_words(&value),
        _ => Vec::new(),
    };
    given.into_iter().flat_map(of_option).collect()
}
