//! The values that an installer takes for a setting, where they are fewer than the kubelet's.

use super::REFUSED_BY_INSTALLER;
use super::object::has_unseen_keys;
use super::table::{Installer, Limit};
use crate::finding::{Finding, nearest};
use crate::syntax::{Data, Entry, Text, Value};
use crate::values::{Duration, Quantity};

/// All that Bottlerocket, Karpenter and GKE know. The kubelet has more.
pub const SIGNALS: [&str; 6] = [
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];

impl Limit {
    /// `name` is the key that the user wrote. `entry` is its own, or one of its map's.
    pub fn check(self, installer: &Installer, name: &Text, entry: &Entry) -> Option<Finding> {
        let Entry { key, value, .. } = entry;
        let known = value.scalar_text().filter(|text| !text.has_hole());
        match self {
            Self::By(check) => check(installer, entry),
            Self::Keys(known) if key == name || known.contains(&key.as_str()) => None,
            Self::Keys(known) => {
                let help = match nearest(key, known.iter().copied()) {
                    Some(meant) => format!("write `{meant}`"),
                    None => format!("it takes `{}`", known.join("`, `")),
                };
                let message =
                    format!("{} has no `{key}` in `{name}`, and rejects the file", installer.name);
                Some(REFUSED_BY_INSTALLER.at(key.span(), message).field(name.as_str()).help(help))
            }
            Self::OneOf(choices) => {
                known.filter(|text| !choices.contains(&text.as_str()))?;
                Some(installer.takes_only(
                    &format!("one of `{}`", choices.join("`, `")),
                    key,
                    value,
                ))
            }
            Self::Between(least, most) => {
                let end = if most.is_empty() { "or more".into() } else { format!("to `{most}`") };
                is_outside(&known?, least, most)?
                    .then(|| installer.takes_only(&format!("`{least}` {end}"), key, value))
            }
        }
    }
}

/// None for a value that does not parse, which is left to the kubelet's rules.
fn is_outside(text: &str, least: &str, most: &str) -> Option<bool> {
    let size = |text| magnitude(text, least);
    let is_other_kind = text.ends_with('%') != least.ends_with('%');
    Some(
        is_other_kind
            || size(text)? < size(least)?
            || size(most).is_some_and(|most| size(text) > Some(most)),
    )
}

fn magnitude(text: &str, like: &str) -> Option<f64> {
    match like.chars().next_back()? {
        's' | 'm' => Some(text.parse::<Duration>().ok()?.0 as f64),
        'i' => Some(text.parse::<Quantity>().ok()?.value() as f64),
        _ => text.trim_end_matches('%').parse().ok(),
    }
}

impl Installer {
    /// An error for each signal of a map that its counterpart, `other`, does not have.
    pub fn unpaired(&self, map: &Entry, name: &str, other: Option<&Value>) -> Vec<Finding> {
        let is_unpaired = |signal: &&Entry| {
            !signal.key.has_hole()
                && !signal.value.is_null()
                && !matches!(signal.value.data, Data::Unknown)
                && other.is_none_or(|map| !has_unseen_keys(map) && map.get(&signal.key).is_none())
        };
        let finding = |Entry { key, .. }: &Entry| {
            let message = format!(
                "`{}` has `{key}`, but `{name}` does not, so {} rejects the file",
                map.key, self.name
            );
            let finding = REFUSED_BY_INSTALLER.at(key.span(), message).field(map.key.as_str());
            finding.help("give each signal both a threshold and a grace period")
        };
        map.value.entries().iter().filter(is_unpaired).map(finding).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_included_and_have_units() {
        let takes = |least, most, text| is_outside(text, least, most) == Some(false);
        assert!(takes("1ms", "1s", "1000ms") && !takes("1ms", "1s", "100us"));
        assert!(takes("10Mi", "500Mi", "0.25Gi") && !takes("10Mi", "500Mi", "1Gi"));
        assert!(takes("10%", "50%", "10%") && !takes("10%", "50%", "1Gi"));
        assert!(takes("2", "", "99") && !takes("2", "", "1"));
    }
}
