//! Random programs, mixing uniform and divergent control flow while keeping barriers where all invocations come
//! that have not returned.

use crate::expressions::{both, read, with};
use crate::operators::{ADD, ATOMICS, EDGES, GUARDS, LESS, MULTIPLY, REMAINDER};
use crate::{program::*, subgroups};

const SHAPES: [[u32; 3]; 7] = [[1, 1, 1], [7, 1, 1], [24, 1, 1], [64, 1, 1], [8, 8, 1], [16, 4, 1], [5, 3, 2]];

pub struct Generator {
    pub random: fastrand::Rng,
    pub lanes: u32,
    pub features: Features,
    variables: usize,
    visible: Vec<Visible>,
    /// Whether each function so far may hold barriers.
    collective: Vec<bool>,
    statements_left: u32,
}

#[derive(Clone, Copy)]
pub struct Visible {
    variable: Variable,
    pub uniform: bool,
    writable: bool,
}

/// Who may take a jump.
#[derive(Clone, Copy)]
enum Jump {
    Nobody,
    /// A barrier may follow.
    AllTogether,
    Anybody,
}

#[derive(Clone, Copy)]
struct Scope {
    depth: u32,
    /// Every invocation of the workgroup is here.
    converged: bool,
    in_function: bool,
    breaks: Jump,
    continues: Jump,
    returns: Jump,
}

impl Scope {
    fn body(depth: u32, converged: bool, in_function: bool) -> Self {
        let scope = Self {
            depth,
            converged,
            in_function,
            breaks: Jump::Nobody,
            continues: Jump::Nobody,
            returns: Jump::Nobody,
        };
        Self { returns: scope.exit(), ..scope }
    }

    fn inner(self, uniform: bool) -> Self {
        Self { depth: self.depth - 1, converged: self.converged && uniform, ..self }
    }

    fn exit(self) -> Jump {
        if self.converged { Jump::AllTogether } else { Jump::Anybody }
    }

    fn allows(self, jump: Jump) -> bool {
        matches!((jump, self.converged), (Jump::Anybody, _) | (Jump::AllTogether, true))
    }
}

/// Each program leaves out about half of what is `offered`, so that no feature hides a fault behind another.
pub fn generate(seed: u64, offered: Features) -> Program {
    let mut random = fastrand::Rng::with_seed(seed);
    let features = Features {
        stray_indices: random.bool() && offered.stray_indices,
        partial_returns: random.bool() && offered.partial_returns,
        subgroups: if random.bool() { offered.subgroups } else { Subgroups::None },
        f16: random.bool() && offered.f16,
        f64: random.bool() && offered.f64,
        int64: random.bool() && offered.int64,
    };
    let shape = SHAPES[random.usize(..SHAPES.len())];
    let visible = PRIVATE.map(|variable| Visible { variable, uniform: false, writable: true }).to_vec();
    let (lanes, variables) = (shape.iter().product(), visible.len());
    let mut generator =
        Generator { random, lanes, features, variables, visible, collective: Vec::new(), statements_left: 0 };
    let functions = (0..generator.random.u32(..3)).map(|_| generator.function()).collect();
    let mut main = Vec::new();
    // Once invocations may return from anywhere, there are no more barriers.
    for converged in [true, false] {
        generator.statements_left = 18;
        generator.declare(&mut main, Kind::U32, false);
        for count in [2, 6] {
            main.extend(generator.early_return().filter(|_| converged));
            generator.fill(&mut main, Scope::body(4, converged, false), count);
        }
        generator.observe(&mut main, 0);
    }
    let input = (0..INPUTS).map(|_| generator.datum()).collect();
    let params = [generator.datum(), generator.random.u32(1..6)];
    Program { features, shape, params, input, variables: generator.variables, functions, main }
}

