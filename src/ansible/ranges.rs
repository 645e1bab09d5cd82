//! Host patterns such as `node[01:50]:2222`, and the names that they stand for.

use std::net::IpAddr;

use crate::syntax::{SyntaxError, Text};

/// How many names the ranges of one inventory may give in all.
pub const MAX_NAMES: usize = 250_000;

/// No host's name is longer, so a longer pattern need not be multiplied.
const MAX_PATTERN_BYTES: usize = 300;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The names, without any port. `expanded` counts those that ranges have given so far.
pub fn expand(pattern: &Text, expanded: &mut usize) -> Result<Vec<String>, SyntaxError> {
    let mut rest = without_port(pattern);
    if let Some(address) = rest.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'))
        && rest.len() < pattern.len()
        && (address.parse::<IpAddr>().is_ok() || !address.contains([':', '[']))
    {
        return Ok(vec![address.into()]);
    }
    let mut names = vec![String::new()];
    while let Some((head, tail)) = rest.split_once('[')
        && let Some((range, tail)) = tail.split_once(']')
        && pattern.len() <= MAX_PATTERN_BYTES
        && !range.contains("::")
    {
        let range = Range::parse(range).ok_or_else(|| {
            SyntaxError::new(pattern.span(), "Ansible cannot expand this range of hosts")
                .help("write it as `[1:3]`, `[01:12]` or `[a:f]`")
        })?;
        let count = names.len().saturating_mul(range.count());
        if expanded.saturating_add(count) > MAX_NAMES {
            let message = format!("ranges give more than {MAX_NAMES} hosts, too many to check");
            return Err(SyntaxError::past_limit(pattern.span(), message));
        }
        let longer = |name| range.items().map(move |item| format!("{name}{head}{item}"));
        names = names.iter().flat_map(longer).collect();
        rest = tail;
    }
    if names.len() > 1 {
        *expanded += names.len();
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Ok(names)
}

fn without_port(pattern: &str) -> &str {
    match pattern.rsplit_once(':') {
        Some((host, port))
            if port.parse::<u16>().is_ok() && (host.contains(']') || !host.contains(':')) =>
        {
            host
        }
        _ => pattern,
    }
}

struct Range {
    first: u32,
    last: u32,
    step: u32,
    /// How many digits a number is padded to. None for letters.
    width: Option<usize>,
}

impl Range {
    fn parse(text: &str) -> Option<Self> {
        let mut bounds = text.splitn(3, ':');
        let (first, last) = (bounds.next()?, bounds.next()?);
        let step = bounds.next().map_or(Some(1), |step| step.parse().ok()).filter(|s| *s > 0)?;
        if let ([first], [last]) = (first.as_bytes(), last.as_bytes())
            && first.is_ascii_alphabetic()
            && last.is_ascii_alphabetic()
        {
            let (first, last) =
                (LETTERS.find(char::from(*first))?, LETTERS.find(char::from(*last))?);
            return (first <= last).then_some(Self {
                first: first as u32,
                last: last as u32,
                step,
                width: None,
            });
        }
        let is_padded = first.len() > 1 && first.starts_with('0');
        if last.is_empty() || is_padded && first.len() != last.len() {
            return None;
        }
        let width = Some(if is_padded { first.len() } else { 0 });
        let number = |text: &str| {
            let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| text.parse().unwrap_or(if text.is_empty() { 0 } else { u32::MAX }))
        };
        Some(Self { first: number(first)?, last: number(last)?, step, width })
    }

    fn count(&self) -> usize {
        let length = self.last.checked_sub(self.first);
        length.map_or(0, |length| ((length / self.step) as usize).saturating_add(1))
    }

    fn items(&self) -> impl Iterator<Item = String> {
        (self.first..=self.last).step_by(self.step as usize).map(|item| match self.width {
            Some(width) => format!("{item:0width$}"),
            None => LETTERS[item as usize..][..1].into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(pattern: &str) -> Result<String, SyntaxError> {
        expand(&Text::sample(pattern), &mut 0).map(|names| names.join(" "))
    }

    #[test]
    fn ranges_pad_step_and_multiply() {
        assert_eq!(names("n[08:10].lan:22").unwrap(), "n08.lan n09.lan n10.lan");
        assert_eq!(names("[a:b]-[1:5:4]").unwrap(), "a-1 a-5 b-1 b-5");
        assert_eq!(names("fd00::1").unwrap(), "fd00::1");
        assert_eq!(names("[2001:db8:0:1:0:0:0:5]:22").unwrap(), "2001:db8:0:1:0:0:0:5");
        assert_eq!(names("[y:B]").unwrap(), "y z A B");
        for refused in ["n[1-3]", "n[01:100]", "n[1:]", "n[c:a]"] {
            assert!(!names(refused).unwrap_err().past_limit, "{refused}");
        }
    }

    #[test]
    fn huge_ranges_are_refused_before_they_are_expanded() {
        assert!(names("n[0:99999999999999999999]").unwrap_err().past_limit);
        assert!(names("n[1:1000][1:1000]").unwrap_err().past_limit);
    }
}
