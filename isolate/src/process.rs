//! A running worker as its parent sees it: one thread enforces its limits and reaps it, and two drain its output.

use crate::call::{Activity, Call};
use crate::ring::{Broken, Doorbell, Peer};
use crate::{Worker, marker::Marker, os, shared::Shared};
use devpick_core::backend::WorkerCommand;
use devpick_core::{Error, ErrorKind, text};
use devpick_host::lock;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{path::Path, thread};

/// How much of the worker's output is kept for error messages.
const TAIL: usize = 400;
/// The longest time between two looks at a worker.
const TICK: Duration = Duration::from_millis(100);
/// How long to wait for a killed worker, which a busy machine is slow to end, and which may be stuck in the kernel.
const DYING: Duration = Duration::from_secs(2);
/// How long to wait for its last words.
const GRACE: Duration = Duration::from_millis(250);
const MOMENT: Duration = Duration::from_millis(1);

pub(crate) struct Process {
    pub shared: Arc<Shared>,
    worker: Worker,
    /// Whom errors blame.
    driver: String,
    doorbell: PipeWriter,
    /// With a reader left, ringing a dead worker raises no SIGPIPE.
    _doorbell_reader: PipeReader,
    caller: Doorbell,
    supervisor: Doorbell,
    is_awaited: AtomicBool,
    verdict: OnceLock<Cause>,
    ending: OnceLock<Ending>,
    open_outputs: AtomicUsize,
    wrote_to_stdout: AtomicBool,
    tail: Mutex<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Ended,
    Overdue(Duration),
    Garbled,
    Dismissed,
}

/// How a worker ended once its work was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Normally, and in silence.
    Clean,
    /// A driver wrote to standard output, or crashed or hung at exit.
    Unclean,
}

struct Ending {
    error: Error,
    is_normal: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    /// The worker writes a zero byte here when it starts. What comes before that is not from drivers.
    Output,
    /// The worker writes a zero byte here to wake us.
    Errors,
}

impl Process {
    pub fn start(worker: &Worker, driver: String) -> io::Result<Arc<Self>> {
        let (shared, memory) = Shared::create()?;
        let (input, doorbell) = io::pipe()?;
        let process = Arc::new(Self {
            shared: Arc::new(shared),
            worker: worker.clone(),
            driver,
            doorbell,
            _doorbell_reader: input.try_clone()?,
            caller: Doorbell::default(),
            supervisor: Doorbell::default(),
            is_awaited: AtomicBool::new(false),
            verdict: OnceLock::new(),
            ending: OnceLock::new(),
            open_outputs: AtomicUsize::new(2),
            wrote_to_stdout: AtomicBool::new(false),
            tail: Mutex::default(),
        });
        process.spawn(&memory, input).map(|()| process)
    }

