//! Which parts of the files have gone into a node or a finding.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashMap;

use super::artifact::Artifact;
use crate::syntax::{Nesting, SourceFile, Span, Text, Value};

/// An offset in a file and, in an encoded blob, a line of its content.
type Point = (usize, u32);

#[derive(Default)]
pub struct Coverage(RwLock<ByFile>);

type ByFile = HashMap<usize, Covered>;

#[derive(Default)]
struct Covered {
    points: BTreeSet<Point>,
    is_claimed: bool,
}

impl Covered {
    fn has_any(&self, from: Point, to: Point) -> bool {
        self.points.range(from..=to.max(from)).next().is_some()
    }
}

impl Coverage {
    pub fn add(&self, spans: impl IntoIterator<Item = Span>) {
        let spans: Vec<_> = spans.into_iter().filter(Span::is_users).collect();
        if spans.is_empty() {
            return;
        }
        let mut files = self.write();
        for span in spans {
            files.entry(id(&span.file)).or_default().points.insert(start(&span));
        }
    }

    /// Keeps a whole file from the sources that run later.
    pub fn claim(&self, file: &Arc<SourceFile>) {
        self.write().entry(id(file)).or_default().is_claimed = true;
    }

    pub fn is_claimed(&self, file: &Arc<SourceFile>) -> bool {
        self.read().get(&id(file)).is_some_and(|file| file.is_claimed)
    }

    pub fn unclaimed<'a>(&self, files: impl Iterator<Item = &'a Artifact>) -> Vec<&'a Artifact> {
        let covered = self.read();
        files.filter(|it| !covered.get(&id(it.file())).is_some_and(|it| it.is_claimed)).collect()
    }

    /// Whether any of the text has been read, by itself or as a part of what it holds.
    pub fn touches(&self, text: &Text) -> bool {
        let (file, from, to) = extent(text);
        self.read().get(&id(&file)).is_some_and(|it| it.is_claimed || it.has_any(from, to))
    }

    pub fn touches_value(&self, value: &Value) -> bool {
        let (from, to) = extent_of_value(value);
        self.read().get(&id(&value.span.file)).is_some_and(|it| it.has_any(from, to))
    }

    /// Whether the artifact's own text has been read at or around a span: in the same document or
    /// block, and not just in a string that this holds. In broken text, only the `units` have parsed.
    pub fn has_read(
        &self,
        artifact: &Artifact,
        units: &[&Value],
        is_broken: bool,
        at: &Span,
    ) -> bool {
        let (file, from, to) = extent(&artifact.text);
        let mut extents = units.iter().map(|unit| extent_of_value(unit));
        let around = extents.find(|(from, to)| (*from..=*to).contains(&start(at)));
        let Some((from, to)) = around.or((!is_broken).then_some((from, to))) else { return false };
        self.between(&file, from, to).into_iter().any(|point| !is_in_child(artifact, point))
    }

    /// Whether a span of an artifact's text lies in a file or string that it holds.
    pub fn is_in_child(artifact: &Artifact, span: &Span) -> bool {
        is_in_child(artifact, start(span))
    }

    fn between(&self, file: &Arc<SourceFile>, from: Point, to: Point) -> Vec<Point> {
        let files = self.read();
        let points =
            files.get(&id(file)).into_iter().flat_map(|it| it.points.range(from..=to.max(from)));
        points.copied().collect()
    }

    fn read(&self) -> RwLockReadGuard<'_, ByFile> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, ByFile> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file is loaded once, and kept until the run ends.
fn id(file: &Arc<SourceFile>) -> usize {
    Arc::as_ptr(file).addr()
}

fn start(span: &Span) -> Point {
    (span.range().start, span.inner_line().unwrap_or(0))
}

fn end(span: &Span) -> Point {
    match span.nesting {
        Nesting::Encoded(_) => start(span),
        _ => (span.range().end, 0),
    }
}

fn extent(text: &Text) -> (Arc<SourceFile>, Point, Point) {
    let length = text.trim_end().len();
    let (first, last) = (text.span_of(0..0), text.span_of(length..length));
    let from = start(&first);
    (first.file, from, end(&last).max(end(&text.span())))
}

fn extent_of_value(value: &Value) -> (Point, Point) {
    let mut last = value;
    while let Some(inner) = last.entries().last().map(|it| &it.value).or(last.items().last()) {
        last = inner;
    }
    (start(&value.span), end(&value.span).max(end(&last.span)))
}

/// A string of one line is a value like any other, whatever it may be taken for.
fn is_in_child(artifact: &Artifact, point: Point) -> bool {
    let files =
        artifact.children().iter().filter(|it| it.path.is_some() || it.text.trim().contains('\n'));
    // What a script writes may be put together from lines that lie far apart.
    let mut pieces = files.flat_map(|child| child.text.spans());
    pieces.any(|piece| (start(&piece)..=end(&piece)).contains(&point))
}
