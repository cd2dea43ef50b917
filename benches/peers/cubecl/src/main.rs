//! Runs one of the benchmark's kernels on CubeCL's wgpu runtime. `compare/raw/peer.rs` has the protocol.

mod kernels;

use cubecl::prelude::*;
use cubecl::{Device, future::block_on, server::Handle, wgpu::WgpuDeviceKind};
use std::io::{self, Read, Write};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// wgpu dispatches at most 65,535 workgroups along one axis.
const ROW: u32 = 32_768;

fn main() -> Result {
    let [class, kernel] = <[String; 2]>::try_from(Vec::from_iter(std::env::args().skip(1))).map_err(|_| "usage: CLASS KERNEL")?;
    let kind = match &*class {
        "Discrete" => WgpuDeviceKind::DiscreteGpu(0),
        "Integrated" => WgpuDeviceKind::IntegratedGpu(0),
        "Software" => WgpuDeviceKind::Cpu,
        _ => WgpuDeviceKind::DefaultDevice,
    };
    let client = Device::wgpu(kind)?.client();
    let (shape, uniform, lengths) = (numbers()?, numbers()?, numbers()?);
    let [width, height, x, y] = shape[..] else { return Err("a shape has four numbers".into()) };
    let (x, y) = if x > u16::MAX.into() { (ROW, x.div_ceil(ROW)) } else { (x, y) };
    let mut buffers: Vec<(Handle, usize)> = Vec::new();
    for length in lengths {
        let mut bytes = vec![0; 4 * length as usize];
        io::stdin().read_exact(&mut bytes)?;
        buffers.push((client.create_from_slice(&bytes), length as usize));
    }
    // SAFETY: it is the buffer's own length.
    let buffer = |index: usize| unsafe { BufferArg::from_raw_parts(buffers[index].0.clone(), buffers[index].1) };
    let launch = || -> Result {
        let (count, dim, first) = (CubeCount::Static(x, y, 1), CubeDim::new_2d(width, height), uniform[0]);
        match &*kernel {
            "saxpy" => kernels::saxpy::launch(&client, count, dim, f32::from_bits(first), uniform[1], buffer(0), buffer(1)),
            "saxpy4" => kernels::saxpy4::launch(&client, count, dim, f32::from_bits(first), uniform[1], buffer(0), buffer(1)),
            "reduce" => kernels::reduce::launch(&client, count, dim, first, buffer(0), buffer(1)),
            "matmul" => kernels::matmul::launch(&client, count, dim, first, buffer(0), buffer(1), buffer(2)),
            "mandelbrot" => kernels::mandelbrot::launch(&client, count, dim, first, buffer(0)),
            _ => return Err(format!("there is no kernel {kernel}").into()),
        }
        Ok(())
    };
    loop {
        match numbers()?[..] {
            [] => return Ok(()),
            [batches, launches] => {
                for _ in 0..batches {
                    (0..launches).try_for_each(|_| launch())?;
                    block_on(client.sync())?;
                }
                io::stdout().write_all(b"\n")?;
            }
            _ => io::stdout().write_all(&client.read_one(buffers.last().ok_or("there is no output")?.0.clone())?)?,
        }
        io::stdout().flush()?;
    }
}

fn numbers() -> Result<Vec<u32>> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(line.split_whitespace().map(str::parse).collect::<std::result::Result<_, _>>()?)
}
