//! The findings for what an installer rejects, drops or cannot decode, in the same words for all.

use super::table::{Becomes, Installer, NO_SUCH_FIELD, Shape, Unknown};
use super::{IGNORED_BY_INSTALLER, INSTALLER_SCHEMA, REFUSED_BY_INSTALLER};
use crate::finding::{Edit, Finding, Fix, Severity, nearest, same_but_for_spelling};
use crate::kubelet::catalog::Field;
use crate::kubelet::delimiter::{loose_items, pair_separator};
use crate::kubelet::{Notation, Reader};
use crate::syntax::{Entry, HOLE, Span, Style, Text, Value};

impl Installer {
    /// An error for a key that the installer does not allow.
    pub fn refuses(&self, entry: &Entry) -> Finding {
        let message = format!("{} does not allow `{}`, and rejects the file", self.name, entry.key);
        let removal =
            Edit::remove_lines(&entry.span()).filter(|_| entry.value.style != Style::Json);
        let fix = Fix::changing("remove the setting", [removal]);
        REFUSED_BY_INSTALLER.about(&entry.key, message).help("remove it").fix(fix)
    }

    /// An error for a value that the installer does not allow. `fault` says what is wrong with it.
    pub fn rejects(&self, span: Span, fault: &str) -> Finding {
        REFUSED_BY_INSTALLER.at(span, format!("{fault}, so {} rejects the file", self.name))
    }

    /// A warning for a key that has no effect. `because` follows the installer's name: "has no such field".
    pub fn ignores(&self, key: &Text, because: &str) -> Finding {
        no_effect(key, &format!("{} {because}", self.name))
    }

    /// For one of the installer's own keys among the kubelet's, under `holder`.
    pub fn misplaced(&self, key: &Text, holder: &Text, reader: Reader) -> Finding {
        let finding = match reader.unknown_key {
            Severity::Error => self.rejects(key.span(), &format!("`{key}` is inside `{holder}`")),
            _ => self.ignores(key, &format!("does not look for it inside `{holder}`")),
        };
        finding.field(key.as_str()).help(format!("move it one level up, beside `{holder}`"))
    }

    /// An error for a value that the installer cannot decode. `wanted` is a type: "a string".
    pub fn needs(&self, key: &Text, value: &Value, wanted: &str) -> Finding {
        let message = format!(
            "`{key}` is {}, but {} needs {wanted} here, and rejects the file",
            value.type_name(),
            self.name
        );
        let is_one_line = key.span().start().line == value.span.end().line;
        INSTALLER_SCHEMA
            .at(if is_one_line { value.span.clone() } else { key.span() }, message)
            .field(key.as_str())
    }

    /// The error for a number or a boolean where the installer needs a string.
    pub fn needs_string(&self, key: &Text, value: &Value) -> Finding {
        let finding = self.needs(key, value, "a string");
        let Some(text) = value.scalar_text() else { return finding };
        // YAML reads `yes` as true, which is what a flag needs; a number keeps its digits.
        let quoted =
            format!("\"{}\"", if value.as_bool().is_some() { &text } else { value.span.source() });
        let fix = Fix::safe("quote the value", [Edit::replace(&value.span, &quoted)]);
        finding.help(format!("write `{quoted}`")).fix(fix).safe_if(!self.dialect.is_toml)
    }

    /// An error for a scalar that the installer does not take. `wanted` is what it does take.
    pub fn takes_only(&self, wanted: &str, key: &Text, value: &Value) -> Finding {
        let text = value.scalar_text().map(|text| text.to_string()).unwrap_or_default();
        let message =
            format!("`{key}` is `{text}`, which {} rejects, so no node gets it", self.name);
        let finding = REFUSED_BY_INSTALLER.at(value.span.clone(), message);
        finding.field(key.as_str()).help(format!("write {wanted}"))
    }

    /// The error for a value of another shape, with the same value in the right one.
    pub fn misfit(&self, shape: Shape, key: &Text, value: &Value) -> Finding {
        let text = value.as_text();
        let unquoted =
            |parses: fn(&str) -> bool| text.filter(|text| parses(text)).map(Text::to_string);
        let (wanted, meant) = match shape {
            Shape::Str | Shape::StrOrList if value.scalar_text().is_some() => {
                return self.needs_string(key, value);
            }
            Shape::Str | Shape::StrOrList => {
                ("one string", as_one_string(key, value).map(|text| Notation::Yaml.string(&text)))
            }
            Shape::Bool => ("`true` or `false`", unquoted(|text| text.parse::<bool>().is_ok())),
            Shape::Int => ("a whole number", unquoted(|text| text.parse::<i64>().is_ok())),
            Shape::Number => ("a number", None),
            Shape::List => ("a list", text.map(|text| Notation::Yaml.list(loose_items(text)))),
            Shape::Map => ("a map of strings", None),
            Shape::Table | Shape::Any => ("a map", None),
        };
        let finding = self.needs(key, value, wanted);
        if self.dialect.is_toml {
            // Without quotes, `a.b = "c"` is a table `a`.
            let Some(inner) = value.entries().first() else { return finding };
            return finding.help(format!(
                "put a key that has dots in quotes, as in `\"{key}.{}\"`",
                inner.key
            ));
        }
        let Some(meant) = meant else { return finding };
        let whole = key.span().to(&value.span);
        let edit = match value.span.start().line == key.span().start().line {
            true => Edit::replace(&value.span, &meant),
            false => Edit::replace(&whole, &format!("{key}: {meant}"))
                .filter(|_| !whole.source().contains(['#', '"'])),
        };
        finding.corrected(&format!("{key}: {meant}"), edit)
    }

