//! Runs the trials, and tells what became of them: line by line, as a table, and as JUnit XML.

use crate::check::{Outcome, Stop};
use devpick_core::text::one_line;
use libtest_mimic::{Arguments, Completion, Conclusion, FormatSetting, Trial};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

struct Cell {
    column: String,
    test: &'static str,
    /// Stays empty if the trial is filtered out.
    result: OnceLock<(Outcome, Duration)>,
}

type Runner = Box<dyn FnOnce() -> Outcome + Send>;

#[derive(Default)]
pub struct Report {
    cells: Vec<Arc<Cell>>,
    runners: Vec<Runner>,
    legend: Vec<(String, String)>,
}

impl Report {
    pub fn describe(&mut self, column: &str, device: &str) {
        self.legend.push((column.into(), one_line(device)));
    }

    pub fn has_devices(&self) -> bool {
        !self.legend.is_empty()
    }

    pub fn add(&mut self, column: &str, test: &'static str, run: impl FnOnce() -> Outcome + Send + 'static) {
        self.cells.push(Arc::new(Cell { column: column.into(), test, result: OnceLock::new() }));
        self.runners.push(Box::new(run));
    }

    pub fn run(&mut self, mut arguments: Arguments) -> std::io::Result<Conclusion> {
        let plain = !arguments.list
            && !arguments.quiet
            && arguments.logfile.is_none()
            && matches!(arguments.format, None | Some(FormatSetting::Pretty));
        // One at a time by default, so that a driver's crash or complaint belongs to the trial after the last line.
        arguments.test_threads.get_or_insert(1);
        let pairs = self.cells.iter().zip(self.runners.drain(..));
        let trials = pairs.map(|(cell, runner)| trial(Arc::clone(cell), runner, plain)).collect();
        if !plain {
            return Ok(libtest_mimic::run(&arguments, trials));
        }
        // The harness has no hook before its closing line, so its output is held back to put the table there.
        let log = tempfile::NamedTempFile::new()?;
        arguments.logfile = Some(log.path().to_string_lossy().into_owned());
        let conclusion = libtest_mimic::run(&arguments, trials);
        let log = std::fs::read_to_string(log.path())?;
        let (body, closing) = log.split_at(log.rfind("test result:").unwrap_or(log.len()));
        let failures = body.find("\nfailures:").map_or("\n", |start| &body[start..]);
        print!("{failures}{}\n{closing}", self.table());
        Ok(conclusion)
    }

    fn results(&self) -> impl Iterator<Item = (&Cell, &Outcome, Duration)> {
        self.cells.iter().filter_map(|cell| cell.result.get().map(|(outcome, time)| (&**cell, outcome, *time)))
    }

    fn table(&self) -> String {
        let columns = distinct(self.results().map(|(cell, ..)| cell.column.as_str()));
        let tests = distinct(self.results().map(|(cell, ..)| cell.test));
        let width = tests.iter().map(|test| test.len()).max().unwrap_or(0);
        let row = |head: &str, cells: &[&str]| {
            let cells: String = cells.iter().map(|cell| format!("  {cell:11}")).collect();
            format!("{head:width$}{cells}").trim_end().to_owned() + "\n"
        };
        let mut text = row("", &columns);
        for test in tests {
            let mark = |&column: &&str| {
                let found = self.results().find(|(cell, ..)| cell.test == test && cell.column == column);
                found.map_or("-", |(_, outcome, _)| word(outcome))
            };
            text += &row(test, &columns.iter().map(mark).collect::<Vec<_>>());
        }
        text += "\n";
        for (column, device) in self.legend.iter().filter(|(column, _)| columns.contains(&column.as_str())) {
            text += &format!("{column:11}  {device}\n");
        }
        text
    }

    pub fn junit(&self) -> Result<String, quick_junit::SerializeError> {
        let mut report = quick_junit::Report::new("conformance");
        for column in distinct(self.results().map(|(cell, ..)| cell.column.as_str())) {
            let device = self.legend.iter().find(|(name, _)| name == column);
            let name = device.map_or(column.into(), |(_, device)| format!("{column} {device}"));
            let mut suite = TestSuite::new(&name);
            for (cell, outcome, time) in self.results().filter(|(cell, ..)| cell.column == column) {
                let mut case = TestCase::new(cell.test, junit_status(outcome));
                case.set_classname(&name).set_time(time);
                suite.add_test_case(case);
            }
            report.add_test_suite(suite);
        }
        report.to_string()
    }
}

fn junit_status(outcome: &Outcome) -> TestCaseStatus {
    let (mut status, why) = match outcome {
        Ok(()) => return TestCaseStatus::success(),
        Err(Stop::Skip(why)) => (TestCaseStatus::skipped(), why),
        Err(Stop::Fail(why)) => (TestCaseStatus::non_success(NonSuccessKind::Failure), why),
    };
    status.set_message(why.lines().next().unwrap_or_default()).set_description(why);
    status
}

fn trial(cell: Arc<Cell>, runner: Runner, announce: bool) -> Trial {
    let name = format!("{}::{}", cell.column, cell.test);
    Trial::ignorable_test(name.clone(), move || {
        let start = Instant::now();
        let outcome = catch_unwind(AssertUnwindSafe(runner)).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Stop::Fail(format!("panicked: {}", message.unwrap_or("no message"))))
        });
        let (outcome, _) = cell.result.get_or_init(|| (outcome, start.elapsed()));
        match outcome {
            Err(Stop::Skip(reason)) if announce => println!("test {name} ... ignored, {}", one_line(reason)),
            _ if announce => println!("test {name} ... {}", word(outcome)),
            _ => {}
        }
        match outcome {
            Ok(()) => Ok(Completion::Completed),
            Err(Stop::Skip(reason)) => Ok(Completion::ignored_with(one_line(reason))),
            Err(Stop::Fail(why)) => Err(why.into()),
        }
    })
}

fn word(outcome: &Outcome) -> &'static str {
    match outcome {
        Ok(()) => "ok",
        Err(Stop::Skip(_)) => "ignored",
        Err(Stop::Fail(_)) => "FAILED",
    }
}

fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|&item| seen.insert(item)).collect()
}
