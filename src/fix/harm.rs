//! Whether a batch of fixes made things worse.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::batch::{Batch, FileEdits, Identity, edits, identity};
use super::vet::{self, Goal};
use crate::finding::{Failure, Finding, Severity};
use crate::kubelet::DUPLICATE_KEY;
use crate::lint::Report;
use crate::project::{Project, is_syntax_error};

/// All that is wrong, what the user hides included: a hidden error stops a node just the same.
pub(super) struct Health {
    findings: Vec<Finding>,
    failures: Vec<Failure>,
    /// The names of the nodes that have no error.
    running: HashSet<String>,
}

impl Health {
    /// Also gives what the user would see.
    pub fn check(project: &Project, goal: Goal) -> (Self, Report) {
        let report = goal.analyse(project);
        let mut running: HashSet<_> =
            report.nodes.iter().flat_map(|node| node.names.clone()).collect();
        for error in report.findings.iter().filter(|finding| finding.severity == Severity::Error) {
            error.nodes.iter().for_each(|node| _ = running.remove(node));
        }
        let health =
            Self { findings: report.findings.clone(), failures: report.failures.clone(), running };
        let mut report = project.settle(report);
        vet::grade(&mut report);
        (health, report)
    }

    fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    fn counts(&self) -> HashMap<Identity, usize> {
        counted(self.findings.iter().map(identity))
    }
}

/// The edited files whose fixes must not stand. Harm that shows elsewhere is blamed on them all.
pub(super) fn harmed_files(
    before: &Health,
    after: &Health,
    batch: &Batch,
    texts: &[FileEdits],
) -> BTreeSet<String> {
    let edited: BTreeSet<_> = texts.iter().map(|edited| edited.file.name.clone()).collect();
    let mut harmed = BTreeSet::new();
    let mut blame = |files: Vec<&String>| {
        let known: Vec<_> = files.into_iter().filter(|file| edited.contains(*file)).collect();
        harmed.extend(
            if known.is_empty() { edited.iter().collect() } else { known }.into_iter().cloned(),
        );
    };
    // A node that was down may show its next fault once the first is fixed. One that ran must still run.
    let was_down = counted(before.errors().map(identity));
    let fixes_errors = batch.findings().all(|finding| was_down.contains_key(&identity(finding)));
    let stops_a_node =
        |error: &Finding| error.nodes.iter().any(|node| before.running.contains(node));
    // A line that several nodes share may be right for those whose fault is elsewhere.
    let fixed: HashSet<_> = batch.findings().flat_map(|finding| &finding.nodes).collect();
    let hits_another =
        |error: &Finding| !fixed.is_empty() && error.nodes.iter().any(|node| !fixed.contains(node));
    let is_harm = |error: &&Finding| {
        !fixes_errors || is_syntax_error(error) || stops_a_node(error) || hits_another(error)
    };
    let kind = |error: &Finding| {
        (error.span.file.name.clone(), error.rule.name, error.field.clone(), error.nodes.clone())
    };
    let (old, new) = (counted(before.errors().map(kind)), counted(after.errors().map(kind)));
    for error in
        after.errors().filter(is_harm).filter(|error| new.get(&kind(error)) > old.get(&kind(error)))
    {
        blame(error.spans().map(|span| &span.file.name).collect());
    }
    let repeats = |health: &Health| {
        let repeats = health.findings.iter().filter(|one| one.rule.name == DUPLICATE_KEY.name);
        counted(repeats.map(|one| one.span.file.name.clone()))
    };
    let (old, new) = (repeats(before), repeats(after));
    for (file, _) in
        new.iter().filter(|(file, count)| !fixes_errors && Some(*count) > old.get(*file))
    {
        blame(vec![file]);
    }
    for failure in after.failures.iter().filter(|failure| !before.failures.contains(failure)) {
        blame(vec![&failure.file]);
    }
    // A parser stops at its first fault, so a like one in its place is the next, and not the same.
    let (old, new) = (before.counts(), after.counts());
    for finding in batch.findings().filter(|finding| !is_syntax_error(finding)) {
        if new.get(&identity(finding)) >= old.get(&identity(finding)) {
            blame(edits(finding).iter().map(|edit| &edit.span.file.name).collect());
        }
    }
    for unchanged in texts.iter().filter(|edited| *edited.text == *edited.file.text) {
        blame(vec![&unchanged.file.name]);
    }
    harmed
}

fn counted<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> HashMap<K, usize> {
    let mut counts = HashMap::default();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}
