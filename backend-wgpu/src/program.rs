//! A compiled kernel, and the choice of pipeline for each launch of it.

use crate::memory::{WORD, WgpuMemory};
use crate::shader::{self, Condition, Fold, GridUniform, Prepared, Variant};
use crate::{cache::Cache, gpu::Gpu, id::Id};
use devpick_core::backend::{Argument, Binding, Launch, Variants};
use devpick_core::kernel::{Access, KernelSpec, Parameter};
use devpick_core::{ErrorKind, Result};
use std::{borrow::Cow, collections::BTreeMap};
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// A kernel compiled for a wgpu device.
#[derive(Debug)]
pub struct WgpuProgram {
    kernel: KernelSpec,
    pipelines: Variants<Variant, Pipeline>,
}

#[derive(Debug)]
pub struct Pipeline {
    pub id: Id,
    pub raw: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// Its long constant arrays, which follow the kernel's own parameters.
    pub tables: Vec<wgpu::Buffer>,
    /// Whether it takes a [`GridUniform`] after those.
    pub takes_grid: bool,
    /// Whether it takes the receipt after that, and notes there if a loop was cut short.
    pub checks_loops: bool,
    /// What a launch has to meet, because wgpu does not bound this pipeline's loops.
    conditions: Vec<Condition>,
    /// For each parameter, the size of its type with one element in a runtime array. WebGPU binds no smaller buffer.
    least_bytes: Vec<u64>,
}

impl Pipeline {
    /// How much wgpu is given for a parameter: whole words, and at least one element.
    #[inline]
    pub fn bound_bytes(&self, parameter: usize, range: Binding<WgpuMemory>) -> u64 {
        let room = range.memory.buffer.size() - range.offset as u64;
        (range.bytes.next_multiple_of(WORD) as u64).max(self.least_bytes[parameter]).min(room)
    }
}

/// A launch in the device's terms.
pub struct Dispatch<'a> {
    pub kernel: &'a str,
    pub pipeline: &'a Pipeline,
    pub groups: [u32; 3],
    pub grid: GridUniform,
    pub invocations: u64,
}

impl Dispatch<'_> {
    /// In the order of their bindings.
    #[inline]
    pub fn uniforms<'a>(&'a self, arguments: &'a [Argument<WgpuMemory>]) -> impl Iterator<Item = &'a [u8]> + Clone {
        let values = arguments.iter().filter_map(|argument| match argument {
            Argument::Value(bytes) => Some(*bytes),
            Argument::Buffer(_) => None,
        });
        values.chain(self.pipeline.takes_grid.then(|| bytemuck::bytes_of(&self.grid)))
    }
}

impl WgpuProgram {
    pub(crate) fn new(gpu: &Gpu, kernel: &KernelSpec) -> Result<Self> {
        let usual = build(gpu, kernel, &Variant::default())?;
        Ok(Self { kernel: kernel.clone(), pipelines: Variants::new(Variant::default(), usual) })
    }

    /// The most that wgpu binds for the smallest argument of a storage buffer.
    pub(crate) fn least_bytes(&self) -> usize {
        let sizes = self.kernel.signature().parameters.iter().zip(&self.pipelines.usual().least_bytes);
        sizes.filter(|(it, _)| it.access != Access::Uniform).map(|(_, &bytes)| bytes as usize).max().unwrap_or(0)
    }

