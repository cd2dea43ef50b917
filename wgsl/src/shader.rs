//! From text to one validated entry point with its overrides applied.

use crate::filters::Filters;
use crate::link::{Linked, Purpose, link};
use crate::listing::Listing;
use crate::lower::Target;
use crate::prelude::Prelude;
use crate::uniformity::{Among, Uniformity};
use crate::{Lowered, ir, lets, limits, lower, passes};
use devpick_core::kernel::{KernelSpec, Parameter, Source};
use devpick_core::{Error, ErrorKind, Result, fail};
use naga::back::{PipelineConstants, pipeline_constants::process_overrides};
use naga::valid::ModuleInfo;
use naga::{GlobalVariable, Handle, Module, ScalarKind, ShaderStage};
use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

/// One compute entry point, with all that it does not use removed.
pub struct Shader {
    pub(crate) module: Module,
    pub(crate) info: ModuleInfo,
    pub(crate) prelude: Arc<Prelude>,
    resources: Vec<Handle<GlobalVariable>>,
    declared_resources: Vec<String>,
    pub(crate) listing: Arc<Listing>,
    pub(crate) filters: Filters,
}

impl Shader {
    /// Parses and validates.
    pub fn parse(source: &Source) -> Result<Self> {
        limits::with_deep_stack(|| Self::parse_here(source))
    }

    /// Parses, validates and lowers.
    pub(crate) fn lower(source: &Source) -> Result<ir::Program> {
        limits::with_deep_stack(|| Self::parse_here(source)?.lower_here(Target::Portable))
    }

    /// As `lower`, but with subgroup operations as shuffles if only whole warps can execute them.
    pub(crate) fn lower_for_warps(source: &Source, spans_rows: bool) -> Result<ir::Program> {
        limits::with_deep_stack(|| {
            let shader = Self::parse_here(source)?;
            let program = shader.lower_here(Target::Warps)?;
            let is_whole = || {
                let warps = Uniformity::of(&program, Among::Lanes(ir::SUBGROUP_SIZE));
                let run = if spans_rows { program.invocations() } else { program.workgroup_size[0] };
                run.is_multiple_of(ir::SUBGROUP_SIZE) && !warps.has_divergent_shuffle()
            };
            if !crate::reflect::uses_subgroups(&shader.module) || is_whole() {
                Ok(program)
            } else {
                shader.lower_here(Target::Portable)
            }
        })
    }

    /// Whether a read may see workgroup memory that `kernel`, whose shader this is, has not written.
    pub fn needs_zeroing(&self, kernel: &KernelSpec) -> Result<bool> {
        if !self.module.global_variables.iter().any(|(_, global)| global.space == naga::AddressSpace::WorkGroup) {
            return Ok(false);
        }
        // What is proved for subgroups of our size need not hold for a driver's.
        Lowered::of(kernel).map(|lowered| lowered.uses_subgroups || lowered.program.zeroes_workgroup_memory)
    }

    /// The variable behind each parameter of the signature.
    pub fn resources(&self) -> &[Handle<GlobalVariable>] {
        &self.resources
    }

    /// The name of every resource in the source, used by this entry point or not.
    pub fn declared_resources(&self) -> &[String] {
        &self.declared_resources
    }

    /// naga's module, which has exactly one entry point, and no `assert` or `debugPrintf`.
    pub fn into_module(mut self) -> Module {
        crate::debugging::remove(&mut self.module, &self.prelude);
        self.module
    }

    pub(crate) fn parse_here(source: &Source) -> Result<Self> {
        let mut parsed = Parsed::of(source, Purpose::Running)?;
        let index = choose_entry(&parsed.module, source.entry.as_deref())?;
        let constants = override_values(&parsed, source)?;
        let module = std::mem::take(&mut parsed.module);
        Entry::new(&parsed, module, index)?.with_overrides(&constants)
    }

    pub(crate) fn lower_here(&self, target: Target) -> Result<ir::Program> {
        lower::lower(self, target).and_then(passes::run).map_err(|refusal| self.listing.refuse(refusal))
    }

