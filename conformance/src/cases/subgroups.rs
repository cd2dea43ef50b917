//! Subgroup operations, at whatever subgroup size the device reports.

use crate::check::{Outcome, compile, same};
use devpick::{Context, Platform};

const SOURCE: &str = include_str!("kernels/subgroups.wgsl");

type Row = [u32; 12];

fn values() -> Vec<u32> {
    (0..192).map(|index| (index * index * 31 + index * 7) % 101).collect()
}

/// Runs an entry point, and compares each invocation's row with `expected(subgroup, lane)`.
fn check<P: Platform>(context: &Context<P>, entry: &str, expected: impl Fn(&[u32], usize) -> Row) -> Outcome {
    let values = values();
    let mut results = context.zeros::<u32>(12 * values.len())?;
    compile(context, SOURCE, entry)?.launch(values.len(), (&context.upload(&values)?, &mut results))?;
    let results = results.to_vec()?;
    let size = results.iter().step_by(12).copied().max().unwrap_or(0).max(1) as usize;
    let rows = (0..values.len()).flat_map(|index| expected(&values[index / size * size..][..size], index % size));
    same(format_args!("{entry} subgroups of {size}"), &results, &rows.collect::<Vec<_>>())
}

fn collectives(subgroup: &[u32], lane: usize, is_active: fn(u32) -> bool) -> Row {
    let active = |end: usize| subgroup[..end].iter().copied().filter(move |&x| is_active(x));
    let all = || active(subgroup.len());
    let ballot = subgroup.iter().take(32).enumerate().map(|(bit, &x)| u32::from(is_active(x) && x > 40) << bit).sum();
    [
        subgroup.len() as u32,
        lane as u32,
        all().sum(),
        active(lane).sum(),
        active(lane + 1).sum(),
        all().min().unwrap_or(0).wrapping_sub(50),
        all().fold(0, |a, b| a ^ b),
        ballot,
        u32::from(all().all(|x| x > 3)) + 2 * u32::from(all().any(|x| x > 95)),
        all().next().unwrap_or(0),
        0,
        0,
    ]
}

pub fn whole<P: Platform>(context: &Context<P>) -> Outcome {
    check(context, "whole", |subgroup, lane| {
        let mut row = collectives(subgroup, lane, |_| true);
        (row[10], row[11]) = (subgroup[lane ^ 1], subgroup[subgroup.len() - 1 - lane]);
        row
    })
}

pub fn partial<P: Platform>(context: &Context<P>) -> Outcome {
    check(context, "partial", |subgroup, lane| {
        let mut row = Row::default();
        match subgroup[lane] % 3 {
            1 => row = collectives(subgroup, lane, |x| x % 3 == 1),
            2 => row[10] = subgroup.iter().copied().filter(|x| x % 3 == 2).max().unwrap_or(0),
            _ => {}
        }
        row
    })
}
