//! The planner, on simulated time.

use devpick_core::plan::{Capacity, Scheduler, Shape, Step};
use devpick_core::{Backend, Class, Descriptor, Position};
use proptest::prelude::*;
use std::ops::Range;

const LATENCY: f64 = 1e-4;

#[derive(Clone, Debug)]
struct Simulated {
    rate: f64,
    capacity: Capacity,
    fails_at_piece: Option<usize>,
}

/// A device whose speed the scheduler is not told.
fn device(rate: f64) -> Simulated {
    Simulated {
        rate,
        capacity: Capacity { items: 1 << 30, depth: 1, wave: 0, seconds: 0.25, speed: 1.0 },
        fails_at_piece: None,
    }
}

/// The seconds that the job took, and each finished piece with its device.
fn simulate(items: usize, alignment: usize, devices: &[Simulated]) -> (f64, Vec<(usize, Range<usize>)>) {
    let mut scheduler = Scheduler::new(items, alignment, devices.iter().map(|device| Some(device.capacity)));
    let (mut now, mut running, mut done) = (0.0, Vec::new(), Vec::<(usize, Range<usize>)>::new());
    let (mut counts, mut free_at) = (vec![0; devices.len()], vec![0.0; devices.len()]);
    loop {
        for (index, device) in devices.iter().enumerate() {
            // A device works through its pieces in turn, and one that has failed finishes no more.
            while let Step::Run(piece) = scheduler.next(index, now) {
                free_at[index] = f64::max(free_at[index], now + LATENCY) + piece.len() as f64 / device.rate;
                running.push((free_at[index], index, piece));
            }
        }
        running.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some((end, index, piece)) = running.pop() else { return (now, done) };
        now = end;
        if devices[index].fails_at_piece == Some(counts[index]) {
            scheduler.failed(index);
            running.retain(|&(_, other, _)| other != index);
        } else {
            scheduler.finished(index, now);
            done.push((index, piece));
        }
        counts[index] += 1;
    }
}

proptest! {
    #[test]
    fn pieces_cover_the_range_once_whatever_fails(
        items in 0..20_000usize,
        alignment in 1..100usize,
        specs in prop::collection::vec((1e2..1e7, 1..500usize, 0.0..1e3, prop::option::of(0..6usize)), 1..6),
        survivor: prop::sample::Index,
    ) {
        let mut devices: Vec<_> = specs.into_iter().map(|(rate, units, speed, fails_at_piece)| {
            Simulated { rate, capacity: Capacity { items: units * alignment, depth: 1 + units % 3, wave: alignment * (units % 7), seconds: 0.25, speed }, fails_at_piece }
        }).collect();
        survivor.get_mut(&mut devices).fails_at_piece = None;
        let (_, mut pieces) = simulate(items, alignment, &devices);
        pieces.sort_by_key(|(_, piece)| piece.start);
        let mut end = 0;
        for (index, piece) in pieces {
            prop_assert!(piece.start == end && piece.start % alignment == 0);
            prop_assert!((1..=devices[index].capacity.items).contains(&piece.len()));
            end = piece.end;
        }
        prop_assert_eq!(end, items);
    }

    #[test]
    fn unequal_devices_reach_nine_tenths_of_their_sum(rates in prop::collection::vec(1e5..1e8, 1..8), depth in 1..4usize) {
        let device = |rate| Simulated { capacity: Capacity { depth, ..device(rate).capacity }, ..device(rate) };
        let items = 2.0 * rates.iter().sum::<f64>();
        let (seconds, _) = simulate(items as usize, 64, &rates.into_iter().map(device).collect::<Vec<_>>());
        prop_assert!(seconds <= 2.0 / 0.9, "{seconds}");
    }

    #[test]
    fn a_slow_device_never_holds_up_a_fast_one(slower_by in 0.0..6.0f64) {
        let (seconds, _) = simulate(200_000_000, 64, &[device(1e8), device(1e8 / 10f64.powf(slower_by))]);
        prop_assert!(seconds <= 2.0 * 1.05, "{seconds}");
    }

    #[test]
    fn the_largest_piece_fits(
        alignment in 1..300usize,
        split_bytes in prop::collection::vec(1..64u64, 1..4),
        (shared, budget, binding) in (0..1u64 << 16, 0..1u64 << 20, 1..1u64 << 20),
    ) {
        let mut device = gpu();
        device.limits.binding_bytes = Some(binding);
        let fits = |items: usize, depth: usize| {
            let sizes = split_bytes.repeat(depth).into_iter().map(|bytes| bytes * items as u64).chain([shared]);
            sizes.clone().sum::<u64>() <= budget && sizes.max() <= Some(binding)
        };
        let shape = Shape { alignment, split_bytes: split_bytes.clone(), shared_bytes: vec![shared], budget: Some(budget), ..Shape::default() };
        let (items, depth) = Capacity::of(&device, &shape, false).map_or((0, 1), |it| (it.items, it.depth));
        prop_assert!(items.is_multiple_of(alignment) && (items == 0 || fits(items, depth)));
        prop_assert!(!fits(items + alignment, depth) && (depth == 3 || !fits(alignment, depth + 1)));
    }
}

fn gpu() -> Descriptor {
    Descriptor::new(Position::new(Backend::OpenCl, 0, 0), "GPU", Class::Discrete)
}

#[test]
fn a_display_gets_short_launches() {
    let mut screen = gpu();
    screen.display = Some(true);
    let capacity = Capacity::of(&screen, &Shape::default(), false).unwrap();
    let (_, pieces) = simulate(5_000_000, 64, &[Simulated { capacity, ..device(1e6) }]);
    let longest = pieces.iter().map(|(_, piece)| piece.len()).max().unwrap();
    assert!((40_000..51_000).contains(&longest), "{longest}");
}
