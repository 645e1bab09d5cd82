//! The lines of `ansible.cfg` that change where variables come from.

use std::path::Path;

use crate::files::Files;
use crate::files::normalize;
use crate::syntax::Text;

/// How far above an inventory the file is looked for.
const MAX_ASCENT: usize = 3;

/// The line that merges maps, or that loads other inventories together with the one in `folder`.
pub fn adding_variables(folder: &Path, files: &Files) -> Option<Text> {
    let places = folder.ancestors().take(MAX_ASCENT + 1);
    let path =
        places.map(|place| normalize(&place.join("ansible.cfg"))).find(|path| files.has(path))?;
    let text = Text::of_file(&files.load(&path)?);
    let has_own_variables = |source: &str| {
        let source = normalize(&path.with_file_name(source.trim()));
        source != folder && files.has_folder(&source.join("group_vars"))
    };
    let adds =
        |line: &&str| match line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some(("hash_behaviour", value)) => value.starts_with("merge"),
            Some(("inventory", sources)) => {
                sources.contains(',') && sources.split(',').any(has_own_variables)
            }
            _ => false,
        };
    text.lines().find(adds).map(|line| text.part(line.trim()))
}
