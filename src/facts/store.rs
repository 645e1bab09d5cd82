//! The store holds what each file of a project states, and gives each node what is nearest to it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::drivers;
use super::family::Family;
use super::nearest::Ring;
use super::neighbours::{self, Scope, Statements, Topic};
use super::os::os_of;
use super::version::{Asker, Mention, Verdict, may_mention, mentions};
use crate::artifacts::{Artifact, Artifacts, is_prose, is_vendored};
use crate::files::path::{ancestors, below, parent};
use crate::files::{Files, SETTINGS_FILE, display_name};
use crate::kubelet::{Facts, Node, Stated};
use crate::parallel;
use crate::syntax::Span;
use crate::values::Version;

/// How many folders above or below a node's own its neighbours may lie.
const NEIGHBOURS_REACH: usize = 2;

/// A folder with so many files of kubelet settings is not one node's.
const MAX_OWN_FILES: usize = 64;

/// A file whose text may state a fact.
pub struct Candidate {
    place: String,
    has_version: bool,
    has_neighbours: bool,
    has_drivers: bool,
}

impl Candidate {
    /// The cheap test, for every file of the walk.
    pub fn of(place: &str, text: &[u8]) -> Option<Self> {
        if is_prose(place) || is_vendored(place) || place.ends_with(SETTINGS_FILE) {
            return None;
        }
        let (has_version, has_neighbours) = (may_mention(place, text), neighbours::may_be_in(text));
        let has_drivers = drivers::may_be_in(text);
        let candidate = || Self { place: place.into(), has_version, has_neighbours, has_drivers };
        (has_version || has_neighbours || has_drivers).then(candidate)
    }
}

/// What one artifact states.
#[derive(Default)]
pub struct Sheet {
    mentions: OnceLock<Vec<Mention>>,
    scopes: OnceLock<Vec<Scope>>,
}

/// The candidates of one ring, and what they state together.
#[derive(Default)]
struct Group<'a> {
    candidates: Vec<&'a Candidate>,
    is_started: AtomicBool,
    /// Without repeats.
    mentions: OnceLock<Vec<Mention>>,
    scopes: OnceLock<Vec<Scope>>,
    cluster_api: OnceLock<Vec<Scope>>,
    driver_folders: OnceLock<Vec<Stated<String>>>,
    /// Whether a network plugin there keeps address pools of its own.
    has_own_pools: OnceLock<bool>,
    /// The first files with kubelet settings under the ring's folder.
    kubelets: OnceLock<Vec<String>>,
}

pub struct Store<'a> {
    files: &'a Files<'a>,
    artifacts: &'a Artifacts<'a>,
    sheets: HashMap<&'a str, (&'a Candidate, Sheet)>,
    rings: HashMap<Ring<'a>, Group<'a>>,
}

impl<'a> Store<'a> {
    pub fn new(files: &'a Files, artifacts: &'a Artifacts, candidates: &'a [Candidate]) -> Self {
        let mut candidates = Vec::from_iter(candidates);
        candidates.sort_unstable_by_key(|candidate| &candidate.place);
        let (mut sheets, mut rings) = (HashMap::default(), HashMap::<_, Group>::default());
        for candidate in candidates {
            sheets.insert(candidate.place.as_str(), (candidate, Sheet::default()));
            // A project inside another says nothing to it.
            let top = files.top_of(&candidate.place);
            for ring in Ring::holding(&candidate.place).filter(|ring| ring.is_within(top)) {
                rings.entry(ring).or_default().candidates.push(candidate);
            }
        }
        Self { files, artifacts, sheets, rings }
    }

    /// Gives a node the facts that its source left open. `rendered` are the artifacts of its
    /// environment that hold it, and `is_told` says that the user gave its version.
    pub fn complete(&self, node: &mut Node, rendered: &[(&Artifact, &Sheet)], is_told: bool) {
        // A node from its own disk, or from an inventory, has its neighbours already.
        if node.facts.host.is_none() && node.installer != Some("Kubespray") {
            node.facts = self.neighbours(node, rendered);
        }
        node.facts.driver_folders = self.driver_folders(node);
        node.os = node.os.take().or_else(|| os_of(node));
        if node.version.is_none() && !is_told {
            let found = self.version(&node.anchor, Asker::of(node), rendered);
            match found.filter(|(version, _)| node.plausible.contains(version.value)) {
                Some((version, true)) => node.version = Some(version),
                near => node.facts.near_version = near.map(|(version, _)| version),
            }
        }
    }

    /// The version that is certain for an installer's settings at a place.
    pub fn stated_version(&self, span: &Span, installer: &str) -> Option<Stated<Version>> {
        let asker = Asker::Installer(Family::of_installer(installer));
        let mention = asker.tied(self.mentions(&span.file.place).iter(), span).agreed()?;
        (!mention.weight.is_default).then_some(mention.version)
    }

