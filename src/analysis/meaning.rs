//! What a value means apart from its spelling, so that `1Gi` equals `1024Mi` and `60s` equals `1m`.

use std::cmp::Ordering;

use serde_json::Value;

use crate::kubelet::catalog::{Field, Type};
use crate::values::Version;
use crate::values::{CpuSet, Duration, Quantity, Threshold};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Meaning {
    Unset,
    /// In the smallest unit of its kind.
    Number(i64),
    /// In millionths of a percent. Never zero, since no share is also no amount.
    Percentage(i64),
    Cpus(CpuSet),
    Text(String),
    List(Vec<Meaning>),
}

/// How a field's value is read, or each value of a map, or each item of a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    Duration,
    Quantity,
    /// A quantity or a percentage.
    Threshold,
    Cpus,
    Text,
}

/// Lists whose order changes nothing.
const SETS: [Field; 7] = [
    Field::AllowedUnsafeSysctls,
    Field::EnforceNodeAllocatable,
    Field::PreloadedImagesVerificationAllowlist,
    Field::RegisterWithTaints,
    Field::ReservedMemory,
    Field::ShutdownGracePeriodByPodPriority,
    Field::TlsCipherSuites,
];

impl Kind {
    pub fn of(field: Field, version: Version) -> Self {
        match (field, field.spec().type_in(version)) {
            (Field::EvictionHard | Field::EvictionSoft, _)
            | (Field::EvictionMinimumReclaim | Field::QosReserved, _) => Self::Threshold,
            (Field::KubeReserved | Field::SystemReserved | Field::ContainerLogMaxSize, _)
            | (_, Type::Quantity | Type::MemoryReservations) => Self::Quantity,
            (Field::EvictionSoftGracePeriod, _)
            | (_, Type::Duration | Type::Nanoseconds | Type::DurationOrNanoseconds) => {
                Self::Duration
            }
            (Field::ReservedSystemCpus, _) => Self::Cpus,
            (_, Type::Bool | Type::BoolMap) => Self::Bool,
            (_, Type::Int32 | Type::Int64 | Type::Uint32 | Type::Int32List) => Self::Integer,
            (_, Type::Float) => Self::Float,
            _ => Self::Text,
        }
    }

    /// None if the text is not of this kind.
    pub fn parse(self, text: &str) -> Option<Meaning> {
        let amount = |quantity: Quantity| Meaning::Number(quantity.millis());
        let millionths = |number: f64| number.is_finite().then(|| (number * 1e6).round() as i64);
        Some(match self {
            Self::Bool => Meaning::Text(text.to_lowercase().parse::<bool>().ok()?.to_string()),
            Self::Integer => Meaning::Number(text.parse().ok()?),
            Self::Float => Meaning::Number(millionths(text.parse().ok()?)?),
            Self::Duration => Meaning::Number(text.parse::<Duration>().ok()?.0),
            Self::Quantity => amount(text.parse().ok()?),
            Self::Threshold => match text.parse().ok()? {
                Threshold::Quantity(quantity) => amount(quantity),
                Threshold::Percentage(share) => match millionths(share.into())? {
                    0 => Meaning::Number(0),
                    share => Meaning::Percentage(share),
                },
            },
            Self::Cpus => Meaning::Cpus(text.parse().ok()?),
            Self::Text => Meaning::Text(text.into()),
        })
    }

    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::Bool | Self::Cpus | Self::Text)
    }

    /// As it reads after "must be".
    pub fn description(self) -> &'static str {
        match self {
            Self::Bool => Type::Bool.description(),
            Self::Integer => Type::Int64.description(),
            Self::Float => Type::Float.description(),
            Self::Duration => Type::Duration.description(),
            Self::Quantity => Type::Quantity.description(),
            Self::Threshold => "a quantity such as `512Mi`, or a percentage such as `10%`",
            Self::Cpus => "a list of CPUs such as `0-1,8`",
            Self::Text => Type::String.description(),
        }
    }

    /// A value that is not of this kind means its own text.
    pub fn read(self, value: &Value) -> Meaning {
        let scalar = |text: &str| self.parse(text).unwrap_or_else(|| Meaning::Text(text.into()));
        match value {
            Value::Null => Meaning::Unset,
            Value::String(text) => scalar(text),
            Value::Number(nanoseconds) if self == Self::Duration => {
                scalar(&format!("{nanoseconds}ns"))
            }
            Value::Bool(_) | Value::Number(_) => scalar(&value.to_string()),
            Value::Array(items) => {
                Meaning::List(items.iter().map(|item| self.read(item)).collect())
            }
            Value::Object(members) => {
                let member = |(key, value): (&String, &Value)| {
                    Meaning::List(vec![Meaning::Text(key.clone()), self.read(value)])
                };
                Meaning::List(members.iter().map(member).collect()).into_set()
            }
        }
    }
}

impl Meaning {
    /// Of a field's value, or of the value of one of its keys.
    pub fn of(field: Field, version: Version, value: &Value) -> Self {
        match (field, value.as_str()) {
            (Field::EvictionHard | Field::EvictionSoft, Some("100%")) => Self::Number(0),
            (Field::MemorySwapSwapBehavior, Some("")) if version >= Version(30) => {
                Self::Text("NoSwap".into())
            }
            (Field::EnforceNodeAllocatable, _) if *value == Value::from(["none"]) => {
                Self::List(Vec::new())
            }
            _ if SETS.contains(&field) => Kind::of(field, version).read(value).into_set(),
            _ => Kind::of(field, version).read(value),
        }
    }

    fn into_set(mut self) -> Self {
        if let Self::List(items) = &mut self {
            items.sort();
            items.dedup();
        }
        self
    }

    /// Which is the larger amount. None for a percentage and a quantity, or for what is no amount.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(one), Self::Number(other))
            | (Self::Percentage(one), Self::Percentage(other))
            | (Self::Percentage(one), Self::Number(other @ 0))
            | (Self::Number(one @ 0), Self::Percentage(other)) => Some(one.cmp(other)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_same(path: &str, one: Value, other: Value) -> bool {
        let meaning = |value| Meaning::of(Field::from_path(path).unwrap(), Version(34), value);
        meaning(&one) == meaning(&other)
    }

    #[test]
    fn spelling_is_no_difference() {
        assert!(is_same("kubeReserved", json!("0.5"), json!("500m")));
        assert!(is_same("containerLogMaxSize", json!("1Gi"), json!("1024Mi")));
        assert!(is_same("evictionHard", json!("7.50%"), json!("7.5%")));
        assert!(is_same("evictionHard", json!("100%"), json!("0%")));
        assert!(is_same("evictionSoftGracePeriod", json!("90s"), json!("1m30s")));
        assert!(is_same("logging.flushFrequency", json!(5_000_000_000_u64), json!("5s")));
        assert!(is_same("reservedSystemCPUs", json!("0,1,2"), json!("0-2")));
        assert!(is_same("allowedUnsafeSysctls", json!(["a", "b"]), json!(["b", "a"])));
        let reserved = |amount| json!([{"numaNode": 0, "limits": {"memory": amount}}]);
        assert!(is_same("reservedMemory", reserved("1Gi"), reserved("1024Mi")));
    }

    #[test]
    fn units_and_the_order_of_name_servers_are() {
        assert!(!is_same("kubeReserved", json!("1G"), json!("1Gi")));
        assert!(!is_same("evictionHard", json!("10%"), json!("10")));
        assert!(!is_same("clusterDNS", json!(["::1", "::2"]), json!(["::2", "::1"])));
    }
}
