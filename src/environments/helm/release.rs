//! A release is a chart with one stack of values.

use std::sync::Arc;

use super::documents::{FileCache, Layer};
use crate::kubelet::Guess;
use crate::syntax::{SourceFile, Span, Text};

#[derive(Clone, Default)]
pub(super) struct Release {
    /// The environment's name.
    pub label: Option<String>,
    /// The file that states it, which tells it from others of its name.
    pub stated_in: Option<String>,
    /// For `.Release`.
    pub name: Option<Text>,
    pub namespace: Option<Text>,
    /// What is laid over the chart's defaults, in order.
    pub layers: Vec<Layer>,
    /// Those layers whose numbers are integers, as those of `--set` are.
    pub sets: Vec<Span>,
    /// The first layer stands in place of the chart's `values.yaml`.
    pub replaces_defaults: bool,
    /// No more values are given when it is deployed.
    pub is_whole: bool,
    /// Why it may be no release at all, worded to follow "if".
    pub supposition: Option<String>,
    /// Though it is supposed, the chart is known to be deployed with these values or the like.
    pub settles_defaults: bool,
    /// Some of it may be otherwise in truth.
    pub guess: Option<Guess>,
}

impl Release {
    pub fn of_file(file: &Arc<SourceFile>, label: &str, cache: &FileCache) -> Self {
        Self { label: Some(label.to_owned()), layers: vec![cache.layer(file)], ..Self::default() }
    }

    /// Whether a layer may have any value, so that it settles nothing about the defaults.
    pub fn has_unknown_layer(&self) -> bool {
        self.layers.iter().any(|layer| layer.tree.is_unknown())
    }
}
