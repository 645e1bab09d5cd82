//! The options of the control plane's programs and of installers, and the commands that set up a machine.

use super::machine::CONTAINERD;
use super::statements::{Statements, Topic};
use crate::facts::words::{options, service_words};
use crate::files::path::base_name;
use crate::syntax::shell::Command;
use crate::syntax::{Entry, Text, Value};

/// Those of the API server and the controller manager.
const OF_CONTROL_PLANE: [(&str, Topic); 6] = [
    ("service-cluster-ip-range", Topic::ServiceRanges),
    ("cluster-cidr", Topic::PodRanges),
    ("node-cidr-mask-size", Topic::NodeMask),
    ("node-cidr-mask-size-ipv4", Topic::NodeMaskV4),
    ("node-cidr-mask-size-ipv6", Topic::NodeMaskV6),
    ("node-monitor-grace-period", Topic::GracePeriod),
];

/// Those of `kubeadm init`, and first that of EKS's script.
const OF_INSTALLERS: [(&str, Topic); 5] = [
    ("service-ipv4-cidr", Topic::ServiceRanges),
    ("service-cidr", Topic::ServiceRanges),
    ("service-dns-domain", Topic::DnsDomain),
    ("pod-network-cidr", Topic::PodRanges),
    ("kubernetes-version", Topic::ControlPlaneVersion),
];

/// They are the keys of its config file too.
pub(super) const OF_K3S: [(&str, Topic); 4] = [
    ("service-cidr", Topic::ServiceRanges),
    ("cluster-cidr", Topic::PodRanges),
    ("cluster-dns", Topic::DnsAddress),
    ("cluster-domain", Topic::DnsDomain),
];

const PACKAGES: [(&str, Topic); 3] = [
    ("kubelet", Topic::KubeletVersion),
    ("containerd.io", Topic::ContainerdVersion),
    ("containerd", Topic::ContainerdVersion),
];

const CONTROL_PLANE: [&str; 2] = ["kube-apiserver", "kube-controller-manager"];

impl Statements {
    fn add_option(&mut self, table: &[(&str, Topic)], name: &str, value: &Text) {
        let known = table.iter().find(|(known, _)| *known == name.trim_start_matches('-'));
        self.0.extend(known.map(|(_, topic)| (*topic, value.clone())));
    }

    fn add_control_plane_flag(&mut self, name: &str, value: &Text) {
        self.add_option(&OF_CONTROL_PLANE, name, value);
        if name.ends_with("allocate-node-cidrs") && *value != "true" {
            self.add(Topic::UsesPodRange, value.clone());
        }
    }

    /// An installer's extra flags for the control plane: a map, `{name, value}` items or `name=value` items.
    pub fn add_extra_args(&mut self, args: Option<&Value>) {
        let Some(args) = args else { return };
        let pair = |item: &Value| match item.as_text() {
            Some(text) => text.cut('='),
            None => Some((item.text_at("name")?.clone(), item.get("value")?.scalar_text()?)),
        };
        let of_entry = |entry: &Entry| Some((entry.key.clone(), entry.value.scalar_text()?));
        let of_map = args.entries().iter().filter_map(of_entry);
        let of_list = args.items().iter().chain([args]).filter_map(pair);
        of_map.chain(of_list).for_each(|(name, value)| self.add_control_plane_flag(&name, &value));
        let mut texts = args.items().iter().filter_map(Value::as_text);
        if args.is_unknown() || texts.any(|item| item.has_hole() && !item.contains('=')) {
            self.add(Topic::UsesPodRange, Text::hole(&args.span));
        }
    }

    fn add_control_plane_options(&mut self, words: &[Text]) {
        options(words).for_each(|(name, value)| self.add_control_plane_flag(&name, &value));
    }

    /// A static pod, if it is one of the control plane's.
    pub fn add_pod(&mut self, pod: &Value) {
        for container in pod.items_at("spec.containers") {
            let items = ["command", "args"].into_iter().flat_map(|key| container.items_at(key));
            let words = Vec::from_iter(items.filter_map(Value::as_text).flat_map(Text::words));
            let image = container.text_at("image");
            if image.into_iter().chain(words.iter().take(2)).any(|name| is_of_control_plane(name)) {
                self.add_control_plane_options(&words);
            }
            let server = image.filter(|image| base_name(image).starts_with(CONTROL_PLANE[0]));
            self.add_image(Topic::ControlPlaneVersion, server);
        }
    }

