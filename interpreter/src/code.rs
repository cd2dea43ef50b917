//! A program in the form that is run: the IR's tree, with registers for values and a function for each operation.

use crate::arithmetic::Function;
use devpick_wgsl::claims::{Claim, Claims};
use devpick_wgsl::ir::{Atomic, Binary, Op, Region, RegionId, Span, Type};

/// An invocation's index in its workgroup.
pub type Lane = u16;

/// Where a row starts in the register file. A row has the bits of one value for each lane, zero-extended.
pub type Register = usize;

pub struct Code {
    pub body: Vec<Node>,
    /// The rows that hold constants, built-in values, lengths and uniforms, and that no node writes.
    pub ambient: Vec<(Op, Register)>,
    pub register_words: usize,
    /// Each region, unless it is never used.
    pub regions: Vec<Option<Region>>,
    /// For each region that is watched for races, the size of its smallest cell.
    pub watched: Vec<Option<u32>>,
    /// Where the source makes each access to those.
    pub sites: Vec<Span>,
    /// How deep scopes and loops nest.
    pub depth: usize,
    pub claims: Claims,
}

pub enum Node {
    /// The result's register, and then three for the operands.
    Compute(Function, [Register; 4]),
    Load(Box<Access>),
    Store(Box<Access>),
    /// The access's values are the result, the operand, and what an exchange expects.
    Atomic(Box<Access>, Atomic),
    If {
        condition: Register,
        accept: Vec<Node>,
        reject: Vec<Node>,
    },
    Scope {
        depth: usize,
        body: Vec<Node>,
    },
    Loop {
        depth: usize,
        body: Vec<Node>,
        span: Span,
    },
    /// Leaves the scope or loop at this depth.
    Break(usize),
    Barrier {
        storage: bool,
        span: Span,
    },
    /// Code between barriers, which a seed runs in batches of a multiple of `least_batch` lanes.
    Stretch {
        body: Vec<Node>,
        least_batch: usize,
    },
    Watch(Box<Watch>),
    Subgroup(Box<Collective>),
    SubgroupBarrier,
    /// The calls that lead to the nodes after it.
    Calls(Vec<Span>),
}

pub struct Access {
    pub region: RegionId,
    pub ty: Type,
    pub cell_bytes: usize,
    pub offset: usize,
    /// How far apart the lanes' own copies lie, or zero if they share one.
    pub lane_stride: usize,
    pub subscripts: Vec<Subscript>,
    /// One for each of the consecutive cells.
    pub values: Vec<Register>,
    /// An index into [`Code::sites`], if it may race.
    pub site: Option<u32>,
}

pub struct Subscript {
    pub value: Register,
    pub bound: Register,
    pub stride: usize,
    /// Whether it was 64 bits wide, so that its greatest value stands for any greater.
    pub is_narrowed: bool,
    pub is_proven: bool,
    pub claim: Option<Claim>,
    pub span: Span,
}

/// A check or a print, which changes nothing.
pub struct Watch {
    pub kind: WatchKind,
    pub operands: Vec<(Register, Type)>,
    pub span: Span,
}

pub enum WatchKind {
    Assert,
    InBounds,
    /// With the number of results.
    Finite(usize),
    Print(crate::print::Format),
}

pub struct Collective {
    /// `None` for a shuffle.
    pub fold: Option<Binary>,
    pub ty: Type,
    pub result: Register,
    pub operands: Vec<Register>,
}
