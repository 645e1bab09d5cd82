//! The documents that the editor has open, and what was last found in each.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gen_lsp_types as lsp;
use lsp_server::Notification;

use super::convert::{self, Editor};
use super::hover;
use crate::finding::{Failure, Finding};
use crate::fix::{self, Goal};
use crate::project::{Input, Options, Project};
use crate::report;
use crate::sources::NodeOptions;
use crate::syntax::{FileKind, SourceFile, Span};

pub struct Documents {
    node_options: NodeOptions,
    open: HashMap<lsp::Uri, Document>,
    /// Those whose diagnostics are still to be taken back.
    closed: Vec<lsp::Uri>,
    cache: Arc<crate::artifacts::Cache>,
}

#[derive(Default)]
struct Document {
    path: Option<PathBuf>,
    version: i32,
    text: String,
    is_stale: bool,
    findings: Vec<Finding>,
    /// The same findings, with their secrets masked.
    masked: Vec<Finding>,
    /// The files of its nodes. A change to any of them may change its findings.
    depends_on: Vec<PathBuf>,
}

impl Document {
    fn has_mark(&self) -> bool {
        self.text.starts_with('\u{feff}')
    }

    fn holds(&self, span: &Span) -> bool {
        span.is_users() && span.file.path() == self.path.as_deref()
    }
}

impl Documents {
    pub fn new(node_options: NodeOptions) -> Self {
        Self {
            node_options,
            open: HashMap::default(),
            closed: Vec::new(),
            cache: Default::default(),
        }
    }

    pub fn set(&mut self, uri: lsp::Uri, version: i32, text: String) {
        let path = convert::path(&uri);
        for other in self.open.values_mut() {
            other.is_stale |= path.as_ref().is_some_and(|path| other.depends_on.contains(path));
        }
        self.open
            .insert(uri, Document { path, version, text, is_stale: true, ..Document::default() });
    }

    pub fn close(&mut self, uri: lsp::Uri) {
        self.open.remove(&uri);
        self.closed.push(uri);
        self.mark_all_stale();
    }

    pub fn mark_all_stale(&mut self) {
        self.open.values_mut().for_each(|document| document.is_stale = true);
    }

    /// Checks what has changed, and gives the diagnostics to publish.
    pub fn refresh(&mut self) -> Vec<Notification> {
        let mut published: Vec<_> =
            self.closed.drain(..).map(|uri| publish(uri, None, Vec::new())).collect();
        let stale = self.open.iter().filter(|(_, document)| document.is_stale);
        let stale = stale.map(|(uri, document)| (uri.clone(), document.path.is_some()));
        let (files, unnamed): (Vec<_>, Vec<_>) = stale.partition(|(_, has_path)| *has_path);
        // One check serves all files, as it does on the command line.
        let files = Vec::from_iter(files.into_iter().map(|(uri, _)| uri));
        published.extend(self.check(&files));
        for (uri, _) in unnamed {
            published.extend(self.check(&[uri]));
        }
        published
    }

    fn check(&mut self, uris: &[lsp::Uri]) -> Vec<Notification> {
        if uris.is_empty() {
            return Vec::new();
        }
        let documents = Vec::from_iter(uris.iter().map(|uri| &self.open[uri]));
        let checked =
            self.project(&documents).map(|mut project| fix::check(&mut project, Goal::Check));
        let (findings, nodes, failures) = match checked {
            Ok(report) => (report.findings, report.nodes, report.failures),
            Err(failure) => (Vec::new(), Vec::new(), vec![failure]),
        };
        // Only a check of its own tells which document a failure bears on.
        if !failures.is_empty() && uris.len() > 1 {
            return uris.chunks(1).flat_map(|alone| self.check(alone)).collect();
        }
        let mut published = Vec::new();
        for uri in uris {
            let Some(document) = self.open.get_mut(uri) else { continue };
            let is_own = |file: &Arc<SourceFile>| file.path() == document.path.as_deref();
            let own = nodes.iter().filter(|node| uris.len() == 1 || node.files.iter().any(is_own));
            let files = own.flat_map(|node| &node.files).filter_map(|file| file.path());
            let files: HashSet<_> = files.collect();
            document.depends_on = files.into_iter().map(PathBuf::from).collect();
            let own = findings.iter().filter(|finding| document.holds(&finding.span));
            document.findings = own.cloned().collect();
            document.is_stale = false;
            document.masked = report::presentable(&document.findings);
            let (document, editor) = (&self.open[uri], Viewing { documents: self, current: uri });
            let shown = document.masked.iter().map(|finding| convert::diagnostic(finding, &editor));
            let diagnostics = shown.chain(failures.iter().map(failure_diagnostic)).collect();
            published.push(publish(uri.clone(), Some(document.version), diagnostics));
        }
        published
    }

