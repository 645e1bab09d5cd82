//! A stated value is one that the user's files give, such as a version. It keeps the span that says
//! so.

use crate::syntax::{Span, Text};
use crate::values::{Release, Version};

#[derive(Debug, Clone)]
pub struct Stated<T> {
    pub value: T,
    pub span: Span,
}

impl Stated<Version> {
    /// From text such as `v1.30.4+k3s1`.
    pub fn parse(text: &Text) -> Option<Self> {
        Some(Self { value: text.trim().parse().ok()?, span: text.span() })
    }

    /// The patch that is written there. A version that was worked out from other text has none.
    pub fn patch(&self) -> Option<u16> {
        self.span
            .source()
            .parse()
            .ok()
            .filter(|written: &Release| written.minor == self.value)?
            .patch
    }
}
