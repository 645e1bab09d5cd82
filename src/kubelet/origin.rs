//! Where a value came from, and how to write another in its place.

use std::fmt;

use super::catalog::Field;
use crate::finding::Edit;
use crate::syntax::{Span, Style, Text, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    Default,
    Installer,
    Config,
    DropIn,
    Flag,
}

/// The syntax that a value was written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Yaml,
    Json,
    Flag,
}

/// Displays as the user spelt the setting: `maxPods`, `--max-pods` or `kubelet_max_pods`.
#[derive(Debug, Clone)]
pub struct Origin {
    pub layer: Layer,
    pub field: Option<Field>,
    /// The flag that was used, without its dashes.
    pub flag: Option<&'static str>,
    /// An installer's own name for the setting.
    pub alias: Option<Text>,
    pub key: Span,
    /// The whole value, quotes and brackets included.
    pub value: Span,
    pub notation: Notation,
    pub specificity: u8,
}

impl Origin {
    /// False for the kubelet's and the installer's defaults.
    pub fn is_users(&self) -> bool {
        self.layer > Layer::Installer
    }

    /// The place to point at: the value, or the key if the value is empty or takes several lines.
    pub fn span(&self) -> Span {
        let source = self.value.source();
        let is_awkward = source.is_empty() || source.contains('\n') || !self.value.is_users();
        if is_awkward && self.key.is_users() { self.key.clone() } else { self.value.clone() }
    }

    /// The origin of a part of this setting, such as an item or a key, so that findings point there.
    pub fn part(&self, part: &Span) -> Self {
        let value = if part.is_users() { part } else { &self.value };
        self.at(self.key.clone(), value.clone())
    }

    /// The same setting, written at another place.
    pub fn at(&self, key: Span, value: Span) -> Self {
        Self { key, value, alias: self.alias.clone(), ..*self }
    }

    /// For a finding's `field`.
    pub fn path(&self) -> String {
        self.field.map_or_else(
            || format!("--{}", self.flag.unwrap_or_default()),
            |field| field.path().into(),
        )
    }

    /// Who supplies a default: "the kubelet", or the installer.
    pub fn supplier(&self) -> Option<&str> {
        (!self.is_users()).then_some(self.value.file.name.as_str())
    }

    /// Replaces the whole value with text in this origin's notation.
    pub fn rewrite(&self, text: &str) -> Option<Edit> {
        let source = self.value.source();
        match self.notation {
            // A bare boolean flag has no value to replace, and a comment would be lost.
            Notation::Flag if self.value == self.key => None,
            Notation::Yaml if source.contains(" #") || source.contains("\n#") => None,
            // The items of a block list may stand at their key's indentation; nothing else may.
            Notation::Yaml
                if self.value.start().column <= self.key.start().column
                    && source.starts_with('-') =>
            {
                Edit::replace(&self.value, &format!("  {text}"))
            }
            Notation::Yaml if source.is_empty() => Edit::replace(&self.value, &format!(" {text}")),
            _ => Edit::replace(&self.value, text),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.alias, self.flag) {
            (Some(alias), _) => formatter.write_str(alias),
            (None, Some(flag)) => write!(formatter, "--{flag}"),
            (None, None) => formatter.write_str(self.field.map_or("", |field| field.path())),
        }
    }
}

impl Notation {
    pub fn of(value: &Value) -> Self {
        if value.style == Style::Json { Self::Json } else { Self::Yaml }
    }

    /// A string, quoted if this notation would read it as anything else.
    pub fn string(self, text: &str) -> String {
        let is_plain = match self {
            Self::Flag => true,
            Self::Json => false,
            Self::Yaml => is_plain_in_yaml(text),
        };
        if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
    }

    pub fn list(self, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let items: Vec<_> = items.into_iter().map(|item| self.string(item.as_ref())).collect();
        match self {
            Self::Flag => items.join(","),
            Self::Yaml | Self::Json => format!("[{}]", items.join(", ")),
        }
    }

    /// A map on one line. Its values are already in this notation; a flag joins each pair with `separator`.
    pub fn map(
        self,
        separator: char,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>,
    ) -> String {
        let pairs = pairs.into_iter().map(|(key, value)| (self.string(key.as_ref()), value));
        if self == Self::Flag {
            return pairs
                .map(|(key, value)| format!("{key}{separator}{value}"))
                .collect::<Vec<_>>()
                .join(",");
        }
        format!(
            "{{{}}}",
            pairs.map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
        )
    }
}

/// Errs on the side of quoting, and holds inside `[]` and `{}` too.
fn is_plain_in_yaml(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_ordinary = |letter: char| letter.is_ascii_alphanumeric() || "/._-*%".contains(letter);
    let is_amount = text.starts_with(|letter: char| letter.is_ascii_digit())
        && (text.ends_with(['i', 'm', 's', 'h', '%', 'k', 'M', 'G'])
            || text.matches('.').count() > 1);
    let is_word = text.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '/')
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    (is_amount || is_word) && text.chars().all(is_ordinary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_quotes_what_it_would_read_as_another_type() {
        let written =
            Notation::Yaml.list(["pods", "no", "1", "0.5", "100Mi", "10.0.0.10", "::1", ""]);
        assert_eq!(written, r#"[pods, "no", "1", "0.5", 100Mi, 10.0.0.10, "::1", ""]"#);
    }
}
