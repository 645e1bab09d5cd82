//! The page of a field, a flag or a feature gate, with its history.

use super::page::{Block, Item, Page};
use crate::kubelet::catalog::{
    Field, FlagSpec, GateSpec, GateState, NEWEST, OLDEST, OnWindows, PatchChange, Stage, Type,
};
use crate::kubelet::{Os, Sets, Target, Term};
use crate::sources;
use crate::values::{Releases, Version};

pub fn field_page(field: Field) -> Page {
    let spec = field.spec();
    let flags = FlagSpec::all().iter().filter(|flag| flag.eventual_field() == Some(field));
    let flags: Vec<_> =
        flags.map(|flag| format!("`--{}` ({})", flag.name, lifetime(flag.releases))).collect();
    let members = Field::ALL.iter().filter(|member| member.parent() == Some(field));
    let members: Vec<_> = members.map(|member| member.name()).collect();
    let mut facts = vec![Item::from(format!("Releases: {}", lifetime(spec.releases)))];
    facts.extend(
        spec.deprecated.map(|version| format!("Deprecated since {version}")).map(Item::from),
    );
    facts.extend(spec.linux_only.map(|on_windows| match on_windows {
        OnWindows::Refused => "Only on Linux: a Windows kubelet refuses it".to_owned().into(),
        OnWindows::Ignored => "Only on Linux: a Windows kubelet ignores it".to_owned().into(),
    }));
    facts.extend(value_facts(field, spec.releases));
    facts.extend(
        (!members.is_empty())
            .then(|| format!("Fields: `{}`", members.join("`, `")))
            .map(Item::from),
    );
    facts.extend(
        members
            .is_empty()
            .then(|| {
                if flags.is_empty() {
                    "Flag: none".into()
                } else {
                    format!("Flag: {}", flags.join(", "))
                }
            })
            .map(Item::from),
    );
    facts.extend(installers_names(field));
    page(&format!("{} (field)", field.path()), spec.summary, facts)
}

pub fn flag_page(flag: &FlagSpec) -> Page {
    let mut facts = vec![Item::from(format!("Releases: {}", lifetime(flag.releases)))];
    facts.extend(flag.os.map(|os| format!("Only on {}", os.name())).map(Item::from));
    facts.extend(
        flag.deprecated.map(|version| format!("Deprecated since {version}")).map(Item::from),
    );
    facts.extend(
        flag.inert_since.map(|version| format!("Without effect since {version}")).map(Item::from),
    );
    facts.extend(by_release("Value", flag.releases, |version| {
        Some(flag.syntax(version).description().into())
    }));
    match flag.eventual_field() {
        Some(field) => {
            facts.extend(default_facts(field, flag.releases));
            facts.push(
                format!("Field: `{}` ({})", field.path(), lifetime(field.spec().releases)).into(),
            );
        }
        None => {
            let os = flag.os.unwrap_or(Os::Linux);
            facts.extend(by_release("Default", flag.releases, |version| {
                flag.default(Target::new(version, os)).map(code)
            }));
            facts.push("Field: none".to_owned().into());
        }
    }
    facts.extend(flag.advice.map(|advice| format!("Instead: {advice}")).map(Item::from));
    page(&format!("--{} (flag)", flag.name), flag.summary, facts)
}

pub fn gate_page(gate: &GateSpec) -> Page {
    let history = runs(gate.releases, |version| gate.state(version).map(describe_state));
    let mut facts: Vec<_> = history
        .into_iter()
        .map(|(releases, state)| Item::from(format!("{}: {state}", lifetime(releases))))
        .collect();
    facts.extend(
        gate.releases
            .removed_in()
            .map(|version| format!("Removed in {version}: from then on its name stops the kubelet"))
            .map(Item::from),
    );
    let changes: Vec<_> = gate.patch_changes().map(describe_change).collect();
    facts.extend(
        (!changes.is_empty()).then(|| Item { text: "Within a minor:".into(), details: changes }),
    );
    facts.extend(by_release("Needs", gate.releases, |version| listed(gate.requires(version))));
    facts.extend(gate.advice.map(|advice| format!("Instead: {advice}")).map(Item::from));
    let summary =
        format!("Set it under `featureGates`, or with `--feature-gates={}=true`.", gate.name);
    page(&format!("{} (feature gate)", gate.name), &summary, facts)
}

/// The page of an installer's name, and then that of what it sets.
pub fn term_pages(term: Term) -> Vec<Page> {
    let title = format!("{} ({})", term.name, term.installer);
    let target = term.sets.map(|sets| match sets {
        Sets::Field(field) => field_page(field),
        Sets::Flag(flag) => flag_page(flag),
    });
    [Page { title, blocks: vec![Block::Paragraph(term.meaning)] }]
        .into_iter()
        .chain(target)
        .collect()
}

