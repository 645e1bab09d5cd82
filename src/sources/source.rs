//! A source finds the nodes of one installer or one kind of file. It says which artifacts it wants,
//! and is given those.

use super::context::Context;
use crate::artifacts::{Selected, Selector};
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::syntax::Span;

/// One installer, or one way of keeping kubelet settings. It is a function from the artifacts that
/// it selects to nodes and claims, and sees nothing that another source found.
pub struct Source {
    pub rank: Rank,
    /// The cheap first test: a file or a string is opened only if its name or text has one of these.
    pub markers: &'static [&'static str],
    pub selects: &'static [Selector],
    /// Whether YAML or JSON that does not parse is certainly this source's, and so is reported.
    pub owns: fn(&str) -> bool,
    pub read: Read,
}

/// How much a source knows about the text that it reads. Of two that read the same text, the one
/// of the earlier rank keeps it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// It renders an installer's own templates, which no other source could.
    Renderer,
    Installer,
    /// A format that other installers embed, and then say more about.
    Embedded,
    /// A unit or a script, with the files that it names.
    Machine,
    /// A value that is only named for the kubelet.
    Guess,
    /// A config of which nothing else is known.
    Alone,
}

impl Rank {
    /// Those that read what has been rendered, in order.
    pub const OF_ARTIFACTS: &[Self] =
        &[Self::Installer, Self::Embedded, Self::Machine, Self::Guess, Self::Alone];
}

pub type ReadSelected = fn(&[Selected], &Context, &mut Found);

/// What is selected comes in order of file, and then as it is written.
pub enum Read {
    /// Each file's on its own, in parallel.
    EachFile(ReadSelected),
    /// Those of all files at once, because they complete one another.
    Together(ReadSelected),
}

#[derive(Default)]
pub struct Found {
    pub nodes: Vec<Node>,
    /// Those that belong to no one node, such as a syntax error.
    pub findings: Vec<Finding>,
    /// Text that is accounted for, besides what the nodes and findings hold.
    pub claims: Vec<Span>,
}

/// What was selected in one artifact: the documents of one file or string, say.
pub fn by_artifact<'s, 'a>(
    selected: &'s [Selected<'a>],
) -> impl Iterator<Item = &'s [Selected<'a>]> {
    selected.chunk_by(|one, next| std::ptr::eq(one.artifact, next.artifact))
}

/// What was selected on each machine, in the order that the machines first appear.
pub fn by_machine<'a>(selected: impl IntoIterator<Item = Selected<'a>>) -> Vec<Vec<Selected<'a>>> {
    let (mut machines, mut index) = (Vec::<Vec<_>>::new(), foldhash::HashMap::default());
    for one in selected {
        let at = *index.entry(one.machine.id()).or_insert(machines.len());
        machines.resize_with(machines.len().max(at + 1), Vec::new);
        machines[at].push(one);
    }
    machines
}
