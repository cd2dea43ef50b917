//! One function, unchanged, on four backends: `cargo run --example scale`.

#[devpick::kernels("examples/scale.wgsl")]
mod gpu {}

fn scale<P: devpick::Platform>(platform: P, data: &[f32]) -> devpick::Result<Vec<f32>> {
    let context = gpu::open(platform)?;
    let mut values = context.upload(data)?;
    gpu::compile(&context)?.scale.launch(data.len(), gpu::Scale { factor: 2.0, values: &mut values })?;
    values.to_vec()
}

fn main() {
    use devpick::{Mock, Native, OpenCl, Wgpu};

    let data = [1.0, 2.0, 3.0];
    println!("native: {:?}", scale(Native::new(), &data));
    println!("OpenCL: {:?}", scale(OpenCl::new(), &data));
    println!("wgpu:   {:?}", scale(Wgpu::new(), &data));
    println!("mock:   {:?}", scale(Mock::new(), &data));
}

#[test]
fn it_doubles() {
    assert_eq!(scale(devpick::Mock::new(), &[1.0, 2.5]), Ok(vec![2.0, 5.0]));
}

#[test]
fn it_runs_on_every_machine_that_has_a_device() {
    for machine in devpick::mock::gallery::all() {
        let has_device = machine.inventory.devices().next().is_some();
        assert_eq!(scale(machine.mock(), &[1.0; 300]).ok(), has_device.then(|| vec![2.0; 300]), "{machine}");
    }
}
