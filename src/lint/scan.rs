//! From paths to nodes: offers each project's artifacts to the sources, and hands each node on as
//! soon as it is whole.

use std::any::Any;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use foldhash::HashSet;

use super::request::Request;
use crate::artifacts::{Artifact, Coverage, Markers, Query, Selected, templatefile};
use crate::facts::{self, Neighbours, Versions};
use crate::files::{Files, Glance, display_name, normalize};
use crate::finding::{Failure, Finding};
use crate::kubelet::{Extent, KIND, Node};
use crate::sources::{self, Context, Found, Fragments, NodeOptions, Read, Source, unchecked};
use crate::syntax::{FileKind, SourceFile, Span, Text, catch_panic};
use crate::{machine, parallel, sort};

/// Each value may give a finding, in each release that is asked. A real node has a few hundred.
const MAX_VALUES: usize = 20_000;

/// A bit for each of [`sources::ALL`], then one for what may be left unchecked, and one for Kustomize.
static MARKERS: LazyLock<Markers> = LazyLock::new(|| {
    let of_sources = sources::ALL.iter().map(|source| source.markers);
    Markers::new(&of_sources.chain([unchecked::MARKERS, &[Fragments::MARKER]]).collect::<Vec<_>>())
});

/// What came of a request, with a `T` for each node.
pub struct Scan<T> {
    pub results: Vec<T>,
    /// Those that belong to no one node.
    pub findings: Vec<Finding>,
    pub failures: Vec<Failure>,
    /// The files whose kubelet settings were read, in order of name.
    pub files: Vec<Arc<SourceFile>>,
    /// The names of the files that were read only to complete those that were asked for.
    context: HashSet<String>,
}

impl<T> Scan<T> {
    /// Whether a finding involves what was asked for, and not just the files around it.
    pub fn concerns(&self, finding: &Finding) -> bool {
        finding.spans().any(|span: &Span| !self.context.contains(&span.file.name))
    }

    fn new() -> Self {
        let (results, findings, failures, files, context) = Default::default();
        Self { results, findings, failures, files, context }
    }

    fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = parts.into_iter();
        let mut joined = parts.next().unwrap_or_else(Self::new);
        parts.for_each(|part| joined.add(part));
        joined
    }

    fn add(&mut self, mut other: Self) {
        self.results.append(&mut other.results);
        self.findings.append(&mut other.findings);
        self.failures.append(&mut other.failures);
        self.files.append(&mut other.files);
        self.context.extend(other.context);
    }
}

/// Calls `visit` for each node. The results are in the same order on any number of threads.
pub fn each_node<T: Send + 'static>(
    request: &Request,
    visit: impl Fn(&Node, &NodeOptions) -> T + Sync,
) -> Scan<T> {
    let Scan { results, findings, failures, files, context } =
        scan(request, &|node, node_options| Box::new(visit(node, node_options)));
    let typed = |result: Outcome| *result.downcast().expect("`visit` made it");
    Scan { results: results.into_iter().map(typed).collect(), findings, failures, files, context }
}

/// Its type is erased, so that the scan is compiled once and not for each command.
type Outcome = Box<dyn Any + Send>;

type Visit<'a> = &'a (dyn Fn(&Node, &NodeOptions) -> Outcome + Sync);

fn scan(request: &Request, visit: Visit) -> Scan<Outcome> {
    let mut unsaved = request.unsaved.clone();
    let mut named: Vec<_> = request.paths.iter().map(|path| normalize(path)).collect();
    let mut stdin = None;
    match &request.stdin {
        Some((Some(name), content)) => {
            named.push(normalize(name));
            unsaved.insert(normalize(name), content.to_vec());
        }
        Some((None, content)) => {
            stdin = Some(SourceFile::decode("<stdin>", FileKind::Given, content))
        }
        None => {}
    }
    named.sort();
    named.dedup();
    let mut scan = Scan::new();
    let is_walked = request.args.is_empty() && !named.is_empty();
    if !is_walked || stdin.is_some() {
        scan =
            in_project(Files::unwalked(&unsaved), request, stdin.clone(), visit, |scanner| match (
                request.args,
                scanner.context.root,
            ) {
                ([], Some(root)) if stdin.is_none() => scanner.read("--root", |found| {
                    found.nodes = machine::of_root(scanner.context.files, root)
                }),
                ([], _) => scanner.offer(),
                (args, _) => scanner.launch(args, &named, stdin.clone()),
            });
    }
    for files in
        is_walked.then(|| Files::around(&named, &unsaved, request.excludes)).into_iter().flatten()
    {
        scan.add(in_project(files, request, None, visit, |scanner| scanner.offer()));
    }
    let mut findings = std::mem::take(&mut scan.findings);
    findings.retain(|finding| scan.concerns(finding));
    scan.findings = findings;
    scan.files.retain(|file| !scan.context.contains(&file.name));
    sort::by(&mut scan.files, |one, other| one.name.cmp(&other.name));
    scan.files.dedup_by(|one, other| one.name == other.name);
    scan.failures = BTreeSet::from_iter(scan.failures).into_iter().collect();
    scan
}

