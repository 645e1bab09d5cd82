//! Each folder of `fixtures/repos` is a test: it gives exactly what its `expected.json` lists.
//! Errors and warnings are written by whoever adds the folder. `UPDATE_INFOS=1` records the infos.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use serde::{Deserialize, Serialize};
use serde_json::ser::{PrettyFormatter, Serializer};

const EXPECTED: &str = "expected.json";

#[derive(Deserialize)]
struct Expected {
    #[serde(default)]
    options: Vec<String>,
    findings: Vec<Wanted>,
    /// Each as `file:line rule`.
    #[serde(default)]
    infos: Vec<String>,
}

#[derive(Deserialize)]
struct Wanted {
    rule: String,
    /// Alternatives are separated by `|`.
    severity: String,
    file: String,
    /// Any one of these.
    lines: Vec<usize>,
    why: String,
    #[serde(default)]
    optional: bool,
}

#[derive(Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    rule: String,
    severity: String,
    file: String,
    line: usize,
    message: String,
}

impl Wanted {
    fn matches(&self, finding: &Finding) -> bool {
        self.rule == finding.rule
            && self.severity.split('|').any(|severity| severity == finding.severity)
            && self.file == finding.file
            && self.lines.contains(&finding.line)
    }
}

impl Finding {
    fn brief(&self) -> String {
        format!("{}:{} {}", self.file, self.line, self.rule)
    }
}

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/repos");
    let trial = |entry: fs::DirEntry| {
        Trial::test(entry.file_name().display().to_string(), move || test(&entry.path()))
    };
    let mut trials = Vec::from_iter(folder.read_dir().unwrap().map(|entry| trial(entry.unwrap())));
    trials.sort_by(|one, other| one.name().cmp(other.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn test(repo: &Path) -> Result<(), Failed> {
    let mut expected: Expected = serde_json::from_slice(&fs::read(repo.join(EXPECTED))?)?;
    let (infos, serious): (Vec<_>, Vec<_>) =
        check(repo, &expected.options)?.into_iter().partition(|found| found.severity == "info");
    let briefs = Vec::from_iter(infos.iter().map(Finding::brief));
    if briefs != expected.infos && std::env::var_os("UPDATE_INFOS").is_some() {
        record(&repo.join(EXPECTED), &briefs)?;
        expected.infos.clone_from(&briefs);
    }

    let mut misses = Vec::new();
    for wanted in expected.findings.iter().filter(|wanted| !wanted.optional) {
        if !serious.iter().any(|found| wanted.matches(found)) {
            let Wanted { rule, severity, file, why, .. } = wanted;
            misses.push(format!("no {rule} {severity} in {file}: {why}"));
        }
    }
    for found in &serious {
        if !expected.findings.iter().any(|wanted| wanted.matches(found)) {
            misses.push(format!("unexpected {}: {}", found.brief(), found.message));
        }
    }
    if briefs != expected.infos {
        misses.push(format!("the infos were {:?}, and are now:", expected.infos));
        misses.extend(infos.iter().map(|info| format!("  {}: {}", info.brief(), info.message)));
        misses.push("if that is right, run this test with UPDATE_INFOS=1".into());
    }
    if misses.is_empty() { Ok(()) } else { Err(misses.join("\n").into()) }
}

fn check(repo: &Path, options: &[String]) -> Result<Vec<Finding>, Failed> {
    // Where it lies, it would be a part of this project.
    let copy = tempfile::tempdir()?;
    copy_into(repo, copy.path())?;
    let output = Command::new(env!("CARGO_BIN_EXE_kubelet-lint"))
        .args(["check", "--format", "json"])
        .args(options)
        .arg(".")
        .current_dir(copy.path())
        .output()?;
    match output.status.code() {
        Some(0 | 1) => Ok(serde_json::from_slice::<Report>(&output.stdout)?.findings),
        _ => Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn copy_into(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.path().is_dir() {
            fs::create_dir(&copy)?;
            copy_into(&entry.path(), &copy)?;
        } else if entry.file_name() != EXPECTED {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

fn record(path: &Path, infos: &[String]) -> Result<(), Failed> {
    let mut expected: serde_json::Map<_, _> = serde_json::from_slice(&fs::read(path)?)?;
    match infos {
        [] => expected.shift_remove("infos"),
        _ => expected.insert("infos".into(), infos.into()),
    };
    let mut text = Vec::new();
    let indented = PrettyFormatter::with_indent(b" ");
    expected.serialize(&mut Serializer::with_formatter(&mut text, indented))?;
    text.push(b'\n');
    Ok(fs::write(path, text)?)
}
