//! An entry of a baseline stands for one fault in one file, which it knows by a hash.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Severity};
use crate::project::fingerprint::{Fingerprint, key_before, text_at_fault};
use crate::syntax::{Nesting, Span, Value};

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// From the baseline's own folder.
    pub file: String,
    pub rule: String,
    #[serde(flatten)]
    pub hash: Hash,
    pub severity: Severity,
    pub count: usize,
    /// Those that an error reached.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub nodes: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub environments: BTreeSet<String>,
    #[serde(skip)]
    pub span: Option<Span>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hash {
    /// Of the settings and values involved.
    Settings(String),
    /// Format 1's. A hash cannot be turned back, so it stays until its file is accepted anew.
    Fingerprint(String),
}

impl Entry {
    pub fn order(&self) -> (&str, &str, &Hash, Severity) {
        (&self.file, &self.rule, &self.hash, self.severity)
    }
}

/// Sorts entries, and makes one of those for the same fault.
pub fn merge(entries: &mut Vec<Entry>, count: fn(usize, usize) -> usize) {
    entries.sort_by(|one, other| one.order().cmp(&other.order()));
    entries.dedup_by(|repeat, kept| {
        let is_same = repeat.order() == kept.order();
        if is_same {
            kept.count = count(kept.count, repeat.count);
            kept.nodes.append(&mut repeat.nodes);
            kept.environments.append(&mut repeat.environments);
        }
        is_same
    });
}

impl Hash {
    pub fn of(finding: &Finding) -> Self {
        let mut parts: BTreeSet<_> = finding.involves.iter().cloned().collect();
        let is_missing = finding.missing_from.is_some();
        for span in finding.spans().skip(is_missing.into()) {
            for setting in finding.written_at(span) {
                let value = &setting.value;
                // A finding points at the key of a value that takes several lines.
                let is_whole = span.nesting >= Nesting::StandIn
                    || span.range() == value.span.range()
                    || !value.span.contains(span) && value.span.line() < value.span.end().line;
                let text = if is_whole { plain(value) } else { span.source().into() };
                parts.insert(format!("{}={text}", setting.key));
            }
        }
        if !is_missing && finding.written_at(&finding.span).next().is_none() {
            parts.insert(format!("{}={}", key_before(&finding.span), finding.span.source()));
        }
        let words = finding.field.iter().chain(&parts).flat_map(|part| part.split_whitespace());
        Self::Settings(Fingerprint::hash(words).to_string())
    }

    /// Those that either release may have given the fault, under the rule that had it then.
    pub fn in_format_1(finding: &Finding, rule: &str) -> Vec<Self> {
        let (field, (key, text)) = (finding.field.as_deref().unwrap_or(""), text_at_fault(finding));
        // The message of a finding in a blob may since have been given a condition in front.
        let conditions = text.match_indices(": ").filter(|_| finding.span.inner_line().is_some());
        let texts = conditions.map(|(at, _)| ("", &text[at + 2..])).chain([(key, text)]);
        // A fault that moved may have had the key at fault in its field.
        let fields = [field, &format!("{field}.{text}")];
        let all =
            texts.flat_map(|text| fields.map(|field| Fingerprint::of_parts(rule, field, text)));
        all.map(|fingerprint| Self::Fingerprint(fingerprint.to_string())).collect()
    }
}

/// A value without its quotes, layout and comments.
fn plain(value: &Value) -> String {
    let entries = value.entries().iter().map(|one| format!("{}:{}", one.key, plain(&one.value)));
    let parts: Vec<_> = value.items().iter().map(plain).chain(entries).collect();
    value.scalar_text().map_or_else(|| format!("[{}]", parts.join(",")), |text| text.to_string())
}
