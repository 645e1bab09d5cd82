//! A module is the Terraform files of one folder. They share their variables and locals.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::{HashMap, HashSet};

use super::folder::{Folder, as_path};
use super::reads::DataFiles;
use crate::artifacts::Artifacts;
use crate::files::path::base_name;
use crate::files::{Files, display_name, lock};
use crate::syntax::hcl::{self, Attribute, Block, Body, Expression, Form, Step};
use crate::syntax::{FileId, SourceFile, SyntaxError, Text};

/// Packer's files have variables and locals of the same form.
const ENDINGS: [&str; 5] = [".tf", ".tofu", ".tf.json", ".tofu.json", ".pkr.hcl"];

pub fn is_module_file(place: &str) -> bool {
    stem(place).is_some()
}

fn stem(place: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| place.strip_suffix(ending))
}

/// The modules and templates of a project. Each is parsed when it is first asked for.
pub struct Modules<'a> {
    pub files: &'a Files<'a>,
    pub(super) artifacts: &'a Artifacts<'a>,
    data_files: OnceLock<DataFiles>,
    modules: Mutex<HashMap<String, Option<Arc<Module>>>>,
    templates: Mutex<HashMap<FileId, Option<Arc<Expression>>>>,
}

#[derive(Default)]
pub struct Module {
    /// Empty at the project's top.
    pub folder: String,
    /// Those that parse.
    pub files: Vec<ModuleFile>,
    /// Why the others do not.
    pub errors: Vec<SyntaxError>,
    /// By address: `var.name`, `module.name`, `output.name`, `type.name` or `data.type.name`.
    blocks: HashMap<String, Arc<Block>>,
    locals: HashMap<String, Attribute>,
    /// The addresses that some expression refers to, outputs and checks aside.
    referenced: HashSet<String>,
}

pub struct ModuleFile {
    pub source: Arc<SourceFile>,
    /// With what any override file changes in them.
    pub blocks: Vec<Arc<Block>>,
}

impl<'a> Modules<'a> {
    pub fn new(files: &'a Files, artifacts: &'a Artifacts) -> Self {
        let (data_files, modules, templates) = Default::default();
        Self { files, artifacts, data_files, modules, templates }
    }

    pub fn data_files(&self) -> &DataFiles {
        self.data_files.get_or_init(|| {
            let marked =
                self.artifacts.marked().iter().map(|artifact| artifact.file().place.as_str());
            DataFiles::of(
                marked.filter(|place| !is_module_file(place) && !place.contains(".tfvars")),
            )
        })
    }

    /// `None` if the folder has no Terraform file.
    pub fn get(&self, folder: &str) -> Option<Arc<Module>> {
        if let Some(known) = lock(&self.modules).get(folder) {
            return known.clone();
        }
        let module = self.load(folder).map(Arc::new);
        lock(&self.modules).entry(folder.into()).or_insert(module).clone()
    }

    fn load(&self, folder: &str) -> Option<Module> {
        let mut places = self.places_in(folder, is_module_file);
        // OpenTofu reads `a.tofu` in place of `a.tf`.
        let of_tofu: HashSet<_> = places
            .iter()
            .filter_map(|place| place.strip_suffix(".tofu").map(String::from))
            .collect();
        places
            .retain(|place| !place.strip_suffix(".tf").is_some_and(|stem| of_tofu.contains(stem)));
        let mut module = Module { folder: folder.into(), ..Module::default() };
        let mut overrides = Vec::new();
        for place in &places {
            let Some(source) = self.file(place) else { continue };
            let is_override = stem(base_name(place))
                .is_some_and(|stem| stem == "override" || stem.ends_with("_override"));
            let mut blocks = match self.body(&source, hcl::json::module) {
                Ok(body) => body.blocks,
                Err(error) => {
                    module.errors.push(error);
                    continue;
                }
            };
            if is_override {
                overrides.append(&mut blocks);
            }
            module.files.push(ModuleFile { source, blocks });
        }
        module.index(&overrides);
        (!places.is_empty()).then_some(module)
    }

    /// The files right in a folder that have such a name, links among them, in order.
    pub fn places_in(&self, folder: &str, is_wanted: fn(&str) -> bool) -> Vec<String> {
        let listed = self.files.beside(as_path(folder)).map(|place| display_name(place));
        let names = self.files.list(as_path(folder)).into_iter().flatten();
        let on_disk = names.filter_map(|(name, _)| Folder(folder).place_of(&name));
        let mut places: Vec<_> = listed.chain(on_disk).filter(|place| is_wanted(place)).collect();
        places.sort_unstable();
        places.dedup();
        places.retain(|place| self.listed(place).is_some());
        places
    }

    /// The file at a place, or the one that a link there leads to, if the walk found it.
    pub fn file(&self, place: &str) -> Option<Arc<SourceFile>> {
        self.files.load(&self.listed(place)?)
    }

    fn listed(&self, place: &str) -> Option<std::path::PathBuf> {
        let place = as_path(place);
        let real = if self.files.has(place) { place.into() } else { self.files.follow(place)? };
        self.files.has(&real).then_some(real)
    }

    /// `of_json` reads a file in HCL's JSON syntax.
    pub(super) fn body(
        &self,
        file: &Arc<SourceFile>,
        of_json: fn(&crate::syntax::Value) -> Body,
    ) -> Result<Body, SyntaxError> {
        match file.place.ends_with(".json") {
            true => crate::syntax::json::parse(&Text::of_file(file)).map(|tree| of_json(&tree)),
            false => self.artifacts.of(file).hcl().clone(),
        }
    }

