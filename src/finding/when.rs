//! When a rule applies: on which releases and OS, with which options, and to which log messages.

use super::Symptom;
use crate::values::{Releases, Version};

/// The engine enforces this, and the reference shows it, so a check need not ask again.
#[derive(Debug, Clone, Copy)]
pub struct When {
    pub os: OsSet,
    pub releases: Releases,
    pub needs: Needs,
    /// The rule is advice, so it is silent about a setting that has an error.
    pub yields_to_errors: bool,
    /// The refusal is confirmed back to the oldest release. Others are warnings where the catalog is incomplete.
    pub is_long_standing: bool,
    /// The messages by which its fault shows in a kubelet's log.
    pub symptoms: &'static [Symptom],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OsSet {
    Any,
    Linux,
    Windows,
}

/// What the user must ask for before a rule runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    CisProfile,
    NodeSize,
    Root,
    Upgrade,
}

impl When {
    pub const ALWAYS: Self = Self {
        os: OsSet::Any,
        releases: Releases::ALL,
        needs: Needs::Nothing,
        yields_to_errors: false,
        is_long_standing: false,
        symptoms: &[],
    };
    /// For advice on a setting that the kubelet accepts.
    pub const UNLESS_REFUSED: Self = Self { yields_to_errors: true, ..Self::ALWAYS };

    pub const fn on(self, os: OsSet) -> Self {
        Self { os, ..self }
    }

    pub const fn since(mut self, minor: u16) -> Self {
        self.releases.first = Version(minor);
        self
    }

    pub const fn until(mut self, minor: u16) -> Self {
        self.releases.last = Version(minor);
        self
    }

    pub const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    pub const fn logged(self, symptoms: &'static [Symptom]) -> Self {
        Self { symptoms, ..self }
    }

    pub const fn long_standing(self) -> Self {
        Self { is_long_standing: true, ..self }
    }
}

impl Needs {
    /// The option or command that supplies it.
    pub fn option(self) -> Option<&'static str> {
        match self {
            Self::Nothing => None,
            Self::CisProfile => Some("--profile cis"),
            Self::NodeSize => Some("--node"),
            Self::Root => Some("--root"),
            Self::Upgrade => Some("upgrade"),
        }
    }
}
