//! A machine's own files, in a repository or in what writes them: units, env files, drop-ins, and
//! scripts that start the kubelet.

use super::context::Context;
use super::source::{Found, Rank, Read, Source, by_machine};
use crate::artifacts::{Format, Selected, Selector, is_cloud_init};
use crate::kubelet::KIND;
use crate::{machine, parallel};

pub(super) const SOURCE: Source = Source {
    rank: Rank::Machine,
    markers: &["kubelet", "KUBELET"],
    selects: &[Selector::Name("")],
    owns,
    read: Read::Together(read),
};

/// Whether text is cloud-init, Butane, Ignition or a MachineConfig, and has kubelet settings.
fn owns(text: &str) -> bool {
    let is_header = |line: &str| {
        line.starts_with("variant: ")
            || ["systemd:", "kind: MachineConfig"].contains(&line.trim_end())
            || text.starts_with('{') && line.contains("\"ignition\":")
    };
    let settings = [KIND, "KUBELET_", "/kubelet --", "/kubelet \\", "/kubelet-wrapper"];
    settings.iter().any(|word| text.contains(word))
        && (is_cloud_init(text) || text.lines().any(is_header))
}

fn read(selected: &[Selected], context: &Context, found: &mut Found) {
    let is_files =
        |selected: &&Selected| !matches!(selected.artifact.format(), Format::Hcl | Format::Program);
    let (own, written): (Vec<&Selected>, Vec<_>) =
        selected.iter().filter(is_files).partition(|selected| {
            selected.artifact.depth == 0
                && !matches!(selected.artifact.format(), Format::Script | Format::Mime)
        });
    let faults = |batch: &[&Selected]| {
        Vec::from_iter(
            batch.iter().flat_map(|selected| machine::faults_of_script(selected.artifact)),
        )
    };
    found.findings.extend(parallel::map_batches(&written, 8, faults).into_iter().flatten());
    let (placed, own): (Vec<_>, Vec<_>) =
        own.iter().map(|selected| selected.artifact).partition(|artifact| artifact.path.is_some());
    let placed: Vec<_> = placed.into_iter().map(machine::File::of).collect();
    found.nodes.extend(machine::of_placed_files(&placed, &mut found.claims));
    let own = own.into_iter();
    found.nodes.extend(machine::of_repository(own, context.files, context.root, &mut found.claims));
    for on_one in by_machine(written.into_iter().copied()) {
        found.nodes.extend(machine::of_written_files(on_one[0].machine, &mut found.claims));
    }
}
