//! The built-in objects that Helm gives each template: `.Values`, `.Release`, `.Chart` and the rest.

use super::chart::TemplateFile;
use super::release::Release;
use super::values::Instance;
use crate::syntax::template::go::{Machine, Operand, PastLimit};
use crate::syntax::{Span, Text, Unknown, Value};

/// A template to run, and its `$`.
pub(super) struct Run<'a> {
    /// As Helm names it: `parent/charts/alias/templates/a.yaml`.
    pub path: String,
    pub own: &'a TemplateFile,
    top: Operand,
    pub is_aliased: bool,
    /// What turns its chart off.
    pub off: Option<Span>,
}

impl Run<'_> {
    pub fn render(&self, machine: &mut Machine) -> Result<Text, PastLimit> {
        let Self { path, own, top, .. } = self;
        let span = own.template.text.span_of(0..0);
        let base = path.strip_suffix(&own.path).unwrap_or_default();
        let names = [("Name", path.clone()), ("BasePath", format!("{base}templates"))];
        let names = names.map(|(key, name)| (key, Operand::string(Text::derived(name, &span))));
        let template = machine.object(names.into(), &span);
        machine.set_field(top, "Template", template);
        match &self.off {
            Some(condition) => machine.render_forced(&own.template, top, condition),
            None => machine.render(&own.template, top),
        }
    }
}

/// Each template that a release prints.
pub(super) fn runs<'i>(
    machine: &mut Machine,
    release: &Release,
    root: &Instance<'i>,
) -> Vec<Run<'i>> {
    let span = &root.chart.manifest.span;
    let given = |text: &Option<Text>| {
        text.clone().map_or(Operand::unknown(Unknown::Input(span.clone())), Operand::string)
    };
    let mut fields = vec![
        ("Name", given(&release.name)),
        ("Namespace", given(&release.namespace)),
        ("Service", Operand::string(Text::derived("Helm", span))),
    ];
    fields.extend(["IsInstall", "IsUpgrade", "Revision"].map(|name| (name, of_cluster(span))));
    let about = machine.object(fields, span);
    let is_from_set = |value: &Value| release.sets.iter().any(|set| set.contains(&value.span));
    let layers = release.layers.iter().chain(&root.chart.defaults);
    let faults = Vec::from_iter(layers.filter_map(|layer| Some(&layer.fault.as_ref()?.span)));
    let values = machine.values(&root.values, &is_from_set, &faults);
    let mut runs = Vec::new();
    add_runs(machine, root, &root.name, values, &about, None, &mut runs);
    runs
}

fn of_cluster(span: &Span) -> Operand {
    Operand::unknown(Unknown::Remote(span.clone()))
}

/// Adds the templates of a chart and its subcharts, and gives the chart's `$`.
fn add_runs<'i>(
    machine: &mut Machine,
    instance: &Instance<'i>,
    path: &str,
    values: Operand,
    release: &Operand,
    off: Option<&Span>,
    runs: &mut Vec<Run<'i>>,
) -> Operand {
    let (chart, off) = (instance.chart, off.or(instance.off.as_ref()));
    let span = &chart.manifest.span;
    let mut subcharts = Vec::new();
    for inner in &instance.subcharts {
        let (path, values) =
            (format!("{path}/charts/{}", inner.name), machine.field(&values, &inner.name));
        subcharts.push((&*inner.name, add_runs(machine, inner, &path, values, release, off, runs)));
    }
    // Go's names for the manifest's keys start with a capital.
    let capitalised = |key: &str| {
        let (first, rest) = key.split_at(key.ceil_char_boundary(1));
        first.to_uppercase() + rest
    };
    let keys: Vec<_> =
        chart.manifest.entries().iter().map(|entry| capitalised(&entry.key)).collect();
    let mut fields = Vec::new();
    for (key, entry) in keys.iter().zip(chart.manifest.entries()) {
        let value = entry.value.scalar_text().map(Operand::string);
        fields.push((
            key.as_str(),
            value.unwrap_or_else(|| machine.values(&entry.value, &|_| true, &[])),
        ));
    }
    fields.push(("Name", Operand::string(instance.name.clone())));
    let fields = vec![
        ("Values", values),
        ("Release", release.clone()),
        ("Chart", machine.object(fields, span)),
        ("Subcharts", machine.object(subcharts, span)),
        ("Files", Operand::files(chart.files.clone(), span)),
        ("Capabilities", of_cluster(span)),
    ];
    let top = machine.object(fields, span);
    runs.extend(chart.templates.iter().filter(|own| chart.prints(own)).map(|own| Run {
        path: format!("{path}/{}", own.path),
        own,
        top: top.clone(),
        is_aliased: instance.name != chart.name(),
        off: off.cloned(),
    }));
    top
}
