//! Everything but the machine that a choice depends on.

use crate::{Backend, Descriptor, Error, Needs, Position, Selector, Verdict, text};
use std::{fmt, sync::Arc};

type DeviceFn<T> = Arc<dyn Fn(&Descriptor) -> T + Send + Sync>;

/// What the work needs, what the user prefers, and the program's own rules.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// What the work needs.
    pub needs: Needs,
    /// The selector in force.
    pub preference: Preference,
    /// The backend that the program named by its type parameter, whose software devices may then serve.
    pub backend: Option<Backend>,
    /// The needs of each form that the work can take, most wanted first. A device must meet one, if there are any.
    pub variants: Vec<Needs>,
    /// The same for each further part of the work.
    further_variants: Vec<Vec<Needs>>,
    /// How many distinct pieces of hardware to choose, if not simply one device.
    pub count: Option<std::num::NonZeroUsize>,
    pub(crate) local_rank: Option<super::sharing::LocalRank>,
    claimed: Vec<Position>,
    /// The size of the job. With one, the least predicted time comes before the default order.
    pub workload: Option<super::Workload>,
    pub(crate) denials: Vec<Denial>,
    pub(crate) caution: Option<Caution>,
    failures: Vec<(Position, String)>,
    filters: Vec<(String, DeviceFn<bool>)>,
    score: Option<DeviceFn<f64>>,
}

/// Devices that a config file keeps out.
#[derive(Clone)]
pub(crate) struct Denial {
    pub rule: Preference,
    /// Whether the selector in force takes precedence, and so wins by pointing at one device.
    pub yields: bool,
}

/// GPUs are used by default only if they are known to be good.
#[derive(Clone)]
pub(crate) struct Caution {
    pub origin: Origin,
    pub known_good: Vec<Selector>,
}

impl Request {
    /// Adds a part of the work that can take these forms, most wanted first. The first such part's are `variants`.
    pub fn offer(&mut self, variants: Vec<Needs>) {
        if self.variants.is_empty() {
            self.variants = variants;
        } else if !variants.is_empty() {
            self.further_variants.push(variants);
        }
    }

    /// The forms of each part that has been offered.
    pub fn offers(&self) -> impl Iterator<Item = &[Needs]> {
        [&self.variants].into_iter().chain(&self.further_variants).map(Vec::as_slice).filter(|it| !it.is_empty())
    }

    /// For each offer, the first variant that `device` can run, or why it cannot do the work at all.
    pub(super) fn fit(&self, device: &Descriptor) -> Result<Vec<usize>, (Verdict, String)> {
        let check = |needs: &Needs| {
            let shortfall = needs.shortfall(device).map(|reason| (Verdict::Unfit, reason));
            shortfall.or_else(|| Some((Verdict::Broken, device.health.objection(needs)?))).map_or(Ok(()), Err)
        };
        let first_fit = |variants: &[Needs]| {
            let last = variants.len() - 1;
            let earlier = variants[..last].iter().position(|variant| check(variant).is_ok());
            earlier.map_or_else(|| check(&variants[last]).map(|()| last), Ok)
        };
        check(&self.needs)?;
        let variants = self.offers().map(first_fit).collect::<Result<_, _>>()?;
        let failure = self.failures.iter().find(|(failed, _)| *failed == device.position);
        failure.map_or(Ok(variants), |(_, reason)| Err((Verdict::Broken, reason.clone())))
    }

    /// Leaves out a device on which this very work has just failed.
    pub fn exclude(&mut self, device: Position, error: &Error) {
        self.failures.push((device, format!("failed at this work: {}", text::one_line(&error.to_string()))));
    }

    /// Leaves out a device that another process has to itself.
    pub fn exclude_claimed(&mut self, device: Position) {
        self.claimed.push(device);
    }

    /// Refuses devices for which `keep` is false, giving `reason`.
    pub fn filter(&mut self, reason: &str, keep: impl Fn(&Descriptor) -> bool + Send + Sync + 'static) {
        self.filters.push((reason.into(), Arc::new(keep)));
    }

    /// Prefers devices with a higher score. The user's selector still comes first, and the default order breaks ties.
    pub fn rank_by(&mut self, score: impl Fn(&Descriptor) -> f64 + Send + Sync + 'static) {
        self.score = Some(Arc::new(score));
    }

    /// What it forbids, without what it asks for.
    pub(crate) fn rules(&self) -> Self {
        let (denials, filters) = (self.denials.clone(), self.filters.clone());
        Self { denials, filters, failures: self.failures.clone(), ..Self::default() }
    }

    pub(super) fn refusal(&self, device: &Descriptor) -> Option<String> {
        if self.claimed.contains(&device.position) {
            return Some("is claimed by another process".into());
        }
        let (reason, _) = self.filters.iter().find(|(_, keep)| !keep(device))?;
        Some(format!("is refused by the program: {reason}"))
    }

    pub(super) fn score(&self, device: &Descriptor) -> f64 {
        self.score.as_ref().map_or(0.0, |score| score(device))
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("needs", &self.needs)
            .field("preference", &self.preference)
            .finish_non_exhaustive()
    }
}

/// A selector, and where it was set.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Preference {
    /// The devices wanted.
    pub selector: Selector,
    /// Who wants them.
    pub origin: Origin,
    /// What the user should know of how it was read, such as a silent fallback of another tool's.
    pub notes: Vec<String>,
}

impl Preference {
    /// A preference with these parts.
    pub fn new(selector: Selector, origin: Origin) -> Self {
        Self { selector, origin, notes: Vec::new() }
    }
}

impl fmt::Display for Preference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Origin::Unset => f.write_str("the default order"),
            _ => write!(f, "`{}` from {}", self.selector, self.origin),
        }
    }
}

/// Where a setting comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Nobody set it.
    #[default]
    Unset,
    /// A call in the program.
    Program,
    /// The program's own input, such as a flag or a file.
    Input(String),
    /// An environment variable.
    Variable(String),
    /// A line of a config file.
    Config {
        /// The file.
        path: String,
        /// The line, from 1.
        line: usize,
    },
    /// The default of the application, or of a tool that it imitates, which every setting overrules.
    DefaultOf(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("the defaults"),
            Self::Program => f.write_str("the program"),
            Self::Config { path, line } => write!(f, "{path}:{line}"),
            Self::DefaultOf(name) => write!(f, "the default of {name}"),
            Self::Input(name) | Self::Variable(name) => f.write_str(name),
        }
    }
}
