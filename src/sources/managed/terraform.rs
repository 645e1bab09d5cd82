//! `kubelet_config` in the resources of GKE and AKS, and in the values that modules pass to them.

use super::{aks, gke, has_own_name, is_mostly_of, limit_pods, omit_quota};
use crate::artifacts::Artifact;
use crate::kubelet::Node;
use crate::sources::Context;
use crate::sources::installer::{Installer, except, has_unseen_keys, node_name};
use crate::sources::terraform_folder::{content, newest_major, provider_major};
use crate::syntax::{Entry, Value};

pub const GKE_MODULE: &str = "terraform-google-modules/kubernetes-engine/google";

const KEYS: [&str; 2] = ["kubelet_config", "node_kubelet_config"];

pub fn nodes(artifact: &Artifact, context: &Context) -> Vec<Node> {
    let (parsed, mut nodes) = (artifact.parsed(), Vec::new());
    let omit: Omit = &|(service, name, last, key), config, node| {
        omit_quota(node, service, config, key, || {
            let (major, pin) = provider_major(artifact.file(), name, context)?;
            (major <= last)
                .then(|| (format!("release {major} of the provider `{name}`"), pin.span()))
        })
    };
    let bodies = parsed.documents.iter().flat_map(|body| body.items().iter().chain([body]));
    for (body, entry) in
        bodies.flat_map(|body| body.entries().iter().map(move |entry| (body, entry)))
    {
        match (entry.key.as_str(), entry.value.entries()) {
            ("resource", [kind]) => {
                nodes.extend(of_resource(kind, artifact.group.as_deref(), omit))
            }
            ("data" | "output", _) => {}
            ("module", [module]) if is_gke_module(&module.value) => {
                let pools = module.value.items_at("node_pools").iter();
                nodes.extend(pools.filter_map(|pool| of_module_pool(&module.value, pool, omit)));
            }
            (_, inner) => {
                let source = inner.first().and_then(|module| module.value.text_at("source"));
                let source = source.map(|source| source.to_ascii_lowercase()).unwrap_or_default();
                let inputs = configs(body, entry).into_iter();
                nodes.extend(inputs.filter_map(|(pool, config)| of_input(pool, config, &source)));
            }
        }
    }
    nodes
}

/// Each config at or below an entry of `holder`, with the map that holds it.
fn configs<'a>(holder: &'a Value, entry: &'a Entry) -> Vec<(&'a Value, &'a Entry)> {
    if KEYS.contains(&entry.key.as_str()) {
        return Vec::from_iter((!entry.value.is_null()).then_some((holder, entry)));
    }
    let maps = entry.value.items().iter().chain([&entry.value]);
    maps.flat_map(|map| map.entries().iter().flat_map(move |inner| configs(map, inner))).collect()
}

