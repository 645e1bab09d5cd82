//! The reservations and the pod limit that managed platforms work out from a machine's size.

use super::{NodeSize, Resource, Target};

const MIB: i64 = 1 << 20;

/// Where each share starts, and the share in hundredths of a percent.
type Brackets = [(i64, i64)];

/// In cores. EKS and Bottlerocket use GKE's.
const GKE_CPU: &Brackets = &[(0, 600), (1, 100), (2, 50), (4, 25)];
const GKE_CPU_WORDS: &str = "6%, 1%, 0.5% and 0.25% of what is past 0, 1, 2 and 4 cores";
const AKS_CPU: &Brackets = &[(0, 600), (1, 400), (2, 200), (4, 100)];
/// In gigabytes.
const MEMORY: &Brackets = &[(0, 2500), (4, 2000), (8, 1000), (16, 600), (128, 200)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Platform {
    Eks,
    EksHybrid,
    Bottlerocket,
    Gke,
    Aks,
    AksKarpenter,
}

/// What a platform sets unless the user does.
pub struct PlatformDefaults {
    /// `maxPods`, and each key of `kubeReserved`.
    pub formulas: Vec<Formula>,
    /// `memory.available` of `evictionHard`, where the platform sets that map.
    pub eviction_mib: Option<i64>,
}

pub struct Formula {
    pub resource: Resource,
    /// As a config file has it. None if the size lacks something that the formula needs.
    pub amount: Option<String>,
    pub words: &'static str,
}

fn formula(resource: Resource, amount: Option<i64>, words: &'static str) -> Formula {
    let unit = match resource {
        Resource::Cpu => "m",
        Resource::Memory => "Mi",
        Resource::Storage => "Gi",
        Resource::Pods => "",
    };
    Formula { resource, amount: amount.map(|amount| format!("{amount}{unit}")), words }
}

impl Platform {
    /// As a node's installer is named.
    pub fn name(self) -> &'static str {
        match self {
            Self::Eks => "EKS",
            Self::EksHybrid => "EKS Hybrid Nodes",
            Self::Bottlerocket => "Bottlerocket",
            Self::Gke => "GKE",
            Self::Aks => "AKS",
            Self::AksKarpenter => "Karpenter for Azure",
        }
    }

    /// `max_pods` is what the user set, if that is known.
    pub fn defaults(
        self,
        size: NodeSize,
        max_pods: Option<i64>,
        target: Target,
    ) -> PlatformDefaults {
        let told = size.pods.map(|pods| pods.value());
        // Each interface keeps one address, and two pods use the host's network.
        let interfaces = size.enis.zip(size.ips_per_eni);
        let instance_limit =
            interfaces.map(|(enis, ips)| i64::from(enis) * (i64::from(ips) - 1) + 2);
        let max_pods = told.or(max_pods);
        let (formulas, eviction_mib) = match self {
            Self::Eks => {
                let words = "255Mi + 11Mi × the instance's pod limit, whatever maxPods is";
                (amazon(size, instance_limit, instance_limit.or(told), words), Some(100))
            }
            Self::Bottlerocket => {
                let words = "255Mi + 11Mi × maxPods";
                (amazon(size, instance_limit, max_pods.or(instance_limit), words), None)
            }
            Self::Gke => (gke(size, max_pods.unwrap_or(110)), Some(100)),
            Self::EksHybrid => (hybrid(size), Some(100)),
            Self::Aks if target.since(29) => (aks(size, by_pods(size, max_pods)), Some(100)),
            Self::Aks | Self::AksKarpenter => (aks(size, by_size(size)), Some(750)),
        };
        PlatformDefaults { formulas, eviction_mib }
    }

    /// What to add to `--node` where the pod limit is not known.
    pub fn pod_limit_options(self) -> &'static str {
        match self {
            Self::Eks | Self::Bottlerocket => "`enis=4,ips-per-eni=15` or `pods=58`",
            Self::EksHybrid | Self::Gke | Self::Aks | Self::AksKarpenter => "`pods=110`",
        }
    }
}

/// The mebibytes that Amazon's images reserve for a number of pods.
pub fn amazon_memory(pods: i64) -> i64 {
    255 + 11 * pods
}

fn amazon(
    size: NodeSize,
    limit: Option<i64>,
    pods: Option<i64>,
    memory: &'static str,
) -> Vec<Formula> {
    vec![
        formula(Resource::Cpu, cpu_share(size, GKE_CPU), GKE_CPU_WORDS),
        formula(Resource::Memory, pods.map(amazon_memory), memory),
        formula(Resource::Storage, Some(1), "the same on every instance"),
        formula(Resource::Pods, limit, "enis × (ips-per-eni − 1) + 2"),
    ]
}