impl Generator {
    pub fn one_in(&mut self, n: u32) -> bool {
        self.random.u32(..n) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn variable(&mut self, suits: impl Fn(&Visible) -> bool) -> Option<Variable> {
        self.random.choice(self.visible.iter().filter(|it| suits(it)).map(|it| it.variable).collect::<Vec<_>>())
    }

    fn datum(&mut self) -> u32 {
        let choices = [self.pick(EDGES), self.random.u32(..40), self.random.u32(..)];
        self.pick(&choices)
    }

    fn introduce(&mut self, kind: Kind, uniform: bool, writable: bool) -> Variable {
        let variable = Variable { id: self.variables, kind };
        self.variables += 1;
        self.visible.push(Visible { variable, uniform, writable });
        variable
    }

    /// The guard that real kernels start with: on the workgroup, or on what each invocation reads.
    fn early_return(&mut self) -> Option<Statement> {
        let test = match self.random.u32(..4) {
            0 => both(&LESS, Expr::Builtin(Builtin::Param(1)), Expr::Builtin(Builtin::Group)),
            1 => with(&LESS, Expr::Builtin(Builtin::Group), 1),
            2 if self.features.partial_returns => {
                with(&LESS, with(&REMAINDER, read(Place::Input(Expr::Builtin(Builtin::Serial))), 7), 2)
            }
            _ => return None,
        };
        Some(Statement::If(test, [vec![Statement::Return(None)], Vec::new()]))
    }

    fn kind(&mut self) -> Kind {
        let Features { f16, f64, int64, .. } = self.features;
        let mut kinds = vec![Kind::U32, Kind::I32, Kind::F32, Kind::Bool, Kind::Vector, Kind::Array, Kind::Let];
        kinds.extend([(f16, Kind::F16), (f64, Kind::F64), (int64, Kind::U64)].iter().filter(|it| it.0).map(|it| it.1));
        self.pick(&kinds)
    }

    /// Adds the operation, and returns a statement that shows its result.
    fn collective(&mut self, block: &mut Block) -> Statement {
        let operator = match self.features.subgroups {
            Subgroups::OfOurSize => &subgroups::OF_OUR_SIZE[self.random.usize(..subgroups::OF_OUR_SIZE.len())],
            _ => &subgroups::OF_ANY_SIZE,
        };
        let (value, result) = (self.number(1, false), self.introduce(Kind::Let, false, false));
        block.push(Statement::Collective { result, operator, value });
        self.record(read(Place::Variable(result)))
    }

    fn function(&mut self) -> Function {
        let (value, pointer) = (self.introduce(Kind::Let, false, false), self.introduce(Kind::Pointer, false, true));
        let (collective, mut body) = (self.one_in(2), Vec::new());
        self.statements_left = 8;
        self.fill(&mut body, Scope::body(2, collective, true), 5);
        let result = self.number(2, false);
        self.visible.truncate(PRIVATE.len());
        self.collective.push(collective);
        Function { value, pointer, body, result }
    }

    fn declare(&mut self, block: &mut Block, kind: Kind, uniform: bool) {
        let value = match self.random.u32(..4) {
            0 if kind != Kind::Let => None,
            1 if kind != Kind::Let => Some(Expr::Literal(self.random.u32(..9))),
            _ => Some(self.number(if kind == Kind::Array { 0 } else { 2 }, uniform)),
        };
        block.push(Statement::Declare(self.introduce(kind, uniform, kind != Kind::Let), value));
    }

    /// Mixes a value into the output, so that later ones do not hide it.
    fn record(&mut self, value: Expr) -> Statement {
        let place = self.output();
        Statement::Assign(place.clone(), both(&ADD, with(&MULTIPLY, read(place), 31), value))
    }

    /// Keeps some of the newest variables alive to the end of their block.
    fn observe(&mut self, block: &mut Block, first: usize) {
        for n in first..self.visible.len() {
            if !self.one_in(3) {
                let value = read(self.part_of(self.visible[n].variable, false));
                block.push(self.record(value));
            }
        }
    }

    fn fill(&mut self, block: &mut Block, scope: Scope, count: u32) {
        (0..count).for_each(|_| self.statement(block, scope));
    }

    fn block(&mut self, scope: Scope) -> Block {
        let (outer, mut block, count) = (self.visible.len(), Vec::new(), self.random.u32(1..4));
        self.fill(&mut block, scope, count);
        self.observe(&mut block, outer);
        self.visible.truncate(outer);
        block
    }

    fn statement(&mut self, block: &mut Block, scope: Scope) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_nest = scope.depth > 0 && self.statements_left > 0;
        let uniform = self.one_in(if scope.converged { 2 } else { 3 });
        let statement = match self.random.u32(..if may_nest { 22 } else { 12 }) {
            0 | 1 => {
                let kind = self.kind();
                return self.declare(block, kind, uniform);
            }
            2 | 3 if scope.converged => {
                let index = self.permutation();
                Statement::Publish { index: self.shifted(index, 1), value: self.number(1, false) }
            }
            4 => self.atomic(),
            10 | 11 if self.features.subgroups != Subgroups::None && !self.one_in(3) => self.collective(block),
            5 | 9 if self.features.stray_indices && self.one_in(2) => self.guarded_read(block),
            5 => {
                let value = self.number(3, uniform);
                self.record(value)
            }
            6 | 7 => self.jump(scope, uniform).unwrap_or_else(|| self.assignment(scope, uniform)),
            8 | 12 => self.call(scope).unwrap_or_else(|| self.assignment(scope, uniform)),
            13 if scope.converged => {
                let (test, mut arm) = (self.condition(1, true), self.block(scope.inner(true)));
                let index = self.permutation();
                arm.insert(0, Statement::Publish { index, value: self.number(1, false) });
                Statement::If(test, [arm, Vec::new()])
            }
            13..16 => {
                let test = self.condition(1, uniform);
                let no = if self.one_in(2) { self.block(scope.inner(uniform)) } else { Vec::new() };
                Statement::If(test, [self.block(scope.inner(uniform)), no])
            }
            16 => {
                let inner = Scope { breaks: scope.inner(uniform).exit(), ..scope.inner(uniform) };
                let selector = self.below(5, 1, uniform);
                Statement::Switch(selector, (0..self.random.u32(1..4)).map(|_| self.block(inner)).collect())
            }
            17.. => self.repetition(scope, uniform),
            _ => self.assignment(scope, uniform),
        };
        block.push(statement);
    }

