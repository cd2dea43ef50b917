//! One invocation of a kernel as a single function over scalars.
//!
//! - Calls are inlined, and vectors, matrices and structs are taken apart. Integers have no sign: operations do.
//! - A [`Value`] is computed once, and is visible in the rest of its block. A [`Var`] is declared by its first
//!   [`Statement::Set`], and is visible likewise.
//! - Control flow is structured, and leaves a construct only forwards, by [`Statement::Break`].
//! - Every barrier is reached by the whole workgroup, and no operation has an undefined case.
//! - A load whose [`Address`] is out of bounds gives zero, and such a store does nothing.
//!
//! An [observed](crate::Observed) program is the kernel as it was written. Part of a workgroup may miss a barrier,
//! nothing zeroes workgroup memory, and it alone has [`Statement::Intrinsic`].

mod builder;
mod op;
pub(crate) mod range;
mod validate;
mod walk;

pub(crate) use builder::Builder;
pub use naga::Span;
pub use op::{Atomic, Binary, Input, Intrinsic, Math, Op, Unary};
pub(crate) use validate::{Visibility, validate};
pub use walk::visit;
pub(crate) use walk::visit_mut;

use crate::claims::{Claim, Claims};
use smallvec::SmallVec;

/// The invocations in a subgroup, on every backend that compiles this IR.
pub const SUBGROUP_SIZE: u32 = 32;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);
    )*};
}

ids! {
    /// An index into [`Program::values`].
    Value,
    /// An index into [`Program::vars`].
    Var,
    /// An index into [`Program::regions`].
    RegionId,
    /// The name of a scope or a loop.
    Label
}

/// The type of a value. WGSL's `f16` is an `F32` that is rounded after every operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    /// Whether it is `F32` or `F64`.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Its width.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub(crate) fn cell(self) -> Cell {
        match self {
            Self::Bool => Cell::Bool,
            Self::I32 => Cell::I32,
            Self::I64 => Cell::I64,
            Self::F32 => Cell::F32,
            Self::F64 => Cell::F64,
        }
    }

    /// Every bit set.
    #[inline]
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// An integer of this type, taken as signed.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        (bits as i64) << (64 - self.bits()) >> (64 - self.bits())
    }
}

/// The type of a place in memory. `Bool` is a byte, 0 or 1. `I8` and `I16` load as a zero-extended `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Cell {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Cell {
    /// Its size in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::I8 => 1,
            Self::I16 => 2,
            _ => self.value_type().bits() / 8,
        }
    }

    /// The type of what it loads and stores.
    pub fn value_type(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::I8 | Self::I16 | Self::I32 => Type::I32,
            Self::I64 => Type::I64,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
        }
    }
}

/// A whole kernel.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The entry point's name.
    pub name: String,
    /// Invocations per workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// Every value, including some that no statement defines any more.
    pub values: Vec<Definition>,
    /// Every variable.
    pub vars: Vec<Variable>,
    /// Every piece of memory. Those of the kernel's parameters come first, in their order.
    pub regions: Vec<Region>,
    /// The code.
    pub body: Block,
    /// What the host can find out about its indices before a launch.
    pub claims: Claims,
    pub(crate) labels: usize,
    /// Whether the body starts by zeroing workgroup memory, because a read could see it.
    pub(crate) zeroes_workgroup_memory: bool,
    /// Whether each access matters for itself, and not only for what it does to a buffer.
    pub(crate) is_observed: bool,
    /// The copies of large arrays that lowering has made, in order, until a pass has dropped those that it can.
    pub(crate) snapshots: Vec<Snapshot>,
}

/// A copy that holds the value of an array as it was when taken.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub copy: RegionId,
    pub source: Address,
    /// The scope that makes it.
    pub filling: Label,
}

/// How a value comes about.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Its type.
    pub ty: Type,
    /// What computes it.
    pub op: Op,
    /// Its name in the source, if it has one.
    pub name: Option<String>,
    /// For a sum that is used only for one index: what ensures that it does not wrap there.
    pub(crate) is_exact_by: Option<Claim>,
}

/// A scalar that can be assigned.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its type.
    pub ty: Type,
    /// Its name in the source, or one that says what it is for.
    pub name: String,
}

/// A buffer, a uniform, or a variable that lives in memory.
#[derive(Clone, Debug)]
pub struct Region {
    /// Its name in the source.
    pub name: String,
    /// Who shares it.
    pub space: Space,
    /// Its size in bytes; the least size, for a buffer.
    pub size: u32,
    pub(crate) span: Span,
}

/// Who shares a region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Space {
    /// A storage buffer.
    Storage,
    /// A uniform.
    Uniform,
    /// One workgroup.
    Workgroup,
    /// One invocation.
    Private,
    /// A table with these bytes.
    Constant(Vec<u8>),
}

