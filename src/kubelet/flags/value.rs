//! Parses a flag's text as its type, as the kubelet's flag library does.

use crate::finding::{Example, Finding, Fix, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::{Field, Syntax, Type};
use crate::kubelet::decode::bad_duration;
use crate::kubelet::delimiter::{LIST_DELIMITER, loose_items, loose_pairs, write_pairs};
use crate::kubelet::{Item, List, Map, MemoryReservation, Notation, Origin, Pair, Taint, Typed};
use crate::syntax::Text;
use crate::values::{self, Quantity, Version, go};

pub static BAD_FLAG_VALUE: Rule = Rule {
    name: "bad-flag-value",
    severity: Severity::Error,
    when: When::ALWAYS.logged(BAD_FLAG_VALUE_LOGS),
    supersedes: &[],
    summary: "a flag's value is missing, or is not of the flag's type",
    explanation: "The kubelet exits while it reads its command line. A boolean flag takes `true` or `false`, and \
        not YAML's `yes` and `no`.",
    failing: Example::config("").with_args(&["--fail-swap-on=no"]),
    passing: Example::config("").with_args(&["--fail-swap-on=false"]),
};

const BAD_FLAG_VALUE_LOGS: &[Symptom] = &[
    Symptom::exit("invalid argument {value..} for \"{flag..}\" flag")
        .about("{flag}")
        .means("`{flag}` cannot take the value `{value}`"),
    Symptom::exit("flag needs an argument: {flag}")
        .about("{flag}")
        .means("`{flag}` has no value")
        .help("write `{flag}=VALUE`"),
];

/// Why a value is refused.
struct Refusal {
    reason: String,
    is_delimiter: bool,
    /// The whole value, corrected.
    meant: Option<String>,
}

impl Refusal {
    fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), is_delimiter: false, meant: None }
    }

    fn meant(self, meant: Option<String>) -> Self {
        Self { meant, ..self }
    }
}

/// A value that is refused is reported, and is unknown from then on.
pub(super) fn parse(
    syntax: Syntax,
    text: Option<&Text>,
    origin: &Origin,
    version: Version,
    findings: &mut Vec<Finding>,
) -> Typed {
    let finding = match (syntax, text) {
        (Syntax::Bool | Syntax::Version, None) => return Typed::Bool(true),
        (_, None) => {
            let finding = BAD_FLAG_VALUE
                .at(origin.span(), format!("`{origin}` needs a value, so the kubelet exits"));
            finding.help(format!("write `{origin}=VALUE`"))
        }
        (Syntax::Duration, Some(text)) if !text.has_hole() => match text.parse() {
            Ok(duration) => return Typed::Duration(duration),
            Err(_) => bad_duration(text, origin),
        },
        (_, Some(text)) => match typed(syntax, text, origin, version) {
            Ok(value) => return value,
            Err(refusal) => report(refusal, origin),
        },
    };
    findings.push(finding.field(origin.path()));
    Typed::Unknown
}

fn report(refusal: Refusal, origin: &Origin) -> Finding {
    let rule = if refusal.is_delimiter { &LIST_DELIMITER } else { &BAD_FLAG_VALUE };
    let fault = if refusal.is_delimiter { "has the wrong delimiter" } else { "has a bad value" };
    let finding = rule
        .at(origin.span(), format!("`{origin}` {fault}, so the kubelet exits: {}", refusal.reason));
    // A header's value may be a secret.
    match refusal.meant.filter(|_| origin.field != Some(Field::StaticPodUrlHeader)) {
        Some(meant) => {
            let fix = Fix::safe(format!("write `{meant}`"), [origin.rewrite(&meant)]);
            finding.help(format!("write `{meant}`")).fix(fix)
        }
        None => finding,
    }
}