fn in_project(
    mut files: Files,
    request: &Request,
    stdin: Option<Arc<SourceFile>>,
    visit: Visit,
    run: impl FnOnce(&Scanner) -> Scan<Outcome>,
) -> Scan<Outcome> {
    let root = request.root.as_deref().map(|root| files.enter(root));
    let (mut marked, stating) = survey(&files);
    marked.extend(stdin.map(|file| (file, u64::MAX)));
    sort::by(&mut marked, |(one, _), (other, _)| one.place.cmp(&other.place));
    let (marked, mut marks): (Vec<_>, Vec<_>) = marked.into_iter().unzip();
    let mut artifacts = templatefile::artifacts(&marked, &files);
    sources::fill_templates(&mut artifacts, &files);
    for (filled, marks) in
        artifacts.iter().zip(&mut marks).filter(|(it, _)| !it.filled_by().is_empty())
    {
        *marks |= MARKERS.in_text(filled.text.as_bytes());
    }
    let context = Context {
        files: &files,
        root: root.as_deref(),
        versions: Versions::new(&files, stating),
        coverage: Coverage::default(),
        artifacts: &artifacts,
        node_options: request.node_options,
    };
    let fragments = catch_panic(|| Fragments::find(&context)).unwrap_or_default();
    let neighbours = Neighbours::new(&files, &artifacts);
    let scan = run(&Scanner { context: &context, marks: &marks, fragments, neighbours, visit });
    drop(context);
    parallel::discard(artifacts);
    Scan { context: files.read_as_context(), failures: files.into_failures(), ..scan }
}

/// A file with its bits of [`MARKERS`].
type Marked = (Arc<SourceFile>, u64);

/// The files that have a marker, and those that may state a version.
fn survey(files: &Files) -> (Vec<Marked>, Vec<Arc<SourceFile>>) {
    let starts_as_config = |text: &[u8]| {
        memchr::memmem::find(&text[..text.len().min(1024)], KIND.as_bytes()).is_some()
    };
    let marks = |file: &Glance| {
        let marks =
            MARKERS.in_text(file.text) | MARKERS.in_text(display_name(file.place).as_bytes());
        let is_expected =
            file.is_named && (starts_as_config(file.text) || sources::has_field_names(file.text));
        marks | u64::from(is_expected) << (sources::ALL.len() - 1)
    };
    let look = |file: &Glance| {
        let marks = marks(file);
        let states = Versions::may_be_in(&display_name(file.place), file.text);
        let kept = (marks != 0 || states).then(|| file.keep())?;
        Some(((marks != 0).then(|| (kept.clone(), marks)), states.then_some(kept)))
    };
    let (asked, around): (Vec<&Path>, Vec<_>) =
        files.all().iter().map(PathBuf::as_path).partition(|place| files.covers(place));
    let mut seen = files.glance(&asked, starts_as_config, look);
    // A commit that touches nothing of ours costs no more than its own files.
    if seen.iter().any(|(marked, _)| marked.is_some())
        || asked.iter().any(|it| sources::may_fill_template(&display_name(it), files))
    {
        seen.extend(files.glance(&around, starts_as_config, look));
    }
    let (marked, stating): (Vec<_>, Vec<_>) = seen.into_iter().unzip();
    (marked.into_iter().flatten().collect(), stating.into_iter().flatten().collect())
}

struct Scanner<'a> {
    context: &'a Context<'a>,
    /// For each of the context's artifacts.
    marks: &'a [u64],
    fragments: Fragments,
    neighbours: Neighbours<'a>,
    visit: Visit<'a>,
}

