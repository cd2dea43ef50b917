//! A crate that depends on devpick, as a user's would, with the macro and no backend.

use cargo_metadata::Message;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::{fs, sync::LazyLock};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The projects share a folder for builds, so devpick is compiled once.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("outside"));

pub struct Project(PathBuf);

impl Project {
    pub fn new(name: &str) -> Self {
        let project = Self(FOLDER.join(name));
        _ = fs::remove_dir_all(&project.0);
        let manifest = format!(
            "workspace = {{}}\n\
             package = {{ name = {name:?}, edition = \"2024\" }}\n\
             dependencies.devpick = {{ path = {ROOT:?}, default-features = false, features = [\"macros\"] }}\n\
             profile.dev = {{ debug = false, incremental = false }}\n"
        );
        project.write("Cargo.toml", &manifest);
        fs::copy(PathBuf::from(ROOT).join("Cargo.lock"), project.0.join("Cargo.lock")).unwrap();
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn cargo(&self, arguments: &[&str]) -> Output {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["--offline", "--quiet"]).args(arguments).current_dir(&self.0);
        cargo.env("CARGO_TARGET_DIR", FOLDER.join("target")).env("CARGO_TERM_COLOR", "never").output().unwrap()
    }

    /// What a command prints, if it succeeds.
    pub fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let Output { status, stdout, stderr } = self.cargo(arguments);
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if status.success() { Ok(stdout) } else { Err(stderr) }
    }

    /// Builds every program, and gives each error as it is shown, after the name of its program.
    pub fn errors(&self) -> Vec<(String, String)> {
        let output = self.cargo(&["build", "--bins", "--keep-going", "--message-format=json"]);
        assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        let error = |message| match message {
            Ok(Message::CompilerMessage(it)) => Some((it.target.name, it.message.rendered?)),
            _ => None,
        };
        let messages = Message::parse_stream(&output.stdout[..]).filter_map(error);
        messages.filter(|(_, text)| text.starts_with("error")).collect()
    }
}
