//! The rules for what goes wrong between a unit and the kubelet's command line.

use crate::finding::{Edit, Example, Finding, Fix, Rule, Severity, Symptom, When};
use crate::syntax::{Encoding, Nesting, Span, Text};

pub static BROKEN_UNIT: Rule = Rule {
    name: "broken-unit",
    severity: Severity::Error,
    when: When::ALWAYS.logged(BROKEN_UNIT_LOGS),
    supersedes: &[],
    summary: "systemd refuses the kubelet's unit",
    explanation: "systemd does not start a service that has two `ExecStart=` commands, an unclosed quote or an \
        unknown `%` specifier in its command, or a malformed section header. A drop-in that replaces the command \
        must first clear it with an empty `ExecStart=`.",
    failing: Example::files(&[
        BASE_UNIT,
        ("kubelet.service.d/20-pods.conf", "[Service]\nExecStart=/usr/bin/kubelet --max-pods=50\n"),
    ]),
    passing: Example::files(&[
        BASE_UNIT,
        (
            "kubelet.service.d/20-pods.conf",
            "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --max-pods=50\n",
        ),
    ]),
};

const BROKEN_UNIT_LOGS: &[Symptom] = &[
    Symptom::exit("Failed to load environment files")
        .means("a file that the unit names in `EnvironmentFile=` does not exist")
        .help("restore it, or write `EnvironmentFile=-PATH` if it may be absent"),
    Symptom::exit("Service has {fault..} Refusing")
        .means("systemd refuses the unit, which has no `ExecStart=` or more than one")
        .help("write an empty `ExecStart=` before the one in a drop-in"),
    Symptom::exit("status=203/EXEC")
        .means("systemd cannot run the program in the unit's `ExecStart=`")
        .help("install it with mode 755, or correct the path"),
    Symptom::exit("Failed at step {step} spawning {path}")
        .means("systemd cannot run `{path}` (step {step})")
        .help("install it with mode 755, or correct the unit's paths"),
];

const BASE_UNIT: (&str, &str) = ("kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet\n");

pub static BROKEN_CONTINUATION: Rule = Rule {
    name: "broken-continuation",
    severity: Severity::Error,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a `\\` is not the last character of its line",
    explanation: "A backslash continues a line only if nothing follows it: no blank and, in an env file, no \
        carriage return. Otherwise the kubelet gets a stray argument and exits, or the lines below are lost.",
    failing: Example::files(&[(
        "kubelet.service",
        "[Service]\nExecStart=/usr/bin/kubelet \\ \n  --max-pods=50\n",
    )]),
    passing: Example::files(&[(
        "kubelet.service",
        "[Service]\nExecStart=/usr/bin/kubelet \\\n  --max-pods=50\n",
    )]),
};

pub static DISCARDED_WORDS: Rule = Rule {
    name: "discarded-words",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "systemd discards flags before they reach the kubelet",
    explanation: "systemd logs what it cannot read and goes on without it: the words after a blank in an unquoted \
        `Environment=`, a line after one that lacks its `\\`, a setting outside `[Service]`, `export` in an env \
        file. It also keeps only the last value of a variable, and an env file's value comes after any \
        `Environment=`.",
    failing: Example::files(&[(
        "kubelet.service.d/20-extra.conf",
        "[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--node-ip=10.0.0.5 --max-pods=50\n",
    )]),
    passing: Example::files(&[(
        "kubelet.service.d/20-extra.conf",
        "[Service]\nEnvironment=\"KUBELET_EXTRA_ARGS=--node-ip=10.0.0.5 --max-pods=50\"\n",
    )]),
};

pub static MISUSED_VARIABLE: Rule = Rule {
    name: "misused-variable",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a unit's variable does not reach the kubelet as its author meant",
    explanation: "systemd is not a shell. In `ExecStart=`, `$NAME` counts only as a word of its own, and is split \
        into flags; `${NAME}` counts anywhere, and is never split. Nothing is expanded in a variable's value, \
        and a variable that `ExecStart=` does not name has no effect.",
    failing: Example::files(&[(
        "kubelet.service",
        "[Service]\nEnvironment=ZONE=a\nExecStart=/usr/bin/kubelet --provider-id=metal://$ZONE\n",
    )]),
    passing: Example::files(&[(
        "kubelet.service",
        "[Service]\nEnvironment=ZONE=a\nExecStart=/usr/bin/kubelet --provider-id=metal://${ZONE}\n",
    )]),
};

/// `is_fatal` if what follows the backslash becomes an argument.
pub(super) fn broken_continuation(backslash: Span, is_fatal: bool) -> Finding {
    let is_return = backslash.source() == "\\\r";
    let cause = if is_return { "the file has CRLF line ends" } else { "a blank follows this `\\`" };
    let (severity, effect) = match is_fatal {
        true => (Severity::Error, "the kubelet gets a stray argument and exits"),
        false => (Severity::Warning, "the flags around it do not reach the kubelet as written"),
    };
    let message = format!("{cause}, so the line is not continued, and {effect}");
    let finding = BROKEN_CONTINUATION.at(backslash.clone(), message).severity(severity);
    if is_return {
        return finding.help("save the file with LF line ends");
    }
    let mut blanks = backslash.with_range(backslash.range().start + 1..backslash.range().end);
    let is_verbatim = backslash.source().starts_with('\\') && backslash.nesting < Nesting::StandIn;
    blanks.nesting = if is_verbatim { Nesting::Direct } else { Nesting::StandIn };
    let edits = [Edit::replace(&blanks, "")];
    let fix = if is_fatal {
        Fix::safe("remove the blanks", edits)
    } else {
        Fix::changing("remove the blanks", edits)
    };
    finding.help("make the `\\` the last character of its line").fix(fix)
}

pub(super) fn absent_env_file(path: &Text) -> Finding {
    let message = format!("`{path}` does not exist, so systemd does not start the kubelet");
    BROKEN_UNIT
        .at(path.span(), message)
        .help("restore it, or make it optional: `EnvironmentFile=-…`")
}

/// A line of flags that belongs to nothing.
pub(super) fn orphan_line(line: &Text) -> Finding {
    let message =
        format!("systemd discards {}, since this line continues no setting", called(line));
    DISCARDED_WORDS
        .at(line.span(), message)
        .help("end the line before it with `\\`, with no empty line between")
}

/// A word as a message names it. A value may be a secret.
pub(super) fn called(word: &str) -> String {
    let flag = word.split(['=', ' ', '\t']).next().filter(|name| name.starts_with('-'));
    flag.map_or_else(|| "this word".into(), |name| format!("`{name}`"))
}

/// The encoding of a file of its own. Carried text is written anew.
pub(super) fn encoding(text: &Text) -> Encoding {
    let span = text.span_of(0..0);
    let is_whole_file = span.range().start == 0 && span.nesting == Nesting::Direct;
    if is_whole_file { span.file.encoding } else { Encoding::Utf8 }
}

/// `is_needed` if the unit does not start without the file.
pub(super) fn utf16(text: &Text, is_needed: bool) -> Option<Finding> {
    matches!(encoding(text), Encoding::Utf16Le | Encoding::Utf16Be).then(|| {
        let (rule, effect) = match is_needed {
            true => (&BROKEN_UNIT, "the kubelet is not started"),
            false => (&DISCARDED_WORDS, "none of it takes effect"),
        };
        let message = format!("the file is UTF-16, which systemd cannot read, so {effect}");
        rule.at(text.span_of(0..1), message).help("save it as UTF-8, without a byte order mark")
    })
}