    /// Fails if lowering would, and is quicker.
    pub(crate) fn check_here(&self) -> Result<()> {
        lower::lower(self, Target::Portable).and_then(passes::check).map_err(|refusal| self.listing.refuse(refusal))
    }
}

/// A source that naga has accepted, with only its own compute entry points.
pub(crate) struct Parsed {
    pub module: Module,
    pub listing: Arc<Listing>,
    prelude: Arc<Prelude>,
    pub quotes: BTreeMap<String, String>,
}

impl Parsed {
    pub fn of(source: &Source, purpose: Purpose) -> Result<Self> {
        let Linked { listing, prelude, attributes, own_functions, quotes, tables } = link(source, purpose)?;
        let mut module = listing.parse()?;
        tables.into_iter().for_each(|table| crate::tables::install(&mut module, table));
        limits::check_types(&module).map_err(|refusal| listing.refuse(refusal))?;
        crate::alignment::correct(&mut module, &attributes).map_err(|refusal| listing.refuse(refusal))?;
        crate::returns::complete(&mut module);
        crate::pointers::specialize(&mut module).map_err(|refusal| listing.refuse(refusal))?;
        if let Err(error) = listing.validate(&module) {
            module = lets::hidden(&module).ok_or(error)?;
            listing.validate(&module)?;
        }
        bind_immediates(&mut module);
        module.entry_points.retain(|entry| entry.stage == ShaderStage::Compute && own_functions.contains(&entry.name));
        Ok(Self { module, listing: listing.into(), prelude: prelude.into(), quotes })
    }

    /// Whether an override of this module, or of a copy, is the library's.
    fn is_ours(&self, module: &Module, constant: Handle<naga::Override>) -> bool {
        self.listing.is_built_in(module.overrides.get_span(constant))
    }

    pub fn clone_entry(&self, index: usize) -> Result<Entry<'_>> {
        Entry::new(self, self.module.clone(), index)
    }
}

/// A [`Shader`] whose overrides are still to be set.
pub(crate) struct Entry<'a> {
    parsed: &'a Parsed,
    module: Module,
    info: ModuleInfo,
    declared_resources: Vec<String>,
    filters: Filters,
}

impl<'a> Entry<'a> {
    fn new(parsed: &'a Parsed, mut module: Module, index: usize) -> Result<Self> {
        let bound = module.global_variables.iter().filter(|(_, variable)| variable.binding.is_some());
        let declared_resources = bound.filter_map(|(_, variable)| variable.name.clone()).collect();
        module.entry_points = vec![module.entry_points.swap_remove(index)];
        let filters = Filters::of(&module).map_err(|refusal| parsed.listing.refuse(refusal))?;
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        Ok(Self { parsed, info: parsed.listing.validate(&module)?, module, declared_resources, filters })
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |variable| crate::reflect::parameter(&self.module, variable, &mut BTreeMap::new());
        resources(&self.module).into_iter().map(parameter).collect()
    }

    pub fn with_overrides(self, constants: &PipelineConstants) -> Result<Shader> {
        let Self { parsed, module, info, declared_resources, filters } = self;
        let mut constants = constants.clone();
        constants.retain(|key, _| module.overrides.iter().any(|(_, each)| override_key(each) == *key));
        let apply = |module: &Module, info: &ModuleInfo, constants: &_| match process_overrides(
            module, info, None, constants,
        ) {
            Ok((Cow::Owned(module), Cow::Owned(info))) => Ok(Some((module, info))),
            Ok(_) => Ok(None),
            Err(error) => Err(override_error(error)),
        };
        let apply = |constants: &PipelineConstants| {
            apply(&module, &info, constants).or_else(|error| {
                let hidden = lets::hidden(&module).ok_or(error)?;
                apply(&hidden, &parsed.listing.validate(&hidden)?, constants)
            })
        };
        let mut applied = apply(&constants)?;
        // The library's one override is the number of invocations, which the user's may have decided.
        let ours = module.overrides.iter().find(|(it, _)| parsed.is_ours(&module, *it));
        if let Some(((_, invocations), (sized, _))) = ours.zip(applied.as_ref()) {
            let count = sized.entry_points[0].workgroup_size.into_iter().map(f64::from).product();
            constants.insert(override_key(invocations), count);
            applied = apply(&constants)?;
        }
        let (module, info) = applied.unwrap_or((module, info));
        let (resources, listing, prelude) = (resources(&module), parsed.listing.clone(), parsed.prelude.clone());
        Ok(Shader { module, info, prelude, resources, declared_resources, listing, filters })
    }
}

