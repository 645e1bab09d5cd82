//! The literal parts of a Terraform or Packer file, as a tree.
//!
//! A block is a map under its type and labels. The file's own locals and a few functions are worked
//! out; any other expression is unknown, and any other interpolation is a hole.

mod functions;
mod strings;

use std::ops::Range;

use foldhash::HashMap;
use hcl_edit::Span as _;
use hcl_edit::expr::{Expression, FuncCall, ObjectKey};
use hcl_edit::parser;
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::template::{Element, StringTemplate};

pub use functions::join;

use super::template::{self, Syntax};
use super::{Data, Entry, Nesting, Style, SyntaxError, Text, Value};
use strings::{here_document, unescape, without_empty_here_documents};

/// How many locals may lead to one another.
const MAX_REFERENCES: usize = 8;

/// The values and bytes that references may bring into one file. Later ones are unknown.
const BUDGET: usize = 200_000;

pub struct Module {
    pub body: Value,
    /// A list of the collections and documents in expressions that are unknown, such as a loop.
    pub operands: Value,
    /// The path and the variables of each `templatefile`. The module's own folder is a hole.
    pub templates: Vec<(Text, Value)>,
}

pub fn parse(text: &Text) -> Result<Value, SyntaxError> {
    Ok(module(text)?.body)
}

/// The text may also be one of the [`encoding_tags`].
pub fn module(text: &Text) -> Result<Module, SyntaxError> {
    let tag = text.trim().strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let text = &tag.map_or(text.clone(), |code| text.part(code.trim_end_matches(['~', ' '])));
    let refusal = |error: parser::Error| {
        let at = error.location().offset();
        SyntaxError::new(text.span_of(at..at + 1), error.message())
    };
    let body = if tag.is_some() {
        Body::new()
    } else {
        parser::parse_body(&without_empty_here_documents(text)).map_err(refusal)?
    };
    let locals = body.get_blocks("locals").flat_map(|block| block.body.attributes());
    let mut reader = Reader {
        text,
        locals: locals.map(|it| (it.key.as_str(), Local::Unread(&it.value))).collect(),
        references: 0,
        budget: BUDGET,
        operands: Vec::new(),
        templates: Vec::new(),
    };
    let body = Value::derived(reader.body(&body), &text.span());
    if tag.is_some() {
        reader.operand(&parser::parse_expr(text).map_err(refusal)?);
    }
    let operands = Value::derived(Data::List(reader.operands.into()), &text.span());
    Ok(Module { body, operands, templates: reader.templates })
}

/// The parser's strings have lost their places, so they are read again from the text.
struct Reader<'a> {
    text: &'a Text,
    locals: HashMap<&'a str, Local<'a>>,
    /// How many locals are being read.
    references: usize,
    budget: usize,
    operands: Vec<Value>,
    templates: Vec<(Text, Value)>,
}

/// Each is read once, so that its uses share one collection.
enum Local<'a> {
    Unread(&'a Expression),
    BeingRead,
    Read(Value),
}