/// A service's provider, its last major release that sends `false` for a CFS quota that is left out, and its key.
type Provider = (&'static Installer, &'static str, u32, &'static str);
const GOOGLE: Provider = (&gke::GKE, "google", 6, "cpu_cfs_quota");
const AZURE: Provider = (&aks::AKS, "azurerm", 3, "cpu_cfs_quota_enabled");
/// Gives a node what the module's release of a provider makes of its config.
type Omit<'a> = &'a dyn Fn(Provider, &Value, &mut Node);

/// `group` is the key of one copy of the resource.
fn of_resource(kind: &Entry, group: Option<&str>, omit: Omit) -> Vec<Node> {
    let Some(named) = kind.value.entries().first() else { return Vec::new() };
    // A cluster's inline pools have limits of their own.
    let pod_limit =
        Some(content(&named.value)).filter(|body| body.get("node_pool").is_none()).and_then(
            |body| body.entry("max_pods_per_node").or(body.entry("default_max_pods_per_node")),
        );
    let node = |(pool, Entry { key, value, .. }): (&Value, &Entry)| match kind.key.as_str() {
        "google_container_cluster" | "google_container_node_pool" => {
            let mut node = gke::node(&gke::GKE, content(value), key.span());
            // The other block is for pools that GKE makes itself, and has no quota.
            if key.as_str() == KEYS[0] {
                limit_pods(&mut node, pod_limit);
                omit(GOOGLE, content(value), &mut node);
            }
            Some(node)
        }
        "azurerm_kubernetes_cluster" | "azurerm_kubernetes_cluster_node_pool" => {
            let mut node = aks::node(&aks::AKS, pool, content(value), key.span());
            omit(AZURE, content(value), &mut node);
            Some(node)
        }
        _ => None,
    };
    let name = group.map_or_else(|| format!("{}.{}", kind.key, named.key), String::from);
    let nodes = configs(&kind.value, kind).into_iter().filter_map(node);
    nodes.map(|node| Node { names: vec![name.clone()], ..node }).collect()
}

/// A module may have keys of its own, which are left out.
fn known_part(service: &Installer, config: &Value) -> Value {
    except(config, |entry| service.find(&entry.key).is_none())
}

/// An input of a module outside the project. Other clouds use the same name, so the service is told
/// by a key that only it has, or by the module's `source`.
fn of_input(pool: &Value, Entry { key, value, .. }: &Entry, source: &str) -> Option<Node> {
    let config = value.get("default").unwrap_or(content(value));
    let is_for = |service: &Installer, other: &Installer, provider: &str| {
        is_mostly_of(service, config)
            && (source.contains(provider) || has_own_name(service, other, config))
    };
    if is_for(&aks::AKS, &gke::GKE, "azure") {
        let node = aks::node(&aks::AKS, pool, &known_part(&aks::AKS, config), key.span());
        return Some(Node { assumption: Some("this is passed on to AKS"), ..node });
    }
    is_for(&gke::GKE, &aks::AKS, "google").then(|| Node {
        assumption: Some("this is passed on to GKE"),
        ..gke::node(&gke::GKE, &known_part(&gke::GKE, config), key.span())
    })
}

fn is_gke_module(module: &Value) -> bool {
    module.text_at("source").is_some_and(|source| source.starts_with(GKE_MODULE))
        && module.get("node_pools").is_some()
}

/// What Google's module passes on of a pool's keys, each with the module's first major that does.
#[rustfmt::skip]
const PASSED: [(&str, u32); 12] = [
    ("cpu_manager_policy", 0), ("cpu_cfs_quota", 0), ("cpu_cfs_quota_period", 0),
    ("pod_pids_limit", 31), ("insecure_kubelet_readonly_port_enabled", 34),
    ("container_log_max_size", 37), ("container_log_max_files", 37),
    ("image_gc_low_threshold_percent", 37), ("image_gc_high_threshold_percent", 37),
    ("image_minimum_gc_age", 37), ("image_maximum_gc_age", 37), (SYSCTLS, 37),
];
const SYSCTLS: &str = "allowed_unsafe_sysctls";
const MODULE: Installer = Installer::named("Google's module", 35);

/// The module takes the settings among a pool's other keys, and the sysctls as one string.
fn of_module_pool(module: &Value, pool: &Value, omit: Omit) -> Option<Node> {
    let major = module.text_at("version").and_then(|constraint| newest_major(constraint));
    let dropped = |Entry { key, .. }: &Entry| {
        let Some((_, first)) = PASSED.iter().find(|(name, _)| key == name) else {
            let help = "set it in the `kubelet_config` of a `google_container_node_pool`";
            return Some(
                MODULE.ignores(key, "does not pass it on, up to its release 44").help(help),
            );
        };
        let because = format!("passes it on only from its release {first}");
        (major? < *first).then(|| MODULE.ignores(key, &because).help("upgrade the module"))
    };
    let written = except(&known_part(&gke::GKE, pool), |entry| entry.value.is_null());
    let passed = except(&written, |entry| dropped(entry).is_some());
    let config = except(&passed, |entry| entry.key == SYSCTLS);
    let mut node = gke::node(&gke::GKE, &config, written.entries().first()?.key.span());
    node.findings.extend(written.entries().iter().filter_map(dropped));
    if !passed.entries().is_empty() && !has_unseen_keys(pool) {
        let policy = passed.get("cpu_manager_policy").is_none();
        node.documents.extend(policy.then(|| MODULE.supplies("cpuManagerPolicy: static")));
        omit(GOOGLE, &passed, &mut node);
    }
    let limit = pool.entry("max_pods_per_node").or(module.entry("default_max_pods_per_node"));
    limit_pods(&mut node, limit);
    Some(Node { names: vec![node_name(pool, "name")], ..node })
}
