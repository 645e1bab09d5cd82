//! The kubelet's flags, as Kubespray's environment file gives them.

use super::NAME;
use super::config::ENDPOINT_IS_A_FIELD;
use super::gates::GATES_ARE_A_FIELD;
use super::paste::{MANGLED_VALUE, as_list};
use super::recognise::WORKERS;
use super::release::{Named, Run, since, until};
use super::rendering::{Rendering, computed, place};
use crate::ansible::{Variable, printed};
use crate::finding::Finding;
use crate::kubelet::Arg;
use crate::sources::installer::joined;
use crate::syntax::{Data, HOLE, Text, Value, ini};

/// These releases join the custom flags with spaces, which tears a string into its letters.
const NEEDS_A_LIST: Run = since(27);

/// Later releases taint a node through the API.
const REGISTERS_TAINTS: Run = until(24);

const IN_TREE_CLOUDS: [&str; 5] = ["aws", "azure", "gce", "openstack", "vsphere"];

impl Rendering<'_> {
    pub fn write_flags(&mut self) {
        self.write_flag_from("v", "kube_log_level");
        self.write_flag_from("node-ip", "kubelet_address");
        self.write_own_flags();
        self.write_flag("runtime-cgroups", &self.cgroup_of("runtime"));
        if self.is_in(&REGISTERS_TAINTS) {
            self.write_joined("register-with-taints", self.unless_empty("node_taints"));
        }
        if !self.is_in(&GATES_ARE_A_FIELD) {
            self.write_joined("feature-gates", self.kubelet_gates());
        }
        self.write_custom_flags("kubelet_custom_flags");
        if self.has_role(WORKERS) {
            self.write_custom_flags("kubelet_node_custom_flags");
        }
        if self.release >= 12 {
            self.write_flag_from("volume-plugin-dir", "kubelet_flexvolumes_plugins_dir");
        }
        let is_passed = |name: &Text| {
            *name == "external" || self.release < 27 && IN_TREE_CLOUDS.contains(&name.as_str())
        };
        if let Some(cloud) = self.word("cloud_provider").filter(is_passed) {
            // It is a setting of the whole cluster, and so not judged here.
            self.write_flag("cloud-provider", &computed("cloud_provider", Some(cloud.to_string())));
        }
    }

    fn write_own_flags(&mut self) {
        let folder = self.word("kube_config_dir");
        let folder = folder.as_deref().unwrap_or("/etc/kubernetes");
        let mut flags = format!(
            "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
             --config={folder}/kubelet-config.yaml --kubeconfig={folder}/kubelet.conf"
        );
        let has_dockershim =
            self.release < 20 && self.word("container_manager").is_none_or(|name| name == "docker");
        if self.release < 20 {
            flags +=
                " --network-plugin=cni --cni-conf-dir=/etc/cni/net.d --cni-bin-dir=/opt/cni/bin";
        }
        if self.release < 23 && !has_dockershim {
            flags += " --container-runtime=remote";
        }
        self.args.extend(Arg::supplied(NAME, &flags));
        if !self.is_in(&ENDPOINT_IS_A_FIELD) && !has_dockershim {
            self.write_flag("container-runtime-endpoint", &self.given("cri_socket"));
        }
    }

    fn write_flag_from(&mut self, flag: &str, name: &str) {
        if let Some(variable) = self.get(name) {
            self.write_flag(flag, &variable);
        }
    }

    fn write_flag(&mut self, flag: &str, variable: &Variable) {
        let (name, value) = (Text::derived(flag, &variable.key.span()), text_of(&variable.value));
        self.args.push(Arg::Named { name, value });
    }

    /// A list, joined with commas.
    fn write_joined(&mut self, flag: &str, variable: Option<Variable>) {
        let Some(variable) = variable else { return };
        let span = &variable.value.span;
        let value = self.list(&format!("--{flag}"), &variable).map_or(Text::hole(span), |items| {
            let collections = items.iter().filter(|item| printed(item).is_none());
            self.findings.extend(collections.map(|item| printed_by_python(&variable.key, item)));
            joined(items.iter().map(text_of), span)
        });
        self.write_flag(flag, &Variable { value: Value::string(value), ..variable });
    }

    fn write_custom_flags(&mut self, name: &str) {
        let Some(variable) = self.get_if_read(name) else { return };
        let items = match &variable.value.data {
            Data::String(text) if !text.trim().is_empty() && !text.starts_with(HOLE) => {
                self.report(&NEEDS_A_LIST, || {
                    let message = format!(
                        "`{name}` is a string, so {} passes each letter as a word, and the kubelet exits",
                        Named(&NEEDS_A_LIST)
                    );
                    let finding = MANGLED_VALUE.at(place(&variable), message).field(name);
                    as_list(finding, &variable, &[text.trim()])
                });
                Some(std::slice::from_ref(&variable.value))
            }
            _ => self.list(name, &variable),
        };
        match items {
            Some(items) => items.iter().for_each(|item| self.write_words(name, item)),
            None => self.args.push(Arg::Word(Text::hole(&variable.value.span))),
        }
    }

    /// systemd splits the items again at spaces, and removes single quotes.
    fn write_words(&mut self, name: &str, item: &Value) {
        if item.is_null() {
            return self.report(&NEEDS_A_LIST, || printed_by_python(name, item));
        }
        if printed(item).is_none() {
            self.findings.push(printed_by_python(name, item));
        }
        let text = text_of(item);
        // What becomes of these inside the file's own double quotes depends on the version of systemd.
        let end = text.find(['"', '\\', '$']);
        let known = text.slice(0..end.unwrap_or(text.len()));
        let rest = end.map(|_| Text::hole(&item.span));
        let text = Text::concat([known].into_iter().chain(rest), &item.span);
        let unquoted = text.contains('\'').then(|| ini::words(&text).ok()).flatten();
        self.args
            .extend(unquoted.unwrap_or_else(|| text.words().collect()).into_iter().map(Arg::Word));
        self.is_partial |=
            end.is_some_and(|end| item.as_text().is_some_and(|all| all[end..].contains(" -")));
    }
}

fn text_of(value: &Value) -> Text {
    printed(value).unwrap_or_else(|| Text::hole(&value.span))
}

fn printed_by_python(name: &str, item: &Value) -> Finding {
    let message = format!(
        "an item of `{name}` is {}, so the kubelet gets it as Python prints it, and exits",
        item.type_name()
    );
    let finding = MANGLED_VALUE.at(item.span.clone(), message).field(name);
    finding.help("write each item as one string, with `=` between a name and its value")
}
