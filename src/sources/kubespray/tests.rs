//! Tests of how Kubespray's variables reach the kubelet.

use std::path::PathBuf;

use foldhash::HashMap;

use super::*;
use crate::artifacts::{Artifacts, Cache};
use crate::facts::Store;
use crate::files::Files;
use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Body, Extent, Node};
use crate::sources::NodeOptions;
use crate::values::Version;

const HOSTS: (&str, &str) = (
    "mem/hosts",
    "[kube_control_plane]\ncp\n[kube_node]\nw[1:3] ip=10.0.0.1\n[gpu]\nw3\n[etcd]\ndb\n\
     [k8s_cluster:children]\nkube_control_plane\nkube_node\n",
);

fn found_with(node_options: NodeOptions, files: &[(&str, &str)]) -> Found {
    let unsaved: HashMap<_, _> =
        files.iter().map(|(path, text)| (PathBuf::from(path), text.as_bytes().to_vec())).collect();
    let node_options = |_: &str| node_options.clone();
    let files = Files::in_memory(&unsaved);
    let loaded = files.all().iter().filter_map(|place| files.load(place));
    let cache = Cache::default();
    let artifacts = Artifacts::new(&files, &Vec::from_iter(loaded), &cache);
    let context = Context {
        files: &files,
        root: None,
        facts: &Store::new(&files, &artifacts, &[]),
        environment: None,
        artifacts: &artifacts,
        node_options: &node_options,
    };
    let mut found = Found::default();
    read(
        &artifacts.marked().iter().map(|file| Selected::whole(file)).collect::<Vec<_>>(),
        &context,
        &mut found,
    );
    found
}

fn told(release: &str) -> NodeOptions {
    NodeOptions { kubespray_version: Some(release.into()), ..NodeOptions::default() }
}

/// The last node of a cluster that has these variables.
fn worker(node_options: NodeOptions, variables: &str) -> Node {
    let files = [HOSTS, ("mem/group_vars/k8s_cluster.yml", variables)];
    found_with(node_options, &files).nodes.pop().unwrap()
}

/// Each value that a field is given, in order.
fn values(node: &Node, field: Field) -> String {
    let Body::Assignments(all) = &node.documents[0].body else { panic!("no assignments") };
    let of_field = all.iter().filter(|assignment| assignment.field == field);
    of_field.map(|assignment| assignment.value.outline()).collect::<Vec<_>>().join(" ")
}

fn max_pods(found: &Found) -> Vec<String> {
    let describe =
        |node: &Node| format!("{}: {}", node.names.join(" "), values(node, Field::MaxPods));
    found.nodes.iter().map(describe).collect()
}

fn fix(finding: &Finding) -> Option<(&str, &str, bool)> {
    let fix = finding.fix.as_ref()?;
    Some((fix.edits[0].span.source(), &fix.edits[0].text, fix.safe))
}

#[test]
fn hosts_with_the_same_result_are_one_node() {
    let found = found_with(
        NodeOptions::default(),
        &[
            HOSTS,
            ("mem/host_vars/w1.yml", "rack: 4\n"),
            ("mem/host_vars/w2", "kubelet_max_pods: 9\n"),
        ],
    );
    assert_eq!(max_pods(&found), ["cp w1 w3: 110", "w2: 9"]);
}

