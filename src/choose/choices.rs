use crate::{Class, Decision, Descriptor, Inventory, Selector, Verdict};
use devpick_core::backend::{BackendInfo, Drivers};

/// One entry for a settings dialog or a menu.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// What to show.
    pub label: String,
    /// What to [save](crate::settings::save_choice). It pins the device by its id.
    pub selector: Selector,
    /// Whether it is in force.
    pub is_current: bool,
    /// Why it cannot do the work, if so: show it greyed out.
    pub obstacle: Option<String>,
}

/// `automatic` is the decision under `auto`, and `current` the one under the settings in force.
pub(super) fn list(
    backends: &[BackendInfo],
    inventory: &Inventory,
    automatic: &Decision,
    current: &Decision,
) -> Vec<Choice> {
    let is_auto = current.preference.selector.is_auto();
    let label =
        automatic.chosen.as_ref().map_or("Automatic".into(), |device| format!("Automatic (now {})", device.label()));
    // Its backend's name is a selector that outlasts a change of processor, and that loads no driver.
    let is_plain_cpu = |device: &Descriptor| {
        device.class == Class::Cpu
            && backends.iter().any(|info| info.backend == device.backend && info.drivers == Drivers::None)
            && inventory.devices().filter(|other| other.backend == device.backend).nth(1).is_none()
    };
    let devices = inventory.devices().zip(&automatic.devices).map(|(device, assessment)| {
        let is_plain_cpu = is_plain_cpu(device);
        Choice {
            label: if is_plain_cpu {
                format!("{} (no GPU, no driver)", device.label())
            } else {
                let platform = if device.platform.is_empty() { device.backend.as_str() } else { &device.platform };
                format!("{} ({platform}, {})", device.label(), device.position)
            },
            selector: if is_plain_cpu { device.backend.into() } else { device.into() },
            is_current: !is_auto && current.chosen.as_ref().is_some_and(|chosen| chosen.position == device.position),
            obstacle: (assessment.verdict == Verdict::Unfit).then(|| assessment.reason.clone()),
        }
    });
    [Choice { label, selector: Selector::default(), is_current: is_auto, obstacle: None }]
        .into_iter()
        .chain(devices)
        .collect()
}