impl Reader<'_> {
    fn text(&self, range: Option<Range<usize>>) -> Text {
        self.text.slice(range.unwrap_or_default())
    }

    fn body(&mut self, body: &Body) -> Data {
        let entry = |structure: &Structure| match structure {
            Structure::Attribute(it) => {
                Entry::new(self.text(it.key.span()), self.attribute(&it.key, &it.value))
            }
            Structure::Block(block) => self.block(block),
        };
        Data::Map(body.iter().map(entry).collect())
    }

    fn attribute(&mut self, name: &str, expression: &Expression) -> Value {
        let start = self.text(expression.span()).span().range().start;
        match self.locals.get(name) {
            Some(Local::Unread(it)) if std::ptr::eq(*it, expression) => self.local(name),
            Some(Local::Read(value)) if value.span.range().start == start => Some(value.clone()),
            _ => None,
        }
        .unwrap_or_else(|| self.value(expression))
    }

    fn block(&mut self, block: &Block) -> Entry {
        let (place, body) = (self.text(block.span()).span(), self.body(&block.body));
        let labels = block.labels.iter().rev().map(|label| {
            let label = self.text(label.span());
            label.part(label.trim_matches('"'))
        });
        let body = labels.fold(body, |inner, label| {
            Data::Map([Entry::new(label, Value::derived(inner, &place))].into())
        });
        Entry::new(self.text(block.ident.span()), Value::derived(body, &place))
    }

    fn value(&mut self, expression: &Expression) -> Value {
        let written = self.text(expression.span());
        let data = match expression {
            Expression::Null(_) => Data::Null,
            Expression::Bool(value) => Data::Bool(*value.value()),
            Expression::Number(_) | Expression::UnaryOp(_) if written.parse::<f64>().is_ok() => {
                let float = |_| written.parse().map_or(Data::Unknown, Data::Float);
                written.parse().map_or_else(float, Data::Int)
            }
            Expression::String(_) => Data::String(self.quoted(expression.span(), Vec::new())),
            Expression::StringTemplate(elements) => self.template(elements, expression.span()),
            Expression::HeredocTemplate(_) => {
                let body = template::fill(&here_document(&written), |name| self.reference(name));
                let masked = template::mask(&body, &[Syntax::Terraform, Syntax::BracedVariable]);
                Data::String(masked.map_or(body, |masked| masked.text))
            }
            Expression::Array(items) => Data::List(items.iter().map(|it| self.value(it)).collect()),
            Expression::Object(object) => {
                let entries = object.iter();
                Data::Map(
                    entries
                        .map(|(key, it)| Entry::new(self.key(key), self.value(it.expr())))
                        .collect(),
                )
            }
            Expression::Parenthesis(inner) => self.value(inner.inner()).data,
            Expression::FuncCall(call) => self.call(call),
            Expression::Traversal(_) => match self.reference(&written) {
                Some(value) => return value,
                None => Data::Unknown,
            },
            Expression::Conditional(choice) => {
                self.operand(&choice.true_expr);
                self.operand(&choice.false_expr);
                Data::Unknown
            }
            Expression::ForExpr(each) => {
                self.operand(&each.intro.collection_expr);
                self.operand(&each.value_expr);
                Data::Unknown
            }
            _ => Data::Unknown,
        };
        // Advice then quotes every string, as this language must.
        let style = if matches!(data, Data::Map(_)) { Style::Flow } else { Style::Json };
        Value { style, ..Value::derived(data, &written.span()) }
    }

    fn operand(&mut self, expression: &Expression) {
        let value = self.value(expression);
        if is_collection(&value) || value.as_text().is_some_and(|it| it.trim().contains('\n')) {
            self.operands.push(value);
        }
    }

    fn call(&mut self, call: &FuncCall) -> Data {
        let arguments: Vec<_> = call.args.iter().map(|it| self.value(it)).collect();
        if let ("templatefile", [path, variables]) = (call.name.name.as_str(), &arguments[..]) {
            self.templates.extend(path.scalar_text().map(|path| (path, variables.clone())));
        }
        let result = functions::call(&call.name.name, &arguments);
        if matches!(result, Data::Unknown) {
            self.operands.extend(arguments.into_iter().filter(is_collection));
        }
        result
    }

    /// The value of `local.name` or `local.name.key`, at the place where it is defined.
    fn reference(&mut self, written: &str) -> Option<Value> {
        let path = written.strip_prefix("local.").filter(|_| self.budget > 0)?;
        let value = match path.split_once('.') {
            Some((name, keys)) => member(&self.local(name)?, keys)?.clone(),
            None => self.local(path)?,
        };
        let size = value.count() + value.as_text().map_or(0, |text| text.len());
        self.budget = self.budget.saturating_sub(size);
        Some(value).filter(|value| self.budget > 0 && !matches!(value.data, Data::Unknown))
    }

    fn local(&mut self, name: &str) -> Option<Value> {
        let local = self.locals.get_mut(name)?;
        let expression = match *local {
            Local::Read(ref value) => return Some(value.clone()),
            Local::Unread(expression) if self.references < MAX_REFERENCES => expression,
            _ => return None,
        };
        *local = Local::BeingRead;
        self.references += 1;
        let value = self.value(expression);
        self.references -= 1;
        *self.locals.get_mut(name)? = Local::Read(value.clone());
        Some(value)
    }

    fn key(&mut self, key: &ObjectKey) -> Text {
        match key {
            ObjectKey::Ident(name) => self.text(name.span()),
            ObjectKey::Expression(expression) => {
                let value = self.value(expression);
                value.scalar_text().unwrap_or_else(|| Text::hole(&value.span))
            }
        }
    }

    fn template(&mut self, elements: &StringTemplate, range: Option<Range<usize>>) -> Data {
        if elements.iter().any(Element::is_directive) {
            return Data::String(Text::hole(&self.text(range).span()));
        }
        let filled = elements.iter().filter_map(|element| {
            let value = self.value(&element.as_interpolation()?.expr);
            let hole = || Text::hole(&self.text(element.span()).span());
            Some((element.span()?, template::interpolated(&value).unwrap_or_else(hole)))
        });
        let filled = filled.collect();
        Data::String(self.quoted(range, filled))
    }

    /// `range` has the quotes, and `filled` has each interpolation in it with what it writes.
    fn quoted(&self, range: Option<Range<usize>>, filled: Vec<(Range<usize>, Text)>) -> Text {
        let Range { start, end } = range.unwrap_or_default();
        let (mut at, mut parts) = (start + 1, Vec::new());
        for (tag, text) in filled {
            unescape(&self.text.slice(at..tag.start), &mut parts);
            parts.push(text);
            at = tag.end;
        }
        unescape(&self.text.slice(at..end.saturating_sub(1)), &mut parts);
        Text::concat(parts, &self.text.span_of(start + 1..start + 1)).nested(Nesting::Quoted)
    }
}

