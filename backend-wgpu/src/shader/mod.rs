//! Rewrites a kernel's module so that it means on wgpu what it means everywhere else.

mod builder;
mod calls;
mod cap;
mod counters;
mod fold;
mod layout;
mod length;
mod loops;
mod substitute;
mod substitutes;
mod tables;
mod zero;

pub use fold::{Fold, GridUniform};
pub use loops::Condition;

use builder::{Builder, Value};
use devpick_core::{Result, kernel::KernelSpec};
use naga::{AddressSpace, Binding, Expression, Handle, Module, ResourceBinding, Span, Statement};
use naga::{StorageAccess, Type, TypeInner};
use smallvec::SmallVec;

/// What a launch needs of its pipeline beyond the kernel as written.
#[derive(Debug, Default, PartialEq)]
pub struct Variant {
    pub fold: Option<Fold>,
    /// Parameters whose runtime array wgpu binds longer than it is, and by how many elements.
    pub surplus: SmallVec<[(usize, u32); 4]>,
    /// Inputs that are declared as writable, since wgpu refuses one buffer as both in a launch.
    pub widened: SmallVec<[usize; 4]>,
    /// Whether a [`Condition`] fails.
    pub may_loop_for_ever: bool,
}

/// What is known of a driver, where not all get the same module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Driver {
    /// Its `min` and `max` pass over a NaN. Vulkan does not promise that, and on Mesa 26 and SwiftShader they do not.
    pub passes_over_nan: bool,
    /// llvmpipe on AVX2 truncates and rounds doubles as if they were floats: `round(1.5)` is 1, and past 2^24 nothing is
    /// cut off. Its optimiser also makes a truncation of `f64(i32(x))`. Its `floor` and `ceil` are right.
    pub misrounds_doubles: bool,
    /// It silently cuts loops short.
    pub caps_loops: bool,
    /// What a kernel and its tables must keep within.
    pub limits: devpick_core::Limits,
}

/// A module to compile. In group 0 it has the kernel's parameters, its tables, any [`GridUniform`], and any
/// check of its loops.
pub struct Prepared {
    pub module: Module,
    /// What ensures that those of its loops end which have no counter.
    pub conditions: Vec<Condition>,
    pub checks_loops: bool,
    /// The contents of buffers that it only reads.
    pub tables: Vec<Vec<u8>>,
}

pub fn prepare(kernel: &KernelSpec, variant: &Variant, driver: Driver) -> Result<Prepared> {
    let shader = devpick_wgsl::Shader::parse(kernel.wgsl()?)?;
    let (resources, needs_zeroing) = (shader.resources().to_vec(), shader.needs_zeroing(kernel)?);
    let mut module = with_dense_bindings(shader);
    // The loops that are added below all end.
    let loops::Endings { may_be_endless, conditions } = loops::Endings::of(&module, !variant.may_loop_for_ever);
    counters::add(&mut module, &may_be_endless);
    for &(parameter, surplus) in &variant.surplus {
        length::shorten(&mut module, resources[parameter], surplus);
    }
    for &parameter in &variant.widened {
        let access = StorageAccess::LOAD | StorageAccess::STORE;
        module.global_variables[resources[parameter]].space = AddressSpace::Storage { access };
    }
    substitute::apply(&mut module, driver)?;
    let spare = driver.limits.storage_buffers.unwrap_or(0).saturating_sub(kernel.needs().storage_buffers);
    let spare = spare.min(driver.limits.bindings.unwrap_or(u64::MAX).saturating_sub(kernel.needs().bindings)) as u32;
    let first = resources.len() as u32;
    let tables = tables::move_to_buffers(&mut module, first..first + spare)?;
    let checks_loops = driver.caps_loops && (needs_zeroing || cap::has_loops(&module));
    if variant.fold.is_some() || needs_zeroing || checks_loops {
        wrap_entry_point(&mut module, variant.fold, needs_zeroing, checks_loops, first + tables.len() as u32)?;
    }
    Ok(Prepared { module, conditions, checks_loops, tables })
}

/// The module, with parameter `n` at binding `n` of group 0.
fn with_dense_bindings(shader: devpick_wgsl::Shader) -> Module {
    let (resources, mut module) = (shader.resources().to_vec(), shader.into_module());
    for (resource, binding) in resources.into_iter().zip(0..) {
        module.global_variables[resource].binding = Some(ResourceBinding { group: 0, binding });
    }
    module
}

