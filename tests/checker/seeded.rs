//! Each seeded bug is found at its line in every order, and nothing else is. `kernels/common.wgsl` has the conventions.

use crate::open;
use devpick::{Access, Argument, Check, ErrorKind, Grid, Kernel, Mock, Parameter};
use std::collections::BTreeSet;

const ELEMENTS: u32 = 128;

fn contents(parameter: &Parameter) -> Vec<u8> {
    let words = |word: fn(u32) -> u32| (0..ELEMENTS).flat_map(|index| word(index).to_le_bytes()).collect();
    match (parameter.name.as_str(), &parameter.layout) {
        ("count", _) => 100u32.to_le_bytes().into(),
        ("numbers", _) => words(|index| index),
        ("reals", _) => words(|index| (index as f32).to_bits()),
        (_, layout) => vec![0; (layout.fixed_size + layout.runtime_stride.unwrap_or(0) * u64::from(ELEMENTS)) as usize],
    }
}

fn findings(mock: Mock, kernel: &Kernel) -> BTreeSet<(usize, Check)> {
    let (context, parameters) = (open(mock), &kernel.signature().parameters);
    let contents: Vec<_> = parameters.iter().map(contents).collect();
    let mut buffers: Vec<_> = contents.iter().map(|bytes| context.upload(bytes).unwrap()).collect();
    let arguments = parameters.iter().zip(&contents).zip(&mut buffers).map(|((parameter, bytes), buffer)| {
        if parameter.access == Access::Uniform { Argument::bytes(bytes) } else { buffer.into() }
    });
    context.compile(kernel).unwrap().launch(Grid::groups(2), arguments.collect::<Vec<_>>()).unwrap();
    let Err(error) = context.finish() else { return BTreeSet::new() };
    assert_eq!(error.kind(), ErrorKind::Check, "{error}");
    error.findings().iter().map(|finding| (finding.line, finding.kind)).collect()
}

/// Tests each entry point of a file, and gives how many have a bug and how many have none.
fn check(file: &str) -> [usize; 2] {
    let source = format!("enable f16, wgpu_f64; {file}\n{}", include_str!("kernels/common.wgsl"));
    let (lines, mut counts): (Vec<_>, _) = ((1..).zip(file.lines()).collect(), [0; 2]);
    for paragraph in lines.split(|(_, line)| line.is_empty()) {
        let Some(heading) = paragraph.iter().position(|(_, line)| line.starts_with("@compute")) else { continue };
        let name = paragraph[heading + 1].1.trim_start_matches("fn ").split('(').next().unwrap();
        let marked = |&(number, line): &(usize, &str)| Some((number, line.split_once("// !")?.1.parse().unwrap()));
        let expected: BTreeSet<_> = paragraph.iter().filter_map(marked).collect();
        let (kernel, mock) = (Kernel::builder(&source).entry(name).build().unwrap(), Mock::new().check(Check::Nan));
        assert_eq!(findings(mock.clone(), &kernel), expected, "{name}");
        for seed in 0..4 {
            assert_eq!(findings(mock.clone().seed(seed), &kernel), expected, "{name} with seed {seed}");
        }
        if !expected.is_empty() {
            let lenient = expected.iter().fold(mock, |mock, &(_, check)| mock.allow(check));
            assert_eq!(findings(lenient, &kernel), [].into(), "{name} with its checks off");
        }
        counts[usize::from(expected.is_empty())] += 1;
    }
    counts
}

#[test]
fn stray_indices() {
    assert_eq!(check(include_str!("kernels/out_of_bounds.wgsl")), [19, 0]);
}

#[test]
fn races() {
    assert_eq!(check(include_str!("kernels/race.wgsl")), [20, 0]);
}

#[test]
fn barriers_assertions_and_nans() {
    assert_eq!(check(include_str!("kernels/other_bugs.wgsl")), [16, 0]);
}

#[test]
fn sound_kernels() {
    assert_eq!(check(include_str!("kernels/sound.wgsl")), [0, 17]);
}
