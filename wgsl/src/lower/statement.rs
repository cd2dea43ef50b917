//! Statements and calls. `return`, `continue` and `switch` all become breaks out of scopes.

use super::item::Item;
use super::number::Num;
use super::{Frame, Lowered, Lowerer, Target, unsupported};
use crate::inner_blocks;
use crate::ir::{Atomic, Binary, Block, Intrinsic, Label, Space, Statement};
use crate::limits::{MAX_NESTING, MAX_OPERATIONS};
use crate::listing::Refusal;
use crate::prelude::Provided;
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AtomicFunction, Barrier, Expression, Handle, Span, Statement as S, SwitchCase, SwitchValue};

impl<'a> Lowerer<'a> {
    pub(super) fn call(
        &self,
        function: &'a naga::Function,
        info: &'a FunctionInfo,
        module_info: &'a ModuleInfo,
        arguments: Vec<Item<'a>>,
    ) -> Lowered<Option<Item<'a>>> {
        let mut frame = Frame {
            function,
            info,
            module_info,
            arguments,
            locals: Vec::new(),
            items: vec![None; function.expressions.len()],
            break_label: None,
            continue_label: None,
            exit: None,
            returned: None,
        };
        for (handle, local) in function.local_variables.iter() {
            let place = self.allocate(
                local.name.as_deref(),
                Space::Private,
                local.ty,
                function.local_variables.get_span(handle),
            )?;
            let initial = local.init.map(|init| self.item(&mut frame, init)).transpose()?;
            self.store(&place, &initial.unwrap_or_else(|| self.zero(&place.ty)));
            frame.locals.push(place);
        }
        if !function.body.iter().flat_map(inner_blocks).any(returns) {
            self.statements(&mut frame, &function.body)?;
            return Ok(frame.returned);
        }
        let result = function
            .result
            .as_ref()
            .map(|result| self.allocate(function.name.as_deref(), Space::Private, result.ty, Span::UNDEFINED));
        let (label, result) = (self.builder.label(), result.transpose()?);
        frame.exit = Some((label, result.clone()));
        self.builder.push(Statement::Scope(label, self.nested(|| self.statements(&mut frame, &function.body))?));
        Ok(result.map(|place| self.load(&place, false)))
    }

    fn nested(&self, fill: impl FnOnce() -> Lowered<()>) -> Lowered<Block> {
        let (block, outcome) = self.builder.block(fill);
        outcome.map(|()| block)
    }

    fn statements(&self, frame: &mut Frame<'a>, block: &'a naga::Block) -> Lowered<()> {
        self.depth.set(self.depth.get() + 1);
        for (statement, &span) in block.span_iter() {
            self.steps.set(self.steps.get() + 1);
            if self.depth.get() > MAX_NESTING + 1 {
                return Err(Refusal::new(
                    format!("blocks and calls nest deeper than the limit of {MAX_NESTING}"),
                    span,
                ));
            }
            let operations = self.builder.program().values.len() + self.builder.program().regions.len();
            if self.steps.get().max(operations) > MAX_OPERATIONS {
                let message =
                    format!("with its calls inlined, the kernel exceeds the limit of {MAX_OPERATIONS} operations");
                return Err(Refusal::new(message, span));
            }
            self.span.set(span);
            self.statement(frame, statement, span)?;
            if self.builder.has_left() || matches!(statement, S::Return { .. }) {
                break;
            }
        }
        self.depth.set(self.depth.get() - 1);
        Ok(())
    }

    fn statement(&self, frame: &mut Frame<'a>, statement: &'a S, span: Span) -> Lowered<()> {
        let leave =
            |label: Option<Label>| label.into_iter().for_each(|label| self.builder.push(Statement::Break(label)));
        match *statement {
            S::Emit(ref range) => {
                for handle in range.clone() {
                    let item = self.evaluate(frame, handle)?;
                    self.bind(frame, handle, item);
                }
            }
            S::Block(ref block) => self.statements(frame, block)?,
            S::If { condition, ref accept, ref reject } => {
                let condition = self.item(frame, condition)?.scalar().value;
                let accept = self.nested(|| self.statements(frame, accept))?;
                let reject = self.nested(|| self.statements(frame, reject))?;
                self.builder.push(Statement::If { condition, accept, reject });
            }
            S::Switch { selector, ref cases } => {
                let selector = self.item(frame, selector)?.scalar();
                self.switch(frame, selector, cases)?;
            }
            S::Loop { ref body, ref continuing, break_if } => self.repeat(frame, body, continuing, break_if)?,
            S::Break => leave(frame.break_label),
            S::Continue => leave(frame.continue_label),
            S::Return { value } => {
                frame.returned = value.map(|value| self.item(frame, value)).transpose()?;
                if let (Some((_, Some(place))), Some(item)) = (&frame.exit, &frame.returned) {
                    self.store(place, item);
                }
                leave(frame.exit.as_ref().map(|(label, _)| *label));
            }
            S::Store { pointer, value } => self.store(self.item(frame, pointer)?.pointer(), &self.item(frame, value)?),
            S::Call { function, ref arguments, result } => {
                let arguments: Vec<_> =
                    arguments.iter().map(|&argument| self.item(frame, argument)).collect::<Lowered<_>>()?;
                let callee = &self.module.functions[function];
                let returned = match self.prelude.behind(callee) {
                    Some(Provided::Double(builtin)) => {
                        super::builtin::call(builtin, &arguments).inspect(|it| self.watch_floats(it, || arguments))
                    }
                    Some(Provided::MultiplyHigh) => {
                        Some(Item::Scalar(arguments[0].scalar().binary(Binary::MulHigh, arguments[1].scalar())))
                    }
                    Some(Provided::Assert) => {
                        self.watch(Intrinsic::Assert, &arguments);
                        None
                    }
                    None => self
                        .watch_call(|| self.call(callee, &frame.module_info[function], frame.module_info, arguments))?,
                };
                if let Some(result) = result {
                    self.bind(frame, result, returned.unwrap_or_else(|| self.zero(&frame.info[result].ty)));
                }
            }
            S::Atomic { pointer, fun, value, result } => {
                let item = self.atomic_function(frame, pointer, fun, value)?;
                result.into_iter().for_each(|result| self.bind(frame, result, item.clone()));
            }
            // It orders nothing that a kernel can reach, so it must hide no race.
            S::ControlBarrier(Barrier::TEXTURE) if matches!(self.target, Target::Interpreter { .. }) => {}
            S::ControlBarrier(flags) if !flags.contains(Barrier::SUB_GROUP) => {
                self.barrier(flags.contains(Barrier::STORAGE), span);
            }
            S::ControlBarrier(_) => self.subgroup_barrier(),
            S::SubgroupBallot { result, predicate } => {
                let predicate = predicate.map(|predicate| self.item(frame, predicate)).transpose()?;
                self.bind(frame, result, self.ballot(predicate.as_ref().map(Item::scalar)));
            }
            S::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let combined = self.collective(op, collective_op, &self.item(frame, argument)?);
                self.bind(frame, result, combined);
            }
            S::SubgroupGather { mode, argument, result } => {
                use naga::GatherMode::*;
                let operand = match mode {
                    Broadcast(x) | Shuffle(x) | ShuffleDown(x) | ShuffleUp(x) | ShuffleXor(x) | QuadBroadcast(x) => {
                        Some(self.item(frame, x)?.scalar())
                    }
                    BroadcastFirst | QuadSwap(_) => None,
                };
                let gathered = self.gather(mode, operand, &self.item(frame, argument)?);
                self.bind(frame, result, gathered);
            }
            S::WorkGroupUniformLoad { pointer, result } => {
                let pointer = self.item(frame, pointer)?;
                self.barrier(false, span);
                self.bind(frame, result, self.load(pointer.pointer(), true));
                self.barrier(false, span);
            }
            S::DebugPrintf { ref format, ref arguments } => {
                let arguments: Vec<_> =
                    arguments.iter().map(|&argument| self.item(frame, argument)).collect::<Lowered<_>>()?;
                self.watch(Intrinsic::Print(format.clone()), &arguments);
            }
            _ => return Err(unsupported("statements such as this", span)),
        }
        Ok(())
    }

    /// One in devpick's library goes by the user's call, unless the interpreter is there to show both.
    fn barrier(&self, storage: bool, span: Span) {
        let is_shown = |span: &Span| self.builder.program().is_observed || !self.listing.is_built_in(*span);
        let shown = self.calls.borrow().iter().copied().chain([span]).rfind(is_shown);
        self.builder.push(Statement::Barrier { storage, span: shown.unwrap_or(span) });
    }

    fn bind(&self, frame: &mut Frame<'a>, handle: Handle<Expression>, item: Item<'a>) {
        if let (Some(name), Item::Scalar(number)) = (frame.function.named_expressions.get(&handle), &item) {
            self.builder.name(number.value, name);
        }
        frame.items[handle.index()] = Some(item);
    }

    fn repeat(
        &self,
        frame: &mut Frame<'a>,
        body: &'a naga::Block,
        continuing: &'a naga::Block,
        break_if: Option<Handle<Expression>>,
    ) -> Lowered<()> {
        let (exit, next) = (self.builder.label(), self.builder.label());
        let outer = (frame.break_label.replace(exit), frame.continue_label.replace(next));
        let block = self.nested(|| {
            self.watch(Intrinsic::LoopStart, &[]);
            let body = Statement::Scope(next, self.nested(|| self.statements(frame, body))?);
            match body {
                Statement::Scope(_, body) if !body.iter().any(|statement| statement.exits().contains(&next)) => {
                    body.into_iter().for_each(|statement| self.builder.push(statement));
                }
                scope => self.builder.push(scope),
            }
            if self.builder.has_left() {
                return Ok(());
            }
            self.statements(frame, continuing)?;
            if let Some(condition) = break_if {
                self.builder
                    .when(self.item(frame, condition)?.scalar().value, || self.builder.push(Statement::Break(exit)));
            }
            Ok(())
        })?;
        (frame.break_label, frame.continue_label) = outer;
        self.builder.push(Statement::Loop(exit, block));
        Ok(())
    }

    /// WGSL falls through only from an empty case to the one whose body it shares.
    fn switch(&self, frame: &mut Frame<'a>, selector: Num<'a>, cases: &'a [SwitchCase]) -> Lowered<()> {
        let exit = self.builder.label();
        let outer = frame.break_label.replace(exit);
        let block = self.nested(|| {
            let mut default = None;
            for clause in cases.split_inclusive(|case| !case.fall_through) {
                let body = &clause[clause.len() - 1].body;
                let test = |case: &SwitchCase| match case.value {
                    SwitchValue::I32(value) => Some(selector.eq(value as u64)),
                    SwitchValue::U32(value) => Some(selector.eq(u64::from(value))),
                    SwitchValue::Default => None,
                };
                let Some(tests) = clause.iter().map(test).collect::<Option<Item>>() else {
                    default = Some(body);
                    continue;
                };
                let condition = tests.reduce(|a, b| a | b).value;
                let mut accept = self.nested(|| self.statements(frame, body))?;
                if !matches!(accept.last(), Some(Statement::Break(_))) {
                    accept.push(Statement::Break(exit));
                }
                self.builder.push(Statement::If { condition, accept, reject: Vec::new() });
            }
            default.map_or(Ok(()), |body| self.statements(frame, body))
        })?;
        frame.break_label = outer;
        self.builder.push(Statement::Scope(exit, block));
        Ok(())
    }

    fn atomic_function(
        &self,
        frame: &mut Frame<'a>,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
    ) -> Lowered<Item<'a>> {
        let (pointer, operand) = (self.item(frame, pointer)?, self.item(frame, value)?.scalar());
        let run = |op, operand| self.atomic(pointer.pointer(), op, operand);
        let add = |term: Num<'a>| {
            let old = run(Atomic::Update(Binary::Add), term);
            self.watch_floats(&Item::Scalar(old + term), || vec![Item::Scalar(old), Item::Scalar(term)]);
            old
        };
        let by_sign = |unsigned, signed| Atomic::Update(if operand.is_signed() { signed } else { unsigned });
        Ok(Item::Scalar(match function {
            AtomicFunction::Add => add(operand),
            AtomicFunction::Subtract => add(-operand),
            AtomicFunction::And => run(Atomic::Update(Binary::And), operand),
            AtomicFunction::InclusiveOr => run(Atomic::Update(Binary::Or), operand),
            AtomicFunction::ExclusiveOr => run(Atomic::Update(Binary::Xor), operand),
            AtomicFunction::Min => run(by_sign(Binary::Min, Binary::SignedMin), operand),
            AtomicFunction::Max => run(by_sign(Binary::Max, Binary::SignedMax), operand),
            AtomicFunction::Exchange { compare: None } => run(Atomic::Exchange, operand),
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let expected = self.item(frame, expected)?.scalar();
                let old = run(Atomic::CompareExchange(expected.value), operand);
                return Ok([old, old.eq(expected)].into_iter().collect());
            }
        }))
    }
}

fn returns(block: &naga::Block) -> bool {
    block
        .iter()
        .any(|statement| matches!(statement, S::Return { .. }) || inner_blocks(statement).into_iter().any(returns))
}
