//! A run follows a playbook for one cohort of hosts, and notes what its tasks would write. It evaluates
//! only the tasks of interest, and those that set a variable which has been asked for.

mod conditions;
mod interest;
mod plays;
mod setting;
mod state;
mod writing;

pub use state::{Interest, Outcome, Run};
