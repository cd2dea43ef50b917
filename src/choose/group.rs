//! Choosing and opening every piece of hardware at once.

use super::{Claim, Picker, decide::Conditions};
use crate::machine::routes_to_card;
use crate::{Class, Decision, Group, Platform, Result};
use devpick_core::{Request, fail};
use std::{panic::resume_unwind, thread};

impl<P: Platform> Picker<P> {
    /// Opens the best route to each piece of hardware that the selector allows, best first.
    ///
    /// If a route will not open, the card's next is tried, and a card with none is left out. Software devices never
    /// join real ones, whose processor they would take.
    pub fn open_group(&self) -> Result<Group<P>> {
        let (conditions, mut request) = (self.conditions()?, self.request.clone());
        let mut last_failure = None;
        loop {
            let members =
                self.members(request.clone(), &conditions).map_err(|error| last_failure.take().unwrap_or(error))?;
            let (decisions, claims): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            let open = |decision: &Decision, claim| {
                let handle = self.handle(decision.device()?, &conditions)?;
                self.open_handle(&handle, decision, claim, &conditions)
            };
            let outcomes: Vec<_> = thread::scope(|scope| {
                let spawn =
                    |(decision, claim)| thread::Builder::new().spawn_scoped(scope, move || open(decision, claim));
                let threads: Vec<_> = decisions.iter().zip(claims).map(spawn).collect();
                let outcomes = threads.into_iter().map(|thread| match thread {
                    Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
                    Err(error) => fail!(OutOfMemory, "no thread could be started: {error}"),
                });
                outcomes.collect()
            });
            let mut opened = Vec::new();
            for (decision, outcome) in decisions.iter().zip(outcomes) {
                match outcome {
                    Ok(context) => opened.push(context),
                    Err(error) if error.kind().is_device_fault() => {
                        log::warn!("left out of the group: {error}");
                        request.exclude(decision.device()?.position, &error);
                        last_failure = Some(error);
                    }
                    Err(error) => return Err(error),
                }
            }
            if opened.len() == decisions.len() {
                return Group::new(opened);
            }
        }
    }

    /// Chooses again and again among the hardware that is left, so that each member is tested as a lone device is.
    fn members(&self, mut request: Request, conditions: &Conditions) -> Result<Vec<(Decision, Option<Claim>)>> {
        let mut members = Vec::new();
        loop {
            let (inventory, decision) = self.survey_for(request.clone(), conditions)?;
            let device = match decision.device() {
                Err(_) if !members.is_empty() => return Ok(members),
                device => device?,
            };
            let claim = if self.is_exclusive { Claim::on(device, &inventory)? } else { None };
            if self.is_exclusive && claim.is_none() {
                request.exclude_claimed(device.position);
                continue;
            }
            let taken = routes_to_card(device, &inventory);
            request.filter("is already in the group", move |other| !taken.contains(&other.position));
            if device.class != Class::Software {
                request.filter("is software", |other| other.class != Class::Software);
            }
            members.push((decision, claim));
        }
    }
}
