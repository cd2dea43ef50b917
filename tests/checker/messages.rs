//! What a finding says, and how checks are turned off.

use crate::{kernel, open, run, run_on};
use devpick::{Check, ErrorKind, Grid, Kernel, Mock};

#[test]
fn each_kind_reads_like_a_compilers_error() {
    let body = "    tile[lane] = data[id.x + 1] + lane;
    data[id.x] = tile[lane ^ 1];
    if data[id.x] < 40 { workgroupBarrier(); }
    assert(id.x != 70);
    tile[lane] = u32(sqrt(f32(lane) - 2));";
    insta::assert_snapshot!(run_on(Mock::new().check(Check::Nan), body).unwrap_err());
}

#[test]
fn a_race_names_the_very_number_and_both_invocations() {
    let source = "struct Cell { mass: f32, turns: array<mat2x3f, 2>, speed: vec2f }
        @group(0) @binding(0) var<storage, read_write> cells: array<Cell>;
        @compute @workgroup_size(1, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.y == 1 { cells[2].turns[1][1][2] = f32(id.x); }
            if id.x == 1 { cells[1].speed.y = f32(id.y); }
        }";
    let context = open(Mock::new());
    let mut cells = context.zeros::<u8>(3 * 96).unwrap();
    context.compile(&Kernel::wgsl(source).unwrap()).unwrap().launch([2, 2], &mut cells).unwrap();
    let error = context.finish().unwrap_err();
    let [across, within] = error.findings() else { panic!("{error}") };
    assert_eq!(
        across.message,
        "invocation [0, 1] (workgroup [0, 0], local [0, 1]) writes `cells[2].turns[1][1][2]` on line 4, and invocation \
         [1, 1] (workgroup [1, 0], local [0, 1]) writes another value on line 4, and nothing orders two workgroups"
    );
    assert!(
        within.message.contains("`cells[1].speed.y`") && within.message.contains("no `storageBarrier`"),
        "{within}"
    );
}

#[test]
fn a_bug_in_a_helper_shows_the_calls_that_led_to_it() {
    // The brace ends `main`, and the kernel's own last one ends `inner`.
    let body = "data[id.x] = outer(lane);
        data[id.x] += outer(lane + 1);
        assert(id.x > 0); }
        fn outer(i: u32) -> u32 { if i == 0 { return 0; } return inner(i); }
        fn inner(i: u32) -> u32 { return tile[i];";
    let error = run(body).unwrap_err();
    let quoted = |at: usize| {
        let numbers =
            error.findings()[at].excerpt.lines().filter_map(|line| line.split('│').next()?.trim().parse().ok());
        (numbers.collect::<Vec<u32>>(), error.findings()[at].excerpt.matches("in this call").count())
    };
    let (lines, calls) = quoted(0);
    assert!([7, 9, 10].iter().all(|line| lines.contains(line)) && !lines.contains(&6) && calls == 2, "{error}");
    assert_eq!((error.findings()[0].line, quoted(1)), (10, (vec![8], 0)), "{error}");
}

#[test]
fn a_message_gives_the_true_numbers_and_only_code() {
    for (body, words) in [
        ("_ = data[i32(id.x) - 3];", "index 4294967293 (or -3) is"),
        ("_ = data[u64(id.x) + 200];", "index 200 is"),
        ("_ = data[u64(id.x) + 5000000000];", "index 2^32 - 1 or more"),
        ("_ = subgroupAdd(3e38 + f32(lane));", "from 3e38"),
        ("assert(lane < 64 && // why\n lane > 0);", "`assert(lane < 64 && lane > 0)`"),
    ] {
        let error = run_on(Mock::new().check(Check::Nan), body).unwrap_err();
        assert!(error.findings()[0].message.contains(words), "{error}");
    }
}

#[test]
fn repeats_are_counted_until_the_next_wait_and_the_device_goes_on() {
    let context = open(Mock::new());
    let (program, mut data) =
        (context.compile(&kernel("data[id.x] = 7;")).unwrap(), context.zeros::<u32>(100).unwrap());
    (0..3).for_each(|_| program.launch(Grid::groups(2), &mut data).unwrap());
    let error = data.to_vec().unwrap_err();
    let counts: Vec<_> = error.findings().iter().map(|finding| (finding.kind, finding.line, finding.count)).collect();
    assert_eq!((counts, error.kind().is_device_fault()), (vec![(Check::OutOfBounds, 6, 3 * 28)], false));
    assert_eq!(data.to_vec().unwrap(), [7; 100]);
    assert_eq!(program.time(Grid::groups(2), &mut data).unwrap_err().findings()[0].count, 28);
}