    /// A unit or an env file, of the control plane or of k3s.
    pub(super) fn add_service_file(&mut self, name: &str, text: &Text) {
        let words = service_words(text);
        if is_of_control_plane(name) || words.iter().any(|word| is_of_control_plane(word)) {
            self.add_control_plane_options(&words);
        } else {
            self.add_k3s_options(&words);
        }
    }

    fn add_k3s_options(&mut self, words: &[Text]) {
        if !words.iter().any(|word| word.contains("--kubelet-arg")) {
            return;
        }
        for (name, value) in options(words) {
            self.add_option(&OF_K3S, &name, &value);
            if name == "kube-controller-manager-arg" {
                self.add_extra_args(Some(&Value::string(value)));
            } else if name == "flannel-backend" && value == "none" {
                self.add(Topic::UsesPodRange, Text::hole(&value.span()));
            }
        }
    }

    pub(super) fn add_command(&mut self, command: &Command) {
        let words = &command.words;
        let runs = |program| words.iter().take(3).any(|word| base_name(word) == program);
        let has = |wanted| words.iter().any(|word| *word == wanted);
        let mut said = Self::default();
        if CONTROL_PLANE.into_iter().any(runs) {
            said.add_control_plane_options(words);
        } else if runs("kubeadm") && has("init") || runs("bootstrap.sh") {
            for (name, value) in options(words) {
                match name.as_str() {
                    "skip-phases" if skips_dns(&value) => {
                        said.add(Topic::DnsOffset, Text::hole(&value.span()))
                    }
                    name => said.add_option(&OF_INSTALLERS, name, &value),
                }
            }
        } else if runs("sysctl") {
            let settings = words.iter().filter_map(|word| word.cut('='));
            settings.for_each(|(name, value)| said.add_sysctl(&name, value));
        } else if has("install") {
            // `kubelet=1.33.1-1.1` for apt, or `kubelet-1.33.1` for dnf.
            for (name, version) in words.iter().filter_map(|word| word.cut('=').or(word.cut('-'))) {
                said.add_option(&PACKAGES, &name, &version);
            }
        } else {
            let all = command.assignments.iter().chain(words).flat_map(Text::words);
            said.add_k3s_options(&all.collect::<Vec<_>>());
        }
        // A command in a branch may not run, but packages are mostly installed after `update &&`.
        if command.branch != 0 && !has("install") {
            said.0.iter_mut().for_each(|(_, text)| *text = Text::hole(&text.span()));
        }
        self.extend(&said);
    }

    /// What a script does to containerd's config, other than to write it out.
    pub(super) fn add_containerd_edits(&mut self, commands: &[&Command]) {
        const CONFIG: &str = "containerd/config.toml";
        let mut edits = Self::default();
        for command in commands {
            let edit = command.words.iter().find(|word| word.contains("SystemdCgroup"));
            let is_editor =
                |word: &Text| ["sed", "cp", "mv", "rm", "perl", "install"].contains(&word.as_str());
            edits.0.extend(edit.map(|edit| match edit.rsplit("SystemdCgroup").next() {
                Some(new) if new.contains("true") => {
                    (CONTAINERD, Text::meaning("true", edit.span()))
                }
                _ => (CONTAINERD, Text::hole(&edit.span())),
            }));
            if let Some(path) = command.words.iter().find(|word| word.ends_with(CONFIG))
                && command.words.iter().take(2).any(is_editor)
            {
                self.add(Topic::ContainerdWithoutCri, Text::hole(&path.span()));
                if edit.is_none() && !command.words.iter().any(|word| word.contains("sandbox")) {
                    edits.add(CONTAINERD, Text::hole(&path.span()));
                }
            }
        }
        let mut runs = commands.iter().flat_map(|command| command.words.windows(3));
        if let Some([.., word]) = runs.find(|run| *run == ["containerd", "config", "default"]) {
            self.add(Topic::ContainerdWithoutCri, Text::hole(&word.span()));
            if edits.0.is_empty() {
                edits.add(CONTAINERD, Text::meaning("false", word.span()));
            }
        }
        self.extend(&edits);
    }
}

fn is_of_control_plane(word: &str) -> bool {
    CONTROL_PLANE.iter().any(|program| base_name(word).starts_with(program))
}

/// Whether kubeadm installs no DNS Service without these phases.
pub(super) fn skips_dns(phases: &Text) -> bool {
    phases.has_hole() || phases.split(',').any(|phase| matches!(phase, "addon" | "addon/coredns"))
}
