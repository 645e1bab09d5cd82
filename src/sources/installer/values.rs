//! Values that the user writes under an installer's name for a field.

use super::object::converted;
use super::table::Becomes;
use crate::kubelet::catalog::{Field, FlagSpec, Type};
use crate::kubelet::{Assignment, Document};
use crate::syntax::{Data, Text, Value};

impl Becomes {
    /// The field that it sets, also by way of a flag.
    pub fn field(self) -> Option<Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Flag(flag) => FlagSpec::find(flag)?.eventual_field(),
            _ => None,
        }
    }
}

pub fn assign(field: Field, key: &Text, value: Value) -> Assignment {
    Assignment { field, key: key.clone(), value, specificity: 0 }
}

/// The layer that sets one field.
pub fn assigned(field: Field, key: &Text, value: Value) -> Document {
    Document::assignments(vec![assign(field, key, value)])
}

/// A list as it is, and anything else as a list of one.
pub fn as_list(value: &Value) -> Value {
    match value.data {
        Data::List(_) => value.clone(),
        _ => converted(value, Data::List([value.clone()].into())),
    }
}

/// A number or a boolean as a string.
pub fn as_string(value: &Value) -> Value {
    coerced(Field::ClusterDomain, value)
}

/// The value in its field's type, where strings, numbers and booleans convert as in Terraform.
pub fn coerced(field: Field, value: &Value) -> Value {
    let Some(text) = value.scalar_text() else { return value.clone() };
    let data = match (field.spec().first_type(), &value.data) {
        (Type::Int32 | Type::Int64 | Type::Uint32, Data::String(_)) => {
            text.parse().ok().map(Data::Int)
        }
        (Type::Bool, Data::String(_)) => text.parse().ok().map(Data::Bool),
        (Type::String, Data::Int(_) | Data::Float(_) | Data::Bool(_)) => Some(Data::String(text)),
        _ => None,
    };
    data.map_or_else(|| value.clone(), |data| converted(value, data))
}
