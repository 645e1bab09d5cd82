//! Pure functions from a configuration to findings, a file a topic. They know nothing of file formats.

mod advice;
mod consequence;
mod gates;
mod layers;
mod neighbours;
mod refusals;
mod registry;
pub mod run;
mod supersede;
mod surroundings;

pub use consequence::{Consequence, Transition};
pub use refusals::eviction::SIGNALS;
pub use refusals::reservations::RESOURCES;

use crate::finding::{Finding, Needs, Rule, Symptom};
use crate::kubelet::{Config, NodeSize};
use crate::sources::Profile;
use registry::REGISTRY;

/// Adds what the checks find to the `findings` of resolving the configuration, and leaves one for each fault.
pub fn check(config: &Config, profile: Option<Profile>, findings: &mut Vec<Finding>) {
    check_some(config, profile, &|_| true, findings)
}

/// The same, with only the checks of some rules.
pub fn check_some(
    config: &Config,
    profile: Option<Profile>,
    is_wanted: &dyn Fn(&Rule) -> bool,
    findings: &mut Vec<Finding>,
) {
    let applies = |rule: &Rule| {
        config.target.is_in(rule.when)
            && match rule.when.needs {
                Needs::Nothing => true,
                Needs::CisProfile => profile == Some(Profile::Cis),
                Needs::NodeSize => config.size != NodeSize::default(),
                Needs::Root => config.node.facts.host.is_some(),
                Needs::Upgrade => false,
            }
    };
    let with_checks = REGISTRY.iter().filter(|entry| !entry.checks.is_empty());
    for entry in
        with_checks.filter(|entry| entry.rules.iter().any(|rule| applies(rule) && is_wanted(rule)))
    {
        entry.checks.iter().for_each(|check| check(config, findings));
    }
    findings.retain(|finding| applies(finding.rule));
    supersede::drop_superseded(findings);
}

/// What a change does to a node that already runs, if a rule knows.
pub fn consequence(change: &Transition) -> Option<Consequence> {
    let known = [
        neighbours::checkpoints::consequence,
        neighbours::runtime::consequence,
        neighbours::kernel::consequence,
        advice::capacity::consequence,
        advice::registration::consequence,
        advice::dns::consequence,
    ];
    known.iter().find_map(|consequence| consequence(change))
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    REGISTRY.iter().flat_map(|entry| entry.rules).copied()
}

/// Every message that tells a fault, with the rule that finds that fault in files, if one does.
pub fn symptoms() -> impl Iterator<Item = (Option<&'static Rule>, &'static Symptom)> {
    let of_rule =
        |rule: &'static Rule| rule.when.symptoms.iter().map(move |symptom| (Some(rule), symptom));
    all().flat_map(of_rule).chain(surroundings::SYMPTOMS.iter().map(|symptom| (None, symptom)))
}
