//! One cohort's variables into a node, as the likeliest release would render them.

use std::sync::Arc;

use super::names::Uses;
use super::release::{self, Candidates, OLDEST};
use super::rendering::Rendering;
use super::spelling::Variables;
use super::variables::{self, SPLIT_BY_ROLE};
use super::{NAME, gates};
use crate::ansible::{Cohort, Scope};
use crate::facts;
use crate::kubelet::{Document, Extent, KubesprayRelease, Node, Reader, Stated};
use crate::sources::component_gates::Gates;
use crate::syntax::{SourceFile, Span, Value};
use crate::values::Version;

/// What is known of an inventory besides its variables.
pub struct Circumstances<'a> {
    pub pin: Option<&'a Stated<u8>>,
    /// The Kubernetes version that the user told.
    pub version: Option<Version>,
    pub uses: &'a Uses,
    pub anchor: Span,
    pub context: &'a [Arc<SourceFile>],
}

pub struct Rendered {
    pub node: Node,
    pub components: Vec<Gates>,
    /// The control plane and the workers may get different results from the same variables.
    pub depends_on_role: bool,
}

pub fn render(cohort: &Cohort, facts: &Circumstances) -> Rendered {
    let written = Scope { cohort, defaults: None }.get("kube_version");
    let stated = written.as_ref().and_then(|written| facts::version(&written.value));
    let version = facts.version.or(stated.as_ref().map(|stated| stated.value));
    let spelt = written
        .as_ref()
        .filter(|_| stated.as_ref().is_some_and(|stated| Some(stated.value) == version));
    let has_v = spelt.map(|own| own.value.as_text().is_some_and(|text| text.starts_with('v')));
    let candidates = Candidates::of(facts.pin.map(|pin| pin.value), version, has_v);
    let by_default = facts.pin.filter(|_| written.is_none() && !cohort.has_hidden);
    let stated = stated.or(by_default.map(|pin| Stated {
        value: release::newest_installed_by(pin.value),
        span: pin.span.clone(),
    }));

    // Nobody sets a variable before a release has it.
    let needed = cohort.definitions.keys().filter_map(|name| variables::releases(name));
    let needed = needed.map(|run| *run.start()).filter(|first| candidates.run.contains(first));
    let release = needed.fold(candidates.likeliest(), u8::max);
    let is_partial = cohort.has_hidden || *candidates.run.end() < OLDEST;
    let mut rendering = Rendering {
        scope: Scope { cohort, defaults: (!is_partial).then(|| variables::defaults(release)) },
        candidates,
        release,
        version: facts.version.or(stated.as_ref().map(|stated| stated.value)),
        assignments: Vec::with_capacity(48),
        other_entries: Vec::new(),
        args: Vec::new(),
        is_partial,
        findings: Vec::new(),
    };
    rendering.check_names(facts.uses);
    rendering.write_flags();
    rendering.write_config();
    let components = gates::of_control_plane(&rendering);
    let node = Node { version: stated, facts: rendering.facts(), ..rendering.into_node(facts) };
    Rendered { node, components, depends_on_role: SPLIT_BY_ROLE.contains(&release) }
}

impl Rendering<'_> {
    fn into_node(self, facts: &Circumstances) -> Node {
        let cohort = self.scope.cohort;
        let spelling = Variables::new(self.release, &self.assignments);
        let mut documents = vec![Document::assignments(self.assignments)];
        if let Some(first) = self.other_entries.first() {
            let tree = Value::map(self.other_entries.iter().cloned(), &first.key.span());
            documents.push(Document::new(tree, Reader::FRAGMENT));
        }
        let mut context: Vec<_> = cohort
            .definitions
            .values()
            .map(|definition| definition.entry.key.span().file)
            .collect();
        context.dedup_by(|one, other| Arc::ptr_eq(one, other));
        context.extend_from_slice(facts.context);
        let extent = if self.is_partial { Extent::Partial } else { Extent::Complete };
        Node {
            names: cohort.hosts.iter().map(|host| host.to_string()).collect(),
            installer: Some(NAME),
            spelling: Some(Arc::new(spelling)),
            kubespray: Some(KubesprayRelease {
                minor: self.release,
                pin: facts.pin.map(|pin| pin.span.clone()),
            }),
            documents,
            args: self.args,
            context,
            findings: self.findings,
            ..Node::new(String::new(), facts.anchor.clone(), extent)
        }
    }
}
