//! Kubelet settings that are written where k3s and RKE2 do not look for them.

use super::options::{KUBELET_ARG, NODE_LABEL, NODE_TAINT, OPTIONS};
use crate::finding::{Finding, nearest};
use crate::kubelet::catalog::FlagSpec;
use crate::sources::installer::{INSTALLER_SCHEMA, Installer};
use crate::syntax::{Entry, Text, Value};

/// k3s has options of these names too.
const SHARED: [&str; 8] = [
    "cluster-dns",
    "cluster-domain",
    "container-runtime-endpoint",
    "image-service-endpoint",
    "protect-kernel-defaults",
    "resolv-conf",
    "v",
    "vmodule",
];

/// What to write for a name that only the kubelet has.
fn proper_place(name: &str) -> Option<String> {
    match name {
        "node-labels" => Some(format!("`{NODE_LABEL}`")),
        "register-with-taints" => Some(format!("`{NODE_TAINT}`")),
        _ => {
            let flag = FlagSpec::find(name).filter(|_| !SHARED.contains(&name))?;
            flag.eventual_field().map(|_| format!("it as an item of `{KUBELET_ARG}`: `{name}=…`"))
        }
    }
}

/// An unknown key of a config file is skipped. Unless the file `is_certain` to be one, only a slip
/// in `kubelet-arg` shows that it is.
pub fn in_config(installer: &Installer, config: &Value, is_certain: bool) -> Vec<Finding> {
    let is_certain = is_certain || config.get(KUBELET_ARG).is_some();
    let skipped = |Entry { key, .. }: &Entry| {
        let name = key.trim_end_matches('+');
        let meant = match nearest(name, OPTIONS) {
            Some(meant) if meant == name || key.has_hole() => return None,
            Some(meant) if is_certain || meant == KUBELET_ARG && name.contains('-') => {
                format!("`{meant}`")
            }
            _ => proper_place(name).filter(|_| is_certain)?,
        };
        Some(installer.ignores(key, "has no such option").help(format!("write {meant}")))
    };
    config.entries().iter().filter_map(skipped).collect()
}

/// An unknown option on the command line is fatal.
pub fn in_arguments(installer: &Installer, words: &[Text]) -> Vec<Finding> {
    let before = std::iter::once(None).chain(words.iter().map(Some));
    let refused = |(word, before): (&Text, Option<&Text>)| {
        let is_value = before.is_some_and(|word| {
            word.has_hole() || word.starts_with("--") && word.ends_with("-arg")
        });
        let option = word.part(word.split('=').next().filter(|_| !is_value)?);
        let place = proper_place(option.strip_prefix("--")?)?;
        let message = format!(
            "`{option}` is the kubelet's flag and no option of {}, which exits",
            installer.name
        );
        Some(INSTALLER_SCHEMA.about(&option, message).help(format!("write {place}")))
    };
    words.iter().zip(before).filter_map(refused).collect()
}
