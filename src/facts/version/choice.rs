//! Which of the mentions at one distance from a node give its version.

use super::mentions::Mention;
use crate::facts::family::Family;
use crate::kubelet::{Node, Stated};
use crate::syntax::Span;
use crate::values::Version;

/// The kind of node that a version is wanted for.
#[derive(Clone, Copy)]
pub(in crate::facts) enum Asker {
    /// A config file, which any installer may pass on.
    Config,
    /// A kubelet that a unit or a script starts, so not one that is built into a distribution.
    ByHand,
    Installer(Family),
}

pub(in crate::facts) enum Verdict {
    Silent,
    Disputed,
    Agreed(Mention),
}

impl Verdict {
    pub fn or_else(self, farther: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::Silent) { farther() } else { self }
    }

    pub fn agreed(self) -> Option<Mention> {
        let Self::Agreed(mention) = self else { return None };
        Some(mention)
    }
}

impl Asker {
    pub fn of(node: &Node) -> Self {
        match node.installer {
            Some(name) => Self::Installer(Family::of_installer(name)),
            None if node.args.is_empty() => Self::Config,
            None => Self::ByHand,
        }
    }

    /// Of the mentions in the smallest map, document or script around a place.
    pub fn tied<'m>(self, mentions: impl Iterator<Item = &'m Mention>, span: &Span) -> Verdict {
        let around =
            mentions.filter(|mention| mention.holder.contains(span) && self.takes(mention, false));
        let (around, size) =
            (Vec::from_iter(around), |mention: &&Mention| mention.holder.range().len());
        let smallest = around.iter().map(size).min();
        self.weigh(around.into_iter().filter(|mention| Some(size(mention)) == smallest), false)
    }

    /// Only the weightiest count: the node's own installer's before any, and values before defaults.
    /// `is_aside` says that they lie in other folders than those around the node.
    pub fn weigh<'m>(self, mentions: impl Iterator<Item = &'m Mention>, is_aside: bool) -> Verdict {
        let has_own_numbers = matches!(self, Self::Installer(family) if family != Family::Upstream);
        let rank = |mention: &&Mention| {
            (has_own_numbers && mention.weight.family.is_none(), mention.weight.is_default)
        };
        let mut all = Vec::from_iter(mentions.filter(|mention| self.takes(mention, is_aside)));
        let Some(best) = all.iter().map(rank).min() else { return Verdict::Silent };
        all.retain(|mention| rank(mention) == best);
        let version = agreed_version(all.iter().map(|mention| mention.version.clone()));
        version.map_or(Verdict::Disputed, |version| {
            Verdict::Agreed(Mention { version, ..all[0].clone() })
        })
    }

    fn takes(self, mention: &Mention, is_aside: bool) -> bool {
        match (self, mention.weight.family) {
            (Self::Config, Some(stated)) => !stated.is_local(),
            (Self::ByHand, Some(stated)) => stated == Family::Upstream || stated.is_managed(),
            (Self::Installer(own), Some(stated)) => own == stated,
            // Variables elsewhere are how people's own clusters are set up, and these are not.
            (Self::Installer(own), None) if is_aside && own.is_managed() => {
                mention.weight.is_of_terraform
            }
            (Self::Installer(own), None) if is_aside => !own.is_local() && own != Family::OpenShift,
            (_, None) => true,
        }
    }
}

/// One of some versions, if they all name one minor: the first with no patch, or else the latest.
/// Only early patches refuse more than their minor, so the choice brings no error.
pub(super) fn agreed_version(
    versions: impl IntoIterator<Item = Stated<Version>>,
) -> Option<Stated<Version>> {
    let mut versions = versions.into_iter();
    let patch = |stated: &Stated<Version>| stated.patch().unwrap_or(u16::MAX);
    let first = versions.next()?;
    versions.try_fold(first, |chosen, other| {
        (other.value == chosen.value)
            .then(|| if patch(&other) > patch(&chosen) { other } else { chosen })
    })
}