fn typed(syntax: Syntax, text: &Text, origin: &Origin, version: Version) -> Result<Typed, Refusal> {
    let expect = |what: &str| Refusal::new(format!("`{text}` is not {what}"));
    let integer = |number: Option<i128>, range: std::ops::RangeInclusive<i128>| match number {
        Some(number) if range.contains(&number) => {
            Ok(Typed::Int(number.min(i64::MAX.into()) as i64))
        }
        Some(_) => Err(expect(&format!("between {} and {}", range.start(), range.end()))),
        None => Err(expect("a whole number").meant(
            go::parse_int(text.trim_matches(['"', '\'', ' '])).map(|number| number.to_string()),
        )),
    };
    let string = |is_valid: bool, what: &str| {
        if is_valid { Ok(Typed::String(text.clone())) } else { Err(expect(what)) }
    };
    match syntax {
        Syntax::StringSlice => list(text),
        Syntax::Map
        | Syntax::MapNoSplit
        | Syntax::LangleMap
        | Syntax::BoolMap
        | Syntax::HeaderMap
        | Syntax::VModule => map(syntax, text, origin),
        _ if text.has_hole() => Ok(Typed::Unknown),
        Syntax::Bool => go::parse_bool(text)
            .map(Typed::Bool)
            .ok_or_else(|| expect("`true` or `false`").meant(loose_bool(text))),
        Syntax::Int32 => integer(go::parse_int(text), i32::MIN.into()..=i32::MAX.into()),
        Syntax::Int64 => integer(go::parse_int(text), i64::MIN.into()..=i64::MAX.into()),
        Syntax::Uint => integer(
            go::parse_int(text).filter(|_| !text.starts_with(['+', '-'])),
            0..=u64::MAX.into(),
        ),
        Syntax::Level if origin.field.is_some_and(|field| field.exists(version)) => {
            integer(go::parse_decimal(text).filter(|_| !text.starts_with('+')), 0..=i32::MAX.into())
        }
        Syntax::Level => integer(go::parse_decimal(text), i32::MIN.into()..=i32::MAX.into()),
        Syntax::Float => go::parse_float(text).map(Typed::Float).ok_or_else(|| expect("a number")),
        Syntax::Quantity => text
            .parse()
            .map(Typed::Quantity)
            .map_err(|_| expect("a quantity").meant(Quantity::correction(text))),
        Syntax::String | Syntax::Duration => Ok(Typed::String(text.clone())),
        Syntax::Ip => string(text.is_empty() || go::parse_ip(text).is_some(), "an IP address"),
        Syntax::Taints => taints(text, version),
        Syntax::ReservedMemory if text.is_empty() => Ok(Typed::MemoryReservations(Vec::new())),
        Syntax::ReservedMemory => text
            .parts(';')
            .map(|part| reservation(&part))
            .collect::<Result<_, _>>()
            .map(Typed::MemoryReservations),
        Syntax::TraceLocation => {
            let is_location = |(file, line): (&str, &str)| {
                file.contains('.') && go::parse_decimal(line).is_some_and(|line| line > 0)
            };
            // An empty one turns it off, from the second major release of the logging library.
            let is_off = text.is_empty() && version >= Version(19);
            string(
                is_off || text.split_once(':').is_some_and(is_location),
                "a place such as `file.go:234`",
            )
        }
        Syntax::LogSeverity => {
            let is_name = ["INFO", "WARNING", "ERROR", "FATAL"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(text));
            string(
                is_name || go::parse_decimal(text).is_some(),
                "`INFO`, `WARNING`, `ERROR`, `FATAL` or a number",
            )
        }
        Syntax::Version => match go::parse_bool(text) {
            Some(value) => Ok(Typed::Bool(value)),
            None if text == "raw" => Ok(Typed::Bool(true)),
            None => string(
                version >= Version(28)
                    && text.starts_with('v')
                    && text.parse().ok() == Some(version),
                "`true`, `false`, `raw` or this kubelet's own version",
            ),
        },
    }
}

fn loose_bool(text: &str) -> Option<String> {
    match text.trim_matches(['"', '\'', ' ']).to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" => Some("true".into()),
        "false" | "no" | "off" | "n" => Some("false".into()),
        _ => None,
    }
}

/// The first line of CSV.
fn list(text: &Text) -> Result<Typed, Refusal> {
    let bad_quote = || Refusal {
        reason: "its items are separated by commas, with no quotes or brackets".into(),
        is_delimiter: true,
        meant: Some(loose_items(text).join(",")),
    };
    let mut list = List::default();
    let mut rest = text.trim_start_matches(['\r', '\n']);
    let mut has_more = !rest.is_empty();
    while has_more {
        let (item, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted_item(text, quoted).ok_or_else(bad_quote)?,
            None => {
                let (item, after) = rest.split_at(rest.find([',', '\n']).unwrap_or(rest.len()));
                (text.part(item.strip_suffix('\r').unwrap_or(item)), after)
            }
        };
        if item.contains('"') && !rest.starts_with('"')
            || !(after.is_empty() || after.starts_with([',', '\n', '\r']))
        {
            return Err(bad_quote());
        }
        match item.has_hole() {
            true => list.open = true,
            false => list.items.push(Item { span: item.span(), text: item }),
        }
        has_more = after.starts_with(',');
        rest = after.get(1..).unwrap_or(after);
    }
    Ok(Typed::List(list))
}

/// An item that starts after its opening quote, and what follows its closing one.
fn quoted_item<'a>(text: &Text, mut rest: &'a str) -> Option<(Text, &'a str)> {
    let mut parts = Vec::new();
    loop {
        let end = rest.find('"')?;
        let is_doubled = rest[end + 1..].starts_with('"');
        parts.push(text.part(&rest[..end + usize::from(is_doubled)]));
        rest = &rest[end + 1 + usize::from(is_doubled)..];
        if !is_doubled {
            return Some((Text::concat(parts, &text.span()), rest));
        }
    }
}

