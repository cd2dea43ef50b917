//! What is said of each kind of bug.

use crate::Interpreter;
use crate::code::{Lane, Register};
use crate::race::{Kind, Stamp};
use crate::report::{Key, Place};
use crate::run::{Run, Stop, coordinates};
use devpick_core::kernel::{Check, Finding};
use devpick_core::{Error, ErrorKind, text::one_line};
use devpick_wgsl::Observed;
use devpick_wgsl::ir::{RegionId, Space, Span, Type};

/// The longest piece of the source that a message repeats.
const MOST_QUOTED_BYTES: usize = 80;

impl Run<'_> {
    #[cold]
    pub fn stray_index(&mut self, span: Span, region: Option<RegionId>, lane: Lane, index: Option<u64>, length: u64) {
        self.found(Check::OutOfBounds, span, |run| {
            let indexed = run.quote(span, without_last_subscript);
            let variable = region.and_then(|region| run.interpreter.source.as_ref()?.variable(region));
            let is_named =
                |name: &&str| indexed.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == *name);
            let within =
                variable.filter(|name| !is_named(name)).map(|name| format!(" in `{name}`")).unwrap_or_default();
            let index = match index.map(|index| (index, index as i32)) {
                Some((index, negative @ ..0)) => format!("{index} (or {negative})"),
                Some((index, _)) => index.to_string(),
                None => "2^32 - 1 or more (or negative)".into(),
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
    pub fn failed_assertion(&mut self, span: Span, lane: Lane) {
        self.found(Check::Assertion, span, |run| {
            let who = run.invocation(run.group, lane);
            (format!("{} fails in {who}", run.quote(span, |call| call)), format!("fails in {who}"))
        });
    }

    /// Says whether it counts, as it does unless the source turns the check off there.
    #[cold]
    pub fn non_finite(&mut self, span: Span, lane: Lane, result: f64, operands: &[(Register, Type)]) -> bool {
        self.found(Check::Nan, span, |run| {
            let shown = |&operand: &(Register, Type)| match (operand.1, run.float(operand, lane)) {
                (Type::F32, number) => format!("{:?}", number as f32),
                (_, number) => format!("{number:?}"),
            };
            let from = match operands {
                [] => String::new(),
                _ => format!(", from {}", operands.iter().map(shown).collect::<Vec<_>>().join(", ")),
            };
            let (expression, who) = (run.quote(span, |all| all), run.invocation(run.group, lane));
            (format!("{expression} gives {result} in {who}{from}"), format!("{result} arises here{from}"))
        })
    }

    #[cold]
    pub fn race(&mut self, region: RegionId, offset: usize, mut accesses: [(Stamp, Kind); 2]) {
        let interpreter = self.interpreter;
        let Some(source) = &interpreter.source else { return };
        let span = |(stamp, _): &(Stamp, Kind)| interpreter.code.sites[stamp.site()];
        accesses.sort_by_key(|access| span(access).to_range().map(|range| range.start));
        let spans = accesses.each_ref().map(span);
        if spans.iter().any(|&span| source.is_off(Check::Race, span)) {
            return;
        }
        let lines = spans.map(|span| source.line(span));
        self.note_finding(Check::Race, Place::Lines { region: region.0, lines }, |run| {
            let groups = accesses.map(|(stamp, _)| run.group_at(run.clock.turn_of(stamp)));
            let [a, b] = [0, 1].map(|side| run.invocation(groups[side], accesses[side].0.lane()));
            let cause = match source.program[region].space {
                _ if groups[0] != groups[1] => "and nothing orders two workgroups",
                Space::Storage => "with no `storageBarrier` between them",
                _ => "with no `workgroupBarrier` between them",
            };
            let (does_a, does_b, object) = match accesses.map(|(_, kind)| kind) {
                [Kind::Read, _] => ("reads", "writes", "it"),
                [_, Kind::Read] => ("writes", "reads", "it"),
                _ => ("writes", "writes", "another value"),
            };
            let path = source.path(region, offset as u64);
            let [line_a, line_b] = lines.map(|line| match lines[0].file == lines[1].file {
                true => line.number.to_string(),
                false => format!("{} of {}", line.number, source.file_name(line)),
            });
            let message =
                format!("{a} {does_a} `{path}` on line {line_a}, and {b} {does_b} {object} on line {line_b}, {cause}");
            let marks = [(spans[1], format!("{b} {does_b} `{path}`")), (spans[0], format!("{a} {does_a} `{path}`"))];
            source.finding(Check::Race, &message, &run.with_calls(marks))
        });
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
            let excerpt = source.excerpt(source.heading(span), format!("has made {trips} trips"));
            message += &format!(
                "\n{excerpt}\nIf it would end, raise the budget by `Mock::step_budget`, or by `steps=N` among the checks"
            );
        }
        Error::new(ErrorKind::Timeout, message)
    }

    /// Says whether the check is on there. `words` gives the message, and the label in the excerpt.
    fn found(&mut self, check: Check, span: Span, words: impl FnOnce(&Self) -> (String, String)) -> bool {
        let Interpreter { source, options, .. } = self.interpreter;
        let is_on = |source: &&Observed| options.checks.contains(&check) && !source.is_off(check, span);
        let Some(source) = source.as_ref().filter(is_on) else { return false };
        let range = span.to_range().unwrap_or_default();
        self.note_finding(check, Place::Span(range.start, range.end), |run| {
            let (message, label) = words(run);
            source.finding(check, &message, &run.with_calls([(span, label)]))
        });
        true
    }

    fn with_calls<const N: usize>(&self, marks: [(Span, String); N]) -> Vec<(Span, String)> {
        marks.into_iter().chain(self.calls.iter().map(|&call| (call, "in this call".into()))).collect()
    }

    fn note_finding(&mut self, check: Check, place: Place, finding: impl FnOnce(&Self) -> Finding) {
        let key = Key { kernel: self.interpreter.identity, check, place };
        if self.report.count_or_admit(key) {
            let finding = finding(self);
            self.report.add(key, self.interpreter.kernel.name(), finding);
        }
    }

    /// Part of the source there, on one line, without `//` comments and in backticks.
    fn quote(&self, span: Span, part: impl Fn(&str) -> &str) -> String {
        let lines = self.interpreter.source.as_ref().map_or("", |source| source.text(span)).lines();
        let code: Vec<_> = lines.map(|line| line.split_once("//").map_or(line, |(code, _)| code)).collect();
        let text = one_line(part(&code.join(" ")));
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
