//! A NodeConfig's `cluster.cidr` against the service range that the cluster is created with.

use crate::artifacts::Artifact;
use crate::files::path::ending;
use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::sources::Context;
use crate::sources::installer::dns_address;
use crate::sources::terraform_folder::{blocks, content};
use crate::syntax::{Text, Value};

macro_rules! example {
    ($cidr:literal) => {
        Example::files(&[(
            "cluster.yaml",
            concat!(
                "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n",
                "kubernetesNetworkConfig: {serviceIPv4CIDR: 172.20.0.0/16}\n",
                "nodeGroups:\n- name: web\n  maxPodsPerNode: 50\n  overrideBootstrapCommand: |\n",
                "    apiVersion: node.eks.aws/v1alpha1\n    kind: NodeConfig\n",
                "    spec:\n      cluster: {cidr: ",
                $cidr,
                "}\n"
            ),
        )])
    };
}

pub static SERVICE_RANGE_MISMATCH: Rule = Rule {
    name: "service-range-mismatch",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a NodeConfig's cidr is not the cluster's service range",
    explanation: "nodeadm gives pods the tenth address of `spec.cluster.cidr` as their DNS server. With another \
        range there, such as the VPC's, the node joins and every lookup of its pods times out.",
    failing: example!("10.42.0.0/16"),
    passing: example!("172.20.0.0/16"),
};

const INPUT: &str = "service_ipv4_cidr";

pub fn check(config: &Value, artifact: &Artifact, context: &Context) -> Option<Finding> {
    let own = config.text_at("spec.cluster.cidr")?;
    let server = |range: &Text| dns_address(range).filter(|ip| ip.is_ipv4());
    let given = server(own)?;
    let ranges = stated_ranges(artifact, context);
    let range = ranges.first().filter(|first| ranges.iter().all(|other| other == *first))?;
    let served = server(range).filter(|served| *served != given)?;
    let message = format!(
        "`{own}` is not the cluster's service range, so pods are given {given} for DNS, which is at {served}"
    );
    let finding = SERVICE_RANGE_MISMATCH.at(own.span(), message).field("clusterDNS");
    Some(finding.related(range.span(), "the service range").help(format!("write `{range}`")))
}

/// Those of eksctl's file that holds the NodeConfig, or of the clusters in its Terraform module.
fn stated_ranges(artifact: &Artifact, context: &Context) -> Vec<Text> {
    let file = artifact.file();
    if matches!(ending(&file.place), "yaml" | "yml") && artifact.depth > 0 {
        let Some(outer) = context.artifact(&file.place) else { return Vec::new() };
        let parsed = outer.parsed();
        let span = artifact.text.span_of(0..0);
        let around = parsed.documents.iter().filter(|cluster| cluster.span.contains(&span));
        let range =
            |cluster: &Value| cluster.text_at("kubernetesNetworkConfig.serviceIPv4CIDR").cloned();
        return around.filter_map(range).collect();
    }
    let of_resource = |resource: &Value| {
        let cluster = &resource.get("aws_eks_cluster")?.entries().first()?.value;
        content(cluster.get("kubernetes_network_config")?).get(INPUT)?.scalar_text()
    };
    let of_module = |call: &Value| {
        let module = &call.entries().first()?.value;
        let range = module.get(INPUT).or(module.get("cluster_service_ipv4_cidr"));
        range.filter(|_| super::terraform::is_module(module))?.scalar_text()
    };
    let [resources, modules] =
        ["resource", "module"].map(|kind| blocks(file, kind, INPUT, context));
    resources.iter().filter_map(of_resource).chain(modules.iter().filter_map(of_module)).collect()
}
