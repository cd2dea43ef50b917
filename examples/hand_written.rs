//! A kernel in OpenCL C, on the best device that can run it: `cargo run --example hand_written`.

use devpick::{Auto, CSource, Kernel};

const SCALE: &str = "__kernel void scale(uint count, __global float* values) {
    size_t i = get_global_id(0);
    if (i < count) values[i] *= FACTOR;
}";

fn main() -> devpick::Result<()> {
    let declaration = Kernel::declare("scale", [64, 1, 1]).length_of("values").buffer_mut::<f32>("values");
    // SAFETY: the function takes these parameters, and stays below the length that it is given.
    let kernel = unsafe { declaration.build([CSource::opencl(SCALE, "scale").option("-DFACTOR=2.0f")]) }?;
    let context = devpick::open(Auto::new(), &kernel)?;
    let mut values = context.upload(&[1.0f32, 2.0, 3.0])?;
    context.compile(&kernel)?.launch(values.len(), &mut values)?;
    println!("{}\n{:?}", context.decision(), values.to_vec()?);
    Ok(())
}
