//! Moves long tables into buffers: constants, and variables that are never written, if they are indexed at run time.
//!
//! To index a constant at run time, naga copies all of it into a variable of the invocation. A driver need not see
//! through such a variable, and old llvmpipe then takes minutes to compile a table of a few thousand numbers.

use super::builder::{Builder, U32, Value};
use super::calls::{self, Replacement};
use super::layout;
use devpick_core::Result;
use devpick_wgsl::inner_blocks;
use naga::compact::{KeepUnused, compact};
use naga::proc::TypeResolution;
use naga::{
    AddressSpace, Block, Expression, Function, FunctionArgument, FunctionResult, GlobalVariable, Handle, LocalVariable,
    Module, Statement, StorageAccess, Type,
};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

/// In numbers, vectors or matrices.
const LONGEST_KEPT: u32 = 128;

/// Gives each a binding from those that are `free`, for as long as they last, and returns what the buffers must hold.
pub fn move_to_buffers(module: &mut Module, free: Range<u32>) -> Result<Vec<Vec<u8>>> {
    let mut buffers = Buffers { free, filled: Vec::new() };
    if module.types.iter().any(|(ty, _)| is_long(module, ty)) {
        move_variables(module, &mut buffers);
        // A row that was taken only to be indexed goes with its last use. One that is used whole is looked up next.
        while replace_lookups(module, &mut buffers)? {
            devpick_wgsl::functions_mut(module).for_each(|function| function.named_expressions.clear());
            compact(module, KeepUnused::Yes);
        }
    }
    Ok(buffers.filled.into_iter().map(|(_, bytes)| bytes).collect())
}

