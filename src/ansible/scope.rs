//! A cohort's variables with their templates filled in. What cannot be worked out is unknown.

use foldhash::HashMap;

use super::jinja::{self, Part};
use super::{Cohort, is_template};
use crate::syntax::{Data, Entry, Nesting, Text, Value};

/// How much work one variable may take, with all that it refers to: about one step for each value.
const MAX_STEPS: usize = 20_000;
const STEPS_PER_EXPRESSION: usize = 500;
const BYTES_PER_STEP: usize = 16;

/// How deep references and collections may nest together.
const MAX_DEPTH: usize = 48;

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
    /// None if it has no definition that can be seen.
    pub fn get(&self, name: &str) -> Option<Variable> {
        let mut evaluation = Evaluation::new(self, Some(&self.cohort.groups), &[]);
        let entry = evaluation.definition(name)?;
        let value = evaluation.value(&entry.value, false, 1);
        let key = evaluation.key.unwrap_or(&entry.key).clone();
        Some(Variable { key, value, specificity: evaluation.specificity })
    }

    /// An expression of a role's template, for hosts whose groups are not known. What is worked
    /// out from one variable has that one's place.
    pub(super) fn evaluate(&self, source: &Text, locals: &[(String, Value)]) -> Option<Value> {
        let mut evaluation = Evaluation::new(self, None, locals);
        let whole = Value::derived(Data::Unknown, &source.span());
        let value = evaluation.expression(source, &whole, 1)?;
        let operand = evaluation.member(source.split('|').next()?.trim(), 1);
        Some(match (&value.data, operand) {
            (Data::String(text), Some(operand)) if value.span == whole.span => {
                let text = Text::derived(text.as_str(), &operand.span);
                Value::derived(Data::String(text), &operand.span)
            }
            (_, Some(operand)) if value.span == whole.span => {
                Value::derived(value.data, &operand.span)
            }
            _ => value,
        })
    }

    /// The same for a condition.
    pub(super) fn holds(&self, condition: &Text, locals: &[(String, Value)]) -> Option<bool> {
        let whole = Value::derived(Data::Unknown, &condition.span());
        let source = format!("true if ({condition}) else false");
        Evaluation::new(self, None, locals).expression(&source, &whole, 1)?.as_bool()
    }
}

struct Evaluation<'a> {
    scope: &'a Scope<'a>,
    groups: Option<&'a [&'a str]>,
    /// The variables of the loops around a template's expression.
    locals: &'a [(String, Value)],
    steps: usize,
    specificity: u8,
    /// The first of the user's variables that was read.
    key: Option<&'a Text>,
}

