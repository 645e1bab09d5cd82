//! Holds the tables to their own rules, and to what real kubelets said (`fixtures/catalog`).

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::kubelet::{Os, Target};

fn linux(version: Version) -> Target {
    Target::new(version, Os::Linux)
}

fn releases() -> impl Iterator<Item = Version> {
    (OLDEST.0..=NEWEST.0).map(Version)
}

/// What one kubelet said, by name.
type Recorded = BTreeMap<&'static str, &'static str>;

fn recorded(file: &'static str) -> BTreeMap<Version, Recorded> {
    let mut kubelets = BTreeMap::<_, Recorded>::new();
    for line in file.lines() {
        let [name, fact, minors] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not three columns: {line}");
        };
        for minor in minors.split(' ') {
            kubelets.entry(Version(minor.parse().unwrap())).or_default().insert(name, fact);
        }
    }
    assert!(kubelets.contains_key(&COMPLETE_SINCE));
    kubelets
}

fn recorded_flags() -> BTreeMap<Version, Recorded> {
    recorded(include_str!("../../../fixtures/catalog/flags.tsv"))
}

/// Fails with all the differences, since a new release brings many.
#[track_caller]
fn assert_none(differences: Vec<String>) {
    assert!(differences.is_empty(), "the catalog differs:\n{}", differences.join("\n"));
}

/// A default with its zero value, the order of its items and the flag's punctuation taken out.
fn normal(default: Option<&str>) -> BTreeSet<String> {
    let items = default.filter(|text| !["", "0", ":0", "0s", "false"].contains(text));
    let items = items.into_iter().flat_map(|text| text.trim_matches(['[', ']']).split(','));
    items.map(|item| item.replace('<', "=")).collect()
}

#[test]
fn flags_are_those_of_real_kubelets() {
    let mut differences = Vec::new();
    for (version, facts) in recorded_flags() {
        let real: BTreeSet<_> = facts.into_keys().collect();
        let ours = FlagSpec::all().iter().filter(|flag| flag.exists(linux(version)));
        for name in real.symmetric_difference(&ours.map(|flag| flag.name).collect()) {
            let verb = if real.contains(name) { "has" } else { "lacks" };
            differences.push(format!("kubelet {version} {verb} --{name}"));
        }
    }
    assert_none(differences);
}

/// What the type shown by `--help` can stand for. Some flags show a word of their usage instead.
fn syntaxes_of(shown: &str) -> Option<&'static [Syntax]> {
    Some(match shown {
        "bool" => &[Syntax::Bool],
        "int32" => &[Syntax::Int32],
        "int" => &[Syntax::Int64],
        "uint" => &[Syntax::Uint],
        "float" => &[Syntax::Float],
        "string" => &[Syntax::String],
        "duration" => &[Syntax::Duration],
        "quantity" => &[Syntax::Quantity],
        "strings" => &[Syntax::StringSlice],
        "mapStringString" => &[Syntax::Map, Syntax::MapNoSplit, Syntax::LangleMap],
        "mapStringBool" => &[Syntax::BoolMap],
        "colonSeparatedMultimapStringString" => &[Syntax::HeaderMap],
        "[]api.Taint" | "[]v1.Taint" => &[Syntax::Taints],
        "reserved-memory" => &[Syntax::ReservedMemory],
        "ip" => &[Syntax::Ip],
        "Level" => &[Syntax::Level],
        "moduleSpec" | "pattern=N,..." => &[Syntax::VModule],
        "traceLocation" => &[Syntax::TraceLocation],
        "severity" => &[Syntax::LogSeverity],
        "version[=true]" => &[Syntax::Version],
        _ => return None,
    })
}

#[test]
fn flags_have_the_types_and_defaults_of_real_kubelets() {
    let mut differences = Vec::new();
    for (version, facts) in recorded_flags() {
        for (name, fact) in facts {
            // A flag that is missing is another test's to report.
            let Some(flag) = FlagSpec::find(name) else { continue };
            let (shown, default) =
                fact.split_once(" = ").map_or((fact, None), |(a, b)| (a, Some(b)));
            if syntaxes_of(shown).is_some_and(|all| !all.contains(&flag.syntax(version))) {
                differences.push(format!("kubelet {version}: --{name} is a {shown}"));
            }
            let ours = match flag.field(version).map(Field::spec) {
                Some(spec) => spec.legacy_default(version).or(spec.default(linux(version))),
                None => flag.default(linux(version)),
            };
            if default.is_some() && normal(default) != normal(ours) {
                differences
                    .push(format!("kubelet {version}: --{name} is {default:?}, not {ours:?}"));
            }
        }
    }
    assert_none(differences);
}

