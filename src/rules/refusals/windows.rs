//! Settings that Windows kubelets refuse or ignore.

use super::refuse::refuse;
use crate::finding::{Edit, Example, Finding, Fix, OsSet, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::{Field, OnWindows};
use crate::kubelet::{Config, Gate, Key, Notation, Origin, Target, flag, gate, key};
use crate::syntax::Text;
use crate::values::Releases;

pub static CGROUPS_ON_WINDOWS: Rule = Rule {
    name: "cgroups-on-windows",
    severity: Severity::Error,
    when: When::ALWAYS.on(OsSet::Windows).long_standing().logged(CGROUPS_ON_WINDOWS_LOGS),
    supersedes: &[],
    summary: "a Windows node has cgroupsPerQOS or enforceNodeAllocatable on, if only by default",
    explanation: "Windows has no cgroups, yet its kubelet has the Linux defaults, `true` and `[pods]`, so a Windows \
        node must turn both off. Up to 1.10 the kubelet starts with them on, and deleted pods stay in Terminating. \
        From 1.11 to 1.30 it refuses to start, and even `[none]` counts as on. From 1.31 it logs that it ignores them.",
    failing: Example::config("maxPods: 30\n").with_options("-k 1.30 --os windows"),
    passing: Example::config("maxPods: 30\ncgroupsPerQOS: false\nenforceNodeAllocatable: []\n")
        .with_options("-k 1.30 --os windows"),
};

const CGROUPS_ON_WINDOWS_LOGS: &[Symptom] = &[
    Symptom::exit("(--cgroups-per-qos) true is not supported on Windows").about("cgroupsPerQOS"),
    Symptom::exit("(--enforce-node-allocatable) {list..} is not supported on Windows")
        .about("enforceNodeAllocatable"),
];

pub static UNSUPPORTED_ON_OS: Rule = Rule {
    name: "unsupported-on-os",
    severity: Severity::Error,
    when: When::ALWAYS.logged(UNSUPPORTED_ON_OS_LOGS),
    supersedes: &[],
    summary: "a setting belongs to another operating system",
    explanation: "A Windows kubelet refuses `singleProcessOOMKill` and `userNamespaces` whatever their values, and \
        also `defaultPodSysctls`, `--exit-on-lock-contention` and, from 1.30, `LimitedSwap`. It ignores the other \
        settings of the Linux kernel. Without the `WindowsCPUAndMemoryAffinity` gate it refuses `reservedSystemCPUs`, \
        and runs no CPU, memory or topology manager. With it, the memory policy is `BestEffort`, which Linux refuses, \
        in place of `Static`. Give Windows nodes a config file of their own.",
    failing: Example::config(
        "cgroupsPerQOS: false\nenforceNodeAllocatable: []\nsingleProcessOOMKill: true\n",
    )
    .with_options("--os windows"),
    passing: Example::config("cgroupsPerQOS: false\nenforceNodeAllocatable: []\n")
        .with_options("--os windows"),
};

const UNSUPPORTED_ON_OS_LOGS: &[Symptom] = &[
    Symptom::exit("is not supported on Windows"),
    Symptom::exit("is not available on Windows").about("memoryManagerPolicy"),
    Symptom::exit("is not available for platform").about("memoryManagerPolicy"),
    Symptom::exit("is only supported on linux"),
    Symptom::exit("kubelet unsupported in this build").about("--exit-on-lock-contention"),
];

const REFUSING_RELEASES: Releases = Releases::between(11, 30);
pub(super) const AFFINITY_GATE: Gate = gate!("WindowsCPUAndMemoryAffinity");

const REMOVE: &str = "remove it from the settings of Windows nodes";

const MANAGER_POLICIES: [Key<Text>; 3] =
    [key!(CpuManagerPolicy), key!(MemoryManagerPolicy), key!(TopologyManagerPolicy)];

pub(super) fn refuses_any_enforcement(target: Target) -> bool {
    target.is_windows() && REFUSING_RELEASES.contains(target.version)
}

pub fn linux_settings(config: &Config) -> Vec<Finding> {
    if !config.target.is_windows() {
        return Vec::new();
    }
    let exits: Vec<_> = EXITS.iter().filter_map(|exit| exit(config)).collect();
    let others =
        Field::ALL.iter().filter(|field| !exits.iter().any(|exit| exit.0.field == Some(**field)));
    let fields = others.filter_map(|field| linux_field(config, *field));
    let policies = MANAGER_POLICIES.into_iter().filter_map(|key| idle_policy(config, key));
    let refusals = exits.iter().map(|&(origin, flaw, advice)| {
        refuse(config, &UNSUPPORTED_ON_OS, &[origin], format!("`{origin}` {flaw}")).help(advice)
    });
    refusals.chain(fields).chain(policies).collect()
}

/// A setting that passes validation and then stops a Windows kubelet, what is wrong, and what to do.
type Exit<'a> = (&'a Origin, &'static str, &'static str);

