//! From the IR to machine code.
//!
//! Cranelift does not vectorise, so a *batch* of neighbouring invocations is compiled as one, each invocation a SIMD
//! lane, under a mask of those that are active. What is the same in every lane stays scalar. A workgroup is a loop
//! over its batches, or one such loop between each barrier and the next.

/// Emits an instruction. Its operands are evaluated first, so that they may emit instructions too.
macro_rules! ins {
    ($emitter:expr, $name:ident($($operand:expr),*)) => { ins!(@bind $emitter, $name, [] $($operand,)*) };
    (@bind $emitter:expr, $name:ident, [$($bound:ident)*] $next:expr, $($rest:expr,)*) => {{
        let operand = $next;
        ins!(@bind $emitter, $name, [$($bound)* operand] $($rest,)*)
    }};
    (@bind $emitter:expr, $name:ident, [$($bound:ident)*]) => { $emitter.f.ins().$name($($bound),*) };
}

mod arithmetic;
mod atomic;
mod control;
mod convert;
mod lanes;
mod libm;
mod math;
mod memory;
mod state;
mod workgroup;

use cranelift_codegen::ir::{self as cl, AbiParam, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use devpick_core::{Error, ErrorKind, Result};
use devpick_wgsl::ir::{Label, Program, RegionId, Type, Value};
use devpick_wgsl::uniformity::{Among, Uniformity};
use lanes::Lanes;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

/// One argument: a buffer and the length of its runtime array, or a uniform's bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct RawArgument {
    pub pointer: *const u8,
    pub length: u64,
}

/// The workgroups that one call runs.
#[repr(C)]
struct Share {
    first: [u32; 3],
    grid: [u32; 3],
    count: u32,
}

type Entry = unsafe extern "C" fn(arguments: *const RawArgument, scratch: *mut u8, share: *const Share);

/// A kernel's machine code.
pub(crate) struct Code {
    entry: Entry,
    scratch_bytes: usize,
    _pages: Pages,
    _tables: Tables,
}

/// The constant arrays, whose addresses are in the code.
type Tables = HashMap<RegionId, Vec<u8>>;

/// Frees the code when dropped. The mutex is never locked: it only lets threads share the owner.
struct Pages(Option<Mutex<JITModule>>);

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(Ok(module)) = self.0.take().map(Mutex::into_inner) {
            // SAFETY: the code runs only through a borrow of the `Code` that owns these pages.
            unsafe { module.free_memory() };
        }
    }
}

impl Code {
    /// The memory that each thread needs for workgroup and private arrays, and for values that outlive a barrier.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    /// Runs the workgroups with these linear indices.
    ///
    /// # Safety
    ///
    /// `arguments` are valid for the kernel's parameters, `scratch` is this thread's own and holds `scratch_bytes`, and
    /// `range` lies within the grid.
    pub unsafe fn run(&self, arguments: &[RawArgument], scratch: *mut u8, grid: [u32; 3], range: Range<u32>) {
        if range.is_empty() {
            return;
        }
        let rows = range.start / grid[0];
        let share = Share {
            first: [range.start % grid[0], rows % grid[1], rows / grid[1]],
            grid,
            count: range.end - range.start,
        };
        // SAFETY: the code checks every index, so it stays within what the caller vouches for.
        unsafe { (self.entry)(arguments.as_ptr(), scratch, &share) }
    }
}

static HOST: LazyLock<std::result::Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    // Probes turn a frame that is too large for its thread into a clean stop at the guard page.
    let choices = [
        ("opt_level", "speed"),
        ("enable_verifier", verify),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    choices.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

/// Why kernels cannot be compiled for this processor.
pub(crate) fn unsupported_host() -> Option<String> {
    #[cfg(target_arch = "x86_64")]
    let supported = std::arch::is_x86_feature_detected!("sse4.2");
    #[cfg(not(target_arch = "x86_64"))]
    let supported = cfg!(all(target_arch = "aarch64", target_endian = "little"));
    (!supported).then(|| "is neither x86-64 with SSE 4.2 nor 64-bit Arm".into())
}

fn build_error(cause: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Build, "Cranelift could not compile the kernel").with_build_log(&format!("{cause:?}"))
}

