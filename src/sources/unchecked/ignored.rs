//! Settings that would have been checked, had a `.gitignore` not left their files out.

use std::path::PathBuf;

use super::description::is_description;
use super::lines;
use crate::artifacts::{Artifact, Format, is_vendored, unchecked};
use crate::files::path::ending;
use crate::files::{Files, display_name};
use crate::finding::Finding;
use crate::parallel;
use crate::syntax::{Span, Text};

/// Most of what is ignored is built or downloaded, and not worth reading.
const ENDINGS: [&str; 9] =
    ["conf", "env", "json", "service", "sh", "tfvars", "toml", "yaml", "yml"];

/// One finding for each ignored inventory, and for each file that git may well track.
pub fn ignored(files: &Files) -> Vec<Finding> {
    let in_inventory = |places: &Vec<PathBuf>| {
        let variable =
            |place: &PathBuf| first_variable(&Text::of_file(&files.try_load(place).ok()?));
        let finding = unchecked(places.iter().find_map(variable)?, "git ignores this inventory");
        Some(finding.help("name its folder on the command line, or track it with `git add -f`"))
    };
    let in_file = |place: &PathBuf| {
        let name = display_name(place);
        let is_likely = ENDINGS.contains(&ending(&name)) && !is_vendored(&name);
        let file = Artifact::of_file(&is_likely.then(|| files.try_load(place))?.ok()?);
        let has_marker = lines::MARKERS.iter().any(|marker| file.text.contains(marker));
        let place = has_marker
            .then(|| first_setting(&file.text))?
            .filter(|_| !is_description(&file, files))?;
        let reason =
            "a `.gitignore` matches this file, and there is no `.git` to say if it is tracked";
        Some(unchecked(place, reason).help("name it on the command line"))
    };
    let inventories = files.ignored_inventories().iter().filter_map(in_inventory);
    inventories.chain(parallel::filter_map(files.maybe_tracked(), in_file)).collect()
}

fn first_variable(text: &Text) -> Option<Span> {
    let is_setting = |line: &&str| {
        ["kubelet_", "kube_version", "kube_reserved"].iter().any(|start| line.starts_with(start))
    };
    let name = text.lines().find(is_setting).and_then(|line| line.split(':').next());
    name.map(|name| text.part(name).span()).or_else(|| first_setting(text))
}

fn first_setting(text: &Text) -> Option<Span> {
    Some(lines::settings(text, Format::Data).next()?.name.span())
}