/// Makes the entry point an ordinary function, called by one that does what must come before and after it.
fn wrap_entry_point(
    module: &mut Module,
    fold: Option<Fold>,
    zeroes: bool,
    checks_loops: bool,
    free_binding: u32,
) -> Result<()> {
    let mut original = std::mem::take(&mut module.entry_points[0].function);
    let inputs: Vec<_> = original.arguments.iter_mut().map(|input| (input.ty, input.binding.take())).collect();
    let name = original.name.replace("kernel_body".into());
    let function = module.functions.append(original, Span::UNDEFINED);

    let mut builder = Builder::new(module, name);
    if let Some(fold) = fold {
        fold.unfold(&mut builder, free_binding);
    }
    if zeroes {
        zero::workgroup_memory(&mut builder)?;
    }
    let arguments = inputs.into_iter().map(|(ty, binding)| input(&mut builder, ty, binding)).collect();
    builder.push(Statement::Call { function, arguments, result: None });
    if checks_loops {
        cap::check(&mut builder, free_binding + u32::from(fold.is_some_and(Fold::takes_grid)));
    }
    module.entry_points[0].function = builder.finish(None);
    Ok(())
}

/// An argument of a compute entry point is a built-in value, or a struct of them.
fn input(builder: &mut Builder, ty: Handle<Type>, binding: Option<Binding>) -> Value {
    match (binding, builder.module.types[ty].inner.clone()) {
        (Some(Binding::BuiltIn(built_in)), _) => builder.built_in(built_in),
        (_, TypeInner::Struct { members, .. }) => {
            let components = members.into_iter().map(|member| input(builder, member.ty, member.binding)).collect();
            builder.value(Expression::Compose { ty, components })
        }
        // A `@location` passes for an input of a compute shader, but nothing can supply it.
        _ => builder.value(Expression::ZeroValue(ty)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::kernel::Source;
    use devpick_wgsl::check;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    #[test]
    fn workgroup_memory_is_zeroed_unless_it_is_filled_first() {
        let is_wrapped = |fill: &str| {
            let source = Source::new(format!(
                "var<workgroup> tile: array<u32, 8>;
                @group(0) @binding(0) var<storage, read_write> out: array<u32>;
                @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {{
                    {fill} workgroupBarrier(); out[lane] = tile[7u - lane];
                }}"
            ));
            !prepare(&check(source).unwrap(), &Variant::default(), Driver::default())
                .unwrap()
                .module
                .functions
                .is_empty()
        };
        assert!(!is_wrapped("tile[lane] = lane;"));
        assert!(
            is_wrapped("") && is_wrapped("tile[lane / 2u] = lane;") && is_wrapped("tile[lane] = subgroupAdd(lane);")
        );
    }

    #[test]
    fn every_variant_of_a_demanding_kernel_is_valid() {
        let source = Source::new(
            "enable f16;
            struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32 }
            struct Cell { count: atomic<u32>, rows: array<array<vec3f, 7>, 9> }
            struct Halves { first: u32, rest: array<f16> }
            override N = 3;
            var<workgroup> cells: array<Cell, N>;
            @group(2) @binding(5) var<storage, read_write> halves: Halves;
            fn last() -> u32 { return arrayLength(&halves.rest) - 1; }
            @compute @workgroup_size(4, 2)
            fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
                if id.x < count.y { halves.rest[last()] = f16(atomicAdd(&cells[ids.lane].count, ids.group.z)); }
            }",
        );
        for fold in [None, Some(Fold::ExactLine), Some(Fold::Line), Some(Fold::Volume)] {
            let Prepared { module, .. } = prepare(
                &check(source.clone()).unwrap(),
                &Variant { fold, surplus: [(0, 1)].into_iter().collect(), ..Variant::default() },
                Driver { caps_loops: true, ..Driver::default() },
            )
            .unwrap();
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
            let bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
            let bindings: Vec<_> = bindings.map(|place| (place.group, place.binding)).collect();
            assert_eq!(bindings, [(0, 0), (0, 1), (0, 2)][..2 + usize::from(fold.is_some_and(Fold::takes_grid))]);
        }
    }
}
