//! Listing devices in a short-lived worker.

use crate::{Exit, Worker, connection::Connection, message::Request};
use devpick_core::{Inventory, Result};

/// What a worker found.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The devices, and the problems that the backend reported.
    pub inventory: Inventory,
    /// How the worker then ended.
    pub exit: Exit,
}

impl Listing {
    /// Starts a worker, and has it list its devices.
    pub fn of(worker: &Worker) -> Result<Self> {
        let connection = Connection::start(worker, format!("the {} driver", worker.0.name))?;
        let inventory = connection.call(Request::List {}, &[])?;
        Ok(Self { inventory, exit: connection.process.wait_for_exit() })
    }
}
