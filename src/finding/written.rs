//! A setting as the user wrote it: the key and the value that a parser found, before any release
//! has read them. A report shows only these of a line, and a baseline knows a finding by them.

use crate::syntax::{Span, Text, Value};

#[derive(Debug, Clone)]
pub struct Written {
    pub key: Text,
    pub value: Value,
    /// None if the kubelet has no setting of this name, so the value could be anything.
    pub secrecy: Option<Secrecy>,
}

/// How much of a setting's value is secret, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// Only the credentials of a URL that happens to be in it.
    Plain,
    /// An address, with or without a scheme: what comes before the host, and the query.
    Address,
    /// All of it, but for the names of headers.
    Whole,
}

impl Written {
    /// Whether a place starts in the key or in the value.
    pub fn holds(&self, span: &Span) -> bool {
        self.key.span().holds_start_of(span) || self.value.span.holds_start_of(span)
    }
}
