//! RKE1: `services.kubelet` in its cluster file, and in the Rancher and Terraform objects that embed it.

use super::installer::table::*;
use super::installer::{arg, entry_at, is_zero, lay_over};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::{Selected, Selector};
use crate::kubelet::{Node, Os, Stated};
use crate::syntax::{Entry, Text, Value};
use crate::{facts, machine};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &["kubelet:", "kubelet {", "\"kubelet\""],
    selects: &[Selector::Key("services")],
    owns: |_| false,
    read: Read::EachFile(read),
};

/// RKE gives the kubelet no config file.
pub(super) const RKE: Installer = Installer {
    defaults: &[
        passes(
            "--address=0.0.0.0 --anonymous-auth=false --authentication-token-webhook=true \
             --authorization-mode=Webhook --client-ca-file=/etc/kubernetes/ssl/kube-ca.pem \
             --cluster-dns=10.43.0.10 --cluster-domain=cluster.local --event-qps=0 --fail-swap-on=false \
             --read-only-port=0 --streaming-connection-idle-timeout=30m --v=2 \
             --volume-plugin-dir=/var/lib/kubelet/volumeplugins --enforce-node-allocatable= \
             --tls-cipher-suites=\u{FDD0}",
        ),
        passes("--resolv-conf=/etc/resolv.conf").on(Os::Linux),
        passes("--cgroups-per-qos=false --resolv-conf=").on(Os::Windows),
    ],
    keys: &[
        gives("cluster_dns_server", Shape::Any, "cluster-dns"),
        gives("cluster_domain", Shape::Any, "cluster-domain"),
        gives("fail_swap_on", Shape::Any, "fail-swap-on"),
        flags("extra_args", &ONCE).named_in(WINDOWS, WINDOWS_KEYS[0]),
        flags("extra_args_array", &REPEATED).named_in(WINDOWS, WINDOWS_KEYS[1]),
    ],
    dialect: Dialect { unknown: Unknown::Shared, unset: Unset::Empty, ..Dialect::PLAIN },
    ..Installer::retired("RKE", 32)
};

const WINDOWS: usize = 1;
const WINDOWS_KEYS: [&str; 2] = ["win_extra_args", "win_extra_args_array"];
const ONCE: FlagMap = FlagMap { values: FlagValues::Scalars, refuses: &[] };
const REPEATED: FlagMap = FlagMap { values: FlagValues::Lists, refuses: &[] };

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    for cluster in selected.iter().filter_map(Selected::value) {
        let Some(kubelet) = entry_at(cluster, "services.kubelet") else { continue };
        // A Compose file has a service of that name too.
        if cluster.items_at("nodes").iter().any(|node| node.get("role").is_some())
            || kubelet.value.entries().iter().any(|entry| RKE.find(&entry.key).is_some())
        {
            let mut of_windows = WINDOWS_KEYS.iter().filter_map(|key| kubelet.value.entry(key));
            let windows = of_windows.find(|entry| !is_zero(&entry.value));
            found.nodes.push(node(cluster, kubelet, None));
            found.nodes.extend(windows.map(|entry| node(cluster, kubelet, Some(&entry.key))));
        }
    }
}

/// `windows` is the key that shows the node to be for that OS.
fn node(cluster: &Value, kubelet: &Entry, windows: Option<&Text>) -> Node {
    let rke = if windows.is_some() { RKE.in_column(WINDOWS) } else { RKE };
    let os = windows.map(|key| Stated { value: Os::Windows, span: key.span() });
    let name = kubelet.value.span.file.name.clone() + windows.map_or("", |_| " (Windows)");
    let mut node = rke.node_on(os, name, kubelet.key.span());
    node.version = cluster.get("kubernetes_version").and_then(facts::version);
    let block = rke.read(&mut node, &kubelet.value);
    if let Some(Entry { key, value, .. }) = entry_at(cluster, "dns.nodelocal.ip_address")
        && !is_zero(value)
    {
        let flag = block.get("extra_args").and_then(|flags| flags.value.entry("cluster-dns"));
        if let Some(flag) = flag.filter(|flag| {
            !flag.value.is_unknown() && flag.value.span.source() != value.span.source()
        }) {
            let why = "passes `dns.nodelocal.ip_address` in its place";
            node.findings.push(RKE.ignores(&flag.key, why).help("remove it"));
        }
        lay_over(&mut node.args, vec![arg(&Text::derived("cluster-dns", &key.span()), value)]);
    }
    machine::attach(&mut node, &[]);
    node
}