/// `offset` bytes into a region, plus each index times its stride.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// The memory.
    pub region: RegionId,
    /// What lies there.
    pub cell: Cell,
    /// The constant part.
    pub offset: u32,
    /// The parts known only at run time.
    pub indices: SmallVec<[Index; 2]>,
    /// Where the source makes the access, if it does.
    pub span: Span,
}

impl Address {
    /// The start of a region.
    pub(crate) fn new(region: RegionId, cell: Cell) -> Self {
        Self { region, cell, offset: 0, indices: SmallVec::new(), span: Span::UNDEFINED }
    }
}

/// One subscript.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Index {
    /// The subscript, an `I32` taken as unsigned.
    pub value: Value,
    /// Bytes per element.
    pub stride: u32,
    /// The number of elements: a constant or an [`Op::Length`].
    pub bound: Value,
    /// Whether `value < bound` is known to hold whenever this is executed.
    pub proven: bool,
    /// What ensures the same, in the launches for which it holds.
    pub claim: Option<Claim>,
    /// Where the source has it, with what it indexes.
    pub span: Span,
}

impl Index {
    pub(crate) fn new(value: Value, stride: u32, bound: Value) -> Self {
        Self { value, stride, bound, proven: false, claim: None, span: Span::UNDEFINED }
    }
}

/// Statements in order.
pub type Block = Vec<Statement>;

/// One step.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Statement {
    /// Computes a value by its [`Op`].
    Let(Value),
    /// Assigns a variable.
    Set(Var, Value),
    /// Reads consecutive cells: 1, or an aligned 2 or 4. If `uniform`, the whole workgroup reads the same.
    Load { address: Address, results: SmallVec<[Value; 4]>, uniform: bool },
    /// Writes consecutive cells: 1, or an aligned 2 or 4.
    Store { address: Address, values: SmallVec<[Value; 4]> },
    /// Changes a cell in one step, and gives what it held before.
    Atomic { address: Address, op: Atomic, operand: Value, result: Value },
    /// Runs one of two blocks.
    If { condition: Value, accept: Block, reject: Block },
    /// Runs a block once.
    Scope(Label, Block),
    /// Runs a block until it breaks.
    Loop(Label, Block),
    /// Goes on after an enclosing scope or loop. It is the last statement of its block.
    Break(Label),
    /// Waits for the workgroup, and makes its writes to workgroup memory visible; to buffers too, if `storage`.
    ///
    /// That is more than WGSL promises of `storageBarrier`, and in an observed program it is the one or the other.
    Barrier { storage: bool, span: Span },
    /// What only an interpreter does.
    Intrinsic { op: Intrinsic, operands: SmallVec<[Value; 4]>, result: Option<Value>, span: Span },
}

impl Program {
    /// Invocations per workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// The bits of a value that is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The kinds of cell through which each region is reached; none if it is unused.
    pub fn cells(&self) -> Vec<SmallVec<[Cell; 2]>> {
        let mut cells = vec![SmallVec::<[Cell; 2]>::new(); self.regions.len()];
        visit(&self.body, &mut |statement| {
            if let Some(address) =
                statement.address().filter(|address| !cells[address.region.0].contains(&address.cell))
            {
                cells[address.region.0].push(address.cell);
            }
        });
        cells
    }

    /// Whether each region is ever written.
    pub fn written(&self) -> Vec<bool> {
        let mut written = vec![false; self.regions.len()];
        visit(&self.body, &mut |statement| {
            if let Statement::Store { address, .. } | Statement::Atomic { address, .. } = statement {
                written[address.region.0] = true;
            }
        });
        written
    }

    /// How often each value is an operand.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        visit(&self.body, &mut |statement| self.operands(statement).into_iter().for_each(|value| counts[value.0] += 1));
        counts
    }

    /// The regions of one space that are in use.
    pub fn regions_in<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = (RegionId, &'a Region)> {
        let used = self.regions.iter().enumerate().zip(self.cells()).filter(|(_, cells)| !cells.is_empty());
        used.map(|((index, region), _)| (RegionId(index), region)).filter(move |(_, region)| region.space == *space)
    }

    /// Their total size, with each aligned to 16 bytes.
    pub fn bytes_in(&self, space: &Space) -> u64 {
        self.regions_in(space).map(|(_, region)| u64::from(region.size).next_multiple_of(16)).sum()
    }

    pub(crate) fn define(&mut self, ty: Type, op: Op) -> Value {
        self.values.push(Definition { ty, op, name: None, is_exact_by: None });
        Value(self.values.len() - 1)
    }

    pub(crate) fn variable(&mut self, ty: Type, name: &str) -> Var {
        self.vars.push(Variable { ty, name: name.into() });
        Var(self.vars.len() - 1)
    }
}

impl std::ops::Index<Value> for Program {
    type Output = Definition;

    fn index(&self, value: Value) -> &Definition {
        &self.values[value.0]
    }
}

impl std::ops::Index<RegionId> for Program {
    type Output = Region;

    fn index(&self, region: RegionId) -> &Region {
        &self.regions[region.0]
    }
}
