//! What must not be shown of one line.
//!
//! No list of the names of secrets is ever complete, so this goes by the list that is: a value is
//! shown if it is the kubelet's or cannot be a secret, and any other is hidden.

use std::ops::Range;

use super::names;
use super::words::{self, Assignment};
use crate::kubelet::Secrecy;
use crate::kubelet::catalog::FlagSpec;
use crate::sort;

/// Past this many layers of quotes and brackets, the rest is hidden.
const MAX_DEPTH: usize = 12;

/// A part of the line that a finding is about.
#[derive(Clone)]
pub struct Place {
    pub range: Range<usize>,
    /// None if the finding names no setting that the kubelet has.
    pub setting: Option<Secrecy>,
}

/// The bytes to hide, in order. The line `above` may end with an option whose value is on this one.
pub fn hidden(line: &str, above: &str, mut places: Vec<Place>) -> Vec<Range<usize>> {
    sort::by_key(&mut places, |place| place.range.start);
    // Each now reaches as far as any before it, so that both ends can be searched.
    let reach = places.iter().scan(0, |end, place| {
        *end = place.range.end.max(*end);
        Some(*end)
    });
    let mut scanner = Scanner { line, reach: reach.collect(), places, hidden: Vec::new() };
    let owner = words::trailing_option(above).map(|option| Owner::named(option, None));
    scanner.sequence(0..line.len(), owner, Context { depth: 0, in_brackets: false });
    scanner.hidden.retain(|range| !range.is_empty());
    scanner.hidden
}

struct Scanner<'a> {
    line: &'a str,
    places: Vec<Place>,
    reach: Vec<usize>,
    hidden: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct Context {
    depth: usize,
    in_brackets: bool,
}

/// Whose value a word is.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Kubelet(Secrecy),
    /// Another program's option, or an environment variable.
    Program,
    /// Any other key, or a list.
    Other,
}

impl Owner {
    /// `blamed` is there if a finding points at the name.
    fn named(name: &str, blamed: Option<&Place>) -> Self {
        let of_place = || blamed?.setting.or_else(|| names::misspelt_setting(name));
        match names::setting(name).or_else(of_place) {
            Some(secrecy) => Self::Kubelet(secrecy),
            None if name.starts_with('-') || !name.contains(char::is_lowercase) => Self::Program,
            None => Self::Other,
        }
    }
}