impl<'a> Evaluation<'a> {
    fn new(
        scope: &'a Scope<'a>,
        groups: Option<&'a [&'a str]>,
        locals: &'a [(String, Value)],
    ) -> Self {
        Self { scope, groups, locals, steps: 0, specificity: 0, key: None }
    }

    fn definition(&mut self, name: &str) -> Option<&'a Entry> {
        let Some(definition) = self.scope.cohort.definitions.get(name) else {
            return self.scope.defaults?.get(name);
        };
        self.specificity = self.specificity.max(definition.specificity);
        self.key.get_or_insert(&definition.entry.key);
        Some(definition.entry)
    }

    /// A variable, or `name.key.key` in one. The rest of the variable need not be known.
    fn member(&mut self, path: &str, depth: usize) -> Option<Value> {
        let mut keys = path.split('.');
        let name = keys.next()?;
        if !path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte)) {
            return None;
        }
        if let Some((_, local)) = self.locals.iter().rfind(|(it, _)| it == name && depth == 1) {
            return keys.try_fold(local, Value::get).cloned();
        }
        let written = keys.try_fold(&self.definition(name)?.value, Value::get)?;
        Some(self.value(written, true, depth + 1))
    }

    /// A value that `is_borrowed` from another variable may serve other uses too, so no fix touches it.
    fn value(&mut self, value: &Value, is_borrowed: bool, depth: usize) -> Value {
        let unknown = || Value::derived(Data::Unknown, &value.span);
        let nesting = if is_borrowed { Nesting::StandIn } else { Nesting::Direct };
        let nested = |text: &Text| if is_borrowed { text.nested(nesting) } else { text.clone() };
        self.steps += 1 + value.as_text().map_or(0, |text| text.len() / BYTES_PER_STEP);
        if self.steps > MAX_STEPS || depth > MAX_DEPTH {
            return unknown();
        }
        let data = match &value.data {
            Data::String(text) if is_template(text) => {
                return self.template(text, value, depth).unwrap_or_else(unknown);
            }
            Data::String(text) => Data::String(nested(text)),
            Data::List(items) => Data::List(
                items.iter().map(|one| self.value(one, is_borrowed, depth + 1)).collect(),
            ),
            Data::Map(entries) => {
                let entries = entries.iter().map(|entry| Entry {
                    key: if is_template(&entry.key) {
                        Text::hole(&entry.key.span())
                    } else {
                        nested(&entry.key)
                    },
                    value: self.value(&entry.value, is_borrowed, depth + 1),
                    merged: entry.merged,
                });
                Data::Map(entries.collect())
            }
            scalar => scalar.clone(),
        };
        Value { span: value.span.clone().nested(nesting), data, style: value.style }
    }

    fn template(&mut self, text: &Text, whole: &Value, depth: usize) -> Option<Value> {
        let Some(parts) = jinja::parts(text) else {
            self.spend(STEPS_PER_EXPRESSION)?;
            let groups = self.groups;
            let data = jinja::render(text, &whole.span, groups, |name| self.member(name, depth))?;
            return Some(Value::derived(data, &whole.span));
        };
        if let [Part::Expression(expression)] = parts.as_slice() {
            let value = self.expression(expression, whole, depth)?;
            // What a default gives is shown where the user asked for it.
            let is_default = !value.span.is_users() && whole.span.is_users();
            return Some(if is_default { Value::derived(value.data, &whole.span) } else { value });
        }
        let pieces = parts.iter().map(|part| match part {
            Part::Literal(literal) => text.part(literal).nested(Nesting::StandIn),
            Part::Expression(expression) => {
                let value = self.expression(expression, whole, depth);
                let place = text.part(expression).span();
                match value.as_ref().and_then(printed) {
                    Some(printed) if place.is_users() => Text::derived(printed.as_str(), &place),
                    Some(printed) => printed,
                    None => Text::hole(&place),
                }
            }
        });
        let joined = Text::concat(pieces.collect::<Vec<_>>(), &whole.span);
        self.spend(joined.len() / BYTES_PER_STEP)?;
        if joined.starts_with(['[', '{']) {
            // Ansible may read it again as a list or a map.
            return None;
        }
        let place = if whole.span.is_users() { whole.span.clone() } else { joined.span() };
        Some(Value::derived(Data::String(joined), &place))
    }

    fn expression(&mut self, source: &str, whole: &Value, depth: usize) -> Option<Value> {
        let source = source.trim();
        if let Some(value) = self.member(source, depth) {
            return Some(value);
        }
        self.spend(STEPS_PER_EXPRESSION)?;
        let groups = self.groups;
        let data = jinja::evaluate(source, &whole.span, groups, |name| self.member(name, depth))?;
        Some(Value::derived(data, &whole.span))
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        (self.steps <= MAX_STEPS).then_some(())
    }
}

/// A scalar as a template prints it. What is unknown gives a hole.
pub fn printed(value: &Value) -> Option<Text> {
    let meaning = |text: &str| Some(Text::meaning(text, value.span.clone()));
    match value.data {
        Data::Null => meaning(""),
        Data::Bool(is_true) => meaning(if is_true { "True" } else { "False" }),
        Data::Float(number) => meaning(&format!("{number:?}")),
        _ => value.scalar_text(),
    }
}
