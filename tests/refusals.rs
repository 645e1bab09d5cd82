//! What recorded verdicts cannot show: the wording, places and fixes of refusals, and Windows.

use std::fmt::Write;
use std::process::Command;

use serde_json::Value;

const HEADER: &str = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";

/// The errors and warnings for these options, settings and flags.
fn findings(options: &str, settings: &str, flags: &[&str]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.yaml"), format!("{HEADER}{settings}")).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_kubelet-lint"))
        .args(["--format", "json"])
        .args(options.split(' '))
        .args(["--", "--config=config.yaml"])
        .args(flags)
        .current_dir(folder.path())
        .output()
        .unwrap();
    let mut report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let all: Vec<Value> = serde_json::from_value(report["findings"].take()).unwrap();
    all.into_iter().filter(|finding| finding["severity"] != "info").collect()
}

/// Each case with its only error, or with its warnings if it has none.
fn transcript(cases: &[(&str, &str, &[&str])]) -> String {
    let mut text = String::new();
    for (options, settings, flags) in cases {
        writeln!(text, "{}\n{settings}", format!("$ {options} -- {}", flags.join(" ")).trim_end())
            .unwrap();
        let mut found = findings(options, settings, flags);
        if found.iter().any(|finding| finding["severity"] == "error") {
            found.retain(|finding| finding["severity"] == "error");
            assert_eq!(
                found.len(),
                1,
                "one fault gives one error: {settings} {flags:?}: {found:#?}"
            );
        }
        for finding in found {
            let part = |name: &str| finding[name].as_str().unwrap().replace('\n', "\n        ");
            let place = format!("{}:{}:{}", part("file"), finding["line"], finding["column"]);
            writeln!(text, "  {place} {}[{}]: {}", part("severity"), part("rule"), part("message"))
                .unwrap();
            writeln!(text, "  help: {}", part("help")).unwrap();
            for edit in finding["fix"]["edits"].as_array().into_iter().flatten() {
                let grade = if finding["fix"]["safe"] == true { "safe" } else { "unsafe" };
                writeln!(
                    text,
                    "  {grade} fix: columns {}-{} become {}",
                    edit["column"], edit["end_column"], edit["text"]
                )
                .unwrap();
            }
        }
        text.push('\n');
    }
    text
}

