//! The order among devices that would do.

use super::{Prediction, Preference, Request};
use crate::knowledge::{Route, Subject};
use crate::selector::Alternative;
use crate::{Backend, Class, Descriptor, PciAddress, Position, Uuid};
use std::cmp::{Ordering, Reverse};

/// A device's place in the order. Less is better.
pub(super) struct Rank<'a> {
    pub device: &'a Descriptor,
    pub prediction: Option<Prediction>,
    key: Key<'a>,
}

/// Compared field by field, which makes the order total. Enumeration order matters only between devices that nothing
/// else tells apart, and between cards of which neither speed nor address is known.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    alternative: usize,
    score: Reverse<i64>,
    /// Software stays last, however short the job.
    time: Option<(bool, i64)>,
    class: Class,
    route: Route,
    gflops: Reverse<Option<u64>>,
    backend: Backend,
    draws_screen: bool,
    memory: Reverse<Option<u64>>,
    /// For a card of unknown speed, whose name would be no better a guess: drivers tend to list their best first.
    place: Option<(Option<PciAddress>, u32)>,
    identity: (&'a str, &'a str, Option<PciAddress>, Option<Uuid>, &'a str),
    position: Position,
}

impl<'a> Rank<'a> {
    pub fn new(device: &'a Descriptor, alternative: usize, request: &Request) -> Self {
        let subject = Subject::new(device);
        let gflops = subject.peak().map(|peak| if request.needs.is_double() { peak.f64 } else { peak.f32 });
        let key = Key {
            alternative,
            score: Reverse(ordered_bits(request.score(device))),
            time: None,
            class: device.class,
            route: subject.route(),
            gflops: Reverse(gflops.map(|gflops| gflops.ceil() as u64)),
            backend: device.backend,
            draws_screen: device.display == Some(true),
            memory: Reverse(device.global_memory_bytes),
            place: (gflops.is_none() && device.class.is_gpu()).then_some((device.pci, device.position.device)),
            identity: (&device.name, &device.platform, device.pci, device.uuid, &device.id),
            position: device.position,
        };
        Self { device, prediction: None, key }
    }

    /// Ranks by the predicted time, ahead of the default order.
    pub fn timed(mut self, prediction: Prediction) -> Self {
        self.key.time = Some((self.device.class == Class::Software, ordered_bits(prediction.total_seconds)));
        Self { prediction: Some(prediction), ..self }
    }

    /// The first of the selector's alternatives that admits the device.
    pub fn alternative(&self) -> usize {
        self.key.alternative
    }

    /// Whether a rank loses little by taking this in place of `best`.
    pub fn is_as_good_as(&self, best: &Self) -> bool {
        let standing = |rank: &Self| {
            (rank.key.alternative, rank.key.score, rank.key.class, rank.key.backend, rank.key.position.platform)
        };
        let [own, fastest] = [self, best].map(|rank| rank.key.gflops.0.unwrap_or(0) as f64);
        standing(self) == standing(best) && self.device.platform == best.device.platform && own >= 0.8 * fastest
    }

    pub fn why_first(&self, contenders: usize, preference: &Preference) -> String {
        let group = if preference.selector.is_auto() { "can do the work" } else { "match and can do the work" };
        match contenders {
            1 => format!("is the only device that {}", group.replace("match", "matches")),
            _ => format!("is the best of {contenders} devices that {group}"),
        }
    }

    /// Names the first field in which this is worse than the winner.
    pub fn why_behind(&self, winner: &Self, alternatives: &[Alternative]) -> String {
        let (own, best) = (&self.key, &winner.key);
        if own.alternative != best.alternative {
            let (own, best) = (&alternatives[own.alternative].text, &alternatives[best.alternative].text);
            format!("matches `{own}`, and `{best}` comes first")
        } else if own.score != best.score {
            "scores lower in the program's own ranking".into()
        } else if own.time != best.time && (own.class == Class::Software) == (best.class == Class::Software) {
            "would take longer".into()
        } else if own.class != best.class {
            format!("is {}, and {} comes first", noun(own.class), noun(best.class))
        } else if own.route != best.route {
            let reason =
                self.device.quirk().map_or(format!("runs through {}", own.route.noun()), |quirk| quirk.reason.into());
            format!("{reason}, and {} comes first", best.route.noun())
        } else if let (Reverse(own), Reverse(Some(best)), true) = (own.gflops, best.gflops, own.gflops != best.gflops) {
            match own {
                Some(own) => format!("is estimated at {own} GFLOP/s, against {best}"),
                None => format!("is of unknown speed, against an estimated {best} GFLOP/s"),
            }
        } else if own.backend != best.backend {
            format!("is no faster, and {} comes before {}", best.backend, own.backend)
        } else if own.draws_screen != best.draws_screen {
            "is no faster, and draws a screen".into()
        } else if own.memory != best.memory {
            "is no faster, and has less memory".into()
        } else if own.place != best.place && self.device.name != winner.device.name {
            let order = if own.place.unzip().0 == best.place.unzip().0 { "its driver's list" } else { "address" };
            format!("is of unknown speed too, and comes later by {order}")
        } else {
            "is as good, and comes later by name and address".into()
        }
    }
}

/// An integer that sorts as the float does, with NaN lowest.
fn ordered_bits(score: f64) -> i64 {
    match score.abs().to_bits() as i64 {
        _ if score.is_nan() => i64::MIN,
        magnitude if score < 0.0 => -magnitude,
        magnitude => magnitude,
    }
}

fn noun(class: Class) -> &'static str {
    match class {
        Class::Discrete => "a discrete GPU",
        Class::Accelerator => "an accelerator",
        Class::Gpu => "a GPU of unknown kind",
        Class::Integrated => "an integrated GPU",
        Class::Cpu => "a CPU",
        Class::Software => "software",
    }
}

impl PartialEq for Rank<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Rank<'_> {}

impl PartialOrd for Rank<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Rank<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}
