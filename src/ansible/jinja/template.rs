//! A template's text, the options that it is read with, and its syntax tree.

use std::borrow::Cow;

use minijinja::machinery::ast::{EmitRaw, Expr, Spanned, Stmt};
use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use crate::syntax::{Nesting, Span, Text, Value};

/// A longer tag could make a tree too deep to walk or to free.
const MAX_TOKENS_IN_TAG: usize = 1000;

const HEADER: &str = "#jinja2:";

pub fn is_template(text: &str) -> bool {
    text.contains('{') && ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

/// What stands between Jinja's delimiters.
fn codes(text: &str) -> impl Iterator<Item = &str> {
    let tags = text.split("}}").flat_map(|piece| piece.split("%}"));
    tags.filter_map(|tag| tag.get(tag.find("{{").into_iter().chain(tag.find("{%")).min()?..))
}

/// The words between Jinja's delimiters, among which are all the variables that it uses.
pub fn words_in_templates(text: &str) -> impl Iterator<Item = &str> {
    codes(text).flat_map(words)
}

/// As [`words_in_templates`], each with the members that follow it, such as `node.kubelet.args`.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    let is_boundary = |letter: char| !letter.is_ascii_alphanumeric() && !"_.".contains(letter);
    let paths = codes(text).flat_map(move |code| code.split(is_boundary));
    // `vars` and `hostvars[name]` have the host's variables as members.
    let paths = paths.map(|path| path.trim_start_matches("vars.").trim_start_matches('.'));
    paths.filter(|path| !path.is_empty())
}

/// Those of an expression, among which are all the variables that it uses.
pub fn words(expression: &str) -> impl Iterator<Item = &str> {
    let is_boundary = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    expression.split(is_boundary).filter(|word| !word.is_empty())
}

pub fn words_in_value<'a>(value: &'a Value, words: &mut Vec<&'a str>) {
    templates_in(value, &mut |text| words.extend(words_in_templates(text)));
}

/// Visits each key and string of a value that has a tag.
pub fn templates_in<'a>(value: &'a Value, visit: &mut dyn FnMut(&'a str)) {
    let texts = value.as_text().into_iter().chain(value.entries().iter().map(|entry| &entry.key));
    texts.filter(|text| is_template(text)).for_each(|text| visit(text));
    let inner = value.items().iter().chain(value.entries().iter().map(|entry| &entry.value));
    inner.for_each(|value| templates_in(value, visit));
}

/// Those of the `template` module that change how a file is read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Options {
    trim_blocks: bool,
    lstrip_blocks: bool,
    /// The start and the end of a statement, of an expression and of a comment.
    delimiters: [Cow<'static, str>; 6],
}

impl Default for Options {
    fn default() -> Self {
        let delimiters = ["{%", "%}", "{{", "}}", "{#", "#}"].map(Cow::from);
        Self { trim_blocks: true, lstrip_blocks: false, delimiters }
    }
}

impl Options {
    /// Any other name is passed over.
    pub fn set(&mut self, name: &str, value: &str) {
        const DELIMITERS: [&str; 6] = [
            "block_start_string",
            "block_end_string",
            "variable_start_string",
            "variable_end_string",
            "comment_start_string",
            "comment_end_string",
        ];
        match (name, DELIMITERS.iter().position(|known| *known == name)) {
            ("trim_blocks", _) => self.trim_blocks = super::python::is_true_word(value),
            ("lstrip_blocks", _) => self.lstrip_blocks = super::python::is_true_word(value),
            (_, Some(index)) => self.delimiters[index] = value.to_owned().into(),
            (_, None) => {}
        }
    }

    fn syntax(&self) -> Option<SyntaxConfig> {
        let [block, block_end, variable, variable_end, comment, comment_end] =
            self.delimiters.clone();
        let mut builder = SyntaxConfig::builder();
        builder.trim_blocks(self.trim_blocks).lstrip_blocks(self.lstrip_blocks);
        builder.block_delimiters(block, block_end).variable_delimiters(variable, variable_end);
        builder.comment_delimiters(comment, comment_end).build().ok()
    }
}

