//! The right answer, on the host. A workgroup's invocations take each statement together, so barriers hold.

use crate::operators::ATOMICS;
use crate::{program::*, subgroups};

pub fn evaluate(program: &Program) -> Results {
    let mut results = program.zeroed_results();
    let size = program.lanes() as usize;
    for group in 0..GROUPS {
        for serial in group as usize * size..(group as usize + 1) * size {
            results.output[serial] = program.input[serial].wrapping_add(program.params[0]);
            results.totals[0] = results.totals[0].wrapping_add(1);
        }
        let lane = Lane { variables: vec![Default::default(); program.variables], flow: Flow::Running, result: 0 };
        let (lanes, tile) = (vec![lane; size], vec![0; size]);
        let mut workgroup = Workgroup { program, group, lanes, tile, tally: 0, results: &mut results };
        workgroup.run(&program.main, &Vec::from_iter(0..size));
    }
    results
}

fn store(array: &mut [u32], index: u32, value: u32) {
    if let Some(element) = array.get_mut(index as usize) {
        *element = value;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Running,
    Broken,
    Continued,
    Returned,
}

#[derive(Clone)]
struct Lane {
    variables: Vec<[u32; ARRAY_LEN as usize]>,
    flow: Flow,
    result: u32,
}

struct Workgroup<'a> {
    program: &'a Program,
    group: u32,
    lanes: Vec<Lane>,
    tile: Vec<u32>,
    tally: u32,
    results: &'a mut Results,
}