    pub(crate) fn plan(&self, gpu: &Gpu, launch: &Launch<WgpuMemory>) -> Result<Dispatch<'_>> {
        let signature = self.kernel.signature();
        let (fold, groups) = Fold::plan(launch.groups, gpu.limits.max_compute_workgroups_per_dimension);
        let may_loop_for_ever =
            !self.pipelines.usual().conditions.iter().all(|condition| condition.holds(launch.arguments));
        let mut variant = Variant { fold, may_loop_for_ever, ..Variant::default() };
        let ranges =
            || signature.parameters.iter().zip(launch.arguments).map(|(it, argument)| Some((it, argument.binding()?)));
        for (index, (parameter, range)) in ranges().enumerate().filter_map(|(index, it)| Some((index, it?))) {
            let (bytes, bound) = (range.bytes as u64, self.pipelines.usual().bound_bytes(index, range));
            let least = self.pipelines.usual().least_bytes[index];
            if bound < least {
                let complaint = format!("has {bytes} bytes, and wgpu binds this struct only with {least} or more");
                return Err(parameter.error(complaint));
            }
            if bound != bytes {
                let surplus = parameter.layout.runtime_length(bound) - parameter.layout.runtime_length(bytes);
                variant.surplus.extend((surplus > 0).then_some((index, surplus as u32)));
            }
            let is_written_beside = |(other, its_range): (&Parameter, Binding<WgpuMemory>)| {
                other.access == Access::ReadWrite && its_range.memory.id == range.memory.id
            };
            if parameter.access == Access::Read
                && range.bytes < range.memory.bytes
                && ranges().flatten().any(is_written_beside)
            {
                variant.widened.push(index);
            }
        }
        let pipeline = self.pipelines.get_or_compile(variant, |variant| build(gpu, &self.kernel, variant))?;
        let [x, y, z] = launch.groups;
        let invocations = launch.groups.into_iter().chain(signature.workgroup_size).map(u64::from).product();
        Ok(Dispatch { kernel: self.kernel.name(), pipeline, groups, grid: [x, y, z, x * y * z], invocations })
    }
}

/// wgpu runs naga on the calling thread, whose stack may be too small for a deeply nested kernel.
fn build(gpu: &Gpu, kernel: &KernelSpec, variant: &Variant) -> Result<Pipeline> {
    devpick_wgsl::with_deep_stack(|| build_here(gpu, kernel, variant))
}

fn build_here(gpu: &Gpu, kernel: &KernelSpec, variant: &Variant) -> Result<Pipeline> {
    let Prepared { module, conditions, checks_loops, tables } = shader::prepare(kernel, variant, gpu.driver)?;
    let sizes = module.global_variables.iter().filter_map(|(_, it)| Some((it.binding?.binding, it.ty)));
    let sizes: BTreeMap<_, _> = sizes.map(|(at, ty)| (at, module.types[ty].inner.size(module.to_ctx()))).collect();
    let least_bytes = sizes.into_values().map(u64::from).collect();
    let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
    let (label, takes_grid) = (Some(kernel.name()), variant.fold.is_some_and(Fold::takes_grid));
    let access =
        |(index, it): (usize, &Parameter)| if variant.widened.contains(&index) { Access::ReadWrite } else { it.access };
    let accesses = kernel.signature().parameters.iter().enumerate().map(access);
    let accesses = accesses.chain(tables.iter().map(|_| Access::Read));
    let accesses =
        accesses.chain(takes_grid.then_some(Access::Uniform)).chain(checks_loops.then_some(Access::ReadWrite));
    let entries: Vec<_> = accesses.zip(0..).map(layout_entry).collect();
    let cache = Cache::open(gpu, kernel, variant);
    let pipeline = gpu.create(ErrorKind::Build, |device| {
        // SAFETY: every check stays but the bound on loops, which have our own or end in the launches that come here.
        let module =
            unsafe { device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks) };
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: None,
            // The module does it itself.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: cache.as_ref().map(|cache| &cache.raw),
        });
        let upload = |contents: &Vec<u8>| {
            device.create_buffer_init(&BufferInitDescriptor { label, contents, usage: wgpu::BufferUsages::STORAGE })
        };
        let tables = tables.iter().map(upload).collect();
        Pipeline { id: Id::new(), raw, layout, tables, takes_grid, checks_loops, conditions, least_bytes }
    });
    pipeline.inspect(|_| cache.into_iter().for_each(Cache::save))
}

fn layout_entry((access, binding): (Access, u32)) -> wgpu::BindGroupLayoutEntry {
    let ty = match access {
        Access::Uniform => wgpu::BufferBindingType::Uniform,
        Access::Read | Access::ReadWrite => wgpu::BufferBindingType::Storage { read_only: access == Access::Read },
    };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: access == Access::Uniform, min_binding_size: None };
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}
