//! A cause is what stops a kubelet, as its log tells it. These are found from the log alone, by the
//! messages that the rules know.

use super::log::{LastStart, Line};
use super::settings;
use crate::finding::{Captures, Finding, Rule, Symptom};
use crate::{rules, sort};

/// What the kubelet puts before a reason as the error travels up.
const WRAPPERS: [&str; 7] = [
    "failed to decode: ",
    "invalid configuration: ",
    "failed to create kubelet: ",
    "failed to run Kubelet: ",
    "configuration, error: ",
    "kubelet exited: ",
    "command failed: ",
];

/// One reason why the kubelet does not run.
pub struct Cause {
    /// The line that shows it, after any that led up to it.
    pub lines: Vec<Line>,
    pub rule: Option<&'static Rule>,
    pub message: String,
    pub help: String,
    /// None if the log does not say which.
    pub field: Option<String>,
    /// The place in the user's files, once it is found.
    pub finding: Option<Finding>,
    /// The message is none that we know.
    pub is_unknown: bool,
    /// The kubelet's own words for this one fault.
    pub(super) reason: String,
    /// Every rule that has such a message.
    pub(super) rules: Vec<&'static Rule>,
    /// The settings that may be at fault.
    pub(super) settings: Vec<String>,
}

/// The likeliest first.
pub fn causes(start: &LastStart) -> Vec<Cause> {
    let known = |line: &Line| Cause::of(line, &line.text, &start.last_errors, true);
    if let Some(fatal) = &start.fatal {
        let each =
            faults_in(&fatal.text).map(|fault| Cause::of(fatal, fault, &start.last_errors, true));
        let mut causes: Vec<_> = each.flatten().collect();
        causes.dedup_by(|one, other| one.rule == other.rule && one.field == other.field);
        return if causes.is_empty() { vec![Cause::unknown(vec![fatal.clone()])] } else { causes };
    }
    // Some exits are logged as any other error.
    let last_error = start.last_errors.first();
    if let Some(exit) = start.supervisor.first() {
        let cause = last_error.into_iter().chain(&start.supervisor).find_map(known);
        let lines = last_error.into_iter().chain([exit]).cloned().collect();
        return vec![cause.unwrap_or_else(|| Cause::unknown(lines))];
    }
    let mut lasting = start.lasting.clone();
    sort::by_key(&mut lasting, |line| Some(matches(&line.text, false).first()?.1.repeats?.effect));
    let mut causes: Vec<_> =
        lasting.iter().filter_map(|line| Cause::of(line, &line.text, &[], false)).collect();
    causes.dedup_by(|one, other| one.help == other.help);
    if causes.is_empty() && start.release.is_none() && !start.is_up && !start.is_kubelets {
        causes.extend(last_error.and_then(known));
    }
    causes
}

/// Validation gives all of its faults in one message.
fn faults_in(message: &str) -> impl Iterator<Item = &str> {
    message.split(", path: &TypeMeta").next().unwrap_or_default().split(", invalid configuration: ")
}

type Match = (Option<&'static Rule>, &'static Symptom, Captures);

/// The symptoms in a message, the most specific first: those of an exit, or those that repeat.
fn matches(message: &str, is_exit: bool) -> Vec<Match> {
    let of_kind = rules::symptoms().filter(|(_, symptom)| symptom.repeats.is_none() == is_exit);
    let mut found: Vec<_> = of_kind
        .filter_map(|(rule, symptom)| Some((rule, symptom, symptom.find_in(message)?)))
        .collect();
    sort::by_key(&mut found, |(_, symptom, _)| std::cmp::Reverse(symptom.specificity()));
    found
}

/// What one message means, with no log around it.
pub fn of_message(message: &str) -> Option<Cause> {
    let line = Line { number: 1, text: message.into() };
    [false, true].into_iter().find_map(|is_exit| Cause::of(&line, message, &[], is_exit))
}

/// The end of a message, after all that only says where it was raised.
fn reason_in(message: &str) -> &str {
    let ends = WRAPPERS.iter().filter_map(|words| Some(message.find(words)? + words.len()));
    message[ends.max().unwrap_or(0)..].split(", path: ").next().unwrap_or_default()
}

impl Cause {
    /// `fault` is the part of the line's text that is about one thing.
    fn of(line: &Line, fault: &str, before: &[Line], is_exit: bool) -> Option<Self> {
        let found = matches(fault, is_exit);
        let rules = found.iter().filter_map(|(rule, ..)| *rule).collect();
        let (rule, general, captures) = found.into_iter().next()?;
        let found_in = |clue: &'static Symptom| {
            let mut places = std::iter::once(line).chain(before);
            places.find_map(|place| Some((clue, clue.find_in(&place.text)?, place.clone())))
        };
        let mut lines = vec![line.clone()];
        let (symptom, captures) = match general.clues.iter().find_map(found_in) {
            Some((clue, own, place)) => {
                lines.splice(0..0, (place.number != line.number).then_some(place));
                (clue, own.and(captures))
            }
            None => (general, captures),
        };
        // A clue gives only what it knows better.
        let text = |part: fn(&Symptom) -> &'static str| {
            captures.fill(
                [part(symptom), part(general)]
                    .into_iter()
                    .find(|text| !text.is_empty())
                    .unwrap_or_default(),
            )
        };

        let reason = reason_in(fault);
        let declared = text(|symptom| symptom.settings);
        let mut settings: Vec<_> = declared.split_whitespace().map(settings::canonical).collect();
        if settings.is_empty() && rule.is_some() {
            settings = settings::named_in(reason);
        }
        let field = settings.first().filter(|_| !symptom.is_one_of).cloned();
        let effect =
            general.repeats.map_or("the kubelet does not run", |repeats| repeats.effect.wording());
        let message = match text(|symptom| symptom.meaning) {
            meaning if meaning.is_empty() => format!("{}, so {effect}: {reason}", rule?.summary),
            meaning => format!("{meaning}, so {effect}"),
        };
        let help = Some(text(|symptom| symptom.help)).filter(|help| !help.is_empty());
        let help = help.or_else(|| Some(usual_help(rule?, field.as_deref())))?;
        let reason = reason.into();
        Some(Self {
            lines,
            rule,
            message,
            help,
            field,
            finding: None,
            is_unknown: false,
            reason,
            rules,
            settings,
        })
    }

    fn unknown(lines: Vec<Line>) -> Self {
        let reason = lines.first().map(|line| reason_in(&line.text).to_owned()).unwrap_or_default();
        Self {
            lines,
            rule: None,
            message: format!("the kubelet exits with a message that kubelet-lint does not know: {reason}"),
            help: "read the lines before it in the log; `kubelet-lint --root /` checks the node's files".into(),
            field: None,
            finding: None,
            is_unknown: true,
            settings: settings::named_in(&reason),
            reason,
            rules: Vec::new(),
        }
    }
}

fn usual_help(rule: &Rule, field: Option<&str>) -> String {
    match field {
        Some(field) => {
            format!("correct `{field}`; `kubelet-lint explain {field}` shows what it takes")
        }
        None => format!("`kubelet-lint explain {}` says what to look for", rule.name),
    }
}
