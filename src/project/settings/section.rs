//! A section is the top of the settings file, or one of its overrides. Both take these keys.

use std::path::Path;

use clap::ValueEnum;

use super::item::{Item, Keys};
use crate::analysis::require::{self, Bounds, Requirement};
use crate::files::normalize;
use crate::finding::Severity;
use crate::kubelet::NodeSize;
use crate::project::choices::{Level, Section, known_version};
use crate::project::rule_named;
use crate::sources::NodeOptions;

pub const KEYS: &[&str] = &[
    "kubernetes-version",
    "os",
    "node",
    "kubespray-version",
    "extra-vars",
    "var-file",
    "values",
    "profile",
    "rules",
    "require",
];

/// Paths start at `folder`.
pub fn read(keys: &Keys, folder: &Path) -> Result<Section, String> {
    let path = |file: &str| Ok(normalize(&folder.join(file)));
    let variables = |text: &str| match text.strip_prefix('@') {
        Some(file) => path(file).map(|file| format!("@{}", file.display())),
        None => Ok(text.into()),
    };
    let release = keys.parse("kubernetes-version", known_version)?;
    let node_options = NodeOptions {
        version: release.map(|release| release.minor),
        patch: release.and_then(|release| release.patch),
        os: keys.parse("os", choice)?,
        size: keys.get("node").map(size).transpose()?.unwrap_or_default(),
        profile: keys.parse("profile", choice)?,
        kubespray_version: keys.parse("kubespray-version", owned)?,
        extra_vars: keys.parse_each("extra-vars", variables)?,
        var_files: keys.parse_each("var-file", path)?,
        values: keys.parse_each("values", path)?,
        ..NodeOptions::default()
    };
    let mut section = Section { node_options, ..Section::default() };
    if let Some(rules) = keys.get("rules") {
        for (rule, item) in rules.entries(rule_named)? {
            section.rules.push((rule, item.parse(level)?));
        }
    }
    if let Some(requirements) = keys.get("require") {
        for (setting, item) in requirements.entries(require::setting_named)? {
            let requirement = Requirement::new(setting, bounds(&item)?);
            section.requirements.push(requirement.map_err(|message| item.error(message))?);
        }
    }
    Ok(section)
}

/// As `--node` takes it, or as a map of the same pairs.
fn size(item: &Item) -> Result<NodeSize, String> {
    let parse = |text: &str| text.parse::<NodeSize>().map_err(|error| error.to_string());
    if item.value.as_text().is_some() {
        return item.parse(parse);
    }
    let pair = |(name, amount): (&str, Item)| Ok(format!("{name}={}", amount.parse(owned)?));
    let pairs = item.entries(Ok)?.into_iter().map(pair).collect::<Result<Vec<_>, String>>()?;
    parse(&pairs.join(",")).map_err(|message| item.error(message))
}

fn bounds(item: &Item) -> Result<Bounds, String> {
    if item.value.is_null() {
        return Err(item.error("give `min`, `max`, `equals` or `one-of`, or `{}` for no bound"));
    } else if let Some(text) = item.value.as_text() {
        let advice = format!("write `{{equals: {text}}}`, or give `min`, `max` or `one-of`");
        return Err(item.error(advice));
    }
    // A bound that is left empty is a mistake, and not the same as none.
    let keys = item.keys(&["min", "max", "equals", "one-of"])?;
    let one = |key| keys.even_empty(key).map(|bound| bound.parse(owned)).transpose();
    let each = |key| keys.even_empty(key).map(|bound| bound.parse_each(owned)).transpose();
    Ok(Bounds {
        min: one("min")?,
        max: one("max")?,
        equals: each("equals")?,
        one_of: each("one-of")?,
    })
}

fn owned(text: &str) -> Result<String, String> {
    Ok(text.into())
}

fn level(text: &str) -> Result<Level, String> {
    Ok(match text {
        "off" | "false" => Level::Off,
        "on" | "true" => Level::On,
        "info" => Level::At(Severity::Info),
        "warning" => Level::At(Severity::Warning),
        "error" => Level::At(Severity::Error),
        _ => return Err(format!("`{text}` is not one of off, on, info, warning, error")),
    })
}

fn choice<T: ValueEnum>(text: &str) -> Result<T, String> {
    T::from_str(text, true).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<_> = values.map(|value| value.get_name().to_string()).collect();
        format!("`{text}` is not one of {}", names.join(", "))
    })
}
