use crate::{Context, Decision, Descriptor, Inventory, Kernel, Needs, Origin, Platform, Preference, Result, Selector};
use devpick_core::{Request, select};

const DEVICE_VARIABLE: &str = "DEVPICK_DEVICE";

/// Opens the best device for `kernel`, or the one that the user asked for. [`Picker`] has the options.
pub fn open<P: Platform>(platform: P, kernel: &Kernel) -> Result<Context<P>> {
    Picker::new(platform).kernel(kernel).open()
}

/// Chooses a device: for which work, by whose wishes, and under which of the program's own rules.
///
/// ```no_run
/// use devpick::{Auto, Picker};
///
/// let picker = Picker::new(Auto::new()).need("memory>=2GiB".parse()?);
/// println!("{}", picker.decide()?);
/// let context = picker.open()?;
/// # Ok::<(), devpick::Error>(())
/// ```
#[must_use]
pub struct Picker<P: Platform> {
    platform: P,
    request: Request,
    explicit: Option<Preference>,
}

impl<P: Platform> Picker<P> {
    /// A choice among the devices of `platform`.
    pub fn new(platform: P) -> Self {
        let mut request = Request::default();
        request.backend = platform.backend();
        Self { platform, request, explicit: None }
    }

    /// Adds a kernel that the device must be able to run.
    pub fn kernel(self, kernel: &Kernel) -> Self {
        self.needs(kernel.needs())
    }

    /// Adds a condition, such as `f64` or `memory>=4GiB`, that no user's selector overrides.
    pub fn need(mut self, condition: Selector) -> Self {
        self.request.needs.conditions.push(condition);
        self
    }

    /// Adds needs in full, such as the size of the largest buffer.
    pub fn needs(mut self, needs: &Needs) -> Self {
        self.request.needs = self.request.needs.and(needs);
        self
    }

    /// Demands these devices, ahead of every setting. `None` demands nothing, so an optional flag can be passed as it is.
    pub fn device(self, selector: impl Into<Option<Selector>>) -> Self {
        self.device_from(selector, Origin::Program)
    }

    /// As [`Picker::device`], with the origin that explanations name.
    pub fn device_from(mut self, selector: impl Into<Option<Selector>>, origin: Origin) -> Self {
        self.explicit = selector.into().map(|selector| Preference::new(selector, origin));
        self
    }

    /// Refuses devices for which `keep` is false, giving `reason`.
    pub fn filter(mut self, reason: &str, keep: impl Fn(&Descriptor) -> bool + Send + Sync + 'static) -> Self {
        self.request.filter(reason, keep);
        self
    }

    /// Prefers devices with a higher score. The user's selector still comes first, and the default order breaks ties.
    pub fn rank_by(mut self, score: impl Fn(&Descriptor) -> f64 + Send + Sync + 'static) -> Self {
        self.request.rank_by(score);
        self
    }

    /// Chooses without opening. Finding no device is a [`Decision`] too; the errors are malformed settings.
    pub fn decide(&self) -> Result<Decision> {
        self.survey().map(|(_, decision)| decision)
    }

    /// Chooses, and also returns the inventory that the choice was made from.
    pub fn survey(&self) -> Result<(Inventory, Decision)> {
        let mut request = self.request.clone();
        request.preference = self.preference()?;
        let inventory = match request.preference.selector.is_native_only() {
            true => self.platform.inventory_without_drivers(),
            false => self.platform.inventory(),
        };
        let decision = select(&inventory, &request);
        log::debug!("{decision}");
        Ok((inventory, decision))
    }

    /// Chooses a device and opens it.
    pub fn open(&self) -> Result<Context<P>> {
        Context::open(&self.platform, self.decide()?)
    }

    fn preference(&self) -> Result<Preference> {
        if let Some(explicit) = &self.explicit {
            return Ok(explicit.clone());
        }
        let value = std::env::var_os(DEVICE_VARIABLE).unwrap_or_default();
        match value.to_string_lossy().trim() {
            "" => Ok(Preference::default()),
            text => {
                let selector = text.parse::<Selector>().map_err(|error| error.about(DEVICE_VARIABLE))?;
                Ok(Preference::new(selector, Origin::Variable(DEVICE_VARIABLE.into())))
            }
        }
    }
}
