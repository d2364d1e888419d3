//! C's constant arrays, each of the narrowest type that holds its entries exactly.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::kernel::arithmetic::Precision;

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
    let mut last = None;
    let number = |row: &'r [T]| {
        let (bytes, count) = (bytemuck::cast_slice(row), numbers.len() as u32);
        // Neighbours are often equal, and need no hash then.
        let repeated = last.filter(|&(before, _)| before == bytes).map(|(_, number)| number);
        let number = repeated.unwrap_or_else(|| {
            *numbers.entry(bytes).or_insert_with(|| {
                kept.extend_from_slice(row);
                count
            })
        });
        last = Some((bytes, number));
        number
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

/// A finite float, as a small integer or in hexadecimal, which every C99 compiler reads exactly.
///
/// It avoids `write!`, since every weight passes through here after each edit.
fn literal(text: &mut String, x: f64, is_narrow: bool) {
    text.extend(x.is_sign_negative().then_some('-'));
    let (whole, bits) = (x.abs() as u16, x.abs().to_bits());
    if f64::from(whole) == x.abs() {
        text.extend([itoa::Buffer::new().format(whole), ".0"]);
    } else {
        let (exponent, fraction) = ((bits >> 52) as i32, bits & ((1 << 52) - 1));
        *text += if exponent > 0 { "0x1." } else { "0x0." };
        let places = ((fraction.trailing_zeros() / 4).min(12)..13).rev();
        text.extend(places.map(|place| char::from(b"0123456789abcdef"[(fraction >> (4 * place)) as usize & 15])));
        text.extend(["p", itoa::Buffer::new().format(exponent.max(1) - 1023)]);
    }
    text.extend(is_narrow.then_some('f'));
}

impl Tables {
    /// `x` in the export's precision, as an operand.
    pub fn real(&self, x: f64) -> String {
        let (mut text, x) = (String::new(), self.precision.round(x));
        literal(&mut text, x, self.precision == Precision::Float32);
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
    ///
    /// Gives the type that they are stored in.
    pub fn reals(&mut self, name: &str, values: &[f64]) -> &'static str {
        let is_narrow = values.iter().all(|&x| Precision::Float32.round(x) == x);
        self.bytes += values.len() * if is_narrow { 4 } else { 8 };
        let stored = if is_narrow { "float" } else { "double" };
        self.array(stored, name, values, |text, x| match x {
            f64::INFINITY => *text += "INFINITY",
            f64::NEG_INFINITY => *text += "-INFINITY",
            _ => literal(text, x, is_narrow),
        });
        stored
    }

    /// An expression for the entry at `index`.
    fn integers(&mut self, name: &str, values: &[u32], index: &str) -> String {
        let (bits, digits) = (bits(values), |text: &mut String, x: u32| *text += itoa::Buffer::new().format(x));
        if [8, 16, 32].contains(&bits) {
            self.bytes += values.len() * bits / 8;
            self.array(&format!("uint{bits}_t"), name, values, digits);
            return format!("(uint32_t){name}[{index}]");
        }
        let mut packed = vec![0; values.len() * bits / 32 + 2];
        for (first, &value) in (0..).step_by(bits).zip(values) {
            let shifted = u64::from(value) << (first % 32);
            packed[first / 32] |= shifted as u32;
            packed[first / 32 + 1] |= (shifted >> 32) as u32;
        }
        self.bytes += 4 * packed.len();
        self.array("uint32_t", name, &packed, digits);
        format!("unpack({name}, {index}, {bits}u)")
    }

    /// An expression for the entry of `values` at `index`, which binds like a variable.
    pub fn look_up(&mut self, name: &str, values: &[u32], index: &str) -> String {
        let run = values.iter().take_while(|&&value| value == 0).count().max(1);
        if values.iter().enumerate().all(|(own, &value)| value as usize == own / run) {
            return if run == 1 { index.to_owned() } else { format!("({index} / {run}u)") };
        }
        let period = 1 + values[1..].iter().take_while(|&&value| value != values[0]).count();
        if period < values.len() && values[period..] == values[..values.len() - period] {
            return self.look_up(name, &values[..period], &format!("({index} % {period}u)"));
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
