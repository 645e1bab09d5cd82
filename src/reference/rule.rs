//! A rule's page, as `explain` and `docs/rules.md` show it, and the index of all rules.

use serde_json::{Value, json};

use super::page::{Block, Page};
use super::setting::lifetime;
use crate::finding::{Example, OsSet, Rule, Symptom};
use crate::kubelet::{API_VERSION, KIND, Os};
use crate::project;
use crate::values::{Releases, Version};

/// A line a rule.
pub fn index() -> String {
    let rules = project::rules();
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or_default();
    let line = |rule: &&Rule| {
        let (os, releases) = (os_name(rule.when.os), lifetime(rule.when.releases));
        format!(
            "{:width$}  {:7}  {os:7}  {releases:12}  {}\n",
            rule.name,
            rule.severity.name(),
            rule.summary
        )
    };
    rules.iter().map(line).collect()
}

/// The list for programs.
pub fn json() -> Value {
    let describe = |rule: &Rule| {
        let Releases { first, last } = rule.when.releases;
        let bound = |end: Version, open| (end != open).then(|| end.to_string());
        json!({
            "name": rule.name,
            "severity": rule.severity,
            "summary": rule.summary,
            "explanation": rule.explanation,
            "os": Vec::from_iter(Os::ALL.into_iter().filter(|os| os.is_in(rule.when.os))),
            "releases": {"first": bound(first, Releases::ALL.first), "last": bound(last, Releases::ALL.last)},
            "needs": rule.when.needs.option(),
            "supersedes": Vec::from_iter(rule.supersedes.iter().map(|other| other.name)),
        })
    };
    json!({"version": 1, "rules": project::rules().into_iter().map(describe).collect::<Value>()})
}

fn os_name(os: OsSet) -> &'static str {
    match os {
        OsSet::Any => "any",
        OsSet::Linux => Os::Linux.name(),
        OsSet::Windows => Os::Windows.name(),
    }
}

/// The whole of `docs/rules.md`.
pub fn manual() -> String {
    let rules = project::rules();
    let row = |rule: &&Rule| {
        let Rule { name, severity, when, summary, .. } = rule;
        let (severity, os, releases) = (severity.name(), os_name(when.os), lifetime(when.releases));
        format!("| [`{name}`](#{name}) | {severity} | {os} | {releases} | {summary} |\n")
    };
    let (rows, pages): (String, String) =
        rules.iter().map(|rule| (row(rule), format!("\n{}", page(rule).markdown("##")))).unzip();
    format!(
        "<!-- Written by `kubelet-lint rules --format markdown`. To change it, edit the rule in `src/`. -->\n\n\
         # Rules\n\n\
         `kubelet-lint explain RULE` prints the same text. The severity is the usual one; a finding's own depends \
         on what the node will do. An example that shows only settings is a `config.yaml` that starts with \
         `apiVersion: {API_VERSION}` and `kind: {KIND}`.\n\n\
         | Rule | Severity | OS | Releases | Finds |\n| --- | --- | --- | --- | --- |\n{rows}{pages}"
    )
}

pub fn page(rule: &Rule) -> Page {
    let Rule { name, severity, when, summary, explanation, .. } = rule;
    let mut facts = vec![
        format!("Severity: {}", severity.name()),
        format!("OS: {}", os_name(when.os)),
        format!("Releases: {}", lifetime(when.releases)),
    ];
    facts.extend(when.needs.option().map(|option| format!("Only with: `{option}`")));
    facts.extend(rule.supersedes.iter().map(|other| format!("Supersedes: `{}`", other.name)));
    let mut blocks = vec![
        Block::Paragraph(format!("Reports that {summary}.")),
        Block::List(facts.into_iter().map(Into::into).collect()),
        Block::Paragraph(explanation.trim().into()),
    ];
    if !when.symptoms.is_empty() {
        blocks.push(Block::Paragraph("The kubelet's log says:".into()));
        blocks.push(block("text", &listed(when.symptoms)));
    }
    blocks.extend(example("Reported", &rule.failing));
    blocks.extend(example("Corrected", &rule.passing));
    Page { title: (*name).into(), blocks }
}

fn example(title: &str, example: &Example) -> Vec<Block> {
    let options = if example.options.is_empty() {
        String::new()
    } else {
        format!(", with `{}`", example.options)
    };
    let mut blocks = vec![Block::Paragraph(format!("{title}{options}:"))];
    match example.config {
        Some("") if example.args.is_empty() && example.files.is_empty() => {
            blocks.push(block("yaml", &format!("apiVersion: {API_VERSION}\nkind: {KIND}\n")))
        }
        Some("") | None => {}
        Some(settings) => blocks.push(block("yaml", settings)),
    }
    for (path, content) in example.files {
        let is_yaml = path.ends_with(".yaml") || path.ends_with(".yml");
        blocks.push(Block::Paragraph(format!("`{path}`:")));
        blocks.push(block(if is_yaml { "yaml" } else { "text" }, content));
    }
    if !example.args.is_empty() {
        let config = if example.config.is_some() { "--config=config.yaml " } else { "" };
        let quoted = |arg: &&str| {
            if arg.contains([' ', '<', '*', '$', ';']) {
                format!("'{arg}'")
            } else {
                arg.to_string()
            }
        };
        let args: Vec<_> = example.args.iter().map(quoted).collect();
        blocks.push(block("sh", &format!("kubelet {config}{}", args.join(" "))));
    }
    blocks
}

fn block(language: &'static str, text: &str) -> Block {
    Block::Code { language, text: text.into() }
}

/// A line each.
fn listed(symptoms: &[Symptom]) -> String {
    symptoms.iter().map(|symptom| format!("{}\n", trimmed(symptom))).collect()
}

/// A log message as a page shows it.
pub(super) fn trimmed(symptom: &Symptom) -> String {
    symptom.shown().trim_end_matches([' ', ':', '…', '=']).into()
}
