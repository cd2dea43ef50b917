use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::{fs::MetadataExt, process::CommandExt, process::ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::{fs::File, io, mem};

/// A file in memory that nobody can shrink, and a path to it. It takes no room in `/dev/shm`.
#[cfg(target_os = "linux")]
pub(crate) fn anonymous_file(size: u64) -> Option<(File, std::path::PathBuf)> {
    use std::os::fd::FromRawFd;
    // SAFETY: the name is a C string, and the descriptor is new, so that the `File` is its only owner.
    let file = unsafe {
        // Otherwise a worker may not look into our `/proc` folder.
        if libc::prctl(libc::PR_GET_DUMPABLE) != 1 {
            return None;
        }
        let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
        // The C library's wrapper is younger than the system call.
        let descriptor = libc::syscall(libc::SYS_memfd_create, c"devpick".as_ptr(), flags);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor as _))?
    };
    file.set_len(size).ok()?;
    // SAFETY: takes no pointer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, libc::F_SEAL_SHRINK) };
    let path = std::fs::canonicalize("/proc/self").ok()?.join(format!("fd/{}", file.as_raw_fd()));
    File::options().read(true).write(true).open(&path).ok().map(|_| (file, path))
}

/// A private copy of a stream, which a driver that closes or redirects the original cannot disturb.
pub(crate) fn duplicate(stream: &impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// Tells one pipe from another.
pub(crate) fn identity(stream: &impl AsFd) -> io::Result<u64> {
    Ok(duplicate(stream)?.metadata()?.ino())
}

/// Keeps the terminal's Ctrl-C from reaching the worker, where it would look like a crash.
pub(crate) fn detach(command: &mut Command) {
    command.process_group(0);
}

/// Makes this process fit to be a worker, once it has its own copy of standard input.
pub(crate) fn become_worker() -> io::Result<()> {
    let nothing = File::open("/dev/null")?;
    // SAFETY: the limits outlive their calls, and nothing else takes a pointer. Standard input stays open.
    unsafe {
        // On Linux a limit of 1 also stops dumps that are piped to a program.
        for bytes in [u8::from(cfg!(target_os = "linux")), 0] {
            let limit = libc::rlimit { rlim_cur: bytes.into(), rlim_max: bytes.into() };
            if libc::setrlimit(libc::RLIMIT_CORE, &limit) == 0 {
                break;
            }
        }
        // Rust's handler for stack overflows would swallow a signal that a driver raises.
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::signal(libc::SIGBUS, libc::SIG_DFL);
        if libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO) < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Ends this process without running exit handlers, which may wait for a lock that a hung driver holds.
pub(crate) fn exit_at_once(status: i32) -> ! {
    // SAFETY: takes no pointer.
    unsafe { libc::_exit(status) }
}

/// Ends this worker, and whatever its drivers have started.
pub(crate) fn exit_with_descendants() -> ! {
    // SAFETY: takes no pointer. A group with our number exists only if we lead it.
    unsafe { libc::kill(-libc::getpid(), libc::SIGKILL) };
    exit_at_once(0)
}

/// Whether a signal ended it that a user, a batch system or a lack of memory sends, and no fault raises.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    matches!(status.signal(), Some(SIGHUP | SIGINT | SIGQUIT | SIGKILL | SIGTERM | SIGUSR1 | SIGUSR2 | SIGXCPU))
}

/// Whether the child has ended. It is not reaped, so that its number stays its own until [`kill`].
pub(crate) fn has_ended(child: &mut Child) -> bool {
    peek(child).unwrap_or(true)
}

/// `None` if the application has reaped the child.
fn peek(child: &Child) -> Option<bool> {
    // SAFETY: zeros are a valid `siginfo_t`, which outlives the call.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        (libc::waitid(libc::P_PID, child.id() as _, &mut info, options) == 0).then_some(info.si_signo != 0)
    }
}

/// Kills the child, and whatever its drivers have started.
pub(crate) fn kill(child: &mut Child) {
    if peek(child).is_some() {
        // SAFETY: takes no pointer. The child is not reaped, so the group is still its own.
        unsafe { libc::kill(-(child.id() as libc::pid_t), libc::SIGKILL) };
        let _ = child.kill();
    }
}
