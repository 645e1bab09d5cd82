//! Reviewing a change: `diff --base`, consequences, plans, `--nodes`, and what code hosts are told.

use std::process::Command;

use serde_json::{Value, json};

use crate::diff::{brief, configs, diff};
use crate::fleet::{edit, fleet};
use crate::repo::{FORMATS, NONE, Outcome, Repo, config};

const PLAN: &str = "-k 1.33 samples/plan/plan.json";

pub fn git(repo: &Repo, args: &str) {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    command.args(args.split(' ')).current_dir(repo.path("."));
    let outcome = Outcome::of(command.env("GIT_CONFIG_GLOBAL", repo.path("none")));
    assert_eq!(outcome.status, 0, "{args}: {}", outcome.stderr);
}

fn commit(repo: &Repo) {
    git(repo, "add --all --force");
    git(repo, "commit --allow-empty -m change");
}

pub fn committed(repo: Repo) -> Repo {
    git(&repo, "init -b main");
    commit(&repo);
    repo
}

fn values(repo: &Repo, args: &str) -> Vec<String> {
    brief(&diff(repo, args).1["changes"], &["field", "old", "new", "nodes"])
}

#[test]
fn a_branch_is_compared_with_its_merge_base_from_any_folder() {
    let repo = Repo::new().with("a/k.yaml", config("maxPods: 50\n")).with("b/k.yaml", config(""));
    let repo = committed(repo.with(".gitignore", "a\n").with(".gitattributes", "* filter=x\n"));
    git(&repo, "branch topic");
    repo.write("b/k.yaml", config("maxPods: 7\n"));
    commit(&repo);
    git(&repo, "switch topic");
    git(&repo, "config filter.x.smudge false");
    git(&repo, "config filter.x.required true");
    assert_eq!(diff(&repo, "--base main").0, 0);
    repo.write("a/k.yaml", config("maxPods: 60\n"));
    repo.write("c/k.yaml", config(""));
    assert_eq!(values(&repo, "--base main"), ["maxPods 50 60 [a/k.yaml]"]);
    assert_eq!(values(&repo, "--base main a/k.yaml"), ["maxPods 50 60 [a/k.yaml]"]);
    assert_eq!(diff(&repo, "--base main c").1["added"], json!(["c/k.yaml"]));
    let mut inside = repo.command("diff --base main --format json");
    let report = Outcome::of(inside.current_dir(repo.path("a"))).json();
    assert_eq!(brief(&report["changes"], &["new", "file"]), ["60 k.yaml"]);
    std::fs::remove_dir_all(repo.path("b")).unwrap();
    assert_eq!(diff(&repo, "--base main b").1["removed"], json!(["b/k.yaml"]));
    repo.run("diff --base main d").assert_fails_with("no such file");
}

#[test]
fn a_file_that_an_option_names_is_read_at_the_base_too() {
    let repo = committed(Repo::of("").with("own.yml", "kubernetes-version: 1.30\n"));
    repo.write("own.yml", "kubernetes-version: 1.31\n");
    let (_, report) = diff(&repo, "--base HEAD --settings own.yml");
    assert_eq!(brief(&report["kubernetes"], &["old", "new"]), ["1.30 1.31"]);
}

#[test]
fn a_base_that_cannot_be_read_says_what_to_do() {
    let repo = Repo::of("");
    repo.run("diff --base main").assert_fails_with("needs a git repository");
    let repo = committed(repo);
    commit(&repo);
    repo.run("diff --base mian").assert_fails_with("git knows no revision `mian`");
    Outcome::of(repo.command("diff --base main").env("PATH", repo.path("none")))
        .assert_fails_with("cannot run git");
    git(&repo, "clone --no-local --depth 1 . shallow");
    Outcome::of(repo.command("diff --base HEAD^").current_dir(repo.path("shallow")))
        .assert_fails_with("git fetch --unshallow");
}

