//! `devpick list`

use crate::options::{Options, Work};
use crate::output::{self, DIM, GOOD, PLAIN, WARNING, paint};
use crate::table::{Table, cell};
use devpick::{Decision, Inventory, Origin, Result};
use devpick_core::text::Bytes;

pub const EXAMPLES: &str = "\
Examples:
  devpick list
  devpick list --device 'gpu,!display'     mark the device that this selector chooses
  devpick list --inventory machine.json";

pub fn execute(options: &Options) -> Result<()> {
    let (inventory, decision) = options.survey(&Work::default())?;
    output::print(&if options.json { inventory.to_json() } else { describe(&inventory, &decision) })?;
    match decision.device() {
        Err(unmatched) if options.device.as_ref().is_some_and(|selector| !selector.is_auto()) => return Err(unmatched),
        // A stale setting must not break the command that helps to mend it.
        Err(_) if decision.preference.origin != Origin::Unset => output::note(decision.summary()),
        _ => {}
    }
    Ok(())
}

fn describe(inventory: &Inventory, decision: &Decision) -> String {
    let mut text = match (inventory.devices().next(), &decision.chosen) {
        (None, _) => "No compute device was found.\n".into(),
        (_, None) => format!("{}\nNo device is the default: `devpick pick` says why.\n", table(inventory, decision)),
        (_, Some(_)) => {
            let legend = paint(PLAIN, format_args!("chosen by {}; `devpick pick` says why", decision.preference));
            format!("{}\n{} {legend}\n", table(inventory, decision), paint(GOOD, "*"))
        }
    };
    for device in inventory.devices() {
        if let Some(reason) = &device.unusable {
            text += &format!("\n{} {}\n", paint(WARNING, device), paint(PLAIN, reason));
        }
    }
    for platform in inventory.platforms().iter().filter(|platform| platform.devices.is_empty()) {
        let name = paint(PLAIN, &platform.name);
        text += &format!("\n{}: the platform {name} has no devices\n", paint(WARNING, platform.backend));
    }
    text + &output::problems(inventory.problems())
}

fn table(inventory: &Inventory, decision: &Decision) -> Table {
    let mut table = Table::with_header(&["", "POSITION", "NAME", "CLASS", "MEMORY", "F64", "PLATFORM", "ID"]);
    for (route, device) in inventory.hardware().into_iter().flat_map(|routes| routes.into_iter().enumerate()) {
        let is_default = decision.chosen.as_ref().is_some_and(|chosen| chosen.position == device.position);
        let (mark, style) = if is_default { ("*", GOOD) } else { ("", PLAIN) };
        // A further route to the card above. Its name stays, because drivers disagree on names and each is a selector.
        let branch = if route == 0 { "" } else { "└ " };
        table.row([
            cell(style, mark),
            cell(style, format_args!("{branch}{}", device.position)),
            cell(style, device.label()),
            cell(PLAIN, device.class),
            cell(PLAIN, device.global_memory_bytes.map_or("?".into(), |bytes| Bytes(bytes).to_string())),
            cell(PLAIN, device.f64.map_or("?", |has| if has { "yes" } else { "no" })),
            cell(PLAIN, &device.platform),
            cell(DIM, &device.id),
        ]);
    }
    table
}
