//! Holds the values that a node runs with to the bounds under `require` in the settings file.

use std::cmp::Ordering;

use serde_json::Value;

use super::requirement::{Bound, Requirement, Test};
use crate::analysis::meaning::Meaning;
use crate::analysis::setting::{Observed, SettingPath, has_field};
use crate::finding::{Finding, Rule, Severity};
use crate::kubelet::catalog::Field;
use crate::kubelet::{self, Config, Node};
use crate::lint::{self, NodeSummary};
use crate::rules::run::{UNCHECKED_REQUIREMENT, UNMET_REQUIREMENT};
use crate::sources::NodeOptions;
use crate::values::Version;

pub fn check(
    node: &Node,
    node_options: &NodeOptions,
    requirements: &[&Requirement],
) -> Vec<Finding> {
    if requirements.is_empty() {
        return Vec::new();
    }
    let summary = NodeSummary::of(node, node_options);
    let resolve = |version| {
        kubelet::resolve(node, summary.target.on(version), node_options.size, &mut Vec::new())
    };
    let config = resolve(summary.target.version);
    let (mut findings, mut unseen) = (Vec::new(), Vec::new());
    for requirement in requirements.iter().filter(|requirement| !requirement.bounds.is_empty()) {
        let observed = requirement.path.observe(&config);
        let path = &requirement.path;
        let unchecked = |reason: &str| {
            let message = format!("the requirement on `{path}` is not checked: {reason}");
            finding(&UNCHECKED_REQUIREMENT, path, &observed, node, message)
        };
        match requirement.verdict(&observed, summary.target.version) {
            _ if !has_field(&config, requirement.field) => {
                findings.push(unchecked("the node's release has no such field"));
            }
            Verdict::Satisfied => {}
            Verdict::Unknown if observed.written().is_none() => unseen.push(format!("`{path}`")),
            Verdict::Unknown => findings.push(unchecked("its value is not known")),
            Verdict::Incomparable => {
                findings.push(unchecked("a percentage cannot be compared with a quantity"));
            }
            Verdict::Unmet(bound) => {
                let mut unmet = unmet(path, bound, &observed, &config);
                let oldest = Version(summary.target.version.0 - (lint::ASSUMED_MINORS - 1));
                if summary.is_version_assumed()
                    && observed.written().is_none()
                    && matches!(
                        requirement.verdict(&path.observe(&resolve(oldest)), oldest),
                        Verdict::Satisfied
                    )
                {
                    unmet.message += "; that default depends on the version, which is assumed";
                    unmet.severity = Severity::Info;
                }
                findings.push(unmet);
            }
        }
    }
    if !unseen.is_empty() {
        let reason = match config.is_partial() {
            true => "these files are only a part of the node's settings",
            false => "the installer works the value out on the node",
        };
        let message = format!("what is required of {} is not checked: {reason}", unseen.join(", "));
        let finding = UNCHECKED_REQUIREMENT.at(node.anchor.clone(), message);
        findings.push(finding.missing_from(&node.anchor));
    }
    node.locate(&mut findings);
    findings
}

enum Verdict<'a> {
    Satisfied,
    Unmet(&'a Bound),
    Unknown,
    Incomparable,
}

impl Requirement {
    fn verdict(&self, observed: &Observed, version: Version) -> Verdict<'_> {
        let Some(value) = &observed.meaning else { return Verdict::Unknown };
        let mut verdict = Verdict::Satisfied;
        for bound in &self.bounds {
            let is_met = match (&bound.test, value) {
                (_, Meaning::Unset) => Some(false),
                // Text where an amount belongs has an error of its own.
                (Test::Limit(..), Meaning::Text(_)) => return Verdict::Unknown,
                (Test::Limit(_, beyond), _) if is_unlimited(self.field, value, version) => {
                    Some(*beyond != Ordering::Greater)
                }
                (Test::Limit(limit, beyond), _) => value.compare(limit).map(|side| side != *beyond),
                (Test::Equals(wanted), _) => Some(value == wanted),
                // With no list, the kubelet offers all of Go's usual suites.
                (Test::OneOf(choices), Meaning::List(items)) => Some(
                    items.iter().all(|item| choices.contains(item))
                        && !(items.is_empty() && self.field == Field::TlsCipherSuites),
                ),
                (Test::OneOf(choices), _) => Some(choices.contains(value)),
            };
            match is_met {
                Some(true) => {}
                Some(false) => return Verdict::Unmet(bound),
                None => verdict = Verdict::Incomparable,
            }
        }
        verdict
    }
}

/// Whether a value lifts its field's limit, which puts it above any maximum.
fn is_unlimited(field: Field, value: &Meaning, version: Version) -> bool {
    let Meaning::Number(amount) = *value else { return false };
    match field {
        Field::PodPidsLimit
        | Field::PodsPerCore
        | Field::RegistryPullQps
        | Field::ImageMaximumGcAge
        | Field::StreamingConnectionIdleTimeout => amount <= 0,
        // Before, the API client reads zero as its own default rate.
        Field::EventRecordQps => amount == 0 && version >= Version(37),
        Field::NodeStatusMaxImages | Field::ContainerLogMaxSize => amount < 0,
        _ => false,
    }
}

fn unmet(path: &SettingPath, bound: &Bound, observed: &Observed, config: &Config) -> Finding {
    let origin = observed.origin.as_ref();
    let state = match path.masked(&observed.value) {
        Value::Null => "is not set".into(),
        Value::String(text) if text.is_empty() => "is not set".into(),
        value => {
            let supplier = origin.and_then(|origin| origin.supplier());
            let source =
                supplier.map(|name| format!(", the default of {name}")).unwrap_or_default();
            let lifted = observed.meaning.as_ref().zip(origin.and_then(|origin| origin.field));
            let is_lifted = lifted
                .is_some_and(|(value, field)| is_unlimited(field, value, config.target.version));
            let source = source + if is_lifted { ", which means no limit" } else { "" };
            format!("is `{}`{source}", value.to_string().replace('"', ""))
        }
    };
    let message = format!("`{path}` {state}, but the settings require {}", bound.wording);
    let name = origin
        .filter(|origin| origin.alias.is_some() || origin.flag.is_some())
        .map(ToString::to_string);
    let help = match (name, observed.written().filter(|_| !observed.value.is_null())) {
        (Some(name), Some(_)) => format!("change `{name}`"),
        (None, Some(_)) => "change it".into(),
        (Some(name), None) if !observed.value.is_null() => format!("set `{name}`"),
        (_, None) => format!("set `{path}`"),
    };
    let mut finding = finding(&UNMET_REQUIREMENT, path, observed, config.node, message);
    // The value may come from several places, or from none.
    finding.involves.push(format!("{path}={}", observed.value));
    finding.help(help + ", or give these nodes other bounds under `overrides` in the settings")
}

/// At the line that sets the value, or at the node if none does.
fn finding(
    rule: &'static Rule,
    path: &SettingPath,
    observed: &Observed,
    node: &Node,
    message: String,
) -> Finding {
    let span = observed.written().map_or_else(|| node.anchor.clone(), |origin| origin.span());
    let finding = rule.at(span, message).field(path.to_string());
    Finding { missing_from: observed.written().is_none().then(|| node.anchor.clone()), ..finding }
}
