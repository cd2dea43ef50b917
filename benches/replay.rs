//! Times choosing on a very large machine. `cargo bench --bench replay`

use devpick::{Backend, Inventory, Mock, Picker, Position, Result, Selector, mock::gallery, settings::Settings};
use std::{hint::black_box, time::Instant};

const ROUNDS: usize = 11;

/// The gallery's devices over and over, with clocks out of order and two routes to each PCI address.
fn machine(count: u32) -> Inventory {
    let machines = gallery::all();
    let models = machines.iter().flat_map(|machine| machine.inventory.devices());
    let devices =
        models.filter(|model| model.backend == Backend::OpenCl).cycle().zip(0..count).map(|(model, index)| {
            let mut device = model.clone();
            device.id.clear();
            device.position = Position::new(Backend::OpenCl, index % 2, index / 2);
            device.clock_mhz = Some(1000 + index * 7919 % 1000);
            (device.pci, device.uuid) = (format!("{:04x}:01:00.0", index / 2).parse().ok(), None);
            device
        });
    devices.collect()
}

fn report<T>(name: &str, target_ms: u32, mut work: impl FnMut() -> Result<T>) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        black_box(work()?);
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name:48} {:8.1} ms (target {target_ms} ms)", times[ROUNDS / 2].as_secs_f64() * 1e3);
    Ok(())
}

fn main() -> Result<()> {
    let large = machine(10_000);
    for selector in ["auto", "4090; nvidia,f64,!display"] {
        let mut request = devpick_core::Request::default();
        request.preference = devpick::Preference::new(selector.parse::<Selector>()?, devpick::Origin::Program);
        let name = format!("select, 10,000 devices, {selector}");
        report(&name, 50, || Ok(devpick_core::select(&large, &request)))?;
    }
    let picker = Picker::new(Mock::replay(large)).settings(Settings::default());
    report("Picker::decide, with its copy of the inventory", 50, || picker.decide())?;
    let json = machine(1000).to_json();
    report("read 1,000 devices, JSON", 1000, || devpick::files::read_inventory(json.as_bytes()))
}
