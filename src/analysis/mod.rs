//! What else can be said of nodes than their faults: their settings, how those differ, their next release.

pub mod allocatable;
pub mod diff;
pub mod effective;
mod keys;
mod meaning;
pub mod migrate;
mod node;
mod platform;
pub mod require;
pub mod setting;
pub mod upgrade;
pub mod why;

pub use node::default_node;
use node::resolve;
