//! devpick chooses, and the program goes on in the raw API: `cargo run --example choice_only`.

use devpick::{OpenCl, Picker, Wgpu};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let decision = Picker::new(OpenCl::new()).decide()?;
    let device = OpenCl::new().raw_device(decision.device()?)?;
    println!("opencl3: {}", device.name()?);

    let decision = Picker::new(Wgpu::new()).decide()?;
    let adapter = Wgpu::new().raw_adapter(decision.device()?)?;
    println!("wgpu:    {}", adapter.get_info().name);
    Ok(())
}
