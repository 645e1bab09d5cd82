//! From the evaluated blocks of one run to the artifacts that the sources read.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::artifacts::{Artifact, Claims, Format};
use crate::environments::{Environment, Rendering};
use crate::facts::version_among;
use crate::kubelet::Stated;
use crate::syntax::hcl::Block;
use crate::syntax::{Data, Entry, FileId, SourceFile, Span, Text, Trail, Value};
use crate::values::Version;

/// A map with one of these says what its text is for: a MIME part, a file to write, a module's input.
const FILE_KEYS: [&str; 3] = ["content_type", "path", "source"];

/// The same for documents that have the same values from the same lines.
pub(super) type Print = u64;

/// Why a tree is read. Text that an earlier role has is not read again for a later one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Sink,
    /// It went into something that is unknown.
    Stray,
    Unused,
    Output,
}

pub(super) struct Sink {
    pub role: Role,
    pub file: Arc<SourceFile>,
    /// A map with the block under its type and labels, or a list with the stray.
    pub tree: Value,
    /// The name of its nodes.
    pub group: Option<String>,
    pub version: Option<Stated<Version>>,
    pub has_marker: bool,
    print: OnceCell<Print>,
}

impl Sink {
    pub fn new(
        role: Role,
        file: &Arc<SourceFile>,
        tree: Value,
        group: Option<String>,
        is_marked: fn(&str) -> bool,
    ) -> Self {
        let has_marker = has_marker(&tree, is_marked);
        let version = has_marker.then(|| version_among(&tree)).flatten();
        Self { role, file: file.clone(), has_marker, tree, group, version, print: OnceCell::new() }
    }

    /// Only for a run that is over, whose sinks have their versions.
    pub fn print(&self) -> Print {
        *self.print.get_or_init(|| self.hashed())
    }

    fn hashed(&self) -> Print {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        (&self.group, self.version.as_ref().map(|version| (version.value.0, version.span.order())))
            .hash(&mut hasher);
        hash(&self.tree, &mut hasher);
        hasher.finish()
    }
}

fn hash(tree: &Value, hasher: &mut impl Hasher) {
    (tree.span.order(), tree.items().len(), tree.entries().len(), tree.is_null()).hash(hasher);
    if let Some(text) = tree.scalar_text().map(|text| text.plain().unwrap_or(text)) {
        text.hash(hasher);
        text.spans().for_each(|span| span.order().hash(hasher));
    }
    tree.entries().iter().for_each(|entry| entry.key.hash(hasher));
    members(tree).for_each(|inner| hash(inner, hasher));
}

fn members(tree: &Value) -> impl Iterator<Item = &Value> {
    tree.items().iter().chain(tree.entries().iter().map(|entry| &entry.value))
}

/// Its keys and strings, decoded.
fn texts(tree: &Value, all: &mut Vec<Text>) {
    all.extend(tree.as_text().map(|text| text.plain().unwrap_or_else(|| text.clone())));
    all.extend(tree.entries().iter().map(|entry| entry.key.clone()));
    members(tree).for_each(|inner| texts(inner, all));
}

fn texts_of(tree: &Value) -> Vec<Text> {
    let mut all = Vec::new();
    texts(tree, &mut all);
    all
}

pub(super) fn has_marker(tree: &Value, is_marked: fn(&str) -> bool) -> bool {
    is_marked(&Vec::from_iter(texts_of(tree).iter().map(Text::as_str)).join("\n"))
}

/// The blocks that met no branch in any instance of a run. Forcing branches cannot change those.
#[derive(Default)]
pub(super) struct Settled(HashMap<(FileId, usize), bool>);

impl Settled {
    pub fn note(&mut self, block: &Block, has_branches: bool) {
        *self.0.entry(Self::key(block)).or_insert(true) &= !has_branches;
    }

    pub fn has(&self, block: &Block) -> bool {
        self.0.get(&Self::key(block)) == Some(&true)
    }

    fn key(block: &Block) -> (FileId, usize) {
        (block.span.file.id, block.span.range().start)
    }
}

#[derive(Default)]
pub(super) struct Documents {
    pub sinks: Vec<Sink>,
    pub trail: Trail,
    pub replaced: Vec<Arc<SourceFile>>,
    pub claims: Vec<Span>,
    pub has_branches: bool,
    pub settled: Settled,
    /// Whether anything gives the root module a value.
    pub has_inputs: bool,
    pub limit: Option<(Span, String)>,
    /// The keys that `terraform.workspace` was found to choose among.
    pub workspaces: Vec<Text>,
}

impl Documents {
    /// Leaves out what would be read twice, and notes the files that are read as part of a sink.
    pub fn finish(&mut self, templates: Vec<Arc<SourceFile>>, is_marked: fn(&str) -> bool) {
        let (mut arrived, mut seen) = (Claims::default(), HashSet::default());
        for role in [Role::Sink, Role::Stray, Role::Unused, Role::Output] {
            // Values that were filled in may be anywhere, but the longest piece is the text's own.
            let is_new = |text: &Text| {
                let longest = text.spans().max_by_key(|span| span.range().len());
                is_marked(text) && !longest.is_some_and(|span| arrived.touches(&span))
            };
            self.sinks.retain(|sink| match role {
                _ if sink.role != role => true,
                Role::Sink => !sink.has_marker || seen.insert(sink.print()),
                _ => {
                    sink.has_marker
                        && texts_of(&sink.tree).iter().any(is_new)
                        && seen.insert(sink.print())
                }
            });
            let of_role = self.sinks.iter().filter(|sink| sink.role == role && sink.has_marker);
            let all = Vec::from_iter(of_role.flat_map(|sink| texts_of(&sink.tree)));
            let documents =
                all.iter().filter(|text| text.trim().contains('\n')).flat_map(Text::spans);
            let whole = documents.filter(|span| span.range().len() + 2 >= span.file.text.len());
            self.replaced.extend(whole.map(|span| span.file));
            arrived.add(all.iter().flat_map(Text::spans));
        }
        self.replaced.extend(
            templates.into_iter().filter(|file| arrived.touches(&Text::of_file(file).span())),
        );
        let mut seen = HashSet::default();
        self.replaced.retain(|file| seen.insert(file.id));
    }

