//! A field is one setting of a KubeletConfiguration, with its type, default and releases.

use super::{Changes, in_force};
use crate::kubelet::Target;
use crate::values::{Releases, Version};

/// What a field holds, as the kubelet decodes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    /// A mapping of further fields.
    Section,
    Bool,
    Int32,
    Int64,
    Uint32,
    String,
    /// A string such as `1m30s`.
    Duration,
    Float,
    Quantity,
    /// A duration written as a bare number.
    Nanoseconds,
    DurationOrNanoseconds,
    StringList,
    Int32List,
    StringMap,
    BoolMap,
    /// A map from a name to a list of strings.
    HeaderMap,
    Taints,
    MemoryReservations,
    ShutdownPriorities,
    VModule,
}

/// What a Windows kubelet does with a field that is only for Linux.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnWindows {
    Refused,
    Ignored,
}

#[derive(Debug, Clone, Copy)]
pub struct FieldSpec {
    pub path: &'static str,
    pub releases: Releases,
    pub summary: &'static str,
    pub deprecated: Option<Version>,
    pub linux_only: Option<OnWindows>,
    first_type: Type,
    later_types: Changes<Type>,
    keeps_zero: Releases,
    first_default: Option<&'static str>,
    later_defaults: Changes<&'static str>,
    windows_defaults: Changes<&'static str>,
    legacy_defaults: Changes<&'static str>,
    first_choices: &'static [&'static str],
    later_choices: Changes<&'static [&'static str]>,
}

impl Type {
    /// As it reads after "must be".
    pub fn description(self) -> &'static str {
        match self {
            Self::Section => "a map",
            Self::Bool => "`true` or `false`",
            Self::Int32 | Self::Int64 => "a whole number",
            Self::Uint32 => "a whole number that is not negative",
            Self::Float => "a number",
            Self::String => "a string",
            Self::Duration | Self::DurationOrNanoseconds => "a duration such as `30s`",
            Self::Nanoseconds => "a number of nanoseconds",
            Self::Quantity => "a quantity such as `512Mi`",
            Self::StringList => "a list of strings",
            Self::Int32List => "a list of whole numbers",
            Self::StringMap => "a map of strings",
            Self::BoolMap => "a map from names to `true` or `false`",
            Self::HeaderMap => "a map from names to lists of strings",
            Self::Taints => "a list of maps with `key`, `value` and `effect`",
            Self::MemoryReservations => "a list of maps with `numaNode` and `limits`",
            Self::ShutdownPriorities => {
                "a list of maps with `priority` and `shutdownGracePeriodSeconds`"
            }
            Self::VModule => "a list of maps with `filePattern` and `verbosity`",
        }
    }
}

impl FieldSpec {
    pub fn type_in(&self, version: Version) -> Type {
        in_force(self.later_types, version).unwrap_or(self.first_type)
    }

    /// Whether a written zero or empty value survives; otherwise the default replaces it.
    pub fn keeps_zero(&self, version: Version) -> bool {
        self.keeps_zero.contains(version)
    }

    /// The default with `--config`: lists joined by commas, maps as `k=v`. `None` is the zero value.
    pub fn default(&self, target: Target) -> Option<&'static str> {
        let windows = if target.is_windows() { self.windows_defaults } else { &[] };
        in_force(windows, target.version)
            .or_else(|| in_force(self.later_defaults, target.version))
            .or(self.first_default)
            .filter(|default| !default.is_empty())
    }

    /// The default without `--config`, where that differs. An empty one is the zero value.
    pub fn legacy_default(&self, version: Version) -> Option<&'static str> {
        in_force(self.legacy_defaults, version)
    }

    /// The words that an enumerated string, or each item of such a list, may be.
    pub fn choices(&self, version: Version) -> &'static [&'static str] {
        in_force(self.later_choices, version).unwrap_or(self.first_choices)
    }
}

/// A field whose zero value, when written, gives way to the default.
pub(super) const fn plain(first_type: Type) -> FieldSpec {
    FieldSpec {
        path: "",
        releases: Releases::ALL,
        summary: "",
        deprecated: None,
        linux_only: None,
        first_type,
        later_types: &[],
        keeps_zero: Releases::NONE,
        first_default: None,
        later_defaults: &[],
        windows_defaults: &[],
        legacy_defaults: &[],
        first_choices: &[],
        later_choices: &[],
    }
}

/// A field in which the kubelet tells a written zero value from an absent one.
pub(super) const fn nullable(first_type: Type) -> FieldSpec {
    plain(first_type).nullable_since(0)
}

/// The words of the table.
impl FieldSpec {
    pub(super) const fn described(self, path: &'static str, summary: &'static str) -> Self {
        Self { path, summary, ..self }
    }

    pub(super) const fn since(mut self, minor: u16) -> Self {
        self.releases.first = Version(minor);
        self
    }

    pub(super) const fn until(mut self, minor: u16) -> Self {
        self.releases.last = Version(minor);
        self
    }

    pub(super) const fn deprecated_in(self, minor: u16) -> Self {
        Self { deprecated: Some(Version(minor)), ..self }
    }

    pub(super) const fn linux_only(self, on_windows: OnWindows) -> Self {
        Self { linux_only: Some(on_windows), ..self }
    }

    pub(super) const fn nullable_since(self, minor: u16) -> Self {
        Self { keeps_zero: Releases::since(minor), ..self }
    }

    pub(super) const fn retyped(self, later_types: Changes<Type>) -> Self {
        Self { later_types, ..self }
    }

    pub(super) const fn or(self, default: &'static str) -> Self {
        Self { first_default: Some(default), ..self }
    }

    pub(super) const fn then(self, later_defaults: Changes<&'static str>) -> Self {
        Self { later_defaults, ..self }
    }

    pub(super) const fn on_windows(self, windows_defaults: Changes<&'static str>) -> Self {
        Self { windows_defaults, ..self }
    }

    pub(super) const fn without_config(self, legacy_defaults: Changes<&'static str>) -> Self {
        Self { legacy_defaults, ..self }
    }

    pub(super) const fn one_of(self, first_choices: &'static [&'static str]) -> Self {
        Self { first_choices, ..self }
    }

    pub(super) const fn then_one_of(self, later_choices: Changes<&'static [&'static str]>) -> Self {
        Self { later_choices, ..self }
    }

    /// The type from which a key takes its Rust type, and a flag for this field its syntax.
    pub const fn first_type(&self) -> Type {
        self.first_type
    }
}
