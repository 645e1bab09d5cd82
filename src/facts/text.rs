//! Versions in text of any format, found by line: a template or a broken file has them too.

use std::ops::Range;

use super::statement::{Family, Statement, canonical, names_version};
use crate::kubelet::Stated;
use crate::kubelet::catalog::NEWEST;
use crate::syntax::Text;

/// A longer line is minified data, or prose.
const LONGEST_LINE: usize = 400;

/// How far up the key is looked for that a bare `version:` belongs to.
const MAX_LINES_UP: usize = 40;

/// What stands right before the version in a download's URL, a package or an image.
const PREFIXES: [(&str, Option<Family>); 20] = [
    ("dl.k8s.io/", None),
    ("dl.k8s.io/release/", None),
    ("kubernetes-release/release/", None),
    ("/core:/stable:/", None),
    ("/core/stable/", None),
    ("/kubelet:", None),
    ("hyperkube:", None),
    ("hyperkube-amd64:", None),
    ("/kube-apiserver:", None),
    ("kubelet=", None),
    ("kubelet-", None),
    ("kubeadm=", None),
    ("--kubernetes-version ", None),
    ("kindest/node:", Some(Family::Kind)),
    ("-release/channels/", Some(Family::Rancher)),
    ("amazon-eks-node-", Some(Family::Eks)),
    ("x86_64-standard-", Some(Family::Eks)),
    ("arm64-standard-", Some(Family::Eks)),
    ("/eks/optimized-ami/", Some(Family::Eks)),
    ("aws-k8s-", Some(Family::Eks)),
];

/// What a distribution puts after the version.
const SUFFIXES: [(&str, Family); 3] =
    [("k3s", Family::Rancher), ("rke2", Family::Rancher), ("k0s", Family::K0s)];

/// How a program reads a variable that it has a default for.
const ENVIRONMENTS: [&str; 5] = ["ENV[", "ENV.fetch(", "environ.get(", "getenv(", "process.env."];

struct Mention {
    range: Range<usize>,
    name: String,
    is_default: bool,
    family: Option<Family>,
}

/// The cheap test, for every file of the walk.
pub(super) fn may_state_version(text: &[u8], is_hcl: bool) -> bool {
    let mut numbers = numbers(text);
    match is_hcl {
        true => numbers.next().is_some(),
        false => numbers.any(|range| mention(text, range).is_some()),
    }
}

pub(super) fn statements(text: &Text) -> impl Iterator<Item = Statement> {
    numbers(text.as_bytes()).filter_map(|range| {
        let Mention { range, name, is_default, family } = mention(text.as_bytes(), range)?;
        let version = Stated::parse(&text.slice(range))?;
        Some(Statement {
            used_at: version.span.clone(),
            version,
            name,
            is_default,
            is_sample: false,
            family,
        })
    })
}

/// Each `1.30` or `v1.30.4` that could be a release of Kubernetes.
pub(super) fn numbers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let digits = |at: usize| text.iter().skip(at).take_while(|it| it.is_ascii_digit()).count();
    memchr::memmem::find_iter(text, b"1.").filter_map(move |one| {
        let start = one - usize::from(text[..one].ends_with(b"v"));
        let is_in_word =
            text[..start].last().is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'.');
        let mut end = one + 2 + digits(one + 2);
        let minor: u16 = str::from_utf8(&text[one + 2..end]).ok()?.parse().ok()?;
        let part = |at: usize| Some(digits(at + 1)).filter(|&it| it > 0 && text[at] == b'.');
        end += part(end).map_or(0, |length| length + 1);
        (!is_in_word && part(end).is_none() && (5..=NEWEST.0 + 4).contains(&minor))
            .then_some(start..end)
    })
}

