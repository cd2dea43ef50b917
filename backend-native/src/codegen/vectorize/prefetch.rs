//! Asks for the memory that a later workgroup will read, where the processor would not see it coming.
//!
//! A workgroup that reads a large block of its own goes through it once for each batch, in strides. A stream of
//! vectors is regular, but the processor stops following it at each page.

use super::Emitter;
use super::locate::Row;
use crate::codegen::lir::{self, Inst};
use devpick_wgsl::ir::{Address, Binary, Input, Op, Program, Space, Statement, Value, visit};
use std::ops::RangeInclusive;

const LINE_BYTES: usize = 64;
/// Nearer memory would not arrive in time, and farther might be gone again.
const DISTANCES: RangeInclusive<u64> = 2 << 10..=256 << 10;
/// How deep an index's formula is searched.
const REACH: usize = 6;

/// For each region, whether it is a buffer that is read in one place, and that outside any loop.
pub fn streams(program: &Program) -> Vec<bool> {
    let mut weights = vec![0; program.regions.len()];
    for outermost in &program.body {
        visit(std::slice::from_ref(outermost), &mut |statement| match statement {
            Statement::Load { address, .. } => weights[address.region.0] += 1,
            Statement::Loop(_, body) => {
                visit(body, &mut |inner| inner.address().into_iter().for_each(|it| weights[it.region.0] = 2))
            }
            _ => {}
        });
    }
    weights.into_iter().map(|weight| weight == 1).collect()
}

/// Roughly how much more an index is in the next workgroup. Being wrong costs only time.
fn advance(program: &Program, value: Value, depth: usize) -> u64 {
    let of = |operand| depth.checked_sub(1).map_or(0, |depth| advance(program, operand, depth));
    match program[value].op {
        Op::Input(Input::GroupId(0)) => 1,
        Op::Binary(Binary::Add, a, b) => of(a).saturating_add(of(b)),
        Op::Binary(Binary::Sub, a, _) => of(a),
        Op::Binary(Binary::Mul, a, b) => of(a).saturating_mul(program.constant(b).unwrap_or(0)),
        _ => 0,
    }
}

impl Emitter<'_> {
    /// For an element so far into a run that a lone invocation goes through, in a loop that is written out. It has too
    /// many instructions between one line and the next to start on many by itself.
    pub(super) fn prefetch_in_run(&self, element: lir::Address, offset: u64, stride: u32) {
        if self.unrolling.is_under_way() && offset * u64::from(stride) % LINE_BYTES as u64 == u64::from(stride) {
            self.code.push(Inst::Prefetch(element.plus(*DISTANCES.start() as u32)));
        }
    }

    /// For a load of these rows, whose lanes are `step` bytes apart.
    pub(super) fn prefetch(&self, address: &Address, rows: &[Row], step: u64) {
        let advances =
            address.indices.iter().map(|it| advance(self.program, it.value, REACH).saturating_mul(it.stride.into()));
        let (bytes, nearest) = (advances.fold(0, u64::saturating_add), *DISTANCES.start());
        let distance = if bytes > 0 && self.is_stream[address.region.0] { bytes.max(nearest) } else { bytes };
        if self.program[address.region].space == Space::Storage && DISTANCES.contains(&distance) && self.is_full() {
            let lines = (0..step as u32 * self.batch.lanes / rows.len() as u32).step_by(LINE_BYTES);
            let places = rows.iter().flat_map(|row| lines.clone().map(|line| row.start.plus(distance as u32 + line)));
            places.for_each(|place| self.code.push(Inst::Prefetch(place)));
        }
    }
}
