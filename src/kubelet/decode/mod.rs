//! A document's tree into typed changes, as Go's JSON decoder fills in a KubeletConfiguration.

mod header;
mod keys;
mod mismatch;
mod records;
mod value;

pub use header::{API_VERSION, BAD_HEADER, KIND};
pub use keys::{
    DUPLICATE_KEY, FIELD_NOT_IN_RELEASE, MISPLACED_FIELD, UNKNOWN_FIELD, WRONG_CASE_FIELD,
    duplicate_keys,
};
pub use mismatch::{BAD_DURATION, WRONG_TYPE};

use super::catalog::{Field, Type};
use super::config::DROP_INS_PATCH_THE_FILE;
use super::{Body, Config, Document, Layer, Notation, Origin, Reader, Setting, Typed, Unseen};
use crate::finding::Finding;
use crate::syntax::{Data, Entry, Style, Text, Value};

pub(super) use keys::is_within;
pub(super) use mismatch::bad_duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DocumentKind {
    ConfigFile,
    DropIn,
}

pub(super) enum Change {
    /// With the keys of a map that were set to null.
    Set(Box<Setting>, Vec<Text>),
    /// The field or section was set to null.
    Clear,
}

/// What a document says.
#[derive(Default)]
pub(super) struct Decoded {
    pub changes: Vec<(Field, Change)>,
    /// Values that do not fit their field. Each has left its field unknown.
    pub misfits: Vec<Finding>,
}

struct Decoder<'a, 'node> {
    config: &'a mut Config<'node>,
    reader: Reader,
    place: DocumentKind,
    decoded: Decoded,
    findings: &'a mut Vec<Finding>,
}

pub(super) fn document(
    document: &Document,
    place: DocumentKind,
    config: &mut Config,
    findings: &mut Vec<Finding>,
) -> Decoded {
    let mut decoder =
        Decoder { config, reader: document.reader, place, decoded: Decoded::default(), findings };
    match &document.body {
        Body::Tree(tree) => decoder.tree(tree),
        Body::Assignments(assignments) => {
            for assignment in assignments {
                let origin = Origin {
                    alias: Some(assignment.key.clone()),
                    specificity: assignment.specificity,
                    ..decoder.origin(assignment.field, &assignment.key, &assignment.value)
                };
                if assignment.field.exists(decoder.config.target.version) {
                    decoder.field(assignment.field, &assignment.value, origin);
                } else {
                    decoder.not_in_release(assignment.field, &assignment.key);
                }
            }
        }
    }
    decoder.decoded
}

impl Decoder<'_, '_> {
    fn tree(&mut self, tree: &Value) {
        if tree.is_unknown() {
            self.config.lacks(Unseen::Settings, &tree.span);
        } else if self.check_header(tree) {
            self.section(None, tree);
        }
    }

    fn section(&mut self, section: Option<Field>, map: &Value) {
        for entry in self.winning_entries(map, section) {
            if entry.key.has_hole() {
                self.config.lacks(Unseen::Settings, &entry.key.span());
                // It may replace any value. The user's own are still worth judging; an installer's are not.
                for earlier in self.config.settings.iter_mut().filter(|_| section.is_none()) {
                    earlier.take_if(|setting| !setting.origin.is_users());
                }
            } else if section.is_some() || !header::is_header_key(&entry.key) {
                self.entry(section, entry);
            }
        }
    }

    fn entry(&mut self, section: Option<Field>, entry: &Entry) {
        let exact = keys::child(section, &entry.key)
            .filter(|field| field.exists(self.config.target.version));
        match exact.or_else(|| self.in_other_case(section, &entry.key)) {
            Some(field) => {
                self.field(field, &entry.value, self.origin(field, &entry.key, &entry.value))
            }
            None => self.unknown_key(section, entry),
        }
    }

