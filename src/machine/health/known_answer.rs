//! The kernels that a device must get right before it is trusted.

use crate::machine::{Machine, opening::open_for_trial};
use crate::run::{Context, Kernel};
use bytemuck::Pod;
use devpick_core::backend::Platform;
use devpick_core::{Descriptor, Result, fail};
use devpick_isolate::Exit;

const COUNT: usize = 64;
/// The workgroup size in both kernels. The smallest GPUs allow 12.
const GROUP: usize = 8;

pub fn run<P: Platform>(machine: &Machine, platform: &P, device: &Descriptor, double: bool) -> Result<Exit> {
    let handle =
        machine.device_on_trial(platform, device)?.map_or_else(|| machine.device(platform, device, None), Ok)?;
    let context = open_for_trial::<P>(&handle, device)?;
    try_out(&context, double).and_then(|()| context.close())
}

/// Runs one of them on a device that is open.
pub fn try_out<P: Platform>(context: &Context<P>, double: bool) -> Result<()> {
    let inputs: Vec<_> = (0..COUNT).map(|index| 1.0 + (index * 37 % COUNT) as f64 / 32.0).collect();
    if double {
        let outputs = compute(context, include_str!("double.wgsl"), &inputs)?;
        compare(outputs, |index| ((inputs[index] + 1e-10).sqrt() / 3.0) * inputs[index], 1e-13)?;
    } else {
        let outputs =
            compute(context, include_str!("single.wgsl"), &inputs.iter().map(|&x| x as f32).collect::<Vec<_>>())?;
        let expected = |index: usize| {
            let mirrored = inputs[index ^ (GROUP - 1)];
            mirrored.sqrt() + mirrored.sin() + f64::from((index as u32).wrapping_mul(2_654_435_761) >> 28)
        };
        compare(outputs.into_iter().map(f64::from).collect(), expected, 1e-3)?;
    }
    Ok(())
}

fn compute<T: Pod, P: Platform>(context: &Context<P>, source: &str, inputs: &[T]) -> Result<Vec<T>> {
    let mut values = context.upload(inputs)?;
    let kernel = Kernel(Kernel::wgsl(source)?.0.uncached());
    context.compile(&kernel)?.launch(inputs.len(), &mut values)?;
    values.to_vec()
}

fn compare(outputs: Vec<f64>, expected: impl Fn(usize) -> f64, tolerance: f64) -> Result<()> {
    for (index, output) in outputs.into_iter().enumerate() {
        let is_close = (output / expected(index) - 1.0).abs() <= tolerance;
        if !is_close {
            fail!(WrongAnswer, "a wrong answer: element {index} is {output}, and should be {}", expected(index));
        }
    }
    Ok(())
}
