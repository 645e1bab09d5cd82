//! Jinja, Ansible's template language, evaluated on trees that know where each value was written.
//!
//! MiniJinja parses it. Its own evaluator would lose the places, and cannot go on past a value that
//! is not known, so the evaluation is ours. An operation gives Ansible's result or none.

mod arguments;
mod branches;
mod collections;
mod expressions;
mod filters;
mod interpreter;
mod memory;
mod notes;
mod output;
mod predicates;
mod python;
mod recall;
mod statements;
mod strings;
mod template;
#[cfg(test)]
mod tests;

pub use collections::{either, flattened};
pub use interpreter::{Interpreter, Names};
pub use memory::Memory;
pub use notes::{Binding, Gap, Notes, Point, Presence, point};
pub use python::{printed, text, to_bool, unescaped, word};
pub use strings::Pattern;
pub use template::{
    Options, is_template, references, templates_in, words, words_in_templates, words_in_value,
};
