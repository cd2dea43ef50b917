//! The commands, the shared flags that each takes, and what is said of a command line that breaks the rules.

use crate::options::Options;
use crate::{bench, completions, demo, doctor, exec, info, list, pick, record, run, save, translate};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};
use std::ffi::OsString;

const GUIDE: &str = "\
Examples:
  devpick                                list the devices, and mark the default
  devpick demo                           run a real kernel on it, and check the result
  devpick doctor                         test every driver and device
  devpick pick --need f64                see which device does double precision, and why
  devpick use native                     turn the GPU off; `devpick use auto` undoes it
  devpick record -o machine.json         save this machine
  devpick pick --inventory machine.json  repeat its choice anywhere

Selectors (--device, or the variable DEVPICK_DEVICE):
  gpu discrete integrated accelerator cpu software    a class
  cuda opencl wgpu native cuda:0 opencl:1.0           a backend or a position
  f64 f16 display memory>=4GiB                        a capability
  name= vendor= platform= id= pci= uuid=              a field
  4090 nvidia                                         part of a name, or a whole name or id
  `,` joins terms, `!` negates one, and `;` separates alternatives: '4090; gpu,!display; auto'

Exit codes: 0 success; 1 no device fits, a run failed, or --check found a bug; 2 a bad flag, selector or file.";

/// See, choose, test and use compute devices.
#[derive(Parser)]
#[command(name = "devpick", version, after_help = GUIDE)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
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
    /// Run a WGSL, OpenCL or CUDA kernel on raw or .npy files, or check WGSL for bugs
    #[command(after_help = run::EXAMPLES)]
    Run(run::Run),
    /// Run another program with its own variables set to the choice
    #[command(after_help = exec::EXAMPLES, override_usage = exec::USAGE)]
    Exec(exec::Exec),
    /// Print the C that a WGSL kernel becomes
    #[command(after_help = translate::EXAMPLES)]
    Translate(translate::Translate),
    /// Save a choice of device, for everything or for one application or kernel
    #[command(after_help = save::EXAMPLES)]
    Use(save::Use),
    /// Print a script that makes a shell complete devpick's commands and flags
    #[command(after_help = completions::EXAMPLES)]
    Completions(completions::Completions),
}

/// Why `command` has no use for a shared flag, if it has none.
fn objection(command: &str, flag: &Arg) -> Option<&'static str> {
    Some(match (command, flag.get_id().as_str()) {
        ("use", "device") => "give the selector alone, as in `devpick use gpu`",
        ("use", "compat") => "it saves a selector, and reads no other tool's settings",
        ("record" | "translate" | "completions", "device" | "compat" | "app") => "it chooses no device",
        ("translate" | "completions", "json") => "its output has no JSON form",
        ("bench" | "demo" | "translate" | "completions", "inventory") => "it cannot use a recorded machine",
        _ => return None,
    })
}

/// The whole grammar. Each command's help leaves out the shared flags that it refuses.
pub fn command() -> clap::Command {
    let root = Cli::command();
    let shared: Vec<_> = root.get_arguments().cloned().collect();
    root.mut_subcommands(|command| {
        let refused = shared.iter().filter(|flag| objection(command.get_name(), flag).is_some());
        let hidden: Vec<_> = refused.map(|flag| flag.clone().hide(true)).collect();
        command.args(hidden)
    })
}

/// The error is also how help and the version are asked for.
pub fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut root = command();
    let matches = root.try_get_matches_from_mut(arguments).map_err(|error| with_tip(error, arguments))?;
    let name = matches.subcommand_name().unwrap_or("list");
    for flag in root.get_arguments() {
        if let Some(reason) = objection(name, flag)
            && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        {
            let message = format!("`{name}` does not take --{}: {reason}", flag.get_id());
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
    }
    Cli::from_arg_matches(&matches)
}

/// Names the flag that a stray word most likely belongs to, as in `devpick info gpu`.
fn with_tip(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let word = match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(word))) if !word.starts_with('-') => word,
        _ => return error,
    };
    let matches = command().ignore_errors(true).try_get_matches_from(arguments).unwrap_or_default();
    let flag = match matches.subcommand_name() {
        Some("record") => "--output",
        Some("pick") if crate::kernel_options::stem_of_kernel_file(word).is_some() => "--kernel",
        Some("list" | "info" | "pick" | "doctor") if std::path::Path::new(word).is_file() => "--inventory",
        Some("list" | "info" | "pick" | "doctor" | "bench" | "demo") => "--device",
        _ => return error,
    };
    let tip = format!("did you mean `{flag} {word}`?");
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each use of devpick in a help text's examples, without the shell's syntax and the remark that follows it.
    fn examples(help: &str) -> Vec<Vec<String>> {
        let (_, examples) = help.split_once("Examples:\n").expect("every help has examples");
        let lines = examples.lines().take_while(|line| !line.is_empty());
        let words = |line: &str| {
            let code = line.trim().split("  ").next().unwrap();
            let code = code.strip_prefix("eval \"$(").map_or(code, |inner| inner.trim_end_matches(")\""));
            let words = shlex::split(code).unwrap();
            let uses = words.split(|word| matches!(word.as_str(), "|" | ">" | ">>"));
            let uses =
                uses.filter_map(|words| Some(words[words.iter().position(|word| word == "devpick")?..].to_vec()));
            let uses: Vec<_> = uses.collect();
            assert!(!uses.is_empty(), "{line}");
            uses
        };
        lines.flat_map(words).collect()
    }

    #[test]
    fn every_command_has_examples_and_each_one_parses() {
        let root = command();
        root.clone().debug_assert();
        for command in root.get_subcommands().chain([&root]) {
            let examples = examples(&command.get_after_help().unwrap().to_string());
            assert!(examples.iter().flatten().any(|word| word == command.get_name()), "{}", command.get_name());
            for words in examples {
                let parsed = parse(&words.iter().map(OsString::from).collect::<Vec<_>>());
                assert_eq!(parsed.err().map(|error| error.to_string()), None, "{words:?}");
            }
        }
    }
}
