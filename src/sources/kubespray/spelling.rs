//! What Kubespray's users write where the kubelet's rules name a field or a gate.

use super::variables;
use crate::finding::{Edit, Finding};
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::LIST_DELIMITER;
use crate::kubelet::{Assignment, Spelling};
use crate::syntax::{Span, Text};

const EXTRA_ARGS: &str = "kubelet_config_extra_args";

/// The variables whose value has another form than their field's, so that the kubelet's advice does not fit.
const RESHAPED: [&str; 2] = ["kubelet_authorization_mode_webhook", "manual_dns_server"];

#[derive(Debug)]
pub struct Variables {
    release: u8,
    /// Where the user has the kubelet's gates. Setting another list would replace them.
    gates: Option<Text>,
    /// Where the user set each of [`RESHAPED`].
    reshaped: [Option<Span>; 2],
}

impl Variables {
    pub fn new(release: u8, assignments: &[Assignment]) -> Self {
        let place = |name: &str| {
            let set = assignments.iter().find(|assignment| assignment.key == name)?;
            Some(set.key.span().to(&set.value.span))
        };
        let gates = assignments.iter().rfind(|assignment| assignment.field == Field::FeatureGates);
        Self { release, gates: gates.map(|gates| gates.key.clone()), reshaped: RESHAPED.map(place) }
    }
}

impl Spelling for Variables {
    fn name(&self, field: Field) -> Option<&'static str> {
        let mut rows = variables::rows().filter(|row| row.releases.contains(&self.release));
        rows.find(|row| row.field == field).map(|row| row.name)
    }

    /// Inside the extra arguments, the kubelet's own path is the right name.
    fn name_beside(&self, field: Field, neighbour: &str) -> Option<String> {
        variables::releases(neighbour)?;
        Some(
            self.name(field).map_or_else(|| format!("{EXTRA_ARGS}.{}", field.path()), String::from),
        )
    }

    fn gate_entry(&self, gate: &str) -> String {
        let list = self.gates.as_deref().or(self.name(Field::FeatureGates));
        match list.unwrap_or("kube_feature_gates") {
            map if map == Field::FeatureGates.path() => format!("`{gate}: true` in `{map}`"),
            list => format!("the item `{gate}=true` in `{list}`"),
        }
    }

    fn adapt(&self, finding: &mut Finding) {
        finding.fix.take_if(|fix| fix.edits.iter().any(removes_first_item));
        let is_at =
            |span: &Option<Span>| span.as_ref().is_some_and(|at| at.contains(&finding.span));
        let [at_mode, at_server] = self.reshaped.each_ref().map(is_at);
        if at_mode && finding.field.as_deref() == Some(Field::AuthorizationMode.path()) {
            finding.help = Some("set it to `true`".into());
        } else if at_server && *finding.rule == LIST_DELIMITER {
            finding.help =
                Some(format!("it holds one address; list several in `{EXTRA_ARGS}.clusterDNS`"));
        }
    }
}

/// A list that loses all its items is null, on which Kubespray's templates fail or fall back to another list.
fn removes_first_item(edit: &Edit) -> bool {
    let before = edit.span.file.text.get(..edit.span.range().start).unwrap_or_default();
    let mut lines = before.lines().rev().filter_map(|line| line.split('#').next()).map(str::trim);
    edit.text.is_empty()
        && edit.span.source().trim_start().starts_with('-')
        && lines.find(|line| !line.is_empty()).is_some_and(|line| line.ends_with(':'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::Fix;

    #[test]
    fn no_fix_leaves_a_list_without_items() {
        let text = Text::sample("flags: # note\n- --a\n- --b\n");
        let is_fixed = |range| {
            let span = text.span_of(range);
            let fix = Fix::safe("remove it", [Edit::remove_lines(&span)]);
            let mut finding = LIST_DELIMITER.at(span, "").fix(fix);
            Variables::new(30, &[]).adapt(&mut finding);
            finding.fix.is_some()
        };
        assert_eq!([is_fixed(16..19), is_fixed(22..25)], [false, true]);
    }
}
