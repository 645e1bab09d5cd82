//! What is left once every source has run: text of ours that does not parse, and settings that were
//! seen and not judged. "No findings" must never cover those.

mod lines;
mod saved;

use std::cell::LazyCell;

pub use lines::MARKERS;

use super::charts::fault_in_values;
use super::context::Context;
use crate::artifacts::{
    Artifact, Content, Coverage, Format, MAX_NESTING, UNCHECKED_TEMPLATE, is_vendored,
    syntax_error, unchecked_template,
};
use crate::files::path::{base_name, parent};
use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::syntax::{Span, Text, Value};
use lines::Setting;

pub static UNCHECKED_SETTINGS: Rule = Rule {
    name: "unchecked-settings",
    severity: Severity::Info,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a file has kubelet settings that are not checked",
    explanation: "The linter runs nothing, so it cannot know what a program builds or what `sed` or `jq` make of a \
        file, and it does not read every format. Such a file is named once, at its first setting. To have the \
        settings checked, keep them in a config file, or pipe the result to `kubelet-lint -`. Raise this rule to a \
        warning to make them fail a build.",
    failing: Example::config("").with_files(&[(
        "nodes.ts",
        "cluster.addCapacity({ kubeletExtraArgs: \"--max-pods=50\" });\n",
    )]),
    passing: Example::config("maxPods: 50\n"),
};

/// Whether a finding names settings in place of judging them.
pub fn is_unchecked(finding: &Finding) -> bool {
    [&UNCHECKED_SETTINGS, &UNCHECKED_TEMPLATE].iter().any(|rule| rule.name == finding.rule.name)
}

/// `is_owned` tells text that is certainly some source's, even if it does not parse.
pub fn leftovers(
    file: &Artifact,
    context: &Context,
    is_owned: &dyn Fn(&str) -> bool,
) -> Vec<Finding> {
    let (mut findings, mut first) = (Vec::new(), None::<Finding>);
    let is_silent = LazyCell::new(|| is_vendored(&file.file().place) || is_description(file));
    let mut pending = vec![file];
    while let Some(artifact) = pending.pop() {
        if artifact.is_claimed() || artifact.format() == Format::Prose {
            continue;
        }
        let is_settings = artifact.name().contains("kubelet") && !artifact.name().contains("bin/");
        findings.extend(artifact.error.clone().filter(|_| is_settings).map(syntax_error));
        match artifact.content() {
            Content::Data(parsed) if parsed.is_certain && is_owned(&artifact.text) => {
                findings.extend(parsed.error.clone().map(syntax_error));
            }
            _ if is_judged_whole(artifact, &context.coverage) || *is_silent => {}
            _ => {
                let unjudged = unjudged(artifact, &context.coverage);
                first = first.into_iter().chain(unjudged).min_by_key(|it| it.span.range().start);
            }
        }
        pending.extend(
            artifact
                .children()
                .iter()
                .filter(|it| it.error.is_some() || lines::may_have_settings(it)),
        );
    }
    let cause = findings.is_empty().then(|| saved::misread(file, &context.coverage, is_owned));
    findings.extend(cause.flatten().filter(|_| !*is_silent).or(first));
    if file.text.contains(".Values") && context.coverage.touches(&file.text) {
        findings.extend(fault_in_values(file, context.files).map(|error| {
            let reason = format!("the chart's values do not parse ({})", error.message);
            Finding { help: error.help, ..unchecked(error.span, &reason) }
        }));
    }
    findings
}

fn is_judged_whole(artifact: &Artifact, coverage: &Coverage) -> bool {
    matches!(artifact.format(), Format::Config | Format::Unit) && coverage.touches(&artifact.text)
}

