//! The fleet is the machines that a cluster has now, as `kubectl get nodes -o json` lists them. A
//! node of the files that names some of them, or their pool, takes their names, versions and sizes.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use serde_json::Value;

use super::node::{Body, Node};
use super::size::NodeSize;
use super::target::Os;
use crate::values::Release;

/// Each has the name of a node's pool.
const POOL_LABELS: [&str; 12] = [
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "karpenter.k8s.aws/ec2nodeclass",
    "karpenter.azure.com/aksnodeclass",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "node.cluster.x-k8s.io/pool",
    "worker.gardener.cloud/pool",
];

/// OpenShift's pools are named after roles.
const ROLE_LABEL: &str = "node-role.kubernetes.io/";

/// Terraform ends a name that has a prefix with a time stamp of this many digits.
const STAMP_DIGITS: usize = 26;

#[derive(Debug)]
pub struct Fleet {
    machines: Vec<Machine>,
    /// By a machine's name, address or provider ID.
    by_host: HashMap<String, Vec<usize>>,
    by_pool: HashMap<String, Vec<usize>>,
}

#[derive(Debug)]
struct Machine {
    name: String,
    hardware: Hardware,
    /// Some node of the files stands for it.
    is_matched: AtomicBool,
}

/// What a machine reports of itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hardware {
    pub release: Option<Release>,
    pub os: Option<Os>,
    pub size: NodeSize,
}

impl Fleet {
    /// The error says what is wrong with the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        let wrong =
            |why: String| format!("{why}; it should be the output of `kubectl get nodes -o json`");
        let list: Value =
            serde_json::from_str(text).map_err(|error| wrong(format!("it is no JSON: {error}")))?;
        let items = list["items"].as_array().map_or(std::slice::from_ref(&list), Vec::as_slice);
        let is_node = |item: &&Value| item["kind"].as_str().is_none_or(|kind| kind == "Node");
        let (machines, by_host, by_pool) = Default::default();
        let mut fleet = Self { machines, by_host, by_pool };
        items.iter().filter(is_node).for_each(|item| _ = fleet.add(item));
        match fleet.machines.is_empty() {
            true => Err(wrong("it lists no nodes".into())),
            false => Ok(fleet),
        }
    }

    fn add(&mut self, item: &Value) -> Option<()> {
        let (name, labels) = (item["metadata"]["name"].as_str()?, &item["metadata"]["labels"]);
        let (status, info) = (&item["status"], &item["status"]["nodeInfo"]);
        let addresses = status["addresses"].as_array().into_iter().flatten();
        let others = [&labels["kubernetes.io/hostname"], &item["spec"]["providerID"]];
        let others =
            addresses.map(|address| &address["address"]).chain(others).filter_map(Value::as_str);
        let at = self.machines.len();
        for host in BTreeSet::from_iter(others.chain([name]).chain(short(name))) {
            self.by_host.entry(host.into()).or_default().push(at);
        }
        let pools = POOL_LABELS.iter().filter_map(|label| labels[label].as_str());
        let roles = labels.as_object().into_iter().flatten();
        let roles = roles.filter_map(|(label, _)| label.strip_prefix(ROLE_LABEL));
        for pool in BTreeSet::from_iter(pools.map(without_stamp).chain(roles)) {
            self.by_pool.entry(pool.into()).or_default().push(at);
        }
        let amount = |resource: &str| status["capacity"][resource].as_str()?.parse().ok();
        let os = info["operatingSystem"].as_str().or(labels["kubernetes.io/os"].as_str());
        let hardware = Hardware {
            release: info["kubeletVersion"].as_str().and_then(|version| version.parse().ok()),
            os: os.map(|os| if os == "windows" { Os::Windows } else { Os::Linux }),
            // Its count of pods is a result of the settings, and so no part of its size.
            size: NodeSize {
                cpu: amount("cpu"),
                memory: amount("memory"),
                storage: amount("ephemeral-storage"),
                ..NodeSize::default()
            },
        };
        self.machines.push(Machine { name: name.into(), hardware, is_matched: false.into() });
        Some(())
    }

    /// A node's hosts, grouped by their hardware, which is `None` for those that are no machine.
    /// A config file that `is_for_all` stands for every machine.
    pub fn hosts_of(&self, node: &Node, is_for_all: bool) -> Vec<(Option<Hardware>, Vec<String>)> {
        let mut groups: Vec<(Option<Hardware>, Vec<String>)> = Vec::new();
        let mut add = |hardware, name: &str| {
            match groups.iter_mut().find(|(known, _)| *known == hardware) {
                Some((_, names)) => names.push(name.into()),
                None => groups.push((hardware, vec![name.into()])),
            };
        };
        let is_dump = node.is_dump();
        let everyone = (is_for_all && !is_dump && node.names == [node.anchor.file.name.as_str()])
            .then(|| Vec::from_iter(0..self.machines.len()));
        for name in &node.names {
            let host = if is_dump { self.of_dump(node) } else { self.of_host(name) };
            let machines = host
                .map(|at| vec![at])
                .or_else(|| self.of_pool(name).filter(|_| !is_dump).or(everyone.as_ref()).cloned());
            if machines.is_none() {
                add(None, name);
            }
            for machine in machines.into_iter().flatten().map(|at| &self.machines[at]) {
                machine.is_matched.store(true, Ordering::Relaxed);
                add(Some(machine.hardware), &machine.name);
            }
        }
        groups
    }

    /// The machines that no node has stood for so far.
    pub fn unmatched(&self) -> Vec<String> {
        let left =
            self.machines.iter().filter(|machine| !machine.is_matched.load(Ordering::Relaxed));
        left.map(|machine| machine.name.clone()).collect()
    }

    fn of_host(&self, name: &str) -> Option<usize> {
        let found = self.by_host.get(name).or_else(|| self.by_host.get(short(name)?))?;
        (found.len() == 1).then(|| found[0])
    }

    /// A dump is usually saved as `HOST.json`, and may have its machine's ID or address.
    fn of_dump(&self, dump: &Node) -> Option<usize> {
        let Body::Tree(tree) = &dump.documents.first()?.body else { return None };
        let file = dump.anchor.file.base_name().rsplit_once('.').map(|(stem, _)| stem);
        let own = ["providerID", "address"].into_iter().filter_map(|key| tree.text_at(key));
        own.map(|text| text.as_str()).chain(file).find_map(|name| self.of_host(name))
    }

    /// A pool's name may end a longer one: `gpu` is in `eks/gpu`, `node_pool.gpu` and `pool["gpu"]`.
    fn of_pool(&self, name: &str) -> Option<&Vec<usize>> {
        let key = name.rsplit('"').nth(1);
        let last = || name.rsplit(['/', '.']).next();
        self.by_pool.get(name).or_else(|| self.by_pool.get(key.or_else(last)?))
    }
}

/// A host's name without its domain. An address has none.
fn short(name: &str) -> Option<&str> {
    let (first, _) = name.split_once('.')?;
    first.contains(char::is_alphabetic).then_some(first)
}

fn without_stamp(pool: &str) -> &str {
    let is_stamp = |end: &str| end.len() == STAMP_DIGITS && end.starts_with("20");
    pool.rsplit_once('-').filter(|(_, end)| is_stamp(end)).map_or(pool, |(name, _)| name)
}
