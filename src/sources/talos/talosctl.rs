//! The `talosctl` commands of a script, which make machine configs and patch them.

use std::path::Path;

use super::machine::Role;
use super::patches::Patches;
use super::{is_whole, kubelet, role_of};
use crate::artifacts::{Artifact, Part, Selected};
use crate::environments::shell::Around;
use crate::files::path::{base_name, tidy};
use crate::kubelet::{Node, Stated};
use crate::sources::Context;
use crate::sources::installer::{operands, options};
use crate::syntax::shell::{Command, Repository};
use crate::syntax::{HOLE, Text};
use crate::values::Version;

pub const PROGRAM: &str = "talosctl";

/// The options for patches of any node. Those of `gen config` for one role are applied after them.
const PATCH_OPTIONS: [&str; 4] = ["--config-patch", "--patch", "-p", "--patch-file"];

/// A machine config, as far as the script has made it.
#[derive(Clone)]
struct Config {
    name: String,
    patches: Patches,
    /// `None` unless all of it can be seen.
    role: Option<Role>,
    version: Option<Stated<Version>>,
    /// Where the script writes it.
    path: Option<String>,
    /// It is only what another is made from.
    is_base: bool,
}

/// The nodes of one script's commands, with the patches that went into each.
pub fn nodes(commands: &[Selected], context: &Context) -> Vec<(Option<Node>, Patches)> {
    let mut configs: Vec<Config> = Vec::new();
    for selected in commands {
        let Part::Command(command) = selected.part else { continue };
        let Some(start) = command.words.iter().take(3).position(|word| base_name(word) == PROGRAM)
        else {
            continue;
        };
        let call = Call { selected, command, words: &command.words[start + 1..], context };
        if let Some(name) =
            call.after(&["gen", "config"]).or_else(|| call.after(&["cluster", "create"]))
        {
            configs.extend(call.generated(name));
        } else if ["patch", "apply-config", "apply"]
            .iter()
            .any(|verb| call.after(&[verb]).is_some())
        {
            let config = call.patched(&mut configs);
            configs.push(config);
        }
    }
    let node = |config: Config| {
        let node = kubelet::node(&config.patches, config.role, config.role.is_some())
            .filter(|_| !config.is_base);
        let named = |node: Node| Node {
            names: vec![config.name],
            version: node.version.or(config.version),
            ..node
        };
        (node.map(named), config.patches)
    };
    configs.into_iter().map(node).collect()
}

struct Call<'a> {
    selected: &'a Selected<'a>,
    command: &'a Command,
    words: &'a [Text],
    context: &'a Context<'a>,
}

