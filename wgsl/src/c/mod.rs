//! The one C emitter. What differs between OpenCL C and CUDA C is all in [`Dialect`].

mod arguments;
mod dialect;
mod expression;
mod interface;
mod memory;
mod names;
mod shortcut;
mod statement;

pub use arguments::{CArgument, CValue};
pub use dialect::Dialect;
pub use shortcut::Form;

use crate::ir::{Cell, Label, Op, Program, Value, Var};
use crate::{Lowered, Shader};
use devpick_core::kernel::{Access, KernelSpec, Parameter, Source};
use devpick_core::{Backend, Result};
use expression::Expression;
use names::Names;
use shortcut::{Assumed, Shortcut};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A kernel in C.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The source text, with every check that any launch could need.
    pub code: String,
    /// The name of the kernel function.
    pub entry: String,
    /// What to pass for each of that function's parameters.
    pub arguments: Vec<CArgument>,
    /// Options for the compiler. Generated code needs none.
    pub options: Vec<String>,
    shortcut: Option<Shortcut>,
}

/// The kernel's hand-written text in this dialect if it has one, and otherwise the translation of its WGSL.
pub fn for_kernel(spec: &KernelSpec, dialect: Dialect) -> Result<Translation> {
    let backend = match dialect {
        Dialect::OpenCl => Backend::OpenCl,
        Dialect::Cuda => Backend::Cuda,
    };
    let Some(code) = spec.parts().hand_written.iter().find(|code| code.backend == backend) else {
        // CUDA has a form of its own for subgroups.
        return match spec.lowered::<Lowered>().filter(|kept| dialect != Dialect::Cuda || !kept.uses_subgroups) {
            Some(kept) => Ok(both_forms(&kept.program, dialect)),
            None => translate(spec.wgsl()?, dialect),
        };
    };
    let argument = |(parameter, declared): (usize, &Parameter)| match declared.access {
        Access::Uniform => CArgument::Field { parameter, offset: 0, size: declared.layout.fixed_size as usize },
        Access::Read | Access::ReadWrite => CArgument::Buffer { parameter },
    };
    Ok(Translation {
        code: code.text.clone(),
        entry: code.entry.clone(),
        arguments: spec.signature().parameters.iter().enumerate().map(argument).collect(),
        options: code.options.clone(),
        shortcut: None,
    })
}

/// Translates a WGSL kernel.
pub fn translate(source: &Source, dialect: Dialect) -> Result<Translation> {
    let program = if dialect == Dialect::Cuda { Shader::lower_for_warps(source) } else { Shader::lower(source) }?;
    Ok(both_forms(&program, dialect))
}

fn both_forms(program: &Program, dialect: Dialect) -> Translation {
    let (trusting, assumed) = emit(program, dialect, Some(BTreeSet::new()));
    let conditions: Vec<_> = assumed.into_iter().flatten().collect();
    if conditions.is_empty() {
        return trusting;
    }
    Translation { shortcut: Some(Shortcut { code: trusting.code, conditions }), ..emit(program, dialect, None).0 }
}

fn emit(program: &Program, dialect: Dialect, assumed: Assumed) -> (Translation, Assumed) {
    let only_cell = |cells: &[Cell]| if let [only] = *cells { only } else { Cell::I8 };
    let mut names = Names::default();
    let entry = names.unique(&program.name);
    let cells = program.cells();
    let region_name = |(region, cells): (&crate::ir::Region, &[Cell])| {
        if cells.is_empty() { String::new() } else { names.unique(&region.name) }
    };
    let mut emitter = Emitter {
        program,
        dialect,
        regions: program.regions.iter().zip(cells.iter().map(|cells| &cells[..])).map(region_name).collect(),
        names,
        element_cells: cells.iter().map(|cells| only_cell(cells)).collect(),
        uses_left: program.use_counts(),
        expressions: HashMap::new(),
        unsettled: BTreeSet::new(),
        ambient: HashMap::new(),
        vars: HashMap::new(),
        loops: Vec::new(),
        jumped_to: BTreeSet::new(),
        helpers: BTreeMap::new(),
        text: String::new(),
        depth: 1,
        assumed,
    };
    (emitter.kernel(entry), emitter.assumed)
}

struct Emitter<'a> {
    program: &'a Program,
    dialect: Dialect,
    names: Names,
    /// The name of each region that is in use.
    regions: Vec<String>,
    /// The element type that each region is declared with: bytes, if it holds several types.
    element_cells: Vec<Cell>,
    uses_left: Vec<u32>,
    expressions: HashMap<Value, Expression>,
    /// Values whose expressions read variables, and must be stored before those change.
    unsettled: BTreeSet<Value>,
    ambient: HashMap<Op, String>,
    vars: HashMap<Var, String>,
    loops: Vec<Label>,
    jumped_to: BTreeSet<Label>,
    /// Functions to define before the kernel, by name.
    helpers: BTreeMap<String, String>,
    text: String,
    depth: usize,
    assumed: Assumed,
}

impl Emitter<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
    }
}
