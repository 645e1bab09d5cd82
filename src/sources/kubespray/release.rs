//! Which releases of Kubespray may run an inventory. A release is its minor: 27 is 2.27.

use std::fmt;
use std::ops::RangeInclusive;

use crate::finding::{Finding, Fix, Severity};
use crate::values::Version;

/// The first release that writes a config file. Those before it pass flags, and are all counted as one.
pub const OLDEST: u8 = 11;
pub const NEWEST: u8 = 31;

/// Release 2.N installs Kubernetes 1.(N + this) by default.
const LEAD: u8 = 4;

/// From this release `kube_version` has no `v`.
pub const BARE_VERSIONS: u8 = 28;

/// With nothing to go by: the releases of the newest Kubernetes minors.
const ASSUMED: Run = NEWEST - 2..=NEWEST;

pub type Run = RangeInclusive<u8>;

pub const ALWAYS: Run = 0..=u8::MAX;

pub const fn since(first: u8) -> Run {
    first..=u8::MAX
}

pub const fn until(last: u8) -> Run {
    0..=last
}

/// From `2.27`, `v2.27.1`, `==2.27.1` or `release-2.27`.
pub fn parse(text: &str) -> Option<u8> {
    let version = text.trim().trim_start_matches(['=', 'v']).trim_start_matches("release-");
    version.strip_prefix("2.")?.split(['.', '-', '+']).next()?.parse().ok()
}

/// The release whose default is this version.
pub fn installing(version: Version) -> u8 {
    u8::try_from(version.0).unwrap_or(u8::MAX).saturating_sub(LEAD)
}

/// That is also its default.
pub fn newest_installed_by(release: u8) -> Version {
    Version(u16::from(release) + u16::from(LEAD))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidates {
    pub run: Run,
    is_assumed: bool,
}

impl Candidates {
    /// One that is pinned, or else those that can install a version. `has_v` tells how the inventory spells it.
    pub fn of(pin: Option<u8>, version: Option<Version>, has_v: Option<bool>) -> Self {
        let Some(version) = version.filter(|_| pin.is_none()) else {
            return Self { run: pin.map_or(ASSUMED, |pin| pin..=pin), is_assumed: pin.is_none() };
        };
        let first = installing(version);
        // Up to 2.16 a release supported two minors, and since then three.
        let last = first.saturating_add(if first < 15 { 1 } else { 2 });
        let all = Self { run: first..=last, is_assumed: false };
        let spelling =
            has_v.map(|v| if v { until(BARE_VERSIONS - 1) } else { since(BARE_VERSIONS) });
        spelling.and_then(|spelling| all.within(&spelling)).unwrap_or(all)
    }

    pub fn within(&self, run: &Run) -> Option<Self> {
        let run = *self.run.start().max(run.start())..=*self.run.end().min(run.end());
        (!run.is_empty()).then_some(Self { run, is_assumed: self.is_assumed })
    }

    pub fn are_all_in(&self, run: &Run) -> bool {
        run.contains(self.run.start()) && run.contains(self.run.end())
    }

    /// The one whose default is the inventory's version, as it is for most inventories.
    pub fn likeliest(&self) -> u8 {
        if self.is_assumed { *self.run.end() } else { *self.run.start() }
    }

    /// A finding that holds in the releases of `run`: as it is if all candidates are among them, a
    /// warning if some are, and None if none is.
    pub fn qualify(&self, run: &Run, finding: impl FnOnce() -> Finding) -> Option<Finding> {
        self.within(run)?;
        let mut finding = finding();
        if !self.are_all_in(run) {
            finding.severity = if self.is_assumed { Severity::Info } else { Severity::Warning };
            finding.message += &format!("; this inventory could be for {}", Named(&self.run));
            let advice = finding.help.map_or(String::new(), |help| help + "; ");
            finding.help = Some(advice + "`--kubespray-version` says which release you run");
            finding.fix = finding.fix.map(|fix| Fix { safe: false, ..fix });
        }
        Some(finding)
    }
}

/// Displays as "Kubespray 2.11 to 2.21".
pub struct Named<'a>(pub &'a Run);

impl fmt::Display for Named<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (*self.0.start(), *self.0.end()) {
            (0, u8::MAX) => write!(formatter, "Kubespray"),
            (0, last) => write!(formatter, "Kubespray up to 2.{last}"),
            (first, u8::MAX) => write!(formatter, "Kubespray from 2.{first}"),
            (first, last) if first == last => write!(formatter, "Kubespray 2.{first}"),
            (first, last) => write!(formatter, "Kubespray 2.{first} to 2.{last}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_and_its_spelling_bound_the_release() {
        let run = |minor, has_v| Candidates::of(None, Some(Version(minor)), has_v).run;
        assert_eq!(run(18, Some(true)), 14..=15);
        assert_eq!(run(23, Some(true)), 19..=21);
        assert_eq!(run(30, None), 26..=28);
        assert_eq!(run(30, Some(true)), 26..=27);
        assert_eq!(run(30, Some(false)), 28..=28);
        assert_eq!(run(33, Some(true)), 29..=31);
    }

    #[test]
    fn a_range_or_a_branch_names_no_release() {
        for text in ["2.24", "v2.24.1", "==2.24.1", "release-2.24"] {
            assert_eq!(parse(text), Some(24), "{text}");
        }
        assert_eq!([parse(">=2.24.0"), parse("master"), parse("1.24")], [None; 3]);
    }
}
