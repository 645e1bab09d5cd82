//! A node's size is its machine's CPUs, memory and storage. Requests are what pods ask of those.

use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::values::Quantity;

/// What a node has a limited amount of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Cpu,
    Memory,
    Storage,
    Pods,
}

impl Resource {
    pub const ALL: [Self; 4] = [Self::Cpu, Self::Memory, Self::Storage, Self::Pods];

    /// As a size spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Storage => "storage",
            other => other.key(),
        }
    }

    /// As Kubernetes spells it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Storage => "ephemeral-storage",
            Self::Pods => "pods",
        }
    }

    /// The amounts that a real machine can have.
    fn plausible(self) -> RangeInclusive<Quantity> {
        let (least, most) = match self {
            Self::Cpu => (1, 2048),
            Self::Memory => (1 << 20, 1 << 50),
            Self::Storage => (1 << 20, 1 << 52),
            Self::Pods => (1, 1 << 20),
        };
        Quantity::whole(least)..=Quantity::whole(most)
    }
}

/// A node's capacity, as far as the user gave it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct NodeSize {
    pub cpu: Option<Quantity>,
    pub memory: Option<Quantity>,
    pub storage: Option<Quantity>,
    /// Stands in place of what `maxPods` and `podsPerCore` give.
    pub pods: Option<Quantity>,
    /// An EC2 instance's network interfaces, and the IPv4 addresses of each.
    pub enis: Option<u16>,
    pub ips_per_eni: Option<u16>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}; write it like `cpu=4,memory=16Gi`, with `storage=100Gi` and `pods=110` if wanted")]
pub struct BadSize(String);

impl NodeSize {
    /// This, with what it leaves out taken from a weaker one.
    pub fn or(self, weaker: Self) -> Self {
        Self {
            cpu: self.cpu.or(weaker.cpu),
            memory: self.memory.or(weaker.memory),
            storage: self.storage.or(weaker.storage),
            pods: self.pods.or(weaker.pods),
            enis: self.enis.or(weaker.enis),
            ips_per_eni: self.ips_per_eni.or(weaker.ips_per_eni),
        }
    }

    fn slot(&mut self, resource: Resource) -> &mut Option<Quantity> {
        match resource {
            Resource::Cpu => &mut self.cpu,
            Resource::Memory => &mut self.memory,
            Resource::Storage => &mut self.storage,
            Resource::Pods => &mut self.pods,
        }
    }
}

impl FromStr for NodeSize {
    type Err = BadSize;

    fn from_str(text: &str) -> Result<Self, BadSize> {
        let mut size = Self::default();
        let mut resources = Vec::new();
        for pair in text.split(',') {
            let (slot, count) = match pair.split_once('=').map(|(name, count)| (name.trim(), count))
            {
                Some(("enis", count)) => (&mut size.enis, count),
                Some(("ips-per-eni", count)) => (&mut size.ips_per_eni, count),
                _ => {
                    resources.push(pair);
                    continue;
                }
            };
            let count = count.trim().parse().ok().filter(|count| (1..=1000).contains(count));
            *slot =
                Some(count.ok_or_else(|| BadSize(format!("no instance has `{}`", pair.trim())))?);
        }
        for (resource, amount) in amounts(resources).map_err(BadSize)? {
            if !resource.plausible().contains(&amount) {
                return Err(BadSize(format!("no node has `{}={amount}`", resource.name())));
            }
            *size.slot(resource) = Some(amount);
        }
        Ok(size)
    }
}

/// What pods ask of a node.
#[derive(Debug, Clone, Default)]
pub struct Requests(Vec<(Resource, Quantity)>);

impl Requests {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, resource: Resource) -> Option<Quantity> {
        self.0.iter().find(|(asked, _)| *asked == resource).map(|(_, amount)| *amount)
    }
}

impl FromStr for Requests {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let with_form = |fault| format!("{fault}; write it like `cpu=100m,memory=256Mi`");
        let amounts = amounts(text.split(',').collect()).map_err(with_form)?;
        let lacks_unit = |(resource, amount): &&(Resource, Quantity)| {
            matches!(resource, Resource::Memory | Resource::Storage)
                && (1..10_000).contains(&amount.value())
        };
        match amounts.iter().find(lacks_unit) {
            Some((resource, amount)) => {
                Err(with_form(format!("`{}={amount}` is only a few bytes", resource.name())))
            }
            None => Ok(Self(amounts)),
        }
    }
}

/// Reads `resource=amount` pairs, each resource at most once. The error says what is wrong.
fn amounts(pairs: Vec<&str>) -> Result<Vec<(Resource, Quantity)>, String> {
    let mut amounts = Vec::new();
    for pair in pairs.into_iter().map(str::trim) {
        let (name, written) =
            pair.split_once('=').ok_or_else(|| format!("`{pair}` is not `resource=amount`"))?;
        let (name, written) = (name.trim(), written.trim());
        let resource = Resource::ALL
            .into_iter()
            .find(|resource| name == resource.name() || name == resource.key())
            .ok_or_else(|| format!("`{name}` is not cpu, memory, storage or pods"))?;
        let is_amount = |amount: &Quantity| {
            written.starts_with(|first: char| first.is_ascii_digit() || first == '.')
                && (resource != Resource::Pods || *amount == Quantity::whole(amount.value()))
        };
        let amount = written.parse().ok().filter(is_amount);
        let amount = amount.ok_or_else(|| format!("`{written}` is not an amount of {name}"))?;
        if amounts.iter().any(|(earlier, _)| *earlier == resource) {
            return Err(format!("`{name}` is given twice"));
        }
        amounts.push((resource, amount));
    }
    Ok(amounts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn storage_has_two_names() {
        let size: NodeSize = "cpu=4, memory=16Gi,ephemeral-storage=100Gi".parse().unwrap();
        assert_eq!((size.cpu, size.pods), (Some(Quantity::whole(4)), None));
        assert_eq!("cpu=4,memory=16Gi,storage=100Gi".parse(), Ok(size));
    }

    #[test]
    fn refuses_what_no_node_has_and_shows_the_form() {
        let wrong =
            "|4|cpu=|cpu=0|cpu=-1|cpu=4Gi|cpu=1,cpu=2|gpu=1|memory=16|memory=16GB|pods=1.5|enis=0";
        for text in wrong.split('|') {
            let error = text.parse::<NodeSize>().unwrap_err().to_string();
            assert!(error.contains("`cpu=4,memory=16Gi`"), "{text}: {error}");
        }
    }
}
