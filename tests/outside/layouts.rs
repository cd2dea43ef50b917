//! Rust builds values of random structs by their fields' names, and each device must find every number in those bytes.

use crate::project::Project;
use crate::structs::{Case, KINDS, Type};
use devpick::{Auto, Mock, Picker, Platform, Scalar};
use devpick_conformance::{Outcome, Stop, same};
use libtest_mimic::{Completion, Trial};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

const PRINT: &str = "
use devpick::{Real, bytemuck, typed::RuntimeSized};
fn whole(value: impl devpick::Pod) { println!(\"{:?}\", bytemuck::bytes_of(&value)); }
fn with_items<H: RuntimeSized, const N: usize>(header: H, items: [H::Item; N]) {
    println!(\"{:?}\", [&bytemuck::bytes_of(&header)[..H::OFFSET], bytemuck::cast_slice(&items)].concat());
}
";

/// A value as a user would write it: plain arrays, converted where WGSL pads them, and no word of padding.
fn literal(ty: &Type, is_element: bool, counted: &mut u16) -> String {
    let mut list = |is_element| {
        let parts = ty.parts(Scalar::F32).into_iter().map(|(_, _, part)| literal(&part, is_element, counted));
        format!("[{}]", parts.collect::<Vec<_>>().join(", "))
    };
    match ty {
        Type::Vector(_, 3) if is_element => list(false) + ".into()",
        Type::Matrix { rows: 3, .. } => list(false) + ".into()",
        Type::Vector(..) | Type::Matrix { .. } => list(false),
        Type::Array(..) => list(true),
        Type::Struct(name, members) => {
            let sized = members.iter().filter(|member| !matches!(member.ty, Type::Array(_, None))).enumerate();
            let fields = sized.map(|(index, member)| format!("m{index}: {}, ", literal(&member.ty, false, counted)));
            format!("{name} {{ {}..Default::default() }}", fields.collect::<String>())
        }
        Type::Number(number) => {
            *counted += 1;
            match *number {
                "real" => format!("R::from_f64({counted}.0)"),
                "f16" => format!("devpick::typed::f16::from_f32({counted}.0)"),
                _ => format!("{counted}{number}"),
            }
        }
    }
}

/// A function that prints the bytes of a case's value.
fn printer(name: &str, case: &Case, real: Scalar) -> String {
    let (mut counted, parts) = (0, case.top().parts(real));
    let value = literal(case.top(), false, &mut counted);
    let call = match parts.last() {
        Some((_, _, tail @ Type::Array(_, None))) => {
            format!("with_items({value}, {})", literal(tail, false, &mut counted))
        }
        _ => format!("whole({value})"),
    };
    format!(
        "#[devpick::kernels(\"src/{name}.wgsl\", real = f32 | f64)] mod {name} {{}}\n\
         fn {name}() {{ use {name}::*; type R = {real}; {call} }}\n"
    )
}

/// For each kind, its cases with the bytes that Rust made.
type Built = Result<Vec<Vec<(Case, Vec<u8>)>>, String>;

fn build(seeds: Range<u64>) -> Built {
    let cases = KINDS.map(|(_, numbers, _)| seeds.clone().map(|seed| Case::random(seed, numbers)).collect::<Vec<_>>());
    let (project, mut items, mut calls) = (Project::new("layouts"), String::from(PRINT), String::new());
    for (kind, case) in cases.iter().enumerate().flat_map(|(kind, cases)| cases.iter().map(move |case| (kind, case))) {
        let name = format!("case_{kind}_{}", case.seed);
        project.write(&format!("src/{name}.wgsl"), &case.wgsl());
        items += &printer(&name, case, KINDS[kind].2);
        calls += &format!("{name}(); ");
    }
    project.write("src/main.rs", &format!("{items}\nfn main() {{ {calls} }}\n"));
    let printed = project.run(&["run"])?;
    let mut lines = printed.lines().map(|line| serde_json::from_str(line).unwrap());
    Ok(cases.map(|cases| cases.into_iter().map(|case| (case, lines.next().unwrap())).collect()).into())
}

/// Is given each case, with the bytes of its value in Rust.
type Check = Box<dyn FnOnce(&[(Case, Vec<u8>)]) -> Outcome + Send>;

pub fn trials(seeds: Range<u64>) -> Vec<Trial> {
    let built = Arc::new(LazyLock::new(move || build(seeds)));
    let mut trials = Vec::new();
    for (kind, (name, _, real)) in KINDS.into_iter().enumerate() {
        let mut add = |column: String, check: Check| {
            let built = Arc::clone(&built);
            trials.push(Trial::ignorable_test(format!("{column}::{name}"), move || {
                match check(&(**built).as_ref()?[kind]) {
                    Ok(()) => Ok(Completion::Completed),
                    Err(Stop::Skip(reason)) => Ok(Completion::ignored_with(reason)),
                    Err(Stop::Fail(complaint)) => Err(complaint.into()),
                }
            }));
        };
        let by_the_rules = move |(case, bytes): &(Case, Vec<u8>)| same(case.wgsl(), bytes, &case.bytes(real));
        add("specification".into(), Box::new(move |cases| cases.iter().try_for_each(by_the_rules)));
        add("mock".into(), Box::new(move |cases| run(Picker::new(Mock::new()).device("auto"), real, cases)));
        for device in Auto::new().inventory().devices().filter(|device| device.unusable.is_none()) {
            let picker = Picker::new(Auto::new()).device(device);
            add(device.position.to_string(), Box::new(move |cases| run(picker, real, cases)));
        }
    }
    trials
}

fn run<P: Platform>(picker: Picker<P>, real: Scalar, cases: &[(Case, Vec<u8>)]) -> Outcome {
    let context = picker.open()?;
    cases.iter().try_for_each(|(case, bytes)| case.check(&context, real, bytes))
}
