//! Random programs must give, on every device, exactly the results that the host works out for them.
//!
//! The interpreter runs them too, before the last passes and after, and so holds each proof about an index to the facts.
//!
//! - `DEVPICK_TEST_SEED`: the seed of the first program; each later one takes the next.
//! - `DEVPICK_TEST_CASES`: how many programs each device runs.
//! - `DEVPICK_TEST_SHRINK`: the seconds to spend on making the first failing program smaller.
//! - `DEVPICK_TEST_DEVICE`: a selector; only the devices that it matches are tested.

mod evaluate;
mod expressions;
mod generate;
mod indexing;
mod operators;
mod print;
mod program;
mod subgroups;
#[path = "../../examples/backend/toy.rs"]
mod toy;
#[path = "../common/variable.rs"]
mod variable;

use devpick::{Auto, Backend, Check, Context, Descriptor, Grid, Kernel, Mock, Picker, Platform, Selector};
use libtest_mimic::{Arguments, Failed, Trial};
use program::{Features, GROUPS, Program, Results, Subgroups};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};
use std::{fmt::Display, process::ExitCode};
use variable::variable;

const INTERPRETED_CASES: u64 = 24;
/// These programs are short, and few of them have a batch just at an edge.
const NATIVE_INDEXING_CASES: u64 = 120;

/// Fewer for the drivers that are slow to compile.
fn default_cases(backend: Backend) -> u64 {
    match backend {
        Backend::Native => 24,
        Backend::Wgpu => 8,
        _ => 4,
    }
}

fn launch<P: Platform>(context: &Context<P>, kernel: &Kernel, program: &Program) -> devpick::Result<Results> {
    let Results { output, totals } = program.zeroed_results();
    let input = context.upload(&program.input)?;
    let (mut output, mut totals) = (context.upload(&output)?, context.upload(&totals)?);
    let arguments = (program.params, &input, &mut output, &mut totals);
    context.compile(kernel)?.launch(Grid::groups(GROUPS as usize), arguments)?;
    Ok(Results { output: output.to_vec()?, totals: totals.to_vec()? })
}

/// A device that is opened again after it has failed, as it may have by crashing its worker.
struct Subject<P: Platform> {
    picker: Picker<P>,
    context: Context<P>,
}

