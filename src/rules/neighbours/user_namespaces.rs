//! The IDs that the machine gives the kubelet for its pods' user namespaces.

use super::files::UNIT;
use crate::finding::{Example, Finding, Needs, OsSet, Rule, Severity, Symptom, When};
use crate::kubelet::{Config, IdRange, SavedMapping, SubordinateIds, gate, key};

const USER: (&str, &str) = ("etc/passwd", "kubelet:x:990:990::/:/usr/sbin/nologin\n");
const ENOUGH: &str = "kubelet:65536:7208960\n";
const TOO_FEW: &str = "kubelet:65536:65536\n";

pub static UNUSABLE_ID_RANGE: Rule = Rule {
    name: "unusable-id-range",
    severity: Severity::Error,
    when: When::ALWAYS.on(OsSet::Linux).since(30).needs(Needs::Root).logged(UNUSABLE_ID_RANGE_LOGS),
    supersedes: &[],
    summary: "the kubelet cannot use the IDs that the machine gives it for user namespaces",
    explanation: "`UserNamespacesSupport` is on from 1.33, whether or not a pod uses it. If the machine has a user \
        named `kubelet`, the kubelet then runs `getsubids`, and exits unless that gives one range, the same in \
        `/etc/subuid` and `/etc/subgid`. Its start and length must be multiples of the IDs of one pod, 65536 by \
        default, and it must hold `maxPods` pods and every pod that already has IDs.",
    failing: Example::config("")
        .with_files(&[UNIT, USER, ("etc/subuid", TOO_FEW), ("etc/subgid", TOO_FEW)])
        .with_options("--root ."),
    passing: Example::config("")
        .with_files(&[UNIT, USER, ("etc/subuid", ENOUGH), ("etc/subgid", ENOUGH)])
        .with_options("--root ."),
};

const INSTALL: &str =
    "install `getsubids` (the package uidmap or shadow-utils-subid), or rename the user";
const ONE_RANGE: &str = "give `kubelet` one line, the same in /etc/subuid and /etc/subgid, that \
    starts at a multiple of 65536 and has 65536 IDs for each of `maxPods`";
const REMOVE_PODS: &str = "put the earlier range in /etc/subuid and `idsPerPod` back, drain the node, \
    and then change them";

const UNUSABLE_ID_RANGE_LOGS: &[Symptom] = &[
    Symptom::exit("kubelet mappings: exec: \"getsubids\"")
        .means("the machine has a user `kubelet` and no `getsubids`")
        .help(INSTALL),
    Symptom::exit("kubelet mappings: ")
        .means("`getsubids` gives the user `kubelet` no single range of subordinate IDs")
        .help(ONE_RANGE),
    Symptom::exit("kubelet user assigned IDs are not enough")
        .about("maxPods userNamespaces.idsPerPod")
        .means("the subordinate IDs for user namespaces are too few for `maxPods` pods")
        .help("lower `maxPods` or `idsPerPod`, or widen the range in /etc/subuid and /etc/subgid"),
    Symptom::exit("kubelet user assigned ID")
        .about("userNamespaces.idsPerPod")
        .means("the kubelet's subordinate IDs do not start and end at multiples of a pod's")
        .help(ONE_RANGE),
    Symptom::exit("record pod mappings: ")
        .about("userNamespaces.idsPerPod")
        .means("a pod's saved user namespace mapping does not fit the kubelet's subordinate IDs")
        .help(REMOVE_PODS),
];

const USUAL_IDS_PER_POD: i64 = 1 << 16;

pub fn check(config: &Config) -> Option<Finding> {
    let host = config.node.facts.host.as_ref()?;
    let gate = config.switched(gate!("UserNamespacesSupport"), true)?;
    let per_pod = match config.given(key!(UserNamespacesIdsPerPod)) {
        // A real 1.34 starts as if it were not set.
        Some(_) if config.target.before(35) => return None,
        Some(_) => config.get(key!(UserNamespacesIdsPerPod)).filter(|ids| ids.value > 0)?.value,
        None => Some(USUAL_IDS_PER_POD).filter(|_| !config.is_partial())?,
    };
    let exits = |fault: String, help: &str| {
        let message = format!("{fault}, so the kubelet exits");
        let mut finding = config.blame(&UNUSABLE_ID_RANGE, &[gate], message).help(help);
        // The machine is at fault, and no gate is missing from the config.
        finding.label = finding.label.map(|_| "user namespaces are on by default".into());
        match &host.subordinate_ids {
            Some(SubordinateIds::Range(range)) => {
                finding.related(range.span.clone(), "its subordinate IDs")
            }
            _ => finding,
        }
    };
    let range = match &host.subordinate_ids {
        Some(SubordinateIds::NoProgram) => {
            return Some(exits(
                "the machine has a user `kubelet` and no `getsubids`".into(),
                INSTALL,
            ));
        }
        Some(SubordinateIds::NoSingleRange) => {
            let fault = "/etc/subuid and /etc/subgid do not give the user `kubelet` one range of subordinate IDs";
            return Some(exits(fault.into(), ONE_RANGE));
        }
        Some(SubordinateIds::Range(range)) => Some(range),
        None => None,
    };
    let of_range = range.and_then(|range| fault_of_range(range.value, per_pod, config));
    let mut of_pods = host.saved_mappings.iter();
    match of_range {
        Some(fault) => Some(exits(fault, ONE_RANGE)),
        None => of_pods
            .find_map(|saved| fault_of_pod(saved, range.map(|range| range.value), per_pod))
            .map(|(fault, help)| exits(fault, help)),
    }
}

fn fault_of_range(
    IdRange { first, count }: IdRange,
    per_pod: i64,
    config: &Config,
) -> Option<String> {
    if first < per_pod || first % per_pod != 0 || count % per_pod != 0 {
        return Some(format!(
            "the user `kubelet` has {count} subordinate IDs from {first}, and both must be multiples of {per_pod}"
        ));
    }
    let pods = config.get(key!(MaxPods)).filter(|pods| count / per_pod < pods.value)?;
    let most = config.state(pods.origin, pods.value);
    Some(format!("{most}, and the user `kubelet` has subordinate IDs for {}", count / per_pod))
}

fn fault_of_pod(
    saved: &SavedMapping,
    range: Option<IdRange>,
    per_pod: i64,
) -> Option<(String, &'static str)> {
    let path = &saved.path;
    let Some(IdRange { first, count }) = saved.ids else {
        return Some((
            format!("the saved mapping `{path}` is damaged"),
            "drain the node, and delete that file",
        ));
    };
    let fault = if count != per_pod {
        format!("the mapping in `{path}` has {count} IDs, and a pod now gets {per_pod}")
    } else {
        range.filter(|range| !(range.first..range.first + range.count).contains(&first))?;
        format!("the mapping in `{path}` starts at {first}, outside the kubelet's subordinate IDs")
    };
    Some((fault, REMOVE_PODS))
}
