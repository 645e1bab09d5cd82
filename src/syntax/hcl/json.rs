//! HCL's JSON syntax, as in `.tf.json` and `.tfvars.json` files.

use std::sync::Arc;

use super::ast::{Attribute, Block, Body, Expression, Form};
use super::parse;
use super::value::Value;
use crate::syntax::{self, Data, Entry, Text};

/// Terraform's top-level blocks, with the number of their labels.
const BLOCKS: [(&str, usize); 6] =
    [("data", 2), ("locals", 0), ("module", 1), ("output", 1), ("resource", 2), ("variable", 1)];

/// A file of variables' values, in which a string is just a string.
pub fn values(document: &syntax::Value) -> Body {
    let attribute = |entry: &Entry| Attribute {
        name: entry.key.clone(),
        value: Arc::new(Expression::literal(Value::of_tree(&entry.value))),
    };
    Body { attributes: document.entries().iter().map(attribute).collect(), blocks: Vec::new() }
}

/// A module's file. Without a provider's schema, a nested block reads as an attribute.
pub fn module(document: &syntax::Value) -> Body {
    let mut blocks = Vec::new();
    for Entry { key, value, .. } in document.entries() {
        if let Some((_, count)) = BLOCKS.iter().find(|(kind, _)| key == kind) {
            add_blocks(key, &[], *count, value, &mut blocks);
        }
    }
    Body { attributes: Vec::new(), blocks }
}

fn add_blocks(
    kind: &Text,
    labels: &[Text],
    count: usize,
    value: &syntax::Value,
    blocks: &mut Vec<Arc<Block>>,
) {
    if let Data::List(several) = &value.data {
        return several.iter().for_each(|item| add_blocks(kind, labels, count, item, blocks));
    }
    let entries = value.entries().iter().filter(|entry| entry.key != "//");
    if labels.len() < count {
        return entries.for_each(|entry| {
            let labels = [labels, std::slice::from_ref(&entry.key)].concat();
            add_blocks(kind, &labels, count, &entry.value, blocks)
        });
    }
    let attribute = |Entry { key, value, .. }: &Entry| {
        let literal = || Expression::literal(Value::of_tree(value));
        let value = match value.as_text() {
            _ if *kind != "variable" => expression(value),
            Some(text) if *key == "type" => parse::expression(text).unwrap_or_else(|_| literal()),
            _ => literal(),
        };
        Attribute { name: key.clone(), value: Arc::new(value) }
    };
    let body = Body { attributes: entries.map(attribute).collect(), blocks: Vec::new() };
    let span = value.span.clone();
    blocks.push(Arc::new(Block { kind: kind.clone(), labels: labels.to_vec(), body, span }));
}

fn expression(value: &syntax::Value) -> Expression {
    let template = |text: &Text| {
        let parsed = text.contains('{').then(|| parse::template(text).ok()).flatten();
        parsed.unwrap_or_else(|| Expression::literal(Value::text(text.clone())))
    };
    let form = match &value.data {
        Data::String(text) => template(text).form,
        Data::List(items) => Form::List(items.iter().map(expression).collect()),
        Data::Map(entries) => Form::Object(
            entries.iter().map(|entry| (template(&entry.key), expression(&entry.value))).collect(),
        ),
        _ => Form::Literal(Value::of_tree(value)),
    };
    Expression { form, span: value.span.clone() }
}
