//! The API model of acs-engine and aks-engine.

mod engine;
mod flags;

use super::installer::{self, entry_in_any_case as entry};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::config::anchor;
use crate::artifacts::{Format, Selected, Selector, declares};
use crate::facts;
use crate::finding::{Example, Finding, OsSet, Rule, Severity, When};
use crate::kubelet::{Arg, Node, Os, Stated};
use crate::syntax::{Text, Value};
use crate::values::Version;
pub(super) use engine::{ACS_ENGINE, AKS_ENGINE};
use flags::{Level, Model, SETTINGS};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &["rchestratorProfile\"", "ubeletConfig\""],
    selects: &[Selector::Format(Format::Data)],
    owns: |text| text.contains("rchestratorProfile\"") && declares(text, "vlabs"),
    read: Read::EachFile(read),
};

/// A model with a version, the cluster's `kubeletConfig` and one pool.
macro_rules! example {
    ($version:literal, $flags:literal, $pool:literal) => {
        Example::files(&[(
            "kubernetes.json",
            concat!(
                "{\n  \"apiVersion\": \"vlabs\",\n  \"properties\": {\n    \"orchestratorProfile\": {\n      \"orchestratorRelease\": \"",
                $version,
                "\",\n      \"kubernetesConfig\": {\"kubeletConfig\": {",
                $flags,
                "}}\n    },\n    \"agentPoolProfiles\": [{\"name\": \"agents\"",
                $pool,
                "}]\n  }\n}\n"
            ),
        )])
        .with_options(concat!("-k ", $version))
    };
}

pub static RESERVATION_NOT_ENFORCED: Rule = Rule {
    name: "reservation-not-enforced-by-engine",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "acs-engine may have turned off the cgroups that enforce a reservation",
    explanation: "acs-engine 0.12.0 to 0.13.1 force `--cgroups-per-qos=false` and an empty \
        `--enforce-node-allocatable`. The scheduler counts a reservation, but nothing keeps pods from using it, and \
        the node can run out of memory. A model does not name its engine; those releases install Kubernetes 1.9 and older.",
    failing: example!("1.8", r#""--system-reserved": "memory=1Gi""#, ""),
    passing: example!("1.10", r#""--system-reserved": "memory=1Gi""#, ""),
};

pub static WINDOWS_POOL_WITH_LINUX_FLAGS: Rule = Rule {
    name: "windows-pool-with-linux-flags",
    severity: Severity::Warning,
    when: When::ALWAYS.on(OsSet::Windows),
    supersedes: &[],
    summary: "acs-engine gives a Windows pool the Linux flags",
    explanation: "acs-engine gives its Windows flags only to a pool that has no `kubernetesConfig`. A pool that has \
        one inherits `--cgroups-per-qos=true`: up to 1.10 its deleted pods stay in Terminating, and from 1.11 its \
        kubelet exits. Remove the pool's `kubernetesConfig`, or set the Windows flags in it.",
    failing: example!("1.11", "", r#", "osType": "Windows", "kubernetesConfig": {}"#),
    passing: example!("1.11", "", r#", "osType": "Windows""#),
};

/// The engines match a model's keys without regard to case.
fn get<'a>(map: &'a Value, key: &str) -> Option<&'a Value> {
    entry(map, key).map(|entry| &entry.value).filter(|value| !value.is_null())
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    for document in
        selected.iter().flat_map(|selected| selected.artifact.parsed().documents.clone())
    {
        let properties = get(get(&document, "apiModel").unwrap_or(&document), "properties");
        let orchestrator = properties.and_then(|all| get(all, "orchestratorProfile"));
        if let Some((properties, orchestrator)) = properties.zip(orchestrator) {
            read_model(properties, orchestrator, context, found);
        } else if get(&document, SETTINGS).and(get(&document, "name")).is_some() {
            // The input of `addpool`, whose cluster is elsewhere.
            let (model, os) = (model_of(None, None, &document, context), os_of(&document));
            let mut node = model.engine.partial_node(pool_name(&document), anchor(&document));
            let own = model.written(&document, level_of(&os), &mut node.findings);
            found.nodes.push(Node { os, args: installer::split_at_spaces(own), ..node });
        }
    }
}

fn model_of<'a>(
    stated: Option<&Stated<Version>>,
    settings: Option<&'a Value>,
    place: &Value,
    context: &Context,
) -> Model<'a> {
    let version =
        context.version_of(stated, &place.span, AKS_ENGINE.name).unwrap_or(engine::NEWEST);
    let engine = if engine::BY_ACS_ENGINE.contains(version) { ACS_ENGINE } else { AKS_ENGINE };
    Model { engine, version, settings }
}

