//! What installers make of the user's settings, and the words in which their faults are reported.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::fixtures::Fixture;
use crate::repo::{Repo, config};

const RULES: [&str; 3] = ["ignored-by-installer", "installer-schema", "refused-by-installer"];

#[test]
fn the_fixtures_give_these_messages() {
    let mut messages = BTreeSet::new();
    for fixture in Fixture::all() {
        let report = fixture.copy("").json(&format!("{} .", fixture.options.join(" ")));
        for finding in report["findings"].as_array().unwrap() {
            let [severity, rule, message, help] = ["severity", "rule", "message", "help"]
                .map(|key| finding[key].as_str().unwrap_or("-"));
            if RULES.contains(&rule) {
                messages.insert(format!("{severity} {rule}: {message}\n  help: {help}\n"));
            }
        }
    }
    insta::assert_snapshot!(String::from_iter(messages));
}

fn allocatable(name: &str, text: &str, size: &str) -> Value {
    let report = Repo::new()
        .with(name, text)
        .run(&format!("allocatable -k 1.34 --format json --node {size} ."));
    report.json()["nodes"][0]["allocatable"].clone()
}

fn effective(name: &str, text: &str) -> Value {
    Repo::new().with(name, text).run("effective -k 1.34 --format json .").json()["nodes"][0]["config"].clone()
}

const SIZE: &str = "cpu=4,memory=16Gi";

#[test]
fn hybrid_nodes_and_karpenter_for_azure_reserve_by_size() {
    let hybrid = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    \
                  config: {maxPods: 110}\n  hybrid: {ssm: {activationId: a}}\n";
    assert_eq!(allocatable("node.yaml", hybrid, SIZE)["memory_bytes"], 13212_i64 << 20);
    let class =
        "apiVersion: karpenter.azure.com/v1beta1\nkind: AKSNodeClass\nspec: {maxPods: 30}\n";
    assert_eq!(allocatable("class.yaml", class, SIZE)["memory_bytes"], 12972_i64 << 20);
}

#[test]
fn a_pool_has_its_own_pod_limit_and_a_managed_group_its_cap() {
    let pool = "resource \"google_container_node_pool\" \"dense\" {\n  max_pods_per_node = 200\n  \
                node_config {\n    kubelet_config { pod_pids_limit = 4096 }\n  }\n}\n";
    let dense = allocatable("pool.tf", pool, SIZE);
    assert_eq!([&dense["pods"], &dense["cpu_millis"]], [200, 3520]);
    let cluster = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n\
                   managedNodeGroups: [{name: big, labels: {a: b}}]\n";
    for (cores, pods) in [(16, 110), (32, 234)] {
        let size = format!("cpu={cores},memory=64Gi,enis=8,ips-per-eni=30");
        assert_eq!(allocatable("cluster.yaml", cluster, &size)["pods"], pods);
    }
}

