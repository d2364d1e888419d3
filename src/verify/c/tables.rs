//! Reads C's constant arrays, and works out what an expression of those gives for every index.

use super::reader::{Array, Reader};
use super::tokens::whole;
use crate::kernel::arithmetic::Precision;

/// How many values the variable of a name can take.
type Count<'c, 't> = dyn FnMut(&Reader<'t>, &'t str) -> Option<usize> + 'c;

impl<'t> Reader<'t> {
    pub fn arrays(&mut self) -> Option<()> {
        while self.has_item() && self.tokens.take(2).eq(["static", "const"]) {
            self.array()?;
        }
        Some(())
    }

    /// One `static const` array.
    pub fn array(&mut self) -> Option<()> {
        self.expect("static const")?;
        let (kind, name) = (self.tokens.next()?, self.new_name()?);
        let length = self.form("[COUNT] = {")?.wholes[0] as usize;
        let array = match kind {
            "float" | "double" => {
                let precision = if kind == "float" { Precision::Float32 } else { Precision::Float64 };
                Array::Floats(
                    precision,
                    self.entries(length, |reader| reader.tokens.float(precision)).filter(|own| own.len() == length)?,
                )
            }
            "uint8_t" | "uint16_t" | "uint32_t" => {
                let bits = whole(&kind[4..kind.len() - 2])?;
                let entry = |reader: &mut Self| whole(reader.tokens.next()?).filter(|&own| u64::from(own) >> bits == 0);
                Array::Wholes(bits, self.entries(length, entry).filter(|own| own.len() == length)?)
            }
            _ => return None,
        };
        self.arrays.insert(name, array);
        Some(())
    }

    /// Reads up to the `};` that ends them.
    pub(super) fn entries<T>(&mut self, most: usize, entry: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut entries = Vec::new();
        while !self.tokens.skip_over("}") {
            entries.push(entry(self).filter(|_| entries.len() < most)?);
            if !self.tokens.skip_over(",") {
                self.expect("}")?;
                break;
            }
        }
        self.expect(";").filter(|()| !entries.is_empty()).map(|()| entries)
    }

    pub fn floats(&self, name: &str) -> Option<(Precision, &[f64])> {
        if let Array::Floats(precision, floats) = self.arrays.get(name)? { Some((*precision, floats)) } else { None }
    }

    fn wholes(&self, name: &str) -> Option<(u32, &[u32])> {
        if let Array::Wholes(bits, wholes) = self.arrays.get(name)? { Some((*bits, wholes)) } else { None }
    }

    /// [`Self::sum`] for an expression that binds like a variable.
    pub fn tabulate_operand(&mut self, count: &mut Count<'_, 't>) -> Option<Vec<u32>> {
        self.factor(count, 0)
    }

    /// An expression of whole numbers in one variable: its result for each value of that. None if it overflows,
    /// or reads past an array's end.
    pub(super) fn sum(&mut self, count: &mut Count<'_, 't>, depth: usize) -> Option<Vec<u32>> {
        const MAX_DEPTH: usize = 16;
        (depth < MAX_DEPTH).then_some(())?;
        let mut values = self.product(count, depth)?;
        while self.tokens.skip_over("+") {
            for (value, term) in values.iter_mut().zip(self.product(count, depth)?) {
                *value = value.checked_add(term)?;
            }
        }
        Some(values)
    }

    fn product(&mut self, count: &mut Count<'_, 't>, depth: usize) -> Option<Vec<u32>> {
        let mut values = self.factor(count, depth + 1)?;
        while let Some(sign) = ["*", "/", "%"].into_iter().find(|sign| self.tokens.skip_over(sign)) {
            let by = self.form("WHOLE")?.wholes[0];
            match sign {
                "*" => update(&mut values, |value| value.checked_mul(by)),
                "/" => update(&mut values, |value| value.checked_div(by)),
                _ => update(&mut values, |value| value.checked_rem(by)),
            }?;
        }
        Some(values)
    }

    fn factor(&mut self, count: &mut Count<'_, 't>, depth: usize) -> Option<Vec<u32>> {
        if let Some(name) = self.form("(uint32_t)NAME[").map(|form| form.names[0]) {
            let mut values = self.sum(count, depth).filter(|_| self.tokens.skip_over("]"))?;
            let entries = self.wholes(name)?.1;
            update(&mut values, |index| entries.get(index as usize).copied()).map(|()| values)
        } else if let Some(name) = self.form("unpack(NAME,").map(|form| form.names[0]) {
            let mut values = self.sum(count, depth)?;
            let bits = Some(self.form(", WHOLE)")?.wholes[0]).filter(|&bits| bits < u32::BITS)?;
            let (u32::BITS, words) = self.wholes(name)? else { return None };
            let unpacked = |index: u32| {
                let first = index.checked_mul(bits)? as usize;
                let pair = u64::from(*words.get(first / 32)?) | u64::from(*words.get(first / 32 + 1)?) << 32;
                Some((pair >> (first % 32)) as u32 & ((1 << bits) - 1))
            };
            update(&mut values, unpacked).map(|()| values)
        } else if self.tokens.skip_over("(") {
            self.sum(count, depth).filter(|_| self.tokens.skip_over(")"))
        } else {
            let variable = self.tokens.next()?;
            Some((0..count(self, variable)? as u32).collect())
        }
    }
}

fn update(values: &mut [u32], next: impl Fn(u32) -> Option<u32>) -> Option<()> {
    values.iter_mut().try_for_each(|value| next(*value).map(|own| *value = own))
}