/// nodeadm counts a machine's whole gibibytes, and rounds its share to whole ones.
fn hybrid(size: NodeSize) -> Vec<Formula> {
    let memory = mebibytes(size).map(|mib| match mib / 1024 {
        0 => 255,
        gib => (share(gib * 100, MEMORY, 100) + 50) / 100 * 1024,
    });
    let words = "25%, 20%, 10%, 6% and 2% past 0, 4, 8, 16 and 128Gi, to the nearest Gi";
    vec![
        formula(Resource::Cpu, cpu_share(size, GKE_CPU), GKE_CPU_WORDS),
        formula(Resource::Memory, memory, words),
        formula(Resource::Storage, Some(1), "the same on every machine"),
        formula(Resource::Pods, Some(110), "the kubelet's default"),
    ]
}

impl PlatformDefaults {
    /// Lowers the pod limit to what EKS gives a managed group.
    pub fn cap_pods(&mut self, size: NodeSize) {
        let cap = size.cpu.map(|cpu| if cpu.value() < 30 { 110 } else { 250 });
        for pods in self.formulas.iter_mut().filter(|formula| formula.resource == Resource::Pods) {
            let limit = pods.amount.as_ref().and_then(|amount| amount.parse::<i64>().ok());
            let words = "the instance's limit; a managed group's cap is 110, or 250 from 30 cores";
            *pods = formula(Resource::Pods, limit.zip(cap).map(|(own, cap)| own.min(cap)), words);
        }
    }
}

fn gke(size: NodeSize, max_pods: i64) -> Vec<Formula> {
    let (extra, cpu) = match max_pods {
        ..=110 => (0, GKE_CPU_WORDS),
        _ => (400, "GKE's share of the cores + 400m for more than 110 pods"),
    };
    // GKE takes 1000Mi for a gigabyte.
    let memory =
        mebibytes(size).map(|mib| if mib <= 1000 { 255 } else { share(mib, MEMORY, 1000) });
    let disk = size.storage.map(|storage| storage.value() >> 30);
    let storage = disk.map(|gib| (gib / 2).min(6 + gib * 35 / 100).min(100));
    vec![
        formula(Resource::Cpu, cpu_share(size, GKE_CPU).map(|millis| millis + extra), cpu),
        formula(Resource::Memory, memory, "25%, 20%, 10%, 6% and 2% past 0, 4, 8, 16 and 128 GB"),
        formula(
            Resource::Storage,
            storage,
            "the least of half the disk, 6Gi + 35% of it, and 100Gi",
        ),
        formula(Resource::Pods, Some(110), "unless the pool has another limit"),
    ]
}

fn by_pods(size: NodeSize, max_pods: Option<i64>) -> Formula {
    let amount = max_pods.zip(mebibytes(size)).map(|(pods, mib)| (50 + 20 * pods).min(mib / 4));
    formula(Resource::Memory, amount, "50Mi + 20Mi × maxPods, but at most 25%")
}

fn by_size(size: NodeSize) -> Formula {
    let amount = mebibytes(size).map(|mib| share(mib, MEMORY, 1024));
    formula(Resource::Memory, amount, "25%, 20%, 10%, 6% and 2% past 0, 4, 8, 16 and 128Gi")
}

fn aks(size: NodeSize, memory: Formula) -> Vec<Formula> {
    let cpu = "6%, 4%, 2% and 1% of what is past 0, 1, 2 and 4 cores";
    vec![
        formula(Resource::Cpu, cpu_share(size, AKS_CPU), cpu),
        memory,
        formula(Resource::Storage, Some(0), "none"),
        formula(Resource::Pods, None, "depends on the network plugin"),
    ]
}

fn mebibytes(size: NodeSize) -> Option<i64> {
    size.memory.map(|memory| memory.value() / MIB)
}

fn cpu_share(size: NodeSize, brackets: &Brackets) -> Option<i64> {
    size.cpu.map(|cpu| share(cpu.millis(), brackets, 1000))
}

/// The sum of each bracket's share of an amount, with the brackets in multiples of `unit`.
fn share(amount: i64, brackets: &Brackets, unit: i64) -> i64 {
    let ends = brackets.iter().skip(1).map(|(start, _)| start * unit).chain([i64::MAX]);
    let share =
        |(&(start, rate), end): (&(i64, i64), i64)| (amount.min(end) - start * unit).max(0) * rate;
    brackets.iter().zip(ends).map(share).sum::<i64>() / 10_000
}
