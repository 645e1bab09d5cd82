//! A CustomResourceDefinition names the kubelet's fields and sets none, so nothing in one is read.
//! Such files are the largest in most repositories.

use std::borrow::Cow;

use memchr::memmem;

use crate::files::path::ending;
use crate::syntax::Value;

const KIND_LINE: &str = "\nkind: CustomResourceDefinition";

pub fn is_schema(object: &Value) -> bool {
    let kind = object.get("kind").and_then(Value::as_text);
    kind.is_some_and(|kind| KIND_LINE.strip_prefix("\nkind: ") == Some(kind))
}

/// The text of a file, less the documents that are schemas.
pub fn without_schemas<'a>(place: &str, text: &'a [u8]) -> Cow<'a, [u8]> {
    let has_schema = |text: &[u8]| memmem::find(text, KIND_LINE.as_bytes()).is_some();
    if !matches!(ending(place), "yaml" | "yml") || !has_schema(text) {
        return Cow::Borrowed(text);
    }
    let mut start = 0;
    let ends = memmem::find_iter(text, b"\n---").chain([text.len()]);
    let documents = ends.map(|end| &text[std::mem::replace(&mut start, end)..end]);
    Cow::Owned(Vec::from_iter(documents.filter(|document| !has_schema(document))).concat())
}
