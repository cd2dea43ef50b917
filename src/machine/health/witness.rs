//! Keeps track of the kernels that a device is busy with, to [mark](super::marks) them if it or the process then dies.

use super::marks::Mark;
use crate::machine::Machine;
use crate::run::{Call, Kernel, Observer};
use devpick_core::{Descriptor, Error, ErrorKind, backend::Drivers};
use devpick_host::{cache::Topic, lock};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{cell::Cell, fs, path::PathBuf};

/// How many kernels are being built, which happens on threads of their own.
pub(super) static BUILDS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// How many calls into a driver this thread is inside.
    pub(super) static DRIVER_CALLS: Cell<u32> = const { Cell::new(0) };
}

/// How a device is opened, as far as blame is concerned.
#[derive(Clone, Copy)]
pub struct Custody {
    pub is_in_worker: bool,
    /// A suspect is to run on it. Each launch is then waited for, so that a crash has one kernel to point at.
    pub is_trial: bool,
}

impl Machine {
    /// A backend with no driver is the last resort, and so is never marked.
    pub(in crate::machine) fn witness(&self, device: &Descriptor, custody: Custody) -> Option<Box<dyn Observer>> {
        self.real(device.backend).filter(|info| info.drivers != Drivers::None)?;
        let folder = std::path::absolute(self.cache.section(Topic::Crashes).folder()?).ok()?;
        fs::create_dir_all(&folder).ok()?;
        #[cfg(unix)]
        if crate::machine::workers::is_initialised() && !custody.is_in_worker {
            super::signals::install();
        }
        let device = DeviceState {
            prefix: folder.join(self.health_key(device)),
            custody,
            suspects: device.health.suspect_kernels.clone(),
            may_ban: !self.environment.has_fatal_limit(),
            unfinished: Mutex::default(),
            is_dead: AtomicBool::new(false),
        };
        Some(Box::new(Witness { device: Arc::new(device), kernel: None }))
    }
}

struct DeviceState {
    /// How the names of its marks start.
    prefix: PathBuf,
    custody: Custody,
    suspects: Vec<String>,
    /// Not under limits that would kill a driver with any kernel.
    may_ban: bool,
    /// Those that were launched since the last wait, or are being built.
    unfinished: Mutex<Vec<Arc<KernelState>>>,
    is_dead: AtomicBool,
}

struct KernelState {
    mark: &'static Mark,
    /// Whether it is in the device's list, which spares most launches the lock.
    is_unfinished: AtomicBool,
    /// Whether it is a suspect that has yet to get through a launch.
    awaits_acquittal: AtomicBool,
}

impl DeviceState {
    #[cold]
    fn note_begun(&self, kernel: &Arc<KernelState>) {
        let mut unfinished = lock(&self.unfinished);
        if !kernel.is_unfinished.swap(true, Relaxed) {
            kernel.mark.unfinished.fetch_add(u32::from(!self.custody.is_in_worker), Relaxed);
            unfinished.push(Arc::clone(kernel));
        }
    }

    /// Of one kernel, or of all.
    fn note_finished(&self, only: Option<&Arc<KernelState>>) {
        let is_meant = |kernel: &mut Arc<KernelState>| only.is_none_or(|only| Arc::ptr_eq(only, kernel));
        for kernel in lock(&self.unfinished).extract_if(.., is_meant) {
            kernel.is_unfinished.store(false, Relaxed);
            kernel.mark.unfinished.fetch_sub(u32::from(!self.custody.is_in_worker), Relaxed);
        }
    }

    #[cold]
    fn note_death(&self, cause: &Error) {
        // Whatever is tried on a device that is already dead is not to blame.
        if !self.is_dead.swap(true, Relaxed) && !cause.is_external() {
            let unfinished = lock(&self.unfinished);
            let is_alone = unfinished.iter().all(|kernel| std::ptr::eq(kernel.mark, unfinished[0].mark));
            for KernelState { mark, .. } in unfinished.iter().map(|kernel| &**kernel) {
                let is_watched = self.custody.is_in_worker || mark.is_on_trial.load(Relaxed);
                if is_alone && is_watched && self.may_ban { &mark.ban } else { &mark.suspicion }.create();
            }
        }
        self.note_finished(None);
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        self.note_finished(None);
    }
}

struct Witness {
    device: Arc<DeviceState>,
    /// The kernel whose calls it sees, if it sees those of one.
    kernel: Option<Arc<KernelState>>,
}

impl Observer for Witness {
    fn of_kernel(&self, kernel: &Kernel) -> Option<Box<dyn Observer>> {
        let (device, fingerprint) = (Arc::clone(&self.device), kernel.needs().kernels.first()?);
        let mut path = device.prefix.clone();
        path.as_mut_os_string().push(format!("-{fingerprint}"));
        let (mark, is_tried) = (Mark::at(path)?, device.custody.is_trial && device.suspects.contains(fingerprint));
        mark.is_on_trial.store(is_tried && !device.custody.is_in_worker && device.may_ban, Relaxed);
        let kernel = KernelState { mark, is_unfinished: false.into(), awaits_acquittal: is_tried.into() };
        Some(Box::new(Self { device, kernel: Some(Arc::new(kernel)) }))
    }

    fn awaits_launches(&self) -> bool {
        self.device.custody.is_trial
    }

    fn before(&self, call: Call) {
        DRIVER_CALLS.set(DRIVER_CALLS.get() + 1);
        if call == Call::Compile {
            BUILDS.fetch_add(1, Relaxed);
        }
        if let Some(kernel) = self.kernel.as_ref().filter(|kernel| !kernel.is_unfinished.load(Relaxed)) {
            self.device.note_begun(kernel);
        }
    }

    fn after(&self, call: Call, failure: Option<&Error>) {
        DRIVER_CALLS.set(DRIVER_CALLS.get() - 1);
        if let Some(death) = failure.filter(|error| matches!(error.kind(), ErrorKind::DeviceLost | ErrorKind::Crashed))
        {
            self.device.note_death(death);
        }
        match (call, &self.kernel) {
            (Call::Compile, kernel) => {
                BUILDS.fetch_sub(1, Relaxed);
                self.device.note_finished(kernel.as_ref());
            }
            (Call::Launch, Some(kernel)) if self.awaits_launches() => {
                self.device.note_finished(Some(kernel));
                if failure.is_none() && kernel.awaits_acquittal.swap(false, Relaxed) {
                    kernel.mark.suspicion.remove();
                }
            }
            (Call::Wait, _) => self.device.note_finished(None),
            _ => {}
        }
    }
}
