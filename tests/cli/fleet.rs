//! `fixtures/fleet`, taken through `docs/fleets.md`, and `--host`.

use std::path::Path;

use insta_cmd::assert_cmd_snapshot;
use serde_json::json;

use crate::fixtures::files_in;
use crate::repo::{NONE, Repo};

/// A copy of the fleet after each prefix.
pub fn fleet(prefixes: &[&str]) -> Repo {
    let repo = Repo::new();
    for (name, content) in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/fleet")) {
        prefixes.iter().for_each(|prefix| repo.write(&format!("{prefix}{name}"), &content));
    }
    repo
}

pub fn edit(repo: &Repo, name: &str, old: &str, new: &str) {
    let text = repo.read(name);
    assert!(text.contains(old), "{name}");
    repo.write(name, text.replace(old, new));
}

/// A change to each cluster, and one more that changes nothing.
fn change(repo: &Repo, prefix: &str) {
    let edit = |name: &str, old, new| edit(repo, &format!("{prefix}{name}"), old, new);
    edit("datacenter/group_vars/gpu.yml", "100", "150");
    edit("datacenter/group_vars/k8s_cluster.yml", "1Gi", "1024Mi");
    edit("datacenter/hosts.ini", "web[1:4]", "web[1:5]");
    edit("edge/kubeadm.yaml", "  memory: 1Gi\n", "");
    edit("cloud/cluster.yaml", "1024Mi", "512Mi");
}

#[test]
fn a_change_is_reviewed() {
    let repo = fleet(&["base/", "head/"]);
    assert_eq!(repo.run("diff base head").status, 0);
    change(&repo, "head/");
    assert_cmd_snapshot!("review", repo.command("diff base head"));
    assert_cmd_snapshot!("review_as_markdown", repo.command("diff base head --format markdown"));
}

#[test]
fn a_clusters_hosts_are_grouped() {
    assert_cmd_snapshot!(fleet(&[""]).command("diff datacenter"));
}

#[test]
fn an_upgrade_over_two_minors_is_planned() {
    let repo = fleet(&[""]);
    for (cluster, to) in [("datacenter", "1.32"), ("edge", "1.35"), ("cloud", "1.33")] {
        assert_cmd_snapshot!(
            format!("upgrade_{cluster}"),
            repo.command(&format!("upgrade --format short --to {to} {cluster}"))
        );
    }
}

#[test]
fn its_own_rules_hold_until_a_change_breaks_them() {
    let repo = fleet(&[""]);
    assert_eq!(repo.run("").status, 0);
    change(&repo, "");
    assert_cmd_snapshot!(repo.command("--format short --select unmet-requirement"));
}

#[test]
fn a_host_is_chosen_out_of_its_group_by_every_command() {
    let repo = fleet(&[""]);
    change(&repo, "");
    for command in ["check", "effective", "upgrade --to 1.33", "allocatable --node cpu=4"] {
        let report = repo.run(&format!("{command} --format json --host gpu2 --host cp[12]")).json();
        let names: Vec<_> =
            report["nodes"].as_array().unwrap().iter().map(|node| &node["name"]).collect();
        assert_eq!(names, ["cp1", "cp2", "gpu2"], "{command}");
        repo.run(&format!("{command} --host gpu2 --host tpu*"))
            .assert_fails_with("no node's name matches `tpu*`");
    }
    let findings = repo.json("--host gpu2 --select unmet-requirement")["findings"].take();
    assert_eq!((&findings[0]["nodes"], findings.get(1)), (&json!(["gpu2"]), None));
}

#[test]
fn what_hides_another_hosts_finding_is_still_in_use() {
    let repo = fleet(&[""]);
    let comment = "2Gi # kubelet-lint: ignore[unmet-requirement] the control plane's own";
    edit(&repo, "datacenter/group_vars/k8s_cluster.yml", "2Gi", &comment.replace("2Gi", "900Mi"));
    assert_eq!(repo.findings("--host web1 --select unused-suppression,unmet-requirement"), NONE);
}
