//! From `hcl-edit`'s tree to ours. Its strings have lost their places, so they are read again.

use std::ops::Range;
use std::sync::Arc;

use hcl_edit::expr::{self, ObjectKey, TraversalOperator};
use hcl_edit::template::{self as tags, Directive, Element, Strip};
use hcl_edit::{Span as _, parser, structure};

use super::ast::{Attribute, Block, Body, Expression, For, Form, Loop, Part, Step};
use super::literals::{Literals, Quoting, without_empty_here_documents};
use super::value::{Kind, Value};
use crate::syntax::{SyntaxError, Text};

/// Terraform's blocks have at most two. Each one is a level of the evaluated tree.
const MAX_LABELS: usize = 8;

pub fn body(text: &Text) -> Result<Body, SyntaxError> {
    let mut patched = without_empty_here_documents(text);
    let mut parsed = parser::parse_body(&patched);
    // Terraform lets an object repeat a key, and hcl-edit does not. Keys are read from `text`, so
    // the parser may see another letter.
    for letter in 'A'..='Z' {
        let repeat =
            parsed.as_ref().err().filter(|error| error.message().contains("redefined object key"));
        let Some(key) = repeat.map(|error| error.location().offset()) else { break };
        let first = patched
            .get(key..)
            .and_then(|rest| rest.find(|letter: char| letter.is_ascii_alphanumeric()));
        let Some(at) = first.map(|first| key + first) else { break };
        patched.to_mut().replace_range(at..=at, letter.encode_utf8(&mut [0; 4]));
        parsed = parser::parse_body(&patched);
    }
    Converter(text).body(&parsed.map_err(|error| refusal(text, &error))?)
}

/// The content of a template file.
pub fn template(text: &Text) -> Result<Expression, SyntaxError> {
    let parsed = parser::parse_template(text).map_err(|error| refusal(text, &error))?;
    let form = Converter(text).template(parsed.iter().collect(), Quoting::File, 0..text.len());
    Ok(Expression { form, span: text.span() })
}

/// An expression by itself, as a type in a `.tf.json` file is.
pub(super) fn expression(text: &Text) -> Result<Expression, SyntaxError> {
    let parsed = parser::parse_expr(text).map_err(|error| refusal(text, &error))?;
    Ok(Converter(text).expression(&parsed))
}

fn refusal(text: &Text, error: &parser::Error) -> SyntaxError {
    let at = error.location().offset();
    SyntaxError::new(text.span_of(at..at + 1), error.message())
}

struct Converter<'a>(&'a Text);

