//! A parsed template.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::syntax::{Span, Text};

/// A file, a string for `tpl`, or the body of a `define`.
pub struct Template {
    pub text: Text,
    pub(super) body: Vec<Action>,
    /// Its `define` blocks, by name.
    pub definitions: Vec<(Text, Arc<Template>)>,
    /// What its tags name, less those of its definitions.
    pub mentions: Vec<Mention>,
    /// Its literal text and its strings, with a `{}` for each tag.
    pub literals: String,
    pub(super) has_run: AtomicBool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Mention {
    /// A field or a string, either of which may be a key.
    Key(String),
    /// A key that no further one follows, so that all of its value may be written.
    LastKey(String),
    /// A named template.
    Template(String),
    /// It runs a template that only evaluation can name.
    AnyTemplate,
    /// It changes a map in place, which other templates may see.
    Mutation,
}

pub(super) enum Action {
    Literal(Text),
    /// The span is the whole tag.
    Print(Pipeline, Span),
    /// `if`, `with` or `range`, with each `else`. The span is the `end`.
    Block(Vec<Arm>, Span),
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    If,
    With,
    Range,
    Else,
}

/// One branch of a block.
pub(super) struct Arm {
    pub keyword: Keyword,
    /// None for a plain `else`.
    pub condition: Option<Pipeline>,
    pub tag: Span,
    pub body: Vec<Action>,
    pub body_span: Span,
    /// Whether any rendering has taken it.
    pub is_read: AtomicBool,
}

/// `$a, $b := first | second`.
pub(super) struct Pipeline {
    pub variables: Vec<String>,
    /// `=` and not `:=`.
    pub is_assignment: bool,
    /// Never empty, and no command is.
    pub commands: Vec<Vec<Term>>,
}

/// Something to start from, and the fields to follow: `$pool.kubelet.maxPods`.
pub(super) struct Term {
    pub start: Start,
    pub fields: Vec<String>,
    pub span: Span,
}

pub(super) enum Start {
    Dot,
    Variable(String),
    Function(String),
    Group(Pipeline),
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Text),
}
