//! What a run is asked for, what it has come to, and how it evaluates a value on its way.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::ansible::Cohort;
use crate::ansible::disk::{Disk, Written};
use crate::ansible::jinja::{self, Interpreter, Notes, Point, is_template};
use crate::ansible::precedence::{Asked, Frame, Host, Precedence};
use crate::kubelet::Stated;
use crate::syntax::{Entry, SourceFile, Span, Text, Trail, Value};
use crate::values::Version;

/// How many tasks one run may pass, with its loops unrolled, and how deep they may nest.
const MAX_TASKS: usize = 100_000;
const MAX_FRAMES: usize = 100;

/// What is worth evaluating.
#[derive(Clone, Copy)]
pub struct Interest<'a> {
    pub has_marker: fn(&str) -> bool,
    /// The files that have a marker, and that nothing else accounts for.
    pub marked: &'a BTreeSet<&'a str>,
    /// The inventory's variables that lead to one.
    pub carriers: &'a HashSet<String>,
    /// The variables that an earlier run has asked for.
    pub asked: &'a HashSet<String>,
    /// If there are any, nothing is written but these templates, each at the end of its role.
    pub unnamed: &'a [Arc<SourceFile>],
}

#[derive(Default)]
pub struct Outcome {
    pub written: Vec<Written>,
    pub trail: Trail,
    pub version: Option<Stated<Version>>,
    pub asked: Asked,
    /// The tasks, branches and loop bodies that have been followed, and those that have been passed over.
    pub taken: BTreeSet<Point>,
    pub skipped: BTreeSet<Point>,
    /// The folders of the roles that have run.
    pub roles: BTreeSet<String>,
    /// The templates that a task has named, whether it ran or not.
    pub templates: Vec<Arc<SourceFile>>,
    /// The roles in which a task works out a template's name.
    pub choosing_roles: BTreeSet<String>,
    /// Those in which the Kubernetes version has a part in that.
    pub choosing_by_version: BTreeSet<String>,
    /// The variables that the tasks on its way set. Only those that were asked for have been set.
    pub settable: HashSet<String>,
    /// A task on its way works out the names that it sets.
    pub may_set_any: bool,
    /// The tasks that do not run, or whose result is a part of a file.
    pub claims: Vec<Span>,
    /// The files with something that is written only for other releases.
    pub for_other_releases: Vec<Arc<SourceFile>>,
    /// A task has made a group.
    pub has_new_groups: bool,
    /// The first place where a limit was reached.
    pub limit: Option<Span>,
}

pub struct Run<'a> {
    pub(super) interest: Interest<'a>,
    pub(super) scope: Precedence<'a>,
    pub(super) notes: Notes,
    pub(super) disk: Disk,
    pub(super) outcome: Outcome,
    /// The definitions that tasks have given each variable, evaluated or not.
    pub(super) mentioned: HashMap<String, Vec<Entry>>,
    /// The roles of this play that have run, each with its parameters.
    pub(super) finished: HashSet<(String, String)>,
    /// While this is set, nothing is done, and it tells whether something would be.
    pub(super) probe: Option<bool>,
    steps: usize,
}

impl<'a> Run<'a> {
    /// If it `is_open`, the hosts or the playbook are made up, so further variables may be given.
    pub fn new(host: &'a Host, cohort: &'a Cohort, interest: Interest<'a>, is_open: bool) -> Self {
        let (folder, play_vars, public_roles, frames, included, facts, asked) = Default::default();
        let scope = Precedence {
            host,
            cohort,
            folder,
            play_vars,
            public_roles,
            frames,
            included,
            facts,
            by_version: HashSet::default(),
            asked,
            is_open,
            awaits_caller: is_open,
            has_new_groups: false,
        };
        let (notes, disk, outcome, mentioned, finished) = Default::default();
        Self { interest, scope, notes, disk, outcome, mentioned, finished, probe: None, steps: 0 }
    }

    /// The same, with each task and branch forced on that is not among those `taken`.
    pub fn forcing(mut self, taken: BTreeSet<Point>) -> Self {
        (self.notes.is_forcing, self.notes.taken) = (true, taken);
        self.scope.awaits_caller = true;
        self
    }

    pub fn finish(mut self) -> Outcome {
        self.outcome.settable.extend(self.mentioned.into_keys());
        let Notes { trail, taken, skipped, limit, .. } = self.notes;
        let (asked, has_new_groups) = (self.scope.asked.into_inner(), self.scope.has_new_groups);
        Outcome {
            written: self.disk.0,
            trail,
            asked,
            taken,
            skipped,
            has_new_groups,
            limit,
            ..self.outcome
        }
    }

    pub(super) fn interpreter(&mut self, span: &Span) -> Interpreter<'_> {
        Interpreter::new(&self.scope, &mut self.notes, span)
    }

    pub(super) fn evaluate(&mut self, written: &Value) -> Value {
        self.interpreter(&written.span).evaluate(written)
    }

    /// A name or a path, with holes for what is unknown.
    pub(super) fn text(&mut self, written: &Value) -> Text {
        match written.as_text() {
            Some(text) if !is_template(text) => text.clone(),
            _ => jinja::text(&self.evaluate(written)),
        }
    }

    /// Does `work` inside a frame, unless a limit has been reached at `span`.
    pub(super) fn within(&mut self, frame: Frame, span: &Span, work: impl FnOnce(&mut Self)) {
        self.steps += 1;
        if self.steps > MAX_TASKS || self.scope.frames.len() > MAX_FRAMES {
            self.notes.limit.get_or_insert_with(|| span.clone());
            self.steps = MAX_TASKS;
            return;
        }
        self.scope.frames.push(Frame { id: self.steps, ..frame });
        work(self);
        self.scope.frames.pop();
    }

    /// Called once a task is known to be of interest. False if it is only being asked whether any is.
    pub(super) fn begins(&mut self) -> bool {
        self.probe.as_mut().map(|is_found| *is_found = true).is_none()
    }
}
