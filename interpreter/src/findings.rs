//! What is said of each kind of bug.

use crate::arithmetic::float;
use crate::code::{Lane, Watch, WatchKind};
use crate::race::{Kind, Stamp};
use crate::report::{Key, Place};
use crate::run::{Run, Stop, coordinates};
use devpick_core::kernel::Check;
use devpick_core::{Error, ErrorKind, text::one_line};
use devpick_wgsl::ir::{RegionId, Space, Span, Type};

/// The longest piece of the source that a message repeats.
const MOST_QUOTED_BYTES: usize = 80;

impl Run<'_> {
    pub fn watch(&mut self, Watch { kind, operands, span }: &Watch, lanes: &[Lane]) {
        match *kind {
            WatchKind::Assert => {
                for &lane in lanes {
                    if self.get(operands[0].0, lane) == 0 {
                        self.failed_assertion(*span, lane);
                    }
                }
            }
            WatchKind::InBounds => {
                for &lane in lanes {
                    let (index, length) = (self.get(operands[0].0, lane), self.get(operands[1].0, lane));
                    if index >= length {
                        self.stray_index(*span, None, lane, index, length);
                    }
                }
            }
            WatchKind::Finite(count) => {
                let (results, operands) = operands.split_at(count);
                let file = self.file;
                let is_finite = |&(register, ty): &(usize, Type), lane| {
                    float(ty, file[register + usize::from(lane)].get()).is_finite()
                };
                if !results.iter().all(|result| lanes.iter().all(|&lane| is_finite(result, lane))) {
                    lanes.iter().for_each(|&lane| self.non_finite(*span, lane, results, operands));
                }
            }
            WatchKind::Print(ref format) => {
                for &lane in lanes {
                    let numbers = operands.iter().map(|&(at, ty)| (ty, self.file[at + usize::from(lane)].get()));
                    self.printer.print((self.group, lane), format, numbers);
                }
            }
        }
    }

    #[cold]
    pub fn stray_index(&mut self, span: Span, region: Option<RegionId>, lane: Lane, index: u64, length: u64) {
        self.found(Check::OutOfBounds, span, |run| {
            let indexed = run.quote(span, without_last_subscript);
            let variable = region.and_then(|region| run.interpreter.source.as_ref()?.variable(region));
            let is_named =
                |name: &&str| indexed.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == *name);
            let within =
                variable.filter(|name| !is_named(name)).map(|name| format!(" in `{name}`")).unwrap_or_default();
            let index = match index as u32 as i32 {
                negative @ ..0 => format!("{index} (or {negative})"),
                _ => index.to_string(),
            };
            let who = run.invocation(run.group, lane);
            let message =
                format!("index {index} is out of bounds of {indexed}{within}, whose length is {length}, in {who}");
            (message, format!("the index is {index}, and the length is {length}"))
        });
    }

    #[cold]
    pub fn partial_barrier(&mut self, span: Span, lanes: &[Lane]) {
        self.found(Check::Barrier, span, |run| {
            let absent = (0..).find(|lane| lanes.binary_search(lane).is_err()).unwrap_or(0);
            let [present, absent] = [lanes[0], absent].map(|lane| run.invocation(run.group, lane));
            let share = format!("{} of the workgroup's {} invocations", lanes.len(), run.width);
            (
                format!("only {share} reach this barrier: {present} does, and {absent} does not"),
                format!("reached by {share}"),
            )
        });
    }

    #[cold]
    fn failed_assertion(&mut self, span: Span, lane: Lane) {
        self.found(Check::Assertion, span, |run| {
            let who = run.invocation(run.group, lane);
            (format!("{} fails in {who}", run.quote(span, |call| call)), format!("fails in {who}"))
        });
    }

    /// A NaN or an infinity that is only passed on has arisen elsewhere.
    #[cold]
    fn non_finite(&mut self, span: Span, lane: Lane, results: &[(usize, Type)], operands: &[(usize, Type)]) {
        let number = |&(register, ty): &(usize, Type)| float(ty, self.get(register, lane));
        let is_new = |result: &f64| match result.is_nan() {
            true => !operands.iter().any(|operand| number(operand).is_nan()),
            false => result.is_infinite() && operands.iter().all(|operand| number(operand).is_finite()),
        };
        let is_first = self.first_non_finite.is_none_or(|first| first == span);
        let Some(result) = results.iter().map(number).find(is_new).filter(|_| is_first) else { return };
        let is_listed = self.found(Check::Nan, span, |run| {
            let shown = |&(register, ty): &(usize, Type)| match float(ty, run.get(register, lane)) {
                number if ty == Type::F32 => format!("{:?}", number as f32),
                number => format!("{number:?}"),
            };
            let from = match operands {
                [] => String::new(),
                _ => format!(", from {}", operands.iter().map(shown).collect::<Vec<_>>().join(", ")),
            };
            let who = run.invocation(run.group, lane);
            (
                format!("{} gives {result} in {who}{from}", run.quote(span, |all| all)),
                format!("{result} arises here{from}"),
            )
        });
        self.first_non_finite = is_listed.then_some(span);
    }

    #[cold]
    pub fn race(&mut self, region: RegionId, offset: usize, earlier: (Stamp, Kind), present: (Stamp, Kind)) {
        let (interpreter, by_sites) =
            (self.interpreter, self.key(Check::Race, Place::Sites(earlier.0.site(), present.0.site())));
        let (None, Some(source)) = (self.report.count(by_sites), &interpreter.source) else { return };
        let mut accesses = [earlier, present].map(|(stamp, kind)| {
            let (span, group) = (interpreter.code.sites[stamp.site()], self.group_at(self.clock.turn_of(stamp)));
            (span, source.line(span), self.invocation(group, stamp.lane()), kind, group)
        });
        accesses.sort_by_key(|(span, ..)| span.to_range().map(|range| range.start));
        let [(span_a, line_a, who_a, kind_a, group_a), (span_b, line_b, who_b, kind_b, group_b)] = accesses;
        let is_off = source.is_off(Check::Race, span_a) || source.is_off(Check::Race, span_b);
        let by_lines = self.key(Check::Race, Place::Lines { region: region.0, lines: [line_a, line_b] });
        let finding = || {
            let cause = match source.program[region].space {
                _ if group_a != group_b => "and nothing orders two workgroups",
                Space::Storage => "with no `storageBarrier` between them",
                _ => "with no `workgroupBarrier` between them",
            };
            let (verb_a, verb_b, object) = match (kind_a, kind_b) {
                (Kind::Read, _) => ("reads", "writes", "it"),
                (_, Kind::Read) => ("writes", "reads", "it"),
                _ => ("writes", "writes", "another value"),
            };
            let path = source.path(region, offset as u64);
            let message = format!(
                "{who_a} {verb_a} `{path}` on line {line_a}, and {who_b} {verb_b} {object} on line {line_b}, {cause}"
            );
            let marks =
                [(span_b, format!("{who_b} {verb_b} `{path}`")), (span_a, format!("{who_a} {verb_a} `{path}`"))];
            source.finding(Check::Race, &message, &marks)
        };
        let index = (!is_off).then(|| {
            let index =
                self.report.count(by_lines).unwrap_or_else(|| self.report.add(interpreter.kernel.name(), finding));
            self.report.remember(by_lines, index)
        });
        self.report.remember(by_sites, index.flatten());
    }

    pub fn explain(&self, stop: Stop) -> Error {
        let (span, trips, lane) = match stop {
            Stop::Failed(error) => return error,
            Stop::OutOfSteps { span, trips, lane } => (span, trips, lane),
        };
        let (budget, who) = (self.interpreter.options.step_budget, self.invocation(self.group, lane));
        let mut message =
            format!("a workgroup has not ended within the budget of {budget} steps, with {who} still in a loop");
        if let Some(source) = self.interpreter.source.as_ref().filter(|_| span.is_defined()) {
            let start = span.to_range().unwrap_or_default().start as u32;
            let heading = source.text(span).split(['{', '\n']).next().unwrap_or_default().trim_end().len() as u32;
            let excerpt = source.excerpt(Span::new(start, start + heading), format!("has made {trips} trips"));
            message += &format!(
                "\n{excerpt}\nIf it would end, raise the budget by `Mock::step_budget`, or by `steps=N` among the checks"
            );
        }
        Error::new(ErrorKind::Timeout, message)
    }

    fn key(&self, check: Check, place: Place) -> Key {
        Key { kernel: self.interpreter.identity, check, place }
    }

    /// Counts or lists a finding, and says whether it did. `words` gives its message, and the label in its excerpt.
    fn found(&mut self, check: Check, span: Span, words: impl FnOnce(&Self) -> (String, String)) -> bool {
        let interpreter = self.interpreter;
        let Some(source) = interpreter.source.as_ref().filter(|_| interpreter.options.checks.contains(&check)) else {
            return false;
        };
        let range = span.to_range().unwrap_or_default();
        let key = self.key(check, Place::Span(range.start, range.end));
        let index = self.report.count(key).unwrap_or_else(|| {
            let index = (!source.is_off(check, span)).then(|| words(self)).and_then(|(message, label)| {
                self.report.add(interpreter.kernel.name(), || source.finding(check, &message, &[(span, label)]))
            });
            self.report.remember(key, index)
        });
        index.is_some()
    }

    /// Part of the source there, on one line and in backticks.
    fn quote(&self, span: Span, part: impl Fn(&str) -> &str) -> String {
        let text = one_line(part(self.interpreter.source.as_ref().map_or("", |source| source.text(span))));
        let end = text.floor_char_boundary(MOST_QUOTED_BYTES);
        format!("`{}{}`", &text[..end], if end < text.len() { "…" } else { "" })
    }

    /// By its global id, along the axes that the launch has.
    fn invocation(&self, group: u32, lane: Lane) -> String {
        let size = self.interpreter.kernel.signature().workgroup_size;
        let (group, local) = (coordinates(group, self.groups), coordinates(lane.into(), size));
        let global = [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis]);
        let [global, group, local] =
            [global, group, local].map(|id| match (0..3).rfind(|&axis| self.groups[axis] > 1 || size[axis] > 1) {
                Some(last @ 1..) => format!("{:?}", &id[..=last]),
                _ => id[0].to_string(),
            });
        match self.groups {
            [1, 1, 1] => format!("invocation {global}"),
            _ => format!("invocation {global} (workgroup {group}, local {local})"),
        }
    }
}

/// `tile[y]` of `tile[y][order[x]]`.
fn without_last_subscript(access: &str) -> &str {
    let mut depth = 0;
    let opening = access.rfind(|c| {
        depth += i32::from(c == ']') - i32::from(c == '[');
        c == '[' && depth == 0
    });
    &access[..opening.unwrap_or(access.len())]
}
