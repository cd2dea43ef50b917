//! Makes one invocation do the work of its whole workgroup, which leaves no barrier.
//!
//! PoCL does the same to a kernel that has barriers, but gets it wrong for many shapes of control flow: it crashes,
//! takes time that doubles with each branch, or runs code for the wrong invocations.
//!
//! Each [stretch](super::stretches) becomes loops over the local id. What a later one needs is computed again, or kept:
//! in a variable if all invocations agree on it, and otherwise in an array. Each private array becomes an array of them.

use super::stretches;
use super::uniformity::{Among, Spread, Uniformity};
use crate::ir::{
    Address, Binary, Block, Builder, Cell, Index, Input, Op, Program, Region, RegionId, SUBGROUP_SIZE, Space, Span,
    Statement, Type, Value, Var, visit,
};
use smallvec::smallvec;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// That of the widest access.
const ALIGNMENT: u32 = 16;

pub fn workgroups(old: &Program) -> Program {
    let mut new = Program { body: Vec::new(), workgroup_size: [1; 3], ..old.clone() };
    for region in new.regions.iter_mut().filter(|region| region.space == Space::Private) {
        region.size = region.size.next_multiple_of(ALIGNMENT).saturating_mul(old.invocations());
    }
    let (builder, in_group) = (Builder::new(new), Uniformity::of(old, Among::Workgroup));
    let zero = builder.int(0);
    Serializer {
        old,
        builder: &builder,
        recomputed: stretches::recomputed(old, &in_group),
        in_group,
        accesses: count_accesses(old, &old.body),
        local_id: [zero; 3],
        local_index: zero,
        renamed: HashMap::new(),
        kept_values: HashMap::new(),
        kept_vars: HashMap::new(),
    }
    .together(&old.body);
    builder.finish()
}

fn count_accesses(program: &Program, block: &[Statement]) -> BTreeMap<Var, usize> {
    let mut counts = BTreeMap::new();
    visit(block, &mut |statement| {
        program.accessed_var(statement).into_iter().for_each(|var| *counts.entry(var).or_default() += 1);
    });
    counts
}

#[derive(Clone, Copy)]
enum Place {
    Shared(Var),
    ForEach(RegionId, Cell),
}

struct Serializer<'a> {
    old: &'a Program,
    builder: &'a Builder,
    in_group: Uniformity,
    recomputed: Vec<bool>,
    accesses: BTreeMap<Var, usize>,
    /// Zero between stretches, where the first invocation speaks for all.
    local_id: [Value; 3],
    local_index: Value,
    /// The values of the present stretch.
    renamed: HashMap<Value, Value>,
    kept_values: HashMap<Value, Place>,
    kept_vars: HashMap<Var, Place>,
}

