//! Shell text to words and operators: quotes, escapes and expansions.

use crate::syntax::cursor::Cursor;
use crate::syntax::variables::{Held, Variables};
use crate::syntax::{Nesting, Text};

/// Longest first, where one starts another.
const OPERATORS: [&str; 10] = ["\n", "&&", "||", ";;", "()", ";", "&", "|", "(", ")"];
const REDIRECTIONS: [&str; 11] =
    ["<<<", "<<-", "<<", "<&", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
const BLANKS: [char; 3] = [' ', '\t', '\r'];

pub(super) enum Token<'a> {
    Word(Word<'a>),
    /// `value` is the variable's whole value afterwards.
    Assignment {
        name: Text,
        value: Held,
    },
    Redirection {
        operator: Text,
        touches_word: bool,
    },
    Operator(&'static str),
}

pub(super) struct Word<'a> {
    pub(super) written: &'a str,
    /// A variable without quotes can make any number of fields of one word.
    pub(super) fields: Vec<Text>,
}

#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    parts: Vec<Text>,
}

impl Fields {
    fn end_field(&mut self) {
        if let Some(place) = self.parts.first().map(Text::span) {
            self.done.push(Text::concat(self.parts.drain(..), &place).nested(Nesting::Quoted));
        }
    }

    fn push_array(&mut self, values: Vec<Text>) {
        for (index, value) in values.into_iter().enumerate() {
            if index > 0 {
                self.end_field();
            }
            self.parts.push(value);
        }
    }

    fn push_split(&mut self, values: Vec<Text>) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.end_field();
            }
            for (index, field) in value.split([' ', '\t', '\n', '\r']).enumerate() {
                if index > 0 {
                    self.end_field();
                }
                self.parts.extend((!field.is_empty()).then(|| value.part(field)));
            }
        }
    }
}

pub(super) struct Lexer<'a> {
    text: &'a Text,
    rest: &'a str,
    has_operators: bool,
    /// Whether `NAME=value` would be an assignment here.
    pub(super) takes_assignment: bool,
    pub(super) variables: Variables,
}

