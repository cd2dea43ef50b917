//! Kernels in OpenCL C and CUDA C. A backend that speaks neither skips them, or runs the WGSL beside them.

use crate::check::{Outcome, Stop, compile_kernel, ensure, refused, same};
use devpick::{Backend, CSource, Context, ErrorKind, Kernel, Platform};

const OPENCL: &str = "__kernel void add(uint n, __global const uint* x, __global uint* y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += x[i] + EXTRA;
}";
const CUDA: &str = r#"extern "C" __global__ void add(unsigned n, const unsigned* x, unsigned* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += x[i] + EXTRA;
}"#;
const WGSL: &str = "@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(32) fn add(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { y[id.x] += x[id.x]; }
}";

fn sources(extra: &str) -> [CSource; 2] {
    [CSource::opencl(OPENCL, "add"), CSource::cuda(CUDA, "add")]
        .map(|source| source.option(&format!("-DEXTRA={extra}")))
}

fn declared(extra: &str) -> devpick::Result<Kernel> {
    let declaration = Kernel::declare("add", [32, 1, 1]).value::<u32>("n").buffer::<u32>("x").buffer_mut::<u32>("y");
    // SAFETY: the functions take these parameters, and `n` is always the buffers' length.
    unsafe { declaration.build(sources(extra)) }
}

/// Skips the test unless the device runs C. A mock plays a device that would, and refuses the kernel at its launch.
fn require_c<P: Platform>(context: &Context<P>) -> Outcome {
    let (x, mut y) = (context.zeros::<u32>(1)?, context.zeros::<u32>(1)?);
    match compile_kernel(context, &declared("0")?)?.launch(1, (1u32, &x, &mut y)) {
        Err(error) if error.to_string().starts_with("the mock runs no C") => Err(Stop::Skip(error.to_string())),
        outcome => Ok(outcome?),
    }
}

fn adds<P: Platform>(context: &Context<P>, kernel: &Kernel, extra: u32) -> Outcome {
    let program = compile_kernel(context, kernel)?;
    let (x, mut y) = (context.upload(&Vec::from_iter(0..100u32))?, context.upload(&[5u32; 100])?);
    refused("a float for an integer", program.launch(100, (1.0f32, &x, &mut y)), "n: u32")?;
    refused("a shared output", program.launch(100, (100u32, &x, &y)), "&mut")?;
    program.launch(100, (100u32, &x, &mut y))?;
    same("sums", &y.to_vec()?, &Vec::from_iter(5 + extra..105 + extra))
}

pub fn alone<P: Platform>(context: &Context<P>) -> Outcome {
    require_c(context)?;
    adds(context, &declared("3")?, 3)?;
    adds(context, &declared("4")?, 4)
}

/// The grid is larger than the shorter buffer, and nothing that a launch passes can say otherwise.
pub fn lengths<P: Platform>(context: &Context<P>) -> Outcome {
    require_c(context)?;
    let declaration = Kernel::declare("add", [32, 1, 1]).length_of("x").buffer::<u32>("x").buffer_mut::<u32>("y");
    let wgsl = Kernel::wgsl(&WGSL.replace("id.x < n", "id.x < arrayLength(&x)"))?;
    let [opencl, cuda] = sources("1").map(|source| source.length_at(0, "x"));
    // SAFETY: the functions take these parameters, and `y` is the longer buffer.
    for kernel in unsafe { [declaration.build(sources("1"))?, wgsl.tuned(opencl)?.tuned(cuda)?] } {
        let (x, mut y) = (context.upload(&[1u32, 2, 3])?, context.zeros::<u32>(5)?);
        compile_kernel(context, &kernel)?.launch(64, (&x, &mut y))?;
        same("sums", &y.to_vec()?, &[2, 3, 4, 0, 0])?;
    }
    Ok(())
}

