//! One machine's user data: its NodeConfigs, and the scripts that start a kubelet.

use super::family::Family;
use super::image::Image;
use super::{bootstrap, nodeadm, powershell, service_range};
use crate::artifacts::{Format, Part, Selected, Selector};
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::sources::installer::IGNORED_BY_INSTALLER;
use crate::sources::{Context, Found, windows};
use crate::syntax::shell::Command;
use crate::syntax::{Entry, Value};

pub const SELECTORS: &[Selector] = &[
    nodeadm::SELECTOR,
    Selector::Option(bootstrap::OPTION),
    Selector::Option(bootstrap::SCRIPT_PATH),
    Selector::Option(bootstrap::CONFIG_FILE),
    Selector::Format(Format::PowerShell),
];

const USE_NODE_CONFIG: &str = "put the settings under `spec.kubelet` of a NodeConfig";

#[derive(Default)]
pub struct UserData {
    /// The `spec.kubelet` of each NodeConfig.
    pub kubelets: Vec<Entry>,
    pub launches: Vec<Node>,
    /// For the first command that always runs, and works only on Amazon Linux 2.
    al2_recipe: Option<Finding>,
    /// The kubelet's flags that `bootstrap.sh` is given as its own.
    bare_flags: Vec<Finding>,
    is_hybrid: bool,
    findings: Vec<Finding>,
}

impl UserData {
    /// The user data that a value of a selected object holds.
    pub fn within<'a>(object: &Selected<'a>, value: Option<&'a Value>, context: &Context) -> Self {
        Self::of(&value.map(|data| object.within(data, SELECTORS)).unwrap_or_default(), context)
    }

    pub fn of(parts: &[Selected], context: &Context) -> Self {
        let (mut read, mut exported) = (Self::default(), None);
        let mut wrong_range = None;
        for Selected { artifact, part, .. } in parts {
            match part {
                Part::Command(command) => {
                    let script = bootstrap::program(command);
                    read.launches.extend(script.and_then(|_| bootstrap::of_words(&command.words)));
                    if script.is_some_and(|script| script == bootstrap::SCRIPT_PATH) {
                        read.bare_flags.extend(bootstrap::bare_flags(&command.words));
                    }
                    exported = bootstrap::of_environment(command, artifact, context).or(exported);
                    read.al2_recipe = read.al2_recipe.or_else(|| al2_recipe(command));
                }
                Part::Value(_, config) if nodeadm::is_config(config) => {
                    if config.at("spec.cluster.cidr").is_some() {
                        wrong_range = service_range::check(config, artifact, context);
                    }
                    read.is_hybrid |= config.at("spec.hybrid").is_some();
                    read.kubelets.extend(nodeadm::kubelet(config, artifact, &mut read.findings));
                }
                Part::Value(..) => {}
                Part::Whole => {
                    read.findings.extend(powershell::linux_options(&artifact.text));
                    read.launches.extend(windows::launches(&artifact.text, context));
                }
            }
        }
        let sets_dns = |kubelet: &Entry| {
            let mut flags = kubelet.value.items_at("flags").iter().filter_map(Value::as_text);
            kubelet.value.at("config.clusterDNS").is_some()
                || flags.any(|flag| flag.contains("--cluster-dns"))
        };
        read.findings.extend(wrong_range.filter(|_| !read.kubelets.iter().any(sets_dns)));
        // The script's option replaces the variable.
        if read.launches.is_empty() {
            read.launches.extend(exported);
        }
        read
    }

    /// Reports and leaves out what is meant for another family.
    pub fn on(mut self, family: Family) -> Self {
        match family {
            Family::Al2023 => {
                self.launches.clear();
                self.bare_flags.clear();
                self.findings.extend(self.al2_recipe.take());
            }
            Family::Al2 | Family::Bottlerocket | Family::Windows => {
                let message = "this NodeConfig has no effect: only Amazon Linux 2023 runs nodeadm";
                let lost = self
                    .kubelets
                    .drain(..)
                    .map(|entry| IGNORED_BY_INSTALLER.at(entry.key.span(), message));
                self.findings
                    .extend(lost.map(|finding| finding.help("use an image of that family")));
            }
            Family::Ubuntu | Family::Custom | Family::Unknown => {}
        }
        self
    }

    /// The nodes that scripts start, and the `spec.kubelet` entries.
    pub fn into_parts(self, found: &mut Found) -> (Vec<Node>, Vec<Entry>) {
        found.findings.extend(self.findings.into_iter().chain(self.bare_flags));
        (self.launches, self.kubelets)
    }

    pub fn add_to(self, found: &mut Found) {
        let image = if self.is_hybrid { Image::Hybrid } else { Image::Nodeadm };
        let (launches, kubelets) = self.into_parts(found);
        found.nodes.extend(launches.into_iter().chain(nodeadm::node(image, &kubelets)));
    }
}

fn al2_recipe(command: &Command) -> Option<Finding> {
    if command.branch > 0 || command.function > 0 {
        return None;
    }
    if let Some(script) =
        bootstrap::program(command).filter(|program| *program == bootstrap::SCRIPT_PATH)
    {
        let message = "on Amazon Linux 2023 this script only prints an error, so its options never reach the kubelet";
        return Some(IGNORED_BY_INSTALLER.at(script.span(), message).help(USE_NODE_CONFIG));
    }
    let file = command.words.iter().find(|word| word.ends_with(bootstrap::CONFIG_FILE))?;
    let message = "Amazon Linux 2023 has no `kubelet-config.json`, so a change to it never reaches the kubelet";
    let only_tests =
        command.words.first().is_some_and(|word| ["[", "[[", "test"].contains(&word.as_str()));
    (!only_tests).then(|| IGNORED_BY_INSTALLER.at(file.span(), message).help(USE_NODE_CONFIG))
}
