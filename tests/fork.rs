//! What a forked child may do with its parent's devices, and with its own. It needs a process with one thread.

#[cfg(not(unix))]
fn main() {}

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    // Only a program that calls this has workers.
    if std::env::var_os(unix::NO_WORKERS).is_none() {
        devpick::init();
    }
    unix::main()
}

#[cfg(unix)]
mod unix {
    use devpick::{Auto, Context, ErrorKind, Kernel, Picker, Program};
    use libtest_mimic::{Arguments, Completion, Trial};
    use std::process::{Command, ExitCode};

    pub const NO_WORKERS: &str = "DEVPICK_TEST_FORK_WITHOUT_WORKERS";
    /// Names the one case that a process runs. Each has its own, since a driver stays loaded.
    const CASE: &str = "DEVPICK_TEST_FORK";
    const NO_DEVICE: u8 = 77;
    const CASES: [&str; 6] = ["native", "native,isolated", "opencl", "opencl,isolated", "wgpu", "opencl,alone"];

    pub fn main() -> ExitCode {
        if let Ok(case) = std::env::var(CASE) {
            return run(&case);
        }
        let trial = |case: &'static str| {
            Trial::ignorable_test(case, move || {
                let cache = tempfile::tempdir()?;
                let mut command = Command::new(std::env::current_exe()?);
                command.env(CASE, case).env("DEVPICK_CACHE_DIR", cache.path());
                let output = command.envs(case.ends_with("alone").then_some((NO_WORKERS, "1"))).output()?;
                let backend = case.split(',').next().unwrap_or(case);
                let is_required = std::env::var("DEVPICK_TEST_REQUIRE").is_ok_and(|all| all.contains(backend));
                match output.status.code() {
                    Some(0) => Ok(Completion::Completed),
                    Some(code) if code == i32::from(NO_DEVICE) && !is_required => {
                        Ok(Completion::ignored_with("no device"))
                    }
                    _ => Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)).into()),
                }
            })
        };
        libtest_mimic::run(&Arguments::from_args(), CASES.map(trial).into()).exit_code()
    }

    fn doubles(context: &Context, program: &Program) -> devpick::Result<()> {
        // Enough for the CPU's helper threads to be asked.
        let mut values = context.upload(&vec![1.5f32; 1 << 20])?;
        program.launch(values.len(), (2.0f32, &mut values))?;
        assert!(values.to_vec()?.iter().all(|&value| value == 3.0));
        Ok(())
    }

    fn run(case: &str) -> ExitCode {
        let (backend, mode) = case.split_once(',').unwrap_or((case, ""));
        let picker = || Picker::new(Auto::new()).settings(Default::default());
        let open = || if mode == "isolated" { picker().isolate() } else { picker() }.device(backend).open();
        let kernel = Kernel::wgsl(include_str!("../examples/scale.wgsl")).unwrap();
        let Ok(context) = open() else { return NO_DEVICE.into() };
        let (program, first) = (context.compile(&kernel).unwrap(), context.upload(&[1u32, 2, 3]).unwrap());
        let second = context.upload(&[7u32, 8, 9]).unwrap();
        doubles(&context, &program).unwrap();

        // SAFETY: takes no pointer. What the child may then do is the subject of the test.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // SAFETY: takes no pointer. A child that hangs is ended.
            unsafe { libc::alarm(120) };
            let outcomes = [second.to_vec().map(drop), context.finish(), doubles(&context, &program)];
            let expected = (case != "native").then_some(ErrorKind::DeviceLost);
            assert_eq!(outcomes.map(|outcome| outcome.err().map(|error| error.kind())), [expected; 3]);
            drop((first, second, program, context));
            let own = if mode == "alone" {
                assert!(open().unwrap_err().to_string().contains("before a fork"));
                picker().open().unwrap()
            } else {
                open().unwrap()
            };
            doubles(&own, &own.compile(&kernel).unwrap()).unwrap();
            // SAFETY: takes no pointer. The drivers' exit handlers are the parent's to run.
            unsafe { libc::_exit(0) }
        }
        let mut status = 0;
        // SAFETY: the pointer is to a place for the answer.
        assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
        assert_eq!(first.to_vec().unwrap(), [1, 2, 3]);
        doubles(&context, &program).unwrap();
        ExitCode::SUCCESS
    }
}
