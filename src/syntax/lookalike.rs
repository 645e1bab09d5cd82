//! Characters that cannot be seen, or that pass for ASCII. They come from web pages and word processors.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lookalike {
    character: char,
    name: &'static str,
    /// What it passes for. None if it cannot be seen.
    meant: Option<char>,
}

const CYRILLIC: (&str, &str) = ("аеорсухіјѕАВЕКМНОРСТХІЈЅ", "aeopcyxijsABEKMHOPCTXIJS");
const GREEK: (&str, &str) = ("ονΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ovABEZHIKMNOPTYX");

impl Lookalike {
    pub fn of(character: char) -> Option<Self> {
        let twin = |(letters, latin): (&str, &str)| {
            letters
                .chars()
                .zip(latin.chars())
                .find(|(foreign, _)| *foreign == character)
                .map(|(_, plain)| plain)
        };
        let (name, meant) = match character {
            _ if character.is_ascii() => return None,
            '\u{a0}' => ("a no-break space", Some(' ')),
            '\u{202f}' | '\u{2007}' => ("a narrow no-break space", Some(' ')),
            '\u{85}' | '\u{2028}' | '\u{2029}' => ("an invisible line break", None),
            '\u{3000}' => ("a full-width space", Some(' ')),
            _ if character.is_whitespace() => ("a typographic space", Some(' ')),
            '\u{ad}' => ("an invisible soft hyphen", None),
            '\u{200b}' => ("a zero-width space", None),
            '\u{200c}' => ("a zero-width non-joiner", None),
            '\u{200d}' => ("a zero-width joiner", None),
            '\u{2060}' => ("a zero-width word joiner", None),
            '\u{feff}' => ("an invisible byte order mark", None),
            '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => ("an invisible direction mark", None),
            '\u{34f}'
            | '\u{180e}'
            | '\u{2061}'..='\u{2064}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' => ("an invisible character", None),
            '–' => ("an en dash", Some('-')),
            '—' => ("an em dash", Some('-')),
            '−' => ("a minus sign", Some('-')),
            '‐' | '‑' | '‒' | '―' => ("a typographic hyphen", Some('-')),
            '‘' | '’' | '‚' | '′' => ("a curly quote", Some('\'')),
            '“' | '”' | '„' | '″' => ("a curly quote", Some('"')),
            '\u{ff01}'..='\u{ff5e}' => {
                ("a full-width character", char::from_u32(u32::from(character) - 0xfee0))
            }
            _ if twin(CYRILLIC).is_some() => ("a Cyrillic letter", twin(CYRILLIC)),
            _ => ("a Greek letter", Some(twin(GREEK)?)),
        };
        Some(Self { character, name, meant })
    }

    /// A letter counts only in a word that has no other foreign ones, which would be meant as they are.
    pub fn first_in(text: &str) -> Option<Self> {
        let words = text.split(|letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric());
        words.filter(|word| !word.is_ascii()).find_map(|word| {
            let is_foreign = word.chars().any(|letter| {
                !letter.is_ascii() && letter.is_alphabetic() && Self::of(letter).is_none()
            });
            word.chars().filter(|letter| !is_foreign || !letter.is_alphabetic()).find_map(Self::of)
        })
    }

    /// The text as it looks.
    pub fn corrected(text: &str) -> String {
        text.chars()
            .filter_map(|letter| Self::of(letter).map_or(Some(letter), |found| found.meant))
            .collect()
    }

    pub fn advice(self) -> String {
        let code = u32::from(self.character);
        match self.meant {
            None => format!("delete the U+{code:04X}; most editors do not show it"),
            Some(' ') => format!("type a plain space in place of the U+{code:04X}"),
            Some(meant) => format!("type a plain `{meant}` in place of the U+{code:04X}"),
        }
    }
}

impl fmt::Display for Lookalike {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} (U+{:04X})", self.name, u32::from(self.character))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_foreign_word_is_no_lookalike() {
        let found = |text| Lookalike::first_in(text).map(|found| found.to_string());
        assert_eq!(found("m\u{430}xPods").as_deref(), Some("a Cyrillic letter (U+0430)"));
        assert_eq!(found("zone=москва für"), None);
    }
}
