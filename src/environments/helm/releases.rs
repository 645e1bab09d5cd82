//! The releases of one chart: those that the project's files state, and those that its values
//! files suggest.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::chart::Chart;
use super::documents::{FileCache, Layer};
use super::references::References;
use super::release::Release;
use super::values::default_keys;
use crate::files::path::{base_name, ending};
use crate::kubelet::Guess;
use crate::syntax::template::go::Mention;
use crate::syntax::{Data, SourceFile, Span, Text, Value};

/// `is_alone`: the project has no other chart that `--values` could be meant for.
pub(super) fn of(
    chart: &Chart,
    is_dependency: bool,
    is_alone: bool,
    references: &References,
    cache: &FileCache,
) -> Vec<Release> {
    let keys = known_keys(chart, cache);
    let takes = |tree: &Value| tree.entries().iter().any(|entry| keys.contains(entry.key.as_str()));
    let given = (cache.project.node_options)(&chart.manifest.span.file.name).values;
    let given = given.iter().filter_map(|path| cache.project.files.open(path));
    let layers: Vec<_> = given.map(|file| cache.layer(&file)).collect();
    let is_meant = |layer: &Layer| is_alone || takes(&layer.tree) || layer.fault.is_some();
    if layers.iter().any(is_meant) {
        let release = Release { layers, is_whole: true, ..Release::default() };
        return Vec::from_iter((!is_dependency).then_some(release));
    }

    let mut releases = references.releases_of(chart, cache);
    let is_stated = |release: &Release| {
        (release.supposition.is_none() || release.settles_defaults) && !release.has_unknown_layer()
    };
    let has_stated = releases.iter().any(is_stated);
    let may_replace = releases
        .iter()
        .find(|release| release.has_unknown_layer())
        .map(|release| release.label.clone());
    let layers = releases.iter().flat_map(|release| &release.layers);
    let used: HashSet<_> = layers.map(|layer| layer.tree.span.file.id).collect();
    let suggested = |file: &Arc<SourceFile>, label: &str| {
        let supposition = Some(format!("the chart `{}` gets {}", chart.name(), file.name));
        Release { supposition, ..Release::of_file(file, label, cache) }
    };

    let mut beside = Vec::new();
    for (path, file) in own_values_files(chart, cache).filter(|(_, file)| !used.contains(&file.id))
    {
        let Layer { tree, fault } = cache.layer(&file);
        let is_values = takes(&tree) || fault.is_some() && starts_with_key(&file, &keys);
        match path.contains('/') {
            _ if !is_values => {}
            false if !has_stated => beside.push(Release::of_file(&file, path, cache)),
            _ => releases.push(suggested(&file, path)),
        }
    }
    if !has_stated && beside.is_empty() && !is_dependency {
        let guess = may_replace.zip(chart.defaults.as_ref()).map(|(label, defaults)| Guess {
            wording: format!(
                "the unknown values of `{}` leave this default",
                label.unwrap_or_default()
            ),
            spans: vec![whole_file(&defaults.tree)],
        });
        releases.push(Release { guess, ..Release::default() });
    }
    releases.extend(with_guesses_on_stacking(beside, chart));

    let top = |place| cache.project.files.top_of(place);
    for file in references.loose.iter().filter(|file| !used.contains(&file.id) && !is_dependency) {
        let tree = cache.layer(file).tree;
        let is_all_known = tree.entries().iter().all(|entry| keys.contains(entry.key.as_str()));
        if is_all_known && takes(&tree) && top(&file.place) == top(&chart.manifest.span.file.place)
        {
            releases.push(suggested(file, &file.name));
        }
    }
    crate::sort::by_key(&mut releases, |release| release.supposition.is_some());
    tell_apart(&mut releases);
    releases
}

