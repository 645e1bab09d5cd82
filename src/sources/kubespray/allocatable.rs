//! Reservations, and `kubelet_enforce_node_allocatable`.

use super::paste::{MANGLED_VALUE, reread, rewrite};
use super::release::{ALWAYS, Named, OLDEST, Run, since, until};
use super::rendering::{Rendering, place, unknown};
use crate::ansible::Variable;
use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::kubelet::Arg;
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::{LIST_DELIMITER, loose_items};
use crate::sort;
use crate::sources::installer::no_effect;
use crate::syntax::{Data, Entry, HOLE, Text, Value};

pub static CGROUP_NOT_ENABLED: Rule = Rule {
    name: "kubespray-cgroup-not-enabled",
    severity: Severity::Error,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a reservation is enforced, but Kubespray does not write its cgroup",
    explanation: "Enforcing `system-reserved` or `kube-reserved` needs the cgroup to enforce it on, or the kubelet \
        exits. Kubespray writes that only with `system_reserved: true` or `kube_reserved: true`. Before 2.21 it has \
        to come from `kubelet_config_extra_args`.",
    failing: Example::files(&[(
        "group_vars/k8s_cluster.yml",
        "kubelet_enforce_node_allocatable: pods,system-reserved\n",
    )]),
    passing: Example::files(&[(
        "group_vars/k8s_cluster.yml",
        "kubelet_enforce_node_allocatable: pods,system-reserved\nsystem_reserved: true\n",
    )]),
};

pub const SPLITS_AT_COMMAS: Run = since(22);

/// Before these, the value went into a flag, where commas work.
const SPLITS_AT_SPACES: Run = OLDEST..=21;

const WRITES_CGROUPS: Run = since(21);

/// The default, which stands for no value.
const TWO_QUOTES: &str = "\"\"";

struct Reservation {
    /// What its variables start with.
    scope: &'static str,
    switch: &'static str,
    /// The releases that write the amounts only if the switch is on.
    needs_switch: Run,
    amounts: Field,
    cgroup: Field,
    enforcement: &'static str,
}

const RESERVATIONS: [Reservation; 2] = [
    Reservation {
        scope: "kube",
        switch: "kube_reserved",
        needs_switch: 21..=25,
        amounts: Field::KubeReserved,
        cgroup: Field::KubeReservedCgroup,
        enforcement: "kube-reserved",
    },
    Reservation {
        scope: "system",
        switch: "system_reserved",
        needs_switch: until(26),
        amounts: Field::SystemReserved,
        cgroup: Field::SystemReservedCgroup,
        enforcement: "system-reserved",
    },
];

/// Each resource, its name in a variable, and the releases that write its amount without quotes.
const RESOURCES: [(&str, &str, Option<Run>); 4] = [
    ("cpu", "cpu", Some(until(24))),
    ("memory", "memory", Some(until(26))),
    ("ephemeral-storage", "ephemeral_storage", Some(until(26))),
    ("pid", "pid", None),
];

