//! What Ansible and Python add to Jinja, as far as kubelet settings use it.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value};

use crate::syntax;

const TRUE_WORDS: [&str; 4] = ["true", "yes", "on", "1"];

/// MiniJinja's own differ from Python's for some values, or Ansible has none of that name.
const DIFFERENT_FILTERS: [&str; 4] = ["attr", "chain", "lines", "urlencode"];
const DIFFERENT_TESTS: [&str; 5] = ["endingwith", "int", "sameas", "sequence", "startingwith"];

/// What `value | bool` makes of it.
pub fn to_bool(value: &syntax::Value) -> Option<bool> {
    (!value.is_unknown()).then(|| value.scalar_text().is_some_and(|text| is_true_word(&text)))
}

fn is_true_word(text: &str) -> bool {
    TRUE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn add_to(environment: &mut Environment) {
    DIFFERENT_FILTERS.iter().for_each(|name| environment.remove_filter(name));
    DIFFERENT_TESTS.iter().for_each(|name| environment.remove_test(name));
    environment.add_filter("bool", |value: &Value| match value.kind() {
        ValueKind::None => value.clone(),
        ValueKind::Number => (*value == Value::from(1)).into(),
        ValueKind::Bool | ValueKind::String => is_true_word(&value.to_string()).into(),
        _ => false.into(),
    });
    environment.add_filter("regex_replace", |text: &str, pattern: &str, with: &str| {
        let is_literal = pattern.chars().all(|it| it.is_alphanumeric() || "-_ /=,".contains(it));
        if is_literal { Ok(text.replace(pattern, with)) } else { Err(unsupported()) }
    });
    environment.add_test("truthy", |value: &Value| value.is_true());
    environment.add_test("falsy", |value: &Value| !value.is_true());
    environment.add_filter(
        "ternary",
        |test: &Value, yes: Value, no: Value| {
            if test.is_true() { yes } else { no }
        },
    );
    environment.add_filter("combine", combine);
    environment.add_test("version", version);
    environment.set_unknown_method_callback(method);
}

fn unsupported() -> Error {
    ErrorKind::InvalidOperation.into()
}

/// An option other than `recursive` leaves the result unknown.
fn combine(state: &State, args: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let args: Vec<_> = args.0.into_iter().map(ValueOrKwargs::into_value).collect();
    let (maps, options): (&[Value], Kwargs) = from_args(&args)?;
    let is_recursive = options.get::<Option<bool>>("recursive")?.unwrap_or(false);
    options.assert_all_used()?;
    merged(state, maps, is_recursive)
}

fn merged(state: &State, maps: &[Value], is_recursive: bool) -> Result<Value, Error> {
    let is_map = |value: &Value| value.kind() == ValueKind::Map;
    let mut combined: Vec<(Value, Value)> = Vec::new();
    for map in maps {
        if !is_map(map) {
            return Err(unsupported());
        }
        state.consume_fuel(map.len().unwrap_or_default() as u64)?;
        for key in map.try_iter()? {
            let later = map.get_item(&key)?;
            match combined.iter_mut().find(|(known, _)| *known == key) {
                Some((_, earlier)) if is_recursive && is_map(earlier) && is_map(&later) => {
                    *earlier = merged(state, &[earlier.clone(), later], true)?;
                }
                Some((_, earlier)) => *earlier = later,
                None => combined.push((key, later)),
            }
        }
    }
    Ok(Value::from_pairs(combined))
}

fn version(one: &str, other: &str, operator: &str) -> Result<bool, Error> {
    let numbers = |text: &str| {
        let parts = text.trim_start_matches('v').split('.');
        parts
            .map(|part| part.parse::<u64>().map_err(|_| unsupported()))
            .collect::<Result<Vec<_>, _>>()
    };
    let order = numbers(one)?.cmp(&numbers(other)?);
    match operator {
        _ if one.starts_with('v') != other.starts_with('v') => Err(unsupported()),
        "<" | "lt" => Ok(order.is_lt()),
        "<=" | "le" => Ok(order.is_le()),
        ">" | "gt" => Ok(order.is_gt()),
        ">=" | "ge" => Ok(order.is_ge()),
        "==" | "=" | "eq" => Ok(order.is_eq()),
        "!=" | "ne" => Ok(order.is_ne()),
        _ => Err(unsupported()),
    }
}

/// Python's methods that have a filter of the same meaning.
fn method(state: &mut State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    let filter = match name {
        "split" | "lower" | "upper" | "replace" | "items" => name,
        "strip" => "trim",
        _ => return Err(ErrorKind::UnknownMethod.into()),
    };
    state.apply_filter(filter, &[std::slice::from_ref(value), args].concat())
}
