//! A grade says how far a fix can be trusted, and so whether `--fix` makes it by default.

use crate::finding::Fix;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    Safe,
    /// It is made only on request.
    Unsafe,
    /// It is not offered.
    Harmful,
}

impl Grade {
    pub fn apply(self, fix: &mut Option<Fix>) {
        fix.take_if(|_| self == Self::Harmful);
        fix.iter_mut().for_each(|fix| fix.safe &= self == Self::Safe);
    }
}
