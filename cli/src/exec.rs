//! `devpick exec`

use crate::options::{Options, Work};
use crate::output;
use clap::Args;
use devpick::{ChildEnvironment, Claim, Result, Selector};
use devpick_core::fail;
use serde_json::json;
use std::ffi::{OsStr, OsString};
use std::process::{self, Command};
use std::{collections::BTreeMap, io, path::Path};

pub const USAGE: &str = "devpick exec [OPTIONS] -- COMMAND...\n       devpick exec [OPTIONS] --print";

pub const EXAMPLES: &str = "\
Examples:
  devpick exec --device 4090 -- python fit.py
  devpick exec --need f64 -- ./solver input.json
  eval \"$(devpick exec --device cpu --print)\"

The command gets only the sound drivers that lead to the device. Its name is the default of --app.
The exit status is the command's: 127 if it is not found, and 126 if it cannot be run.";

const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

#[derive(Args)]
pub struct Exec {
    /// What the device must offer, in the terms of a selector
    #[arg(long, value_name = "TERMS")]
    need: Vec<Selector>,
    /// Take a device that no other exclusive process has, and hold it while the command runs
    #[arg(long, conflicts_with = "print")]
    exclusive: bool,
    /// Print the variables for a POSIX shell, and run nothing
    #[arg(long)]
    print: bool,
    /// The program and its arguments, which no shell sees
    #[arg(required_unless_present = "print", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn execute(self, options: &Options) -> Result<()> {
        if options.json && !self.print {
            fail!(Input, "`exec` takes --json only with --print: otherwise the output is the command's");
        }
        let mut work = Work::default();
        work.needs.conditions = self.need;
        let name = self.command.first().and_then(|program| Path::new(program).file_stem()).map(OsStr::to_string_lossy);
        let mut environment = options.child_environment(&work, name.as_deref(), self.exclusive)?;
        environment.claim.take().into_iter().for_each(Claim::keep_across_exec);
        let ChildEnvironment { decision, set, remove, notes, .. } = &environment;

        let notes: Vec<_> = decision.notes.iter().chain(notes).collect();
        let set: BTreeMap<_, _> = set.iter().map(|(name, value)| (name, value.to_string_lossy())).collect();
        if options.json {
            let device = decision.device()?;
            return output::print_json(&json!({ "device": device, "set": set, "remove": remove, "notes": notes }));
        }
        notes.into_iter().for_each(output::note);
        let Some((program, arguments)) = self.command.split_first().filter(|_| !self.print) else {
            let removals = remove.iter().map(|name| format!("unset {name}\n"));
            let settings = set.iter().map(|(name, value)| format!("export {name}={}\n", quote(value)));
            return output::print(&removals.chain(settings).collect::<String>());
        };

        let mut command = Command::new(program);
        environment.apply(command.args(arguments));
        let error = become_command(&mut command);
        output::error(format_args!("cannot run `{}`: {error}", program.to_string_lossy()));
        process::exit(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE })
    }
}

fn quote(value: &str) -> String {
    format!("'{}'", value.replace('\'', r"'\''"))
}

/// Returns only if the command cannot start.
#[cfg(unix)]
fn become_command(command: &mut Command) -> io::Error {
    let error = std::os::unix::process::CommandExt::exec(command);
    // SAFETY: no handler is installed. This undoes what `exec` prepared, so that a closed stderr cannot kill us.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    error
}

#[cfg(not(unix))]
fn become_command(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => process::exit(status.code().unwrap_or(crate::FAILURE.into())),
        Err(error) => error,
    }
}
