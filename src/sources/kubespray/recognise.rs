//! Tells Kubespray's files from those of other playbooks, which use some of the same names.

use foldhash::HashSet;

use super::variables;
use crate::ansible::Variables;
use crate::syntax::Entry;

pub const CLUSTER: &str = "k8s_cluster";
pub const CONTROL_PLANE: &str = "kube_control_plane";
pub const WORKERS: &str = "kube_node";

/// The groups whose hosts run a kubelet.
pub const GROUPS: [&str; 3] = [CLUSTER, CONTROL_PLANE, WORKERS];

/// Their names up to 2.15.
pub const OLD_GROUPS: [&str; 3] = ["k8s-cluster", "kube-master", "kube-node"];

pub const NODE_GROUPS: [&str; 6] =
    [CLUSTER, CONTROL_PLANE, WORKERS, OLD_GROUPS[0], OLD_GROUPS[1], OLD_GROUPS[2]];

/// The groups that Kubespray fills from others: from their old names, and from their parts.
pub const IMPLIED_GROUPS: &[(&str, &[&str])] = &[
    (CONTROL_PLANE, &[OLD_GROUPS[1]]),
    (WORKERS, &[OLD_GROUPS[2]]),
    (CLUSTER, &[OLD_GROUPS[0], CONTROL_PLANE, WORKERS, "calico_rr"]),
];

/// Variables that hardly anything but Kubespray has.
const TELLTALES: [&str; 11] = [
    "enable_nodelocaldns",
    "kube_cpu_reserved",
    "kube_memory_reserved",
    "kube_network_node_prefix",
    "kube_network_plugin",
    "kube_pods_subnet",
    "kubelet_config_extra_args",
    "kubelet_custom_flags",
    "kubelet_enforce_node_allocatable",
    "kubelet_node_config_extra_args",
    "kubelet_node_custom_flags",
];

/// The weight that settles it.
const CONCLUSIVE: usize = 3;

/// The names of groups and variables that point to Kubespray.
#[derive(Default)]
pub struct Evidence<'a> {
    seen: HashSet<&'a str>,
    weight: usize,
    has_telltale: bool,
}

impl<'a> Evidence<'a> {
    pub fn add_name(&mut self, name: &'a str) {
        let weight = match name {
            _ if !name.contains(['_', '-']) => return,
            _ if TELLTALES.contains(&name) => CONCLUSIVE,
            CONTROL_PLANE => 2,
            _ if name == "kube_version" || NODE_GROUPS.contains(&name) => 1,
            _ => usize::from(variables::releases(name).is_some()),
        };
        if weight > 0 && self.seen.insert(name) {
            self.weight += weight;
            self.has_telltale |= weight == CONCLUSIVE;
        }
    }

    /// Goes by the text, so that a file that does not parse counts too.
    pub fn add_text(&mut self, text: &'a str) {
        for name in defined_names(text) {
            self.add_name(name);
            if self.has_telltale {
                break;
            }
        }
    }

    pub fn has_telltale(&self) -> bool {
        self.has_telltale
    }

    pub fn is_conclusive(&self) -> bool {
        self.weight >= CONCLUSIVE
    }
}

/// The keys, sections and assigned names in YAML, JSON or INI, outside comments.
pub fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.split('#').next());
    let leads = lines.flat_map(|line| line.split_inclusive([':', '=', ']']));
    leads.filter_map(|lead| {
        let lead = lead.strip_suffix([':', '=', ']'])?.trim_end_matches([' ', '"', '\'']);
        lead.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '_' | '-'))
            .next()
    })
}

/// Those that are the kubelet's.
pub fn kubelets_own(vars: &Variables) -> impl Iterator<Item = &Entry> {
    vars.entries.iter().filter(|entry| variables::releases(&entry.key).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_shared_name_is_not_enough() {
        let is_kubespray = |text| {
            let mut evidence = Evidence::default();
            evidence.add_text(text);
            evidence.is_conclusive()
        };
        assert!(is_kubespray("[kube_control_plane]\na\n[kube_node:children]\n"));
        assert!(is_kubespray("{\"kubelet_custom_flags\": []}"));
        assert!(!is_kubespray("[kube_master]\n[kube_node]\n# kube_network_plugin: a\n"));
        assert!(!is_kubespray("kube_version: 1.30\nkubelet_max_pods: 5\nkubelet_root_dir: /a\n"));
    }
}
