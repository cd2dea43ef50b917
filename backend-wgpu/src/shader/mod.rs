//! Rewrites a kernel's module so that it means on wgpu what it means everywhere else.

mod builder;
mod calls;
mod fold;
mod length;
mod loops;
mod rounding;
mod zero;

pub use fold::{Fold, GridUniform};
pub use loops::Condition;
pub use rounding::avoid_rounding_doubles;

use builder::{Builder, Value};
use devpick_core::{Result, kernel::KernelSpec};
use smallvec::SmallVec;
use wgpu::naga::{Binding, Expression, Handle, Module, ResourceBinding, Span, Statement, Type, TypeInner};

/// What a launch needs of its pipeline beyond the kernel as written.
#[derive(Debug, Default, PartialEq)]
pub struct Variant {
    pub fold: Option<Fold>,
    /// Parameters whose runtime array is lengthened by its buffer's padding, and by how many elements.
    pub surplus: SmallVec<[(usize, u32); 4]>,
    /// Whether a [`Condition`] fails.
    pub may_loop_for_ever: bool,
}

/// The module to compile, with parameter `n` at binding `n` of group 0, and what ensures that its loops end.
pub fn prepare(kernel: &KernelSpec, variant: &Variant) -> Result<(Module, Option<Vec<Condition>>)> {
    let shader = devpick_wgsl::Shader::parse(kernel.wgsl()?)?;
    let (resources, needs_zeroing) = (shader.resources().to_vec(), shader.needs_zeroing(kernel)?);
    let mut module = shader.into_module();
    for (&resource, binding) in resources.iter().zip(0..) {
        module.global_variables[resource].binding = Some(ResourceBinding { group: 0, binding });
    }
    // The loops that are added below all end.
    let conditions = loops::ending_conditions(&module).filter(|_| !variant.may_loop_for_ever);
    for &(parameter, surplus) in &variant.surplus {
        length::shorten(&mut module, resources[parameter], surplus);
    }
    if variant.fold.is_some() || needs_zeroing {
        wrap_entry_point(&mut module, variant.fold, needs_zeroing, resources.len() as u32)?;
    }
    Ok((module, conditions))
}

/// Makes the entry point an ordinary function, called by one that finds its place in the grid and zeroes memory.
fn wrap_entry_point(module: &mut Module, fold: Option<Fold>, zeroes: bool, free_binding: u32) -> Result<()> {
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
    use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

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
            !prepare(&check(source).unwrap(), &Variant::default()).unwrap().0.functions.is_empty()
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
        for fold in [None, Some(Fold::Line), Some(Fold::Volume)] {
            let (module, _) = prepare(
                &check(source.clone()).unwrap(),
                &Variant { fold, surplus: [(0, 1)].into_iter().collect(), ..Variant::default() },
            )
            .unwrap();
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
            let bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
            let bindings: Vec<_> = bindings.map(|place| (place.group, place.binding)).collect();
            assert_eq!(bindings, [(0, 0), (0, 1)][..1 + usize::from(fold.is_some())]);
        }
    }
}
