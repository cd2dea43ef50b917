//! A reader that has left, as `head` does, changes no exit code.

use crate::sandbox::Sandbox;
use std::io;

#[test]
fn no_command_minds_a_closed_pipe() {
    let sandbox = Sandbox::new();
    let cases = [
        ("--help", 0),
        ("--version", 0),
        ("help run", 0),
        ("list --inventory machine.json", 0),
        ("info --json --inventory machine.json", 0),
        ("pick --inventory machine.json", 0),
        ("pick -d absent --json --inventory machine.json", 1),
        ("record --inventory machine.json", 0),
        ("record --inventory machine.json -o copy.json", 0),
        ("doctor -d native", 0),
        ("bench -d native", 0),
        ("demo -d native", 0),
        ("run scale.wgsl -d native --groups 1 --value factor=2 --zeros values=16", 0),
        ("exec --print --inventory machine.json", 0),
        ("exec --inventory machine.json -- ./absent", 127),
        ("translate scale.wgsl --to cuda", 0),
        ("use absent --inventory machine.json", 0),
        ("completions bash", 0),
        ("--absent", 2),
    ];
    for (arguments, code) in cases {
        let closed = || io::pipe().unwrap().1;
        let status = sandbox.command(arguments).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(status.code(), Some(code), "{arguments}");
    }

    let help = sandbox.run("--help", 0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for name in listed.map_while(|line| line.split_whitespace().next()) {
        assert!(cases.iter().any(|(arguments, _)| arguments.starts_with(name)), "`{name}` is not tried");
    }
}
