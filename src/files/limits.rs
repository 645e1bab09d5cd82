//! How large a file may be.

use std::io;

pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// Parsers spend time and memory by the token: a hundred bytes or more on each.
const MAX_TOKENS: usize = 1_000_000;

/// Refuses the content of a file that is past the limits.
pub fn check_size(bytes: &[u8]) -> io::Result<()> {
    let message = if bytes.len() as u64 > MAX_FILE_BYTES {
        format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)
    } else if bytes.len() > MAX_TOKENS && count_tokens(bytes) > MAX_TOKENS {
        format!("it has more than the limit of {MAX_TOKENS} words, signs and lines")
    } else {
        return Ok(());
    };
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

/// An estimate for any format: each sign and line end, and each space that ends a word.
fn count_tokens(bytes: &[u8]) -> usize {
    // With no early exit, these tests take many bytes at a time. UTF-16 has a NUL beside each letter.
    let is_in_word = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26)
            | (byte.wrapping_sub(b'-') <= b'9' - b'-')
            | (byte == b'_')
            | (byte == b'+')
            | (byte.cast_signed() <= 0)
    };
    let ends_token = |(&last, &byte): (&u8, &u8)| {
        u32::from(!is_in_word(byte) & ((byte != b' ') | is_in_word(last)))
    };
    bytes.iter().zip(&bytes[1..]).map(ends_token).sum::<u32>() as usize
}