#[test]
fn effective_has_what_the_installer_renders() {
    let module = "module \"gke\" {\n  source = \"terraform-google-modules/kubernetes-engine/google\"\n  \
                  node_pools = [{ name = \"web\", pod_pids_limit = 4096 }]\n}\n";
    assert_eq!(effective("gke.tf", module)["cpuManagerPolicy"], "static");
    let aks = effective("linuxkubeletconfig.json", r#"{"containerLogMaxSizeMB": 20}"#);
    assert_eq!(aks["containerLogMaxSize"], "20M");
    let class = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec:\n  amiFamily: Bottlerocket\n  \
                 kubelet: {clusterDNS: [169.254.20.10, 10.100.0.10]}\n";
    assert_eq!(effective("class.yaml", class)["clusterDNS"], serde_json::json!(["169.254.20.10"]));
}

#[test]
fn a_join_files_config_is_lost_unless_init_has_the_same() {
    let file = |kind: &str, pods: u8| {
        let kubelet = config(&format!("maxPods: {pods}\n"));
        format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: {kind}\n---\n{kubelet}")
    };
    for (pods, severity) in [(50, "info"), (60, "warning")] {
        let repo = Repo::new()
            .with("init.yaml", file("InitConfiguration", 50))
            .with("join.yaml", file("JoinConfiguration", pods));
        let report = repo.json("-k 1.34 .");
        let findings = report["findings"].as_array().unwrap();
        let of_join = findings.iter().filter(|finding| finding["file"] == "join.yaml");
        assert_eq!(Vec::from_iter(of_join.map(|finding| &finding["severity"])), [severity]);
    }
}

#[test]
fn linux_is_assumed_only_where_the_installer_has_another_os() {
    let says_so = |name: &str, text: &str| {
        let outcome = Repo::new().with(name, text).run("-k 1.34 .");
        assert!(outcome.stdout.contains("error["), "{}", outcome.stdout);
        (outcome.stdout + &outcome.stderr).contains("Linux was assumed")
    };
    assert!(says_so("config.yaml", &config("cpuManagerPolicy: x\n")));
    let talos = "machine:\n  kubelet:\n    extraConfig: {cpuManagerPolicy: x}\n";
    assert!(!says_so("patch.yaml", talos));
}

#[test]
fn rke_has_the_keys_for_windows_on_linux_too() {
    let cluster = "services:\n  kubelet:\n    extra_args: {}\n    win_extra_args: {}\n";
    let found = crate::repo::Repo::new().with("cluster.yml", cluster).findings("-k 1.28");
    assert_eq!(found, crate::repo::NONE);
}

#[test]
fn what_a_service_takes_gives_no_fault() {
    for (name, text) in [
        (
            "gke.yaml",
            "linuxConfig: {}\nkubeletConfig: {containerLogMaxWorkers: 2, reservedSystemCpus: '0'}\n",
        ),
        (
            "aks.json",
            r#"{"podMaxPids": 4096, "allowedUnsafeSysctls": ["[variables('a')]"], "kubeReserved": {"memoryMB": 900}, "hardEvictionThreshold": {}}"#,
        ),
        ("user-data.toml", "[settings.kubernetes]\nmax-pods = 50\nfail-cgroup-v1 = false\n"),
    ] {
        let report = Repo::new().with(name, text).json("-k 1.35 .");
        assert_eq!(report["nodes"].as_array().unwrap().len(), 1, "{name}");
        assert_eq!(
            [&report["summary"]["errors"], &report["summary"]["warnings"]],
            [0, 0],
            "{report}"
        );
    }
}

#[test]
fn openshift_passes_on_reserved_pids_once_it_has_a_drop_in() {
    let text = "apiVersion: machineconfiguration.openshift.io/v1\nkind: KubeletConfig\n\
                spec:\n  kubeletConfig:\n    systemReserved: {pid: '1000'}\n";
    let is_lost = |options| {
        let found = Repo::new().with("a.yaml", text).findings(options);
        found.contains(&"a.yaml:5 warning ignored-by-installer".to_owned())
    };
    assert_eq!(["-k 1.35", "-k 1.36"].map(is_lost), [true, false]);
}

#[test]
fn kops_gives_pods_the_address_of_a_node_local_cache() {
    let text = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  \
                kubeDNS: {nodeLocalDNS: {enabled: true}}\n";
    assert_eq!(effective("cluster.yaml", text)["clusterDNS"][0], "169.254.20.10");
}

#[test]
fn a_key_of_the_installers_among_the_kubelets_belongs_one_level_up() {
    for text in [
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {config: {flags: [--v=2]}}}\n",
        "machine: {kubelet: {extraConfig: {extraArgs: {v: '2'}}}}\n",
    ] {
        let report = Repo::new().with("a.yaml", text).json("-k 1.34 .");
        let help = report["findings"][0]["help"].as_str().unwrap();
        assert!(help.starts_with("move it one level up"), "{help}");
    }
}

#[test]
fn a_registrars_socket_tells_the_folder_that_its_driver_uses() {
    let pod = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - args:\n    \
               - --kubelet-registration-path=/var/lib/kubelet/plugins/disk/csi.sock\n";
    let repo = Repo::new()
        .with("config.yaml", "kubelet-arg: [root-dir=/data/kubelet]\n")
        .with("csi.yaml", pod);
    assert_eq!(repo.findings("-k 1.34"), ["csi.yaml:6 warning driver-folder-mismatch"]);
}