impl Scanner<'_> {
    fn places_at(&self, range: &Range<usize>) -> impl Iterator<Item = &Place> {
        let first = self.reach.partition_point(|end| *end <= range.start);
        let last = self.places.partition_point(|place| place.range.start < range.end);
        let start = range.start;
        self.places[first.min(last)..last].iter().filter(move |place| place.range.end > start)
    }

    /// Names, options and values, one after another. True if any is the kubelet's.
    fn sequence(
        &mut self,
        range: Range<usize>,
        mut owner: Option<Owner>,
        context: Context,
    ) -> bool {
        let (mut at, mut has_setting) = (range.start, false);
        while let Some(first) = self.line[at..range.end].chars().next() {
            let rest = &self.line[at..range.end];
            let is_alone = rest[first.len_utf8()..].chars().next().is_none_or(char::is_whitespace);
            if context.depth > 0 && rest.starts_with("\\n") {
                (at, owner) = (at + 2, None);
            } else if first.is_whitespace() || is_alone && "\\`\"'".contains(first) {
                at += first.len_utf8();
            } else if first == '-' && is_alone {
                (at, owner) = (at + 1, owner.or(Some(Owner::Other)));
            } else if ",]})".contains(first) || is_alone && ";|&".contains(first) {
                at += 1;
            } else if first == '#' && (is_alone || owner.is_none()) && context.depth == 0 {
                self.comment(at..range.end);
                break;
            } else {
                let (end, is_setting) = self.item(at..range.end, &mut owner, context);
                has_setting |= is_setting;
                at = end.max(at + first.len_utf8());
            }
        }
        has_setting
    }

    /// One assignment, option or word. Gives its end, and whether it is the kubelet's.
    fn item(
        &mut self,
        range: Range<usize>,
        pending: &mut Option<Owner>,
        context: Context,
    ) -> (usize, bool) {
        let (rest, start) = (&self.line[range.clone()], range.start);
        let awaited = pending.take();
        if let Some((assignment, owner)) = self.assignment(range.clone(), awaited) {
            let from = start + assignment.value_start;
            let end = self.value_end(from..range.end, owner, assignment.is_spaced, context);
            let is_setting = self.value(from..end, Some(owner), context);
            return (end, is_setting);
        }
        let end = self.value_end(range.clone(), awaited.unwrap_or(Owner::Other), false, context);
        let word = &rest[words::inside(&rest[..end - start]).0];
        if words::is_option(word) || awaited.is_none() && FlagSpec::find(word).is_some() {
            let owner = Owner::named(word, self.blamed(start..end));
            *pending = Some(owner);
            return (end, matches!(owner, Owner::Kubelet(_)));
        }
        (end, self.value(start..end, awaited, context))
    }

    /// The place that lies within a name, or ends in its value.
    fn blamed(&self, name: Range<usize>) -> Option<&Place> {
        let is_own = |place: &&Place| {
            let text = self.line.get(place.range.clone()).unwrap_or_default();
            place.range.start + 1 >= name.start && !text.contains(char::is_whitespace)
        };
        self.places_at(&name).find(is_own)
    }

    /// None where what looks like one may be a secret with `=` or `:` in it.
    fn assignment(
        &self,
        range: Range<usize>,
        awaited: Option<Owner>,
    ) -> Option<(Assignment, Owner)> {
        let assignment = words::assignment(&self.line[range.clone()])?;
        let at = range.start + assignment.name.start..range.start + assignment.name.end;
        let name = &self.line[at.clone()];
        let owner = Owner::named(name, self.blamed(at.clone()));
        let is_known = name.starts_with("--") || names::setting(name).is_some();
        let is_in_secret = self
            .places_at(&at)
            .any(|place| place.setting == Some(Secrecy::Whole) && place.range.end > at.end + 1);
        let is_name = match awaited {
            Some(Owner::Kubelet(_)) => name.starts_with("--"),
            _ if is_known => true,
            _ if is_in_secret => false,
            // Windows' `sc.exe` takes `name= value`.
            None if assignment.is_doubtful => {
                self.line[at.end..].starts_with("= ") && !names::looks_generated(name)
            }
            _ if assignment.is_doubtful => false,
            Some(Owner::Program) => {
                !name.contains(char::is_lowercase) || self.places_at(&at).next().is_some()
            }
            _ => true,
        };
        is_name.then_some((assignment, owner))
    }

    fn value_end(
        &self,
        range: Range<usize>,
        owner: Owner,
        is_spaced: bool,
        context: Context,
    ) -> usize {
        let text = &self.line[range.clone()];
        let is_enclosed = words::inside(text).0.start > 0;
        let is_header = owner == Owner::Kubelet(Secrecy::Whole);
        let takes_spaces = is_spaced && !is_enclosed || is_header;
        let is_shown = matches!(owner, Owner::Kubelet(_)) && !is_header;
        let ends = |rest: &str| {
            context.in_brackets && rest.starts_with(',') && (!is_header || is_enclosed)
                || context.depth > 0 && rest.starts_with("\\n")
                || rest.starts_with(" #")
                || is_enclosed && rest.starts_with(';')
                || is_header && (rest.starts_with(" --") || rest.trim_end() == " \\")
                || !takes_spaces && rest.starts_with(char::is_whitespace)
        };
        let mut length = words::word_length(text, ends);
        if is_shown {
            // A stray quote or a missing comma must not make the words after it the kubelet's.
            let is_past = |(at, character): &(usize, char)| {
                let (rest, after) = (&text[*at..], &text[*at + character.len_utf8()..]);
                rest.starts_with(" -") && after[1..].starts_with(|it: char| !it.is_ascii_digit())
                    || rest.starts_with("&&")
                    || !is_enclosed && *character == ' ' && words::assignment(after).is_some()
                    || *character == ';' && !after.starts_with(|it: char| it.is_ascii_digit())
                    || !is_enclosed && ends(rest)
            };
            length = text[..length].char_indices().find(is_past).map_or(length, |(at, _)| at);
        }
        range.start + text[..length].trim_end().len()
    }

    /// True if it is, or holds, a setting of the kubelet's.
    fn value(&mut self, range: Range<usize>, owner: Option<Owner>, context: Context) -> bool {
        let text = &self.line[range.clone()];
        let (inner, in_brackets) = words::inside(text);
        let content = &text[inner.clone()];
        let inner = range.start + inner.start..range.start + inner.end;
        let blamed = self.places_at(&range).filter_map(|place| place.setting).max();
        if let Some(Owner::Kubelet(secrecy)) = owner {
            self.setting(inner, secrecy.max(blamed.unwrap_or(secrecy)));
            return true;
        }
        if blamed == Some(Secrecy::Whole) && !content.contains("--") && !content.contains(": ") {
            self.setting(inner, Secrecy::Whole);
            return true;
        }
        if names::is_harmless(text) || names::is_harmless(content) {
            return self.places_at(&range).next().is_some();
        }
        let name = words::assignment(content).map(|assignment| &content[assignment.name]);
        let has_parts = content.contains(|it: char| it.is_whitespace() || "\"'[{".contains(it))
            || in_brackets
            || content.contains("=--")
            || name.is_some_and(|name| name.starts_with("--") || names::setting(name).is_some());
        // k3s gives `v=2` for `--v=2`.
        if let Some(flag) = name.and_then(FlagSpec::find).filter(|_| !has_parts) {
            self.setting(inner, Secrecy::of_flag(flag));
            return true;
        }
        // What a finding points at is the kubelet's, and so is a map or a list that it covers.
        let is_blamed = self.places_at(&range).any(|place| {
            let is_within = range.start <= place.range.start && place.range.end <= range.end;
            let covers = place.range.start <= inner.start && inner.end <= place.range.end;
            let is_a_setting = place.setting.is_some_and(|secrecy| secrecy < Secrecy::Whole);
            is_within && !has_parts
                || covers
                    && is_a_setting
                    && !content.contains(" -")
                    && (is_within || owner != Some(Owner::Program))
        });
        // A taint's `key` and `value` could be anyone's, but for the `effect` beside them.
        let is_taint = blamed == Some(Secrecy::Plain)
            && text.starts_with('{')
            && content.contains("effect")
            && !content.contains(['{', '[']);
        if is_blamed || is_taint {
            self.setting(inner, blamed.unwrap_or(Secrecy::Plain));
            return true;
        }
        let mark = self.hidden.len();
        let is_smaller = inner.len() < range.len() || owner.is_some();
        if has_parts && is_smaller && context.depth < MAX_DEPTH {
            let context = Context { depth: context.depth + 1, in_brackets };
            if self.sequence(inner.clone(), None, context)
                || self.places_at(&range).next().is_some()
            {
                return true;
            }
            self.hidden.truncate(mark);
        }
        let is_word = names::is_plain_word(content) || names::setting(content).is_some();
        if owner.is_some() || !is_word || in_brackets && context.depth > 0 {
            self.hidden.push(inner);
        }
        false
    }

    fn setting(&mut self, range: Range<usize>, secrecy: Secrecy) {
        let value = &self.line[range.clone()];
        // A header's name is no secret, and tells the reader which one is meant.
        let header = words::assignment(value).filter(|header| {
            secrecy == Secrecy::Whole
                && header.is_spaced
                && !names::looks_generated(&value[header.name.clone()])
        });
        let skipped = header.map_or(0, |header| header.value_start);
        let start = range.start + skipped;
        if value[skipped..].contains(char::is_alphanumeric) {
            let secrets = secrecy.ranges(&value[skipped..]).into_iter();
            self.hidden.extend(secrets.map(|secret| start + secret.start..start + secret.end));
        }
    }

    /// Prose stays, but for the words that are, or may be, secrets.
    fn comment(&mut self, range: Range<usize>) {
        let mut is_announced = false;
        let mut at = range.start;
        for piece in self.line[range].split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            let (name, value) = word.split_once('=').unwrap_or(("", word));
            let is_foreign = !name.is_empty() && names::setting(name).is_none();
            let is_secret = is_announced
                || is_foreign
                || value.contains('@') && value.contains(':')
                || words::alphanumeric_runs(value).any(|run| names::looks_generated(&value[run]));
            let is_blamed = self.places_at(&(at..at + word.len())).next().is_some();
            if is_secret && !is_blamed && !names::is_harmless(value) {
                self.hidden.push(at + word.len() - value.len()..at + word.len());
            }
            if word.contains(char::is_alphanumeric) {
                is_announced = words::is_option(word) && names::setting(word).is_none()
                    || names::announces_secret(word.trim_end_matches(':'));
            }
            at += piece.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::secrets::with_masks;

    /// `«»` marks a place of a finding about a setting, and `‹›` one of any other finding.
    fn shown(marked: &str) -> String {
        let (above, marked) = marked.split_once('\n').unwrap_or(("", marked));
        let (mut line, mut places, mut start) = (String::new(), Vec::new(), 0);
        for character in marked.chars() {
            match character {
                '«' | '‹' => start = line.len(),
                '»' => {
                    places.push(Place { range: start..line.len(), setting: Some(Secrecy::Plain) })
                }
                '›' => places.push(Place { range: start..line.len(), setting: None }),
                _ => line.push(character),
            }
        }
        with_masks(&line, &hidden(&line, above, places))
    }

    fn assert_all_show(cases: &[(&str, &str)]) {
        let outcomes = cases.iter().map(|(line, wanted)| (shown(line), *wanted));
        assert_eq!(Vec::from_iter(outcomes.filter(|(shown, wanted)| shown != wanted)), []);
    }

    #[test]
    fn values_that_are_not_the_kubelets_are_hidden() {
        assert_all_show(&[
            (
                "k3s agent -t ab --kubelet-arg=max-pods=«x»",
                "k3s agent -t *** --kubelet-arg=max-pods=x",
            ),
            ("k3s agent -tAb12 --kubelet-arg max-pods=x", "k3s agent *** --kubelet-arg max-pods=x"),
            ("k3s --token \\\n  ab --kubelet-arg=‹pod›=x", "  *** --kubelet-arg=pod=x"),
            (
                r#"c: ["agent", "--t", "ab", "--max-pods=x"]"#,
                r#"c: ["agent", "--t", "***", "--max-pods=x"]"#,
            ),
            (r#"E="P=u:ab@h:1" "A=--max-pods=«x»""#, r#"E="***" "A=--max-pods=x""#),
            (
                "w1 ansible_ssh_pass=p,w;x kubelet_max_pods=x",
                "w1 ansible_ssh_pass=*** kubelet_max_pods=x",
            ),
            ("w1 any='a b=c' d=e", "w1 any='***' d=***"),
            (r#"{"any":"a\"b","maxPods":"x"}"#, r#"{"any":"***","maxPods":"x"}"#),
            (r#""{\"any\":\"ab\",\"maxPods\":1}""#, r#""{\"any\":\"***\",\"maxPods\":1}""#),
            (r#"a: "any: ab\nmaxPods: x\nother: cd""#, r#"a: "any: ***\nmaxPods: x\nother: ***""#),
            (r#"{"maxPods":1 "any":"ab"}"#, r#"{"maxPods":1 "any":"***"}"#),
            ("{any: a b, maxPods: x}", "{any: ***, maxPods: x}"),
            ("     key: LS0tAb==", "     key: ***"),
            ("  LS0tAb==", "  ***"),
            ("  - ab", "  - ***"),
            ("Authorization: Bearer ab", "Authorization: ***"),
            ("$Any = \"ab\"; kubelet --v=2", "$Any = \"***\"; kubelet --v=2"),
            ("X=\"agent -t ab ‹--max-pod›=x\"", "X=\"agent -t *** --max-pod=x\""),
            ("  --max-pods=5\" -t ab \"cd\"", "  --max-pods=5\" -t *** \"cd\""),
            ("«Environment=A=--max-pods=x PROXY=ab»", "Environment=A=--max-pods=x PROXY=***"),
            ("--t a.b=c --u K10::server:ab --max-pods=x", "--t *** --u *** --max-pods=x"),
            ("maxPods: x # token: ab, or Zq9value7", "maxPods: x # token: *** or ***"),
        ]);
    }

    #[test]
    fn the_settings_that_hold_secrets_are_masked() {
        assert_all_show(&[
            (
                r#"{"staticPodURLHeader":{"A":["}b"]},"c":1}"#,
                r#"{"staticPodURLHeader":{"A":***},"c":1}"#,
            ),
            ("--manifest-url-header=A: b ‹c› --v=2", "--manifest-url-header=A: *** --v=2"),
            ("--manifest_url_header=ab \\", "--manifest_url_header=*** \\"),
            ("--manifest-url-header \\\n A:b --v=2", " A:*** --v=2"),
            ("‹staticPodURLHeadr›: {A: [b]}", "staticPodURLHeadr: {A: ***}"),
            ("  endpoint: «u:ab@host:4317»", "  endpoint: ***@host:4317"),
            ("--manifest-url https://u:ab@host/p?c=d", "--manifest-url https://***@host/p?***"),
            ("--storage-driver-password=«ab»", "--storage-driver-password=***"),
        ]);
    }

    #[test]
    fn the_kubelets_other_settings_stay_readable() {
        for line in [
            "A=\"--node-labels=app=valkey,cache-key=one,«secret/pass»=yes --v=2\"",
            "--register-with-taints=example-key=value:«NoSchedul»",
            "tlsPrivateKeyFile: /etc/Kubelet.key",
            "‹cgroupDrivr›: systemd # as containerd has it, für später",
            "  «example.com/token»: blue",
            "  - «pods,kube-reserved»",
            "kube_memory_reserved: «a lot»",
            "  - «{key: dedicated, effect: NoSchedul}»",
            "ExecStart=/usr/bin/kubelet $KUBELET_ARGS --config ${CONFIG} ‹Stray77›",
            "  memory.available: 100Mi",
            "  - ‹image-gc-high-threshold 70›",
            "  - {name: eviction-soft, value: «memory.available<1Gi»}",
            "Environment=A=--node-ip=x ‹--max-pods=200›",
        ] {
            assert_eq!(shown(line), line.replace(['«', '»', '‹', '›'], ""));
        }
    }

    proptest! {
        #[test]
        fn ranges_are_in_order_and_slice_the_line(
            line in r#"(max-pods|manifest-url-header|://|--|é|\u{a0}|\\n|[aB1@:=#$; \\"'{}\[\]|,-]){0,24}"#,
            (start, length) in (0..20_usize, 0..20_usize),
            setting in prop::sample::select(&[None, Some(Secrecy::Plain), Some(Secrecy::Whole)][..]),
        ) {
            let mut last = 0;
            for range in hidden(&line, "", vec![Place { range: start..start + length, setting }]) {
                prop_assert!(last <= range.start && line.get(range.clone()).is_some());
                last = range.end;
            }
        }
    }
}
