//! Every fault at every stage.

use crate::machine::{FAKE, Machine, POCL, platform};
use crate::rig::Rig;
use std::{fmt, thread, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Load,
    Listing,
    Query,
    Context,
    Build,
    Launch,
    Read,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Segfault,
    Abort,
    Exit,
    Hang,
    Error,
    Noise,
    Wrong,
}

use {Fault::*, Stage::*};

const STAGES: [Stage; 8] = [Load, Listing, Query, Context, Build, Launch, Read, Release];

#[derive(Clone, Copy)]
pub struct Case(Fault, Stage);

/// All but the hangs.
pub fn cases() -> impl Iterator<Item = Case> {
    [Segfault, Abort, Exit, Error, Noise, Wrong].into_iter().flat_map(|fault| STAGES.map(|stage| Case(fault, stage)))
}

/// These mostly wait, so they overlap.
pub fn hangs(rig: &Rig) {
    // Fills PoCL's cache, so that compiling does not count against the short deadline. The fake's health check is
    // another kernel than PoCL's own.
    assert_eq!(Machine::new(rig).compute("squares", "--device opencl"), POCL);
    assert_eq!(Machine::with_fake(rig, "").compute("squares", "--device opencl"), FAKE);
    thread::scope(|scope| {
        for case in STAGES.map(|stage| Case(Hang, stage)) {
            thread::Builder::new().name(case.to_string()).spawn_scoped(scope, move || case.check(rig)).unwrap();
            thread::sleep(Duration::from_millis(400));
        }
    });
}

fn word(value: impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", word(self.0), word(self.1))
    }
}

impl Case {
    /// The device still computes correctly, so it may be used.
    fn is_harmless(self) -> bool {
        matches!(self, Case(Noise, _) | Case(Error | Wrong, Query | Release))
    }

    /// The demo is slow in a debug build, so each fault meets it once, and each at another stage.
    fn runs_demo(self) -> bool {
        [
            (Segfault, Load),
            (Abort, Build),
            (Exit, Query),
            (Hang, Listing),
            (Error, Context),
            (Noise, Launch),
            (Wrong, Read),
        ]
        .contains(&(self.0, self.1))
    }

    pub fn check(self, rig: &Rig) {
        let Case(fault, stage) = self;
        let mut machine = Machine::with_fake(rig, &format!("{} {}", word(stage), word(fault)));
        if fault == Hang {
            machine.variables.push(("DEVPICK_PROBE_TIMEOUT", "3".into()));
        }

        let list = machine.json("list");
        assert!(
            list["platforms"].as_array().unwrap().iter().any(|platform| platform["name"] == POCL),
            "{}",
            list["problems"]
        );
        if (fault, stage) == (Error, Load) {
            // The loader hides the error, so this looks like any driver whose hardware is absent.
            let drivers = machine.json("doctor")["drivers"].take();
            let is_fake = |driver: &&serde_json::Value| driver["file"].to_string().contains("fake.icd");
            assert_eq!(drivers.as_array().unwrap().iter().find(is_fake).unwrap()["status"], "no_device");
        } else if matches!(stage, Load | Listing | Query) && !self.is_harmless() {
            assert!(list["problems"].to_string().contains("fake.icd"), "the file is not named: {}", list["problems"]);
        }

        let chosen = if self.runs_demo() {
            let demo = machine.json("demo");
            assert_eq!(demo["correct"], true);
            platform(&demo["device"])
        } else {
            machine.compute("squares", "")
        };
        let through_opencl = machine.compute("squares", "--device opencl");
        if self.is_harmless() {
            assert_eq!(machine.compute("squares", "--device opencl,platform=portable"), POCL);
        } else {
            assert_ne!(chosen, FAKE);
            assert_eq!(through_opencl, POCL);
        }
        // A driver that declines to load is inert, and must not cost a healthy machine its speed.
        if fault == Noise || !self.is_harmless() && (fault, stage) != (Error, Load) {
            machine.assert_never_in_application("fake");
        }
        assert!(machine.events("fake").iter().any(|event| event.what == word(fault)), "the fault was never reached");
        machine.assert_tidy("fake");
    }
}
