//! The one C emitter. What differs between OpenCL C and CUDA C is in [`Dialect`], and between drivers in [`Driver`].

mod arguments;
mod dialect;
mod driver;
mod expression;
mod interface;
mod memory;
mod names;
mod statement;

pub use arguments::{CArgument, CValue};
pub use dialect::Dialect;
pub use driver::{Driver, LOOP_CHECK, Shuffle};

use crate::claims::{Form, FormChooser};
use crate::ir::{Cell, Label, Op, Program, Statement, Value, Var};
use crate::{Lowered, Shader, passes, with_deep_stack};
use devpick_core::backend::Launch;
use devpick_core::kernel::{Access, HandWritten, KernelSpec, Parameter, Signature, Source};
use devpick_core::{Backend, Error, ErrorKind, Result};
use expression::Expression;
use names::Names;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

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
    /// The work-items to launch for each workgroup.
    pub local_size: [u32; 3],
    /// Whether the function takes a pointer to [`LOOP_CHECK`] after those.
    pub checks_loops: bool,
    /// Whether the arguments that are not pointers are one last struct, as [`Driver::packs_values`] describes.
    pub packs_values: bool,
    /// Whether a person wrote it, who may count on buffers being aligned as whole allocations are.
    pub is_hand_written: bool,
    /// `None` if `code` is the only form.
    forms: Option<Arc<Forms>>,
}

/// What the forms with fewer checks are chosen by, and written from.
#[derive(Debug)]
struct Forms {
    chooser: FormChooser,
    program: Program,
    flavor: Flavor,
}

impl Translation {
    /// The form to run for a launch.
    #[inline]
    pub fn form_for<M>(&self, signature: &Signature, launch: &Launch<'_, M>) -> Form {
        self.forms.as_ref().map_or(Form::USUAL, |forms| forms.chooser.form_for(signature, launch))
    }

    /// The source text of one form.
    pub fn text(&self, form: Form) -> Result<Cow<'_, str>> {
        match self.forms.as_ref().filter(|_| form != Form::CHECKED) {
            Some(forms) => with_deep_stack(|| Ok(emit(&forms.program, forms.flavor, form).code.into())),
            None => Ok(Cow::Borrowed(&self.code)),
        }
    }
}

/// The kernel's hand-written text in this dialect if it has one, and otherwise the translation of its WGSL.
pub fn for_kernel(spec: &KernelSpec, dialect: Dialect) -> Result<Translation> {
    Flavor::of(dialect).for_kernel(spec)
}

/// As [`for_kernel`], for one OpenCL driver.
pub fn for_driver(spec: &KernelSpec, driver: Driver) -> Result<Translation> {
    let shuffle = driver.shuffle.filter(|_| !driver.miscompiles_barriers);
    let packs_values = driver.packs_values && !driver.caps_loops;
    Flavor { dialect: Dialect::OpenCl, driver: Driver { shuffle, packs_values, ..driver } }.for_kernel(spec)
}

/// Translates a WGSL kernel.
pub fn translate(source: &Source, dialect: Dialect) -> Result<Translation> {
    Flavor::of(dialect).translate(source)
}

#[derive(Clone, Copy, Debug)]
struct Flavor {
    dialect: Dialect,
    driver: Driver,
}

impl Flavor {
    fn of(dialect: Dialect) -> Self {
        let cuda = Driver { shuffle: Some(Shuffle::Nvidia), has_atomic_volatiles: true, ..Driver::default() };
        Self { dialect, driver: if dialect == Dialect::Cuda { cuda } else { Driver::default() } }
    }

    fn for_kernel(self, spec: &KernelSpec) -> Result<Translation> {
        let backend = match self.dialect {
            Dialect::OpenCl => Backend::OpenCl,
            Dialect::Cuda => Backend::Cuda,
        };
        if let Some(code) = spec.parts().hand_written.iter().find(|code| code.backend == backend) {
            return Ok(hand_written(code, spec.signature()));
        }
        match spec.lowered::<Lowered>().filter(|kept| self.driver.shuffle.is_none() || !kept.uses_subgroups) {
            Some(kept) => self.all_forms(&kept.program),
            None => self.translate(spec.wgsl()?),
        }
    }

    fn translate(self, source: &Source) -> Result<Translation> {
        let Some(shuffle) = self.driver.shuffle else { return self.all_forms(&Shader::lower(source)?) };
        // Intel's subgroups need not run on from one row of a workgroup to the next.
        let program = Shader::lower_for_warps(source, shuffle != Shuffle::Intel)?;
        if self.driver.must_not_vectorize(&program) {
            // The driver's subgroups are its vectors.
            return Self { driver: Driver { shuffle: None, ..self.driver }, ..self }.translate(source);
        }
        self.all_forms(&program)
    }

    fn all_forms(self, program: &Program) -> Result<Translation> {
        // Without its vectoriser, Intel's runtime loses values at a barrier.
        let avoids_barriers = self.driver.miscompiles_barriers || self.driver.must_not_vectorize(program);
        let is_serial = avoids_barriers && program.body.iter().any(Statement::has_barrier);
        let serial = is_serial.then(|| passes::serialize(program)).transpose();
        let serial = serial.map_err(|refusal| Error::new(ErrorKind::Limit, refusal.message))?;
        let program = serial.as_ref().unwrap_or(program);
        let forms =
            || Forms { chooser: FormChooser::new(program.claims.clone()), program: program.clone(), flavor: self };
        let forms = (!program.claims.indices.is_empty()).then(forms).map(Arc::new);
        Ok(Translation { forms, ..emit(program, self, Form::CHECKED) })
    }
}

fn hand_written(code: &HandWritten, signature: &Signature) -> Translation {
    let argument = |(parameter, declared): (usize, &Parameter)| match declared.access {
        _ if declared.local_stride.is_some() => CArgument::Local { parameter },
        Access::Uniform => CArgument::Field { parameter, offset: 0, size: declared.layout.fixed_size as usize },
        Access::Read | Access::ReadWrite => CArgument::Buffer { parameter },
    };
    let mut arguments: Vec<_> = signature.parameters.iter().enumerate().map(argument).collect();
    code.lengths.iter().for_each(|(&position, &parameter)| arguments.insert(position, CArgument::Length { parameter }));
    // CUDA takes only their total, apart from the arguments.
    arguments.retain(|argument| code.backend != Backend::Cuda || !matches!(argument, CArgument::Local { .. }));
    let HandWritten { text, entry, options, .. } = code.clone();
    Translation {
        code: text,
        entry,
        arguments,
        options,
        local_size: signature.workgroup_size,
        checks_loops: false,
        packs_values: false,
        is_hand_written: true,
        forms: None,
    }
}

fn emit(program: &Program, Flavor { dialect, driver }: Flavor, form: Form) -> Translation {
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
        driver,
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
        form,
    };
    emitter.kernel(entry)
}

struct Emitter<'a> {
    program: &'a Program,
    dialect: Dialect,
    driver: Driver,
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
    form: Form,
}

impl Emitter<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
    }
}
