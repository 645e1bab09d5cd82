//! Copies of Kubespray in the repository, and files that pin its release.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::allocatable::SPLITS_AT_COMMAS;
use super::release;
use crate::files::{Files, Kind, display_name, normalize};
use crate::kubelet::Stated;
use crate::sources::Context;
use crate::syntax::yaml::{self, Dialect};
use crate::syntax::{SourceFile, Span, Text, Value};

const NODE_ROLE: &str = "roles/kubernetes/node";
const TEMPLATE: &str = "roles/kubernetes/node/templates/kubelet-config.v1beta1.yaml.j2";

/// Where releases up to 2.27 name their default `kube_version`.
const SHARED_DEFAULTS: [&str; 2] = [
    "roles/kubespray-defaults/defaults/main/main.yml",
    "roles/kubespray-defaults/defaults/main.yaml",
];

/// The starts of the names in a copy's folder that are Kubespray's own. A fork keeps its user's files beside them.
const OWN: [&str; 12] = [
    "roles",
    "tests",
    "test-infra",
    "contrib",
    "docs",
    "playbooks",
    "extra_playbooks",
    "scripts",
    "plugins",
    "library",
    ".gitlab-ci",
    "Vagrantfile",
];

const REQUIREMENTS: [&str; 4] = [
    "requirements.yml",
    "requirements.yaml",
    "collections/requirements.yml",
    "collections/requirements.yaml",
];

/// How many folders above an inventory are searched.
const MAX_ASCENT: usize = 6;

/// The folders that hold a copy of Kubespray.
pub struct Copies(Vec<PathBuf>);

impl Copies {
    pub fn find(offered: &[Arc<SourceFile>], files: &Files) -> Self {
        let mut roots: Vec<_> = (offered.iter())
            .filter_map(|file| Some(&file.place[..file.place.find(NODE_ROLE)?]))
            .collect();
        roots.dedup();
        let by_role = roots.into_iter().map(|root| normalize(Path::new(root))).filter(|root| {
            ["roles/kubespray-defaults", "roles/kubespray_defaults", TEMPLATE]
                .iter()
                .any(|part| files.kind(&root.join(part)).is_some())
        });
        let by_galaxy = (files.all().iter())
            .filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b"galaxy.yml"))
            .filter_map(|path| path.parent().map(normalize))
            .filter(|root| in_galaxy(root, files).is_some());
        let mut roots: Vec<_> = by_role.chain(by_galaxy).collect();
        roots.sort();
        roots.dedup();
        Self(roots)
    }

    /// Whether a path is part of Kubespray itself, and so describes none of the user's nodes.
    pub fn own(&self, path: &Path) -> bool {
        self.0.iter().filter_map(|root| inside(path, root)?.iter().next()?.to_str()).any(|name| {
            OWN.iter()
                .any(|own| name.strip_prefix(own).is_some_and(|rest| matches!(rest, "" | ".yml")))
        })
    }

    /// Kubespray's own files. Its template on its own is checked as any other.
    pub fn claims(&self, context: &Context) -> Vec<Span> {
        let files = context.artifacts.marked().iter().map(|artifact| artifact.file());
        let own =
            files.filter(|file| context.files.all().len() > 1 && self.own(Path::new(&file.place)));
        own.map(|file| Text::of_file(file).span()).collect()
    }

    /// The release that the nearest folder around an inventory gives, if it gives just one.
    pub fn release_for(&self, folder: &Path, files: &Files) -> Option<Stated<u8>> {
        let inner = display_name(&folder.join("-"));
        let top = files.top_of(&inner);
        for around in folder.ancestors().take(MAX_ASCENT).map(normalize) {
            let usual = [around.clone(), normalize(&around.join("kubespray"))];
            let is_near = |root: &&PathBuf| {
                inside(root, &around).is_some() && files.top_of(&display_name(root)) == top
            };
            let walked = self.0.iter().filter(is_near);
            let mut pins: Vec<_> = match of_copy(&around, files) {
                Some(enclosing) => vec![enclosing],
                None => {
                    usual.iter().chain(walked).filter_map(|root| of_copy(root, files)).collect()
                }
            };
            if pins.is_empty() {
                pins.extend(
                    in_requirements(&around, files).or_else(|| in_submodules(&around, files)),
                );
            }
            if !pins.is_empty() || around == Path::new(top) {
                return pins.pop().filter(|pin| pins.iter().all(|other| other.value == pin.value));
            }
        }
        None
    }
}

