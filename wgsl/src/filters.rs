//! The checks that a kernel turns off itself, by WGSL's own means: `diagnostic(off, devpick.out_of_bounds)`.

use crate::listing::Refusal;
use devpick_core::kernel::Check;
use naga::diagnostic_filter::{DiagnosticFilterNode, FilterableTriggeringRule, Severity};
use naga::{Function, Handle, Module, Span};
use std::collections::BTreeMap;

/// Whether each check that is mentioned is off.
type Settings = BTreeMap<Check, bool>;

pub struct Filters {
    /// By a directive, or by the entry point's attribute.
    kernel: Settings,
    /// By the attributes of other functions, each for its own lines.
    functions: Vec<(Span, Settings)>,
}

impl Filters {
    /// The module has one entry point.
    pub fn of(module: &Module) -> Result<Self, Refusal> {
        let own = |(handle, function): (_, &Function)| {
            Ok((module.functions.get_span(handle), settings(module, function, module.diagnostic_filter_leaf)?))
        };
        let mut functions: Vec<_> = module.functions.iter().map(own).collect::<Result<_, _>>()?;
        functions.retain(|(_, settings)| !settings.is_empty());
        Ok(Self { kernel: settings(module, &module.entry_points[0].function, None)?, functions })
    }

    pub fn is_off(&self, check: Check, at: Span) -> bool {
        let start = at.to_range().unwrap_or_default().start;
        let around = self.functions.iter().filter(|(span, _)| span.to_range().is_some_and(|it| it.contains(&start)));
        around.map(|(_, settings)| settings).chain([&self.kernel]).find_map(|it| it.get(&check)) == Some(&true)
    }
}

/// naga chains a function's filters to the module's, the nearest first. These are the ones before `end`.
fn settings(
    module: &Module,
    function: &Function,
    end: Option<Handle<DiagnosticFilterNode>>,
) -> Result<Settings, Refusal> {
    let (nodes, mut settings) = (&module.diagnostic_filters, Settings::new());
    let chain = std::iter::successors(function.diagnostic_filter_leaf, |&node| nodes[node].parent);
    for node in chain.take_while(|&node| Some(node) != end) {
        let filter = &nodes[node].inner;
        if let FilterableTriggeringRule::User(name) = &filter.triggering_rule
            && &*name[0] == "devpick"
        {
            let spelt = |check: &Check| check.as_str().replace('-', "_");
            let check = Check::ALL.iter().find(|check| spelt(check) == *name[1]).ok_or_else(|| {
                let names: Vec<_> = Check::ALL.iter().map(spelt).collect();
                let message = format!("devpick has no check `{}`, only {}", name[1], names.join(", "));
                Refusal::new(message, nodes.get_span(node))
            })?;
            settings.entry(*check).or_insert(filter.new_severity == Severity::Off);
        }
    }
    Ok(settings)
}
