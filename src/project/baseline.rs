//! The findings that a team has accepted for now.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Fingerprint, atomic, failure, folder_of, rule_named};
use crate::files::path::{relative, resolved};
use crate::files::{display_name, normalize};
use crate::finding::{Failure, Finding, Rule, Severity};
use crate::rules::run::STALE_BASELINE_ENTRY;
use crate::syntax::{FileKind, Nesting, SourceFile, Span};

const FORMAT: u32 = 1;

/// A finding in an encoded blob is known by its message. Raise this in a release that rewords any.
const WORDING: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Document<Findings> {
    version: u32,
    findings: Findings,
    /// Written only if an entry depends on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wording: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    count: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    /// From the baseline's own folder.
    file: String,
    rule: String,
    fingerprint: String,
    severity: Severity,
}

pub struct Baseline {
    folder: PathBuf,
    counts: BTreeMap<Key, usize>,
    /// Where each entry is written.
    places: BTreeMap<Key, Span>,
    has_other_wording: bool,
}

/// How many findings each entry could still have hidden.
pub(super) struct Unmatched<'a> {
    baseline: &'a Baseline,
    counts: BTreeMap<Key, usize>,
}

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Self, Failure> {
        let read = || {
            let mut baseline = Self::empty(path)?;
            let name = display_name(&normalize(path));
            let file = SourceFile::decode(name, FileKind::Disk(path.into()), &atomic::read(path)?);
            let document = parse(file.text.as_bytes())?;
            baseline.has_other_wording = document.wording != Some(WORDING);
            for (Entry { key, count }, written) in document.findings {
                let start = written.get().as_ptr().addr() - file.text.as_ptr().addr();
                let place = start..start + written.get().len();
                baseline.places.insert(key.clone(), Span::new(&file, place));
                let total = baseline.counts.entry(key).or_default();
                *total = total.saturating_add(count);
            }
            Ok(baseline)
        };
        read()
            .map_err(|error: io::Error| failure(path, format!("cannot read the baseline: {error}")))
    }

    /// Replaces the baseline at `path`, and no other kind of file.
    pub fn write(path: &Path, findings: &[Finding]) -> Result<(), Failure> {
        let write = || {
            let mut baseline = Self::empty(path)?;
            for key in baseline.keys(findings) {
                *baseline.counts.entry(key).or_default() += 1;
            }
            let wording = findings.iter().any(is_encoded).then_some(WORDING);
            let findings: Vec<_> =
                baseline.counts.into_iter().map(|(key, count)| Entry { key, count }).collect();
            let text =
                serde_json::to_string_pretty(&Document { version: FORMAT, findings, wording })?
                    + "\n";
            atomic::write(path, text.as_bytes(), || match atomic::read(path) {
                Ok(old) if !is_replaceable(&old) => {
                    Err(io::Error::other("it holds something else; remove it first"))
                }
                _ => Ok(()),
            })
        };
        write().map_err(|error: io::Error| {
            failure(path, format!("cannot write the baseline: {error}"))
        })
    }

    /// Takes out the findings that it holds. One that has grown more severe is new.
    pub(super) fn hide(&self, findings: &mut Vec<Finding>) -> Unmatched<'_> {
        let mut left = self.counts.clone();
        let mut keys = self.keys(findings).into_iter();
        let mut take = |key: Key| {
            let worst = Key { severity: Severity::Error, ..key.clone() };
            left.range_mut(key..=worst).find(|(_, count)| **count > 0).map(|(_, count)| *count -= 1)
        };
        // One entry hides all the parts of a finding that has since been split.
        let mut hidden_wholes = HashSet::default();
        findings.retain(|finding| {
            let is_held = keys.next().and_then(&mut take).is_some();
            let Some(former) = finding.formerly() else { return !is_held };
            let (file, start, _) = former.span.order();
            let whole = (file.to_owned(), start, former.message.clone());
            if is_held {
                hidden_wholes.extend(
                    (finding.span == former.span && finding.rule == former.rule).then_some(whole),
                );
                return false;
            }
            let is_hidden = hidden_wholes.contains(&whole)
                || self.keys(&[former]).pop().and_then(&mut take).is_some();
            hidden_wholes.extend(is_hidden.then_some(whole));
            !is_hidden
        });
        // Its message may have been another, so any entry that is left of its file and rule will do.
        findings.retain(|finding| {
            if !self.has_other_wording || !is_encoded(finding) {
                return true;
            }
            let file = self.name(&finding.span.file);
            let fits = |key: &Key| {
                key.file == file
                    && key.rule == finding.rule.name
                    && key.severity >= finding.severity
            };
            let entry = left.iter_mut().find(|(key, count)| **count > 0 && fits(key));
            entry.map(|(_, count)| *count -= 1).is_none()
        });
        Unmatched { baseline: self, counts: left }
    }

    fn empty(path: &Path) -> io::Result<Self> {
        let (counts, places) = Default::default();
        Ok(Self {
            folder: folder_of(path).canonicalize()?,
            counts,
            places,
            has_other_wording: false,
        })
    }

    fn keys(&self, findings: &[Finding]) -> Vec<Key> {
        let by_file = findings.chunk_by(|one, next| one.span.file.name == next.span.file.name);
        let keys = by_file.flat_map(|of_file| {
            let file = self.name(&of_file[0].span.file);
            of_file.iter().map(move |finding| Key {
                file: file.clone(),
                rule: finding.rule.name.into(),
                fingerprint: Fingerprint::of(finding).to_string(),
                severity: finding.severity,
            })
        });
        keys.collect()
    }

    fn name(&self, file: &SourceFile) -> String {
        match file.path().and_then(real) {
            Some(path) => display_name(&relative(&self.folder, &path)),
            None => file.name.clone(),
        }
    }
}

