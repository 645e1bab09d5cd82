//! `Start-EKSBootstrap.ps1`, the Windows images' counterpart of `bootstrap.sh`.

use super::bootstrap;
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::sources::installer::REFUSED_BY_INSTALLER;
use crate::sources::{Context, windows};
use crate::syntax::{Text, Value, powershell};

pub const OPTION: &str = "-KubeletExtraArgs";

/// A string of the script's options.
pub fn of_options(value: &Value, context: &Context) -> Vec<Node> {
    let is_options = |text: &&Text| text.starts_with('-') && text.contains(OPTION);
    let Some(options) = value.as_text().filter(is_options) else { return Vec::new() };
    let script = Text::derived("Start-EKSBootstrap.ps1 ", &value.span);
    windows::launches(&Text::concat([script, options.clone()], &value.span), context)
}

/// An error for each call of the script that has the Linux script's option.
pub fn linux_options(script: &Text) -> Vec<Finding> {
    if !script.contains(bootstrap::OPTION) {
        return Vec::new();
    }
    let commands = powershell::commands(script);
    let calls = commands.iter().filter(|command| {
        command.name.contains("Start-EKSBootstrap")
            || command.parameter(&["-EKSClusterName"]).is_some()
    });
    calls.filter_map(|call| call.words().find_map(linux_option)).collect()
}

pub fn linux_option(word: &Text) -> Option<Finding> {
    let option = word.part(word.split('=').next().filter(|name| *name == bootstrap::OPTION)?);
    let message = format!("`Start-EKSBootstrap.ps1` has no `{option}`, so the node does not join");
    Some(REFUSED_BY_INSTALLER.at(option.span(), message).help(format!("write `{OPTION}`")))
}
