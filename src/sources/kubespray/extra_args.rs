//! `kubelet_config_extra_args`, which is pasted into the middle of the file: of a repeated key, the later wins whole.

use super::paste::{MANGLED_VALUE, reread};
use super::recognise::WORKERS;
use super::release::{ALWAYS, Named, since};
use super::rendering::{Rendering, computed, place};
use super::variables;
use crate::ansible::is_template;
use crate::finding::Finding;
use crate::kubelet::catalog::Field;
use crate::kubelet::{Assignment, duplicate_keys};
use crate::sources::installer::{is_kept, is_same, last_of_each, map_values, no_effect};
use crate::syntax::{Data, Entry, Value};

impl Rendering<'_> {
    /// Puts the extra arguments between `above` and the assignments that have been written since.
    pub fn insert_extra_args(&mut self, mut above: Vec<Assignment>) {
        let below = std::mem::take(&mut self.assignments);
        for (entry, specificity) in self.extra_args() {
            let Some(field) = Field::from_path(&entry.key).filter(|field| field.parent().is_none())
            else {
                self.other_entries.push(entry);
                continue;
            };
            let is_same_key = |other: &Assignment| top_level(other.field) == field;
            let value = as_the_kubelet_reads(&entry.value);
            let extra = Assignment { field, key: entry.key, value, specificity };
            if let Some(winner) = below.iter().find(|other| is_same_key(other)) {
                self.report_overridden(&extra, winner);
                continue;
            }
            for lost in above.extract_if(.., |other| is_same_key(other)) {
                self.findings.extend(replaced(&lost, &extra));
            }
            above.push(extra);
        }
        above.extend(below);
        self.assignments = above;
    }

    /// In order, each with its variable's specificity.
    fn extra_args(&mut self) -> Vec<(Entry, u8)> {
        let mut entries = self.entries_of("kubelet_config_extra_args");
        let adapts = self.adapts_to_cgroupfs();
        if adapts != Some(false) {
            for (mut entry, specificity) in self.entries_of("kubelet_config_extra_args_cgroupfs") {
                let own = entries.iter().position(|(own, _)| own.key == entry.key);
                match (adapts, own) {
                    (None, Some(_)) => continue,
                    (None, None) => entry.value = computed(&entry.key, None).value,
                    (Some(_), None) => {}
                    (Some(_), Some(own)) => {
                        let (lost, _) = entries.remove(own);
                        let reason =
                            "with the `cgroupfs` driver, Kubespray puts its own value in its place";
                        let finding = no_effect(&lost.key, reason)
                            .help("set it in `kubelet_config_extra_args_cgroupfs` instead");
                        self.findings
                            .extend((!is_same(&lost.value, &entry.value)).then_some(finding));
                    }
                }
                entries.push((entry, specificity));
            }
        }
        if self.has_role(WORKERS) {
            entries.extend(self.entries_of("kubelet_node_config_extra_args"));
        }
        entries
    }

    fn entries_of(&mut self, name: &str) -> Vec<(Entry, u8)> {
        let Some(variable) = self.get_if_read(name) else { return Vec::new() };
        let value = &variable.value;
        match (&value.data, value.is_truthy()) {
            (Data::Map(_), _) | (_, Some(false)) => {}
            (_, None) => self.is_partial = true,
            (_, Some(true)) => {
                self.is_partial = true;
                let message = format!(
                    "`{name}` is {}, not a map, so the file that Kubespray writes is not valid YAML, and the kubelet exits",
                    value.type_name()
                );
                let help =
                    "write each setting as `field: value`, indented, with no dash and no `|`";
                self.findings
                    .push(MANGLED_VALUE.at(place(&variable), message).field(name).help(help));
            }
        }
        self.findings.extend(duplicate_keys(value));
        let winners = last_of_each(value.entries(), |entry| Some(entry.key.as_str()));
        winners.into_iter().map(|entry| (entry.clone(), variable.specificity)).collect()
    }

    fn report_overridden(&mut self, extra: &Assignment, winner: &Assignment) {
        let Some(row) = variables::rows().find(|row| row.field == winner.field) else { return };
        if winner.value.is_unknown() && winner.specificity == 0 || gives(extra, winner) {
            return;
        }
        let name = if winner.specificity > 0 { winner.key.as_str() } else { row.name };
        let run = if winner.specificity > 0 { ALWAYS } else { since(*row.releases.start()) };
        let reason = format!("{} writes it again further down, from `{name}`", Named(&run));
        let finding = no_effect(&extra.key, &reason).related(winner.key.span(), "this wins");
        self.report(&run, || finding.help(format!("set it in `{name}` instead")));
    }
}

/// A more specific extra argument is meant to override; one beside the variable is a slip.
fn replaced(lost: &Assignment, extra: &Assignment) -> Option<Finding> {
    variables::releases(&lost.key).filter(|_| lost.specificity >= extra.specificity.max(1))?;
    let finding =
        no_effect(&lost.key, &format!("`{}` in the extra arguments replaces it", extra.key));
    let finding = finding.field(lost.field.path()).related(extra.key.span(), "this wins");
    (!gives(extra, lost)).then(|| finding.help("keep only one of the two"))
}

fn top_level(field: Field) -> Field {
    field.parent().map_or(field, top_level)
}

/// Whether an extra argument may say just what a variable says, so that nothing is lost.
fn gives(extra: &Assignment, variable: &Assignment) -> bool {
    let inner = variable.field.path().split_once('.').map(|(_, inner)| inner);
    let value = inner.map_or(Some(&extra.value), |inner| extra.value.at(inner));

    value.is_some_and(|value| match extra.field {
        Field::KubeReserved | Field::SystemReserved => is_kept(&variable.value, value),
        Field::FeatureGates => is_kept(value, &variable.value),
        _ => is_same(value, &variable.value),
    })
}

/// Values keep their types, except that Go reads `5.0` as a whole number. Whether an expression
/// gives a number or its digits depends on Ansible's version and settings.
fn as_the_kubelet_reads(value: &Value) -> Value {
    let data = match &value.data {
        Data::Map(_) => return map_values(value, |entry| as_the_kubelet_reads(&entry.value)),
        Data::List(items) => Data::List(items.iter().map(as_the_kubelet_reads).collect()),
        Data::String(text) if is_template(value.span.source()) && text.parse::<f64>().is_ok() => {
            Data::Unknown
        }
        Data::Float(_) => reread(value).map_or(Data::Unknown, |read| read.data),
        other => other.clone(),
    };
    value.with(data)
}