    /// For a key that the block which `prefix` names does not have. Where such keys are rejected, only
    /// a slip is certainly an error, since a newer release may have more keys.
    pub fn unknown_key(&self, prefix: &str, key: &Text) -> Option<Finding> {
        let (name, meant) = (self.name, self.meant(prefix, key));
        let is_field = Field::ALL.iter().any(|field| same_but_for_spelling(field.path(), key));
        let holder =
            self.keys_below(prefix).find(|(_, key)| matches!(key.becomes, Becomes::Config(_)));
        let is_others = self.keys.iter().any(|known| known.names.contains(&key.as_str()));
        let help = match (holder, self.place_for_fields) {
            (Some((holder, _)), _) if is_field => format!("move it under `{holder}`"),
            (None, Some(place)) if is_field => format!("set it {place}"),
            _ if is_field => {
                format!("the kubelet has this setting, but {name} has no way to pass it on")
            }
            _ => "remove it".into(),
        };
        let finding = match self.dialect.unknown {
            Unknown::Dropped(why) => self.ignores(key, why),
            Unknown::Shared if meant.is_none() || is_others => return None,
            Unknown::Shared => self.ignores(key, NO_SUCH_FIELD),
            Unknown::Refused if meant.is_some() || is_others || is_field && holder.is_some() => {
                REFUSED_BY_INSTALLER
                    .about(key, format!("{name} has no setting `{key}`, and rejects the file"))
            }
            Unknown::Refused => {
                let message =
                    format!("{name} rejects the file, unless a new release has added `{key}`");
                REFUSED_BY_INSTALLER.about(key, message).severity(Severity::Warning)
            }
        };
        Some(match meant {
            Some(meant) => renamed(finding, key, meant),
            None => finding.help(help),
        })
    }

    /// The keys that are meant as the `name` inside `holder`: a slip for it there, or one beside `holder`.
    pub fn strays<'a>(&self, map: &'a Value, holder: &str, name: &str) -> Vec<&'a Text> {
        let is_named = |entry: &&Entry, name| (self.dialect.is_same)(name, &entry.key);
        let holders = map.entries().iter().filter(|entry| is_named(entry, holder));
        let inner =
            holders.flat_map(|entry| entry.value.entries()).filter(|key| !is_named(key, name));
        let keys = inner.chain(map.entries()).map(|entry| &entry.key);
        keys.filter(|key| nearest(key, [name]).is_some()).collect()
    }

    /// A warning for each key of a map that is a slip for one of `names`.
    pub fn slips(&self, map: &Value, names: &[&str]) -> Vec<Finding> {
        let slip = |Entry { key, .. }: &Entry| {
            let is_other =
                !key.has_hole() && !names.iter().any(|name| (self.dialect.is_same)(name, key));
            let meant = nearest(key, names.iter().copied()).filter(|_| is_other)?;
            Some(renamed(self.ignores(key, NO_SUCH_FIELD), key, meant))
        };
        map.entries().iter().filter_map(slip).collect()
    }
}

/// A list or a map of KubeletConfiguration, in the syntax of its flag.
fn as_one_string(key: &str, value: &Value) -> Option<String> {
    let separator = pair_separator(Field::from_path(key));
    let items = value.items().iter().map(|item| Some(item.scalar_text()?.to_string()));
    let pairs = (value.entries().iter())
        .map(|entry| Some(format!("{}{separator}{}", entry.key, entry.value.scalar_text()?)));
    let text = items.chain(pairs).collect::<Option<Vec<_>>>()?.join(",");
    (!text.contains(HOLE)).then_some(text)
}

/// Adds the key that was meant.
pub fn renamed(finding: Finding, key: &Text, meant: &str) -> Finding {
    finding.corrected(meant, Edit::replace(&key.span(), meant)).safe_if(false)
}

/// A warning for a key that never reaches the kubelet.
pub fn no_effect(key: &Text, reason: &str) -> Finding {
    IGNORED_BY_INSTALLER.about(key, format!("`{key}` has no effect: {reason}"))
}
