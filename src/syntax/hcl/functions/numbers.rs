//! Functions of numbers and of addresses.

use std::net::Ipv4Addr;

use super::{Call, Function};
use crate::syntax::hcl::value::{List, Outcome, Stop, Value};

/// Terraform refuses a longer `range`.
const MAX_RANGE: usize = 1024;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "abs" => |call| call.number(number(call, 0)?.abs()),
        "ceil" => |call| call.number(number(call, 0)?.ceil()),
        "cidrhost" => cidrhost,
        "cidrsubnet" => cidrsubnet,
        "floor" => |call| call.number(number(call, 0)?.floor()),
        "max" => |call| extreme(call, |one, other| one > other),
        "min" => |call| extreme(call, |one, other| one < other),
        "parseint" => |call| {
            let base = call.get(1)?.to_integer()?;
            let base = u32::try_from(base).ok().filter(|base| (2..=36).contains(base));
            let parsed =
                i128::from_str_radix(&call.known_text(0)?, base.ok_or_else(|| call.unsure())?);
            call.number(parsed.map_err(|_| Stop::Invalid)? as f64)
        },
        "pow" => |call| call.number(number(call, 0)?.powf(number(call, 1)?)),
        "range" => range,
        "signum" => |call| call.number(call.get(0)?.to_integer()?.signum() as f64),
        "sum" => |call| match call.list(0)?.all()? {
            [] => Err(Stop::Invalid),
            items => call.number(items.iter().map(Value::to_number).sum::<Outcome<f64>>()?),
        },
        _ => return None,
    })
}

fn number(call: &Call, index: usize) -> Outcome<f64> {
    call.get(index)?.to_number()
}

/// It stands where the argument that wins was written.
fn extreme(call: &Call, wins: fn(f64, f64) -> bool) -> Outcome {
    let mut best = call.get(0)?;
    for other in call.arguments {
        if wins(other.to_number()?, best.to_number()?) {
            best = other;
        }
    }
    Ok(Value::number(best.to_number()?, &best.span))
}

fn range(call: &Call) -> Outcome {
    let numbers = call.arguments.iter().map(Value::to_number).collect::<Outcome<Vec<_>>>()?;
    let towards = |start: f64, end: f64| (start, end, if end < start { -1.0 } else { 1.0 });
    let (start, end, step) = match numbers[..] {
        _ if numbers.iter().any(|number| number.fract() != 0.0) => return Err(call.unsure()),
        [end] => towards(0.0, end),
        [start, end] => towards(start, end),
        [start, end, step] if step != 0.0 && (end - start) * step >= 0.0 => (start, end, step),
        _ => return Err(Stop::Invalid),
    };
    let count = ((end - start) / step).ceil() as usize;
    if count > MAX_RANGE {
        return Err(Stop::Invalid);
    }
    call.new_list(List::of((0..count).map(|at| Value::number(start + step * at as f64, call.at))))
}

/// The first address of an IPv4 range, and the number of bits that are left for hosts.
fn network(call: &Call) -> Outcome<(i64, i64)> {
    let text = call.known_text(0)?;
    let parsed = text.split_once('/').and_then(|(address, prefix)| {
        Some((address.parse::<Ipv4Addr>().ok()?, 32_u8.checked_sub(prefix.parse().ok()?)?))
    });
    let (address, bits) = parsed.ok_or_else(|| call.unsure())?;
    Ok((i64::from(address.to_bits()) >> bits << bits, bits.into()))
}

fn cidrhost(call: &Call) -> Outcome {
    let ((first, bits), host) = (network(call)?, call.get(1)?.to_integer()?);
    let host = if host < 0 { host + (1 << bits) } else { host };
    if !(0..1 << bits).contains(&host) {
        return Err(Stop::Invalid);
    }
    Ok(Value::derived(Ipv4Addr::from_bits((first + host) as u32).to_string(), &call.location()))
}

fn cidrsubnet(call: &Call) -> Outcome {
    let (first, bits) = network(call)?;
    let (added, index) = (call.get(1)?.to_integer()?, call.get(2)?.to_integer()?);
    if !(0..=bits).contains(&added) || !(0..1 << added).contains(&index) {
        return Err(Stop::Invalid);
    }
    let address = Ipv4Addr::from_bits((first + (index << (bits - added))) as u32);
    Ok(Value::derived(format!("{address}/{}", 32 - bits + added), &call.location()))
}