impl Scanner<'_> {
    fn offer(&self) -> Scan<Outcome> {
        let mut scan = Scan::new();
        for (source, bit) in sources::ALL.iter().zip(0..) {
            let files = self.unclaimed(1 << bit);
            let select = |file| self.select(source, 1 << bit, file);
            let found = match (&source.read, files.first()) {
                (_, None) => continue,
                (Read::EachFile(read), _) => in_parallel(&files, |file| match select(file) {
                    selected if selected.is_empty() => Scan::new(),
                    selected => {
                        self.read(&file.file().name, |found| read(&selected, self.context, found))
                    }
                }),
                (Read::Together(read), Some(first)) => {
                    let selected = parallel::map(&files, |file| select(file)).concat();
                    self.read(&first.file().name, |found| read(&selected, self.context, found))
                }
            };
            scan.add(found);
        }
        let is_owned = |text: &str| sources::ALL.iter().any(|source| (source.owns)(text));
        let files = self.unclaimed(u64::MAX >> (63 - sources::ALL.len()));
        let left = in_parallel(&files, |file| {
            self.read(&file.file().name, |found| {
                if self.context.files.is_asked_for(file.file()) {
                    found.findings = unchecked::leftovers(file, self.context, &is_owned)
                }
            })
        });
        scan.findings.extend(unchecked::ignored(self.context.files));
        scan.add(left);
        scan
    }

    /// The files that have any of some bits.
    fn unclaimed(&self, bits: u64) -> Vec<&Artifact> {
        let marked =
            self.context.artifacts.iter().zip(self.marks).filter(|(_, it)| *it & bits != 0);
        self.context.coverage.unclaimed(marked.map(|(file, _)| file))
    }

    fn select<'a>(&self, source: &Source, bit: u64, file: &'a Artifact) -> Vec<Selected<'a>> {
        let is_worth_opening = |text: &str| MARKERS.in_text(text.as_bytes()) & bit != 0;
        let query = Query { selectors: source.selects, is_worth_opening: &is_worth_opening };
        self.guarded(file.file(), || query.in_file(file)).unwrap_or_default()
    }

    /// The arguments after `--`, with each named file in turn as their `--config`.
    fn launch(
        &self,
        args: &[String],
        named: &[PathBuf],
        stdin: Option<Arc<SourceFile>>,
    ) -> Scan<Outcome> {
        let Context { files, root, .. } = self.context;
        let loaded = named.iter().filter_map(|path| files.open(path));
        let mut configs: Vec<_> = stdin.into_iter().chain(loaded).map(Some).collect();
        if configs.is_empty() && named.is_empty() {
            configs.push(None);
        }
        in_parallel(&configs, |config| {
            let config = config.as_ref().map(Text::of_file);
            self.read("<args>", |found| {
                found.nodes.push(machine::of_args(args, config, files, *root))
            })
        })
    }

    fn read(&self, name: &str, read: impl FnOnce(&mut Found)) -> Scan<Outcome> {
        let mut found = Found::default();
        let read = catch_panic(|| {
            read(&mut found);
            found.nodes.iter_mut().for_each(|node| self.complete(node));
        });
        read.unwrap_or_else(|panic| self.context.files.fail(name, apology(&panic)));
        let mut scan = in_parallel(&found.nodes, |node| self.visit_node(node));
        found.findings.retain(|finding| finding.span.is_users());
        let judged = found.findings.iter().filter(|finding| !unchecked::is_unchecked(finding));
        self.context.coverage.add(judged.clone().map(|finding| finding.span.clone()));
        scan.files.extend(judged.map(|finding| finding.span.file.clone()));
        scan.findings = found.findings;
        scan
    }

    /// Gives a node what the project says around it.
    fn complete(&self, node: &mut Node) {
        let Context { versions, coverage, .. } = self.context;
        coverage.add(node.spans().chain(node.findings.iter().map(|finding| finding.span.clone())));
        if node.version.is_none() && self.context.node_options(&node.anchor.file).version.is_none()
        {
            let by_hand = (!node.args.is_empty()).then_some(Versions::BY_HAND);
            let stated = versions.at(&node.anchor, node.installer.or(by_hand));
            node.version = stated.filter(|stated| node.plausible.contains(stated.value));
        }
        for template in node.files().iter().filter_map(|it| self.context.artifact(&it.place)) {
            node.context.extend_from_slice(template.filled_by());
            coverage
                .add(template.text.spans().filter(|it| !Arc::ptr_eq(&it.file, template.file())));
        }
        if let Some(facts) = self.neighbours.of(node) {
            node.facts = facts;
        }
        node.os = node.os.take().or_else(|| facts::os_of(node));
        if self.fragments.has(node, self.context) {
            node.extent = Extent::Partial;
        }
    }

    fn visit_node(&self, node: &Node) -> Scan<Outcome> {
        let (files, file) = (node.files(), &node.anchor.file);
        if !files.iter().any(|file| self.context.files.is_asked_for(file)) {
            return Scan::new();
        }
        let result = if node.count_values() > MAX_VALUES {
            let message = format!(
                "cannot check it: a node has more than the limit of {MAX_VALUES} values and flags"
            );
            self.context.files.fail(&file.name, message);
            None
        } else {
            self.guarded(file, || (self.visit)(node, &self.context.node_options(file)))
        };
        Scan { results: result.into_iter().collect(), files, ..Scan::new() }
    }

    /// A bug of ours on one file must not cost the user the others.
    fn guarded<R>(&self, file: &SourceFile, work: impl FnOnce() -> R) -> Option<R> {
        catch_panic(work).map_err(|panic| self.context.files.fail(&file.name, apology(&panic))).ok()
    }
}

fn apology(panic: &str) -> String {
    format!("kubelet-lint has a bug, and could not check this file; please report it ({panic})")
}

fn in_parallel<'a, I: Sync>(
    inputs: &'a [I],
    work: impl Fn(&'a I) -> Scan<Outcome> + Sync + Send,
) -> Scan<Outcome> {
    Scan::join(parallel::map_batches(inputs, 1, |batch| Scan::join(batch.iter().map(&work))))
}
