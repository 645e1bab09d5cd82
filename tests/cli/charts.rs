//! Helm charts are checked with their values filled in.

use crate::repo::{NONE, Repo, config};

const CLASS: &str = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: a\n\
    spec:\n  amiSelectorTerms:\n  - alias: al2023@latest\n";

fn chart(values: &str, template: &str) -> Repo {
    Repo::new()
        .with("Chart.yaml", "apiVersion: v2\nname: nodes\nversion: 0.1.0\n")
        .with("values.yaml", values)
        .with("templates/nodes.yaml", template)
}

#[test]
fn a_value_is_judged_where_the_chart_puts_it() {
    let repo = chart("a: 1\npods: -1\n", &config("maxPods: {{ .Values.pods }}\n"));
    for args in ["-k 1.34", "-k 1.34 values.yaml"] {
        assert_eq!(repo.findings(args), ["values.yaml:2 error out-of-range"]);
    }
}

#[test]
fn a_map_that_a_helper_passes_on_gets_one_finding() {
    let helper =
        "{{- define \"kubelet\" -}}\nkubelet:\n  {{- toYaml . | nindent 2 }}\n{{- end }}\n";
    let template = format!("{CLASS}  {{{{- include \"kubelet\" .Values.kubelet | nindent 2 }}}}\n");
    let repo = chart("kubelet:\n  kubeReserved:\n    memory: 1GB\n", &template)
        .with("templates/_helpers.tpl", helper);
    assert_eq!(repo.findings("-k 1.34"), ["values.yaml:3 error invalid-reservation"]);
}

#[test]
fn only_the_helpers_that_no_template_was_seen_to_include_are_unchecked() {
    let helper =
        |name| format!("{{{{- define \"{name}\" -}}}}\nkubelet:\n  maxPods: 50\n{{{{- end }}}}\n");
    let template = format!("{CLASS}  {{{{- include \"a\" . | nindent 2 }}}}\n");
    let helpers =
        format!("{}{}{{{{- define \"c\" }}}}\n- a\n{{{{- end }}}}\n", helper("a"), helper("b"));
    let repo = chart("a: 1\n", &template).with("templates/_helpers.tpl", helpers);
    assert_eq!(repo.findings("-k 1.34"), ["templates/_helpers.tpl:7 info unchecked-settings"]);
}

#[test]
fn what_is_not_seen_to_be_passed_on_is_still_checked_on_a_guess() {
    let template = format!("{CLASS}  kubelet:\n    maxPods: {{{{ .Values.kubelet.maxPods }}}}\n");
    let repo = chart("kubelet:\n  maxPods: 50\n  kubeReserved:\n    memory: 1GB\n", &template);
    assert_eq!(repo.findings("-k 1.34"), ["values.yaml:4 warning invalid-reservation"]);
}

#[test]
fn a_default_that_another_values_file_replaces_is_not_judged() {
    let repo = chart("pods: -1\n", &config("maxPods: {{ .Values.pods }}\n"));
    assert_eq!(repo.with("values-prod.yaml", "pods: 50\n").findings("-k 1.34"), NONE);
}

#[test]
fn values_that_do_not_parse_are_named() {
    let repo = chart("a: 1\n\tpods: -1\n", &config("maxPods: {{ .Values.pods }}\n"));
    assert_eq!(repo.findings("-k 1.34"), ["values.yaml:2 info unchecked-settings"]);
}

#[test]
fn a_parent_chart_replaces_a_default() {
    let repo = chart("nodes:\n  pods: 50\n", "")
        .with("charts/nodes/Chart.yaml", "name: nodes\n")
        .with("charts/nodes/values.yaml", "pods: -1\nqps: -1\n")
        .with(
            "charts/nodes/templates/a.yaml",
            config("maxPods: {{ .Values.pods }}\nkubeAPIQPS: {{ .Values.qps }}\n"),
        );
    assert_eq!(repo.findings("-k 1.34"), ["charts/nodes/values.yaml:2 error out-of-range"]);
}

#[test]
fn a_file_that_is_read_alone_and_through_the_chart_gets_one_finding() {
    let template = "apiVersion: v1\nkind: ConfigMap\ndata:\n  kubelet: |\n    \
        {{- tpl (.Files.Get \"files/kubelet.yaml\") . | nindent 4 }}\n";
    let repo = chart("qps: 5\n", template)
        .with("files/kubelet.yaml", config("maxPods: -1\nkubeAPIQPS: {{ .Values.qps }}\n"));
    assert_eq!(repo.findings("-k 1.34"), ["files/kubelet.yaml:3 error out-of-range"]);
}

#[test]
fn no_fix_edits_a_value_that_others_may_use() {
    let values = "driver: Systemd\n";
    let repo = chart(values, &config("cgroupDriver: {{ .Values.driver }}\n"));
    assert_eq!(repo.run("-k 1.34 --fix").status, 1);
    assert_eq!(repo.read("values.yaml"), values);
}
