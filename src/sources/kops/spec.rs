//! The parts of a Cluster and an InstanceGroup that bear on the kubelet.

use std::net::IpAddr;

use super::table::{KOPS, V2, V3};
use crate::facts;
use crate::finding::Finding;
use crate::kubelet::{Document, Stated, duplicate_keys};
use crate::sources::Context;
use crate::sources::component_gates::{Component, Gates, OLDEST_ASSUMED};
use crate::sources::installer::table::{Decoder, Dialect, Installer, Shape};
use crate::sources::installer::{Block, Setting, except, has_unseen_keys, literal, renamed};
use crate::syntax::{Entry, HOLE, Text, Value};
use crate::values::Version;

const COMPONENTS: [(Component, &str, &str); 4] = [
    (Component::ApiServer, "kubeAPIServer", "kubeAPIServer.featureGates"),
    (Component::Scheduler, "kubeScheduler", "kubeScheduler.featureGates"),
    (Component::ControllerManager, "kubeControllerManager", "kubeControllerManager.featureGates"),
    (Component::Proxy, "kubeProxy", "kubeProxy.featureGates"),
];

pub(super) struct Cluster<'a> {
    pub document: &'a Value,
    pub stated: Option<Stated<Version>>,
    /// As the user or the file says.
    pub version: Option<Version>,

    pub kubelet: Block,
    pub control_plane: Block,
    pub components: Vec<Gates>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    ControlPlane,
    Worker,
    /// Runs no kubelet.
    Bastion,
}

pub(super) struct Group<'a> {
    pub document: &'a Value,
    pub role: Role,
    pub version: Option<Version>,
    pub kubelet: Block,
}

impl<'a> Cluster<'a> {
    pub fn read(document: &'a Value, context: &Context, findings: &mut Vec<Finding>) -> Self {
        let (spec, api) = (spec_of(document), api_of(document));
        let stated = spec.get("kubernetesVersion").and_then(version_of);
        let version = context.version_of(stated.as_ref(), &document.span, KOPS.name);
        let (own, other) = match api {
            V2 => ("masterKubelet", "controlPlaneKubelet"),
            _ => ("controlPlaneKubelet", "masterKubelet"),
        };
        let keys: Vec<_> =
            COMPONENTS.iter().map(|(_, key, _)| *key).chain(["kubelet", own]).collect();
        let has_slips = check_keys(&spec, &keys, findings);
        if let Some(Entry { key, .. }) = spec.entry(other) {
            let why =
                format!("has no such field in `{}`, and drops it", ["v1alpha2", "v1alpha3"][api]);
            findings.push(renamed(KOPS.ignores(key, &why), key, own));
        }

        let mut decoder = Decoder { installer: &KOPS.in_column(api), version, findings };
        let (kubelet, control_plane) =
            (block(&mut decoder, &spec, "kubelet"), block(&mut decoder, &spec, own));
        let mut components = component_gates(&spec, &mut decoder);
        // A gate that is lost with its block is the same fault.
        components.retain(|_| !has_slips);
        Self { document, stated, version, kubelet, control_plane, components }
    }

    /// With a cache on each node, pods are given its address.
    pub fn local_dns(&self) -> Option<Document> {
        let cache = self.document.at("spec.kubeDNS.nodeLocalDNS")?;
        cache.get("enabled")?.as_bool().filter(|is_on| *is_on)?;
        let address = cache.text_at("localIP").map_or("169.254.20.10", Text::as_str);
        let address = address.parse::<IpAddr>().map_or(HOLE.into(), |address| address.to_string());
        Some(KOPS.supplies(&format!("clusterDNS: ['{address}']")))
    }

    /// With this network kops turns graceful shutdown off.
    pub fn has_amazon_vpc(&self) -> bool {
        let networks = self.document.at("spec.networking").map_or(&[][..], Value::entries);
        networks.iter().any(|entry| entry.key.eq_ignore_ascii_case("amazonvpc"))
    }
}

impl<'a> Group<'a> {
    pub fn read(
        document: &'a Value,
        cluster: Option<&Cluster>,
        context: &Context,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let spec = spec_of(document);
        let role = match spec.text_at("role").map(|role| role.as_str()) {
            Some("Master" | "ControlPlane") => Role::ControlPlane,
            Some("Bastion") => Role::Bastion,
            _ => Role::Worker,
        };
        check_keys(&spec, &["kubelet"], findings);
        let version =
            cluster.map_or_else(|| context.version(&document.span, KOPS.name), |own| own.version);
        // kops validates the blocks of a Cluster, and not those of an InstanceGroup.
        let dialect = Dialect { column: api_of(document), validates: false, ..KOPS.dialect };
        let mut decoder = Decoder {
            installer: &Installer { dialect, ..KOPS },
            version: version.or(Some(OLDEST_ASSUMED)),
            findings,
        };
        let mut kubelet = block(&mut decoder, &spec, "kubelet");
        if let Some((known, Entry { key, value, .. })) =
            KOPS.find("taints").zip(spec.entry("taints"))
            && !value.items().is_empty()
        {
            let taints = decoder.typed(Shape::List, key, &literal(value));
            kubelet.settings.push(Setting::new(known, Entry::new(key.clone(), taints)));
        }
        Self { document, role, version, kubelet }
    }
}

fn block(decoder: &mut Decoder, spec: &Value, key: &str) -> Block {
    let Some(section) = spec.entry(key) else {
        return decoder.block(&except(spec, |entry| !entry.key.has_hole()));
    };
    let inner = section.value.entries().iter().map(|entry| &entry.value);
    decoder.findings.extend(inner.chain([&section.value]).flat_map(duplicate_keys));
    decoder.section(section)
}

fn spec_of(document: &Value) -> Value {
    document.get("spec").cloned().unwrap_or_else(|| Value::unknown(&document.span))
}

fn api_of(document: &Value) -> usize {
    document.text_at("apiVersion").filter(|api| api.ends_with("v1alpha3")).map_or(V2, |_| V3)
}

/// The version may be the URL of a release.
fn version_of(value: &Value) -> Option<Stated<Version>> {
    facts::version(value)
        .or_else(|| value.as_text()?.parts('/').filter_map(|part| Stated::parse(&part)).last())
}

/// Reports those of `keys` that are repeated or misspelt in a map, and tells whether one is misspelt.
fn check_keys(map: &Value, keys: &[&str], findings: &mut Vec<Finding>) -> bool {
    let is_wanted =
        |finding: &Finding| finding.field.as_deref().is_some_and(|key| keys.contains(&key));
    findings.extend(duplicate_keys(map).into_iter().filter(is_wanted));
    let slips = KOPS.slips(map, keys);
    findings.extend(slips.iter().cloned());
    !slips.is_empty()
}

fn component_gates(spec: &Value, decoder: &mut Decoder) -> Vec<Gates> {
    let of_component = |&(component, key, setting): &(Component, &str, &'static str)| {
        let mut gates = Gates::new(component, setting);
        let Some(section) = spec.get(key) else { return (!has_unseen_keys(spec)).then_some(gates) };
        let has_slips = check_keys(section, &["featureGates"], decoder.findings);
        match section.entry("featureGates") {
            Some(Entry { key, value, .. }) => {
                decoder.findings.extend(duplicate_keys(value));
                gates.add(&decoder.typed(Shape::Map, key, &literal(value)))
            }
            None => gates.add_section(section),
        }
        let is_disabled =
            section.get("enabled").is_some_and(|enabled| enabled.as_bool() != Some(true));
        (!has_slips && !is_disabled).then_some(gates)
    };
    COMPONENTS.iter().filter_map(of_component).collect()
}
