//! All that a module declares for the host, from which bindings are generated.

use super::types::data_type;
use crate::limits::with_deep_stack;
use crate::link::Purpose;
use crate::shader::Parsed;
use devpick_core::Result;
use devpick_core::kernel::{DataType, Parameter, Source, Struct};
use naga::{Expression, Handle, Literal, Module, TypeInner};
use std::{collections::BTreeMap, panic::resume_unwind, thread};

/// A module's declarations, those of its imports included, each by its name.
pub struct Interface {
    /// Those that a buffer can hold.
    pub structs: BTreeMap<String, Struct>,
    /// Those of such types, and of `bool`, up to 4,096 numbers.
    pub constants: BTreeMap<String, Constant>,
    /// Its `override` constants.
    pub overrides: BTreeMap<String, Override>,
    /// In the order of the source.
    pub entry_points: Vec<EntryPoint>,
    /// Each declaration as it is written, with its comment and without a function's body.
    pub quotes: BTreeMap<String, String>,
}

/// A compute entry point.
pub struct EntryPoint {
    /// That of its function.
    pub name: String,
    /// The resources that it uses.
    pub parameters: Vec<Parameter>,
}

/// A `const`.
#[derive(PartialEq)]
pub struct Constant {
    /// `None` for `bool`.
    pub ty: Option<DataType>,
    /// Its numbers, in order. A float is widened without loss.
    pub numbers: Vec<Number>,
}

/// One number of a [`Constant`].
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    /// An integer, or 1 for `true`.
    Integer(i128),
    /// A float.
    Float(f64),
}

/// An `override`.
pub struct Override {
    /// `None` for `bool`.
    pub ty: Option<DataType>,
    /// Whether it may be left unset.
    pub has_default: bool,
}

impl Interface {
    /// Also checks each entry point as [`check`](crate::check) does, unless that needs an override to be set.
    pub fn of(source: &Source) -> Result<Self> {
        with_deep_stack(|| {
            let mut parsed = Parsed::of(source, Purpose::Describing)?;
            let (module, mut structs) = (&parsed.module, BTreeMap::new());
            for (ty, _) in module.types.iter().filter(|(ty, _)| !parsed.listing.is_built_in(module.types.get_span(*ty)))
            {
                data_type(module, ty, &mut structs);
            }
            let mut describe = |ty: Handle<naga::Type>| match module.types[ty].inner {
                TypeInner::Scalar(naga::Scalar::BOOL) => Some(None),
                _ => data_type(module, ty, &mut structs).map(Some),
            };
            let is_users = |name: &String| parsed.quotes.contains_key(name);
            let constants = module.constants.iter().filter_map(|(_, constant)| {
                let (name, mut numbers) = (constant.name.clone().filter(is_users)?, Vec::new());
                let ty = describe(constant.ty)?;
                flatten(module, constant.init, &mut numbers)?;
                Some((name, Constant { ty, numbers }))
            });
            let constants = constants.collect();
            let overrides = module.overrides.iter().filter_map(|(_, it)| {
                Some((
                    it.name.clone().filter(is_users)?,
                    Override { ty: describe(it.ty)?, has_default: it.init.is_some() },
                ))
            });
            let overrides = overrides.collect();

            let entry_points = entry_points(&parsed)?;
            Ok(Self { structs, constants, overrides, entry_points, quotes: std::mem::take(&mut parsed.quotes) })
        })
    }
}

/// Each is checked by itself, so they are shared among the cores.
fn entry_points(parsed: &Parsed) -> Result<Vec<EntryPoint>> {
    let check = |&index: &usize| {
        let entry = parsed.clone_entry(index)?;
        let parameters = entry.parameters();
        if let Ok(shader) = entry.with_overrides(&Default::default()) {
            shader.check_here()?;
        }
        Ok(EntryPoint { name: parsed.module.entry_points[index].name.clone(), parameters })
    };
    let indices = Vec::from_iter(0..parsed.module.entry_points.len());
    let each = indices.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1);
    let shares: Result<Vec<Vec<_>>> = thread::scope(|scope| {
        let shares = indices.chunks(each).map(|share| move || with_deep_stack(|| share.iter().map(check).collect()));
        let threads: Vec<_> = shares.map(|work| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    });
    Ok(shares?.into_iter().flatten().collect())
}

/// The most numbers of a constant that is described.
const MOST_NUMBERS: usize = 1 << 12;

fn flatten(module: &Module, expression: Handle<Expression>, numbers: &mut Vec<Number>) -> Option<()> {
    match module.global_expressions[expression] {
        Expression::Literal(literal) => numbers.push(number(literal)?),
        Expression::Constant(constant) => flatten(module, module.constants[constant].init, numbers)?,
        Expression::Splat { size, value } => (0..size as u8).try_for_each(|_| flatten(module, value, numbers))?,
        Expression::Compose { ref components, .. } => {
            components.iter().try_for_each(|&it| flatten(module, it, numbers))?
        }
        Expression::ZeroValue(ty) => zeros(module, &module.types[ty].inner, numbers)?,
        _ => return None,
    }
    (numbers.len() <= MOST_NUMBERS).then_some(())
}

fn zeros(module: &Module, ty: &TypeInner, numbers: &mut Vec<Number>) -> Option<()> {
    match *ty {
        TypeInner::Scalar(scalar) => numbers.push(number(Literal::zero(scalar)?)?),
        _ => (0..ty.components()? as usize)
            .try_for_each(|index| zeros(module, ty.component_type(index)?.inner_with(&module.types), numbers))?,
    }
    (numbers.len() <= MOST_NUMBERS).then_some(())
}

fn number(literal: Literal) -> Option<Number> {
    Some(match literal {
        Literal::F64(number) => Number::Float(number),
        Literal::F32(number) => Number::Float(number.into()),
        Literal::F16(number) => Number::Float(number.into()),
        Literal::I32(number) => Number::Integer(number.into()),
        Literal::U32(number) => Number::Integer(number.into()),
        Literal::I64(number) => Number::Integer(number.into()),
        Literal::U64(number) => Number::Integer(number.into()),
        Literal::Bool(flag) => Number::Integer(flag.into()),
        _ => return None,
    })
}
