//! Control flow. Every `goto` jumps forwards, out of a block.

use super::Emitter;
use crate::ir::{Block, Label, Statement};

impl Emitter<'_> {
    pub(super) fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn indented(&mut self, opening: &str, block: &Block) {
        self.line(opening);
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
    }

    fn close(&mut self, label: Label) {
        let landing = if self.jumped_to.remove(&label) { format!(" end{}:;", label.0) } else { String::new() };
        self.line(&format!("}}{landing}"));
    }

    fn jump(&mut self, label: Label) -> String {
        if self.loops.last() == Some(&label) {
            return "break;".into();
        }
        self.jumped_to.insert(label);
        format!("goto end{};", label.0)
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(value) => self.define(value),
            Statement::Set(var, value) => {
                let value = self.take(value);
                self.settle_readers_of(&[var].into());
                let variable = &self.program.vars[var.0];
                let declaration = if self.vars.contains_key(&var) {
                    String::new()
                } else {
                    format!("{} ", self.dialect.value_type(variable.ty))
                };
                let name = self.vars.entry(var).or_insert_with(|| self.names.unique(&variable.name));
                let line = format!("{declaration}{name} = {};", value.text());
                self.line(&line);
            }
            Statement::Load { ref address, ref results, .. } => self.load(address, results),
            Statement::Store { ref address, ref values } => self.store(address, values),
            Statement::Atomic { ref address, op, operand, result } => self.atomic(address, op, operand, result),
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.take(condition);
                self.settle_readers_of(&statement.assigned());
                let (condition, first, second) = match accept.is_empty() {
                    true => (format!("!{}", condition.operand()), reject, accept),
                    false => (condition.text().into(), accept, reject),
                };
                if let ([Statement::Break(label)], []) = (&first[..], &second[..]) {
                    let jump = self.jump(*label);
                    return self.line(&format!("if ({condition}) {jump}"));
                }
                self.indented(&format!("if ({condition}) {{"), first);
                if !second.is_empty() {
                    self.indented("} else {", second);
                }
                self.line("}");
            }
            Statement::Scope(label, ref body) => {
                self.settle_readers_of(&statement.assigned());
                self.indented("{", body);
                self.close(label);
            }
            Statement::Loop(label, ref body) => {
                self.settle_readers_of(&statement.assigned());
                self.loops.push(label);
                let opening = format!("for (;;) {{{}", self.feigned_exit(label, body).unwrap_or_default());
                self.indented(&opening, body);
                self.loops.pop();
                self.close(label);
            }
            Statement::Break(label) => {
                let jump = self.jump(label);
                self.line(&jump);
            }
            Statement::Barrier { storage, .. } => self.line(self.dialect.barrier(storage)),
            Statement::Intrinsic { .. } => unreachable!("only an observed program has these"),
        }
    }
}
