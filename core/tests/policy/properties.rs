//! What holds for every machine and every request.

use crate::machines::{asking, choice};
use devpick_core::{Backend, Class, Descriptor, Inventory, Position, Request, Selector, Verdict, select};
use proptest::{collection::vec, option, prelude::*, sample};

const NAMES: &[&str] = &["RTX 3060", "RTX 3060 Ti", "gfx906", "Xeon"];
const PLATFORMS: &[&str] = &["NVIDIA CUDA", "Portable Computing Language", "AMD Accelerated Parallel Processing"];
/// None is a position, which is meant to depend on the order.
const TERMS: &[&str] =
    &["auto", "gpu", "cpu", "software", "opencl", "wgpu", "f64", "display", "memory>=2GiB", "rtx", "RTX 3060", "xeon"];

prop_compose! {
    /// Drawn from few values, so that ties are common.
    fn device()(
        backend in sample::select(Backend::ALL), class in sample::select(Class::ALL),
        name in sample::select(NAMES), platform in sample::select(PLATFORMS),
        units in option::of(1..3u32), memory in option::of(1..4u64), invocations in option::of(1..4u64),
        f64: Option<bool>, display: Option<bool>, f16: bool, broken in prop::bool::weighted(0.1),
    ) -> Descriptor {
        let mut device = Descriptor::new(Position::new(backend, 0, 0), name, class);
        (device.platform, device.compute_units, device.f64, device.display) = (platform.into(), units, f64, display);
        device.global_memory_bytes = memory.map(|gibibytes| gibibytes << 30);
        device.limits.workgroup_invocations = invocations.map(|count| count * 256);
        device.features.f16 = f16;
        device.unusable = broken.then(|| "has no compiler".into());
        device
    }
}

/// Devices that a bus address tells apart.
fn devices() -> impl Strategy<Value = Vec<Descriptor>> {
    vec(device(), 0..7).prop_map(|mut devices| {
        for (bus, device) in (1..).zip(&mut devices) {
            device.pci = format!("{bus:02x}:00.0").parse().ok();
        }
        devices
    })
}

fn selector_of(term: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let term = (prop::bool::weighted(0.2), term).prop_map(|(not, term)| if not { format!("!{term}") } else { term });
    vec(vec(term, 1..3).prop_map(|terms| terms.join(",")), 1..4).prop_map(|alternatives| alternatives.join("; "))
}

prop_compose! {
    fn request()(
        selector in prop_oneof![Just(String::new()), selector_of(sample::select(TERMS).prop_map(String::from))],
        f64 in prop::bool::weighted(0.3), f16 in prop::bool::weighted(0.2), memory in 0..3u64, invocations in 0..3u64,
        scored: bool,
    ) -> Request {
        let mut request = asking(&selector);
        (request.needs.f64, request.needs.features.f16) = (f64, f16);
        (request.needs.memory_bytes, request.needs.workgroup_invocations) = (memory << 30, invocations * 256);
        if scored {
            request.rank_by(|device| device.compute_units.map_or(f64::NAN, |units| -f64::from(units)));
        }
        request
    }
}

/// The machine whose drivers list the devices in this order.
fn enumerate(devices: &[Descriptor]) -> Inventory {
    let place = |(mut device, index): (Descriptor, u32)| {
        device.position.device = index;
        device
    };
    devices.iter().cloned().zip(0..).map(place).collect()
}

fn ranked_ids(devices: &[Descriptor], request: &Request) -> Vec<String> {
    let machine = enumerate(devices);
    select(&machine, request).ranking.iter().map(|&position| machine.device(position).unwrap().id.clone()).collect()
}

