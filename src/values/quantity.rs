//! Kubernetes' `resource.Quantity`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use super::go::{parse_decimal, split_digits, split_sign};

/// Exact to a billionth, which is Kubernetes' own precision. Saturates far beyond any real amount.
#[derive(Debug, Clone, Copy)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
    is_int64: bool,
}

/// How the amount was written, and so how it is printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadQuantity {
    #[error("it must be a number with an optional suffix, such as 500m, 2 or 512Mi")]
    Malformed,
    #[error("the suffixes are Ki, Mi, Gi, Ti, Pi and Ei, or m, k, M, G, T, P and E")]
    UnknownSuffix,
}

const ONE: i128 = 1_000_000_000;
/// Powers of 1024, from the zeroth.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Powers of 1000, from a billionth.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

impl Quantity {
    pub const ZERO: Self = Self::whole(0);

    pub const fn whole(count: i64) -> Self {
        Self { nanos: count as i128 * ONE, notation: Notation::Decimal, is_int64: true }
    }

    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    /// Whether `AsInt64` takes it. That depends on how it was written: `1536Mi` passes and `1.5Gi` does not.
    pub fn is_int64(self) -> bool {
        self.is_int64
    }

    /// The nearest whole amount away from zero, in the same notation.
    pub fn rounded_up(self) -> Self {
        Self { notation: self.notation, ..Self::whole(self.value()) }
    }

    /// Whole units, rounded away from zero.
    pub fn value(self) -> i64 {
        self.count_of(ONE)
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i64 {
        self.count_of(ONE / 1000)
    }

    fn count_of(self, unit: i128) -> i64 {
        let count = self.nanos / unit + (self.nanos % unit).signum();
        count.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The quantity that was probably meant by text that is none.
    pub fn correction(text: &str) -> Option<String> {
        let plain = text.replace([' ', '"', '\''], "");
        let end = plain.find(|letter: char| !letter.is_ascii_digit() && letter != '.');
        let (number, written) = plain.split_at(end.unwrap_or(plain.len()));
        let suffix = match written.to_ascii_lowercase().as_str() {
            _ if DECIMAL_SUFFIXES.contains(&written) => written,
            "b" | "bytes" | "core" | "cores" | "cpu" | "cpus" => "",
            "k" | "kb" => "k",
            "mb" => "M",
            "g" | "gb" => "G",
            "t" | "tb" => "T",
            other => {
                let other = other.strip_suffix('b').unwrap_or(other);
                BINARY_SUFFIXES.into_iter().find(|suffix| suffix.eq_ignore_ascii_case(other))?
            }
        };
        let corrected = format!("{number}{suffix}");
        (!number.is_empty() && corrected != text && corrected.parse::<Self>().is_ok())
            .then_some(corrected)
    }
}

impl FromStr for Quantity {
    type Err = BadQuantity;

    fn from_str(text: &str) -> Result<Self, BadQuantity> {
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        let (notation, twos, tens) = match read_suffix(suffix) {
            Some(scale) => scale,
            None if has_digits && suffix.chars().all(char::is_alphabetic) => {
                return Err(BadQuantity::UnknownSuffix);
            }
            None => return Err(BadQuantity::Malformed),
        };
        // Kubernetes reads a suffix on its own, such as `Mi`, as zero, unless its scale is extreme.
        if !has_digits && (text.is_empty() || twos > 40 || tens < -9) {
            return Err(BadQuantity::Malformed);
        }
        let mut nanos = match (whole.parse::<u32>(), fraction, tens + 9) {
            // The usual amount needs no long multiplication.
            (Ok(count), "", tens @ 0..=18) => {
                (i128::from(count) << twos) * i128::from(10_u64.pow(tens as u32))
            }
            (_, _, tens) => {
                let digits = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0');
                scaled(digits, twos, tens - fraction.len() as i64)
            }
        };
        if notation == Notation::Binary {
            nanos = nanos.min(Self::whole(i64::MAX).nanos);
        }
        let length = whole.trim_start_matches('0').len().max(1) + fraction.len();
        let most_digits =
            if notation == Notation::Binary { 14 - (twos as usize * 3 / 10).min(14) } else { 18 };
        let is_int64 = length <= most_digits
            && fraction.len() as i64 <= tens
            && nanos <= Self::whole(i64::MAX).nanos;
        Ok(Self { nanos: if negative { -nanos } else { nanos }, notation, is_int64 })
    }
}

/// The notation, and the powers of two and of ten that the suffix multiplies by.
fn read_suffix(suffix: &str) -> Option<(Notation, u32, i64)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|&known| known == suffix) {
        return Some((Notation::Decimal, 0, 3 * index as i64 - 9));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|&known| known == suffix) {
        return Some((Notation::Binary, 10 * index as u32, 0));
    }
    let exponent = i64::try_from(parse_decimal(suffix.strip_prefix(['e', 'E'])?)?).ok()?;
    // Kubernetes keeps only the low 32 bits.
    Some((Notation::Exponent, 0, (exponent as i32).into()))
}

