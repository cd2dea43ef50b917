//! A WGSL kernel on the program's own OpenCL queue: `cargo run --example wrap_opencl`.

use devpick::opencl3::{self, command_queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, command_queue::CommandQueue};
use devpick::{Context, Kernel, OpenCl, Picker};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = OpenCl::new().raw_device(Picker::new(OpenCl::new()).decide()?.device()?)?;
    let own_context = opencl3::context::Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&own_context, 0)?;

    // SAFETY: the queue is live.
    let context = unsafe { Context::from_opencl(queue.get()) }?;
    let mut values = context.upload(&[1.0f32, 2.0, 3.0])?;
    context.compile(&Kernel::wgsl(include_str!("scale.wgsl"))?)?.launch(3, (2.0f32, &mut values))?;
    println!("{}: {:?}", context.device(), values.to_vec()?);

    // The queue is still the program's.
    drop((values, context));
    queue.finish()?;

    if let Ok(unordered) = CommandQueue::create_default(&own_context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        // SAFETY: the queue is live.
        println!("refused: {}", unsafe { Context::from_opencl(unordered.get()) }.unwrap_err());
    }
    Ok(())
}
