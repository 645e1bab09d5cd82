//! A start is a command that runs the kubelet, with the arguments that it passes on.

use crate::kubelet::Stated;
use crate::syntax::Text;
use crate::values::Version;

/// Each folder that a container sees, and where that is on the node.
pub type Mounts = Vec<(String, String)>;

pub struct Start {
    pub args: Vec<Text>,
    pub way: Way,
    pub version: Option<Stated<Version>>,
    /// For a kubelet in a container.
    pub mounts: Option<Mounts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Direct,
    /// Through something that passes the arguments on, but has an environment of its own.
    Wrapped,
    /// Through something that may add arguments.
    Opaque,
}

impl Start {
    pub fn new(args: &[Text], way: Way) -> Self {
        Self { args: args.to_vec(), way, version: None, mounts: None }
    }

    pub fn by(self, way: Way) -> Self {
        Self { way: self.way.max(way), ..self }
    }
}
