//! What a scalar means in each dialect.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Dialect;
use crate::syntax::tree::is_encrypted;
use crate::syntax::{Data, HOLE};

pub(super) enum Scalar {
    String,
    /// The content of a `!!binary` scalar.
    Binary(String),
    Other(Data),
}

const MISTAGGED: &str = "this value is not of the type that its tag names";

pub(super) fn scalar(
    value: &str,
    tag: Option<&str>,
    is_plain: bool,
    dialect: Dialect,
) -> Result<Scalar, &'static str> {
    let implicit = || match dialect {
        Dialect::Go => go(value),
        Dialect::Python => python(value),
        Dialect::Failsafe => keyword(value).filter(|data| matches!(data, Data::Null)),
    };
    let data = match tag.map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or(tag)) {
        None if is_encrypted(value) => Some(Data::Unknown),
        None if is_plain => implicit(),
        None | Some("str" | "timestamp" | "!" | "!unsafe") => None,
        Some(_) if dialect == Dialect::Failsafe => None,
        Some(_) if value.contains(HOLE) => Some(Data::Unknown),
        Some("binary") => return binary(value),
        Some(kind @ ("null" | "bool" | "int" | "float")) => match (kind, implicit()) {
            ("null", data @ Some(Data::Null))
            | ("bool", data @ Some(Data::Bool(_)))
            | ("int" | "float", data @ Some(Data::Int(_)))
            | ("float", data @ Some(Data::Float(_))) => data,
            _ if dialect == Dialect::Python => Some(Data::Unknown),
            _ => return Err(MISTAGGED),
        },
        Some(_) if dialect == Dialect::Python => Some(Data::Unknown),
        Some(_) => None,
    };
    match data {
        Some(Data::Float(number)) if dialect == Dialect::Go => as_json(number).map(Scalar::Other),
        Some(data) => Ok(Scalar::Other(data)),
        None => Ok(Scalar::String),
    }
}

fn binary(value: &str) -> Result<Scalar, &'static str> {
    let encoded: String = value.split_whitespace().collect();
    let bytes = STANDARD.decode(encoded).map_err(|_| MISTAGGED)?;
    Ok(Scalar::Binary(String::from_utf8_lossy(&bytes).into_owned()))
}

/// Go writes a whole number below 1e21 without a point or exponent, so it is read back as an integer.
fn as_json(number: f64) -> Result<Data, &'static str> {
    if !number.is_finite() {
        return Err(
            "this reads as infinity or not-a-number, which Kubernetes cannot turn into JSON",
        );
    }
    let is_integer = number.fract() == 0.0 && number.abs() < 1e21;
    Ok(if is_integer { Data::Int(number as i128) } else { Data::Float(number) })
}

/// The words that both dialects know.
fn keyword(value: &str) -> Option<Data> {
    Some(match value {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Data::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Data::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Data::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Data::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Data::Float(f64::NEG_INFINITY),
        _ => return None,
    })
}

fn go(value: &str) -> Option<Data> {
    match value {
        "y" | "Y" => Some(Data::Bool(true)),
        "n" | "N" => Some(Data::Bool(false)),
        _ => keyword(value).or_else(|| go_number(&number_text(value)?)),
    }
}

fn go_number(number: &str) -> Option<Data> {
    let (sign, digits) = split_sign(number);
    let magnitude = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => unsigned(&digits[2..], 16),
        [b'0', b'o' | b'O', ..] => unsigned(&digits[2..], 8),
        [b'0', b'b' | b'B', ..] => unsigned(&digits[2..], 2),
        [b'0', ..] => unsigned(digits, 8),
        _ => unsigned(digits, 10),
    };
    let fits = |integer: &i128| (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(integer);
    let integer = magnitude.map(|magnitude| sign * magnitude).filter(fits);
    integer.map(Data::Int).or_else(|| finite_float(number))
}

fn python(value: &str) -> Option<Data> {
    keyword(value).or_else(|| python_number(&number_text(value)?))
}

fn python_number(number: &str) -> Option<Data> {
    let (sign, digits) = split_sign(number);
    if let Some((whole, fraction)) = digits.split_once('.') {
        if whole.contains(':') {
            let fraction: f64 = format!("0.{fraction}").parse().ok()?;
            return Some(Data::Float(sign as f64 * (sexagesimal(whole)? as f64 + fraction)));
        }
        let exponent = fraction.split_once(['e', 'E']).map(|(_, exponent)| exponent);
        let is_float = exponent.is_none_or(|exponent| exponent.starts_with(['+', '-']))
            && (!whole.is_empty() || digits == number);
        return finite_float(number).filter(|_| is_float);
    }
    let magnitude = match digits.as_bytes() {
        [b'0', b'x', ..] => unsigned(&digits[2..], 16),
        [b'0', b'b', ..] => unsigned(&digits[2..], 2),
        [b'0', ..] => unsigned(digits, 8),
        _ => sexagesimal(digits),
    };
    magnitude.map(|magnitude| Data::Int(sign * magnitude))
}

/// `90`, or the same as `1:30`.
fn sexagesimal(digits: &str) -> Option<i128> {
    let mut places = digits.split(':');
    let first = unsigned(places.next()?, 10)?;
    places.try_fold(first, |sum, place| {
        let place = unsigned(place, 10).filter(|&value| value < 60 && place.len() <= 2)?;
        sum.checked_mul(60)?.checked_add(place)
    })
}

/// The text without its underscores, if it starts as a number does.
fn number_text(value: &str) -> Option<std::borrow::Cow<'_, str>> {
    value
        .starts_with(|first: char| matches!(first, '0'..='9' | '+' | '-' | '.'))
        .then(|| if value.contains('_') { value.replace('_', "").into() } else { value.into() })
}

fn split_sign(number: &str) -> (i128, &str) {
    match number.strip_prefix('-') {
        Some(digits) => (-1, digits),
        None => (1, number.strip_prefix('+').unwrap_or(number)),
    }
}

fn unsigned(digits: &str, radix: u32) -> Option<i128> {
    i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))
}

fn finite_float(number: &str) -> Option<Data> {
    number.parse().ok().filter(|number: &f64| number.is_finite()).map(Data::Float)
}