impl Workgroup<'_> {
    fn builtin(&self, builtin: Builtin, index: u32) -> u32 {
        let [width, height, _] = self.program.shape;
        match builtin {
            Builtin::Serial => self.group * self.program.lanes() + index,
            Builtin::LocalIndex => index,
            Builtin::Local(axis) => [index % width, index / width % height, index / width / height][axis],
            Builtin::GlobalX => self.group * width + index % width,
            Builtin::Group => self.group,
            Builtin::Param(n) => self.program.params[n],
        }
    }

    fn value(&self, expr: &Expr, lane: usize) -> u32 {
        let at = |array: &[u32], index| array.get(self.value(index, lane) as usize).copied().unwrap_or(0);
        match expr {
            Expr::Literal(value) => *value,
            Expr::Builtin(builtin) => self.builtin(*builtin, lane as u32),
            Expr::Read(place) => match &**place {
                Place::Variable(variable) => self.get(*variable, lane),
                Place::Element(variable, index) => {
                    at(&self.lanes[lane].variables[variable.id][..variable.len()], index)
                }
                Place::Input(index) => at(&self.program.input, index),
                Place::Table(index) => at(&TABLE, index),
                Place::Tile(index) => at(&self.tile, index),
                Place::Output(index) => at(&self.results.output, index),
            },
            Expr::Apply(operator, operands) => {
                let [a, b, p] = operands.each_ref().map(|operand| self.value(operand, lane));
                (operator.apply)(a, b, p != 0)
            }
        }
    }

    fn get(&self, variable: Variable, lane: usize) -> u32 {
        self.lanes[lane].variables[variable.id][0]
    }

    fn set(&mut self, variable: Variable, lane: usize, value: u32) {
        let kept = match variable.kind {
            Kind::F16 => 0x7ff,
            Kind::F32 => 0xffff,
            Kind::Bool => 1,
            _ => u32::MAX,
        };
        self.lanes[lane].variables[variable.id].fill(value & kept);
    }

    fn running(&self, lanes: &[usize], keep: impl Fn(usize) -> bool) -> Vec<usize> {
        lanes.iter().copied().filter(|&lane| self.lanes[lane].flow == Flow::Running && keep(lane)).collect()
    }

    fn resume(&mut self, lanes: &[usize], from: Flow) {
        for &lane in lanes {
            if self.lanes[lane].flow == from {
                self.lanes[lane].flow = Flow::Running;
            }
        }
    }

    fn run(&mut self, block: &Block, lanes: &[usize]) {
        for statement in block {
            let lanes = self.running(lanes, |_| true);
            if !lanes.is_empty() {
                self.step(statement, &lanes);
            }
        }
    }

    fn branch(&mut self, blocks: &[Block], lanes: &[usize], choose: impl Fn(&Self, usize) -> usize) {
        let takers: Vec<_> = (0..blocks.len()).map(|n| self.running(lanes, |lane| choose(self, lane) == n)).collect();
        blocks.iter().zip(takers).for_each(|(block, lanes)| self.run(block, &lanes));
    }

    fn step(&mut self, statement: &Statement, lanes: &[usize]) {
        match statement {
            Statement::If(test, blocks) => self.branch(blocks, lanes, |it, lane| (it.value(test, lane) == 0).into()),
            Statement::Switch(selector, blocks) => {
                self.branch(blocks, lanes, |it, lane| (it.value(selector, lane) as usize).min(blocks.len() - 1));
                self.resume(lanes, Flow::Broken);
            }
            Statement::Loop { form, counter, bound, blocks: [body, continuing] } => {
                let count =
                    |it: &mut Self, lanes: &[usize], n| lanes.iter().for_each(|&lane| it.set(*counter, lane, n));
                count(self, lanes, 0);
                let mut inside = lanes.to_vec();
                for round in 0.. {
                    if round > 0 || *form != LoopForm::Continuing {
                        inside = self.running(&inside, |lane| round < self.value(bound, lane));
                    }
                    if inside.is_empty() {
                        break;
                    }
                    count(self, &inside, round + u32::from(*form == LoopForm::While));
                    self.run(body, &inside);
                    self.resume(&inside, Flow::Continued);
                    inside = self.running(&inside, |_| true);
                    self.run(continuing, &inside);
                    count(self, &inside, round + 1);
                }
                self.resume(lanes, Flow::Broken);
            }
            Statement::Call { result, function, value, pointer } => {
                let callee = &self.program.functions[*function];
                for &lane in lanes {
                    self.set(callee.value, lane, self.value(value, lane));
                    self.set(callee.pointer, lane, self.get(*pointer, lane));
                }
                self.run(&callee.body, lanes);
                self.run(&vec![Statement::Return(Some(callee.result.clone()))], lanes);
                for &lane in lanes {
                    self.set(*pointer, lane, self.get(callee.pointer, lane));
                    self.set(*result, lane, self.lanes[lane].result);
                }
                self.resume(lanes, Flow::Returned);
            }
            Statement::Publish { index, value } => {
                let present = self.lanes.iter().filter(|lane| lane.flow != Flow::Returned).count();
                assert_eq!(lanes.len(), present, "the generator put a barrier in divergent code");
                let writes: Vec<_> = lanes.iter().map(|&it| (self.value(index, it), self.value(value, it))).collect();
                for (index, value) in writes {
                    store(&mut self.tile, index, value.wrapping_add(self.tally));
                }
            }
            Statement::Collective { result, operator, value } => {
                for subgroup in lanes.chunk_by(|a, b| a / subgroups::SIZE == b / subgroups::SIZE) {
                    let offer = |&lane: &usize| ((lane % subgroups::SIZE) as u32, self.value(value, lane));
                    let offers: Vec<_> = subgroup.iter().map(offer).collect();
                    (0..)
                        .zip(subgroup)
                        .for_each(|(own, &lane)| self.set(*result, lane, (operator.apply)(&offers, own)));
                }
            }
            _ => lanes.iter().for_each(|&lane| self.step_alone(statement, lane)),
        }
    }

    fn step_alone(&mut self, statement: &Statement, lane: usize) {
        let of = |expr| self.value(expr, lane);
        match statement {
            Statement::Declare(variable, value) => self.set(*variable, lane, value.as_ref().map_or(0, of)),
            Statement::Assign(Place::Variable(variable), value) => self.set(*variable, lane, of(value)),
            Statement::Assign(Place::Element(variable, index), value) => {
                let (index, value) = (of(index), of(value));
                store(&mut self.lanes[lane].variables[variable.id][..variable.len()], index, value);
            }
            Statement::Assign(Place::Output(index), value) => {
                let (index, value) = (of(index), of(value));
                store(&mut self.results.output, index, value);
            }
            Statement::Break => self.lanes[lane].flow = Flow::Broken,
            Statement::Continue => self.lanes[lane].flow = Flow::Continued,
            Statement::Return(value) => {
                self.lanes[lane].result = value.as_ref().map_or(0, of);
                self.lanes[lane].flow = Flow::Returned;
            }
            Statement::Tally(value) => self.tally = self.tally.wrapping_add(of(value)),
            Statement::Atomic { operator, index, value, .. } => {
                let (index, value) = (of(index), of(value));
                if let Some(total) = self.results.totals.get_mut(index as usize) {
                    *total = (ATOMICS[*operator].apply)(*total, value, false);
                }
            }
            _ => unreachable!("{statement} is not one invocation's to do"),
        }
    }
}
