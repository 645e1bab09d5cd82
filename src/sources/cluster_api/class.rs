//! A ClusterClass holds templates, and JSON patches that fill them in from each Cluster's variables.

use std::sync::Arc;

use super::is_capi_kind;
use crate::facts::{self, Nearby};
use crate::kubelet::Stated;
use crate::sources::installer::name_of;
use crate::syntax::merge::Merge;
use crate::syntax::template::{Syntax, go, masked};
use crate::syntax::{Data, Entry, SourceFile, Span, Text, Value, json_patch, yaml};
use crate::values::Version;

/// A template, as the patches leave it for one group of one cluster's machines.
pub(super) struct Instance<'a> {
    pub name: String,
    /// The file of the template, or else of the class.
    pub file: &'a Arc<SourceFile>,
    pub kind: &'a str,
    pub object: Value,
    /// The template is here, and it is known which patches apply.
    pub is_whole: bool,
    pub version: Option<Stated<Version>>,
    /// The template and the patch definitions that went into it.
    pub parts: Vec<Span>,
}

/// The machines that one template is for.
struct Group<'a> {
    /// The key under a selector's `matchResources`.
    matched_by: &'static str,
    /// Its class of workers. `None` for the control plane.
    class: Option<&'a Text>,
    /// Its entry in the cluster's topology.
    entry: Option<&'a Value>,
    reference: Option<&'a Value>,
}

/// The key of each kind of workers, and its key under a selector's `matchResources`.
pub(super) const WORKERS: [(&str, &str); 2] =
    [("machineDeployments", "machineDeploymentClass"), ("machinePools", "machinePoolClass")];

pub(super) fn class_name(cluster: &Value) -> Option<&Text> {
    cluster.text_at("spec.topology.class").or(cluster.text_at("spec.topology.classRef.name"))
}

/// The reference of a class's control plane or workers, in either API version.
pub(super) fn template_of(owner: &Value) -> Option<&Value> {
    let paths = ["ref", "templateRef", "template.bootstrap.ref", "bootstrap.templateRef"];
    paths.iter().find_map(|path| owner.at(path))
}

pub(super) fn instances<'a>(objects: &[&'a Value]) -> impl Iterator<Item = Instance<'a>> {
    let mut by_name = Nearby::default();
    for &object in objects {
        let Some(name) = object.text_at("metadata.name") else { continue };
        by_name.add(name, &object.span.file, object);
    }
    let clusters: Vec<_> =
        objects.iter().copied().filter(|object| is_capi_kind(object, "Cluster")).collect();
    clusters.into_iter().flat_map(move |cluster| {
        let find = |name: &Text, kind: &str, near: &Value| {
            let is_it = |object: &&'a Value| object.text_at("kind").is_some_and(|own| own == kind);
            by_name.nearest(name, &near.span.file).iter().copied().find(is_it)
        };

        let Some(class) = class_name(cluster).and_then(|name| find(name, "ClusterClass", cluster))
        else {
            return Vec::new();
        };
        let of_group = |group: Group<'a>| {
            let template = group.reference.and_then(|reference| {
                find(reference.text_at("name")?, reference.text_at("kind")?, class)
            });
            instance(cluster, class, &group, template)
        };
        groups(cluster, class).into_iter().filter_map(of_group).collect()
    })
}

fn definitions(class: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    class.items_at("spec.patches").iter().flat_map(|patch| {
        patch.items_at("definitions").iter().map(move |definition| (patch, definition))
    })
}

fn groups<'a>(cluster: &'a Value, class: &'a Value) -> Vec<Group<'a>> {
    let reference = class.at("spec.controlPlane").and_then(template_of);
    let entry = cluster.at("spec.topology.controlPlane");
    let mut groups = vec![Group { matched_by: "controlPlane", class: None, entry, reference }];
    for (key, matched_by) in WORKERS {
        let group = |name: &'a Text, entry| {
            let is_it = |worker: &&Value| worker.text_at("class") == Some(name);
            let worker = class.items_at(&format!("spec.workers.{key}")).iter().find(is_it);
            Group { matched_by, class: Some(name), entry, reference: worker.and_then(template_of) }
        };
        let entries = cluster.items_at(&format!("spec.topology.workers.{key}")).iter();
        groups
            .extend(entries.filter_map(|entry| Some(group(entry.text_at("class")?, Some(entry)))));
        // A cluster that has no workers yet gives its variables to any that it gets.
        if cluster.at("spec.topology.workers").is_none() {
            let path = format!("selector.matchResources.{matched_by}.names");
            let mut names: Vec<_> = definitions(class)
                .flat_map(|(_, definition)| definition.items_at(&path))
                .filter_map(Value::as_text)
                .collect();
            names.sort_by_key(|name| name.as_str());
            names.dedup();
            groups.extend(names.into_iter().map(|name| group(name, None)));
        }
    }
    groups
}

