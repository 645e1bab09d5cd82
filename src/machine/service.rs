//! What a unit and its drop-ins say about the command that they start.

use super::faults::{self, BROKEN_UNIT, DISCARDED_WORDS};
use crate::finding::{Edit, Finding, Fix, Severity, nearest};
use crate::syntax::env::{self, Variable};
use crate::syntax::unit::{self, Escapes, Line};
use crate::syntax::{HOLE, Span, Text};

#[derive(Default)]
pub struct Service {
    pub variables: Vec<Variable>,
    pub env_files: Vec<EnvFileName>,
    /// The words of `UnsetEnvironment=`: names, or whole assignments.
    pub unset: Vec<Text>,
    /// Those since the last reset.
    pub commands: Vec<Command>,
    /// Those of `ExecStartPre=` that run a container, since `ExecStart=` may only follow its log.
    containers: Vec<Command>,
    /// An empty `ExecStart=` has cleared whatever came before.
    pub reset: Option<Span>,
    pub working_directory: Option<Text>,
    /// A template may add any settings.
    pub is_open: bool,
    is_oneshot: bool,
    findings: Vec<Finding>,
}

pub struct EnvFileName {
    pub path: Text,
    pub is_optional: bool,
    /// How many variables are set up to the end of the file that names this one. They are defaults, there
    /// to be replaced.
    pub defaults: Option<usize>,
}

pub struct Command {
    key: Span,
    /// Before variables are filled in. The program is without its prefixes.
    pub words: Vec<Text>,
    pub expands_variables: bool,
    /// Those that a later reset does away with.
    findings: Vec<Finding>,
}

impl Service {
    /// Adds a file's settings to those of the files before it.
    pub fn read(&mut self, text: &Text, is_main: bool) {
        self.findings.extend(faults::utf16(text, is_main));
        let (mut in_service, mut after_orphan) = (false, false);
        // The section that a template opens is not known.
        let mut is_section_known = true;
        for line in unit::lines(text) {
            let follows_orphan = std::mem::take(&mut after_orphan);
            match line {
                Line::Section(name) => (in_service, is_section_known) = (name == "Service", true),
                Line::BadSection(line) => {
                    in_service = line.starts_with("[Service");
                    self.bad_section(&line, is_main);
                }
                Line::Setting { key: start, .. } | Line::Other(start) if start.has_hole() => {
                    self.is_open = true;
                    is_section_known = in_service;
                    after_orphan = true;
                }
                Line::Setting { key: start, .. } | Line::Other(start)
                    if start.starts_with(['-', '$']) =>
                {
                    after_orphan = true;
                    if in_service && !follows_orphan {
                        self.findings.push(faults::orphan_line(&start));
                    }
                }
                Line::Setting { key, value, broken_continuation }
                    if in_service || !is_section_known =>
                {
                    self.set(&key, &value, broken_continuation);
                }
                Line::Setting { key, value, .. } => self.outside_section(&key, &value),
                Line::Other(_) => {}
            }
        }
        for name in self.env_files.iter_mut().rev().take_while(|name| name.defaults.is_none()) {
            name.defaults = Some(self.variables.len());
        }
    }

