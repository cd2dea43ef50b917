//! The order of precedence.

use super::{Config, Located, Scope, Section};
use crate::compat::Tool;
use crate::policy::{Caution, Denial};
use crate::{Inventory, Origin, Preference, Request, Result, Selector, Variables};
use std::time::Duration;

const DEVICE_VARIABLE: &str = "DEVPICK_DEVICE";

/// What the user and the administrator have set. The default is nothing, which suits tests.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The environment.
    pub variables: Variables,
    /// The user's config file.
    pub user: Config,
    /// The system's config file.
    pub system: Config,
}

/// What the program says of itself, which decides the settings that apply to it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Layers {
    /// A flag or a call, which beats every setting.
    pub explicit: Option<Preference>,
    /// The application's name.
    pub application: Option<String>,
    /// The names of its kernels. Where their sections disagree, the earlier wins.
    pub kernels: Vec<String>,
    /// Other tools whose variables it honours. The first one that is set wins.
    pub tools: Vec<Tool>,
    /// What it ships with, which every setting beats.
    pub defaults: Config,
    /// The devices that it asks for if no setting, and nothing in its defaults, names any.
    pub default_device: Option<Selector>,
}

/// A wish for kernels to run in a worker process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Isolation {
    /// The longest that a launch may take there.
    pub launch_limit: Option<Duration>,
}

/// The winning source, before any device is known.
enum Source {
    Selector(Preference),
    Tool(Tool),
}

/// A section that applies.
struct Applied<'a> {
    section: &'a Section,
    /// The file, unless these are the application's defaults.
    path: Option<&'a str>,
}

impl Layers {
    /// Whether the settings ask for the native backend alone, so that no driver need be loaded.
    pub fn is_off(&self, settings: &Settings) -> Result<bool> {
        Ok(match self.winner(settings)?.0 {
            Source::Selector(preference) => preference.selector.is_native_only(),
            Source::Tool(tool) => tool.is_off(&settings.variables),
        })
    }

    /// Whether the config files ask for kernels to run in a worker process. A time limit implies that they do.
    pub fn isolation(&self, settings: &Settings) -> Option<Isolation> {
        let sections = self.sections(settings);
        let launch_limit = sections.iter().find_map(|applied| applied.section.launch_limit);
        let wish =
            sections.iter().find_map(|applied| applied.section.isolate.or(applied.section.launch_limit.map(|_| true)));
        (wish == Some(true)).then_some(Isolation { launch_limit })
    }

    /// Puts the preference in force, and the config files' rules, into `request`.
    pub fn apply(&self, settings: &Settings, inventory: &Inventory, request: &mut Request) -> Result<()> {
        let (source, sections_ahead) = self.winner(settings)?;
        request.preference = match source {
            Source::Selector(preference) => preference,
            Source::Tool(tool) => tool.preference(&settings.variables, inventory, &request.needs)?,
        };
        request.local_rank = crate::policy::sharing::local_rank(&settings.variables);
        let sections = self.sections(settings);
        let denials = sections.iter().enumerate().flat_map(|(index, applied)| {
            applied
                .section
                .deny
                .iter()
                .map(move |deny| Denial { rule: self.preference(applied, deny), yields: index >= sections_ahead })
        });
        request.denials = denials.collect();
        let cautious = sections.iter().find_map(|applied| Some((applied, applied.section.cautious.as_ref()?)));
        request.caution = cautious.filter(|(_, flag)| flag.value).map(|(applied, flag)| Caution {
            origin: self.origin(applied, flag.line),
            known_good: sections
                .iter()
                .flat_map(|applied| &applied.section.known_good)
                .map(|good| good.value.clone())
                .collect(),
        });
        Ok(())
    }

    /// The first source that is set, and how many sections come no later than it.
    fn winner(&self, settings: &Settings) -> Result<(Source, usize)> {
        if let Some(explicit) = &self.explicit {
            return Ok((Source::Selector(explicit.clone()), 0));
        }
        for name in self.application.as_deref().map(variable_of).into_iter().chain([DEVICE_VARIABLE.into()]) {
            if let Some(text) = settings.variables.filled(&name) {
                let selector = text.parse::<Selector>().map_err(|error| error.about(&name))?;
                return Ok((Source::Selector(Preference::new(selector, Origin::Variable(name))), 0));
            }
        }
        if let Some(&tool) = self.tools.iter().find(|tool| tool.is_set(&settings.variables)) {
            return Ok((Source::Tool(tool), 0));
        }
        let configured = self.sections(settings).into_iter().zip(1..).find_map(|(applied, count)| {
            Some((Source::Selector(self.preference(&applied, applied.section.device.as_ref()?)), count))
        });
        let fallback = match (&self.default_device, self.tools.first()) {
            (Some(selector), _) => Source::Selector(Preference::new(selector.clone(), self.own_origin())),
            (None, Some(&tool)) => Source::Tool(tool),
            (None, None) => Source::Selector(Preference::default()),
        };
        Ok(configured.unwrap_or((fallback, usize::MAX)))
    }

    /// File by file, from the most particular section to the general one.
    fn sections<'a>(&'a self, settings: &'a Settings) -> Vec<Applied<'a>> {
        let application = self.application.as_deref();
        let of_kernels = self
            .kernels
            .iter()
            .flat_map(|kernel| [application, None].map(|application| Scope::new(application, Some(kernel))));
        let mut scopes: Vec<_> = of_kernels.chain([Scope::new(application, None), Scope::default()]).collect();
        scopes.dedup();
        let files = [(&settings.user, true), (&settings.system, true), (&self.defaults, false)];
        let applied = |(config, is_file): (&'a Config, bool)| {
            scopes.iter().filter_map(move |scope| {
                Some(Applied { section: config.sections.get(scope)?, path: is_file.then_some(&config.path) })
            })
        };
        files.into_iter().flat_map(applied).collect()
    }

    fn origin(&self, applied: &Applied, line: usize) -> Origin {
        match applied.path {
            Some(path) => Origin::Config { path: path.into(), line },
            None => self.own_origin(),
        }
    }

    fn own_origin(&self) -> Origin {
        Origin::DefaultOf(self.application.clone().unwrap_or_else(|| "the program".into()))
    }

    fn preference(&self, applied: &Applied, selector: &Located<Selector>) -> Preference {
        Preference::new(selector.value.clone(), self.origin(applied, selector.line))
    }
}

/// `my-app` has `MY_APP_DEVICE`.
fn variable_of(application: &str) -> String {
    let name = application.trim().chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' });
    name.chain("_DEVICE".chars()).collect()
}
