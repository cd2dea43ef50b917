//! The side under test: devpick's public, safe API, with the backend chosen at run time.

use crate::{Result, raw::Raw, workload::Workload};
use devpick::{Argument, Buffer, Context, Grid, Kernel, Platform, Program};

pub struct Job<P: Platform> {
    program: Program<P>,
    uniform: Vec<u32>,
    inputs: Vec<Buffer<f32, P>>,
    output: Buffer<f32, P>,
    grid: Grid,
}

impl<P: Platform> Job<P> {
    pub fn new(context: &Context<P>, kernel: &Kernel, workload: &Workload) -> Result<Self> {
        Ok(Self {
            program: context.compile(kernel)?,
            uniform: workload.uniform.clone(),
            inputs: workload.inputs.iter().map(|data| context.upload(data)).collect::<devpick::Result<_>>()?,
            output: context.upload(&workload.output)?,
            grid: Grid::groups(workload.groups),
        })
    }
}

impl<P: Platform> Raw for Context<P> {
    type Job = Job<P>;

    fn load(&self, workload: &Workload) -> Result<Job<P>> {
        Job::new(self, &Kernel::wgsl(&workload.wgsl)?, workload)
    }

    fn run(&self, job: &mut Job<P>, launches: usize) -> Result {
        let mut arguments = vec![Argument::bytes(bytemuck::cast_slice(&job.uniform))];
        arguments.extend(job.inputs.iter().map(Argument::from));
        arguments.push((&mut job.output).into());
        for _ in 0..launches {
            job.program.launch(job.grid, &mut arguments)?;
        }
        Ok(self.finish()?)
    }

    fn make_and_drop(&self, elements: usize, count: usize) -> Result {
        (0..count).try_for_each(|_| self.zeros::<f32>(elements).map(drop))?;
        Ok(self.finish()?)
    }

    fn upload(&self, job: &mut Job<P>, data: &[f32]) -> Result {
        job.output.write(0, data)?;
        Ok(self.finish()?)
    }

    fn download(&self, job: &mut Job<P>, into: &mut [f32]) -> Result {
        Ok(job.output.read(0, into)?)
    }
}
