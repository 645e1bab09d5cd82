//! A finding is new if the files before a change do not have it, on whatever line. `diff` lists
//! only the new errors and warnings.

use foldhash::HashMap;

use crate::finding::{Finding, Severity};
use crate::sort;

/// Those that the old side does not have, or has with a lesser severity.
pub(super) fn new_among(now: &[Finding], before: &[Finding]) -> Vec<Finding> {
    let mut known: HashMap<_, Severity> = HashMap::default();
    for finding in before {
        for mark in marks(finding) {
            let worst = known.entry(mark).or_insert(finding.severity);
            *worst = finding.severity.max(*worst);
        }
    }
    let is_new = |finding: &&Finding| {
        marks(finding).iter().all(|mark| known.get(mark) < Some(&finding.severity))
    };
    now.iter().filter(is_new).cloned().collect()
}

/// A fault is the same if its message or its text is. Lines move, and a message may name a file.
fn marks(finding: &Finding) -> [(&'static str, Option<&str>, &str); 2] {
    let text = if finding.missing_from.is_some() { "" } else { finding.span.source() };
    [finding.message.as_str(), text].map(|mark| (finding.rule.name, finding.field.as_deref(), mark))
}

/// Each once, with all of its nodes. The errors come first.
pub(super) fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn order(finding: &Finding) -> impl Ord {
        (std::cmp::Reverse(finding.severity), finding.span.order(), &finding.message)
    }
    sort::by(&mut findings, |one, other| order(one).cmp(&order(other)));
    findings.dedup_by(|repeat, kept| {
        let is_same = repeat.span == kept.span && repeat.message == kept.message;
        if is_same {
            kept.nodes.append(&mut repeat.nodes);
            kept.environments.append(&mut repeat.environments);
        }
        is_same
    });
    for finding in &mut findings {
        finding.environments.sort_unstable();
        finding.environments.dedup();
    }
    findings
}
