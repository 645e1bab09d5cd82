//! The keys of the fields that are maps, such as `memory` in `kubeReserved`.

use crate::kubelet::Pair;
use crate::kubelet::catalog::{Field, GateSpec};

/// The keys that a map may have. None if any name is allowed.
pub fn known_keys(field: Field) -> Option<Vec<&'static str>> {
    Some(match field {
        Field::KubeReserved | Field::SystemReserved => crate::rules::RESOURCES.into(),
        Field::EvictionHard
        | Field::EvictionSoft
        | Field::EvictionSoftGracePeriod
        | Field::EvictionMinimumReclaim => crate::rules::SIGNALS.map(|(name, _)| name).into(),
        Field::QosReserved => vec!["memory"],
        Field::FeatureGates => GateSpec::all().iter().map(|gate| gate.name).collect(),
        _ => return None,
    })
}

/// None for a key that is a part of a sensitive value, and no name of the kubelet's.
pub fn shown_key(field: Field, pair: &Pair) -> Option<String> {
    let is_known = || known_keys(field).is_some_and(|known| known.contains(&pair.key.as_str()));
    (!pair.origin.key.is_sensitive() || is_known()).then(|| pair.key.to_string())
}
