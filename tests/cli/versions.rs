//! The version that a repository states is taken, and a guess is no error.

use crate::repo::{Repo, config};

const NODE: &str = "nodes/a/kubelet.yaml";

/// The version of a lone config among some files, and where it is stated.
fn taken(files: &[(&str, &str)]) -> String {
    let repo = files
        .iter()
        .fold(Repo::new().with(NODE, config("")), |repo, (name, text)| repo.with(name, text));
    let node = repo.json(NODE)["nodes"][0].take();
    match &node["version_source"] {
        serde_json::Value::Null => "assumed".into(),
        source => {
            format!("{} {}:{}", node["kubernetes"], source["file"], source["line"]).replace('"', "")
        }
    }
}

#[test]
fn a_terraform_default_gives_way_to_a_tfvars_file() {
    let default =
        ("variables.tf", "variable \"eks_version\" {\n  default = \"1.29\" // pinned\n}\n");
    assert_eq!(taken(&[default]), "1.29 variables.tf:2");
    let given = ("terraform.tfvars", "eks_version = \"1.31\"\n");
    assert_eq!(taken(&[default, given]), "1.31 terraform.tfvars:1");
}

#[test]
fn a_role_takes_ansibles_variables_where_a_script_disagrees() {
    let variables = ("group_vars/all.yml", "kubernetes_version: 1.34.1\n");
    let script = ("by-hand/setup.sh", "K8S_VERSION=1.27.2\n");
    assert_eq!(taken(&[variables, script]), "1.34 group_vars/all.yml:1");
    assert_eq!(taken(&[variables, ("vars/a.yml", "kubelet_version: 1.24.2\n")]), "assumed");
}

#[test]
fn the_nearest_wins_and_those_that_disagree_give_none() {
    let top = ("Makefile", "KUBERNETES_VERSION := 1.30.2\n");
    assert_eq!(taken(&[top]), "1.30 Makefile:1");
    assert_eq!(taken(&[top, ("nodes/env.sh", "K8S_VERSION=1.28\n")]), "1.28 nodes/env.sh:1");
    assert_eq!(taken(&[top, ("env.sh", "K8S_VERSION=1.28\n")]), "assumed");
}

#[test]
fn a_default_in_a_terraform_type_counts() {
    let text = "variable \"eks\" {\n  type = object({\n    k8s_version = optional(string, \"1.31\")\n  })\n}\n";
    assert_eq!(taken(&[("variables.tf", text)]), "1.31 variables.tf:3");
}

#[test]
fn a_version_is_found_as_people_write_it() {
    for (name, text) in [
        ("vars.yml", "kube_version: 1.30.5"),
        ("vars.yml", "kubernetes:\n  # pinned\n  version: v1.30.2"),
        ("vars.yml", "software: {calico: 3.26.0, kubernetes: 1.30.0-*}"),
        ("vars.yml", "release: &v v1.30.4+k3s1"),
        ("vars.yml", "url: \"{{ kubernetes_version | default('v1.30.0') }}\""),
        ("vars.yml", "kube_version: \"{{ lookup('env', 'V') | default('1.30', true) }}\""),
        ("vars.json", "{\"cluster\": {\"kubernetesVersion\": \"1.30\"}}"),
        ("common.yaml", "rke2::version: \"1.30.9~rke2r1\""),
        ("tasks.yml", "- shell: apt-get install -y kubelet=1.30.3-00"),
        ("up.sh", "K8S_VERSION=\"${K8S_VERSION:-1.30}\""),
        ("up.sh", "K8sVersion=${2:-1.30.2}"),
        ("up.sh", "V=1.30.1\napt-get install kubelet=$V"),
        ("up.sh", "kubeadm init --kubernetes-version v1.30.1"),
        ("up.sh", "curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=v1.30.1+k3s1 sh -"),
        ("up.sh", "curl -LO https://dl.k8s.io/release/v1.30.17/bin/linux/amd64/kubelet"),
        ("up.sh", "echo 'deb https://pkgs.k8s.io/core:/stable:/v1.30/deb/ /' | tee k.list"),
        ("Makefile", "KUBERNETES_VERSION ?= v1.30.1"),
        ("Dockerfile", "FROM debian\nARG K8S_VERSION=1.30.1"),
        ("hosts.ini", "[all:vars]\nkube_version=\"1.30.1\""),
        ("hosts.ini.sample", "[all:vars]\nRKE2_VERSION=v1.30.9+rke2r1"),
        ("main.tf", "resource \"aws_eks_cluster\" \"a\" {\n  version = \"1.30\"\n}"),
        ("main.tf", "locals {\n  cluster_version = { blue = \"1.30\", green = \"1.30\" }\n}"),
    ] {
        let taken = taken(&[(name, &format!("{text}\n"))]);
        assert!(taken.starts_with(&format!("1.30 {name}:")), "{text}: {taken}");
    }
}

