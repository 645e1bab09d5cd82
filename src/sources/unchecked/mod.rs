//! What is left once every source has run: text of ours that does not parse, and settings that were
//! seen and not judged. "No findings" must never cover those.

mod description;
mod holder;
mod ignored;
mod inputs;
mod limits;
mod lines;
mod saved;

use std::cell::LazyCell;

pub use crate::artifacts::{UNCHECKED_SETTINGS, is_unchecked};
pub use ignored::ignored;
pub use inputs::unfollowed;
pub use limits::{alone, too_large};
pub use lines::MARKERS;

use crate::artifacts::{
    Artifact, Claims, Content, Format, MAX_NESTING, syntax_error, unchecked, unchecked_template,
};
use crate::files::Files;
use crate::finding::Finding;
use crate::syntax::Span;
use description::is_description;
use lines::Setting;

/// Each line that looks like a setting is looked for in the parsed tree. A file with more than this
/// many, all judged, is one that a source reads whole.
const MOST_LOOKED_AT: usize = 500;

/// `is_owned` tells text that is certainly some source's, even if it does not parse.
pub fn leftovers(
    file: &Artifact,
    claims: &Claims,
    files: &Files,
    is_owned: &dyn Fn(&str) -> bool,
) -> Vec<Finding> {
    let (mut findings, mut first) = (Vec::new(), None::<Finding>);
    let is_silent = LazyCell::new(|| is_description(file, files));
    let mut pending = vec![file];
    while let Some(artifact) = pending.pop() {
        if artifact.format() == Format::Prose {
            continue;
        }
        let is_settings = artifact.name().contains("kubelet") && !artifact.name().contains("bin/");
        match artifact.error.clone() {
            Some(error) if is_settings => findings.push(syntax_error(error)),
            Some(error) if error.past_limit => first = Some(unchecked(error.span, &error.message)),
            _ => {}
        }
        match artifact.content() {
            Content::Data(parsed) if parsed.is_certain && is_owned(&artifact.text) => {
                findings.extend(parsed.error.clone().map(syntax_error));
            }
            _ if is_judged_whole(artifact, claims) || *is_silent => {}
            _ => {
                let unjudged = unjudged(artifact, claims);
                first = first
                    .into_iter()
                    .chain(unjudged)
                    .min_by_key(|finding| finding.span.range().start);
            }
        }
        pending.extend(
            artifact
                .children()
                .iter()
                .filter(|child| child.error.is_some() || lines::may_have_settings(child)),
        );
    }
    let cause = findings.is_empty().then(|| saved::misread(file, claims, is_owned));
    findings.extend(cause.flatten().filter(|_| !*is_silent).or(first));
    findings
}

/// For a node that only a branch makes, which no environment takes.
pub fn dormant(anchor: Span) -> Finding {
    unchecked(anchor, "no input here turns on the branch that writes them")
        .help("give inputs that do, with `--var-file`, `--values` or `-e`")
}

fn is_judged_whole(artifact: &Artifact, claims: &Claims) -> bool {
    matches!(artifact.format(), Format::Config | Format::Unit)
        && claims.touches_text(&artifact.text)
}

fn unjudged(artifact: &Artifact, claims: &Claims) -> Option<Finding> {
    let format = artifact.format();
    let error = match artifact.content() {
        Content::Data(parsed) => parsed.error.as_ref(),
        Content::Commands(_) | Content::Text => None,
    };
    let is_unjudged = |setting: &Setting| match setting.is_edit {
        true => {
            !holder::is_spoken_of(artifact, &setting.name) && !claims.touches_text(&setting.name)
        }
        false => !holder::is_accounted_for(artifact, &setting.name, claims),
    };
    let setting = lines::settings(&artifact.text, format).take(MOST_LOOKED_AT).find(is_unjudged)?;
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
