//! Compiles a *batch* of neighbouring invocations as one, each invocation a SIMD lane.
//!
//! A batch is a few vectors wide, so that the processor has independent work to overlap. It runs under a mask of the
//! lanes that are active. What is the same in every lane, or goes up evenly from lane to lane, stays scalar. A
//! workgroup is a loop over its batches, or one such loop between each barrier and the next.

mod arithmetic;
mod atomic;
mod control;
mod guess;
mod lanes;
mod locate;
mod memory;
mod plan;
mod prefetch;
mod scatter;
mod state;
mod unroll;
mod workgroup;

use super::lir::{self, Address, Builder, Function, Num, Nums};
use super::{InstructionSet, Tuning, Variant};
use devpick_wgsl::ir::{Label, Program, Value};
use devpick_wgsl::uniformity::{Among, Uniformity};
use lanes::{Batch, Lanes};
use rustc_hash::FxHashMap;

/// The function, and the constant arrays that it points to.
pub fn kernel(program: &Program, widest: InstructionSet, tuning: Tuning, variant: Variant) -> (Function, Vec<Vec<u8>>) {
    let use_counts = program.use_counts();
    let (target, lanes) = plan::batch(program, &use_counts, widest);
    let (code, in_group) = (Builder::new(target, lir::EXCHANGE_BYTES), Uniformity::of(program, Among::Workgroup));
    let mut emitter = Emitter {
        code: &code,
        program,
        tuning,
        variant,
        batch: Batch { code: &code, lanes },
        in_batch: Uniformity::of(program, Among::Lanes(lanes)),
        state: state::State::new(program, &use_counts, &in_group),
        in_group,
        use_counts,
        regions: Vec::new(),
        is_stream: prefetch::streams(program),
        lane_slots: code.reserve((scatter::SLOTS * scatter::SLOT_BYTES_PER_LANE * lanes) as usize),
        group_id: [code.int(0); 3],
        first_lane: code.int(0),
        has_barriers: program.body.iter().any(|statement| statement.has_barrier()),
        active: control::Active::default(),
        targets: FxHashMap::default(),
        resume_points: Vec::new(),
        copy_depth: 0,
        may_grow: plan::may_grow(program, target),
        unrolling: unroll::Unrolling::new(),
        products: FxHashMap::default(),
    };
    let tables = emitter.lay_out_regions();
    emitter.workgroups();
    drop(emitter);
    (code.finish(), tables)
}

struct Emitter<'a> {
    code: &'a Builder,
    program: &'a Program,
    tuning: Tuning,
    variant: Variant,
    batch: Batch<'a>,
    in_batch: Uniformity,
    in_group: Uniformity,
    use_counts: Vec<u32>,

    /// Where each region that is in use starts.
    regions: Vec<Option<Address>>,
    is_stream: Vec<bool>,
    /// Where vectors are taken apart, for what is done a lane at a time.
    lane_slots: Address,
    group_id: [Num<'a>; 3],
    /// The local index of the batch's first lane.
    first_lane: Num<'a>,
    /// Whether a batch must keep its memory while the others run.
    has_barriers: bool,

    /// No code runs while no lane is active.
    active: control::Active<'a>,
    targets: FxHashMap<Label, control::Target<'a>>,
    /// Where to go when no lane is left, innermost last.
    resume_points: Vec<lir::Label>,
    /// How many of the arms around here have two copies.
    copy_depth: u32,
    /// Whether to make longer code for the sake of speed.
    may_grow: bool,
    unrolling: unroll::Unrolling,

    state: state::State<'a>,
    /// The factors of products that an addition may absorb.
    products: FxHashMap<Value, [Lanes<'a>; 2]>,
}

impl<'a> Emitter<'a> {
    /// The active lanes of each vector.
    fn masks(&self) -> Nums<'a> {
        self.active.masks.clone().unwrap_or_else(|| self.batch.every_lane())
    }

    fn is_full(&self) -> bool {
        self.active.masks.is_none()
    }
}
