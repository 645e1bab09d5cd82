//! One node to its findings: which kubelet is asked, and what it says.

use std::sync::Arc;

use foldhash::HashSet;

use super::assumed::OLDEST_IN_USE;
use super::fault::{Fault, worst_of_each};
use super::{assumed, deployment, unresolved};
use crate::finding::{Finding, Rule, Severity};
use crate::kubelet::catalog::NEWEST;
use crate::kubelet::{self, Config, Gap, Node, Os, Stated, Target};
use crate::rules;
use crate::sources::NodeOptions;
use crate::syntax::{SourceFile, Span};
use crate::values::Version;

/// Where a node's version or OS came from.
#[derive(Debug, Clone)]
pub enum Basis {
    /// An option, or the settings file.
    Told,
    Stated(Span),
    /// Assumed, from a place close by.
    Near(Span),
    Assumed,
}

#[derive(Debug, Clone)]
pub struct NodeSummary {
    pub names: Vec<String>,
    pub environment: Option<String>,
    pub deployment: Option<Arc<kubelet::Deployment>>,
    pub installer: Option<&'static str>,
    pub target: Target,
    pub version_basis: Basis,
    pub os_basis: Basis,
    /// The errors and warnings that rest on an assumed OS.
    pub linux_faults: Vec<Fault>,
    /// Why it is partial, as far as its settings have been read.
    pub gaps: Vec<Gap>,
    pub files: Vec<Arc<SourceFile>>,
}

impl NodeSummary {
    pub fn of(node: &Node, node_options: &NodeOptions) -> Self {
        fn choose<T: Copy>(told: Option<T>, stated: Option<&Stated<T>>, assumed: T) -> (T, Basis) {
            let stated = stated.map(|stated| (stated.value, Basis::Stated(stated.span.clone())));
            told.map(|told| (told, Basis::Told)).or(stated).unwrap_or((assumed, Basis::Assumed))
        }
        let near = node.facts.near_version.as_ref();
        let (version, version_basis) = match (
            choose(node_options.version, node.version.as_ref(), node.newest.unwrap_or(NEWEST)),
            near,
        ) {
            ((_, Basis::Assumed), Some(near)) => (near.value, Basis::Near(near.span.clone())),
            (chosen, _) => chosen,
        };
        let patch = match version_basis {
            Basis::Told => node_options.patch,
            _ => node.version.as_ref().or(near).and_then(Stated::patch),
        };
        let (os, os_basis) = choose(node_options.os, node.os.as_ref(), Os::Linux);
        Self {
            names: node.names.clone(),
            environment: node.environment().map(str::to_owned),
            deployment: node.deployment.clone(),
            installer: node.installer,
            target: Target { version, patch, os },
            version_basis,
            os_basis,
            linux_faults: Vec::new(),
            gaps: Vec::new(),
            files: node.files(),
        }
    }

