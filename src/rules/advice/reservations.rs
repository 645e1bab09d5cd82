//! Reservations that protect nothing, or are enforced where they cannot be.

use super::chosen::{about_entry, chosen, entries};
use crate::finding::{Example, Finding, OsSet, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Config, Item, Key, Known, List, Map, Origin, Pair, key};
use crate::rules::refusals::cgroups::{asks_runtime, below_mount};
use crate::syntax::Text;
use crate::values::{CpuSet, Quantity};

pub static UNENFORCED_RESERVATION: Rule = Rule {
    name: "unenforced-reservation",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.on(OsSet::Linux),
    supersedes: &[],
    summary: "resources are reserved, but nothing keeps pods out of them",
    explanation: "A reservation lowers what the scheduler places on the node. What holds running pods to the rest is a \
        limit on their common cgroup, which needs `cgroupsPerQOS`, and `pods` in `enforceNodeAllocatable`. With \
        `cgroupsPerQOS` off, a pod that outgrows its request can starve the system, and old kubelets report \
        `FailedNodeAllocatableEnforcement` every minute. Leaving out `pods`, or naming a reserved cgroup that is never \
        enforced, is an info.",
    failing: Example::config(
        "cgroupsPerQOS: false\nenforceNodeAllocatable: []\nsystemReserved: {memory: 1Gi}\n",
    ),
    passing: Example::config("systemReserved: {memory: 1Gi}\n"),
};

pub static NOTHING_TO_ENFORCE: Rule = Rule {
    name: "nothing-to-enforce",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.on(OsSet::Linux),
    supersedes: &[],
    summary: "a reservation is enforced, but is empty",
    explanation: "Enforcing `system-reserved` or `kube-reserved` turns its amounts into limits on a cgroup. With no \
        amounts the kubelet starts, and then fails to start its container manager once the runtime is ready.",
    failing: Example::config(
        "systemReservedCgroup: /system.slice\nenforceNodeAllocatable: [pods, system-reserved]\n",
    ),
    passing: Example::config(
        "systemReservedCgroup: /system.slice\nenforceNodeAllocatable: [pods, system-reserved]\n\
         systemReserved: {memory: 2Gi}\n",
    ),
};

pub static UNUSABLE_RESERVED_CGROUP: Rule = Rule {
    name: "unusable-reserved-cgroup",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.on(OsSet::Linux).logged(UNUSABLE_RESERVED_CGROUP_LOGS),
    supersedes: &[],
    summary: "a reservation is enforced on a cgroup that cannot take it",
    explanation: "The systemd driver keeps only the last part of the path, and reads it as a slice: \
        `/system.slice/kubelet.service` becomes `/kubelet.service.slice`, and `a-b` becomes `/a.slice/a-b.slice`. When \
        the runtime is ready and that cgroup is not there, the kubelet exits. Put the daemons in a slice, and name it. \
        The cgroupfs driver takes the whole path, so there it must not start with `/sys/fs/cgroup`. \
        The two reservations also need a cgroup each, or the second limit replaces the first.",
    failing: Example::config(
        "cgroupDriver: systemd\nkubeReserved: {memory: 1Gi}\nenforceNodeAllocatable: [pods, kube-reserved]\n\
         kubeReservedCgroup: /system.slice/kubelet.service\n",
    ),
    passing: Example::config(
        "cgroupDriver: systemd\nkubeReserved: {memory: 1Gi}\nenforceNodeAllocatable: [pods, kube-reserved]\n\
         kubeReservedCgroup: /runtime.slice\n",
    ),
};

const UNUSABLE_RESERVED_CGROUP_LOGS: &[Symptom] = &[
    Symptom::exit("Failed to enforce Kube Reserved Cgroup Limits on {name}")
        .about("kubeReservedCgroup")
        .means("the cgroup `{name}` does not exist or lacks a controller")
        .help(
            "create it before the kubelet starts, with the controllers cpuset, cpu, \
             memory, hugetlb and pids, or take it out of `enforceNodeAllocatable`",
        ),
    Symptom::exit("Failed to enforce System Reserved Cgroup Limits on {name}")
        .about("systemReservedCgroup")
        .means("the cgroup `{name}` does not exist or lacks a controller")
        .help(
            "create it before the kubelet starts, with the controllers cpuset, cpu, \
             memory, hugetlb and pids, or take it out of `enforceNodeAllocatable`",
        ),
];

