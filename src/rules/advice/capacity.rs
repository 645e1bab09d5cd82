//! Settings against the size of the machine, which `--node` or `--root` gives.

use super::chosen::{about_entry, entries};
use crate::finding::{Example, Finding, Needs, Rule, Severity, Symptom, When};
use crate::kubelet::allocatable::{Budget, Deduction};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Config, Origin, Resource, key};
use crate::rules::consequence::{Consequence, Transition};
use crate::sort;
use crate::values::{CpuSet, Quantity};

pub static BEYOND_NODE: Rule = Rule {
    name: "beyond-node",
    severity: Severity::Error,
    when: When::UNLESS_REFUSED.needs(Needs::NodeSize).logged(BEYOND_NODE_LOGS),
    supersedes: &[],
    summary: "more is reserved than the node has",
    explanation: "Needs `--node` or `--root`. The kubelet refuses a CPU in `reservedSystemCPUs` that the machine lacks; they are \
        numbered from 0. Once the container runtime is ready, it exits if the two reservations and the hard eviction \
        threshold add up to more than the capacity. A Windows kubelet runs on with nothing allocatable, and so does any \
        with a soft threshold beyond the machine: these are warnings.",
    failing: Example::config("kubeReserved: {memory: 6Gi}\n")
        .with_options("--node cpu=2,memory=4Gi"),
    passing: Example::config("kubeReserved: {memory: 600Mi}\n")
        .with_options("--node cpu=2,memory=4Gi"),
};

const BEYOND_NODE_LOGS: &[Symptom] = &[
    Symptom::exit("invalid Node Allocatable configuration. Resource {name}")
        .about("systemReserved kubeReserved evictionHard")
        .means("more {name} is held back than the node has")
        .help(
            "reserve less in `systemReserved`, `kubeReserved` and `evictionHard` on nodes \
             of this size",
        ),
    Symptom::exit("reserved-cpus: {wanted} is not a subset of online-cpus: {online}")
        .about("reservedSystemCPUs")
        .means("CPUs {wanted} are reserved, and the machine has {online}")
        .help("reserve only CPUs that the machine has; they are numbered from 0"),
    Symptom::exit("references a NUMA node {number} that does not exist")
        .about("reservedMemory")
        .means("memory is reserved on NUMA node {number}, which the machine lacks")
        .help("name only the nodes that `lscpu` shows"),
    Symptom::exit("unable to reserve the required amount of CPUs")
        .about("kubeReserved systemReserved")
        .means("more CPUs are reserved than the machine has")
        .help("reserve fewer"),
    Symptom::exit("not enough cpus available to satisfy request")
        .about("kubeReserved systemReserved")
        .means("more CPUs are reserved than the machine has")
        .help("reserve fewer"),
    Symptom::exit("unsupported on machines with more than {count} NUMA Nodes")
        .about("topologyManagerPolicy")
        .means("the machine has more than {count} NUMA nodes")
        .help("set the option `max-allowable-numa-nodes`, or the policy `none`"),
];

pub static LITTLE_LEFT_FOR_PODS: Rule = Rule {
    name: "little-left-for-pods",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED.needs(Needs::NodeSize),
    supersedes: &[],
    summary: "reservations leave little of the node for pods",
    explanation: "Needs `--node` or `--root`. It is a warning when less than a third of the CPU, memory or storage is allocatable, \
        and an info below half, or when `podsPerCore` allows fewer pods than `maxPods` asks for. \
        `kubelet-lint allocatable` shows the whole sum.",
    failing: Example::config("kubeReserved: {memory: 3Gi}\n")
        .with_options("--node cpu=2,memory=4Gi"),
    passing: Example::config("kubeReserved: {memory: 600Mi}\n")
        .with_options("--node cpu=2,memory=4Gi"),
};

pub fn check(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();

    let budget = |resource| {
        let budget = Budget::of(config, resource);
        over_budget(config, &budget).or_else(|| little_left(config, &budget))
    };
    findings.extend(missing_cpu(config).or_else(|| budget(Resource::Cpu)));
    findings.extend([Resource::Memory, Resource::Storage].into_iter().filter_map(budget));
    findings.extend(soft_threshold(config, "memory.available", config.size.memory));
    findings.extend(soft_threshold(config, "nodefs.available", config.size.storage));
    findings.extend(pods_per_core(config));
    findings
}

fn missing_cpu(config: &Config) -> Option<Finding> {
    let list = config.filled(key!(ReservedSystemCpus))?;
    let (highest, count) = (list.parse::<CpuSet>().ok()?.highest()?, config.size.cpu?.value());
    (highest >= count.unsigned_abs()).then(|| {
        let message = format!(
            "`{}` names CPU {highest}, but the node's last is {}, so the kubelet refuses to start",
            list.origin,
            count - 1
        );
        config.blame(&BEYOND_NODE, &[list.origin], message).help("CPUs are numbered from 0")
    })
}

