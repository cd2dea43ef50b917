//! The side under test: devpick's public, safe API, with the backend chosen at run time.

use crate::raw::{PingPong, Raw};
use crate::workload::{Element, Workload};
use crate::{Result, replay::STEPS};
use devpick::{Argument, Buffer, Context, Grid, Kernel, Platform, Program};

pub struct Job<P: Platform> {
    program: Program<P>,
    uniform: Vec<u32>,
    inputs: Vec<Buffer<f32, P>>,
    /// In place of those, for [`Element::U32`].
    integer_inputs: Vec<Buffer<u32, P>>,
    output: Buffer<f32, P>,
    grid: Grid,
}

impl<P: Platform> Job<P> {
    pub fn new(context: &Context<P>, kernel: &Kernel, workload: &Workload) -> Result<Self> {
        let program = context.compile(kernel)?;
        let (mut inputs, mut integer_inputs) = (Vec::new(), Vec::new());
        for data in &workload.inputs {
            match workload.input_element {
                Element::F32 => inputs.push(context.upload(data)?),
                Element::U32 => integer_inputs.push(context.upload(bytemuck::cast_slice::<_, u32>(data))?),
            }
        }
        Ok(Self {
            program,
            uniform: workload.uniform.clone(),
            inputs,
            integer_inputs,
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
        arguments.extend(job.integer_inputs.iter().map(Argument::from));
        arguments.push((&mut job.output).into());
        for _ in 0..launches {
            job.program.launch(job.grid, &mut arguments)?;
        }
        Ok(self.finish()?)
    }

    fn ping_pong(&self, workload: &Workload) -> Result<Vec<PingPong<'_>>> {
        let Job { program, uniform, mut inputs, mut output, grid, .. } = self.load(workload)?;
        let mut cells = inputs.remove(0);
        let step = |old: &Buffer<f32, P>, next: &mut Buffer<f32, P>| {
            program.launch(grid, [Argument::bytes(bytemuck::cast_slice(&uniform)), old.into(), next.into()])
        };
        let both = |_| step(&cells, &mut output).and_then(|()| step(&output, &mut cells));
        let mut sequence = self.record(|| (0..STEPS / 2).try_for_each(both))?;
        Ok(vec![Box::new(move |into| {
            sequence.run()?;
            Ok(into.map_or_else(|| self.finish(), |into| cells.read(0, into))?)
        })])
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
