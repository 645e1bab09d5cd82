//! Finds the name and the value of each flag as the user wrote them, for a node's layout.

use super::words::{Given, Token, tokens};
use crate::finding::{Secrecy, Written};
use crate::kubelet::Node;
use crate::kubelet::catalog::{GateSpec, NEWEST, Syntax};
use crate::syntax::{Data, Style, Text, Value};

impl Node {
    pub(in crate::kubelet) fn written_flags(&self) -> Vec<Written> {
        let mut previous = None;
        let written = tokens(&self.args, NEWEST).into_iter().filter_map(|token| match token {
            Token::Flag(given) => {
                let flag = written(&given.name, given.value.as_ref(), secrecy(&given));
                previous = Some(given);
                Some(flag)
            }
            Token::Stray(word) => Some(stray(&word, previous.as_ref())),
            Token::Unknown(_) => None,
        });
        written.collect()
    }
}

fn secrecy(flag: &Given) -> Option<Secrecy> {
    flag.spec.map(Secrecy::of_flag).or_else(|| Secrecy::of_meant(&flag.name))
}

/// A stray `NAME=value` is most often a variable that a quote or a `\` has let in.
fn stray(word: &Text, previous: Option<&Given>) -> Written {
    let before = previous.and_then(secrecy);
    let is_list = previous.and_then(|flag| flag.spec).is_some_and(|spec| {
        matches!(
            spec.syntax(NEWEST),
            Syntax::Map | Syntax::LangleMap | Syntax::BoolMap | Syntax::Taints
        )
    });
    let follows_comma = word.starts_with(',')
        || previous.and_then(|flag| flag.value.as_ref()).is_some_and(|value| value.ends_with(','));
    // A blank in place of a comma leaves the next item of the flag before it.
    let is_item = |name: &str| {
        let is_key = ["cpu", "memory", "pid", "ephemeral-storage"].contains(&name)
            || name.contains('/')
            || name.ends_with(".available")
            || name.ends_with(".inodesFree")
            || GateSpec::find(name).is_some();
        follows_comma || is_list && is_key
    };
    match word.cut('=') {
        Some((name, value)) if before != Some(Secrecy::Whole) => {
            let known = before.filter(|_| is_item(&name)).or_else(|| Secrecy::of_name(&name));
            written(&name, Some(&value), known.or(Some(Secrecy::Whole)))
        }
        _ => written(&word.slice(0..0), Some(word), before.or(Some(Secrecy::Plain))),
    }
}

fn written(key: &Text, value: Option<&Text>, secrecy: Option<Secrecy>) -> Written {
    let span = value.unwrap_or(key).span();
    let data = value.cloned().map_or(Data::Null, Data::String);
    Written { key: key.clone(), value: Value { span, data, style: Style::Plain }, secrecy }
}
