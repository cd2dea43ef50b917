//! One function, unchanged, on four backends: `cargo run --example scale`.

use devpick::{Kernel, Platform};

fn scale<P: Platform>(platform: P, data: &[f32]) -> devpick::Result<Vec<f32>> {
    let kernel = Kernel::wgsl(include_str!("scale.wgsl"))?;
    let context = devpick::open(platform, &kernel)?;
    let mut values = context.upload(data)?;
    context.compile(&kernel)?.launch(data.len(), (2.0f32, &mut values))?;
    values.to_vec()
}

fn main() {
    use devpick::{Mock, Native, OpenCl, Wgpu};

    // On a mock, a closure stands in for the kernel.
    let mock = Mock::new().kernel("scale", |launch| {
        let factor: f32 = launch.uniform("factor")?;
        launch.output::<f32>("values")?.iter_mut().for_each(|value| *value *= factor);
        Ok(())
    });
    let data = [1.0, 2.0, 3.0];
    println!("native: {:?}", scale(Native::new(), &data));
    println!("OpenCL: {:?}", scale(OpenCl::new(), &data));
    println!("wgpu:   {:?}", scale(Wgpu::new(), &data));
    println!("mock:   {:?}", scale(mock, &data));
}
