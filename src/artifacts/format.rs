//! A format is the language of a file, such as YAML, a systemd unit or a shell script. It is told
//! from the file's name and first lines.

use super::sniff::{first_statement, key_lines};
use crate::files::path::{base_name, deployed_name, ending, is_in_any, parent};
use crate::kubelet::KIND;
use crate::syntax::{Text, env, mime};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A KubeletConfiguration with nothing of another kind.
    Config,
    /// YAML or JSON.
    Data,
    /// Terraform's and Packer's language.
    Hcl,
    Toml,
    Mime,
    Script,
    /// `NAME=value` lines, for systemd or a shell.
    Env,
    Unit,
    PowerShell,
    /// For `cmd.exe`.
    Batch,
    /// Source code, which is never evaluated.
    Program,
    /// It quotes settings without setting them.
    Prose,
    Other,
}

impl Format {
    pub fn is_program(path: &str) -> bool {
        PROGRAMS.contains(&ending(deployed_name(path)))
    }
}

/// A file of another language that has shell scripts in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Recipe {
    Container,
    Make,
    Kickstart,
    Vagrant,
}

impl Recipe {
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let (name, ending) = (base_name(path), ending(path));
        let is = |kind: &str| name.starts_with(kind) || ending.eq_ignore_ascii_case(kind);
        let has_post = || text.starts_with("%post") || text.contains("\n%post");
        Some(match ending {
            _ if is("Dockerfile") || is("Containerfile") => Self::Container,
            _ if is("Makefile") || ending == "mk" => Self::Make,
            _ if is("Vagrantfile") => Self::Vagrant,
            "ks" => Self::Kickstart,
            "cfg" | "" if has_post() => Self::Kickstart,
            _ => return None,
        })
    }
}

const PROSE: [&str; 14] = [
    "adoc", "diff", "feature", "html", "ipynb", "lock", "log", "md", "mdc", "mdx", "org", "rst",
    "snap", "svg",
];

const PROGRAMS: [&str; 27] = [
    "bicep",
    "bzl",
    "c",
    "cjs",
    "cr",
    "cs",
    "cue",
    "dhall",
    "ex",
    "go",
    "groovy",
    "java",
    "js",
    "jsonnet",
    "k",
    "kt",
    "libsonnet",
    "mjs",
    "nix",
    "pkl",
    "pp",
    "py",
    "rb",
    "rs",
    "star",
    "ts",
    "tsx",
];

/// Where package managers put other people's code.
const VENDORED: [&str; 7] = [
    ".terraform",
    ".terragrunt-cache",
    ".venv",
    "ansible_collections",
    "node_modules",
    "site-packages",
    "vendor",
];

pub const POWERSHELL_TAG: &str = "<powershell>";

pub fn is_prose(path: &str) -> bool {
    let ending = ending(deployed_name(path));
    PROSE.iter().any(|prose| prose.eq_ignore_ascii_case(ending))
}

pub fn is_vendored(place: &str) -> bool {
    is_in_any(place, &VENDORED)
}

pub(super) fn is_test(path: &str) -> bool {
    /// Go's, Jest's, RSpec's, Terraform's, Bats's and TypeScript's.
    const NAMES: [&str; 7] =
        ["_test.", ".test.", ".spec.", "_spec.rb", ".tftest.", ".bats", ".d.ts"];
    /// Go's, Jest's and Molecule's.
    const FOLDERS: [&str; 3] = ["testdata", "__tests__", "molecule"];
    let name = base_name(path);
    NAMES.iter().any(|part| name.contains(part))
        || name.starts_with("test_") && ending(name) == "py"
        || is_in_any(path, &FOLDERS)
}

pub fn is_unit(path: &str, text: &str) -> bool {
    ending(path) == "service"
        || ending(path) == "conf" && parent(path).ends_with(".service.d")
        || first_statement(text).starts_with('[')
            && text.lines().any(|line| line.trim() == "[Service]")
}

/// `None` if only parsing can tell. `path` has lost any template's ending.
pub(super) fn evident(path: &str, text: &Text) -> Option<Format> {
    let ending = ending(path).to_ascii_lowercase();
    let interpreter = text.trim_start().strip_prefix("#!").and_then(|rest| rest.lines().next());
    let runs = |programs: &[&str]| {
        let mut names = interpreter.unwrap_or_default().split_whitespace().map(base_name);
        names.any(|name| programs.iter().any(|program| name.starts_with(program)))
    };
    Some(match ending.as_str() {
        _ if is_prose(path) => Format::Prose,
        "patch" if text.contains("\n@@") => Format::Prose,
        "tf" | "tfvars" | "tofu" | "hcl" => Format::Hcl,
        "toml" => Format::Toml,
        "ps1" | "psm1" => Format::PowerShell,
        "bat" | "cmd" => Format::Batch,
        ending if PROGRAMS.contains(&ending) => Format::Program,
        _ if runs(&["python", "ruby", "perl", "node"]) => Format::Program,
        _ if mime::parts(text).is_some() => Format::Mime,
        _ if text.trim_start().starts_with(POWERSHELL_TAG) => Format::PowerShell,
        _ if runs(&["sh", "bash", "dash", "ash", "zsh"]) => Format::Script,
        _ if starts_as_toml(text) => Format::Toml,
        // User data is called a script whatever it holds.
        "sh" | "bash" | "zsh" if key_lines(text).next().is_none() => Format::Script,
        _ if is_plain_config(text) => Format::Config,
        _ if is_unit(path, text) => Format::Unit,
        "yaml" | "yml" | "json" | "bu" | "ign" | "sls" | "cfn" => Format::Data,
        "ini" => Format::Other,
        _ if Recipe::of(path, text)? == Recipe::Vagrant => Format::Program,
        _ => Format::Other,
    })
}

pub(super) fn starts_with_assignment(text: &str) -> bool {
    let assignment = first_statement(text).split_once('=');
    assignment.is_some_and(|(name, _)| env::is_name(name.trim_start_matches("export ").trim_end()))
}

/// Text with no ending that says so is told by a table `settings`, or by a key that no shell could have.
fn starts_as_toml(text: &str) -> bool {
    let first = first_statement(
        text.trim_start()
            .strip_prefix("${")
            .and_then(|rest| Some(rest.split_once('\n')?.1))
            .unwrap_or(text),
    );
    let is_key =
        |key: &str| key.contains('-') && key.trim_matches('"').split('-').all(env::is_name);
    first.starts_with("[settings")
        || first.split_once(" = ").is_some_and(|(key, _)| is_key(key.trim_end()))
}

/// Spares the parse of the usual config, which is left to whoever opens it.
fn is_plain_config(text: &str) -> bool {
    let start = text.trim_start_matches("---").trim_start();
    let mut kinds = key_lines(start).filter_map(|line| line.strip_prefix("kind:"));
    kinds.next().is_some_and(|kind| kind.trim() == KIND) && !start.contains("\n---")
}
