//! Flags that an installer builds from keys and values.

use crate::kubelet::Arg;
use crate::kubelet::catalog::NEWEST;
use crate::syntax::template::is_placeholder;
use crate::syntax::{Span, Text, Value};
use crate::values::Taint;

/// One flag. `name` has no dashes. A placeholder, a list or a map gives a value that is unknown.
pub fn arg(name: &Text, value: &Value) -> Arg {
    let text = match value.scalar_text() {
        Some(text) if !is_placeholder(&text) => text,
        None if value.is_null() => Text::meaning("", value.span.clone()),
        _ => Text::hole(&value.span),
    };
    Arg::Named { name: name.clone(), value: text }
}

/// The flags of `{max-pods: "50"}`. Of a repeated key, the last counts.
pub fn args_of_map(map: &Value) -> Vec<Arg> {
    if map.is_unknown() {
        return vec![any_flags(map)];
    }
    let mut seen = foldhash::HashSet::default();
    let winners = map.entries().iter().rev().filter(|entry| seen.insert(entry.key.as_str()));
    let mut args: Vec<_> = winners.map(|entry| arg(&entry.key, &entry.value)).collect();
    args.reverse();
    args
}

/// The flags of `[{name: max-pods, value: "50"}]`.
pub fn args_of_list(list: &Value) -> Vec<Arg> {
    if list.is_unknown() {
        return vec![any_flags(list)];
    }
    let of_item = |item: &Value| match (item.text_at("name"), item.get("value")) {
        (Some(name), Some(value)) => arg(name, value),
        (Some(name), None) if item.entries().len() == 1 => {
            Arg::Named { name: name.clone(), value: Text::derived("", &name.span()) }
        }
        (Some(name), None) => Arg::Named { name: name.clone(), value: Text::hole(&name.span()) },
        (None, _) => any_flags(item),
    };
    list.items().iter().map(of_item).collect()
}

/// The name of a flag that was built from a key.
pub fn flag_name(arg: &Arg) -> Option<String> {
    match arg {
        Arg::Named { name, .. } => Some(name.to_string()),
        Arg::Word(_) => None,
    }
}

/// The value of the last `--option value` or `--option=value`.
pub fn option_value(words: &[Text], option: &str) -> Option<Text> {
    words.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(option)? {
        "" => words.get(index + 1).cloned(),
        rest => rest.strip_prefix('=').map(|value| word.part(value)),
    })
}

/// The items with commas between them, as a flag takes a list.
pub fn joined(items: impl IntoIterator<Item = Text>, place: &Span) -> Text {
    let with_comma = |item: Text| [Text::derived(",", &item.span_of(0..0)), item];
    Text::concat(items.into_iter().flat_map(with_comma).skip(1), place)
}

/// A list of taints as one flag. A bad one stops the kubelet, and stands alone so that findings point at it.
pub fn taints_flag(key: &Text, taints: Vec<Text>) -> Arg {
    let is_bad = |taint: &&Text| !taint.has_hole() && Taint::parse(taint, NEWEST).is_err();
    let value = taints.iter().find(is_bad).cloned().unwrap_or_else(|| joined(taints, &key.span()));
    Arg::Named { name: Text::derived("register-with-taints", &key.span()), value }
}

/// The flags as they come out of one environment variable, where quotes go and a space ends a flag.
pub fn split_at_spaces(args: impl IntoIterator<Item = Arg>) -> Vec<Arg> {
    let mut split = Vec::new();
    for arg in args {
        match arg {
            Arg::Named { name, value } if value.contains([' ', '\t', '"', '\'']) => {
                let mut words = unquoted_words(&value).into_iter();
                split.extend(words.next().map(|value| Arg::Named { name, value }));
                split.extend(words.filter(|word| !word.is_empty()).map(Arg::Word));
            }
            arg => split.push(arg),
        }
    }
    split
}

fn unquoted_words(text: &Text) -> Vec<Text> {
    let (mut words, mut parts) = (Vec::new(), Vec::new());
    let (mut start, mut quote) = (0, None);
    for (at, letter) in text.char_indices().chain([(text.len(), '\0')]) {
        let ends_word = at == text.len() || quote.is_none() && matches!(letter, ' ' | '\t');
        let is_quote = quote.map_or(matches!(letter, '"' | '\''), |open| open == letter);
        if is_quote {
            quote = quote.xor(Some(letter));
        }
        if is_quote || ends_word {
            parts.push(text.slice(start..at));
            start = at + 1;
        }
        if ends_word {
            words.push(Text::concat(parts.drain(..), &text.span()));
        }
    }
    words
}

fn any_flags(place: &Value) -> Arg {
    Arg::Word(Text::hole(&place.span))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{HOLE, document};

    fn outline(read: fn(&Value) -> Vec<Arg>, yaml: &str) -> String {
        let args = read(&document::first(&Text::sample(yaml)).unwrap().value);
        let each = args.iter().map(|arg| match arg {
            Arg::Named { name, value } => format!("{name}={value}"),
            Arg::Word(word) => word.to_string(),
        });
        each.collect::<Vec<_>>().join(" ").replace(HOLE, "?")
    }

    #[test]
    fn a_map_keeps_the_last_of_a_key_and_hides_placeholders() {
        let yaml = "v: 1\nnode-ip: <address>\nv: 2\nresolv-conf:\n";
        assert_eq!(outline(args_of_map, yaml), "node-ip=? v=2 resolv-conf=");
    }

    #[test]
    fn a_space_ends_a_flag_unless_it_is_quoted() {
        let split = |map: &Value| split_at_spaces(args_of_map(map));
        assert_eq!(outline(split, "a: x,  y\nb: '\"x y\"'\nc: '\"\"\"\"'\n"), "a=x, y b=x y c=");
    }

    #[test]
    fn a_list_may_repeat_a_name() {
        let yaml = "- {name: v, value: '1'}\n- {name: v, value: '2'}\n- oops\n";
        assert_eq!(outline(args_of_list, yaml), "v=1 v=2 ?");
    }
}