fn is_long(module: &Module, ty: Handle<Type>) -> bool {
    layout::leaf_count(module, ty).is_some_and(|count| count > LONGEST_KEPT)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Table {
    /// The index of the function whose expression `contents` is, unless it is the module's.
    function: Option<usize>,
    contents: Value,
    ty: Handle<Type>,
}

struct Buffers {
    free: Range<u32>,
    filled: Vec<(Handle<GlobalVariable>, Vec<u8>)>,
}

impl Buffers {
    fn holding(
        &mut self,
        module: &mut Module,
        Table { function, contents, ty }: Table,
    ) -> Option<Handle<GlobalVariable>> {
        let function = function.and_then(|index| calls::functions(module).nth(index));
        let bytes =
            layout::bytes(module, function.map_or(&module.global_expressions, |it| &it.expressions), contents, ty)?;
        let same =
            self.filled.iter().find(|(buffer, held)| module.global_variables[*buffer].ty == ty && *held == bytes);
        same.map(|&(buffer, _)| buffer).or_else(|| {
            let space = AddressSpace::Storage { access: StorageAccess::LOAD };
            let buffer = Builder::new(module, None).declare("table", space, ty, self.free.next()?);
            self.filled.push((buffer, bytes));
            Some(buffer)
        })
    }
}

/// `value`, then what it is a part of, and so on outwards.
fn outwards(code: &Function, value: Value) -> impl Iterator<Item = Value> {
    std::iter::successors(Some(value), |&part| match code.expressions[part] {
        Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => Some(base),
        _ => None,
    })
}

fn whole(code: &Function, part: Value) -> Value {
    outwards(code, part).last().unwrap_or(part)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Global(Handle<GlobalVariable>),
    /// With the index of its function.
    Local(usize, Handle<LocalVariable>),
}

impl Variable {
    fn named_by(expression: &Expression, function: usize) -> Option<Self> {
        match *expression {
            Expression::GlobalVariable(global) => Some(Self::Global(global)),
            Expression::LocalVariable(local) => Some(Self::Local(function, local)),
            _ => None,
        }
    }

    fn first_value(self, module: &Module, code: &Function) -> Option<Table> {
        let (function, init, ty) = match self {
            Self::Global(it) => (None, module.global_variables[it].init, module.global_variables[it].ty),
            Self::Local(function, it) => (Some(function), code.local_variables[it].init, code.local_variables[it].ty),
        };
        Some(Table { function, contents: init?, ty })
    }
}

/// A variable is read through pointers, as a buffer is, so the buffer only has to take its place.
fn move_variables(module: &mut Module, buffers: &mut Buffers) {
    let (mut tables, mut written) = (BTreeMap::new(), Vec::new());
    for (function, code) in calls::functions(module).enumerate() {
        let variable = |part| Variable::named_by(&code.expressions[whole(code, part)], function);
        let indexed = code.expressions.iter().filter(|(_, it)| matches!(it, Expression::Access { .. }));
        let indexed = indexed.filter_map(|(part, _)| variable(part));
        tables.extend(indexed.filter_map(|variable| Some((variable, variable.first_value(module, code)?))));
        visit_writes(&code.body, &mut |pointer| written.extend(variable(pointer)));
    }
    written.iter().for_each(|variable| _ = tables.remove(variable));
    tables.retain(|_, table| is_long(module, table.ty));
    let moved = tables.into_iter().filter_map(|(variable, table)| Some((variable, buffers.holding(module, table)?)));
    let moved: BTreeMap<_, _> = moved.collect();
    let word = Builder::new(module, None).ty(U32);
    for (function, code) in devpick_wgsl::functions_mut(module).enumerate() {
        for (_, expression) in code.expressions.iter_mut() {
            if let Some(&buffer) = Variable::named_by(expression, function).and_then(|it| moved.get(&it)) {
                *expression = Expression::GlobalVariable(buffer);
            }
        }
        // naga leaves out a global that is not used, but never a local.
        for (handle, local) in code.local_variables.iter_mut() {
            if moved.contains_key(&Variable::Local(function, handle)) {
                (local.ty, local.init) = (word, None);
            }
        }
    }
}

/// Shows `each` what is stored to, and what is handed to a function, which may store to it.
fn visit_writes(block: &Block, each: &mut impl FnMut(Value)) {
    for statement in block {
        match statement {
            Statement::Store { pointer, .. } => each(*pointer),
            Statement::Call { arguments, .. } => arguments.iter().copied().for_each(&mut *each),
            _ => inner_blocks(statement).into_iter().for_each(|inner| visit_writes(inner, each)),
        }
    }
}

/// A part of a constant that is chosen at run time.
struct Lookup {
    function: usize,
    value: Value,
    /// What it is a part of.
    base: Value,
    table: Table,
    /// From the table inwards.
    steps: Vec<Step>,
    indices: Vec<Value>,
    ty: TypeResolution,
}

enum Step {
    Fixed(u32),
    /// By an index of this type.
    Chosen(TypeResolution),
}

fn find_lookups(module: &Module) -> Result<Vec<Lookup>> {
    let mut lookups = Vec::new();
    calls::visit(module, |function, code, value, types| {
        let (Some(base), contents) = (outwards(code, value).nth(1), whole(code, value)) else { return };
        let table = match code.expressions[contents] {
            Expression::Constant(it) => {
                Table { function: None, contents: module.constants[it].init, ty: module.constants[it].ty }
            }
            Expression::Compose { ty, .. } => Table { function: Some(function), contents, ty },
            _ => return,
        };
        let (mut steps, mut indices) = (Vec::new(), Vec::new());
        for part in outwards(code, value) {
            match code.expressions[part] {
                Expression::AccessIndex { index, .. } => steps.insert(0, Step::Fixed(index)),
                Expression::Access { index, .. } => {
                    steps.insert(0, Step::Chosen(types[index].ty.clone()));
                    indices.insert(0, index);
                }
                _ => {}
            }
        }
        if !indices.is_empty() && is_long(module, table.ty) {
            lookups.push(Lookup { function, value, base, table, steps, indices, ty: types[value].ty.clone() });
        }
    })?;
    Ok(lookups)
}

/// Replaces the innermost lookups with calls that read a buffer, and says whether there were any.
fn replace_lookups(module: &mut Module, buffers: &mut Buffers) -> Result<bool> {
    let mut lookups = find_lookups(module)?;
    let bases: HashSet<_> = lookups.iter().map(|lookup| (lookup.function, lookup.base)).collect();
    lookups.retain(|lookup| !bases.contains(&(lookup.function, lookup.value)));
    let (mut moved, mut callees, mut replacements) = (HashMap::new(), Vec::new(), Vec::new());
    for Lookup { function, value, table, steps, indices, ty, .. } in lookups {
        let Some(buffer) = *moved.entry(table).or_insert_with(|| buffers.holding(module, table)) else { continue };
        replacements.push(Replacement { function, value, callee: callees.len(), arguments: indices });
        callees.push(reader(Builder::new(module, None), buffer, steps, ty));
    }
    let has_replaced = !replacements.is_empty();
    calls::replace(module, callees, replacements);
    Ok(has_replaced)
}

fn reader(mut builder: Builder, buffer: Handle<GlobalVariable>, steps: Vec<Step>, ty: TypeResolution) -> Function {
    let handle = |builder: &mut Builder, ty| match ty {
        TypeResolution::Handle(ty) => ty,
        TypeResolution::Value(inner) => builder.ty(inner),
    };
    builder.function.result = Some(FunctionResult { ty: handle(&mut builder, ty), binding: None });
    let mut pointer = builder.value(Expression::GlobalVariable(buffer));
    for step in steps {
        pointer = match step {
            Step::Fixed(index) => builder.part(pointer, index),
            Step::Chosen(ty) => {
                let index = builder.value(Expression::FunctionArgument(builder.function.arguments.len() as u32));
                let ty = handle(&mut builder, ty);
                builder.function.arguments.push(FunctionArgument { name: None, ty, binding: None });
                builder.value(Expression::Access { base: pointer, index })
            }
        };
    }
    let found = builder.load(pointer);
    builder.finish(Some(found))
}

#[cfg(test)]
mod tests {
    use crate::shader::{Driver, Variant, prepare};
    use devpick_core::kernel::Source;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    /// The sizes of the buffers, where `ROW` stands for an array of 100 numbers.
    fn buffers(declarations: &str, body: &str, storage_buffers: u64) -> Vec<usize> {
        let text = format!(
            "{declarations} @group(0) @binding(0) var<storage, read_write> out: u32;
            @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
        );
        let source = Source::new(text.replace("ROW", &format!("array({})", "7u,".repeat(100))));
        let mut driver = Driver::default();
        driver.limits.storage_buffers = Some(storage_buffers);
        let prepared = prepare(&devpick_wgsl::check(source).unwrap(), &Variant::default(), driver).unwrap();
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&prepared.module).unwrap();
        prepared.tables.iter().map(Vec::len).collect()
    }

    #[test]
    fn a_long_table_takes_one_buffer_however_it_is_declared() {
        let body = "let row = t[i]; out = row[i] + t[i][3];";
        for keyword in ["const", "var<private>"] {
            assert_eq!(buffers(&format!("{keyword} t = array(ROW, ROW);"), body, 8), [800], "{keyword}");
        }
        for keyword in ["const", "let", "var"] {
            assert_eq!(buffers("", &format!("{keyword} t = array(ROW, ROW); {body}"), 8), [800], "{keyword}");
        }
    }

    #[test]
    fn other_arrays_stay() {
        let long = "var<private> t = array(ROW, ROW);";
        assert!(buffers("const t = ROW;", "out = t[i];", 8).is_empty());
        assert!(buffers(long, "out = t[1][2];", 8).is_empty());
        assert!(buffers(long, "t[0][0] = i; out = t[i][i];", 8).is_empty());
        assert!(buffers(long, "out = t[i][i];", 1).is_empty());
        assert!(buffers("", "var t = array<bool, 200>(); out = u32(t[i]);", 8).is_empty());
    }
}
