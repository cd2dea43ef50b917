//! Random expressions. None is constant, so that the front end neither folds nor refuses it.

use crate::generate::Generator;
use crate::operators::{
    ADD, AND, CONDITIONS, DOUBLES, HALVES, LONGS, MIN, MULTIPLY, NUMBERS, Operator, REMAINDER, SUBTRACT,
};
use crate::program::*;

pub fn with(operator: &'static Operator, a: Expr, b: u32) -> Expr {
    both(operator, a, Expr::Literal(b))
}

pub fn both(operator: &'static Operator, a: Expr, b: Expr) -> Expr {
    Expr::Apply(operator, Box::new([a, b, Expr::Literal(0)]))
}

pub fn read(place: Place) -> Expr {
    Expr::Read(Box::new(place))
}

/// With `uniform`, the result is the same throughout a workgroup whose invocations are all present.
impl Generator {
    pub fn number(&mut self, depth: u32, uniform: bool) -> Expr {
        let uniform = uniform || self.one_in(6);
        match self.random.u32(..if depth == 0 { 4 } else { 12 }) {
            0 if uniform => Expr::Builtin(self.pick(&[Builtin::Group, Builtin::Param(0), Builtin::Param(1)])),
            0 => self.id(),
            1..4 => match self.variable(|it| it.uniform || !uniform) {
                Some(variable) => read(self.part_of(variable, uniform)),
                None => Expr::Builtin(Builtin::Param(1)),
            },
            4 => read(Place::Input(self.input_index(depth - 1, uniform))),
            5 if self.one_in(2) => read(Place::Table(self.index(TABLE.len() as u32, depth - 1, uniform))),
            5 | 6 if !uniform && self.one_in(2) => read(Place::Tile(self.permutation())),
            5 | 6 if !uniform => read(Place::Tile(self.index(self.lanes, depth - 1, false))),
            _ => {
                let Features { f16, f64, int64, .. } = self.features;
                let (is_offered, rare) = self.pick(&[(f16, HALVES), (f64, DOUBLES), (int64, LONGS)]);
                let operators = if is_offered && self.one_in(3) { rare } else { NUMBERS };
                self.apply(operators, depth - 1, uniform)
            }
        }
    }

    pub fn condition(&mut self, depth: u32, uniform: bool) -> Expr {
        self.apply(CONDITIONS, depth, uniform)
    }

    fn apply(&mut self, operators: &'static [Operator], depth: u32, uniform: bool) -> Expr {
        let operator = &operators[self.random.usize(..operators.len())];
        let a = self.number(depth, uniform);
        let is_literal = !operator.literals.is_empty() && self.one_in(2);
        let b = if is_literal { Expr::Literal(self.pick(operator.literals)) } else { self.number(depth, uniform) };
        let p = if operator.wgsl.contains("$p") { self.condition(0, uniform) } else { Expr::Literal(0) };
        Expr::Apply(operator, Box::new([a, b, p]))
    }

    fn id(&mut self) -> Expr {
        let local = Builtin::Local(self.random.usize(..3));
        Expr::Builtin(self.pick(&[Builtin::Serial, Builtin::LocalIndex, Builtin::GlobalX, Builtin::Local(0), local]))
    }

    pub fn below(&mut self, len: u32, depth: u32, uniform: bool) -> Expr {
        let number = self.number(depth, uniform);
        match self.random.u32(..4) {
            0 => with(&MIN, number, len - 1),
            1 => with(&AND, number, len - 1),
            _ => with(&REMAINDER, number, len),
        }
    }

    /// Into an array of this length. One that strays mostly does so by a little.
    fn index(&mut self, len: u32, depth: u32, uniform: bool) -> Expr {
        match if self.features.stray_indices { self.random.u32(..8) } else { u32::MAX } {
            0 => self.below(len + 1, depth, uniform),
            1 => with(&ADD, self.below(len, depth, uniform), self.pick(&[1, u32::MAX, 1 << 30])),
            2 => self.number(depth, uniform),
            _ => self.below(len, depth, uniform),
        }
    }

    /// Spread over the invocations so that some are just below `len`, at it and just above.
    pub fn near(&mut self, len: u32) -> Expr {
        let offset = with(&REMAINDER, Expr::Builtin(Builtin::Serial), 5);
        with(&ADD, offset, len.saturating_sub(self.random.u32(1..4)))
    }

    /// Sometimes moves an index on, for all alike, so that different ones stay different.
    pub fn shifted(&mut self, index: Expr, by: u32) -> Expr {
        if self.features.stray_indices && self.one_in(5) { with(&ADD, index, by) } else { index }
    }

    fn input_index(&mut self, depth: u32, uniform: bool) -> Expr {
        let id = self.id();
        match if uniform { 0 } else { self.random.u32(..7) } {
            0 => self.index(INPUTS, depth, uniform),
            1 => self.shifted(id, INPUTS - 4),
            2 => with(&ADD, id, self.random.u32(..9)),
            3 => with(&MULTIPLY, id, self.random.u32(2..5)),
            4 => with(&SUBTRACT, id, INPUTS - 1),
            5 => both(&ADD, id, self.below(64, depth, true)),
            _ => both(&ADD, id, self.below(4, depth, false)),
        }
    }

    /// A different element of the tile for each invocation.
    pub fn permutation(&mut self) -> Expr {
        let index = Expr::Builtin(Builtin::LocalIndex);
        match self.random.u32(..3) {
            0 => index,
            1 => with(&SUBTRACT, index, self.lanes - 1),
            _ => with(&REMAINDER, with(&ADD, index, self.random.u32(1..6)), self.lanes),
        }
    }

    pub fn part_of(&mut self, variable: Variable, uniform: bool) -> Place {
        let len @ 1.. = variable.len() as u32 else { return Place::Variable(variable) };
        let is_fixed = self.random.u32(..5) < 2;
        let index = if is_fixed { Expr::Literal(self.random.u32(..len)) } else { self.index(len, 0, uniform) };
        Place::Element(variable, index)
    }

    /// One of the invocation's own words: next to its neighbours', or in a row of its own.
    pub fn output(&mut self) -> Place {
        let (serial, invocations) = (Expr::Builtin(Builtin::Serial), GROUPS * self.lanes);
        let slot = if self.one_in(2) { Expr::Literal(self.random.u32(..SLOTS)) } else { self.below(SLOTS, 0, false) };
        let index = if self.one_in(3) {
            both(&ADD, with(&ADD, with(&MULTIPLY, serial, SLOTS), SLOTS * invocations), slot)
        } else {
            both(&ADD, with(&MULTIPLY, slot, invocations), serial)
        };
        Place::Output(self.shifted(index, 2 * SLOTS * invocations))
    }
}
