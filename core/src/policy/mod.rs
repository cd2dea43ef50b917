//! The choice of a device, as a pure function.

mod decision;
mod hints;
mod rank;
mod request;
pub(crate) mod sharing;
mod workload;

pub use decision::{Assessment, Decision, Verdict};
pub(crate) use request::{Caution, Denial};
pub use request::{Origin, Preference, Request};
pub use workload::{Prediction, Workload};

use crate::knowledge::identity;
use crate::selector::{Alternative, Test};
use crate::{Class, Descriptor, Inventory};
use rank::Rank;

/// A device's standing: in the running, or out with a verdict and a reason.
type Standing<'a> = Result<Rank<'a>, (Verdict, String)>;

impl Inventory {
    /// Each piece of hardware with the routes to it. Both are in the default order, best first.
    pub fn hardware(&self) -> Vec<Vec<&Descriptor>> {
        let (devices, request) = (self.devices().collect::<Vec<_>>(), Request::default());
        let ranks = devices.iter().map(|device| (device.unusable.is_some(), Rank::new(device, 0, &request)));
        let mut ranked: Vec<_> = ranks.zip(identity::representatives(&devices)).collect();
        ranked.sort();
        let (mut cards, mut places) = (Vec::new(), vec![None; devices.len()]);
        for ((_, rank), representative) in ranked {
            let place = *places[representative].get_or_insert(cards.len());
            cards.resize_with(cards.len().max(place + 1), Vec::new);
            cards[place].push(rank.device);
        }
        cards
    }
}

/// Chooses a device, and gives a verdict on every one.
pub fn select(inventory: &Inventory, request: &Request) -> Decision {
    let devices: Vec<_> = inventory.devices().collect();
    let alternatives = request.preference.selector.resolve(&devices);
    let standings: Vec<_> = devices.iter().map(|device| stand(device, request, &alternatives)).collect();
    let standings = with_workload(standings, &devices, request);

    let mut ranking: Vec<_> = standings.iter().flatten().collect();
    ranking.sort();
    let turn = request.local_rank.and_then(|(rank, variable)| {
        let peers = sharing::take_turn(&mut ranking, rank)?;
        Some(format!("is the turn of local rank {rank} (from {variable}) among {peers} equally good devices"))
    });
    let assessments = devices.iter().zip(&standings).map(|(device, standing)| {
        let (verdict, reason) = match standing {
            Err(refusal) => refusal.clone(),
            Ok(rank) if let Some(turn) = turn.as_ref().filter(|_| rank == ranking[0]) => {
                (Verdict::Chosen, turn.clone())
            }
            Ok(rank) if turn.is_some() && rank.is_as_good_as(ranking[0]) => {
                (Verdict::Outranked, "is left for other ranks".into())
            }
            Ok(rank) if rank == ranking[0] => (Verdict::Chosen, rank.why_first(ranking.len(), &request.preference)),
            Ok(rank) => (Verdict::Outranked, rank.why_behind(ranking[0], &alternatives)),
        };
        let prediction = standing.as_ref().ok().and_then(|rank| rank.prediction);
        let reason = prediction.map_or_else(|| reason.clone(), |prediction| format!("{reason} ({prediction})"));
        Assessment { position: device.position, name: device.label(), verdict, reason, prediction }
    });
    let chosen = ranking.first().map(|rank| (rank.device, rank.alternative()));
    let variants = chosen.and_then(|(device, _)| request.fit(device).ok()).unwrap_or_default();
    let mut decision = Decision {
        all_chosen: Vec::new(),
        variant: variants.first().copied(),
        variants,
        devices: assessments.collect(),
        chosen: ranking.first().map(|rank| rank.device.clone()),
        ranking: ranking.iter().map(|rank| rank.device.position).collect(),
        preference: request.preference.clone(),
        problems: inventory.problems().to_vec(),
        notes: [request.preference.notes.clone(), hints::about(&alternatives, &devices, chosen)].concat(),
    };
    request.count.into_iter().for_each(|count| decision.widen(inventory, count.get()));
    decision
}

/// Times the devices that are in the running, and drops those that the job is too large for.
fn with_workload<'a>(standings: Vec<Standing<'a>>, devices: &[&Descriptor], request: &Request) -> Vec<Standing<'a>> {
    let Some(workload) = &request.workload else { return standings };
    let timed = standings.into_iter().zip(workload.predict_all(devices)).map(|(standing, prediction)| {
        let rank = standing?;
        let obstacle = workload.obstacle(rank.device, &request.needs, &prediction);
        obstacle.map_or(Ok(rank.timed(prediction)), |reason| Err((Verdict::Unfit, reason)))
    });
    timed.collect()
}

fn stand<'a>(device: &'a Descriptor, request: &Request, alternatives: &[Alternative]) -> Standing<'a> {
    let mut matching =
        alternatives.iter().enumerate().filter(|(_, each)| each.failed_term(device).is_none()).peekable();
    if matching.peek().is_none() {
        let failed = alternatives.iter().filter_map(|alternative| alternative.failed_term(device));
        let failed: Vec<_> = failed.map(|term| format!("`{}`", term.text)).collect();
        let doubt = request.preference.selector.doubt_about(device);
        return Err((Verdict::Unmatched, format!("does not match {}{doubt}", failed.join(" or "))));
    }
    request.fit(device)?;
    if let Some(reason) = request.refusal(device) {
        return Err((Verdict::Denied, reason));
    }
    let mut objection = String::new();
    for (index, alternative) in matching {
        match reservation(device, request, alternative) {
            Some(reason) => objection = reason,
            None => return Ok(Rank::new(device, index, request)),
        }
    }
    Err((Verdict::Denied, objection))
}

/// Why a device that matches `alternative` would have to be asked for more pointedly.
fn reservation(device: &Descriptor, request: &Request, alternative: &Alternative) -> Option<String> {
    let is_named = || alternative.demands(|test| test.names(device));
    let is_singled_out =
        || alternative.demands(|test| test.names(device) && !matches!(test, Test::Class(_) | Test::Backend(_)));
    let denies = |denial: &&Denial| denial.rule.selector.matches(device) && !(denial.yields && is_singled_out());
    if let Some(denial) = request.denials.iter().find(denies) {
        return Some(format!("is denied by {}", denial.rule));
    }
    // Software ranks last, so naming its backend reaches it only if that backend has nothing else to offer.
    if device.class == Class::Software && request.backend != Some(device.backend) && !is_named() {
        return Some(format!("is software, which is used only when named, as in `{}`", device.position));
    }
    let caution = request.caution.as_ref().filter(|_| device.class.is_gpu())?;
    let is_users_wish =
        !matches!(request.preference.origin, Origin::DefaultOf(_)) && alternative.demands(|test| *test != Test::Auto);
    let is_trusted = is_users_wish || caution.known_good.iter().any(|good| good.matches(device));
    (!is_trusted).then(|| format!("is not on the known-good list, and cautious mode is on by {}", caution.origin))
}
