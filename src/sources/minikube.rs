//! minikube: `--extra-config=kubelet.NAME=VALUE`, on its command line or as an input of its CI action.

use super::installer::table::{Installer, computed, yaml};
use super::installer::{
    INSTALLER_SCHEMA, option_value, options, split_at_spaces, unless_placeholder,
};
use super::{Context, Found, Rank, Read, Source, kubeadm};
use crate::artifacts::{Part, Selected, Selector};
use crate::kubelet::catalog::Field::{CgroupDriver, ClusterDns, FeatureGates};
use crate::kubelet::{Arg, Node, Stated, Unseen};
use crate::machine;
use crate::syntax::{HOLE, Text, Value, shell};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &[INPUT],
    selects: &[Selector::Option(OPTION), Selector::Key(INPUT)],
    owns: |_| false,
    read: Read::EachFile(read),
};

const OPTION: &str = "--extra-config";
const VERSION: &str = "--kubernetes-version";
const INPUT: &str = "extra-config";

/// It builds on kubeadm.
pub(super) const MINIKUBE: Installer = Installer {
    defaults: &[
        yaml(
            "\
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
failSwapOn: false
hairpinMode: hairpin-veth
imageGCHighThresholdPercent: 100
runtimeRequestTimeout: 15m
",
        ),
        computed(&[CgroupDriver, ClusterDns]),
    ],
    ..Installer::named("minikube", 36).for_linux()
};

/// minikube writes these into the config file, so they need not be flags.
const FIELDS: [&str; 2] = ["FailCgroupV1", "localStorageCapacityIsolation"];

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    for one in selected {
        let words = match one.part {
            Part::Command(command) => {
                let values =
                    command.assignments.iter().filter_map(|assignment| assignment.cut('='));
                let is_run =
                    command.words.first().is_some_and(|word| *word != "echo" && *word != "printf");
                // Options that start a command were cut off from minikube's, so it gets no version.
                let is_cut_off = command.words.first().is_some_and(|word| word.starts_with("--"));
                let is_meant = |word: &&Text| is_run && !(is_cut_off && word.starts_with(VERSION));
                let words = command.words.iter().filter(is_meant).cloned();
                values.flat_map(|(_, value)| shell::words(&value)).chain(words).collect()
            }
            Part::Value(_, value) => {
                Some(words_of(value)).filter(|words| !is_prose(words)).unwrap_or_default()
            }
            Part::Whole => continue,
        };
        found.nodes.extend(node(&words));
    }
}

/// Of a string of options, a list of words, or the action's inputs.
fn words_of(value: &Value) -> Vec<Text> {
    let input = |name| {
        let text = value.get(name)?.scalar_text()?;
        Some([Text::derived(format!("--{name}"), &text.span()), text])
    };
    let inputs = [INPUT, "kubernetes-version"].into_iter().filter_map(input).flatten();
    let items = value.items().iter().filter_map(Value::scalar_text);
    value.as_text().map_or_else(|| inputs.chain(items).collect(), shell::words)
}

/// Among options, two plain words never stand side by side.
fn is_prose(words: &[Text]) -> bool {
    let is_plain = |word: &Text| word.chars().all(char::is_alphabetic);
    !words.iter().any(|word| word == "start")
        && words.windows(2).any(|pair| pair.iter().all(is_plain))
}

fn node(words: &[Text]) -> Option<Node> {
    let values = options(words, |name| name == OPTION).into_iter();
    let settings: Vec<_> =
        values.filter_map(|(_, value)| Some(value.part(value.strip_prefix("kubelet.")?))).collect();
    let anchor = settings.first()?.span();
    let mut node = MINIKUBE.partial_node(&anchor.file.name, anchor.clone());
    // Only `minikube start` itself shows all of the options.
    if words.iter().any(|word| word == "start") && !words.iter().any(|word| word.starts_with(HOLE))
    {
        node = kubeadm::KUBEADM.node(&anchor.file.name, anchor.clone());
        MINIKUBE.add_defaults(&mut node);
    }
    node.version = option_value(words, VERSION).and_then(|text| Stated::parse(&text));
    let gates = option_value(words, "--feature-gates").filter(|gates| !gates.is_empty());
    let mut args = Vec::new();
    for setting in &settings {
        match unless_placeholder(setting).cut('=') {
            Some((name, _)) if FIELDS.contains(&name.as_str()) => {}
            Some((name, _)) if name == "feature-gates" && gates.is_some() => {
                let finding =
                    MINIKUBE.ignores(&name, "passes its own `--feature-gates` in its place");
                node.findings.push(finding.help("list all of the gates in `--feature-gates`"));
            }
            Some((name, value)) => args.push(Arg::Named { name, value }),
            None if setting.has_hole() => node.lacks(Unseen::Settings, &setting.span()),
            None => {
                let message = format!("`kubelet.{setting}` has no `=`, so minikube does not start");
                let finding = INSTALLER_SCHEMA.about(setting, message);
                node.findings.push(finding.help(format!("write `kubelet.{setting}=VALUE`")));
            }
        }
    }
    // The gates of every component, and kubeadm's own, share this option.
    node.documents.extend(gates.map(|_| MINIKUBE.computes(&[FeatureGates])));
    node.args = split_at_spaces(args);
    machine::attach(&mut node, &[]);
    Some(node)
}