    pub fn files_with_settings(&self) -> HashSet<FileId> {
        self.sinks.iter().filter(|sink| sink.has_marker).map(|sink| sink.file.id).collect()
    }

    /// One for each version of Kubernetes that its nodes have.
    pub fn into_environments(self, branches: Vec<Self>) -> Vec<(Print, Environment)> {
        let real: HashSet<_> =
            self.sinks.iter().filter(|sink| sink.has_marker).map(Sink::print).collect();
        let mut all: Vec<(Print, Environment)> = Vec::new();
        let mut index = HashMap::default();
        for (number, mut run) in std::iter::once(self).chain(branches).enumerate() {
            let is_real = number == 0;
            run.sinks.retain(|sink| is_real || sink.has_marker && !real.contains(&sink.print()));
            for sinks in grouped(run.sinks, version_key) {
                let marked =
                    Vec::from_iter(sinks.iter().filter(|sink| sink.has_marker).map(Sink::print));
                if marked.is_empty() {
                    continue;
                }
                let at = *index.entry(version_key(&sinks[0])).or_insert(all.len());
                if at == all.len() {
                    all.push((
                        0,
                        Environment { version: sinks[0].version.clone(), ..Environment::default() },
                    ));
                }
                let (print, environment) = &mut all[at];
                *print = foldhash::fast::FixedState::default().hash_one((*print, number, marked));
                let by_file = grouped(sinks, |sink| (sink.file.id, sink.group.clone()));
                let rendering = Rendering {
                    artifacts: by_file.iter().flat_map(|sinks| artifacts(sinks)).collect(),
                    trail: run.trail.clone(),
                };
                if is_real {
                    environment.rendering = rendering
                } else {
                    environment.branches.push(rendering)
                }
            }
        }
        all
    }
}

fn version_key(sink: &Sink) -> Option<(u16, FileId, usize)> {
    let version = sink.version.as_ref()?;
    Some((version.value.0, version.span.file.id, version.span.range().start))
}

/// In the order that each key first appears.
fn grouped<Key: Hash + Eq>(sinks: Vec<Sink>, key: impl Fn(&Sink) -> Key) -> Vec<Vec<Sink>> {
    let (mut groups, mut index) = (Vec::<Vec<_>>::new(), HashMap::default());
    for sink in sinks {
        let at = *index.entry(key(&sink)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(sink);
    }
    groups
}

/// The blocks of one file and group, and the files that they hand on whole.
fn artifacts(sinks: &[Sink]) -> Vec<Arc<Artifact>> {
    let Some(Sink { file, group, .. }) = sinks.iter().find(|sink| sink.has_marker) else {
        return Vec::new();
    };
    let mut all = Vec::new();
    let trees = sinks.iter().map(|sink| {
        if sink.has_marker {
            without_files(&sink.tree, file, false, &mut all)
        } else {
            sink.tree.clone()
        }
    });
    let (strays, blocks): (Vec<_>, Vec<_>) = trees.partition(|tree| tree.entries().is_empty());
    let body =
        Value::map(blocks.iter().flat_map(Value::entries).cloned(), &Text::of_file(file).span());
    let mut seen = HashSet::default();
    all.retain(|artifact: &Artifact| seen.insert(artifact.text.to_string()));
    all.insert(
        0,
        Artifact::of_documents(file, Format::Hcl, std::iter::once(body).chain(strays).collect()),
    );
    let named = |artifact: Artifact| {
        Arc::new(match group {
            Some(group) => artifact.named(group),
            None => artifact,
        })
    };
    all.into_iter().map(named).collect()
}

/// The tree with its base64 decoded, as a provider would. A string that is a whole file goes to
/// `files` instead, since its name and the files beside it tell what it is.
fn without_files(
    tree: &Value,
    own: &SourceFile,
    is_described: bool,
    files: &mut Vec<Artifact>,
) -> Value {
    let data = match &tree.data {
        Data::String(text) => {
            let (text, file) = (text.plain().unwrap_or_else(|| text.clone()), &tree.span.file);
            if is_described || file.id == own.id || tree.span.range().len() < file.text.len() {
                Data::String(text)
            } else {
                files.push(Artifact::of_text(file, text));
                Data::Null
            }
        }
        Data::List(items) => Data::List(
            items.iter().map(|item| without_files(item, own, is_described, files)).collect(),
        ),
        Data::Map(_) if tree.get("encoding").is_some_and(|encoding| !encoding.is_null()) => {
            return tree.clone();
        }
        Data::Map(entries) => {
            let is_described =
                is_described || FILE_KEYS.iter().any(|key| tree.text_at(key).is_some());
            let entry = |entry: &Entry| {
                Entry::new(entry.key.clone(), without_files(&entry.value, own, is_described, files))
            };
            Data::Map(entries.iter().map(entry).collect())
        }
        _ => return tree.clone(),
    };
    Value { data, span: tree.span.clone(), style: tree.style }
}
