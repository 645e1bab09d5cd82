//! Finds kubelet settings among a project's artifacts, and turns them into nodes. Holds no kubelet rule.

mod aks;
mod bottlerocket;
mod charts;
mod cluster_api;
mod component_gates;
mod config_file;
mod context;
mod eks;
mod installer;
mod k0s;
mod k3s;
mod kind;
mod kops;
mod kubeadm;
pub mod kubespray;
mod kustomize;
mod managed;
mod microk8s;
mod minikube;
mod openshift;
mod rke;
mod roles;
mod source;
mod systemd;
mod talos;
mod terms;
mod terraform;
pub mod unchecked;
mod variables;
mod windows;

pub use aks::{RESERVATION_NOT_ENFORCED, WINDOWS_POOL_WITH_LINUX_FLAGS};
pub use component_gates::{GATE_MISSING_ON_COMPONENT, MISSPELT_COMPONENT_GATE};
pub use config_file::has_field_names;
pub use context::{Context, NodeOptions, Profile};
pub use installer::{IGNORED_BY_INSTALLER, INSTALLER_SCHEMA, REFUSED_BY_INSTALLER};
pub use kustomize::Fragments;
pub use source::{Found, Read, Source};
pub use terms::terms;
pub use windows::BLANK_AFTER_BACKTICK;

use crate::ansible::may_define_variables;
use crate::artifacts::Artifact;
use crate::files::Files;

/// In the order that they run. What one has read is no config of its own to a later one, so the
/// general ones come last.
pub const ALL: &[&Source] = &[
    &kubespray::SOURCE,
    &kops::SOURCE,
    &aks::SOURCE,
    &cluster_api::SOURCE,
    &kind::SOURCE,
    &eks::SOURCE,
    &bottlerocket::SOURCE,
    &talos::SOURCE,
    &openshift::SOURCE,
    &k0s::SOURCE,
    &k3s::SOURCE,
    &managed::SOURCE,
    &rke::SOURCE,
    &microk8s::SOURCE,
    &minikube::SOURCE,
    &windows::SOURCE,
    &kubeadm::SOURCE,
    &systemd::SOURCE,
    &terraform::SOURCE,
    &variables::SOURCE,
    &config_file::SOURCE,
];

/// Fills in the templates of roles and charts, before any source reads them.
pub fn fill_templates(artifacts: &mut [Artifact], files: &Files) {
    roles::fill_templates(artifacts, files);
    charts::fill_templates(artifacts, files);
}

/// Whether a file with no word of the kubelet may still give a template its values.
pub fn may_fill_template(place: &str, files: &Files) -> bool {
    may_define_variables(place) || charts::chart_around(place, files).is_some()
}
