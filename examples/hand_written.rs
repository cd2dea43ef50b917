//! A kernel in OpenCL C, on the best device that can run it: `cargo run --example hand_written`.

use devpick::{Auto, CSource};

const SCALE: &str = "__kernel void scale(uint count, float factor, __global float* values) {
    size_t i = get_global_id(0);
    if (i < count) values[i] *= factor;
}";

fn main() -> devpick::Result<()> {
    let source = CSource::opencl(SCALE, "scale").length_at(0, "values");
    // SAFETY: the function stays below the length that it is given.
    let kernel = unsafe { source.build() }?;
    let context = devpick::open(Auto::new(), &kernel)?;
    let mut values = context.upload(&[1.0f32, 2.0, 3.0])?;
    context.compile(&kernel)?.launch(values.len(), (2.0f32, &mut values))?;
    println!("{}\n{:?}", context.decision(), values.to_vec()?);
    Ok(())
}
