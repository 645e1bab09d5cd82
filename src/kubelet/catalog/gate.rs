//! A feature gate is a named switch of Kubernetes, whose stage and default change from release to
//! release.

use super::{Changes, in_force};
use crate::values::{Releases, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Alpha,
    Beta,
    Ga,
    Deprecated,
}

impl Stage {
    /// The gate that switches all gates of this stage.
    pub fn group(self) -> Option<&'static str> {
        match self {
            Self::Alpha => Some("AllAlpha"),
            Self::Beta => Some("AllBeta"),
            Self::Ga | Self::Deprecated => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GateState {
    pub stage: Stage,
    pub default: bool,
    /// The kubelet refuses any value but the default.
    pub locked: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct GateSpec {
    pub name: &'static str,
    pub releases: Releases,
    /// What became of a removed gate that did not simply graduate.
    pub advice: Option<&'static str>,
    history: &'static [(Version, GateState)],
    last_state: GateState,
    requirements: Changes<&'static [&'static str]>,
}

impl GateSpec {
    /// `None` where the kubelet does not know the name.
    pub fn state(&self, version: Version) -> Option<GateState> {
        let (_, state) = self.history.iter().rfind(|(since, _)| *since <= version)?;
        self.releases.contains(version).then_some(*state)
    }

    /// Each state, oldest first, with the release that brought it.
    pub fn history(&self) -> &'static [(Version, GateState)] {
        self.history
    }

    pub fn last_state(&self) -> GateState {
        self.last_state
    }

    /// The gates that must be on while this one is, or the kubelet refuses to start.
    pub fn requires(&self, version: Version) -> &'static [&'static str] {
        in_force(self.requirements, version).unwrap_or_default()
    }
}

/// A gate's default, and whether it can be changed.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Off,
    On,
    LockedOff,
    LockedOn,
}

const fn step(minor: u16, stage: Stage, position: Position) -> (Version, GateState) {
    let default = matches!(position, Position::On | Position::LockedOn);
    let locked = matches!(position, Position::LockedOff | Position::LockedOn);
    (Version(minor), GateState { stage, default, locked })
}

pub(super) const fn alpha(minor: u16, position: Position) -> (Version, GateState) {
    step(minor, Stage::Alpha, position)
}

pub(super) const fn beta(minor: u16, position: Position) -> (Version, GateState) {
    step(minor, Stage::Beta, position)
}

pub(super) const fn ga(minor: u16, position: Position) -> (Version, GateState) {
    step(minor, Stage::Ga, position)
}

pub(super) const fn deprecated(minor: u16, position: Position) -> (Version, GateState) {
    step(minor, Stage::Deprecated, position)
}

/// The compiler evaluates the table, so an empty history fails the build and never a run.
pub(super) const fn gate(name: &'static str, history: &'static [(Version, GateState)]) -> GateSpec {
    GateSpec {
        name,
        releases: Releases::since(history[0].0.0),
        advice: None,
        history,
        last_state: history[history.len() - 1].1,
        requirements: &[],
    }
}

/// The words of the table.
impl GateSpec {
    pub(super) const fn until(mut self, minor: u16) -> Self {
        self.releases.last = Version(minor);
        self
    }

    pub(super) const fn needs(self, requirements: Changes<&'static [&'static str]>) -> Self {
        Self { requirements, ..self }
    }

    pub(super) const fn advice(self, advice: &'static str) -> Self {
        Self { advice: Some(advice), ..self }
    }
}
