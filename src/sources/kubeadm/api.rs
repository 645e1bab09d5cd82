//! kubeadm's API versions, and the releases that read each.

use foldhash::HashSet;

use super::registration::{Api, Shape, index_in};
use crate::artifacts::Selected;
use crate::files::path::parent;
use crate::finding::Finding;
use crate::sources::installer::{self, INSTALLER_SCHEMA, has_unseen_keys};
use crate::syntax::Value;
use crate::values::Releases;

pub const GROUP: &str = "kubeadm.k8s.io/";

pub(super) const APIS: &[Api] = &[
    ("v1alpha3", Shape::Map, Releases::between(12, 13)),
    ("v1beta1", Shape::Map, Releases::between(13, 21)),
    ("v1beta2", Shape::Map, Releases::between(15, 26)),
    ("v1beta3", Shape::Map, Releases::between(22, 36)),
    ("v1beta4", Shape::List, Releases::since(31)),
];

/// A template may choose the API version, in a branch or by a variable.
pub fn is_kind(document: &Value, kind: &str) -> bool {
    let is_hidden =
        || document.get("apiVersion").map_or(has_unseen_keys(document), Value::is_unknown);
    installer::is_kind(document, GROUP, kind)
        || document.text_at("kind").is_some_and(|own| own == kind) && is_hidden()
}

/// The API versions that each folder has files for, as indices into [`APIS`]. Where there are
/// several, something chooses among them by release.
pub struct Folders<'a>(HashSet<(&'a str, usize)>);

fn folder_and_api<'a>(selected: &Selected<'a>) -> Option<(&'a str, usize)> {
    Some((parent(&selected.artifact.file().place), index_in(selected.document()?, APIS)?))
}

impl<'a> Folders<'a> {
    pub fn of(documents: &[Selected<'a>]) -> Self {
        Self(documents.iter().filter_map(folder_and_api).collect())
    }

    /// Each file serves only the releases before the folder's next API version.
    pub fn plausible(&self, document: &Selected<'a>) -> Releases {
        let Some((folder, api)) = folder_and_api(document) else { return Releases::ALL };
        let next = (api + 1..APIS.len()).find(|next| self.0.contains(&(folder, *next)));
        let Releases { first, last } = APIS[api].2;
        Releases::between(first.0, next.map_or(last.0, |next| last.0.min(APIS[next].2.first.0 - 1)))
    }

    /// The errors for the releases that no kubeadm can install from this document. `is_pinned` says
    /// that the file names its own release.
    pub fn refusals(&self, selected: &Selected<'a>, is_pinned: bool) -> Vec<(Releases, Finding)> {
        let place = selected.document().and_then(|document| document.text_at("apiVersion"));
        let Some(((folder, api), place)) = folder_and_api(selected).zip(place) else {
            return Vec::new();
        };
        let (name, _, read @ Releases { first, last }) = APIS[api];
        let is_alone = |mut others: std::ops::Range<usize>| {
            is_pinned || !others.any(|index| self.0.contains(&(folder, index)))
        };
        let refusal = |message, help| {
            INSTALLER_SCHEMA.at(place.span(), message).field("apiVersion").help(help)
        };
        let retired = read.removed_in().filter(|_| is_alone(api + 1..APIS.len())).map(|next| {
            let message =
                format!("after {last} kubeadm does not read `{name}`, and rejects the file");
            let help = format!("convert it with `kubeadm config migrate` of release {last}");
            (Releases::since(next.0), refusal(message, help))
        });
        // kubeadm also installs the release before its own.

        let early = api.checked_sub(1).filter(|_| is_alone(0..api)).map(|before| {
            let message = format!(
                "kubeadm reads `{name}` only from {first}, which cannot install this release"
            );
            let help = format!("write the file for `{}`", APIS[before].0);
            (Releases::until(first.0 - 2), refusal(message, help))
        });
        retired.into_iter().chain(early).collect()
    }
}