    fn set(&mut self, key: &Text, value: &Text, broken_continuation: Option<Span>) {
        match (key.as_str(), value.is_empty()) {
            ("ExecStart", true) => (self.commands, self.reset) = (Vec::new(), Some(key.span())),
            ("ExecStart", false) => {
                let command = self.command(key, value, broken_continuation);
                self.commands.extend(command);
            }
            ("ExecStartPre", true) => self.containers.clear(),
            ("ExecStartPre", false) if value.contains(" run ") && value.contains("kubelet") => {
                let faults = self.findings.len();
                let command = self.command(key, value, None);
                // systemd skips a command that may fail, if it cannot be read.
                if value.starts_with('-') {
                    self.findings.truncate(faults);
                }
                self.containers.extend(command);
            }
            ("Environment", true) => self.variables.clear(),
            ("Environment", false) => {
                let broken = broken_continuation.map(|at| faults::broken_continuation(at, false));
                self.findings.extend(broken);
                self.environment(value);
            }
            ("UnsetEnvironment", true) => self.unset.clear(),
            ("UnsetEnvironment", false) => self.unset.extend(unit::words(value, Escapes::C).words),
            ("EnvironmentFile", true) => self.env_files.clear(),
            ("EnvironmentFile", false) => {
                let path = value.part(value.strip_prefix('-').unwrap_or(value));
                let is_optional = path.len() < value.len();
                let path = unit::specifiers(&path).unwrap_or(path);
                if path.starts_with(['/', HOLE, '$', '%', '<', '@', '_']) || path.has_hole() {
                    self.env_files.push(EnvFileName { path, is_optional, defaults: None });
                } else {
                    self.findings.push(relative_env_file(&path));
                    self.is_open = true;
                }
            }
            ("WorkingDirectory", _) => {
                self.working_directory = Some(value.part(value.trim_start_matches('-')))
            }
            ("ExecStartPre" | "ExecStartPost" | "ExecStop", _) => {}
            ("Type", _) => self.is_oneshot = *value == "oneshot" || value.has_hole(),
            (unknown, false) if value.contains("--") || value.contains("kubelet") => {
                self.findings.extend(nearest(unknown, SETTINGS).map(|meant| {
                    let message =
                        format!("systemd discards `{key}=`, since it has no such setting");
                    DISCARDED_WORDS.at(key.span(), message).help(format!("write `{meant}=`"))
                }));
            }
            _ => {}
        }
    }

    /// The fault of a reset that no command follows. `is_whole` if no other drop-in can bring one.
    pub fn lacks_command(&self, is_whole: bool) -> Option<Finding> {
        let reset = self.reset.clone().filter(|_| self.commands.is_empty() && !self.is_open)?;
        let finding = BROKEN_UNIT
            .at(reset, "no command follows this empty `ExecStart=`, so systemd refuses the unit");
        let finding = finding
            .help("add an `ExecStart=` with the kubelet's whole command, or remove this line");
        Some(finding.severity(if is_whole { Severity::Error } else { Severity::Warning }))
    }

    /// The commands that may start the service's daemon, the likeliest first.
    pub fn candidates(&self) -> impl Iterator<Item = &Command> {
        self.commands.last().into_iter().chain(self.containers.last())
    }

    fn command(
        &mut self,
        key: &Text,
        value: &Text,
        broken_continuation: Option<Span>,
    ) -> Option<Command> {
        let split = unit::words(value, Escapes::C);
        let mut words = split.words;
        if let Some(quote) = split.open_quote {
            if !value.has_hole() {
                let message = "this quote is never closed, so systemd refuses the unit";
                self.findings.push(BROKEN_UNIT.at(quote.clone(), message).help("close the quote"));
            }
            if let Some(last) = words.last_mut().filter(|_| !value.starts_with(['"', '\''])) {
                *last = Text::hole(&last.span());
            }
        }
        let mut words: Vec<_> = words.iter().map(|word| self.resolve(word)).collect();
        let first = words.first()?.clone();
        let program = first.trim_start_matches(['-', '@', ':', '+', '!']);
        let prefixes = &first[..first.len() - program.len()];
        if program.contains('/')
            && program.starts_with(|letter: char| letter == '.' || letter.is_ascii_lowercase())
        {
            let message = "systemd takes only an absolute path or a bare name for a program, and refuses the unit";
            self.findings
                .push(BROKEN_UNIT.at(first.span(), message).help("start the path with `/`"));
        }
        // After `@`, the second word is the name that the program runs under.
        let replaced = if prefixes.contains('@') { 2 } else { 1 };
        words.splice(..replaced.min(words.len()), [first.part(program)]);
        Some(Command {
            key: key.span(),
            words,
            expands_variables: !prefixes.contains(':'),
            findings: broken_continuation
                .map(|at| faults::broken_continuation(at, true))
                .into_iter()
                .collect(),
        })
    }

    /// A word of the command, with its specifiers resolved.
    fn resolve(&mut self, word: &Text) -> Text {
        unit::specifiers(word).unwrap_or_else(|unknown| {
            let message = format!("systemd has no specifier `{unknown}`, and refuses the unit");
            self.findings.push(BROKEN_UNIT.at(unknown.span(), message).help(PERCENT_HELP));
            word.clone()
        })
    }

