//! Canonical Kubernetes: `extra-node-kubelet-args` of a bootstrap or a join config. Each flag takes
//! the place of the snap's own, and a null removes it.

use super::installer::{Installer, except, undashed_flags};
use super::{Context, Found, Rank, Read, Source};
use crate::artifacts::{Selected, Selector};
use crate::finding::Finding;
use crate::syntax::Entry;

pub(super) const SOURCE: Source = Source {
    rank: Rank::Installer,
    markers: &[KEY],
    selects: &[Selector::Key(KEY)],
    owns: |_| false,
    read: Read::EachFile(read),
};

const KEY: &str = "extra-node-kubelet-args";
/// The snap will not remove a worker that lacks this label.
const ROLE_LABEL: &str = "k8sd.io/role";

pub(super) const CANONICAL: Installer = Installer::named("Canonical Kubernetes", 36).for_linux();

fn read(selected: &[Selected], _: &Context, found: &mut Found) {
    // The snap's own labels name a role, so its kubelet takes what others refuse.
    let is_labels = |flag: &Entry| flag.key.trim_start_matches('-') == "node-labels";
    for flags in selected.iter().filter_map(|selected| selected.value()?.entry(KEY)) {
        let mut node = CANONICAL.partial_node(&flags.value.span.file.name, flags.key.span());
        node.args =
            undashed_flags(&except(&flags.value, |flag| flag.value.is_null() || is_labels(flag)));
        node.findings.extend(
            flags.value.entries().iter().filter(|flag| is_labels(flag)).filter_map(without_role),
        );
        found.claims.extend(flags.value.spans());
        found.nodes.push(node);
    }
}

fn without_role(Entry { key, value, .. }: &Entry) -> Option<Finding> {
    value.known().filter(|labels| !labels.contains(ROLE_LABEL))?;
    let message = format!(
        "`{key}` replaces the labels that {} gives the node, so it has no role, and `k8s remove-node` refuses a worker",
        CANONICAL.name
    );
    let finding = super::IGNORED_BY_INSTALLER.about(key, message);
    Some(finding.help(format!(
        "add them: `node-role.kubernetes.io/worker=,{ROLE_LABEL}=worker` for a worker"
    )))
}
