//! What a worker process adds to a launch. The native backend's own cost is the smallest, so it hides the least.

use crate::measure::{Loaded, QUEUED_LAUNCHES, take_turns};
use crate::{Result, Row, report::Outcome, row, workload};
use devpick::{Context, Native, Picker, Selector};
use devpick_isolate::{Isolated, Worker};

const NAME: &str = "isolated-native";

pub fn serve() {
    devpick_isolate::serve(NAME, Native::new);
}

pub fn rows(direct: &Context) -> [Row; 2] {
    [row("isolation-launch", measure(direct, 10, QUEUED_LAUNCHES)), row("isolation-wait", measure(direct, 1_000, 1))]
}

fn measure(direct: &Context, batches: usize, launches: usize) -> Result<Outcome> {
    let platform = Isolated::new(Native::new(), Worker::own(NAME).ok_or("this executable cannot be found")?);
    let isolated = Picker::new(platform).device(Selector::from(direct.device())).open()?;
    let workload = workload::saxpy(256);
    let (mut isolated, mut direct) = (Loaded::checked(&isolated, &workload)?, Loaded::checked(direct, &workload)?);
    let seconds =
        take_turns(|| isolated.run_batches(batches, launches), Some(|| direct.run_batches(batches, launches)))?;
    Ok(Outcome::added(seconds, batches * launches))
}
