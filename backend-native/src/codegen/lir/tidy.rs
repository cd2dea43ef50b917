//! Removes what nothing needs, and the copies to and from variables. Each step is linear.

use super::{Function, Inst, Op, Reg, intervals};

pub fn run(function: &mut Function) {
    remove_dead(function);
    read_in_place(function);
    assign_in_place(function);
}

/// For each instruction that assigns a register, the next that does; and for each register, the first.
fn assignments(function: &Function) -> (Vec<Option<u32>>, Vec<Option<u32>>) {
    let (mut next, mut first) = (vec![None; function.body.len()], vec![None; function.regs.len()]);
    for (index, inst) in function.body.iter().enumerate().rev() {
        next[index] = inst.result().and_then(|reg| first[reg.index()].replace(index as u32));
    }
    (next, first)
}

fn remove_dead(function: &mut Function) {
    let (next, mut unvisited) = assignments(function);
    let has_effect = |inst: &Inst| !matches!(inst, Inst::Let(..)) || matches!(inst, Inst::Let(_, Op::Atomic(..)));
    let mut is_needed: Vec<_> = function.body.iter().map(has_effect).collect();
    let mut pending: Vec<_> = (0..is_needed.len()).filter(|&index| is_needed[index]).collect();
    while let Some(index) = pending.pop() {
        for reg in function.body[index].operands() {
            let assignments = std::iter::successors(unvisited[reg.index()].take(), |&index| next[index as usize]);
            pending.extend(assignments.map(|index| index as usize).inspect(|&index| is_needed[index] = true));
        }
    }
    let mut is_needed = is_needed.into_iter();
    function.body.retain(|_| is_needed.next() == Some(true));
}

/// Reads a variable itself in place of a copy, unless it is assigned while the copy lives.
fn read_in_place(function: &mut Function) {
    let (intervals, (next, mut upcoming)) = (intervals(function), assignments(function));
    let mut names: Vec<_> = (0..function.regs.len() as u32).map(Reg).collect();
    let mut next = next.into_iter();
    function.body.retain_mut(|inst| {
        let following = next.next().flatten();
        inst.operands_mut().into_iter().for_each(|reg| *reg = names[reg.index()]);
        let Inst::Let(result, op) = *inst else { return true };
        upcoming[result.index()] = following;
        let Op::Copy(source) = op else { return true };
        let life = intervals[result.index()];
        // An instruction reads before it assigns. The copy's last reader is at index `end - 1`.
        if life.assignments == 1 && upcoming[source.index()].is_none_or(|index| index + 1 >= life.end) {
            names[result.index()] = source;
            return false;
        }
        source != result
    });
}

/// Computes a value straight into the variable that it is then copied to, if nothing between has a say.
fn assign_in_place(function: &mut Function) {
    let intervals = intervals(function);
    let mut names: Vec<_> = (0..function.regs.len() as u32).map(Reg).collect();
    let (mut last_touched, mut last_control) = (vec![0; names.len()], 0);
    for (position, &inst) in (1u32..).zip(&function.body) {
        match inst {
            Inst::Let(variable, Op::Copy(value)) => {
                let life = intervals[value.index()];
                let is_private = life.assignments == 1 && life.end == position && life.start > last_control;
                if is_private && last_touched[variable.index()] <= life.start && names[value.index()] == value {
                    names[value.index()] = variable;
                }
            }
            _ if inst.is_control() => last_control = position,
            _ => {}
        }
        inst.operands().into_iter().chain(inst.result()).for_each(|reg| last_touched[reg.index()] = position);
    }
    function.body.retain_mut(|inst| {
        inst.operands_mut().into_iter().for_each(|reg| *reg = names[reg.index()]);
        let Inst::Let(result, op) = inst else { return true };
        *result = names[result.index()];
        *op != Op::Copy(*result)
    });
}