#[test]
fn fields_have_the_defaults_of_real_kubelets() {
    let mut differences = Vec::new();
    for (version, facts) in recorded(include_str!("../../../fixtures/catalog/defaults.tsv")) {
        for path in facts.keys() {
            if !Field::from_path(path).is_some_and(|field| field.exists(version)) {
                differences.push(format!("kubelet {version} has {path}"));
            }
        }
        // /configz is read with access forced open, so only the flags show those defaults.
        let shown = |field: &&Field| field.exists(version) && !field.path().starts_with("auth");
        for field in Field::ALL.iter().filter(shown) {
            let mut real = facts.get(field.path()).map(|&text| text.to_owned());
            if field.spec().type_in(version) == Type::Nanoseconds {
                real = real.map(|text| crate::values::Duration(text.parse().unwrap()).to_string());
            }
            let ours = field.spec().default(linux(version));
            if normal(real.as_deref()) != normal(ours) {
                let path = field.path();
                differences.push(format!("kubelet {version}: {path} is {real:?}, not {ours:?}"));
            }
        }
    }
    assert_none(differences);
}

#[test]
fn gates_are_those_of_real_kubelets() {
    let mut differences = Vec::new();
    for (version, facts) in recorded(include_str!("../../../fixtures/catalog/gates.tsv")) {
        let names = GateSpec::all().iter().map(|gate| gate.name).chain(facts.keys().copied());
        for name in names.collect::<BTreeSet<_>>() {
            let ours = GateSpec::find(name).and_then(|gate| gate.state(version)).map(|state| {
                let stage = format!("{:?}", state.stage).to_lowercase();
                let lock = if state.locked { "Locked" } else { "" };
                format!("{stage} {lock}{}", if state.default { "On" } else { "Off" })
            });
            let real = facts.get(name).copied();
            if real != ours.as_deref() {
                differences.push(format!("kubelet {version}: {name} is {real:?}, not {ours:?}"));
            }
        }
    }
    assert_none(differences);
}

#[test]
fn tables_are_sorted_for_binary_search() {
    assert!(FlagSpec::all().is_sorted_by(|a, b| a.name < b.name));
    assert!(GateSpec::all().is_sorted_by(|a, b| a.name < b.name));
}

#[test]
fn a_section_comes_just_before_its_children_and_outlives_them() {
    for pair in Field::ALL.windows(2) {
        let (previous, field) = (pair[0], pair[1]);
        assert_eq!(field.parent().is_some(), field.path().contains('.'), "{field:?}");
        let Some(section) = field.parent() else { continue };
        assert_eq!(section.spec().type_in(NEWEST), Type::Section);
        assert!(previous.path().starts_with(section.path()), "{field:?}");
        assert!(releases().all(|version| section.exists(version) || !field.exists(version)));
    }
}

#[test]
fn a_default_is_among_the_choices() {
    for (spec, version) in Field::ALL.iter().flat_map(|f| releases().map(|v| (f.spec(), v))) {
        let choices = spec.choices(version);
        for default in spec.default(linux(version)).into_iter().chain(spec.legacy_default(version))
        {
            assert!(choices.is_empty() || choices.contains(&default), "{}", spec.path);
        }
    }
}

#[test]
fn a_removed_flag_says_what_to_do() {
    for flag in FlagSpec::all() {
        assert_eq!(flag.advice.is_some(), flag.releases.last < NEWEST, "--{}", flag.name);
    }
}

#[test]
fn the_default_gates_meet_their_own_requirements() {
    for (gate, version) in GateSpec::all().iter().flat_map(|g| releases().map(move |v| (g, v))) {
        let Some(state) = gate.state(version) else { continue };
        for name in gate.requires(version) {
            let needed = GateSpec::find(name).and_then(|needed| needed.state(version));
            assert!(needed.is_some_and(|needed| needed.default || !state.default), "{name}");
        }
    }
}

#[test]
fn a_flag_sets_its_field_once_the_field_exists() {
    let flag = FlagSpec::find("register-with-taints").unwrap();
    assert_eq!(flag.field(Version(22)), None);
    assert_eq!(flag.field(Version(23)), Some(Field::RegisterWithTaints));
    assert!(Field::RegisterWithTaints.flag(linux(Version(22))).is_some());
}

#[test]
fn a_field_prefers_the_flag_that_lasts() {
    let flag = Field::KernelMemcgNotification.flag(linux(Version(22)));
    assert_eq!(flag.map(|flag| flag.name), Some("kernel-memcg-notification"));
}

#[test]
fn windows_has_its_own_flags_and_defaults() {
    let windows = Target::new(Version(31), Os::Windows);
    assert!(FlagSpec::find("windows-service").unwrap().exists(windows));
    assert!(!FlagSpec::find("containerd").unwrap().exists(windows));
    assert_eq!(
        Field::EvictionHard.spec().default(windows),
        Some("memory.available=500Mi,nodefs.available=10%,imagefs.available=15%")
    );
}
