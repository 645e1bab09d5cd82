//! A fault is a finding without its wording and severity, by which it is recognised on another
//! release or OS.

use foldhash::HashMap;

use crate::finding::{Finding, Severity};

/// What makes a fault the same one in another release, though the rule or the wording may differ.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Fault {
    file: String,
    line: usize,
    field: Option<String>,
}

impl Fault {
    pub fn of(finding: &Finding) -> Self {
        let span = &finding.span;
        Self { file: span.file.name.clone(), line: span.line(), field: finding.field.clone() }
    }
}

pub fn worst_of_each(findings: &[Finding]) -> HashMap<Fault, Severity> {
    let mut worst = HashMap::default();
    for finding in findings {
        let severity = worst.entry(Fault::of(finding)).or_insert(finding.severity);
        *severity = finding.severity.max(*severity);
    }
    worst
}
