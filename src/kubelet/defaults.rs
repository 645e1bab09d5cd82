//! The catalog's defaults as typed settings, worked out once for each kubelet that is asked.

use std::sync::OnceLock;

use super::catalog::{Field, NEWEST, Type};
use super::{Item, Layer, List, Map, Notation, Origin, Pair, Setting, Target, Typed};
use crate::syntax::Text;
use crate::values::Version;

const SUPPLIER: &str = "the kubelet";

pub(super) struct Defaults {
    target: Target,
    has_config_file: bool,
    settings: Vec<OnceLock<Option<Box<Setting>>>>,
    pub gate_origin: Origin,
}

impl Defaults {
    pub fn of(target: Target, has_config_file: bool) -> &'static Self {
        const VERSIONS: usize = NEWEST.0 as usize + 1;
        static ALL: [[[OnceLock<Box<Defaults>>; 2]; 2]; VERSIONS] =
            [const { [const { [const { OnceLock::new() }; 2] }; 2] }; VERSIONS];
        let slot =
            &ALL[usize::from(target.version.0)][target.os as usize][usize::from(has_config_file)];
        slot.get_or_init(|| {
            let settings = Field::ALL.iter().map(|_| OnceLock::new()).collect();
            let gate_origin = origin(Field::FeatureGates, &Text::supplied(SUPPLIER, ""));
            Box::new(Self { target, has_config_file, settings, gate_origin })
        })
    }

    pub fn get(&self, field: Field) -> Option<&Setting> {
        self.settings[field as usize].get_or_init(|| self.work_out(field)).as_deref()
    }

    fn work_out(&self, field: Field) -> Option<Box<Setting>> {
        let (spec, version) = (field.spec(), self.target.version);
        let literal = if field.exists(version) {
            let legacy = spec.legacy_default(version).filter(|_| !self.has_config_file);
            legacy.or_else(|| spec.default(self.target))
        } else {
            field.flag(self.target)?.default(self.target)
        };
        let is_optional = field.exists(version)
            && spec.keeps_zero(version)
            && !is_collection(spec.type_in(version));
        if literal.is_none() && is_optional {
            return None;
        }
        self::literal(field, version, literal.unwrap_or_default())
    }
}

fn is_collection(kind: Type) -> bool {
    use Type::*;
    matches!(
        kind,
        StringList
            | Int32List
            | StringMap
            | BoolMap
            | HeaderMap
            | VModule
            | Taints
            | MemoryReservations
            | ShutdownPriorities
    )
}

/// A default, from text as the catalog writes it.
pub(super) fn literal(field: Field, version: Version, literal: &str) -> Option<Box<Setting>> {
    let text = Text::supplied(SUPPLIER, literal);
    let value = parse(field, field.spec().type_in(version), &text)?;
    Some(Box::new(Setting { value, origin: origin(field, &text) }))
}

/// A default that follows from other settings.
pub(super) fn computed(field: Field, value: Typed) -> Box<Setting> {
    Box::new(Setting { value, origin: origin(field, &Text::supplied(SUPPLIER, "")) })
}

fn origin(field: Field, text: &Text) -> Origin {
    Origin {
        layer: Layer::Default,
        field: Some(field),
        flag: None,
        alias: None,
        key: text.span(),
        value: text.span(),
        notation: Notation::Yaml,
        specificity: 0,
    }
}

/// Reads one of the catalog's literals. An empty one is the type's zero.
fn parse(field: Field, kind: Type, text: &Text) -> Option<Typed> {
    let number = if text.is_empty() { "0" } else { text.as_str() };
    let parts = || text.parts(',').filter(|part| !part.is_empty());
    Some(match kind {
        Type::Section => Typed::Section,
        Type::Bool => Typed::Bool(text == "true"),
        Type::Int32 | Type::Int64 | Type::Uint32 => Typed::Int(number.parse().ok()?),
        Type::Float => Typed::Float(number.parse().ok()?),
        Type::String => Typed::String(text.clone()),
        Type::Duration | Type::Nanoseconds | Type::DurationOrNanoseconds => {
            Typed::Duration(number.parse().ok()?)
        }
        Type::Quantity => Typed::Quantity(number.parse().ok()?),
        Type::StringList | Type::Int32List => Typed::List(List {
            items: parts().map(|text| Item { span: text.span(), text }).collect(),
            open: false,
        }),
        Type::StringMap | Type::BoolMap | Type::HeaderMap | Type::VModule => {
            let pair = |(key, value): (Text, Text)| Pair {
                key,
                origin: origin(field, &value),
                value: Some(value),
            };
            Typed::Map(Map {
                pairs: parts().filter_map(|part| part.cut('=')).map(pair).collect(),
                open: false,
            })
        }
        Type::Taints => Typed::Taints(Vec::new()),
        Type::MemoryReservations => Typed::MemoryReservations(Vec::new()),
        Type::ShutdownPriorities => Typed::ShutdownPriorities(Vec::new()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kubelet::Os;
    use crate::kubelet::catalog::OLDEST;

    #[test]
    fn every_default_in_the_catalog_fits_its_type() {
        for version in (OLDEST.0..=NEWEST.0).map(Version) {
            for os in [Os::Linux, Os::Windows] {
                let target = Target::new(version, os);
                for &field in Field::ALL.iter().filter(|field| field.exists(version)) {
                    let has_default = field.spec().default(target).is_some();
                    let is_read = Defaults::of(target, true).get(field).is_some();
                    assert!(is_read || !has_default, "{} in {version}", field.path());
                }
            }
        }
    }
}
