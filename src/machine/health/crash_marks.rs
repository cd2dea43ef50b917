//! Keeps track of the kernel that a device is busy with, to mark it if the device or the process then dies.

use crate::machine::Machine;
use crate::run::{Call, Kernel, Observer};
use devpick_core::{Descriptor, Error, ErrorKind, backend::Drivers};
use devpick_host::{cache::Topic, lock};
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex};
use std::{cell::Cell, collections::BTreeMap, ffi::CString, fs, path::PathBuf};

/// The file whose presence keeps one kernel off one device.
pub struct Mark {
    path: PathBuf,
    /// Made in advance, as a signal handler cannot allocate.
    #[cfg_attr(not(unix), expect(dead_code))]
    pub(super) c_path: CString,
}

/// Marks are never freed, so that a signal handler can read one at any moment.
static MARKS: Mutex<BTreeMap<PathBuf, &'static Mark>> = Mutex::new(BTreeMap::new());
/// For the latest unfinished kernel of any device.
pub(super) static LATEST: AtomicMark = AtomicMark(AtomicPtr::new(null_mut()));

thread_local! {
    /// How many calls into a driver this thread is inside.
    pub(super) static DRIVER_CALLS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub(super) struct AtomicMark(AtomicPtr<Mark>);

impl AtomicMark {
    pub fn get(&self) -> Option<&'static Mark> {
        // SAFETY: it is null or comes from a `&'static Mark`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    fn set(&self, mark: Option<&'static Mark>) {
        self.0.store(pointer(mark), Ordering::Release);
    }

    /// Does nothing if it no longer holds `old`.
    fn replace(&self, old: Option<&'static Mark>, new: Option<&'static Mark>) {
        _ = self.0.compare_exchange(pointer(old), pointer(new), Ordering::AcqRel, Ordering::Relaxed);
    }
}

fn pointer(mark: Option<&'static Mark>) -> *mut Mark {
    mark.map_or(null_mut(), |mark| from_ref(mark).cast_mut())
}

impl Machine {
    /// A backend with no driver is the last resort, and so is never marked.
    pub(in crate::machine) fn crash_marker(&self, device: &Descriptor) -> Option<Box<dyn Observer>> {
        self.real(device.backend).filter(|info| info.drivers != Drivers::None)?;
        let folder = std::path::absolute(self.cache.section(Topic::Crashes).folder()?).ok()?;
        fs::create_dir_all(&folder).ok()?;
        #[cfg(unix)]
        if crate::machine::workers::is_initialised() {
            super::signals::install();
        }
        let prefix = folder.join(self.health_key(device));
        let device = DeviceState { prefix, unfinished: AtomicMark::default(), is_dead: AtomicBool::new(false) };
        Some(Box::new(CrashMarker { device: Arc::new(device), kernel: None }))
    }
}

struct DeviceState {
    /// How the names of its marks start.
    prefix: PathBuf,
    /// For the kernel that was launched last, until a wait shows that it has ended.
    unfinished: AtomicMark,
    is_dead: AtomicBool,
}

impl DeviceState {
    fn note_idle(&self) {
        let finished = self.unfinished.get();
        self.unfinished.replace(finished, None);
        LATEST.replace(finished, None);
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        self.note_idle();
    }
}

struct CrashMarker {
    device: Arc<DeviceState>,
    /// For the kernel whose calls it sees, if it sees those of one.
    kernel: Option<&'static Mark>,
}

impl Observer for CrashMarker {
    fn of_kernel(&self, kernel: &Kernel) -> Option<Box<dyn Observer>> {
        let mut path = self.device.prefix.clone();
        path.as_mut_os_string().push(format!("-{}", kernel.needs().kernels.first()?));
        let c_path = CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
        let mark = *lock(&MARKS).entry(path.clone()).or_insert_with(|| Box::leak(Box::new(Mark { path, c_path })));
        Some(Box::new(Self { device: Arc::clone(&self.device), kernel: Some(mark) }))
    }

    fn before(&self, call: Call) {
        DRIVER_CALLS.set(DRIVER_CALLS.get() + 1);
        if call == Call::Launch {
            self.device.unfinished.set(self.kernel);
        }
        if matches!(call, Call::Launch | Call::Compile) {
            LATEST.set(self.kernel);
        }
    }

    fn after(&self, call: Call, failure: Option<&Error>) {
        DRIVER_CALLS.set(DRIVER_CALLS.get() - 1);
        let device = &self.device;
        if call == Call::Compile {
            LATEST.replace(self.kernel, device.unfinished.get());
        }
        let has_died = failure.is_some_and(|error| matches!(error.kind(), ErrorKind::DeviceLost | ErrorKind::Crashed));
        // Whatever is tried on a device that is already dead is not to blame.
        if has_died
            && !device.is_dead.swap(true, Ordering::Relaxed)
            && let Some(mark) = self.kernel.or(device.unfinished.get())
        {
            _ = fs::File::create(&mark.path);
        }
        if call == Call::Wait || failure.is_some() {
            device.note_idle();
        }
    }
}