#[test]
fn deeper_groups_win_and_then_priority_and_name() {
    let cluster = ("mem/group_vars/k8s_cluster/a.yml", "kubelet_max_pods: 1\n");
    let gpu = ("mem/group_vars/gpu.yml", "kubelet_max_pods: 2\n");
    let with = |more: &str| {
        let hosts = format!("{}{more}", HOSTS.1);
        max_pods(&found_with(NodeOptions::default(), &[(HOSTS.0, &hosts), cluster, gpu]))
    };
    assert_eq!(with(""), ["cp w1 w2 w3: 1"]);
    assert_eq!(with("[gpu:vars]\nansible_group_priority=2\n"), ["cp w1 w2: 1", "w3: 2"]);
    assert_eq!(with("[k8s_cluster:children]\ngpu\n"), ["cp w1 w2: 1", "w3: 2"]);
    assert_eq!(with("[kube_node:vars]\nkubelet_max_pods=3\n"), ["cp w1 w2 w3: 1"]);
    assert_eq!(with("[all]\nw1 kubelet_max_pods=4\n"), ["cp w2 w3: 1", "w1: 4"]);
    assert_eq!(with("[kube_node:children]\nk8s_cluster\n"), ["cp w1 w2 w3: 1"]);
}

#[test]
fn extra_vars_win_in_each_form() {
    for option in ["a=1 kubelet_max_pods='7'", r#"{"kubelet_max_pods": 7}"#, "@mem/more.yml"] {
        let node_options =
            NodeOptions { extra_vars: vec![option.into()], ..NodeOptions::default() };
        let files = [
            HOSTS,
            ("mem/host_vars/w1", "kubelet_max_pods: 9"),
            ("mem/more.yml", "kubelet_max_pods: 7"),
        ];
        assert_eq!(max_pods(&found_with(node_options, &files)), ["cp w1 w2 w3: 7"], "{option}");
    }
}

#[test]
fn expressions_are_worked_out_or_unknown() {
    let doubling: String = (0..40)
        .map(|n| format!("a{n}: [\"{{{{ a{0} }}}}\", \"{{{{ a{0} }}}}\"]\n", n + 1))
        .collect();
    for (expression, others, expected) in [
        ("{{ base * 2 }}", "base: 8", "16"),
        ("{{ base }}0", "base: 8", "80"),
        ("{% if 'gpu' in group_names %}5{% else %}6{% endif %}", "", "5"),
        ("{{ a }}", "a: '{{ kubelet_max_pods }}'", "?"),
        ("{{ a0 | length }}", &doubling, "?"),
        ("{{ secret }}", "secret: !vault abc", "?"),
        ("{{ ip }}", "", "?"),
    ] {
        let node = worker(
            NodeOptions::default(),
            &format!("kubelet_max_pods: \"{expression}\"\n{others}"),
        );
        assert_eq!(values(&node, Field::MaxPods), expected, "{expression}");
    }
}

#[test]
fn a_vault_hides_the_defaults_but_not_what_is_written() {
    let variables = "kubelet_max_pods: 5\nkubelet_enforce_node_allocatable: system-reserved\n";
    let vault = ("mem/group_vars/all/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n3030\n");
    let found = found_with(told("2.28"), &[HOSTS, vault, ("mem/group_vars/kube_node", variables)]);
    assert_eq!(max_pods(&found), ["cp: ", "w1 w2 w3: 5"]);
    assert_eq!((found.nodes[1].extent, found.nodes[1].findings.len()), (Extent::Partial, 0));
}

#[test]
fn an_encoding_that_ansible_cannot_read_is_named() {
    let hosts = format!("\u{FEFF}{}", HOSTS.1);
    let found = found_with(NodeOptions::default(), &[(HOSTS.0, &hosts)]);
    assert!(found.findings[0].message.contains("byte order mark"));
    let commented = format!("\u{FEFF}# Hosts\r\n{}", HOSTS.1.replace('\n', "\r\n"));
    let variables = ("mem/group_vars/all.yml", "\u{FEFF}kubelet_max_pods: 5");
    let found = found_with(NodeOptions::default(), &[(HOSTS.0, &commented), variables]);
    assert_eq!(max_pods(&found), ["cp w1 w2 w3: 5"]);
}

#[test]
fn a_known_release_states_its_default_version() {
    assert_eq!(worker(told("v2.24.1"), "").version.unwrap().value, Version(28));
    assert!(worker(told("2.24"), "kube_version: '{{ wanted }}'").version.is_none());
}

