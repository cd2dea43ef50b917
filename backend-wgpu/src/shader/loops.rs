//! Proves that a kernel's loops end.
//!
//! A driver may treat an endless loop as unreachable and drop the bounds checks around it, so wgpu adds a 64-bit
//! counter to every loop. That keeps drivers from unrolling, and so keeps a tiled kernel's arrays out of registers.
//! Instead, only the loops that may not end are [counted](super::counters). One ends if it has a variable that one
//! statement steps, on every trip, towards a test that leaves it.

use super::calls;
use devpick_core::backend::Argument;
use devpick_wgsl::inner_blocks;
use naga::{
    AddressSpace, BinaryOperator, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Scalar,
    ScalarKind, Statement, TypeInner,
};

type Value = Handle<Expression>;

/// That a word of a uniform is at most `most`, so that a counter cannot step over it and wrap around.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    parameter: usize,
    offset: usize,
    is_signed: bool,
    most: i64,
}

impl Condition {
    #[inline]
    pub fn holds<M>(&self, arguments: &[Argument<M>]) -> bool {
        let Argument::Value(bytes) = arguments[self.parameter] else { return false };
        let word = bytes.get(self.offset..).and_then(<[u8]>::first_chunk).map(|&word| u32::from_le_bytes(word));
        word.is_some_and(|word| if self.is_signed { i64::from(word as i32) } else { word.into() } <= self.most)
    }
}

/// What is known of a module's loops.
#[derive(Debug, Default, PartialEq)]
pub struct Endings {
    /// For each function, whether each of its loops may be endless, in the order of [`within`].
    pub may_be_endless: Vec<Vec<bool>>,
    /// What the others rely on. Parameter `n` is at binding `n`.
    pub conditions: Vec<Condition>,
}

impl Endings {
    /// Without `may_rely`, there are no conditions.
    pub fn of(module: &Module, may_rely: bool) -> Self {
        let mut endings = Self::default();
        for function in calls::functions(module) {
            let mut verdicts = Vec::new();
            for statement in within(&function.body, true) {
                let Statement::Loop { body, continuing, .. } = statement else { continue };
                let proof = Loop { module, function, body, continuing }.ends().filter(|it| may_rely || it.is_none());
                endings.conditions.extend(proof.flatten());
                verdicts.push(proof.is_none());
            }
            endings.may_be_endless.push(verdicts);
        }
        endings
    }
}

/// The statements of a block, with those of its plain blocks in their places and, if `is_deep`, all others too.
pub fn within(block: &Block, is_deep: bool) -> Vec<&Statement> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(block.iter().rev()));
    while let Some(statement) = pending.pop() {
        let is_entered = is_deep || matches!(statement, Statement::Block(_));
        let inner = if is_entered { inner_blocks(statement) } else { Vec::new() };
        pending.extend(inner.into_iter().flat_map(|inner| inner.iter()).rev());
        found.push(statement);
    }
    found
}

struct Loop<'a> {
    module: &'a Module,
    function: &'a Function,
    body: &'a Block,
    continuing: &'a Block,
}