fn unjudged(artifact: &Artifact, coverage: &Coverage) -> Option<Finding> {
    let format = artifact.format();
    let (units, error): (Vec<&Value>, _) = match artifact.content() {
        Content::Data(parsed) if format == Format::Hcl => {
            let blocks = parsed.documents.iter().flat_map(Value::entries);
            (blocks.map(|block| &block.value).collect(), parsed.error.as_ref())
        }
        Content::Data(parsed) => (parsed.documents.iter().collect(), parsed.error.as_ref()),
        Content::Commands(_) | Content::Text => (Vec::new(), None),
    };
    let is_unjudged = |setting: &Setting| {
        let place = setting.name.span();
        let is_read = || match helper_around(&artifact.text, &setting.name) {
            Some(helper) => coverage.touches(&helper),
            None => coverage.has_read(artifact, &units, error.is_some(), &place),
        };
        // What was filled in from another file is named there.
        let is_own = place.file.place == artifact.file().place;
        is_own && (setting.is_edit || !Coverage::is_in_child(artifact, &place) && !is_read())
    };
    let setting = lines::settings(&artifact.text, format).find(is_unjudged)?;
    let reason = match (format, error) {
        _ if setting.is_edit => "a command edits them in, and nothing is run here",
        _ if artifact.depth > MAX_NESTING => "they lie in too many wrappers",
        (Format::Program, _) => "they are in program code, and nothing is run here",
        (Format::Data | Format::Toml, Some(error)) if artifact.text.contains(['{', '$']) => {
            return Some(unchecked_template(error.clone()));
        }
        (_, Some(error)) => {
            &format!("line {} does not parse ({})", error.span.line(), error.message)
        }
        _ => "how they reach a kubelet cannot be told from this file",
    };
    Some(
        unchecked(setting.name.span(), reason)
            .help("check the file that the node gets: `kubelet-lint FILE`"),
    )
}

/// From the `define` of Helm's that a part of the text stands in, to the next.
fn helper_around(text: &Text, part: &str) -> Option<Text> {
    const START: &str = "define \"";
    let at = part.as_ptr().addr() - text.as_ptr().addr();
    let end = text[at..].find(START).map_or(text.len(), |length| at + length);
    Some(text.slice(text[..at].rfind(START)?..end))
}

/// One finding for each inventory that would have been checked, had git not ignored it.
pub fn ignored_inventories(context: &Context) -> Vec<Finding> {
    let in_file = |place: &std::path::PathBuf| {
        let text = Text::of_file(&context.files.try_load(place).ok()?);
        let is_setting = |line: &&str| {
            ["kubelet_", "kube_version", "kube_reserved"].iter().any(|it| line.starts_with(it))
        };
        let setting = text.lines().find(is_setting).and_then(|line| line.split(':').next());
        let name = setting.map(|name| text.part(name));
        Some(name.or_else(|| Some(lines::settings(&text, Format::Data).next()?.name))?.span())
    };
    let inventories = context.files.ignored_inventories().iter();
    let finding = |place| {
        unchecked(place, "git ignores this inventory")
            .help("name its folder on the command line, or track it with `git add -f`")
    };
    inventories.filter_map(|files| files.iter().find_map(in_file)).map(finding).collect()
}

fn unchecked(place: Span, reason: &str) -> Finding {
    UNCHECKED_SETTINGS.at(place, format!("these kubelet settings are not checked: {reason}"))
}

/// Schemas, tests, changelogs and policies speak of settings, but give them to no node.
fn is_description(file: &Artifact) -> bool {
    const FOLDERS: [&str; 13] = [
        "__tests__",
        "changelog",
        "crds",
        "dashboards",
        "doc",
        "docs",
        "e2e",
        "molecule",
        "spec",
        "test",
        "testdata",
        "tests",
        "website",
    ];
    let name = base_name(file.name()).to_ascii_lowercase();
    let head = &file.text[..file.text.floor_char_boundary(4096)];
    parent(file.name()).split('/').any(|folder| FOLDERS.contains(&folder))
        || ["changelog", "metadata.", "readme", "zz_generated"]
            .iter()
            .any(|it| name.starts_with(it))
        || file.format() == Format::Program && ["test", "spec."].iter().any(|it| name.contains(it))
        || ["schema", ".d.ts", ".tftest.", ".bak", ".backup", ".orig"]
            .iter()
            .any(|it| name.contains(it))
        || [".txt", ".csv", ".rego", ".proto", ".xml"].iter().any(|it| name.ends_with(it))
        || ["\"$schema\"", "\nkind: CustomResourceDefinition", "Code generated", "\"swagger\""]
            .iter()
            .any(|it| head.contains(it))
}
