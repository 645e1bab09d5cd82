//! A cohort's variables under a playbook that is not followed, and of which only defaults are known.

use std::cell::{Cell, OnceCell};

use foldhash::HashMap;

use super::Cohort;
use super::cohort::GROUP_NAMES;
use super::jinja::{Binding, Gap, Interpreter, Names, Notes, Presence};
use crate::syntax::{Entry, Span, Text, Unknown, Value};

/// A role's defaults, by name.
pub type Defaults = HashMap<String, Entry>;

#[derive(Debug, Clone)]
pub struct Variable {
    /// The variable's name; or, if a default merely names one of the user's, that one's.
    pub key: Text,
    pub value: Value,
    /// That of the strongest definition that went into it. Zero for a default.
    pub specificity: u8,
}

pub struct Scope<'a> {
    pub cohort: &'a Cohort<'a>,
    /// None if they are not known to apply.
    pub defaults: Option<&'a Defaults>,
}

impl Scope<'_> {
    /// With its templates filled in. None if it has no definition that can be seen.
    pub fn get(&self, name: &str) -> Option<Variable> {
        let lookups = Lookups { scope: self, specificity: Cell::new(0), key: OnceCell::new() };
        let (entry, mut notes) = (lookups.definition(name)?, Notes::default());
        let value =
            Interpreter::new(&lookups, &mut notes, &entry.value.span).evaluate(&entry.value);
        let key = lookups.key.get().copied().unwrap_or(&entry.key).clone();
        Some(Variable { key, value, specificity: lookups.specificity.get() })
    }
}

/// Those that one variable takes.
struct Lookups<'a> {
    scope: &'a Scope<'a>,
    specificity: Cell<u8>,
    /// The first of the user's variables that was read.
    key: OnceCell<&'a Text>,
}

impl<'a> Lookups<'a> {
    fn definition(&self, name: &str) -> Option<&'a Entry> {
        let Some(definition) = self.scope.cohort.definitions.get(name) else {
            return self.scope.defaults?.get(name);
        };
        self.specificity.set(self.specificity.get().max(definition.specificity));
        self.key.get_or_init(|| &definition.entry.key);
        Some(definition.entry)
    }
}

impl Names for Lookups<'_> {
    fn get(&self, name: &str, span: &Span) -> Result<Binding, Gap> {
        match self.definition(name) {
            Some(entry) => Ok(Binding::Written(entry.value.clone())),
            None if name == GROUP_NAMES => {
                Ok(Binding::Evaluated(self.scope.cohort.group_names(span)))
            }
            // It may be a fact or some role's default, so even `default()` cannot settle it.
            None => Err(Gap { reason: Unknown::Input(span.clone()), presence: Presence::Unseen }),
        }
    }

    /// Kubespray asks for an ansible-core before 2.19.
    fn keeps_types(&self) -> bool {
        false
    }
}
