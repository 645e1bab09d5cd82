//! Feature gates that are on for some of a cluster's components, and off for others that need them.

mod table;

use super::installer::has_unseen_keys;
use crate::finding::{Edit, Example, Finding, Rule, Severity, When};
use crate::kubelet::catalog::{Field, GateSpec, NEWEST, Stage};
use crate::kubelet::{Arg, Body, Extent, Node};
use crate::syntax::{Text, Value};
use crate::values::{Version, go};
use table::{SPANNING, Spanning};

/// With no version to go by, a finding must hold from this release to the newest.
pub const OLDEST_ASSUMED: Version = Version(NEWEST.0 - 3);

pub static GATE_MISSING_ON_COMPONENT: Rule = Rule {
    name: "gate-missing-on-component",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a feature gate is on for some components, and off for another that needs it",
    explanation: "Each component has its own feature gates, and many features need several components. Everything \
        starts, and the feature silently does not work: with `PodPriority` on for the API server and the kubelet \
        but not for the scheduler, no pod is ever preempted.",
    failing: Example::files(&[(
        "cluster.yaml",
        "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  kubernetesVersion: 1.31.4\n  kubelet:\n    \
         featureGates:\n      ImageVolume: \"true\"\n",
    )])
    .with_options("-k 1.31"),
    passing: API_SERVER_AND_KUBELET,
};

pub static MISSPELT_COMPONENT_GATE: Rule = Rule {
    name: "misspelt-component-gate",
    severity: Severity::Error,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "another component's feature gate is in the wrong case",
    explanation: "Gate names are case-sensitive. The API server, the scheduler, the controller manager and \
        kube-proxy all exit on a gate that they do not know, as the kubelet does.",
    failing: Example::files(&[(
        "cluster.yaml",
        "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  kubernetesVersion: 1.31.4\n  kubeAPIServer:\n    \
         featureGates:\n      imageVolume: \"true\"\n",
    )])
    .with_options("-k 1.31"),
    passing: API_SERVER_AND_KUBELET,
};

const API_SERVER_AND_KUBELET: Example = Example::files(&[(
    "cluster.yaml",
    "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  kubernetesVersion: 1.31.4\n  kubelet:\n    \
     featureGates:\n      ImageVolume: \"true\"\n  kubeAPIServer:\n    featureGates:\n      ImageVolume: \"true\"\n",
)])
.with_options("-k 1.31");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Component {
    Kubelet,
    ApiServer,
    Scheduler,
    ControllerManager,
    Proxy,
}

impl Component {
    fn name(self) -> &'static str {
        match self {
            Self::Kubelet => "the kubelet",
            Self::ApiServer => "the API server",
            Self::Scheduler => "the scheduler",
            Self::ControllerManager => "the controller manager",
            Self::Proxy => "kube-proxy",
        }
    }
}

/// The gates that one component is given. Later ones win.
#[derive(Debug, Clone)]
pub struct Gates {
    component: Component,
    /// Where the user would add a gate, such as `kubeScheduler.featureGates`.
    setting: &'static str,
    pairs: Vec<(Text, Option<bool>)>,
    /// There may be others, which cannot be seen.
    open: bool,
}

impl Gates {
    pub fn new(component: Component, setting: &'static str) -> Self {
        Self { component, setting, pairs: Vec::new(), open: false }
    }

    /// The gates in all of a node's layers.
    pub fn of_node(node: &Node, setting: &'static str) -> Self {
        let mut gates = Self::new(Component::Kubelet, setting);
        gates.open = node.extent == Extent::Partial;
        for document in node.documents.iter().chain(&node.drop_ins) {
            match &document.body {
                Body::Tree(tree) => gates.add_section(tree),
                Body::Assignments(all) => (all.iter())
                    .filter(|assignment| assignment.field == Field::FeatureGates)
                    .for_each(|assignment| gates.add(&assignment.value)),
            }
        }
        gates.add_args(&node.args);
        gates
    }

    /// Adds the `featureGates` of a component's settings.
    pub fn add_section(&mut self, section: &Value) {
        match section.get("featureGates") {
            Some(gates) => self.add(gates),
            None => self.open |= has_unseen_keys(section),
        }
    }