#[test]
fn delimiters_are_named_and_corrected() {
    let said = transcript(&[
        ("-k 1.34", "enforceNodeAllocatable:\n  - pods,kube-reserved", &[]),
        ("-k 1.34", "allowedUnsafeSysctls: [\"net.* kernel.msg*\"]", &[]),
        ("-k 1.34", "clusterDNS:\n- 10.96.0.10; 10.96.0.11", &[]),
        ("-k 1.34", "evictionHard:\n  memory.available<100Mi:", &[]),
        ("-k 1.34", "evictionMinimumReclaim:\n  memory.available: <100Mi", &[]),
        ("-k 1.34", "kubeReserved:\n  cpu: 100m,memory=1Gi", &[]),
        ("-k 1.34", "kubeReserved: {\n  cpu: 100m memory=1Gi,\n  pid: \"100\"}", &[]),
        ("-k 1.34", "systemReserved: {memory:1Gi}", &[]),
        ("-k 1.34", "reservedSystemCPUs: 0, 1", &[]),
        ("-k 1.34", "", &["--node-labels=spot,team:data"]),
        ("-k 1.34", "", &["--kube-reserved=cpu=100m memory=1Gi"]),
        ("-k 1.34", "", &["--system-reserved=\"cpu=1,memory=1Gi\""]),
        ("-k 1.34", "", &["--enforce-node-allocatable=pods,"]),
        ("-k 1.34", "", &["--node-labels=a=b;c=d"]),
        ("-k 1.24", "", &["--node-labels=a=b;c=d"]),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
fn enforcement_says_what_it_needs() {
    let said = transcript(&[
        ("-k 1.34", "enforceNodeAllocatable: [pods, kube-reserved]", &[]),
        ("-k 1.34", "", &["--enforce-node-allocatable=system-reserved"]),
        ("-k 1.34", "enforceNodeAllocatable: [Pods]", &[]),
        ("-k 1.31", "enforceNodeAllocatable: [kube-reserved-compressible]", &[]),
        ("-k 1.34", "enforceNodeAllocatable: [none, pods]", &[]),
        ("-k 1.34", "enforceNodeAllocatable:\n- pods\n- pods", &[]),
        ("-k 1.34", "cgroupsPerQOS: false", &[]),
        ("-k 1.30", "enforceNodeAllocatable: [none]", &["--cgroups-per-qos=false"]),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
fn windows_follows_each_release() {
    let said = transcript(&[
        ("-k 1.10 --os windows", "", &[]),
        ("-k 1.11 --os windows", "", &[]),
        ("-k 1.30 --os windows", "cgroupsPerQOS: false", &[]),
        ("-k 1.30 --os windows", "cgroupsPerQOS: false\nenforceNodeAllocatable: [none]", &[]),
        ("-k 1.30 --os windows", "enforceNodeAllocatable: []", &["--cgroups-per-qos=true"]),
        ("-k 1.31 --os windows", "", &[]),
        ("-k 1.31 --os windows", "cgroupsPerQOS: false", &[]),
        ("-k 1.33 --os windows", "userNamespaces:\n  idsPerPod: 65536", &[]),
        ("-k 1.33 --os windows", "containerRuntimeEndpoint: unix:///run/containerd.sock", &[]),
        ("-k 1.33 --os windows", "", &["--windows-priorityclass=high_priority_class"]),
        (
            "-k 1.33 --os windows",
            "memoryManagerPolicy: Static\nfeatureGates: {WindowsCPUAndMemoryAffinity: true}",
            &[],
        ),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
fn a_fault_causes_no_other() {
    let said = transcript(&[
        ("-k 1.34", "imageGCHighThresholdPercent: -1", &[]),
        ("-k 1.34", "cpuManagerPolicy: static\nkubeReserved: {CPU: 500m}", &[]),
        (
            "-k 1.34",
            "evictionSoft: {memory.available: 1Gi}\nevictionSoftGracePeriod: {memory.avail: 1m}",
            &[],
        ),
        ("-k 1.34", "tlsCipherSuites: [ECDHE-RSA-AES128-GCM-SHA256]", &[]),
        ("-k 1.29", "memorySwap: {swapBehavior: NoSwap}", &[]),
        (
            "-k 1.34",
            "shutdownGracePeriod: 1m\nshutdownGracePeriodCriticalPods: 10s",
            &["--feature-gates=GracefulNodeShutdown=false"],
        ),
        ("-k 1.36", "featureGates: {GracefulNodeShutdown: false}", &[]),
        ("-k 1.34", "", &["--allow-privileged", "true"]),
        ("-k 1.34", "kubeReserved: {cpu: 100mi}", &[]),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
fn what_is_not_known_to_stop_the_start_is_a_warning() {
    for (options, settings) in [
        ("-k 1.30", "cgroupDriver: Systemd"),
        ("-k 1.34", "logging: {options: {json: {splitStream: true}}}"),
        ("-k 1.36", "userNamespaces: {idsPerPod: 196608}"),
        ("-k 1.12", "tlsCipherSuites: [TLS_RSA_WITH_AES_128_CBC_SHA]"),
    ] {
        let severities: Vec<_> = findings(options, settings, &[])
            .iter()
            .map(|finding| finding["severity"].clone())
            .collect();
        assert_eq!(severities, ["warning"], "{settings}");
    }
}

#[test]
fn openshift_may_give_itself_its_own_roles() {
    let errors = |role| {
        let flag =
            format!("--node-labels=node-role.kubernetes.io/{role},node.openshift.io/os_id=rhcos");
        findings("-k 1.33", "", &[&flag]).len()
    };
    assert_eq!(["worker=", "infra="].map(errors), [0, 1]);
}

#[test]
fn windows_paths_may_have_a_drive() {
    let windows =
        "cgroupsPerQOS: false\nenforceNodeAllocatable: []\nresolvConf: \"\"\npodLogsDir: ";
    let errors = |path: &str| {
        let found = findings("-k 1.34 --os windows", &format!("{windows}{path}"), &[]);
        found.iter().filter(|finding| finding["severity"] == "error").count()
    };
    assert_eq!([r"C:\logs\pods", r"\\host\share\pods", r"C:\logs\pods\"].map(errors), [0, 0, 1]);
}

#[test]
#[rustfmt::skip]
fn late_faults_say_what_the_node_does() {
    const FILES: &[&str] = &["--tls-cert-file=/node.crt", "--tls-private-key-file=/node.key"];
    let said = transcript(&[
        ("-k 1.29", "cgroupDriver: Systemd", &[]),
        ("-k 1.34", "cgroupDriver: systemd\ncgroupRoot: /a.slice/a-b.slice", &[]),
        ("-k 1.35", "serverTLSBootstrap: true", FILES),
        ("-k 1.36", "serverTLSBootstrap: true", FILES),
        ("-k 1.35", "tlsCertFile: /node.crt", &[]),
        ("-k 1.36", "tlsCertFile: /node.crt", &[]),
        ("-k 1.34", "httpCheckFrequency: 1ms\nfileCheckFrequency: 1ms\nstaticPodPath: /pods", &[]),
        ("-k 1.31", "contentType: application/cbor", &[]),
        ("-k 1.32", "contentType: application/cbor", &[]),
        ("-k 1.34", "maxParallelImagePulls: 32", &[]),
        ("-k 1.36", "maxParallelImagePulls: 32", &[]),
        ("-k 1.37", "maxParallelImagePulls: 32", &[]),
        ("-k 1.34", "userNamespaces: {idsPerPod: 65536}", &[]),
        ("-k 1.34", "containerRuntimeEndpoint: run/containerd/containerd.sock", &[]),
        ("-k 1.25", "", &["--logtostderr", "--max-pods=5"]),
        ("-k 1.22", "", &["--logtostderr", "--v=2"]),
        ("-k 1.34", "", &["--root-dir=ROOT", "--container-runtime-endpoint=unix://CRI_SOCKET"]),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
#[rustfmt::skip]
fn gates_need_one_another_at_each_layer() {
    const DEPENDANTS_OFF: &str = "featureGates: {GracefulNodeShutdownBasedOnPodPriority: false, WindowsGracefulNodeShutdown: false}";
    let said = transcript(&[
        ("-k 1.34", DEPENDANTS_OFF, &["--feature-gates=GracefulNodeShutdown=false"]),
        ("-k 1.35", DEPENDANTS_OFF, &["--feature-gates=GracefulNodeShutdown=false"]),
        ("-k 1.35", "featureGates: {GracefulNodeShutdown: false}", &["--feature-gates=GracefulNodeShutdown=true"]),
        ("-k 1.35", "featureGates: {GracefulNodeShutdown: false}", &["--feature-gates=GracefulNodeShutdownBasedOnPodPriority=false,WindowsGracefulNodeShutdown=false"]),
        ("-k 1.35", "featureGates: {GenericWorkload: true}", &["--feature-gates=GangScheduling=true"]),
        ("-k 1.37", "featureGates: {PodLevelResources: false}", &[]),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
#[rustfmt::skip]
fn sysctls_follow_each_release() {
    let defaults = |entries| format!("featureGates: {{DefaultPodSysctls: true}}\ndefaultPodSysctls: {{{entries}}}");
    let said = transcript(&[
        ("-k 1.36", "allowedUnsafeSysctls: [user.*]", &[]),
        ("-k 1.37", "allowedUnsafeSysctls: [user.*, kernel.domainname]", &[]),
        ("-k 1.37", "defaultPodSysctls: {}", &[]),
        ("-k 1.37", &defaults("vm.swappiness: '1'"), &[]),
        ("-k 1.37", &defaults("net.core.*: '1'"), &[]),
        ("-k 1.37", &defaults("net.core.somaxconn: '1', net/core/somaxconn: '2'"), &[]),
    ]);
    insta::assert_snapshot!(said);
}

#[test]
#[rustfmt::skip]
fn windows_exits_after_validation() {
    let with = |settings| format!("cgroupsPerQOS: false\nenforceNodeAllocatable: []\n{settings}");
    let said = transcript(&[
        ("-k 1.29 --os windows", &with("featureGates: {NodeSwap: true}\nmemorySwap: {swapBehavior: LimitedSwap}"), &[]),
        ("-k 1.30 --os windows", &with("memorySwap: {swapBehavior: LimitedSwap}"), &[]),
        ("-k 1.34 --os windows", &with("reservedSystemCPUs: '0'"), &[]),
        ("-k 1.34 --os windows", &with("reservedSystemCPUs: '0'\nfeatureGates: {WindowsCPUAndMemoryAffinity: true}"), &[]),
        ("-k 1.34 --os windows", &with(r"containerRuntimeEndpoint: \\.\pipe\containerd"), &[]),
        ("-k 1.34 --os windows", &with(""), &[r"--kubeconfig=C:\k\config"]),
        ("-k 1.34 --os windows", &with(""), &[r"--lock-file=C:\k\lock", "--exit-on-lock-contention"]),
        ("-k 1.37 --os windows", &with("defaultPodSysctls: {}"), &[]),
        ("-k 1.37 --os windows", &with("defaultPodSysctls: {net.core.somaxconn: '1'}"), &[]),
    ]);
    insta::assert_snapshot!(said);
}

/// Real kubelets gave the exits, but for those that need cgroups, which rest on the source.
#[test]
fn faults_that_show_only_as_the_kubelet_starts() {
    let enforced = |name: &str, cgroup: &str| {
        format!(
            "{name}Reserved: {{memory: 4Gi}}\n{name}ReservedCgroup: {cgroup}\n\
             enforceNodeAllocatable: [pods, {name}-reserved]\n"
        )
    };
    let (mounted, of_pods) =
        (enforced("system", "/sys/fs/cgroup/system.slice"), enforced("kube", "/kubepods.slice"));
    let root_dir = |bytes: usize| format!("--root-dir=/{}", "a".repeat(bytes - 1));
    let percentage = "memoryManagerPolicy: Static\nreservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]\n\
                      evictionHard: {memory.available: 5%}\nmergeDefaultEvictionSettings: true";
    for (version, settings, flag, expected) in [
        (
            "1.34",
            "containerRuntimeEndpoint: |\n  unix:///run/a.sock\n",
            "--v=2",
            "error invalid-runtime-endpoint",
        ),
        (
            "1.34",
            "containerRuntimeEndpoint: \"unix:///run/a.sock \"",
            "--v=2",
            "warning unusable-value",
        ),
        (
            "1.34",
            "authentication:\n  x509:\n    clientCAFile: >\n      /ca.crt\n",
            "--v=2",
            "warning unusable-value",
        ),
        ("1.34", "healthzBindAddress: 127.0.0.1:10248", "--v=2", "warning unusable-value"),
        ("1.34", "", "--max-open-files=0", "error out-of-range"),
        ("1.34", "", &root_dir(83), "error out-of-range"),
        ("1.34", "", &root_dir(82), ""),
        ("1.34", percentage, "--v=2", "warning invalid-reserved-memory"),
        ("1.34", "cgroupRoot: /sys/fs/cgroup", "--v=2", "warning invalid-cgroup"),
        ("1.34", "cgroupRoot: /workloads/", "--v=2", "warning invalid-cgroup"),
        ("1.30", "cgroupRoot: /workloads/", "--v=2", ""),
        (
            "1.34",
            "cgroupRoot: /kubelet.slice/x",
            "--cgroup-driver=systemd",
            "warning invalid-cgroup",
        ),
        ("1.30", &mounted, "--cgroup-driver=cgroupfs", "warning unusable-reserved-cgroup"),
        ("1.30", &mounted, "--cgroup-driver=systemd", ""),
        ("1.34", &of_pods, "--cgroup-driver=systemd", "warning unusable-reserved-cgroup"),
        ("1.34", "seccompDefault: true", "--seccomp-default=false", "warning no-effect"),
    ] {
        let found = findings(&format!("-k {version}"), settings, &[flag]);
        let brief =
            |value: &Value| format!("{} {}", value["severity"], value["rule"]).replace('"', "");
        assert_eq!(
            Vec::from_iter(found.iter().map(brief)).join(", "),
            expected,
            "{settings} {flag}"
        );
    }
}
