//! `devpick use`

use crate::kernel_options::stem_of_kernel_file;
use crate::options::Options;
use crate::output;
use clap::Args;
use devpick::settings::{Scope, save_choice};
use devpick::{Choice, Error, ErrorKind, Position, Result, Selector};
use devpick_core::fail;
use serde_json::json;
use std::io::{self, IsTerminal};

pub const EXAMPLES: &str = "\
Examples:
  devpick use                        choose from a menu
  devpick use native                 turn the GPU off for every program
  devpick use '4090; auto' --app fit
  devpick use cpu --kernel cylinder
  devpick use auto --app fit         undo";

#[derive(Args)]
pub struct Use {
    /// The devices to use; `auto` removes the setting [default: a menu]
    selector: Option<Selector>,
    /// Only for the kernel of this name
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

impl Use {
    pub fn execute(self, options: &Options) -> Result<()> {
        let selector = match self.selector {
            Some(selector) => checked(selector, options)?,
            None if io::stdin().is_terminal() => ask(options.choices(options.inventory()?)?)?,
            None => fail!(Input, "`use` needs a selector, such as `gpu` or `native`, unless it is run on a terminal"),
        };
        let kernel = self.kernel.as_deref().map(|kernel| stem_of_kernel_file(kernel).unwrap_or(kernel));
        let path = save_choice(&Scope::new(options.app.as_deref(), kernel), &selector)?;
        if options.json {
            return output::print_json(
                &json!({ "file": path.to_string_lossy(), "selector": selector, "app": options.app, "kernel": kernel }),
            );
        }
        let scope: String = [("kernel", kernel), ("application", options.app.as_deref())]
            .into_iter()
            .filter_map(|(kind, name)| Some(format!(" for {kind} `{}`", name?)))
            .collect();
        let change = if selector.is_auto() {
            format!("removed the choice{scope} from")
        } else {
            format!("saved `{selector}`{scope} in")
        };
        output::print(&format!("{}\n", output::paint(output::PLAIN, format!("{change} {}", path.display()))))
    }
}

/// Swaps a position, which a reboot can change, for the device's id, and warns of a selector that matches nothing.
fn checked(selector: Selector, options: &Options) -> Result<Selector> {
    if selector.is_auto() || selector.is_native_only() {
        return Ok(selector);
    }
    let inventory = options.inventory()?;
    if let Some(device) = selector.to_string().parse::<Position>().ok().and_then(|position| inventory.device(position))
    {
        return Ok(device.into());
    }
    if !inventory.devices().any(|device| selector.matches(device)) {
        output::note(format!(
            "no device here matches `{selector}`, so programs will stop with an error; `{selector}; auto` would fall back"
        ));
    }
    Ok(selector)
}

fn ask(mut choices: Vec<Choice>) -> Result<Selector> {
    choices.retain(|choice| choice.obstacle.is_none());
    for (number, choice) in (1..).zip(&choices) {
        output::prompt(format!("{} {number}  {}\n", if choice.is_current { '*' } else { ' ' }, choice.label));
    }
    loop {
        output::prompt(format!("Use which? [1-{}, or nothing to cancel] ", choices.len()));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).map_err(|error| Error::new(ErrorKind::Input, error))?;
        if answer.trim().is_empty() {
            fail!(Input, "nothing was chosen, so nothing was saved");
        }
        if let Some(choice) = answer.trim().parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?))
        {
            return Ok(choice.selector.clone());
        }
    }
}
