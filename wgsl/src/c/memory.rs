//! Loads, stores and atomics, each behind the bounds checks that it still needs.

use super::dialect::AXES;
use super::{Emitter, expression::Expression};
use crate::ir::{Address, Atomic, Space, Value};

/// An address in C.
struct Access {
    /// The cell or vector, as something that can be assigned.
    place: String,
    /// What must hold for it to be within bounds.
    guard: Option<String>,
}

impl Access {
    fn or_else(&self, expression: &str, fallback: &str) -> String {
        self.guard.as_ref().map_or_else(|| expression.into(), |guard| format!("{guard} ? {expression} : {fallback}"))
    }

    fn only_if_valid(&self, statement: &str) -> String {
        self.guard.as_ref().map_or_else(|| statement.into(), |guard| format!("if ({guard}) {statement}"))
    }
}

impl Emitter<'_> {
    fn access_type(&self, address: &Address, count: usize) -> String {
        let cell = self.dialect.cell_type(address.cell);
        if count == 1 { cell.into() } else { format!("{cell}{count}") }
    }

    fn access(&mut self, address: &Address, count: usize) -> Access {
        let (space, element) = (&self.program[address.region].space, self.element_cells[address.region.0]);
        let (mut terms, mut guards) = (Vec::new(), Vec::new());
        for index in &address.indices {
            let (subscript, bound) = (self.take(index.value), self.take(index.bound).operand());
            let value = subscript.operand();
            if !self.form.is_safe(index) {
                guards.push(format!("{value} < {bound}"));
            }
            // A buffer may hold more than 2^32 cells.
            let widened = if *space == Space::Storage { "(size_t)" } else { "" };
            terms.push(match index.stride / element.size() {
                1 if address.indices.len() == 1 && address.offset == 0 => subscript.text().into(),
                1 => format!("{widened}{value}"),
                factor => format!("{widened}{value} * {factor}u"),
            });
        }
        if address.offset != 0 || terms.is_empty() {
            terms.push(format!("{}u", address.offset / element.size()));
        }
        let (name, subscript) = (&self.regions[address.region.0], terms.join(" + "));
        let place = match count {
            1 if element == address.cell => format!("{name}[{subscript}]"),
            _ => format!(
                "*({}{}*)&{name}[{subscript}]",
                self.dialect.pointer_prefix(space),
                self.access_type(address, count)
            ),
        };
        Access { place, guard: (!guards.is_empty()).then(|| guards.join(" && ")) }
    }

    pub(super) fn load(&mut self, address: &Address, results: &[Value]) {
        let access = self.access(address, results.len());
        let zero = self.literal(address.cell.value_type(), 0).operand();
        if let [result] = *results {
            return self.settle(result, &access.or_else(&access.place, &zero));
        }
        let (name, vector_type) = (self.names.temporary(), self.access_type(address, results.len()));
        let zeros = self.dialect.vector(&vector_type, &vec![zero; results.len()].join(", "));
        self.line(&format!("const {vector_type} {name} = {};", access.or_else(&access.place, &zeros)));
        for (result, axis) in results.iter().zip(AXES) {
            self.expressions.insert(*result, Expression::tight(format!("{name}.{axis}")));
        }
    }

    pub(super) fn store(&mut self, address: &Address, values: &[Value]) {
        let access = self.access(address, values.len());
        let mut stored = values.iter().map(|&value| self.take(value).text().to_owned()).collect::<Vec<_>>().join(", ");
        if values.len() > 1 {
            stored = self.dialect.vector(&self.access_type(address, values.len()), &stored);
        }
        self.line(&access.only_if_valid(&format!("{} = {stored};", access.place)));
    }

    pub(super) fn atomic(&mut self, address: &Address, op: Atomic, operand: Value, result: Value) {
        let (access, ty) = (self.access(address, 1), address.cell.value_type());
        let (space, is_used) = (&self.program[address.region].space, self.uses_left[result.0] > 0);
        let is_plain = op == Atomic::Load || (op == Atomic::Exchange && !is_used);
        if is_plain && self.driver.has_atomic_volatiles {
            let (prefix, value) = (self.dialect.pointer_prefix(space), self.dialect.value_type(ty));
            let (place, operand) = (format!("*(volatile {prefix}{value}*)&{}", access.place), self.take(operand));
            return match op {
                Atomic::Load => self.settle(result, &access.or_else(&place, self.literal(ty, 0).text())),
                _ => self.line(&access.only_if_valid(&format!("{place} = {};", operand.text()))),
            };
        }
        let function = self.require(self.dialect.atomic_helper(op, ty, space));
        let mut arguments = format!("&{}, {}", access.place, self.take(operand).text());
        if let Atomic::CompareExchange(expected) = op {
            arguments = format!("{arguments}, {}", self.take(expected).text());
        }
        match self.uses_left[result.0] {
            0 => self.line(&access.only_if_valid(&format!("{function}({arguments});"))),
            _ => self.settle(result, &access.or_else(&format!("{function}({arguments})"), self.literal(ty, 0).text())),
        }
    }
}
