//! The kubelet's folder as a storage or device driver is told of it, in the values of the driver's
//! chart or in the manifest of its registrar.

use memchr::memmem;

use crate::artifacts::{Artifact, Query, Selected, Selector};
use crate::kubelet::Stated;
use crate::syntax::{Text, Value};

/// As the charts of Longhorn, the CSI drivers, Rook and democratic-csi call it.
const KEYS: [&str; 5] =
    ["kubeletRootDir", "kubeletDir", "kubeletPath", "kubeletDirPath", "kubeletHostPath"];

/// The option of `node-driver-registrar`, whose value is a socket in the folder's `plugins`.
const OPTION: &str = "--kubelet-registration-path=";

pub(super) fn may_be_in(text: &[u8]) -> bool {
    let names = KEYS.iter().copied().chain([&OPTION[2..]]);
    let has_key = |at: usize| names.clone().any(|name| text[at..].starts_with(name.as_bytes()));
    memmem::find_iter(text, "kubelet").any(has_key)
}

pub(super) fn folders(file: &Artifact) -> Vec<Stated<String>> {
    let selectors = [Selector::KeyWith("kubelet"), Selector::Option(OPTION)];
    let is_worth_opening = |inner: &Artifact| may_be_in(inner.text.as_bytes());
    let found = Query { selectors: &selectors, is_worth_opening: &is_worth_opening }.in_file(file);
    let values = || found.iter().filter_map(Selected::value);
    let named = values().flat_map(|map| KEYS.iter().filter_map(|key| map.text_at(key).cloned()));
    let of_socket =
        |word: &Text| Some(word.part(word.strip_prefix(OPTION)?.split_once("/plugins/")?.0));
    let words = values().flat_map(Value::items).filter_map(Value::as_text);
    // `kubeletPath` may name the program too.
    named
        .chain(words.filter_map(of_socket))
        .filter(|path| path.starts_with('/') && !path.has_hole() && !path.contains("bin/"))
        .map(|path| Stated { value: path.trim_end_matches('/').to_owned(), span: path.span() })
        .collect()
}