#[test]
fn environments_are_never_mixed() {
    let repo = fleet(&["old/", "new/"]);
    edit(&repo, "new/platform/envs/staging/main.tf", "1Gi", "2Gi");
    let expected = ["kubeReserved.memory 1Gi 2Gi [apps (platform/envs/staging)]"];
    assert_eq!(values(&repo, "old new"), expected);
    std::fs::rename(repo.path("new/platform/envs/prod"), repo.path("new/platform/envs/qa"))
        .unwrap();
    let (_, report) = diff(&repo, "old/platform new/platform");
    assert_eq!(report["added"], json!(["apps (envs/qa)"]));
    assert_eq!(report["removed"], json!(["apps (envs/prod)"]));
    assert_eq!(brief(&report["changes"], &["environments"]), ["[envs/staging]"]);
}

/// A root module with a config that has this line, and five environments that set nothing of it.
fn terraform(setting: &str) -> Repo {
    let module = format!(
        "variable \"name\" {{}}\nvariable \"pods\" {{ default = 50 }}\n\
         resource \"local_file\" \"config\" {{\n  filename = var.name\n  content = <<EOT\n{}EOT\n}}\n",
        config(setting)
    );
    let with_values = |repo: Repo, name| repo.with(&format!("{name}.tfvars"), "name = \"a\"\n");
    ["a", "b", "c", "d", "e"].into_iter().fold(Repo::new().with("main.tf", module), with_values)
}

#[test]
fn an_environment_that_parts_from_its_equals_is_changed_and_not_added() {
    for name in ["a", "e"] {
        let repo = committed(terraform("maxPods: ${var.pods}\n"));
        repo.write(&format!("{name}.tfvars"), "name = \"a\"\npods = 60\n");
        let (_, report) = diff(&repo, "--base HEAD");
        assert_eq!(brief(&report["changes"], &["new", "environments"]), [format!("60 [{name}]")]);
        assert_eq!((&report["added"], &report["removed"]), (&json!([]), &json!([])), "{name}");
    }
}

#[test]
fn a_changed_input_of_an_unknown_value_is_a_change() {
    let repo = committed(terraform("maxPods: ${var.pods * data.limits.own.factor}\n"));
    assert_eq!(diff(&repo, "--base HEAD").0, 0);
    edit(&repo, "main.tf", "50", "60");
    let (status, report) = diff(&repo, "--base HEAD");
    assert_eq!(status, 1);
    assert!(brief(&report["unknown"], &["field", "changed"]).contains(&"maxPods true".into()));
}

#[test]
fn so_is_one_of_a_chart_or_a_role() {
    let chart = Repo::new().with("Chart.yaml", "apiVersion: v2\nname: a\nversion: 0.1.0\n").with(
        "templates/k.yaml",
        config("maxPods: {{ lookup \"v1\" \"Pod\" .Values.own \"\" | len }}\n"),
    );
    let role = Repo::new()
        .with("hosts.ini", "[nodes]\nw1\n")
        .with("site.yml", "- hosts: all\n  roles: [k]\n")
        .with(
            "roles/k/tasks/main.yml",
            "- template: {src: k.j2, dest: /var/lib/kubelet/config.yaml}\n",
        )
        .with("roles/k/templates/k.j2", config("maxPods: {{ own * ansible_processor_vcpus }}\n"));
    for (repo, inputs) in [(chart, "values.yaml"), (role, "group_vars/all.yml")] {
        let repo = committed(repo.with(inputs, "other: 1\nown: 2\n"));
        repo.write(inputs, "other: 3\nown: 2\n");
        assert_eq!(diff(&repo, "--base HEAD").0, 0, "{inputs}");
        repo.write(inputs, "other: 1\nown: 3\n");
        assert_eq!(diff(&repo, "--base HEAD").0, 1, "{inputs}");
    }
}

