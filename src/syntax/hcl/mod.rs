//! HCL, the language of Terraform, OpenTofu, Terragrunt and Packer: its syntax tree, and an
//! evaluator whose values know where they were written.
//!
//! What a name refers to is left to a [`Scope`]. Whatever cannot be worked out is unknown.

mod ast;
mod blocks;
mod eval;
mod functions;
pub mod json;
mod literals;
mod parse;
mod run;
mod template;
#[cfg(test)]
mod tests;
mod types;
mod unify;
mod value;

pub use ast::{Attribute, Block, Body, Expression, Form, Step};
pub use blocks::Copy;
pub use eval::{Alone, Evaluator, Scope};
pub use parse::{body, template};
pub use run::{Branches, Run, Watched};
pub use value::{Kind, List, Map, Outcome, Stop, Value};

use super::Span;

/// A file by itself, as a tree in which every reference is unknown.
pub fn tree(body: &Body, span: &Span) -> super::Value {
    super::Value::map(Evaluator::new(&Run::default(), &Alone).body(body, &|_| true), span)
}
