//! What each topic reads variables from, and writes the kubelet's settings to.

use super::release::{Candidates, Run};
use super::{NAME, variables};
use crate::ansible::{Scope, Variable};
use crate::finding::Finding;
use crate::kubelet::catalog::Field;
use crate::kubelet::{Arg, Assignment};
use crate::sources::installer::coerced;
use crate::syntax::{Data, Entry, Span, Text, Value};
use crate::values::Version;

/// The kubelet's two files while they are put together. Each topic adds its methods in its own file.
pub struct Rendering<'a> {
    pub scope: Scope<'a>,
    pub candidates: Candidates,
    /// The candidate whose templates are followed.
    pub release: u8,
    pub version: Option<Version>,
    pub assignments: Vec<Assignment>,
    /// The extra arguments that are no fields, which the kubelet's own rules explain.
    pub other_entries: Vec<Entry>,
    pub args: Vec<Arg>,
    pub is_partial: bool,
    pub findings: Vec<Finding>,
}

impl Rendering<'_> {
    pub fn get(&self, name: &str) -> Option<Variable> {
        self.scope.get(name)
    }

    /// A variable of the kubelet's, unless the release does not read it.
    pub fn get_if_read(&self, name: &str) -> Option<Variable> {
        self.get(name).filter(|_| variables::releases(name).is_none_or(|run| self.is_in(run)))
    }

    /// The user's variable, or else what its default comes to. That is Kubespray's own, whatever went into it.
    pub fn given(&self, name: &str) -> Variable {
        let own = self.get(name).filter(|_| self.scope.cohort.definitions.contains_key(name));
        own.unwrap_or_else(|| computed(name, self.word(name).map(|text| text.to_string())))
    }

    /// A variable as a word. None if it is unknown.
    pub fn word(&self, name: &str) -> Option<Text> {
        self.get(name)?.value.scalar_text().filter(|text| !text.has_hole())
    }

    /// How `test` takes a variable that is false unless it is set. None if that is unknown.
    pub fn switch(&self, name: &str, test: fn(&Value) -> Option<bool>) -> Option<bool> {
        match self.get(name) {
            Some(variable) => test(&variable.value),
            None => self.scope.defaults.map(|_| false),
        }
    }

    pub fn is_in(&self, run: &Run) -> bool {
        run.contains(&self.release)
    }

    pub fn may_be_in(&self, run: &Run) -> bool {
        self.candidates.within(run).is_some()
    }

    pub fn has_role(&self, group: &str) -> bool {
        self.scope.cohort.groups.contains(&group)
    }

    pub fn assign(&mut self, field: Field, variable: &Variable, value: Value) {
        let (key, specificity) = (variable.key.clone(), variable.specificity);
        self.assignments.push(Assignment { field, key, value, specificity });
    }

    /// Gives a field a value of Kubespray's own, which is unknown without a `text`.
    pub fn supply(&mut self, field: Field, text: Option<String>) {
        let variable = computed(field.path(), text);
        self.assign(field, &variable, coerced(field, &variable.value));
    }

    /// Reports a fault of the releases in `run`, as far as they are candidates.
    pub fn report(&mut self, run: &Run, finding: impl FnOnce() -> Finding) {
        self.findings.extend(self.candidates.qualify(run, finding));
    }
}

/// A string that Kubespray works out itself, if it can be known, under the name that messages give it.
pub fn computed(name: &str, text: Option<String>) -> Variable {
    let key = Text::supplied(NAME, name);
    let data = text.map_or(Data::Unknown, |text| Data::String(Text::derived(text, &key.span())));
    Variable { value: Value::derived(data, &key.span()), key, specificity: 0 }
}

/// The variable, with its value unknown.
pub fn unknown(variable: &Variable) -> Value {
    Value::unknown(&variable.value.span)
}

/// Where a finding about a variable's value points: there, or at its name if the value is empty or long.
pub fn place(variable: &Variable) -> Span {
    let source = variable.value.span.source();
    if source.is_empty() || source.contains('\n') {
        variable.key.span()
    } else {
        variable.value.span.clone()
    }
}
