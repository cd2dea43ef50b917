//! The side under test: one call of the public API for each task, whose result is then checked.

use crate::task::{Data, Task};
use crate::{Result, Side};
use devpick::{Buffer, Context};
use rayon::prelude::*;
use std::time::Instant;

pub struct Subject<'a> {
    data: &'a Data,
    integers: Buffer<u32>,
    floats: Buffer<f32>,
    flags: Buffer<u32>,
    keys: Buffer<u32>,
    values: Buffer<u32>,
    out: Buffer<f32>,
    few: Buffer<u32>,
}

impl<'a> Subject<'a> {
    pub fn new(context: &Context, data: &'a Data) -> Result<Self> {
        let count = data.integers.len();
        Ok(Self {
            data,
            integers: context.upload(&data.integers)?,
            floats: context.upload(&data.floats)?,
            flags: context.upload(&Vec::from_iter(data.integers.iter().map(|bits| bits & 1)))?,
            keys: context.zeros(count)?,
            values: context.zeros(count)?,
            out: context.zeros(count)?,
            few: context.zeros(256)?,
        })
    }

    fn call(&mut self, task: Task) -> devpick::Result<()> {
        let Self { integers, floats, flags, keys, values, out, few, .. } = self;
        match task {
            Task::SumU32 => integers.sum_into(&mut few.slice_mut(..1)?),
            Task::SumF32 => floats.sum_into(&mut out.slice_mut(..1)?),
            Task::MaxF32 => floats.max_into(&mut out.slice_mut(..1)?),
            Task::ScanU32 => integers.inclusive_scan_into(keys),
            Task::ScanF32 => floats.inclusive_scan_into(out),
            Task::SortU32 => keys.sort(),
            Task::SortF32 => out.sort(),
            Task::SortPairs => keys.sort_with_values(values),
            Task::Compact => integers.compact_into(flags, keys, &mut few.slice_mut(..1)?),
            Task::Histogram => floats.histogram_into(-1.0..=1.0, few),
            Task::Uniform => out.fill_uniform(1, 0.0..1.0),
            Task::Normal => out.fill_normal(1, 0.0, 1.0),
        }
    }

    /// Whether the last call of a task has left the right result.
    pub fn is_right(&self, task: Task) -> Result<bool> {
        let Data { integers, floats } = self.data;
        let (few, count) = (self.few.to_vec()?, integers.len() as f64);
        let sum = |floats: &[f32]| floats.par_iter().map(|&x| f64::from(x)).sum::<f64>();
        let is_near = |a: f64, b: f64, scale: f64| (a - b).abs() < scale * count.sqrt();
        let mixed = |bits: &[u32]| bits.par_iter().map(|&it| u64::from(it).pow(2)).reduce(|| 0, u64::wrapping_add);
        let at = |index: usize| self.out.slice(index..=index)?.to_vec().map(|only| only[0]);
        Ok(match task {
            Task::SumU32 => few[0] == integers.iter().copied().fold(0, u32::wrapping_add),
            Task::SumF32 => is_near(at(0)?.into(), sum(floats), 1e-5),
            Task::MaxF32 => at(0)? == floats.iter().copied().fold(-1.0, f32::max),
            Task::ScanU32 => {
                let sums = self.keys.to_vec()?;
                sums[0] == integers[0]
                    && sums.par_windows(2).zip(&integers[1..]).all(|(it, &x)| it[0].wrapping_add(x) == it[1])
            }
            Task::ScanF32 => is_near(at(floats.len() - 1)?.into(), sum(floats), 1e-5),
            Task::SortU32 => {
                Some(self.keys.to_vec()?).is_some_and(|keys| keys.is_sorted() && mixed(&keys) == mixed(integers))
            }
            Task::SortF32 => {
                Some(self.out.to_vec()?).is_some_and(|keys| keys.is_sorted() && is_near(sum(&keys), sum(floats), 1e-6))
            }
            Task::SortPairs => {
                let keys = self.keys.to_vec()?;
                keys.is_sorted() && mixed(&keys) == mixed(integers) && self.values.to_vec()? == keys
            }
            Task::Compact => {
                integers.iter().filter(|&bits| bits & 1 == 1).eq(&self.keys.slice(..few[0] as usize)?.to_vec()?)
            }
            Task::Histogram => few.iter().sum::<u32>() as usize == floats.len(),
            Task::Uniform => is_near(sum(&self.out.to_vec()?), count / 2.0, 2.0),
            Task::Normal => is_near(sum(&self.out.to_vec()?), 0.0, 6.0),
        })
    }
}

impl Side for Subject<'_> {
    fn time(&mut self, task: Task) -> Result<Option<f64>> {
        if task.is_sort() {
            self.keys.copy_from_slice(&self.integers)?;
            self.values.copy_from_slice(&self.integers)?;
            self.out.copy_from_slice(&self.floats)?;
        }
        self.keys.context().finish()?;
        let start = Instant::now();
        (0..task.calls()).try_for_each(|_| self.call(task))?;
        self.keys.context().finish()?;
        Ok(Some(start.elapsed().as_secs_f64()))
    }
}
