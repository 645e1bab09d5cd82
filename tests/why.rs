//! `why`, and support bundles.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const HEADER: &str = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
const VERSION: &str =
    r#"I0304 02:10:00.000000 7 server.go:530] "Kubelet version" kubeletVersion="v1.33.4""#;
const STARTED: &str = r#"I0304 02:10:00.100000 7 server.go:1289] "Started kubelet""#;
const MAX_PODS: &str = r#"E0304 02:10:00.200000 7 run.go:72] "command failed" err="failed to validate kubelet configuration, error: invalid configuration: maxPods (--max-pods) -1 must not be a negative number, path: &TypeMeta{Kind:,APIVersion:,}""#;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

struct Folder(TempDir);

fn folder(files: &[(&str, &[u8])]) -> Folder {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    Folder(folder)
}

fn with_log(lines: &[&str]) -> Folder {
    folder(&[("log", lines.join("\n").as_bytes())])
}

fn run(folder: &Path, args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubelet-lint"));
    command.args(args).env_remove("COLUMNS").current_dir(folder).output().unwrap()
}

impl Folder {
    /// The exit status, and the JSON document.
    fn json(&self, command: &str, args: &[&str]) -> (i32, Value) {
        let output = run(self.0.path(), &[&[command, "--format", "json"], args].concat());
        (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
    }

    /// The status, then each cause's line in the log, rule, field and place.
    fn why(&self, args: &str) -> String {
        let (status, report) = self.json("why", &Vec::from_iter(args.split(' ')));
        let brief = |cause: &Value| {
            let parts = ["log_line", "rule", "field", "file", "line"].map(|key| &cause[key]);
            let known = parts.iter().filter(|part| !part.is_null());
            known.map(|part| format!(" {part}").replace('"', "")).collect::<String>() + ";"
        };
        format!(
            "{status}:{}",
            report["causes"].as_array().unwrap().iter().map(brief).collect::<String>()
        )
    }

    fn message(&self) -> String {
        self.json("why", &["log"]).1["causes"][0]["message"].as_str().unwrap().into()
    }
}

#[test]
fn each_recorded_log_leads_to_its_setting() {
    let mut misses = Vec::new();
    for line in fs::read_to_string(project("fixtures/logs/faults.jsonl")).unwrap().lines() {
        let fault: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| fault[key].as_str().unwrap_or_default();
        let config = format!("{HEADER}{}", text("config"));
        let node = folder(&[("log", text("log").as_bytes()), ("config.yaml", config.as_bytes())]);
        let mut args = vec!["log", "-k", text("kubernetes"), "--", "--config=config.yaml"];
        args.extend(fault["args"].as_array().into_iter().flatten().filter_map(Value::as_str));
        let [alone, placed] =
            [&args[..1], &args].map(|args| node.json("why", args).1["causes"][0].take());
        let is_blamed =
            |field: &str| placed["field"].as_str().is_some_and(|own| own.starts_with(field));
        if alone["rule"].is_null()
            || placed["file"].is_null()
            || !text("field").split('|').any(is_blamed)
        {
            misses.push(format!("{}: {alone} {placed}", text("name")));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn only_the_last_start_counts() {
    let again = |line: &str| line.replace(" 7 ", " 8 ");
    assert_eq!(with_log(&[VERSION, MAX_PODS, &again(VERSION), &again(STARTED)]).why("log"), "0:");
    assert_eq!(with_log(&[VERSION, MAX_PODS, VERSION, STARTED]).why("log"), "0:");
    assert_eq!(
        with_log(&[VERSION, STARTED, &again(MAX_PODS)]).why("log"),
        "1: 3 out-of-range maxPods;"
    );
}

#[test]
fn other_programs_in_a_journal_are_passed_over() {
    let of = |program: &str, line: &str| format!("Mar 04 02:10:00 w1 {program}[7]: {line}");
    let proxy = of("kube-proxy", r#"F0304 02:10:01.000000 9 server.go:1] unknown flag: --x"#);
    assert_eq!(
        with_log(&[&of("kubelet", VERSION), &of("kubelet", STARTED), &proxy]).why("log"),
        "0:"
    );
    assert_eq!(with_log(&[&of("bash", MAX_PODS), &proxy]).why("log"), "1: 1 out-of-range maxPods;");
    assert_eq!(with_log(&[&proxy, "hello"]).why("log"), "2:");
    assert_eq!(with_log(&[]).why("log"), "2:");
}

#[test]
fn a_log_of_two_hosts_is_refused() {
    let lines = ["192.0.2.1", "192.0.2.2", "192.0.2.1"].map(|host| format!("{host}: {STARTED}"));
    assert_eq!(with_log(&lines.each_ref().map(String::as_str)).why("log"), "2:");
}

#[test]
fn a_repeating_error_is_a_cause_only_while_it_lasts() {
    let refused = r#"E0304 02:10:01.000000 7 kubelet_node_status.go:107] "Unable to register node with API server" err="Post \"https://192.0.2.1:6443/api/v1/nodes\": dial tcp 192.0.2.1:6443: connect: connection refused" node="w1""#;
    let registered = r#"I0304 02:10:02.000000 7 kubelet_node_status.go:78] "Successfully registered node" node="w1""#;
    let no_network = r#"E0304 02:10:03.000000 7 kubelet.go:3117] "Container runtime network not ready" networkReady="NetworkReady=false""#;
    let later = r#"I0304 02:15:00.000000 7 reconciler.go:1] "Volume attached""#;
    let down = with_log(&[VERSION, STARTED, no_network, refused]);
    assert_eq!(down.why("log"), "1: 4; 3;");
    assert!(down.message().contains("`192.0.2.1:6443`, so the node does not register"));
    assert_eq!(with_log(&[VERSION, STARTED, refused, registered]).why("log"), "0:");
    assert_eq!(with_log(&[VERSION, refused, registered, no_network]).why("log"), "1: 4;");
    assert_eq!(with_log(&[VERSION, refused, registered, no_network, later]).why("log"), "0:");
}

#[test]
fn each_fault_of_one_message_is_a_cause() {
    let both = MAX_PODS.replace(
        "number, path",
        "number, invalid configuration: port (--port) 0 must be between 1 and 65535, path",
    );
    assert_eq!(with_log(&[&both]).why("log"), "1: 1 out-of-range maxPods; 1 out-of-range port;");
}

#[test]
fn systemds_own_failure_is_a_cause() {
    let failed = "Mar 04 02:10:00 w1 systemd[1]: kubelet.service: Main process exited, code=exited, status=203/EXEC";
    assert_eq!(with_log(&[failed]).why("log"), "1: 1 broken-unit;");
    assert_eq!(
        with_log(&[VERSION, STARTED, &failed.replace("203/EXEC", "0/SUCCESS")]).why("log"),
        "0:"
    );
}

#[test]
fn an_unknown_message_is_no_diagnosis_even_beside_another_error() {
    let odd = r#"E0304 02:10:00.200000 7 run.go:72] "command failed" err="failed to run Kubelet: the moon is full""#;
    let config = format!("{HEADER}maxPods: -1\n");
    let node = folder(&[("log", odd.as_bytes()), ("config.yaml", config.as_bytes())]);
    assert_eq!(node.why("log config.yaml"), "1: 1;");
    assert!(node.message().ends_with("does not know: the moon is full"));
}

#[test]
fn the_logs_host_chooses_the_node() {
    let log = format!("Mar 04 02:10:00 w2.example.com kubelet[7]: {MAX_PODS}");
    let inventory = folder(&[
        ("log", log.as_bytes()),
        ("prod/hosts.ini", b"[kube_node]\nw1\nw2\n[k8s_cluster:children]\nkube_node\n"),
        ("prod/host_vars/w1.yml", b"kubelet_max_pods: -1\n"),
        ("prod/host_vars/w2.yml", b"---\nkubelet_max_pods: -1\n"),
    ]);
    assert_eq!(inventory.why("log prod"), "1: 1 out-of-range maxPods prod/host_vars/w2.yml 2;");
}

#[test]
fn secrets_and_controls_in_a_cited_line_are_not_printed() {
    for reason in [
        r#"failed to load kubelet config file: Object 'Kind' is missing in 'staticPodURLHeader: {A: [hunter2]}'"#,
        r#"failed to parse kubelet flag: invalid argument \"A hunter2\" for \"--manifest-url-header\" flag: malformed"#,
        "failed to run Kubelet: \u{1b}[2J https://me:hunter2@example.com/ token=hunter2",
    ] {
        let node = with_log(&[&format!(
            r#"E0304 02:10:00.200000 7 run.go:72] "command failed" err="{reason}""#
        )]);
        for format in ["human", "json"] {
            let output = run(node.0.path(), &["why", "log", "--format", format]);
            let text = String::from_utf8(output.stdout).unwrap();
            assert!(
                text.contains("***") && !text.contains("hunter2") && !text.contains('\u{1b}'),
                "{text}"
            );
        }
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let text = format!("{}\r\n{MAX_PODS}\r\n", "x".repeat(700_000));
    let wide: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), wide, gzipped(text.as_bytes())] {
        assert_eq!(folder(&[("log", &bytes)]).why("log"), "1: 2 out-of-range maxPods;");
    }
}

#[test]
fn explain_finds_a_rule_by_its_message() {
    for (message, rule) in [(MAX_PODS, "out-of-range"), ("running with swap on", "swap-is-on")] {
        let output = run(&project("."), &["explain", message]);
        assert!(output.stdout.starts_with(rule.as_bytes()), "{output:?}");
    }
}

const UNIT: &[u8] =
    b"[Service]\nEnvironmentFile=/etc/eks/kubelet/environment\nExecStart=/usr/bin/kubelet $ARGS\n";
const KUBEADM_UNIT: &[u8] = b"[Service]\nExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml \
    --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf\n";
const SOS_LOG: &str = "sos/sos_commands/kubernetes/journalctl_--no-pager_--unit_kubelet";

fn header(kind: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size);
    header
}

fn archive(files: &[(&str, &[u8])]) -> tar::Builder<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = header(tar::EntryType::Regular, content.len() as u64);
        builder.append_data(&mut header, path, *content).unwrap();
    }
    builder
}

#[test]
fn a_sosreport_gives_its_log_and_its_disk_packed_or_not() {
    let config = format!("{HEADER}maxPods: -1\n");
    let files: [(&str, &[u8]); 4] = [
        ("sos/var/log/messages", STARTED.as_bytes()),
        (SOS_LOG, MAX_PODS.as_bytes()),
        ("sos/etc/systemd/system/kubelet.service", KUBEADM_UNIT),
        ("sos/var/lib/kubelet/config.yaml", config.as_bytes()),
    ];
    let packed = archive(&files).into_inner().unwrap();
    let xz = fs::read(project("fixtures/logs/sosreport.tar.xz")).unwrap();
    let all = folder(
        &[&files[..], &[("a.tar", &packed), ("a.tgz", &gzipped(&packed)), ("a.txz", &xz)]].concat(),
    );
    for name in ["sos", "a.tar", "a.tgz", "a.txz"] {
        assert_eq!(
            all.why(name),
            format!("1: 1 out-of-range maxPods {name}/var/lib/kubelet/config.yaml 3;")
        );
        let (_, report) = all.json("check", &["--root", name, "-k", "1.33"]);
        assert_eq!(report["summary"]["errors"], 1, "{report}");
    }
}

#[test]
fn what_a_collector_leaves_out_or_scrubs_is_unknown() {
    let config =
        format!("{HEADER}authentication: {{x509: {{clientCAFile: /etc/kubernetes/pki/ca.crt}}}}\n");
    let bundle = folder(&[
        (SOS_LOG, STARTED.as_bytes()),
        ("sos/etc/systemd/system/kubelet.service", KUBEADM_UNIT),
        (
            "sos/etc/kubernetes/kubelet.conf",
            b"users:\n- user:\n    client-key-data: ***** SCRUBBED *****\n",
        ),
        ("sos/var/lib/kubelet/config.yaml", config.as_bytes()),
        ("sos/installed-debs", b"ii  kubelet  1.31.4-1.1  amd64  Node agent\n"),
    ]);
    let (_, report) = bundle.json("check", &["--root", "sos"]);
    assert_eq!(
        (&report["summary"]["errors"], &report["nodes"][0]["kubernetes"]),
        (&0.into(), &"1.31".into())
    );
}

#[test]
fn an_eks_bundle_has_its_config_without_the_flags_for_it() {
    let config = br#"{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "maxPods": 9}"#;
    let drop_in = format!("{HEADER}maxPods: -1\n");
    let packed = archive(&[
        ("kubelet/kubelet.log", MAX_PODS.as_bytes()),
        ("kubelet/kubelet_service.txt", UNIT),
        ("kubelet/config.json", config),
        ("kubelet/config.json.d/40-nodeadm.conf", drop_in.as_bytes()),
    ]);
    let bundle = folder(&[("eks.tgz", &gzipped(&packed.into_inner().unwrap()))]);
    let place = "eks.tgz/kubelet/config.json.d/40-nodeadm.conf 3";
    assert_eq!(bundle.why("eks.tgz -k 1.33"), format!("1: 1 out-of-range maxPods {place};"));
}

#[test]
fn no_link_leads_out_of_an_archive() {
    let config = format!("{HEADER}maxPods: -1\n");
    let around = folder(&[("config.yaml", config.as_bytes())]);
    for target in [around.0.path().join("config.yaml"), "../../../../config.yaml".into()] {
        let mut packed = archive(&[
            (SOS_LOG, MAX_PODS.as_bytes()),
            ("sos/etc/systemd/system/kubelet.service", KUBEADM_UNIT),
        ]);
        let mut link = header(tar::EntryType::Symlink, 0);
        packed.append_link(&mut link, "sos/var/lib/kubelet/config.yaml", target).unwrap();
        fs::write(around.0.path().join("a.tar"), packed.into_inner().unwrap()).unwrap();
        assert_eq!(around.why("a.tar"), "1: 1 out-of-range maxPods;");
    }
}

#[test]
fn an_archive_that_is_too_large_or_cut_short_is_refused() {
    let mut huge = header(tar::EntryType::Regular, 9 << 30);
    huge.set_path("sos/core").unwrap();
    huge.set_cksum();
    let whole =
        gzipped(&archive(&[(SOS_LOG, MAX_PODS.repeat(999).as_bytes())]).into_inner().unwrap());
    let files = folder(&[("huge.tar", huge.as_bytes()), ("cut.tgz", &whole[..whole.len() / 2])]);
    let (status, report) = files.json("why", &["huge.tar"]);
    assert_eq!(status, 2);
    assert!(
        report["failures"][0]["message"].as_str().unwrap().contains("limit of 8 GiB"),
        "{report}"
    );
    assert_eq!(files.why("cut.tgz"), "2:");
}

#[cfg(unix)]
#[test]
fn a_linked_drop_in_folder_is_not_read() {
    let drop_in = format!("{HEADER}maxPods: -1\n");
    let unit =
        b"[Service]\nExecStart=/usr/bin/kubelet --kubeconfig=/k --config-dir=/etc/kubelet.d\n";
    let disk = folder(&[
        ("etc/systemd/system/kubelet.service", unit),
        ("srv/10.conf", drop_in.as_bytes()),
    ]);
    std::os::unix::fs::symlink("/srv", disk.0.path().join("etc/kubelet.d")).unwrap();
    let (_, report) = disk
        .json("check", &["--root", ".", "-k", "1.34", "--select", "skipped-drop-in,out-of-range"]);
    let rules: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|finding| &finding["rule"]).collect();
    assert_eq!(rules, ["skipped-drop-in"]);
}

#[test]
fn a_disk_of_rke2_is_compared_with_its_kernel() {
    for (config, args) in [
        ("protect-kernel-defaults: true\n", &["--root", "."][..]),
        ("kubelet-arg: [protect-kernel-defaults=true]\n", &["--root", ".", "."]),
    ] {
        let files: [(_, &[u8]); 2] =
            [("etc/rancher/rke2/config.yaml", config.as_bytes()), ("proc/sys/kernel/panic", b"0")];
        let (_, report) = folder(&files).json("check", args);
        assert_eq!(report["findings"][0]["rule"], "sysctl-mismatch", "{report}");
        assert_eq!(report["summary"]["errors"], 1, "{report}");
    }
}

#[test]
fn the_table_of_messages_is_up_to_date() {
    let page = fs::read_to_string(project("docs/node-does-not-start.md")).unwrap();
    let table = run(&project("."), &["rules", "--format", "symptoms"]).stdout;
    assert!(
        page.contains(str::from_utf8(&table).unwrap()),
        "put the output of `kubelet-lint rules --format symptoms` in the page"
    );
}
