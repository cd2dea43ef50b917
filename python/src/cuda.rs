//! Orders work on shared CUDA memory with that of the libraries that it is shared with.
//!
//! DLPack orders only the moment of the exchange, but users go on to change a tensor and its buffer by turns.

use devpick::cudarc::driver::{DriverError, result, sys};
use devpick::{Context, Error, ErrorKind, RawContext, Result};

/// With no `partner` stream to follow and to hold back, any stream may be at work, so the host waits on both sides.
pub fn ordered<T>(context: &Context, partner: Option<usize>, job: impl FnOnce() -> Result<T>) -> Result<T> {
    // This fails in a forked child, which must not call the driver.
    context.zeros::<u8>(0)?;
    let RawContext::Cuda { context: card, stream } = context.raw() else { return job() };
    let failure = |error: DriverError| {
        Error::new(ErrorKind::Driver, format_args!("ordering with another library's stream: {error}"))
    };
    let Some(partner) = partner.map(|handle| handle as sys::CUstream) else {
        card.synchronize().map_err(failure)?;
        let outcome = job();
        return context.finish().and(outcome);
    };
    let event = card.new_event(None).map_err(failure)?;
    // SAFETY: the event and our stream are live, and Python keeps the partner so.
    let follow = |leader, follower| unsafe {
        result::event::record(event.cu_event(), leader)?;
        result::stream::wait_event(follower, event.cu_event(), sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
    };
    follow(partner, stream.cu_stream()).map_err(failure)?;
    // One that fails may have queued some of its work.
    let outcome = job();
    follow(stream.cu_stream(), partner).map_err(failure).and(outcome)
}
