//! Karpenter's own kubelet settings: what its custom resources take, and the flags that it makes of them.

use crate::finding::{Finding, Severity};
use crate::kubelet::catalog::Field::{self, *};
use crate::kubelet::catalog::{FlagSpec, Type};
use crate::kubelet::delimiter::pair_separator;
use crate::kubelet::{Arg, Document, Node};
use crate::sources::installer::table::*;
use crate::sources::installer::{
    IGNORED_BY_INSTALLER, INSTALLER_SCHEMA, as_string, assign, built_flag, converted, except,
    has_unseen_keys, map_values, pairs_flag,
};
use crate::syntax::{Data, Entry, Text, Value};

/// The API `v1`.
pub const KARPENTER: Installer = Installer {
    keys: &[
        sets("clusterDNS", Shape::Any, ClusterDns),
        own("containerRuntime", Shape::Any).only_in(OLDER),
        sets("cpuCFSQuota", Shape::Any, CpuCfsQuota),
        sets("evictionHard", Shape::Any, EvictionHard).within(SIGNALS),
        sets("evictionMaxPodGracePeriod", Shape::Any, EvictionMaxPodGracePeriod),
        sets(SOFT, Shape::Any, EvictionSoft).within(SIGNALS),
        sets(GRACE, Shape::Any, EvictionSoftGracePeriod).within(SIGNALS),
        sets("imageGCHighThresholdPercent", Shape::Any, ImageGcHighThresholdPercent),
        sets("imageGCLowThresholdPercent", Shape::Any, ImageGcLowThresholdPercent),
        sets("kubeReserved", Shape::Any, KubeReserved).convert(Convert::By(amounts)),
        sets("maxPods", Shape::Any, MaxPods).within(&[Limit::By(expression)]),
        sets("podsPerCore", Shape::Any, PodsPerCore),
        sets("systemReserved", Shape::Any, SystemReserved).convert(Convert::By(amounts)),
    ],
    dialect: Dialect {
        unknown: Unknown::Dropped("has no such field, up to 1.14"),
        ..Dialect::PLAIN
    },
    place_for_fields: Some("in the node class's `userData`"),
    ..Installer::named("Karpenter", 36)
};

/// The column of the APIs before `v1`.
pub const OLDER: usize = 1;

const SOFT: &str = "evictionSoft";
const GRACE: &str = "evictionSoftGracePeriod";

const SIGNALS: &[Limit] = &[Limit::By(|karpenter, signal| {
    let is_kubelets_only =
        ["containerfs.", "allocatableMemory."].iter().any(|start| signal.key.starts_with(start));
    is_kubelets_only.then(|| karpenter.refuses(signal))
})];

/// The settings that Karpenter takes. What it rejects is reported, and is unknown from then on.
/// From 1.15 it `passes_any_field` on to nodeadm.
pub fn settings(
    karpenter: &Installer,
    kubelet: &Entry,
    is_whole: bool,
    passes_any_field: bool,
    findings: &mut Vec<Finding>,
) -> Option<Value> {
    let is_passed = |Entry { key, .. }: &Entry| {
        key.has_hole()
            || passes_any_field && Field::from_path(key).is_some() && karpenter.find(key).is_none()
    };
    let (map, count) = (&kubelet.value, findings.len());
    let block = karpenter
        .decoder(findings)
        .section(&Entry::new(kubelet.key.clone(), except(map, is_passed)));
    let Data::Map(written) = &map.data else { return None };
    // A misspelt signal is one fault, which the threshold's side reports.
    let unpaired = [(SOFT, GRACE), (GRACE, SOFT)].into_iter().find_map(|(name, other)| {
        let faults = karpenter.unpaired(block.get(name)?, other, map.get(other));
        (!faults.is_empty()).then_some((name, faults))
    });
    let is_refused = findings[count..].iter().any(|finding| finding.severity == Severity::Error);
    let (rejected, faults) =
        unpaired.filter(|_| is_whole && !is_refused && !has_unseen_keys(map)).unwrap_or_default();
    findings.extend(faults);
    let fields = block.settings.into_iter().filter(|setting| setting.key.becomes.field().is_some());
    let entries = fields.map(|setting| match setting.entry {
        entry if entry.key == rejected => {
            Entry { value: converted(&entry.value, Data::Unknown), ..entry }
        }
        entry => entry,
    });
    let passed = written.iter().filter(|entry| is_passed(entry)).cloned();
    Some(map.with(Data::Map(entries.chain(passed).collect())))
}

/// Before `v1` an amount is a Quantity, which may be a bare number.
fn amounts(decoder: &mut Decoder, Entry { value, .. }: &Entry, _: &Value) -> Option<Value> {
    Some(map_values(value, |amount| match decoder.installer.dialect.column {
        OLDER => as_string(&amount.value),
        _ => decoder.reject(&amount.value, expression(decoder.installer, amount)),
    }))
}

fn expression(karpenter: &Installer, Entry { key, value, .. }: &Entry) -> Option<Finding> {
    let text = value.known().filter(|_| karpenter.dialect.column != OLDER)?;
    let is_expression = text.contains(['(', '*', '/', '?'])
        || [" + ", " - "].iter().any(|sign| text.contains(sign))
        || text == "vcpus";
    let message = format!(
        "`{key}` is an expression, which Karpenter rejects up to 1.14, and later without its `NodeClassCEL` gate"
    );
    let finding = INSTALLER_SCHEMA.at(value.span.clone(), message).severity(Severity::Warning);
    is_expression
        .then(|| finding.field(key.as_str()).help("turn that gate on, or write a plain value"))
}

/// Only nodeadm is given more than one DNS server.
pub fn with_first_server(settings: &Value, findings: &mut Vec<Finding>) -> Value {
    map_values(settings, |Entry { key, value, .. }| match value.items() {
        [first, second, ..] if key.as_str() == ClusterDns.path() => {
            let message =
                "Karpenter passes only the first address of `clusterDNS` to this family of image";
            let finding = IGNORED_BY_INSTALLER.at(second.span.clone(), message).field(key.as_str());
            findings.push(finding.help("remove the others, or use Amazon Linux 2023"));
            value.with(Data::List([first.clone()].into()))
        }
        _ => value.clone(),
    })
}

/// Adds the settings as the bootstrap scripts get them, so that each map replaces the image's.
pub fn as_flags(settings: &Value, mut node: Node) -> Node {
    let mut in_file = Vec::new();
    for entry @ Entry { key, value, .. } in settings.entries() {
        let Some(field) = Field::from_path(key) else {
            node.args.push(Arg::Word(Text::hole(&key.span())));
            continue;
        };
        let flag = FlagSpec::all().iter().find(|flag| flag.eventual_field() == Some(field));
        let is_string = |pair: &Entry| pair.value.is_unknown() || pair.value.as_text().is_some();
        let is_map = field.spec().first_type() == Type::StringMap;
        let fits = match &value.data {
            Data::Map(pairs) => is_map && pairs.iter().all(is_string),
            data => value.is_unknown() || !is_map && matches!(data, Data::Int(_) | Data::Bool(_)),
        };
        // The DNS address goes into the file, and a value of the wrong type is reported as a file's.
        match (flag.filter(|_| fits && field != ClusterDns), value.scalar_text()) {
            (None, _) => in_file.push(assign(field, key, value.clone())),
            (Some(flag), Some(text)) => node.args.push(built_flag(flag.name, key, &text)),
            (Some(flag), None) => {
                node.args.extend(pairs_flag(flag.name, pair_separator(Some(field)), entry))
            }
        }
    }
    node.documents.push(Document::assignments(in_file));
    node
}