impl Unmatched<'_> {
    /// The entries that this run could have matched: their files are among the `named` paths and not
    /// `broken`, and it `checks` their rules there.
    pub fn stale(
        self,
        named: &[PathBuf],
        broken: &[Arc<SourceFile>],
        checks: impl Fn(&str, &Rule) -> bool,
    ) -> Vec<Finding> {
        let Self { baseline, mut counts } = self;
        counts.retain(|_, count| *count > 0);
        if counts.is_empty() {
            return Vec::new();
        }
        let real =
            |path: &PathBuf| if path.is_dir() { path.canonicalize().ok() } else { real(path) };
        let named: HashSet<_> = named.iter().filter_map(real).collect();
        let broken: HashSet<_> = broken.iter().map(|file| baseline.name(file)).collect();
        let is_checked = |key: &Key| {
            let path = resolved(&baseline.folder, Path::new(&key.file));
            // `<args>` and `<stdin>` are in no folder.
            !key.file.starts_with('<')
                && !broken.contains(&key.file)
                && path.ancestors().any(|place| named.contains(place))
                && rule_named(&key.rule).is_ok_and(|rule| checks(&display_name(&path), rule))
        };
        let finding = |(key, left): (&Key, &usize)| {
            let (Key { rule, file, .. }, all) = (key, baseline.counts[key]);
            let message = match all - left {
                0 => {
                    format!("this entry hides nothing: {file} no longer has this `{rule}` finding")
                }
                used => {
                    format!("this entry accepts {all} `{rule}` findings, but {file} has {used}")
                }
            };
            STALE_BASELINE_ENTRY.at(baseline.places[key].clone(), message).help(
                "remove what is not needed, or run `--write-baseline` again once there are no new findings",
            )
        };
        counts.iter().filter(|(key, _)| is_checked(key)).map(finding).collect()
    }
}

/// A file's path with the links among its folders followed.
fn real(path: &Path) -> Option<PathBuf> {
    Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?))
}

fn is_encoded(finding: &Finding) -> bool {
    matches!(finding.span.nesting, Nesting::Encoded(_)) && !finding.is_about_absence
}

/// Each entry comes with its count as written, where a finding points: its strings would be masked.
fn parse(bytes: &[u8]) -> io::Result<Document<Vec<(Entry, &RawValue)>>> {
    match serde_json::from_slice::<Document<serde::de::IgnoredAny>>(bytes)?.version {
        FORMAT => {
            let Document::<Vec<Entry>> { version, findings, wording } =
                serde_json::from_slice(bytes)?;
            #[derive(Deserialize)]
            struct Written<'a> {
                #[serde(borrow)]
                count: &'a RawValue,
            }
            let written = serde_json::from_slice::<Document<Vec<Written>>>(bytes)?.findings;
            let findings =
                findings.into_iter().zip(written.into_iter().map(|it| it.count)).collect();
            Ok(Document { version, findings, wording })
        }
        other => Err(io::Error::other(format!(
            "it has version {other}, and this kubelet-lint reads {FORMAT}"
        ))),
    }
}

/// A baseline with a merge conflict in it no longer parses, and writing it anew is the cure.
fn is_replaceable(old: &[u8]) -> bool {
    old.trim_ascii().is_empty()
        || parse(old).is_ok()
        || old.starts_with(format!("{{\n  \"version\": {FORMAT},\n  \"findings\"").as_bytes())
}
