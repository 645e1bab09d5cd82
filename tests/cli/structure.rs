//! A verdict follows from structure: no folder's name, comment or unrelated file changes one.

use std::collections::BTreeSet;

use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::fixtures::Fixture;
use crate::repo::{NONE, Repo, config};

#[rustfmt::skip]
const FOLDERS: [&str; 20] = [
    "dispatch", "patches", "test", "tests", "docs", "examples", "deprecated", "fixtures", "values", "weeks",
    "k0s", "k3s", "rke2", "kops", "gke", "eks", "talos", "workers", "windows", "kubelet",
];
const REMARKS: [&str; 5] = [
    "moved here from k0s and rke2; see the bootstrap patch",
    "kubernetes_version: 1.19.4, kubelet=1.19.4-00, v1.19.4+k3s1",
    "unlike on eks, gke, azure, aks, microk8s or k3s",
    "once ran /etc/eks/bootstrap.sh, and edited kubelet-config.json",
    "kind: Deployment, under kubeadm.k8s.io or cluster.x-k8s.io",
];
const UNRELATED: [(&str, &str); 5] = [
    ("NOTES.md", "We ran kubernetes_version: 1.19.4 with kubelet --max-pods=-1.\n"),
    ("main.go", "package main\n\n// kubelet v1.19.4\nconst kubernetesVersion = \"1.19.4\"\n"),
    ("app.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: rke2-patch}\n"),
    ("lint.sh", "#!/bin/sh\nshellcheck ./*.sh # as for k0s 1.19\n"),
    ("package.json", "{\"name\": \"eks\", \"version\": \"1.19.4\"}\n"),
];
/// Those in which a `#` at the start of the last line begins a comment.
const COMMENTED: [&str; 8] = [".yaml", ".yml", ".tf", ".sh", ".ini", ".service", ".toml", ".ps1"];

/// The errors and warnings, by their place below `prefix`.
fn verdict(repo: &Repo, prefix: &str, options: &str) -> BTreeSet<String> {
    let findings = repo.findings(&format!("--allow-empty {options}")).into_iter();
    let serious = findings.filter(|finding| !finding.contains(" info "));
    serious.map(|finding| finding.trim_start_matches(prefix).to_owned()).collect()
}

fn pick<T: Copy>(random: &mut impl Rng, choices: &[T]) -> T {
    choices[random.random_range(..choices.len())]
}

#[test]
fn names_comments_and_unrelated_files_change_no_error_or_warning() {
    let random = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut changed = Vec::new();
    let names_no_path = |fixture: &Fixture| fixture.options.chunks(2).all(|pair| pair[0] == "-k");
    for mut fixture in Fixture::all().into_iter().filter(names_no_path) {
        let options = fixture.options.join(" ");
        let plain = verdict(&fixture.copy(""), "", &options);
        for (name, content) in &mut fixture.files {
            let is_json = content.trim_ascii_start().starts_with(b"{");
            if COMMENTED.iter().any(|ending| name.ends_with(ending)) && !is_json {
                let end = if content.ends_with(b"\n") { "" } else { "\n" };
                content.extend(format!("{end}# {}\n", pick(random, &REMARKS)).bytes());
            }
        }
        for (name, content) in [(); 3].map(|()| pick(random, &UNRELATED)) {
            fixture.files.entry(name.into()).or_insert(content.into());
        }
        let prefix = format!("{}/{}/", pick(random, &FOLDERS), pick(random, &FOLDERS));
        let disturbed = verdict(&fixture.copy(&prefix), &prefix, &options);
        let differences = plain.symmetric_difference(&disturbed);
        changed
            .extend(differences.map(|finding| format!("{} in {prefix}: {finding}", fixture.name)));
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

#[test]
fn a_talos_patch_is_a_workers_by_its_label() {
    let findings =
        |name: &str, patch: &str| Repo::new().with(name, patch).findings("-k 1.33 --allow-empty");
    let worker = "machine:\n  nodeLabels:\n    node-role.kubernetes.io/worker: ''\n";
    assert_eq!(findings("a.yaml", worker), ["a.yaml:3 warning ignored-by-installer"]);
    assert_eq!(findings("workers/a.yaml", &worker.replace("/worker", "/gpu")), NONE);
    let shared = format!("{worker}cluster: {{allowSchedulingOnControlPlanes: true}}\n");
    assert_eq!(findings("a.yaml", &shared), NONE);
}

#[test]
fn only_a_roles_own_tests_are_set_aside() {
    let findings = |top: &str| {
        let repo = Repo::new()
            .with("tasks/main.yml", "- template: {src: c.j2, dest: /var/lib/kubelet/config.yaml}\n")
            .with("templates/c.j2", config("maxPods: {{ pods | default(1) }}\n"))
            .with(&format!("{top}/site.yml"), "- hosts: all\n  vars: {pods: -1}\n  roles: [k]\n");
        for part in ["tasks/main.yml", "templates/c.j2"] {
            repo.write(&format!("{top}/roles/k/{part}"), repo.read(part));
        }
        repo.findings("-k 1.34")
    };
    assert_eq!(findings("stages/tests"), ["stages/tests/site.yml:2 error out-of-range"]);
    assert_eq!(findings("tests"), NONE);
}

#[test]
fn a_project_past_the_limit_is_read_in_the_folders_above_and_says_so() {
    let repo = Repo::new()
        .with("versions.yml", "kubernetes_version: 1.35.0\n")
        .with("nodes/kubelet", "KUBELET_EXTRA_ARGS=--pod-infra-container-image=pause:3.9\n")
        .with("junk/0", "");
    for number in 1..20_100 {
        std::fs::File::create(repo.path(&format!("junk/{number}"))).unwrap();
    }
    let expected =
        ["nodes/kubelet:1 info unchecked-settings", "nodes/kubelet:1 warning removed-flag"];
    assert_eq!(repo.findings("nodes/kubelet"), expected);
    repo.write(".kubelet-lint.yaml", "");
    assert_eq!(repo.findings("nodes/kubelet"), expected[1..]);
}
