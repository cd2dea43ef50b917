//! Opening a device, in this process or in a worker.

use super::{Machine, health::Custody, listing::is_probed};
use crate::platforms::Either;
use crate::run::{Attachments, Context, Guard};
use devpick_core::backend::{BackendInfo, Device, Drivers, Platform, Process};
use devpick_core::{Backend, Checkup, Decision, Descriptor, Error, ErrorKind, Result, config::Isolation};
use devpick_host::{fork::has_inherited_drivers, modules::is_plug_in};
use devpick_isolate::{IsolatedDevice, Worker};

pub const PLUG_IN_REMEDY: &str =
    "a plug-in cannot be its own worker, so use `Auto` and set DEVPICK_WORKER to the path of the `devpick` command";

/// A device that will open in this process, or one that will in a worker.
pub type Handle<P> = Either<<P as Platform>::Device, IsolatedDevice>;

impl Machine {
    pub fn has_worker(&self, backend: Backend) -> bool {
        self.worker(backend).is_some()
    }

    /// Finds a device: in a worker if `isolation` demands one, or if its backend has a driver that is not sound.
    pub fn device<P: Platform>(
        &self,
        platform: &P,
        device: &Descriptor,
        isolation: Option<Isolation>,
    ) -> Result<Handle<P>> {
        match (self.worker(device.backend), isolation) {
            (Some((info, worker)), Some(isolation)) => self.in_worker(
                platform,
                info,
                isolation.launch_limit.into_iter().fold(worker, Worker::launch_limit),
                device,
            ),
            (Some((info, worker)), None) if self.has_unsound_driver(platform, info) => {
                self.in_worker(platform, info, worker, device)
            }
            (None, Some(_)) if self.real(device.backend).is_some() => Err(no_worker(device.backend)),
            // A simulated device only pretends to crash.
            _ => platform.device(device).map(Either::First),
        }
    }

    /// Opens the device that `decision` chose, and holds `guard` until it closes. Its kernels are marked if they kill it,
    /// and on a trial each launch is waited for.
    pub fn open<P: Platform>(
        &self,
        handle: &Handle<P>,
        decision: Decision,
        guard: Option<Guard>,
        is_trial: bool,
    ) -> Result<Context<P>> {
        let device = decision.device()?.clone();
        let real = self.real(device.backend);
        let needs_only_memory =
            |info: &BackendInfo| info.drivers == Drivers::None && !matches!(info.process, Process::Worker(_));
        let attachments = Attachments {
            survives_fork: matches!(handle, Either::First(_)) && real.is_none_or(needs_only_memory),
            observer: self.witness(&device, Custody { is_in_worker: matches!(handle, Either::Second(_)), is_trial }),
            on_loss: Some(self.loss_hook(&device)),
            _guard: guard,
            ..real.map_or_else(Attachments::simulated, |_| Attachments::real())
        };
        let backend = handle.open().map_err(|error| error.about(format_args!("opening {device}")))?;
        Ok(Context::new(backend, device, decision, attachments))
    }

    /// Finds a device that has yet to prove itself, in a worker that is held to the deadline. `None` if it has no
    /// worker, or no driver to fear.
    pub(super) fn device_on_trial<P: Platform>(&self, platform: &P, device: &Descriptor) -> Result<Option<Handle<P>>> {
        let Some((info, worker)) = self.worker(device.backend).filter(|(info, _)| info.drivers != Drivers::None) else {
            return Ok(None);
        };
        let deadline = self.workers.deadline()?;
        self.in_worker(platform, info, worker.call_limit(deadline).launch_limit(deadline), device).map(Some)
    }

    fn worker(&self, backend: Backend) -> Option<(&BackendInfo, Worker)> {
        let info = self.backends.iter().find(|info| info.backend == backend)?;
        Some((info, self.workers.serving(info)?))
    }

    /// A loader loads all of its drivers, so one bad one sends the good ones to a worker too. None survives a fork,
    /// or running into a limit.
    fn has_unsound_driver(&self, platform: &impl Platform, info: &BackendInfo) -> bool {
        if !is_probed(info) {
            return false;
        }
        if has_inherited_drivers() || self.environment.has_fatal_limit() {
            return true;
        }
        let mut discovery = self.discover(platform, info);
        self.annotate(&mut discovery.inventory);
        let mut checkups =
            discovery.inventory.devices().flat_map(|it| [&it.health.single, &it.health.double]).flatten();
        !discovery.is_safe_in_process || checkups.any(|checkup| *checkup != Checkup::Passed)
    }

    fn in_worker<P: Platform>(
        &self,
        platform: &P,
        info: &BackendInfo,
        worker: Worker,
        device: &Descriptor,
    ) -> Result<Handle<P>> {
        Ok(Either::Second(match is_probed(info) {
            true => self.discover(platform, info).device(worker, device)?,
            false => IsolatedDevice::new(worker, device.clone()),
        }))
    }
}

/// Opens a device to be tested or timed: its buffers are not pooled, and its kernels are not marked or checked.
pub(super) fn open_for_trial<P: Platform>(handle: &Handle<P>, device: &Descriptor) -> Result<Context<P>> {
    Ok(Context::unchosen(handle.open()?, device.clone(), Attachments::default()))
}

fn no_worker(backend: Backend) -> Error {
    let remedy = match Backend::ALL.contains(&backend) {
        _ if is_plug_in() => PLUG_IN_REMEDY.into(),
        true => "use `Auto`, and call `devpick::init()` first in `main` or set DEVPICK_WORKER".into(),
        false => format!("use `Auto::with`, and call `devpick::isolate::serve(\"{backend}\", …)` first in `main`"),
    };
    Error::new(
        ErrorKind::Input,
        format_args!("isolation needs a worker process: {remedy}; or wrap the backend in `isolate::Isolated`"),
    )
}
