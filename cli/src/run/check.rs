//! `devpick run --check`

use super::{Checks, Launched, Run, variables::Variables, work};
use crate::output::{self, PLAIN, paint};
use crate::{options::Options, progress::during};
use devpick::{Descriptor, Error, ErrorKind, Kernel, Result};
use devpick_interpreter::{Interpreter, Memory, Report};
use serde_json::{Value, json};
use std::time::Instant;

impl Run {
    pub(super) fn check(&self, options: &Options, checks: &Checks) -> Result<()> {
        let (kernel, variables) = match self.load() {
            // A kernel that is refused for its barrier has been found out too.
            Err(error) if error.findings().iter().any(|finding| checks.checks.contains(&finding.kind)) => {
                let error = Error::new(ErrorKind::Check, &error).with_findings(error.findings().into());
                return fail_with(options, error, json!({"device": null, "printed": []}));
            }
            loaded => loaded?,
        };
        kernel.spec().wgsl().map_err(|error| error.about("--check interprets only WGSL"))?;
        let (device, mut report) = (options.device_to_play(&work(&kernel, &variables))?, Report::default());
        let outcome = during("Checking", || self.interpret(&kernel, &device, checks, &variables, &mut report));
        if !options.json {
            output::print(&report.printed.iter().map(|line| paint(PLAIN, line) + "\n").collect::<String>())?;
        }
        let json = json!({"device": device, "printed": report.printed, "findings": [], "error": null});
        match report.conclude(outcome) {
            Ok(launched) => self.finish(options, variables, launched, ("checked", summary(checks)), json),
            Err(error) => fail_with(options, error, json),
        }
    }

    fn interpret(
        &self,
        kernel: &Kernel,
        device: &Descriptor,
        checks: &Checks,
        variables: &Variables,
        report: &mut Report,
    ) -> Result<Launched> {
        let interpreter = Interpreter::checking(kernel.spec(), device, checks)?;
        let copy = |name: &String| Ok((name.clone(), variables[name].bytes()?.into_owned()));
        let parameters = kernel.signature().parameters.iter();
        let mut results = parameters.map(|parameter| copy(&parameter.name)).collect::<Result<Vec<_>>>()?;
        let start = Instant::now();
        for _ in 0..self.repeat.get() {
            let memory = results.iter_mut().map(|(_, bytes)| Memory::Exclusive(bytes)).collect();
            interpreter.run(self.groups(kernel), memory, report)?;
        }
        let seconds = start.elapsed().as_secs_f64() / f64::from(self.repeat.get());
        results.retain(|(name, _)| self.bindings.saves(name));
        Ok(Launched { device: device.clone(), seconds, results })
    }
}

/// A script is first given the findings, beside what `json` has.
pub fn fail_with(options: &Options, error: Error, mut json: Value) -> Result<()> {
    if options.json {
        json["findings"] = json!(error.findings());
        json["error"] = json!(error.to_string());
        output::print_json(&json)?;
    }
    Err(error)
}

fn summary(checks: &Checks) -> String {
    let names: Vec<_> = checks.checks.iter().map(|check| check.as_str()).collect();
    if names.is_empty() { "nothing".into() } else { format!("{}: nothing was found", names.join(", ")) }
}
