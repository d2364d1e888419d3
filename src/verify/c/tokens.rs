//! Splits C into tokens as a compiler does, and reads its literals exactly.

use crate::kernel::arithmetic::Precision;

/// The tokens that are left. A preprocessor line is one token, and comments are none.
#[derive(Clone, Copy)]
pub struct Tokens<'t>(pub &'t str);

impl<'t> Iterator for Tokens<'t> {
    type Item = &'t str;

    fn next(&mut self) -> Option<&'t str> {
        self.skip_space();
        let (text, bytes) = (self.0, self.0.as_bytes());
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let length_while =
            |goes_on: &dyn Fn(usize) -> bool| (1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len());
        let length = match bytes {
            [] => return None,
            [b'#', ..] => length_while(&|at| !matches!(bytes[at], b'\n' | b'\r')),
            [b'0'..=b'9', ..] => length_while(&|at| {
                let is_exponent_sign = matches!(bytes[at], b'+' | b'-') && matches!(bytes[at - 1] | 32, b'e' | b'p');
                is_word(bytes[at]) || bytes[at] == b'.' || is_exponent_sign
            }),
            [first, ..] if is_word(*first) => length_while(&|at| is_word(bytes[at])),
            [b'<' | b'>' | b'=' | b'!' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|', b'=', ..] => 2,
            [first @ (b'<' | b'>' | b'+' | b'-' | b'&' | b'|'), second, ..] if first == second => 2,
            _ => text.chars().next()?.len_utf8(),
        };
        self.0 = &text[length..];
        Some(text[..length].trim_end())
    }
}

impl Tokens<'_> {
    pub fn skip_space(&mut self) {
        loop {
            self.0 = self.0.trim_ascii_start();
            let rest = match self.0.as_bytes() {
                [b'/', b'*', ..] => self.0[2..].split_once("*/"),
                [b'/', b'/', ..] => self.0.split_once(['\n', '\r']).or(Some(("", ""))),
                _ => None,
            };
            let Some((_, rest)) = rest else { return };
            self.0 = rest;
        }
    }

    /// Moves past `token` if that comes next.
    pub fn skip_over(&mut self, token: &str) -> bool {
        let mut ahead = *self;
        let is_next = ahead.next() == Some(token);
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// A float whose type is that of `precision`, with its sign and any brackets around that.
    pub fn float(&mut self, precision: Precision) -> Option<f64> {
        let magnitude = match self.next()? {
            "(" => return self.float(precision).filter(|_| self.skip_over(")")),
            "-" => return self.float(precision).map(|float| -float),
            "INFINITY" => return Some(f64::INFINITY),
            "NAN" => return Some(f64::NAN),
            token if precision == Precision::Float32 => token.strip_suffix('f')?,
            token => token,
        };
        let float = match magnitude.strip_prefix("0x") {
            Some(hexadecimal) => from_hexadecimal(hexadecimal)?,
            None => magnitude.strip_suffix(".0").and_then(whole)?.into(),
        };
        (precision.round(float) == float).then_some(float)
    }
}

/// A decimal number. One with a leading zero would be octal.
pub fn whole(digits: &str) -> Option<u32> {
    (digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9'))).then(|| digits.parse().ok())?
}

/// Such as `1.8p-3`, in the fields of a double.
fn from_hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (lead, fraction) = digits.split_once('.')?;
    let places = 13_usize.checked_sub(fraction.len())?;
    let fraction = u64::from_str_radix(fraction, 16).ok()? << (4 * places);
    let biased = match (lead, exponent.parse::<i64>().ok()?) {
        ("1", exponent @ -1022..=1023) => (exponent + 1023) as u64,
        ("0", -1022) => 0,
        _ => return None,
    };
    Some(f64::from_bits(biased << 52 | fraction))
}
