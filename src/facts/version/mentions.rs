//! A mention is a place in a parsed file that gives a Kubernetes version: a key, an assignment, an
//! installer's option, or a download, package or image. Comments, prose and program code have none.

use super::names::{BARE_KEYS, by_prefix, by_suffix, canonical, last_name, names_version, numbers};
use crate::artifacts::{Artifact, Content, Format, first_statement, is_schema};
use crate::facts::family::Family;
use crate::facts::words::{options, service_words};
use crate::files::path::{base_name, is_in_any};
use crate::kubelet::Stated;
use crate::syntax::ini::{self, Line};
use crate::syntax::shell::Command;
use crate::syntax::{Data, Entry, Span, Text, Value};
use crate::values::{Release, Version};

/// Terraform types and API groups whose objects have the version under a bare key, and its path.
pub(super) const CLUSTERS: [(&str, &str); 5] = [
    ("aws_eks_cluster", "version"),
    ("aws_eks_node_group", "version"),
    ("google_container_node_pool", "version"),
    ("digitalocean_kubernetes_cluster", "version"),
    ("eksctl.io", "metadata.version"),
];

pub(super) const OPENSHIFT_GROUP: &str = "config.openshift.io";

/// Under a key with one of these in it, a plain `kubernetesVersion` is the cluster's. Under any other
/// it may be a tool's, such as a generator of docs.
const SECTIONS: &str = "cluster kube k8s node var env spec version config default option setting \
    software param input global substitute fact module local";

#[derive(Clone)]
pub(in crate::facts) struct Mention {
    pub version: Stated<Version>,
    /// The map, document or script that it is about. It is tied to a node that stands in this.
    pub holder: Span,
    /// The [`canonical`] name of its variable. Empty for a download, a package or an image.
    pub name: String,
    pub weight: Weight,
}

/// Which nodes a mention counts for, and how much.
#[derive(Default, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::facts) struct Weight {
    pub family: Option<Family>,
    /// It says nothing of a node outside its holder.
    pub is_private: bool,
    /// A value of the same name replaces it.
    pub is_default: bool,
    pub is_of_ansible: bool,
    pub is_of_terraform: bool,
}

pub(in crate::facts) fn mentions(file: &Artifact) -> Vec<Mention> {
    let (place, whole) = (&file.file().place, Text::of_file(file.file()).span());
    // Ansible reads a role's `defaults/main.yml`, or else all files in `defaults/main`.
    let has = |main: &str| format!("/{place}").contains(main);
    let is_roles_default = has("/defaults/main.") || has("/defaults/main/");
    let weight = Weight {
        is_default: is_roles_default || base_name(place) == "values.yaml",
        is_of_ansible: is_in_any(place, &["defaults", "vars", "group_vars"]),
        is_of_terraform: file.format() == Format::Hcl,
        ..Weight::default()
    };
    let mut found = Mentions::default();
    // Molecule's scenarios are a role's tests.
    if !is_in_any(place, &["molecule"]) {
        found.in_artifact(file, Around::of(&whole, weight));
    }
    found.0
}

pub(super) fn in_inputs(inputs: &Value) -> Vec<Mention> {
    let mut found = Mentions::default();
    found.in_value(inputs, Around::of(&inputs.span, Weight::default()));
    found.0
}

#[derive(Default)]
struct Mentions(Vec<Mention>);

/// What the structure around a value says of it.
#[derive(Clone, Copy)]
struct Around<'a> {
    /// The document, Terraform block or script.
    section: &'a Span,
    /// The map that holds the parent key.
    outer: &'a Span,
    /// The parent key, and that one's.
    parents: [&'a str; 2],
    weight: Weight,
}

impl<'a> Around<'a> {
    fn of(section: &'a Span, weight: Weight) -> Self {
        Self { section, outer: section, parents: [""; 2], weight }
    }

    fn of_family(self, family: Option<Family>) -> Self {
        Self { weight: Weight { family: family.or(self.weight.family), ..self.weight }, ..self }
    }

    fn as_default(self) -> Self {
        Self { weight: Weight { is_default: true, ..self.weight }, parents: [""; 2], ..self }
    }
}

