//! The rules of the IR, as code. Backends trust them, and a pass that breaks one may give a wrong number on only some.

use super::{Address, Atomic, Binary, Index, Input, Label, Op, Program, Space, Statement, Type, Unary, Value, Var};
use std::collections::HashSet;

/// Whether the rules of visibility hold yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// A value need only be defined earlier in the text, and a variable needs no declaration.
    Loose,
    Scoped,
}

type Verdict = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($flaw:tt)*) => {
        if !$holds {
            return Err(format!($($flaw)*));
        }
    };
}

/// The error is the first rule that is broken.
pub fn validate(program: &Program, visibility: Visibility) -> Verdict {
    let values = vec![State::Undefined; program.values.len()];
    let (declared, labels) = (vec![false; program.vars.len()], HashSet::new());
    Validator { program, visibility, values, declared, labels, enclosing: Vec::new() }.block(&program.body)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Undefined,
    Visible,
    Ended,
}

struct Validator<'a> {
    program: &'a Program,
    visibility: Visibility,
    values: Vec<State>,
    declared: Vec<bool>,
    labels: HashSet<Label>,
    enclosing: Vec<Label>,
}

impl Validator<'_> {
    fn block(&mut self, block: &[Statement]) -> Verdict {
        let mut declared_here = Vec::new();
        for (position, statement) in block.iter().enumerate() {
            let is_last = position + 1 == block.len();
            require!(is_last || !matches!(statement, Statement::Break(_)), "a statement follows {statement:?}");
            self.program.operands(statement).into_iter().try_for_each(|operand| self.operand(operand))?;
            self.statement(statement)?;
            for &result in statement.results() {
                require!(self.values[result.0] == State::Undefined, "{result:?} is defined twice");
                let is_result = self.program[result].op == Op::Result;
                require!(is_result != matches!(statement, Statement::Let(_)), "{statement:?} cannot define {result:?}");
                self.values[result.0] = State::Visible;
            }
            if let Statement::Set(var, _) = *statement
                && !std::mem::replace(&mut self.declared[var.0], true)
            {
                declared_here.push(var);
            }
        }
        block.iter().flat_map(Statement::results).for_each(|result| self.values[result.0] = State::Ended);
        declared_here.into_iter().for_each(|var| self.declared[var.0] = false);
        Ok(())
    }

    fn operand(&self, value: Value) -> Verdict {
        let is_visible = match self.values[value.0] {
            State::Undefined if self.program[value].op.is_ambient() => return self.definition(value),
            State::Undefined => false,
            State::Visible => true,
            State::Ended => self.visibility == Visibility::Loose,
        };
        require!(is_visible, "{value:?} is used where it is not visible");
        Ok(())
    }

    fn are(&self, values: &[Value], ty: Type) -> bool {
        values.iter().all(|&value| self.program[value].ty == ty)
    }

    fn statement(&mut self, statement: &Statement) -> Verdict {
        match *statement {
            Statement::Let(value) => self.definition(value)?,
            Statement::Set(var, value) => {
                require!(self.are(&[value], self.program.vars[var.0].ty), "{statement:?} mixes types");
            }
            Statement::Load { ref address, ref results, .. } => self.access(address, results, false)?,
            Statement::Store { ref address, ref values } => self.access(address, values, true)?,
            Statement::Atomic { ref address, op, operand, result } => {
                let expected = if let Atomic::CompareExchange(expected) = op { expected } else { operand };
                [operand, expected, result].into_iter().try_for_each(|value| self.access(address, &[value], true))?;
            }
            Statement::If { condition, ref accept, ref reject } => {
                require!(self.are(&[condition], Type::Bool), "the condition {condition:?} is no boolean");
                self.block(accept)?;
                self.block(reject)?;
            }
            Statement::Scope(label, ref body) | Statement::Loop(label, ref body) => {
                require!(self.labels.insert(label), "two constructs have {label:?}");
                self.enclosing.push(label);
                self.block(body)?;
                self.enclosing.pop();
            }
            Statement::Break(label) => require!(self.enclosing.contains(&label), "a break lies outside {label:?}"),
            Statement::Barrier { .. } => {}
            Statement::Intrinsic { .. } => require!(self.program.is_observed, "a backend would see {statement:?}"),
        }
        Ok(())
    }

    fn is_declared(&self, var: Var) -> bool {
        self.declared[var.0] || self.visibility == Visibility::Loose
    }

    fn definition(&self, value: Value) -> Verdict {
        let (program, ty) = (self.program, self.program[value].ty);
        let op = program[value].op;
        let is_sound = match op {
            Op::Constant(bits) => bits <= ty.ones(),
            Op::Input(Input::LocalId(3..) | Input::GroupId(3..) | Input::GroupCount(3..)) => false,
            Op::Input(_) => ty == Type::I32,
            Op::Length(region) => ty == Type::I32 && program[region].space == Space::Storage,
            Op::Field(region, offset, cell) => {
                let region = &program[region];
                ty == cell.value_type() && region.space == Space::Uniform && offset + cell.size() <= region.size
            }
            Op::Result => true,
            Op::Get(var) => ty == program.vars[var.0].ty && self.is_declared(var),
            Op::Unary(op, a) => converts(op, program[a].ty, ty),
            Op::Binary(Binary::Shuffle, a, lane) => self.are(&[a], ty) && self.are(&[lane], Type::I32),
            Op::Binary(op, a, b) => {
                let from = program[a].ty;
                self.are(&[b], from) && takes(op, from) && ty == if op.is_comparison() { Type::Bool } else { from }
            }
            Op::Fma(a, b, c) => ty.is_float() && self.are(&[a, b, c], ty),
            Op::Select(condition, a, b) => self.are(&[condition], Type::Bool) && self.are(&[a, b], ty),
        };
        require!(is_sound, "{value:?} cannot be the {ty:?} of {op:?}");
        Ok(())
    }

    /// With every subscript below its bound, the cells must lie within the region. That is why checking those is enough.
    fn access(&self, address: &Address, values: &[Value], writes: bool) -> Verdict {
        let (region, cell) = (&self.program[address.region], address.cell);
        let is_writable = !matches!(region.space, Space::Uniform | Space::Constant(_));
        require!(is_writable || !writes, "`{}` is written", region.name);
        require!(
            matches!(values.len(), 1 | 2 | 4) && self.are(values, cell.value_type()),
            "{values:?} miss {address:?}"
        );
        let bytes = cell.size() * values.len() as u32;
        let mut steps = address.indices.iter().map(|index| index.stride).chain([address.offset]);
        require!(steps.all(|step| step.is_multiple_of(bytes)), "{address:?} is not aligned");

        let mut end = u64::from(address.offset) + u64::from(bytes);
        for &Index { value, stride, bound, .. } in &address.indices {
            require!(self.are(&[value, bound], Type::I32), "{address:?} has a malformed subscript");
            match self.program[bound].op {
                Op::Constant(count @ 1..) => end += (count - 1) * u64::from(stride),
                // The region's size counts one element of its runtime array.
                Op::Length(of) if of == address.region => {}
                other => return Err(format!("{other:?} is the bound of {address:?}")),
            }
        }
        require!(end <= region.size.into(), "{address:?} reaches past the {} bytes of `{}`", region.size, region.name);
        Ok(())
    }
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