    /// A uniform value assigned under a divergent condition is what misleads an analysis of uniformity.
    fn assignment(&mut self, scope: Scope, uniform: bool) -> Statement {
        let may_be_uniform = uniform && scope.converged;
        let variable = self.variable(|it| it.writable && (may_be_uniform || !it.uniform)).unwrap_or(PRIVATE[1]);
        let place = self.part_of(variable, uniform);
        let value = if self.one_in(4) { Expr::Literal(self.datum()) } else { self.number(2, uniform) };
        let value = if self.one_in(2) { both(&ADD, read(place.clone()), value) } else { value };
        Statement::Assign(place, value)
    }

    /// A guard that is right, off by one or for another count is what misleads an analysis of ranges.
    fn guarded_read(&mut self, block: &mut Block) -> Statement {
        let (place, len) = self.pick::<(fn(Expr) -> Place, u32)>(&[
            (Place::Input, INPUTS),
            (Place::Table, TABLE.len() as u32),
            (Place::Tile, self.lanes),
        ]);
        let value = if self.one_in(3) { self.number(1, false) } else { self.near(len) };
        let variable = self.introduce(Kind::Let, false, false);
        block.push(Statement::Declare(variable, Some(value)));
        let index = read(Place::Variable(variable));
        let bound = match self.random.u32(..4) {
            0 => Expr::Builtin(Builtin::Param(self.random.usize(..2))),
            surplus => Expr::Literal(len + surplus - 2),
        };
        let (guard, step) = (self.pick(&GUARDS), self.pick(&[0, 0, 1, u32::MAX]));
        let access = vec![self.record(read(place(with(&ADD, index.clone(), step))))];
        Statement::If(
            both(guard, index, bound),
            if self.one_in(4) { [Vec::new(), access] } else { [access, Vec::new()] },
        )
    }

