//! Jinja's and Ansible's tests: what follows `is`.

use std::cmp::Ordering;

use super::arguments::Arguments;
use super::interpreter::Interpreter;
use super::notes::{Eval, Gap, Presence};
use super::python;
use super::strings::Pattern;
use crate::syntax::{Data, Value};
use crate::values::Version;

impl Interpreter<'_> {
    pub(super) fn predicate(
        &mut self,
        name: &str,
        operand: Eval,
        arguments: &Arguments,
    ) -> Result<bool, Gap> {
        let name = name.trim_start_matches("ansible.builtin.");
        let is_release = |text: &crate::syntax::Text| text.parse::<Version>().is_ok();
        if name.starts_with("version") && arguments.word(0, "version").is_some_and(is_release) {
            self.notes.version_tests += 1;
        }
        if let "defined" | "undefined" = name {
            return match operand.err() {
                None | Some(Gap { presence: Presence::Present, .. }) => Ok(name == "defined"),
                Some(Gap { presence: Presence::Absent, .. }) => Ok(name != "defined"),
                Some(gap) => Err(gap.reason.into()),
            };
        }
        let value = operand.map_err(|gap| gap.reason)?;
        let verdict =
            holds(name, &value, arguments).filter(|_| !matches!(value.data, Data::Unknown));
        verdict.ok_or_else(|| {
            self.gap([&value].into_iter().chain(arguments.values()), &arguments.location)
        })
    }
}

fn holds(name: &str, value: &Value, arguments: &Arguments) -> Option<bool> {
    let (data, other) = (&value.data, arguments.positional.first());
    let divides = |divisor| Some(python::integer(value)?.checked_rem(divisor)? == 0);
    Some(match name {
        "none" => value.is_null(),
        "boolean" => value.as_bool().is_some(),
        "true" | "false" => value.as_bool() == Some(name == "true"),
        "string" => value.as_text().is_some(),
        "number" => python::number(value).is_some(),
        "integer" => matches!(data, Data::Int(_)),
        "float" => matches!(data, Data::Float(_)),
        "mapping" => matches!(data, Data::Map(_)),
        "iterable" | "sequence" => matches!(data, Data::Map(_) | Data::List(_) | Data::String(_)),
        "truthy" | "falsy" if arguments.are_among(&[]) => {
            python::truth(value)? == (name == "truthy")
        }
        "even" | "odd" => divides(2)? == (name == "even"),
        "divisibleby" => divides(python::integer(other?)?)?,
        "sameas" => value.as_bool() == Some(other?.as_bool()?),
        "in" => python::contains(other?, value)?,
        "contains" => python::contains(value, other?)?,
        "equalto" | "eq" | "==" => python::equal(value, other?)?,
        "ne" | "!=" => !python::equal(value, other?)?,
        "match" | "search" | "regex" if arguments.are_among(&["pattern"]) => {
            let pattern = Pattern::new(arguments.word(0, "pattern")?)?;
            pattern.find(python::word(value)?)?.is_some_and(|at| at == 0 || name != "match")
        }
        "version" | "version_compare" => {
            let [one, other] = [value, arguments.get(0, "version")?].map(python::text);
            let kind = arguments.word(3, "version_type");
            let is_loose =
                kind.is_none_or(|kind| kind == "loose") && !arguments.switch(2, "strict")?;
            // The stricter kinds agree with the loose one on plain numbers.
            let is_plain = |text: &str| {
                text.split('.').filter(|part| part.parse::<u64>().is_ok()).count() == 3
            };
            if one.has_hole()
                || other.has_hole()
                || !(is_loose || is_plain(&one) && is_plain(&other))
            {
                return None;
            }
            let operator = arguments
                .get(1, "operator")
                .map_or(Some("eq"), |operator| Some(python::word(operator)?))?;
            satisfies(loose_order(&one, &other)?, operator)?
        }
        _ => satisfies(python::order(value, other?)?, name)?,
    })
}

fn satisfies(order: Ordering, operator: &str) -> Option<bool> {
    Some(match operator {
        "<" | "lt" | "lessthan" => order.is_lt(),
        "<=" | "le" => order.is_le(),
        ">" | "gt" | "greaterthan" => order.is_gt(),
        ">=" | "ge" => order.is_ge(),
        "==" | "=" | "eq" => order.is_eq(),
        "!=" | "<>" | "ne" => order.is_ne(),
        _ => return None,
    })
}

/// Python's `LooseVersion`: runs of digits and of letters, of which only like ones compare.
fn loose_order(one: &str, other: &str) -> Option<Ordering> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase(), *byte == b'.');
    let parts = |text: &str| -> Vec<String> {
        let runs = text.as_bytes().chunk_by(|one, next| class(one) == class(next));
        runs.filter(|run| run[0] != b'.').map(|run| String::from_utf8_lossy(run).into()).collect()
    };
    let (one, other) = (parts(one), parts(other));
    for (one, other) in one.iter().zip(&other) {
        let order = match (one.parse::<u64>(), other.parse::<u64>()) {
            (Ok(one), Ok(other)) => one.cmp(&other),
            (Err(_), Err(_)) => one.cmp(other),
            _ => return None,
        };
        if order.is_ne() {
            return Some(order);
        }
    }
    (!one.is_empty() && !other.is_empty()).then(|| one.len().cmp(&other.len()))
}