    fn environment(&mut self, value: &Text) {
        let mut split = unit::words(value, Escapes::C);
        // Other variables are no settings of the kubelet's.
        let is_ours = value.contains("--") && !value.has_hole();
        let mut warn = |span: Span, message: String, help: &str, fix| {
            if is_ours {
                self.findings.push(DISCARDED_WORDS.at(span, message).help(help).fix(fix));
            }
        };
        if let Some(index) = split.unknown_escape {
            let message = "systemd discards this assignment, since it has an unknown `\\` escape";
            for word in split.words.split_off(index).iter().take(1) {
                warn(word.span(), message.into(), "write `\\\\` for a backslash", None);
            }
        } else if let Some(quote) = split.open_quote.filter(|_| !value.has_hole()) {
            let message = "systemd discards this assignment, since its quote is never closed";
            warn(
                quote,
                message.into(),
                "close the quote, and end each line before that with `\\`",
                None,
            );
            split.words.pop();
        }
        let mut loose = Vec::new();
        for word in split.words {
            match unit::specifiers(&word).map(|word| word.cut('=')) {
                Ok(Some((name, value))) if env::is_name(&name) => {
                    self.variables.push(Variable { name, value, flaw: None });
                }
                Ok(_) if word.starts_with(HOLE) => self.is_open = true,
                Ok(_) => loose.push(word),
                Err(unknown) => {
                    let message = format!(
                        "systemd discards this assignment, since it has no specifier `{unknown}`"
                    );
                    warn(unknown.span(), message, PERCENT_HELP, None);
                }
            }
        }
        // What follows `#` was meant to be discarded.
        let loose: Vec<_> = loose.iter().take_while(|word| !word.starts_with('#')).collect();
        if let (Some(first), Some(last)) = (loose.first(), loose.last()) {
            let more = if loose.len() > 1 { " and what follows it" } else { "" };
            let message = format!(
                "systemd discards {}{more}, since an unquoted blank ends the assignment",
                faults::called(first)
            );
            let help = "quote the whole assignment: `Environment=\"NAME=--one --two\"`";
            warn(first.span().to(&last.span()), message, help, quoted_whole(value));
        }
    }

    /// systemd stops reading a drop-in there, and refuses a unit.
    fn bad_section(&mut self, line: &Text, is_main: bool) {
        let (rule, effect) = match is_main {
            true => (&BROKEN_UNIT, "refuses the unit"),
            false => (&DISCARDED_WORDS, "discards the rest of the file"),
        };
        if !line.has_hole() {
            let message = format!("this section header does not end with `]`, so systemd {effect}");
            self.findings.push(
                rule.at(line.span(), message).help("put nothing after the `]`, not even a comment"),
            );
        }
    }

    fn outside_section(&mut self, key: &Text, value: &Text) {
        if SETTINGS.contains(&key.as_str()) && !value.is_empty() {
            let message =
                format!("systemd discards this `{key}=`, since it is not in a `[Service]` section");
            self.findings.push(
                DISCARDED_WORDS.at(key.span(), message).help("put a line `[Service]` above it"),
            );
        }
    }

    pub fn into_findings(mut self) -> Vec<Finding> {
        if let [first, second, ..] = &self.commands[..]
            && !self.is_oneshot
            && !self.is_open
        {
            let finding = BROKEN_UNIT
                .at(
                    second.key.clone(),
                    "the service has a second `ExecStart=`, so systemd refuses it",
                )
                .help("to replace the command, put an empty `ExecStart=` on the line above")
                .related(first.key.clone(), "the first command");
            self.findings.push(finding);
        }
        self.findings.extend(self.commands.into_iter().flat_map(|command| command.findings));
        self.findings
    }
}

fn relative_env_file(path: &Text) -> Finding {
    let (cause, help) = match path.starts_with(['"', '\'']) {
        true => ("it keeps the quotes as a part of the path", "remove the quotes"),
        false => ("its path is not absolute", "start the path with `/`"),
    };
    DISCARDED_WORDS
        .at(path.span(), format!("systemd never reads this env file, since {cause}"))
        .help(help)
}

/// Those that bring flags to the kubelet.
const SETTINGS: [&str; 3] = ["ExecStart", "Environment", "EnvironmentFile"];

const PERCENT_HELP: &str = "write `%%` for a percent sign";

fn quoted_whole(value: &Text) -> Option<Fix> {
    let span = value.span();
    let is_simple = span.source() == value.as_str() && !value.contains(['"', '\'', '#']);
    Fix::changing(
        "quote the assignment",
        [is_simple.then(|| Edit::replace(&span, &format!("\"{value}\"")))?],
    )
}
