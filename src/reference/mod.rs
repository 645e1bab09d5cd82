//! What the linter knows, written out: pages for rules and settings, and a JSON Schema.

mod page;
mod rule;
mod schema;
mod setting;
mod symptoms;

pub use page::Page;
pub use rule::{index, json as rules_json, manual, page as rule_page};
pub use schema::schema;
pub use setting::{field_page, flag_page, gate_page};
pub use symptoms::table as symptom_table;

use crate::finding::{nearest, same_but_for_spelling};
use crate::kubelet::catalog::{Field, FlagSpec, GateSpec};
use crate::{project, sources};

#[derive(Debug, thiserror::Error)]
#[error("`{name}` is not a rule, field, flag, feature gate or installer's setting{}", .meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default())]
pub struct UnknownName {
    name: String,
    meant: Option<&'static str>,
}

/// The pages of whatever has this name: exactly if anything does, else but for case and dashes.
/// A message from the kubelet's log gives the page of its rule.
pub fn explain(text: &str) -> Result<Vec<Page>, UnknownName> {
    let name = text.split('=').next().unwrap_or_default();
    let bare = name.trim_start_matches('-');
    let bare = bare.strip_prefix("featureGates.").unwrap_or(bare);
    let pages = |is_it: &dyn Fn(&str) -> bool| {
        let flags = FlagSpec::all().iter().filter(|flag| is_it(flag.name)).map(flag_page);
        if name.starts_with('-') {
            return flags.collect::<Vec<_>>();
        }
        let rules = project::rules().into_iter().filter(|rule| is_it(rule.name)).map(rule_page);
        let fields = Field::ALL.iter().filter(|field| is_it(field.path()) || is_it(field.name()));
        let gates = GateSpec::all().iter().filter(|gate| is_it(gate.name)).map(gate_page);
        rules.chain(fields.copied().map(field_page)).chain(flags).chain(gates).collect()
    };
    // An installer's name counts only where the kubelet has no such name.
    let pages = |is_it: &dyn Fn(&str) -> bool| match pages(is_it) {
        none if none.is_empty() => {
            sources::terms().filter(|term| is_it(term.name)).flat_map(setting::term_pages).collect()
        }
        pages => pages,
    };
    let found = Some(pages(&|known| known == bare)).filter(|exact| !exact.is_empty());
    let found = found.unwrap_or_else(|| pages(&|known| same_but_for_spelling(known, bare)));
    let found = Some(found).filter(|found| !found.is_empty());
    let found = found.or_else(|| Some(vec![symptoms::page_for(text)?]));
    found.ok_or_else(|| UnknownName { name: name.into(), meant: nearest(bare, names()) })
}

fn names() -> impl Iterator<Item = &'static str> {
    let rules = project::rules().into_iter().map(|rule| rule.name);
    let fields = Field::ALL.iter().map(|field| field.path());
    rules
        .chain(fields)
        .chain(FlagSpec::all().iter().map(|flag| flag.name))
        .chain(GateSpec::all().iter().map(|gate| gate.name))
        .chain(sources::terms().map(|term| term.name))
}
