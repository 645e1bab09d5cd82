//! What is left once every source has run: text of ours that does not parse, and settings that were
//! seen and not judged. "No findings" must never cover those.

mod description;
mod ignored;
mod lines;
mod rule;
mod saved;

use std::cell::LazyCell;

pub use ignored::ignored;
pub use lines::MARKERS;
pub use rule::{UNCHECKED_SETTINGS, is_unchecked};

use super::charts::fault_in_values;
use super::context::Context;
use crate::artifacts::{
    Artifact, Content, Coverage, Format, MAX_NESTING, is_vendored, syntax_error, unchecked_template,
};
use crate::finding::Finding;
use crate::syntax::{Text, Value};
use description::is_description;
use lines::Setting;
use rule::unchecked;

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
