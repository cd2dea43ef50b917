//! What only a terminal gets: colour, progress and the menu.

use crate::sandbox::Sandbox;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};

const CLEAR_LINE: &str = "\x1b[2K";

/// Runs a command with stdin and stderr on a terminal, and stdout too unless it is `redirected`. Gives all it shows.
fn on_terminal(mut command: Command, redirected: bool, typed: &str) -> String {
    let mut screen = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open("/dev/ptmx").unwrap();
    // SAFETY: the descriptor is an open terminal's, and the new one has no other owner.
    let terminal = unsafe {
        assert_eq!(libc::unlockpt(screen.as_raw_fd()), 0);
        let peer = libc::ioctl(screen.as_raw_fd(), libc::TIOCGPTPEER, libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC);
        assert!(peer >= 0);
        File::from_raw_fd(peer)
    };
    let stream = || Stdio::from(terminal.try_clone().unwrap());
    command.env("TERM", "xterm").env_remove("CLICOLOR").stdin(stream()).stderr(stream());
    let mut child = command.stdout(if redirected { Stdio::null() } else { stream() }).spawn().unwrap();
    drop((command, terminal));
    screen.write_all(typed.as_bytes()).unwrap();
    let mut shown = Vec::new();
    // Linux reports the end as an error.
    let _ = screen.read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap()
}

#[test]
fn colour_needs_a_terminal_and_no_color_turns_it_off() {
    let sandbox = Sandbox::new();
    for arguments in ["list --inventory machine.json", "--help", "--inventory absent.json"] {
        let shown = |no_color| {
            let mut command = sandbox.command(arguments);
            command.env("NO_COLOR", no_color);
            on_terminal(command, false, "")
        };
        assert!(shown("").contains("\x1b[0m") && !shown("1").contains('\x1b'), "{arguments}");
        let piped = sandbox.command(arguments).output().unwrap();
        assert!(![piped.stdout, piped.stderr].concat().contains(&0x1b), "{arguments}");
    }
}

#[test]
fn slow_work_shows_progress_and_clears_it() {
    let sandbox = Sandbox::new();
    for (arguments, sign) in [
        ("list", "Looking for devices"),
        ("doctor", "Testing the devices"),
        ("bench", "0/1 Measuring"),
        ("demo", "Running on"),
    ] {
        let shown = on_terminal(sandbox.command(&format!("{arguments} -d native")), true, "");
        assert!(shown.contains(sign) && shown.ends_with(CLEAR_LINE), "{arguments}: {shown:?}");
    }
    assert_eq!(sandbox.run("doctor -d native", 0).stderr, "");
}

#[test]
fn the_menu_asks_until_it_has_an_answer() {
    let sandbox = Sandbox::new();
    let shown = on_terminal(sandbox.command("use --inventory machine.json"), false, "9\n2\n");
    assert_eq!(shown.matches("Use which?").count(), 2, "{shown}");
    assert_eq!(sandbox.read("config.toml"), b"device = \"id=opencl/portable-computing-language/xeon\"\n");
}

#[test]
fn a_paste_is_asked_for() {
    let typed = "Platform #0: NVIDIA CUDA\n `-- Device #0: NVIDIA H200\n\x04";
    let shown = on_terminal(Sandbox::new().command("list --inventory -"), false, typed);
    assert!(shown.contains("press Ctrl-D") && shown.contains("opencl:0.0"), "{shown}");
}
