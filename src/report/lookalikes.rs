//! Names the character that a reader cannot see, or takes for another, where it causes a finding.

use crate::finding::{Finding, Severity};
use crate::project::is_syntax_error;
use crate::sources::unchecked::is_unchecked;
use crate::syntax::{Lookalike, Nesting};

/// How many bytes of a place, or of its line, are searched.
const REACH: usize = 400;

pub fn name_in(finding: &mut Finding) {
    let Some(found) = culprit(finding) else { return };
    if finding.message.contains("U+") {
        return;
    }
    finding.message += &format!("; the text has {found}");
    let advice = found.advice();
    // The usual help would ask for what already seems to be there.
    finding.help = Some(match finding.help.take().filter(|_| !is_syntax_error(finding)) {
        Some(help) => format!("{advice}\n{help}"),
        None => advice,
    });
}

fn culprit(finding: &Finding) -> Option<Lookalike> {
    let span = &finding.span;
    let is_unread = is_syntax_error(finding) || is_unchecked(finding);
    let is_about_text = finding.severity > Severity::Info || finding.fix.is_some() || is_unread;
    if !is_about_text || matches!(span.nesting, Nesting::Encoded(_)) {
        return None;
    }
    let (text, line) = (&span.file.text, span.file.line_range(span.line())?);
    let start = text.floor_char_boundary(span.range().start.saturating_sub(REACH)).max(line.start);
    let end = text.floor_char_boundary(span.range().start + REACH).min(line.end).max(start);
    let own = text.floor_char_boundary(span.range().start).clamp(start, end);
    let searched = if is_unread || finding.missing_from.is_some() {
        &text[start..end]
    } else {
        // The place, and whatever touches it.
        let own_end = text.floor_char_boundary(span.range().end).clamp(own, end);
        let before = text[start..own].trim_end_matches(|letter: char| !letter.is_ascii()).len();
        let after = text[own_end..end].trim_start_matches(|letter: char| !letter.is_ascii()).len();
        &text[start + before..end - after]
    };
    Lookalike::first_in(searched.split(" #").next().unwrap_or_default())
}
