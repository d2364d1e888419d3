//! C's constant arrays, each of the narrowest type that holds its entries exactly.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::enclose::Precision;

const LINE_WIDTH: usize = 110;
/// A large table of numbers is cut into blocks of this many, and equal blocks are stored once.
const BLOCK: usize = 32;

pub struct Tables {
    pub text: String,
    /// What they take in the compiled program.
    pub bytes: usize,
    pub precision: Precision,
}

/// The distinct rows in order of first use, and for each row its number among them.
pub fn distinct<'r, T: bytemuck::Pod>(rows: impl Iterator<Item = &'r [T]>) -> (Vec<T>, Vec<u32>) {
    let (mut kept, mut numbers) = (Vec::new(), FxHashMap::<&[u8], u32>::default());
    let number = |row: &'r [T]| {
        let count = numbers.len() as u32;
        *numbers.entry(bytemuck::cast_slice(row)).or_insert_with(|| {
            kept.extend_from_slice(row);
            count
        })
    };
    let numbers = rows.map(number).collect();
    (kept, numbers)
}

fn width(values: &[u32]) -> usize {
    match values.iter().max() {
        None | Some(..=0xff) => 1,
        Some(..=0xffff) => 2,
        Some(_) => 4,
    }
}

/// A finite float in hexadecimal, which every C99 compiler reads exactly.
fn hexadecimal(text: &mut String, x: f64, is_narrow: bool) {
    let (sign, bits) = (if x.is_sign_negative() { "-" } else { "" }, x.abs().to_bits());
    let (exponent, fraction) = ((bits >> 52) as i32, bits & ((1 << 52) - 1));
    let (digits, suffix) = (13 - (fraction.trailing_zeros() as usize / 4).min(12), if is_narrow { "f" } else { "" });
    let (lead, fraction, exponent) = (u8::from(exponent > 0), fraction >> (52 - 4 * digits), exponent.max(1) - 1023);
    match x == x.trunc() && x.abs() < 1e6 {
        true => write!(text, "{x:.1}{suffix}"),
        false => write!(text, "{sign}0x{lead}.{fraction:0digits$x}p{exponent}{suffix}"),
    }
    .ok();
}

impl Tables {
    /// `x` in the export's precision, as an operand.
    pub fn real(&self, x: f64) -> String {
        let (mut text, x) = (String::new(), self.precision.round(x));
        hexadecimal(&mut text, x, self.precision == Precision::Float32);
        match () {
            () if x.is_nan() => "NAN".to_owned(),
            () if x.is_infinite() => format!("({}INFINITY)", if x < 0.0 { "-" } else { "" }),
            () if x.is_sign_negative() => format!("({text})"),
            () => text,
        }
    }

    fn array<T: Copy>(&mut self, kind: &str, name: &str, values: &[T], entry: impl Fn(&mut String, T)) {
        write!(self.text, "static const {kind} {name}[{}] = {{", values.len()).ok();
        let mut line_start = 0;
        for (index, &value) in values.iter().enumerate() {
            if index == 0 || self.text.len() - line_start > LINE_WIDTH {
                line_start = self.text.len();
                self.text += "\n    ";
            }
            entry(&mut self.text, value);
            self.text.push(',');
        }
        self.text += "\n};\n";
    }

    /// There must be some. Floats that need no more are stored as `float`, and widened exactly when they are read.
    pub fn reals(&mut self, name: &str, values: &[f64]) {
        let values: Vec<_> = values.iter().map(|&x| self.precision.round(x)).collect();
        let is_narrow = values.iter().all(|&x| Precision::Float32.round(x) == x);
        self.bytes += values.len() * if is_narrow { 4 } else { 8 };
        self.array(if is_narrow { "float" } else { "double" }, name, &values, |text, x| match x {
            f64::INFINITY => *text += "INFINITY",
            f64::NEG_INFINITY => *text += "-INFINITY",
            _ => hexadecimal(text, x, is_narrow),
        });
    }

    fn integers(&mut self, name: &str, values: &[u32]) {
        self.bytes += values.len() * width(values);
        self.array(&format!("uint{}_t", 8 * width(values)), name, values, |text, x| {
            *text += itoa::Buffer::new().format(x)
        });
    }

    /// An expression for the entry of `values` at `index`, which is a variable.
    pub fn look_up(&mut self, name: &str, values: &[u32], index: &str) -> String {
        if values.iter().enumerate().all(|(own, &value)| value as usize == own) {
            return index.to_owned();
        }
        let mut padded = values.to_vec();
        padded.resize(values.len().next_multiple_of(BLOCK), 0);
        let (blocks, numbers) = distinct(padded.chunks(BLOCK));
        if 4 * (blocks.len() * width(values) + numbers.len() * width(&numbers)) > 3 * values.len() * width(values) {
            self.integers(name, values);
            return format!("(uint32_t){name}[{index}]");
        }
        self.integers(name, &blocks);
        self.integers(&format!("{name}_block"), &numbers);
        format!("(uint32_t){name}[(uint32_t){name}_block[{index} / {BLOCK}u] * {BLOCK}u + {index} % {BLOCK}u]")
    }
}
