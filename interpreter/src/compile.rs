//! From the IR to [`Code`].

use crate::code::{Access, Code, Collective, Node, Subscript, Watch, WatchKind};
use crate::{Options, arithmetic, print::Format, race, registers::Registers};
use devpick_core::kernel::Check;
use devpick_wgsl::ir::{Address, Atomic, Intrinsic, Label, Op, Program, Space, Span, Statement, Unary, Value, visit};

pub fn compile(program: &Program, options: &Options, subgroup_size: usize) -> Code {
    let cells = program.cells();
    // WGSL reaches an atomic only atomically, so a race needs a plain store.
    let mut watched = vec![None; program.regions.len()];
    visit(&program.body, &mut |statement| {
        if let Statement::Store { address: Address { region, .. }, .. } = *statement
            && matches!(program[region].space, Space::Storage | Space::Workgroup)
            && options.checks.contains(&Check::Race)
        {
            watched[region.0] = cells[region.0].iter().map(|cell| cell.size()).min();
        }
    });
    let mut compiler = Compiler {
        program,
        options,
        subgroup_size,
        registers: Registers::new(program),
        watched,
        sites: Vec::new(),
        labels: Vec::new(),
        depth: 0,
        position: 0,
    };
    let body = compiler.block(&program.body, true);
    let Compiler { registers, watched, sites, depth, .. } = compiler;
    let (ambient, register_words) = registers.finish();
    let regions = program.regions.iter().zip(cells).map(|(region, cells)| (!cells.is_empty()).then(|| region.clone()));
    Code {
        body,
        ambient,
        register_words,
        regions: regions.collect(),
        watched,
        sites,
        depth,
        claims: program.claims.clone(),
    }
}

struct Compiler<'a> {
    program: &'a Program,
    options: &'a Options,
    subgroup_size: usize,
    registers: Registers<'a>,
    watched: Vec<Option<u32>>,
    sites: Vec<Span>,
    /// Of the enclosing scopes and loops.
    labels: Vec<Label>,
    depth: usize,
    /// How many statements come up to here in the source.
    position: usize,
}