pub static CAPPED_DAEMONS: Rule = Rule {
    name: "capped-daemons",
    severity: Severity::Info,
    when: When::UNLESS_REFUSED.on(OsSet::Linux),
    supersedes: &[],
    summary: "an enforced reservation holds the node's daemons to little memory",
    explanation: "Enforcement makes the reserved memory a hard limit on the daemons' cgroup, page cache included. Below \
        512Mi, the kernel is likely to kill the likes of sshd or the container runtime. Measure them before enforcing, \
        or from 1.32 enforce only CPU, with the `-compressible` form.",
    failing: Example::config(
        "systemReservedCgroup: /system.slice\nenforceNodeAllocatable: [pods, system-reserved]\n\
         systemReserved: {memory: 200Mi}\n",
    ),
    passing: Example::config("systemReserved: {memory: 200Mi}\n"),
};

pub static OVERWRITTEN_CPU_RESERVATION: Rule = Rule {
    name: "overwritten-cpu-reservation",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.since(17),
    supersedes: &[],
    summary: "reservedSystemCPUs discards the CPU amounts of kubeReserved and systemReserved",
    explanation: "With a list of reserved CPUs, the kubelet reserves exactly that many, whatever the two maps say. It is \
        an info if the amounts add up to the same.",
    failing: Example::config("reservedSystemCPUs: \"0\"\nkubeReserved: {cpu: 1500m}\n"),
    passing: Example::config("reservedSystemCPUs: 0-1\n"),
};

pub static SHARED_RESERVED_CPUS: Rule = Rule {
    name: "shared-reserved-cpus",
    severity: Severity::Info,
    when: When::UNLESS_REFUSED.on(OsSet::Linux).since(17),
    supersedes: &[],
    summary: "reservedSystemCPUs keeps no pod off those CPUs without the static CPU policy",
    explanation: "Without the CPU manager the list only lowers the allocatable CPU by its length. The `static` policy \
        keeps exclusive CPUs off the list, and its `strict-cpu-reservation` option keeps all pods off it.",
    failing: Example::config("reservedSystemCPUs: 0-1\n"),
    passing: Example::config("reservedSystemCPUs: 0-1\ncpuManagerPolicy: static\n"),
};

const LITTLE_MEMORY: Quantity = Quantity::whole(512 << 20);

struct Reservation {
    /// As `enforceNodeAllocatable` names it.
    name: &'static str,
    amounts: Key<Map>,
    cgroup: Key<Text>,
}

const RESERVATIONS: [Reservation; 2] = [
    Reservation {
        name: "system-reserved",
        amounts: key!(SystemReserved),
        cgroup: key!(SystemReservedCgroup),
    },
    Reservation {
        name: "kube-reserved",
        amounts: key!(KubeReserved),
        cgroup: key!(KubeReservedCgroup),
    },
];

impl Reservation {
    fn enforcement<'a>(&self, list: &'a List) -> Option<&'a Item> {
        list.items.iter().find(|item| item.text.trim_end_matches("-compressible") == self.name)
    }
}

pub fn enforcement(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();

    if let Some(off) = config.switched(key!(CgroupsPerQos), false) {
        return Vec::from_iter(without_qos_cgroups(config, off));
    }
    let choices = Field::EnforceNodeAllocatable.spec().choices(config.target.version);
    let is_valid =
        |list: &Known<&List>| list.items.iter().all(|item| choices.contains(&item.text.as_str()));
    let Some(list) = config.get(key!(EnforceNodeAllocatable)).filter(is_valid) else {
        return findings;
    };
    findings.extend(pods_left_out(config, list));
    for reservation in &RESERVATIONS {
        let Some(cgroup) = config.filled(reservation.cgroup) else { continue };
        match reservation.enforcement(&list) {
            Some(item) => {
                let enforcement = list.origin.part(&item.span);
                findings.extend(nothing_reserved(config, reservation, item, &enforcement));
                findings.extend(of_the_pods(config, cgroup).or_else(|| not_found(config, cgroup)));
                findings
                    .extend(capped(config, reservation).filter(|_| item.text == reservation.name));
            }
            None if list.open || !cgroup.origin.is_users() => {}
            None => findings.push(unused_cgroup(config, reservation, cgroup.origin)),
        }
    }
    findings.extend(shared_cgroup(config, &list));
    findings
}

/// The first amount that is reserved, the user's before an installer's.
fn any_reserved<'a>(config: &'a Config) -> Option<&'a Pair> {
    let pairs = RESERVATIONS
        .iter()
        .filter_map(|reservation| config.get(reservation.amounts))
        .flat_map(|map| &map.value.pairs);
    let is_amount =
        |text: &Text| text.parse::<Quantity>().is_ok_and(|amount| amount > Quantity::ZERO);
    pairs
        .filter(|pair| pair.value.as_ref().is_some_and(is_amount))
        .min_by_key(|pair| !pair.origin.is_users())
}