fn read_model(properties: &Value, orchestrator: &Value, context: &Context, found: &mut Found) {
    let kind = get(orchestrator, "orchestratorType").and_then(Value::known);
    if kind.is_some_and(|kind| !kind.is_empty() && !kind.eq_ignore_ascii_case("Kubernetes")) {
        return;
    }
    let stated = ["orchestratorVersion", "orchestratorRelease"]
        .iter()
        .find_map(|key| facts::version(get(orchestrator, key)?));
    let model = model_of(stated.as_ref(), get(orchestrator, SETTINGS), properties, context);
    let cluster = model.written(orchestrator, Level::Cluster, &mut found.findings);
    let master = get(properties, "masterProfile");
    let pools = get(properties, "agentPoolProfiles").map_or(&[][..], Value::items);
    let node_of = |(name, profile, is_pool): (&str, &Value, bool)| {
        let mut node = model.engine.node(name, anchor(profile));
        (node.version, node.os) = (stated.clone(), os_of(profile));

        let level = if is_pool { level_of(&node.os) } else { Level::Master };
        let own = model.written(profile, level, &mut node.findings);
        if level == Level::Pool(Os::Windows) && engine::BY_ACS_ENGINE.contains(model.version) {
            node.findings.extend(linux_flags_on_windows(profile, &own));
        }
        node.args = model.command_line(profile, level, own, &cluster);
        node
    };
    let master = master.or(pools.is_empty().then_some(properties));
    let profiles = master.map(|master| ("master", master, false)).into_iter();
    let profiles = profiles.chain(pools.iter().map(|pool| (pool_name(pool), pool, true)));
    found.nodes.extend(installer::within_limit(profiles.map(node_of), context));
}

fn pool_name(pool: &Value) -> &str {
    get(pool, "name")
        .and_then(Value::known)
        .filter(|name| !name.is_empty())
        .map_or("pool", Text::as_str)
}

fn os_of(profile: &Value) -> Option<Stated<Os>> {
    let name = get(profile, "osType")?.as_text()?;
    let value = [Os::Linux, Os::Windows].into_iter().find(|os| name == os.name())?;
    Some(Stated { value, span: name.span() })
}

fn level_of(os: &Option<Stated<Os>>) -> Level {
    Level::Pool(os.as_ref().map_or(Os::Linux, |os| os.value))
}

fn linux_flags_on_windows(pool: &Value, own: &[Arg]) -> Option<Finding> {
    let key = &entry(pool, SETTINGS).filter(|entry| !entry.value.is_null())?.key;
    let sets = |flag: &str| own.iter().any(|arg| installer::flag_name(arg) == Some(flag));
    let message = "acs-engine gives the Linux flags to a Windows pool that has its own `kubernetesConfig`, \
        and a Windows kubelet does not work with `--cgroups-per-qos=true`";
    let help = r#"set `"--cgroups-per-qos": "false"` and `"--enforce-node-allocatable": "\"\"\"\""` in its `kubeletConfig`"#;
    let finding =
        WINDOWS_POOL_WITH_LINUX_FLAGS.at(key.span(), message).field("cgroupsPerQOS").help(help);
    (!sets("cgroups-per-qos") || !sets("enforce-node-allocatable")).then_some(finding)
}