    /// The field that a key in the wrong case sets all the same.
    fn in_other_case(&self, section: Option<Field>, key: &str) -> Option<Field> {
        let target = self.config.target;
        let mut siblings = keys::children(section).filter(|field| field.exists(target.version));
        let field = siblings.find(|field| field.name().eq_ignore_ascii_case(key))?;
        // Merged drop-ins are decoded without regard to case, with keys in byte order, so the greater key wins.
        let is_shadowed = target.since(DROP_INS_PATCH_THE_FILE)
            && key < field.name()
            && self.config.setting(field).is_some_and(|below| {
                !below.value.is_zero() && !matches!(below.value, Typed::Section | Typed::Map(_))
                    || matches!(below.value, Typed::Bool(_) | Typed::Duration(_))
                        && self.is_always_printed(field)
            });
        (self.reader.ignores_case || self.place == DocumentKind::DropIn && !is_shadowed)
            .then_some(field)
    }

    fn is_always_printed(&self, field: Field) -> bool {
        let (spec, version) = (field.spec(), self.config.target.version);
        spec.keeps_zero(version) || spec.type_in(version) == Type::Duration
    }

    fn origin(&self, field: Field, key: &Text, value: &Value) -> Origin {
        let key = key.span();
        let layer = match self.place {
            _ if !key.is_users() && !value.span.is_users() => Layer::Installer,
            DocumentKind::ConfigFile => Layer::Config,
            DocumentKind::DropIn => Layer::DropIn,
        };
        let notation = Notation::of(value);
        Origin {
            layer,
            field: Some(field),
            flag: None,
            alias: None,
            key,
            value: value.span.clone(),
            notation,
            specificity: 0,
        }
    }

    fn field(&mut self, field: Field, value: &Value, origin: Origin) {
        let (spec, version) = (field.spec(), self.config.target.version);
        let kind = spec.type_in(version);
        // A duration decodes itself, and so sees a null unless the field is a pointer.
        let sees_null =
            kind == Type::Duration && !spec.keeps_zero(version) && self.is_decoded_directly();
        if value.is_null() && !sees_null {
            return self.decoded.changes.push((field, Change::Clear));
        }
        if kind == Type::Section && matches!(value.data, Data::Map(_)) {
            self.set(field, Typed::Section, origin, Vec::new());
            return self.section(Some(field), value);
        }
        let mut removed_keys = Vec::new();
        let typed = self.typed(kind, value, &origin, &mut removed_keys);
        if kind == Type::Section {
            for inner in Field::ALL.iter().filter(|inner| keys::is_within(**inner, field)) {
                self.set(
                    *inner,
                    Typed::Unknown,
                    Origin { field: Some(*inner), ..origin.clone() },
                    Vec::new(),
                );
            }
        } else {
            self.set(field, typed, origin, removed_keys);
        }
    }

    /// Whether the kubelet decodes this very text. In a patch, a null deletes instead.
    fn is_decoded_directly(&self) -> bool {
        self.place == DocumentKind::ConfigFile
            && self.reader.needs_header
            && self.config.node.installer.is_none()
    }

    fn set(&mut self, field: Field, value: Typed, origin: Origin, removed_keys: Vec<Text>) {
        self.decoded
            .changes
            .push((field, Change::Set(Box::new(Setting { value, origin }), removed_keys)));
    }

    /// The entries of a map that take effect. Repeated keys are reported.
    fn winning_entries<'v>(&mut self, map: &'v Value, owner: Option<Field>) -> Vec<&'v Entry> {
        let entries = map.entries();
        let repeats = keys::repeats(entries);
        if repeats.is_empty() {
            return entries.iter().collect();
        }
        let mut is_lost = vec![false; entries.len()];
        for (earlier, later) in repeats {
            self.repeated_key(&entries[earlier], &entries[later], owner);
            // JSON is decoded key by key, so both values count. YAML has lost the first by then.
            is_lost[earlier] = map.style != Style::Json || !self.is_decoded_directly();
        }
        entries
            .iter()
            .zip(is_lost)
            .filter(|(_, is_lost)| !is_lost)
            .map(|(entry, _)| entry)
            .collect()
    }
}