#[derive(Clone)]
pub(super) struct Template {
    pub text: Text,
    pub options: Options,
    /// In a file, a backslash in a string is Python's escape. In a variable it stands for itself.
    pub is_file: bool,
}

impl Template {
    pub fn inline(text: &Text) -> Self {
        Self { is_file: false, ..Self::file(text, &Options::default()) }
    }

    /// A first line of `#jinja2:` overrides the options.
    pub fn file(text: &Text, options: &Options) -> Self {
        let mut template = Self { text: text.clone(), options: options.clone(), is_file: true };
        if let Some((header, rest)) =
            text.strip_prefix(HEADER).and_then(|rest| rest.split_once('\n'))
        {
            for (name, value) in header.split(',').filter_map(|pair| pair.split_once(':')) {
                template.options.set(name.trim(), value.trim().trim_matches(['"', '\'']));
            }
            template.text = text.part(rest);
        }
        template
    }

    /// What the parser is given. Strings are cut from the real text, so it need not know of escapes.
    pub fn source(&self) -> String {
        if !self.text.contains('\\') {
            return self.text.to_string();
        }
        let mut source = String::with_capacity(self.text.len());
        let mut letters = self.text.chars().peekable();
        while let Some(letter) = letters.next() {
            source.push(if letter == '\\' { '_' } else { letter });
            let is_escaped = |next: &char| letter == '\\' && "\\\"'".contains(*next);
            source.extend(letters.next_if(is_escaped).map(|_| '_'));
        }
        source
    }

    pub fn parse<'s>(&self, source: &'s str) -> Option<Stmt<'s>> {
        let syntax = self.options.syntax()?;
        is_modest(source, false, &syntax).then(|| machinery::parse(source, "", syntax).ok())?
    }

    pub fn parse_expression<'s>(&self, source: &'s str) -> Option<Expr<'s>> {
        is_modest(source, true, &SyntaxConfig::default())
            .then(|| machinery::parse_expr(source).ok())?
    }

    pub fn slice(&self, span: machinery::Span) -> Text {
        self.text.slice(span.start_offset as usize..span.end_offset as usize)
    }

    /// Text between tags, less the white space that they remove.
    pub fn literal(&self, raw: &Spanned<EmitRaw>) -> Text {
        let around = self.slice(raw.span());
        let start = Self::inline(&around).source().find(raw.raw).unwrap_or(0);
        around.slice(start..start + raw.raw.len())
    }

    /// Where an expression is written. The parser's own span may start late or early.
    pub fn location(&self, expression: &Expr) -> Span {
        let mut first = expression;
        loop {
            first = match first {
                Expr::Filter(filter) if let Some(operand) = &filter.expr => operand,
                Expr::Test(test) => &test.expr,
                Expr::BinOp(operation) => &operation.left,
                Expr::UnaryOp(operation) => &operation.expr,
                Expr::Compare(chain) => &chain.expr,
                Expr::IfExpr(choice) => &choice.true_expr,
                Expr::GetAttr(member) => &member.expr,
                Expr::GetItem(member) => &member.expr,
                Expr::Slice(slice) => &slice.expr,
                Expr::Call(call) => &call.expr,
                _ => break,
            };
        }
        let range = first.span().start_offset as usize..expression.span().end_offset as usize;
        self.text.span_of(range).nested(Nesting::StandIn)
    }
}

fn is_modest(source: &str, is_expression: bool, syntax: &SyntaxConfig) -> bool {
    let mut count = 0;
    source.len() <= MAX_TOKENS_IN_TAG
        || machinery::tokenize(source, is_expression, syntax.clone()).map_while(Result::ok).all(
            |(token, _)| {
                let ends_tag = matches!(token, Token::VariableEnd | Token::BlockEnd);
                count = if ends_tag { 0 } else { count + 1 };
                count <= MAX_TOKENS_IN_TAG
            },
        )
}
