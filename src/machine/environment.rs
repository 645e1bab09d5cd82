//! A service's variables, and how systemd fills them into its command.

use foldhash::{HashMap, HashSet};

use super::faults::{self, DISCARDED_WORDS, MISUSED_VARIABLE};
use super::variables::{self, holds_flags};
use crate::finding::Finding;
use crate::syntax::env::{self, Flaw, Variable};
use crate::syntax::unit::{self, Escapes};
use crate::syntax::{Encoding, HOLE, Text};

/// Bytes that a command may take from variables. Past them, a variable is unknown.
const EXPANSION_BUDGET: usize = 1 << 20;

#[derive(Default, Clone)]
pub struct Environment {
    variables: Vec<Variable>,
    index: HashMap<String, usize>,
    used: HashSet<String>,
    expanded: usize,
    /// A variable that is not here may still be set.
    pub is_open: bool,
    /// The references that were unknown for that reason.
    pub unknown: Vec<Text>,
    pub findings: Vec<Finding>,
}

impl Environment {
    pub fn of(variables: &[Variable]) -> Self {
        let mut environment = Self::default();
        variables.iter().for_each(|variable| drop(environment.set(variable.clone())));
        environment
    }

    /// Returns the variable whose place it takes.
    pub fn set(&mut self, variable: Variable) -> Option<Variable> {
        let index = *self.index.entry(variable.name.to_string()).or_insert(self.variables.len());
        match self.variables.get_mut(index) {
            Some(slot) => Some(std::mem::replace(slot, variable)),
            None => {
                self.variables.push(variable);
                None
            }
        }
    }

    /// Empties a variable, or with `NAME=value` one that has that value.
    pub fn unset(&mut self, word: &Text) {
        let (name, only) =
            word.cut('=').map_or((word.clone(), None), |(name, only)| (name, Some(only)));
        if only.is_none_or(|only| self.get(&name).is_some_and(|set| set.value == only)) {
            self.set(Variable { value: Text::derived("", &name.span()), name, flaw: None });
        }
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.get(*self.index.get(name)?)
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Adds an env file that systemd reads. `is_needed` if the unit does not start without it.
    /// `later` are those of later drop-ins, whose authors expect them to win.
    pub fn load<'a>(
        &mut self,
        text: &Text,
        is_needed: bool,
        later: impl Iterator<Item = &'a Variable>,
    ) {
        self.findings.extend(faults::utf16(text, is_needed));
        let mut meant_to_stay: HashSet<_> =
            later.map(|variable| variable.name.to_string()).collect();
        for variable in self.read(text) {
            if let Some(name) = variable.name.strip_prefix("export ") {
                let exported =
                    Variable { name: variable.name.part(name.trim_start()), ..variable.clone() };
                if holds_flags(&exported, true) {
                    let message =
                        "systemd discards this line, since an env file cannot have `export`";
                    self.findings.push(
                        DISCARDED_WORDS.at(variable.name.span(), message).help("remove `export`"),
                    );
                }
            } else if variable.name == "Environment" && variable.value.contains("=--") {
                let message =
                    "these flags never reach the kubelet, since `Environment=` belongs in a unit";
                let finding = DISCARDED_WORDS.at(variable.name.span(), message);
                self.findings.push(finding.help("in an env file, write `NAME=\"--one --two\"`"));
            } else if !env::is_name(&variable.name) {
                continue;
            } else if meant_to_stay.insert(variable.name.to_string()) {
                self.set(variable);
            } else {
                self.replace(variable);
            }
        }
    }

    /// The assignments of an env file. What no reader would take as its author meant is reported.
    pub fn read(&mut self, text: &Text) -> Vec<Variable> {
        let file = env::parse(&variables::masked(text));
        let lines = file.others.iter().chain(file.variables.iter().map(|variable| &variable.name));
        let is_template = lines.clone().any(Text::has_hole);
        self.is_open |= is_template;
        let orphan = lines
            .filter(|line| line.starts_with("--"))
            .min_by_key(|line| line.span().range().start);
        self.findings.extend(orphan.filter(|_| !is_template).map(faults::orphan_line));
        if let Some(first) = file.variables.first().filter(|first| holds_flags(first, false))
            && first.name.span().range().start == 0
            && faults::encoding(text) == Encoding::Utf8Bom
        {
            let message = format!(
                "systemd discards `{}`, since the file's byte order mark becomes part of the name",
                first.name
            );
            self.findings.push(
                DISCARDED_WORDS
                    .at(first.name.span(), message)
                    .help("save the file as UTF-8 without a byte order mark"),
            );
        }
        file.variables
    }

    /// Sets a variable, and warns of the flags that are lost with its earlier value.
    pub fn replace(&mut self, later: Variable) {
        let Some(earlier) = self.set(later.clone()) else { return };

        let extends = later.value.contains(['$', HOLE]);
        if extends || !holds_flags(&earlier, false) {
            return;
        }
        let flags = |value: &Text| -> Vec<String> {
            value
                .split_whitespace()
                .filter(|word| word.starts_with('-'))
                .map(faults::called)
                .collect()
        };
        let kept: HashSet<_> = flags(&later.value).into_iter().collect();
        if let Some(lost) = flags(&earlier.value).iter().find(|flag| !kept.contains(*flag)) {
            let message =
                format!("{lost} never reaches the kubelet, since `{}` is set again", earlier.name);
            let finding = DISCARDED_WORDS
                .at(earlier.name.span(), message)
                .help("put all of the flags in one assignment");
            self.findings.push(finding.related(later.name.span(), "this value replaces it"));
        }
    }