fn mention(text: &[u8], range: Range<usize>) -> Option<Mention> {
    let window = range.start.saturating_sub(LONGEST_LINE);
    let start = memchr::memrchr(b'\n', &text[window..range.start]).map(|at| window + at + 1);
    let start = start.or((window == 0).then_some(0))?;
    let before = str::from_utf8(&text[start..range.start]).ok()?;
    let after = &text[range.end..text.len().min(range.end + LONGEST_LINE)];
    let after = String::from_utf8_lossy(after.split(|byte| *byte == b'\n').next()?);
    if is_talk(before) {
        return None;
    }
    let found = |name: &str, is_default, family| {
        Some(Mention { range: range.clone(), name: canonical(name), is_default, family })
    };
    let suffix = ["+", "-", "%2B"].iter().find_map(|sign| after.strip_prefix(sign));
    let suffix = suffix.unwrap_or_default();
    let distribution = SUFFIXES.iter().find(|(name, _)| suffix.starts_with(name)).map(|it| it.1);
    let assigned = assigned_name(before);
    if let Some(family) = distribution {
        let (name, is_default) = assigned.unwrap_or_default();
        let is_component = ["containerd", "cri", "flannel"].iter().any(|it| before.contains(it));
        return found(name, is_default, Some(family)).filter(|_| !is_component);
    }
    let unquoted = before.trim_end_matches(['"', '\'']);
    let is_before =
        |prefix: &str| prefix.bytes().rev().eq(unquoted.bytes().rev().take(prefix.len()));
    if let Some((_, family)) = PREFIXES.iter().find(|(prefix, _)| is_before(prefix)) {
        return found("", false, *family).filter(|_| !after.contains("/kubectl"));
    }
    let (name, is_default) = assigned?;
    let is_bound =
        after.trim_start_matches(['"', '\'']).starts_with(['+', ',']) && after.contains("1.");
    // As in an image or a plugin, `kubernetes:1.13.5`.
    let mut letters = canonical(name);
    let is_tag =
        before.strip_suffix(':').is_some_and(|it| it.ends_with(name)) && !letters.contains("ver");
    let owner = match letters.as_str() {
        _ if is_bound || is_tag => return None,
        "version" | "tag" => match parent_key(text, start, before)? {
            "metadata" if memchr::memmem::find(text, b"eksctl.io/").is_some() => "eks",
            parent => parent,
        },
        _ => "",
    };
    letters.insert_str(0, &canonical(owner));
    names_version(&letters).then(|| {
        let family = Family::named_in(name).or_else(|| Family::named_in(owner));
        Mention { range, name: letters, is_default, family }
    })
}

/// A comment, a message or a condition speaks of a version without choosing it.
fn is_talk(before: &str) -> bool {
    let line = before.trim_start_matches([' ', '\t', '-']);
    let first = line.split([' ', ':', '(']).next().unwrap_or_default().trim_matches('"');
    let is_message = matches!(first, "echo" | "printf") && !line.contains("://");
    line.starts_with(['#', ';', '*'])
        || line.starts_with("//")
        || line.contains(" # ")
        || is_message
        || matches!(
            first,
            "description" | "summary" | "name" | "msg" | "when" | "if" | "elif" | "assert"
        ) && !line.contains("/eks/")
}

/// The name in `name: `, `NAME="${NAME:-`, `{{ name | default('` or `name = optional(string, "`, and
/// whether the value is a default.
fn assigned_name(before: &str) -> Option<(&str, bool)> {
    let mut rest = before.trim_end_matches("stable-").trim_end_matches(is_padding);
    if let Some((anchored, _)) = rest.rsplit_once(" &") {
        rest = anchored;
    }
    let (rest, is_default) = if let Some(rest) =
        rest.strip_suffix('(').and_then(|it| it.trim_end().strip_suffix("default"))
    {
        let inner = rest.trim_end_matches([' ', '|']);
        // In `name: "{{ other | default(`, the other may be named for anything.
        let outer = inner.split_once("{{").and_then(|(outer, _)| assigned_name(outer));
        let is_version = |name: &str| names_version(&canonical(name));
        if let Some((name, _)) =
            outer.filter(|it| is_version(it.0) && !is_version(last_name(inner)))
        {
            return Some((name, true));
        }
        (inner, true)
    } else if let Some(rest) = rest.strip_suffix("optional(string,") {
        (rest.trim_end().strip_suffix('=')?, true)
    } else if let Some(inner) = rest.strip_suffix(":-") {
        let (outer, _) = inner.rsplit_once("${")?;
        (outer.trim_end_matches(is_padding).strip_suffix('=').unwrap_or(inner), true)
    } else if rest.ends_with(['|', ',']) && ENVIRONMENTS.iter().any(|it| rest.contains(it)) {
        (rest.split_once('=')?.0, true)
    } else if let Some(rest) = rest.strip_suffix("?=") {
        (rest, true)
    } else {
        ([":=", "=>", "=", ":"].iter().find_map(|sign| rest.strip_suffix(sign))?, false)
    };
    Some((last_name(rest), is_default)).filter(|(name, _)| !name.is_empty())
}