    /// `None` if the text does not parse.
    pub(super) fn template(
        &self,
        text: &Text,
        file: Option<&SourceFile>,
    ) -> Option<Arc<Expression>> {
        let parse = || hcl::template(text).ok().map(Arc::new);
        let Some(file) = file else { return parse() };
        if let Some(known) = lock(&self.templates).get(&file.id) {
            return known.clone();
        }
        let parsed = parse();
        lock(&self.templates).entry(file.id).or_insert(parsed).clone()
    }

    /// The module of this project that a `module` block calls.
    pub fn called_by(&self, caller: &Module, call: &Block) -> Option<Arc<Module>> {
        self.get(&self.folder_called_by(caller, call)?)
    }

    /// As [`Self::called_by`], without parsing it.
    pub fn folder_called_by(&self, caller: &Module, call: &Block) -> Option<String> {
        self.folder_at(&caller.folder, call.body.get("source")?.literal_text()?)
    }

    /// The folder with Terraform files that a `source` leads to from another.
    pub fn folder_at(&self, from: &str, source: &str) -> Option<String> {
        let is_local = matches!(source.split('/').next(), Some("." | ".."));
        let folder = Folder(from).place_of(source).filter(|_| is_local)?;
        let has_files = |folder: &String| {
            self.files.beside(as_path(folder)).any(|place| is_module_file(&display_name(place)))
        };
        let linked = || Some(display_name(&self.files.follow(as_path(&folder))?));
        Some(folder.clone()).filter(has_files).or_else(|| linked().filter(has_files))
    }
}

/// `None` for a block that nothing can refer to.
pub(super) fn address(block: &Block) -> Option<String> {
    Some(match (block.kind.as_str(), &block.labels[..]) {
        ("variable", [name]) => format!("var.{name}"),
        (kind @ ("module" | "output" | "local"), [name]) => format!("{kind}.{name}"),
        ("resource", [kind, name]) => format!("{kind}.{name}"),
        ("data", [kind, name]) => format!("data.{kind}.{name}"),
        _ => return None,
    })
}

/// The address that a reference starts with, and how many of its steps that takes.
pub(super) fn address_in(root: &str, steps: &[Step]) -> Option<(String, usize)> {
    let name = steps.first()?.name()?;
    Some(match root {
        "data" => (format!("data.{name}.{}", steps.get(1)?.name()?), 2),
        _ => (format!("{root}.{name}"), 1),
    })
}

impl Module {
    fn index(&mut self, overrides: &[Arc<Block>]) {
        let mut changes: HashMap<_, Vec<_>> = HashMap::default();
        overrides.iter().for_each(|block| changes.entry(address(block)).or_default().push(block));
        for block in self.files.iter_mut().flat_map(|file| &mut file.blocks) {
            let Some(address) = address(block).map(Some) else { continue };
            for change in changes.get(&address).into_iter().flatten() {
                override_body(&mut Arc::make_mut(block).body, &change.body);
            }
            self.blocks.extend(address.map(|address| (address, block.clone())));
        }
        let all = self.files.iter().flat_map(|file| &file.blocks).chain(overrides);
        for block in all {
            if block.kind == "locals" {
                let locals = block.body.attributes.iter();
                self.locals.extend(locals.map(|local| (local.name.to_string(), local.clone())));
            }
            if !matches!(block.kind.as_str(), "variable" | "output" | "check") {
                block.body.walk(&mut |expression| {
                    if let Form::Reference(root, steps) = &expression.form {
                        self.referenced.extend(address_in(root, steps).map(|(address, _)| address));
                    }
                });
            }
        }
    }

    pub fn block(&self, address: &str) -> Option<&Arc<Block>> {
        self.blocks.get(address)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Block>> {
        self.files.iter().flat_map(|file| &file.blocks).filter(move |block| block.kind == kind)
    }

    /// The output of that name, or all of them.
    pub(super) fn outputs(&self, wanted: Option<&str>) -> impl Iterator<Item = &Arc<Block>> {
        let named = wanted.and_then(|name| self.block(&format!("output.{name}")));
        named
            .into_iter()
            .chain(wanted.is_none().then(|| self.blocks_of("output")).into_iter().flatten())
    }

    pub fn variable(&self, name: &str) -> Option<&Arc<Block>> {
        self.block(&format!("var.{name}"))
    }

    pub(super) fn local(&self, name: &str) -> Option<&Expression> {
        let of_packer = || self.block(&format!("local.{name}"))?.body.get("expression");
        self.locals.get(name).map(|local| &*local.value).or_else(of_packer)
    }

    /// Whether a resource, a module call or a local refers to this address.
    pub fn uses(&self, address: &str) -> bool {
        self.referenced.contains(address)
    }
}

/// An attribute replaces the one of its name, and a nested block all of its type.
fn override_body(body: &mut Body, change: &Body) {
    let made = |block: &Block| {
        block.labels.first().filter(|_| block.kind == "dynamic").unwrap_or(&block.kind).to_string()
    };
    let replaced: HashSet<_> = change.blocks.iter().map(|block| made(block)).collect();
    body.attributes.retain(|attribute| change.attribute(&attribute.name).is_none());
    body.attributes.extend_from_slice(&change.attributes);
    body.blocks.retain(|block| !replaced.contains(&made(block)));
    body.blocks.extend_from_slice(&change.blocks);
}
