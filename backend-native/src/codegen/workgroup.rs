//! The loops around a batch: over the workgroups, and over the batches between one barrier and the next.

use super::{Emitter, Share};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, types};
use devpick_wgsl::ir::{Statement, Var};
use devpick_wgsl::{stretches, uniformity::Spread};
use std::collections::BTreeSet;
use std::mem::offset_of;

impl Emitter<'_> {
    pub(super) fn workgroups(&mut self) {
        self.lay_out_regions();
        let remaining = self.f.declare_var(types::I32);
        let count = self.share_field(offset_of!(Share, count), 0);
        self.f.def_var(remaining, count);
        for axis in 0..3 {
            let first = self.share_field(offset_of!(Share, first), axis);
            self.f.def_var(self.group_id[axis], first);
        }
        let (next, done) = (self.f.create_block(), self.f.create_block());
        self.fall_into(next);
        self.together(&self.program.body);

        let mut carry = self.int(1);
        for axis in 0..3 {
            let id = ins!(self, iadd(self.f.use_var(self.group_id[axis]), carry));
            let wraps = ins!(self, icmp(IntCC::Equal, id, self.share_field(offset_of!(Share, grid), axis)));
            let id = ins!(self, select(wraps, self.int(0), id));
            self.f.def_var(self.group_id[axis], id);
            carry = ins!(self, uextend(types::I32, wraps));
        }
        let left = ins!(self, isub(self.f.use_var(remaining), self.int(1)));
        self.f.def_var(remaining, left);
        ins!(self, brif(left, next, &[], done, &[]));
        self.f.switch_to_block(done);
        ins!(self, return_(&[]));
    }

    /// A block that the whole workgroup goes through as one.
    fn together(&mut self, block: &[Statement]) {
        for (stretch, collective) in stretches::split(block) {
            self.stretch(stretch);
            if let Some(statement) = collective {
                self.is_full = true;
                self.uniform_control(statement, Self::together);
            }
        }
    }

    fn is_shared_var(&self, var: Var) -> bool {
        self.in_group.var(var) == Spread::Uniform
    }

    fn stretch(&mut self, statements: &[Statement]) {
        let invocations = self.program.invocations();
        let is_one_batch = invocations <= self.lanes || stretches::is_same_for_all(statements, &self.in_group);
        let zero = self.int(0);
        self.f.def_var(self.first_lane, zero);
        if is_one_batch {
            return self.batch(statements);
        }

        // Every batch makes the same change to a variable that all share, so each must start from the same value.
        let assigned: BTreeSet<_> =
            statements.iter().flat_map(Statement::assigned).filter(|&var| self.is_shared_var(var)).collect();
        let before: Vec<_> = assigned.into_iter().map(|var| (var, self.read(var))).collect();
        let (next, done) = (self.f.create_block(), self.f.create_block());
        self.fall_into(next);
        before.iter().for_each(|(var, parts)| self.write(*var, parts));
        self.batch(statements);
        let first = ins!(self, iadd(self.f.use_var(self.first_lane), self.int(self.lanes)));
        self.f.def_var(self.first_lane, first);
        ins!(self, brif(ins!(self, icmp(IntCC::UnsignedLessThan, first, self.int(invocations))), next, &[], done, &[]));
        self.f.switch_to_block(done);
    }

    fn batch(&mut self, statements: &[Statement]) {
        let invocations = self.program.invocations();
        self.is_full = invocations.is_multiple_of(self.lanes);
        let is_whole = ins!(
            self,
            icmp(
                IntCC::UnsignedLessThan,
                self.f.use_var(self.first_lane),
                self.int(invocations - invocations % self.lanes)
            )
        );
        let mask = match self.is_full {
            true => self.all_lanes(),
            false => ins!(self, select(is_whole, self.all_lanes(), self.int((1 << (invocations % self.lanes)) - 1))),
        };
        self.f.def_var(self.mask, mask);
        self.resume_and_suspend(statements);
    }
}
