//! Faults that have moved to another rule. What names the old rule in a baseline, a comment or the
//! settings goes on applying to them. This is all that is known of the linter's earlier releases.

use foldhash::HashSet;

use crate::finding::{Finding, Severity};

/// The old rule, the new one, and the field that tells the faults that moved from the others.
const MOVES: [(&str, &str, Option<&str>); 5] = [
    SPLIT,
    ("soft-eviction-without-grace-period", "refused-by-installer", Some("evictionSoft")),
    ("rejected-node-name", "malformed-value", Some("--hostname-override")),
    ("unknown-field", "field-not-in-release", Some("defaultPodSysctls")),
    ("wrong-type", "installer-schema", Some("maxPods")),
];

/// A node had one finding where it now has some of each rule.
const SPLIT: (&str, &str, Option<&str>) = ("deprecated-flags", "flag-removed-later", None);

/// The rule that a finding's fault belonged to, if that was another.
pub(super) fn former_rule(finding: &Finding) -> Option<&'static str> {
    let (old, ..) = MOVES.into_iter().find(|(_, new, field)| {
        *new == finding.rule.name && (field.is_none() || *field == finding.field.as_deref())
    })?;
    // Only Karpenter's expressions moved from there, and they are no error.
    (old != "wrong-type" || finding.severity < Severity::Error).then_some(old)
}

/// Takes out the findings that something `hides` under their rule's name, or under its former one.
pub(super) fn take_hidden(
    findings: &mut Vec<Finding>,
    mut hides: impl FnMut(&mut Finding, &str) -> bool,
) -> Vec<Finding> {
    let mut hidden: Vec<_> =
        findings.extract_if(.., |finding| hides(finding, finding.rule.name)).collect();
    let is_moved =
        |finding: &mut Finding| former_rule(finding).is_some_and(|rule| hides(finding, rule));
    let moved: Vec<_> = findings.extract_if(.., is_moved).collect();
    let split = moved.iter().filter(|finding| finding.rule.name == SPLIT.1);
    let nodes: HashSet<_> = split.map(|finding| &finding.nodes).collect();
    hidden.extend(findings.extract_if(.., |finding| {
        [SPLIT.0, SPLIT.1].contains(&finding.rule.name) && nodes.contains(&finding.nodes)
    }));
    hidden.extend(moved);
    hidden
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_move_is_between_rules_that_exist() {
        for name in MOVES.into_iter().flat_map(|(old, new, _)| [old, new]) {
            assert!(crate::rules::all().any(|rule| rule.name == name), "{name}");
        }
    }
}