    pub fn quick_fixes(&self, uri: &lsp::Uri, asked: lsp::Range) -> Vec<lsp::CodeAction> {
        // Editors ask about the cursor, and users expect the fixes of its whole line.
        let is_on_lines = |(finding, _): &(&Finding, &Finding)| {
            let range = convert::range(&finding.span, false);
            range.start.line <= asked.end.line && asked.start.line <= range.end.line
        };
        let editor = Viewing { documents: self, current: uri };
        let document = self.open.get(uri).into_iter();
        document
            .flat_map(|document| document.findings.iter().zip(&document.masked))
            .filter(is_on_lines)
            .filter_map(|(finding, masked)| convert::quick_fix(finding, masked, &editor))
            .collect()
    }

    pub fn hover(
        &self,
        uri: &lsp::Uri,
        position: lsp::Position,
        format: lsp::MarkupKind,
    ) -> Option<lsp::Hover> {
        let document = self.open.get(uri)?;
        let file = SourceFile::decode("", FileKind::Given, document.text.as_bytes());
        let offset = convert::offset(&file, position)?;
        let is_under_cursor = |span: &Span| document.holds(span) && span.range().contains(&offset);
        let (span, pages) =
            hover::explain(&self.project(&[document]).ok()?, &document.findings, &is_under_cursor)?;
        let is_markdown = format == lsp::MarkupKind::Markdown;
        let pages = pages
            .iter()
            .map(|page| if is_markdown { page.markdown("#") } else { page.to_string() });
        let page = pages.collect::<Vec<_>>().join("\n");
        Some(lsp::Hover {
            contents: lsp::Contents::MarkupContent(lsp::MarkupContent::new(format, page)),
            range: Some(convert::range(&span, document.has_mark())),
        })
    }

    /// The documents as if they were named on the command line, with every open one as the editor has it.
    fn project(&self, documents: &[&Document]) -> Result<Project, Failure> {
        let unsaved = self
            .open
            .values()
            .filter_map(|open| Some((open.path.clone()?, open.text.clone().into_bytes())));
        let unnamed = documents.iter().find(|document| document.path.is_none());
        let input = Input {
            paths: documents.iter().filter_map(|document| document.path.clone()).collect(),
            stdin: unnamed.map(|document| (None, document.text.clone().into_bytes())),
            unsaved: unsaved.collect(),
            cache: self.cache.clone(),
            ..Input::default()
        };
        Project::open(
            input,
            Options {
                node_options: self.node_options.clone(),
                force_exclude: true,
                ..Options::default()
            },
        )
    }
}

/// The open documents, seen from one of them.
struct Viewing<'a> {
    documents: &'a Documents,
    current: &'a lsp::Uri,
}

impl Viewing<'_> {
    fn holder(&self, span: &Span) -> Option<(&lsp::Uri, &Document)> {
        let open = &self.documents.open;
        let current = open.get_key_value(self.current);
        current.into_iter().chain(open).find(|(_, document)| document.holds(span))
    }
}

impl Editor for Viewing<'_> {
    /// Editors spell a path's URI in several ways, and know only their own.
    fn uri(&self, span: &Span) -> lsp::Uri {
        match (self.holder(span), span.file.path()) {
            (Some((uri, _)), _) => uri.clone(),
            (None, Some(path)) => convert::uri(path),
            (None, None) => self.current.clone(),
        }
    }

    fn has_mark(&self, span: &Span) -> bool {
        self.holder(span).is_some_and(|(_, document)| document.has_mark())
    }
}

fn publish(uri: lsp::Uri, version: Option<i32>, diagnostics: Vec<lsp::Diagnostic>) -> Notification {
    Notification::new(
        "textDocument/publishDiagnostics".into(),
        lsp::PublishDiagnosticsParams { uri, version, diagnostics },
    )
}

/// Shown at the top, so that no diagnostics are not taken for a clean file.
fn failure_diagnostic(failure: &Failure) -> lsp::Diagnostic {
    lsp::Diagnostic {
        severity: Some(lsp::DiagnosticSeverity::Warning),
        source: Some(env!("CARGO_PKG_NAME").into()),
        message: lsp::Message::String(format!(
            "not checked in full: {}: {}",
            failure.file, failure.message
        )),
        ..lsp::Diagnostic::default()
    }
}
