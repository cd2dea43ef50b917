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

#[cfg(unix)]
#[test]
fn a_config_keeps_its_link_owner_and_mode_and_a_read_only_one_is_refused() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    let sandbox = Sandbox::new();
    let (link, real) = (sandbox.path("config.toml"), sandbox.path("real.toml"));
    symlink("real.toml", &link).unwrap();
    sandbox.run("use native", 0);
    fs::set_permissions(&real, Permissions::from_mode(0o600)).unwrap();
    // Only root can give it away. For anybody else, the owner stays all the same.
    _ = chown(&real, Some(65534), Some(65534));
    let identity = || fs::metadata(&real).map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = identity();
    sandbox.run("use cpu --inventory machine.json", 0);
    assert!(link.is_symlink() && identity() == before);

    fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
    sandbox.refuses("use native", "read-only");
    assert_eq!(sandbox.read("real.toml"), b"device = \"cpu\"\n");
}

#[cfg(unix)]
#[test]
fn a_home_that_cannot_be_read_holds_no_config() {
    let sandbox = Sandbox::new();
    let homeless = |arguments, code| {
        let mut command = sandbox.command(arguments);
        ["DEVPICK_CONFIG", "DEVPICK_CACHE_DIR", "XDG_CONFIG_HOME"]
            .iter()
            .fold(&mut command, |it, name| it.env_remove(name));
        finish(command.env("HOME", "/dev/null"), code)
    };
    assert!(homeless(PICK, 0).json()["chosen"].is_object());
    assert!(homeless("use native", 2).stderr.contains("/dev/null/"));
}
