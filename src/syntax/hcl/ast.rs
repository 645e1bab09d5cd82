//! The syntax tree of HCL. Its strings know where they were written, and nothing is evaluated yet.

use std::sync::Arc;

pub use hcl_edit::expr::{BinaryOperator, UnaryOperator};

use super::value::Value;
use crate::syntax::{Span, Text};

/// The content of a file or of a block.
#[derive(Clone, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Arc<Block>>,
}

#[derive(Clone)]
pub struct Attribute {
    pub name: Text,
    pub value: Arc<Expression>,
}

#[derive(Clone)]
pub struct Block {
    pub kind: Text,
    pub labels: Vec<Text>,
    pub body: Body,
    pub span: Span,
}

pub struct Expression {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Literal(Value),
    Template(Vec<Part>),
    List(Vec<Expression>),
    Object(Vec<(Expression, Expression)>),
    /// A name and the steps after it, such as `var.pools[0].size`.
    Reference(Text, Vec<Step>),
    /// Steps after anything but a name.
    Traversal(Box<Expression>, Vec<Step>),
    Call {
        name: Text,
        arguments: Vec<Expression>,
        /// The last argument is a list of arguments: `f(list...)`.
        spreads: bool,
    },
    Unary(UnaryOperator, Box<Expression>),
    Binary(BinaryOperator, Box<[Expression; 2]>),
    /// The condition, and the values for true and false.
    Conditional(Box<[Expression; 3]>),
    For(Box<For>),
}

pub enum Step {
    Attribute(Text),
    Index(Expression),
    /// `[*]` takes all later steps to each item, and `.*` only the attributes.
    Splat {
        is_full: bool,
    },
}

/// `for key, value in collection`
pub struct Loop {
    pub key: Option<Text>,
    pub value: Text,
    pub collection: Expression,
}

pub struct For {
    pub each: Loop,
    /// With one, the result is a map.
    pub key: Option<Expression>,
    pub value: Expression,
    pub condition: Option<Expression>,
    /// Values of the same key are gathered in a list: `key => value...`.
    pub groups: bool,
}

/// A part of a template. A span runs from the first tag to the last.
pub enum Part {
    Literal(Text),
    Interpolation(Expression, Span),
    If { condition: Expression, then: Vec<Part>, otherwise: Vec<Part>, span: Span },
    For { each: Loop, body: Vec<Part>, span: Span },
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Expression> {
        self.attribute(name).map(|attribute| &*attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Block>> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// Calls `visit` for each expression in it, at any depth.
    pub fn walk(&self, visit: &mut dyn FnMut(&Expression)) {
        self.attributes.iter().for_each(|attribute| attribute.value.walk(visit));
        self.blocks.iter().for_each(|block| block.body.walk(visit));
    }
}

impl Block {
    /// The attribute that the `steps` after a reference to this block go on to, past any copy's key.
    pub fn attribute_in<'s>(&self, steps: &'s [Step]) -> Option<&'s str> {
        let is_repeated = self.body.get("count").or(self.body.get("for_each")).is_some();
        steps.get(usize::from(is_repeated)).and_then(Step::name).map(Text::as_str)
    }
}

impl Step {
    /// The name in `.name` or `["name"]`.
    pub fn name(&self) -> Option<&Text> {
        match self {
            Self::Attribute(name) => Some(name),
            Self::Index(key) => key.literal_text(),
            Self::Splat { .. } => None,
        }
    }
}

impl Expression {
    /// A string with no tags.
    pub fn literal_text(&self) -> Option<&Text> {
        let Form::Literal(value) = &self.form else { return None };
        value.as_text()
    }

    /// A bare name or a quoted one, as a type or an iterator is written.
    pub fn keyword(&self) -> Option<&Text> {
        match &self.form {
            Form::Reference(name, steps) if steps.is_empty() => Some(name),
            _ => self.literal_text(),
        }
    }

    /// Calls `visit` for this expression and each one in it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Expression)) {
        visit(self);
        let mut inner = |expression: &Expression| expression.walk(visit);
        match &self.form {
            Form::Literal(_) => {}
            Form::Template(parts) => parts.iter().flat_map(Part::expressions).for_each(inner),
            Form::List(items) | Form::Call { arguments: items, .. } => items.iter().for_each(inner),
            Form::Object(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(inner)
            }
            Form::Reference(_, steps) => indexes(steps).for_each(inner),
            Form::Traversal(start, steps) => indexes(steps).chain([&**start]).for_each(inner),
            Form::Unary(_, operand) => inner(operand),
            Form::Binary(_, operands) => operands.iter().for_each(inner),
            Form::Conditional(parts) => parts.iter().for_each(inner),
            Form::For(all) => {
                let parts = [&all.each.collection, &all.value].into_iter();
                parts.chain(&all.key).chain(&all.condition).for_each(inner)
            }
        }
    }
}

fn indexes(steps: &[Step]) -> impl Iterator<Item = &Expression> {
    steps.iter().filter_map(|step| match step {
        Step::Index(key) => Some(key),
        _ => None,
    })
}

impl Part {
    fn expressions(&self) -> Vec<&Expression> {
        let (own, bodies): (_, [&[Part]; 2]) = match self {
            Self::Literal(_) => return Vec::new(),
            Self::Interpolation(value, _) => return vec![value],
            Self::If { condition, then, otherwise, .. } => (condition, [then, otherwise]),
            Self::For { each, body, .. } => (&each.collection, [body, &[]]),
        };
        std::iter::once(own)
            .chain(bodies.into_iter().flatten().flat_map(Self::expressions))
            .collect()
    }
}
