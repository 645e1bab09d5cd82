//! The kubelet against its cluster and its machine: in a repository, and on a node's own disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::repo::{Repo, config};

/// One change to the healthy node. `tools/check-causes` puts the same ones to a real kubelet.
#[cfg(unix)]
#[derive(Deserialize)]
struct Cause {
    name: String,
    /// Added to the config file.
    #[serde(default)]
    config: String,
    #[serde(default)]
    write: BTreeMap<String, String>,
    #[serde(default)]
    remove: Vec<String>,
    findings: Vec<String>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    #[serde(default)]
    options: String,
    files: BTreeMap<String, String>,
    findings: Vec<String>,
}

fn fixture(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// With the files' modes.
fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        fs::copy(from, to).unwrap();
    }
}

fn healthy_node() -> Repo {
    let repo = Repo::new();
    copy(&fixture("node/healthy"), &repo.path(""));
    repo
}

/// No key is committed. What fits a certificate has its public key in it, as the certificate does.
fn with_keys(text: &str) -> String {
    let certificate = fixture("node/healthy/var/lib/kubelet/pki/kubelet-client-current.pem");
    let [fitting, other] = [certificate, fixture("../src/rules/neighbours/w1.crt")]
        .map(|path| fs::read_to_string(path).unwrap().replace("CERTIFICATE", "PRIVATE KEY"));
    text.replace("@KEY", &fitting).replace("@HALFKEY", &fitting[..100]).replace("@OTHERKEY", &other)
}

#[test]
fn a_healthy_node_is_silent_and_has_its_packages_version() {
    let report = healthy_node().json("--root .");
    assert_eq!(report["findings"], serde_json::json!([]));
    assert_eq!(report["nodes"][0]["kubernetes"], "1.34");
}

#[test]
#[cfg(unix)]
fn each_cause_is_named_with_no_option_but_the_root() {
    const CONFIG: &str = "var/lib/kubelet/config.yaml";
    let mut misses = Vec::new();
    for line in fs::read_to_string(fixture("node/causes.jsonl")).unwrap().lines() {
        let (cause, node) = (serde_json::from_str::<Cause>(line).unwrap(), healthy_node());
        node.write(CONFIG, node.read(CONFIG) + &cause.config);
        for path in cause.remove.iter().map(|path| node.path(path)) {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        }
        cause.write.iter().for_each(|(path, text)| node.write(path, with_keys(text)));
        let found = node.findings("--root .");
        let brief = found.iter().filter_map(|finding| Some(finding.split_once(' ')?.1));
        let mut brief: Vec<_> =
            brief.filter(|finding| *finding != "info deprecated-flags").collect();
        brief.sort_unstable();
        if brief != cause.findings {
            misses.push(format!("{}: {found:?}", cause.name));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn other_records_than_dpkgs_give_the_version() {
    let upgraded = "2026-01-05T10:00:00Z SUBDEBUG Installed: kubelet-1.31.2-150500.1.1.x86_64\n\
        2026-03-05T10:00:00Z SUBDEBUG Upgrade: kubelet-1.32.3-150500.1.1.x86_64\n\
        2026-03-05T10:00:01Z SUBDEBUG Upgraded: kubelet-1.31.2-150500.1.1.x86_64\n";
    for (path, text) in [
        ("var/log/dnf.rpm.log", upgraded),
        ("lib/apk/db/installed", "P:kubelet-openrc\nV:1.30.0-r0\n\nP:kubelet\nV:1.32.3-r1\n"),
        ("etc/eks/kubelet-version.txt", "Kubernetes v1.32.3-eks-473151a\n"),
    ] {
        let node = healthy_node().with("var/lib/dpkg/status", "").with(path, text);
        assert_eq!(node.json("--root .")["nodes"][0]["kubernetes"], "1.32", "{path}");
    }
}

#[test]
fn a_package_that_the_unit_does_not_run_gives_no_version() {
    let drop_in = "[Service]\nExecStart=\nExecStart=/opt/bin/kubelet --container-runtime=remote\n";
    let node = healthy_node().with("etc/systemd/system/kubelet.service.d/20-own.conf", drop_in);
    assert_ne!(node.json("--root .")["nodes"][0]["kubernetes"], "1.34");
}

#[test]
fn a_fact_counts_only_for_its_own_cluster_or_machine() {
    let cases = fs::read_to_string(fixture("neighbours.yaml")).unwrap();
    let mut misses = Vec::new();
    for case in serde_yaml::from_str::<Vec<Case>>(&cases).unwrap() {
        let repo = Repo::new();
        for (path, text) in &case.files {
            // `HEADER` stands for a config's first two lines.
            let header = |line: &str| match line.strip_suffix("HEADER") {
                Some(indent) => {
                    config("").lines().map(|line| format!("{indent}{line}\n")).collect()
                }
                None => format!("{line}\n"),
            };
            repo.write(path, text.lines().map(header).collect::<String>());
        }
        let mut found = repo.findings(&format!("{} .", case.options));
        found.retain(|finding| !finding.contains(" info "));
        if found != case.findings {
            misses.push(format!("{}: {found:?}", case.name));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
