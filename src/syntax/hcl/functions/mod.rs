//! Terraform's functions that need nothing but their arguments. Each gives what Terraform gives, or
//! an unknown; a function that is not here is unknown.

mod collections;
mod encoding;
mod format;
mod numbers;
mod strings;

use super::run::{Run, too_large};
use super::value::{Kind, List, MAX_SIZE, Map, Outcome, Stop, Value, origin};
use crate::syntax::{Span, Text, Unknown};

type Function = fn(&Call) -> Outcome;

/// These only pick a part of an argument, so its size does not count against the budget.
const PICKERS: [&str; 5] = ["coalesce", "element", "length", "lookup", "one"];

struct Call<'a> {
    arguments: &'a [Value],
    at: &'a Span,
    run: &'a Run,
}

pub(super) fn call(name: &str, arguments: &[Value], at: &Span, run: &Run) -> Outcome {
    let call = Call { arguments, at, run };
    let tables = [collections::find, strings::find, encoding::find, numbers::find];
    let function = tables.iter().find_map(|find| find(name)).ok_or_else(|| call.unsure())?;
    if PICKERS.contains(&name) {
        return function(&call);
    }
    run.spend_bytes(arguments.iter().map(Value::size).sum(), at)?;
    let result = function(&call)?;
    run.spend_bytes(result.size(), at)?;
    Ok(result)
}

impl Run {
    /// The result of a function that needs nothing but its arguments.
    pub fn call(&self, name: &str, arguments: &[Value], at: &Span) -> Outcome {
        call(name, arguments, at, self)
    }
}

impl Call<'_> {
    /// For a call whose result cannot be told here, though Terraform may have one.
    fn unsure(&self) -> Stop {
        Stop::Unknown(Unknown::Function(self.at.clone()))
    }

    fn get(&self, index: usize) -> Outcome<&Value> {
        self.arguments.get(index).ok_or(Stop::Invalid)
    }

    /// It may have holes.
    fn text(&self, index: usize) -> Outcome<Text> {
        self.get(index)?.to_text()
    }

    fn known_text(&self, index: usize) -> Outcome<Text> {
        self.get(index)?.to_known_text()
    }

    fn list(&self, index: usize) -> Outcome<&List> {
        self.get(index)?.to_list()
    }

    fn map(&self, index: usize) -> Outcome<&Map> {
        self.get(index)?.to_map()
    }

    /// A scalar as text, with a hole if it is unknown.
    fn written(&self, value: &Value) -> Outcome<Text> {
        match value.to_text() {
            Err(Stop::Unknown(reason)) => Ok(self.run.hole(&reason, &value.span)),
            other => other,
        }
    }

    /// Stops taking pieces once the text is too large.
    fn concat(&self, pieces: impl IntoIterator<Item = Text>) -> Outcome<Text> {
        let mut length = 0;
        let fits = |piece: &Text| {
            length += piece.len();
            length <= MAX_SIZE
        };
        let text = Text::concat(pieces.into_iter().take_while(fits), self.at);
        if length <= MAX_SIZE { Ok(text) } else { Err(too_large(self.run, self.at)) }
    }

    fn location(&self) -> Span {
        origin(self.arguments, self.at)
    }

    fn boolean(&self, value: bool) -> Outcome {
        Ok(Value::new(Kind::Bool(value), &self.location()))
    }

    fn number(&self, value: f64) -> Outcome {
        Ok(Value::number(value, &self.location()))
    }

    fn new_list(&self, list: List) -> Outcome {
        Ok(Value::list(list, self.at))
    }

    /// A string that is a changed form of an argument, and stands where that does.
    fn changed(&self, index: usize, text: Text) -> Outcome {
        Ok(Value::new(Kind::String(text), &self.get(index)?.span))
    }

    /// A string made of several arguments. One word stands at the value that was put in it.
    fn composed(&self, text: Text) -> Value {
        let is_word = !text.contains(char::is_whitespace);
        Value {
            span: if is_word { self.location() } else { self.at.clone() },
            kind: Kind::String(text),
        }
    }
}