#[test]
fn the_list_of_findings_has_an_end() {
    let error = run(&"assert(lane == 99);\n".repeat(150)).unwrap_err();
    assert!(error.findings().len() == 100 && error.to_string().starts_with("found more than 100 bugs"));
}

#[test]
fn with_its_check_off_a_stray_read_gives_zero_and_a_stray_write_does_nothing() {
    let body = "data[id.x + 127] = data[id.x + 128] + 5;";
    assert_eq!(run_on(Mock::new().allow(Check::OutOfBounds), body).unwrap()[126..], [0, 5]);
}

#[test]
fn a_kernel_turns_off_a_check_for_itself_or_for_one_function() {
    let lines = |directive: &str, attribute: &str| {
        let source = format!(
            "{directive} @group(0) @binding(0) var<storage, read_write> data: array<u32>;
            {attribute} fn helper() -> u32 {{ return data[8]; }}
            @compute @workgroup_size(1) fn main() {{ data[9] = helper(); }}"
        );
        let context = open(Mock::new());
        context.compile(&Kernel::wgsl(&source)?)?.launch(1, &mut context.zeros::<u32>(1)?)?;
        let found = context.finish().err();
        Ok::<_, devpick::Error>(found.iter().flat_map(|error| error.findings()).map(|it| it.line).collect::<Vec<_>>())
    };
    let off = "diagnostic(off, devpick.out_of_bounds)";
    assert_eq!(lines("diagnostic(off, devpick.race); diagnostic(off, other.out_of_bounds);", ""), Ok(vec![2, 3]));
    assert_eq!(lines(&format!("{off};"), ""), Ok(vec![]));
    assert_eq!(lines("", &format!("@{off}")), Ok(vec![3]));
    assert_eq!(lines(&format!("{off};"), "@diagnostic(error, devpick.out_of_bounds)"), Ok(vec![2]));
    let error = lines("diagnostic(off, devpick.races);", "").unwrap_err();
    assert!(error.kind() == ErrorKind::Kernel && error.to_string().contains("no check `races`"), "{error}");
}

#[test]
fn a_nan_is_sought_only_on_request() {
    assert_eq!(run("data[id.x] = u32(1 / f32(lane));").unwrap()[1..3], [1, 0]);
}

#[test]
fn text_from_the_source_stays_text() {
    let error = run("assert(lane == 99 /* \x1b[2J\u{202e} */);").unwrap_err();
    let all = format!("{error} {}", error.findings()[0]);
    assert!(!all.contains(['\x1b', '\u{202e}']), "{all:?}");
}

#[test]
fn an_endless_loop_is_shown_and_ends_the_device() {
    let context = open(Mock::new().step_budget(100_000));
    let body = "while data[id.x] == 0 {\n    for (var k = 0u; k < 10; k++) { tile[lane] += k; }\n}";
    let (program, mut data) = (context.compile(&kernel(body)).unwrap(), context.zeros::<u32>(64).unwrap());
    program.launch(64, &mut data).unwrap();
    let error = context.finish().unwrap_err();
    assert!(error.kind() == ErrorKind::Timeout && error.to_string().contains("100000 steps"), "{error}");
    assert!(error.to_string().contains("wgsl:6:1"), "{error}");
    assert_eq!(data.to_vec().unwrap_err(), error);

    // The bug that made it endless comes first.
    let error = run_on(Mock::new().step_budget(1000), "while data[128] == 0 {}").unwrap_err();
    assert!(error.findings()[0].kind == Check::OutOfBounds && error.to_string().contains("1000 steps"), "{error}");
    assert_eq!(run_on(Mock::new().step_budget(1000), "loop {}").unwrap_err().kind(), ErrorKind::Timeout);
}

#[test]
fn the_budget_is_for_each_workgroup() {
    let context = open(Mock::new().step_budget(10_000));
    let program = context.compile(&kernel("for (var k = 0u; k < 5; k++) { data[id.x] += k; }")).unwrap();
    let mut data = context.zeros::<u32>(64_000).unwrap();
    program.launch(data.len(), &mut data).unwrap();
    assert_eq!(data.to_vec().unwrap(), [10; 64_000]);
}
