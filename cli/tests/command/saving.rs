//! `use`, and the config file that it writes.

use crate::sandbox::{Sandbox, finish};

const PICK: &str = "pick --inventory machine.json --json";

#[test]
fn a_saved_choice_decides_until_it_is_undone() {
    let sandbox = Sandbox::new();
    let name = |extra: &str| sandbox.run(&format!("{PICK} {extra}"), 0).json()["chosen"]["name"].clone();
    sandbox.run("use opencl:0.0 --kernel scale --inventory machine.json", 0);
    assert!(
        String::from_utf8(sandbox.read("config.toml")).unwrap().contains("id=opencl/portable-computing-language/xeon")
    );
    assert_eq!(name("--kernel scale.wgsl"), "Xeon");
    assert!(
        sandbox.run(&format!("{PICK} --kernel scale.wgsl"), 0).json()["rule"]
            .as_str()
            .unwrap()
            .ends_with("config.toml:2")
    );
    assert_ne!(name(""), "Xeon");
    sandbox.run("use auto --kernel scale.wgsl", 0);
    assert_ne!(name("--kernel scale.wgsl"), "Xeon");
    sandbox.refuses("use", "needs a selector");
}

#[test]
fn the_applications_variable_beats_the_general_one() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("{PICK} --app fit"));
    assert_eq!(
        finish(command.env("FIT_DEVICE", "cpu").env("DEVPICK_DEVICE", "gpu"), 0).json()["chosen"]["name"],
        "Xeon"
    );
}

#[test]
fn a_windows_file_keeps_its_line_ends_and_a_broken_one_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "\u{feff}# mine\r\nDEVICE = 'GPU'\r\n");
    sandbox.run("use native", 0);
    assert_eq!(sandbox.read("config.toml"), b"# mine\r\nDEVICE = \"native\"\r\n");
    sandbox.write("config.toml", "\ndevise = 'gpu'\n");
    sandbox.refuses("use native", "config.toml:2");
    sandbox.refuses(PICK, "config.toml:2");
    assert_eq!(sandbox.read("config.toml"), b"\ndevise = 'gpu'\n");
}

#[test]
fn twenty_writers_at_once_lose_nothing() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for index in 0..20 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.run(&format!("use native --app app{index}"), 0));
        }
    });
    let saved = String::from_utf8(sandbox.read("config.toml")).unwrap();
    assert!((0..20).all(|index| saved.contains(&format!("[app.app{index}]\ndevice = \"native\""))), "{saved}");
}