impl Loop<'_> {
    /// `Some(None)` if it ends whatever the arguments.
    fn ends(&self) -> Option<Option<Condition>> {
        let Expression::Binary { op, left, right } = self.function.expressions[self.test()?] else { return None };
        use BinaryOperator::{Add, Divide, Greater, GreaterEqual, Less, LessEqual, ShiftRight, Subtract};
        let counter = self.loaded(left)?;
        let is_signed = match self.module.types[self.function.local_variables[counter].ty].inner {
            TypeInner::Scalar(Scalar { kind: kind @ (ScalarKind::Sint | ScalarKind::Uint), width: 4 }) => {
                kind == ScalarKind::Sint
            }
            _ => return None,
        };
        let (lowest, highest) = if is_signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, i64::from(u32::MAX)) };
        let (slack, bound) = (i64::from(matches!(op, LessEqual | GreaterEqual)), self.number(right));
        let always = |ends: bool| ends.then_some(None);
        // Before it wraps around, a counter takes one of the last `step` values of its type.
        match (op, self.step(counter)?) {
            (Less, (Add, 1)) | (Greater, (Subtract, 1)) => always(true),
            (Less | LessEqual, (Add, step @ 1..)) => {
                let most = highest - (step - 1) - slack;
                match bound {
                    Some(bound) => always(bound <= most),
                    None => self
                        .uniform(right)
                        .map(|(parameter, offset)| Some(Condition { parameter, offset, is_signed, most })),
                }
            }
            (Greater | GreaterEqual, (Subtract, step @ 1..)) => always(bound? >= lowest + (step - 1) + slack),
            (Greater | GreaterEqual, (ShiftRight, 1..32) | (Divide, 2..)) => always(bound? >= slack),
            _ => None,
        }
    }

    /// What must hold for a trip to go on, from the test that `for` and `while` put first.
    fn test(&self) -> Option<Value> {
        let mut branches = self.body.iter().filter(|statement| !matches!(statement, Statement::Emit(_)));
        let Statement::If { condition, accept, reject } = branches.next()? else { return None };
        let leaves = |block: &Block| matches!(block[..], [Statement::Break]);
        if leaves(reject) {
            return Some(*condition);
        }
        // `a && b` is a branch on `a` whose other arm stores `false`, and then a test of what was stored.
        let [Statement::Store { pointer, value }] = reject[..] else { return None };
        let Statement::If { condition: both, reject, .. } = branches.next()? else { return None };
        let stores_false = self.function.expressions[value] == Expression::Literal(Literal::Bool(false));
        let is_fresh = self.body.iter().skip_while(|it| !matches!(it, Statement::If { .. })).any(|it| emits(it, *both));
        let is_tested = self.loaded(*both)? == self.variable(pointer)? && is_fresh && leaves(reject);
        (stores_false && is_tested && !continues(accept)).then_some(*condition)
    }

    /// How the variable changes, if one statement alone changes it, on every trip.
    fn step(&self, counter: Handle<LocalVariable>) -> Option<(BinaryOperator, i64)> {
        let is_counter = |&pointer: &Value| self.variable(pointer) == Some(counter);
        let changes = |statement: &&Statement| match statement {
            Statement::Store { pointer, .. } => is_counter(pointer),
            Statement::Call { arguments, .. } => arguments.iter().any(is_counter),
            _ => false,
        };
        let mut certain = within(self.continuing, false);
        if !continues(self.body) {
            certain.extend(within(self.body, false));
        }
        let (1, Statement::Store { value, .. }) =
            (self.statements().filter(changes).count(), certain.into_iter().find(changes)?)
        else {
            return None;
        };
        let Expression::Binary { op, left, right } = self.function.expressions[*value] else { return None };
        (self.loaded(left)? == counter).then_some((op, self.number(right)?))
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        within(self.body, true).into_iter().chain(within(self.continuing, true))
    }

    fn variable(&self, pointer: Value) -> Option<Handle<LocalVariable>> {
        if let Expression::LocalVariable(variable) = self.function.expressions[pointer] { Some(variable) } else { None }
    }

    /// The variable that `value` reads afresh on each trip.
    fn loaded(&self, value: Value) -> Option<Handle<LocalVariable>> {
        let Expression::Load { pointer } = self.function.expressions[value] else { return None };
        self.variable(pointer).filter(|_| self.statements().any(|statement| emits(statement, value)))
    }

    fn number(&self, value: Value) -> Option<i64> {
        let expression = match &self.function.expressions[value] {
            Expression::Constant(constant) => &self.module.global_expressions[self.module.constants[*constant].init],
            other => other,
        };
        match *expression {
            Expression::Literal(Literal::U32(number)) => Some(number.into()),
            Expression::Literal(Literal::I32(number)) => Some(number.into()),
            _ => None,
        }
    }

    /// The parameter and offset of a uniform, or of a member of one.
    fn uniform(&self, value: Value) -> Option<(usize, usize)> {
        let expressions = &self.function.expressions;
        let Expression::Load { pointer } = expressions[value] else { return None };
        let (whole, member) = match expressions[pointer] {
            Expression::AccessIndex { base, index } => (base, Some(index as usize)),
            _ => (pointer, None),
        };
        let Expression::GlobalVariable(global) = expressions[whole] else { return None };
        let global = Some(&self.module.global_variables[global]).filter(|it| it.space == AddressSpace::Uniform)?;
        let offset = match (member, &self.module.types[global.ty].inner) {
            (None, _) => 0,
            (Some(member), TypeInner::Struct { members, .. }) => members[member].offset as usize,
            _ => return None,
        };
        Some((global.binding?.binding as usize, offset))
    }
}

fn emits(statement: &Statement, value: Value) -> bool {
    matches!(statement, Statement::Emit(range) if range.index_range().contains(&(value.index() as u32)))
}