impl Rendering<'_> {
    pub fn write_reservations(&mut self) {
        RESERVATIONS.iter().for_each(|reservation| self.write_reservation(reservation));
    }

    fn write_reservation(&mut self, reservation: &Reservation) {
        let role = if self.has_masters_variables() { "_master" } else { "" };
        let amount = |(resource, name, bare_in): (&'static str, &str, Option<Run>)| {
            let variable =
                self.get_if_read(&format!("{}{role}_{name}_reserved", reservation.scope))?;
            Some((resource, variable, bare_in))
        };
        let mut amounts: Vec<_> = RESOURCES.into_iter().filter_map(amount).collect();
        let reported = self.findings.len();
        let is_on = match self.get(reservation.switch) {
            Some(switch) if self.is_in(&WRITES_CGROUPS) => self.as_bool(&switch),
            _ => self.switch(reservation.switch, Value::is_truthy),
        };
        // A switch that is neither on nor off has its own finding.
        let is_misunderstood = self.findings.len() > reported;
        let mut written = amounts
            .iter()
            .map(|(_, variable, _)| variable)
            .filter(|variable| variable.specificity > 0);
        if is_on == Some(false)
            && !is_misunderstood
            && let Some(first) = written.next()
        {
            let finding = written.fold(reservation.switched_off(first), |finding, other| {
                finding.related(other.key.span(), "so has this")
            });
            // Only the candidates that have every variable in use count.
            let remaining = self.candidates.within(&since(self.release));
            let candidates = remaining.as_ref().unwrap_or(&self.candidates);
            self.findings.extend(candidates.qualify(&reservation.needs_switch, || finding));
        }
        match is_on {
            Some(false) if self.is_in(&reservation.needs_switch) => return,
            None if self.is_in(&reservation.needs_switch) => {
                return self.supply(reservation.amounts, None);
            }
            _ => {}
        }
        // The amounts are merged, and the last gives the whole map its origin.
        sort::by_key(&mut amounts, |(_, variable, _)| variable.specificity);
        for (resource, variable, bare_in) in amounts {
            let mut value = self.scalar(reservation.amounts, &variable, bare_in);
            if let Some(text) =
                value.as_text().filter(|text| self.release < 15 && text.contains("Mi"))
            {
                value.data = Data::String(Text::derived(text.replace("Mi", "M"), &value.span));
            }
            let span = value.span.clone();
            let entry = Entry::new(Text::derived(resource, &variable.key.span()), value);
            self.assign(reservation.amounts, &variable, Value::map([entry], &span));
        }
    }

    pub fn write_enforcement(&mut self, variable: &Variable) {
        let value = &variable.value;
        let meant: Vec<Text> = match &value.data {
            _ if value.is_unknown() => {
                return self.assign(Field::EnforceNodeAllocatable, variable, unknown(variable));
            }
            Data::String(text) if text == TWO_QUOTES => return,
            Data::String(text) => {
                loose_items(text).into_iter().map(|item| text.part(item)).collect()
            }
            _ => value.items().iter().filter_map(Value::scalar_text).collect(),
        };
        match value.as_text() {
            Some(text) if !meant.is_empty() => {
                self.check_split(
                    variable,
                    &meant,
                    &SPLITS_AT_SPACES,
                    "spaces",
                    text.words().collect(),
                );
                self.check_split(
                    variable,
                    &meant,
                    &SPLITS_AT_COMMAS,
                    "commas",
                    text.parts(',').map(|piece| piece.trimmed()).collect(),
                );
            }
            _ => self.report_unsplittable(variable, &meant),
        }
        // The items that were meant are checked further, even where the template would not find them.
        if !meant.is_empty() {
            let item =
                |text: Text| Value { span: text.span(), ..variable.value.with(Data::String(text)) };
            let list = Value::list(meant.into_iter().map(item), &variable.value.span);
            self.assign(Field::EnforceNodeAllocatable, variable, list);
        }
    }

    /// The releases of `run` cut the text into these `pieces`, and each is read as a YAML list's item.
    fn check_split(
        &mut self,
        variable: &Variable,
        meant: &[Text],
        run: &Run,
        delimiters: &str,
        pieces: Vec<Text>,
    ) {
        let read = |piece: &Text| reread(&Value::string(piece.clone()))?.scalar_text();
        if pieces.iter().map(read).eq(meant.iter().cloned().map(Some)) {
            return;
        }
        let bad = pieces.iter().find(|piece| !meant.contains(piece)).or(variable.value.as_text());
        let item = bad
            .filter(|bad| !bad.is_empty())
            .map_or("an empty item".into(), |bad| format!("`{bad}` as one item"));
        let (releases, key) = (Named(run), &variable.key);
        let message = format!(
            "{releases} splits `{key}` only at {delimiters}, so the kubelet gets {item}, and exits"
        );
        let finding = self.corrected(variable, message, meant);
        self.report(run, || finding);
    }

    fn report_unsplittable(&mut self, variable: &Variable, meant: &[Text]) {
        let (key, value) = (&variable.key, &variable.value);
        let (run, outcome) = match value.as_text() {
            Some(text) if text.trim().is_empty() => {
                (SPLITS_AT_COMMAS, "gives the kubelet one empty item, on which it exits")
            }
            Some(_) => (since(OLDEST), "gives the kubelet an item on which it exits"),
            None => (ALWAYS, "cannot split it, and stops"),
        };
        let found = if value.as_text().is_some() { "without items" } else { value.type_name() };
        let message = format!("`{key}` is {found}, so {} {outcome}", Named(&run));
        let finding = if meant.is_empty() {
            MANGLED_VALUE
                .at(place(variable), message)
                .field(Field::EnforceNodeAllocatable.path())
                .help("remove it to enforce `pods`, or write `none` to enforce nothing")
        } else {
            self.corrected(variable, message, meant)
        };
        self.report(&run, || finding);
    }

    fn corrected(&self, variable: &Variable, message: String, meant: &[Text]) -> Finding {
        let finding =
            LIST_DELIMITER.at(place(variable), message).field(Field::EnforceNodeAllocatable.path());
        let items: Vec<_> = meant.iter().map(Text::as_str).collect();
        if meant.iter().any(Text::has_hole) {
            return finding.help("write the items in one string");
        }
        let (spaced, with_commas) = (items.join(" "), items.join(","));
        let text = match self.candidates.within(&SPLITS_AT_SPACES) {
            Some(_) if self.candidates.are_all_in(&SPLITS_AT_SPACES) || items.len() == 1 => spaced,
            None => with_commas,
            Some(_) => {
                return finding.help(format!(
                    "write `{spaced}` up to 2.21, and `{with_commas}` from 2.22; \
                     `enforceNodeAllocatable: [{}]` under `kubelet_config_extra_args` works in both",
                    items.join(", ")
                ));
            }
        };
        // Quotes keep a comma from ending the value inside `{}`.
        let source = variable.value.span.source();
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || "-, ".contains(letter);
        let is_plain =
            source.starts_with(char::is_alphabetic) && variable.key.span().start().column == 1;
        let yaml =
            if is_plain && text.chars().all(is_word) { text.clone() } else { format!("{text:?}") };
        finding.corrected(&text, rewrite(variable, &yaml))
    }

    /// Explains a missing cgroup in Kubespray's terms, and leaves it unknown so that no rule reports it again.
    pub fn check_reserved_cgroups(&mut self) {
        let has_flag = |rendering: &Self, name: &str| {
            rendering.args.iter().any(|arg| {
                matches!(arg, Arg::Word(word) if word.starts_with(name) || word.starts_with(HOLE))
            })
        };
        let last =
            |field| self.assignments.iter().rfind(|assignment| assignment.field == field).cloned();
        let Some(list) = last(Field::EnforceNodeAllocatable) else { return };
        if self.is_partial || has_flag(self, "--enforce-node-allocatable") {
            return;
        }
        for reservation in &RESERVATIONS {
            let enforces =
                |text: &&Text| text.trim_end_matches("-compressible") == reservation.enforcement;
            let Some(item) = list.value.items().iter().filter_map(Value::as_text).find(enforces)
            else {
                continue;
            };
            if has_flag(self, &format!("--{}-cgroup", reservation.enforcement))
                || self.assignments.iter().any(|assignment| assignment.field == reservation.cgroup)
            {
                continue;
            }
            let is_on = self.switch(reservation.switch, Value::is_truthy) == Some(true);
            let run = if is_on && !self.is_in(&WRITES_CGROUPS) { until(20) } else { ALWAYS };
            let is_old = !self.candidates.are_all_in(&WRITES_CGROUPS);
            let finding = reservation.without_cgroup(&list.key, item, &run, is_old);
            let switch =
                self.get(reservation.switch).map_or(item.span(), |switch| switch.key.span());
            self.report(&run, || finding.related(switch, "the switch is set here"));
            self.supply(reservation.cgroup, None);
        }
    }
}

