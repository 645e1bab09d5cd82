//! The few kubelet settings that hold secrets. Whatever prints a value asks here.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use serde_json::Value;

use super::catalog::{Field, FlagSpec, Type};
use crate::finding::{Secrecy, nearest};

/// A name of fewer letters is as near to a setting as to anything else.
const MIN_MISSPELT_LENGTH: usize = 6;

/// By [`letters`]. A section has none, since `authorization` is also an HTTP header.
static SETTINGS: LazyLock<BTreeMap<String, Option<Secrecy>>> = LazyLock::new(|| {
    let (sections, fields): (Vec<Field>, Vec<_>) =
        Field::ALL.iter().partition(|field| is_section(**field));
    let fields = fields.into_iter().map(|field| (field.name(), Secrecy::of_field(field)));
    // A bare `config` or `version` is anyone's.
    let flags = FlagSpec::all().iter().filter(|flag| flag.name.contains('-'));
    let flags = flags.map(|flag| (flag.name, Secrecy::of_flag(flag)));
    let header = ["apiVersion", "kind"].map(|name| (name, Secrecy::Plain));
    let settings = fields.chain(flags).chain(header).map(|(name, secrecy)| (name, Some(secrecy)));
    let all = sections.into_iter().map(|section| (section.name(), None)).chain(settings);
    all.map(|(name, secrecy)| (letters(name), secrecy)).collect()
});

fn is_section(field: Field) -> bool {
    field.spec().type_in(field.spec().releases.first) == Type::Section
}

/// Without case, separators, a path before it, or an installer's `kubelet` in front.
fn letters(name: &str) -> String {
    let mut letters = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    letters.retain(|letter| letter.is_ascii_alphanumeric());
    letters.strip_prefix("kubelet").map(String::from).unwrap_or(letters)
}

impl Secrecy {
    /// Stands for a secret in a configuration that is printed.
    pub const MASK: &str = "<masked>";

    pub fn of_field(field: Field) -> Self {
        match field {
            Field::StaticPodUrlHeader => Self::Whole,
            Field::StaticPodUrl | Field::TracingEndpoint => Self::Address,
            _ => Self::Plain,
        }
    }

    pub fn of_flag(flag: &FlagSpec) -> Self {
        match flag.name {
            "storage-driver-password" | "google-json-key" => Self::Whole,
            "storage-driver-host" => Self::Address,
            _ => flag.eventual_field().map_or(Self::Plain, Self::of_field),
        }
    }

    /// None unless the name is a field or a flag, in any installer's spelling.
    pub fn of_name(name: &str) -> Option<Self> {
        let flag = name.strip_prefix("--").and_then(FlagSpec::find).map(Self::of_flag);
        flag.or_else(|| *SETTINGS.get(&letters(name))?)
    }

    /// As [`Self::of_name`], for a name that may have a typo.
    pub fn of_meant(name: &str) -> Option<Self> {
        Self::of_name(name).or_else(|| {
            let name = Some(letters(name)).filter(|name| name.len() >= MIN_MISSPELT_LENGTH)?;
            let names = SETTINGS.iter().filter(|(_, secrecy)| secrecy.is_some());
            let misspelt = || SETTINGS.get(nearest(&name, names.map(|(name, _)| name.as_str()))?);
            *SETTINGS.get(&name).or_else(misspelt)?
        })
    }

    /// The secret bytes of a value, in order.
    pub fn ranges(self, value: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let start = value.find("://").map(|scheme| scheme + 3);
        if self == Self::Whole {
            ranges.push(0..value.len());
        } else if let Some(start) = start.or((self == Self::Address).then_some(0)) {
            // A password may hold any character, so only the last `@` is sure to end it.
            let query = value[start..].find('?').map(|mark| start + mark + 1);
            let host = value[start..].rfind('@').map_or(start, |at| start + at);
            match query {
                Some(query) if query <= host => ranges.push(start..value.len()),
                _ => ranges.extend([start..host, query.unwrap_or(value.len())..value.len()]),
            }
        }
        ranges.retain(|range| !range.is_empty());
        ranges
    }

    /// A value with a mask in place of each secret.
    pub fn masked(self, value: &str) -> String {
        let mut shown = value.to_owned();
        self.ranges(value)
            .into_iter()
            .rev()
            .for_each(|secret| shown.replace_range(secret, Self::MASK));
        shown
    }

    /// Masks each string of a value. Keys stay.
    pub fn mask_json(self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.masked(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(members) => members.values_mut().for_each(|item| self.mask_json(item)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_its_host_and_path() {
        for (secrecy, value, shown) in [
            (Secrecy::Plain, "https://me:a/b@c@host/p?sig=d", "https://<masked>@host/p?<masked>"),
            (Secrecy::Plain, "https://me:a?b@host/p", "https://<masked>"),
            (Secrecy::Address, "me:ab@host:4317", "<masked>@host:4317"),
            (Secrecy::Plain, "a=b:NoSchedule@agent:0", "a=b:NoSchedule@agent:0"),
            (Secrecy::Plain, "unix://@abstract", "unix://@abstract"),
        ] {
            assert_eq!(secrecy.masked(value), shown);
        }
    }
}
