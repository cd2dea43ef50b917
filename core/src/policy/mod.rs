//! The choice of a device, as a pure function.

pub(crate) mod classify;
mod decision;
mod rank;
mod request;
mod throughput;

pub use decision::{Assessment, Decision, Verdict};
pub use request::{Origin, Preference, Request};

use crate::selector::Alternative;
use crate::{Class, Descriptor, Inventory};
use rank::Rank;

/// A device's standing: in the running, or out with a verdict and a reason.
type Standing<'a> = Result<Rank<'a>, (Verdict, String)>;

/// Chooses a device, and gives a verdict on every one.
pub fn select(inventory: &Inventory, request: &Request) -> Decision {
    let devices: Vec<_> = inventory.devices().collect();
    let alternatives = request.preference.selector.resolve(&devices);
    let standings: Vec<_> = devices.iter().map(|device| stand(device, request, &alternatives)).collect();

    let mut ranking: Vec<_> = standings.iter().flatten().collect();
    ranking.sort();
    let assessments = devices.iter().zip(&standings).map(|(device, standing)| {
        let (verdict, reason) = match standing {
            Err(refusal) => refusal.clone(),
            Ok(rank) if rank == ranking[0] => (Verdict::Chosen, rank.why_first(ranking.len(), &request.preference)),
            Ok(rank) => (Verdict::Outranked, rank.why_behind(ranking[0], &alternatives)),
        };
        Assessment { position: device.position, name: device.label(), verdict, reason }
    });
    Decision {
        devices: assessments.collect(),
        chosen: ranking.first().map(|rank| rank.device.clone()),
        ranking: ranking.iter().map(|rank| rank.device.position).collect(),
        preference: request.preference.clone(),
        problems: inventory.problems().to_vec(),
        notes: request.preference.notes.clone(),
    }
}

fn stand<'a>(device: &'a Descriptor, request: &Request, alternatives: &[Alternative]) -> Standing<'a> {
    let mut matching =
        alternatives.iter().enumerate().filter(|(_, each)| each.failed_term(device).is_none()).peekable();
    if matching.peek().is_none() {
        let failed = alternatives.iter().filter_map(|alternative| alternative.failed_term(device));
        let failed: Vec<_> = failed.map(|term| format!("`{}`", term.text)).collect();
        return Err((Verdict::Unmatched, format!("does not match {}", failed.join(" or "))));
    }
    if let Some(reason) = request.needs.shortfall(device) {
        return Err((Verdict::Unfit, reason));
    }
    if let Some(reason) = request.refusal(device) {
        return Err((Verdict::Denied, reason));
    }
    // Software ranks last, so naming its backend reaches it only if that backend has nothing else to offer.
    let on_request_only = device.class == Class::Software && request.backend != Some(device.backend);
    match matching.find(|(_, each)| !on_request_only || each.demands(|test| test.names(device))) {
        Some((index, _)) => Ok(Rank::new(device, index, request)),
        None => {
            Err((Verdict::Denied, format!("is software, which is used only when named, as in `{}`", device.position)))
        }
    }
}
