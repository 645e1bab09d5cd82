//! `.kubelet-lint.yaml`, `--select` and `--ignore`.

use insta::assert_snapshot;

use crate::repo::{NONE, Outcome, Repo, config};

const SETTINGS: &str = ".kubelet-lint.yaml";

/// Each as `name version os`.
fn nodes(outcome: Outcome) -> Vec<String> {
    let report = outcome.json();
    let brief = |node: &serde_json::Value| {
        format!("{} {} {}", node["name"], node["kubernetes"], node["os"])
    };
    report["nodes"].as_array().unwrap().iter().map(|node| brief(node).replace('"', "")).collect()
}

#[test]
fn options_beat_overrides_which_beat_the_top() {
    let settings = "kubernetes-version: 1.30\noverrides:\n\
        - {files: [win/], os: windows, kubernetes-version: 1.20}\n\
        - {files: 'win/new*', kubernetes-version: v1.31.2}\n";
    let repo = Repo::of("")
        .with(SETTINGS, settings)
        .with("win/old.yaml", config(""))
        .with("win/new.yaml", config(""));
    let run = |args| nodes(repo.run(&format!("--format json {args}")));
    assert_eq!(
        run(""),
        ["config.yaml 1.30 linux", "win/new.yaml 1.31 windows", "win/old.yaml 1.20 windows"]
    );
    assert_eq!(run("-k 1.25 win/old.yaml"), ["win/old.yaml 1.25 windows"]);
    assert_eq!(run("-- --max-pods=50"), ["<args> 1.30 linux"]);
    let from_inside = Outcome::of(
        repo.command("--format json old.yaml ../config.yaml").current_dir(repo.path("win")),
    );
    assert_eq!(nodes(from_inside), ["../config.yaml 1.30 linux", "old.yaml 1.20 windows"]);
}

#[test]
fn each_path_has_its_nearest_settings_unless_told_otherwise() {
    let repo = Repo::of("")
        .with(SETTINGS, "kubernetes-version: 1.30\n")
        .with("old/.kubelet-lint.yaml", "kubernetes-version: 1.20\n")
        .with("old/a.yaml", config(""))
        .with("ci/lint.yaml", "overrides: [{files: old/*, kubernetes-version: 1.21}]\n");
    let run = |args| nodes(repo.run(&format!("--format json {args}")));
    assert_eq!(run("config.yaml old"), ["config.yaml 1.30 linux", "old/a.yaml 1.20 linux"]);
    assert_eq!(run("--settings ci/lint.yaml old"), ["old/a.yaml 1.21 linux"]);
    assert_eq!(repo.json("--no-settings old")["nodes"][0]["version_assumed"], true);
    repo.run("--settings gone.yaml").assert_fails_with("gone.yaml: cannot read it");
}

#[test]
fn excludes_apply_to_a_named_file_only_when_forced() {
    let faulty = config("maxpods: 50\n");
    let repo = Repo::of("")
        .with(SETTINGS, "exclude: [./vendor, '*.bad.yaml']\n")
        .with("vendor/a.yaml", &faulty)
        .with("deep/b.bad.yaml", &faulty);
    assert_eq!(repo.findings(""), NONE);
    assert_eq!(repo.findings("vendor/a.yaml").len(), 1);
    assert_eq!(repo.findings("--force-exclude vendor/a.yaml deep/b.bad.yaml"), NONE);
}

#[test]
fn rules_are_turned_off_on_and_to_another_severity() {
    let settings =
        "kubernetes-version: 1.34\nrules: {unknown-field: off, wrong-case-field: error}\n";
    let repo = Repo::of("podsPerRack: 1\nmaxpods: 50\n").with(SETTINGS, settings);
    assert_eq!(repo.findings(""), ["config.yaml:4 error wrong-case-field"]);
    assert_eq!(repo.findings("--select unknown-field"), ["config.yaml:3 warning unknown-field"]);
    assert_eq!(repo.findings("--ignore wrong-type,wrong-case-field"), NONE);
}

#[test]
fn a_setting_that_is_not_understood_is_refused() {
    let refusals = [
        "kubernetes_version: 1.30",
        "kubernetes: 1.30",
        "kubernetes-version: 1.3",
        "kubernetes-version: [1.30]",
        "os: linux\nos: windows",
        "rules:\n  unknown-fields: off",
        "rules:\n  unknown-field: fatal",
        "rules: [unknown-field]",
        "node: {cpu: 4, memory: lots}",
        "exclude: ['a[']",
        "overrides:\n- os: windows",
        "overrides:\n- files: a\n  baseline: b",
        "version: 2\nnew-key: 1",
        "os: linux\n---\nprofile: cis",
    ];
    let refusals = refusals.map(|settings| {
        let outcome = Repo::of("").with(SETTINGS, settings).run("");
        assert_eq!(outcome.status, 2, "{settings}");
        format!("{settings}\n{}", outcome.stderr)
    });
    assert_snapshot!(refusals.join("\n"));
}

#[test]
fn an_empty_file_and_empty_keys_are_read() {
    for settings in ["", "# nothing yet\nrules:\nexclude:\n"] {
        let repo = Repo::of("").with(SETTINGS, settings);
        assert_eq!(repo.run("").status, 0);
    }
}

#[test]
fn every_way_to_write_a_setting_means_the_same() {
    let repo = Repo::new().with("1.30/a.yaml", config("")).with("2024/b.yaml", config(""));
    let plain =
        "exclude: [2024]\noverrides:\n- {files: [1.30], kubernetes-version: 1.30, os: windows}\n";
    let utf16 = [0xFF, 0xFE].into_iter().chain(plain.encode_utf16().flat_map(u16::to_le_bytes));
    let forms = [
        plain,
        "---\nversion: '1'\nexclude: 2024\noverrides: {files: 1.30, kubernetes-version: 1.30, os: Windows}\n---\n",
        "exclude: 2024/\nnode: cpu=4, memory=16Gi\nrules: {unknown-field: false}\noverrides:\n\
         - &old {files: none, kubernetes-version: &v 1.30, os: linux, rules: &r {wrong-type: on}, node: &n {cpu: 4}}\n\
         - {<<: *old, files: *v, os: windows, rules: {<<: *r, wrong-type: off}, node: {<<: *n, memory: 8Gi}}\n",
        "{\n\t\"exclude\": [\"2024\"],\n\t\"overrides\": [{\"files\": \"1.30\\/\", \"kubernetes-version\": 1.30, \"os\": \"windows\"}]\n}\n",
        &format!("\u{feff}{}", plain.replace('\n', "\r\n")),
    ];
    for settings in forms.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16.collect()])
    {
        repo.write(SETTINGS, &settings);
        let shown = String::from_utf8_lossy(&settings);
        assert_eq!(nodes(repo.run("--format json")), ["1.30/a.yaml 1.30 windows"], "{shown}");
    }
}