    /// With whether it is certain: it stands in a map, document or script that holds the place.
    fn version(
        &self,
        span: &Span,
        asker: Asker,
        rendered: &[(&Artifact, &Sheet)],
    ) -> Option<(Stated<Version>, bool)> {
        let from = span.file.place.as_str();
        let of_rendered = rendered
            .iter()
            .flat_map(|(artifact, sheet)| sheet.mentions.get_or_init(|| mentions(artifact)));
        let tied =
            asker.tied(of_rendered, span).or_else(|| asker.tied(self.mentions(from).iter(), span));
        let is_tied = !matches!(tied, Verdict::Silent);
        let top = self.files.top_of(from);
        let rings = Ring::around(from).take_while(|ring| ring.is_within(top));
        let nearest = rings.fold(tied, |verdict, ring| {
            let (all, is_aside) =
                (|| self.mentions_in(ring).iter(), matches!(ring, Ring::Under(_)));
            verdict.or_else(|| match asker.weigh(all(), is_aside) {
                // Ansible reads its own variables, whatever the scripts and plays beside them say.
                Verdict::Disputed => asker
                    .weigh(all().filter(|mention| mention.weight.is_of_ansible), is_aside)
                    .or_else(|| Verdict::Disputed),
                verdict => verdict,
            })
        });
        let chosen = nearest.agreed()?;
        if !chosen.weight.is_default {
            return Some((chosen.version, is_tied));
        }
        // A default gives way to a value of its name, if the project has just one.
        let all = self.mentions_in(Ring::Under(top)).iter();
        let given = all.filter(|mention| mention.name == chosen.name && !mention.weight.is_default);
        Some((asker.weigh(given, true).agreed().unwrap_or(chosen).version, false))
    }

    fn mentions_in<'s>(&'s self, ring: Ring<'s>) -> &'s [Mention] {
        let Some(group) = self.rings.get(&ring) else { return &[] };
        // Every other node would wait for these, so the first to ask reads them on all cores.
        if !group.is_started.swap(true, Ordering::Relaxed) {
            parallel::map(&group.candidates, |candidate| _ = self.mentions(&candidate.place));
        }
        group.mentions.get_or_init(|| {
            let all = group.candidates.iter().flat_map(|candidate| self.mentions(&candidate.place));
            let mut seen = HashSet::default();
            let is_new = |Mention { version, name, weight, .. }: &&Mention| {
                seen.insert((version.span.source().to_owned(), name.clone(), *weight))
            };
            all.filter(|mention| !mention.weight.is_private).filter(is_new).cloned().collect()
        })
    }

    fn mentions(&self, place: &str) -> &[Mention] {
        let sheet = self.sheets.get(place).filter(|(candidate, _)| candidate.has_version);
        let read = || Some(mentions(&*self.artifact(place)?));
        sheet.map_or(&[], |(_, sheet)| sheet.mentions.get_or_init(|| read().unwrap_or_default()))
    }

    /// Each fact comes from the smallest part of the node's own file that speaks of it, or else from
    /// the nearest folder that has no other kubelet.
    fn neighbours(&self, node: &Node, rendered: &[(&Artifact, &Sheet)]) -> Facts {
        let place = node.anchor.file.place.as_str();
        let (home, top) = (neighbours::home(place), self.files.top_of(place));
        let mut own = Vec::from_iter(if rendered.is_empty() { self.scopes(place) } else { &[] });
        for (artifact, sheet) in rendered {
            own.extend(sheet.scopes.get_or_init(|| neighbours::of_file(artifact)));
        }
        let objects = self.rings.get(&Ring::Under(home));
        if let Some(group) = objects.filter(|_| node.installer == Some("Cluster API")) {
            let read = || neighbours::of_cluster_api(&self.adjacent(group, home));
            own.extend(group.cluster_api.get_or_init(read));
        }
        let mut said = neighbours::around(&node.anchor, &own);
        // A second kubeadm file in the folder is a second cluster's.
        let has_cluster = node.installer == Some("kubeadm") && said.has(Topic::ServiceRanges);
        let family = Some(Family::of_installer(node.installer.unwrap_or_default()));
        let above =
            ancestors(home).take(NEIGHBOURS_REACH).filter(|_| !home.is_empty()).map(Ring::Beside);
        let rings = [Ring::Under(home)].into_iter().chain(above);
        for ring in rings.filter(|ring| ring.is_within(top) && neighbours::reads_folder(node)) {
            let Some(group) = self.rings.get(&ring) else { continue };
            if !self.is_only_kubelet(node, group, ring.place()) {
                break;
            }
            let read = || neighbours::of_folder(&self.adjacent(group, ring.place()));
            let scopes = group.scopes.get_or_init(read).iter();
            let of_family = scopes.filter(|scope| scope.family == family);
            let mut beside = Statements::default();
            of_family.for_each(|scope| beside.extend(&scope.said));
            said.fall_back_on(beside.of_another_file(has_cluster));
        }
        let mut facts = said.facts();
        let has_own_mask = facts.pod_range_bits.as_ref().is_some_and(|bits| bits.span.is_users());
        if has_own_mask && facts.uses_pod_range.is_none() && self.has_own_pools(place, home) {
            facts.uses_pod_range = Some(false);
        }
        facts
    }