#[test]
fn the_enforcement_list_takes_its_releases_delimiter() {
    for (release, written, meant) in [
        ("2.21", "pods kube-reserved", None),
        ("2.21", "pods,kube-reserved", Some("pods kube-reserved")),
        ("2.21", "pods, kube-reserved", Some("pods kube-reserved")),
        ("2.21", "''", None),
        ("2.22", "pods, kube-reserved", None),
        ("2.22", "'\"\"'", None),
        ("2.22", "pods kube-reserved", Some("pods,kube-reserved")),
        ("2.22", "'pods,'", Some("\"pods\"")),
        ("2.22", "[pods, kube-reserved]", Some("\"pods,kube-reserved\"")),
    ] {
        let variables =
            format!("kube_reserved: true\nkubelet_enforce_node_allocatable: {written}\n");
        let findings = worker(told(release), &variables).findings;
        let fixes: Vec<_> = findings.iter().map(fix).collect();
        assert_eq!(fixes, Vec::from_iter(meant.map(|meant| Some((written, meant, true)))));
    }
}

#[test]
fn a_fault_of_some_candidates_is_a_warning_that_names_them() {
    let variables = "kube_version: v1.25.6\nkube_reserved: true\n\
                     kubelet_enforce_node_allocatable: pods,kube-reserved\n";
    let findings = worker(NodeOptions::default(), variables).findings;
    assert_eq!(
        (findings.len(), findings[0].severity, fix(&findings[0])),
        (1, Severity::Warning, None)
    );
    assert!(findings[0].message.ends_with("could be for Kubespray 2.21 to 2.23"));
    let upgraded = NodeOptions { version: Some(Version(26)), ..NodeOptions::default() };
    assert!(worker(upgraded, variables).findings.is_empty());
}

#[test]
fn a_borrowed_value_is_not_fixed() {
    let variables = "list: pods kube-reserved\nkube_reserved: true\n\
                     kubelet_enforce_node_allocatable: '{{ list }}'\n";
    let findings = worker(told("2.28"), variables).findings;
    assert_eq!((findings[0].span.start().line, fix(&findings[0])), (1, None));
}

#[test]
fn the_control_plane_has_its_own_amounts_up_to_2_26() {
    let files = [HOSTS, ("mem/group_vars/all.yml", "kube_cpu_reserved: 1\n")];
    let cpu = |release| {
        let of_node = |node: &Node| {
            let amounts = values(node, Field::KubeReserved);
            amounts.split(' ').find(|amount| amount.contains("cpu")).map(str::to_owned)
        };
        found_with(told(release), &files).nodes.iter().filter_map(of_node).collect::<Vec<_>>()
    };
    assert_eq!(cpu("2.20"), [r#"{"cpu":"200m"}"#, r#"{"cpu":?}"#]);
    assert_eq!(cpu("2.25"), [""; 0]);
    assert_eq!(cpu("2.26"), [r#"{"cpu":"200m"}"#, r#"{"cpu":"1"}"#]);
    assert_eq!(cpu("2.27"), [r#"{"cpu":"1"}"#]);
    let findings = worker(told("2.20"), "kube_cpu_reserved: 0.5\n").findings;
    assert_eq!(fix(&findings[0]), Some(("0.5", "500m", true)));
}

#[test]
fn extra_args_replace_what_is_above_them_whole_and_lose_to_what_is_below() {
    let variables = "kubelet_config_extra_args:\n  kubeReserved: {cpu: '2'}\n  eventRecordQPS: 1\n";
    let node = worker(told("2.28"), variables);
    assert_eq!(values(&node, Field::KubeReserved), r#"{"cpu":"2"}"#);
    assert_eq!(values(&node, Field::EventRecordQps), "50");
    assert_eq!(node.findings[0].span.source(), "eventRecordQPS");
    assert_eq!(values(&worker(told("2.14"), variables), Field::EventRecordQps), "1");
}
