//! `devpick info`

use crate::options::{Options, Work};
use crate::output::{self, BOLD, paint};
use crate::table::Table;
use devpick::{Decision, Descriptor, Inventory, Result, Verdict};
use devpick_core::text::Bytes;
use serde_json::{Value, json};

pub const EXAMPLES: &str = "\
Examples:
  devpick info                             the default device
  devpick info --device opencl:1.0 --json";

pub fn execute(options: &Options) -> Result<()> {
    let (inventory, decision) = options.survey(&Work::default())?;
    let device = subject(&inventory, &decision)?;
    let mut fields = json!(device);
    if let Some(quirk) = device.quirk() {
        fields["quirk"] = json!({"reason": quirk.reason, "source": quirk.source});
    }
    if options.json {
        return output::print_json(&fields);
    }
    let (mut summary, mut properties) = (Table::default(), Table::default());
    for (name, value) in fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "properties") {
        add_field(&mut summary, name, value);
    }
    device.properties.iter().for_each(|(name, value)| properties.field(name, value));
    let heading = paint(BOLD, format_args!("As {} reports it", device.backend));
    output::print(&format!("{}\n{summary}\n{heading}\n{properties}", paint(BOLD, device)))
}

/// The chosen device, or else one that matches but cannot be used: that is when its properties matter most.
fn subject<'a>(inventory: &'a Inventory, decision: &'a Decision) -> Result<&'a Descriptor> {
    decision.device().or_else(|error| {
        let matching = decision.devices.iter().find(|assessment| assessment.verdict != Verdict::Unmatched);
        matching.and_then(|assessment| inventory.device(assessment.position)).ok_or(error)
    })
}

/// Works from the JSON form, so that the two outputs have the same fields under the same names.
fn add_field(table: &mut Table, name: &str, value: &Value) {
    match (value, value.as_u64()) {
        (Value::Object(fields), _) => {
            fields.iter().for_each(|(inner, value)| add_field(table, &format!("{name}.{inner}"), value));
        }
        (Value::Null, _) => table.field(name, "unknown"),
        (Value::String(text), _) => table.field(name, text),
        (_, Some(bytes)) if name.ends_with("_bytes") => table.field(name, format_args!("{bytes} ({})", Bytes(bytes))),
        _ => table.field(name, value),
    }
}