impl Compiler<'_> {
    /// `is_whole` says that the block lies in no stretch, so that the workgroup enters it as one.
    fn block(&mut self, block: &[Statement], is_whole: bool) -> Vec<Node> {
        if !is_whole || self.options.seed.is_none() {
            return block.iter().filter_map(|statement| self.statement(statement, false)).collect();
        }
        let mut nodes = Vec::new();
        for stretch in block.chunk_by(|a, b| !a.has_barrier() && !b.has_barrier()) {
            if stretch[0].has_barrier() {
                nodes.extend(self.statement(&stretch[0], true));
            } else {
                let has_subgroups = stretch.iter().any(|statement| statement.contains(&joins_a_subgroup));
                let least_batch = if has_subgroups { self.subgroup_size } else { 1 };
                nodes.push(Node::Stretch { body: self.block(stretch, false), least_batch });
            }
        }
        nodes
    }

    fn statement(&mut self, statement: &Statement, is_whole: bool) -> Option<Node> {
        self.position += 1;
        let position = self.position;
        let node = match *statement {
            Statement::Let(value) => Some(self.definition(value)),
            Statement::Set(var, value) => {
                let (from, to) = (self.registers.value(value), self.registers.var(var));
                Some(Node::Compute(arithmetic::COPY, [to, from, from, from]))
            }
            Statement::Load { ref address, ref results, .. } => Some(Node::Load(self.access(address, results))),
            Statement::Store { ref address, ref values } => Some(Node::Store(self.access(address, values))),
            Statement::Atomic { ref address, op, operand, result } => {
                let expected = if let Atomic::CompareExchange(expected) = op { expected } else { operand };
                Some(Node::Atomic(self.access(address, &[result, operand, expected]), op))
            }
            Statement::If { condition, ref accept, ref reject } => Some(Node::If {
                condition: self.registers.value(condition),
                accept: self.block(accept, is_whole),
                reject: self.block(reject, is_whole),
            }),
            Statement::Scope(label, ref body) => {
                Some(Node::Scope { depth: self.labels.len(), body: self.inside(label, body, is_whole) })
            }
            Statement::Loop(label, ref body) => {
                let span = body.iter().find_map(|it| match *it {
                    Statement::Intrinsic { op: Intrinsic::LoopStart, span, .. } => Some(span),
                    _ => None,
                });
                let (depth, span) = (self.labels.len(), span.unwrap_or_default());
                Some(Node::Loop { depth, body: self.inside(label, body, is_whole), span })
            }
            Statement::Break(label) => self.labels.iter().rposition(|&it| it == label).map(Node::Break),
            Statement::Barrier { storage, span } => Some(Node::Barrier { storage, span }),
            Statement::Intrinsic { ref op, ref operands, result, span } => self.intrinsic(op, operands, result, span),
        };
        self.registers.free_after(position);
        node
    }

    fn inside(&mut self, label: Label, body: &[Statement], is_whole: bool) -> Vec<Node> {
        self.labels.push(label);
        self.depth = self.depth.max(self.labels.len());
        let body = self.block(body, is_whole);
        self.labels.pop();
        body
    }

    fn definition(&mut self, value: Value) -> Node {
        let (program, op) = (self.program, self.program[value].op);
        let mut operands: Vec<_> = op.operands().into_iter().map(|operand| self.registers.value(operand)).collect();
        let function = match op {
            Op::Unary(op, a) => arithmetic::unary(op, program[a].ty, program[value].ty),
            Op::Binary(op, a, _) => arithmetic::binary(op, program[a].ty),
            Op::Fma(..) => arithmetic::fma(program[value].ty),
            Op::Select(..) => arithmetic::SELECT,
            Op::Get(var) => {
                operands.push(self.registers.var(var));
                arithmetic::COPY
            }
            _ => unreachable!("{op:?} has no statement"),
        };
        operands.resize(3, operands[0]);
        Node::Compute(function, [self.registers.value(value), operands[0], operands[1], operands[2]])
    }

    fn access(&mut self, address: &Address, values: &[Value]) -> Box<Access> {
        let (region, registers) = (&self.program[address.region], &mut self.registers);
        let subscripts = address.indices.iter().map(|index| Subscript {
            value: registers.value(index.value),
            bound: registers.value(index.bound),
            stride: index.stride as usize,
            is_narrowed: matches!(self.program[index.value].op, Op::Unary(Unary::Resize, _)),
            is_proven: index.proven,
            claim: index.claim,
            span: index.span,
        });
        Box::new(Access {
            region: address.region,
            ty: address.cell.value_type(),
            cell_bytes: address.cell.size() as usize,
            offset: address.offset as usize,
            lane_stride: if region.space == Space::Private { region.size as usize } else { 0 },
            subscripts: subscripts.collect(),
            values: values.iter().map(|&value| registers.value(value)).collect(),
            site: self.watched[address.region.0].map(|_| self.site(address.span)),
        })
    }

    /// The parts of a struct share a site. Past the most that a stamp holds, a race is still found, at the wrong line.
    fn site(&mut self, span: Span) -> u32 {
        if self.sites.last() != Some(&span) && self.sites.len() < race::MOST_SITES {
            self.sites.push(span);
        }
        self.sites.len() as u32 - 1
    }

    fn intrinsic(&mut self, op: &Intrinsic, operands: &[Value], result: Option<Value>, span: Span) -> Option<Node> {
        let operands: Vec<_> = operands.iter().map(|&it| (self.registers.value(it), self.program[it].ty)).collect();
        let is_on = |check| self.options.checks.contains(&check);
        let kind = match *op {
            Intrinsic::Assert => is_on(Check::Assertion).then_some(WatchKind::Assert)?,
            Intrinsic::InBounds => is_on(Check::OutOfBounds).then_some(WatchKind::InBounds)?,
            Intrinsic::Finite(results) => WatchKind::Finite(results),
            Intrinsic::Print(ref format) => WatchKind::Print(Format::new(format)),
            Intrinsic::LoopStart => return None,
            Intrinsic::Calls(ref calls) => return Some(Node::Calls(calls.clone())),
            Intrinsic::SubgroupBarrier => return Some(Node::SubgroupBarrier),
            Intrinsic::Shuffle | Intrinsic::Fold(_) => {
                return Some(Node::Subgroup(Box::new(Collective {
                    fold: if let Intrinsic::Fold(op) = *op { Some(op) } else { None },
                    ty: operands[0].1,
                    result: self.registers.value(result?),
                    operands: operands.into_iter().map(|(register, _)| register).collect(),
                })));
            }
        };
        Some(Node::Watch(Box::new(Watch { kind, operands, span })))
    }
}

fn joins_a_subgroup(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Intrinsic { op: Intrinsic::SubgroupBarrier | Intrinsic::Shuffle | Intrinsic::Fold(_), .. }
    )
}