fn instance<'a>(
    cluster: &Value,
    class: &'a Value,
    group: &Group<'a>,
    template: Option<&'a Value>,
) -> Option<Instance<'a>> {
    let matching = || definitions(class).filter(|(_, definition)| group.is_matched_by(definition));
    let is_bootstrap = |kind: &&Text| super::KINDS.iter().any(|(known, _)| *kind == known);
    let by_selector = || {
        matching()
            .find_map(|(_, definition)| definition.text_at("selector.kind").filter(is_bootstrap))
    };
    let kind =
        group.reference.and_then(|reference| reference.text_at("kind")).or_else(by_selector)?;
    let overrides = group.entry.map_or(&[][..], |entry| entry.items_at("variables.overrides"));
    let variables =
        variables(class, cluster.items_at("spec.topology.variables").iter().chain(overrides));
    let own = group.entry.and_then(|entry| entry.text_at("name")).or(group.class);
    let mut instance = Instance {
        name: format!("Cluster/{}/{}", name_of(cluster), own.map_or("controlPlane", Text::as_str)),
        kind,
        file: &template.unwrap_or(class).span.file,
        object: template.cloned().unwrap_or_else(|| Value::map([], &class.span)),
        is_whole: template.is_some()
            && class.items_at("spec.patches").iter().all(|patch| patch.get("external").is_none()),
        version: cluster.at("spec.topology.version").and_then(facts::version),
        parts: Vec::from_iter(template.map(|template| template.span.clone())),
    };
    for (patch, definition) in
        matching().filter(|(_, definition)| definition.text_at("selector.kind") == Some(kind))
    {
        let condition = patch.get("enabledIf").map(|condition| rendered(condition, &variables));
        match condition.as_ref().map(|text| text.trim()) {
            None | Some("true") => {
                instance.object =
                    json_patch::apply(&instance.object, &operations(definition, &variables)).0;
                instance.parts.push(definition.span.clone());
            }
            Some(_) => instance.is_whole &= !condition.is_some_and(|text| text.has_hole()),
        }
    }
    Some(instance)
}

impl Group<'_> {
    fn is_matched_by(&self, definition: &Value) -> bool {
        let rule =
            definition.at("selector.matchResources").and_then(|all| all.get(self.matched_by));
        let Some(rule) = rule else { return false };
        let Some(class) = self.class else { return rule.as_bool() == Some(true) };
        rule.items_at("names").iter().filter_map(Value::as_text).any(|name| {
            match name.split_once('*') {
                Some((start, end)) => class.starts_with(start) && class.ends_with(end),
                None => name == class,
            }
        })
    }
}

/// The class's defaults, and over them the values that are given, in order.
pub(super) fn variables<'a>(class: &Value, given: impl Iterator<Item = &'a Value>) -> Value {
    let entry = |variable: &Value| {
        Some(Entry::new(variable.text_at("name")?.clone(), variable.get("value")?.clone()))
    };
    let given = Value::map(given.filter_map(entry), &class.span);
    let schema = |variable: &Value| {
        Some(Entry::new(
            variable.text_at("name")?.clone(),
            variable.at("schema.openAPIV3Schema")?.clone(),
        ))
    };
    with_defaults(
        &given,
        &Vec::from_iter(class.items_at("spec.variables").iter().filter_map(schema)),
    )
}

/// `schemas` are those of the map's keys.
fn with_defaults(map: &Value, schemas: &[Entry]) -> Value {
    let Data::Map(_) = map.data else { return map.clone() };
    let filled = |Entry { key, value: schema, .. }: &Entry| {
        let inner = schema.get("properties").map_or(&[][..], Value::entries);
        Some(Entry::new(key.clone(), with_defaults(map.get(key).or(schema.get("default"))?, inner)))
    };
    Merge { is_deep: false, ..Merge::DEEP }
        .apply(map, &Value::map(schemas.iter().filter_map(filled), &map.span))
}

/// A definition's operations, each with the `value` that its `valueFrom` gives.
pub(super) fn operations(definition: &Value, variables: &Value) -> Value {
    let resolved = |operation: &Value| {
        let Some(from) = operation.entry("valueFrom") else { return operation.clone() };
        let of_variable = |path: &Text| {
            let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
            json_patch::find(variables, &Vec::from_iter(steps.map(|step| path.part(step))))
        };
        let of_template =
            |template| Some(yaml::first_document(&rendered(template, variables)).ok()?.value);
        let value = from
            .value
            .text_at("variable")
            .and_then(of_variable)
            .or_else(|| of_template(from.value.get("template")?));
        let value = value.unwrap_or_else(|| Value::unknown(&from.value.span));
        let value = Entry::new(Text::derived("value", &from.key.span()), value);
        operation.with(Data::Map(operation.entries().iter().cloned().chain([value]).collect()))
    };
    Value::list(definition.items_at("jsonPatches").iter().map(resolved), &definition.span)
}

/// The tags of a Go template were masked when its file was parsed, so it is read from there again.
fn rendered(template: &Value, variables: &Value) -> Text {
    let is_masked = template.is_unknown();
    let written = is_masked
        .then(|| yaml::first_document(&Text::verbatim(template.span.clone())).ok())
        .flatten();
    let Some(text) = written.as_ref().map_or(template, |first| &first.value).scalar_text() else {
        return Text::hole(&template.span);
    };
    masked(&go::render(&text, variables).0, Syntax::ALL)
}