/// The top-level keys that the chart has defaults for, or that its templates look up.
fn known_keys(chart: &Chart, cache: &FileCache) -> HashSet<String> {
    let files = chart.templates.iter().map(|own| &own.template);
    let all = files.flat_map(|file| file.definitions.iter().map(|(_, body)| body).chain([file]));
    let keys = all.flat_map(|template| &template.mentions).filter_map(|mention| match mention {
        Mention::Key(key) => Some(key),
        _ => None,
    });
    let pairs = keys.clone().zip(keys.skip(1));
    let looked_up = pairs.filter(|(owner, _)| *owner == "Values").map(|(_, key)| key.clone());
    let subcharts = chart.dependencies.iter().map(|dependency| dependency.name.to_string());
    looked_up.chain(subcharts).chain(default_keys(&chart.folder, cache)).collect()
}

/// The chart's YAML files that are no Kubernetes objects, and that no template names.
fn own_values_files<'a>(
    chart: &'a Chart,
    cache: &'a FileCache,
) -> impl Iterator<Item = (&'a str, Arc<SourceFile>)> {
    let templates = chart.templates.iter().map(|own| &own.template.text);
    let is_named = move |path: &str| {
        let top = path.split_once('/').map_or(path.to_owned(), |(folder, _)| format!("{folder}/"));
        templates.clone().any(|text| text.contains(&format!("\"{top}")))
    };
    let yaml = chart.files.iter().filter(|(path, _)| matches!(ending(path), "yaml" | "yml"));
    let candidates =
        yaml.filter(move |(path, _)| !base_name(path).starts_with('.') && !is_named(path));
    candidates.filter_map(|(path, place)| {
        let file = cache.file(place)?;
        let has = |key: &str| file.text.lines().any(|line| line.starts_with(key));
        (!has("apiVersion:") || !has("kind:")).then_some((path.as_str(), file))
    })
}

fn starts_with_key(file: &SourceFile, keys: &HashSet<String>) -> bool {
    let first = crate::artifacts::key_lines(&file.text).next();
    first.and_then(|line| line.split_once(':')).is_some_and(|(key, _)| keys.contains(key))
}

pub(super) fn whole_file(tree: &Value) -> Span {
    Text::of_file(&tree.span.file).span()
}

/// Files beside a chart may be given together, so a default that one replaces may be in no release.
fn with_guesses_on_stacking(mut beside: Vec<Release>, chart: &Chart) -> Vec<Release> {
    fn replaced(defaults: &Value, given: &Value, spans: &mut Vec<Span>) {
        let defaults: HashMap<_, _> =
            defaults.entries().iter().map(|entry| (&*entry.key, entry)).collect();
        for entry in given.entries() {
            match defaults.get(&*entry.key) {
                Some(default) if matches!(default.value.data, Data::Map(_)) => {
                    replaced(&default.value, &entry.value, spans);
                }
                default => spans.extend(default.map(|default| default.span())),
            }
        }
    }
    let mut spans = Vec::new();
    for (defaults, release) in
        chart.defaults.iter().flat_map(|all| beside.iter().map(move |layer| (all, layer)))
    {
        replaced(&defaults.tree, &release.layers[0].tree, &mut spans);
    }
    crate::sort::by_key(&mut spans, |span| span.range().start);
    spans.dedup();
    for release in beside.iter_mut().filter(|_| !spans.is_empty()) {
        let wording =
            format!("the chart gets {} alone", release.label.as_deref().unwrap_or_default());
        release.guess = Some(Guess { wording, spans: spans.clone() });
    }
    beside
}

/// Releases of one name are told apart by the files that state them.
fn tell_apart(releases: &mut [Release]) {
    let mut counts: HashMap<Option<String>, usize> = HashMap::default();
    releases.iter().for_each(|release| *counts.entry(release.label.clone()).or_default() += 1);
    for release in releases {
        if let (2.., Some(label), Some(file)) =
            (counts[&release.label], &release.label, &release.stated_in)
        {
            release.label = Some(format!("{label} ({file})"));
        }
    }
}
