//! The loops around a batch, over the workgroups and over the batches of each, and the ids that they give it.

use super::Emitter;
use super::control::Active;
use super::lanes::{Lanes, Rows};
use crate::codegen::lir::{Access, Address, Class, Num, Reg, Variable};
use crate::codegen::{RawArgument, Share};
use devpick_wgsl::ir::{Binary, Input, Op, SUBGROUP_SIZE, Statement, Type};
use devpick_wgsl::stretches;
use std::collections::BTreeSet;
use std::mem::offset_of;

impl<'a> Emitter<'a> {
    /// A loop over a row of the grid, from which all that depends on y and z alone is hoisted.
    pub(super) fn workgroups(&mut self) {
        let (code, program) = (self.code, self.program);
        let [first, grid] = [offset_of!(Share, first), offset_of!(Share, grid)]
            .map(|offset| [0, 1, 2].map(|axis| self.share_field(offset, axis)));
        let (remaining, [x, y, z]) =
            (Variable::new(self.share_field(offset_of!(Share, count), 0)), first.map(Variable::new));
        code.repeat(|done| {
            let (in_row, row) = (remaining.get().min(grid[0] - x.get()), [y.get(), z.get()]);
            let end = x.get() + in_row;
            remaining.set(remaining.get() - in_row);
            code.repeat(|row_done| {
                self.group_id = [x.get(), row[0], row[1]];
                self.together(&program.body);
                x.set(x.get() + 1);
                code.jump_if(x.get().lt(end), false, row_done);
            });
            code.jump_if(remaining.get().equals(0), true, done);
            let ends_layer = (row[0] + 1).equals(grid[1]);
            x.set(code.int(0));
            y.set(ends_layer.select(code.int(0), row[0] + 1));
            z.set(row[1] + ends_layer);
        });
    }

    /// A block that the whole workgroup goes through as one.
    fn together(&mut self, block: &[Statement]) {
        for (stretch, collective) in stretches::split(block) {
            self.stretch(stretch);
            self.active = Active::default();
            collective.into_iter().for_each(|statement| self.uniform_control(statement, Self::together));
        }
    }

    fn stretch(&mut self, statements: &[Statement]) {
        let (code, invocations) = (self.code, self.program.invocations());
        if invocations <= self.batch.lanes || stretches::is_same_for_all(statements, &self.in_group) {
            return self.one_batch(code.int(0), statements);
        }
        // Every batch makes the same change to a variable that all share, so each must start from the same value.
        let assigned: BTreeSet<_> = statements.iter().flat_map(Statement::assigned).collect();
        let shared = assigned.into_iter().filter(|&var| self.is_shared(var));
        let before: Vec<_> = shared.map(|var| (var, self.read(var))).filter(|(_, it)| !it.is_empty()).collect();
        let first_lane = Variable::new(code.int(0));
        code.repeat(|done| {
            before.iter().for_each(|(var, registers)| self.write(*var, registers));
            self.one_batch(first_lane.get(), statements);
            first_lane.set(first_lane.get() + u64::from(self.batch.lanes));
            code.jump_if(first_lane.get().lt(u64::from(invocations)), false, done);
        });
    }

    fn one_batch(&mut self, first_lane: Num<'a>, statements: &[Statement]) {
        let invocations = self.program.invocations();
        self.first_lane = first_lane;
        let exist = || self.binary(Binary::Lt, &Lanes::ramp(first_lane), &Lanes::scalar(self.code.int(invocations)));
        let masks = (!invocations.is_multiple_of(self.batch.lanes)).then(|| self.batch.vectors(&exist()));
        self.active = Active::of(masks);
        self.resume_and_suspend(statements);
    }

    pub(super) fn ambient(&self, op: Op, ty: Type) -> Lanes<'a> {
        let code = self.code;
        self.batch.uniform(match op {
            Op::Constant(bits) => code.number(if ty.is_float() { Class::Vector } else { Class::Scalar }, ty, bits),
            Op::Length(region) => {
                code.load_fixed(Access::Scalar(4), ty, argument_field(region.0, offset_of!(RawArgument, length)))
            }
            Op::Field(region, offset, cell) => {
                code.load_fixed(super::memory::one_cell(cell), ty, self.argument(region.0).plus(offset))
            }
            Op::Input(Input::GroupId(axis)) => self.group_id[axis],
            Op::Input(Input::GroupCount(axis)) => self.share_field(offset_of!(Share, counts), axis),
            Op::Input(Input::SubgroupId) => self.first_lane / u64::from(SUBGROUP_SIZE),
            Op::Input(Input::LocalId(axis)) => return self.local_id(axis),
            _ => return Lanes::ramp(self.first_lane),
        })
    }

    /// Where a buffer or a uniform starts.
    pub(super) fn argument(&self, parameter: usize) -> Address {
        let field = argument_field(parameter, offset_of!(RawArgument, pointer));
        Address::at(self.code.load_fixed(Access::Scalar(8), Type::I64, field).reg, 0)
    }

    fn share_field(&self, offset: usize, index: usize) -> Num<'a> {
        self.code.load_fixed(Access::Scalar(4), Type::I32, Address::at(Reg::SHARE, (offset + 4 * index) as i32))
    }

    fn local_id(&self, axis: usize) -> Lanes<'a> {
        let (size, lanes, index) = (self.program.workgroup_size, self.batch.lanes, Lanes::ramp(self.first_lane));
        if size[1..] == [1, 1] {
            return index;
        }
        let (step, is_last) = (size[..axis].iter().product::<u32>(), size[axis + 1..].iter().all(|&it| it == 1));
        let of_index = |index: Num<'a>| {
            let id = index / u64::from(step);
            if is_last { id } else { id % u64::from(size[axis]) }
        };
        let row_length = lanes.min(1 << size[0].trailing_zeros());
        if row_length < self.code.target.width() {
            return Lanes::of(self.batch.by_vectors([&index], |[index]| of_index(index)));
        }
        let first_of_row =
            |first: Num<'a>| if axis == 0 && row_length == size[0] { first.like(0) } else { of_index(first) };
        let firsts = self
            .batch
            .firsts(&Rows::one(self.first_lane, 1), (lanes / row_length) as usize)
            .into_iter()
            .map(first_of_row)
            .collect();
        Lanes::Rows(Rows { firsts, step: (axis == 0).into() })
    }
}

fn argument_field(parameter: usize, offset: usize) -> Address {
    Address::at(Reg::ARGUMENTS, (parameter * size_of::<RawArgument>() + offset) as i32)
}