#[test]
fn comments_code_prose_and_tools_give_no_version() {
    for (name, text) in [
        ("vars.yml", "# kube_version: 1.30.5\na: 1"),
        ("vars.yml", "cilium:\n  version: 1.17.1\ncontainerd: v1.7.23-k3s2"),
        ("vars.yml", "kube_node: 1.20.3.4\nkube_version: \">= 1.21\""),
        ("vars.yml", "cilium_version: \"{{ pinned | default('1.17.1') }}\""),
        ("docs.yaml", "render:\n  kubernetesVersion: \"1.25\""),
        ("policy.yaml", "spec:\n  annotations:\n    kubernetes-version: \"1.23\""),
        ("Chart.yaml", "name: a\nkubeVersion: 1.21.0"),
        ("ci.yml", "env:\n  K8S_VERSION: 1.30.1\njobs: {}"),
        ("verify.yml", "- assert:\n    that:\n      - out != \"v1.25.4+k3s1\""),
        ("board.json", "{\"value\": \"v1.25.4+k3s1\"}"),
        ("probe.go", "/*\nK8SVersion: 1.15\n*/\nvar K8sVersion = \"1.15\""),
        ("notes.md", "K8S_VERSION=1.30"),
        ("up.sh", "true # K8S_VERSION=1.30\necho K8S_VERSION=1.30"),
        ("up.sh", "if [ $K8S_VERSION = 1.24 ]; then true; fi"),
        ("up.sh", "kubeconform --kubernetes-version 1.24.0 ."),
        ("up.sh", "minikube start --kubernetes-version=v1.24.2"),
        ("up.sh", "curl -LO https://dl.k8s.io/release/v1.22.17/bin/linux/amd64/kubectl"),
        ("main.tf", "module \"eks\" {\n  version = \"1.30.0\"\n}"),
        ("main.tf", "provider \"kubernetes\" {\n  version = \"1.13.3\"\n}"),
    ] {
        assert_eq!(taken(&[(name, &format!("{text}\n"))]), "assumed", "{text}");
    }
}

#[test]
fn the_name_of_a_folder_changes_nothing() {
    for folder in ["tests", "examples", "deprecated", "clusters/prod", "kind", "other"] {
        let name = format!("{folder}/env.sh");
        assert_eq!(taken(&[(&name, "K8S_VERSION=1.28\n")]), format!("1.28 {name}:1"));
    }
}

const NEW_FLAG: &str = "echo 'KUBELET_EXTRA_ARGS=--fail-cgroupv1=false' > /etc/default/kubelet\n";

#[test]
fn only_a_version_that_is_tied_to_the_node_gives_an_error() {
    let tied = Repo::new().with("up.sh", format!("apt-get install kubelet=1.27.3-00\n{NEW_FLAG}"));
    let report = tied.json("--ignore deprecated-flags");
    assert_eq!(report["nodes"][0]["version_assumed"], false);
    assert_eq!(report["findings"][0]["severity"], "error");

    let near = Repo::new().with("up.sh", NEW_FLAG).with("Makefile", "\nK8S_VERSION := 1.27.3\n");
    let report = near.json("--ignore deprecated-flags");
    assert_eq!(report["nodes"][0]["version_assumed"], true);
    assert_eq!(report["nodes"][0]["version_source"]["line"], 2);
    assert_eq!(report["findings"][0]["severity"], "warning");
    let message = report["findings"][0]["message"].as_str().unwrap();
    assert!(message.starts_with("if the node runs 1.27, as Makefile:2 says: "), "{message}");
}

#[test]
fn a_near_version_leaves_other_errors_alone_and_makes_no_safe_fix() {
    let text = config("maxPods: -1\nfeatureGates:\n  CPUManager: true\n");
    let repo = Repo::new().with("kubelet.yaml", &text).with("env.sh", "K8S_VERSION=1.34\n");
    let expected = ["kubelet.yaml:3 error out-of-range", "kubelet.yaml:5 warning removed-gate"];
    assert_eq!(repo.findings(""), expected);
    repo.json("--fix");
    assert_eq!(repo.read("kubelet.yaml"), text);
}

