//! Feature gates: lists of `Gate=true`, one for all components and one that replaces it for each.

use super::paste::{MANGLED_VALUE, as_list, reread};
use super::recognise::CONTROL_PLANE;
use super::release::{Run, since};
use super::rendering::Rendering;
use super::variables::COMPONENTS;
use crate::ansible::Variable;
use crate::finding::Finding;
use crate::kubelet::Node;
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::LIST_DELIMITER;
use crate::sources::component_gates::{self, Component, GATE_MISSING_ON_COMPONENT, Gates};
use crate::syntax::{Data, Entry, Nesting, Text, Value};
use crate::values::Version;

const SHARED: &str = "kube_feature_gates";
const KUBELETS: &str = "kubelet_feature_gates";

/// Before these releases the gates are a flag.
pub const GATES_ARE_A_FIELD: Run = since(18);

const HAS_GATES_BY_COMPONENT: Run = since(19);

impl Rendering<'_> {
    pub fn unless_empty(&self, name: &str) -> Option<Variable> {
        self.get_if_read(name).filter(|gates| gates.value.is_truthy() != Some(false))
    }

    pub fn kubelet_gates(&self) -> Option<Variable> {
        self.unless_empty(KUBELETS).or_else(|| self.unless_empty(SHARED))
    }

    pub fn write_feature_gates(&mut self) {
        let Some(gates) = self.kubelet_gates().filter(|_| self.is_in(&GATES_ARE_A_FIELD)) else {
            return;
        };
        let data = self.list(Field::FeatureGates.path(), &gates).map_or(Data::Unknown, |items| {
            Data::Map(items.iter().map(|item| self.gate(&gates, item)).collect())
        });
        self.assign(Field::FeatureGates, &gates, Value::derived(data, &gates.value.span));
    }

    /// The line that the template makes of an item, by putting `: ` in place of each `=`.
    fn gate(&mut self, gates: &Variable, item: &Value) -> Entry {
        let is_alone = gates.value.items().len() == 1;
        let text = item.as_text().map(Text::trimmed);
        let pair = text.as_ref().and_then(|text| {
            text.cut('=').or_else(|| text.cut(':').filter(|(_, value)| value.starts_with(' ')))
        });
        match (pair, item.entries()) {
            (Some((name, value)), _) if !value.contains('=') => {
                let value = value.trimmed();
                let written =
                    Value { span: value.span(), data: Data::String(value), ..item.clone() };
                return Entry::new(name.trimmed(), reread(&written).unwrap_or(written));
            }
            // Python prints a map much as YAML would.
            (None, [entry]) if is_alone => return entry.clone(),
            _ if item.is_unknown() => {}
            (Some(_), _) => {
                let message = format!(
                    "an item of `{}` holds several gates, so the file that Kubespray writes is not valid YAML, and the kubelet exits",
                    gates.key
                );
                let finding =
                    LIST_DELIMITER.at(item.span.clone(), message).field(Field::FeatureGates.path());
                let all = gates.value.items().iter().filter_map(Value::as_text);
                let all: Vec<_> = all
                    .flat_map(|text| text.split([',', ' ']))
                    .filter(|gate| !gate.is_empty())
                    .collect();
                self.findings.push(as_list(finding, gates, &all));
            }
            (None, _) => {
                let message = format!(
                    "an item of `{}` is not of the form `Gate=true`, so the kubelet cannot read the file that Kubespray writes, and exits",
                    gates.key
                );
                let name = text.or(item.entries().first().map(|entry| entry.key.clone()));
                let help =
                    format!("write `{}=true` or `=false`", name.as_deref().unwrap_or("Gate"));
                let finding = MANGLED_VALUE.at(item.span.clone(), message);
                self.findings.push(finding.field(Field::FeatureGates.path()).help(help));
            }
        }
        let location = item.span.clone().nested(Nesting::StandIn);
        Entry::new(Text::hole(&location), Value::unknown(&location))
    }
}

/// The gates of the other components, if the host is in the control plane.
pub fn of_control_plane(rendering: &Rendering) -> Vec<Gates> {
    let has_own_lists = rendering.is_in(&HAS_GATES_BY_COMPONENT);
    let components = COMPONENTS.iter().filter(|_| rendering.has_role(CONTROL_PLANE));
    let gates_of = |&(component, own): &(Component, &'static str)| {
        let mut gates = Gates::new(component, if has_own_lists { own } else { SHARED });
        let list = rendering.unless_empty(own).filter(|_| has_own_lists);
        if let Some(list) = list.or_else(|| rendering.unless_empty(SHARED)) {
            gates.add(&list.value);
        }
        let flags = own.replace("kube_", "kube_kubeadm_").replace("feature_gates", "extra_args");
        if let Some(Variable { value: flags, .. }) = rendering.get(&flags)
            && let Some(flag) = flags.get("feature-gates").or(flags.is_unknown().then_some(&flags))
        {
            gates.add(flag);
        }
        gates
    };
    components.filter(|_| !rendering.is_partial).map(gates_of).collect()
}

/// The gates that are on for some of a cluster's components, and off for others that need them.
pub fn across_components(
    version: Option<Version>,
    nodes: &[Node],
    mut others: Vec<Gates>,
) -> Vec<Finding> {
    others.extend(nodes.iter().map(|node| Gates::of_node(node, KUBELETS)));
    let mut findings = component_gates::check(version, &others);
    let missing =
        findings.iter_mut().filter(|finding| finding.rule.name == GATE_MISSING_ON_COMPONENT.name);
    for help in missing.filter_map(|finding| finding.help.as_mut()) {
        *help += &format!("; a component's own list replaces `{SHARED}`, which serves them all");
    }
    findings
}
