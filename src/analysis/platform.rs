//! A node with the values that its platform works out on the machine.

use clap::ValueEnum;

use crate::kubelet::catalog::Field;
use crate::kubelet::platform::{Formula, Platform};
use crate::kubelet::{
    self, Body, Config, Document, Extent, Node, NodeSize, Origin, PodLimit, Resource, Target,
    Typed, key,
};
use crate::syntax::HOLE;

/// Who supplies the amounts, as their origins say.
const SUPPLIER: &str = "a platform's formula";

pub struct OnPlatform {
    pub platform: Platform,
    pub formulas: Vec<Formula>,
}

/// None for a node of no platform, for Windows, and where a script may have changed the platform's values.
pub fn apply(
    node: &Node,
    told: Option<Platform>,
    size: NodeSize,
    target: Target,
) -> Option<(Node, OnPlatform)> {
    let is_own = |platform: &Platform| node.installer == Some(platform.name());
    let platform =
        told.or(node.platform).or(Platform::value_variants().iter().copied().find(is_own))?;
    let is_sealed = matches!(platform, Platform::Gke | Platform::Aks | Platform::AksKarpenter);
    if target.is_windows() || node.extent == Extent::Partial && !is_sealed && told.is_none() {
        return None;
    }
    let config = kubelet::resolve(node, target, size, &mut Vec::new());
    let max_pods = config
        .get(key!(MaxPods))
        .filter(|setting| setting.origin.is_users())
        .map(|most| most.value);
    let mut defaults = platform.defaults(size, max_pods, target);
    if node.pod_limit == PodLimit::Capped {
        defaults.cap_pods(size);
    } else if node.pod_limit != PodLimit::Formula {
        let is_spoilt = |resource| match resource {
            Resource::Memory => node.pod_limit == PodLimit::Expression && size.pods.is_none(),
            resource => resource == Resource::Pods,
        };
        defaults
            .formulas
            .iter_mut()
            .filter(|formula| is_spoilt(formula.resource))
            .for_each(|formula| formula.amount = None);
    }

    let (mut yaml, mut reserved) = (String::new(), Vec::new());
    for Formula { resource, amount, .. } in &defaults.formulas {
        let amount = amount.clone().unwrap_or(HOLE.into());
        match resource {
            Resource::Pods => yaml += &format!("maxPods: {amount}\n"),
            _ => reserved.push(format!("{}: {amount}", resource.key())),
        }
    }
    yaml += &format!("kubeReserved: {{{}}}\n", reserved.join(", "));
    if let Some(mib) = defaults.eviction_mib {
        yaml += &format!("evictionHard: {{memory.available: {mib}Mi, nodefs.available: 10%}}\n");
    }
    let is_supplied =
        |document: &&Document| matches!(&document.body, Body::Tree(tree) if !tree.span.is_users());
    let mut node = Node { extent: node.extent.max(Extent::Complete), ..node.clone() };
    let below_users = node.documents.iter().take_while(is_supplied).count();
    node.documents.insert(below_users, Document::supplied(SUPPLIER, &yaml));
    Some((node, OnPlatform { platform, formulas: defaults.formulas }))
}

/// Whether the amount of a resource is the formula's, and not one that the user set.
pub fn is_used(config: &Config, resource: Resource) -> bool {
    let is_ours = |origin: &Origin| origin.supplier() == Some(SUPPLIER);
    match (resource, config.given(Field::KubeReserved).map(|setting| &setting.value)) {
        (Resource::Pods, _) => {
            config.size.pods.is_none()
                && config.given(Field::MaxPods).is_some_and(|setting| is_ours(&setting.origin))
        }
        (_, Some(Typed::Map(map))) => {
            map.get(resource.key()).is_some_and(|pair| is_ours(&pair.origin))
        }
        _ => false,
    }
}
