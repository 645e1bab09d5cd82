//! Cluster API's objects, which make up a cluster by naming one another.

use foldhash::HashMap;

use super::installers;
use super::scope::Scope;
use super::statements::{Statements, Topic};
use crate::syntax::{Span, Value};

pub(super) const GROUP: &str = "cluster.x-k8s.io/";

const CLUSTER: [(&str, Topic); 3] = [
    ("spec.clusterNetwork.services.cidrBlocks", Topic::ServiceRanges),
    ("spec.clusterNetwork.pods.cidrBlocks", Topic::PodRanges),
    ("spec.clusterNetwork.serviceDomain", Topic::DnsDomain),
];

/// A namespace and a name, as they are written, so that a template's variables match too.
type Name<'a> = (&'a str, &'a str);

fn name_at<'a>(object: &'a Value, path: &str) -> Option<Name<'a>> {
    let written = |path| Some(object.at(path)?.span.source().trim_matches(['"', '\'']));
    Some((written("metadata.namespace").unwrap_or_default(), written(path)?))
}

/// A scope for the bootstrap configs of each cluster among the objects of one folder. A name that
/// is used twice there links nothing, unless both ends are in one file.
pub(super) fn scopes(objects: &[&Value]) -> Vec<Scope> {
    let mut by_name: HashMap<_, Vec<&Value>> = HashMap::default();
    for &object in objects {
        if let Some((kind, name)) = object.text_at("kind").zip(name_at(object, "metadata.name")) {
            by_name.entry((kind.as_str(), name)).or_default().push(object);
        }
    }
    let named = |from: &Value, kind: &str, path: &str| -> Option<Value> {
        let all = by_name.get(&(kind, name_at(from, path)?))?;
        let mut near = all.iter().filter(|object| object.span.file.place == from.span.file.place);
        match (near.next(), near.next(), &all[..]) {
            (Some(only), None, _) | (None, _, [only]) => Some((*only).clone()),
            _ => None,
        }
    };
    let referred = |from: &Value, path: &str| {
        named(from, from.text_at(&format!("{path}.kind"))?, &format!("{path}.name"))
    };
    let mut scopes = Vec::new();
    let mut add =
        |span: &Span, said| scopes.push(Scope { extents: vec![span.clone()], family: None, said });
    for &object in objects {
        match object.text_at("kind").map_or("", |kind| kind.as_str()) {
            "KubeadmControlPlane" => add(&object.span, control_plane(object)),
            "Cluster" => {
                if let Some(plane) = referred(object, "spec.controlPlaneRef") {
                    add(&plane.span, Statements::of_paths(object, &CLUSTER));
                }
            }
            "MachineDeployment" | "MachinePool" => {
                let cluster = named(object, "Cluster", "spec.clusterName");
                let config = referred(object, "spec.template.spec.bootstrap.configRef");
                let Some((cluster, config)) = cluster.zip(config) else { continue };
                let mut said = Statements::of_paths(&cluster, &CLUSTER);
                said.add_value(Topic::KubeletVersion, object.at("spec.template.spec.version"));
                if let Some(plane) = referred(&cluster, "spec.controlPlaneRef") {
                    said.extend(&control_plane(&plane));
                }
                add(&config.span, said);
            }
            _ => {}
        }
    }
    scopes
}

fn control_plane(plane: &Value) -> Statements {
    let configuration = plane.at("spec.kubeadmConfigSpec.clusterConfiguration");
    let mut said = configuration.map(installers::kubeadm).unwrap_or_default();
    said.add_value(Topic::ControlPlaneVersion, plane.at("spec.version"));
    said
}
