//! Listing a platform's devices, with each backend's drivers tried where they can do least harm.

use super::drivers::{Discovery, DriverChoice, DriverReport, Loader, Thoroughness};
use super::{Machine, workers::DEFAULT_DEADLINE};
use devpick_core::backend::{BackendInfo, Drivers, Platform, Process};
use devpick_core::{Backend, Inventory};
use devpick_host::cache::Topic;
use devpick_host::{digest::digest, fork::has_inherited_drivers};
use std::thread;

/// Whether the machine tries its drivers before the program loads them.
pub(super) fn is_probed(info: &BackendInfo) -> bool {
    info.process == Process::Any && info.drivers != Drivers::None
}

impl Machine {
    /// Every device, less those that the environment hides.
    pub fn inventory(&self, platform: &impl Platform) -> Inventory {
        self.without_hidden_cards(self.list(platform, |_| true))
    }

    /// Only the devices that need no driver. None is loaded.
    pub fn driverless_inventory(&self, platform: &impl Platform) -> Inventory {
        self.list(platform, |info| info.drivers == Drivers::None)
    }

    /// Tries every installed driver by itself, and remembers nothing.
    pub fn driver_reports(&self, platform: &impl Platform) -> Vec<DriverReport> {
        let probed = self.backends.iter().filter(|info| is_probed(info));
        let discoveries = in_parallel(probed, |info| self.probe(platform, info, Thoroughness::EachDriver));
        discoveries.into_iter().flat_map(|discovery| discovery.drivers).collect()
    }

    /// The backends for which another program can be given one driver alone.
    pub fn driver_choices(&self, platform: &impl Platform) -> impl Iterator<Item = (Backend, DriverChoice)> {
        let choice = |info: &BackendInfo| {
            let loader =
                Loader::of(info.drivers, &self.environment).filter(|_| self.workers.serving(info).is_some())?;
            Some((info.backend, DriverChoice::new(loader, self.recall(platform, info, Thoroughness::EachDriver))?))
        };
        in_parallel(self.backends.iter().filter(|info| is_probed(info)), choice).into_iter().flatten()
    }

    /// The backends whose drivers would be tried in a worker if there were one.
    pub fn unguarded(&self) -> impl Iterator<Item = Backend> {
        let is_unguarded = |info: &&BackendInfo| is_probed(info) && self.workers.serving(info).is_none();
        self.backends.iter().filter(is_unguarded).map(|info| info.backend)
    }

    pub(super) fn list(&self, platform: &impl Platform, is_wanted: impl Fn(&BackendInfo) -> bool) -> Inventory {
        let (probed, direct): (Vec<_>, Vec<_>) =
            self.backends.iter().filter(|info| is_wanted(info)).partition(|info| is_probed(info));
        let direct: Vec<_> = direct.into_iter().map(|info| info.backend).collect();
        let direct = (!direct.is_empty()).then(|| platform.list(&direct));
        if probed.is_empty() {
            return direct.unwrap_or_default();
        }
        // Recalling takes less time than starting a thread does.
        let known: Vec<_> = probed.iter().map(|info| self.remembered(info, Thoroughness::WhereInDoubt)).collect();
        let unknown = probed.into_iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(info, _)| info);
        let mut found = in_parallel(unknown, |info| self.discover(platform, info)).into_iter();
        let discoveries = known.into_iter().filter_map(|known| known.or_else(|| found.next()));
        Inventory::merge(discoveries.map(|discovery| discovery.inventory).chain(direct))
    }

    /// What a probe finds, or found lately.
    pub(super) fn discover(&self, platform: &impl Platform, info: &BackendInfo) -> Discovery {
        self.recall(platform, info, Thoroughness::WhereInDoubt)
    }

    fn recall(&self, platform: &impl Platform, info: &BackendInfo, thoroughness: Thoroughness) -> Discovery {
        let Some(key) = self.discovery_key(info, thoroughness) else { return self.probe(platform, info, thoroughness) };
        // The usual probe may have tried each driver already, and a hang is not to be waited for twice.
        let is_thorough = |usual: &Discovery| usual.has_tried_each;
        if thoroughness == Thoroughness::EachDriver
            && let Some(usual) = self.remembered(info, Thoroughness::WhereInDoubt).filter(is_thorough)
        {
            return usual;
        }
        self.cache.section(Topic::Inventories).get_or_make(&key, || {
            let discovery = self.probe(platform, info, thoroughness);
            let lifetime = discovery.lifetime;
            (discovery, lifetime)
        })
    }

    fn remembered(&self, info: &BackendInfo, thoroughness: Thoroughness) -> Option<Discovery> {
        self.cache.section(Topic::Inventories).get(&self.discovery_key(info, thoroughness)?)
    }

    /// `None` in a forked child, where what cannot be loaded says nothing of the machine.
    fn discovery_key(&self, info: &BackendInfo, thoroughness: Thoroughness) -> Option<String> {
        // What was listed in process says nothing of how a driver behaves, so it is kept apart.
        let has_worker = self.workers.serving(info).is_some();
        (has_worker || !has_inherited_drivers()).then(|| {
            digest(format!("{} {} {has_worker} {thoroughness:?}", self.environment.fingerprint(info), self.owner))
        })
    }

    fn probe(&self, platform: &impl Platform, info: &BackendInfo, thoroughness: Thoroughness) -> Discovery {
        let deadline = self.workers.deadline().unwrap_or(DEFAULT_DEADLINE);
        match self.workers.serving(info) {
            Some(worker) => Discovery::through_workers(info, &self.environment, &worker, deadline, thoroughness),
            None => Discovery::in_process(info, &self.environment, platform.list(&[info.backend])),
        }
    }
}

/// Drivers are slow to start, so they overlap. An item for which no thread can be had waits its turn on this one.
pub(super) fn in_parallel<T: Copy + Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let work = &work;
    thread::scope(|scope| {
        let start = |item| (item, thread::Builder::new().spawn_scoped(scope, move || work(item)));
        let threads: Vec<_> = items.into_iter().map(start).collect();
        let results = threads.into_iter().map(|(item, thread)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(item),
        });
        results.collect()
    })
}