/// What installers call a field, unless by its own name.
fn installers_names(field: Field) -> Option<Item> {
    let is_another_name = |term: &Term| {
        let set = term.sets.and_then(|sets| match sets {
            Sets::Field(field) => Some(field),
            Sets::Flag(flag) => flag.eventual_field(),
        });
        set == Some(field) && term.name != field.path()
    };
    let terms = sources::terms().filter(is_another_name);
    let details: Vec<_> =
        terms.map(|term| format!("`{}` ({})", term.name, term.installer)).collect();
    (!details.is_empty()).then(|| Item { text: "In installers:".into(), details })
}

fn page(title: &str, summary: &str, facts: Vec<Item>) -> Page {
    Page { title: title.into(), blocks: vec![Block::Paragraph(summary.into()), Block::List(facts)] }
}

fn describe_change(change: &PatchChange) -> String {
    let early = change.early.map_or("unknown to the kubelet".into(), describe_state);
    let (late, first) = (describe_state(change.late), change.first_late_release());
    format!("up to {}.{}: {early}; from {first}: {late}", change.minor, change.last_early)
}

fn describe_state(state: GateState) -> String {
    let stage = match state.stage {
        Stage::Alpha => "alpha",
        Stage::Beta => "beta",
        Stage::Ga => "GA",
        Stage::Deprecated => "deprecated",
    };
    let value = if state.default { "on" } else { "off" };
    if state.locked {
        format!("{stage}, locked {value}")
    } else {
        format!("{stage}, {value} by default")
    }
}

fn value_facts(field: Field, releases: Releases) -> Vec<Item> {
    let spec = field.spec();
    let kind =
        by_release("Type", releases, |version| Some(spec.type_in(version).description().into()));
    let choices = by_release("Values", releases, |version| listed(spec.choices(version)));
    kind.into_iter().chain(choices).chain(default_facts(field, releases)).collect()
}

fn default_facts(field: Field, releases: Releases) -> Vec<Item> {
    let spec = field.spec();
    if spec.type_in(NEWEST) == Type::Section {
        return Vec::new();
    }
    let default = |version, os| spec.default(Target::new(version, os));
    let zero = if spec.type_in(NEWEST) == Type::Bool { "`false`" } else { "none" };
    let linux = by_release("Default", releases, |version| {
        Some(default(version, Os::Linux).map_or(zero.into(), code))
    });
    let windows = by_release("Default on Windows", releases, |version| {
        default(version, Os::Windows)
            .filter(|windows| Some(*windows) != default(version, Os::Linux))
            .map(code)
    });
    let legacy = by_release("Default without `--config`", releases, |version| {
        spec.legacy_default(version)
            .map(|default| if default.is_empty() { zero.into() } else { code(default) })
    });
    linux.into_iter().chain(windows).chain(legacy).collect()
}

/// One fact, with the releases of each of its values unless it never changed.
fn by_release(
    label: &str,
    releases: Releases,
    fact: impl Fn(Version) -> Option<String>,
) -> Option<Item> {
    let runs = runs(releases, fact);
    match runs.as_slice() {
        [] => None,
        [(only, value)] if lifetime(*only) == lifetime(releases) => {
            Some(format!("{label}: {value}").into())
        }
        _ => {
            let details =
                runs.iter().map(|(releases, value)| format!("{}: {value}", lifetime(*releases)));
            Some(Item { text: format!("{label}:"), details: details.collect() })
        }
    }
}

/// The runs of releases over which a fact holds and stays the same.
fn runs(releases: Releases, fact: impl Fn(Version) -> Option<String>) -> Vec<(Releases, String)> {
    let mut runs: Vec<(Releases, String)> = Vec::new();
    for minor in releases.first.max(OLDEST).0..=releases.last.min(NEWEST).0 {
        let Some(value) = fact(Version(minor)) else { continue };
        match runs.last_mut() {
            Some((run, same)) if *same == value && run.last.0 + 1 == minor => {
                run.last = Version(minor)
            }
            _ => runs.push((Releases::between(minor, minor), value)),
        }
    }
    runs
}

pub(super) fn lifetime(releases: Releases) -> String {
    let Releases { first, last } = releases;
    match (first <= OLDEST, last >= NEWEST) {
        (true, true) => "all".into(),
        (true, false) => format!("up to {last}"),
        (false, true) => format!("from {first}"),
        (false, false) if first == last => first.to_string(),
        (false, false) => format!("{first} to {last}"),
    }
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

fn listed(words: &[&str]) -> Option<String> {
    (!words.is_empty()).then(|| code(&words.join("`, `")))
}
