//! Making the choice on a real machine: settings, health checks, opening, and falling back.

use super::{Claim, Picker, choices, settings};
use crate::machine::{Handle, Machine};
use crate::{
    Backend, Choice, Context, Decision, Descriptor, Error, ErrorKind, Inventory, Platform, Preference, Result,
};
use devpick_core::{Request, backend::Device, config::Settings, select};
use std::borrow::Cow;

/// What one choice is made under.
pub(super) struct Conditions<'a> {
    machine: Machine,
    settings: Cow<'a, Settings>,
}

impl<P: Platform> Picker<P> {
    /// Chooses without opening. Finding no device is a [`Decision`] too; the errors are malformed selectors and settings.
    pub fn decide(&self) -> Result<Decision> {
        self.survey().map(|(_, decision)| decision)
    }

    /// Chooses, and also returns the inventory that the choice was made from.
    pub fn survey(&self) -> Result<(Inventory, Decision)> {
        self.survey_for(self.request.clone(), &self.conditions()?)
    }

    /// What a settings dialog offers: "automatic", then every device. It lists them even if the GPU is turned off.
    pub fn choices(&self) -> Result<Vec<Choice>> {
        let Conditions { machine, settings } = self.conditions()?;
        let (inventory, mut request) = (self.inventory(&machine, false), self.request.clone());
        self.layers.apply(&settings, &inventory, &mut request)?;
        let current = select(&inventory, &request);
        request.preference = Preference::default();
        Ok(choices::list(machine.backends(), &inventory, &select(&inventory, &request), &current))
    }

    /// Chooses a device and opens it. If it will not open, the next that the selector allows is tried.
    pub fn open(&self) -> Result<Context<P>> {
        self.run(|context| Ok(context.clone())).map(|(context, _)| context)
    }

