//! Random programs must give, on every device, exactly the results that the host works out for them.
//!
//! - `DEVPICK_TEST_SEED`: the seed of the first program; each later one takes the next.
//! - `DEVPICK_TEST_CASES`: how many programs each device runs.
//! - `DEVPICK_TEST_DEVICE`: a selector; only the devices that it matches are tested.

mod evaluate;
mod expressions;
mod generate;
mod operators;
mod print;
mod program;

use devpick::{Auto, Backend, Context, Descriptor, Grid, Kernel, Picker, Platform, Selector};
use libtest_mimic::{Arguments, Failed, Trial};
use program::{GROUPS, Program, Results};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};
use std::{env, fmt::Display, process::ExitCode, str::FromStr};

const SHRINKING_TIME: Duration = Duration::from_secs(15);

/// Fewer for the drivers that are slow to compile.
fn default_cases(backend: Backend) -> u64 {
    match backend {
        Backend::Native => 24,
        Backend::Wgpu => 8,
        _ => 4,
    }
}

fn launch(context: &Context, kernel: &Kernel, program: &Program) -> devpick::Result<Results> {
    let Results { output, totals } = program.zeroed_results();
    let input = context.upload(&program.input)?;
    let (mut output, mut totals) = (context.upload(&output)?, context.upload(&totals)?);
    let arguments = (program.params, &input, &mut output, &mut totals);
    context.compile(kernel)?.launch(Grid::groups(GROUPS as usize), arguments)?;
    Ok(Results { output: output.to_vec()?, totals: totals.to_vec()? })
}

/// What the device gets wrong, if anything. An error means that the program is not valid WGSL.
fn fault(context: &Context, program: &Program) -> devpick::Result<Option<String>> {
    let kernel = Kernel::wgsl(&program.to_string())?;
    let right = evaluate::evaluate(program);
    let difference = |name: &str, found: &[u32], right: &[u32]| {
        let index = found.iter().zip(right).position(|(found, right)| found != right)?;
        Some(format!("{name}[{index}] is {:#x}, and should be {:#x}", found[index], right[index]))
    };
    Ok(match catch_unwind(AssertUnwindSafe(|| launch(context, &kernel, program))) {
        Ok(Ok(found)) => {
            difference("output", &found.output, &right.output).or(difference("totals", &found.totals, &right.totals))
        }
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some("the backend panicked".into()),
    })
}

/// Removes statements for as long as a fault remains.
fn shrink(context: &Context, mut program: Program, mut problem: String) -> String {
    let (start, mut next, mut shrunk) = (Instant::now(), 0, false);
    while start.elapsed() < SHRINKING_TIME {
        match program.without(next).map(|smaller| (fault(context, &smaller), smaller)) {
            Some((Ok(Some(found)), smaller)) => (program, problem, shrunk) = (smaller, found, true),
            Some(_) => next += 1,
            None if shrunk => (next, shrunk) = (0, false),
            None => break,
        }
    }
    format!("{problem}\n{program}")
}

fn check(device: Selector, seeds: impl Iterator<Item = u64>) -> Result<(), Failed> {
    let context = Picker::new(Auto::new()).device(device).open()?;
    for seed in seeds {
        let program = generate::generate(seed);
        let report = match fault(&context, &program) {
            Ok(None) => continue,
            Ok(Some(problem)) => shrink(&context, program, problem),
            Err(error) => format!("the program was refused: {error}\n{program}"),
        };
        return Err(format!("DEVPICK_TEST_SEED={seed} DEVPICK_TEST_CASES=1: {report}").into());
    }
    Ok(())
}

fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned();
    (!value.is_empty()).then(|| value.parse().map_err(|error| format!("{name}: {error}"))).transpose()
}

fn trials() -> Result<Vec<Trial>, String> {
    let first: u64 = variable("DEVPICK_TEST_SEED")?.unwrap_or(1);
    let cases: Option<std::num::NonZeroU64> = variable("DEVPICK_TEST_CASES")?;
    let selector: Option<Selector> = variable("DEVPICK_TEST_DEVICE")?;
    let wanted = |it: &&Descriptor| it.unusable.is_none() && selector.as_ref().is_none_or(|only| only.matches(it));
    let trial = |device: &Descriptor| {
        let (only, cases) = (Selector::from(device), cases.map_or(default_cases(device.backend), u64::from));
        let seeds = (0..cases).map(move |n| first.wrapping_add(n));
        Trial::test(format!("{}::agrees_with_the_host", device.position), move || check(only, seeds))
    };
    let trials: Vec<_> = Auto::new().inventory().devices().filter(wanted).map(trial).collect();
    match selector {
        _ if !trials.is_empty() => Ok(trials),
        Some(selector) => Err(format!("`{selector}` matches no usable device")),
        None => Ok(vec![Trial::test("no_device", || Err("there is no device".into())).with_ignored_flag(true)]),
    }
}

fn main() -> ExitCode {
    match trials() {
        Ok(trials) => libtest_mimic::run(&Arguments::from_args(), trials).exit_code(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
