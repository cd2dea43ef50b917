//! Making the choice on a real machine: settings, health checks, opening, and falling back.

use super::{Claim, Picker};
use crate::health::{Records, forget_checkups};
use crate::settings::{self, Settings};
use crate::{Choice, Context, Decision, Error, ErrorKind, Inventory, Platform, Preference, Result, choices, workers};
use devpick_core::backend::{Device, Nature};
use devpick_core::{Request, select};
use std::borrow::Cow;

const UNGUARDED: &str =
    "drivers were tried in this process, where a broken one can crash it; `devpick::init()` prevents that";

impl<P: Platform> Picker<P> {
    /// Chooses without opening. Finding no device is a [`Decision`] too; the errors are malformed selectors and settings.
    pub fn decide(&self) -> Result<Decision> {
        self.survey().map(|(_, decision)| decision)
    }

    /// Chooses, and also returns the inventory that the choice was made from.
    pub fn survey(&self) -> Result<(Inventory, Decision)> {
        self.survey_for(self.request.clone(), &*self.current_settings()?)
    }

    /// What a settings dialog offers: "automatic", then every device. It lists them even if the GPU is turned off.
    pub fn choices(&self) -> Result<Vec<Choice>> {
        let (settings, inventory, mut request) =
            (self.current_settings()?, self.inventory(false).0, self.request.clone());
        self.layers.apply(&settings, &inventory, &mut request)?;
        let current = select(&inventory, &request);
        request.preference = Preference::default();
        Ok(choices::list(&inventory, &select(&inventory, &request), &current))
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
        let (settings, mut request) = (self.current_settings()?, self.request.clone());
        let (mut last_failure, mut may_be_stale) = (None::<Error>, self.platform.nature() != Nature::Scripted);
        loop {
            let (decision, claim) = match self.is_exclusive {
                true => self.claim_for(request.clone(), &settings)?,
                false => (self.survey_for(request.clone(), &settings)?.1, None),
            };
            let device = match (decision.device(), last_failure) {
                (Err(_), Some(failure)) => return Err(failure),
                (device, _) => device?.clone(),
            };
            let handle = self.handle(&device, &settings);
            let is_unchanged =
                handle.as_ref().is_ok_and(|handle| handle.descriptor().driver_version == device.driver_version);
            let context =
                handle.and_then(|handle| Context::open(&handle, decision.clone(), self.platform.nature(), claim));
            let is_gone = context.as_ref().is_err_and(|error| error.kind() == ErrorKind::DeviceLost);
            if (is_gone || !is_unchanged && context.is_ok()) && std::mem::take(&mut may_be_stale) {
                forget_checkups().unwrap_or_else(|error| log::debug!("{error}"));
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
        let (decision, claim) = self.claim_for(self.request.clone(), &*self.current_settings()?)?;
        let claim = claim.ok_or_else(|| Error::new(ErrorKind::NoDevice, &decision))?;
        Ok((decision, claim))
    }

    fn claim_for(&self, mut request: Request, settings: &Settings) -> Result<(Decision, Option<Claim>)> {
        loop {
            let (inventory, decision) = self.survey_for(request.clone(), settings)?;
            let Some(device) = &decision.chosen else { return Ok((decision, None)) };
            match Claim::on(device, &inventory)? {
                None => request.exclude_claimed(device.position),
                claim => return Ok((decision, claim)),
            }
        }
    }

    /// The device, in a worker process if the program or the settings ask for one.
    pub(super) fn handle(&self, device: &crate::Descriptor, settings: &Settings) -> Result<P::Device> {
        let is_guarded = self.platform.nature() == Nature::Guarded;
        match self.isolation.or(self.layers.isolation(settings).filter(|_| is_guarded)) {
            Some(isolation) => self.platform.isolated_device(device, isolation),
            None => self.platform.device(device),
        }
    }

    pub(super) fn current_settings(&self) -> Result<Cow<'_, Settings>> {
        self.malformed.clone().map_or(Ok(()), Err)?;
        workers::deadline()?;
        self.settings.as_ref().map_or_else(|| settings::load().map(Cow::Owned), |given| Ok(Cow::Borrowed(given)))
    }

    /// The devices with what is remembered of their health, and where that is kept if they are real.
    fn inventory(&self, is_off: bool) -> (Inventory, Option<Records>) {
        let mut inventory = if is_off {
            self.platform.inventory_without_drivers()
        } else {
            crate::visibility::inventory(&self.platform)
        };
        let records = (self.platform.nature() != Nature::Scripted).then(Records::open);
        records.iter().for_each(|records| records.annotate(&mut inventory));
        (inventory, records)
    }

    /// Only a device that is about to be chosen is tested, since merely compiling can crash a bad driver.
    pub(super) fn survey_for(&self, mut request: Request, settings: &Settings) -> Result<(Inventory, Decision)> {
        let is_off = self.layers.is_off(settings)?;
        let (mut inventory, records) = self.inventory(is_off);
        self.layers.apply(settings, &inventory, &mut request)?;
        let mut decision = select(&inventory, &request);
        while let Some(records) = &records {
            let double = request.needs.is_double()
                || decision.variant.is_some_and(|variant| request.variants[variant].is_double());
            let mut winners = decision.chosen.iter().chain(&decision.all_chosen).cloned();
            let Some(tested) =
                winners.find_map(|mut device| records.complete(&self.platform, &mut device, double).then_some(device))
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
        if self.platform.nature() == Nature::InProcess {
            decision.notes.extend((self.platform.backend().is_none() && !is_off).then(|| UNGUARDED.into()));
            let is_wanted = self.layers.isolation(settings).is_some();
            decision.notes.extend(
                is_wanted.then(|| "the config asks for isolation, but this program has no worker process".into()),
            );
        }
        log::debug!("{decision}");
        Ok((inventory, decision))
    }
}
