//! `devpick run --check`

use super::{Checks, Launched, Run, variables::Variables};
use devpick::{Descriptor, Kernel, Result};
use devpick_interpreter::{Interpreter, Memory, Report};
use std::time::Instant;

impl Run {
    /// Also gives what the kernel printed, however it ended.
    pub(super) fn interpret(
        &self,
        kernel: &Kernel,
        device: Descriptor,
        checks: &Checks,
        variables: &Variables,
    ) -> (Vec<String>, Result<Launched>) {
        let mut report = Report::default();
        let launches = || {
            let interpreter = Interpreter::checking(kernel.spec(), &device, checks)?;
            let copy = |name: &String| Ok((name.clone(), variables[name].bytes()?.into_owned()));
            let parameters = kernel.signature().parameters.iter();
            let mut results = parameters.map(|parameter| copy(&parameter.name)).collect::<Result<Vec<_>>>()?;
            let start = Instant::now();
            for _ in 0..self.repeat.get() {
                let memory = results.iter_mut().map(|(_, bytes)| Memory::Exclusive(bytes)).collect();
                interpreter.run(self.groups, memory, &mut report)?;
            }
            results.retain(|(name, _)| self.bindings.saves(name));
            Ok(Launched { device, seconds: start.elapsed().as_secs_f64() / f64::from(self.repeat.get()), results })
        };
        let outcome = launches();
        (std::mem::take(&mut report.printed), report.conclude(outcome))
    }
}

pub fn summary(checks: &Checks) -> String {
    let names: Vec<_> = checks.checks.iter().map(|check| check.as_str()).collect();
    if names.is_empty() { "nothing".into() } else { format!("{}: nothing was found", names.join(", ")) }
}
