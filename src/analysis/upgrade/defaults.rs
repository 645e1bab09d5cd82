//! The values that change in an upgrade although the files do not, and what that means for the node.

use serde_json::{Value, json};

use crate::analysis::meaning::Meaning;
use crate::analysis::setting::{SettingPath, has_field, has_keys, keys_of};
use crate::analysis::{default_node, effective};
use crate::finding::Finding;
use crate::kubelet::catalog::{Field, GateSpec};
use crate::kubelet::{self, Config, Document, Layer, Origin};
use crate::rules::run::DEFAULT_CHANGES;

pub fn changed_values(before: &Config, after: &Config) -> Vec<Finding> {
    Field::ALL.iter().filter_map(|&field| changed_value(field, before, after)).collect()
}

fn changed_value(field: Field, before: &Config, after: &Config) -> Option<Finding> {
    let (from, to) = (before.target.version, after.target.version);
    let (old, new) = (&before.setting(field)?.value, &after.setting(field)?.value);
    // The endpoint's old defaults are none to keep: dockershim, or nothing.
    if old.is_evidently(new)
        || field == Field::ContainerRuntimeEndpoint
        || field == Field::FailCgroupV1 && after.target.is_windows()
        || field.spec().type_in(from) != field.spec().type_in(to)
        || !(old.is_whole() && new.is_whole())
        || !(has_field(before, field) && has_field(after, field))
    {
        return None;
    }
    let (was, will_be) = (effective::json(before, field)?, effective::json(after, field)?);
    if Meaning::of(field, to, &was) == Meaning::of(field, to, &will_be) {
        return None;
    }
    let whole = SettingPath::Field(field, None);
    let advice = way_back(field, &was, before, after).map(|value| {
        format!("to keep the old value, set `{}` to {}", field.path(), whole.masked(&value))
    });
    let (was, will_be, path) = (whole.masked(&was), whole.masked(&will_be), field.path());
    let effect = effect(field, &was, &will_be);
    let change = describe_change(&was, &will_be)
        + &effect.map(|effect| format!(", so {effect}")).unwrap_or_default();
    let origins = origins(field, before, after);
    let finding = match origins.iter().find(|origin| origin.is_users()) {
        Some(origin) => {
            let within =
                if origin.alias.is_some() { format!("in `{path}`, ") } else { String::new() };
            DEFAULT_CHANGES
                .at(origin.span(), format!("`{origin}` is read differently: {within}{change}"))
        }
        None => {
            let is_installers = origins.iter().any(|origin| origin.layer == Layer::Installer);
            let installer = after.node.installer.filter(|_| is_installers);
            let whose = installer.map_or("the".into(), |name| format!("{name}'s"));
            let message = format!("{whose} default of `{path}` changes: {change}");
            after.blame_absence(&DEFAULT_CHANGES, &after.setting(field)?.origin, message)
        }
    };
    Some(Finding { help: advice, ..finding.field(path) })
}

/// What to write so that the later release behaves as before. The old value will not always do: a
/// zero may stand for "unset", and a map may be merged with the installer's.
fn way_back(field: Field, was: &Value, before: &Config, after: &Config) -> Option<Value> {
    let paths = match has_keys(field) {
        true => keys_of(field, &[before, after]),
        false => vec![SettingPath::Field(field, None)],
    };
    let value = match field {
        Field::ImagePullCredentialsVerificationPolicy if *was == "" => {
            return Some("NeverVerify".into());
        }
        Field::FeatureGates => old_gates(&paths, before, after)?,
        _ => was.clone(),
    };
    let written = field.path().rsplit('.').fold(value.clone(), |inner, key| json!({key: inner}));
    // Of what the node has, only an installer's map outlasts a value that is written.
    let is_merged = has_keys(field) && after.node.installer.is_some();
    let mut node = if is_merged { after.node } else { default_node() }.clone();
    node.documents.push(Document::supplied("the advice", &written.to_string()));
    let config = kubelet::resolve(&node, after.target, after.size, &mut Vec::new());
    let is_kept =
        |path: &SettingPath| path.observe(&config).meaning == path.observe(before).meaning;
    paths.iter().all(is_kept).then_some(value)
}

