//! Whether a module's text may read a file that has a marker, such as a template of user data.

use foldhash::HashSet;

use crate::files::path::{ancestors, base_name, parent};

/// How many folders below a module's own a file whose name is worked out may lie.
const REACH: usize = 4;

/// The files with a marker that are not Terraform's own.
pub struct DataFiles {
    names: HashSet<String>,
    /// Those that have such a file in or below them.
    folders: HashSet<String>,
}

impl DataFiles {
    pub fn of<'a>(places: impl Iterator<Item = &'a str> + Clone) -> Self {
        let folders: HashSet<_> =
            places.clone().flat_map(|place| ancestors(place).take(REACH)).collect();
        Self {
            names: places.map(|place| base_name(place).into()).collect(),
            folders: folders.into_iter().map(String::from).collect(),
        }
    }

    /// It names one, or it has one below it and reads a file whose name it works out.
    pub fn may_be_read_by_file(&self, place: &str, text: &str) -> bool {
        paths(text).next().is_some()
            && (self.is_named_in(text)
                || self.folders.contains(parent(place)) && paths(text).any(is_computed))
    }

    /// An expression may also hand the name on to one that reads the file.
    pub fn may_be_read_for(&self, expression: &str) -> bool {
        !self.names.is_empty()
            && (self.is_named_in(expression) || paths(expression).any(is_computed))
    }

    fn is_named_in(&self, text: &str) -> bool {
        text.split(['/', '"']).any(|word| self.names.contains(word))
    }
}

/// The text from the first argument of each call that reads a file.
fn paths(text: &str) -> impl Iterator<Item = &str> {
    let calls = memchr::memchr_iter(b'(', text.as_bytes()).map(|at| text.split_at(at));
    let reads = calls.filter(|(name, _)| name.ends_with("file") || name.ends_with("filebase64"));
    reads.map(|(_, arguments)| arguments[1..].trim_start())
}

fn is_computed(argument: &str) -> bool {
    let path = argument.strip_prefix('"').and_then(|rest| rest.split('"').next());
    path.is_none_or(|path| path.trim_start_matches("${path.").contains("${"))
}