    /// Does a job on the best device, and if the device fails at it, again on the next, down to the CPU.
    ///
    /// Only devices that the selector allows are tried, so one that the user demanded is never replaced. The decision
    /// that comes back says what happened on each. A job that checks its own result can return
    /// [`ErrorKind::WrongAnswer`]; errors that are not [the device's fault](ErrorKind::is_device_fault) end it at once.
    ///
    /// ```
    /// use devpick::mock::{Fault, Mock, MockDevice};
    ///
    /// let machine = Mock::with_devices([MockDevice::gpu("Card"), MockDevice::cpu("Host")]);
    /// let picker = devpick::Picker::new(machine.fault(Fault::out_of_memory().on("gpu")));
    /// # let picker = picker.settings(Default::default());
    /// let (values, decision) = picker.run(|context| context.upload(&[1, 2, 3])?.to_vec())?;
    /// assert_eq!((values, &*decision.device()?.name), (vec![1, 2, 3], "Host"));
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn run<T>(&self, mut job: impl FnMut(&Context<P>) -> Result<T>) -> Result<(T, Decision)> {
        let (mut conditions, mut request) = (self.conditions()?, self.request.clone());
        let (mut last_failure, mut may_be_stale) = (None::<Error>, true);
        loop {
            let (decision, claim) = match self.is_exclusive {
                true => self.claim_for(request.clone(), &conditions)?,
                false => (self.survey_for(request.clone(), &conditions)?.1, None),
            };
            let device = match (decision.device(), last_failure) {
                (Err(_), Some(failure)) => return Err(failure),
                (device, _) => device?.clone(),
            };
            let handle = self.handle(&device, &conditions);
            let is_unchanged =
                handle.as_ref().is_ok_and(|handle| handle.descriptor().driver_version == device.driver_version);
            let context = handle.and_then(|handle| conditions.open(&handle, &decision, claim));
            let is_gone = context.as_ref().is_err_and(|error| error.kind() == ErrorKind::DeviceLost);
            let was_remembered = conditions.machine.real(device.backend).is_some();
            if (is_gone || !is_unchanged && context.is_ok()) && was_remembered && std::mem::take(&mut may_be_stale) {
                conditions.machine.forget_checkups().unwrap_or_else(|error| log::debug!("{error}"));
                conditions.machine = conditions.machine.refreshed()?;
                last_failure = context.err();
                continue;
            }
            match context.and_then(|context| job(&context)) {
                Ok(value) => return Ok((value, decision)),
                Err(error) if error.kind().is_device_fault() => {
                    log::warn!("{device} failed: {error}");
                    request.exclude(device.position, &error);
                    last_failure = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Chooses the best device that no other process has claimed, and claims it without opening it.
    pub fn claim(&self) -> Result<(Decision, Claim)> {
        let (decision, claim) = self.claim_for(self.request.clone(), &self.conditions()?)?;
        let claim = claim.ok_or_else(|| Error::new(ErrorKind::NoDevice, &decision))?;
        Ok((decision, claim))
    }

    fn claim_for(&self, mut request: Request, conditions: &Conditions) -> Result<(Decision, Option<Claim>)> {
        loop {
            let (inventory, decision) = self.survey_for(request.clone(), conditions)?;
            let Some(device) = &decision.chosen else { return Ok((decision, None)) };
            match Claim::on(device, &inventory)? {
                None => request.exclude_claimed(device.position),
                claim => return Ok((decision, claim)),
            }
        }
    }

    /// The device, in a worker process if the program asks for one, or if the settings do and there is one.
    pub(super) fn handle(
        &self,
        device: &Descriptor,
        Conditions { machine, settings }: &Conditions,
    ) -> Result<Handle<P>> {
        let configured = self.layers.isolation(settings).filter(|_| machine.has_worker(device.backend));
        machine.device(&self.platform, device, self.isolation.or(configured))
    }

    pub(super) fn conditions(&self) -> Result<Conditions<'_>> {
        self.malformed.clone().map_or(Ok(()), Err)?;
        let machine = self.machine.refreshed()?;
        let settings = self
            .settings
            .as_ref()
            .map_or_else(|| settings::load().map(Cow::Owned), |given| Ok(Cow::Borrowed(given)))?;
        Ok(Conditions { machine, settings })
    }

    /// The devices with what is remembered of their health.
    fn inventory(&self, machine: &Machine, is_off: bool) -> Inventory {
        let mut inventory =
            if is_off { machine.driverless_inventory(&self.platform) } else { machine.inventory(&self.platform) };
        machine.annotate(&mut inventory);
        inventory
    }

    /// Only a device that is about to be chosen is tested, since merely compiling can crash a bad driver.
    pub(super) fn survey_for(&self, mut request: Request, conditions: &Conditions) -> Result<(Inventory, Decision)> {
        let Conditions { machine, settings } = conditions;
        let is_off = self.layers.is_off(settings)?;
        let mut inventory = self.inventory(machine, is_off);
        self.layers.apply(settings, &inventory, &mut request)?;
        let mut decision = select(&inventory, &request);
        loop {
            let double = request.needs.is_double()
                || request.offers().zip(&decision.variants).any(|(offer, &variant)| offer[variant].is_double());
            let mut winners = decision.chosen.iter().chain(&decision.all_chosen).cloned();
            let Some(tested) = winners
                .find_map(|mut device| machine.check_health(&self.platform, &mut device, double).then_some(device))
            else {
                break;
            };
            inventory.update(|device| {
                if device.position == tested.position {
                    device.health = tested.health.clone();
                }
            });
            decision = select(&inventory, &request);
        }
        if !is_off {
            decision.notes.extend(unguarded_notes(machine));
        }
        let lacks_worker =
            |device: &Descriptor| machine.real(device.backend).is_some() && !machine.has_worker(device.backend);
        if self.layers.isolation(settings).is_some() && decision.chosen.as_ref().is_some_and(lacks_worker) {
            decision.notes.push("the config asks for isolation, but this program has no worker process".into());
        }
        log::debug!("{decision}");
        Ok((inventory, decision))
    }
}

impl Conditions<'_> {
    /// Opens the device that `decision` chose, and holds the claim for as long as it is open.
    pub(super) fn open<P: Platform>(
        &self,
        handle: &Handle<P>,
        decision: &Decision,
        claim: Option<Claim>,
    ) -> Result<Context<P>> {
        self.machine.open(handle, decision.clone(), claim.map(|claim| Box::new(claim) as _))
    }
}

fn unguarded_notes(machine: &Machine) -> Vec<String> {
    let note = |backend| {
        let (whose, cure) = match Backend::ALL.contains(&backend) {
            true => (String::new(), "init()".into()),
            false => (format!("{backend} "), format!("isolate::serve(\"{backend}\", …)")),
        };
        format!(
            "{whose}drivers were tried in this process, where a broken one can crash it; `devpick::{cure}` prevents that"
        )
    };
    let mut notes: Vec<_> = machine.unguarded().map(note).collect();
    notes.dedup();
    notes
}
