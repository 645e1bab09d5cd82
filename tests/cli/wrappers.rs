//! Any payload is found in any wrapper, and in any two, at its place in the user's file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::repo::Repo;

/// Each has one fault, on the line with `-77`, and a path on the node.
const PAYLOADS: [(&str, &str); 6] = [
    (
        "/var/lib/kubelet/config.yaml",
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: -77\n",
    ),
    (
        "/etc/kubeadm.yaml",
        "apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  \
         kubeletExtraArgs:\n    max-pods: \"-77\"\n",
    ),
    (
        "/etc/eks/nodeadm.yaml",
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    config:\n      maxPods: -77\n",
    ),
    (
        "/etc/systemd/system/kubelet.service",
        "[Service]\nExecStart=/usr/bin/kubelet --max-pods=-77\n",
    ),
    ("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods=-77\n"),
    ("/etc/rancher/k3s/config.yaml", "kubelet-arg:\n- max-pods=-77\n"),
];

/// A file's name, and how it wraps text that goes to a path.
type Wrapper = (&'static str, fn(&str, &str) -> String);

const WRAPPERS: [Wrapper; 12] = [
    ("cloud-init.yaml", |path, text| {
        format!("#cloud-config\nwrite_files:\n- path: {path}\n  content: |\n{}", indented(text, 4))
    }),
    ("encoded.yaml", |path, text| {
        let blob = BASE64_STANDARD.encode(text);
        format!("#cloud-config\nwrite_files:\n- path: {path}\n  encoding: b64\n  content: {blob}\n")
    }),
    ("node.bu", |path, text| {
        let head = "variant: flatcar\nstorage:\n  files:";
        format!("{head}\n  - path: {path}\n    contents:\n      inline: |\n{}", indented(text, 8))
    }),
    ("user-data.txt", |_, text| {
        let mark = format!("B{}", text.len());
        let head = format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{mark}\"");
        let is_nodeadm = text.starts_with("apiVersion: node.eks.aws");
        let kind = if is_nodeadm { "application/node.eks.aws" } else { "text/plain" };
        format!("{head}\n\n--{mark}\nContent-Type: {kind}\n\n{text}\n--{mark}--\n")
    }),
    ("setup.sh", |path, text| {
        format!("#!/bin/sh\ncat > {path} <<'E{0}'\n{text}E{0}\n", text.len())
    }),
    ("built.sh", |path, text| {
        format!(
            "#!/bin/sh\nTEXT=$(cat <<'E{0}'\n{text}E{0}\n)\necho \"$TEXT\" | sudo tee {path}\n",
            text.len()
        )
    }),
    ("heredoc.tf", |_, text| {
        let text = indented(&text.replace("${", "$${"), 4);
        format!("resource \"a\" \"b\" {{\n  data = <<-E{0}\n{text}  E{0}\n}}\n", text.len())
    }),
    ("string.tf", |_, text| format!("locals {{\n  data = {text:?}\n}}\n")),
    ("configmap.yaml", |_, text| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  file: |\n{}",
            indented(text, 4)
        )
    }),
    ("tasks/main.yml", |path, text| {
        format!(
            "- name: Write it\n  ansible.builtin.copy:\n    dest: {path}\n    content: |\n{}",
            indented(text, 6)
        )
    }),
    ("vars/main.yml", |_, text| format!("node_file: |\n{}", indented(text, 2))),
    ("node.sls", |path, text| {
        format!("a:\n  file.managed:\n    - name: {path}\n    - contents: |\n{}", indented(text, 8))
    }),
];

fn indented(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}\n", "")).collect()
}

