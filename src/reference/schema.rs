//! A JSON Schema of KubeletConfiguration for one release and OS.

use serde_json::{Map, Value, json};

use crate::finding::Severity;
use crate::kubelet::catalog::{Field, GateSpec, OnWindows, Type};
use crate::kubelet::{API_VERSION, Config, Document, Extent, KIND, Node, Reader, Target};
use crate::lint;
use crate::sources::NodeOptions;
use crate::syntax::{FileKind, SourceFile, Text, json};
use crate::values::Taint;

const DURATION: &str = r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$";

pub fn schema(target: Target) -> Value {
    let span = Text::supplied("", "").span();
    let empty = Node {
        documents: vec![Document::assignments(Vec::new())],
        ..Node::new("", span, Extent::Complete)
    };
    let (defaults, _) = lint::evaluate(&empty, target, &NodeOptions::default());
    let mut properties = Map::from_iter([
        ("apiVersion".into(), json!({"const": API_VERSION})),
        ("kind".into(), json!({"const": KIND})),
    ]);
    properties.extend(members(None, &defaults));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": format!("{KIND} for Kubernetes {} on {}", defaults.target.version, target.os.name()),
        "type": "object",
        "required": ["apiVersion", "kind"],
        "additionalProperties": false,
        "properties": properties,
    })
}

fn members(section: Option<Field>, defaults: &Config) -> Map<String, Value> {
    let fields = Field::ALL
        .iter()
        .filter(|field| field.parent() == section && field.exists(defaults.target.version))
        .filter(|field| {
            !defaults.target.is_windows() || field.spec().linux_only != Some(OnWindows::Refused)
        });
    fields.map(|&field| (field.name().into(), property(field, defaults))).collect()
}

fn property(field: Field, defaults: &Config) -> Value {
    let (spec, target) = (field.spec(), defaults.target);
    let kind = spec.type_in(target.version);
    let mut schema = match kind {
        Type::Section => closed(members(Some(field), defaults).into()),
        Type::BoolMap => closed(gates(target)),
        _ => of_type(kind),
    };
    let choices = spec.choices(target.version).iter().map(|choice| json!(choice));
    match kind {
        Type::Bool => {
            let accepted =
                accepted(field, [json!(true), json!(false)], target, |value| value.clone());
            if accepted.len() < 2 {
                schema["enum"] = accepted.into_iter().chain([Value::Null]).collect();
            }
        }
        Type::String if choices.len() > 0 => {
            schema["enum"] = accepted(field, choices.chain([json!("")]), target, Value::clone)
                .into_iter()
                .chain([Value::Null])
                .collect();
        }
        Type::StringList if choices.len() > 0 => {
            match accepted(field, choices, target, |item| json!([item])) {
                none if none.is_empty() => schema["maxItems"] = json!(0),
                // A cipher suite may be refused alone and be fine beside others.
                _ => schema["items"]["enum"] = json!(spec.choices(target.version)),
            }
        }
        _ => {}
    }
    schema["description"] = match spec.linux_only {
        Some(_) => json!(format!("{} Only on Linux.", spec.summary)),
        None => json!(spec.summary),
    };
    if let Some(default) = defaults
        .setting(field)
        .filter(|default| kind != Type::Section && (kind == Type::Bool || !default.value.is_zero()))
    {
        schema["default"] = default.value.to_json(kind);
    }
    schema
}

/// The candidates that the kubelet does not refuse whatever else is set. Asking the rules keeps their facts in one place.
fn accepted(
    field: Field,
    candidates: impl IntoIterator<Item = Value>,
    target: Target,
    as_value: impl Fn(&Value) -> Value,
) -> Vec<Value> {
    let is_accepted = |candidate: &Value| {
        let config =
            field.path().rsplit('.').fold(as_value(candidate), |inner, key| json!({key: inner}));
        let text = Text::of_file(&SourceFile::new("", FileKind::Given, &config.to_string()));
        let documents = json::parse(&text)
            .into_iter()
            .map(|tree| Document::new(tree, Reader::FRAGMENT))
            .collect();
        let node = Node { documents, ..Node::new("", text.span(), Extent::Partial) };
        lint::evaluate(&node, target, &NodeOptions::default())
            .1
            .iter()
            .all(|finding| finding.severity != Severity::Error)
    };
    candidates.into_iter().filter(is_accepted).collect()
}

fn gates(target: Target) -> Value {
    let known = GateSpec::all()
        .iter()
        .filter_map(|gate| Some((gate.name, gate.state_in(target.release())?)));
    let schemas = known.map(|(name, state)| match state.locked {
        true => (name, json!({"const": state.default, "description": "Locked: the kubelet refuses the other value."})),
        false => (name, json!({"type": "boolean", "default": state.default})),
    });
    schemas.collect()
}

fn closed(properties: Value) -> Value {
    json!({"type": ["object", "null"], "additionalProperties": false, "properties": properties})
}

/// The kubelet takes a null for anything but a duration.
fn of_type(kind: Type) -> Value {
    let integer = |least: i64, most: i64| json!({"type": ["integer", "null"], "minimum": least, "maximum": most});
    let list = |items| json!({"type": ["array", "null"], "items": items});
    let map = |values| json!({"type": ["object", "null"], "additionalProperties": values});
    let string = || of_type(Type::String);
    match kind {
        Type::Section | Type::BoolMap => json!({"type": ["object", "null"]}),
        Type::Bool => json!({"type": ["boolean", "null"]}),
        Type::Int32 => integer(i32::MIN.into(), i32::MAX.into()),
        Type::Uint32 => integer(0, u32::MAX.into()),
        Type::Int64 | Type::Nanoseconds => json!({"type": ["integer", "null"]}),
        Type::Float => json!({"type": ["number", "null"]}),
        Type::String => json!({"type": ["string", "null"]}),
        Type::Duration => json!({"type": "string", "pattern": DURATION}),
        Type::DurationOrNanoseconds => json!({"type": ["string", "integer"], "pattern": DURATION}),
        Type::Quantity => json!({"type": ["string", "number", "null"]}),
        Type::StringList => list(string()),
        Type::Int32List => list(of_type(Type::Int32)),
        Type::StringMap => map(string()),
        Type::HeaderMap => map(list(string())),
        Type::Taints => list(closed(
            json!({"key": string(), "value": string(), "effect": {"enum": Taint::EFFECTS}, "timeAdded": string()}),
        )),
        Type::MemoryReservations => list(closed(
            json!({"numaNode": of_type(Type::Int32), "limits": map(of_type(Type::Quantity))}),
        )),
        Type::ShutdownPriorities => list(closed(
            json!({"priority": of_type(Type::Int32), "shutdownGracePeriodSeconds": of_type(Type::Int64)}),
        )),
        Type::VModule => {
            list(closed(json!({"filePattern": string(), "verbosity": of_type(Type::Uint32)})))
        }
    }
}