pub fn inside<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    if folder == Path::new(".") { Some(path) } else { path.strip_prefix(folder).ok() }
}

fn read(folder: &Path, name: &str, files: &Files) -> Option<Text> {
    let path = normalize(&folder.join(name));
    let is_plain = files.kind(&path) == Some(Kind::File) && files.link_target(&path).is_none();
    is_plain.then(|| files.load(&path)).flatten().map(|file| Text::of_file(&file))
}

fn parse(text: &Text) -> Option<Value> {
    yaml::documents(text, Dialect::Python).values.pop()
}

/// `galaxy.yml` comes last: in 2.22.0, 2.22.1, 2.23.0 and 2.23.1 it names the release before.
fn of_copy(root: &Path, files: &Files) -> Option<Stated<u8>> {
    let by_default_version = SHARED_DEFAULTS.iter().find_map(|name| {
        let text = read(root, name, files)?;
        let version = text.lines().find_map(|line| line.strip_prefix("kube_version:"))?;
        let version = Stated::parse(&text.part(version.trim()))?;
        Some(Stated { value: release::installing(version.value), span: version.span })
    });
    let mut pin = by_default_version.or_else(|| in_galaxy(root, files))?;
    // A copy from between two releases may be on either side of this change.
    let first = *SPLITS_AT_COMMAS.start();
    match read(root, TEMPLATE, files) {
        Some(text) if text.contains("allocatable.split(\",\")") => pin.value = pin.value.max(first),
        Some(text) if text.contains("allocatable.split()") => pin.value = pin.value.min(first - 1),
        _ => {}
    }
    Some(pin)
}

fn in_galaxy(root: &Path, files: &Files) -> Option<Stated<u8>> {
    let galaxy = parse(&read(root, "galaxy.yml", files)?)?;
    galaxy.text_at("name").filter(|name| *name == "kubespray")?;
    as_written(galaxy.get("version")?)
}

fn in_requirements(folder: &Path, files: &Files) -> Option<Stated<u8>> {
    REQUIREMENTS.iter().find_map(|name| {
        let all = parse(&read(folder, name, files).filter(|text| text.contains("kubespray"))?)?;
        let lists = all.entries().iter().map(|entry| &entry.value).chain([&all]);
        lists.flat_map(Value::items).find_map(|item| {
            let sources = ["name", "src", "source"].map(|key| item.text_at(key));
            let source = sources
                .into_iter()
                .chain([item.as_text()])
                .flatten()
                .find(|source| source.split(',').next().is_some_and(is_kubespray))?;
            match item.get("version") {
                Some(version) => as_written(version),
                None => stated(source.split(',').nth(1)?, source),
            }
        })
    })
}

/// A submodule that is not checked out gives its release only if it follows a branch or a tag.
fn in_submodules(folder: &Path, files: &Files) -> Option<Stated<u8>> {
    let text = read(folder, ".gitmodules", files)?;
    text.split("[submodule").find_map(|module| {
        let setting = |name| {
            let mut settings = module.lines().filter_map(|line| line.split_once('='));
            settings.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
        };
        setting("url").filter(|url| is_kubespray(url))?;
        stated(setting("branch")?, &text)
    })
}

fn is_kubespray(source: &str) -> bool {
    let source = source.trim_end_matches('/').trim_end_matches(".git");
    source.rsplit(['/', '.']).next() == Some("kubespray")
}

fn stated(version: &str, within: &Text) -> Option<Stated<u8>> {
    let value = release::parse(version.trim_matches(['"', '\'']))?;
    Some(Stated { value, span: within.part(version).span() })
}

/// YAML takes `2.20` for a number, which loses its zero.
fn as_written(version: &Value) -> Option<Stated<u8>> {
    let text = Text::verbatim(version.span.clone());
    stated(&text, &text)
}
