//! Fitting text to the terminal.

use std::sync::LazyLock;

use unicode_width::UnicodeWidthStr;

/// Nothing can be drawn in less.
const MIN_WIDTH: usize = 40;

/// From `COLUMNS`, or else of the terminal. None in a pipe or a file.
pub fn terminal_width() -> Option<usize> {
    static WIDTH: LazyLock<Option<usize>> = LazyLock::new(|| {
        let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let measured = || Some(terminal_size::terminal_size_of(std::io::stdout())?.0.0.into());
        given
            .filter(|columns| *columns > 0)
            .or_else(measured)
            .map(|columns: usize| columns.max(MIN_WIDTH))
    });
    *WIDTH
}

/// Lines of at most `width` columns, broken at spaces. Text within backticks is there to be copied,
/// so it is broken only if it is too long for a terminal by itself.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut is_quoted = false;
    let words = text.split_inclusive(|character| {
        is_quoted ^= character == '`';
        character == ' ' && !is_quoted
    });
    let overflows = |word: &str| terminal_width().is_some() && word.trim_end().width() > width;
    let (mut lines, mut line, mut taken) = (Vec::new(), 0..0, 0);
    let mut add = |piece: &str| {
        let columns = if piece.is_ascii() { piece.len() } else { piece.width() };
        if !line.is_empty() && taken + columns > width {
            lines.push(line.clone());
            (line.start, taken) = (line.end, 0);
        }
        line.end += piece.len();
        taken += columns;
    };
    for word in words {
        if !overflows(word) {
            add(word);
            continue;
        }
        for part in word.split_inclusive([' ', ',']) {
            let is_long = overflows(part);
            part.split_inclusive(|_| is_long).for_each(&mut add);
        }
    }
    lines.into_iter().chain([line]).map(|line| text[line].trim_end_matches(' ').into()).collect()
}