impl<P: Platform> Subject<P> {
    /// What the device gets wrong, if anything. An error means that the program is not valid WGSL.
    fn fault(&mut self, program: &Program) -> devpick::Result<Option<String>> {
        let kernel = Kernel::wgsl(&program.to_string())?;
        let right = evaluate::evaluate(program);
        let difference = |name: &str, found: &[u32], right: &[u32]| {
            let index = found.iter().zip(right).position(|(found, right)| found != right)?;
            Some(format!("{name}[{index}] is {:#x}, and should be {:#x}", found[index], right[index]))
        };
        let failure = match catch_unwind(AssertUnwindSafe(|| launch(&self.context, &kernel, program))) {
            Ok(Ok(Results { output, totals })) => {
                return Ok(difference("output", &output, &right.output).or(difference(
                    "totals",
                    &totals,
                    &right.totals,
                )));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the backend panicked".into(),
        };
        self.context = self.picker.open()?;
        Ok(Some(failure))
    }

    /// Removes statements for as long as a fault remains.
    fn shrink(&mut self, mut program: Program, mut problem: String, time: Duration) -> String {
        let (start, mut next, mut shrunk) = (Instant::now(), 0, false);
        while start.elapsed() < time {
            match program.without(next).map(|smaller| (self.fault(&smaller), smaller)) {
                Some((Ok(Some(found)), smaller)) => (program, problem, shrunk) = (smaller, found, true),
                Some(_) => next += 1,
                None if shrunk => (next, shrunk) = (0, false),
                None => break,
            }
        }
        format!("{problem}\n{program}")
    }
}

/// Who gives a kernel its meaning where WGSL leaves that open.
#[derive(Clone, Copy, PartialEq)]
enum Semantics {
    Ours,
    /// Ours, but a barrier that some invocations miss is a finding.
    Checked,
    Drivers,
}

fn features(device: &Descriptor, semantics: Semantics) -> Features {
    Features {
        stray_indices: semantics != Semantics::Drivers,
        partial_returns: semantics == Semantics::Ours,
        subgroups: match semantics {
            _ if !device.features.subgroups => Subgroups::None,
            Semantics::Drivers => Subgroups::OfAnySize,
            _ => Subgroups::OfOurSize,
        },
        f16: device.features.f16,
        f64: device.f64 == Some(true),
        int64: device.features.int64,
    }
}

fn check<P: Platform>(picker: Picker<P>, semantics: Semantics, seeds: impl Iterator<Item = u64>) -> Result<(), Failed> {
    let shrinking = Duration::from_secs(variable("DEVPICK_TEST_SHRINK")?.unwrap_or(15));
    let (mut subject, mut reports) = (Subject { context: picker.open()?, picker }, Vec::new());
    for seed in seeds {
        let program = generate::generate(seed, features(subject.context.device(), semantics));
        let report = match subject.fault(&program) {
            Ok(None) => continue,
            Ok(Some(problem)) if reports.is_empty() => subject.shrink(program, problem, shrinking),
            Ok(Some(problem)) => problem,
            Err(error) => format!("the program was refused: {error}\n{program}"),
        };
        reports.push(format!("DEVPICK_TEST_SEED={seed} DEVPICK_TEST_CASES=1: {report}"));
    }
    if reports.is_empty() { Ok(()) } else { Err(reports.join("\n").into()) }
}

/// The interpreter checks every index, and fails a launch whose claims it finds false.
fn check_indexing(picker: Picker<Auto>, seeds: impl Iterator<Item = u64>) -> Result<(), Failed> {
    let (device, interpreter) = (picker.open()?, Picker::new(toy::Toy).device(toy::TOY).open()?);
    for seed in seeds {
        let case = indexing::Case::generate(seed);
        let failure = |problem: &dyn Display| {
            format!("DEVPICK_TEST_SEED={seed} DEVPICK_TEST_CASES=1: {problem}\n{}", case.source)
        };
        let right = case.run(&interpreter).map_err(|error| failure(&error))?;
        let found = case.run(&device).map_err(|error| failure(&error))?;
        if let Some(at) = found.iter().zip(&right).position(|(found, right)| found != right) {
            return Err(failure(&format!("word {at} is {:#x}, and should be {:#x}", found[at], right[at])).into());
        }
    }
    Ok(())
}

fn trials() -> Result<Vec<Trial>, String> {
    let first: u64 = variable("DEVPICK_TEST_SEED")?.unwrap_or(1);
    let cases: Option<std::num::NonZeroU64> = variable("DEVPICK_TEST_CASES")?;
    let selector: Option<Selector> = variable("DEVPICK_TEST_DEVICE")?;
    let wanted = |it: &&Descriptor| it.unusable.is_none() && selector.as_ref().is_none_or(|only| only.matches(it));
    let seeds = |default| (0..cases.map_or(default, u64::from)).map(move |n| first.wrapping_add(n));
    let mut trials = Vec::new();
    for device in Auto::new().inventory().devices().filter(wanted) {
        let (plain, count) = (|| Picker::new(Auto::new()).device(device), default_cases(device.backend));
        let picker = || if device.backend == Backend::Native { plain() } else { plain().isolate() };
        let semantics = if device.backend == Backend::Wgpu { Semantics::Drivers } else { Semantics::Ours };
        trials.push(trial(device.position, picker(), semantics, seeds(count)));
        if semantics == Semantics::Ours {
            let seeds = seeds(if device.backend == Backend::Native { NATIVE_INDEXING_CASES } else { count });
            let (name, picker) = (format!("{}::indexes_as_the_interpreter", device.position), picker());
            trials.push(Trial::test(name, move || check_indexing(picker, seeds)));
        }
    }
    match selector {
        Some(selector) if trials.is_empty() => return Err(format!("`{selector}` matches no usable device")),
        Some(_) => {}
        // A race or a partial barrier that the mock reports is a false alarm, and fails the test.
        None => trials.extend([
            trial(
                "mock",
                Picker::new(Mock::new().seed(first).allow(Check::OutOfBounds)).device("auto"),
                Semantics::Checked,
                seeds(INTERPRETED_CASES),
            ),
            trial("lowered", Picker::new(toy::Toy).device(toy::TOY), Semantics::Ours, seeds(INTERPRETED_CASES)),
        ]),
    }
    Ok(trials)
}

fn trial<P: Platform>(
    name: impl Display,
    picker: Picker<P>,
    semantics: Semantics,
    seeds: impl Iterator<Item = u64> + Send + 'static,
) -> Trial {
    Trial::test(format!("{name}::agrees_with_the_host"), move || check(picker, semantics, seeds))
}

fn main() -> ExitCode {
    devpick::init();
    match trials() {
        Ok(trials) => libtest_mimic::run(&Arguments::from_args(), trials).exit_code(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
