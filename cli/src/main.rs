//! The `devpick` command: its grammar, and the exit code of each kind of failure.

mod bench;
mod demo;
mod doctor;
mod exec;
mod info;
mod kernel_options;
mod list;
mod options;
mod output;
mod pick;
mod record;
mod run;
mod save;
mod table;
mod translate;
mod workload_options;

use clap::{Parser, Subcommand};
use devpick::{ErrorKind, Result};
use options::{Flag, Options};
use std::process::ExitCode;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;

const GUIDE: &str = "\
Examples:
  devpick                               list the devices, and mark the default
  devpick demo                          run a real kernel on it, and check the result
  devpick doctor                        test every driver and device
  devpick pick --need f64               see which device does double precision, and why
  devpick use native                    turn the GPU off; `devpick use auto` undoes it
  devpick record -o machine.json        save this machine
  devpick pick --inventory machine.json repeat its choice anywhere

Selectors (--device, or the variable DEVPICK_DEVICE):
  gpu discrete integrated accelerator cpu software    a class
  opencl wgpu native opencl:1.0                       a backend or a position
  f64 f16 display memory>=4GiB                        a capability
  name= vendor= platform= id= pci= uuid=              a field
  4090 nvidia                                         part of a name, or a whole name or id
  `,` joins terms, `!` negates one, and `;` separates alternatives: '4090; gpu,!display; auto'

Exit codes: 0 success; 1 no device fits, or a run failed; 2 a bad flag, selector or file.";

/// See, choose, test and use compute devices.
#[derive(Parser)]
#[command(name = "devpick", version, after_help = GUIDE)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// List every device, and mark the default (the default command)
    #[command(after_help = list::EXAMPLES)]
    List,
    /// Show every property of a device
    #[command(after_help = info::EXAMPLES)]
    Info,
    /// Choose a device, and say why each other one lost
    #[command(after_help = pick::EXAMPLES)]
    Pick(pick::Pick),
    /// Save this machine's inventory, to replay it elsewhere
    #[command(after_help = record::EXAMPLES)]
    Record(record::Record),
    /// Test every driver and device, and say how to mend what is wrong
    #[command(after_help = doctor::EXAMPLES)]
    Doctor(doctor::Doctor),
    /// Measure and compare the devices, and remember their speeds
    #[command(after_help = bench::EXAMPLES)]
    Bench,
    /// Compute a scattering curve on the best device, check it and time it
    #[command(after_help = demo::EXAMPLES)]
    Demo(demo::Demo),
    /// Run a WGSL kernel on raw or .npy files
    #[command(after_help = run::EXAMPLES)]
    Run(run::Run),
    /// Run another program with its own variables set to the choice
    #[command(after_help = exec::EXAMPLES)]
    Exec(exec::Exec),
    /// Print the C that a WGSL kernel becomes
    #[command(after_help = translate::EXAMPLES)]
    Translate(translate::Translate),
    /// Save a choice of device, for everything or for one application or kernel
    #[command(after_help = save::EXAMPLES)]
    Use(save::Use),
}

impl Command {
    /// The command's name, and the shared flags that make sense for it.
    fn grammar(&self) -> (&'static str, &'static [Flag]) {
        use Flag::{App, Device, Inventory, Json};
        match self {
            Self::List => ("list", &[Device, Json, Inventory]),
            Self::Info => ("info", &[Device, Json, Inventory]),
            Self::Pick(_) => ("pick", &[Device, Json, Inventory]),
            Self::Record(_) => ("record", &[Json, Inventory]),
            Self::Doctor(_) => ("doctor", &[Device, Json, Inventory]),
            Self::Bench => ("bench", &[Device, Json]),
            Self::Demo(_) => ("demo", &[Device, Json]),
            Self::Run(_) => ("run", &[Device, Json]),
            Self::Exec(_) => ("exec", &[Device, Json, Inventory]),
            Self::Translate(_) => ("translate", &[]),
            Self::Use(_) => ("use", &[App, Json, Inventory]),
        }
    }

    fn execute(self, options: &Options) -> Result<()> {
        let (name, flags) = self.grammar();
        options.allow_only(name, flags)?;
        match self {
            Self::List => list::execute(options),
            Self::Info => info::execute(options),
            Self::Pick(pick) => pick.execute(options),
            Self::Record(record) => record.execute(options),
            Self::Doctor(doctor) => doctor.execute(options),
            Self::Bench => bench::execute(options),
            Self::Demo(demo) => demo.execute(options),
            Self::Run(run) => run.execute(options),
            Self::Exec(exec) => exec.execute(options),
            Self::Translate(translate) => translate.execute(),
            Self::Use(choice) => choice.execute(options),
        }
    }
}

fn main() -> ExitCode {
    devpick::init();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(misuse) => {
            // clap would echo the offending argument raw.
            output::error(misuse.to_string().trim_start_matches("error: ").trim_end());
            return BAD_INPUT.into();
        }
    };
    let Err(error) = cli.command.unwrap_or(Command::List).execute(&cli.options) else { return ExitCode::SUCCESS };
    output::error(&error);
    match error.kind() {
        ErrorKind::Input | ErrorKind::Kernel | ErrorKind::Argument => BAD_INPUT.into(),
        _ => FAILURE.into(),
    }
}