    fn atomic(&mut self) -> Statement {
        let (operator, value) = (self.random.usize(..ATOMICS.len()), self.number(1, false));
        if self.features.subgroups != Subgroups::None && self.one_in(2) {
            let index = Expr::Literal(operator as u32 * TOTALS_EACH + self.random.u32(..TOTALS_EACH));
            return Statement::Atomic { by_subgroup: true, operator, index, value };
        }
        let index = with(&ADD, self.below(TOTALS_EACH, 0, false), operator as u32 * TOTALS_EACH);
        let index = self.shifted(index, ATOMICS.len() as u32 * TOTALS_EACH);
        if self.one_in(3) {
            Statement::Tally(value)
        } else {
            Statement::Atomic { by_subgroup: false, operator, index, value }
        }
    }

    fn jump(&mut self, scope: Scope, uniform: bool) -> Option<Statement> {
        let inner = Scope { depth: 0, converged: scope.converged && uniform, ..scope };
        let (who, jump) = match self.random.u32(..5) {
            0 | 1 if !matches!(scope.breaks, Jump::Nobody) => (scope.breaks, Statement::Break),
            2 | 3 if !matches!(scope.continues, Jump::Nobody) => (scope.continues, Statement::Continue),
            // An early end of the whole workgroup would leave most of the program untried.
            _ if !scope.in_function && (uniform || self.one_in(2)) => return None,
            _ => (scope.returns, Statement::Return(scope.in_function.then(|| self.number(1, false)))),
        };
        inner.allows(who).then(|| {
            let mut block = if self.one_in(2) { vec![self.assignment(inner, uniform)] } else { Vec::new() };
            block.push(jump);
            Statement::If(self.condition(1, uniform), [block, Vec::new()])
        })
    }

    fn call(&mut self, scope: Scope) -> Option<Statement> {
        let function =
            self.random.choice(0..self.collective.len()).filter(|&n| scope.converged || !self.collective[n])?;
        let is_local = |it: &Variable| it.id >= PRIVATE.len() && matches!(it.kind, Kind::U32 | Kind::Pointer);
        let pointer = self.variable(|it| it.writable && !it.uniform && is_local(&it.variable))?;
        let value = self.number(1, false);
        Some(Statement::Call { result: self.introduce(Kind::Let, false, false), function, value, pointer })
    }

    fn repetition(&mut self, scope: Scope, uniform: bool) -> Statement {
        let form = self.pick(&[LoopForm::For, LoopForm::While, LoopForm::Continuing]);
        let is_fixed = uniform && self.one_in(2);
        let bound = if is_fixed { Expr::Literal(self.random.u32(1..5)) } else { self.below(6, 1, uniform) };
        // Invocations may also break one by one out of a loop whose bound they share.
        let inner = scope.inner(uniform && !self.one_in(3));
        let inner = Scope { breaks: inner.exit(), continues: inner.exit(), ..inner };
        let counter = self.introduce(Kind::U32, true, false);
        let mut blocks = [self.block(inner), Vec::new()];
        blocks[0].splice(0..0, self.jump(inner, uniform && inner.converged));
        if form == LoopForm::Continuing {
            blocks[1] = self.block(Scope {
                depth: 0,
                breaks: Jump::Nobody,
                continues: Jump::Nobody,
                returns: Jump::Nobody,
                ..inner
            });
        }
        // Invocations that left at different times hold different counts.
        let after = self.visible.pop().filter(|_| form != LoopForm::For);
        self.visible.extend(after.map(|it| Visible { uniform: inner.converged, ..it }));
        Statement::Loop { form, counter, bound, blocks }
    }
}