/// The value under keys joined by dots, unless an unseen part of a `merge` may replace it.
pub fn member<'v>(map: &'v Value, keys: &str) -> Option<&'v Value> {
    keys.split('.').try_fold(map, |map, key| {
        let entry = map.entries().iter().rfind(|it| it.key == key || it.key.has_hole())?;
        (entry.key == key).then_some(&entry.value)
    })
}

/// The tags of a template that write a whole document, such as `${jsonencode({})}`.
pub fn encoding_tags(text: &Text) -> Vec<Text> {
    let (mut tags, mut rest) = (Vec::new(), text.as_str());
    while let Some(start) = rest.find("${") {
        rest = &rest[start..];
        let mut length = 2;
        if ["jsonencode(", "yamlencode("]
            .iter()
            .any(|call| rest[2..].trim_start().starts_with(call))
        {
            let mut depth = 0;
            let closes = |byte: &u8| {
                depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
                depth == 0 && *byte == b'}'
            };
            let Some(end) = rest.as_bytes().iter().position(closes) else { break };
            length = end + 1;
            tags.push(text.part(&rest[..length]));
        }
        rest = &rest[length..];
    }
    tags
}

fn is_collection(value: &Value) -> bool {
    !value.items().is_empty() || !value.entries().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> String {
        parse(&Text::sample(text)).unwrap().outline()
    }

    #[test]
    fn blocks_nest_and_expressions_are_unknown() {
        let text = "module \"eks\" { # a = 1\n  b = [1, var.c]\n  d = e ? \"f\" : \"g\"\n  h = { i : true }\n}\n";
        assert_eq!(outline(text), r#"{"module":{"eks":{"b":[1,?],"d":?,"h":{"i":true}}}}"#);
    }

    #[test]
    fn strings_are_unescaped_and_interpolations_are_holes() {
        let text = r#"a = "\"${f("}")}\" $${B} 5%""#;
        assert_eq!(outline(text), r#"{"a":"\"?\" ${B} 5%"}"#);
        assert_eq!(outline(r#"a = "%{ if b }c%{ endif }""#), r#"{"a":"?"}"#);
    }

    #[test]
    fn a_here_document_loses_its_margin() {
        let text = "a = base64encode(<<-EOT\n    b:\n      c: ${d}\n  EOT\n)\ne = join(\" \", [\"f\", g])\n";
        assert_eq!(outline(text), r#"{"a":"b:\n  c: ?\n","e":"f ?"}"#);
    }

    #[test]
    fn an_empty_here_document_ends_at_its_own_delimiter() {
        let text = "a = <<EOT\n  EOT\nb = 1\nc = <<EOT\nd\nEOT\n";
        assert_eq!(outline(text), r#"{"a":?,"b":1,"c":"d\n"}"#);
    }

    #[test]
    fn an_unseen_argument_leaves_a_collection_open() {
        let text = "a = merge(b, { c = 1 })\nd = concat([2], e)\n";
        assert_eq!(outline(text), r#"{"a":{"?":?,"c":1},"d":[2,?]}"#);
    }

    #[test]
    fn deep_or_broken_text_is_an_error() {
        for piece in ["[", "{", "\"${", "a(", ")", "<<", "é\\"] {
            let error = parse(&Text::sample(&format!("a = 1\nb = {}", piece.repeat(9999))));
            assert_eq!(error.unwrap_err().span.line(), 2, "{piece}");
        }
    }

    #[test]
    fn a_local_of_the_same_file_is_filled_in() {
        let text = "a = merge(local.b, { c = \"${local.d.e}Mi\", f = local.f })\n\
            locals {\n  b = { g = 1 }\n  d = { e = 2 }\n  f = local.f\n}\n";
        assert!(outline(text).starts_with(r#"{"a":{"g":1,"c":"2Mi","f":?}"#));
    }

    #[test]
    fn locals_that_double_stay_small() {
        let double = |n| {
            format!(
                "a{n} = [local.a{0}, local.a{0}]\nb{n} = join(\"\", [local.b{0}, local.b{0}])\n",
                n - 1
            )
        };
        let text = format!(
            "locals {{\na0 = 1\nb0 = \"b\"\n{}}}\n",
            (1..200).map(double).collect::<String>()
        );
        assert!(outline(&text).len() < 4 * BUDGET);
    }

    #[test]
    fn collections_in_what_cannot_be_evaluated_are_kept_apart() {
        let text = "a = { for k, v in { b = 1 } : k => [2] }\nc = d ? [3] : \"4\"\ne = f(g, [5])\n";
        let module = module(&Text::sample(text)).unwrap();
        assert_eq!(module.body.outline(), r#"{"a":?,"c":?,"e":?}"#);
        assert_eq!(module.operands.outline(), r#"[{"b":1},[2],[3],[5]]"#);
    }

    #[test]
    fn a_template_may_be_one_call() {
        let module = module(&Text::sample("${yamlencode({\n  a = 1\n})}\n")).unwrap();
        assert_eq!(module.operands.outline(), r#"[{"a":1}]"#);
    }
}
