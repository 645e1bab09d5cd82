//! A managed node group, which EKS itself joins to the cluster: the resource `aws_eks_node_group`, and
//! what it has in common with the groups of the Terraform module.

use super::family::{Family, os_of, retired};
use super::image::EKS;
use crate::kubelet::{Node, PodLimit};
use crate::sources::installer::labels_flag;
use crate::sources::{Context, Found};
use crate::syntax::{Entry, Value};

pub const RESOURCE: &str = "aws_eks_node_group";

/// EKS passes a group's labels as `--node-labels`, and caps its pods. A group with no other settings
/// is a node if it has labels, or an image that a release ends.
pub fn register(nodes: &mut Vec<Node>, labels: Option<&Entry>, image: Option<&Value>) {
    let labels =
        labels.filter(|labels| labels.value.entries().iter().any(|entry| !entry.key.has_hole()));
    let ending = image.filter(|_| Family::named(image) == Family::Al2);
    let anchor = labels.map(|labels| labels.key.span()).or(ending.map(|image| image.span.clone()));
    if let Some(anchor) = anchor.filter(|_| nodes.is_empty()) {
        let node = EKS.partial_node(anchor.file.name.clone(), anchor);
        nodes.push(Node { os: image.and_then(os_of), ..node });
    }
    if let Some(node) = nodes.first_mut() {
        node.args.splice(..0, labels.and_then(labels_flag));
    }
    nodes.iter_mut().for_each(cap_pods);
}

pub fn cap_pods(node: &mut Node) {
    if node.pod_limit == PodLimit::Formula {
        node.pod_limit = PodLimit::Capped;
    }
}

/// `resources` has each resource under its name.
pub fn read(resources: &Value, context: &Context, found: &mut Found) {
    for Entry { key, value: group, .. } in resources.entries() {
        let (image, mut nodes) = (group.get("ami_type"), Vec::new());
        register(&mut nodes, group.entry("labels"), image);
        let own = group.get("version").and_then(crate::facts::version);
        let version = context.version_of(own.as_ref(), &group.span, EKS.name);
        found.findings.extend(retired(image, version));
        let named =
            |node| Node { names: vec![format!("{RESOURCE}.{key}")], version: own.clone(), ..node };
        found.nodes.extend(nodes.into_iter().map(named));
    }
}
