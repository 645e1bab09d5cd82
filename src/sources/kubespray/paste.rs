//! What becomes of a value that the template writes as text, and the kubelet reads as YAML.

use super::release::{ALWAYS, Named, Run, until};
use super::rendering::{Rendering, place, unknown};
use super::variables::Paste;
use crate::ansible::{Variable, printed, to_bool};
use crate::finding::{Edit, Example, Finding, Fix, Rule, Severity, When};
use crate::kubelet::Notation;
use crate::kubelet::catalog::{Field, NEWEST, Type};
use crate::kubelet::delimiter::{LIST_DELIMITER, loose_items};
use crate::sort;
use crate::syntax::yaml::{self, Dialect};
use crate::syntax::{Data, Entry, HOLE, Style, Text, Value};

pub static MANGLED_VALUE: Rule = Rule {
    name: "kubespray-mangled-value",
    severity: Severity::Error,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "Kubespray's template turns a variable into something that was not meant",
    explanation: "Kubespray writes the kubelet's files as text. Where a template loops over a list, a string is taken \
        letter by letter; where it writes no quotes, `1` is a number although the kubelet needs a string; and where it \
        asks `if`, the string `\"false\"` is true. The kubelet exits on most of these, and the others are warnings.",
    failing: Example::files(&[(
        "group_vars/k8s_cluster.yml",
        "kubelet_custom_flags: --node-labels=tier=web\n",
    )]),
    passing: Example::files(&[(
        "group_vars/k8s_cluster.yml",
        "kubelet_custom_flags: [--node-labels=tier=web]\n",
    )]),
};

const FALSE_WORDS: [&str; 4] = ["false", "no", "off", "0"];

/// What the kubelet reads where a value is written without quotes. None if that is not YAML.
pub fn reread(value: &Value) -> Option<Value> {
    let data = match &value.data {
        // This spares the parser the usual paths, names, addresses and amounts.
        Data::String(text) if text.has_hole() || Notation::Yaml.string(text) == text.as_str() => {
            return Some(value.clone());
        }
        Data::String(text) => {
            let mut read = yaml::documents(text, Dialect::Go);
            let data = read.values.pop().map_or(Data::Null, |value| value.data);
            read.error.is_none().then_some(data)?
        }
        Data::Float(number) if number.fract() == 0.0 => Data::Int(*number as i128),
        _ => return Some(value.clone()),
    };
    Some(value.with(data))
}

/// Replaces a variable's whole value with one line of YAML.
pub fn rewrite(variable: &Variable, yaml: &str) -> Option<Edit> {
    let span = &variable.value.span;
    let source = span.source();
    let is_one_line =
        !source.is_empty() && !source.contains('\n') && variable.value.style != Style::Block;
    Edit::replace(span, yaml).filter(|_| is_one_line && !span.file.name.ends_with(".json"))
}

