//! A description is a file that speaks of settings and gives them to no node: a schema, a test,
//! generated bindings, a copy that was set aside. A name counts only where a real tool goes by it.

use std::path::Path;

use crate::artifacts::{Artifact, Format, is_vendored};
use crate::files::Files;
use crate::files::path::{base_name, ending};
use crate::syntax::Value;

/// Formats that configure no node, and editors' backups.
const ENDINGS: [&str; 8] = ["backup", "bak", "csv", "orig", "proto", "rego", "txt", "xml"];

pub(super) fn is_description(file: &Artifact, files: &Files) -> bool {
    let (place, name) = (file.name(), base_name(file.name()));
    let is_schema =
        |top: &Value| ["$schema", "swagger", "openapi"].iter().any(|key| top.get(key).is_some());
    // Go's convention, which other generators follow.
    let is_generated = || file.text.lines().take(30).any(|line| line.contains("DO NOT EDIT"));
    // As `all.yml.2025-10-10` beside `all.yml`.
    let ends = name.match_indices(['.', '~']).map(|(at, _)| place.len() - name.len() + at);
    let mut originals = ends.map(|end| &place[..end]);
    is_vendored(place)
        || file.is_test()
        || name.ends_with(".schema.json")
        || name.bytes().all(|letter| letter.is_ascii_uppercase())
        || ENDINGS.contains(&ending(name))
        || originals.any(|original| !ending(original).is_empty() && files.has(Path::new(original)))
        || file.format() == Format::Program && is_generated()
        || file.documents().iter().any(is_schema)
}