fn map(syntax: Syntax, text: &Text, origin: &Origin) -> Result<Typed, Refusal> {
    let (separator, kind) = match syntax {
        Syntax::LangleMap => ('<', Type::StringMap),
        Syntax::HeaderMap => (':', Type::StringMap),
        Syntax::BoolMap => ('=', Type::BoolMap),
        _ => ('=', Type::StringMap),
    };
    let malformed = |reason: String| {
        let meant = loose_pairs(text)
            .and_then(|pairs| write_pairs(&pairs, origin.field, kind, Notation::Flag));
        Refusal { reason, is_delimiter: meant.is_some(), meant }
    };
    let shape = || format!("it takes pairs such as `name{separator}value`, separated by commas");
    let parts: Vec<_> = match syntax {
        Syntax::MapNoSplit => vec![text.clone()],
        _ => text.parts(',').filter(|part| !part.is_empty()).collect(),
    };
    let mut map = Map::default();
    for part in parts {
        // Only a label may be a key alone, and then its value is empty.
        let bare = || {
            (origin.flag == Some("node-labels"))
                .then(|| (part.clone(), part.slice(part.len()..part.len())))
        };
        let Some((key, value)) =
            part.cut(separator).or_else(bare).filter(|(key, _)| !key.has_hole())
        else {
            map.open |= part.has_hole();
            if part.has_hole() { continue } else { return Err(malformed(shape())) }
        };
        let (key, mut value) =
            if syntax == Syntax::VModule { (key, value) } else { (key.trimmed(), value.trimmed()) };
        // A hole may hold further pairs.
        map.open |= value.has_hole();
        match syntax {
            _ if value.has_hole() => {}
            Syntax::BoolMap => match go::parse_bool(&value) {
                Some(on) => value = Text::meaning(on.to_string(), value.span()),
                None if value.contains('=') => return Err(malformed(shape())),
                None => {
                    let meant = loose_bool(&value)
                        .map(|meant| text.replace(part.as_str(), &format!("{key}={meant}")));
                    return Err(
                        Refusal::new(format!("`{key}` must be `true` or `false`")).meant(meant)
                    );
                }
            },
            Syntax::VModule
                if key.is_empty() || !value.parse::<i32>().is_ok_and(|level| level >= 0) =>
            {
                return Err(Refusal::new("it takes pairs such as `file=4`, separated by commas"));
            }
            _ => {}
        }
        let origin = Origin { key: key.span(), value: value.span(), ..origin.clone() };
        map.pairs.push(Pair { key, value: Some(value).filter(|value| !value.has_hole()), origin });
    }
    Ok(Typed::Map(map))
}

fn taints(text: &Text, version: Version) -> Result<Typed, Refusal> {
    let mut taints = Vec::new();
    for part in text.parts(',').filter(|_| !text.is_empty()) {
        let refuse = |reason: values::BadTaint| {
            let corrected = loose_items(text).into_iter().map(|item| correct_taint(item, version));
            let meant = corrected
                .collect::<Option<Vec<_>>>()
                .filter(|all| !all.is_empty())
                .map(|all| all.join(","));
            let is_delimiter = meant.is_some() && loose_items(&part) != [part.as_str()];
            let reason = if is_delimiter {
                "taints are separated by commas alone".into()
            } else {
                reason.to_string()
            };
            Refusal { reason, is_delimiter, meant }
        };
        if let Some(taint) = values::Taint::parse(&part, version).map_err(refuse)? {
            let [key, value, effect] = [taint.key, taint.value, taint.effect]
                .map(|piece| Text::derived(piece, &part.span()));
            taints.push(Taint { key, value, effect, time_added: None, span: part.span() });
        }
    }
    Ok(Typed::Taints(taints))
}

/// The taint with its effect spelt properly, if that is all that it lacks.
fn correct_taint(text: &str, version: Version) -> Option<String> {
    let (start, effect) = text.rsplit_once(':')?;
    let effect = values::Taint::EFFECTS
        .into_iter()
        .find(|known| crate::finding::same_but_for_spelling(known, effect))?;
    Some(format!("{start}:{effect}")).filter(|taint| values::Taint::parse(taint, version).is_ok())
}

fn reservation(text: &Text) -> Result<MemoryReservation, Refusal> {
    let shape =
        || Refusal::new("it takes `0:memory=1Gi,hugepages-2Mi=2Gi`, with `;` between NUMA nodes");
    let (node, limits) =
        text.cut(':').filter(|(_, limits)| !limits.contains(':')).ok_or_else(shape)?;
    let numa_node =
        go::parse_decimal(&node).and_then(|node| i64::try_from(node).ok()).ok_or_else(shape)?;
    let limit = |limit: Text| {
        let (name, amount) = limit.cut('=').ok_or_else(shape)?;
        if name != "memory" && !name.starts_with("hugepages-") {
            return Err(Refusal::new(format!("`{name}` is neither `memory` nor `hugepages-SIZE`")));
        }
        let amount = amount
            .parse()
            .map_err(|reason| Refusal::new(format!("`{amount}` is not a quantity ({reason})")))?;
        Ok((name, amount))
    };
    Ok(MemoryReservation {
        numa_node,
        limits: limits.parts(',').map(limit).collect::<Result<_, _>>()?,
    })
}
