//! What tells Ansible's files before they are parsed: the folders that it goes by, and how they start.

use std::path::Path;

use crate::files::Files;
use crate::files::path::{ancestors, base_name, ending, is_in_any, parent};

/// Those of a role.
const PARTS: [&str; 7] = ["defaults", "files", "handlers", "meta", "tasks", "templates", "vars"];

const VARIABLE_FOLDERS: [&str; 5] = ["defaults", "group_vars", "host_vars", "tasks", "vars"];

/// Whether Ansible looks for variables where a file is. A playbook or an inventory may be anywhere.
pub fn may_define_variables(place: &str) -> bool {
    matches!(ending(place), "" | "json" | "yaml" | "yml") && is_in_any(place, &VARIABLE_FOLDERS)
}

/// The folder of the role that a file would be a part of.
pub fn role_around(place: &str) -> Option<&str> {
    let parts = ancestors(place).filter(|folder| PARTS.contains(&base_name(folder)));
    // A role may have a folder `templates/files`, and be kept under one called `files`.
    let (in_roles, others): (Vec<_>, Vec<_>) =
        parts.map(parent).partition(|role| base_name(parent(role)) == "roles");
    in_roles.first().or(others.last()).copied()
}

/// Whether a playbook or an inventory is one that Molecule tries a role with, or lies in the `tests`
/// of a role or a collection.
pub fn is_for_tests(place: &str, files: &Files) -> bool {
    let is_tested =
        |folder: &str| is_role(folder, files) || files.has(&Path::new(folder).join("galaxy.yml"));
    let top = files.top_of(place);
    ancestors(place).take_while(|folder| *folder != top).any(|folder| match base_name(folder) {
        "molecule" => true,
        "tests" => is_tested(parent(folder)),
        _ => false,
    })
}

/// Whether a folder has a file that Ansible starts a role from, or lies where it looks for roles
/// and is no chart.
pub fn is_role(folder: &str, files: &Files) -> bool {
    let inside = |path: &str| Path::new(folder).join(path);
    let has_main = |part: &&str| {
        let main = |ending| files.has(&inside(&format!("{part}/main{ending}")));
        [".yml", ".yaml", ""].into_iter().any(main)
            || !files.under(&inside(&format!("{part}/main"))).is_empty()
    };
    base_name(parent(folder)) == "roles" && !files.has(&inside("Chart.yaml"))
        || ["tasks", "defaults"].iter().any(has_main)
}

/// The cheap test for a playbook or an inventory: it starts as one, and has the key or the section.
pub fn may_have_hosts(text: &[u8]) -> bool {
    let is_content = |line: &&[u8]| {
        !line.trim_ascii().is_empty() && !b"#;".contains(&line[0]) && !line.starts_with(b"---")
    };
    let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    let mut lines = text.split(|byte| *byte == b'\n').filter(is_content);
    match lines.next().map(<[u8]>::trim_ascii) {
        Some([b'-', ..]) => has("hosts:") || has("import_playbook:"),
        Some([.., b':'] | [b'{', ..]) => {
            ["hosts:", "children:", "\"hosts\""].into_iter().any(has) && !has("\nkind:")
        }
        Some([b'[', ..]) => true,
        Some(first) => !first.contains(&b':') && !first.starts_with(b"#!") && has("\n["),
        None => false,
    }
}

/// Whether a file has an ending that a playbook or an inventory may have.
pub fn may_be_data(place: &str) -> bool {
    matches!(ending(place), "" | "hosts" | "ini" | "inv" | "json" | "yaml" | "yml")
}
