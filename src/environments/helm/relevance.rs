//! Which of a chart's templates can write kubelet settings. The others are not run.
//!
//! A template can if its own text may set a kubelet up, or if it takes in something whose text may: a
//! named template, one of the values, or the chart's files.

use foldhash::{HashMap, HashSet};

use super::chart::Chart;
use super::documents::FileCache;
use crate::environments::Project;
use crate::files::display_name;
use crate::syntax::Value;
use crate::syntax::template::go::{Mention, Template};

pub(super) struct Relevance {
    /// The names of the files to run.
    files: HashSet<String>,
    /// Those that are run only for their changes to the values.
    mutating: HashSet<String>,
    /// What they, and the templates that they include, may look up in the values.
    pub keys: HashSet<String>,
}

/// A file or a definition.
struct Unit<'a> {
    template: &'a Template,
    /// How others name it. A file has no such name, and is named by its own instead.
    name: Result<&'a str, &'a str>,
    has_marker: bool,
}

impl Relevance {
    /// `values` are all that any release gives to the chart.
    pub fn of<'a>(
        chart: &Chart,
        values: impl Iterator<Item = &'a Value>,
        cache: &FileCache,
    ) -> Self {
        let (family, project) = (chart.family(), cache.project);
        let units = units(&family, cache);
        let mut users: HashMap<&Mention, Vec<usize>> = HashMap::default();
        for (index, unit) in units.iter().enumerate() {
            unit.template
                .mentions
                .iter()
                .for_each(|mention| users.entry(mention).or_default().push(index));
        }
        let mut marked = HashSet::default();
        values.for_each(|tree| _ = has_settings(tree, project, &mut marked));
        let mut files = family.iter().flat_map(|chart| &chart.files);
        if files.any(|(_, place)| cache.is_marked(&display_name(place))) {
            marked.insert(Mention::Key("Files".into()));
        }
        let users_of = |mention: &Mention| users.get(mention).cloned().unwrap_or_default();
        let with_users = |mut pending: Vec<usize>| {
            let mut found = HashSet::default();
            while let Some(index) = pending.pop() {
                if let (true, Ok(name)) = (found.insert(index), units[index].name) {
                    pending.extend(users_of(&Mention::Template(name.to_owned())));
                }
            }
            found
        };
        let mut first: Vec<_> = (0..units.len()).filter(|index| units[*index].has_marker).collect();
        first.extend(marked.iter().flat_map(users_of));
        let mut relevant = with_users(first);
        if relevant.iter().any(|index| units[*index].name.is_ok()) {
            relevant.extend(with_users(users_of(&Mention::AnyTemplate)));
        }
        let mutating = with_users(users_of(&Mention::Mutation));
        let files = |found: &HashSet<usize>| {
            found.iter().filter_map(|index| units[*index].name.err().map(str::to_owned)).collect()
        };
        let mentions = units.iter().enumerate().flat_map(|(index, unit)| {
            let is_used = unit.name.is_ok() || relevant.contains(&index);
            unit.template.mentions.iter().filter(move |_| is_used)
        });
        let keys = mentions.filter_map(|mention| match mention {
            Mention::Key(key) => Some(key.clone()),
            _ => None,
        });
        Self { files: files(&relevant), mutating: files(&mutating), keys: keys.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn has(&self, file_name: &str) -> bool {
        self.files.contains(file_name)
    }

    pub fn mutates(&self, file_name: &str) -> bool {
        self.mutating.contains(file_name)
    }
}

fn units<'a>(family: &[&'a Chart], cache: &FileCache) -> Vec<Unit<'a>> {
    let (mut units, project) = (Vec::new(), cache.project);
    for (chart, own) in
        family.iter().flat_map(|chart| chart.templates.iter().map(move |own| (chart, own)))
    {
        let is_marked = cache.is_marked(&own.file.place);
        if chart.prints(own) {
            let name = Err(own.file.name.as_str());
            // Its name may say what it is if no kind does, or the fields that it starts with.
            let has_marker = is_marked
                && ((project.has_marker)(&own.path) && !own.file.text.contains("\nkind: ")
                    || !(project.has_marker)(&own.file.text)
                    || may_set(&own.template.literals, project));
            units.push(Unit { template: &own.template, name, has_marker });
        }
        units.extend(own.template.definitions.iter().map(|(name, template)| Unit {
            template,
            name: Ok(name),
            has_marker: is_marked && may_set(&template.literals, project),
        }));
    }
    units
}

/// Whether a value may write settings. Notes the key of each value in it that may.
fn has_settings(tree: &Value, project: &Project, found: &mut HashSet<Mention>) -> bool {
    let mut has_any = tree.as_text().is_some_and(|text| may_set(text, project));
    for item in tree.items() {
        has_any |= has_settings(item, project, found);
    }
    for entry in tree.entries().iter().filter(|entry| (project.has_marker)(entry.span().source())) {
        let is_marked = (project.has_marker)(&format!("{}: ", entry.key));
        if has_settings(&entry.value, project, found) || is_marked {
            found.insert(Mention::LastKey(entry.key.to_string()));
            has_any = true;
        }
    }
    has_any
}

/// Whether text has a marker that is more than the kubelet's name in a sentence, a label or a metric.
pub(super) fn may_set(text: &str, project: &Project) -> bool {
    let has_marker = project.has_marker;
    let mut lines = text.split_inclusive('\n');
    has_marker(text)
        && lines.any(|line| match line.contains("ubelet") {
            true => {
                line.match_indices("ubelet").any(|(at, _)| is_put_to_use(line, at))
                    || has_marker(&line.replace("ubelet", ""))
            }
            false => has_marker(line),
        })
}

/// Whether the word around an offset is a key, an option, a kind, a file or a command.
fn is_put_to_use(line: &str, at: usize) -> bool {
    let is_inside = |letter: char| letter.is_alphanumeric() || "_-./+".contains(letter);
    let start = line[..at].trim_end_matches(is_inside).len();
    let rest = line[at..].trim_start_matches(is_inside);
    let word = &line[start..line.len() - rest.len()];
    let next = rest.trim_start_matches(['"', '\'']).trim();
    let is_key =
        next.starts_with('=') || next.starts_with(": ") || next == ":" || rest.starts_with("\":");
    let is_file = |part: &str| part.split(['.', '-']).any(|name| name == "kubelet");
    let is_command = matches!(next, "" | "\\") || next.starts_with(['-', '$', '{', ',', ']']);
    is_key
        || word.starts_with("--")
        || word.contains("KubeletConfig")
        || word.contains('/') && word.split('/').any(is_file)
        || is_file(word) && is_command
}