fn converts(op: Unary, from: Type, to: Type) -> bool {
    use Unary::*;
    match op {
        Not => from == to && !to.is_float(),
        Negate | Abs | Floor | Ceil | Trunc | Round | Sqrt | Math(_) => from == to && to.is_float(),
        LeadingZeros | CountOnes => from == to && is_integer(to),
        Bitcast => from.bits() == to.bits(),
        Resize => (from.is_float() && to.is_float()) || (is_integer(from) && is_integer(to)),
        SignExtend => (from, to) == (Type::I32, Type::I64),
        FromSigned | FromUnsigned => is_integer(from) && to.is_float(),
        ToSigned | ToUnsigned => from.is_float() && is_integer(to),
        FromHalf => (from, to) == (Type::I32, Type::F32),
        ToHalf => (from, to) == (Type::F32, Type::I32),
    }
}

fn takes(op: Binary, ty: Type) -> bool {
    use Binary::*;
    match op {
        Eq | Ne | Shuffle => true,
        And | Or | Xor => !ty.is_float(),
        Add | Sub | Mul | Div | Rem | Min | Max | Lt | Le => ty != Type::Bool,
        Pow | Atan2 => ty.is_float(),
        MulHigh => ty == Type::I32,
        SignedDiv | SignedRem | Shl | Shr | SignedShr | SignedMin | SignedMax | SignedLt | SignedLe => is_integer(ty),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shader;
    use crate::ir::{Block, Cell, visit_mut};
    use devpick_core::kernel::Source;

    const SOURCE: &str = "
        @group(0) @binding(0) var<storage, read_write> out: array<u32, 8>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {
            for (var k = 0u; k < lane; k++) { out[lane] += k; }
        }";

    /// The flaw that is found once `damage` has been done to the loop's body.
    fn flaw(damage: impl Fn(&mut Block)) -> String {
        let mut program = Shader::lower(&Source::new(SOURCE)).unwrap();
        assert_eq!(validate(&program, Visibility::Scoped), Ok(()));
        visit_mut(&mut program.body, &mut |block| {
            if block.iter().any(|statement| statement.address().is_some()) {
                damage(block);
            }
        });
        validate(&program, Visibility::Scoped).unwrap_err()
    }

    fn of_addresses(damage: impl Fn(&mut Address)) -> String {
        flaw(|block| block.iter_mut().filter_map(Statement::address_mut).for_each(&damage))
    }

    #[test]
    fn each_kind_of_damage_is_found() {
        for (found, expected) in [
            (flaw(|block| block.retain(|it| !matches!(it, Statement::Load { .. }))), "not visible"),
            (flaw(|block| block.extend(block.clone())), "defined twice"),
            (flaw(|block| block.push(Statement::Break(Label(999)))), "outside Label(999)"),
            (flaw(|block| block.insert(0, Statement::Break(Label(1)))), "a statement follows"),
            (of_addresses(|address| address.offset += 4), "reaches past the 32 bytes of `out`"),
            (of_addresses(|address| address.offset += 2), "not aligned"),
            (of_addresses(|address| address.cell = Cell::F32), "miss"),
            (of_addresses(|address| address.indices[0].bound = address.indices[0].value), "is the bound"),
        ] {
            assert!(found.contains(expected), "{found}");
        }
    }

    #[test]
    fn a_variable_is_declared_before_it_is_read() {
        let mut program = Shader::lower(&Source::new(SOURCE)).unwrap();
        program.body.retain(|statement| !matches!(statement, Statement::Set(..)));
        assert!(validate(&program, Visibility::Scoped).unwrap_err().contains("Get("));
        assert_eq!(validate(&program, Visibility::Loose), Ok(()));
    }
}
