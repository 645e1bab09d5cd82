//! Files that are not worth naming.

use crate::artifacts::{Artifact, Format};
use crate::files::path::{base_name, is_in_any};

/// Schemas, tests, changelogs and policies speak of settings, but give them to no node.
pub(super) fn is_description(file: &Artifact) -> bool {
    const FOLDERS: [&str; 13] = [
        "__tests__",
        "changelog",
        "crds",
        "dashboards",
        "doc",
        "docs",
        "e2e",
        "molecule",
        "spec",
        "test",
        "testdata",
        "tests",
        "website",
    ];
    let name = base_name(file.name()).to_ascii_lowercase();
    let head = &file.text[..file.text.floor_char_boundary(4096)];
    is_in_any(file.name(), &FOLDERS)
        || ["changelog", "metadata.", "readme", "zz_generated"]
            .iter()
            .any(|it| name.starts_with(it))
        || file.format() == Format::Program && ["test", "spec."].iter().any(|it| name.contains(it))
        || ["schema", ".d.ts", ".tftest.", ".bak", ".backup", ".orig"]
            .iter()
            .any(|it| name.contains(it))
        || [".txt", ".csv", ".rego", ".proto", ".xml"].iter().any(|it| name.ends_with(it))
        || ["\"$schema\"", "\nkind: CustomResourceDefinition", "Code generated", "\"swagger\""]
            .iter()
            .any(|it| head.contains(it))
}
