//! Harm is a fault that a node has after a batch of fixes, and did not have before. Fixes that do
//! harm are dropped.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::batch::{Batch, FileEdits, Identity, edits, identity};
use crate::finding::{Failure, Finding, Severity};
use crate::kubelet::DUPLICATE_KEY;
use crate::lint::Report;
use crate::project::is_syntax_error;

/// All that is wrong, what the user hides included: a hidden error stops a node just the same.
pub(super) struct Health {
    errors: Vec<Finding>,
    counts: HashMap<Identity, usize>,
    /// How many keys each file repeats.
    repeats: HashMap<String, usize>,
    failures: Vec<Failure>,
    /// The names of the nodes that have no error.
    running: HashSet<String>,
}

impl Health {
    pub fn of(report: &Report) -> Self {
        let all = || report.findings.iter();
        let errors: Vec<_> =
            all().filter(|finding| finding.severity == Severity::Error).cloned().collect();
        let down: HashSet<_> = errors.iter().flat_map(|error| &error.nodes).collect();
        let names = report.nodes.iter().flat_map(|node| &node.names);
        let repeats = all().filter(|finding| *finding.rule == DUPLICATE_KEY);
        Self {
            running: names.filter(|name| !down.contains(name)).cloned().collect(),
            counts: counted(all().map(identity)),
            repeats: counted(repeats.map(|finding| finding.span.file.name.clone())),
            failures: report.failures.clone(),
            errors,
        }
    }

    /// Whether each of the batch's findings is an error, whatever severity the user gave it.
    pub fn has_errors_for(&self, batch: &Batch) -> bool {
        let errors: HashSet<_> = self.errors().map(identity).collect();
        batch.findings().all(|finding| errors.contains(&identity(finding)))
    }

    fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.errors.iter()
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
    let fixes_errors = before.has_errors_for(batch);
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
    let (old, new) = (&before.repeats, &after.repeats);
    for (file, _) in
        new.iter().filter(|(file, count)| !fixes_errors && Some(*count) > old.get(*file))
    {
        blame(vec![file]);
    }
    for failure in after.failures.iter().filter(|failure| !before.failures.contains(failure)) {
        blame(vec![&failure.file]);
    }
    // A parser stops at its first fault, so a like one in its place is the next, and not the same.
    let (old, new) = (&before.counts, &after.counts);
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
