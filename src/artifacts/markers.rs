//! The cheap first test, which leaves other people's files unparsed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, Match, MatchKind, packed};
use memchr::memmem;

use super::decode::{BLOB_STARTS, is_base64};

/// These announce a blob, however its content starts.
const ENCODINGS: [&str; 6] =
    ["ncoding: b", "ncoding: gz", "ncoding: \"", "source: data:", "\"data:", "base64 -d"];

/// Until this many bytes have been searched, a pass for each word costs less than building a table.
const WORTH_A_TABLE: usize = 16 << 10;

/// What starting those passes costs, in bytes.
const COST_OF_A_SEARCH: usize = 512;

/// Finds which of up to 64 lists of words a text has a word of.
pub struct Markers {
    words: Vec<&'static str>,
    /// For each word, a bit for each list that has it or its start. None for the start of a blob.
    lists: Vec<Option<u64>>,
    searched: AtomicUsize,
    table: OnceLock<Table>,
}

struct Table {
    all: AhoCorasick,
    /// Several times faster at skipping text with no word. It has only the words that hold no other,
    /// and not every processor has it.
    any: Option<packed::Searcher>,
}

impl Table {
    fn find(&self, text: &[u8], mut at: usize) -> Option<Match> {
        if let Some(any) = &self.any {
            let inner = any.find_in(text, (at..text.len()).into())?;
            at = at.max(inner.start().saturating_sub(self.all.max_pattern_len()));
        }
        self.all.find(Input::new(text).range(at..))
    }
}

impl Markers {
    pub fn new(lists: &[&[&'static str]]) -> Self {
        let mut words = lists.concat();
        words.sort_unstable();
        words.dedup();
        let bits = |word: &&str| {
            let starts =
                |start: &&str| start.as_bytes()[0] == word.as_bytes()[0] && word.starts_with(start);
            let having = lists.iter().zip(0..).filter(|(list, _)| list.iter().any(starts));
            Some(having.fold(0, |bits, (_, bit)| bits | 1 << bit))
        };
        let of_blobs =
            ENCODINGS.map(|_| Some(u64::MAX)).into_iter().chain(BLOB_STARTS.map(|_| None));
        let lists = words.iter().map(bits).chain(of_blobs).collect();
        words.extend(ENCODINGS.iter().chain(&BLOB_STARTS));
        Self { words, lists, searched: AtomicUsize::new(0), table: OnceLock::new() }
    }

    /// A bit for each list. Encoded text could hold any word.
    pub fn in_text(&self, text: &[u8]) -> u64 {
        let bits_at = |word: usize, at: usize| {
            let starts_blob = || text[..at].last().is_none_or(|&it| it == b'=' || !is_base64(it));
            self.lists[word].unwrap_or_else(|| if starts_blob() { u64::MAX } else { 0 })
        };
        let mut bits = 0;
        if let Some(table) = self.table(text.len()) {
            let mut at = 0;
            while bits != u64::MAX
                && let Some(found) = table.find(text, at)
            {
                bits |= bits_at(found.pattern().as_usize(), found.start());
                at = found.start() + 1;
            }
        } else {
            for (index, word) in self.words.iter().enumerate() {
                memmem::find_iter(text, word).for_each(|at| bits |= bits_at(index, at));
            }
        }
        bits
    }

    fn table(&self, bytes: usize) -> Option<&Table> {
        let build = || {
            let all = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::DFA))
                .match_kind(MatchKind::LeftmostLongest)
                .build(&self.words)
                .expect("a few short words fit an automaton");
            let has_other =
                |word: &str| self.words.iter().any(|it| *it != word && word.contains(it));
            let mut any = packed::Config::new().heuristic_pattern_limits(false).builder();
            any.extend(self.words.iter().filter(|word| !has_other(word)));
            Table { all, any: any.build() }
        };
        self.table.get().or_else(|| {
            let searched = self.searched.fetch_add(bytes + COST_OF_A_SEARCH, Ordering::Relaxed);
            (searched + bytes > WORTH_A_TABLE).then(|| self.table.get_or_init(build))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_finds_what_the_passes_do() {
        let markers = Markers::new(&[&["kubelet-arg"], &["kubelet", "other"], &["let-a"]]);
        let texts = ["", "a kubelet-arg", "kubelet", "outlet-a", "a: H4sIAAAA", "aH4sIAAAA"];
        let search = || texts.map(|text| markers.in_text(text.as_bytes()));
        assert_eq!(search(), [0, 7, 2, 4, u64::MAX, 0]);
        markers.in_text(&[b' '; 2 * WORTH_A_TABLE]);
        assert!(markers.table.get().is_some());
        assert_eq!(search(), [0, 7, 2, 4, u64::MAX, 0]);
    }
}
