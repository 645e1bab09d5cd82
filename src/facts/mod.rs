//! A fact is what a project says around a kubelet: its version, its OS, and its neighbours, which are
//! its cluster's networks and control plane and its machine's runtime and sysctls.
//!
//! Facts are read from parsed files when a node first asks. The nearest wins, and those that disagree
//! at one distance give none.

mod drivers;
mod family;
mod nearest;
mod neighbours;
mod os;
mod store;
mod version;
mod words;

pub use nearest::Nearby;
pub use neighbours::{Statements, Topic};
pub use os::is_windows_path;
pub use store::{Candidate, Sheet, Store};
pub use version::{
    canonical, may_hold_version, names_version, version, version_among, version_of_image,
};