fn without_qos_cgroups(config: &Config, off: &Origin) -> Option<Finding> {
    let reserved = &any_reserved(config)?.origin;
    // The kubelet refuses to enforce anything without these cgroups.
    let list = config.get(key!(EnforceNodeAllocatable));
    if list.is_some_and(|list| list.items.iter().any(|item| item.text != "none")) {
        return None;
    }
    let message = format!(
        "{}, so `{reserved}` is taken off what the scheduler may place, but nothing stops pods from using it",
        config.state(off, false)
    );
    let advice = match off.supplier() {
        Some(installer) => format!("use a release of {installer} that leaves per-QoS cgroups on"),
        None => format!("remove `{off}`, and enforce `pods`; drain the node first"),
    };
    Some(config.blame(&UNENFORCED_RESERVATION, &[off, reserved], message).help(advice))
}

fn pods_left_out(config: &Config, list: Known<&List>) -> Option<Finding> {
    if list.open || !list.origin.is_users() || list.find("pods").is_some() {
        return None;
    }
    let reserved = &any_reserved(config)?.origin;
    let message = format!(
        "`{}` lacks `pods`, so nothing stops pods from using what `{reserved}` sets aside",
        list.origin
    );
    let finding = config.blame(&UNENFORCED_RESERVATION, &[list.origin], message);
    Some(finding.severity(Severity::Info).help("add `pods`: a list replaces the default, `[pods]`"))
}

fn unused_cgroup(config: &Config, reservation: &Reservation, cgroup: &Origin) -> Finding {
    let list = config.name_beside(Field::EnforceNodeAllocatable, cgroup);
    let message = format!("`{cgroup}` has no effect, as `{list}` lacks `{}`", reservation.name);
    let finding =
        config.blame(&UNENFORCED_RESERVATION, &[cgroup], message).severity(Severity::Info);
    finding.help("remove it, or enforce the reservation if those daemons should be held to it")
}

fn nothing_reserved(
    config: &Config,
    reservation: &Reservation,
    item: &Item,
    enforcement: &Origin,
) -> Option<Finding> {
    config.setting(reservation.amounts).filter(|amounts| amounts.value.is_zero())?;
    let amounts = config.name_beside(reservation.amounts, enforcement);
    let message = format!(
        "`{enforcement}` has `{}`, but `{amounts}` is empty, so the kubelet exits once the container runtime is ready",
        item.text
    );
    let finding = config.blame(&NOTHING_TO_ENFORCE, &[enforcement], message);
    Some(finding.help(format!("set `{amounts}`, or remove `{}`", item.text)))
}

fn of_the_pods(config: &Config, cgroup: Known<&Text>) -> Option<Finding> {
    (cgroup.trim_matches('/').trim_end_matches(".slice") == "kubepods").then(|| {
        let message = format!(
            "`{}` in `{}` is the cgroup of all pods, so the reservation becomes their limit",
            cgroup.value, cgroup.origin
        );
        let finding = config.blame(&UNUSABLE_RESERVED_CGROUP, &[cgroup.origin], message);
        finding.help("name the daemons' cgroup, such as `/runtime.slice`")
    })
}

fn not_found(config: &Config, cgroup: Known<&Text>) -> Option<Finding> {
    let driver = config.get(key!(CgroupDriver))?;
    let path = below_mount(&cgroup);
    if driver.as_str() != "systemd" {
        let meant = path.filter(|_| !asks_runtime(config))?;
        let message = format!(
            "the cgroupfs driver looks for `{}` in `{}` below /sys/fs/cgroup, and the kubelet exits when it finds no such cgroup",
            cgroup.value, cgroup.origin
        );
        let finding = config.blame(&UNUSABLE_RESERVED_CGROUP, &[cgroup.origin], message);
        return Some(finding.help(format!("write `{meant}`")));
    }
    let path = path.unwrap_or(&cgroup).trim_matches('/');
    let (parent, last) = path.rsplit_once('/').unwrap_or(("", path));
    let slice = last.trim_end_matches(".slice");
    let ancestors = slice.match_indices('-').map(|(at, _)| slice.split_at(at).0);
    let parents = parent.split_terminator('/').map(|part| part.trim_end_matches(".slice"));
    let is_unit = slice.ends_with(".service") || slice.ends_with(".scope");
    (is_unit || !parent.is_empty() && !parents.eq(ancestors)).then(|| {
        let message = format!(
            "the systemd driver reads `{}` in `{}` as the slice `{slice}.slice`, and the kubelet exits when it finds no such cgroup",
            cgroup.value, cgroup.origin
        );
        let advice = "name a slice, such as `/runtime.slice`, and put the daemons in it with `Slice=`";
        let finding = config.blame(&UNUSABLE_RESERVED_CGROUP, &[cgroup.origin, driver.origin], message);
        finding.help(advice)
    })
}

