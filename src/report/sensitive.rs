//! A sensitive value is one that a Terraform plan marks so. A finding may quote it, correct it or
//! give an amount that follows from it, so its texts are not masked: each is known to be free of
//! the value, or is replaced whole.

use foldhash::HashSet;

use super::secrets::runs;
use crate::finding::{Finding, Secrecy};
use crate::kubelet::catalog::{Field, NEWEST, OLDEST};
use crate::syntax::{Span, Text, Value};
use crate::values::Version;

pub fn withhold(finding: &mut Finding) {
    let is_at_fault = finding.spans().any(Span::is_sensitive);
    if !is_at_fault && finding.sensitive.is_empty() {
        return;
    }
    let mut values = Vec::new();
    finding.sensitive.iter().for_each(|setting| add_scalars(&setting.value, &mut values));
    let secrets: HashSet<_> = values.iter().flat_map(|value| runs(value)).collect();
    let spans = Vec::from_iter(finding.spans().filter(|span| !span.is_sensitive()).cloned());
    let public: HashSet<_> = spans.iter().flat_map(|span| runs(span.source())).collect();
    let is_public = |text: &str| runs(text).all(|run| public.contains(run));
    let is_free = |text: &str| {
        let is_prose = |word: &str| {
            !runs(word).any(|run| secrets.contains(run))
                && (!word.contains(char::is_numeric) || is_release(word) || is_public(word))
        };
        // The user's text stands between backticks, or on lines of its own.
        let mut parts = text.split('`').zip([false, true].into_iter().cycle());
        parts.all(|(part, is_quoted)| match is_quoted {
            true if is_at_fault => is_name(part) || is_public(part),
            false if is_at_fault && part.contains('\n') => false,
            _ => is_name(part) || part.split_whitespace().all(is_prose),
        })
    };

    finding.field = finding.field.take().and_then(|path| {
        let outer = path.split(['.', '[']).next().filter(|outer| is_name(outer)).map(String::from);
        Some(path).filter(|path| is_name(path) || is_public(path)).or(outer)
    });
    let rule = finding.rule;
    let withheld = format!(
        "the plan marks values of this node as sensitive, so none is shown; see `kubelet-lint explain {}`",
        rule.name
    );
    if !is_free(&finding.message) {
        let subject = finding.field.as_ref().map(|field| format!("`{field}`: "));
        finding.message = subject.unwrap_or_default() + rule.summary;
        finding.help = Some(withheld.clone());
    }
    if finding.help.as_ref().is_some_and(|help| !is_free(help)) {
        finding.help = Some(withheld);
    }
    finding.label.take_if(|label| !is_free(label));
    for related in finding.related.iter_mut().filter(|related| !is_free(&related.message)) {
        related.message = "see also".into();
    }
}

fn add_scalars(value: &Value, all: &mut Vec<Text>) {
    all.extend(value.scalar_text().filter(|_| value.span.is_sensitive()));
    let inner = value.items().iter().chain(value.entries().iter().map(|entry| &entry.value));
    inner.for_each(|inner| add_scalars(inner, all));
}

/// Of a field or a flag.
fn is_name(text: &str) -> bool {
    let is_word =
        text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    Field::from_path(text).is_some() || is_word && Secrecy::of_name(text).is_some()
}

fn is_release(word: &str) -> bool {
    let word = word.trim_matches(|letter: char| letter.is_ascii_punctuation());
    (OLDEST.0..=NEWEST.0).any(|minor| Version(minor).to_string() == word)
}
