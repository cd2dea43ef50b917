//! Help, completions, and the hints for a newcomer's usual slips.

use crate::sandbox::Sandbox;

#[test]
fn help_offers_only_the_shared_flags_that_a_command_takes() {
    let sandbox = Sandbox::new();
    let flags = ["--device", "--json", "--inventory", "--app", "--compat"];
    let offered = |command: &str| {
        let help = sandbox.run(&format!("{command} --help"), 0).stdout;
        let (options, _) = help.split_once("Examples:").unwrap();
        flags.into_iter().filter(|flag| options.contains(flag)).collect::<Vec<_>>()
    };
    assert_eq!(offered(""), flags);
    assert_eq!(offered("pick"), flags);
    assert_eq!(offered("demo"), ["--device", "--json", "--app", "--compat"]);
    assert_eq!(offered("use"), ["--json", "--inventory", "--app"]);
    assert_eq!(offered("translate"), [""; 0]);
}

#[test]
fn slips_are_answered_with_what_was_meant() {
    let sandbox = Sandbox::new();
    for (arguments, hint) in [
        ("info gpu", "`--device gpu`"),
        ("--json bench native", "`--device native`"),
        ("list machine.json", "`--inventory machine.json`"),
        ("pick scale.wgsl", "`--kernel scale.wgsl`"),
        ("record out.json", "`--output out.json`"),
        ("use --device gpu", "`devpick use gpu`"),
        ("pick --count 0", "from 1 up"),
    ] {
        sandbox.refuses(arguments, hint);
    }
    assert!(sandbox.run("pick -d 0 --inventory machine.json", 0).stderr.contains("cuda:0"));
}

#[test]
fn every_shell_gets_the_commands_and_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "elvish", "PowerShell"] {
        let script = sandbox.run(&format!("completions {shell}"), 0).stdout;
        assert!(["doctor", "inventory", "groups"].iter().all(|word| script.contains(word)), "{shell}");
    }
    sandbox.refuses("completions tcsh", "zsh");
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_flags_and_selectors() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run("completions bash", 0).stdout);
    for (line, completed) in [("doc", "doctor"), ("run --gr", "--groups"), ("pick --device disc", "discrete")] {
        let complete = r#". "$0"; COMP_WORDS=(devpick "$@"); COMP_CWORD=$#
            _devpick devpick "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", complete]).arg(sandbox.path("script")).args(line.split(' '));
        assert_eq!(crate::sandbox::finish(&mut bash, 0).stdout.trim(), completed);
    }
}
