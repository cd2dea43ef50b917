//! Listing devices in a short-lived worker.

use crate::{Exit, Worker, connection::Connection, message::Request};
use devpick_core::{Error, ErrorKind, Inventory, Result};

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
        // In two steps, so that a backend which lists, say, two devices at one position is told so.
        let inventory = serde_json::from_value(connection.call(Request::List {}, &[])?).map_err(|error| {
            Error::new(ErrorKind::Driver, format_args!("its list of devices is not valid: {error}"))
        })?;
        Ok(Self { inventory, exit: connection.process.wait_for_exit() })
    }
}
