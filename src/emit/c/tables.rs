//! C's constant arrays, each of the narrowest type that holds its entries exactly.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::enclose::Precision;

const LINE_WIDTH: usize = 110;
/// A table of numbers may be cut into blocks of one of these lengths, and equal blocks are then stored once.
const BLOCKS: [usize; 2] = [32, 4];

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

/// A table with more entries than this is packed, bit after bit.
const MAX_UNPACKED: usize = 4096;

fn bits(values: &[u32]) -> usize {
    let needed = values.iter().fold(1, |all, value| all | value).ilog2() as usize + 1;
    if values.len() > MAX_UNPACKED && needed <= 24 && values.len() * needed < 1 << 31 {
        needed
    } else {
        needed.next_power_of_two().max(8)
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

    /// An expression for the entry at `index`.
    fn integers(&mut self, name: &str, values: &[u32], index: &str) -> String {
        let (bits, digits) = (bits(values), |text: &mut String, x: u32| *text += itoa::Buffer::new().format(x));
        if [8, 16, 32].contains(&bits) {
            self.bytes += values.len() * bits / 8;
            self.array(&format!("uint{bits}_t"), name, values, digits);
            return format!("(uint32_t){name}[{index}]");
        }
        let mut packed = vec![0; values.len() * bits / 8 + 4];
        for (first, value) in (0..).step_by(bits).zip(values) {
            packed[first / 8..]
                .iter_mut()
                .zip((value << (first % 8)).to_le_bytes())
                .for_each(|(byte, own)| *byte |= u32::from(own));
        }
        self.bytes += packed.len();
        self.array("uint8_t", name, &packed, digits);
        if !self.text.contains("unpack(") {
            self.text.insert_str(0, include_str!("unpack.c.in"));
        }
        format!("unpack({name}, {index}, {bits}u)")
    }

    /// An expression for the entry of `values` at `index`, which binds like a variable.
    pub fn look_up(&mut self, name: &str, values: &[u32], index: &str) -> String {
        if values.iter().enumerate().all(|(own, &value)| value as usize == own) {
            return index.to_owned();
        }
        let size = |values: &[u32]| values.len() * bits(values);
        let mut cuts = BLOCKS.into_iter().map(|length| (length, distinct(values.chunks(length))));
        let Some((length, (blocks, numbers))) =
            cuts.find(|(_, (blocks, numbers))| 10 * (size(blocks) + size(numbers)) < 9 * size(values))
        else {
            return self.integers(name, values, index);
        };
        let block = self.integers(&format!("{name}_block"), &numbers, &format!("{index} / {length}u"));
        self.integers(name, &blocks, &format!("{block} * {length}u + {index} % {length}u"))
    }
}
