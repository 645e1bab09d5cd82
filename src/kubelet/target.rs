//! A target is the kubelet whose verdict is asked for: one Kubernetes release on one OS.

use crate::finding::{OsSet, When};
use crate::values::{Release, Version};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    Linux,
    Windows,
}

impl Os {
    pub const ALL: [Self; 2] = [Self::Linux, Self::Windows];

    pub fn is_in(self, set: OsSet) -> bool {
        matches!(
            (set, self),
            (OsSet::Any, _) | (OsSet::Linux, Self::Linux) | (OsSet::Windows, Self::Windows)
        )
    }

    /// As prose spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Windows => "Windows",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    pub version: Version,
    /// None stands for any patch of the minor.
    pub patch: Option<u16>,
    pub os: Os,
}

impl Target {
    pub fn new(release: impl Into<Release>, os: Os) -> Self {
        let Release { minor, patch } = release.into();
        Self { version: minor, patch, os }
    }

    /// The same node on any patch of another minor.
    pub fn on(self, version: Version) -> Self {
        if version == self.version { self } else { Self::new(version, self.os) }
    }

    pub fn release(self) -> Release {
        Release { minor: self.version, patch: self.patch }
    }

    /// Whether this is 1.`minor` or later.
    pub fn since(self, minor: u16) -> bool {
        self.version >= Version(minor)
    }

    pub fn before(self, minor: u16) -> bool {
        !self.since(minor)
    }

    pub fn is_in(self, when: When) -> bool {
        self.os.is_in(when.os) && when.releases.contains(self.version)
    }

    pub fn is_windows(self) -> bool {
        self.os == Os::Windows
    }
}
