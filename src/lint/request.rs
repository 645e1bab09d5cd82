//! A request says what a run is to read: paths, standard input, a command line or a node's disk.

use std::path::PathBuf;

use foldhash::HashMap;

use crate::artifacts::Cache;
use crate::files::Filter;
use crate::kubelet::NodeOptions;

/// What to read.
#[derive(Clone)]
pub struct Request<'a> {
    pub paths: Vec<PathBuf>,
    /// The content of standard input, and its name if the user gave one.
    pub stdin: Option<(Option<PathBuf>, &'a [u8])>,
    /// What followed `--`.
    pub args: &'a [String],
    pub root: Option<PathBuf>,
    /// Content that stands in for a file on disk, by normalized path.
    pub unsaved: HashMap<PathBuf, Vec<u8>>,
    /// What the user said about a file, by its name.
    pub node_options: &'a (dyn Fn(&str) -> NodeOptions + Sync),
    pub filter: &'a dyn Filter,
    /// What earlier scans have parsed.
    pub cache: &'a Cache,
}
