//! Sending another program to the chosen device, with no driver but those that lead there.

use super::{Claim, Picker, decide::Conditions};
use crate::machine::DriverChoice;
use crate::{Backend, Class, Decision, Descriptor, Inventory, Platform, Result};
use devpick_core::{Request, compat::Export};
use std::{collections::BTreeMap, ffi::OsString, process::Command};

/// The changes to its environment that send a program to a device, and keep broken drivers out of it.
///
/// They are what `devpick exec` sets, for the loaders of OpenCL and Vulkan, the makers' runtimes, and the tools of
/// [`compat::Tool`](crate::compat::Tool).
///
/// ```no_run
/// let environment = devpick::Picker::new(devpick::Auto::new()).application("fit").child_environment()?;
/// environment.apply(&mut std::process::Command::new("python")).arg("fit.py").status()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct ChildEnvironment {
    /// The choice, which has a device.
    pub decision: Decision,
    /// The variables to set.
    pub set: BTreeMap<String, OsString>,
    /// The inherited variables to remove.
    pub remove: Vec<String>,
    /// What a tool cannot be told, and what cannot be hidden from it.
    pub notes: Vec<String>,
    /// The claim on the device, if the picker is [exclusive](Picker::exclusive). Keep it while the child runs.
    pub claim: Option<Claim>,
}

impl ChildEnvironment {
    /// Makes the changes in `command`.
    pub fn apply<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        self.remove.iter().fold(command.envs(&self.set), Command::env_remove)
    }
}

/// A backend whose loader can be told which driver to load.
struct Loader {
    backend: Backend,
    drivers: DriverChoice,
    /// The device whose driver that is.
    entrance: Option<Descriptor>,
}

impl<P: Platform> Picker<P> {
    /// Chooses a device for another program, which need not use devpick.
    ///
    /// The program has no worker to keep a driver in, so one that misbehaves is taken only if nothing else fits.
    pub fn child_environment(&self) -> Result<ChildEnvironment> {
        let (conditions, mut notes) = (self.conditions()?, Vec::new());
        let Conditions { machine, settings } = &conditions;
        let (decision, claim) = self.choose_for_child(&conditions, &mut notes)?;
        let mut chosen = decision.device()?.clone();
        // Even with the GPU off: OpenCL programs reach the CPU only through a driver.
        let (mut inventory, mut request) = (self.inventory(machine, false), self.request.clone());
        self.layers.apply(settings, &inventory, &mut request)?;
        let mut loaders: Vec<_> = (machine.driver_choices(&self.platform))
            .map(|(backend, drivers)| Loader { backend, drivers, entrance: None })
            .collect();
        for loader in &mut loaders {
            keep_out_gpu_drivers(loader, &inventory, &mut request);
            loader.entrance = loop {
                let mut entrance = Export::entrance(loader.backend, &chosen, &inventory, &request).cloned();
                let Some(device) = &mut entrance else { break None };
                if !machine.check_health(&self.platform, device, false) {
                    break entrance;
                }
                super::decide::note_health(&mut inventory, device);
            };
        }
        if let Some(id) = loaders.iter().find_map(|loader| loader.drivers.id_alone(&chosen)) {
            chosen.id = id.into();
        }

        let is_loaded = |device: &Descriptor| {
            let Loader { drivers, entrance, .. } = loaders.iter().find(|loader| loader.backend == device.backend)?;
            Some(entrance.as_ref().is_some_and(|entrance| drivers.have_one_driver(entrance, device)))
        };
        let export = Export::new(&chosen, &inventory, &request, &settings.variables, &is_loaded);
        let mut set: BTreeMap<_, _> = export.set.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let mut remove: Vec<String> = export.remove.into_iter().map(Into::into).collect();
        for (name, value) in loaders.iter().flat_map(|loader| loader.drivers.only(loader.entrance.as_ref())) {
            match value {
                Some(value) => set.extend([(name, value)]),
                None => remove.extend(settings.variables.get(&name).is_some().then_some(name)),
            }
        }
        // A driver's failure matters to the child if it cannot be kept out, or leaves the child with none.
        let is_served = |backend| loaders.iter().any(|loader| loader.backend == backend && loader.entrance.is_some());
        let failures = inventory.problems().iter().filter(|problem| !problem.is_absence && !is_served(problem.backend));
        notes.extend(export.notes.into_iter().chain(failures.map(ToString::to_string)));
        Ok(ChildEnvironment { decision, set, remove, notes, claim })
    }

    fn choose_for_child(&self, conditions: &Conditions, notes: &mut Vec<String>) -> Result<(Decision, Option<Claim>)> {
        let mut request = self.request.clone();
        loop {
            let (decision, claim) = self.choose(request.clone(), conditions)?;
            let Some(device) = &decision.chosen else { break };
            let Some(objection) = Export::objection(device) else { return Ok((decision, claim)) };
            notes.push(format!("{device} is passed over unless you ask for it: {objection}"));
            let position = device.position;
            request.filter(objection, move |other| other.position != position);
        }
        let (decision, claim) = self.choose(self.request.clone(), conditions)?;
        let device = decision.device()?;
        *notes =
            Vec::from_iter(Export::objection(device).map(|objection| format!("only {device} fits, and {objection}")));
        Ok((decision, claim))
    }
}

/// A CPU device is no way in if its driver would bring a GPU that was not chosen.
fn keep_out_gpu_drivers(loader: &Loader, inventory: &Inventory, request: &mut Request) {
    let gpus = || inventory.devices().filter(|device| device.class.is_gpu());
    let is_beside_gpu = |device: &&Descriptor| gpus().any(|gpu| loader.drivers.have_one_driver(gpu, device));
    let cpus = inventory.devices().filter(|device| matches!(device.class, Class::Cpu | Class::Software));
    let tainted: Vec<_> = cpus.filter(is_beside_gpu).map(|device| device.position).collect();
    request.filter("its driver is also a GPU's", move |device| !tainted.contains(&device.position));
}