    /// The words of a command, as its program gets them.
    pub fn expand(&mut self, words: &[Text]) -> Vec<Text> {
        let mut expanded = Vec::new();
        for word in words {
            if let Some(name) = word.strip_prefix('$').filter(|name| env::is_name(name)) {
                expanded.extend(unit::words(&self.value(name, word), Escapes::Plain).words);
                continue;
            }
            if word.starts_with('$') && !word[1..].starts_with(['{', '$', '(']) && !word.has_hole()
            {
                self.drop_word(word);
                continue;
            }
            let filled = env::substitute(word, |reference| {
                match reference.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
                    Some(name) if env::is_name(name) => self.value(name, &reference),
                    _ if reference == "$$" => Text::meaning("$", reference.span()),
                    _ => reference,
                }
            });
            expanded.push(filled);
        }
        expanded
    }

    /// systemd takes all of a word that starts with `$` for one variable's name.
    fn drop_word(&mut self, word: &Text) {
        let names = word.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        self.used.extend(names.map(str::to_owned));
        let message =
            format!("systemd drops `{word}`, since no variable has all of that as its name");
        let help = "write `$NAME` as a word of its own, or `${NAME}` inside one";
        self.findings.push(MISUSED_VARIABLE.at(word.span(), message).help(help));
    }

    fn value(&mut self, name: &str, reference: &Text) -> Text {
        let Some(variable) = self.get(name).cloned() else {
            if !self.is_open {
                return Text::derived("", &reference.span());
            }
            self.unknown.push(reference.clone());
            return Text::hole(&reference.span());
        };
        self.expanded += variable.value.len();
        if self.expanded > EXPANSION_BUDGET {
            return Text::hole(&reference.span());
        }
        self.use_value(&variable)
    }

    /// A variable's value, now that it is known to matter.
    pub fn use_value(&mut self, variable: &Variable) -> Text {
        let is_first_use = self.used.insert(variable.name.to_string());
        let flaw = variable.flaw.clone().filter(|_| is_first_use && !variable.value.has_hole());
        self.findings.extend(flaw.map(|flaw| match flaw {
            Flaw::BrokenContinuation { backslash, is_quoted } => {
                let before = backslash.file.text.get(..backslash.range().start).unwrap_or_default();
                let is_word = is_quoted && before.ends_with(char::is_whitespace);
                faults::broken_continuation(backslash, is_word)
            }
            Flaw::OpenQuote(quote) => {
                let message =
                    "this quote is never closed, so the rest of the file becomes part of the value";
                DISCARDED_WORDS.at(quote, message).help("close the quote")
            }
        }));
        variable.value.clone()
    }

    /// The variables with kubelet flags that no command has asked for.
    pub fn unused(&self, is_expected: bool) -> Vec<Variable> {
        let is_unused = |variable: &&Variable| {
            !self.used.contains(variable.name.as_str()) && holds_flags(variable, is_expected)
        };
        self.variables.iter().filter(is_unused).cloned().collect()
    }

    pub fn report_unused(&mut self) {
        for variable in self.unused(false) {
            let name = &variable.name;
            let message = format!(
                "the flags in `{name}` never reach the kubelet, since `ExecStart=` does not use it"
            );
            self.findings.push(
                MISUSED_VARIABLE
                    .at(name.span(), message)
                    .help(format!("add `${name}` to `ExecStart=`")),
            );
        }
    }

    /// Warns of a `${NAME}` that passes several flags as one.
    pub fn report_unsplit(&mut self, words: &[Text]) {
        for word in words {
            let Some(name) = word.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
                continue;
            };
            if self.get(name).is_some_and(|variable| {
                variable.value.starts_with('-') && variable.value.contains(" -")
            }) {
                let message =
                    format!("`{word}` passes all of its flags to the kubelet as one argument");
                self.findings.push(
                    MISUSED_VARIABLE
                        .at(word.span(), message)
                        .help(format!("write `${name}`, which systemd splits")),
                );
            }
        }
    }

    /// An argument in which systemd has left references. Unless `is_final`, a tool may fill in those
    /// that name no variable of the service.
    pub fn with_leftovers(&mut self, word: &Text, is_final: bool) -> Text {
        env::substitute(word, |reference| {
            let name = reference.trim_matches(['$', '{', '}']);
            let is_escaped = reference.span().source() != reference.as_str();
            if !is_final && (is_escaped || self.get(name).is_none()) {
                return Text::hole(&reference.span());
            }
            if !is_escaped {
                self.used.insert(name.to_owned());
                let message = format!(
                    "systemd does not expand `{reference}` here, so the kubelet gets it as it stands"
                );
                let help = "only `ExecStart=` expands variables: `$NAME` as a word of its own, `${NAME}` inside one";
                self.findings.push(MISUSED_VARIABLE.at(reference.span(), message).help(help));
            }
            reference
        })
    }
}
