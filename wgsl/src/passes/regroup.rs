//! Gives a kernel the workgroups that suit a CPU, where it cannot tell the difference.
//!
//! A GPU likes tiles of 8 x 8 or 16 x 16, and a first kernel often has workgroups of one. A CPU wants long runs along
//! x, which fill its vectors and go through memory in order. A kernel that knows only its global id, and shares nothing
//! within a workgroup, means the same however its invocations are grouped.

use super::uniformity::{Among, Spread, Uniformity};
use super::{dead, simplify};
use crate::ir::{Binary, Builder, Input, Op, Program, Space, Statement, Type, Unary, Value, visit};

/// The invocations along x in the new workgroups.
pub const WIDTH: u32 = 64;
/// A loop that counts no further goes over a few neighbours, as of a stencil.
const SHORT_LOOP: u64 = 16;

/// The same invocations in other workgroups, unless the kernel could tell or has such already.
///
/// Its grid must cover the old one, and [`Input::GroupCount`] still means the old counts.
pub fn for_cpu(program: &Program) -> Option<Program> {
    let [width, height, depth] = program.workgroup_size;
    // A loop around an atomic may be waiting for another workgroup, which must not become a lane beside it.
    let is_atomic = |statement: &Statement| matches!(statement, Statement::Atomic { .. });
    let waits = |it: &Statement| {
        matches!(it, Statement::Barrier { .. }) || matches!(it, Statement::Loop(..)) && it.contains(&is_atomic)
    };
    let shares =
        program.body.iter().any(|statement| statement.contains(&waits)) || program.bytes_in(&Space::Workgroup) > 0;
    if shares || width.is_multiple_of(WIDTH) && height * depth == 1 {
        return None;
    }
    let global_ids: Vec<_> = (0..program.values.len()).map(|value| global_axis(program, Value(value))).collect();
    let mut knows_more = false;
    let tells = |value: Value| match program[value].op {
        _ if global_ids[value.0].is_some() => false,
        Op::Binary(Binary::Mul, a, _) => matches!(program[a].op, Op::Input(Input::GroupId(_))) && tells_of(program, a),
        _ => tells_of(program, value),
    };
    visit(&program.body, &mut |statement| {
        let is_part_of_id =
            matches!(*statement, Statement::Let(value) if global_ids[value.0].is_some() || tells(value));
        knows_more |= !is_part_of_id && program.operands(statement).into_iter().any(tells);
    });
    if knows_more {
        return None;
    }

    let size = if gains_from_tiles(program) { [WIDTH, height, depth] } else { [WIDTH, 1, 1] };
    let builder = Builder::new(Program { workgroup_size: size, body: Vec::new(), ..program.clone() });
    let ids = [0, 1, 2].map(|axis| {
        let start = builder.binary(Binary::Mul, builder.input(Input::GroupId(axis)), builder.int(size[axis]));
        builder.binary(Binary::Add, start, builder.input(Input::LocalId(axis)))
    });
    // A grid may be 2^32 wide, so its end could wrap.
    let end = builder.binary(Binary::Mul, builder.input(Input::GroupCount(0)), builder.int(width));
    let exists = builder.binary(Binary::Le, ids[0], builder.binary(Binary::Sub, end, builder.int(1)));
    let replaced = || global_ids.iter().enumerate().filter_map(|(value, axis)| Some((Value(value), (*axis)?)));
    replaced()
        .filter(|&(value, _)| program[value].op.is_ambient())
        .for_each(|(value, _)| builder.push(Statement::Let(value)));
    guard(&builder, exists, &program.body);
    let mut regrouped = builder.finish();
    replaced().for_each(|(value, axis)| regrouped.values[value.0].op = Op::Unary(Unary::Bitcast, ids[axis]));
    let mut regrouped = simplify::rebuild(regrouped);
    dead::remove(&mut regrouped);
    Some(regrouped)
}

/// The axis whose global id a value is.
fn global_axis(program: &Program, value: Value) -> Option<usize> {
    let (op, size) = (|value: Value| program[value].op, program.workgroup_size);
    match op(value) {
        Op::Input(Input::GroupId(axis)) if size[axis] == 1 => Some(axis),
        Op::Binary(Binary::Add, start, local) => {
            let (Op::Binary(Binary::Mul, group, count), Op::Input(Input::LocalId(axis))) = (op(start), op(local))
            else {
                return None;
            };
            let is_start = op(group) == Op::Input(Input::GroupId(axis)) && op(count) == Op::Constant(size[axis].into());
            is_start.then_some(axis)
        }
        _ => None,
    }
}