fn continues(block: &Block) -> bool {
    within(block, true).iter().any(|statement| matches!(statement, Statement::Continue))
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::kernel::Source;

    fn conditions(body: &str) -> Option<Vec<Condition>> {
        let text = format!(
            "struct Params {{ signed: i32, n: u32 }}
            @group(0) @binding(4) var<storage, read_write> out: array<u32>;
            @group(1) @binding(0) var<uniform> params: Params;
            const SIZE = 16u;
            fn reset(i: ptr<function, u32>) {{ *i = 0u; }}
            fn spin() {{ while out[0] == 0u {{}} }}
            @compute @workgroup_size(1) fn main() {{ out[0] = params.n; {body} }}"
        );
        let shader = devpick_wgsl::Shader::parse(&Source::new(text)).unwrap();
        let endings = Endings::of(&crate::shader::with_dense_bindings(shader), true);
        (!endings.may_be_endless.concat().contains(&true)).then_some(endings.conditions)
    }

    #[test]
    fn counted_loops_end() {
        for body in [
            "",
            "for (var i = 0u; i < out[1]; i++) { if out[i] == 0u { continue; } out[i] = i; }",
            "for (var i = 0; i <= 100; i += 7) { for (var j = out[1]; j > 0u; j--) { out[j] = 1u; } }",
            "for (var i = 0u; i < 4294967280u; i += SIZE) {}",
            "for (var i = 9; i >= 0; i--) {}",
            "for (var i = out[1]; i > 0u; i >>= 1u) {} for (var i = 64; i >= 1; i /= 2) {}",
            "var i = 0u; while i < SIZE && out[i] != 0u { out[i] = 0u; i++; }",
        ] {
            assert_eq!(conditions(body), Some(Vec::new()), "{body}");
        }
    }

    #[test]
    fn no_endless_loop_passes() {
        for body in [
            "loop {}",
            "spin();",
            "for (var i = 0u; i <= out[1]; i++) {}",
            "for (var i = 0u; i <= 4294967295u; i++) {}",
            "for (var i = 0u; i < 4294967281u; i += SIZE) {}",
            "for (var i = 0u; i < out[1]; i += 2u) {}",
            "for (var i = 9u; i >= 0u; i--) {}",
            "for (var i = 9u; i > 0u; i -= 2u) {}",
            "for (var i = 9u; i >= 0u; i >>= 1u) {}",
            "for (var i = 9u; i > 0u; i /= 1u) {}",
            "for (var i = 0u; i < 9u; i += 0u) {}",
            "for (var i = 0.0; i < 1e9; i += 1.0) {}",
            "for (var i = 0u; i < 9u; i++) { if out[i] == 0u { i = 0u; } }",
            "for (var i = 0u; i < 9u; i++) { let p = &i; *p = 0u; }",
            "for (var i = 0u; i < 9u; i++) { reset(&i); }",
            "var i = 0u; let first = i; while first < 9u { i++; }",
            "var i = 0u; let first = i; while i < 9u { i = first + 1u; }",
            "var i = 0u; while i < 9u { if out[i] == 0u { continue; } i++; }",
            "var i = 0u; while i < 9u { if out[i] == 0u { i++; } }",
            "var i = 0u; while i < 9u || out[0] == 0u { i++; }",
            "var i = 0u; var go = true; loop { let old = go; if i < 9u {} else { go = false; } if old {} else { break; } go = true; i++; }",
        ] {
            assert_eq!(conditions(body), None, "{body}");
        }
    }

    #[test]
    fn a_long_step_ends_only_below_the_top_of_its_type() {
        let ends = |body: &str, signed: i32, n: u32| {
            let uniform = [signed.to_le_bytes(), n.to_le_bytes()].concat();
            let arguments = [Argument::Buffer(devpick_core::backend::Binding::new(&(), 4)), Argument::Value(&uniform)];
            conditions(body).unwrap().iter().all(|condition| condition.holds(&arguments))
        };
        let (unsigned, signed) =
            ("for (var i = 0u; i < params.n; i += 16u) {}", "for (var i = 0; i <= params.signed; i++) {}");
        assert!(ends(unsigned, -1, u32::MAX - 15) && !ends(unsigned, 0, u32::MAX - 14));
        assert!(ends(signed, -1, 0) && ends(signed, i32::MAX - 1, u32::MAX) && !ends(signed, i32::MAX, 0));
    }
}
