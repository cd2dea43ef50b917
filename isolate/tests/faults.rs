//! A scripted backend misbehaves in real worker processes.

use devpick_backend_mock::{Fault, Mock};
use devpick_core::backend::{Binding, Context, Device, Launch, Platform};
use devpick_core::kernel::Source;
use devpick_core::{Error, ErrorKind, Result, fail};
use devpick_isolate::{Exit, IsolatedContext, IsolatedDevice, Listing, Worker, test_worker};
use std::{env, io::Write, process, thread, time::Duration};

/// What the backend does as it loads.
const ON_LOAD: &str = "FAULT_ON_LOAD";
const SHORT: Duration = Duration::from_millis(400);

test_worker!(worker, scripted());

/// Each kernel misbehaves as its name says.
fn scripted() -> Mock {
    let _ = misbehave(&env::var(ON_LOAD).unwrap_or_default());
    if env::var(ON_LOAD).as_deref() == Ok("twins") {
        return Mock::replay(devpick_core::Inventory::merge([(); 2].map(|()| Mock::new().inventory())));
    }
    let kernels = ["segfault", "abort", "exit", "panic", "hang", "noise", "garble", "error", "slow", "pid", "nothing"];
    let mock = kernels.into_iter().fold(Mock::new(), |mock, name| mock.kernel(name, move |_| misbehave(name)));
    if env::var(ON_LOAD).as_deref() == Ok("refuse") { mock.fault(Fault::build_failure("line 3: no")) } else { mock }
}

fn misbehave(how: &str) -> Result<()> {
    match how {
        // SAFETY: takes no pointer.
        #[cfg(unix)]
        "segfault" => drop(unsafe { libc::raise(libc::SIGSEGV) }),
        #[cfg(unix)]
        "crash_on_exit" => {
            extern "C" fn crash() {
                process::abort()
            }
            // SAFETY: the handler lives as long as the program.
            unsafe { libc::atexit(crash) };
        }
        "abort" => {
            eprintln!("assertion \x1b[31mfailed");
            process::abort()
        }
        "exit" => process::exit(0),
        "panic" => panic!("out of luck"),
        "hang" => loop {
            thread::park();
        },
        "noise" => {
            std::io::stdout().write_all(&b"done\0\n".repeat(50_000)).unwrap();
            std::io::stderr().write_all(&b"fail\0\n".repeat(50_000)).unwrap();
        }
        "warning" => eprintln!("a warning"),
        "garble" => {
            let mut memory = std::fs::File::options().write(true).open(env::var_os("DEVPICK_WORKER_MEMORY").unwrap());
            memory.as_mut().unwrap().write_all(&[0xa5; 4096]).unwrap();
            misbehave("hang")?;
        }
        // The entry point returns in a process that is not a worker.
        "descendant" => {
            let mut command = process::Command::new(env::current_exe().unwrap());
            let output = command.args(["worker::worker", "--exact", "--ignored"]).env_remove(ON_LOAD).output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
        }
        "error" => fail!(OutOfMemory, "no room"),
        "pid" => fail!(Driver, "{}", process::id()),
        "slow" => thread::sleep(SHORT / 8),
        _ => {}
    }
    Ok(())
}

fn on_load(how: &str) -> Worker {
    worker().env(ON_LOAD, Some(how.as_ref()))
}

fn open(worker: Worker) -> IsolatedContext {
    IsolatedDevice::new(worker, Mock::new().inventory().devices().next().unwrap().clone()).open().unwrap()
}

fn queue(context: &IsolatedContext, kernel: &str, launches: usize) -> Result<()> {
    let kernel = devpick_wgsl::check(Source::new(format!("@compute @workgroup_size(1) fn {kernel}() {{}}")))?;
    let program = context.compile(&kernel)?;
    // SAFETY: the program is this context's, and has no parameters.
    (0..launches).try_for_each(|_| unsafe { context.launch(&program, Launch::new([1; 3], &[])) })
}

fn run(context: &IsolatedContext, kernel: &str) -> Result<()> {
    queue(context, kernel, 1).and_then(|()| context.finish())
}

