//! The inputs of an unknown value are the texts that go into it. If they differ, it was changed,
//! though nobody can say to what.

use std::collections::BTreeSet;

use crate::analysis::setting::{Observed, SettingPath, has_keys};
use crate::kubelet::{Config, Unseen};
use crate::syntax::Span;

/// Without white space, so that a new layout is no change.
pub(super) type Inputs = BTreeSet<String>;

pub(super) fn of_setting(path: &SettingPath, observed: &Observed, config: &Config) -> Inputs {
    let Some(origin) = observed.written() else { return Inputs::new() };
    // A map stands for its unseen keys here, and the text of its other keys is no input of those.
    let is_map = matches!(path, SettingPath::Field(field, None) if has_keys(*field));
    let mut inputs = of_span(&origin.value, !is_map, config);
    // Within a blob, only the value itself can stand for its text.
    inputs.extend(
        (inputs.is_empty() && !observed.value.is_null()).then(|| observed.value.to_string()),
    );
    inputs
}

/// Each expression from which further settings may come.
pub(super) fn of_gaps(config: &Config) -> Vec<(Span, Inputs)> {
    let gaps = config.gaps().into_iter().filter(|gap| gap.reason == Unseen::Settings);
    gaps.map(|gap| (gap.span.clone(), of_span(&gap.span, true, config))).collect()
}

fn of_span(span: &Span, is_own_text_input: bool, config: &Config) -> Inputs {
    let mut locations = Vec::from_iter(is_own_text_input.then(|| span.clone()));
    if let Some(trail) = config.node.deployment.as_ref().map(|deployment| &deployment.trail) {
        locations.extend(trail.why_unknown(span).map(|why| why.span().clone()));
        locations = trail.with_inputs(locations);
    }
    // A blob changes whenever anything in it does.
    locations.retain(|location| location.inner_line().is_none());
    locations.iter().map(|location| location.source().split_whitespace().collect()).collect()
}
