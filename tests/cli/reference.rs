//! `rules`, `explain`, `schema`, `completions` and `man`.

use insta_cmd::assert_cmd_snapshot;
use serde_json::json;

use crate::repo::Repo;

#[test]
fn the_rule_reference_is_up_to_date() {
    let written = Repo::new().run("rules --format markdown").stdout;
    let is_current = written == include_str!("../../docs/rules.md");
    assert!(is_current, "run `cargo run -q -- rules --format markdown > docs/rules.md`");
}

#[test]
fn every_listed_rule_is_explained() {
    let repo = Repo::new();
    let listed = repo.run("rules").stdout;
    assert!(listed.contains("list-delimiter"));
    for name in listed.lines().filter_map(|line| line.split(' ').next()) {
        assert!(repo.run(&format!("explain {name}")).stdout.starts_with(&format!("{name}\n")));
    }
}

#[test]
fn rules_show_where_they_apply() {
    let repo = Repo::new();
    assert_cmd_snapshot!("rule", repo.command("explain config-dir-not-enabled"));
    let rules = repo.run("rules --format json").json()["rules"].take();
    let rule =
        |name: &str| rules.as_array().unwrap().iter().find(|rule| rule["name"] == name).unwrap();
    assert_eq!(rule("cgroups-on-windows")["os"], json!(["windows"]));
    assert_eq!(rule("no-kubeconfig")["releases"], json!({"first": "1.10", "last": null}));
    assert_eq!(rule("cis-client-ca")["needs"], "--profile cis");
    assert_eq!(rule("cis-client-ca")["supersedes"], json!(["no-client-ca"]));
    assert!(repo.run("explain cgroupRoot").stdout.contains("Only on Linux"));
}

#[test]
fn settings_are_explained_with_their_history() {
    let repo = Repo::new();
    assert_cmd_snapshot!("field", repo.command("explain evictionHard"));
    assert_cmd_snapshot!("flag", repo.command("explain --container-runtime"));
    assert_cmd_snapshot!("gate", repo.command("explain podsecurity"));
    repo.run("explain clusterDSN").assert_fails_with("did you mean `clusterDNS`?");
}

#[test]
fn installers_names_are_explained() {
    let repo = Repo::new();
    assert_cmd_snapshot!("variable", repo.command("explain kubelet_max_pods"));
    let explained = |name: &str| repo.run(&format!("explain {name}")).stdout;
    assert!(
        explained("kube_reserved").starts_with("kube_reserved (Kubespray from 2.21)\n\nA switch")
    );
    assert!(explained("kube-reserved").starts_with("--kube-reserved (flag)"));
    assert!(
        explained("kube_master_ephemeral_storage_reserved")
            .contains("Sets ephemeral-storage in kubeReserved")
    );
    assert!(explained("volumePluginDirectory").contains("--volume-plugin-dir (flag)"));
    repo.run("explain kubelet_max_pod").assert_fails_with("did you mean `kubelet_max_pods`?");
}

#[test]
fn the_schema_follows_the_release_and_the_os() {
    let fields =
        |options: &str| Repo::new().run(&format!("schema {options}")).json()["properties"].take();
    let (old, new, windows) =
        (fields("-k 1.26"), fields("-k 1.34"), fields("-k 1.29 --os windows"));
    assert!(
        old["containerRuntimeEndpoint"].is_null() && new["containerRuntimeEndpoint"].is_object()
    );
    assert_eq!(
        (&old["kubeAPIQPS"]["default"], &new["kubeAPIQPS"]["default"]),
        (&json!(5), &json!(50))
    );
    assert_eq!(new["featureGates"]["properties"]["NodeSwap"]["const"], true);
    assert_eq!(windows["cgroupsPerQOS"]["enum"], json!([false, null]));
    assert!(new["cgroupsPerQOS"]["enum"].is_null());
    assert!(
        new["userNamespaces"].is_object()
            && fields("-k 1.34 --os windows")["userNamespaces"].is_null()
    );
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let repo = Repo::new();
    assert!(repo.run("completions zsh").stdout.contains("--kubernetes-version"));
    assert!(repo.run("man").stdout.contains(r"\-\-fail\-on"));
    repo.run("man --into .");
    assert!(repo.read("kubelet-lint-upgrade.1").contains(r"\-\-to"));
}