#[track_caller]
fn expect(error: &Error, kind: ErrorKind, mentions: &[&str]) {
    assert!(error.kind() == kind && mentions.iter().all(|text| error.to_string().contains(text)), "{error:?}");
}

#[test]
fn a_healthy_worker_lists_and_moves_more_than_its_rings_hold() {
    let listing = Listing::of(&worker()).unwrap();
    assert_eq!(listing.exit, Exit::Clean);
    assert_eq!(listing.inventory, Mock::new().inventory());

    let context = open(worker());
    let data: Vec<u8> = (0..3_000_001_u32).map(|index| (index % 251) as u8).collect();
    let [first, second] = [(); 2].map(|()| context.allocate(data.len() + 9).unwrap());
    let part = |memory, offset| Binding::of_range(memory, offset, data.len());
    // SAFETY: nothing else has the memory.
    unsafe { context.write(&first, 5, &data).and_then(|()| context.copy(part(&first, 5), part(&second, 9))) }.unwrap();
    // SAFETY: as above.
    let start_download = || unsafe { context.download(part(&second, 9)) }.unwrap();
    let [_never_collected, download] = [start_download(), start_download()];
    queue(&context, "nothing", 40_000).unwrap();
    let mut found = vec![0; data.len()];
    // SAFETY: as above.
    unsafe { context.read(&second, 9, &mut found) }.unwrap();
    let mut downloaded = vec![0; data.len()];
    download.wait().map(|()| download.copy_to(&mut downloaded)).unwrap();
    assert!(found == data && downloaded == data);
    start_download();
    context.close().unwrap();
}

#[test]
fn a_death_names_the_driver_the_call_and_the_cause_and_sticks() {
    let mut deaths = vec![("exit", "exited"), ("panic", "out of luck"), ("abort", "assertion")];
    deaths.extend(cfg!(unix).then_some(("segfault", "SIGSEGV")));
    for (how, cause) in deaths {
        expect(&Listing::of(&on_load(how)).unwrap_err(), ErrorKind::Crashed, &["listing", cause]);
        let context = open(worker());
        let error = run(&context, how).unwrap_err();
        expect(&error, ErrorKind::Crashed, &["Mock", "launching", cause]);
        assert!(!error.to_string().contains('\x1b'));
        assert_eq!(context.allocate(4).unwrap_err(), error);
        assert_eq!(context.close().unwrap_err(), error);
    }
}

#[test]
fn a_hang_is_a_timeout_even_with_a_full_ring() {
    assert_eq!(Listing::of(&on_load("hang").call_limit(SHORT)).unwrap_err().kind(), ErrorKind::Timeout);
    let context = open(worker().launch_limit(SHORT));
    expect(&queue(&context, "hang", 100_000).unwrap_err(), ErrorKind::Timeout, &["Mock", "launching"]);
}

#[test]
fn the_limit_is_for_each_launch_and_not_for_rest() {
    let context = open(worker().launch_limit(2 * SHORT));
    queue(&context, "slow", 20).unwrap();
    context.finish().unwrap();
    thread::sleep(3 * SHORT);
    run(&context, "nothing").unwrap();
}

#[test]
fn errors_keep_their_details_and_leave_the_worker_usable() {
    let context = open(worker());
    queue(&context, "error", 1).unwrap();
    expect(&context.finish().unwrap_err(), ErrorKind::OutOfMemory, &["no room"]);
    run(&context, "nothing").unwrap();
    assert_eq!(run(&open(on_load("refuse")), "nothing").unwrap_err().build_log(), Some("line 3: no"));
}

#[test]
fn a_list_that_is_not_valid_is_refused_with_the_reason() {
    expect(&Listing::of(&on_load("twins")).unwrap_err(), ErrorKind::Driver, &["two devices have the position"]);
}

#[test]
fn noise_is_noticed_and_harmless() {
    run(&open(worker()), "noise").unwrap();
    assert_eq!(Listing::of(&on_load("noise")).unwrap().exit, Exit::Unclean);
    assert_eq!(Listing::of(&on_load("warning")).unwrap().exit, Exit::Clean);
}

