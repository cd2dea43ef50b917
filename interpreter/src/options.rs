//! What is checked, and how a launch is run.

use devpick_core::{Error, Result, fail, kernel::Check, text::parse_count};
use std::{collections::BTreeSet, str::FromStr};

/// Has a program's launches checked on a real device.
const VARIABLE: &str = "DEVPICK_CHECK";
const DEFAULT_STEP_BUDGET: u64 = 1_000_000_000;

/// As text, it is the changes to the default: `nan,no-race,seed=3,steps=1e10`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The checks that are on: by default, all but [`Check::Nan`].
    pub checks: BTreeSet<Check>,
    /// Shuffles workgroups and invocations. Without one, they run in the order of their ids.
    pub seed: Option<u64>,
    /// The most steps that one workgroup may take. A step is one scalar operation by one invocation.
    pub step_budget: u64,
}

impl Options {
    /// What `DEVPICK_CHECK` asks for: `None` if it is unset, empty or off.
    pub fn from_environment() -> Result<Option<Self>> {
        let value = std::env::var_os(VARIABLE).unwrap_or_default();
        match value.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "" | "0" | "off" | "false" | "no" => Ok(None),
            text => text.parse().map(Some).map_err(|error: Error| error.about(VARIABLE)),
        }
    }

    fn apply(&mut self, word: &str) -> Option<()> {
        match word.split_once('=').map(|(name, value)| (name.trim(), parse_count(value))) {
            Some(("seed", seed)) => self.seed = Some(seed?),
            Some(("steps", steps)) => self.step_budget = steps.filter(|&steps| steps > 0)?,
            _ if matches!(word, "" | "1" | "on" | "true" | "yes") => {}
            _ => match word.replace('_', "-").strip_prefix("no-") {
                Some(name) => _ = self.checks.remove(&name.parse().ok()?),
                None => _ = self.checks.insert(word.replace('_', "-").parse().ok()?),
            },
        }
        Some(())
    }
}

impl Default for Options {
    fn default() -> Self {
        let checks = Check::ALL.iter().copied().filter(|&check| check != Check::Nan).collect();
        Self { checks, seed: None, step_budget: DEFAULT_STEP_BUDGET }
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut options = Self::default();
        for word in text.to_ascii_lowercase().split(',').map(str::trim) {
            if options.apply(word).is_none() {
                let checks = Check::ALL.iter().map(|check| check.as_str()).collect::<Vec<_>>().join(", ");
                fail!(Input, "`{word}` is not `1`, `seed=N`, `steps=N`, or a check with or without `no-`: {checks}");
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_change_the_default() {
        assert_eq!("1".parse(), Ok(Options::default()));
        let checks = [Check::Barrier, Check::Assertion, Check::Nan].into();
        let expected = Options { checks, seed: Some(0), step_budget: 2000 };
        assert_eq!(" NaN, no-race,no_out_of_bounds , seed = 0,steps=2e3,".parse(), Ok(expected));
    }

    #[test]
    fn a_wrong_word_is_named() {
        for word in ["races", "no-", "seed=", "seed=-1", "steps=0", "2", "nan=1"] {
            let error = format!("nan,{word}").parse::<Options>().unwrap_err();
            assert!(error.to_string().starts_with(&format!("`{word}` is not")), "{error}");
        }
    }
}
