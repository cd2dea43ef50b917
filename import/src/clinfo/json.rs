//! `clinfo --json`.

use super::{Dump, Platform, Record, query};
use crate::json::Json;
use devpick_core::{Inventory, Result};
use serde_json::Value;

/// `None` if the document is some other program's.
pub fn from_json(json: &Json) -> Result<Option<Inventory>> {
    let root = json.value()?;
    let Some(platforms) = root["platforms"].as_array() else { return Ok(None) };
    let platforms = platforms.iter().enumerate().map(|(index, platform)| {
        // `clinfo -l --json` nests the devices in their platform.
        let online = root["devices"][index]["online"].as_array().or(platform["online"].as_array());
        let devices: Vec<_> = (0..).zip(online.into_iter().flatten().map(record)).collect();
        let is_listed = online.is_some() || !json.cut_off;
        Platform { record: record(platform), declared_devices: is_listed.then_some(devices.len() as u64), devices }
    });
    let dump = Dump { platforms: platforms.collect(), cut_off: json.cut_off, ..Dump::default() };
    let is_clinfo = dump.platforms.iter().all(|platform| !platform.record.is_empty());
    is_clinfo.then(|| dump.into_inventory()).transpose()
}

fn record(object: &Value) -> Record {
    let members = object.as_object().into_iter().flatten();
    members.filter_map(|(name, value)| Some((query(name)?.name, text(value)?))).collect()
}

/// The value as `--raw` prints it.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().into()),
        Value::Array(items) => Some(items.iter().filter_map(text).collect::<Vec<_>>().join(" ")),
        // The names, not the `raw` number, which may have undefined bits that no other format shows.
        Value::Object(members) => text(members.values().find(|member| !member.is_number())?),
        // Some tools write every number with a point, which a float's own `Display` leaves out.
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
    }
}