    /// Those of the nearest folder that has any, unless it has another kubelet too.
    fn driver_folders(&self, node: &Node) -> Vec<Stated<String>> {
        let place = node.anchor.file.place.as_str();
        if node.installer.is_some_and(|name| Family::of_installer(name).is_local()) {
            return Vec::new();
        }
        let top = self.files.top_of(place);
        // A chart's own values are defaults, which its users replace.
        let is_chart = |place: &str| self.files.has(&Path::new(parent(place)).join("Chart.yaml"));
        for ring in ancestors(place).map(Ring::Under).take_while(|ring| ring.is_within(top)) {
            let Some(group) = self.rings.get(&ring) else { continue };
            let folders = group.driver_folders.get_or_init(|| {
                let own = group.candidates.iter().filter(|file| file.has_drivers);
                let files = own
                    .filter(|file| !is_chart(&file.place))
                    .filter_map(|file| self.artifact(&file.place));
                files.flat_map(|file| drivers::folders(&file)).collect()
            });
            if !folders.is_empty() {
                let is_only = self.is_only_kubelet(node, group, ring.place());
                return if is_only { folders.clone() } else { Vec::new() };
            }
        }
        Vec::new()
    }

    fn scopes(&self, place: &str) -> &[Scope] {
        let sheet = self.sheets.get(place).filter(|(candidate, _)| candidate.has_neighbours);
        let read = || self.artifact(place).map_or_else(Vec::new, |file| neighbours::of_file(&file));
        sheet.map_or(&[], |(_, sheet)| sheet.scopes.get_or_init(read))
    }

    /// Those of a group that may state neighbours, and do not lie too far below its folder.
    fn adjacent(&self, group: &Group, folder: &str) -> Vec<Arc<Artifact>> {
        let candidates = group.candidates.iter().filter(|candidate| candidate.has_neighbours);
        let places =
            candidates.map(|candidate| &candidate.place).filter(|place| is_adjacent(place, folder));
        places.filter_map(|place| self.artifact(place)).collect()
    }

    /// Where a folder has another kubelet's settings too, whose its other files are is unknown.
    fn is_only_kubelet(&self, node: &Node, group: &Group, folder: &str) -> bool {
        let kubelets = group.kubelets.get_or_init(|| {
            let marked =
                self.places_under(folder).filter_map(|place| self.artifacts.marked_at(&place));
            let kubelets = marked.filter(|file| neighbours::has_kubelet(file)).take(MAX_OWN_FILES);
            kubelets.map(|file| file.file().place.clone()).collect()
        });
        let own = node.files();
        kubelets.len() < MAX_OWN_FILES
            && kubelets.iter().all(|place| own.iter().any(|file| file.place == *place))
    }

    fn has_own_pools(&self, place: &str, home: &str) -> bool {
        let names_plugin = |place: &str| {
            self.artifact(place).is_some_and(|file| neighbours::names_own_pools(&file))
        };
        let look = || {
            self.places_under(home).any(|place| is_adjacent(&place, home) && names_plugin(&place))
        };
        let group = self.rings.get(&Ring::Under(home));
        names_plugin(place) || group.is_some_and(|group| *group.has_own_pools.get_or_init(look))
    }

    fn places_under(&self, folder: &str) -> impl Iterator<Item = String> {
        let folder = Path::new(if folder.is_empty() { "." } else { folder });
        self.files.under(folder).iter().map(|path| display_name(path))
    }

    fn artifact(&self, place: &str) -> Option<Arc<Artifact>> {
        let unmarked = || Some(self.artifacts.of(&self.files.try_load(Path::new(place)).ok()?));
        self.artifacts.marked_at(place).cloned().or_else(unmarked)
    }
}

fn is_adjacent(place: &str, folder: &str) -> bool {
    let inner = below(folder, neighbours::home(place)).unwrap_or_default();
    inner.split('/').count() <= NEIGHBOURS_REACH
}
