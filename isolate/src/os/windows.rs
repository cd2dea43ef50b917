use std::os::windows::{io::AsHandle, process::CommandExt};
use std::process::{Child, Command};
use std::{env, ffi::c_void, fs::File, io};

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetErrorMode(mode: u32) -> u32;
    safe fn GetCurrentProcess() -> *mut c_void;
    fn TerminateProcess(process: *mut c_void, status: u32) -> i32;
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

/// Makes this process fit to be a worker.
pub(crate) fn become_worker() -> io::Result<()> {
    const SEM_FAILCRITICALERRORS: u32 = 1;
    const SEM_NOGPFAULTERRORBOX: u32 = 2;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    // SAFETY: always sound on Windows. The application's own code never runs in this process.
    unsafe { env::remove_var(crate::marker::ROLE) };
    Ok(())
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

pub(crate) fn has_ended(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

pub(crate) fn kill(child: &mut Child) {
    let _ = child.kill();
}
