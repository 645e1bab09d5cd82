//! The `kubeletConfig` of each level of a model, and the flags that a profile ends up with.

use super::engine::{self, Flags};
use super::{RESERVATION_NOT_ENFORCED, entry, get};
use crate::finding::Finding;
use crate::kubelet::catalog::FlagSpec;
use crate::kubelet::{Arg, Os};
use crate::sources::installer::table::{FlagMap, FlagValues, Shape};
use crate::sources::installer::{
    INSTALLER_SCHEMA, Installer, flag_name, joined, last_wins, split_at_spaces,
};
use crate::syntax::{Entry, HOLE, Text, Value};
use crate::values::Version;

const KUBELET_CONFIG: &str = "kubeletConfig";
pub(super) const SETTINGS: &str = "kubernetesConfig";
const FLAGS: FlagMap = FlagMap { values: FlagValues::Strings, refuses: &[] };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Cluster,
    Master,
    Pool(Os),
}

/// What a model says for all of its profiles.
pub(super) struct Model<'a> {
    pub engine: Installer,
    pub version: Version,
    /// The cluster's `kubernetesConfig`.
    pub settings: Option<&'a Value>,
}

impl Model<'_> {
    /// The flags that are written in a profile, without those that the engine discards.
    pub fn written(&self, profile: &Value, level: Level, findings: &mut Vec<Finding>) -> Vec<Arg> {
        let forced = self.forced(profile, level);
        let mut kept = Vec::new();
        for arg in self.decode(profile, findings) {
            let Arg::Named { name, value } = &arg else {
                kept.push(arg);
                continue;
            };
            if self.in_force(engine::STRIPPED, Os::Linux).any(|(flag, _)| name == flag) {
                continue;
            }
            if let Some((_, forced)) = forced.iter().find(|(flag, _)| name == flag) {
                findings.extend(self.discarded(name, value, forced, level));
                continue;
            }
            findings.extend(self.unenforced(name, level));
            kept.push(match level {
                Level::Cluster | Level::Master if name == "feature-gates" => {
                    Arg::Named { name: name.clone(), value: self.rebuilt_gates(value, findings) }
                }
                _ => arg,
            });
        }
        kept
    }

    /// A profile's command line: its own flags, the cluster's that it lacks, and the engine's.
    pub fn command_line(
        &self,
        profile: &Value,
        level: Level,
        own: Vec<Arg>,
        cluster: &[Arg],
    ) -> Vec<Arg> {
        let supplied = |(flag, value): (&str, &str)| Arg::Named {
            name: Text::supplied(self.engine.name, flag),
            value: Text::supplied(self.engine.name, value),
        };
        let os = if let Level::Pool(os) = level { os } else { Os::Linux };
        let has_own_gates = own.iter().any(|arg| flag_name(arg) == Some("feature-gates"));
        let gates = self.in_force(engine::DEFAULT_GATES, os).filter(|_| !has_own_gates);
        let pods = self
            .setting("networkPlugin")
            .filter(|name| *name == "azure")
            .map(|_| ("max-pods", "30"));
        let defaults = self.in_force(engine::DEFAULTS, os).chain(pods).map(supplied);
        let forced = Vec::from_iter(
            self.in_force(engine::FORCED, os).chain(self.forced(profile, Level::Cluster)),
        );
        let forced = forced.into_iter().rev().map(supplied);
        let flags = last_wins(defaults.chain(cluster.iter().cloned()).chain(forced).chain(own));
        split_at_spaces(gates.map(supplied).chain(flags))
    }

    fn setting(&self, key: &str) -> Option<&Text> {
        get(self.settings?, key)?.as_text()
    }

    fn in_force(&self, rows: &'static [Flags], os: Os) -> impl Iterator<Item = (&str, &str)> {
        let switch = self.settings.and_then(|settings| get(settings, "enableSecureKubelet"));
        let is_secure = switch.is_none_or(|on| on.as_bool() == Some(true));
        let rows =
            rows.iter().filter(move |row| row.is_for(os) && row.releases.contains(self.version));
        rows.flat_map(|row| row.fact.split(' ')).filter_map(move |flag| {
            match flag.split_once('=').unwrap_or((flag, "")) {
                (name, _) if !is_secure && engine::SECURING.contains(&name) => None,
                (name @ "cluster-dns", own) => {
                    Some((name, self.setting("dnsServiceIP").map_or(own, Text::as_str)))
                }
                flag => Some(flag),
            }
        })
    }

    /// The flags that cannot be set at a level, with the engine's values. The first of a name counts.
    fn forced(&self, profile: &Value, level: Level) -> Vec<(&str, &str)> {
        let mut forced = match level {
            Level::Pool(_) if engine::BY_ACS_ENGINE.contains(self.version) => Vec::new(),
            Level::Pool(Os::Linux) if !engine::FORCED_IN_POOLS.contains(self.version) => Vec::new(),
            Level::Pool(os) => self.in_force(engine::FORCED, os).collect(),
            Level::Cluster => self.in_force(engine::FORCED, Os::Linux).collect(),
            Level::Master => Vec::new(),
        };
        let distro = get(profile, "distro").and_then(Value::as_text).map_or("", Text::as_str);
        let (flags, releases) = engine::SYSTEMD_RESOLVED;
        if releases.iter().any(|release| distro.contains(release)) {
            forced.extend(self.in_force(flags, Os::Linux));
        }
        forced
    }

    fn decode(&self, profile: &Value, findings: &mut Vec<Finding>) -> Vec<Arg> {
        for key in self.engine.strays(profile, SETTINGS, KUBELET_CONFIG) {
            let message = format!("{} has no `{key}` here, and rejects the file", self.engine.name);
            let help = "the kubelet's flags go in `kubeletConfig`, inside `kubernetesConfig`";
            findings.push(INSTALLER_SCHEMA.about(key, message).help(help));
        }
        let config = get(profile, SETTINGS).and_then(|settings| entry(settings, KUBELET_CONFIG));
        let Some(Entry { key, value: map, .. }) = config else { return Vec::new() };
        self.engine.decoder(findings).typed(Shape::Table, key, map);
        let without_dashes = |arg| match arg {
            Arg::Named { name, value } => match name.strip_prefix("--") {
                Some(bare) => Arg::Named { name: Text::meaning(bare, name.span()), value },
                // The engine adds no dashes.
                None => Arg::Word(Text::concat(
                    [name.clone(), Text::derived("=", &name.span()), value],
                    &name.span(),
                )),
            },
            word => word,
        };
        self.engine.flag_map(&FLAGS, map, findings).into_iter().map(without_dashes).collect()
    }

    fn discarded(&self, name: &Text, value: &Text, forced: &str, level: Level) -> Option<Finding> {
        if value.trim_matches('"') == forced || value.has_hole() || forced.contains(HOLE) {
            return None;
        }
        let place = if level == Level::Pool(Os::Windows) { " on Windows" } else { "" };
        let why = format!("always passes `--{name}={forced}`{place}");
        let help = match name.as_str() {
            "cluster-dns" => "set `dnsServiceIP` instead",
            name if engine::SECURING.contains(&name) => {
                "remove it; only `enableSecureKubelet` changes it"
            }
            _ => "remove it",
        };
        let field = FlagSpec::find(name).and_then(|flag| flag.eventual_field());
        let finding =
            self.engine.ignores(&Text::meaning(format!("--{name}"), name.span()), &why).help(help);
        Some(field.into_iter().fold(finding, |finding, field| finding.field(field.path())))
    }

    fn unenforced(&self, name: &Text, level: Level) -> Option<Finding> {
        let field =
            FlagSpec::find(name)?.eventual_field().filter(|_| name.ends_with("-reserved"))?;
        if !engine::WITHOUT_QOS_CGROUPS.contains(self.version) || level == Level::Pool(Os::Windows)
        {
            return None;
        }
        let message = format!(
            "under acs-engine 0.12 and 0.13 `--{name}` is not enforced: they force `--cgroups-per-qos=false`, so pods can use what is reserved"
        );
        let help = "generate the cluster with acs-engine 0.14 or later";
        Some(RESERVATION_NOT_ENFORCED.at(name.span(), message).field(field.path()).help(help))
    }

    /// The engine takes the gates apart to add its own, and loses what it cannot read.
    fn rebuilt_gates(&self, value: &Text, findings: &mut Vec<Finding>) -> Text {
        let (stripped, releases) = engine::STRIPPED_GATE;
        let mut kept = Vec::new();
        for item in value.parts(',').map(|item| item.trimmed()).filter(|item| !item.is_empty()) {
            if item.matches('=').count() != 1 && !item.has_hole() {
                let finding =
                    self.engine.ignores(&item, "drops a gate that does not have exactly one `=`");
                let help = "write `Gate=true`, with commas between the gates";
                findings.push(finding.field("featureGates").help(help));
            } else if !releases.contains(self.version) || item.split('=').next() != Some(stripped) {
                kept.push(item);
            }
        }
        let rebuilt = joined(kept, &value.span());
        if rebuilt == *value { value.clone() } else { rebuilt }
    }
}
