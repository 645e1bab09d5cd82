//! What a machine's own files say: its sysctls, and the config of its container runtime.

use std::cmp::Reverse;

use super::statements::{Statements, Topic};
use crate::files::path::{base_name, ending, parent};
use crate::kubelet::RuntimeKind;
use crate::syntax::Text;
use crate::syntax::ini::{self, Line};
use crate::syntax::template::{Syntax, mask};

pub(super) const CONTAINERD: Topic = Topic::SystemdCgroups(RuntimeKind::Containerd);

/// Where distributions keep a containerd of their own, which has other defaults.
const EMBEDDED: [&str; 3] = ["var/lib/rancher/", "etc/k0s/", "snap/microk8s/"];

impl Statements {
    /// Of one machine's files, by path. Among drop-ins the last name wins.
    pub fn of_files<'a>(files: impl IntoIterator<Item = (&'a str, &'a Text)>) -> Self {
        let (mut all, mut drop_ins) = (Self::default(), Vec::new());
        for (path, text) in files {
            let name = base_name(path);
            let has_section =
                |start: &str| settings(text).any(|(section, ..)| section.starts_with(start));
            if ending(path) == "conf" {
                drop_ins.push((name, Self::of_drop_in(text)));
            } else if let Some(setting) = path.strip_prefix("/proc/sys/") {
                // A script's `echo 1 > /proc/sys/…`.
                all.add_sysctl(setting, text.clone());
            } else if name == "daemon.json" {
                let options =
                    text.split('"').filter_map(|word| word.strip_prefix("native.cgroupdriver="));
                options.for_each(|driver| all.add_driver(RuntimeKind::Docker, &text.part(driver)));
            } else if ending(path) == "toml" && has_section("plugins.io.containerd.")
                || path.ends_with("containerd/config.toml")
            {
                if !EMBEDDED.iter().any(|folder| path.contains(folder)) {
                    all.add_containerd(path, text);
                }
            } else if text.contains("settings.kernel.sysctl") {
                let own =
                    settings(text).filter(|(section, ..)| section == "settings.kernel.sysctl");
                own.for_each(|(_, key, value)| all.add_sysctl(&key, value));
            }
        }
        let rank = |name| Reverse((name == "sysctl.conf", name != "crio.conf", name));
        let ranked = Vec::from_iter(drop_ins.iter().map(|(name, said)| (rank(*name), said)));
        all.extend(&Self::strongest(&ranked));
        all
    }

    /// A sysctl file, or a config of CRI-O. A later line replaces an earlier one.
    fn of_drop_in(text: &Text) -> Self {
        let mut said = Self::default();
        for (section, key, value) in settings(text) {
            let earlier = std::mem::take(&mut said);
            match (section.as_str(), key.as_str()) {
                ("crio.runtime", "cgroup_manager") => said.add_driver(RuntimeKind::CriO, &value),
                ("", name) => said.add_sysctl(name, value),
                _ => {}
            }
            said.fall_back_on(earlier);
        }
        said
    }

    fn add_driver(&mut self, runtime: RuntimeKind, driver: &Text) {
        let value = match driver.as_str() {
            "systemd" => Text::meaning("true", driver.span()),
            "cgroupfs" => Text::meaning("false", driver.span()),
            _ => Text::hole(&driver.span()),
        };
        self.add(Topic::SystemdCgroups(runtime), value);
    }

    fn add_containerd(&mut self, path: &str, text: &Text) {
        let all: Vec<_> = settings(text).collect();
        let value_of =
            |wanted| all.iter().find(|(_, key, _)| *key == wanted).map(|(.., value)| value);
        let runtime = value_of("default_runtime_name").map_or("runc", Text::as_str);
        let section = format!("runtimes.{runtime}.options");
        let version = all.iter().find(|(section, key, _)| section.is_empty() && *key == "version");
        let is_main = parent(path).ends_with("etc/containerd") && base_name(path) == "config.toml";
        let drivers = all.iter().filter(|(_, key, _)| *key == "SystemdCgroup");
        for (.., value) in drivers.filter(|(own, ..)| own.ends_with(&section)) {
            // Without a `version`, containerd 1 reads the file by other names.
            let is_read = version.is_some() || !is_main || *value == "false";
            self.add(CONTAINERD, if is_read { value.clone() } else { Text::hole(&value.span()) });
        }
        if let Some(older) = value_of("systemd_cgroup").filter(|value| **value != "false") {
            self.add(CONTAINERD, Text::hole(&older.span()));
        }
        let is_all_seen = !text.has_hole()
            && mask(text, Syntax::ALL).is_none()
            && value_of("imports").is_none_or(|list| *list == "[]");
        let mut parts = all.iter().flat_map(|(_, key, value)| [key, value]);
        let is_unset = !parts.any(|part| part.contains("SystemdCgroup"));
        if let Some((_, key, _)) = version.filter(|_| is_main && is_all_seen && is_unset) {
            self.add(CONTAINERD, Text::meaning("false", key.span()));
        }
        let is_cri = |name: &str| matches!(name, "cri" | "io.containerd.grpc.v1.cri");
        let disabled = value_of("disabled_plugins").filter(|_| is_main && is_all_seen);
        if let Some(list) = disabled.filter(|list| list.split(['"', '\'']).any(is_cri)) {
            self.add(Topic::ContainerdWithoutCri, list.clone());
        }
    }
}

/// Each `key = value` line with its section, all without quotes. Line by line, since a template of
/// such a file is seldom valid TOML.
fn settings(text: &Text) -> impl Iterator<Item = (String, Text, Text)> {
    let mut section = String::new();
    let bare = |text: Text| {
        let written = text.split('#').next().unwrap_or_default().trim();
        text.part(written.trim_matches(['"', '\'']))
    };
    ini::lines(text).filter_map(move |line| match line {
        Line::Section(name) => {
            section = name.replace(['"', '\'', ' '], "");
            None
        }
        Line::Content(line) => {
            line.cut('=').map(|(key, value)| (section.clone(), bare(key), bare(value)))
        }
    })
}
