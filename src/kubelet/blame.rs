//! Blaming chooses the text that a finding points at, when several settings or a default cause it.

use super::catalog::Field;
use super::config::Config;
use super::node::{Body, Document};
use super::origin::Origin;
use crate::finding::{Finding, Rule};
use crate::syntax::Span;

impl Config<'_> {
    /// A finding about settings that are wrong together, or about one.
    ///
    /// It points at the most specific that the user wrote, the first if they tie, and the others are
    /// related. If the kubelet's defaults alone cause it, it points where the first belongs.
    pub fn blame(
        &self,
        rule: &'static Rule,
        origins: &[&Origin],
        message: impl Into<String>,
    ) -> Finding {
        let written = origins.iter().copied().filter(|origin| origin.is_users());
        let patch =
            |origin: &Origin| self.node.deployment.as_ref()?.trail.patch_around(&origin.span());
        let Some(culprit) =
            written.clone().rev().max_by_key(|origin| (origin.specificity, patch(origin)))
        else {
            return match (origins.first(), self.node.installer) {
                // An installer's choices are no place of the user's, so findings that point there are not shown.
                (Some(supplied), Some(_)) => {
                    rule.at(supplied.value.clone(), message).field(supplied.path())
                }
                (Some(default), None) => self.blame_absence(rule, default, message),
                (None, _) => {
                    rule.at(self.node.anchor.clone(), message).missing_from(&self.node.anchor)
                }
            };
        };
        let mut finding = rule.at(culprit.span(), message).field(culprit.path());
        let defaults = origins.iter().filter(|origin| !origin.is_users());
        finding.involves = defaults.map(|origin| origin.path()).collect();
        written.fold(finding, |finding, origin| {
            finding.related(origin.span(), format!("`{origin}` is set here"))
        })
    }

    /// A finding about a setting and a fact, with its label. It points at the fact if the user wrote only that.
    pub fn blame_with(
        &self,
        rule: &'static Rule,
        origin: &Origin,
        (fact, label): (&Span, &str),
        message: impl Into<String>,
    ) -> Finding {
        match origin.is_users() || !fact.is_users() {
            true => self.blame(rule, &[origin], message).related(fact.clone(), label),
            false => rule.at(fact.clone(), message).field(origin.path()),
        }
    }

    /// A finding about a default, at the block in which the user would write the setting.
    pub fn blame_absence(
        &self,
        rule: &'static Rule,
        default: &Origin,
        message: impl Into<String>,
    ) -> Finding {
        let anchor = &self.node.anchor;
        let finding = match default.field.and_then(|field| self.block_for(field)) {
            Some(block) => rule.at(block, message).label(format!("`{default}` belongs in here")),
            None => rule.at(anchor.clone(), message),
        };
        finding.field(default.path()).missing_from(anchor)
    }

    /// The key of the innermost section around the field that the user wrote, or else their config's `kind`.
    fn block_for(&self, field: Field) -> Option<Span> {
        let sections = std::iter::successors(field.parent(), |section| section.parent());
        let keys = sections.filter_map(|section| Some(self.given(section)?.origin.key.clone()));
        let kind = |document: &Document| match &document.body {
            Body::Tree(tree) => Some(tree.get("kind")?.span.clone()),
            Body::Assignments(_) => None,
        };
        keys.chain(self.node.documents.iter().filter_map(kind)).find(Span::is_users)
    }
}
