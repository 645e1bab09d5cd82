//! Choices are what applies to one file: its nodes' version and OS, and each rule's level. Options
//! beat the settings file's overrides, which beat its top.

use super::moved::former_rule;
use super::rule_named;
use crate::analysis::require::Requirement;
use crate::finding::{Finding, Needs, Rule, Severity};
use crate::kubelet::NodeSize;
use crate::kubelet::catalog::OLDEST;
use crate::sources::{NodeOptions, Profile};
use crate::values::Release;

/// `--select` and `--ignore`.
#[derive(Default)]
pub struct Selection {
    /// If there are any, all other rules are off.
    pub select: Vec<&'static Rule>,
    pub ignore: Vec<&'static Rule>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    Off,
    On,
    At(Severity),
}

/// The top of a settings file, or one of its overrides.
#[derive(Default)]
pub(super) struct Section {
    pub node_options: NodeOptions,
    pub rules: Vec<(&'static Rule, Level)>,
    pub requirements: Vec<Requirement>,
}

pub(super) struct Choices<'a> {
    pub node_options: &'a NodeOptions,
    pub selection: &'a Selection,
    /// Those that apply to the file, the strongest first.
    pub sections: Vec<&'a Section>,
}

impl Choices<'_> {
    pub fn node_options(&self) -> NodeOptions {
        let named = self.sections.iter().flat_map(|section| &section.rules).map(|(rule, _)| rule);
        let mut named = named.chain(&self.selection.select);
        // A profile's rule can be turned on by itself; `level` then keeps the others off.
        let is_implied = named
            .any(|rule| rule.when.needs == Needs::CisProfile && self.level(rule) != Level::Off);
        NodeOptions {
            version: self.strongest(|node_options| node_options.version),
            patch: self
                .strongest(|node_options| node_options.version.map(|_| node_options.patch))
                .flatten(),
            live: self.node_options.live.clone(),
            is_before_plan: self.node_options.is_before_plan,
            os: self.strongest(|node_options| node_options.os),
            size: self
                .layers()
                .map(|node_options| node_options.size)
                .fold(NodeSize::default(), NodeSize::or),
            profile: self.profile().or(is_implied.then_some(Profile::Cis)),
            kubespray_version: self
                .strongest(|node_options| node_options.kubespray_version.clone()),
            // Of Ansible's extra variables, the last wins.
            extra_vars: self
                .layers()
                .rev()
                .flat_map(|node_options| node_options.extra_vars.clone())
                .collect(),
            values: self
                .strongest(|options| Some(options.values.clone()).filter(|all| !all.is_empty()))
                .unwrap_or_default(),
            var_files: self
                .strongest(|options| Some(options.var_files.clone()).filter(|all| !all.is_empty()))
                .unwrap_or_default(),
        }
    }

    /// None if the finding's rule is off.
    pub fn severity(&self, finding: &Finding) -> Option<Severity> {
        let is_uncertain =
            finding.severity == Severity::Info && finding.rule.severity > Severity::Info;
        // A fault that has moved follows its former rule's settings until its own rule has some.
        let former = former_rule(finding).filter(|_| !self.names(finding.rule));
        let rule = former.and_then(|name| rule_named(name).ok()).unwrap_or(finding.rule);
        match self.level(rule) {
            Level::Off => None,
            Level::At(severity) if !is_uncertain => Some(severity),
            Level::At(_) | Level::On => Some(finding.severity),
        }
    }

    /// Whether `check` looks for a rule's faults at all, so that finding none means something.
    pub fn checks(&self, rule: &Rule) -> bool {
        self.level(rule) != Level::Off
            && !matches!(rule.when.needs, Needs::Upgrade | Needs::Root)
            && !(rule.when.needs == Needs::NodeSize
                && self.node_options().size == NodeSize::default())
    }

    fn level(&self, rule: &Rule) -> Level {
        let Selection { select, ignore } = self.selection;
        let is_in = |rules: &[&Rule]| rules.iter().any(|listed| listed.name == rule.name);
        let mut set = self.sections.iter().flat_map(|section| &section.rules);
        match set.find(|(named, _)| named.name == rule.name).map(|(_, level)| *level) {
            _ if is_in(ignore) || !select.is_empty() && !is_in(select) => Level::Off,
            None | Some(Level::Off) if is_in(select) => Level::On,
            Some(level) => level,
            None if rule.when.needs == Needs::CisProfile && self.profile().is_none() => Level::Off,
            None => Level::On,
        }
    }

    fn names(&self, rule: &Rule) -> bool {
        let Selection { select, ignore } = self.selection;
        let set = self.sections.iter().flat_map(|section| &section.rules).map(|(named, _)| named);
        set.chain(select).chain(ignore).any(|named| *named == rule)
    }

    fn profile(&self) -> Option<Profile> {
        self.strongest(|node_options| node_options.profile)
    }

    fn strongest<T>(&self, part: impl Fn(&NodeOptions) -> Option<T>) -> Option<T> {
        self.layers().find_map(part)
    }

    fn layers(&self) -> impl DoubleEndedIterator<Item = &NodeOptions> {
        std::iter::once(self.node_options)
            .chain(self.sections.iter().map(|section| &section.node_options))
    }
}

/// A version that the user names. The catalog knows nothing before its oldest.
pub fn known_version(text: &str) -> Result<Release, String> {
    match Release::of_openshift(text).map_or_else(|| text.parse(), Ok) {
        Ok(Release { minor: version, .. }) if version < OLDEST => {
            Err(format!("{version} is older than {OLDEST}, the oldest release that can be checked"))
        }
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
