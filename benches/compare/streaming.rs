//! Data that passes through a device and is changed in place, with next to no arithmetic. Bytes count once.

use crate::measure::{seconds, take_turns};
use crate::{Result, raw::Stream, report::Outcome};
use devpick::{Auto, Backend, Class, Context, Group, Job, Kernel, Picker};

const SOURCE: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(256)
fn increment(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] += 1.0; }
}";
/// The values repeat with this period, and stay whole numbers that an `f32` holds.
const PERIOD: usize = 1_000_003;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Ordinary,
    HostBuffer,
    /// From ordinary memory, with the CPU in the group.
    WithCpu,
}

/// The baseline is PyTorch on a card, a plain launch on the native device, and the GPU alone for [`Setting::WithCpu`].
pub fn measure(context: &Context, setting: Setting, pytorch: Option<Stream>) -> Result<Outcome> {
    let (device, kernel) = (context.device(), Kernel::wgsl(SOURCE)?);
    let is_native = device.backend == Backend::Native;
    let bytes: usize = match device.class {
        Class::Cpu | Class::Software if setting == Setting::WithCpu => {
            return Ok(Outcome::Skipped { skipped: "it is measured on GPUs" });
        }
        _ if device.class == Class::Discrete || is_native => 2 << 30,
        _ => 128 << 20,
    };
    let (len, mut ordinary, mut special) = (bytes / size_of::<f32>(), Vec::new(), None);
    let values = match setting {
        Setting::HostBuffer => &mut **special.insert(context.host_buffer::<f32>(len)?),
        _ => {
            ordinary.resize(len, 0.0);
            &mut ordinary[..]
        }
    };
    values.iter_mut().zip((0..PERIOD).cycle()).for_each(|(value, start)| *value = start as f32);
    let (alone, state) = (Group::new([context.clone()])?, std::cell::RefCell::new((values, 0)));
    let run = |group: &Group| -> Result {
        let (values, runs) = &mut *state.borrow_mut();
        *runs += 1;
        Ok(group.run(Job::new(&kernel, len).in_place(values)).map(drop)?)
    };
    let times = if setting == Setting::WithCpu {
        let both = Group::new([context.clone(), Picker::new(Auto::new()).device("native").open()?])?;
        take_turns(|| run(&both), Some(|| run(&alone)))?
    } else if is_native {
        let (program, mut resident) = (context.compile(&kernel)?, context.upload(state.borrow().0)?);
        take_turns(|| run(&alone), Some(|| Ok(program.launch(len, &mut resident)?)))?
    } else {
        let peer = pytorch.map(|peer| peer.start(bytes)).transpose()?;
        take_turns(|| run(&alone), peer.map(|mut peer| move || peer.run_once()))?
    };
    let (values, runs) = state.into_inner();
    if let Some((at, _)) =
        values.iter().zip((0..PERIOD).cycle()).enumerate().find(|(_, (value, start))| **value != (start + runs) as f32)
    {
        return Err(format!("element {at} is {} after {runs} runs", values[at]).into());
    }
    Ok(Outcome::compared(times, "GB/s", |time| 1e-9 * bytes as f64 / time))
}

/// How long the host is kept by an upload, and by a download that was started earlier, while a long kernel runs. The
/// baseline is the time of that kernel.
pub fn behind_a_kernel(context: &Context, bytes: usize) -> Result<Outcome> {
    const SECONDS: f64 = 0.1;
    if matches!(context.device().backend, Backend::Native) || context.device().class == Class::Software {
        return Ok(Outcome::Skipped { skipped: "this device's launches may block" });
    }
    let (program, mut busy) = (context.compile(&Kernel::wgsl(crate::group::SOURCE)?)?, context.zeros::<u32>(1 << 16)?);
    let mut launch = |rounds: u32| program.launch(1 << 16, (rounds, &mut busy));
    let mut rounds = 1024;
    while seconds(|| Ok(launch(rounds).and_then(|()| context.finish())?))? < SECONDS {
        rounds *= 2;
    }
    let (data, mut times) = (vec![7u8; bytes], [Vec::new(), Vec::new()]);
    for _ in 0..5 {
        let earlier = context.upload(&data)?.download();
        let kernel = std::time::Instant::now();
        launch(rounds)?;
        let (end, mut uploaded) = (context.fence(), None);
        times[0].push(seconds(|| {
            uploaded = Some(context.upload(&data)?);
            if earlier.wait()? == data { Ok(()) } else { Err("the download is wrong".into()) }
        })?);
        end.wait()?;
        times[1].push(kernel.elapsed().as_secs_f64());
        if uploaded.map(|buffer| buffer.to_vec()).transpose()?.as_ref() != Some(&data) {
            return Err("the upload is wrong".into());
        }
    }
    Ok(Outcome::compared(times, "ms", |time| 1e3 * time))
}
