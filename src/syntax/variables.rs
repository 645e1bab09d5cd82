//! What a PowerShell or batch script's variables are certain to hold, as it is read from top to bottom.

use foldhash::HashMap;

use super::{HOLE, Text};

/// Bytes that a script may fill in from variables, so that `A=$A$A` stays cheap.
const EXPANSION_BUDGET: usize = 1 << 20;

#[derive(Debug, Clone)]
pub(super) enum Held {
    String(Text),
    Array(Vec<Text>),
}

impl Held {
    pub(super) fn into_items(self) -> Vec<Text> {
        match self {
            Self::String(text) => vec![text],
            Self::Array(items) => items,
        }
    }

    /// This value and a hole, if `later` only adds to it.
    fn with_unknown_addition(self, later: &Self) -> Option<Self> {
        match (self, later) {
            (Self::Array(mut items), Self::Array(later)) if later.starts_with(&items) => {
                items.extend(later.get(items.len()).map(|added| Text::hole(&added.span())));
                Some(Self::Array(items))
            }
            (Self::String(text), Self::String(later)) => {
                let added = later.strip_prefix(text.as_str())?;
                let span = later.part(added).span();
                let gap = if added.starts_with(' ') { " " } else { "" };
                let unknown = Text::derived(format!("{gap}{HOLE}"), &span);
                Some(Self::String(Text::concat([text, unknown], &span)))
            }
            _ => None,
        }
    }
}

/// A variable that is absent is unknown.
#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, Held>,
    /// For each open block, the variables that were set in it, and what they held before.
    blocks: Vec<HashMap<String, Option<Held>>>,
    expanded: usize,
}

impl Variables {
    pub(super) fn get(&mut self, name: &str) -> Option<Held> {
        let held = self.values.get(name).filter(|_| self.expanded < EXPANSION_BUDGET)?;
        self.expanded += match held {
            Held::String(text) => text.len(),
            Held::Array(items) => items.iter().map(|item| item.len() + 1).sum(),
        };
        Some(held.clone())
    }

    pub(super) fn set(&mut self, name: &str, value: Held) {
        let before = self.values.insert(name.to_owned(), value);
        if let Some(block) = self.blocks.last_mut() {
            block.entry(name.to_owned()).or_insert(before);
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.values.remove(name);
    }

    pub(super) fn enter(&mut self) {
        self.blocks.push(HashMap::default());
    }

    /// The block may not have run, so what it set or added is no longer known.
    pub(super) fn leave(&mut self) {
        for (name, before) in self.blocks.pop().unwrap_or_default() {
            let both = before.zip(self.values.remove(&name));
            if let Some(kept) = both.and_then(|(before, now)| before.with_unknown_addition(&now)) {
                self.values.insert(name, kept);
            }
        }
    }
}