impl Call<'_> {
    /// The words after a subcommand.
    fn after(&self, subcommand: &[&str]) -> Option<&[Text]> {
        let at = self.words.windows(subcommand.len()).position(|words| words == subcommand)?;
        Some(&self.words[at + subcommand.len()..])
    }

    /// The values of an option, under any of its names.
    fn values(&self, names: &[&str]) -> Vec<Text> {
        let all = options(self.words, |name| names.contains(&name));
        all.into_iter().map(|(_, value)| value).collect()
    }

    fn generated(&self, arguments: &[Text]) -> Vec<Config> {
        let name = arguments.first().filter(|name| !name.starts_with('-') && !name.has_hole());
        let types = self.values(&["--output-types", "-t"]).pop().filter(|types| !types.has_hole());
        let output = self.values(&["--output", "-o", "--output-dir"]).pop();
        let roles = [
            (
                "controlplane",
                Role::ControlPlane,
                ["--config-patch-control-plane", "--config-patch-controlplanes"],
            ),
            ("worker", Role::Worker, ["--config-patch-worker", "--config-patch-workers"]),
        ];
        let config = |(kind, role, options): (&str, Role, [&str; 2])| {
            // Here `-p` is short for `--persist`.
            let mut patches = self.patches(&PATCH_OPTIONS[..1]);
            patches.add(&self.patches(&options));
            let path = match &output {
                Some(file)
                    if types.as_ref().is_some_and(|types| types == kind) && file.contains('.') =>
                {
                    file.to_string()
                }
                folder => format!("{}/{kind}.yaml", folder.as_ref().map_or(".", Text::as_str)),
            };
            Config {
                name: name.map_or(kind.into(), |name| format!("{name} ({kind})")),
                role: Some(role),
                version: self.values(&["--kubernetes-version"]).last().and_then(Stated::parse),
                path: Some(tidy(&path)),
                is_base: false,
                patches,
            }
        };
        roles
            .into_iter()
            .filter(|(kind, ..)| types.as_ref().is_none_or(|types| types.contains(kind)))
            .map(config)
            .collect()
    }

    /// What `machineconfig patch`, `apply-config` or `patch machineconfig` make.
    fn patched(&self, earlier: &mut [Config]) -> Config {
        let words =
            self.after(&["machineconfig", "patch"]).or_else(|| self.after(&["mc", "patch"]));
        let operand = operands(words.unwrap_or_default()).find(|word| !word.starts_with('-'));
        let base = operand.cloned().or_else(|| self.values(&["--file", "-f"]).pop());
        let path = self.values(&["--output", "-o"]).pop().or_else(|| self.command.output.clone());
        let made = earlier.iter_mut().rfind(|config| {
            config.path.is_some() && config.path == base.as_ref().map(|base| tidy(base))
        });
        let mut config = match made {
            Some(made) => Config { is_base: false, ..(made.is_base = true, made.clone()).1 },
            None => {
                let patches = base.as_ref().map(|base| self.file(base)).unwrap_or_default();
                let role = patches.values.iter().find(|value| is_whole(value)).and_then(role_of);
                let name = self.selected.artifact.file().name.clone();
                Config { name, patches, role, version: None, path: None, is_base: false }
            }
        };
        config.patches.add(&self.patches(&PATCH_OPTIONS));
        let name =
            self.values(&["--nodes", "-n"]).pop().or(path.clone()).filter(|name| !name.has_hole());
        Config {
            name: name.map_or(config.name, |name| name.to_string()),
            path: path.map(|path| tidy(&path)),
            ..config
        }
    }

    fn patches(&self, options: &[&str]) -> Patches {
        let mut all = Patches::default();
        for value in self.values(options) {
            all.add(&match value.strip_prefix('@') {
                None if value.contains([':', '[']) => {
                    Patches::in_artifact(&Artifact::of_text(self.selected.artifact.file(), value))
                }
                path => self.file(&value.part(path.unwrap_or(&value))),
            });
        }
        // A word that is all unknown may be further options, unless it is an option's value.
        let arguments = self
            .after(&["gen", "config"])
            .map_or(self.words, |rest| rest.get(1..).unwrap_or_default());
        let mut later = operands(arguments.get(1..).unwrap_or_default()).skip(1);
        let open = later.find(|word| word.chars().eq([HOLE]));
        all.unseen = all.unseen.or(open.map(Text::span));
        all
    }

    /// One that the script has written, or else one of the repository.
    fn file(&self, path: &Text) -> Patches {
        let is_it =
            |file: &&Artifact| file.path.as_ref().is_some_and(|own| tidy(own) == tidy(path));
        if let Some(written) = self.selected.machine.artifacts().into_iter().rfind(is_it) {
            return Patches::in_artifact(written);
        }
        let Context { files, artifacts, .. } = *self.context;
        let around = Around { files, artifacts, script: &self.selected.artifact.file().place };
        let folder = self.command.folder.as_ref().filter(|_| !path.starts_with(['/', HOLE]));
        match &around.find(&folder.map_or(path.to_string(), |folder| format!("{folder}/{path}")))[..]
        {
            [only] if !only.is_guess && only.filling.is_empty() => {
                Patches::in_file(Path::new(&only.text.span().file.place), self.context)
            }
            _ => Patches::unseen(&path.span()),
        }
    }
}
