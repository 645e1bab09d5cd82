//! The Kubernetes version of a bootstrap config, which the objects that use it state.

use super::class::{WORKERS, class_name, template_of};
use super::is_capi_kind;
use crate::facts::{self, Nearby};
use crate::kubelet::Stated;
use crate::sort;
use crate::syntax::{Text, Value};
use crate::values::Version;

/// By the name of a config or a template. None where its user's version cannot be seen.
pub(super) struct Versions<'a>(Nearby<'a, Use<'a>>);

/// The namespace of an object that uses another, and its version.
type Use<'a> = (Option<&'a Text>, Option<Stated<Version>>);

fn namespace(object: &Value) -> Option<&Text> {
    object.known_at("metadata.namespace")
}

impl<'a> Versions<'a> {
    pub fn of(objects: &[&'a Value]) -> Self {
        let (mut by_config, mut by_class) = (Nearby::default(), Nearby::default());
        for &object in objects {
            let file = &object.span.file;
            for machine in ["spec.template.spec", "spec"].iter().filter_map(|path| object.at(path))
            {
                if let Some(name) = machine.text_at("bootstrap.configRef.name") {
                    by_config.add(
                        name,
                        file,
                        (namespace(object), machine.get("version").and_then(facts::version)),
                    );
                }
            }
            if let Some(class) = class_name(object) {
                by_class.add(
                    class,
                    file,
                    object.at("spec.topology.version").and_then(facts::version),
                );
            }
        }
        for &class in objects.iter().filter(|object| is_capi_kind(object, "ClusterClass")) {
            let Some(name) = class.text_at("metadata.name") else { continue };
            let versions = distinct(by_class.nearest(name, &class.span.file));
            let workers = WORKERS.iter().filter_map(|(key, _)| class.at("spec.workers")?.get(key));
            let owners = workers.flat_map(Value::items).chain(class.at("spec.controlPlane"));
            for used in owners.filter_map(|owner| template_of(owner)?.text_at("name")).chain([name])
            {
                versions.iter().for_each(|version| {
                    by_config.add(used, &class.span.file, (None, version.clone()))
                });
            }
        }
        Self(by_config)
    }

    /// Each version that an object is used with. Never empty.
    pub fn of_object(&self, object: &Value) -> Vec<Option<Stated<Version>>> {
        let own =
            ["spec.version", "spec.agentConfig.version", "spec.template.spec.agentConfig.version"];
        if let Some(stated) = own.iter().find_map(|path| object.at(path)) {
            return vec![facts::version(stated)];
        }
        let name = object.text_at("metadata.name");
        let uses = name.map_or(&[][..], |name| self.0.nearest(name, &object.span.file));
        let is_ours =
            |(theirs, _): &&Use| theirs.zip(namespace(object)).is_none_or(|(a, b)| a == b);
        distinct(&Vec::from_iter(uses.iter().filter(is_ours).map(|(_, version)| version.clone())))
    }
}

/// The known versions, each once; or else one that is unknown.
fn distinct(versions: &[Option<Stated<Version>>]) -> Vec<Option<Stated<Version>>> {
    let mut known: Vec<_> = versions.iter().flatten().collect();
    sort::by_key(&mut known, |stated| stated.value);
    known.dedup_by_key(|stated| stated.value);
    if known.is_empty() { vec![None] } else { known.into_iter().cloned().map(Some).collect() }
}
