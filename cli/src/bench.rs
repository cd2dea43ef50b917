//! `devpick bench`

use crate::options::{LOOKING, Options, Work};
use crate::output::{self, BOLD, DIM, GOOD, PLAIN};
use crate::progress::{Progress, during};
use crate::table::{Table, cell};
use devpick::{Auto, Descriptor, Platform, Rating, Result, Selector};
use devpick_core::fail;
use serde_json::json;

pub const EXAMPLES: &str = "\
Examples:
  devpick bench                 measure every device, and remember the results
  devpick bench --device gpu
  devpick bench --json";

const BAR_WIDTH: f64 = 30.0;

#[derive(Clone, Copy)]
enum Unit {
    Seconds,
    /// Thousands of millions of these in a second.
    Giga(&'static str),
}

type Figure = (&'static str, Unit, fn(&Rating) -> Option<f64>);

const FIGURES: [Figure; 9] = [
    ("open", Unit::Seconds, |rating| Some(rating.open_seconds)),
    ("compile", Unit::Seconds, |rating| Some(rating.compile_seconds)),
    ("launch", Unit::Seconds, |rating| Some(rating.launch_seconds)),
    ("round trip", Unit::Seconds, |rating| Some(rating.round_trip_seconds)),
    ("upload", Unit::Giga("B"), |rating| Some(rating.upload_rate)),
    ("download", Unit::Giga("B"), |rating| Some(rating.download_rate)),
    ("memory", Unit::Giga("B"), |rating| Some(rating.memory_rate)),
    ("f32", Unit::Giga("FLOP"), |rating| Some(rating.f32_rate)),
    ("f64", Unit::Giga("FLOP"), |rating| rating.f64_rate),
];

type Outcome = (Descriptor, Result<Rating>);

pub fn execute(options: &Options) -> Result<()> {
    let outcomes = measure(options)?;
    if options.json {
        let entry = |(device, rating): &Outcome| {
            let error = rating.as_ref().err().map(ToString::to_string);
            json!({"device": device, "rating": device.measured, "error": error})
        };
        output::print_json(&json!({"devices": outcomes.iter().map(entry).collect::<Vec<_>>()}))?;
    } else {
        output::print(&comparison(&outcomes))?;
    }
    let failed = outcomes.iter().filter_map(|(device, rating)| Some((device, rating.as_ref().err()?)));
    failed.clone().for_each(|(device, error)| output::note(format_args!("{}: {error}", device.position)));
    match failed.count() {
        0 => Ok(()),
        count => fail!(Driver, "{count} of {} devices could not be measured", outcomes.len()),
    }
}

fn measure(options: &Options) -> Result<Vec<Outcome>> {
    let platform = Auto::new();
    let is_native_only = options.device.as_ref().is_some_and(Selector::is_native_only);
    let inventory = if is_native_only {
        platform.list(&[devpick::Backend::Native])
    } else {
        during(LOOKING, || platform.inventory())
    };
    let is_wanted = |device: &&Descriptor| options.device.as_ref().is_none_or(|wanted| wanted.matches(device));
    let devices: Vec<_> = inventory.devices().filter(|device| device.unusable.is_none()).filter(is_wanted).collect();
    if devices.is_empty() {
        options.picker(platform, &Work::default()).decide()?.device()?;
        fail!(NoDevice, "there is no usable device to measure");
    }
    let progress = Progress::bar(devices.len(), "Measuring");
    let rate = |device: &Descriptor| {
        let rating = devpick::health::rate(&platform, device, |step| {
            progress.say(&format!("Measuring {}: {step}", device.position))
        });
        progress.finish_part();
        let mut device = device.clone();
        device.measured = rating.as_ref().ok().copied();
        (device, rating)
    };
    Ok(devices.into_iter().map(rate).collect())
}

fn comparison(outcomes: &[Outcome]) -> String {
    let rated: Vec<_> = outcomes.iter().filter_map(|(device, _)| Some((device, device.measured?))).collect();
    if rated.is_empty() {
        return String::new();
    }
    let (mut legend, mut table) = (Table::with_header(&["POSITION", "DEVICE"]), Table::default());
    rated.iter().for_each(|(device, _)| legend.row([cell(PLAIN, device.position), cell(PLAIN, device.label())]));
    for (name, unit, read) in FIGURES {
        let values: Vec<_> =
            rated.iter().filter_map(|(device, rating)| Some((device.position, read(rating)?))).collect();
        let best = values.iter().map(|&(_, value)| unit.speed(value)).fold(0.0, f64::max);
        for (index, (position, value)) in values.into_iter().enumerate() {
            let share = unit.speed(value) / best;
            table.row([
                cell(BOLD, if index == 0 { name } else { "" }),
                cell(PLAIN, position),
                cell(PLAIN, unit.show(value)),
                cell(if share < 1.0 { DIM } else { GOOD }, bar(share)),
            ]);
        }
    }
    format!("{legend}\n{table}\nA longer bar is faster.\n")
}

impl Unit {
    fn speed(self, value: f64) -> f64 {
        match self {
            Self::Seconds => value.recip(),
            Self::Giga(_) => value,
        }
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds => output::duration(value),
            Self::Giga(unit) => format!("{:.1} G{unit}/s", value / 1e9),
        }
    }
}

fn bar(share: f64) -> String {
    match (share * BAR_WIDTH).round() as usize {
        0 => "▏".into(),
        cells => "█".repeat(cells),
    }
}
