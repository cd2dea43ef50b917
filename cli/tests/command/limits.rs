//! Inputs that are huge, endless or not files.

use crate::sandbox::{Sandbox, finish, machine};
use std::fs::{self, File};
use std::{process::Command, thread};

const READERS: [(&str, &str); 3] = [
    ("list --inventory ", "limit of 16 MiB"),
    ("translate --to cuda ", "limit of 1 MiB"),
    ("run scale.wgsl --groups 1 --value factor=2 --in values=", "larger than the limit"),
];

fn with_odd_files() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("folder")).unwrap();
    // It is sparse, and takes no room.
    File::create(sandbox.path("huge")).unwrap().set_len(8 << 40).unwrap();
    assert!(Command::new("mkfifo").arg(sandbox.path("pipe")).status().unwrap().success());
    sandbox
}

#[test]
fn every_reader_names_what_it_was_given() {
    let sandbox = with_odd_files();
    for (reader, limit) in READERS {
        for (file, cause) in [("huge", limit), ("folder", "a folder"), ("/dev/zero", "a device"), ("pipe", "a pipe")] {
            sandbox.refuses(&format!("{reader}{file}"), cause);
        }
    }
    let endless = finish(sandbox.command("--inventory -").stdin(File::open("/dev/zero").unwrap()), 2);
    assert!(endless.stderr.contains("limit of 16 MiB"));
}

#[test]
fn a_pipe_with_a_writer_is_read() {
    let sandbox = with_odd_files();
    let pipe = sandbox.path("pipe");
    thread::spawn(|| fs::write(pipe, machine().to_json()));
    assert_eq!(sandbox.run("record --inventory pipe", 0).stdout, machine().to_json());
}

#[test]
fn a_config_is_a_plain_file_or_nothing() {
    let sandbox = with_odd_files();
    let run = |arguments, file, code| finish(sandbox.command(arguments).env("DEVPICK_CONFIG", file), code).stderr;
    for (file, cause) in [("huge", "limit of 1 MiB"), ("folder", "plain file"), ("pipe", "plain file")] {
        for arguments in ["pick --inventory machine.json", "use native"] {
            assert!(run(arguments, file, 2).contains(cause), "{arguments} {file}");
        }
    }
    assert!(!sandbox.path("pipe.lock").exists());
    assert!(run("pick --inventory machine.json", "/dev/zero", 2).contains("plain file"));
    assert_eq!(run("pick --inventory machine.json", "/dev/null", 0), "");
}

#[test]
fn long_deep_and_crowded_text_gets_a_short_error() {
    let sandbox = Sandbox::new();
    let refuses = |arguments: &str, cause| {
        let said = sandbox.run(arguments, 2).stderr;
        assert!(said.contains(cause) && said.len() < 3000, "{cause}: {said:.3000}");
    };
    refuses(&format!("pick -d {}", "x".repeat(4097)), "limit is 4096");
    let deep = "[".repeat(100_000);
    for (text, cause) in [
        (machine().to_json().replace("\"CL_DEVICE_ADDRESS_BITS\": ", &format!("\"x\": {deep}")), "not a devpick"),
        (machine().to_json().replace("discrete", &"x".repeat(100_000)), "expected one of"),
        ((0..1025).map(|index| format!("Platform #{index}: p\n")).collect(), "1024 platforms"),
        ((0..16_385).map(|index| format!("GPU{index}:\ndeviceName = g\n")).collect(), "16384 devices"),
    ] {
        sandbox.write("odd.txt", text);
        refuses("list --inventory odd.txt", cause);
    }
    for text in [format!("deny = {deep}"), format!("{}a = 1", "a.".repeat(100_000))] {
        sandbox.write("config.toml", text);
        refuses("list --inventory machine.json", "config.toml:1");
    }
}
