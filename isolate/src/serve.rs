//! The life of a worker process.

use crate::ring::{Broken, Doorbell, Link, Peer};
use crate::shared::{Direction, Shared};
use crate::{marker::Marker, message::VERSION, os, server::Server};
use devpick_core::backend::Platform;
use devpick_host::{limits, lock, modules::is_plug_in};
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::{collections::BTreeSet, fs::File, process, thread, time::Duration};

static SERVED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// In a worker started for `name`, serves `make()` and never returns. Elsewhere, only notes that this executable can
/// serve `name`, for [`Worker::own`](crate::Worker::own).
///
/// Call it first in `main`: whatever comes before it runs again in every worker. In a plug-in it does nothing, since
/// the executable is another program's.
pub fn serve<P: Platform>(name: &str, make: impl FnOnce() -> P) {
    let Some(marker) = Marker::find().filter(|marker| marker.name == name) else {
        lock(&SERVED).extend((!is_plug_in()).then(|| name.into()));
        return;
    };
    let mut server = connect(&marker).unwrap_or_else(|error| give_up(&error.to_string()));
    match catch_unwind(AssertUnwindSafe(|| server.run(make))) {
        // A normal exit, since drivers can crash or print in their exit handlers too.
        Ok(Ok(())) => process::exit(0),
        Ok(Err(Broken)) => give_up("the worker's requests were garbled"),
        // Said again, because a backtrace may have pushed it out of what the parent keeps.
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            give_up(&format!("panicked: {}", message.unwrap_or("no message")))
        }
    }
}

pub(crate) fn can_serve(name: &str) -> bool {
    lock(&SERVED).contains(name)
}

/// Standard error leads to the parent, which puts this in its error.
fn give_up(reason: &str) -> ! {
    let _ = io::stderr().write_all(reason.as_bytes());
    os::exit_at_once(2)
}

fn connect(marker: &Marker) -> io::Result<Server> {
    if marker.version != VERSION {
        return Err(io::Error::other(format!("it is version {VERSION}, and version {} is needed", marker.version)));
    }
    let shared = Shared::open(&marker.memory)
        .map_err(|error| io::Error::other(format!("cannot map {}: {error}", marker.memory.display())))?;
    let parent = Parent { doorbell: os::duplicate(&io::stderr())?, bell: Arc::default() };
    let (input, bell) = (os::duplicate(&io::stdin())?, parent.bell.clone());
    os::become_worker()?;
    limits::survive_large_files();
    limits::share_heaps_if_short();
    thread::Builder::new().name("devpick-watchdog".into()).spawn(move || watch_parent(input, &bell))?;
    // From here on, whatever is printed is the drivers' doing.
    io::stdout().write_all(&[0])?;
    io::stdout().flush()?;
    let shared = Arc::new(shared);
    Ok(Server::new(shared.clone(), Link::new(shared, parent, Direction::Replies, Direction::Requests)))
}

/// The pipe closes when the parent ends in any way. This needs no lock that a hung driver could hold.
fn watch_parent(mut input: File, bell: &Doorbell) {
    loop {
        match input.read(&mut [0; 64]) {
            Ok(1..) => bell.ring(),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => os::exit_with_descendants(),
        }
    }
}

pub(crate) struct Parent {
    doorbell: File,
    bell: Arc<Doorbell>,
}

impl Peer for Parent {
    fn wake(&self) {
        // If this fails the parent is gone, and the watchdog is about to end us.
        let _ = (&self.doorbell).write_all(&[0]);
    }

    fn sleep(&self) -> Result<(), Broken> {
        // Not for ever: a driver may have overwritten the flag that asks for the bell.
        self.bell.wait(Duration::from_secs(1));
        Ok(())
    }
}