/// The C differs from the WGSL on purpose, to show which of them ran.
pub fn tuned<P: Platform>(context: &Context<P>) -> Outcome {
    let [opencl, cuda] = sources("7");
    // SAFETY: as in `declared`.
    let kernel = unsafe { Kernel::wgsl(WGSL)?.tuned(opencl)?.tuned(cuda) }?;
    adds(context, &kernel, if matches!(require_c(context), Err(Stop::Skip(_))) { 0 } else { 7 })
}

/// Of the two sources, the one that the device speaks.
fn spoken<P: Platform>(context: &Context<P>, opencl: &str, cuda: &str) -> CSource {
    if context.device().backend == Backend::Cuda { CSource::cuda(cuda, "") } else { CSource::opencl(opencl, "") }
}

/// The OpenCL C has no guard, so its grid must not be rounded up. The CUDA C has a mangled name.
pub fn read_parameters<P: Platform>(context: &Context<P>) -> Outcome {
    require_c(context)?;
    let types = "typedef struct { short step; float scale; } Ramp;";
    let opencl = "kernel void ramp(Ramp ramp, int width, int height, global float* y) {
        int i = get_global_id(1) * width + get_global_id(0);
        y[i] = ramp.scale * ramp.step * i;
    }";
    let cuda = "namespace app { __global__ void ramp(Ramp ramp, int width, int height, float* y) {
        int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
        if (column < width && row < height) y[row * width + column] = ramp.scale * ramp.step * (row * width + column);
    } }";
    // SAFETY: `y` is longer than the grid.
    let kernel = unsafe { spoken(context, &[types, opencl].concat(), &[types, cuda].concat()).build() }?;
    let (mut y, ramp) = (context.zeros::<f32>(37 * 3 + 5)?, [[3, 0, 0, 0], 0.5f32.to_le_bytes()]);
    compile_kernel(context, &kernel)?.launch([37, 3], (ramp, 37i32, 3i32, &mut y))?;
    same("the ramp", &y.to_vec()?, &Vec::from_iter((0..37 * 3).map(|i| 1.5 * i as f32).chain([0.0; 5])))
}

pub fn local_memory<P: Platform>(context: &Context<P>) -> Outcome {
    require_c(context)?;
    let opencl = "kernel void reverse(global uint* y, local uint* tile) {
        tile[get_local_id(0)] = y[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        y[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
    }";
    let cuda = "__global__ void reverse(unsigned* y) {
        extern __shared__ unsigned tile[];
        tile[threadIdx.x] = y[blockIdx.x * blockDim.x + threadIdx.x];
        __syncthreads();
        y[blockIdx.x * blockDim.x + threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    }";
    let source = spoken(context, opencl, cuda);
    // SAFETY: `y` is whole workgroups, and the tile holds one.
    let kernel = unsafe { source.declaration()?.workgroup_size([32, 1, 1]).build([source]) }?;
    let (program, mut y) = (compile_kernel(context, &kernel)?, context.upload(&Vec::from_iter(0..64u32))?);
    let excess = program.launch(64, (&mut y, u32::MAX)).map_err(|error| error.kind());
    ensure(excess == Err(ErrorKind::Limit), format_args!("more memory than any device has gave {excess:?}"))?;
    program.launch(64, (&mut y, 32u32))?;
    same("each workgroup reversed", &y.to_vec()?, &Vec::from_iter((0..64).map(|i| i ^ 31)))?;
    context.record(|| program.launch(64, (&mut y, 64u32)))?.run()?;
    same("reversed again, by a sequence", &y.to_vec()?, &Vec::from_iter(0..64))
}

pub fn build_log<P: Platform>(context: &Context<P>) -> Outcome {
    require_c(context)?;
    let error = context.compile(&declared("never_declared")?).err();
    let names_it = error.as_ref().is_some_and(|error| {
        error.kind() == ErrorKind::Build && error.build_log().is_some_and(|log| log.contains("never_declared"))
    });
    ensure(names_it, format_args!("expected a build log that names the identifier, found {error:?}"))
}
