//! What a worker is doing, as it tells its parent.

/// A call into the backend, or a stage of the worker's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    /// What fresh shared memory says.
    Start,
    Idle,
    List,
    Open,
    Allocate,
    Compile,
    Release,
    Clear,
    Write,
    Read,
    Copy,
    Launch,
    Finish,
    Close,
    Exit,
}

impl Call {
    const ALL: [Self; 15] = {
        use Call::*;
        [Start, Idle, List, Open, Allocate, Compile, Release, Clear, Write, Read, Copy, Launch, Finish, Close, Exit]
    };

    /// Ends a sentence such as "the driver crashed".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Start => "while starting",
            Self::Idle => "between calls",
            Self::List => "while listing devices",
            Self::Open => "while opening the device",
            Self::Allocate => "while allocating memory",
            Self::Compile => "while building a kernel",
            Self::Release => "while releasing a buffer or a kernel",
            Self::Clear => "while clearing a buffer",
            Self::Write => "while writing a buffer",
            Self::Read => "while reading a buffer",
            Self::Copy => "while copying a buffer",
            Self::Launch => "while launching a kernel",
            Self::Finish => "while waiting for launched work",
            Self::Close => "while releasing the device",
            Self::Exit => "while exiting",
        }
    }
}

/// One word of shared memory, which changes whenever the worker gets on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Activity {
    pub call: Call,
    /// Launches may still be running, and any call may rightly wait for them.
    pub has_queued_work: bool,
    pub serial: u32,
}

impl Activity {
    pub fn encode(self) -> u64 {
        u64::from(self.serial) << 32 | (self.call as u64) << 1 | u64::from(self.has_queued_work)
    }

    pub fn decode(word: u64) -> Option<Self> {
        let call = *Call::ALL.get(word as u32 as usize >> 1)?;
        Some(Self { call, has_queued_work: word & 1 == 1, serial: (word >> 32) as u32 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_survives_encoding() {
        for call in Call::ALL {
            let activity = Activity { call, has_queued_work: true, serial: u32::MAX };
            assert_eq!(Activity::decode(activity.encode()), Some(activity));
        }
        assert_eq!(Activity::decode(u64::MAX), None);
    }
}