pub(crate) fn compile(program: &Program) -> Result<Code> {
    let isa = HOST.as_ref().map_err(build_error)?;
    let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names()));
    let mut context = module.make_context();
    context.func.signature.params = vec![AbiParam::new(types::I64); 3];
    let mut builder_context = FunctionBuilderContext::new();
    let mut emitter =
        Emitter::new(FunctionBuilder::new(&mut context.func, &mut builder_context), program, isa.has_native_fma());
    emitter.workgroups();
    let (scratch_bytes, _tables) = (emitter.scratch_bytes, emitter.tables);
    emitter.f.seal_all_blocks();
    emitter.f.finalize(isa.frontend_config());

    let mut define = || {
        let function = module.declare_anonymous_function(&context.func.signature).map_err(build_error)?;
        module.define_function(function, &mut context).map_err(build_error)?;
        module.finalize_definitions().map_err(build_error)?;
        Ok(module.get_finalized_function(function))
    };
    let address = define();
    let _pages = Pages(Some(Mutex::new(module)));
    // SAFETY: the function was built with this signature, in the host's calling convention.
    let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address?) };
    Ok(Code { entry, scratch_bytes, _pages, _tables })
}

/// More lanes hide more latency, until their values no longer fit the registers.
fn lane_count(program: &Program) -> u32 {
    let is_wide = program.values.iter().any(|value| matches!(value.ty, Type::F64 | Type::I64));
    let most = if is_wide || program.values.len() > 2000 { 8 } else { 16 };
    let fills_rows =
        [16, 8].into_iter().find(|&lanes| lanes <= most && program.workgroup_size[0].is_multiple_of(lanes));
    fills_rows.unwrap_or(program.invocations().next_power_of_two().clamp(4, most))
}

struct Emitter<'a> {
    f: FunctionBuilder<'a>,
    program: &'a Program,
    lanes: u32,
    has_fma: bool,
    in_batch: Uniformity,
    in_group: Uniformity,
    use_counts: Vec<u32>,

    arguments: cl::Value,
    scratch: cl::Value,
    share: cl::Value,
    scratch_bytes: usize,
    /// Where each region that is no argument lies in the scratch memory.
    region_offsets: Vec<usize>,
    tables: Tables,
    group_id: [Variable; 3],
    /// The local index of the batch's first lane.
    first_lane: Variable,
    /// Whether a batch must keep its memory while the others run.
    has_barriers: bool,

    /// One bit for each active lane. No code runs while it is zero.
    mask: Variable,
    /// Whether every lane is known to be active.
    is_full: bool,
    targets: HashMap<Label, control::Target>,
    /// Where to go when no lane is left, innermost last.
    resume_points: Vec<cl::Block>,

    state: state::State,
    /// The factors of products that an addition may absorb.
    products: HashMap<Value, [Lanes; 2]>,
    stack_slots: Vec<cl::StackSlot>,
}

impl<'a> Emitter<'a> {
    fn new(mut f: FunctionBuilder<'a>, program: &'a Program, has_fma: bool) -> Self {
        let entry = f.create_block();
        f.append_block_params_for_function_params(entry);
        f.switch_to_block(entry);
        let [arguments, scratch, share] = [0, 1, 2].map(|index| f.block_params(entry)[index]);
        let [x, y, z, first_lane, mask] = [(); 5].map(|()| f.declare_var(types::I32));
        let (lanes, in_group) = (lane_count(program), Uniformity::of(program, Among::Workgroup));
        let state = state::State::new(program, &in_group);
        Self {
            f,
            program,
            lanes,
            has_fma,
            in_batch: Uniformity::of(program, Among::Lanes(lanes)),
            in_group,
            use_counts: program.use_counts(),
            arguments,
            scratch,
            share,
            scratch_bytes: memory::RESERVED_BYTES,
            region_offsets: vec![0; program.regions.len()],
            tables: Tables::new(),
            group_id: [x, y, z],
            first_lane,
            has_barriers: program.body.iter().any(|statement| statement.has_barrier()),
            mask,
            is_full: true,
            targets: HashMap::new(),
            resume_points: Vec::new(),
            state,
            products: HashMap::new(),
            stack_slots: Vec::new(),
        }
    }
}
