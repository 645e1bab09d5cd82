//! Imports run one way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each folder of `src` may use only those before it.
const LAYERS: &[&str] = &[
    "syntax",
    "values",
    "finding",
    "kubelet",
    "files",
    "artifacts",
    "terraform",
    "facts",
    "ansible",
    "environments",
    "machine",
    "sources",
    "rules",
    "lint",
    "analysis",
    "project",
    "fix",
    "report",
    "reference",
    "server",
    "cli",
];

fn sources(folder: &Path) -> Vec<(String, String)> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| match path.extension() {
        None => sources(&path),
        Some(ending) if ending == "rs" => {
            vec![(path.display().to_string(), std::fs::read_to_string(&path).unwrap())]
        }
        Some(_) => Vec::new(),
    };
    entries.flat_map(read).collect()
}

/// The first names after each `crate::`, those in a `crate::{..}` group included.
fn imported_layers(code: &str) -> Vec<&str> {
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').map(str::trim).collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.split(|letter| !is_name(letter)).next()).collect()
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut upward = Vec::new();
    for (index, layer) in LAYERS.iter().enumerate() {
        for (file, code) in sources(&src.join(layer)) {
            let later = imported_layers(&code)
                .into_iter()
                .filter(|used| LAYERS[index + 1..].contains(used));
            upward.extend(later.map(|used| format!("{file} uses {used}")));
        }
    }
    assert!(upward.is_empty(), "{}", upward.join("\n"));
}

#[test]
fn every_folder_is_a_layer() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for folder in
        src.read_dir().unwrap().map(|entry| entry.unwrap()).filter(|entry| entry.path().is_dir())
    {
        assert!(LAYERS.iter().any(|layer| folder.file_name() == *layer), "{folder:?}");
    }
}

/// Only `files` knows of ignore files, reach and unsaved buffers.
#[test]
fn the_model_reaches_the_disk_through_one_interface() {
    const LAYERS: [&str; 10] = [
        "syntax",
        "kubelet",
        "artifacts",
        "terraform",
        "facts",
        "ansible",
        "environments",
        "machine",
        "sources",
        "rules",
    ];
    const CALLS: [&str; 9] = [
        "std::fs",
        ".canonicalize(",
        ".exists()",
        ".is_dir(",
        ".is_file(",
        ".metadata(",
        ".read_dir(",
        ".read_link(",
        "current_dir(",
    ];
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut direct = Vec::new();
    for (file, code) in LAYERS.iter().flat_map(|layer| sources(&src.join(layer))) {
        let product = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let calls =
            CALLS.iter().filter(|call| !file.ends_with("tests.rs") && product.contains(**call));
        direct.extend(calls.map(|call| format!("{file} calls {call}")));
    }
    assert!(direct.is_empty(), "{}", direct.join("\n"));
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// The first names of the paths that follow `prefix`.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let starts = code.match_indices(prefix).filter(|(at, _)| !code[..*at].ends_with(':'));
    let paths = starts.map(|(at, _)| &code[at + prefix.len()..]).flat_map(|rest| {
        match rest.strip_prefix('{') {
            Some(group) => group.split(';').next().unwrap().split(',').collect(),
            None => vec![rest],
        }
    });
    paths.filter_map(|path| names(path).next()).collect()
}

/// For each module in a folder, the others there that it uses, also by way of what `mod.rs` passes on.
fn uses_within(folder: &Path, module: &str) -> BTreeMap<String, BTreeSet<String>> {
    let stem = |path: &Path| {
        path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned()
    };
    let mut files = sources(folder);
    files.retain(|(file, _)| !file.ends_with("tests.rs"));
    let inner = |file: &str| Path::new(file).strip_prefix(folder).unwrap().to_owned();
    let mut homes: BTreeMap<_, _> =
        files.iter().map(|(file, _)| (stem(&inner(file)), stem(&inner(file)))).collect();
    for statement in std::fs::read_to_string(folder.join("mod.rs")).unwrap().split(';') {
        let mut path = names(statement.rsplit_once("use ").map_or("", |(_, path)| path));
        if let Some(home) =
            path.next().filter(|first| homes.get(*first).is_some_and(|home| home == first))
        {
            path.for_each(|name| _ = homes.entry(name.into()).or_insert(home.into()));
        }
    }
    let mut uses: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (file, code) in files.iter().filter(|(file, _)| inner(file) != Path::new("mod.rs")) {
        let (path, code) = (inner(file), code.split("#[cfg(test)]\nmod tests {").next().unwrap());
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let used = ["super::".repeat(depth), format!("{module}::")]
            .map(|prefix| names_after(code, &prefix));
        let used = used.concat().into_iter().filter_map(|name| homes.get(name).cloned());
        uses.entry(stem(&path)).or_default().extend(used.filter(|home| *home != stem(&path)));
    }
    uses
}

#[test]
fn no_folder_has_an_import_cycle() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut cycles = Vec::new();
    for (file, _) in sources(&src).iter().filter(|(file, _)| file.ends_with("mod.rs")) {
        let folder = Path::new(file).parent().unwrap();
        let parts = folder.strip_prefix(&src).unwrap().iter().map(|part| part.to_str().unwrap());
        let module = format!("crate::{}", parts.collect::<Vec<_>>().join("::"));
        // What is left once all that uses nothing has been taken away, again and again, goes round.
        let mut uses = uses_within(folder, &module);
        while let Some(leaf) =
            uses.iter().find(|(_, used)| used.iter().all(|module| !uses.contains_key(module)))
        {
            uses.remove(&leaf.0.clone());
        }
        cycles.extend((!uses.is_empty()).then(|| format!("{module}: {uses:?}")));
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}