impl Converter<'_> {
    fn text(&self, range: Option<Range<usize>>) -> Text {
        self.0.slice(range.unwrap_or_default())
    }

    fn body(&self, body: &structure::Body) -> Result<Body, SyntaxError> {
        let attribute = |attribute: &structure::Attribute| Attribute {
            name: self.text(attribute.key.span()),
            value: Arc::new(self.expression(&attribute.value)),
        };
        Ok(Body {
            attributes: body.attributes().map(attribute).collect(),
            blocks: body.blocks().map(|block| self.block(block)).collect::<Result<_, _>>()?,
        })
    }

    fn block(&self, block: &structure::Block) -> Result<Arc<Block>, SyntaxError> {
        let kind = self.text(block.ident.span());
        if block.labels.len() > MAX_LABELS {
            let message = format!("a block with more than {MAX_LABELS} labels is not checked");
            return Err(SyntaxError::past_limit(kind.span(), message));
        }
        let labels = block.labels.iter().map(|label| {
            let label = self.text(label.span());
            label.part(label.trim_matches('"'))
        });
        let (body, span) = (self.body(&block.body)?, self.text(block.span()).span());
        Ok(Arc::new(Block { kind, labels: labels.collect(), body, span }))
    }

    fn expression(&self, expression: &expr::Expression) -> Expression {
        use expr::Expression as Parsed;
        let range = expression.span().unwrap_or_default();
        let span = self.0.span_of(range.clone());
        let literal = |kind| Form::Literal(Value::new(kind, &span));
        let inside_quotes = range.start + 1..range.end.saturating_sub(1);
        let form = match expression {
            Parsed::Null(_) => literal(Kind::Null),
            Parsed::Bool(value) => literal(Kind::Bool(*value.value())),
            Parsed::Number(number) => {
                Form::Literal(Value::number(number.as_f64().unwrap_or(f64::NAN), &span))
            }
            Parsed::String(_) => {
                literal(Kind::String(Quoting::Quotes.unescaped(&self.0.slice(inside_quotes))))
            }
            Parsed::StringTemplate(parts) => {
                self.template(parts.iter().collect(), Quoting::Quotes, range)
            }
            Parsed::HeredocTemplate(document) => {
                let is_indented = self.0.slice(range.clone()).starts_with("<<-");
                let quoting = Quoting::HereDocument { is_indented };
                self.template(document.template.iter().collect(), quoting, range)
            }
            Parsed::Array(items) => {
                Form::List(items.iter().map(|item| self.expression(item)).collect())
            }
            Parsed::Object(object) => Form::Object(
                object
                    .iter()
                    .map(|(key, value)| (self.key(key), self.expression(value.expr())))
                    .collect(),
            ),
            Parsed::Parenthesis(inner) => return self.expression(inner.inner()),
            Parsed::Variable(_) => Form::Reference(self.0.slice(range), Vec::new()),
            Parsed::Traversal(traversal) => self.traversal(traversal),
            Parsed::FuncCall(call) => {
                let written = self.0.slice(range);
                Form::Call {
                    name: written.part(written.split('(').next().unwrap_or(&written).trim_end()),
                    arguments: call.args.iter().map(|argument| self.expression(argument)).collect(),
                    spreads: call.args.expand_final(),
                }
            }
            Parsed::UnaryOp(operation) => {
                Form::Unary(*operation.operator.value(), Box::new(self.expression(&operation.expr)))
            }
            Parsed::BinaryOp(operation) => Form::Binary(
                *operation.operator.value(),
                Box::new(
                    [&operation.lhs_expr, &operation.rhs_expr].map(|side| self.expression(side)),
                ),
            ),
            Parsed::Conditional(choice) => Form::Conditional(Box::new(
                [&choice.cond_expr, &choice.true_expr, &choice.false_expr]
                    .map(|part| self.expression(part)),
            )),
            Parsed::ForExpr(all) => Form::For(Box::new(For {
                each: Loop {
                    key: all.intro.key_var.as_ref().map(|name| self.text(name.span())),
                    value: self.text(all.intro.value_var.span()),
                    collection: self.expression(&all.intro.collection_expr),
                },
                key: all.key_expr.as_ref().map(|key| self.expression(key)),
                value: self.expression(&all.value_expr),
                condition: all.cond.as_ref().map(|condition| self.expression(&condition.expr)),
                groups: all.grouping,
            })),
        };
        Expression { form, span }
    }

    fn key(&self, key: &ObjectKey) -> Expression {
        match key {
            ObjectKey::Ident(name) => Expression::literal(Value::text(self.text(name.span()))),
            ObjectKey::Expression(expression) => self.expression(expression),
        }
    }

    fn traversal(&self, traversal: &expr::Traversal) -> Form {
        let step = |operator: &hcl_edit::Decorated<TraversalOperator>| match operator.value() {
            TraversalOperator::AttrSplat(_) => Step::Splat { is_full: false },
            TraversalOperator::FullSplat(_) => Step::Splat { is_full: true },
            TraversalOperator::GetAttr(name) => {
                let written = self.text(operator.span());
                Step::Attribute(
                    written.slice(written.len().saturating_sub(name.len())..written.len()),
                )
            }
            TraversalOperator::Index(key) => Step::Index(self.expression(key)),
            TraversalOperator::LegacyIndex(index) => {
                let span = self.text(operator.span()).span();
                Step::Index(Expression::literal(Value::number(*index.value() as f64, &span)))
            }
        };
        let steps = traversal.operators.iter().map(step).collect();
        match &traversal.expr {
            expr::Expression::Variable(name) => Form::Reference(self.text(name.span()), steps),
            start => Form::Traversal(Box::new(self.expression(start)), steps),
        }
    }

    fn template(&self, elements: Vec<&Element>, quoting: Quoting, range: Range<usize>) -> Form {
        // A template that is one interpolation has that value, whatever its type.
        if let [Element::Interpolation(only)] = elements[..] {
            return self.expression(&only.expr).form;
        }
        let mut literals = Literals::new(quoting);
        self.gather(&elements, &mut literals);
        let parts = self.parts(&elements, &mut literals.finish().into_iter());
        let span = self.0.span_of(range);
        match &parts[..] {
            [Part::Literal(text)] => Form::Literal(Value::new(Kind::String(text.clone()), &span)),
            _ => Form::Template(parts),
        }
    }

    /// The literals and the tags, in the order that they are written.
    fn gather(&self, elements: &[&Element], literals: &mut Literals) {
        let body = |strip: Strip, inner: &tags::Template, literals: &mut Literals| {
            literals.tag(strip);
            self.gather(&Vec::from_iter(inner.iter()), literals);
        };
        for element in elements {
            match element {
                Element::Literal(_) => literals.literal(self.text(element.span())),
                Element::Interpolation(tag) => literals.tag(tag.strip),
                Element::Directive(directive) => match &**directive {
                    Directive::If(choice) => {
                        body(choice.if_expr.strip, &choice.if_expr.template, literals);
                        if let Some(otherwise) = &choice.else_expr {
                            body(otherwise.strip, &otherwise.template, literals);
                        }
                        literals.tag(choice.endif_expr.strip);
                    }
                    Directive::For(each) => {
                        body(each.for_expr.strip, &each.for_expr.template, literals);
                        literals.tag(each.endfor_expr.strip);
                    }
                },
            }
        }
    }

    /// `literals` has the text of each literal, in the order of [`Self::gather`].
    fn parts(&self, elements: &[&Element], literals: &mut dyn Iterator<Item = Text>) -> Vec<Part> {
        let mut parts = Vec::new();
        for element in elements {
            let span = self.text(element.span()).span();
            let mut body =
                |inner: &tags::Template| self.parts(&Vec::from_iter(inner.iter()), literals);
            parts.extend(match element {
                Element::Literal(_) => literals.next().map(Part::Literal),
                Element::Interpolation(tag) => {
                    Some(Part::Interpolation(self.expression(&tag.expr), span))
                }
                Element::Directive(directive) => Some(match &**directive {
                    Directive::If(choice) => Part::If {
                        condition: self.expression(&choice.if_expr.cond_expr),
                        then: body(&choice.if_expr.template),
                        otherwise: choice
                            .else_expr
                            .iter()
                            .flat_map(|other| body(&other.template))
                            .collect(),
                        span,
                    },
                    Directive::For(all) => Part::For {
                        each: Loop {
                            key: all.for_expr.key_var.as_ref().map(|name| self.text(name.span())),
                            value: self.text(all.for_expr.value_var.span()),
                            collection: self.expression(&all.for_expr.collection_expr),
                        },
                        body: body(&all.for_expr.template),
                        span,
                    },
                }),
            });
        }
        parts
    }
}

impl Expression {
    pub(super) fn literal(value: Value) -> Self {
        Self { span: value.span.clone(), form: Form::Literal(value) }
    }
}
