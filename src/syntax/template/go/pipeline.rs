//! The code in a tag of a Go template.

const MAX_DEPTH: usize = 16;

/// Commands joined by `|`.
pub type Pipeline<'a> = Vec<Vec<Term<'a>>>;

pub enum Term<'a> {
    /// A literal with its quotes, a function's name, or a path such as `$.Values.pods`.
    Word(&'a str),
    /// `(pipeline).path`.
    Group(Pipeline<'a>, &'a str),
}

pub fn parse(mut code: &str) -> Option<Pipeline<'_>> {
    pipeline(&mut code, 0).filter(|_| code.is_empty())
}

/// The variables that `$a, $b := code` declares, and the code.
pub fn declaration(code: &str) -> (Vec<&str>, &str) {
    let is_name = |it: char| it.is_alphanumeric() || it.is_whitespace() || "$_,:".contains(it);
    match code.split_once('=') {
        Some((names, code)) if names.starts_with('$') && names.chars().all(is_name) => {
            (names.trim_end_matches(':').split(',').map(str::trim).collect(), code)
        }
        _ => (Vec::new(), code),
    }
}

/// Stops at the end, or before a `)`.
fn pipeline<'a>(rest: &mut &'a str, depth: usize) -> Option<Pipeline<'a>> {
    let mut commands = vec![Vec::new()];
    loop {
        *rest = rest.trim_start();
        let term = match rest.chars().next() {
            _ if depth > MAX_DEPTH => return None,
            None | Some(')') => return Some(commands),
            Some('|') => {
                *rest = &rest[1..];
                commands.push(Vec::new());
                continue;
            }
            Some('(') => {
                *rest = &rest[1..];
                let inner = pipeline(rest, depth + 1)?;
                *rest = rest.strip_prefix(')')?;
                Term::Group(inner, word(rest))
            }
            Some(quote @ ('"' | '`')) => {
                let mut is_escaped = false;
                let closes = |it: char| {
                    let was_escaped = is_escaped;
                    is_escaped = !was_escaped && it == '\\' && quote == '"';
                    it == quote && !was_escaped
                };
                let literal;
                (literal, *rest) = rest.split_at(rest[1..].find(closes)? + 2);
                Term::Word(literal)
            }
            Some(_) => Term::Word(word(rest)),
        };
        commands.last_mut()?.push(term);
    }
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let end = rest.find(|it: char| it.is_whitespace() || "()|".contains(it));
    let word;
    (word, *rest) = rest.split_at(end.unwrap_or(rest.len()));
    word
}
