use std::ffi::{c_char, c_int, c_void};
use std::os::windows::io::{AsHandle, IntoRawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::{env, fs::File, io};

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetErrorMode(mode: u32) -> u32;
    safe fn GetCurrentProcess() -> *mut c_void;
    fn TerminateProcess(process: *mut c_void, status: u32) -> i32;
    fn SetStdHandle(stream: u32, handle: *mut c_void) -> i32;
}

// The C runtime keeps its own copy of the standard handles.
unsafe extern "C" {
    fn _open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn _dup2(from: c_int, to: c_int) -> c_int;
}

/// A private copy of a stream, which a driver that closes or redirects the original cannot disturb.
pub(crate) fn duplicate(stream: &impl AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

/// Pipes have no number here. [`become_worker`] removes the marker instead.
pub(crate) fn identity(_stream: &impl AsHandle) -> io::Result<u64> {
    Ok(0)
}

/// Keeps the console's Ctrl-C from reaching the worker, where it would look like a crash.
pub(crate) fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Makes this process fit to be a worker, once it has its own copy of standard input.
pub(crate) fn become_worker() -> io::Result<()> {
    const SEM_FAILCRITICALERRORS: u32 = 1;
    const SEM_NOGPFAULTERRORBOX: u32 = 2;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    // SAFETY: always sound on Windows. The application's own code never runs in this process.
    unsafe { env::remove_var(crate::marker::ROLE) };
    // A thread is always reading that pipe, and any other call on it waits for the read to end. A library that looks at
    // standard input as it loads, as many C runtimes do, would wait for ever.
    const STD_INPUT_HANDLE: u32 = -10i32 as u32;
    let nothing = File::open("NUL")?.into_raw_handle();
    // SAFETY: the path is a C string, the handle is given away, and nothing has borrowed standard input.
    let is_replaced =
        unsafe { _dup2(_open(c"NUL".as_ptr(), 0), 0) == 0 && SetStdHandle(STD_INPUT_HANDLE, nothing) != 0 };
    if is_replaced { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Ends this process without unloading libraries, which may wait for a lock that a hung driver holds.
pub(crate) fn exit_at_once(status: i32) -> ! {
    // SAFETY: the handle is this process's own.
    unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    std::process::abort()
}

pub(crate) fn exit_with_descendants() -> ! {
    exit_at_once(0)
}

/// It cannot be told: the Task Manager ends a process with 1, as a driver that gives up does.
pub(crate) fn was_killed(_: ExitStatus) -> bool {
    false
}

pub(crate) fn has_ended(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

pub(crate) fn kill(child: &mut Child) {
    let _ = child.kill();
}