    /// Adds the `--feature-gates` among a component's flags.
    pub fn add_args(&mut self, args: &[Arg]) {
        for arg in args {
            match arg {
                Arg::Named { name, value } if name == "feature-gates" => self.add_flag(value),
                Arg::Named { name, .. } => self.open |= name.has_hole(),
                Arg::Word(_) => self.open = true,
            }
        }
    }

    /// Adds `{Gate: true}`, or `[Gate=true]`, or `"Gate=true,Other=false"`.
    pub fn add(&mut self, gates: &Value) {
        gates
            .entries()
            .iter()
            .for_each(|gate| self.add_pair(gate.key.clone(), gate.value.scalar_text()));
        let flags = std::iter::once(gates).chain(gates.items()).filter_map(Value::scalar_text);
        flags.for_each(|text| self.add_flag(&text));
    }

    /// Adds the value of a `--feature-gates` flag. A hole stands for any gates.
    pub fn add_flag(&mut self, value: &Text) {
        for item in value.parts(',').filter(|item| !item.trim().is_empty()) {
            match item.cut('=') {
                Some((name, value)) => self.add_pair(name.trimmed(), Some(value)),
                None => self.open = true,
            }
        }
    }

    fn add_pair(&mut self, name: Text, value: Option<Text>) {
        self.open |= name.has_hole();
        self.pairs.push((name, value.and_then(|value| go::parse_bool(value.trim()))));
    }

    fn last(&self, name: &str) -> Option<&(Text, Option<bool>)> {
        self.pairs.iter().rfind(|(written, _)| written.eq_ignore_ascii_case(name))
    }

    fn switches_on(&self, name: &str) -> Option<&Text> {
        self.last(name)
            .filter(|(written, on)| written == name && *on == Some(true))
            .map(|pair| &pair.0)
    }

    /// Whether a gate that is off by default is certainly off. A misspelt one has its own finding.
    fn lacks(&self, name: &str, stage: Stage) -> bool {
        let group = if stage == Stage::Alpha { "AllAlpha" } else { "AllBeta" };
        let is_off =
            |(written, on): &(Text, _)| (written == name || written == group) && *on == Some(false);
        !self.open && self.last(name).or(self.last(group)).is_none_or(is_off)
    }
}

/// Compares the components of one cluster. Leave out those that its files have no power over. A
/// component that is listed more than once, as kubelets may be, needs a gate in only one of its groups.
pub fn check(version: Option<Version>, components: &[Gates]) -> Vec<Finding> {
    if components.iter().all(|gates| gates.pairs.is_empty()) {
        return Vec::new();
    }
    let versions =
        version.map_or(OLDEST_ASSUMED.0..=NEWEST.0, |own| own.min(NEWEST).0..=own.min(NEWEST).0);
    let missing = SPANNING.iter().filter_map(|gate| {
        let spec = GateSpec::find(gate.name)?;
        let off_in =
            |minor| spec.state(Version(minor)).filter(|state| !state.default && !state.locked);
        let stages: Option<Vec<_>> =
            versions.clone().map(|minor| Some(off_in(minor)?.stage)).collect();
        missing(gate, &stages?, components)
    });
    missing.chain(misspelt(components)).collect()
}

fn missing(gate: &Spanning, stages: &[Stage], components: &[Gates]) -> Option<Finding> {
    let of = |component| components.iter().filter(move |gates| gates.component == component);
    let on: Vec<_> = (gate.needed_by.iter())
        .filter_map(|&component| {
            of(component).find_map(|gates| Some((gates, gates.switches_on(gate.name)?)))
        })
        .collect();
    let lacks = |gates: &Gates| stages.iter().all(|stage| gates.lacks(gate.name, *stage));
    let off: Vec<_> = (gate.needed_by.iter())
        .filter_map(|&component| of(component).next().filter(|_| of(component).all(lacks)))
        .collect();
    let (_, place) =
        on.iter().rfind(|(_, name)| name.span().is_users()).filter(|_| !off.is_empty())?;
    let message = format!(
        "`{}` is on for {} but not for {}, so {}",
        gate.name,
        listed(on.iter().map(|(gates, _)| gates.component.name().into())),
        listed(off.iter().map(|gates| gates.component.name().into())),
        gate.otherwise
    );
    let help = format!(
        "turn it on in {} too",
        listed(off.iter().map(|gates| format!("`{}`", gates.setting)))
    );
    let finding =
        GATE_MISSING_ON_COMPONENT.at(place.span(), message).field("featureGates").help(help);
    Some(on.iter().fold(finding, |finding, (gates, name)| {
        finding.related(name.span(), format!("on for {}", gates.component.name()))
    }))
}

