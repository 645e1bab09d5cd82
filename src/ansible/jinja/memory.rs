//! The memory holds what has been evaluated, with each question that the evaluation put to the host.
//! Hosts, plays and inventories share most of their values, so whoever gives the same answers gets the
//! same result without the work.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::notes::{Binding, Course, Eval, Gap, Notes, Point, point};
use super::python::is_identical;
use super::template::Options;
use crate::syntax::{Span, Text, Unknown, Value};

#[derive(Default)]
pub struct Memory(pub(super) Mutex<HashMap<Key, Vec<Arc<Evaluation>>>>);

/// What a text is evaluated as.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Value { is_borrowed: bool },
    Condition,
    File(Box<Options>),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub start: Point,
    pub purpose: Purpose,
    pub course: Course,
    pub is_in_definition: bool,
    pub is_forcing: bool,
    pub awaits_caller: bool,
}

pub(super) struct Evaluation {
    pub written: Value,
    /// In the order that they were first put.
    pub exchanges: Vec<Arc<Exchange>>,
    pub result: Eval,
    pub notes: Notes,
    pub steps: usize,
    pub depth: usize,
}

/// A question to the host, and its answer.
pub(super) enum Exchange {
    Variable { name: String, location: Span, answer: Answer },
    File { folder: &'static str, name: String, answer: Option<Text> },
}

pub(super) struct Answer {
    pub binding: Result<Binding, Gap>,
    /// Why it is unknown, or a part of it.
    pub reason: Option<Unknown>,
    pub follows_version: bool,
}

impl Exchange {
    pub fn question(&self) -> (&str, &str) {
        match self {
            Self::Variable { name, .. } => ("", name),
            Self::File { folder, name, .. } => (folder, name),
        }
    }
}

impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        let why =
            |answer: &Self| answer.reason.as_ref().map(|why| (why.reason(), point(why.span())));
        let is_same = match (&self.binding, &other.binding) {
            (Ok(Binding::Written(one)), Ok(Binding::Written(other)))
            | (Ok(Binding::Evaluated(one)), Ok(Binding::Evaluated(other))) => {
                is_identical(one, other)
            }
            (Err(one), Err(other)) => one.presence == other.presence,
            _ => false,
        };
        is_same && why(self) == why(other) && self.follows_version == other.follows_version
    }
}
