//! A baseline is a file of the findings that a team has accepted for now.

mod entry;

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::{json, value::RawValue};

use super::{atomic, failure, folder_of, moved};
use crate::files::path::{relative, resolved};
use crate::files::{display_name, normalize};
use crate::finding::{Failure, Finding, Severity};
use crate::lint::{NodeSummary, Report};
use crate::rules::run::STALE_BASELINE_ENTRY;
use crate::syntax::{FileKind, SourceFile, Span};
use entry::{Entry, Hash, merge};

const FORMAT: u32 = 2;

pub(super) struct Baseline {
    folder: PathBuf,
    /// In their [`Entry::order`].
    entries: Vec<Entry>,
}

/// Whether the run would have reported a rule's findings in a file, given by its [`real`] path.
pub(super) type Scope<'a> = &'a dyn Fn(&Path, &str) -> bool;

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let read = || Self::new(path, parse(path, &atomic::read(path)?)?);
        read().map_err(|error| failure(path, format!("cannot read the baseline: {error}")))
    }

    fn new(path: &Path, entries: Vec<Entry>) -> io::Result<Self> {
        Ok(Self { folder: folder_of(path).canonicalize()?, entries })
    }

    /// Accepts a report's findings, and counts those that stay accepted outside the run's scope.
    pub fn write(path: &Path, report: &Report, scope: Scope) -> Result<usize, Failure> {
        let write = || {
            let bytes = atomic::read(path).unwrap_or_default();
            let old = parse(path, &bytes).ok().or_else(|| is_damaged(&bytes).then(Vec::new));
            let old = old.ok_or(io::Error::other("it holds something else; remove it first"))?;
            let old = Self::new(path, old)?;
            let mut entries =
                Vec::from_iter(report.findings.iter().map(old.entries_for(&report.nodes)));
            merge(&mut entries, usize::saturating_add);
            entries.extend(old.entries.iter().filter(|entry| !old.is_in(scope, entry)).cloned());
            merge(&mut entries, usize::max);
            let text = format!("{:#}\n", json!({"version": FORMAT, "findings": entries}));
            atomic::write(path, text.as_bytes(), || Ok(()))?;
            Ok(entries.iter().map(|entry| entry.count).fold(0, usize::saturating_add))
        };
        let kept = write().map(|accepted| accepted - report.findings.len());
        kept.map_err(|error: io::Error| {
            failure(path, format!("cannot write the baseline: {error}"))
        })
    }

    /// Takes out the findings that it holds, and gives one for each entry in scope that is not needed.
    pub fn hide(&self, report: &mut Report, scope: Scope) -> Vec<Finding> {
        let (entry_for, mut used) = (self.entries_for(&report.nodes), vec![0; self.entries.len()]);
        moved::take_hidden(&mut report.findings, |finding, rule| {
            let new = entry_for(finding);
            // One that has grown more severe is new, unless it did so by moving to another rule.
            let least = if rule == new.rule { new.severity } else { Severity::Info };
            let hashes = [new.hash].into_iter().chain(Hash::in_format_1(finding, rule));
            let mut fitting = hashes.flat_map(|hash| {
                let until = |severity| (new.file.as_str(), rule, &hash, severity);
                self.entries.partition_point(|old| old.order() < until(least))
                    ..self.entries.partition_point(|old| old.order() <= until(Severity::Error))
            });
            let Some(at) = fitting.find(|at| used[*at] < self.entries[*at].count) else {
                return false;
            };
            used[at] += 1;
            let old = &self.entries[at];
            let is_held = old.severity < Severity::Error
                || matches!(old.hash, Hash::Fingerprint(_))
                || new.nodes.is_subset(&old.nodes) && new.environments.is_subset(&old.environments);
            if !is_held {
                let help = finding.help.take().map(|help| help + "\n").unwrap_or_default();
                finding.help =
                    Some(help + "the baseline accepts this error, but not on all of these nodes");
            }
            is_held
        });
        let stale = self.entries.iter().zip(used).filter_map(|(entry, used)| {
            let Entry { rule, file, count, .. } = entry;
            let message = match used {
                _ if used == *count || !self.is_in(scope, entry) => return None,
                0 => format!("this entry hides nothing: {file} no longer has this `{rule}` finding"),
                _ => format!("this entry accepts {count} `{rule}` findings, but {file} has {used}"),
            };
            Some(STALE_BASELINE_ENTRY.at(entry.span.clone()?, message).help(
                "remove what is not needed, or run `--write-baseline` again once there are no new findings",
            ))
        });
        stale.collect()
    }

    fn is_in(&self, scope: Scope, Entry { file, rule, .. }: &Entry) -> bool {
        // `<args>` and `<stdin>` are in no folder.
        let path =
            if file.starts_with('<') { file.into() } else { resolved(&self.folder, file.as_ref()) };
        scope(&path, rule)
    }

    /// Gives the entry that would accept a finding on these nodes.
    fn entries_for(&self, nodes: &[NodeSummary]) -> impl Fn(&Finding) -> Entry {
        let name = |file: &SourceFile| match file.path().and_then(real) {
            Some(path) => display_name(&relative(&self.folder, &path)),
            None => file.name.clone(),
        };
        // A node that is named after its file must keep its name in a run from another folder.
        let names = nodes.iter().flat_map(|node| node.names.iter().map(|own| (own, &node.files)));
        let namesakes = HashMap::from_iter(names.filter_map(|(own, files)| {
            Some((own, files.iter().find_map(|file| Some((file, own.strip_prefix(&file.name)?)))?))
        }));
        move |finding| {
            let renamed = |own: &String| {
                namesakes.get(own).map_or(own.clone(), |(file, rest)| name(file) + rest)
            };
            let is_error = |_: &&String| finding.severity == Severity::Error;
            Entry {
                file: name(&finding.span.file),
                rule: finding.rule.name.into(),
                hash: Hash::of(finding),
                severity: finding.severity,
                count: 1,
                nodes: finding.nodes.iter().filter(is_error).map(renamed).collect(),
                environments: finding.environments.iter().filter(is_error).cloned().collect(),
                span: None,
            }
        }
    }
}