#[test]
fn a_change_says_what_it_does_to_a_running_node() {
    let cpus = |list| format!("cpuManagerPolicy: static\nreservedSystemCPUs: '{list}'\n");
    let eviction = |share| format!("evictionHard: {{memory.available: {share}}}\n");
    for (old, new, expected) in [
        ("", "cpuManagerPolicy: static\n", "delete `/var/lib/kubelet/cpu_manager_state`"),
        ("memoryManagerPolicy: Static\n", "", "memory_manager_state"),
        (&cpus("0"), &cpus("1"), "if a pod holds a newly reserved CPU"),
        ("", "cgroupDriver: systemd\n", "drain the node first"),
        ("failSwapOn: false\n", "", "exits on a machine that has swap on"),
        ("kubeReserved: {cpu: '1'}\n", "kubeReserved: {cpu: 250m}\n", "cpu grows by 750m"),
        (&eviction("0%"), &eviction("25%"), "memory shrinks by 4Gi"),
        ("", "maxPods: 58\n", "52 fewer pods fit"),
        ("", "clusterDomain: k8s.local\n", "keep their old DNS settings"),
        ("", "registerWithTaints: [{key: a, effect: NoSchedule}]\n", "only new nodes"),
    ] {
        let (_, report) = diff(&configs(old, new), "-k 1.34 --node memory=16Gi old.yaml new.yaml");
        let consequence = report["changes"][0]["consequence"].as_str().unwrap_or_default();
        assert!(consequence.contains(expected), "{new}: {consequence}");
    }
    let (_, report) = diff(&configs("", "syncFrequency: 2m\n"), "old.yaml new.yaml");
    assert_eq!(report["changes"][0].get("consequence"), Some(&Value::Null));
}

#[test]
fn only_a_warning_that_is_new_and_not_hidden_fails_the_change() {
    let warnings = |old, new| {
        let (status, report) = diff(&configs(old, new), "-k 1.34 old.yaml new.yaml");
        (status, brief(&report["warnings"], &["rule", "line"]))
    };
    assert_eq!(warnings("", "maxPod: 5\n"), (1, vec!["unknown-field 3".into()]));
    assert_eq!(warnings("maxPod: 5\n", "\nmaxPod: 5\n"), (0, vec![]));
    assert_eq!(warnings("", "maxPod: 5 # kubelet-lint: ignore[unknown-field]\n"), (0, vec![]));
}