impl<'a> Cursor<'a> for Lexer<'a> {
    fn position(&mut self) -> (&'a Text, &mut &'a str) {
        (self.text, &mut self.rest)
    }
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a Text, has_operators: bool) -> Self {
        let variables = Variables::default();
        Self { text, rest: text, has_operators, takes_assignment: has_operators, variables }
    }

    pub(super) fn at_blank(&self) -> bool {
        self.rest.starts_with(BLANKS)
    }

    pub(super) fn token(&mut self) -> Option<Token<'a>> {
        let before = self.rest.len();
        self.skip_blanks();
        let touches_word = self.rest.len() == before;
        if self.rest.is_empty() {
            return None;
        }
        if let Some(word) = self.plain_word() {
            return Some(Token::Word(word));
        }
        if self.rest.starts_with(['"', '$']) {
            return Some(Token::Word(self.word(true)));
        }
        if let Some(length) = self.redirection_length() {
            return Some(Token::Redirection { operator: self.take(length), touches_word });
        }
        if self.has_operators && self.rest.starts_with("((") {
            let written = self.advance(bracketed_length(self.rest));
            return Some(Token::Word(Word { written, fields: vec![self.hole(written)] }));
        }
        let is_here = |operator: &&str| {
            (self.has_operators || *operator == "\n") && self.rest.starts_with(operator)
        };
        if let Some(operator) = OPERATORS.into_iter().find(is_here) {
            self.advance(operator.len());
            return Some(Token::Operator(operator));
        }
        Some(self.assignment().unwrap_or_else(|| Token::Word(self.word(true))))
    }

    /// Most words have nothing to expand, and are not worth the search for it.
    fn plain_word(&mut self) -> Option<Word<'a>> {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./".contains(byte);
        let length = self.rest.bytes().take_while(is_plain).count();
        if length == 0 || !self.rest[length..].starts_with([' ', '\n']) {
            return None;
        }
        let written = self.advance(length);
        let nesting = if self.has_operators { Nesting::ShellWord } else { Nesting::Quoted };
        Some(Word { written, fields: vec![self.text.part(written).nested(nesting)] })
    }

    /// Reads the lines up to `delimiter`.
    pub(super) fn here_document(
        &mut self,
        delimiter: &str,
        expands: bool,
        strips_tabs: bool,
    ) -> Text {
        let place = self.take(0).span();
        let mut lines = Vec::new();
        while let Some(line) = self.rest.split_inclusive('\n').next() {
            self.advance(line.len());
            // An indented delimiter is taken too, since the script may itself be indented text.
            if line.trim() == delimiter {
                break;
            }
            lines.push(self.text.part(if strips_tabs {
                line.trim_start_matches('\t')
            } else {
                line
            }));
        }
        let body = Text::concat(lines, &place);
        if !expands {
            return body;
        }
        let mut lexer =
            Lexer { variables: std::mem::take(&mut self.variables), ..Lexer::new(&body, false) };
        let mut fields = Fields::default();
        lexer.expand_until(None, &mut fields);
        self.variables = lexer.variables;
        Text::concat(fields.done.into_iter().chain(fields.parts), &place)
    }

    fn skip_continuation(&mut self) -> bool {
        self.rest.starts_with('\\') && (self.skip("\\\n") || self.skip("\\\r\n"))
    }

    fn skip_blanks(&mut self) {
        while self.skip_continuation() || self.at_blank() {
            self.rest = self.rest.trim_start_matches(BLANKS);
        }
        if self.rest.starts_with('#') {
            self.take_until(|character| character == '\n');
        }
    }

    fn hole(&self, written: &str) -> Text {
        Text::hole(&self.text.part(written).span())
    }

    fn redirection_length(&self) -> Option<usize> {
        let descriptor = usize::from(self.rest.starts_with(|first: char| first.is_ascii_digit()));
        let rest = Some(&self.rest[descriptor..]).filter(|it| it.starts_with(['<', '>', '&']))?;
        let operator = REDIRECTIONS.iter().find(|operator| rest.starts_with(**operator))?;
        self.has_operators.then_some(descriptor + operator.len())
    }

    fn assignment(&mut self) -> Option<Token<'a>> {
        let length = name_length(self.rest);
        let after = &self.rest[length..];
        if !self.takes_assignment
            || length == 0
            || !(after.starts_with('=') || after.starts_with("+="))
        {
            return None;
        }
        let written = self.advance(length);
        let name = self.text.part(written);
        let mut values = Vec::new();
        if self.skip("+") {
            values = self.value_of(&name, written);
        }
        self.skip("=");
        let value = if self.skip("(") {
            values.extend(self.array());
            Held::Array(values)
        } else {
            let place = self.take(0).span();
            Held::String(Text::concat(values.into_iter().chain(self.word(false).fields), &place))
        };
        Some(Token::Assignment { name, value })
    }

    fn value_of(&mut self, name: &str, written: &str) -> Vec<Text> {
        self.variables.get(name).map_or_else(|| vec![self.hole(written)], Held::into_items)
    }

    fn array(&mut self) -> Vec<Text> {
        let mut values = Vec::new();
        loop {
            self.skip_blanks();
            if self.rest.is_empty() || self.skip(")") {
                return values;
            }
            let word = self.word(true);
            if word.written.is_empty() {
                self.advance(1);
            }
            values.extend(word.fields);
        }
    }

    fn word(&mut self, splits: bool) -> Word<'a> {
        let start = self.rest;
        let has_operators = self.has_operators;
        let ends_word =
            |it: char| " \t\r\n".contains(it) || has_operators && ";&|<>()".contains(it);
        let mut fields = Fields::default();
        while let Some(next) = self.rest.chars().next().filter(|&next| !ends_word(next)) {
            match next {
                '\\' if self.skip_continuation() => {}
                '\\' => fields.parts.push(self.escape()),
                '\'' => {
                    self.advance(1);
                    fields.parts.push(self.take_until(|character| character == '\''));
                    self.advance(1);
                }
                '"' => {
                    self.advance(1);
                    self.expand_until(Some('"'), &mut fields);
                }
                '$' | '`' if splits => fields.push_split(self.expansion()),
                '$' | '`' => fields.push_array(self.expansion()),
                _ => {
                    let bare = self.take_until(|it| ends_word(it) || "\\'\"$`".contains(it));
                    fields.parts.push(if has_operators {
                        bare.nested(Nesting::ShellWord)
                    } else {
                        bare
                    });
                }
            }
        }
        fields.end_field();
        Word { written: &start[..start.len() - self.rest.len()], fields: fields.done }
    }

    /// The inside of double quotes, or of a here-document, which has no closing quote.
    fn expand_until(&mut self, quote: Option<char>, fields: &mut Fields) {
        let is_special = |character| "\\$`".contains(character) || Some(character) == quote;
        loop {
            fields.parts.push(self.take_until(is_special));
            match self.rest.chars().next() {
                Some('\\') if self.skip_continuation() => {}
                Some('\\') if self.rest[1..].starts_with(is_special) => {
                    fields.parts.push(self.escape())
                }
                Some('\\') => fields.parts.push(self.take(1)),
                Some('$' | '`') => fields.push_array(self.expansion()),
                _ => break,
            }
        }
        self.advance(1);
    }

    fn escape(&mut self) -> Text {
        let written = self.take(2);
        Text::meaning(if written.len() > 1 { &written[1..] } else { "\\" }, written.span())
    }

    fn expansion(&mut self) -> Vec<Text> {
        let after = &self.rest[1..];
        let length = match after.chars().next() {
            _ if self.rest.starts_with('`') => after.find('`').map_or(after.len(), |at| at + 1),
            Some('(' | '{') => bracketed_length(after),
            Some('0'..='9' | '@' | '*' | '#' | '?' | '$' | '!' | '-') => 1,
            _ => name_length(after),
        };
        if length == 0 {
            return vec![self.take(1)];
        }
        let written = self.advance(1 + length);
        if let Some(printed) = self.printed_document(written) {
            return vec![printed];
        }
        let name = written.strip_prefix("${").and_then(|braced| braced.strip_suffix('}'));
        if let Some(array) = name.and_then(|name| name.strip_suffix("[*]")) {
            let items = self.value_of(array, written);
            return vec![Text::spaced(items, &self.hole(written).span())];
        }
        let name = name.map_or(&written[1..], |name| name.trim_end_matches("[@]"));
        self.value_of(name, written)
    }

    /// The value of `$(cat <<EOF ... EOF)`.
    fn printed_document(&mut self, written: &str) -> Option<Text> {
        let command = written.strip_prefix("$(")?.trim_start().strip_prefix("cat")?;
        let (header, body) = command.trim_start().strip_prefix("<<")?.split_once('\n')?;
        let (quoted, body) = (header.trim_start_matches('-').trim(), self.text.part(body));
        // One inside another is left unknown, so that nesting cannot exhaust the stack.
        if !self.has_operators || quoted.contains([' ', '|', '>']) {
            return None;
        }
        let delimiter = quoted.trim_matches(['"', '\'', '\\']);
        let variables = std::mem::take(&mut self.variables);
        let mut lexer = Lexer { variables, ..Lexer::new(&body, false) };
        let printed = lexer.here_document(delimiter, delimiter == quoted, header.starts_with('-'));
        self.variables = lexer.variables;
        Some(printed.part(printed.trim_end_matches('\n')))
    }
}

fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// The length up to the bracket that closes the one at the start of `text`.
fn bracketed_length(text: &str) -> usize {
    let (open, close) = if text.starts_with('(') { (b'(', b')') } else { (b'{', b'}') };
    let (mut depth, mut quote, mut previous) = (0_usize, None, 0);
    let mut in_here_document = false;
    for (at, byte) in text.bytes().enumerate() {
        let is_escaped = previous == b'\\' && quote != Some(b'\'');
        match byte {
            _ if is_escaped => {}
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != byte),
            b'<' if previous == b'<' => in_here_document = true,
            b'\'' | b'"' if !in_here_document => quote = Some(byte),
            _ if byte == open => depth += 1,
            _ if byte == close && depth <= 1 => return at + 1,
            _ if byte == close => depth -= 1,
            _ => {}
        }
        previous = if is_escaped { 0 } else { byte };
    }
    text.len()
}
