//! The side under test: devpick's public, safe API, with the backend chosen at run time.

use crate::{Result, raw::Raw, workload::Workload};
use devpick::{Argument, Buffer, Context, Grid, Kernel, Program};

pub struct Job {
    program: Program,
    uniform: Vec<u32>,
    inputs: Vec<Buffer<f32>>,
    output: Buffer<f32>,
    grid: Grid,
}

impl Raw for Context {
    type Job = Job;

    fn load(&self, workload: &Workload) -> Result<Job> {
        Ok(Job {
            program: self.compile(&Kernel::wgsl(&workload.wgsl)?)?,
            uniform: workload.uniform.clone(),
            inputs: workload.inputs.iter().map(|data| Context::upload(self, data)).collect::<devpick::Result<_>>()?,
            output: Context::upload(self, &workload.output)?,
            grid: Grid::groups(workload.groups),
        })
    }

    fn run(&self, job: &mut Job, launches: usize) -> Result {
        let mut arguments = vec![Argument::bytes(bytemuck::cast_slice(&job.uniform))];
        arguments.extend(job.inputs.iter().map(Argument::from));
        arguments.push((&mut job.output).into());
        for _ in 0..launches {
            job.program.launch(job.grid, &mut arguments)?;
        }
        Ok(self.finish()?)
    }

    fn upload(&self, job: &mut Job, data: &[f32]) -> Result {
        job.output.write(0, data)?;
        Ok(self.finish()?)
    }

    fn download(&self, job: &mut Job, into: &mut [f32]) -> Result {
        Ok(job.output.read(0, into)?)
    }
}
