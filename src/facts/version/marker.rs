//! The cheap test that spares the parse of a file with no version. It only ever says "maybe": what a
//! file states is read from its tree.

use std::cell::LazyCell;

use memchr::memmem;

use super::mentions::{CLUSTERS, OPENSHIFT_GROUP};
use super::names::{BARE_KEYS, by_prefix, by_suffix, last_name, names_version, numbers};
use crate::files::path::{deployed_name, ending};

/// How far before a number its key is looked for.
const LONGEST_LINE: usize = 400;
const MAX_LINES_UP: usize = 500;

/// For an expression, whose number may also come from elsewhere.
pub fn may_hold_version(text: &str) -> bool {
    text.contains("ersion") || numbers(text.as_bytes()).next().is_some()
}

pub(in crate::facts) fn may_mention(place: &str, text: &[u8]) -> bool {
    let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
    let has_cluster = LazyCell::new(|| CLUSTERS.iter().any(|(kind, _)| has(kind)));
    // In these a variable may carry the number to its use, or have its name on another line.
    let ending = ending(deployed_name(place));
    if matches!(ending, "sh" | "tf" | "tofu" | "hcl" | "tfvars") || text.starts_with(b"#!") {
        return numbers(text).next().is_some();
    }
    has(OPENSHIFT_GROUP) && has("ClusterVersion")
        || numbers(text).any(|number| {
            let window = number.start.saturating_sub(LONGEST_LINE);
            let newline = memchr::memrchr(b'\n', &text[window..number.start]);
            let start = newline.map_or(window, |at| window + at + 1);
            let before = String::from_utf8_lossy(&text[start..number.start]);
            let is_named_above = || {
                *has_cluster
                    || parent_key(&text[..start], &before).is_some_and(|parent| {
                        names_version(parent) || names_version(&format!("{parent}version"))
                    })
            };
            let mut keys = before.split(['=', ':', '|']).map(|key| key.trim_end_matches('?'));
            // After the last sign, a word is prose, unless it is an option or follows `ENV`.
            let last =
                keys.next_back().filter(|rest| rest.contains("--") || rest.starts_with("ENV"));
            by_suffix(&text[number.end..]).is_some()
                || by_prefix(&before).is_some()
                || keys.chain(last).map(last_name).any(|key| {
                    names_version(key)
                        || (BARE_KEYS.contains(&key) || key == "default") && is_named_above()
                })
        })
}

/// The key on the nearest line above that is indented less than `line`.
fn parent_key<'a>(above: &'a [u8], line: &str) -> Option<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    if indent(line) == 0 {
        return None;
    }
    let lines = above.rsplit(|byte| *byte == b'\n').take(MAX_LINES_UP);
    let parent = lines.filter_map(|above| str::from_utf8(above).ok()).find(|above| {
        indent(above) < indent(line)
            && !above.trim_start().starts_with('#')
            && !above.trim().is_empty()
    })?;
    Some(last_name(parent.split([':', '=', '{']).next()?))
}
