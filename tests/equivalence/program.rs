//! A generated program. Whichever of its statements are removed, it ends and has no race.

use crate::{operators::Operator, subgroups::Collective};

pub const GROUPS: u32 = 3;
/// The words of output that an invocation owns, in each of two layouts.
pub const SLOTS: u32 = 8;
pub const INPUTS: u32 = 1024;
pub const TABLE: [u32; 6] = [3, 0, 0x8000_0001, 17, 1, 0xffff_fffe];
pub const ARRAY_LEN: u32 = 5;
/// The words of `totals` that each atomic operator has to itself.
pub const TOTALS_EACH: u32 = 4;
pub const PRIVATE: [Variable; 2] = [Variable { id: 0, kind: Kind::Array }, Variable { id: 1, kind: Kind::U32 }];

/// What a program may use, beyond what every device gives one meaning.
#[derive(Clone, Copy, Default)]
pub struct Features {
    /// Indices out of bounds, where a read gives zero and a write does nothing.
    pub stray_indices: bool,
    /// Some invocations return, on what they read, while others go on to barriers.
    pub partial_returns: bool,
    pub subgroups: Subgroups,
    pub f16: bool,
    pub f64: bool,
    pub int64: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Subgroups {
    #[default]
    None,
    OfAnySize,
    OfOurSize,
}

#[derive(Clone)]
pub struct Program {
    pub features: Features,
    pub shape: [u32; 3],
    pub params: [u32; 2],
    pub input: Vec<u32>,
    pub variables: usize,
    pub functions: Vec<Function>,
    pub main: Block,
}

#[derive(Clone)]
pub struct Function {
    pub value: Variable,
    pub pointer: Variable,
    pub body: Block,
    pub result: Expr,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub id: usize,
    pub kind: Kind,
}

impl Variable {
    /// How many elements it has, if it can be indexed, and otherwise zero.
    pub fn len(self) -> usize {
        match self.kind {
            Kind::Vector => 4,
            Kind::Array => ARRAY_LEN as usize,
            _ => 0,
        }
    }
}

/// How a variable holds its number. `F32` keeps the low 16 bits, `F16` the low 11, and `Bool` the lowest.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    U32,
    I32,
    F16,
    F32,
    F64,
    U64,
    Bool,
    Vector,
    Array,
    Let,
    Pointer,
}

#[derive(Clone, Copy)]
pub enum Builtin {
    /// Counts the invocations of the whole launch.
    Serial,
    LocalIndex,
    Local(usize),
    GlobalX,
    Group,
    Param(usize),
}

#[derive(Clone)]
pub enum Expr {
    Literal(u32),
    Builtin(Builtin),
    Read(Box<Place>),
    Apply(&'static Operator, Box<[Expr; 3]>),
}

#[derive(Clone)]
pub enum Place {
    Variable(Variable),
    Element(Variable, Expr),
    Input(Expr),
    Table(Expr),
    Tile(Expr),
    Output(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum LoopForm {
    For,
    /// Counts before the body.
    While,
    /// Tests after the body.
    Continuing,
}

#[derive(Clone)]
pub enum Statement {
    Declare(Variable, Option<Expr>),
    Assign(Place, Expr),
    /// Selector `n` takes block `n`, and the last block is the default.
    Switch(Expr, Vec<Block>),
    If(Expr, [Block; 2]),
    /// The blocks are the body and the `continuing` part.
    Loop {
        form: LoopForm,
        counter: Variable,
        bound: Expr,
        blocks: [Block; 2],
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Call {
        result: Variable,
        function: usize,
        value: Expr,
        pointer: Variable,
    },
    /// Between two barriers, each invocation writes its value plus the tally to its own element of the tile.
    Publish {
        index: Expr,
        value: Expr,
    },
    Tally(Expr),
    Collective {
        result: Variable,
        operator: &'static Collective,
        value: Expr,
    },
    /// If it is `by_subgroup`, the index is a literal, and one invocation of each acts for all.
    Atomic {
        by_subgroup: bool,
        operator: usize,
        index: Expr,
        value: Expr,
    },
}

pub type Block = Vec<Statement>;

/// What a launch leaves in its two writable buffers.
#[derive(PartialEq)]
pub struct Results {
    pub output: Vec<u32>,
    pub totals: Vec<u32>,
}

impl Program {
    pub fn lanes(&self) -> u32 {
        self.shape.iter().product()
    }

    pub fn zeroed_results(&self) -> Results {
        let totals = vec![0; crate::operators::ATOMICS.len() * TOTALS_EACH as usize];
        Results { output: vec![0; (2 * SLOTS * GROUPS * self.lanes()) as usize], totals }
    }

    /// The program less its `n`th statement, counting outer ones before those inside them.
    pub fn without(&self, mut n: usize) -> Option<Self> {
        let mut smaller = self.clone();
        let mut bodies = std::iter::once(&mut smaller.main).chain(smaller.functions.iter_mut().map(|it| &mut it.body));
        bodies.any(|body| remove(body, &mut n)).then_some(smaller)
    }
}

fn remove(block: &mut Block, n: &mut usize) -> bool {
    if *n < block.len() {
        block.remove(block.len() - 1 - *n);
        return true;
    }
    *n -= block.len();
    block.iter_mut().any(|statement| match statement {
        Statement::Switch(_, blocks) => blocks.iter_mut().any(|inner| remove(inner, n)),
        Statement::If(_, blocks) | Statement::Loop { blocks, .. } => blocks.iter_mut().any(|inner| remove(inner, n)),
        _ => false,
    })
}
