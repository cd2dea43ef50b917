//! `DEVPICK_CHECK`, on the native backend. Each case runs in a process of its own, which has the variable set.

use crate::{kernel, open, run_on};
use devpick::{Check, ErrorKind, Mock, Native};
use std::{env, process::Command};

/// Runs `body` in a copy of the calling test, and gives that one's stderr. In the copy, it gives `None`.
fn with_variable(value: &str, body: impl FnOnce()) -> Option<String> {
    if env::var("DEVPICK_CHECK").is_ok_and(|set| set == value) {
        body();
        return None;
    }
    let mut copy = Command::new(env::current_exe().unwrap());
    copy.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]).env("DEVPICK_CHECK", value);
    let output = copy.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(stdout.contains("1 passed"), "{stdout}{stderr}");
    Some(stderr)
}

#[test]
fn a_faulty_launch_fails_and_never_reaches_the_device() {
    with_variable("1", || {
        let context = open(Native::new());
        let (program, mut data) =
            (context.compile(&kernel("data[id.x] += 1;")).unwrap(), context.upload(&[5u32; 64]).unwrap());
        let error = program.launch(65, &mut data).unwrap_err();
        assert_eq!((error.kind(), error.findings()[0].kind), (ErrorKind::Check, Check::OutOfBounds));
        program.launch(64, &mut data).unwrap();
        assert_eq!(data.to_vec().unwrap(), [6; 64]);
    });
}

#[test]
fn it_sees_what_earlier_launches_left_and_prints_once() {
    let stderr = with_variable("no-race, steps=1e5", || {
        let context = open(Native::new());
        let body = r#"if id.x == 0 { debugPrintf("found %u", data[0]); } data[0] = 4;"#;
        let (program, mut data) = (context.compile(&kernel(body)).unwrap(), context.zeros::<u32>(1).unwrap());
        (0..2).for_each(|_| program.launch(1, &mut data).unwrap());
        assert_eq!(run_on(Native::new(), "while data[0] == 0 {}").unwrap_err().kind(), ErrorKind::Check);
    });
    stderr.inspect(|stderr| assert_eq!(stderr, "found 0\nfound 4\n"));
}

#[test]
fn a_malformed_value_is_an_error_that_a_mock_does_not_see() {
    with_variable("sure", || {
        let error = run_on(Native::new(), "").unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().starts_with("DEVPICK_CHECK: `sure`"), "{error}");
        run_on(Mock::new(), "").unwrap();
    });
}

#[test]
fn zero_turns_it_off() {
    with_variable("0", || assert_eq!(run_on(Native::new(), "assert(false); data[id.x + 127] = 1;").unwrap()[127], 1));
}
