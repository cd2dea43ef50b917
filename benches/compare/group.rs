//! What a group makes of its devices, on a job of about two seconds.

use crate::{Result, measure::take_turns, report::Outcome};
use devpick::mock::MockDevice;
use devpick::{Auto, Backend, Class, Context, Group, Job, Kernel, Mock, Picker, settings::Settings};
use std::time::{Duration, Instant};

const SECONDS: f64 = 2.0;
pub const SOURCE: &str = "
@group(0) @binding(0) var<uniform> rounds: u32;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;
@compute @workgroup_size(256)
fn churn(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&values) { return; }
    var value = values[id.x];
    for (var i = 0u; i < rounds; i++) { value = (value ^ (value >> 15u)) * 747796405u + i; }
    values[id.x] = value;
}";

pub fn measure(context: &Context) -> Result<Outcome> {
    let kernel = Kernel::wgsl(SOURCE)?;
    match context.device() {
        device if device.backend == Backend::Native => scripted(&kernel),
        device if matches!(device.class, Class::Cpu | Class::Software) => {
            Ok(Outcome::Skipped { skipped: "it is measured on GPUs, and with scripted devices on the native one" })
        }
        _ => beside_the_cpu(context, &kernel),
    }
}

/// The baseline is one plain launch on the GPU. Both sides upload, and download to the same memory.
fn beside_the_cpu(gpu: &Context, kernel: &Kernel) -> Result<Outcome> {
    let items = if gpu.device().class == Class::Discrete { 1 << 24 } else { 1 << 22 };
    let input: Vec<u32> = (0..items).collect();
    let program = gpu.compile(kernel)?;
    let alone = |rounds: u32, values: &mut [u32]| -> Result {
        let mut buffer = gpu.upload(values)?;
        program.launch(values.len(), (rounds, &mut buffer))?;
        Ok(buffer.read(0, values)?)
    };
    let [mut ours, mut theirs] = [input.clone(), input.clone()];
    let mut rounds = 64;
    let rounds = loop {
        let start = Instant::now();
        alone(rounds, &mut input.clone())?;
        match start.elapsed().as_secs_f64() {
            seconds if seconds > SECONDS / 4.0 => break (f64::from(rounds) * SECONDS / seconds) as u32,
            _ => rounds *= 2,
        }
    };
    let cpu = Picker::new(Auto::new()).device("native").open()?;
    let group = Group::new([gpu.clone(), cpu])?;
    let together = |values: &mut [u32]| {
        Ok(group.run(Job::new(kernel, values.len()).uniform(rounds).in_place(values)).map(drop)?)
    };
    let times = take_turns(|| together(&mut ours), Some(|| alone(rounds, &mut theirs)))?;
    if ours != theirs {
        return Err("the group and the GPU alone disagree".into());
    }
    Ok(Outcome::compared(times, "Ground/s", |time| 1e-9 * f64::from(items) * f64::from(rounds) / time))
}

/// Devices that sleep for their work, at speeds that the group is not told. The baseline is the sum of those.
fn scripted(kernel: &Kernel) -> Result<Outcome> {
    const RATES: [f64; 4] = [1e6, 4e5, 1e5, 1e4];
    let mock = Mock::with_devices(RATES.map(|rate| MockDevice::gpu(&rate.to_string()))).kernel("churn", |launch| {
        let rate = RATES[launch.device().position.device as usize];
        std::thread::sleep(Duration::from_secs_f64(launch.invocations()[0] as f64 / rate));
        Ok(())
    });
    let group = Picker::new(mock).settings(Settings::default()).open_group()?;
    let items = (SECONDS * RATES.iter().sum::<f64>()) as usize;
    let (mut values, mut times) = (vec![0u32; items], Vec::new());
    for _ in 0..3 {
        let start = Instant::now();
        group.run(Job::new(kernel, items).uniform(0u32).in_place(&mut values))?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(Outcome::compared([times, vec![SECONDS]], "Mitem/s", |time| 1e-6 * items as f64 / time))
}
