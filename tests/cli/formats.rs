//! One run with places in two files, in each format.

use std::collections::{BTreeSet, HashSet};

use base64::Engine;
use insta::assert_snapshot;
use insta_cmd::assert_cmd_snapshot;
use serde_json::Value;

use crate::fixtures::Fixture;
use crate::repo::{FORMATS, Outcome, Repo, config};

const ARGS: &str = "-k 1.34 --os linux --select wrong-case-field,conflicting-settings \
    -- --config=config.yaml --image-gc-low-threshold=70";

fn repo() -> Repo {
    Repo::of("maxpods: 200\nimageGCHighThresholdPercent: 50\n")
}

fn run(format: &str) -> Outcome {
    repo().run(&format!("--format {format} {ARGS}"))
}

#[test]
fn text_formats() {
    for format in ["human", "short", "github", "junit"] {
        assert_cmd_snapshot!(format, repo().command(&format!("--format {format} {ARGS}")));
    }
}

#[test]
fn json_formats() {
    for format in ["json", "gitlab"] {
        assert_snapshot!(format, format!("{:#}", run(format).json()));
    }
}

#[test]
fn sarif() {
    let mut log = run("sarif").json();
    let driver = log["runs"][0]["tool"]["driver"].take();
    for result in log["runs"][0]["results"].as_array_mut().unwrap() {
        let rule = &driver["rules"][result["ruleIndex"].take().as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
    }
    // What GitHub's code scanning requires of a rule.
    for rule in driver["rules"].as_array().unwrap() {
        let length = |name: &str| rule[name]["text"].as_str().unwrap().len();
        assert!(length("help") > 0, "{rule}");
        assert!(
            ["shortDescription", "fullDescription"]
                .iter()
                .all(|name| (1..=1024).contains(&length(name))),
            "{rule}"
        );
    }
    assert_snapshot!(format!("{log:#}"));
}

#[test]
fn a_run_that_cannot_start_still_writes_its_document() {
    let repo = Repo::of("").with(".kubelet-lint.yaml", "os: plan9\n");
    let run = |format| repo.run(&format!("--format {format}"));
    FORMATS.into_iter().for_each(|format| run(format).assert_fails_with("plan9"));
    assert_eq!(run("json").json()["failures"][0]["file"], ".kubelet-lint.yaml");
    assert_eq!(run("sarif").json()["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(run("gitlab").stdout, "[]\n");
    assert!(run("junit").stdout.contains(r#"errors="1""#));
    assert!(run("github").stdout.starts_with("::error title=kubelet-lint::"));
}

#[test]
fn fingerprints_differ_and_survive_moved_lines() {
    let fingerprints = |settings| {
        let issues = Repo::of(settings)
            .with("b.yaml", config(settings))
            .run("-k 1.34 --format gitlab")
            .json();
        issues
            .as_array()
            .unwrap()
            .iter()
            .map(|issue| issue["fingerprint"].to_string())
            .collect::<HashSet<_>>()
    };
    let before = fingerprints("clusterDNS: [1, 1]\n");
    assert_eq!(before.len(), 4);
    assert_eq!(fingerprints("\n# moved\nmaxPods: 50\nclusterDNS:   [1, 1]\n"), before);
}

#[test]
fn a_long_line_is_clipped_around_each_place() {
    let padding = format!(r#""staticPodPath":"/{}","#, "é".repeat(50_000));
    let text = format!(
        r#"{{"apiVersion":"kubelet.config.k8s.io/v1beta1","kind":"KubeletConfiguration","imageGCHighThresholdPercent":50,{padding}"imageGCLowThresholdPercent":60}}"#
    );
    assert_cmd_snapshot!(Repo::new().with("config.json", text).command("-k 1.34 --os linux"));
}

#[test]
fn past_the_limit_for_a_file_the_most_severe_findings_are_shown() {
    let unknown: String = (0..1100).map(|index| format!("key{index}: 1\n")).collect();
    let repo = Repo::of(&(unknown + "maxPods: many\n"));
    let report = repo.json("-k 1.34");
    assert_eq!(report["findings"][999]["severity"], "error");
    assert_eq!(
        (&report["summary"]["warnings"], &report["summary"]["omitted"]),
        (&1100.into(), &101.into())
    );
    let human = repo.run("-k 1.34").stdout;
    assert!(human.contains("error[wrong-type]") && human.contains("1001 not shown"));
}

#[test]
fn sarif_keeps_within_githubs_limit_and_says_so() {
    let unknown: String = (0..1000).map(|index| format!("k{index}: 1\n")).collect();
    let repo = Repo::new().with("z.yaml", config("maxPods: many\n"));
    (0..25).for_each(|index| repo.write(&format!("{index}.yaml"), config(&unknown)));
    let outcome = repo.run("-k 1.34 --format sarif");
    let run = &outcome.json()["runs"][0];
    assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
    assert_eq!(run["results"][0]["level"], "error");
    let said = "1 not shown: past the limit of 25000 results; the most severe were kept.";
    assert_eq!(run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"], said);
    assert!(outcome.stderr.contains(said), "{}", outcome.stderr);
}

#[test]
fn output_fits_the_terminal() {
    for (fixture, width) in Fixture::all().iter().zip([80, 60].into_iter().cycle()) {
        let repo = fixture.copy("");
        let mut command = repo.command(&format!("--allow-empty {} .", fixture.options.join(" ")));
        let said = Outcome::of(command.env("COLUMNS", width.to_string())).stdout;
        // A path stays whole, for a terminal to make a link of.
        let is_path =
            |line: &str| line.contains("─[") || line.ends_with(':') && !line.contains(' ');
        let too_long = |line: &&str| line.chars().count() > width && !is_path(line);
        assert_eq!(said.lines().find(too_long), None, "{}\n{said}", fixture.name);
    }
}

#[test]
fn a_finding_in_a_blob_gives_the_inner_line_and_not_the_blob() {
    let blob = base64::engine::general_purpose::STANDARD.encode(config("maxPods: many\n"));
    let files =
        format!("- path: /var/lib/kubelet/config.yaml\n  encoding: b64\n  content: {blob}\n");
    let repo = Repo::new().with("user-data.yaml", format!("#cloud-config\nwrite_files:\n{files}"));
    assert_eq!(repo.findings("-k 1.34 --select wrong-type"), ["user-data.yaml:5 error wrong-type"]);
    for format in FORMATS {
        let output = repo.run(&format!("-k 1.34 --format {format}")).stdout.replace("\n  │", "");
        assert!(
            output.contains("(line 3 of the encoded content)") && !output.contains(&blob[20..40]),
            "{output}"
        );
    }
}

/// Checks that a value has the keys that its schema requires, and no others.
fn assert_has_keys(value: &Value, schema: &Value, root: &Value) {
    let schema = schema["$ref"].as_str().map_or(schema, |path| root.pointer(&path[1..]).unwrap());
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| assert_has_keys(item, &schema["items"], root))
        }
        Value::Object(object) => {
            let required = schema["required"].as_array().unwrap().iter().filter_map(Value::as_str);
            let keys: BTreeSet<_> = object.keys().map(String::as_str).collect();
            assert!(keys.is_superset(&required.collect()), "{value}");
            for (key, value) in object {
                assert_has_keys(value, schema["properties"].get(key).expect(key), root);
            }
        }
        _ => {}
    }
}

#[test]
fn the_published_schema_has_the_keys_of_the_output() {
    let schema = serde_json::from_str(include_str!("../../docs/output.schema.json")).unwrap();
    let upgrade =
        repo().run("upgrade --format json -k 1.23 --to 1.24 -- --network-plugin=cni").json();
    assert_eq!(upgrade["findings"][0]["since"], "1.24");
    for report in [run("json").json(), repo().json("gone.yaml"), upgrade] {
        assert_has_keys(&report, &schema, &schema);
    }
}

#[test]
fn what_a_template_fills_in_is_shown_as_dots() {
    let unit = "[Service]\nExecStart=/usr/bin/kubelet --v=2 team={{ team }}\n";
    let said = Repo::new().with("kubelet.service", unit).run("--format short").stdout;
    assert!(said.contains("`team=…` is not a flag"), "{said}");
}

#[test]
fn the_assumed_os_is_mentioned_only_if_a_finding_depends_on_it() {
    let footer =
        |args: &str| Repo::of("").run(&format!("-k 1.34 -- --config=config.yaml {args}")).stdout;
    assert!(footer("--cgroup-driver=x").contains("Linux was assumed"));
    assert!(!footer("--max-pods=-1").contains("Linux"));
}