impl Reservation {
    fn switched_off(&self, amount: &Variable) -> Finding {
        let (releases, field, switch) =
            (Named(&self.needs_switch), self.amounts.path(), self.switch);
        let reason = format!("{releases} writes `{field}` only with `{switch}: true`");
        no_effect(&amount.key, &reason).field(field).help(format!("add `{switch}: true`"))
    }

    fn without_cgroup(&self, list: &Text, item: &Text, run: &Run, may_be_old: bool) -> Finding {
        let (switch, cgroup) = (self.switch, self.cgroup.path());
        let when = if *run == ALWAYS && !may_be_old {
            format!(" without `{switch}: true`")
        } else {
            String::new()
        };
        let message = format!(
            "`{list}` has `{item}`, but{when} {} writes no `{cgroup}` to enforce it on, so the kubelet exits",
            Named(run)
        );
        let by_hand =
            format!("set `{cgroup}: /{}.slice` under `kubelet_config_extra_args`", self.scope);
        let remedy = match (*run == ALWAYS, may_be_old) {
            (false, _) => by_hand,
            (true, false) => format!("add `{switch}: true`"),
            (true, true) => format!("add `{switch}: true`, and before 2.21 also {by_hand}"),
        };
        CGROUP_NOT_ENABLED
            .at(item.span(), message)
            .field(Field::EnforceNodeAllocatable.path())
            .help(format!("{remedy}; or remove `{item}`"))
    }
}
