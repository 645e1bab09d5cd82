//! Takes back the fixes that a report must not offer, or not as safe.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::batch::{Identity, edits, identity, is_safe};
use super::outline::Aliased;
use crate::analysis::upgrade;
use crate::lint::{self, Report};
use crate::project::Project;
use crate::values::Release;

/// Whose findings are fixed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Check,
    /// A fix must suit this release, the one that a node runs now, and those between.
    Upgrade(Release),
}

impl Goal {
    /// All that is wrong, what the user hides included.
    pub(super) fn analyse(self, project: &Project) -> Report {
        project.with_request(|request| match self {
            Self::Check => lint::check(request),
            Self::Upgrade(to) => upgrade::check(request, to),
        })
    }
}

/// The rules whose fix takes away what an earlier release may need.
const REMOVALS: [&str; 2] = ["removed-flag", "removed-gate"];

/// What can be told without making the fixes.
pub(super) fn grade(report: &mut Report) {
    if report.findings.iter().all(|finding| finding.fix.is_none()) {
        return;
    }
    let assumed = report.nodes.iter().filter(|node| node.is_version_assumed());
    let assumed = LazyCell::new(|| HashSet::from_iter(assumed.flat_map(|node| &node.names)));
    let mut aliased = HashMap::default();
    for finding in &mut report.findings {
        let is_aliased =
            edits(finding).iter().filter(|edit| Aliased::may_touch(edit)).any(|edit| {
                let file = &edit.span.file;
                aliased
                    .entry(file.name.clone())
                    .or_insert_with(|| Aliased::of(file))
                    .is_touched_by(edit)
            });
        let rests_on_a_guess = REMOVALS.contains(&finding.rule.name)
            && finding.nodes.iter().any(|node| assumed.contains(node));
        finding.fix.take_if(|_| is_aliased);
        finding.fix.iter_mut().for_each(|fix| fix.safe &= !rests_on_a_guess);
    }
}

/// Whether a safe fix edits a file that kubelets of several releases or systems read.
pub(super) fn has_shared_fix(report: &Report) -> bool {
    let safe = report.findings.iter().filter(|finding| is_safe(finding)).flat_map(edits);
    let mut readers: HashMap<_, _> = safe.map(|edit| (&edit.span.file.name, None)).collect();
    report.nodes.iter().any(|node| {
        node.files.iter().any(|file| {
            let first = readers.get_mut(&file.name);
            first.is_some_and(|first| *first.get_or_insert(node.target) != node.target)
        })
    })
}

/// Why a fix was not made.
#[derive(Clone)]
pub(super) enum Objection {
    /// It changes this node, so it is made only on request.
    Changes(String),
    Harms,
}

pub(super) fn apply(report: &mut Report, objections: &HashMap<Identity, Objection>) {
    for finding in report.findings.iter_mut().filter(|finding| finding.fix.is_some()) {
        match objections.get(&identity(finding)) {
            Some(Objection::Changes(_)) => finding.fix.iter_mut().for_each(|fix| fix.safe = false),
            Some(Objection::Harms) => finding.fix = None,
            None => {}
        }
    }
}