/// Whether a value is an id that depends on the size of the workgroups.
fn tells_of(program: &Program, value: Value) -> bool {
    matches!(program[value].op, Op::Input(input) if !matches!(input, Input::GroupCount(_)))
        && global_axis(program, value).is_none()
}

/// Whether rows are likely to use the same memory: in a long loop, or because neighbours along x lie far apart.
fn gains_from_tiles(program: &Program) -> bool {
    let uniformity = Uniformity::of(program, Among::Lanes(program.workgroup_size[0]));
    let is_short = |body: &[Statement]| {
        let ends_soon = |value: Value| program.constant(value).is_some_and(|end| end <= SHORT_LOOP);
        let mut header = body.iter().map_while(|it| if let Statement::Let(value) = it { Some(*value) } else { None });
        header.any(|value| matches!(program[value].op, Op::Binary(op, _, end) if op.is_comparison() && ends_soon(end)))
    };
    let gains = |statement: &Statement| match *statement {
        Statement::Loop(_, ref body) => !is_short(body) && statement.contains(&|inner| inner.address().is_some()),
        Statement::Let(value) if let Op::Binary(Binary::Mul, a, b) = program[value].op => {
            let is_far = program[value].ty == Type::I32 && program.constant(b).is_none_or(|factor| factor > 8);
            is_far && [a, b].iter().any(|&factor| uniformity.value(factor) == Spread::Consecutive)
        }
        _ => false,
    };
    program.body.iter().any(|statement| statement.contains(&gains))
}

/// Runs `body` where `exists`. A kernel that is all one guard has that guard strengthened, which spares a branch.
fn guard(builder: &Builder, exists: Value, body: &[Statement]) {
    let push_all = |statements: &[Statement]| statements.iter().for_each(|statement| builder.push(statement.clone()));
    match body {
        [values @ .., Statement::If { condition, accept, reject }]
            if values.iter().all(|it| matches!(it, Statement::Let(_))) && (accept.is_empty() || reject.is_empty()) =>
        {
            push_all(values);
            let (condition, arm) =
                if reject.is_empty() { (*condition, accept) } else { (builder.unary(Unary::Not, *condition), reject) };
            builder.when(builder.binary(Binary::And, exists, condition), || push_all(arm));
        }
        _ => builder.when(exists, || push_all(body)),
    }
}

#[cfg(test)]
mod tests {
    use crate::Shader;
    use devpick_core::kernel::Source;

    fn regrouped(size: &str, body: &str) -> Option<[u32; 3]> {
        let source = Source::new(format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
            @group(0) @binding(1) var<storage, read_write> lock: atomic<u32>;
            @group(0) @binding(2) var<uniform> n: u32;
            var<workgroup> tile: array<u32, 4>;
            @compute @workgroup_size({size}) fn main(
                @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
                @builtin(local_invocation_index) lane: u32, @builtin(num_workgroups) count: vec3u,
            ) {{ {body} }}"
        ));
        super::for_cpu(&Shader::lower(&source).unwrap()).map(|program| program.workgroup_size)
    }

    #[test]
    fn rows_are_split_unless_they_share_memory() {
        for (size, body, new) in [
            ("1", "data[id.x] = count.x + atomicAdd(&lock, 1);", [64, 1, 1]),
            ("4, 4, 4", "data[(id.z * n + id.y) * n + id.x] = 1;", [64, 1, 1]),
            ("8, 8", "for (var k = 0u; k < 3; k++) { data[id.y * n + id.x] += data[k]; }", [64, 1, 1]),
            ("8, 8", "for (var k = 0u; k < n; k++) { data[id.y * n + id.x] += data[k]; }", [64, 8, 1]),
            ("8, 8", "data[id.x * n + id.y] = 1;", [64, 8, 1]),
        ] {
            assert_eq!(regrouped(size, body), Some(new), "{body}");
        }
    }

    #[test]
    fn a_kernel_that_could_tell_keeps_its_workgroups() {
        for (size, body) in [
            ("8", "data[id.x] = lane;"),
            ("8", "data[id.x] = group.x;"),
            ("8", "data[id.x] = group.x * 8;"),
            ("8, 8", "data[id.x] = group.y * n;"),
            ("8", "data[id.x] = tile[n];"),
            ("8", "data[id.x] = 1; storageBarrier(); data[id.x + 9] = data[id.x ^ 1];"),
            ("1", "while atomicExchange(&lock, 1) == 1 {} data[0]++; atomicStore(&lock, 0);"),
        ] {
            assert_eq!(regrouped(size, body), None, "{body}");
        }
    }
}