proptest! {
    #[test]
    fn the_order_of_enumeration_never_matters(
        (devices, shuffled) in devices().prop_flat_map(|devices| (Just(devices.clone()), Just(devices).prop_shuffle())),
        request in request(),
    ) {
        prop_assert_eq!(ranked_ids(&devices, &request), ranked_ids(&shuffled, &request));
    }

    #[test]
    fn the_choice_meets_every_need(devices in devices(), request in request()) {
        let (decision, needs) = (select(&enumerate(&devices), &request), &request.needs);
        let fits = |device: &Descriptor| {
            device.unusable.is_none()
                && (!needs.f64 || device.f64 == Some(true))
                && (!needs.features.f16 || device.features.f16)
                && device.global_memory_bytes.is_none_or(|bytes| bytes >= needs.memory_bytes)
                && device.limits.workgroup_invocations.is_none_or(|count| count >= needs.workgroup_invocations)
        };
        prop_assert!(decision.chosen.iter().all(fits));
        if request.preference.selector.is_auto() {
            let any_fits = devices.iter().any(|device| fits(device) && device.class != Class::Software);
            prop_assert_eq!(decision.chosen.is_some(), any_fits);
        }
        let winners = decision.devices.iter().filter(|device| device.verdict == Verdict::Chosen).count();
        prop_assert_eq!((decision.devices.len(), winners), (devices.len(), decision.chosen.iter().count()));
    }

    #[test]
    fn adding_an_unfit_device_changes_nothing(
        devices in devices(), mut unfit in device(), place: sample::Index, mut request in request(),
    ) {
        // A selector that is a device's whole name means that device, fit or not, so this one has a name of its own.
        (unfit.name, unfit.f64, request.needs.f64) = ("RTX 2080".into(), Some(false), true);
        let mut more = devices.clone();
        more.insert(place.index(devices.len() + 1), unfit);
        prop_assert_eq!(ranked_ids(&devices, &request), ranked_ids(&more, &request));
    }

    /// Every pair, ranked alone and listed either way round, agrees with the ranking of all.
    #[test]
    fn ranking_is_a_total_order(devices in devices(), request in request()) {
        let machine = enumerate(&devices);
        let ranking = select(&machine, &request).ranking;
        let ranked: Vec<_> = ranking.iter().map(|&position| machine.device(position).unwrap().clone()).collect();
        // Which device a whole name means depends on which are present.
        prop_assume!(!request.preference.selector.to_string().contains("RTX 3060"));
        for (index, better) in ranked.iter().enumerate() {
            for worse in &ranked[index + 1..] {
                for pair in [[better.clone(), worse.clone()], [worse.clone(), better.clone()]] {
                    prop_assert_eq!(ranked_ids(&pair, &request), [better.id.clone(), worse.id.clone()]);
                }
            }
        }
    }

    #[test]
    fn selectors_round_trip_through_text(text in selector_of(prop_oneof![
        sample::select(TERMS).prop_map(String::from),
        "(opencl:[0-9](\\.[0-9])?|cuda:[0-9]|pci=[0-9a-f]{2}:00\\.0|uuid=[0-9a-f]{1,32})",
        "(name|vendor|platform|id)=\"[a-z][a-zA-Z ,;!=]{0,8}\"",
    ])) {
        let selector: Selector = text.parse().unwrap();
        prop_assert_eq!(&selector.to_string().parse::<Selector>().unwrap(), &selector);
        prop_assert_eq!(serde_json::from_value::<Selector>(serde_json::json!(selector)).unwrap(), selector);
    }

    #[test]
    fn any_text_is_refused_or_round_trips(text in "([ ,;!=\"():\\x00\\x1bİ]|gpu|name|memory>=|opencl|\\PC){0,12}") {
        match text.parse::<Selector>() {
            Ok(selector) => prop_assert_eq!(selector.to_string().parse::<Selector>().unwrap(), selector),
            Err(error) => prop_assert!(!error.to_string().contains('\x1b')),
        }
    }

    #[test]
    fn every_id_chooses_its_own_device_even_among_twins(devices in vec(device(), 1..4)) {
        let machine = enumerate(&[devices.clone(), devices].concat());
        for device in machine.devices().filter(|device| device.unusable.is_none()) {
            prop_assert_eq!(choice(&machine, &device.id), device.position.to_string());
        }
    }

    #[test]
    fn a_recording_replays_the_same_decision(devices in devices(), request in request()) {
        let machine = enumerate(&devices);
        let replayed = Inventory::from_json(&machine.to_json()).unwrap();
        prop_assert_eq!(select(&replayed, &request), select(&machine, &request));
        prop_assert_eq!(replayed, machine);
    }
}
