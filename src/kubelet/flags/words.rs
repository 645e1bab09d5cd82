//! Splits the words of a command line into flags, their values and stray arguments.

use std::ops::Range;

use crate::kubelet::Arg;
use crate::kubelet::catalog::{FlagSpec, Syntax};
use crate::syntax::{HOLE, Span, Text};
use crate::values::{Version, go};

pub(super) enum Token {
    Flag(Given),
    /// A word that is neither a flag nor a flag's value.
    Stray(Text),
    /// A hole that may hold any flags.
    Unknown(Span),
}

pub(super) struct Given {
    /// As written: with its dashes, unless an installer adds them.
    pub name: Text,
    /// The flag of that name in any release.
    pub spec: Option<&'static FlagSpec>,
    pub value: Option<Text>,
    /// From an installer's key and value, not from words.
    pub is_named: bool,
    /// Which of the node's arguments it takes up.
    pub args: Range<usize>,
}

impl Token {
    pub fn is_use_of(&self, spec: &FlagSpec) -> bool {
        matches!(self, Self::Flag(Given { spec: Some(own), .. }) if own.name == spec.name)
    }
}

impl Given {
    pub fn span(&self) -> Span {
        let name = self.name.span();
        self.value.as_ref().map_or_else(|| name.clone(), |value| name.to(&value.span()))
    }
}

pub(super) fn tokens(args: &[Arg], version: Version) -> Vec<Token> {
    let mut tokens = Vec::new();
    let count = args.len();
    let mut args = args.iter().peekable();
    let mut flags_ended = false;
    while let Some(arg) = args.next() {
        let index = count - args.len() - 1;
        let word = match arg {
            Arg::Named { name, .. } if name.has_hole() => {
                tokens.push(Token::Unknown(name.span()));
                continue;
            }
            Arg::Named { name, value } => {
                let given = Given {
                    name: name.clone(),
                    spec: find(name),
                    value: Some(value.clone()),
                    is_named: true,
                    args: index..index + 1,
                };
                tokens.push(Token::Flag(given));
                continue;
            }
            Arg::Word(word) => word,
        };
        let mut next_word = |fits: fn(&str) -> bool| match args.peek() {
            Some(Arg::Word(next)) if fits(next) => args.next().map(|_| next.clone()),
            _ => None,
        };
        let is_plain = |word: &str| !word.starts_with('-');
        if word.split('=').next().is_some_and(|name| name.contains(HOLE)) {
            tokens.push(Token::Unknown(word.span()));
            next_word(is_plain);
        } else if word == "--" && !flags_ended {
            flags_ended = true;
        } else if flags_ended || !word.starts_with('-') || word == "-" {
            tokens.push(Token::Stray(word.clone()));
        } else {
            let mut given = split(word);
            if given.value.is_none() {
                // The value of a flag that this release lacks is no second fault.
                let is_gone = given.spec.is_some_and(|spec| !spec.releases.contains(version));
                given.value = match given.spec.map(|spec| spec.syntax(version)) {
                    Some(Syntax::Bool) if is_gone => {
                        next_word(|word| go::parse_bool(word).is_some())
                    }
                    Some(Syntax::Bool | Syntax::Version) => None,
                    Some(_) if !is_gone => next_word(|_| true),
                    _ => next_word(is_plain),
                };
            }
            tokens.push(Token::Flag(Given { args: index..count - args.len(), ..given }));
        }
    }
    tokens
}

fn split(word: &Text) -> Given {
    let (name, value) =
        word.cut('=').map_or((word.clone(), None), |(name, value)| (name, Some(value)));
    if let Some(long) = name.strip_prefix("--") {
        return Given { spec: find(long), name, value, is_named: false, args: 0..0 };
    }
    let spec = name.chars().nth(1).and_then(FlagSpec::find_short);
    match name.get(2..).filter(|rest| !rest.is_empty()) {
        None => Given { spec, name, value, is_named: false, args: 0..0 },
        // `-v2`. Anything else is a long name that lacks a dash.
        Some(rest)
            if spec.is_some() && rest.starts_with(|letter: char| letter.is_ascii_digit()) =>
        {
            Given {
                spec,
                name: word.slice(0..2),
                value: Some(word.slice(2..word.len())),
                is_named: false,
                args: 0..0,
            }
        }
        Some(_) => Given { spec: None, name, value, is_named: false, args: 0..0 },
    }
}

fn find(name: &str) -> Option<&'static FlagSpec> {
    FlagSpec::find(name).or_else(|| FlagSpec::find(&name.replace('_', "-")))
}
