//! Puts each variable's declaration in the right block, and keeps each value within its own.

use crate::ir::{Block, Op, Program, Statement, Value, Var};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A statement's place: the number of its block, in the order that blocks open, and its index there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    block: usize,
    index: usize,
}

/// Every statement with its site, and how the blocks nest.
#[derive(Default)]
struct Tree<'a> {
    statements: Vec<(Site, &'a Statement)>,
    /// For each block: the statement that holds it, and whether that is a loop.
    owners: Vec<Option<(Site, bool)>>,
}

impl<'a> Tree<'a> {
    fn of(body: &'a Block) -> Self {
        let mut tree = Self::default();
        tree.add(body, None);
        tree
    }

    fn add(&mut self, statements: &'a Block, owner: Option<(Site, bool)>) {
        let block = self.owners.len();
        self.owners.push(owner);
        for (index, statement) in statements.iter().enumerate() {
            let site = Site { block, index };
            self.statements.push((site, statement));
            for inner in statement.blocks() {
                self.add(inner, Some((site, matches!(statement, Statement::Loop(..)))));
            }
        }
    }

    /// The site itself, then those of the statements around it.
    fn outwards(&self, site: Site) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(site), |site| self.owners[site.block].map(|(owner, _)| owner))
    }

    fn is_within(&self, site: Site, block: usize) -> bool {
        self.outwards(site).any(|outer| outer.block == block)
    }

    /// The statement that holds the first of `sites`, in the innermost block that holds them all.
    fn common(&self, sites: &[Site]) -> Site {
        // Blocks are numbered as they open, so one that holds the first and the last holds those between.
        let last = sites[sites.len() - 1];
        self.outwards(sites[0]).find(|outer| self.is_within(last, outer.block)).unwrap_or(sites[0])
    }

    fn accesses(&self, program: &Program) -> BTreeMap<Var, (Vec<Site>, Vec<&'a Statement>)> {
        let mut accesses = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for &(site, statement) in &self.statements {
            if let Some(var) = program.accessed_var(statement) {
                accesses.entry(var).or_default().extend([(site, statement)]);
            }
        }
        accesses
    }
}

/// Rewrites each statement, given its site as it was before any change.
fn edit(block: &mut Block, next_block: &mut usize, rewrite: &mut impl FnMut(Site, Statement, &mut Block)) {
    let number = *next_block;
    *next_block += 1;
    for (index, mut statement) in std::mem::take(block).into_iter().enumerate() {
        statement.blocks_mut().into_iter().for_each(|inner| edit(inner, next_block, rewrite));
        rewrite(Site { block: number, index }, statement, block);
    }
}

/// Restores the IR's rules of visibility after code has been wrapped in new blocks.
pub fn repair(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    carry_escaping_values(program, &mut body);
    let tree = Tree::of(&body);
    let mut declarations = BTreeMap::<_, Vec<_>>::new();
    for (var, (sites, statements)) in tree.accesses(program) {
        let home = tree.common(&sites);
        if home != sites[0] || !matches!(statements[0], Statement::Set(..)) {
            let zero = program.define(program.vars[var.0].ty, Op::Constant(0));
            declarations.entry(home).or_default().push(Statement::Set(var, zero));
        }
    }
    edit(&mut body, &mut 0, &mut |site, statement, block| {
        block.extend(declarations.remove(&site).unwrap_or_default().into_iter().chain([statement]));
    });
    program.body = body;
}

/// Passes each value that is used outside its block through a variable.
fn carry_escaping_values(program: &mut Program, body: &mut Block) {
    let tree = Tree::of(body);
    let mut homes = HashMap::new();
    let mut strays = BTreeSet::new();
    for &(site, statement) in &tree.statements {
        let is_outside = |value: &Value| homes.get(value).is_some_and(|&home| !tree.is_within(site, home));
        strays.extend(program.operands(statement).into_iter().filter(is_outside).map(|value| (site, value)));
        homes.extend(statement.results().iter().map(|&result| (result, site.block)));
    }
    let mut carriers = HashMap::new();
    for &(_, value) in &strays {
        let name = program[value].name.clone().unwrap_or_else(|| "kept".into());
        carriers.entry(value).or_insert_with(|| program.variable(program[value].ty, &name));
    }
    edit(body, &mut 0, &mut |site, mut statement, block| {
        let mut op = if let Statement::Let(value) = statement { program[value].op } else { Op::Result };
        for operand in statement.operands_mut().into_iter().chain(op.operands_mut()) {
            if strays.contains(&(site, *operand)) {
                *operand = program.define(program[*operand].ty, Op::Get(carriers[operand]));
                block.push(Statement::Let(*operand));
            }
        }
        if let Statement::Let(value) = statement {
            program.values[value.0].op = op;
        }
        let results = statement.results().iter();
        let saves: Vec<_> =
            results.filter_map(|result| Some(Statement::Set(*carriers.get(result)?, *result))).collect();
        block.push(statement);
        block.extend(saves);
    });
}

/// Moves declarations inwards. naga starts every variable at the top of its function, where it would seem to be
/// assigned by only some of the invocations that can read it.
pub fn narrow(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    let tree = Tree::of(&body);
    let mut removed = BTreeSet::new();
    let mut moved = BTreeMap::<_, Vec<_>>::new();
    for (_, (sites, statements)) in tree.accesses(program) {
        let mut first = 0;
        // An assignment is dead if the next access is another, which every later one must pass.
        while first + 1 < sites.len()
            && matches!(statements[first + 1], Statement::Set(..))
            && tree.common(&sites[first + 1..]) == sites[first + 1]
        {
            removed.insert(sites[first]);
            first += 1;
        }
        let starts_constant =
            matches!(*statements[first], Statement::Set(_, value) if program.constant(value).is_some());
        if starts_constant && first + 1 < sites.len() {
            let around: Vec<_> = tree.outwards(tree.common(&sites[first + 1..])).collect();
            let mut inwards = around.iter().rev().skip_while(|site| site.block != sites[first].block);
            let outermost = inwards.next();
            let outside_loops = inwards.take_while(|site| !matches!(tree.owners[site.block], Some((_, true))));
            if let Some(&target) = outside_loops.last().or(outermost) {
                removed.insert(sites[first]);
                moved.entry(target).or_default().push(statements[first].clone());
            }
        }
    }
    edit(&mut body, &mut 0, &mut |site, statement, block| {
        block.extend(moved.remove(&site).unwrap_or_default());
        block.extend((!removed.contains(&site)).then_some(statement));
    });
    program.body = body;
}
