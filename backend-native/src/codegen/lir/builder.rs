//! Appends instructions, and optimises as it goes, in time that is linear in their number.
//!
//! An operation that has been computed on the way here is not computed again. One whose operands are all older than a
//! loop is placed before that loop: each open loop has a list of its own, so that place is the end of the outer list.

use super::{Access, Address, Class, Constant, Function, Inst, Label, Num, Nums, Op, Reg, Test, tidy};
use crate::codegen::InstructionSet;
use devpick_wgsl::ir::{Binary, Type};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The most operations that are repeated to keep them off the usual path.
const MAX_RECOMPUTED: usize = 192;

/// Its methods take `&self`, so that calls can nest as the formulas that they build do.
pub struct Builder {
    pub target: InstructionSet,
    state: RefCell<State>,
}

struct State {
    function: Function,
    origins: Vec<Origin>,
    constants: FxHashMap<(Class, Constant), Reg>,
    /// What has been computed, and the scope in which that holds.
    computed: FxHashMap<Op, (Reg, usize)>,
    is_open: Vec<bool>,
    scope: usize,
    loops: Vec<OpenLoop>,
    /// Counts the loops that have started, to tell what is older than each.
    clock: u32,
    is_rare: bool,
}

#[derive(Clone, Copy)]
struct Origin {
    birth: u32,
    op: Option<Op>,
}

struct OpenLoop {
    birth: u32,
    outer_scope: usize,
    before: Vec<Inst>,
}

/// A register that can be assigned again.
#[derive(Clone, Copy)]
pub struct Variable<'a>(Num<'a>);

impl<'a> Variable<'a> {
    pub fn new(first: Num<'a>) -> Self {
        Self(first.copy())
    }

    pub fn get(self) -> Num<'a> {
        self.0.copy()
    }

    pub fn set(self, value: Num<'a>) {
        self.0.code.push(Inst::Let(self.0.reg, Op::Copy(value.reg)));
    }
}

impl State {
    fn fresh(&mut self, class: Class, constant: Option<Constant>, origin: Origin) -> Reg {
        self.function.regs.push((class, constant));
        self.origins.push(origin);
        Reg(self.origins.len() as u32 - 1)
    }
}

impl Builder {
    /// The first `reserved_bytes` of the scratch memory are the caller's.
    pub fn new(target: InstructionSet, reserved_bytes: usize) -> Self {
        let regs = vec![(Class::Scalar, None); Reg::PARAMETERS.len()];
        let state = State {
            origins: vec![Origin { birth: 0, op: None }; regs.len()],
            function: Function { target, body: Vec::new(), regs, labels: 0, scratch_bytes: reserved_bytes },
            constants: FxHashMap::default(),
            computed: FxHashMap::default(),
            is_open: vec![true],
            scope: 0,
            loops: Vec::new(),
            clock: 0,
            is_rare: false,
        };
        Self { target, state: RefCell::new(state) }
    }

    pub fn finish(self) -> Function {
        let State { mut function, .. } = self.state.into_inner();
        tidy::run(&mut function);
        function
    }

    pub fn class(&self, reg: Reg) -> Class {
        self.state.borrow().function.class(reg)
    }

    pub fn lane_bits(&self, reg: Reg, ty: Type) -> Option<u64> {
        self.state.borrow().function.lane_bits(reg, ty)
    }

    /// What computes a register, if that has no effect.
    pub fn origin(&self, reg: Reg) -> Option<Op> {
        self.state.borrow().origins[reg.index()].op
    }

    /// Is the greater, the more often the register changes.
    pub fn birth(&self, reg: Reg) -> u32 {
        self.state.borrow().origins[reg.index()].birth
    }

    pub fn is_rare(&self) -> bool {
        self.state.borrow().is_rare
    }

    pub fn push(&self, inst: Inst) {
        self.state.borrow_mut().function.body.push(inst);
    }

