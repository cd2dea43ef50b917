//! A kernel on the program's own wgpu device: `cargo run --example wrap_wgpu`.

use devpick::{Context, Kernel, Picker, Wgpu, wgpu};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = Wgpu::new().raw_adapter(Picker::new(Wgpu::new()).decide()?.device()?)?;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor::default()))?;

    let context = Context::from_wgpu(&device, &queue)?;
    let program = context.compile(&Kernel::wgsl(include_str!("scale.wgsl"))?)?;
    let mut values = context.upload(&[1.0f32, 2.0, 3.0])?;
    program.launch(3, (2.0f32, &mut values))?;

    // The program's own commands can use the buffer, once the launches before them are done.
    context.finish()?;
    let raw = values.raw().ok_or("the buffer is empty")?;
    queue.write_buffer(raw, 0, &9.0f32.to_ne_bytes());
    queue.submit([]);
    println!("{}: {:?}", context.device(), values.to_vec()?);
    Ok(())
}
