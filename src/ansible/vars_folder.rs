//! A vars folder is a `group_vars` or `host_vars` folder, from which Ansible loads variables by the
//! name of a group or a host.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Variables;
use crate::files::Files;
use crate::files::normalize;
use crate::syntax::SourceFile;
use crate::{parallel, sort};

const GROUP_VARS: &str = "group_vars";
const HOST_VARS: &str = "host_vars";

/// In the order that Ansible tries them after the bare name. It reads only the first that exists.
const ENDINGS: [&str; 3] = [".yml", ".yaml", ".json"];

/// The SOPS plugin reads `all.sops.yml` after the group's other variables.
const SOPS: &str = ".sops";

/// The folder whose `group_vars` or `host_vars` a path is in.
pub fn folder_around(path: &Path) -> Option<PathBuf> {
    let vars =
        path.ancestors().find(|path| path.ends_with(GROUP_VARS) || path.ends_with(HOST_VARS));
    vars?.parent().map(normalize)
}

#[derive(Default)]
pub struct VarsFolder {
    pub groups: BTreeMap<String, Variables>,
    pub hosts: BTreeMap<String, Variables>,
    /// Files that Ansible never opens, each with the name that it finds first.
    pub shadowed: Vec<(Variables, String)>,
    pub files: Vec<Arc<SourceFile>>,
}

impl VarsFolder {
    pub fn read(folder: &Path, files: &Files) -> Self {
        let mut vars = Self::default();
        vars.groups = vars.read_owners(&normalize(&folder.join(GROUP_VARS)), files);
        vars.hosts = vars.read_owners(&normalize(&folder.join(HOST_VARS)), files);
        vars
    }

    fn read_owners(&mut self, folder: &Path, files: &Files) -> BTreeMap<String, Variables> {
        let listed = files.through_links(folder);
        let read = |(inner, real): &(PathBuf, Option<PathBuf>)| {
            let owner = owner(inner)?;
            let file = real.as_deref().and_then(|path| files.load(path));
            let variables = file.as_ref().map_or_else(Variables::hidden, Variables::of_file);
            Some((owner, variables, file))
        };
        let mut read: Vec<_> = parallel::map(&listed, read).into_iter().flatten().collect();
        sort::by_key(&mut read, |((_, ending), ..)| {
            ENDINGS.iter().position(|known| known == ending)
        });
        let mut owners: BTreeMap<String, (&str, Variables)> = BTreeMap::new();
        for ((name, ending), variables, file) in read {
            self.files.extend(file);
            match owners.get_mut(&name) {
                None => drop(owners.insert(name, (ending, variables))),
                Some((first, earlier)) if *first == ending => earlier.append(variables),
                Some((first, _)) => self.shadowed.push((variables, format!("{name}{first}"))),
            }
        }
        let (by_name, mut owners) = (owners, BTreeMap::<String, Variables>::new());
        for (name, (_, variables)) in by_name {
            owners.entry(name.trim_end_matches(SOPS).into()).or_default().append(variables);
        }
        if listed.iter().any(|(inner, _)| inner.as_os_str().is_empty()) {
            // The folder itself is a link that leads out of reach.
            owners.insert("all".into(), Variables::hidden());
        }
        owners
    }
}

/// The group or host that a file inside `group_vars` or `host_vars` is for, and the ending after its name.
fn owner(inner: &Path) -> Option<(String, &'static str)> {
    let parts: Vec<_> = inner.iter().map(|part| part.to_str()).collect::<Option<_>>()?;
    let ending_of = |name: &str| ENDINGS.into_iter().find(|ending| name.ends_with(ending));
    if parts.iter().any(|part| part.starts_with('.') || part.ends_with('~')) {
        return None;
    }
    match parts.as_slice() {
        [] => None,
        [file] => {
            // Ansible takes `a.YML` for the file of a host of that whole name, which none has.
            if ending_of(file) != ending_of(&file.to_ascii_lowercase()) {
                return None;
            }
            let ending = ending_of(file).unwrap_or_default();
            Some((file.strip_suffix(ending)?.into(), ending))
        }
        [name, folders @ .., file] => (!folders.iter().any(|folder| folder.contains('.'))
            && (!file.contains('.') || ending_of(file).is_some()))
        .then(|| ((*name).into(), "")),
    }
}