const EXITS: [for<'a> fn(&'a Config) -> Option<Exit<'a>>; 3] =
    [limited_swap, lock_contention, reserved_cpus];

fn limited_swap<'a>(config: &'a Config) -> Option<Exit<'a>> {
    let swap =
        config.get(key!(MemorySwapSwapBehavior)).filter(|swap| *swap.value == "LimitedSwap")?;
    (config.target.since(30) && config.is_on(gate!("NodeSwap"))).then_some((
        swap.origin,
        "is `LimitedSwap`, which needs Linux's cgroup v2",
        REMOVE,
    ))
}

fn lock_contention<'a>(config: &'a Config) -> Option<Exit<'a>> {
    config.filled(flag!("lock-file"))?;
    Some((config.switched(flag!("exit-on-lock-contention"), true)?, "is only for Linux", REMOVE))
}

/// Without the gate the kubelet reads no CPU topology, so no CPU in the list is one that it has.
fn reserved_cpus<'a>(config: &'a Config) -> Option<Exit<'a>> {
    config.switched(AFFINITY_GATE, false).filter(|_| config.target.since(25))?;
    Some((
        config.filled(key!(ReservedSystemCpus))?.origin,
        "needs the CPUs' topology, which Windows reads only with the `WindowsCPUAndMemoryAffinity` gate",
        "reserve an amount of `cpu` in `systemReserved` instead; the gate needs 1.32",
    ))
}

fn linux_field(config: &Config, field: Field) -> Option<Finding> {
    let setting = config.given(field).filter(|setting| setting.value.is_whole())?;
    let origin = &setting.origin;
    match field.spec().linux_only? {
        // Where the kubelet cannot tell an empty value from none, it has nothing to refuse.
        OnWindows::Refused
            if setting.value.is_zero() && !field.spec().keeps_zero(config.target.version) =>
        {
            None
        }
        OnWindows::Refused => {
            let fault = format!("`{origin}` is only for Linux");
            let removal = Edit::remove_lines(&origin.key.to(&origin.value));
            let finding = refuse(config, &UNSUPPORTED_ON_OS, &[origin], fault);
            Some(
                finding
                    .help("remove it: Windows refuses any value")
                    .fix(Fix::safe("remove it", [removal])),
            )
        }
        OnWindows::Ignored => (!setting.value.is_zero()).then(|| {
            let message = format!("`{origin}` is only for Linux, and has no effect on Windows");
            let finding = config.blame(&UNSUPPORTED_ON_OS, &[origin], message);
            finding.severity(Severity::Info).help(REMOVE)
        }),
    }
}

/// One of the two settings, found to be on.
struct Offender<'a> {
    origin: &'a Origin,
    /// "`cgroupsPerQOS` is true".
    statement: String,
    /// The whole setting, turned off.
    correction: &'static str,
    /// Its value alone, turned off.
    off: String,
}

pub fn cgroups(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    let offenders: Vec<_> =
        [qos_cgroups(config), enforcement(config)].into_iter().flatten().collect();
    let (written, defaulted): (Vec<_>, Vec<_>) =
        offenders.iter().partition(|offender| offender.origin.is_users());
    for offender in written {
        let fix = if refuses_any_enforcement(config.target) { Fix::safe } else { Fix::changing };
        // Turning `cgroupsPerQOS` off alone would make a later kubelet refuse the list.
        let fix = fix("turn it off", [offender.origin.rewrite(&offender.off)])
            .filter(|fix| fix.safe || defaulted.is_empty());
        findings.push(cgroup_finding(config, &[offender]).label("not on Windows").fix(fix));
    }
    if !defaulted.is_empty() {
        findings.push(cgroup_finding(config, &defaulted));
    }
    findings
}