    pub fn is_partial(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub fn is_version_assumed(&self) -> bool {
        matches!(self.version_basis, Basis::Near(_) | Basis::Assumed)
    }

    /// Whether nothing at all speaks of it.
    pub fn is_version_unknown(&self) -> bool {
        matches!(self.version_basis, Basis::Assumed)
    }
}

/// One node, and what is wrong with it.
pub struct Checked {
    pub node: NodeSummary,
    pub findings: Vec<Finding>,
}

pub fn check_node(node: &Node, node_options: &NodeOptions) -> Checked {
    let mut checked = as_it_stands(node, node_options);
    deployment::explain(&mut checked.findings, node);
    checked
}

/// A node with only the findings that say what was not judged, for the commands that judge nothing.
pub fn unjudged(node: &Node, node_options: &NodeOptions) -> Checked {
    let mut summary = NodeSummary::of(node, node_options);
    let mut faults = Vec::new();
    let config = kubelet::resolve(node, summary.target, node_options.size, &mut faults);
    summary.gaps = config.gaps();
    Checked { node: summary, findings: unresolved::of(&config, &faults) }
}

/// For a node of a rendering whose branches were forced on.
pub(super) fn findings_in_branch(node: &Node, node_options: &NodeOptions) -> Vec<Finding> {
    let Some(deployment) = &node.deployment else { return Vec::new() };
    // What an installer takes only in some releases is the usual reason for a branch.
    let node = &Node { release_findings: Vec::new(), ..node.clone() };
    deployment::in_branches(as_it_stands(node, node_options).findings, &deployment.trail)
}

fn as_it_stands(node: &Node, node_options: &NodeOptions) -> Checked {
    let mut summary = NodeSummary::of(node, node_options);
    let (config, mut findings) = evaluate(node, summary.target, node_options);
    summary.gaps = config.gaps();
    let unresolved = unresolved::of(&config, &findings);
    let recur = |target| recur(&findings, node, target, node_options);
    let is_timeless = summary.is_version_unknown()
        && node.newest.is_none()
        && recur(summary.target.on(Version(OLDEST_IN_USE)));
    if matches!(summary.os_basis, Basis::Assumed)
        && !node.is_linux_only
        && node.kubespray.is_none()
        && !recur(Target { os: Os::Windows, ..summary.target })
    {
        summary.linux_faults = linux_faults(&findings, node, summary.target, node_options);
    }
    let (version, newest) = (summary.target.version, node.newest.unwrap_or(NEWEST));
    let on = |version| evaluate(node, summary.target.on(version), node_options).1;
    if let Some(deployment) = &node.deployment {
        assumed::on_unknown_release(&mut findings, &deployment.trail, newest, &on);
    }
    match &summary.version_basis {
        Basis::Assumed if is_timeless => {}
        Basis::Assumed => assumed::downgrade(&mut findings, newest, &on),
        Basis::Near(place) => assumed::name_source(&mut findings, version, place, newest, &on),
        Basis::Told | Basis::Stated(_) => {}
    }
    findings.extend(node.findings.iter().filter(|finding| finding.span.is_users()).cloned());
    findings.extend(unresolved);
    node.locate(&mut findings);
    Checked { node: summary, findings }
}

/// What one kubelet makes of a node, and the faults that the user can fix.
pub fn evaluate<'node>(
    node: &'node Node,
    target: Target,
    node_options: &NodeOptions,
) -> (Config<'node>, Vec<Finding>) {
    let mut findings = Vec::new();
    let config = kubelet::resolve(node, target, node_options.size, &mut findings);
    rules::check(&config, node_options.profile, &mut findings);
    findings.retain(|finding| finding.span.is_users());
    if let Some(spelling) = &node.spelling {
        findings.iter_mut().for_each(|finding| spelling.adapt(finding));
    }
    let own = node_options.version.or(node.version.as_ref().map(|stated| stated.value));
    if let Some(environment) = node.deployment.as_ref().filter(|_| own != Some(target.version)) {
        deployment::on_other_release(&mut findings, &environment.trail);
    }
    (config, findings)
}

/// Whether another kubelet gives each error and warning word for word. Most do, and to see that takes
/// only their own rules' checks.
fn recur(findings: &[Finding], node: &Node, target: Target, node_options: &NodeOptions) -> bool {
    let serious = || findings.iter().filter(|finding| finding.severity > Severity::Info);
    if serious().next().is_none() {
        return true;
    }
    let mut others = Vec::new();
    // A rendering may take other branches there.
    if node.deployment.is_none() {
        let config = kubelet::resolve(node, target, node_options.size, &mut others);
        let is_wanted = |rule: &Rule| serious().any(|finding| std::ptr::eq(finding.rule, rule));
        rules::check_some(&config, node_options.profile, &is_wanted, &mut others);
    }
    let others: HashSet<_> = others.iter().map(assumed::wording).collect();
    serious().all(|finding| others.contains(&assumed::wording(finding)))
}

/// The errors and warnings that a Windows kubelet would not give.
fn linux_faults(
    findings: &[Finding],
    node: &Node,
    linux: Target,
    node_options: &NodeOptions,
) -> Vec<Fault> {
    let serious = || findings.iter().filter(|finding| finding.severity > Severity::Info);
    let on_windows =
        worst_of_each(&evaluate(node, Target { os: Os::Windows, ..linux }, node_options).1);
    let differs =
        |finding: &&Finding| on_windows.get(&Fault::of(finding)) < Some(&finding.severity);
    serious().filter(differs).map(Fault::of).collect()
}