/// The name that some text ends with, in quotes or not.
pub(super) fn last_name(text: &str) -> &str {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-./".contains(letter);
    text.trim_end_matches(is_padding)
        .rsplit(|letter| !is_in_name(letter))
        .next()
        .unwrap_or_default()
}

fn is_padding(letter: char) -> bool {
    matches!(letter, ' ' | '\t' | '"' | '\'')
}

/// The key on the nearest line above `start` that is indented less than `line`.
fn parent_key<'a>(text: &'a [u8], start: usize, line: &str) -> Option<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = text[..start].rsplit(|byte| *byte == b'\n').take(MAX_LINES_UP);
    let mut lines = lines.filter_map(|it| str::from_utf8(it).ok());
    let parent = lines.find(|it| {
        indent(it) < indent(line) && !it.trim_start().starts_with('#') && !it.trim().is_empty()
    })?;
    Some(parent.split([':', '=']).next()?.trim().trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stated(text: &str) -> Vec<String> {
        let describe = |it: Statement| {
            format!("{}{}", it.version.span.source(), if it.is_default { "?" } else { "" })
        };
        statements(&Text::sample(text)).map(describe).collect()
    }

    #[test]
    fn a_version_is_found_as_people_write_it() {
        for (text, expected) in [
            ("kube_version: 1.30.5", "1.30.5"),
            ("K8S_VERSION=\"${K8S_VERSION:-1.31}\"", "1.31?"),
            ("K8sVersion=${2:-1.24.2}", "1.24.2?"),
            ("K8S_VERSION = ENV[\"V\"] || \"1.10.9\"", "1.10.9?"),
            ("k8s_version = os.getenv('V', '1.30')", "1.30?"),
            ("KUBERNETES_VERSION ?= v1.29.1", "v1.29.1?"),
            ("kubernetes:\n  # pinned\n  version: v1.34.2", "v1.34.2"),
            ("  \"kubernetesVersion\": \"1.28\",", "1.28"),
            ("release: &v v1.30.4+k3s1", "v1.30.4"),
            ("curl -LO https://dl.k8s.io/release/v1.22.17/bin/linux/amd64/kubelet", "v1.22.17"),
            ("echo 'deb https://pkgs.k8s.io/core:/stable:/v1.32/deb/ /' | tee k.list", "v1.32"),
            ("apt-get install -y kubelet=1.27.3-00", "1.27.3"),
            ("url: {{ kubernetes_version | default('v1.33.0') }}", "v1.33.0?"),
            ("K8S_VERSION: \"{{ CUSTOM | default ('1.34.0') }}\"", "1.34.0?"),
            ("kube_version: \"{{ lookup('env', 'V') | default('1.32', true) }}\"", "1.32?"),
            ("  k8s_version = optional(string, \"1.35\")", "1.35?"),
        ] {
            assert_eq!(stated(text), [expected], "{text}");
        }
    }

    #[test]
    fn other_numbers_are_not_taken() {
        for text in [
            "# kube_version: 1.30.5",
            "kubeVersion: \">= 1.21\"",
            "when: kube_version is version('1.24', '<')",
            "app.kubernetes.io/version: v1.25.0",
            "cilium:\n  version: 1.17.1",
            "curl -LO https://dl.k8s.io/release/v1.22.17/bin/linux/amd64/kubectl",
            "kube_node: 1.20.3.4",
            "  - kubernetes:1.13.5",
            "if [ $K8S_VERSION = 1.24 ]; then",
            "containerd: v1.7.23-k3s2",
            "cilium_version: \"{{ pinned | default('1.17.1') }}\"",
        ] {
            assert_eq!(stated(text), [""; 0], "{text}");
        }
    }
}
