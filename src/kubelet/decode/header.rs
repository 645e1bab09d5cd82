//! The header of a config file is its `apiVersion` and `kind`, without which the kubelet refuses
//! it.

use super::{DROP_INS_PATCH_THE_FILE, Decoder, DocumentKind};
use crate::finding::{Edit, Example, Finding, Fix, Rule, Severity, Symptom, When};
use crate::kubelet::{Notation, Unseen};
use crate::syntax::{Data, Entry, Style, Value};

pub const API_VERSION: &str = "kubelet.config.k8s.io/v1beta1";
pub const KIND: &str = "KubeletConfiguration";
const HEADER: [(&str, &str); 2] = [("apiVersion", API_VERSION), ("kind", KIND)];
/// Earlier releases had an alpha format, about which nothing is claimed.
const FIRST_WITH_THIS_HEADER: u16 = 10;

pub static BAD_HEADER: Rule = Rule {
    name: "bad-header",
    severity: Severity::Error,
    when: When::ALWAYS.logged(BAD_HEADER_LOGS),
    supersedes: &[],
    summary: "`apiVersion` or `kind` is missing or wrong",
    explanation: "The kubelet exits unless its config file says `apiVersion: kubelet.config.k8s.io/v1beta1` and \
        `kind: KubeletConfiguration`. Each drop-in needs them too. There is no `v1` of this kind.",
    failing: Example::files(&[(
        "config.yaml",
        "apiVersion: kubelet.config.k8s.io/v1\nkind: KubeletConfiguration\n",
    )]),
    passing: Example::config(""),
};

const BAD_HEADER_LOGS: &[Symptom] = &[
    Symptom::exit("Object 'Kind' is missing")
        .about("kind apiVersion")
        .means("a config file or drop-in has no `kind`")
        .help(
            "start it with `apiVersion: kubelet.config.k8s.io/v1beta1` and `kind: \
             KubeletConfiguration`",
        ),
    Symptom::exit("Object 'apiVersion' is missing")
        .about("apiVersion kind")
        .means("a config file or drop-in has no `apiVersion`")
        .help("write `apiVersion: kubelet.config.k8s.io/v1beta1`"),
    Symptom::exit("no kind \"KubeletConfiguration\" is registered for version {version}")
        .about("apiVersion")
        .means("the kubelet does not know the `apiVersion` `{version}`")
        .help("write `apiVersion: kubelet.config.k8s.io/v1beta1`"),
    Symptom::exit("no kind {kind} is registered")
        .about("kind apiVersion")
        .means("the kubelet does not know the `kind` `{kind}`")
        .help("write `kind: KubeletConfiguration`"),
    Symptom::exit("dropin file, path: {path}, {which} apiVersion/kind")
        .about("kind apiVersion")
        .means("the drop-in `{path}` lacks the right `apiVersion` and `kind`")
        .help(
            "start it with `apiVersion: kubelet.config.k8s.io/v1beta1` and `kind: \
             KubeletConfiguration`",
        ),
    Symptom::exit("config file \"{path..}\" was empty")
        .about("kind apiVersion --config")
        .means("the config file `{path}` is empty")
        .help(
            "restore it, and see whether the disk is full; on a kubeadm node, `kubeadm \
             upgrade node phase kubelet-config` writes it",
        ),
];

/// The header is found without regard to case.
pub(super) fn is_header_key(key: &str) -> bool {
    HEADER.iter().any(|(name, _)| name.eq_ignore_ascii_case(key))
}

impl Decoder<'_, '_> {
    /// False if the document is not a map, and so has no settings to read.
    pub(super) fn check_header(&mut self, tree: &Value) -> bool {
        let is_map = matches!(tree.data, Data::Map(_));
        if !is_map && (self.reader.needs_header || !tree.is_null()) {
            let message = format!(
                "the document is {}, not a map of settings, so the kubelet exits",
                tree.type_name()
            );
            let help = format!("start it with `apiVersion: {API_VERSION}` and `kind: {KIND}`");
            self.findings.push(BAD_HEADER.at(tree.span.clone(), message).field("kind").help(help));
            self.config.lacks(Unseen::Malformed, &tree.span);
        }
        if is_map && self.reader.needs_header && self.config.target.since(FIRST_WITH_THIS_HEADER) {
            let takes_any_kind = self.place == DocumentKind::DropIn
                && self.config.target.before(DROP_INS_PATCH_THE_FILE);
            self.findings.extend(fault(tree, takes_any_kind));
        }
        is_map
    }
}

fn fault(tree: &Value, takes_any_kind: bool) -> Option<Finding> {
    let entries = tree.entries();
    let given = |name: &str| entries.iter().rfind(|entry| entry.key.eq_ignore_ascii_case(name));
    let is_right = |name, wanted| match given(name).map(|entry| &entry.value) {
        Some(value) if value.is_unknown() => true,
        Some(value) if takes_any_kind => {
            value.as_text().is_some_and(|text| name != "kind" || !text.is_empty())
        }
        Some(value) => value.as_text().is_some_and(|text| text == wanted),
        None => {
            takes_any_kind && name != "kind" || entries.iter().any(|entry| entry.key.has_hole())
        }
    };
    let faulty: Vec<_> =
        HEADER.into_iter().filter(|(name, wanted)| !is_right(name, *wanted)).collect();
    let &(name, wanted) = faulty.first()?;
    let first_key = entries.first().map_or_else(|| tree.span.clone(), |entry| entry.key.span());
    let finding = match given(name) {
        Some(entry) => {
            let message = format!(
                "the kubelet does not know this `{name}`, and exits; it must be `{wanted}`"
            );
            BAD_HEADER.at(
                if entry.value.is_null() { entry.key.span() } else { entry.value.span.clone() },
                message,
            )
        }
        None => BAD_HEADER.at(
            first_key,
            format!("`{name}` is missing, so the kubelet cannot tell what the file is, and exits"),
        ),
    };
    let lines: Vec<_> = faulty.iter().map(|(name, wanted)| format!("`{name}: {wanted}`")).collect();
    let is_other_kind = given("kind")
        .and_then(|kind| kind.value.as_text())
        .is_some_and(|kind| !kind.eq_ignore_ascii_case(KIND));
    let missing: Vec<_> = HEADER.into_iter().filter(|(name, _)| given(name).is_none()).collect();
    let corrections =
        faulty.iter().filter_map(|(name, wanted)| given(name).map(|entry| correct(entry, wanted)));
    let edits = corrections.chain((!missing.is_empty()).then(|| insert(tree, &missing)));
    let fix = Fix::safe("write the header", edits).filter(|_| !is_other_kind);
    Some(finding.field(name).help(format!("write {}", lines.join(" and "))).fix(fix))
}

fn correct(entry: &Entry, wanted: &str) -> Option<Edit> {
    entry.value.as_text()?;
    Edit::replace(&entry.value.span, &Notation::of(&entry.value).string(wanted))
}

fn insert(tree: &Value, missing: &[(&str, &str)]) -> Option<Edit> {
    let key = tree.entries().first()?.key.span();
    if tree.style != Style::Block || key.start().column != 1 {
        return None;
    }
    let lines: String =
        missing.iter().map(|(name, wanted)| format!("{name}: {wanted}\n")).collect();
    Edit::replace(&key.with_range(key.range().start..key.range().start), &lines)
}