    fn spawn(self: &Arc<Self>, memory: &Path, input: PipeReader) -> io::Result<()> {
        let mut command = self.worker.command();
        Marker::put(&mut command, &self.worker.0.name, memory, input)?;
        let ((output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?);
        command.stdout(stdout).stderr(stderr);
        // The threads come first, so that no child is ever without one to reap it.
        self.in_thread(move |process| process.drain(output, Stream::Output))?;
        self.in_thread(move |process| process.drain(errors, Stream::Errors))?;
        let (sender, receiver) = std::sync::mpsc::channel();
        self.in_thread(move |process| receiver.recv().into_iter().for_each(|child| process.supervise(child)))?;
        sender.send(command.spawn()?).map_err(io::Error::other)
    }

    fn in_thread(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) -> io::Result<()> {
        let process = Arc::clone(self);
        thread::Builder::new().name("devpick-watch".into()).spawn(move || job(&process)).map(drop)
    }

    /// Why the worker is gone, if it is.
    pub fn failure(&self) -> Option<Error> {
        self.ending.get().map(|ending| ending.error.clone())
    }

    /// Kills the worker unless it has ended, and returns the error that every call gets from now on.
    pub fn stop(&self, cause: Cause) -> Error {
        self.verdict.get_or_init(|| cause);
        self.supervisor.ring();
        self.ending.wait().error.clone()
    }

    pub fn wait_for_exit(&self) -> Exit {
        self.is_awaited.store(true, SeqCst);
        let is_clean = self.ending.wait().is_normal && !self.wrote_to_stdout.load(SeqCst);
        if is_clean { Exit::Clean } else { Exit::Unclean }
    }

    fn drain(&self, mut pipe: PipeReader, stream: Stream) {
        let (mut buffer, mut has_started) = ([0; 4096], false);
        loop {
            let bytes = match pipe.read(&mut buffer) {
                Ok(count @ 1..) => &buffer[..count],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                _ => break,
            };
            let zero = bytes.iter().position(|&byte| byte == 0);
            match (stream, zero) {
                (Stream::Errors, _) => {
                    zero.inspect(|_| self.caller.ring());
                    self.note(bytes);
                }
                (Stream::Output, None) if !has_started => {}
                (Stream::Output, _) => {
                    let noise = &bytes[zero.filter(|_| !has_started).map_or(0, |at| at + 1)..];
                    has_started = true;
                    self.wrote_to_stdout.fetch_or(!noise.is_empty(), SeqCst);
                    self.note(noise);
                }
            }
        }
        self.open_outputs.fetch_sub(1, SeqCst);
        self.supervisor.ring();
    }

    fn note(&self, bytes: &[u8]) {
        let printed: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
        if !printed.is_empty() {
            log::debug!("{} printed: {}", self.driver, text::printable(String::from_utf8_lossy(&printed).trim_end()));
            let mut tail = lock(&self.tail);
            tail.extend(printed);
            let excess = tail.len().saturating_sub(TAIL);
            tail.drain(..excess);
        }
    }

    fn activity(&self) -> Option<Activity> {
        Activity::decode(self.shared.activity().load(SeqCst))
    }

    fn supervise(&self, mut child: Child) {
        let cause = self.watch(&mut child);
        let activity = self.activity();
        os::kill(&mut child);
        let killed = Instant::now();
        // Nobody reads the last words of a worker that was merely dismissed.
        let may_speak = || cause != Cause::Dismissed && self.open_outputs.load(SeqCst) > 0 && killed.elapsed() < GRACE;
        while may_speak() || !os::has_ended(&mut child) && killed.elapsed() < DYING {
            self.supervisor.wait(MOMENT);
        }
        let status = child.try_wait().ok().flatten();
        // The status is unknown if the application reaps all children itself.
        let is_done = activity.is_some_and(|activity| activity.call == Call::Exit);
        let is_normal = cause == Cause::Ended && is_done && status.is_none_or(|it| it.success());
        self.ending.get_or_init(|| Ending { error: self.explain(cause, activity, status), is_normal });
        self.caller.ring();
        let _ = child.wait();
    }

    /// Returns when the worker has ended, or must be ended.
    fn watch(&self, child: &mut Child) -> Cause {
        let limits = &self.worker.0;
        let tick = (limits.call_limit.min(limits.launch_limit.unwrap_or(Duration::MAX)) / 8).clamp(MOMENT, TICK);
        let (mut last, mut since, mut silent_since) = (None, Instant::now(), None);
        loop {
            if os::has_ended(child) {
                return Cause::Ended;
            }
            if let Some(&cause) = self.verdict.get() {
                return cause;
            }
            let Some(activity) = self.activity() else { return Cause::Garbled };
            let is_resting = activity.call == Call::Idle && !self.is_awaited.load(SeqCst);
            if is_resting || last != Some(activity) {
                (last, since) = ((!is_resting).then_some(activity), Instant::now());
            } else if let Some(limit) = self.worker.limit_of(activity).filter(|&limit| since.elapsed() > limit) {
                return Cause::Overdue(limit);
            }
            // A process closes its pipes just before it ends.
            let is_ending =
                self.open_outputs.load(SeqCst) == 0 && silent_since.get_or_insert_with(Instant::now).elapsed() < GRACE;
            self.supervisor.wait(if is_ending { MOMENT } else { tick });
        }
    }

    fn explain(&self, cause: Cause, activity: Option<Activity>, status: Option<ExitStatus>) -> Error {
        let (call, was_killed) =
            (activity.map(|it| it.call), cause == Cause::Ended && status.is_some_and(os::was_killed));
        let what = match (cause, status) {
            (Cause::Overdue(limit), _) => format!("timed out after {limit:?}"),
            (Cause::Garbled, _) => "garbled its worker's replies".into(),
            (Cause::Dismissed, _) => "was closed".into(),
            (Cause::Ended, Some(status)) if was_killed => format!("had its worker killed ({status})"),
            (Cause::Ended, Some(status)) if status.code().is_some() => format!("exited ({status})"),
            (Cause::Ended, Some(status)) => format!("crashed ({status})"),
            (Cause::Ended, None) => "crashed".into(),
        };
        let WorkerCommand { program, name, .. } = &self.worker.0;
        let mut message = match call {
            Some(Call::Start) if cause != Cause::Garbled => {
                format!("{} did not answer as a devpick worker for {name}: it {what}", program.display())
            }
            Some(call) => format!("{} {what} {}", self.driver, call.phrase()),
            None => format!("{} {what}", self.driver),
        };
        let tail = text::one_line(&String::from_utf8_lossy(&lock(&self.tail)));
        if !tail.is_empty() {
            message += &format!("; its last output: {tail}");
        }
        let error = Error::new(
            if matches!(cause, Cause::Overdue(_)) { ErrorKind::Timeout } else { ErrorKind::Crashed },
            message,
        );
        let had_nothing_to_do = activity.is_some_and(|it| it.call == Call::Idle && !it.has_queued_work);
        // Before its first call, a worker has loaded no driver.
        let is_external = was_killed || call == Some(Call::Start) || had_nothing_to_do && cause == Cause::Ended;
        if is_external { error.external() } else { error }
    }
}

impl Peer for Arc<Process> {
    fn wake(&self) {
        // If this fails the worker is gone, which the supervisor reports.
        let _ = (&self.doorbell).write_all(&[0]);
    }

    fn sleep(&self) -> Result<(), Broken> {
        if self.ending.get().is_some() {
            return Err(Broken);
        }
        self.is_awaited.store(true, SeqCst);
        // Not for ever: a driver may have overwritten the flag that asks for the bell.
        self.caller.wait(10 * TICK);
        self.is_awaited.store(false, SeqCst);
        Ok(())
    }
}
