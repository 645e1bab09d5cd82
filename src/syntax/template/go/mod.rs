//! Go's templates as Helm runs them: `text/template` with the functions of Sprig and Helm.
//!
//! The output is a [`Text`], so each byte leads to where it was written. What
//! cannot be worked out is a hole. So is all that a block writes whose condition is undecided.

mod branches;
mod expression;
mod functions;
mod heap;
mod library;
mod machine;
mod output;
mod parse;
#[cfg(test)]
mod tests;
mod tree;

pub use heap::Operand;
pub use library::Library;
pub use machine::{Machine, Mode, PastLimit};
pub use tree::{Mention, Template};

use crate::syntax::{Text, Trail, Unknown, Value};

/// A template that stands alone, with `dot` for its data. One that Go would not run is a hole.
pub fn render(text: &Text, dot: &Value) -> (Text, Trail) {
    let (library, whole) = (Library::default(), text.span());
    let mode = Mode { expects_more_values: true, forces_arms: false };
    let mut machine = Machine::new(&library, &|_| None, mode);
    let dot = machine.values(dot, &|_| true, &[]);
    let rendered = Template::parse(text).and_then(|template| {
        machine.local.extend_from_slice(&template.definitions);
        machine.render(&template, &dot).ok()
    });
    let text = rendered.unwrap_or_else(|| machine.hole(Unknown::Function(whole.clone()), &whole));
    (text, machine.into_trail())
}