#[test]
fn a_folder_without_nodes_gets_only_its_error() {
    let outcome = Repo::new().run("diff");
    outcome.assert_fails_with("nothing to check");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn a_plan_is_judged_by_its_planned_values_and_keeps_its_secrets() {
    let repo = fleet(&[""]);
    let findings = repo.json(&format!("--no-settings {PLAN}"))["findings"].take();
    let mut found = brief(&findings, &["severity", "rule", "nodes"]);
    assert!(found.contains(&"info unresolved-value [terraform_data.late]".into()), "{found:?}");
    found.retain(|finding| !finding.starts_with("info"));
    assert_eq!(found, ["error unknown-choice [terraform_data.secret]"]);
    let (status, report) = diff(&repo, PLAN);
    assert_eq!((status, &report["removed"]), (1, &json!([])));
    let unknown = brief(&report["unknown"], &["field", "changed", "nodes"]);
    assert!(unknown.contains(&"cpuManagerPolicy true [terraform_data.late]".into()), "{unknown:?}");
    for command in ["check", "diff", "effective", "check --format sarif", "diff --format json"] {
        let Outcome { stdout, stderr, .. } = repo.run(&format!("{command} {PLAN}"));
        assert!(stdout.contains("cpuManagerPolicy"), "{command}: {stdout}");
        assert!(!stdout.contains("hunter") && !stderr.contains("hunter"), "{command}: {stdout}");
    }
}

/// The values are `hunter2` and 7391 before the plan, and `hunter3` and 7393 after it.
#[test]
fn no_command_shows_a_sensitive_value_or_what_follows_from_it() {
    let repo = Repo::new()
        .with("plan.json", include_str!("../../fixtures/sensitive-plan/plan.json"))
        .with("w1.log", "E0102 10:00:00.000000 1 run.go:72] \"command failed\" err=\"failed to parse kubelet flag: unknown flag: --network-plugin\"\n")
        .with(".kubelet-lint.yaml", "node: cpu=2,memory=8Gi\nprofile: cis\nrequire: {maxPods: {max: 9}}\n");
    let findings = [&FORMATS[..], &["markdown"]].concat();
    let commands: [(_, &[_]); 10] = [
        ("check --verbose --min-severity info", &findings),
        ("check --diff --unsafe-fixes", &["human"]),
        ("upgrade --to 1.37 --min-severity info", &findings),
        ("diff", &["human", "json", "markdown"]),
        ("diff .", &["human", "json", "markdown"]),
        ("effective", &["json"]),
        ("effective --all", &["human"]),
        ("allocatable --platform eks --pod memory=1Mi", &["human", "json"]),
        ("migrate --host *.object", &["human", "json"]),
        ("why w1.log", &["human", "json"]),
    ];
    // The values, their start in base64, the memory that they leave, and the sum of the reservations.
    let secrets = ["hunter", "7391", "7393", "IyBodW50", "IyEv", "699Mi", "7.22", "16.2"];
    for (command, formats) in commands {
        for format in formats {
            let plan = if command == "diff ." { "" } else { "plan.json" };
            let args = format!("{command} -k 1.33 --format {format} {plan}");
            let Outcome { stdout, stderr, .. } = repo.run(&args);
            let said = stdout + &stderr;
            let ran = ["terraform_data.", "plan.json", "Would fix 0", "as sensitive"];
            assert!(ran.iter().any(|word| said.contains(word)), "{args}: {said}");
            assert_eq!(
                secrets.iter().find(|secret| said.contains(**secret)),
                None,
                "{args}: {said}"
            );
        }
    }
    let amounts = repo.run("allocatable -k 1.33 --format json --host *.amounts plan.json").json();
    assert_eq!(amounts["nodes"][0]["allocatable"]["memory_bytes"], Value::Null);
    let shown = repo.run("-k 1.33 --format short plan.json").stdout;
    for kept in
        ["`--network-plugin` was removed in 1.24", "`system` is not a value of `cgroupDriver`"]
    {
        assert!(shown.contains(kept), "{shown}");
    }
}

#[test]
fn a_plan_gives_its_clusters_version_and_a_providers_zeros_are_unset() {
    let resource = |kind: &str, values| json!({"address": format!("module.a.{kind}.b"), "mode": "managed", "type": kind, "values": values});
    let settings = json!([{"cpu_manager_policy": "", "pod_pids_limit": 0, "cpu_cfs_quota": true}]);
    let resources = [
        resource("google_container_cluster", json!({"min_master_version": "1.31.2-gke.1"})),
        resource(
            "google_container_node_pool",
            json!({"node_config": [{"kubelet_config": settings}]}),
        ),
    ];
    let modules = json!({"root_module": {"child_modules": [{"resources": resources}]}});
    let plan = json!({"format_version": "1.2", "planned_values": modules});
    let repo = Repo::new().with("plan.json", plan.to_string());
    assert_eq!(repo.findings(""), NONE);
    let nodes = brief(&repo.json("")["nodes"], &["name", "kubernetes"]);
    assert_eq!(nodes, ["module.a.google_container_node_pool.b 1.31"]);
    assert_eq!(
        diff(&repo, "plan.json").1["added"],
        json!(["module.a.google_container_node_pool.b"])
    );
}

fn machine(name: &str, version: &str, os: &str, memory: &str) -> Value {
    json!({"kind": "Node", "metadata": {"name": name}, "spec": {"providerID": format!("x://{name}")},
        "status": {"capacity": {"cpu": "4", "memory": memory, "pods": "110"},
            "nodeInfo": {"kubeletVersion": version, "operatingSystem": os}}})
}

#[test]
fn machines_give_their_version_os_and_size() {
    let machines =
        [machine("a", "v1.30.4+k3s1", "linux", "2Gi"), machine("b", "v1.33.1", "windows", "16Gi")];
    let repo = Repo::of("kubeReserved: {memory: 4Gi}\n")
        .with("nodes.json", json!({"items": machines}).to_string());
    let report = repo.json("--nodes nodes.json config.yaml");
    let nodes = brief(&report["nodes"], &["name", "kubernetes", "os"]);
    assert_eq!(nodes, ["a 1.30 linux", "b 1.33 windows"]);
    let findings = brief(&report["findings"], &["severity", "field", "nodes"]);
    assert!(findings.contains(&"error kubeReserved [a]".into()), "{findings:?}");
    let told = repo.json("--nodes nodes.json -k 1.34 config.yaml");
    assert_eq!(brief(&told["nodes"], &["kubernetes"]), ["1.34", "1.34"]);
    assert!(repo.run("--nodes nodes.json").stderr.contains("stands for a, b"));
    repo.run("--nodes config.yaml").assert_fails_with("kubectl get nodes -o json");
}

#[test]
fn dumps_in_a_row_are_each_compared_with_their_host_or_pool() {
    let dump = |name, pods| json!({"kubeletconfig": {"maxPods": pods, "providerID": format!("x://{name}")}});
    let machines =
        ["gpu1", "web1.example.com"].map(|name| machine(name, "v1.30.4", "linux", "8Gi"));
    let repo = fleet(&[""])
        .with("nodes.json", json!({"items": machines}).to_string())
        .with("row.json", format!("{}{}", dump("web1.example.com", 58), dump("gpu1", 58)));
    let pods = |args| {
        let mut changes = values(&repo, args);
        changes.retain(|change| change.starts_with("maxPods"));
        changes
    };
    let of_hosts = ["maxPods 100 58 [gpu1]", "maxPods 110 58 [web1.example.com]"];
    assert_eq!(pods("datacenter row.json --nodes nodes.json"), of_hosts);
    let of_pool = ["maxPods 29 58 [row.json (dump 1),row.json (dump 2)]"];
    assert_eq!(pods("cloud row.json --host legacy"), of_pool);
}

#[test]
fn an_upgrades_advice_works_and_has_a_markdown_form() {
    let shown = Repo::of("").run("upgrade -k 1.34 --to 1.35 --format markdown").stdout;
    assert!(
        shown.contains("`imagePullCredentialsVerificationPolicy` to \"NeverVerify\""),
        "{shown}"
    );
    assert!(shown.starts_with("### ") && shown.contains("`failCgroupV1` to false"), "{shown}");
    let shown = fleet(&[""]).run("upgrade --to 1.33 --format markdown cloud").stdout;
    assert!(shown.contains(r#"to {"DynamicResourceAllocation":false}"#), "{shown}");
    assert!(shown.find("**Errors**").unwrap() < shown.find("**Notes**").unwrap());
}

#[test]
fn code_hosts_get_the_same_report_from_any_folder() {
    let repo = Repo::new().with(".git/HEAD", "").with("nodes/k.yaml", config("maxPods: -1\n"));
    for format in ["gitlab", "sarif"] {
        let command = || repo.command(&format!("-k 1.34 --format {format}"));
        let from_top = Outcome::of(&mut command()).stdout;
        assert!(from_top.contains("\"nodes/k.yaml\""), "{format}");
        assert_eq!(Outcome::of(command().current_dir(repo.path("nodes"))).stdout, from_top);
        assert_eq!(Outcome::of(command().arg(repo.path("nodes"))).stdout, from_top);
    }
    let inside = Outcome::of(repo.command("--format github").current_dir(repo.path("nodes")));
    assert!(inside.stdout.starts_with("::error file=nodes/k.yaml,"), "{}", inside.stdout);
}

#[test]
fn nodes_that_lack_a_key_are_grouped() {
    let repo = Repo::new()
        .with("a.yaml", config("kubeReserved: {cpu: '1'}\n"))
        .with("b.yaml", config("kubeReserved: {cpu: '0', memory: 1Gi}\n"))
        .with("c.yaml", config(""));
    let fields = diff(&repo, ".").1["fields"].take();
    let groups = [0, 1].map(|at| brief(&fields[at]["values"], &["nodes"]));
    assert_eq!(groups, [["[b.yaml,c.yaml]", "[a.yaml]"], ["[a.yaml,c.yaml]", "[b.yaml]"]]);
}
