//! Zeroes workgroup memory with all the invocations of a workgroup.
//!
//! wgpu either trusts the driver with this, where a fault gives wrong numbers, or leaves it to a single invocation.

use super::builder::{Builder, U32, Value};
use devpick_core::{Result, fail};
use naga::BinaryOperator::{Add, Divide, GreaterEqual, Less, Modulo};
use naga::proc::IndexableLength;
use naga::{
    AddressSpace, Barrier, BuiltIn, Expression, GlobalVariable, Handle, LocalVariable, Module, Span, Statement, Type,
    TypeInner,
};

/// Up to so many stores for each invocation are written out, which spares most kernels a loop.
const UNROLLED_ROUNDS: u32 = 8;

#[derive(Clone, Copy)]
enum Step {
    Member(u32),
    /// Into each element of an array of this length.
    Elements(u32),
}

/// All the numbers, vectors, matrices or atomics that one path into a variable reaches.
struct Leaves {
    variable: Handle<GlobalVariable>,
    path: Vec<Step>,
    ty: Handle<Type>,
}

pub fn workgroup_memory(builder: &mut Builder) -> Result<()> {
    let mut found = Vec::new();
    for (variable, global) in builder.module.global_variables.iter() {
        if global.space == AddressSpace::WorkGroup {
            descend(builder.module, Leaves { variable, path: Vec::new(), ty: global.ty }, &mut found)?;
        }
    }
    if !found.is_empty() {
        found.iter().for_each(|leaves| leaves.zero(builder));
        builder.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
    }
    Ok(())
}

fn descend(module: &Module, at: Leaves, found: &mut Vec<Leaves>) -> Result<()> {
    let inner = |step, ty| Leaves { variable: at.variable, path: [&at.path[..], &[step]].concat(), ty };
    match &module.types[at.ty].inner {
        TypeInner::Struct { members, .. } => {
            let mut members = members.iter().zip(0..);
            members.try_for_each(|(member, index)| descend(module, inner(Step::Member(index), member.ty), found))
        }
        TypeInner::Array { base, size, .. } => match size.resolve(module.to_ctx()) {
            Ok(IndexableLength::Known(length)) => descend(module, inner(Step::Elements(length), *base), found),
            _ => fail!(Kernel, "an array in workgroup memory has no fixed length"),
        },
        _ => {
            found.push(at);
            Ok(())
        }
    }
}

impl Leaves {
    fn count(&self) -> u32 {
        self.path.iter().map(|step| if let Step::Elements(length) = step { *length } else { 1 }).product()
    }

    fn zero(&self, builder: &mut Builder) {
        let (count, lanes) = (self.count(), builder.module.entry_points[0].workgroup_size.iter().product::<u32>());
        let lane = builder.built_in(BuiltIn::LocalInvocationIndex);
        if count.div_ceil(lanes) <= UNROLLED_ROUNDS {
            for first in (0..count).step_by(lanes as usize) {
                let index = builder.with_number(lane, Add, first);
                if count - first >= lanes {
                    self.store(builder, index);
                } else {
                    let exists = builder.with_number(index, Less, count);
                    builder.when(exists, |builder| self.store(builder, index));
                }
            }
            return;
        }
        let counter = LocalVariable { name: None, ty: builder.ty(U32), init: None };
        let counter = builder.function.local_variables.append(counter, Span::UNDEFINED);
        let pointer = builder.value(Expression::LocalVariable(counter));
        builder.push(Statement::Store { pointer, value: lane });
        let body = builder.block(|builder| {
            let index = builder.value(Expression::Load { pointer });
            let done = builder.with_number(index, GreaterEqual, count);
            builder.when(done, |builder| builder.push(Statement::Break));
            self.store(builder, index);
            let value = builder.with_number(index, Add, lanes);
            builder.push(Statement::Store { pointer, value });
        });
        builder.push(Statement::Loop { body, continuing: Default::default(), break_if: None });
    }

    /// Zeroes the leaf with this index, counted in the order of memory.
    fn store(&self, builder: &mut Builder, mut index: Value) {
        let mut pointer = builder.value(Expression::GlobalVariable(self.variable));
        let mut stride = self.count();
        for &step in &self.path {
            pointer = match step {
                Step::Member(member) => builder.part(pointer, member),
                Step::Elements(length) => {
                    stride /= length;
                    let element = if stride == 1 { index } else { builder.with_number(index, Divide, stride) };
                    index = builder.with_number(index, Modulo, stride);
                    builder.value(Expression::Access { base: pointer, index: element })
                }
            };
        }
        let ty = match builder.module.types[self.ty].inner {
            TypeInner::Atomic(scalar) => builder.ty(TypeInner::Scalar(scalar)),
            _ => self.ty,
        };
        let value = builder.value(Expression::ZeroValue(ty));
        builder.push(Statement::Store { pointer, value });
    }
}
