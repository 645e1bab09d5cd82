//! What a node leaves for pods, by the kubelet's own arithmetic.

use super::catalog::Field;
use super::{Config, Key, Map, Origin, Resource, flag, key};
use crate::values::{CpuSet, Quantity, Threshold};

/// Thousandths of a core, a byte or a pod, since the kubelet keeps fractions of a byte.
pub type Millis = i64;

/// One resource of one node. None stands for an amount that is not known.
#[derive(Debug, Clone)]
pub struct Budget {
    pub resource: Resource,
    pub capacity: Option<Millis>,
    pub kube_reserved: Option<Deduction>,
    pub system_reserved: Option<Deduction>,
    pub eviction: Option<Deduction>,
}

#[derive(Debug, Clone, Default)]
pub struct Deduction {
    pub amount: Millis,
    /// None if no setting deducts anything.
    pub origin: Option<Origin>,
}

impl Budget {
    pub fn of(config: &Config, resource: Resource) -> Self {
        let capacity = capacity(config, resource);
        let nothing = || Some(Deduction::default());
        let reserved = |field| reservation(config, field, resource);
        let both = || (reserved(key!(KubeReserved)), reserved(key!(SystemReserved)));
        let (kube_reserved, system_reserved) = match resource {
            Resource::Cpu => match reserved_cpus(config) {
                Some(cpus) if cpus.amount == 0 => both(),
                Some(cpus) => (nothing(), Some(cpus)),
                None => (None, None),
            },
            Resource::Memory | Resource::Storage => both(),
            Resource::Pods => (nothing(), nothing()),
        };
        let eviction = match resource {
            Resource::Memory => hard_threshold(config, "memory.available", capacity),
            Resource::Storage => hard_threshold(config, "nodefs.available", capacity),
            Resource::Cpu | Resource::Pods => nothing(),
        };
        Self { resource, capacity, kube_reserved, system_reserved, eviction }
    }

    pub fn deductions(&self) -> [Option<&Deduction>; 3] {
        [&self.kube_reserved, &self.system_reserved, &self.eviction].map(Option::as_ref)
    }

    /// The sum of the deductions that are known.
    pub fn withheld(&self) -> Millis {
        self.deductions()
            .into_iter()
            .flatten()
            .fold(0, |sum, deduction| sum.saturating_add(deduction.amount))
    }

    pub fn allocatable(&self) -> Option<Millis> {
        let is_known = self.deductions().iter().all(Option::is_some);
        Some((self.capacity.filter(|_| is_known)? - self.withheld()).max(0))
    }
}

impl Resource {
    /// As the scheduler counts: millicores, or else whole units, rounded up.
    pub fn count(self, amount: Millis) -> i64 {
        if self == Self::Cpu { amount } else { amount / 1000 + (amount % 1000).signum() }
    }

    /// For people: `3900m`, `14.9Gi` or `110`.
    pub fn show(self, amount: Millis) -> String {
        if matches!(self, Self::Cpu | Self::Pods) {
            return if amount % 1000 == 0 {
                (amount / 1000).to_string()
            } else {
                format!("{amount}m")
            };
        }
        let bytes = self.count(amount);
        let power = (bytes.max(1).ilog2() / 10).min(5);
        let number = format!("{:.2}", bytes as f64 / 1024_f64.powi(power as i32));
        let suffix = ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power as usize];
        format!("{}{suffix}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

fn capacity(config: &Config, resource: Resource) -> Option<Millis> {
    let size = config.size;
    let is_untracked =
        || config.get(key!(LocalStorageCapacityIsolation)).is_some_and(|on| !on.value);
    let capacity = match resource {
        Resource::Cpu => size.cpu,
        Resource::Memory => size.memory,
        Resource::Storage => size.storage.filter(|_| !is_untracked()),
        Resource::Pods => size.pods.or_else(|| most_pods(config).map(Quantity::whole)),
    };
    capacity.map(Quantity::millis)
}

fn most_pods(config: &Config) -> Option<i64> {
    let most = config.get(key!(MaxPods)).filter(|most| most.value >= 0)?.value;
    match config.get(key!(PodsPerCore))?.value {
        ..0 => None,
        0 => Some(most),
        per_core => Some(most.min(per_core.saturating_mul(config.size.cpu?.value()))),
    }
}

/// A list of CPUs takes the place of the CPU amounts of both reservations.
fn reserved_cpus(config: &Config) -> Option<Deduction> {
    if !Field::ReservedSystemCpus.exists(config.target.version) {
        return Some(Deduction::default());
    }
    let list = config.get(key!(ReservedSystemCpus))?;
    let count = i64::try_from(list.parse::<CpuSet>().ok()?.count()).ok()?;
    Some(Deduction { amount: count.saturating_mul(1000), origin: Some(list.origin.clone()) })
}

fn reservation(config: &Config, field: Key<Map>, resource: Resource) -> Option<Deduction> {
    entry(config, field, resource.key(), |text| Some(text.parse::<Quantity>().ok()?.millis()))
}

fn hard_threshold(config: &Config, signal: &str, capacity: Option<Millis>) -> Option<Deduction> {
    if config.is_on(flag!("experimental-allocatable-ignore-eviction")) {
        return Some(Deduction::default());
    }
    entry(config, key!(EvictionHard), signal, |text| match text.parse().ok()? {
        _ if text == "100%" => Some(0),
        Threshold::Quantity(quantity) => Some(quantity.millis()),
        // The kubelet divides in 32 bits, so 10% is a little more than a tenth.
        Threshold::Percentage(share @ 0.0..=100.0) => {
            Some(((capacity? / 1000) as f64 * f64::from(share / 100.0)) as i64 * 1000)
        }
        Threshold::Percentage(_) => None,
    })
}

fn entry(
    config: &Config,
    field: Key<Map>,
    key: &str,
    read: impl FnOnce(&str) -> Option<Millis>,
) -> Option<Deduction> {
    let map = config.get(field)?.value;
    let Some(pair) = map.get(key) else { return (!map.open).then(Deduction::default) };
    let amount = read(pair.value.as_ref()?).filter(|amount| *amount >= 0)?;
    Some(Deduction { amount, origin: Some(pair.origin.clone()) })
}
