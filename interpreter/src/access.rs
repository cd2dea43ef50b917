//! Loads, stores and atomics.

use crate::arithmetic;
use crate::code::{Access, Lane};
use crate::race::Kind;
use crate::run::{Run, Stop, broken_promise};
use devpick_wgsl::ir::Atomic;

impl Run<'_> {
    pub fn load(&mut self, access: &Access, lanes: &[Lane]) -> Result<(), Stop> {
        self.locate(access, lanes, &access.values)?;
        for (cell, &result) in access.values.iter().enumerate() {
            let (bytes, further) = (self.memory[access.region.0].bytes(), cell * access.cell_bytes);
            for &(lane, offset) in &self.places {
                self.set(result, lane, read(bytes, offset + further, access.cell_bytes));
            }
            if access.site.is_some() {
                for place in 0..self.places.len() {
                    let (lane, offset) = self.places[place];
                    self.note(access, lane, offset + further, Kind::Read)?;
                }
            }
        }
        Ok(())
    }

    pub fn store(&mut self, access: &Access, lanes: &[Lane]) -> Result<(), Stop> {
        self.locate(access, lanes, &[])?;
        self.shuffle_places();
        for place in 0..self.places.len() {
            let (lane, mut offset) = self.places[place];
            for &value in &access.values {
                let (bits, bytes) = (self.get(value, lane), self.memory[access.region.0].bytes_mut());
                let kind = if read(bytes, offset, access.cell_bytes) == bits { Kind::Rewrite } else { Kind::Change };
                write(bytes, offset, access.cell_bytes, bits);
                self.note(access, lane, offset, kind)?;
                offset += access.cell_bytes;
            }
        }
        Ok(())
    }

    pub fn atomic(&mut self, access: &Access, op: Atomic, lanes: &[Lane]) -> Result<(), Stop> {
        let (result, operand, expected) = (access.values[0], access.values[1], access.values[2]);
        self.locate(access, lanes, &[result])?;
        self.shuffle_places();
        for place in 0..self.places.len() {
            let (lane, offset) = self.places[place];
            let old = read(self.memory[access.region.0].bytes(), offset, access.cell_bytes);
            let new = match op {
                Atomic::Exchange => self.get(operand, lane),
                Atomic::CompareExchange(_) if old == self.get(expected, lane) => self.get(operand, lane),
                Atomic::Load | Atomic::CompareExchange(_) => old,
                Atomic::Update(op) => {
                    arithmetic::apply(arithmetic::binary(op, access.ty), old, self.get(operand, lane))
                }
            };
            self.set(result, lane, old);
            if new != old {
                write(self.memory[access.region.0].bytes_mut(), offset, access.cell_bytes, new);
            }
        }
        Ok(())
    }

    /// Fills [`Run::places`]. A lane that is out of bounds gets none, and zero for its `results`.
    fn locate(&mut self, access: &Access, lanes: &[Lane], results: &[usize]) -> Result<(), Stop> {
        let mut places = std::mem::take(&mut self.places);
        places.clear();
        places.extend(lanes.iter().map(|&lane| (lane, access.offset + usize::from(lane) * access.lane_stride)));
        for subscript in &access.subscripts {
            let mut any_strays = false;
            for (lane, offset) in &mut places {
                let index = self.get(subscript.value, *lane);
                any_strays |= index >= self.get(subscript.bound, *lane);
                *offset = offset.wrapping_add((index as usize).wrapping_mul(subscript.stride));
            }
            if !any_strays {
                continue;
            }
            // Backends leave a check out on the word of either.
            if subscript.is_proven || subscript.claim.is_some_and(|claim| self.form.trusts(claim)) {
                return Err(broken_promise("an index that was proven to be in bounds is not"));
            }
            places.retain(|&(lane, _)| {
                let (index, length) = (self.get(subscript.value, lane), self.get(subscript.bound, lane));
                if index >= length {
                    results.iter().for_each(|&result| self.set(result, lane, 0));
                    let known = (!subscript.is_narrowed || index < u32::MAX.into()).then_some(index);
                    self.stray_index(subscript.span, Some(access.region), lane, known, length);
                }
                index < length
            });
        }
        self.places = places;
        Ok(())
    }

    fn shuffle_places(&mut self) {
        if let Some(random) = &mut self.random {
            random.shuffle(&mut self.places);
        }
    }

    #[inline(always)]
    fn note(&mut self, access: &Access, lane: Lane, offset: usize, kind: Kind) -> Result<(), Stop> {
        if let (Some(site), Some(shadow)) = (access.site, &mut self.shadows[access.region.0]) {
            let stamp = self.clock.stamp(site, lane);
            if let Some(earlier) = shadow.access(&self.clock, offset, stamp, kind)? {
                self.race(access.region, offset, [earlier, (stamp, kind)]);
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub fn read(bytes: &[u8], offset: usize, size: usize) -> u64 {
    match bytes[offset..offset + size] {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as u64,
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        ref short => short.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

#[inline(always)]
fn write(bytes: &mut [u8], offset: usize, size: usize, bits: u64) {
    // With its size known, the usual case is one instruction and no call.
    match size {
        4 => bytes[offset..offset + 4].copy_from_slice(&(bits as u32).to_le_bytes()),
        _ => bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]),
    }
}
