//! The keys that eksctl rejects, by the kind of group and its family.

use super::{EKSCTL, EXTRA_CONFIG, Group, MAX_PODS, OVERRIDE};
use crate::finding::{Finding, nearest};
use crate::sources::eks::family::Family;
use crate::sources::installer::except;
use crate::syntax::{Entry, Value};

/// The group without the keys that are rejected. Those are reported.
pub(super) fn accepted(group: &Group, findings: &mut Vec<Finding>) -> Value {
    without(&group.value, |entry| advice(group, entry), findings)
}

/// The same for `bottlerocket.settings.kubernetes`.
pub(super) fn accepted_settings(
    group: &Group,
    settings: &Value,
    findings: &mut Vec<Finding>,
) -> Value {
    let advice = |entry: &Entry| match (entry.key.as_str(), group.is_managed) {
        ("node-labels", _) => Some("use the group's `labels`"),
        ("node-taints", _) => Some("use the group's `taints`"),
        ("max-pods", false) => Some("use the group's `maxPodsPerNode`"),
        ("cluster-dns-ip", false) => {
            group.entry("clusterDNS").map(|_| "remove it, or the group's `clusterDNS`")
        }
        ("api-server" | "cluster-certificate" | "cluster-dns-ip" | "cluster-name", true) => {
            Some("remove it: EKS sets it for a managed group")
        }
        _ => None,
    };
    without(settings, advice, findings)
}

fn without(
    map: &Value,
    advice: impl Fn(&Entry) -> Option<&'static str>,
    findings: &mut Vec<Finding>,
) -> Value {
    let refusal = |entry| advice(entry).map(|help| EKSCTL.refuses(entry).help(help).fix(None));
    findings.extend(map.entries().iter().filter_map(refusal));
    except(map, |entry| advice(entry).is_some())
}

/// What to do about a key, if it is rejected.
fn advice(group: &Group, Entry { key, value, .. }: &Entry) -> Option<&'static str> {
    let (family, is_managed) = (group.family, group.is_managed);
    let has = |key| group.entry(key).is_some();
    let is_script = value.as_text().is_some_and(|text| {
        let mut lines = text.lines().map(str::trim_start);
        !text.contains("apiVersion")
            && lines.any(|line| line.starts_with("#!") || line.contains("/etc/eks/bootstrap.sh"))
    });
    Some(match key.as_str() {
        _ if value.is_null() || key.has_hole() => return None,
        MAX_PODS | OVERRIDE if !has(key) => return None,
        MAX_PODS | OVERRIDE if is_managed && has("launchTemplate") => {
            "set it in the user data of the `launchTemplate`"
        }
        MAX_PODS if is_managed && has("ami") => {
            "a managed group with its own `ami` sets the limit in its user data"
        }
        OVERRIDE => match family {
            Family::Bottlerocket => "use `bottlerocket.settings.kubernetes`",
            Family::Windows if is_managed => "remove it: a managed Windows group cannot have it",
            Family::Al2023 if is_script => {
                "on Amazon Linux 2023 it must be a NodeConfig, and not a script"
            }
            Family::Al2 | Family::Ubuntu if is_managed && !has("ami") => {
                "a managed group can have it only with its own `ami`"
            }
            _ => return None,
        },
        _ if nearest(key, [EXTRA_CONFIG]).is_none() => return None,
        _ if !key.eq_ignore_ascii_case(EXTRA_CONFIG) => "write `kubeletExtraConfig`",
        _ if is_managed => {
            "only `nodeGroups` have it; put a NodeConfig in `overrideBootstrapCommand`"
        }
        _ if matches!(family, Family::Bottlerocket | Family::Windows) => {
            "remove it: Windows and Bottlerocket groups cannot have it"
        }
        _ => return None,
    })
}
