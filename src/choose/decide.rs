//! Making the choice on a real machine: settings, health checks, opening, and falling back.

use super::{Claim, Picker, choices, settings};
use crate::machine::{Handle, Machine, PLUG_IN_REMEDY, try_out};
use crate::{
    Backend, Choice, Context, Decision, Descriptor, Error, ErrorKind, Inventory, Platform, Preference, Result,
};
use devpick_core::{Request, backend::Device, config::Settings, select};
use devpick_host::{modules::is_plug_in, trace::Trace};
use serde_json::{Value, json};
use std::borrow::Cow;

/// What one choice is made under.
pub(super) struct Conditions<'a> {
    pub machine: Machine,
    pub settings: Cow<'a, Settings>,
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
    ///
    /// A device that this process has lost is passed over while there is another. Any route to its card must run a
    /// test kernel before it is returned.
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
    pub fn run<T>(&self, job: impl FnMut(&Context<P>) -> Result<T>) -> Result<(T, Decision)> {
        self.try_run(job, |error| Some(error))
    }

    /// As [`Picker::run`], for a job with the application's own error type. `cause` finds the devpick error in one,
    /// if there is any: for `anyhow` and for a boxed error, that is `|error| error.downcast_ref()`.
    ///
    /// ```
    /// use devpick::mock::{Fault, Mock, MockDevice};
    /// use std::error::Error;
    ///
    /// let machine = Mock::with_devices([MockDevice::gpu("Card"), MockDevice::cpu("Host")]);
    /// let picker = devpick::Picker::new(machine.fault(Fault::out_of_memory().on("gpu")));
    /// # let picker = picker.settings(Default::default());
    /// let job = |context: &devpick::Context<Mock>| -> Result<Vec<u32>, Box<dyn Error>> {
    ///     Ok(context.upload(&["7".parse()?])?.to_vec()?)
    /// };
    /// assert_eq!(picker.try_run(job, |error| error.downcast_ref())?.0, [7]);
    /// # Ok::<(), Box<dyn Error>>(())
    /// ```
    pub fn try_run<T, E: From<Error>>(
        &self,
        mut job: impl FnMut(&Context<P>) -> Result<T, E>,
        cause: impl Fn(&E) -> Option<&Error>,
    ) -> Result<(T, Decision), E> {
        let (mut conditions, mut request) = (self.conditions()?, self.request.clone());
        let (mut last_failure, mut may_be_stale) = (None::<E>, true);
        loop {
            let (decision, claim) = self.choose(request.clone(), &conditions)?;
            let device = match (decision.device(), last_failure) {
                (Err(_), Some(failure)) => return Err(failure),
                (device, _) => device?.clone(),
            };
            let handle = self.handle(&device, &conditions);
            let is_unchanged =
                handle.as_ref().is_ok_and(|handle| handle.descriptor().driver_version == device.driver_version);
            let context = handle.and_then(|handle| self.open_handle(&handle, &decision, claim, &conditions));
            let is_gone = context.as_ref().is_err_and(|error| error.kind() == ErrorKind::DeviceLost);
            let was_remembered = conditions.machine.real(device.backend).is_some();
            if (is_gone || !is_unchanged && context.is_ok()) && was_remembered && std::mem::take(&mut may_be_stale) {
                conditions.machine.forget_checkups().unwrap_or_else(|error| log::debug!("{error}"));
                conditions.machine = conditions.machine.refreshed()?;
                last_failure = context.err().map(E::from);
                continue;
            }
            let (of_opening, failure) = match context.map(|context| job(&context)) {
                Ok(Ok(value)) => return Ok((value, decision)),
                Ok(Err(failure)) => (None, failure),
                Err(error) => (Some(error.clone()), error.into()),
            };
            let error = of_opening.as_ref().or_else(|| cause(&failure));
            let Some(error) = error.filter(|error| error.kind().is_device_fault()) else { return Err(failure) };
            log::warn!("{device} failed: {error}");
            request.exclude(device.position, error);
            last_failure = Some(failure);
        }
    }

    /// Chooses the best device that no other process has claimed, and claims it without opening it.
    pub fn claim(&self) -> Result<(Decision, Claim)> {
        let (decision, claim) = self.claim_for(self.request.clone(), &self.conditions()?)?;
        let claim = claim.ok_or_else(|| Error::new(ErrorKind::NoDevice, &decision))?;
        Ok((decision, claim))
    }

    /// Chooses, and claims if the picker is exclusive.
    pub(super) fn choose(&self, request: Request, conditions: &Conditions) -> Result<(Decision, Option<Claim>)> {
        match self.is_exclusive {
            true => self.claim_for(request, conditions),
            false => Ok((self.survey_for(request, conditions)?.1, None)),
        }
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

    /// The device, in a worker process if the program asks for one, or if there is one and the settings or a
    /// suspect kernel call for it.
    pub(super) fn handle(
        &self,
        device: &Descriptor,
        Conditions { machine, settings }: &Conditions,
    ) -> Result<Handle<P>> {
        let wanted = self.layers.isolation(settings).or_else(|| self.has_suspect_for(device).then(Default::default));
        machine.device(&self.platform, device, self.isolation.or(wanted.filter(|_| machine.has_worker(device.backend))))
    }

    /// Opens the device that `decision` chose, and holds the claim for as long as it is open.
    pub(super) fn open_handle(
        &self,
        handle: &Handle<P>,
        decision: &Decision,
        claim: Option<Claim>,
        conditions: &Conditions,
    ) -> Result<Context<P>> {
        let (device, machine) = (decision.device()?, &conditions.machine);
        let open = || {
            machine.open(
                handle,
                decision.clone(),
                claim.map(|claim| Box::new(claim) as _),
                self.has_suspect_for(device),
            )
        };
        let context = traced("open", |_| json!({ "device": device.position }), open)?;
        let inventory = || self.layers.is_off(&conditions.settings).map(|is_off| self.inventory(machine, is_off));
        if machine.has_losses() && machine.is_on_lost_card(device, &inventory()?) {
            try_out(&context, false)
                .map_err(|error| error.about(format_args!("{device}, whose card was lost before")))?;
        }
        Ok(context)
    }

    fn has_suspect_for(&self, device: &Descriptor) -> bool {
        let mut kernels = self.request.offers().flatten().chain([&self.request.needs]).flat_map(|needs| &needs.kernels);
        kernels.any(|kernel| device.health.suspect_kernels.contains(kernel))
    }

    pub(super) fn conditions(&self) -> Result<Conditions<'_>> {
        self.malformed.clone().map_or(Ok(()), Err)?;
        Trace::current()?;
        let machine = self.machine.refreshed()?;
        let settings = self
            .settings
            .as_ref()
            .map_or_else(|| settings::load().map(Cow::Owned), |given| Ok(Cow::Borrowed(given)))?;
        Ok(Conditions { machine, settings })
    }

    /// The devices with what is remembered of their health.
    pub(super) fn inventory(&self, machine: &Machine, is_off: bool) -> Inventory {
        let mut inventory =
            if is_off { machine.driverless_inventory(&self.platform) } else { machine.inventory(&self.platform) };
        machine.annotate(&mut inventory);
        inventory
    }

    pub(super) fn survey_for(&self, request: Request, conditions: &Conditions) -> Result<(Inventory, Decision)> {
        let details = |outcome: &Result<(_, Decision)>| match outcome {
            Ok((_, decision)) => json!({ "chosen": decision.chosen.as_ref().map(Descriptor::to_string) }),
            Err(error) => json!({ "error": error.to_string() }),
        };
        traced("choose", details, || self.survey_untraced(request, conditions))
    }

    /// Only a device that is about to be chosen is tested, since merely compiling can crash a bad driver.
    fn survey_untraced(&self, mut request: Request, conditions: &Conditions) -> Result<(Inventory, Decision)> {
        let Conditions { machine, settings } = conditions;
        let is_off = self.layers.is_off(settings)?;
        let mut inventory = self.inventory(machine, is_off);
        self.layers.apply(settings, &inventory, &mut request)?;
        let mut decision = select_sparing_lost(machine, &inventory, &request);
        loop {
            let double = request.needs.is_double()
                || request.offers().zip(&decision.variants).any(|(offer, &variant)| offer[variant].is_double());
            let mut winners = decision.chosen.iter().chain(&decision.all_chosen).cloned();
            let Some(tested) = winners
                .find_map(|mut device| machine.check_health(&self.platform, &mut device, double).then_some(device))
            else {
                break;
            };
            note_health(&mut inventory, &tested);
            decision = select_sparing_lost(machine, &inventory, &request);
        }
        if !is_off {
            decision.notes.extend(unguarded_notes(machine));
        }
        let lacks_worker =
            |device: &Descriptor| machine.real(device.backend).is_some() && !machine.has_worker(device.backend);
        if self.layers.isolation(settings).is_some() && decision.chosen.as_ref().is_some_and(lacks_worker) {
            decision.notes.push("the config asks for isolation, but this program has no worker process".into());
        }
        if decision.chosen.as_ref().is_some_and(|device| self.has_suspect_for(device)) {
            let note =
                "a kernel was under way at an earlier crash, so it is tried by itself, in a worker if there is one";
            decision.notes.push(note.into());
        }
        log::debug!("{decision}");
        Ok((inventory, decision))
    }
}