fn parse(path: &Path, bytes: &[u8]) -> io::Result<Vec<Entry>> {
    #[derive(serde::Deserialize)]
    struct Document<Findings> {
        version: u32,
        findings: Findings,
    }
    let file =
        SourceFile::decode(display_name(&normalize(path)), FileKind::Disk(path.into()), bytes);
    let Document::<&RawValue> { version, findings } = serde_json::from_str(&file.text)?;
    if !(1..=FORMAT).contains(&version) {
        let known = format!("it has version {version}, and this kubelet-lint reads up to {FORMAT}");
        return Err(io::Error::other(known));
    }
    let mut entries = Vec::new();
    for row in
        serde_json::from_str::<Vec<&RawValue>>(findings.get())?.into_iter().map(RawValue::get)
    {
        let entry: Entry = serde_json::from_str(row)?;
        let count = row.rsplit("\"count\"").next().unwrap_or(row).trim_start_matches([' ', ':']);
        let start = count.as_ptr().addr() - file.text.as_ptr().addr();
        let span = Some(Span::new(&file, start..start + entry.count.to_string().len()));
        entries.push(Entry { span, ..entry });
    }
    merge(&mut entries, usize::saturating_add);
    Ok(entries)
}

/// Whether a file that does not parse is empty, or one of ours with a merge conflict in it.
fn is_damaged(bytes: &[u8]) -> bool {
    let words = bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let start = Vec::from_iter(words.take(4)).concat();
    let header = |version| format!("{{\"version\":{version},\"findings\":");
    start.is_empty() || (1..=FORMAT).any(|version| start == header(version).as_bytes())
}

/// A file's path with the links among its folders followed.
pub(super) fn real(path: &Path) -> Option<PathBuf> {
    Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?))
}
