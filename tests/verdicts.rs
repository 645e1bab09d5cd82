//! Replays what real kubelets said, from `fixtures/verdicts`. `docs/accuracy.md` describes the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use base64::Engine;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

const HEADER_MARK: &str = "<header>\n";
const HEADER: &str = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
/// Reading `/configz` changes most of these, and the linter masks the headers.
const NOT_RECORDED: [&str; 8] = [
    "authentication",
    "authorization",
    "tlsCertFile",
    "tlsPrivateKeyFile",
    "logging",
    "staticPodURLHeader",
    "kind",
    "apiVersion",
];

type Settings = Map<String, Value>;

/// What one kubelet is given.
#[derive(Debug, Deserialize)]
struct Input {
    kubernetes: String,
    os: Option<String>,
    args: Vec<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// Files that are not UTF-8.
    #[serde(default)]
    base64: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Recorded {
    #[serde(flatten)]
    input: Input,
    verdict: String,
    reason: Option<String>,
    /// All of `/configz`, as what differs from the release's baseline.
    changes: Option<Settings>,
    /// Some of `/configz`.
    effective: Option<Settings>,
}

#[derive(Deserialize)]
struct Baselines {
    baselines: BTreeMap<String, Settings>,
}

/// A fault that someone met, and its correction.
#[derive(Deserialize)]
struct Reported {
    name: String,
    #[serde(flatten)]
    input: Input,
    /// Severities, and names of settings. Alternatives are separated by `|`.
    expect: String,
    field: String,
    fixed: Option<Input>,
}

#[derive(Deserialize)]
struct Finding {
    severity: String,
    field: Option<String>,
    message: String,
}

impl Input {
    fn run(&self, command: &str) -> Value {
        let folder = tempfile::tempdir().unwrap();
        let texts = self
            .files
            .iter()
            .map(|(name, text)| (name, text.replace(HEADER_MARK, HEADER).into_bytes()));
        let decode = |text| base64::engine::general_purpose::STANDARD.decode(text).unwrap();
        for (name, content) in
            texts.chain(self.base64.iter().map(|(name, text)| (name, decode(text))))
        {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        let output = Command::new(env!("CARGO_BIN_EXE_kubelet-lint"))
            .args([command, "--format", "json", "-k", &self.kubernetes])
            .args(["--os", self.os.as_deref().unwrap_or("linux"), "--"])
            .args(&self.args)
            .current_dir(folder.path())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{self:?}: {}: {stderr}",
            output.status
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn findings(&self) -> Vec<Finding> {
        serde_json::from_value(self.run("check")["findings"].take()).unwrap()
    }
}

impl Recorded {
    fn wrong_verdict(&self) -> Option<String> {
        let findings = self.input.findings();
        if self.verdict == "exits" {
            let is_silent = findings.iter().all(|finding| finding.severity == "info");
            return is_silent.then(|| format!("no warning, but it exits later: {:?}", self.reason));
        }
        let error = findings.into_iter().find(|finding| finding.severity == "error");
        match (self.verdict.as_str(), error) {
            ("starts", None) | ("refuses", Some(_)) => None,
            (_, Some(error)) => Some(format!("the kubelet starts, but: {}", error.message)),
            (_, None) => Some(format!("no error, but the kubelet refuses: {:?}", self.reason)),
        }
    }

    fn wrong_setting(&self, baselines: &BTreeMap<String, Settings>) -> Option<String> {
        let mut real = match &self.changes {
            Some(_) => baselines[&self.input.kubernetes].clone(),
            None => self.effective.clone()?,
        };
        real.extend(self.changes.clone().unwrap_or_default());
        let report = self.input.run("effective");
        let ours = report["nodes"][0]["config"].as_object().unwrap();
        let also_ours = ours.keys().filter(|_| self.changes.is_some());
        let names: BTreeSet<_> = real.keys().chain(also_ours).collect();
        names.into_iter().filter(|name| !NOT_RECORDED.contains(&name.as_str())).find_map(|name| {
            let (ours, real) = (printed(ours.get(name)), printed(real.get(name)));
            let is_same_number = ours
                .and_then(Value::as_f64)
                .is_some_and(|number| Some(number) == real.and_then(Value::as_f64));
            (ours != real && !is_same_number)
                .then(|| format!("{name} is {ours:?}, but the kubelet has {real:?}"))
        })
    }
}

/// `/configz` leaves out most empty values.
fn printed(value: Option<&Value>) -> Option<&Value> {
    value.filter(|value| match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
    })
}

impl Reported {
    fn miss(&self) -> Option<String> {
        let letters =
            |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let is_expected = |finding: &Finding| {
            let said = letters(&format!(
                "{} {}",
                finding.field.as_deref().unwrap_or_default(),
                finding.message
            ));
            self.expect.split('|').any(|severity| severity == finding.severity)
                && self
                    .field
                    .split('|')
                    .any(|name| said.contains(&letters(name.split('.').next().unwrap())))
        };
        let findings = self.input.findings();
        if !findings.iter().any(is_expected) {
            return Some(format!("no {} about {}", self.expect, self.field));
        }
        let false_error = findings
            .into_iter()
            .find(|finding| finding.severity == "error" && !self.expect.contains("error"));
        let noise = || {
            self.fixed.as_ref()?.findings().into_iter().find(|finding| finding.severity != "info")
        };
        false_error.or_else(noise).map(|finding| format!("unexpected: {}", finding.message))
    }
}

fn read(name: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/verdicts").join(name),
    )
    .unwrap()
}

fn assert_no_misses<Case: DeserializeOwned>(
    lines: &str,
    miss: impl Fn(Case) -> Option<String> + Sync,
) {
    assert!(!lines.is_empty());
    let misses: Vec<_> =
        lines.par_lines().filter_map(|line| miss(serde_json::from_str(line).unwrap())).collect();
    assert!(misses.is_empty(), "{} misses:\n{}", misses.len(), misses.join("\n"));
}

fn replay(name: &str) {
    let text = read(name);
    let (first, cases) = text.split_once('\n').unwrap();
    let Baselines { baselines } = serde_json::from_str(first).unwrap();
    assert_no_misses(cases, |case: Recorded| {
        let miss = case.wrong_verdict().or_else(|| case.wrong_setting(&baselines))?;
        Some(format!("{:?}\n    {miss}", case.input))
    });
}

#[test]
fn settings_get_the_kubelets_verdict_and_values() {
    replay("settings.jsonl");
}

#[test]
fn generated_cases_get_the_kubelets_verdict_and_values() {
    replay("generated.jsonl");
}

#[test]
fn faults_late_in_start_up_get_the_kubelets_verdict() {
    replay("start-up.jsonl");
}

#[test]
fn windows_gets_the_verdict_of_its_source() {
    replay("windows.jsonl");
}

#[test]
fn yaml_and_json_are_read_as_the_kubelet_reads_them() {
    replay("syntax.jsonl");
}

#[test]
fn reported_faults_are_found_and_their_corrections_are_clean() {
    assert_no_misses(&read("reports.jsonl"), |case: Reported| {
        Some(format!("{}: {}", case.name, case.miss()?))
    });
}