impl Mentions {
    fn add(&mut self, number: &Text, name: &str, holder: &Span, weight: Weight) {
        let Some(version) = Stated::parse(number) else { return };
        self.0.push(Mention { version, holder: holder.clone(), name: canonical(name), weight });
    }

    fn in_artifact(&mut self, artifact: &Artifact, around: Around) {
        let mut sections = Vec::new();
        match (artifact.format(), artifact.content()) {
            (Format::Hcl, Content::Data(parsed)) => {
                for block in parsed.documents.first().map_or(&[][..], Value::entries) {
                    self.in_block(block, around);
                    sections.push(&block.value.span);
                }
            }
            (_, Content::Data(parsed)) => {
                // The jobs of a CI system name the versions that tools and tests use.
                let is_job = |value: &Value| value.get("jobs").or(value.get("job")).is_some();
                for document in &parsed.documents {
                    if is_job(document) || document.items().iter().any(is_job) {
                        return;
                    }
                    let section = if artifact.depth == 0 { &document.span } else { around.section };
                    self.in_value(document, Around::of(section, around.weight));
                    sections.push(section);
                }
                // Without a tree, a key is not known to be the cluster's, and any other beats it.
                if parsed.error.is_some() && artifact.depth == 0 {
                    self.in_assignments(&artifact.text, &['=', ':'], around.as_default());
                } else if artifact.format() == Format::Data
                    && first_statement(&artifact.text).starts_with('[')
                {
                    // YAML takes the first section of an INI file for a list, and reads no further.
                    self.in_assignments(&artifact.text, &['='], around);
                }
            }
            (Format::Unit, _) => {
                let words = service_words(&artifact.text);
                for word in &words {
                    let bare = word.trim_start_matches("Environment=").trim_matches('"');
                    self.in_word(&word.part(bare), around);
                }
            }
            (Format::Other | Format::PowerShell, _) => {
                self.in_assignments(&artifact.text, &['='], around)
            }
            _ => artifact.commands().iter().for_each(|command| self.in_command(command, around)),
        }
        for child in artifact.children() {
            if child.text.has_hole() || numbers(child.text.as_bytes()).next().is_some() {
                let start = child.text.span().range().start;
                let after = sections.partition_point(|span| span.range().start <= start);
                let section = sections[..after].last().unwrap_or(&around.section);
                self.in_artifact(child, Around::of(section, around.weight));
            }
        }
    }

    /// A block or an attribute at the top of a Terraform file. References are its environment's to follow.
    fn in_block(&mut self, block: &Entry, file: Around) {
        let around = Around::of(&block.value.span, file.weight);
        match (block.key.as_str(), block.value.entries()) {
            // Their versions are of providers, or only repeat others.
            ("terraform" | "provider" | "output", _) => {}
            ("locals", locals) => {
                locals.iter().for_each(|local| self.in_entry(local, file.section, file))
            }
            ("variable", [Entry { key, value, .. }]) => {
                if let Some(default) = value.get("default") {
                    let entry = Entry::new(key.clone(), default.clone());
                    self.in_entry(&entry, file.section, file.as_default());
                }
                value.get("type").inspect(|kind| self.in_expression(kind.span.clone(), file));
            }
            _ => self.in_entry(block, file.section, around),
        }
    }

