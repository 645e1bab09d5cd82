//! A requirement is a team's own bound on a setting, written under `require` in the settings file.

mod check;
mod requirement;

pub use check::check;
pub use requirement::{Bounds, Requirement, setting_named};