impl Rendering<'_> {
    pub fn paste(&mut self, field: Field, variable: &Variable, paste: Paste) {
        let value = match paste {
            Paste::Boolean | Paste::IfTrue => match self.as_bool(variable) {
                Some(false) if matches!(paste, Paste::IfTrue) => return,
                Some(value) => variable.value.with(Data::Bool(value)),
                None => unknown(variable),
            },
            Paste::IndentedSince(first) => self.indented(field, variable, first - 1),
            Paste::QuotedSince(first) => {
                self.scalar(field, variable, first.checked_sub(1).map(until))
            }
            Paste::Bare => self.scalar(field, variable, Some(ALWAYS)),
        };
        self.assign(field, variable, value);
    }

    /// A value for `field` or for one of its keys, which is written without quotes in the releases of `bare_in`.
    pub fn scalar(&mut self, field: Field, variable: &Variable, bare_in: Option<Run>) -> Value {
        let value = &variable.value;
        let quoted = || value.with(printed(value).map_or(value.data.clone(), Data::String));
        let Some(bare_in) = bare_in.filter(|run| self.is_in(run)) else { return quoted() };
        if !value.span.is_users() {
            return value.clone();
        }
        let needs_string = matches!(field.spec().type_in(NEWEST), Type::String | Type::StringMap);
        let found = match reread(value) {
            None => "not valid YAML",
            Some(Value { data: Data::Int(_) | Data::Float(_), .. }) if needs_string => "a number",
            Some(Value { data: Data::Bool(_), .. }) if needs_string => "a boolean",
            Some(Value { data: Data::Map(_), .. }) if value.as_text().is_some() => "a map",
            Some(read) => return read,
        };
        let text = printed(value).map_or(String::new(), |text| text.to_string());
        self.report(&bare_in, || {
            let message = format!(
                "{} writes `{}` without quotes, so the kubelet finds that `{text}` is {found}, and exits",
                Named(&bare_in),
                variable.key
            );
            let finding = MANGLED_VALUE.at(place(variable), message).field(field.path());
            let meant = match text.parse::<f64>() {
                Ok(cores) if variable.key.contains("_cpu_") => format!("{}m", (cores * 1000.0).round()),
                Ok(_) if field.path().ends_with("Reserved") || field == Field::ContainerLogMaxSize => {
                    return finding.help("write the amount with a unit, such as `Mi`");
                }
                _ if needs_string && !text.contains(['"', '\'', '\n']) => format!("'\"{text}\"'"),
                _ => return finding,
            };
            finding.corrected(&meant, rewrite(variable, &meant).filter(|_| meant.ends_with('m')))
        });
        unknown(variable)
    }

    /// A map of which the releases up to `last` indent only the first key.
    fn indented(&mut self, field: Field, variable: &Variable, last: u8) -> Value {
        let mut keys: Vec<_> = variable.value.entries().iter().map(|entry| &entry.key).collect();
        sort::by_key(&mut keys, |key| key.as_str());
        keys.dedup();
        if let [kept, lost, ..] = keys.as_slice() {
            let run = until(last);
            self.report(&run, || {
                let message = format!(
                    "{} indents only the first key of `{}`, so the kubelet gets `{kept}` and ignores the rest",
                    Named(&run),
                    variable.key
                );
                let help = format!("set `{}` under `kubelet_config_extra_args` instead", field.path());
                MANGLED_VALUE.at(lost.span(), message).severity(Severity::Warning).field(field.path()).help(help)
            });
            if self.is_in(&run) {
                let kept = variable.value.entry(kept).cloned();
                return variable.value.with(Data::Map(kept.into_iter().collect()));
            }
        }
        variable.value.clone()
    }

    /// What the `bool` filter makes of a variable: false for whatever it does not know.
    pub fn as_bool(&mut self, variable: &Variable) -> Option<bool> {
        let value = &variable.value;
        let is_true = to_bool(value)?;
        if !is_true && value.is_truthy()? && !is_false_word(value) {
            let message =
                format!("`{}` is a switch, and Kubespray takes this for false", variable.key);
            let help = match variable.key.strip_suffix("_reserved") {
                Some(scope) => format!(
                    "write `true`; the amounts go in `{scope}_cpu_reserved` and `{scope}_memory_reserved`"
                ),
                None => "write `true` or `false`".into(),
            };
            let finding = MANGLED_VALUE.at(place(variable), message).severity(Severity::Warning);
            self.findings.push(finding.field(variable.key.as_str()).help(help));
        }
        Some(is_true)
    }

    /// What a bare `if` makes of a variable.
    pub fn as_condition(&mut self, field: Field, variable: &Variable) -> Option<bool> {
        if variable.value.as_text().is_some() && is_false_word(&variable.value) {
            let message =
                format!("`{}` is a string, and Kubespray takes any string for true", variable.key);
            let fix = Fix::changing("write `false`", [rewrite(variable, "false")]);
            let finding = MANGLED_VALUE.at(place(variable), message).severity(Severity::Warning);
            let help = "write `false` without quotes; in an INI inventory, write `False`";
            self.findings.push(finding.field(field.path()).help(help).fix(fix));
        }
        variable.value.is_truthy()
    }

    /// The items of a variable that a template loops over. None if they are unknown, or it is no list.
    pub fn list<'v>(&mut self, field: &str, variable: &'v Variable) -> Option<&'v [Value]> {
        let (key, value) = (&variable.key, &variable.value);
        let (rule, outcome, meant) = match &value.data {
            Data::List(items) => return Some(items),
            Data::Unknown => return None,
            Data::String(text) if text.has_hole() => return None,
            Data::String(_) | Data::Map(_) if !value.is_truthy()? => return Some(&[]),
            Data::String(text) => {
                let items = loose_items(text).into_iter().map(str::to_owned).collect();
                (&LIST_DELIMITER, "takes it letter by letter, and the kubelet exits", items)
            }
            Data::Map(entries) => {
                let pair =
                    |entry: &Entry| Some(format!("{}={}", entry.key, entry.value.scalar_text()?));
                let pairs = entries.iter().map(pair).collect::<Option<_>>().unwrap_or_default();
                (&MANGLED_VALUE, "takes only its keys, and the kubelet exits", pairs)
            }
            _ => (&MANGLED_VALUE, "cannot write the kubelet's files", Vec::new()),
        };
        let message =
            format!("`{key}` is {}, not a list, so Kubespray {outcome}", value.type_name());
        let finding = rule.at(place(variable), message).field(field);
        self.findings.push(as_list(finding, variable, &meant));
        None
    }
}

/// Advises to write the variable as a list of these items.
pub fn as_list(finding: Finding, variable: &Variable, items: &[impl AsRef<str>]) -> Finding {
    let meant = Notation::Json.list(items);
    if meant.contains(HOLE) {
        return finding.help("write a list");
    }
    finding.corrected(&meant, rewrite(variable, &meant))
}

fn is_false_word(value: &Value) -> bool {
    let is_one = |text: Text| FALSE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(&text));
    value.scalar_text().is_some_and(is_one)
}