#[test]
fn only_a_process_started_as_a_worker_is_one() {
    assert!(Worker::own("never served").is_none());
    assert_eq!(Listing::of(&on_load("descendant")).unwrap().exit, Exit::Clean);
    let stranger = Worker::helper(env::current_exe().unwrap(), "mock").args(["--list"]);
    expect(&Listing::of(&stranger).unwrap_err(), ErrorKind::Crashed, &["did not answer as a devpick worker for mock"]);
    expect(
        &Listing::of(&Worker::helper("no/such/helper", "mock")).unwrap_err(),
        ErrorKind::Driver,
        &["no/such/helper"],
    );
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use std::io::{BufRead, BufReader};

    fn pid(context: &IsolatedContext) -> String {
        run(context, "pid").unwrap_err().to_string()
    }

    /// Waits until the process's status, which is empty once it is reaped, is as wanted.
    fn await_status(pid: &str, wanted: impl Fn(&str) -> bool) {
        let status = || std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let mut polls = (0..2000).inspect(|_| thread::sleep(Duration::from_millis(10)));
        assert!(polls.any(|_| wanted(&status())), "{}", status());
    }

    #[test]
    fn garbage_in_shared_memory_is_a_crash() {
        expect(&run(&open(worker()), "garble").unwrap_err(), ErrorKind::Crashed, &["Mock", "garbled"]);
    }

    #[test]
    fn a_crash_in_exiting_keeps_the_listing() {
        let listing = Listing::of(&on_load("crash_on_exit")).unwrap();
        assert_eq!((listing.inventory.devices().count(), listing.exit), (1, Exit::Unclean));
    }

    #[test]
    fn a_worker_of_another_version_says_so() {
        let script = r#"DEVPICK_WORKER_ROLE="${DEVPICK_WORKER_ROLE%% *} 0.0.0/0 worker" exec "$0" "$@""#;
        let wrapper = Worker::helper("sh", "worker").args(["-c", script]).args([env::current_exe().unwrap()]);
        let error = Listing::of(&wrapper.args(["worker::worker", "--exact", "--ignored"])).unwrap_err();
        expect(&error, ErrorKind::Crashed, &["version 0.0.0/0 is needed"]);
    }

    #[test]
    fn a_hung_worker_is_reaped_when_dropped_or_overdue_with_nobody_waiting() {
        for limit in [None, Some(SHORT)] {
            let context = open(limit.into_iter().fold(worker(), Worker::launch_limit));
            let pid = pid(&context);
            queue(&context, "hang", 1).unwrap();
            let kept = limit.map(|_| context);
            await_status(&pid, str::is_empty);
            kept.inspect(|context| assert_eq!(context.finish().unwrap_err().kind(), ErrorKind::Timeout));
        }
    }

    #[test]
    fn a_worker_outlives_the_thread_that_started_it() {
        run(&thread::spawn(|| open(worker())).join().unwrap(), "slow").unwrap();
    }

    #[test]
    fn a_hung_worker_dies_with_its_parent() {
        const IS_PARENT: &str = "IS_DOOMED_PARENT";
        if env::var_os(IS_PARENT).is_some() {
            let context = open(worker());
            let pid = pid(&context);
            queue(&context, "hang", 1).unwrap();
            eprintln!("{pid}");
            return context.finish().unwrap();
        }
        let mut command = process::Command::new(env::current_exe().unwrap());
        command.args(["linux::a_hung_worker_dies_with_its_parent", "--exact", "--nocapture"]).env(IS_PARENT, "1");
        let mut parent = command.stdout(process::Stdio::null()).stderr(process::Stdio::piped()).spawn().unwrap();
        let pid = BufReader::new(parent.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        await_status(&pid, |status| status.contains("(sleeping)"));
        parent.kill().unwrap();
        parent.wait().unwrap();
        // Reaping an orphan is up to the system.
        await_status(&pid, |status| status.is_empty() || status.contains("(zombie)"));
    }
}
