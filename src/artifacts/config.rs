//! A KubeletConfiguration: how to tell one, and how the kubelet reads one.

use super::data::with_tags_for_lines;
use super::faults::{syntax_error, unchecked_template};
use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Document, KIND, Reader};
use crate::syntax::template::{self, Syntax};
use crate::syntax::{Span, Text, Value, document, json};

pub const GROUP: &str = "kubelet.config.k8s.io";

pub static IGNORED_TEXT: Rule = Rule {
    name: "ignored-text",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "the kubelet stops reading before the end of the file",
    explanation: "The kubelet reads only the first YAML document of a file. That ends at `---`, and also at a line \
        that is indented less than the first key.",
    failing: Example::config("---\nmaxPods: 50\n"),
    passing: Example::config("maxPods: 50\n"),
};

/// Whether text is meant as a config. Where one is `expected`, it needs no header.
pub fn holds_config(text: &Text, expected: bool) -> bool {
    if !expected && !text.contains(KIND) && !text.contains(GROUP) {
        return false;
    }
    let masked = masked(text).map_or(text.clone(), |masked| masked.text);
    match document::first(&masked) {
        Ok(first) => is_config(&first.value, expected),
        Err(_) => declares_kind(&masked, expected),
    }
}

/// Where a config is `expected`, a missing header is the fault to report.
pub fn is_config(tree: &Value, expected: bool) -> bool {
    let says = |key, start| tree.text_at(key).is_some_and(|text| text.starts_with(start));
    let kind = tree.text_at("kind");
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case(KIND))
        || says("apiVersion", GROUP) && !says("kind", "CredentialProvider")
        || expected && kind.is_none() && has_kubelet_fields(tree)
}

/// Whether most keys are the kubelet's, and some are names that nothing else has.
pub fn has_kubelet_fields(tree: &Value) -> bool {
    let fields = || tree.entries().iter().filter(|entry| Field::from_path(&entry.key).is_some());
    2 * fields().count() >= tree.entries().len()
        && fields().any(|entry| entry.key.contains(char::is_uppercase))
}

/// Whether text that does not parse is meant as a config: the header stands at its top level.
/// Unless it is `expected` to be data, it must also start as data does.
pub fn declares_kind(text: &str, expected: bool) -> bool {
    // UTF-16 without a byte order mark has a NUL beside each letter.
    let text = text.replace('\0', "");
    let is_json = text.trim_start().starts_with('{');
    let is_setting = |line: &&str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(['#', '%'])
            && !line.starts_with("---")
    };
    let lines = text.split(['\n', '\r']).filter(is_setting);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = lines.clone().next().map_or(0, indent);
    let is_header = |line: &str| {
        let key = line.trim_start_matches([' ', '\t', '{', '"']);
        let names_config = key.starts_with("kind") && line.contains(KIND)
            || key.starts_with("apiVersion") && text.contains(KIND) && line.contains(GROUP);
        names_config && (is_json || indent(line) <= margin)
    };
    let first_word = lines.clone().next().and_then(|line| line.split_whitespace().next());
    let starts_as_data = is_json || first_word.is_some_and(|word| word.contains(':'));
    (starts_as_data || expected) && lines.clone().any(is_header)
}

/// A document's first key.
pub fn anchor(tree: &Value) -> Span {
    tree.entries().first().map_or_else(|| tree.span.clone(), |entry| entry.key.span())
}

/// Text that the kubelet itself opens, as `--config` or a drop-in. If it does not parse, the document is unknown.
pub fn parse(text: &Text, findings: &mut Vec<Finding>) -> Document {
    match document::first(text) {
        Ok(first) => {
            findings.extend(first.ignored.map(|rest| {
                let message = "the kubelet reads only the first YAML document, and ignores everything from here on";
                IGNORED_TEXT.at(rest, message).help("make it one document: no `---` inside, and all top-level keys at one indentation")
            }));
            Document::new(first.value, Reader::KUBELET)
        }
        Err(error) => {
            findings.push(syntax_error(error));
            Document::unknown(&text.span_of(0..0))
        }
    }
}

/// As [`parse`], for text that may still be filled in before a kubelet opens it.
pub fn parse_template(text: &Text, findings: &mut Vec<Finding>) -> Document {
    masked(text)
        .unwrap_or_else(|| Masked { text: text.clone(), has_tags: text.has_hole() })
        .parse(findings)
}

pub struct Masked {
    text: Text,
    /// Unlike a placeholder, a tag can supply syntax, or put this text inside another file.
    has_tags: bool,
}

/// `None` if the text is no template.
pub fn masked(text: &Text) -> Option<Masked> {
    let tagged = template::mask(text, Syntax::ALL).map(|masked| masked.text);
    let has_tags = tagged.is_some();
    let masked = template::mask_placeholders(tagged.as_ref().unwrap_or(text)).or(tagged)?;
    Some(Masked { text: masked, has_tags: has_tags || text.has_hole() })
}

impl Masked {
    pub fn parse(&self, findings: &mut Vec<Finding>) -> Document {
        if !self.has_tags {
            return parse(&self.text, findings);
        }
        let laid_out = || template::masked(&with_tags_for_lines(&self.text), &[Syntax::Braces]);
        let parsed = document::first(&self.text)
            .or_else(|error| document::first(&laid_out()).map_err(|_| error))
            .map(|first| first.value);
        // A byte order mark makes the kubelet read JSON as YAML, but its holes are laid out for JSON.
        match parsed.or_else(|error| json::parse(&self.text).map_err(|_| error)) {
            Ok(value) => {
                let is_fragment = value.get("kind").or(value.get("apiVersion")).is_none();
                Document::new(value, if is_fragment { Reader::FRAGMENT } else { Reader::KUBELET })
            }
            Err(error) => {
                findings.push(unchecked_template(error));
                Document::unknown(&self.text.span_of(0..0))
            }
        }
    }
}