/// Each case is a project of its own, so that one run checks them all.
fn assert_each_is_found(cases: impl Iterator<Item = (&'static str, String)>) {
    let (repo, mut expected) = (Repo::new(), Vec::new());
    for (number, (name, text)) in cases.enumerate() {
        let name = format!("cases/{number:04}/{name}");
        let longest = text.lines().max_by_key(|line| line.len()).unwrap();
        let line = text.lines().position(|line| line.contains("-77"));
        let line = line.or_else(|| text.lines().position(|line| line == longest)).unwrap() + 1;
        expected.push((format!("{name}:{line} error out-of-range"), text.clone()));
        repo.write(&name, text);
        repo.write(&format!("cases/{number:04}/.git/HEAD"), "");
    }
    let mut found =
        repo.findings("-k 1.33 --ignore no-eviction-thresholds,open-kubelet-api,read-only-port");
    found.retain(|finding| !finding.contains(" info ") || finding.contains("unchecked"));
    let missed = expected.iter().filter(|(finding, _)| !found.contains(finding));
    let missed: Vec<_> = missed.map(|(finding, text)| format!("{finding}\n{text}")).collect();
    assert!(
        missed.is_empty(),
        "{} missed, such as\n{}",
        missed.len(),
        missed[..missed.len().min(4)].join("\n")
    );
    found.retain(|finding| !expected.iter().any(|(wanted, _)| wanted == finding));
    assert_eq!(found, crate::repo::NONE);
}

#[test]
fn each_payload_is_found_in_each_wrapper() {
    let wrap = |(name, wrap): Wrapper| PAYLOADS.map(|(path, text)| (name, wrap(path, text)));
    assert_each_is_found(WRAPPERS.into_iter().flat_map(wrap));
}

#[test]
fn each_payload_is_found_in_what_another_program_runs() {
    let runners: [Wrapper; 10] = [
        ("a.sh", |path, text| format!("sudo bash -c 'cat > {path} <<E\n{text}E'\n")),
        ("a.sh", |path, text| format!("docker exec a sh -c 'cat > {path}' <<E\n{text}E\n")),
        ("a.sh", |path, text| format!("echo '{text}' | ssh \"$NODE\" sudo tee {path}\n")),
        ("a.sh", |path, text| format!("cat <<E | ssh a 'cat > {path}'\n{text}E\n")),
        ("a.sh", |path, text| format!("cat <<E | sudo dd of={path}\n{text}E\n")),
        ("node.dockerfile", |path, text| format!("FROM a\nRUN cat <<E > {path}\n{text}E\n")),
        ("Dockerfile", |path, text| format!("FROM a\nRUN cat <<E > {path}\n{text}E\nCMD a\n")),
        ("Makefile", |path, text| format!("up:\n\t@printf {text:?} > {path}\n")),
        ("ks.cfg", |path, text| format!("text\n%post\ncat > {path} <<E\n{text}E\n%end\n")),
        ("Vagrantfile", |path, text| {
            let script = indented(&format!("echo #{{a}}\ncat > {path} <<E\n{text}E"), 2);
            format!("c.vm.provision \"shell\", inline: <<~SHELL\n{script}SHELL\n")
        }),
    ];
    let wrap = |(name, wrap): Wrapper| PAYLOADS.map(|(path, text)| (name, wrap(path, text)));
    assert_each_is_found(runners.into_iter().flat_map(wrap));
}

#[test]
fn lines_and_arguments_that_are_no_whole_file_are_read() {
    let config = "path: /var/lib/kubelet/config.yaml";
    let patch = r#"[{"op":"add","path":"/machine/kubelet/extraConfig","value":{"maxPods":-77}}]"#;
    let cases = [
        ("a.sh", "echo 'maxPods: -77' >> /var/lib/kubelet/config.yaml\n".to_owned()),
        ("a.yml", format!("- blockinfile:\n    {config}\n    block: |\n      maxPods: -77\n")),
        ("a.yml", format!("- replace:\n    {config}\n    replace: 'maxPods: -77'\n")),
        (
            "a.yml",
            "- lineinfile: dest=/etc/default/kubelet line='KUBELET_EXTRA_ARGS=--max-pods=-77'\n".into(),
        ),
        ("a.sh", format!("A=$(cat <<E\n{}E\n)\n. ./lib.sh\necho \"$A\" | run\n", PAYLOADS[1].1)),
        ("a.sh", format!("talosctl gen config a b --config-patch '{patch}'\n")),
        (
            "a.sh",
            "A=(--v=2)\nA+=(--max-pods=-77)\n/etc/eks/bootstrap.sh a --kubelet-extra-args \"${A[*]}\"\n".into(),
        ),
    ];
    assert_each_is_found(cases.into_iter());
}

#[test]
fn an_indented_line_is_not_taken_for_a_top_level_field() {
    let repo = Repo::of("").with("a.sh", "echo '  maxPods: -77' >> /var/lib/kubelet/config.yaml\n");
    assert_eq!(repo.findings("-k 1.33"), ["a.sh:1 info unchecked-settings"]);
}

#[test]
fn a_config_without_its_header_is_a_guess_whether_named_or_walked() {
    let repo = Repo::new().with("files/node.yaml", "maxPods: -77\n");
    let expected =
        ["files/node.yaml:1 warning bad-header", "files/node.yaml:1 warning out-of-range"];
    assert_eq!(repo.findings("-k 1.33"), expected);
    assert_eq!(repo.findings("-k 1.33 files/node.yaml"), expected);
}

#[test]
fn k3ds_node_labels_are_the_kubelets() {
    let cluster = "apiVersion: k3d.io/v1alpha5\nkind: Simple\noptions:\n  k3s:\n    nodeLabels:\n    \
        - label: node-role.kubernetes.io/worker=true\n";
    let repo = Repo::new().with("cluster.yaml", cluster);
    assert_eq!(repo.findings("-k 1.33"), ["cluster.yaml:6 error reserved-node-label"]);
}

#[test]
fn each_payload_is_found_in_each_two_wrappers() {
    // Terraform is never the content of another file.
    let inner = WRAPPERS.into_iter().filter(|(name, _)| !name.ends_with(".tf"));
    let wrapped = inner.flat_map(|(name, wrap)| {
        PAYLOADS.map(|(path, text)| (format!("/opt/{name}"), wrap(path, text)))
    });
    assert_each_is_found(
        wrapped.flat_map(|(path, text)| WRAPPERS.map(|(name, wrap)| (name, wrap(&path, &text)))),
    );
}

#[test]
fn settings_below_eight_wrappers_are_named_as_unchecked() {
    let nested =
        |depth| (0..depth).fold(PAYLOADS[0].1.to_owned(), |text, _| WRAPPERS[10].1("", &text));
    let findings = |depth| Repo::of("").with("a.yaml", nested(depth)).findings("-k 1.33");
    assert_eq!(findings(8), ["a.yaml:11 error out-of-range"]);
    assert_eq!(findings(9), ["a.yaml:11 info unchecked-settings"]);
}

#[test]
fn cloud_init_drops_user_data_with_a_second_document() {
    let user_data = "#cloud-config\nwrite_files:\n- path: /etc/default/kubelet\n  \
        content: KUBELET_EXTRA_ARGS=--v=2\n---\nruncmd:\n- reboot\n";
    let repo = Repo::new().with("user-data.yaml", user_data);
    assert_eq!(repo.findings("-k 1.34"), ["user-data.yaml:6 error syntax-error"]);
}

#[test]
fn a_programs_literals_are_a_guess_and_nixs_are_not() {
    let config = indented(PAYLOADS[0].1, 4);
    for (name, code, expected) in [
        ("a.py", format!("text = \"\"\"\n{config}\"\"\"\n"), "a.py:4 warning"),
        ("a.nix", format!("{{ text = ''\n{config}  ''; }}\n"), "a.nix:4 error"),
        ("a.ts", "add({ kubeletExtraArgs: '--max-pods=-77' });\n".into(), "a.ts:1 warning"),
        ("a.nix", "{ flags = [ \"--kubelet-arg=max-pods=-77\" ]; }\n".into(), "a.nix:1 error"),
        ("a.nix", "{ kubelet = { extraOpts = \"--max-pods=-77\"; }; }\n".into(), "a.nix:1 error"),
        ("a.nix", "{ s.kubelet.extraOpts = \"--max-pods=-77\"; }\n".into(), "a.nix:1 error"),
        ("a.ts", "add({ kubeletConfig: { maxPods: -77, port } });\n".into(), "a.ts:1 warning"),
        (
            "a.pp",
            "$c = {'kind' => 'KubeletConfiguration', 'maxPods' => -77}\n".into(),
            "a.pp:1 warning",
        ),
        ("a.rb", "{ \"kubelet_config\" => '{\"maxPods\": -77}' }\n".into(), "a.rb:1 warning"),
        (
            "a.py",
            format!("text = f\"\"\"\n{config}    {{a if b else ''}}\\\n\"\"\"\n"),
            "a.py:4 warning",
        ),
        ("a.sh", "jq '. += {\"maxPods\": -77}' config.json # kubelet\n".into(), "a.sh:1 warning"),
        ("a.sh", "jq '.maxPods = -77' /etc/kubelet/config.json > new\n".into(), "a.sh:1 warning"),
        ("a.sh", "F=/etc/kubernetes/kubelet/c.json\njq .maxPods=-77 $F\n".into(), "a.sh:2 error"),
    ] {
        let mut found = Repo::new().with(name, &code).findings("-k 1.33");
        found.retain(|finding| !finding.contains(" info "));
        assert_eq!(found, [format!("{expected} out-of-range")], "{code}");
    }
    let test = Repo::of("").with("a_test.go", "var kubeletArgs = \"--max-pods=-77\"\n");
    assert_eq!(test.findings("-k 1.33"), crate::repo::NONE);
}

#[test]
fn an_argument_that_ends_in_the_kubelets_name_starts_none() {
    let pod = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - args:\n    \
        - --kubelet-service=kube-system/kubelet\n    - --nope=1\n";
    assert_eq!(Repo::of("").with("pod.yaml", pod).findings("-k 1.33"), crate::repo::NONE);
}

#[test]
fn a_slip_in_an_edit_of_the_kubelets_config_is_found() {
    let script = "#!/bin/sh\njq .maxPod=5 /etc/kubernetes/kubelet/config.json > new\n";
    let found = Repo::new().with("a.sh", script).findings("-k 1.33");
    assert_eq!(found, ["a.sh:2 warning unknown-field"]);
}

#[test]
fn what_sed_adds_is_judged_on_a_guess_unless_it_may_be_a_piece() {
    for (script, expected) in [
        ("s/--v=2/& --max-pods=-1/", "warning out-of-range"),
        (r#"s|ARGS=.*|ARGS="--root-dir=\/a --max-pods=-1"|g"#, "warning out-of-range"),
        ("/^kind:/a maxPods: -1", "warning out-of-range"),
        ("$a maxPods: -1", "warning out-of-range"),
        ("s/--node-labels=/--node-labels=a=b,/", "info unchecked-settings"),
        (r"s/--max-pods=\(.*\)/--max-pods=1\1/", "info unchecked-settings"),
        ("s/--max-pods=5//", "info unchecked-settings"),
    ] {
        let script = format!("sudo sed -i '{script}' /etc/default/kubelet\n");
        let found = Repo::of("").with("a.sh", &script).findings("-k 1.33");
        assert_eq!(found, [format!("a.sh:1 {expected}")], "{script}");
    }
    let remote = "ssh $node \"sudo sed -i '/^kind:/a maxPods: -1' /var/lib/kubelet/config.yaml\"\n";
    let found = Repo::of("").with("a.sh", remote).findings("-k 1.33");
    assert_eq!(found, ["a.sh:1 warning out-of-range"]);
}

#[test]
fn a_config_between_schemas_is_read() {
    let schema = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n";
    let config =
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: -1\n";
    let repo = Repo::new().with("all.yaml", format!("{schema}---\n{config}---\n{schema}"));
    assert!(repo.findings("-k 1.33").contains(&"all.yaml:6 error out-of-range".into()));
}