/// The kubelet's own gates are left to its rules, even where another component shares them.
fn misspelt(components: &[Gates]) -> Vec<Finding> {
    let (kubelets, others): (Vec<_>, Vec<_>) =
        components.iter().partition(|gates| gates.component == Component::Kubelet);
    let mut findings = Vec::new();
    for gates in others {
        for (name, _) in gates.pairs.iter().filter(|(name, _)| GateSpec::find(name).is_none()) {
            let Some(meant) =
                GateSpec::all().iter().find(|spec| spec.name.eq_ignore_ascii_case(name))
            else {
                continue;
            };
            let is_shared = |kubelet: &&Gates| {
                kubelet.last(name).is_some_and(|(own, _)| own == name && own.span() == name.span())
            };
            if kubelets.iter().any(is_shared) {
                continue;
            }
            let message = format!(
                "gate names are case-sensitive, so {} does not know `{name}`, and exits",
                gates.component.name()
            );
            let finding = MISSPELT_COMPONENT_GATE.at(name.span(), message).field("featureGates");
            findings.push(finding.corrected(meant.name, Edit::replace(&name.span(), meant.name)));
        }
    }
    findings
}

fn listed(names: impl Iterator<Item = String>) -> String {
    match &names.collect::<Vec<_>>()[..] {
        [earlier @ .., last] if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
        alone => alone.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::Component::{ApiServer, Kubelet};
    use super::*;

    fn messages(minor: Option<u16>, components: &[(Component, &str)]) -> Vec<String> {
        let gates = |&(component, flag): &(Component, &str)| {
            let mut gates = Gates::new(component, "gates");
            gates.add_flag(&Text::sample(flag));
            gates
        };
        let components: Vec<_> = components.iter().map(gates).collect();
        check(minor.map(Version), &components).into_iter().map(|finding| finding.message).collect()
    }

    #[test]
    fn names_the_component_that_lacks_the_gate() {
        assert_eq!(
            messages(Some(31), &[(Kubelet, "ImageVolume=true"), (ApiServer, "")]),
            [
                "`ImageVolume` is on for the kubelet but not for the API server, so pods cannot mount images as volumes"
            ]
        );
    }

    #[test]
    fn is_silent_unless_the_gate_is_certainly_off() {
        let on = (Kubelet, "ImageVolume=true");
        for (minor, components) in [
            (Some(31), &[on][..]),
            (Some(31), &[on, (ApiServer, "AllAlpha=true")]),
            (Some(31), &[on, (ApiServer, "\u{FDD0}")]),
            (Some(31), &[on, (Kubelet, ""), (ApiServer, "ImageVolume=true")]),
            (Some(31), &[(Kubelet, "MemoryQoS=true"), (ApiServer, "")]),
            (Some(36), &[on, (ApiServer, "")]),
            (None, &[on, (ApiServer, "")]),
        ] {
            assert_eq!(messages(minor, components), [""; 0], "{minor:?} {components:?}");
        }
    }

    #[test]
    fn each_spanning_gate_has_been_off_by_default() {
        let was_off = |spec: &GateSpec| spec.history().iter().any(|(_, state)| !state.default);
        for gate in SPANNING {
            assert!(GateSpec::find(gate.name).is_some_and(was_off), "{}", gate.name);
        }
    }

    #[test]
    fn a_misspelt_gate_is_one_fault() {
        assert_eq!(
            messages(Some(31), &[(Kubelet, "ImageVolume=true"), (ApiServer, "imageVolume=true")]),
            [
                "gate names are case-sensitive, so the API server does not know `imageVolume`, and exits"
            ]
        );
    }
}