fn shared_cgroup(config: &Config, list: &List) -> Option<Finding> {
    let [system, kube] = RESERVATIONS.map(|reservation| {
        reservation.enforcement(list).and_then(|_| config.filled(reservation.cgroup))
    });
    let (system, kube) = (system?, kube?);
    (system.trim_matches('/') == kube.trim_matches('/')).then(|| {
        let message = format!(
            "`{}` and `{}` are both `{}`, so one limit replaces the other, and all daemons share it",
            kube.origin, system.origin, kube.value
        );
        let finding = config.blame(&UNUSABLE_RESERVED_CGROUP, &[kube.origin, system.origin], message);
        finding.help("give each a cgroup of its own, or enforce one reservation that holds the sum")
    })
}

fn capped(config: &Config, reservation: &Reservation) -> Option<Finding> {
    let (pair, text) =
        entries(config, reservation.amounts).find(|(pair, _)| pair.key == "memory")?;
    let limit = text.parse::<Quantity>().ok()?;
    (Quantity::whole(1 << 20)..LITTLE_MEMORY).contains(&limit).then(|| {
        let message = format!(
            "`enforceNodeAllocatable` makes `{text}` in `{}` a hard limit, and daemons that together need more are killed",
            pair.origin
        );
        let advice = format!("reserve more, or stop enforcing `{}`", reservation.name);
        about_entry(config, &CAPPED_DAEMONS, pair, message).help(advice)
    })
}

fn reserved_cpus<'a>(config: &'a Config) -> Option<(&'a Origin, u64)> {
    config.given(Field::ReservedSystemCpus)?;
    let list = config.filled(key!(ReservedSystemCpus))?;
    Some((list.origin, list.parse::<CpuSet>().ok()?.count()))
}

pub fn overwritten_cpu(config: &Config) -> Option<Finding> {
    let (list, count) = reserved_cpus(config)?;
    let amounts = RESERVATIONS
        .iter()
        .flat_map(|reservation| entries(config, reservation.amounts))
        .filter(|(pair, _)| pair.key == "cpu");
    let amounts: Vec<_> =
        amounts.filter_map(|(pair, text)| Some((pair, text.parse::<Quantity>().ok()?))).collect();
    let (first, _) = amounts.iter().find(|(_, amount)| !amount.is_zero())?;
    let sum = amounts.iter().fold(Quantity::ZERO, |sum, (_, amount)| sum + *amount);
    let names: Vec<_> = amounts.iter().map(|(pair, _)| pair.origin.to_string()).collect();
    let overwrites = format!("`{list}` overwrites `cpu` in `{}`", names.join("` and `"));
    let finding = if sum == Quantity::whole(i64::try_from(count).ok()?) {
        about_entry(
            config,
            &OVERWRITTEN_CPU_RESERVATION,
            first,
            format!("{overwrites}, with the same total"),
        )
        .severity(Severity::Info)
    } else {
        let message = format!("{overwrites}, so the reserved CPU is {count}, not {sum}");
        about_entry(config, &OVERWRITTEN_CPU_RESERVATION, first, message)
    };
    let finding = finding.related(list.span(), "the list is here");
    Some(finding.help("remove the `cpu` amounts, and list as many CPUs as should be reserved"))
}

pub fn shared_cpus(config: &Config) -> Option<Finding> {
    let list = &chosen(config, Field::ReservedSystemCpus)?.origin;
    let policy =
        config.get(key!(CpuManagerPolicy)).filter(|policy| policy.as_str() == "none")?.origin;
    let name = config.name_beside(Field::CpuManagerPolicy, list);
    let message = format!(
        "`{list}` lowers the allocatable CPU, but pods still run on those CPUs, as `{name}` is `none`"
    );
    let finding = config.blame(&SHARED_RESERVED_CPUS, &[list, policy], message);
    Some(finding.help(format!("set `{name}` to `static` if the CPUs themselves matter")))
}
