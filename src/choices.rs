use crate::{Backend, Decision, Inventory, Selector, Verdict};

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
pub(crate) fn list(inventory: &Inventory, automatic: &Decision, current: &Decision) -> Vec<Choice> {
    let is_auto = current.preference.selector.is_auto();
    let label =
        automatic.chosen.as_ref().map_or("Automatic".into(), |device| format!("Automatic (now {})", device.label()));
    let devices = inventory.devices().zip(&automatic.devices).map(|(device, assessment)| {
        let is_native = device.backend == Backend::Native;
        Choice {
            label: if is_native {
                format!("{} (no GPU, no driver)", device.label())
            } else {
                format!("{} ({}, {})", device.label(), device.platform, device.position)
            },
            selector: if is_native { Backend::Native.into() } else { device.into() },
            is_current: !is_auto && current.chosen.as_ref().is_some_and(|chosen| chosen.position == device.position),
            obstacle: (assessment.verdict == Verdict::Unfit).then(|| assessment.reason.clone()),
        }
    });
    [Choice { label, selector: Selector::default(), is_current: is_auto, obstacle: None }]
        .into_iter()
        .chain(devices)
        .collect()
}
