//! From naga's IR to ours: every call inlined, and every composite taken apart.

mod bits;
mod builtin;
mod expression;
mod item;
mod memory;
mod number;
mod observe;
mod statement;
mod subgroup;

use crate::ir::{Builder, Input, Label, Program, RegionId, Space};
use crate::listing::{Listing, Refusal};
use crate::prelude::Prelude;
use crate::{Shader, limits};
use item::{Item, Place};
use naga::{AddressSpace, Binding, BuiltIn, Handle, Module, Span, TypeInner};
use number::Num;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

type Lowered<T> = Result<T, Refusal>;

struct Lowerer<'a> {
    module: &'a Module,
    prelude: &'a Prelude,
    listing: &'a Listing,
    builder: &'a Builder,
    globals: HashMap<Handle<naga::GlobalVariable>, Place>,
    constants: RefCell<HashMap<Handle<naga::Expression>, Item<'a>>>,
    tables: RefCell<HashMap<Vec<u8>, RegionId>>,
    /// The uniforms that are small enough to be passed cell by cell.
    small_uniforms: Vec<RegionId>,
    target: Target,
    /// The expression or statement that is being lowered.
    span: Cell<Span>,
    /// The calls that lead to it.
    calls: RefCell<Vec<Span>>,
    meeting_places: RefCell<HashMap<(&'static str, crate::ir::Cell), RegionId>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

/// One inlined call.
struct Frame<'a> {
    function: &'a naga::Function,
    info: &'a naga::valid::FunctionInfo,
    module_info: &'a naga::valid::ModuleInfo,
    arguments: Vec<Item<'a>>,
    locals: Vec<Place>,
    items: Vec<Option<Item<'a>>>,
    break_label: Option<Label>,
    continue_label: Option<Label>,
    /// Where an early `return` goes, and where it leaves its value.
    exit: Option<(Label, Option<Place>)>,
    returned: Option<Item<'a>>,
}

/// OpenCL promises 1,024 bytes of arguments, and a buffer takes up to 16.
const ARGUMENT_BYTES: u32 = 768;

/// What will run the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Any backend. Subgroup operations are emulated.
    Portable,
    /// One that has shuffles, which are right only if whole warps execute them.
    Warps,
    /// An interpreter that watches it.
    Interpreter { subgroup_size: u32, watches_floats: bool },
}

pub fn lower(shader: &Shader, target: Target) -> Lowered<Program> {
    let module = &shader.module;
    let entry = &module.entry_points[0];
    let invocations: u64 = entry.workgroup_size.iter().map(|&extent| u64::from(extent)).product();
    if invocations > limits::MAX_WORKGROUP_INVOCATIONS {
        return Err(Refusal::new(format!("no device runs workgroups of {invocations} invocations"), Span::UNDEFINED));
    }
    let builder = Builder::new(Program {
        name: entry.name.clone(),
        workgroup_size: entry.workgroup_size,
        is_observed: matches!(target, Target::Interpreter { .. }),
        ..Program::default()
    });
    let mut lowerer = Lowerer {
        module,
        prelude: &shader.prelude,
        listing: &shader.listing,
        builder: &builder,
        globals: HashMap::new(),
        constants: RefCell::default(),
        tables: RefCell::default(),
        small_uniforms: Vec::new(),
        target,
        span: Cell::default(),
        calls: RefCell::default(),
        meeting_places: RefCell::default(),
        depth: Cell::new(0),
        steps: Cell::new(0),
    };
    lowerer.declare_globals(shader.resources())?;
    let arguments =
        entry.function.arguments.iter().map(|argument| lowerer.input(argument.ty, argument.binding.as_ref()));
    lowerer.call(&entry.function, shader.info.get_entry_point(0), &shader.info, arguments.collect::<Lowered<_>>()?)?;
    drop(lowerer);
    Ok(builder.finish())
}

impl<'a> Lowerer<'a> {
    fn declare_globals(&mut self, resources: &[Handle<naga::GlobalVariable>]) -> Lowered<()> {
        let variables = &self.module.global_variables;
        let others = variables.iter().filter(|(_, variable)| variable.binding.is_none()).map(|(handle, _)| handle);
        let mut room = ARGUMENT_BYTES.saturating_sub(16 * resources.len() as u32);
        for handle in resources.iter().copied().chain(others) {
            let (variable, span) = (&variables[handle], variables.get_span(handle));
            let is_array_of_bindings = matches!(self.module.types[variable.ty].inner, TypeInner::BindingArray { .. });
            let space = match variable.space {
                _ if is_array_of_bindings => return Err(unsupported("arrays of bindings", span)),
                AddressSpace::Storage { .. } => Space::Storage,
                AddressSpace::Uniform => Space::Uniform,
                AddressSpace::WorkGroup => Space::Workgroup,
                AddressSpace::Private => Space::Private,
                AddressSpace::Handle => {
                    return Err(unsupported("textures, samplers and acceleration structures", span));
                }
                _ => return Err(unsupported("variables in this address space", span)),
            };
            let place = self.allocate(variable.name.as_deref(), space.clone(), variable.ty, span)?;
            let size = self.builder.program()[place.address.region].size;
            if space == Space::Uniform && 2 * size <= room {
                // Twice, since an f16 is passed in four bytes or padded to them.
                room -= 2 * size;
                self.small_uniforms.push(place.address.region);
            } else if space == Space::Private {
                let initial = variable.init.map(|init| self.constant(init)).transpose()?;
                self.store(&place, &initial.unwrap_or_else(|| self.zero(&place.ty)));
            }
            self.globals.insert(handle, place);
        }
        Ok(())
    }

    /// An argument of the entry point: a built-in value, or a struct of them.
    fn input(&self, ty: Handle<naga::Type>, binding: Option<&Binding>) -> Lowered<Item<'a>> {
        let input = |input| self.unsigned(self.builder.input(input));
        let size = self.module.entry_points[0].workgroup_size;
        let vector = |component: &dyn Fn(usize) -> Num<'a>| (0..3).map(component).collect();
        Ok(match (binding, &self.module.types[ty].inner) {
            (Some(Binding::BuiltIn(builtin)), _) => match builtin {
                BuiltIn::LocalInvocationIndex => Item::Scalar(input(Input::LocalIndex)),
                BuiltIn::LocalInvocationId => vector(&|axis| input(Input::LocalId(axis))),
                BuiltIn::WorkGroupId => vector(&|axis| input(Input::GroupId(axis))),
                BuiltIn::NumWorkGroups => vector(&|axis| input(Input::GroupCount(axis))),
                BuiltIn::GlobalInvocationId => {
                    vector(&|axis| input(Input::GroupId(axis)) * f64::from(size[axis]) + input(Input::LocalId(axis)))
                }
                _ if let Some(number) = self.subgroup_input(*builtin) => Item::Scalar(number),
                _ => return Err(unsupported(&format!("built-in values such as {builtin:?}"), Span::UNDEFINED)),
            },
            (None, TypeInner::Struct { members, .. }) => Item::Parts(
                members.iter().map(|member| self.input(member.ty, member.binding.as_ref())).collect::<Lowered<_>>()?,
            ),
            _ => return Err(unsupported("inputs that are not built in", Span::UNDEFINED)),
        })
    }

    fn unsigned(&self, value: crate::ir::Value) -> Num<'a> {
        Num::new(self.builder, naga::Scalar::U32, value)
    }
}

fn unsupported(what: &str, span: Span) -> Refusal {
    Refusal::new(format!("{what} are not supported: devpick runs compute kernels on buffers"), span)
}