/// The variables that a launch supplies, in the order of its arguments.
fn resources(module: &Module) -> Vec<Handle<GlobalVariable>> {
    let bound = module.global_variables.iter().filter_map(|(handle, variable)| Some((variable.binding?, handle)));
    let mut bound: Vec<_> = bound.collect();
    bound.sort_by_key(|(binding, _)| (binding.group, binding.binding));
    bound.into_iter().map(|(_, handle)| handle).collect()
}

/// An immediate becomes a uniform that follows every other resource.
fn bind_immediates(module: &mut Module) {
    for (_, variable) in module.global_variables.iter_mut() {
        if variable.space == naga::AddressSpace::Immediate {
            variable.space = naga::AddressSpace::Uniform;
            variable.binding = Some(naga::ResourceBinding { group: u32::MAX, binding: u32::MAX });
        }
    }
}

fn choose_entry(module: &Module, wanted: Option<&str>) -> Result<usize> {
    let compute: Vec<_> = module.entry_points.iter().enumerate().collect();
    let names = || compute.iter().map(|(_, entry)| entry.name.as_str()).collect::<Vec<_>>().join(", ");
    match (wanted, &compute[..]) {
        (_, []) => fail!(Kernel, "the source has no `@compute` entry point"),
        (None, [(index, _)]) => Ok(*index),
        (None, _) => fail!(Kernel, "the source has several entry points, so one must be named: {}", names()),
        (Some(wanted), _) => match compute.iter().find(|(_, entry)| entry.name == wanted) {
            Some((index, _)) => Ok(*index),
            None => fail!(Kernel, "the source has no entry point `{wanted}`, only {}", names()),
        },
    }
}

/// naga knows an override that has an `@id` by that alone.
fn override_key(constant: &naga::Override) -> String {
    constant.id.map(|id| id.to_string()).or_else(|| constant.name.clone()).unwrap_or_default()
}

fn override_values(parsed @ Parsed { module, .. }: &Parsed, source: &Source) -> Result<PipelineConstants> {
    let declared =
        || module.overrides.iter().filter(|(it, _)| !parsed.is_ours(module, *it)).map(|(_, constant)| constant);
    let resolve = |(name, &value): (&String, &f64)| {
        let Some(constant) = declared().find(|each| each.name.as_ref() == Some(name) || override_key(each) == *name)
        else {
            let names: Vec<_> = declared().filter_map(|constant| constant.name.as_deref()).collect();
            fail!(
                Kernel,
                "the source has no override `{name}`; it has {}",
                if names.is_empty() { "none".into() } else { names.join(", ") }
            );
        };
        let (fits, expected) = match module.types[constant.ty].inner.scalar_kind() {
            Some(ScalarKind::Bool) => (value == 0.0 || value == 1.0, "0 or 1"),
            Some(ScalarKind::Uint) => (f64::from(value as u32) == value, "a u32"),
            Some(ScalarKind::Sint) => (f64::from(value as i32) == value, "an i32"),
            _ => (value.is_finite(), "a finite number"),
        };
        if !fits {
            fail!(Kernel, "override `{name}` takes {expected}, and was given {value}");
        }
        Ok((override_key(constant), value))
    };
    source.overrides.iter().map(resolve).collect()
}

fn override_error(error: naga::back::pipeline_constants::PipelineConstantError) -> Error {
    use naga::back::pipeline_constants::PipelineConstantError::MissingValue;
    let message = match &error {
        MissingValue(name) => format!("override `{name}` has no default, so it must be set"),
        _ => {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            format!("with these overrides: {}", causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
        }
    };
    Error::new(ErrorKind::Kernel, message)
}