    fn in_value(&mut self, value: &Value, around: Around) {
        // A string with spaces is prose, or else a file or a script that is read as an artifact.
        if let Some(word) = value.as_text().filter(|text| !text.trim().contains([' ', '\n'])) {
            return self.in_word(word, around);
        }
        value.items().iter().for_each(|item| self.in_value(item, around));
        let text = |key| value.text_at(key).map_or("", Text::as_str);
        if value.entries().is_empty() || is_schema(value) {
            return;
        }
        let group = text("apiVersion").split('/').next().unwrap_or_default();
        let named = [group, text("source"), text("type")].into_iter().find_map(Family::named_in);
        let around = around.of_family(named.or(value.get("talosVersion").map(|_| Family::Talos)));
        for (kind, path) in CLUSTERS {
            // A plan has the type under a key, and the attributes under `values`.
            let planned = value.get("values").filter(|_| text("type") == kind);
            let written = (group == kind || around.parents[1] == kind).then_some(value);
            if let Some(version) = planned.or(written).and_then(|object| object.at(path)) {
                self.in_scalar("cluster_version", version, around.section, around);
            }
        }
        if group == OPENSHIFT_GROUP && text("kind") == "ClusterVersion" {
            let paths = ["spec.desiredUpdate.version", "status.desired.version", "spec.channel"];
            let number = paths.into_iter().find_map(|path| {
                let text = value.text_at(path)?;
                let release = Release::of_openshift(
                    text.trim_start_matches(|letter| !char::is_numeric(letter)),
                )?;
                Some(Text::meaning(release.to_string(), text.span()))
            });
            number.inspect(|number| self.add(number, "", around.section, around.weight));
        }
        value.entries().iter().for_each(|entry| self.in_entry(entry, &value.span, around));
    }

    fn in_entry(&mut self, Entry { key, value, .. }: &Entry, map: &Span, around: Around) {
        let ([parent, grandparent], count) = (around.parents, self.0.len());
        // Under a block's label, `version` is that of a module or a chart.
        let is_in_block =
            grandparent == "module" || around.weight.is_of_terraform && map == around.outer;
        if BARE_KEYS.contains(&key.as_str()) && !is_in_block {
            let outer = Around { parents: [grandparent, ""], ..around };
            self.in_scalar(&format!("{parent}_{key}"), value, around.outer, outer);
        }
        if self.0.len() == count {
            self.in_scalar(key, value, map, around);
        }
        // As in a map by workspace.
        let has_choices = around.weight.is_of_terraform && key.ends_with("_version");
        for choice in value.entries().iter().filter(|_| has_choices) {
            self.in_scalar(key, &choice.value, map, around);
        }
        if self.0.len() == count && key != "annotations" {
            let inner = Around { outer: map, parents: [key, parent], ..around };
            self.in_value(value, inner.of_family(Family::named_in(key)));
        }
    }

    fn in_scalar(&mut self, name: &str, value: &Value, holder: &Span, around: Around) {
        // YAML takes `1.30` for a number.
        let text = match value.as_text() {
            Some(text) => text.clone(),
            None if value.is_unknown() => Text::hole(&value.span),
            None if matches!(value.data, Data::Float(_)) => Text::verbatim(value.span.clone()),
            None => return,
        };
        self.in_setting(name, &text, holder, around);
    }

    /// What a key or a variable is given: a number, or an expression with a default in it.
    fn in_setting(&mut self, name: &str, value: &Text, holder: &Span, around: Around) {
        let bare = value.trim().trim_matches(['"', '\'']).trim_start_matches("stable-");
        let is_number = numbers(bare.as_bytes()).next().is_some_and(|number| number.start == 0);
        let (texts, around) = match is_number {
            true => (vec![value.part(bare)], around),
            false if value.has_hole() || bare.contains(['$', '{']) => {
                (value.spans().map(Text::verbatim).collect(), around.as_default())
            }
            false => return,
        };
        for text in texts {
            let Some(number) = numbers(text.as_bytes()).next() else { continue };
            let after = &text.as_bytes()[number.end..];
            // The parts of k3s, such as containerd, have its suffix too.
            let is_release = ["version", "release", "tag"].contains(&canonical(name).as_str());
            let is_range = is_number && matches!(after, [b',' | b' ', ..] | b"+");
            if is_range || !(names_version(name) || is_release && by_suffix(after).is_some()) {
                continue;
            }
            // Kubespray's name, which other playbooks for kubeadm have taken over.
            let of_kubespray = (name == "kube_version").then_some(Family::Upstream);
            let named = by_suffix(after).or(Family::named_in(name));
            let family = named.or(around.weight.family).or(of_kubespray);
            let is_section =
                |key: &&str| SECTIONS.split(' ').any(|word| canonical(key).contains(word));
            let is_of_cluster = family.is_some()
                || around.weight.is_of_terraform
                || matches!(around.parents[0], "" | "data")
                || around.parents.iter().any(is_section);
            let weight = Weight { family, is_private: !is_of_cluster, ..around.weight };
            self.add(&text.slice(number), name, holder, weight);
        }
    }

