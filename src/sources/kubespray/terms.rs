//! What each of Kubespray's kubelet variables does.

use super::release::Named;
use super::variables::{self, Row};
use crate::kubelet::catalog::Field::{self, *};
use crate::kubelet::{Sets, Term, flag};

pub fn terms() -> impl Iterator<Item = Term> {
    variables::of_the_kubelet().iter().filter_map(term)
}

fn term(&Row { name, ref releases, field, meaning, .. }: &Row<Option<Field>>) -> Option<Term> {
    let (installer, listed) =
        (Named(releases).to_string(), meaning.map(|meaning| (field, meaning.into())));
    if let Some((field, meaning)) = listed.or_else(|| reserved_amount(name)) {
        return Some(Term { name, installer, meaning, sets: field.map(Sets::Field) });
    }
    let sets = match name {
        "kubelet_address" => Sets::Flag(flag!("node-ip").spec()),
        "kubelet_flexvolumes_plugins_dir" => Sets::Flag(flag!("volume-plugin-dir").spec()),
        "kubelet_runtime_cgroups" => Sets::Flag(flag!("runtime-cgroups").spec()),
        _ => Sets::Field(field?),
    };
    Some(Term::alias(name, installer, sets))
}

/// For a name such as `kube_master_cpu_reserved`.
fn reserved_amount(name: &str) -> Option<(Option<Field>, String)> {
    let (scope, resource) = name.strip_suffix("_reserved")?.split_once('_')?;
    let field = if scope == "kube" { KubeReserved } else { SystemReserved };
    let (resource, nodes) = match resource.strip_prefix("master_") {
        Some(resource) => (resource, " on the control plane's nodes"),
        None => (resource, ""),
    };
    Some((
        Some(field),
        format!("Sets `{}` in `{}`{nodes}.", resource.replace('_', "-"), field.path()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variable_has_a_meaning() {
        let mut unexplained = variables::of_the_kubelet().iter().filter(|row| term(row).is_none());
        assert_eq!(unexplained.next().map(|row| row.name), None);
    }
}
