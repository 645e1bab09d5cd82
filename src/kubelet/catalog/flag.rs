//! A flag is one option of the kubelet's command line, with its type, its releases and the field
//! that it sets.

use super::{Changes, Field, Type, in_force};
use crate::kubelet::{Os, Target};
use crate::values::{Releases, Version};

/// How a flag's value is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Bool,
    Int32,
    Int64,
    Uint,
    Float,
    String,
    Duration,
    Quantity,
    /// A line of CSV; a repeated flag adds to the list.
    StringSlice,
    Map,
    /// One `a=1` for each use of the flag; a comma is part of the value.
    MapNoSplit,
    LangleMap,
    BoolMap,
    HeaderMap,
    Taints,
    ReservedMemory,
    Ip,
    /// A log verbosity.
    Level,
    VModule,
    TraceLocation,
    /// A log severity, by name or number.
    LogSeverity,
    /// A boolean, `raw`, or in later releases a version to report.
    Version,
}

impl Syntax {
    pub fn description(self) -> &'static str {
        match self {
            Self::Bool => "`true` or `false`, after `=`; the bare flag means `true`",
            Self::Int32 | Self::Int64 | Self::Level => Type::Int64.description(),
            Self::Uint => Type::Uint32.description(),
            Self::Float => Type::Float.description(),
            Self::String => Type::String.description(),
            Self::Duration => Type::Duration.description(),
            Self::Quantity => Type::Quantity.description(),
            Self::StringSlice => "a list, `a,b`",
            Self::Map => "a map, `a=1,b=2`",
            Self::MapNoSplit => "one pair, `a=1`, for each use of the flag",
            Self::LangleMap => "thresholds, `memory.available<100Mi,nodefs.available<10%`",
            Self::BoolMap => "a map, `A=true,B=false`",
            Self::HeaderMap => "headers, `a:1,b:2`",
            Self::Taints => "taints, `key=value:Effect,...`",
            Self::ReservedMemory => "reservations, `0:memory=1Gi,hugepages-2Mi=2Gi;1:memory=1Gi`",
            Self::Ip => "an IP address",
            Self::VModule => "levels, `pattern=N,...`",
            Self::TraceLocation => "a place, `file.go:N`",
            Self::LogSeverity => "a log severity, by name or number",
            Self::Version => "`true`, `false` or `raw`",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct FlagSpec {
    /// Without the dashes in front.
    pub name: &'static str,
    pub short: Option<char>,
    pub releases: Releases,
    /// The only OS whose kubelet has the flag.
    pub os: Option<Os>,
    /// When it was marked for removal. Having a field to use instead does not count.
    pub deprecated: Option<Version>,
    /// What to do instead, once it is removed.
    pub advice: Option<&'static str>,
    /// From this release on it did nothing, so deleting it is safe.
    pub inert_since: Option<Version>,
    /// Registered by klog or cAdvisor, and not by the kubelet itself.
    pub is_from_library: bool,
    pub summary: &'static str,
    first_syntax: Syntax,
    later_syntaxes: Changes<Syntax>,
    field: Option<Field>,
    sets_field: bool,
    first_default: &'static str,
    later_defaults: Changes<&'static str>,
    windows_defaults: Changes<&'static str>,
}

impl FlagSpec {
    pub fn exists(&self, target: Target) -> bool {
        self.releases.contains(target.version) && self.os.is_none_or(|os| os == target.os)
    }

    /// The syntax from which `flag!` takes its Rust type.
    pub const fn first_syntax(&self) -> Syntax {
        self.first_syntax
    }

    pub fn syntax(&self, version: Version) -> Syntax {
        in_force(self.later_syntaxes, version).unwrap_or(self.first_syntax)
    }

    /// The field that the flag sets in this release.
    pub fn field(&self, version: Version) -> Option<Field> {
        self.field.filter(|field| self.sets_field && field.exists(version))
    }

    /// The field under which the flag's value is kept. A flag that came before its field is kept
    /// there too, so that one rule serves both.
    pub fn setting(&self, version: Version) -> Option<Field> {
        self.field.filter(|field| self.sets_field || !field.exists(version))
    }

    /// The field of the same meaning, in whichever release has it.
    pub fn eventual_field(&self) -> Option<Field> {
        self.field
    }

    /// The default of a flag that sets no field. `None` is the zero value.
    pub fn default(&self, target: Target) -> Option<&'static str> {
        let windows = if target.is_windows() { self.windows_defaults } else { &[] };
        let default = in_force(windows, target.version)
            .or_else(|| in_force(self.later_defaults, target.version))
            .unwrap_or(self.first_default);
        (!default.is_empty() && self.field(target.version).is_none()).then_some(default)
    }
}

/// A flag that has no field.
pub(super) const fn flag(name: &'static str, syntax: Syntax, summary: &'static str) -> FlagSpec {
    FlagSpec {
        name,
        short: None,
        releases: Releases::ALL,
        os: None,
        deprecated: None,
        advice: None,
        inert_since: None,
        is_from_library: false,
        summary,
        first_syntax: syntax,
        later_syntaxes: &[],
        field: None,
        sets_field: false,
        first_default: "",
        later_defaults: &[],
        windows_defaults: &[],
    }
}

/// A flag that sets a field, and has its releases, summary and type unless the table says otherwise.
pub(super) const fn sets(name: &'static str, field: Field) -> FlagSpec {
    let spec = field.spec();
    let syntax = match spec.first_type() {
        Type::Bool => Syntax::Bool,
        Type::Int32 => Syntax::Int32,
        Type::Int64 => Syntax::Int64,
        Type::Uint32 => Syntax::Uint,
        Type::String => Syntax::String,
        Type::Duration | Type::Nanoseconds | Type::DurationOrNanoseconds => Syntax::Duration,
        Type::Float => Syntax::Float,
        Type::Quantity => Syntax::Quantity,
        Type::StringList => Syntax::StringSlice,
        Type::StringMap => Syntax::Map,
        Type::BoolMap => Syntax::BoolMap,
        Type::HeaderMap => Syntax::HeaderMap,
        Type::Taints => Syntax::Taints,
        Type::MemoryReservations => Syntax::ReservedMemory,
        Type::VModule => Syntax::VModule,
        // The table is evaluated by the compiler, so this fails the build and never a run.
        Type::Section | Type::Int32List | Type::ShutdownPriorities => panic!("no flag syntax"),
    };
    FlagSpec {
        releases: spec.releases,
        field: Some(field),
        sets_field: true,
        ..flag(name, syntax, spec.summary)
    }
}

/// The words of the table.
impl FlagSpec {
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

    pub(super) const fn inert(self, minor: u16) -> Self {
        Self { inert_since: Some(Version(minor)), ..self }
    }

    pub(super) const fn advice(self, advice: &'static str) -> Self {
        Self { advice: Some(advice), ..self }
    }

    pub(super) const fn only_on(self, os: Os) -> Self {
        Self { os: Some(os), ..self }
    }

    pub(super) const fn shortened(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub(super) const fn parsed_as(self, first_syntax: Syntax) -> Self {
        Self { first_syntax, ..self }
    }

    pub(super) const fn then_parsed_as(self, later_syntaxes: Changes<Syntax>) -> Self {
        Self { later_syntaxes, ..self }
    }

    /// The kubelet stores the flag beside its field and obeys either, so neither overrides the other.
    pub(super) const fn kept_apart(self) -> Self {
        Self { sets_field: false, ..self }
    }

    pub(super) const fn or(self, first_default: &'static str) -> Self {
        Self { first_default, ..self }
    }

    pub(super) const fn then(self, later_defaults: Changes<&'static str>) -> Self {
        Self { later_defaults, ..self }
    }

    pub(super) const fn on_windows(self, windows_defaults: Changes<&'static str>) -> Self {
        Self { windows_defaults, ..self }
    }
}