    /// A URL, a package, an image or `NAME=value`.
    fn in_word(&mut self, word: &Text, around: Around) {
        let count = self.0.len();
        for number in numbers(word.as_bytes()) {
            let (before, after) = (&word[..number.start], &word[number.end..]);
            let is_release =
                ["/download/", "/k3s:", "-upgrade:"].iter().any(|end| before.ends_with(end));
            let (prefix, suffix) = (by_prefix(before), by_suffix(after.as_bytes()));
            let family = suffix.filter(|_| is_release || prefix.is_some()).map(Some).or(prefix);
            let Some(family) = family.filter(|_| !after.contains("/kubectl")) else { continue };
            // One node class's image is not another's.
            let is_private = family == Some(Family::Eks) && !around.weight.is_of_terraform;
            let weight = Weight { is_private, ..around.of_family(family).weight };
            self.add(&word.slice(number), "", around.section, weight);
        }
        let is_variable = |name: &Text| !name.starts_with('-') && !name.contains(' ');
        if let Some((name, value)) =
            word.cut('=').filter(|(name, _)| is_variable(name) && self.0.len() == count)
        {
            self.in_setting(&name, &value, around.section, around);
        }
        if word.has_hole() && self.0.len() == count {
            word.spans().for_each(|piece| self.in_expression(piece, around));
        }
    }

    /// `${NAME:-1.31}`, `name | default('1.31')` and `name = optional(string, "1.31")`.
    fn in_expression(&mut self, expression: Span, around: Around) {
        let text = Text::verbatim(expression);
        for number in numbers(text.as_bytes()) {
            let before = text[..number.start].trim_end_matches([' ', '"', '\'', '(']);
            let signs = [":-", ":=", "default", "optional(string,"];
            let Some(rest) = signs.iter().find_map(|sign| before.strip_suffix(sign)) else {
                continue;
            };
            let name = last_name(rest.trim_end_matches([' ', '|', '=']));
            let release =
                text[number.start..].split([' ', '"', '\'', '}']).next().unwrap_or_default();
            self.in_setting(name, &text.part(release), around.section, around.as_default());
        }
    }

    fn in_command(&mut self, command: &Command, around: Around) {
        let words = &command.words;
        let installer = words.iter().take(3).find_map(|word| Family::called(base_name(word)));
        let around = around.of_family(installer);
        let is_message =
            words.first().is_some_and(|program| program == "echo" || program == "printf");
        let meant = words.iter().filter(|word| !is_message || word.contains("://"));
        command.assignments.iter().chain(meant).for_each(|word| self.in_word(word, around));
        // Any other program's `--kubernetes-version` is what it validates or renders for.
        for (name, value) in options(words).filter(|_| installer.is_some()) {
            self.in_setting(&name, &value, around.section, around);
        }
    }

    /// Those of a Makefile, a Dockerfile or an INI file.
    fn in_assignments(&mut self, text: &Text, signs: &[char], around: Around) {
        for line in ini::lines(text) {
            let Line::Content(line) = line else { continue };
            let keyword =
                ["export ", "ARG ", "ENV ", "$"].iter().find_map(|word| line.strip_prefix(word));
            let assignment = keyword.unwrap_or(&line).split(" #").next().unwrap_or_default();
            let spaced = || assignment.split_once(' ').filter(|_| line.starts_with("ENV "));
            let Some((left, value)) = assignment.split_once(signs).or_else(spaced) else {
                continue;
            };
            let is_default = left.ends_with('?') || line.starts_with("ARG ");
            let around = if is_default { around.as_default() } else { around };
            let (name, value) =
                (left.trim_end_matches([' ', '\t', ':', '?']), line.part(value.trim()));
            if !name.contains(' ') {
                self.in_setting(name, &value, around.section, around);
                value.words().take(1).for_each(|word| self.in_word(&word, around));
            }
        }
    }
}