#[test]
fn openshift_has_numbers_of_its_own() {
    let repo = Repo::new().with(
        "kubelet.yaml",
        "apiVersion: machineconfiguration.openshift.io/v1\nkind: KubeletConfig\n\
         spec:\n  kubeletConfig:\n    maxPods: 100\n",
    );
    assert_eq!(repo.json("-k 4.19")["nodes"][0]["kubernetes"], "1.32");
    let version =
        "apiVersion: config.openshift.io/v1\nkind: ClusterVersion\nspec:\n  channel: eus-4.18\n";
    repo.write("cluster/version.yaml", version);
    assert_eq!(repo.json("")["nodes"][0]["kubernetes"], "1.31");
}

#[test]
fn a_default_gives_way_to_a_value_of_its_name() {
    let default = ("nodes/defaults/main.yml", "kube_version: 1.24.0\n");
    let given = ("inventory/group_vars/all.yml", "kube_version: 1.32.1\n");
    assert_eq!(taken(&[default, given]), "1.32 inventory/group_vars/all.yml:1");
}

#[test]
fn another_installers_version_is_not_taken() {
    let talos = "machine:\n  kubelet:\n    extraArgs:\n      max-pods: 50\n";
    let eks = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n\
        spec:\n  kubelet:\n    config:\n      maxPods: 50\n";
    for (version, node, is_taken) in [
        ("k3s_version: v1.24.1+k3s1", talos, false),
        ("kubernetes_version: v1.24.1", talos, true),
        ("kubernetes_version: v1.24.1", eks, false),
        ("eks_version: '1.24'", eks, true),
    ] {
        let repo = Repo::new().with("a/vars.yaml", version).with("b/node.yaml", node);
        let source = repo.json("")["nodes"][0]["version_source"].take();
        assert_eq!(!source.is_null(), is_taken, "{version}");
    }
}

#[test]
fn a_template_for_each_api_version_is_not_all_of_one_version() {
    let join = |api| format!("apiVersion: kubeadm.k8s.io/{api}\nkind: JoinConfiguration\n");
    let repo = Repo::new().with("vars.yml", "kube_version: 1.32.0\n");
    ["v1beta2", "v1beta3", "v1beta4"]
        .iter()
        .for_each(|api| repo.write(&format!("join.{api}.yaml"), join(api)));
    let nodes = repo.json("")["nodes"].take();
    let assumed: Vec<_> =
        nodes.as_array().unwrap().iter().map(|node| node["version_source"].is_null()).collect();
    assert_eq!(assumed, [true, true, false]);
}

fn guessed(flags: &str) -> Vec<String> {
    let repo = Repo::new().with("kubelet.env", format!("KUBELET_EXTRA_ARGS=\"{flags}\"\n"));
    let findings = repo.json("--ignore deprecated-flags")["findings"].take();
    let describe = |finding: &serde_json::Value| {
        format!("{} {} {}", finding["severity"], finding["message"], finding["help"])
    };
    findings.as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn with_an_assumed_version_only_what_no_release_accepts_is_an_error() {
    for flags in [
        "--max-pods=ten",
        "--no-such-flag",
        "--feature-gates=NoSuchGate=true",
        "--topology-manager-scope=x",
    ] {
        assert!(guessed(flags)[0].starts_with("\"error\""), "{flags}");
    }
    let [finding, _] = &guessed("--cni-bin-dir=/opt/cni --cni-conf-dir=/etc/cni")[..] else {
        panic!("not a finding for each flag")
    };
    assert!(finding.starts_with("\"warning\" \"unless the node runs 1.23 or older: "), "{finding}");
    assert!(finding.contains("1.24") && finding.contains("with -k"), "{finding}");
    assert!(
        guessed("--pod-infra-container-image=pause:3")[0]
            .starts_with("\"info\" \"unless the node is older")
    );
}

#[test]
fn a_version_is_a_default_only_where_ansible_takes_it_for_one() {
    let cluster = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: a, version: '1.30'}\n\
        nodeGroups:\n- name: a\n  kubeletExtraConfig: {maxPods: 50}\n";
    let script = "#!/bin/sh\nKUBERNETES_VERSION=1.30.1\nkubelet --max-pods=50\n";
    for (name, text) in [("defaults/cluster.yaml", cluster), ("defaults/start.sh", script)] {
        let report = Repo::new().with(name, text).json("");
        assert_eq!(report["nodes"][0]["version_assumed"], false, "{name}");
    }
}
