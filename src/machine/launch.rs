//! The arguments after `--`, with the files that they name.

use std::path::Path;

use super::disk::{Disk, File, Lookup, Wanted};
use super::root::Root;
use super::{attach, host};
use crate::files::Files;
use crate::kubelet::{Arg, Extent, Node, flag};
use crate::syntax::{FileKind, SourceFile, Text};

/// The node that `args` start, in our own environment. `config` is a file that was named beside them.
pub fn of_args(args: &[String], config: Option<Text>, files: &Files, root: Option<&Path>) -> Node {
    let line = Text::of_file(&SourceFile::new("<args>", FileKind::Given, &args.join(" ")));
    let mut start = 0;
    let words = args.iter().map(|arg| {
        let word = line.slice(start..start + arg.len());
        start += arg.len() + 1;
        Arg::Word(word)
    });
    let args: Vec<_> = words.collect();
    let anchor = args.first().map_or_else(|| line.span(), Arg::span);
    let environment = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut node = Node {
        args,
        environment: Some(environment.collect()),
        ..Node::new("<args>", anchor, Extent::Complete)
    };
    if let Some(text) = &config
        && node.flag_value(flag!("config")).is_none_or(|path| path.is_empty())
    {
        attach::add_config(&mut node, text, true);
    }
    attach::named_files(&mut node, &Named { config, files, root }, Vec::new());
    if let Some(root) = root {
        host::describe(&mut node, &Root::at(root, files));
    }
    node
}

/// The paths on our own command line.
struct Named<'a> {
    /// Stands in for `--config`.
    config: Option<Text>,
    files: &'a Files<'a>,
    root: Option<&'a Path>,
}

impl Disk for Named<'_> {
    fn look_up(&self, path: &str, wanted: Wanted) -> Lookup {
        if let (Some(text), Wanted::Config) = (&self.config, wanted) {
            return Lookup::File(File { path: path.into(), text: text.clone() });
        }
        if let Some(root) = self.root.filter(|_| path.starts_with('/')) {
            return Root::at(root, self.files).look_up(path, wanted);
        }
        let found = Root::unconfined(self.files).look_up(path, wanted);
        if matches!(found, Lookup::Absent) && wanted != Wanted::Providers {
            self.files.fail(path, "there is no such file or folder");
        }
        found
    }

    fn is_final(&self) -> bool {
        true
    }
}
