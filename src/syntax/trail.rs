//! A trail is what an evaluator notes on its way, beside the values that it works out: where each
//! value was used, why one is unknown, and which text depends on a condition.

use foldhash::HashMap;

use super::{FileId, Span};

/// Why a value cannot be worked out. The span is where the way to it ends.
#[derive(Debug, Clone)]
pub enum Unknown {
    /// A variable that no file of the project sets.
    Input(Span),
    /// A function or a command that is not evaluated.
    Function(Span),
    Encrypted(Span),
    /// A file that may give it does not parse there.
    Malformed(Span),
    /// It comes from outside the project: a data source, a remote module, the cluster.
    Remote(Span),
    Limit(Span),
    /// A fact of the host by nature, such as its address, which no repository could hold.
    Host(Span),
}

impl Unknown {
    pub fn span(&self) -> &Span {
        let (Self::Input(span)
        | Self::Function(span)
        | Self::Encrypted(span)
        | Self::Malformed(span)
        | Self::Remote(span)
        | Self::Limit(span)
        | Self::Host(span)) = self;
        span
    }

    /// Worded to follow "since".
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Input(_) => "no file here gives its input a value",
            Self::Function(_) => "it comes from a function or a command that is not evaluated",
            Self::Encrypted(_) => "it is encrypted",
            Self::Malformed(_) => "a file that may give its value does not parse",
            Self::Remote(_) => "it comes from outside the repository",
            Self::Limit(_) => "working it out goes past a limit",
            Self::Host(_) => "it is a fact of the host",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Trail {
    uses: Vec<(Span, Span)>,
    unknowns: Vec<(Span, Unknown)>,
    conditions: Vec<(Span, Span)>,
    release_conditions: Vec<(Span, Span)>,
    unknown_releases: Vec<Span>,
    patches: Vec<Span>,
    /// By where both start, since a loop reads the same again and again.
    reads: HashMap<[(FileId, usize); 2], (Span, Span)>,
}

impl Trail {
    /// Notes all that a `later` one has.
    pub fn add(&mut self, later: &Self) {
        self.uses.extend_from_slice(&later.uses);
        self.unknowns.extend_from_slice(&later.unknowns);
        self.conditions.extend_from_slice(&later.conditions);
        self.release_conditions.extend_from_slice(&later.release_conditions);
        self.unknown_releases.extend_from_slice(&later.unknown_releases);
        self.patches.extend_from_slice(&later.patches);
        for (starts, read) in &later.reads {
            self.reads.entry(*starts).or_insert_with(|| read.clone());
        }
    }

    /// Each hole, with its reason.
    pub fn unknowns(&self) -> impl Iterator<Item = &(Span, Unknown)> {
        self.unknowns.iter()
    }

    /// The value that is `written` there is used `at` another place. Note the last hop last.
    pub fn used(&mut self, written: &Span, at: &Span) {
        if written.is_users() && !at.contains(written) {
            self.uses.push((written.clone(), at.clone()));
        }
    }

    /// A `reference` stands for the value that is `written` there, whatever then becomes of it.
    pub fn read(&mut self, written: &Span, reference: &Span) {
        if written.is_users() && !reference.contains(written) {
            let starts = [written, reference].map(|span| (span.file.id, span.range().start));
            self.reads.entry(starts).or_insert_with(|| (written.clone(), reference.clone()));
        }
    }

    pub fn unknown(&mut self, hole: &Span, why: Unknown) {
        self.unknowns.push((hole.clone(), why));
    }

    /// The text of `body` is there only if `condition` holds, and it is false or undecided.
    pub fn conditional(&mut self, body: &Span, condition: &Span) {
        self.conditions.push((body.clone(), condition.clone()));
    }

    /// A patch is laid over all that has been noted before.
    pub fn patched(&mut self, patch: &Span) {
        self.patches.push(patch.clone());
    }

    /// The position of the last patch that holds a span.
    pub fn patch_around(&self, span: &Span) -> Option<usize> {
        self.patches.iter().rposition(|patch| patch.contains(span))
    }

    /// The text of `body` is there since `condition` holds for the Kubernetes version of the moment.
    pub fn for_release(&mut self, body: &Span, condition: &Span) {
        self.release_conditions.push((body.clone(), condition.clone()));
    }

    /// The condition on the version that the text at a span, or a use of it, stands under.
    pub fn release_condition_of(&self, span: &Span) -> Option<&Span> {
        let holds =
            |body: &Span| body.contains(span) || self.uses_of(span).any(|at| body.contains(at));
        self.release_conditions.iter().find(|(body, _)| holds(body)).map(|(_, condition)| condition)
    }

    /// The text of `body` is there only for some releases, and it cannot be told for which.
    pub fn for_unknown_release(&mut self, body: &Span) {
        self.unknown_releases.push(body.clone());
    }

    /// Whether the text at a span, or its last use, stands in such a body.
    pub fn is_for_unknown_release(&self, span: &Span) -> bool {
        let is_inside = |at: &Span| self.unknown_releases.iter().any(|body| body.contains(at));
        is_inside(span) || self.uses_of(span).next().is_some_and(is_inside)
    }

    /// Where the text at a span is used, the last hop first.
    pub fn uses_of(&self, span: &Span) -> impl Iterator<Item = &Span> {
        let uses = self.uses.iter().rev().filter(|(written, _)| written.contains(span));
        uses.map(|(_, at)| at)
    }

    /// As [`Self::uses_of`], but for the calls that take in a whole file.
    pub fn references_to(&self, span: &Span) -> impl Iterator<Item = &Span> {
        let values = self.uses.iter().filter(|(written, _)| written.range().start > 0);
        values.filter(|(written, _)| written.contains(span)).map(|(_, at)| at)
    }

    /// Some places, and those of all values that are used in them, directly or not.
    pub fn with_inputs(&self, mut spans: Vec<Span>) -> Vec<Span> {
        // A call that takes in a whole file makes no input of its every line.
        let mut left =
            Vec::from_iter(self.uses.iter().filter(|(written, _)| written.range().start > 0));
        left.extend(self.reads.values());
        let mut next = 0;
        while let Some(span) = spans.get(next).cloned() {
            let used = left.extract_if(.., |(_, at)| span.contains(at));
            spans.extend(used.map(|(written, _)| written.clone()));
            next += 1;
        }
        spans
    }

    /// The reason that was noted for a hole: at its own span, or else in or around it.
    pub fn why_unknown(&self, hole: &Span) -> Option<&Unknown> {
        let find = |fits: &dyn Fn(&Span) -> bool| self.unknowns.iter().find(|(at, _)| fits(at));
        let found = find(&|at| at.order() == hole.order());
        found.or_else(|| find(&|at| hole.contains(at) || at.contains(hole))).map(|(_, why)| why)
    }

    /// The innermost condition whose body holds a span.
    pub fn condition_around(&self, span: &Span) -> Option<&Span> {
        let around = self.conditions.iter().filter(|(body, _)| body.contains(span));
        around.min_by_key(|(body, _)| body.range().len()).map(|(_, condition)| condition)
    }
}