/// A finding at the largest deduction, which names them all.
fn about_budget(
    config: &Config,
    rule: &'static Rule,
    budget: &Budget,
    outcome: &str,
) -> Option<Finding> {
    let resource = budget.resource;
    let deductions =
        budget.deductions().into_iter().flatten().filter(|deduction| deduction.amount > 0);
    let mut deductions: Vec<(&Origin, _)> = deductions
        .filter_map(|deduction| Some((deduction.origin.as_ref()?, deduction.amount)))
        .collect();
    sort::by_key(&mut deductions, |(_, amount)| std::cmp::Reverse(*amount));
    let terms: Vec<_> = deductions
        .iter()
        .map(|(origin, amount)| format!("`{origin}` {}", resource.show(*amount)))
        .collect();
    let origins: Vec<_> = deductions.iter().map(|(origin, _)| *origin).collect();
    let message = format!(
        "the node's {} is {}, and {} is held back ({}), so {outcome}",
        resource.name(),
        resource.show(budget.capacity?),
        resource.show(budget.withheld()),
        terms.join(" + ")
    );
    Some(config.blame(rule, &origins, message).help("reserve less on nodes of this size"))
}

fn over_budget(config: &Config, budget: &Budget) -> Option<Finding> {
    if budget.withheld() <= budget.capacity? {
        None
    } else if config.target.is_windows() {
        about_budget(config, &BEYOND_NODE, budget, "none is left for pods")
            .map(|finding| finding.severity(Severity::Warning))
    } else {
        about_budget(
            config,
            &BEYOND_NODE,
            budget,
            "the kubelet exits once the container runtime is ready",
        )
    }
}

fn little_left(config: &Config, budget: &Budget) -> Option<Finding> {
    let (left, capacity) = (budget.allocatable()?, budget.capacity?);
    let severity = match left {
        _ if left < capacity / 3 => Severity::Warning,
        _ if left < capacity / 2 => Severity::Info,
        _ => return None,
    };
    let outcome = format!("only {} is left for pods", budget.resource.show(left));
    Some(about_budget(config, &LITTLE_LEFT_FOR_PODS, budget, &outcome)?.severity(severity))
}

fn soft_threshold(config: &Config, signal: &str, capacity: Option<Quantity>) -> Option<Finding> {
    let (pair, text) = entries(config, key!(EvictionSoft)).find(|(pair, _)| pair.key == signal)?;
    (text.parse::<Quantity>().ok()? >= capacity?).then(|| {
        let message = format!(
            "the node never has `{text}` free for `{signal}` in `{}`, so it evicts its pods and takes no more",
            pair.origin
        );
        let finding = about_entry(config, &BEYOND_NODE, pair, message).severity(Severity::Warning);
        finding.help("write a smaller amount, or a percentage")
    })
}

fn pods_per_core(config: &Config) -> Option<Finding> {
    let most = config.get(key!(MaxPods)).filter(|most| most.origin.is_users())?;
    let per_core = config.get(key!(PodsPerCore)).filter(|per_core| per_core.value > 0)?;
    let allowed = per_core.value.saturating_mul(config.size.cpu?.value());
    (allowed < most.value).then(|| {
        let message = format!(
            "{}, so the node takes {allowed} pods, not the {} of `{}`",
            config.state(per_core.origin, per_core.value),
            most.value,
            most.origin
        );
        let finding = config.blame(&LITTLE_LEFT_FOR_PODS, &[per_core.origin, most.origin], message);
        finding.severity(Severity::Info).help("the lower limit wins; 0 lifts the one for each core")
    })
}

/// How much room for pods comes or goes. A restarted kubelet admits its running pods again.
pub fn consequence(change: &Transition) -> Option<Consequence> {
    let reserved = || Resource::ALL.into_iter().find(|resource| resource.key() == change.name);
    let (resource, part): (_, fn(Budget) -> Option<Deduction>) = match (change.field?, change.name)
    {
        (Field::MaxPods | Field::PodsPerCore, _) => return pods_that_fit(change),
        (Field::KubeReserved, _) => (reserved()?, |budget| budget.kube_reserved),
        (Field::SystemReserved, _) => (reserved()?, |budget| budget.system_reserved),
        (Field::EvictionHard, "memory.available") => (Resource::Memory, |budget| budget.eviction),
        (Field::EvictionHard, "nodefs.available") => (Resource::Storage, |budget| budget.eviction),
        _ => return None,
    };
    let withheld = |config: &Config| Some(part(Budget::of(config, resource))?.amount);
    let gain = withheld(change.before)? - withheld(change.after)?;
    let (name, amount) = (resource.name(), resource.show(gain.abs()));
    match gain {
        0 => None,
        1.. => Consequence::note(format!("allocatable {name} grows by {amount}")),
        _ => Consequence::note(format!(
            "allocatable {name} shrinks by {amount}, and a full node rejects the pods that no \
             longer fit"
        )),
    }
}

fn pods_that_fit(change: &Transition) -> Option<Consequence> {
    let most = |config: &Config| {
        let counted = Budget::of(config, Resource::Pods).capacity;
        let counted = counted.map(|amount| Resource::Pods.count(amount));
        counted.or(config.get(key!(MaxPods)).map(|most| most.value)).filter(|most| *most >= 0)
    };
    let (before, after) = (most(change.before)?, most(change.after)?);
    let pods = if before.abs_diff(after) == 1 { "pod fits" } else { "pods fit" };
    match after - before {
        0 => None,
        gain @ 1.. => Consequence::note(format!("{gain} more {pods} on a node")),
        gain => Consequence::note(format!(
            "{} fewer {pods}, and a node that runs more than {after} rejects the rest",
            -gain
        )),
    }
}
