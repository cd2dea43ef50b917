//! The mock as it runs real kernels and finds their bugs, and `DEVPICK_CHECK`.

mod devices;
mod messages;
mod order;
mod printing;
mod seeded;
#[cfg(feature = "native")]
mod variable;

use devpick::{Context, Grid, Kernel, Mock, Picker, Platform, Result};

fn open<P: Platform>(platform: P) -> Context<P> {
    Picker::new(platform).settings(Default::default()).open().unwrap()
}

/// A kernel of 64 invocations on one buffer, `data`, whose body starts on line 6.
fn kernel(body: &str) -> Kernel {
    let source = format!(
        "enable wgpu_debug_printf;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> tile: array<u32, 64>; var<workgroup> tally: atomic<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {{
    _ = &data;
{body}
}}"
    );
    Kernel::wgsl(&source).unwrap()
}

/// Launches two workgroups of [`kernel`] on 128 zeros.
fn run_on<P: Platform>(platform: P, body: &str) -> Result<Vec<u32>> {
    let context = open(platform);
    let mut data = context.zeros(128)?;
    context.compile(&kernel(body))?.launch(Grid::groups(2), &mut data)?;
    data.to_vec()
}

fn run(body: &str) -> Result<Vec<u32>> {
    run_on(Mock::new(), body)
}
