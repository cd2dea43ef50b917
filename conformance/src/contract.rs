//! What [`Platform`] and [`Device`] promise, checked on the traits themselves.

use crate::cases;
use crate::check::{Outcome, Stop, ensure, same};
use devpick::backend::{Device, Platform, Process};
use devpick::{Context, Descriptor, ErrorKind, Inventory, Picker, Position, Result};
use std::{collections::HashSet, sync::OnceLock};

/// One device under test.
pub struct Subject<P: Platform> {
    make: Box<dyn Fn() -> P + Send + Sync>,
    device: Descriptor,
    context: OnceLock<Result<Context<P>>>,
}

impl<P: Platform> Subject<P> {
    pub fn new(make: impl Fn() -> P + Send + Sync + 'static, device: Descriptor) -> Self {
        Self { make: Box::new(make), device, context: OnceLock::new() }
    }

    /// Opened by the first test to run. It skips the health check where it can, so that a backend which is half
    /// written still learns which tests it passes.
    pub fn context(&self) -> Result<&Context<P>> {
        let open = || if self.may_need_worker() { self.pick() } else { self.open_directly() };
        self.context.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    fn may_need_worker(&self) -> bool {
        (self.make)().backends().iter().any(|info| info.backend == self.device.backend && info.process == Process::Any)
    }

    fn pick(&self) -> Result<Context<P>> {
        Picker::new((self.make)()).settings(Default::default()).device(&self.device).open()
    }

    /// The platform and the handle are gone by the time that the context is used.
    fn open_directly(&self) -> Result<Context<P>> {
        Ok(Context::from_backend((self.make)().device(&self.device)?.open()?, self.device.clone()))
    }

    /// The platform, unless calling it would load a driver that is kept in workers.
    fn platform(&self) -> Outcome<P> {
        match self.may_need_worker() && self.context()?.backend_context().is_none() {
            true => Err(Stop::Skip(format!("{} has a driver that is not sound", self.device.backend))),
            false => Ok((self.make)()),
        }
    }
}

type Check<P> = fn(&Subject<P>) -> Outcome;

pub fn checks<P: Platform>() -> [(&'static str, Check<P>); 8] {
    [
        ("platform::listing", listing),
        ("platform::lookup", lookup),
        ("platform::two_contexts", two_contexts),
        ("platform::chosen", chosen),
        // These may fail a launch, which is told to whichever test waits next, so each has a context to itself.
        ("drivers::long_loops", |subject| cases::long_loops(&subject.pick()?)),
        ("slices::stray_indices", |subject| cases::stray_indices(&subject.pick()?)),
        ("pipelines::new_uniforms_are_checked", |subject| cases::new_uniforms_are_checked(&subject.pick()?)),
        // This counts every launch of its context.
        ("pipelines::profiles", |subject| cases::profiles(&subject.pick()?)),
    ]
}

fn listing<P: Platform>(subject: &Subject<P>) -> Outcome {
    let (platform, Descriptor { backend, id, .. }) = (subject.platform()?, &subject.device);
    let declared = platform.backends().iter().filter(|info| info.backend == *backend).count();
    ensure(declared == 1, format_args!("`backends` names {backend} {declared} times"))?;
    let (inventory, mut positions) = (platform.list(&[*backend]), HashSet::<Position>::new());
    for device in inventory.devices() {
        let is_own = [device.backend, device.position.backend] == [*backend; 2];
        ensure(is_own, format_args!("{device} is listed among the devices of {backend}"))?;
        ensure(positions.insert(device.position), format_args!("two devices are at {}", device.position))?;
    }
    ensure(inventory.devices().any(|device| device.id == *id), format_args!("a second listing has no `{id}`"))?;
    ensure(Inventory::from_json(&inventory.to_json())? == inventory, "a recording differs from what was listed")
}

fn lookup<P: Platform>(subject: &Subject<P>) -> Outcome {
    let (platform, mut wanted) = (subject.platform()?, subject.device.clone());
    wanted.position.device = wanted.position.device.wrapping_add(1);
    let found = platform.device(&wanted)?.descriptor().id.clone();
    ensure(found == wanted.id, format_args!("`{}` was sought at a new position, and `{found}` found", wanted.id))?;
    wanted = subject.device.clone();
    wanted.id += "/unplugged";
    let kind = platform.device(&wanted).and_then(|device| device.open()).err().map(|error| error.kind());
    ensure(kind == Some(ErrorKind::DeviceLost), format_args!("an unknown id gave {kind:?}, and not `device_gone`"))
}

fn two_contexts<P: Platform>(subject: &Subject<P>) -> Outcome {
    subject.platform()?;
    let (first, second) = (subject.open_directly()?, subject.open_directly()?);
    let (closed, kept) = (first.upload(&[1_u32, 2])?, second.upload(&[3_u32, 4])?);
    same("the first context's buffer", &closed.to_vec()?, &[1, 2])?;
    drop((closed, first));
    same("the second's, once the first is closed", &kept.to_vec()?, &[3, 4])
}

/// A picker also runs the health check, on a real device.
fn chosen<P: Platform>(subject: &Subject<P>) -> Outcome {
    same("the chosen device", &[&subject.pick()?.device().id], &[&subject.device.id])
}
