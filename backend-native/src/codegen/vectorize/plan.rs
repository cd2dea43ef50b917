//! How wide a kernel's batches are. More vectors hide more latency, until their values no longer fit the registers.

use crate::codegen::InstructionSet;
use devpick_wgsl::ir::{Input, Op, Program, SUBGROUP_SIZE, Space, Statement, Type, Var};
use devpick_wgsl::uniformity::{Among, Spread, Uniformity};
use rustc_hash::FxHashSet;

/// Four chains cover the latency of a floating-point operation.
const MOST_VECTORS: u32 = 4;
/// For a loop that goes on until its last lane is done, and for code that must stay short.
const FEWER_VECTORS: u32 = 2;
/// Those that go to constants and to the steps of single operations.
const SPARE_REGISTERS: u32 = 3;
/// A batch's private arrays should stay in the first cache.
const PRIVATE_BYTES: u64 = 32 << 10;

/// Cranelift takes ten times as long for an instruction, and more in a long function.
const MOST_VALUES_FOR_CRANELIFT: usize = 500;

pub fn may_grow(program: &Program, target: InstructionSet) -> bool {
    target != InstructionSet::Baseline || program.values.len() <= MOST_VALUES_FOR_CRANELIFT
}

/// The instruction set to use, and the lanes in a batch.
pub fn batch(program: &Program, use_counts: &[u32], widest: InstructionSet) -> (InstructionSet, u32) {
    let (invocations, width) = (program.invocations(), program.workgroup_size[0]);
    // A vector that spans two rows of a workgroup would need a gather for every load.
    let suits_avx2 = invocations <= 8 || (width < invocations && width % 16 == 8);
    let target = if suits_avx2 { widest.min(InstructionSet::Avx2) } else { widest };

    let uniformity = Uniformity::of(program, Among::Lanes(target.width()));
    let mut survey = Survey {
        program,
        target,
        uniformity: &uniformity,
        uses_left: use_counts.to_vec(),
        levels: vec![None; program.values.len()],
        loops: Vec::new(),
        most_in_loops: 0,
        has_divergent_loop: false,
    };
    let outside_loops = survey.level(&program.body);
    // Spilling matters less in code that runs once, if there is other code.
    let pressure = survey.most_in_loops.max(if survey.most_in_loops > 0 { outside_loops / 2 } else { outside_loops });
    let has_subgroups = program.values.iter().any(|value| value.op == Op::Input(Input::SubgroupId));
    let limits = [
        if survey.has_divergent_loop || !may_grow(program, target) { FEWER_VECTORS } else { MOST_VECTORS },
        (target.vector_registers() - SPARE_REGISTERS) / pressure.max(1),
        (PRIVATE_BYTES / (program.bytes_in(&Space::Private) * u64::from(target.width())).max(1)) as u32,
        if has_subgroups { SUBGROUP_SIZE / target.width() } else { MOST_VECTORS },
        1 << invocations.div_ceil(target.width()).trailing_zeros(),
    ];
    let vectors = limits.into_iter().min().unwrap_or(1).max(1);
    (target, target.width() << vectors.ilog2())
}

/// Estimates the registers that one vector of lanes keeps busy. What a loop only reads can come from memory.
struct Survey<'a> {
    program: &'a Program,
    target: InstructionSet,
    uniformity: &'a Uniformity,
    uses_left: Vec<u32>,
    /// For each value that is live in a register, the loops around its definition.
    levels: Vec<Option<usize>>,
    loops: Vec<Level>,
    most_in_loops: u32,
    has_divergent_loop: bool,
}

#[derive(Default)]
struct Level {
    live: u32,
    most: u32,
    assigned: FxHashSet<Var>,
}

impl Survey<'_> {
    fn registers(&self, ty: Type, spread: Spread) -> u32 {
        match ty {
            _ if spread != Spread::Varying => 0,
            Type::Bool => u32::from(self.target != InstructionSet::Avx512),
            _ => ty.bits() / 32,
        }
    }

    /// The most that the body of a loop, or of the kernel, needs for itself.
    fn level(&mut self, body: &[Statement]) -> u32 {
        self.loops.push(Level::default());
        self.block(body);
        let Level { most, assigned, .. } = self.loops.pop().unwrap_or_default();
        let carried = assigned.into_iter().filter(|_| !self.loops.is_empty());
        most + carried.map(|var| self.registers(self.program.vars[var.0].ty, self.uniformity.var(var))).sum::<u32>()
    }

    fn block(&mut self, block: &[Statement]) {
        let (program, level) = (self.program, self.loops.len() - 1);
        for statement in block {
            for operand in program.operands(statement) {
                self.uses_left[operand.0] -= 1;
                if let Some(level) = self.levels[operand.0].filter(|_| self.uses_left[operand.0] == 0) {
                    self.loops[level].live -= self.registers(program[operand].ty, self.uniformity.value(operand));
                }
            }
            for &result in statement.results() {
                if self.uses_left[result.0] > 0 && (level == 0 || !matches!(program[result].op, Op::Get(_))) {
                    self.levels[result.0] = Some(level);
                    self.loops[level].live += self.registers(program[result].ty, self.uniformity.value(result));
                    self.loops[level].most = self.loops[level].most.max(self.loops[level].live);
                }
            }
            match *statement {
                Statement::Set(var, _) => _ = self.loops[level].assigned.insert(var),
                Statement::Loop(label, ref body) => {
                    self.has_divergent_loop |= self.uniformity.is_divergent(label);
                    self.most_in_loops = self.level(body).max(self.most_in_loops);
                }
                _ => statement.blocks().into_iter().for_each(|inner| self.block(inner)),
            }
        }
    }
}