/// `digits` × 2^`twos` × 10^`tens`, rounded up. Long multiplication, from the last digit.
fn scaled(digits: impl DoubleEndedIterator<Item = u8>, twos: u32, tens: i64) -> i128 {
    let mut digits = digits.rev().peekable();
    let (mut total, mut carry, mut place, mut inexact) = (0_i128, 0_i128, tens, false);
    while digits.peek().is_some() || carry > 0 {
        carry += i128::from(digits.next().unwrap_or(0)) << twos;
        let digit = carry % 10;
        if place < 0 {
            inexact |= digit != 0;
        } else {
            let weight = 10_i128.saturating_pow(place.min(40) as u32);
            total = total.saturating_add(weight.saturating_mul(digit));
        }
        (carry, place) = (carry / 10, place + 1);
    }
    total.saturating_add(inexact.into())
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.is_zero() {
            return formatter.write_str("0");
        }
        let is_binary = self.nanos % ONE == 0 && self.nanos.unsigned_abs() >= 1024 * ONE as u128;
        let (mut number, base, suffixes) = match self.notation {
            Notation::Binary if is_binary => (self.nanos / ONE, 1024, &BINARY_SUFFIXES[..]),
            _ => (self.nanos, 1000, &DECIMAL_SUFFIXES[..]),
        };
        let mut power = 0;
        while number % base == 0 && power + 1 < suffixes.len() {
            (number, power) = (number / base, power + 1);
        }
        match (self.notation, suffixes[power]) {
            (Notation::Exponent, suffix) if !suffix.is_empty() => {
                write!(formatter, "{number}e{}", 3 * power as i32 - 9)
            }
            (_, suffix) => write!(formatter, "{number}{suffix}"),
        }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let notation = if self.is_zero() { other.notation } else { self.notation };
        Self {
            nanos: self.nanos.saturating_add(other.nanos),
            notation,
            is_int64: self.is_int64 && other.is_int64,
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn prints_the_canonical_form() {
        let cases = [
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.5", "500m"),
            ("1000M", "1G"),
            ("0.1Ki", "102400m"),
            ("12e6", "12e6"),
            ("1E2", "100"),
            ("-0", "0"),
            ("Mi", "0"),
            ("1e-999999999", "1e-9"),
        ];
        for (text, printed) in cases {
            assert_eq!(quantity(text).to_string(), printed);
        }
    }

    #[test]
    fn arithmetic_is_exact_and_rounds_up() {
        assert_eq!(quantity("0.1") + quantity("200m"), quantity("0.3"));
        assert_eq!((quantity("100m").value(), quantity("1100u").millis()), (1, 2));
        assert_eq!(quantity("1e999999999").value(), i64::MAX);
        assert_eq!(quantity("100Ei").value(), i64::MAX);
    }

    #[test]
    fn the_spelling_decides_what_is_an_int64() {
        assert!(
            ["1536Mi", "1.5M", "-1", "1e3"].map(quantity).iter().all(|amount| amount.is_int64())
        );
        assert!(
            !["1.5Gi", "1.0", "1000m", "100Ti", "10E"]
                .map(quantity)
                .iter()
                .any(|amount| amount.is_int64())
        );
    }

    #[test]
    fn refuses_and_corrects_everyday_spellings() {
        let cases =
            [("512MB", "512M"), ("1gi", "1Gi"), ("1 Gi", "1Gi"), ("100K", "100k"), ("2GiB", "2Gi")];
        for (text, meant) in cases {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
            assert_eq!(Quantity::correction(text).as_deref(), Some(meant));
        }
        for text in ["", "lots", "1.2.3", "1e", "10%", "1,5Gi", "Ei"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
            assert_eq!(Quantity::correction(text), None, "{text}");
        }
    }
}