/// Each gate that changes, as it was. None if the later release refuses that.
fn old_gates(paths: &[SettingPath], before: &Config, after: &Config) -> Option<Value> {
    let changed =
        paths.iter().filter(|path| path.observe(before).meaning != path.observe(after).meaning);
    let gate = |path: &SettingPath| {
        let SettingPath::Field(_, Some(name)) = path else { return None };
        GateSpec::find(name)?.state_in(after.target.release()).filter(|state| !state.locked)?;
        Some((name.clone(), Value::Bool(path.observe(before).value.as_bool()?)))
    };
    let gates: serde_json::Map<_, _> = changed.map(gate).collect::<Option<_>>()?;
    (!gates.is_empty()).then_some(Value::Object(gates))
}

/// Where the values come from. An installer has a variable or a default for each key of a map.
fn origins(field: Field, before: &Config, after: &Config) -> Vec<Origin> {
    let keys = if has_keys(field) { keys_of(field, &[before, after]) } else { Vec::new() };
    let sides = keys.iter().map(|path| [path.observe(before), path.observe(after)]);
    let changed = sides.filter(|[old, new]| new.meaning != old.meaning).flatten();
    let of_keys: Vec<_> = changed
        .filter(|observed| !observed.value.is_null())
        .filter_map(|setting| setting.origin)
        .collect();
    if of_keys.iter().any(|origin| origin.alias.is_some() || origin.layer == Layer::Installer) {
        return of_keys;
    }
    [after, before]
        .iter()
        .filter_map(|config| Some(config.setting(field)?.origin.clone()))
        .collect()
}

/// As it reads after "so".
fn effect(field: Field, was: &Value, will_be: &Value) -> Option<&'static str> {
    let grows = will_be.as_f64() > was.as_f64();
    Some(match field {
        Field::FailCgroupV1 if *will_be == true => {
            "the kubelet refuses to start on a host with cgroup v1, where `stat -fc %T /sys/fs/cgroup` prints `tmpfs`"
        }
        Field::KubeApiQps | Field::KubeApiBurst if grows => {
            "pods start sooner in a burst, and the API server gets more requests"
        }
        Field::EventRecordQps | Field::EventBurst if grows => {
            "fewer events are dropped, and more are stored in etcd"
        }
        Field::EvictionHard if *will_be == json!({}) => {
            "no pod is evicted before the node runs out of memory or disk"
        }
        Field::EvictionHard => "pods are evicted at other levels",
        Field::KubeReserved | Field::SystemReserved => "the node has another amount left for pods",
        Field::MemoryThrottlingFactor => {
            "containers are throttled at another share of their memory, if the gate `MemoryQoS` is on"
        }
        Field::NodeStatusReportFrequency => {
            "an unchanged node status is posted at another interval"
        }
        Field::CgroupDriver => "the container runtime must use the same driver, or no pod starts",
        Field::ShutdownGracePeriod | Field::ShutdownGracePeriodCriticalPods if *was == "0s" => {
            "a shutdown waits for pods to stop"
        }
        Field::KubeReservedCgroup | Field::SystemReservedCgroup if *was == "" => {
            "`reservedSystemCPUs` can no longer be used beside it"
        }
        _ => return None,
    })
}

/// For a map, only the keys that differ.
fn describe_change(was: &Value, will_be: &Value) -> String {
    let (Some(old), Some(new)) = (was.as_object(), will_be.as_object()) else {
        return format!("{was} becomes {will_be}");
    };
    let changed = old.iter().filter_map(|(key, value)| match new.get(key) {
        None => Some(format!("`{key}` goes")),
        Some(later) => (later != value).then(|| format!("`{key}` becomes {later}")),
    });
    let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
    changed
        .chain(added.map(|(key, value)| format!("`{key}` is added with {value}")))
        .collect::<Vec<_>>()
        .join(", ")
}