    pub fn constant(&self, class: Class, ty: Type, constant: Constant) -> Num<'_> {
        let state = &mut *self.state.borrow_mut();
        let reg = state.constants.get(&(class, constant)).copied().unwrap_or_else(|| {
            let reg = state.fresh(class, Some(constant), Origin { birth: 0, op: None });
            *state.constants.entry((class, constant)).or_insert(reg)
        });
        Num { code: self, ty, reg }
    }

    /// An operation whose result depends on nothing but its operands.
    pub fn pure(&self, class: Class, ty: Type, mut op: Op) -> Num<'_> {
        let state = &mut *self.state.borrow_mut();
        if let Some(&(reg, _)) = state.computed.get(&op).filter(|&&(_, scope)| state.is_open[scope]) {
            return Num { code: self, ty, reg };
        }
        let youngest = op.operands_mut().into_iter().map(|reg| state.origins[reg.index()].birth).max().unwrap_or(0);
        // What rare code needs is not worth a register in the loops around it.
        let birth = if state.is_rare { state.clock } else { youngest };
        let reg = state.fresh(class, None, Origin { birth, op: Some(op) });
        let (list, scope) = match state.loops.iter_mut().find(|open| open.birth > birth) {
            Some(outermost) => (&mut outermost.before, outermost.outer_scope),
            None => (&mut state.function.body, state.scope),
        };
        list.push(Inst::Let(reg, op));
        state.computed.insert(op, (reg, scope));
        Num { code: self, ty, reg }
    }

    /// An operation that must happen just here.
    pub fn here(&self, class: Class, ty: Type, op: Op) -> Num<'_> {
        let state = &mut *self.state.borrow_mut();
        let reg = state.fresh(class, None, Origin { birth: state.clock, op: None });
        state.function.body.push(Inst::Let(reg, op));
        Num { code: self, ty, reg }
    }

    /// Computes vectors or masks again here, so that they need not be computed where they first were.
    pub fn recompute<'a>(&'a self, values: &[Num<'a>]) -> Nums<'a> {
        let mut copies = Vec::new();
        values.iter().map(|&value| Num { reg: self.copy_of(value.reg, &mut copies), ..value }).collect()
    }

    fn copy_of(&self, reg: Reg, copies: &mut Vec<(Reg, Reg)>) -> Reg {
        if let Some(&(_, copy)) = copies.iter().find(|(original, _)| *original == reg) {
            return copy;
        }
        let (class, index) = (self.class(reg), copies.len());
        let Some(mut op) = self.origin(reg).filter(|_| class != Class::Scalar && index < MAX_RECOMPUTED) else {
            return reg;
        };
        copies.push((reg, reg));
        op.operands_mut().into_iter().for_each(|operand| *operand = self.copy_of(*operand, copies));
        copies[index].1 = self.here(class, Type::I32, op).reg;
        copies[index].1
    }

    pub fn load(&self, access: Access, ty: Type, address: Address) -> Num<'_> {
        self.here(access.class(), ty, Op::Load(access, address))
    }

    /// Reads memory that is always there and never changes, which may be done anywhere.
    pub fn load_fixed(&self, access: Access, ty: Type, address: Address) -> Num<'_> {
        self.pure(access.class(), ty, Op::Load(access, address))
    }

    pub fn store(&self, access: Access, address: Address, value: Num) {
        self.push(Inst::Store(access, address, value.reg));
    }

    /// A part of the scratch memory.
    pub fn reserve(&self, bytes: usize) -> Address {
        let used = &mut self.state.borrow_mut().function.scratch_bytes;
        let offset = std::mem::replace(used, *used + bytes.next_multiple_of(64));
        // The limits on private and workgroup memory, and on a kernel's size, keep it far smaller.
        Address::at(Reg::SCRATCH, offset.try_into().expect("scratch memory is under 2 GiB"))
    }

    /// `address + index * stride`, for an unsigned scalar.
    pub fn indexed(&self, address: Address, index: Num, stride: u32) -> Address {
        let bytes = index.known().and_then(|index| i32::try_from(index.checked_mul(stride.into())?).ok());
        // What is left of the range is for the callers' small steps.
        if let Some(offset) = bytes.and_then(|bytes| address.offset.checked_add(bytes)).filter(|&it| it < 1 << 30) {
            return Address { offset, ..address };
        }
        let index = match stride {
            1 | 2 | 4 | 8 => (index.reg, stride as u8),
            _ => ((index.retyped(Type::I64) * u64::from(stride)).reg, 1),
        };
        Address { base: self.pointer(Address { offset: 0, ..address }).reg, index: Some(index), ..address }
    }

    /// An address as one scalar.
    pub fn pointer(&self, Address { base, index, offset }: Address) -> Num<'_> {
        let long = |reg| Num { code: self, ty: Type::I64, reg };
        let start = long(base) + i64::from(offset) as u64;
        index.map_or(start, |(index, scale)| start + long(index) * u64::from(scale))
    }

    fn label(&self) -> Label {
        let labels = &mut self.state.borrow_mut().function.labels;
        Label(std::mem::replace(labels, *labels + 1))
    }

    /// What `fill` computes is not known after it, as control may have gone another way.
    fn scope<T>(&self, fill: impl FnOnce() -> T) -> T {
        let (outer, inner) = {
            let state = &mut *self.state.borrow_mut();
            state.is_open.push(true);
            (std::mem::replace(&mut state.scope, state.is_open.len() - 1), state.scope)
        };
        let outcome = fill();
        let state = &mut *self.state.borrow_mut();
        (state.scope, state.is_open[inner]) = (outer, false);
        outcome
    }

    /// Gives `fill` the label of its own end.
    pub fn block<T>(&self, fill: impl FnOnce(Label) -> T) -> T {
        let end = self.label();
        let outcome = self.scope(|| fill(end));
        self.push(Inst::Label(end));
        outcome
    }

    /// Runs `fill` until it jumps to the label that it is given, or to an outer one.
    pub fn repeat(&self, fill: impl FnOnce(Label)) {
        let (start, end) = (self.label(), self.label());
        {
            let state = &mut *self.state.borrow_mut();
            state.clock += 1;
            let before = std::mem::replace(&mut state.function.body, vec![Inst::Loop(start)]);
            state.loops.push(OpenLoop { birth: state.clock, outer_scope: state.scope, before });
        }
        self.scope(|| fill(end));
        let state = &mut *self.state.borrow_mut();
        let before = state.loops.pop().expect("it was pushed above").before;
        let body = std::mem::replace(&mut state.function.body, before);
        state.function.body.extend(body.into_iter().chain([Inst::Repeat(start), Inst::Label(end)]));
    }

    pub fn jump(&self, label: Label) {
        let body = &mut self.state.borrow_mut().function.body;
        if !matches!(body.last(), Some(Inst::Jump(_))) {
            body.push(Inst::Jump(label));
        }
    }

    /// Jumps if a scalar boolean has this truth.
    pub fn jump_if(&self, condition: Num, truth: bool, label: Label) {
        match (condition.known(), self.origin(condition.reg)) {
            (Some(bits), _) if (bits != 0) == truth => self.jump(label),
            (Some(_), _) => {}
            (_, Some(Op::Binary(op @ (Binary::And | Binary::Or), _, a, b))) if truth == (op == Binary::Or) => {
                // Only the one side is taken apart, which keeps this linear where both share their parts.
                self.jump_if(Num { reg: a, ..condition }, truth, label);
                self.jump_on(Num { reg: b, ..condition }.test(), truth, label);
            }
            _ => self.jump_on(condition.test(), truth, label),
        }
    }

    fn jump_on(&self, test: Test, truth: bool, label: Label) {
        self.push(Inst::JumpIf(if truth { test } else { test.negated() }, label));
    }

    /// `if conditions { usual() } else { rare() }`, with the second kept out of the way.
    pub fn usually<'a>(
        &'a self,
        conditions: &[Num<'a>],
        usual: impl FnOnce() -> Nums<'a>,
        rare: impl FnOnce() -> Nums<'a>,
    ) -> Nums<'a> {
        if conditions.iter().all(|condition| condition.known() == Some(1)) {
            return usual();
        }
        let otherwise = self.label();
        conditions.iter().for_each(|&condition| self.jump_if(condition, false, otherwise));
        let merged = self.block(|end| {
            let merged: Vec<_> = self.scope(|| usual().into_iter().map(Variable::new).collect());
            self.push(Inst::Rare { start: otherwise, end });
            let was_rare = std::mem::replace(&mut self.state.borrow_mut().is_rare, true);
            merged.iter().zip(rare()).for_each(|(variable, value)| variable.set(value));
            self.state.borrow_mut().is_rare = was_rare;
            self.push(Inst::Rejoin(end));
            merged
        });
        // Nothing assigns them any more.
        merged.into_iter().map(|variable| variable.0).collect()
    }
}

impl Access {
    fn class(self) -> Class {
        if matches!(self, Self::Scalar(_)) { Class::Scalar } else { Class::Vector }
    }
}

impl Address {
    pub fn at(base: Reg, offset: i32) -> Self {
        Self { base, index: None, offset }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}