fn qos_cgroups<'a>(config: &'a Config) -> Option<Offender<'a>> {
    let origin = config.switched(key!(CgroupsPerQos), true)?;
    let is_flag = origin.flag.is_some() || !config.has_config_file();
    let correction = if is_flag { "--cgroups-per-qos=false" } else { "cgroupsPerQOS: false" };
    Some(Offender {
        origin,
        statement: config.state(origin, true),
        correction,
        off: "false".into(),
    })
}

fn enforcement<'a>(config: &'a Config) -> Option<Offender<'a>> {
    let list = config.get(key!(EnforceNodeAllocatable))?;
    let is_on = if refuses_any_enforcement(config.target) {
        !list.items.is_empty()
    } else {
        // With `cgroupsPerQOS` off, the list is refused on any OS, and reported as such.
        list.items.iter().any(|item| item.text != "none")
            && config.switched(key!(CgroupsPerQos), false).is_none()
    };
    is_on.then(|| Offender {
        origin: list.origin,
        statement: config.state(
            list.origin,
            format!("`{}`", Notation::Yaml.list(list.items.iter().map(|item| item.text.as_str()))),
        ),
        correction: no_enforcement(config, list.origin),
        off: list.origin.notation.list([""; 0]),
    })
}

fn cgroup_finding(config: &Config, offenders: &[&Offender]) -> Finding {
    let origins: Vec<_> = offenders.iter().map(|offender| offender.origin).collect();
    let statements: Vec<_> = offenders.iter().map(|offender| offender.statement.as_str()).collect();
    let corrections: Vec<_> = offenders.iter().map(|offender| offender.correction).collect();
    let fault = format!("{}, but Windows has no cgroups", statements.join(" and "));
    let advice = format!("write `{}`", corrections.join("` and `"));
    if refuses_any_enforcement(config.target) {
        let list = config.get(key!(EnforceNodeAllocatable));
        let is_none = list.is_some_and(|list| {
            matches!(&list.items[..], [only] if only.text == "none")
                && origins.iter().any(|origin| origin.field == list.origin.field)
        });
        let note = if is_none { "; before 1.31 even `none` counts as a value" } else { "" };
        return refuse(config, &CGROUPS_ON_WINDOWS, &origins, fault).help(advice + note);
    }
    let outcome = if config.target.version < REFUSING_RELEASES.first {
        "deleted pods stay in Terminating"
    } else {
        "the kubelet logs a warning and enforces nothing"
    };
    config
        .blame(&CGROUPS_ON_WINDOWS, &origins, format!("{fault}, so {outcome}"))
        .severity(Severity::Warning)
        .help(advice)
}

fn idle_policy(config: &Config, field: Key<Text>) -> Option<Finding> {
    let policy =
        config.choice(field).filter(|policy| !policy.value.eq_ignore_ascii_case("none"))?;
    config.get(AFFINITY_GATE).filter(|gate| !gate.value)?;
    let message = format!(
        "{}, but the Windows kubelet ignores it",
        config.state(policy.origin, format!("`{}`", policy.value))
    );
    let finding =
        config.blame(&UNSUPPORTED_ON_OS, &[policy.origin], message).severity(Severity::Warning);
    Some(finding.help(format!(
        "remove it; from 1.32 the `{AFFINITY_GATE}` feature gate turns the managers on"
    )))
}

/// The empty `enforceNodeAllocatable`, as it would be written beside `neighbour`.
pub(super) fn no_enforcement(config: &Config, neighbour: &Origin) -> &'static str {
    if neighbour.flag.is_some() || !config.has_config_file() {
        "--enforce-node-allocatable=\"\""
    } else {
        "enforceNodeAllocatable: []"
    }
}
