//! What a node leaves for pods, how many of one kind fit on it, and how many nodes they need.

pub use super::platform::OnPlatform;

use super::platform;
use crate::finding::Finding;
use crate::kubelet::allocatable::{Budget, Millis};
use crate::kubelet::catalog::Field;
use crate::kubelet::platform::{Formula, Platform};
use crate::kubelet::{Node, Requests, Resource, Setting};
use crate::lint::NodeSummary;
use crate::sort;
use crate::sources::NodeOptions;

/// The settings that the amounts follow from. A platform's formulas tie them to one another.
const INPUTS: [Field; 6] = [
    Field::MaxPods,
    Field::PodsPerCore,
    Field::KubeReserved,
    Field::SystemReserved,
    Field::ReservedSystemCpus,
    Field::EvictionHard,
];

/// What is to run on the nodes, and where.
#[derive(Debug, Default)]
pub struct Workload {
    /// The requests of the pods that run on every node, added up.
    pub system_pods: Requests,
    pub pod: Option<Requests>,
    pub replicas: Option<u32>,
    /// Whose formulas apply, if the files do not show it.
    pub platform: Option<Platform>,
}

pub struct Allocatable {
    pub node: NodeSummary,
    /// Of pods, and of each resource whose size was given.
    pub budgets: Vec<Budget>,
    /// A plan marks one of the [`INPUTS`] as sensitive, so the budgets have no amounts.
    pub is_sensitive: bool,
    /// The formulas that the budgets rest on.
    pub platform: Option<OnPlatform>,
    /// None if the workload has no pod.
    pub placement: Option<Placement>,
    /// With any of these the node does not come up.
    pub errors: Vec<Finding>,
}

pub enum Placement {
    /// A room for each resource that the pod takes, the tightest first. Never empty.
    Known(Vec<Room>),
    /// The pod takes this resource, and its allocatable amount is not known.
    Unknown(Resource),
}

/// One resource of a node, as a pod finds it.
pub struct Room {
    pub resource: Resource,
    /// What the system pods leave.
    pub free: Millis,
    /// What one pod takes. Never zero.
    pub request: Millis,
}

impl Room {
    pub fn pods(&self) -> i64 {
        self.resource.count(self.free) / self.resource.count(self.request)
    }

    /// None if not even one pod fits.
    pub fn nodes_for(&self, replicas: u32) -> Option<u64> {
        let pods = self.pods().unsigned_abs();
        (pods > 0).then(|| u64::from(replicas).div_ceil(pods))
    }
}

impl Allocatable {
    pub fn amount(&self, resource: Resource) -> Option<Millis> {
        self.budgets.iter().find(|budget| budget.resource == resource)?.allocatable()
    }

    /// The resource that runs out first.
    pub fn limit(&self) -> Option<&Room> {
        match &self.placement {
            Some(Placement::Known(rooms)) => rooms.first(),
            _ => None,
        }
    }

    fn fit(&self, pod: &Requests, system_pods: &Requests) -> Placement {
        let millis =
            |requests: &Requests, resource| requests.of(resource).map(|amount| amount.millis());
        let mut rooms = Vec::new();
        for resource in Resource::ALL {
            let least = if resource == Resource::Pods { 1000 } else { 0 };
            let request = millis(pod, resource).unwrap_or(0).max(least);
            if request > 0 {
                let Some(amount) = self.amount(resource) else {
                    return Placement::Unknown(resource);
                };
                let free = (amount - millis(system_pods, resource).unwrap_or(0)).max(0);
                rooms.push(Room { resource, free, request });
            }
        }
        sort::by_key(&mut rooms, Room::pods);
        Placement::Known(rooms)
    }
}

pub fn of(node: &Node, node_options: &NodeOptions, workload: &Workload) -> Allocatable {
    let mut summary = NodeSummary::of(node, node_options);
    let (sized, mut platform) =
        platform::apply(node, workload.platform, node_options.size, summary.target).unzip();
    let (config, errors) =
        super::resolve(sized.as_ref().unwrap_or(node), summary.target, node_options);
    summary.gaps = config.gaps();
    let budgets = Resource::ALL.into_iter().map(|resource| Budget::of(&config, resource));
    let mut budgets: Vec<_> = budgets
        .filter(|budget| budget.capacity.is_some() || budget.resource == Resource::Pods)
        .collect();
    let is_sensitive =
        INPUTS.into_iter().filter_map(|field| config.given(field)).any(Setting::is_sensitive);
    for budget in budgets.iter_mut().filter(|_| is_sensitive) {
        (budget.kube_reserved, budget.system_reserved, budget.eviction) = (None, None, None);
        budget.capacity.take_if(|_| budget.resource == Resource::Pods);
    }
    if let Some(OnPlatform { formulas, .. }) = &mut platform {
        let has_budget = |resource| budgets.iter().any(|budget| budget.resource == resource);
        formulas.retain(|Formula { resource, .. }| {
            !is_sensitive && has_budget(*resource) && platform::is_used(&config, *resource)
        });
    }
    let allocatable =
        Allocatable { node: summary, budgets, is_sensitive, platform, placement: None, errors };
    let placement = workload.pod.as_ref().map(|pod| allocatable.fit(pod, &workload.system_pods));
    Allocatable { placement, ..allocatable }
}
