//! A state is all that one scan tells about the files as some round of fixes has left them.

use super::goal::Goal;
use super::harm::Health;
use super::readers::KeptNode;
use crate::kubelet::Node;
use crate::lint::{self, NodeSummary, Report};
use crate::project::Project;
use crate::sources::NodeOptions;

pub(super) struct State {
    pub health: Health,
    /// What the user would see.
    pub report: Report,
    /// In the order of a scan.
    pub readers: Vec<KeptNode>,
}

impl State {
    pub fn of(project: &Project, goal: Goal) -> Self {
        let (report, mut readers) = goal.analyse(project, KeptNode::new);
        if goal != Goal::Check {
            let reader = |node: &Node, options: &NodeOptions| {
                KeptNode::new(node, options, &NodeSummary::of(node, options))
            };
            readers = project.with_request(|request| lint::each_node(request, reader)).results;
        }
        Self { health: Health::of(&report), report: goal.sift(project, report), readers }
    }
}