/// A device that has been lost is the last resort.
fn select_sparing_lost(machine: &Machine, inventory: &Inventory, request: &Request) -> Decision {
    let losses = machine.losses(inventory);
    let without_them = (!losses.is_empty()).then(|| {
        let mut request = request.clone();
        losses.into_iter().for_each(|(device, loss)| request.exclude(device, &loss.about("it was lost earlier")));
        select(inventory, &request)
    });
    without_them.filter(|decision| decision.chosen.is_some()).unwrap_or_else(|| select(inventory, request))
}

fn traced<T>(name: &str, details: impl FnOnce(&T) -> Value, work: impl FnOnce() -> T) -> T {
    let Ok(Some(trace)) = Trace::current() else { return work() };
    let outcome = trace.around(name, "choose", details, work);
    trace.flush();
    outcome
}

pub(super) fn note_health(inventory: &mut Inventory, tested: &Descriptor) {
    inventory.update(|device| {
        if device.position == tested.position {
            device.health = tested.health.clone();
        }
    });
}

fn unguarded_notes(machine: &Machine) -> Vec<String> {
    let note = |backend| {
        let (whose, call) = match Backend::ALL.contains(&backend) {
            true => (String::new(), "init()".into()),
            false => (format!("{backend} "), format!("isolate::serve(\"{backend}\", …)")),
        };
        let cure = match is_plug_in() {
            true if whose.is_empty() => PLUG_IN_REMEDY.into(),
            true => "a plug-in can prevent that with `isolate::Worker::helper`".into(),
            false => format!("`devpick::{call}` prevents that"),
        };
        format!("{whose}drivers were tried in this process, where a broken one can crash it; {cure}")
    };
    let mut notes: Vec<_> = machine.unguarded().map(note).collect();
    notes.dedup();
    notes
}
