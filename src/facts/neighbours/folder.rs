//! The files beside a node's own that describe the same machine or cluster.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::cluster_api;
use super::scope::{self, Audience, MARKERS, Scope};
use super::statements::{Statements, Topic};
use crate::artifacts::{Artifact, is_vendored};
use crate::files::path::{base_name, deployed_name, ending, parent};
use crate::files::{Files, display_name};
use crate::kubelet::KIND;
use crate::syntax::{SourceFile, Text};

/// The top folders of a machine's file system.
const SYSTEM_FOLDERS: [&str; 5] = ["etc", "var", "usr", "lib", "opt"];

/// Folders that sort files by their kind or role, and not by machine or cluster.
const SORTING_FOLDERS: [&str; 19] = [
    "addons",
    "config",
    "config.yaml.d",
    "configs",
    "containerd",
    "controller",
    "controlplane",
    "files",
    "global",
    "kubelet",
    "manifests",
    "patches",
    "scripts",
    "services",
    "sysctl.d",
    "systemd",
    "templates",
    "units",
    "worker",
];

const ENDINGS: [&str; 9] = ["", "conf", "env", "json", "service", "sh", "toml", "yaml", "yml"];

/// A file with one of these has kubelet settings of its own.
const KUBELET_WORDS: [&str; 4] = [KIND, "clusterDNS", "--cluster-dns", "kubelet-arg"];

/// A folder with more is not one machine's.
const MAX_FILES: usize = 200;

/// The top of the file system that a file is laid out in, or else its folder.
pub(super) fn home(place: &str) -> &str {
    let mut folder = parent(place);
    let starts = std::iter::once(0).chain(folder.match_indices('/').map(|(at, _)| at + 1));
    let is_top =
        |at: &usize| folder[*at..].split('/').next().is_some_and(|it| SYSTEM_FOLDERS.contains(&it));
    if let Some(at) = starts.into_iter().find(is_top) {
        return folder[..at].trim_end_matches('/');
    }
    while SORTING_FOLDERS.contains(&base_name(folder)) || folder.ends_with(".service.d") {
        folder = parent(folder);
    }
    folder
}

/// The files of one [`home`].
pub(super) struct Folder {
    /// The places of those that have kubelet settings.
    kubelets: Vec<String>,
    files: Vec<Arc<SourceFile>>,
    scopes: OnceLock<Vec<Scope>>,
    names_own_address_pools: OnceLock<bool>,
}

impl Folder {
    /// `marked` are those of its files that have been opened for the sources, in order of place.
    pub fn read(name: &str, marked: &[&Artifact], files: &Files) -> Self {
        let has_kubelet = |it: &&&Artifact| KUBELET_WORDS.iter().any(|word| it.text.contains(word));
        let kubelets =
            marked.iter().filter(has_kubelet).map(|it| it.file().place.clone()).collect();
        let under = files.under(Path::new(if name.is_empty() { "." } else { name }));
        let is_ours = |place: &String| {
            home(place) == name
                && ENDINGS.contains(&ending(deployed_name(place)))
                && !is_vendored(place)
        };
        let mut places: Vec<_> =
            under.iter().map(|it| display_name(it)).filter(is_ours).take(MAX_FILES + 1).collect();
        if places.len() > MAX_FILES {
            places.clear();
        }
        let load = |place: &String| match opened(marked, place) {
            Some(artifact) => Some(artifact.file().clone()),
            None => files.try_load(Path::new(place)).ok(),
        };
        let files = places.iter().filter_map(load).collect();
        Self { kubelets, files, scopes: OnceLock::new(), names_own_address_pools: OnceLock::new() }
    }

    pub fn names_own_address_pools(&self) -> bool {
        let mut texts = self.files.iter().flat_map(|file| [base_name(&file.place), &file.text]);
        *self.names_own_address_pools.get_or_init(|| texts.any(scope::names_own_address_pools))
    }

    fn scopes(&self, marked: &[&Artifact]) -> Vec<Scope> {
        let (mut shared, mut own_files) = (Vec::new(), Vec::new());
        for file in self.files.iter().filter(|file| MARKERS.in_text(file.text.as_bytes()) != 0) {
            let name = deployed_name(&file.place);
            if matches!(ending(name), "conf" | "toml" | "json") && !file.text.contains("[Service]")
            {
                own_files.push((name, Text::of_file(file)));
                continue;
            }
            let scopes = match opened(marked, &file.place) {
                Some(artifact) => scope::of_file(artifact),
                None => scope::of_file(&Artifact::of_file(file)),
            };
            shared.extend(scopes.into_iter().filter(|scope| scope.audience.is_some()));
        }
        let said = Statements::of_files(own_files.iter().map(|(path, text)| (*path, text)));
        shared.push(Scope { extents: Vec::new(), audience: Some(Audience::SelfManaged), said });
        shared
    }

    /// For a node with these files. Nothing, if another kubelet's settings are here too: whose the
    /// other files are is then unknown.
    pub fn statements(&self, audience: Audience, own: &[&str], marked: &[&Artifact]) -> Statements {
        let mut said = Statements::default();
        if self.kubelets.iter().all(|place| own.contains(&place.as_str())) {
            let scopes = self.scopes.get_or_init(|| self.scopes(marked)).iter();
            let scopes = scopes.filter(|scope| scope.audience == Some(audience));
            scopes.for_each(|scope| said.extend(&scope.said));
        }
        // The script beside a config may be for the next upgrade.
        said.0.retain(|(topic, _)| {
            !matches!(topic, Topic::KubeletVersion | Topic::ControlPlaneVersion)
        });
        said
    }
}

fn opened<'a>(marked: &[&'a Artifact], place: &str) -> Option<&'a Artifact> {
    Some(marked[marked.binary_search_by(|it| it.file().place.as_str().cmp(place)).ok()?])
}

pub(super) fn cluster_api_scopes(marked: &[&Artifact]) -> Vec<Scope> {
    let files = marked.iter().filter(|file| file.text.contains(cluster_api::GROUP));
    cluster_api::scopes(&files.flat_map(|file| scope::documents(file)).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machines_files_share_a_home() {
        for (place, expected) in [
            ("nodes/a/etc/sysctl.d/90.conf", "nodes/a"),
            ("nodes/a/var/lib/kubelet/config.yaml", "nodes/a"),
            ("etc/containerd/config.toml", ""),
            ("roles/node/templates/kubelet/config.yaml.j2", "roles/node"),
            ("clusters/a/kubelet.yaml", "clusters/a"),
        ] {
            assert_eq!(home(place), expected, "{place}");
        }
    }
}
