//! The findings for settings that one of the linter's own limits kept from being checked.

use std::sync::Arc;

use super::description::is_description;
use super::lines;
use crate::artifacts::{Artifact, Format, UNCHECKED_SETTINGS, is_prose, unchecked};
use crate::files::Files;
use crate::finding::Finding;
use crate::kubelet::KIND;
use crate::syntax::{SourceFile, Span, Text};

/// How far into a file its header is looked for.
const HEADER_BYTES: usize = 1024;

/// For a file of a walk that is too large, which `excess` says. One that starts as a config is a
/// failure, but logs and dumps are no reason to fail a run.
pub fn too_large(file: &Arc<SourceFile>, excess: &str, files: &Files) -> Option<Finding> {
    let text = Text::of_file(file);
    let head = text.slice(0..HEADER_BYTES);
    if head.contains(KIND) {
        files.fail(&file.name, format!("cannot read it: {excess}"));
        return None;
    }
    let is_silent = is_prose(&file.place)
        || head.contains("CustomResourceDefinition")
        || is_description(&Artifact::of_text(file, head), files);
    let setting = (!is_silent).then(|| lines::settings(&text, Format::Other).next())??;
    Some(unchecked(setting.name.span(), excess).help("split the file"))
}

/// For a named file whose project has too many others to read.
pub fn alone(file: &Arc<SourceFile>, limit: usize) -> Finding {
    let message = format!(
        "settings in other folders than this one and those above it are not checked: the project \
         has more than the limit of {limit} files"
    );
    let help = "put a `.kubelet-lint.yaml` at the top of the folder that holds the cluster's files";
    UNCHECKED_SETTINGS.at(Span::new(file, 0..0), message).help(help)
}
