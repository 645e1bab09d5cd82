//! Which variables hold the kubelet's flags, where no command says so.

use super::disk::File;
use crate::artifacts::first_statement;
use crate::kubelet::catalog::FlagSpec;
use crate::sort;
use crate::syntax::env::{self, Variable};
use crate::syntax::template::{self, Syntax};
use crate::syntax::unit::{self, Escapes};
use crate::syntax::{HOLE, Text};

/// Variables with these in their names serve a wrapper or a test.
const NOT_FLAGS: [&str; 6] = ["IMAGE_", "RKT", "DOCKER", "PODMAN", "RUN_", "E2E"];
/// No other daemon has these.
const TELLTALE_FLAGS: [&str; 7] = [
    "cluster-dns",
    "pod-manifest-path",
    "max-pods",
    "node-labels",
    "eviction-hard",
    "kube-reserved",
    "bootstrap-kubeconfig",
];

/// A unit, an env file or a script, with holes for what a template engine fills in.
pub fn masked(text: &Text) -> Text {
    template::masked(text, Syntax::ENGINES)
}

pub fn is_env_file(file: &File) -> bool {
    let statement = first_statement(&file.text);
    let name =
        statement.split_once('=').map(|(name, _)| name.trim_start_matches("export ").trim_end());
    let is_program = file.text.starts_with("#!")
        || matches!(file.name(), "Makefile" | "Vagrantfile")
        || matches!(file.ending(), "mk" | "tf" | "tfvars" | "toml" | "hcl" | "bash" | "sh");
    name.is_some_and(env::is_name) && !is_program
}

/// The variables of an env file that hold flags of the kubelet's. A shell may be its reader.
pub fn in_env_file(file: &File) -> Vec<Variable> {
    let is_named_for_it = file.name().contains("kubelet");
    let unexported = |variable: Variable| Variable {
        name: variable.name.part(variable.name.trim_start_matches("export ").trim_start()),
        ..variable
    };
    let variables = env::parse(&masked(&file.text)).variables.into_iter().map(unexported);
    variables.filter(|variable| holds_flags(variable, is_named_for_it)).collect()
}

/// `is_expected` if the file that it comes from is the kubelet's.
pub fn holds_flags(variable: &Variable, is_expected: bool) -> bool {
    let name = variable.name.as_str();
    let starts_as_flags = variable.value.trim_start().starts_with(['-', '$', HOLE]);
    if !env::is_name(name) || !starts_as_flags || NOT_FLAGS.iter().any(|part| name.contains(part)) {
        return false;
    }
    let flags: Vec<_> = variable.value.split_whitespace().filter_map(flag_name).collect();
    let known = flags.iter().filter(|flag| FlagSpec::find(flag).is_some()).count();
    if name.contains("KUBELET") {
        // The API server's files have `KUBELET_PORT=--kubelet-port=10250`.
        return known > 0 || name.ends_with("_ARGS") && variable.value.contains("--");
    }
    let is_telltale = |flag: &String| TELLTALE_FLAGS.contains(&flag.as_str());
    let is_daemons = name == "DAEMON_ARGS" && flags.iter().any(is_telltale);
    (is_expected || is_daemons) && 2 * known > flags.len()
}

fn flag_name(word: &str) -> Option<String> {
    word.strip_prefix("--")?.split('=').next().map(|name| name.replace('_', "-"))
}

/// The words of variables, in kubeadm's order: the extra arguments come last.
pub fn words(mut variables: Vec<Variable>) -> Vec<Text> {
    sort::by_key(&mut variables, |variable| variable.name.contains("EXTRA"));
    let split = |variable: &Variable| {
        unit::words(&without_references(&variable.value), Escapes::Plain).words
    };
    variables.iter().flat_map(split).map(|word| without_placeholder(&word)).collect()
}

/// A shell or `envsubst` may fill these in.
pub fn without_references(text: &Text) -> Text {
    env::substitute(text, |reference| Text::hole(&reference.span()))
}

/// `sed` or a reader may fill this in.
pub fn without_placeholder(word: &Text) -> Text {
    let start = word.find('=').map_or(0, |equals| equals + 1);
    if !template::is_placeholder(&word[start..]) {
        return word.clone();
    }
    Text::concat([word.slice(0..start), Text::hole(&word.span_of(start..word.len()))], &word.span())
}