impl Serializer<'_> {
    fn together(&mut self, block: &[Statement]) {
        for (stretch, collective) in stretches::split(block) {
            self.stretch(stretch);
            if let Some(statement) = collective.filter(|it| !matches!(it, Statement::Barrier { .. })) {
                self.copy(statement, Self::together);
            }
        }
    }

    fn stretch(&mut self, stretch: &[Statement]) {
        let (builder, once) = (self.builder, stretches::is_same_for_all(stretch, &self.in_group));
        let assigned: BTreeSet<_> = stretch.iter().flat_map(Statement::assigned).collect();
        let mut starts = Vec::new();
        for (var, _) in count_accesses(self.old, stretch).into_iter().filter(|(var, count)| *count < self.accesses[var])
        {
            let declared = &self.old.vars[var.0];
            if self.in_group.var(var) != Spread::Uniform {
                let invocations = self.old.invocations();
                self.kept_vars
                    .entry(var)
                    .or_insert_with(|| for_each(builder, invocations, declared.ty, &declared.name));
            } else if !once && assigned.contains(&var) {
                // Every invocation makes the same change to it, so each must start from the same value.
                starts.push(Statement::Set(var, builder.get(var)));
            }
        }
        self.for_each_invocation(if once { 0 } else { 3 }, &mut |this| {
            starts.drain(..).for_each(|start| builder.push(start));
            this.individually(stretch);
            stretch.iter().flat_map(Statement::results).for_each(|&value| this.keep(value));
        });
        self.renamed.clear();
        self.local_index = builder.int(0);
    }

    /// Loops along the first so many axes.
    fn for_each_invocation(&mut self, axes: usize, body: &mut impl FnMut(&mut Self)) {
        let (builder, size) = (self.builder, self.old.workgroup_size);
        let Some(axis) = (0..axes).rfind(|&axis| size[axis] > 1) else {
            self.local_index = (0..3).rfold(builder.int(0), |outer, axis| {
                let row = builder.binary(Binary::Mul, outer, builder.int(size[axis]));
                builder.binary(Binary::Add, row, self.local_id[axis])
            });
            return body(self);
        };
        builder.count(builder.int(0), size[axis], 1, |id| {
            self.local_id[axis] = id;
            self.for_each_invocation(axis, body);
        });
        self.local_id[axis] = builder.int(0);
    }

    fn individually(&mut self, block: &[Statement]) {
        for statement in block {
            let kept = self.old.accessed_var(statement).and_then(|var| self.kept_vars.get(&var).copied());
            match (statement, kept) {
                (&Statement::Set(_, value), Some(place)) => self.write(place, self.value(value)),
                (&Statement::Let(value), _) => {
                    let new = kept.map_or_else(|| self.compute(value), |place| self.read(place));
                    self.old[value].name.iter().for_each(|name| self.builder.name(new, name));
                    self.renamed.insert(value, new);
                }
                _ => self.copy(statement, Self::individually),
            }
        }
    }

    fn copy(&mut self, statement: &Statement, inner: fn(&mut Self, &[Statement])) {
        let builder = self.builder;
        let nested = |this: &mut Self, block: &Block| builder.block(|| inner(this, block)).0;
        let mut copy = match *statement {
            Statement::If { condition, ref accept, ref reject } => {
                Statement::If { condition, accept: nested(self, accept), reject: nested(self, reject) }
            }
            Statement::Scope(label, ref body) => Statement::Scope(label, nested(self, body)),
            Statement::Loop(label, ref body) => Statement::Loop(label, nested(self, body)),
            _ => statement.clone(),
        };
        copy.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        if let Some(address) = copy.address_mut().filter(|it| self.old[it.region].space == Space::Private) {
            self.select_own(address, self.old[address.region].size.next_multiple_of(ALIGNMENT));
        }
        self.renamed.extend(copy.results().iter().map(|&result| (result, result)));
        builder.push(copy);
    }

    fn value(&self, old: Value) -> Value {
        let builder = self.builder;
        match (self.old[old].op, self.renamed.get(&old), self.kept_values.get(&old)) {
            (Op::Input(Input::LocalId(axis)), ..) => self.local_id[axis],
            (Op::Input(Input::LocalIndex), ..) => self.local_index,
            (Op::Input(Input::SubgroupId), ..) => {
                builder.binary(Binary::Div, self.local_index, builder.int(SUBGROUP_SIZE))
            }
            (_, Some(&new), _) => new,
            (_, _, Some(&place)) => self.read(place),
            _ => self.compute(old),
        }
    }

    fn compute(&self, old: Value) -> Value {
        let mut op = self.old[old].op;
        op.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        if let Op::Get(var) = op { self.builder.get(var) } else { self.builder.op(self.old[old].ty, op) }
    }

    /// What no later stretch reads is removed as dead code.
    fn keep(&mut self, value: Value) {
        let (ty, name) = (self.old[value].ty, self.old[value].name.as_deref().unwrap_or("kept"));
        let place = match self.in_group.value(value) {
            Spread::Uniform => Place::Shared(self.builder.variable(ty, name)),
            _ if self.recomputed[value.0] => return,
            _ => for_each(self.builder, self.old.invocations(), ty, name),
        };
        self.write(place, self.value(value));
        self.kept_values.insert(value, place);
    }

    fn select_own(&self, address: &mut Address, stride: u32) {
        let index = Index::new(self.local_index, stride, self.builder.int(self.old.invocations()));
        self.builder.subscript(address, Index { proven: true, ..index });
    }

    fn own(&self, region: RegionId, cell: Cell) -> Address {
        let mut address = Address::new(region, cell);
        self.select_own(&mut address, cell.size());
        address
    }

    fn read(&self, place: Place) -> Value {
        match place {
            Place::Shared(var) => self.builder.get(var),
            Place::ForEach(region, cell) => {
                let (address, result) = (self.own(region, cell), self.builder.result(cell.value_type()));
                self.builder.push(Statement::Load { address, results: smallvec![result], uniform: false });
                result
            }
        }
    }

    fn write(&self, place: Place, value: Value) {
        self.builder.push(match place {
            Place::Shared(var) => Statement::Set(var, value),
            Place::ForEach(region, cell) => {
                Statement::Store { address: self.own(region, cell), values: smallvec![value] }
            }
        });
    }
}

fn for_each(builder: &Builder, invocations: u32, ty: Type, name: &str) -> Place {
    let cell = ty.cell();
    let size = cell.size() * invocations;
    Place::ForEach(
        builder.region(Region { name: name.into(), space: Space::Private, size, span: Span::UNDEFINED }),
        cell,
    )
}
