//! The protocol, as pure functions between messages and bytes.
//!
//! A frame is a tag and a length, each a little-endian `u32`, and then that many bytes. What is frequent is binary,
//! and the rest is JSON.

use crate::ring::Broken;
use devpick_core::{Error, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::time::Duration;

/// Both sides must agree on this. The last number counts changes to the protocol within a release.
pub(crate) const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");
/// Bulk data goes in pieces of this size, so that both sides copy at once.
pub(crate) const CHUNK: usize = 256 << 10;
/// The longest body of a frame.
pub(crate) const MAX_BODY: usize = 64 << 20;

/// The worker's number for a buffer, a program or a recording.
pub(crate) type Handle = usize;

pub(crate) type Head = [u8; 8];

pub(crate) fn head(tag: u32, length: usize) -> Head {
    (u64::from(tag) | (length as u64) << 32).to_le_bytes()
}

/// A frame's tag, and the length of its body.
pub(crate) fn decode_head(head: Head) -> Result<(u32, usize), Broken> {
    let word = u64::from_le_bytes(head);
    Some((word as u32, (word >> 32) as usize)).filter(|&(_, length)| length <= MAX_BODY).ok_or(Broken)
}

/// The tags of replies, which stray bytes are unlikely to spell.
pub(crate) mod reply {
    /// The call succeeded. The body is its result as JSON.
    pub const DONE: u32 = u32::from_le_bytes(*b"done");
    /// The body is an error as JSON.
    pub const FAILED: u32 = u32::from_le_bytes(*b"fail");
    /// The body is the next piece of a read.
    pub const DATA: u32 = u32::from_le_bytes(*b"data");
}

/// The tag and the body of the frame that reports an outcome.
pub(crate) fn encode_reply<T: Serialize>(outcome: Result<T>) -> Result<(u32, Vec<u8>), Broken> {
    let (tag, body) = match outcome {
        Ok(value) => (reply::DONE, serde_json::to_vec(&value)),
        Err(error) => (reply::FAILED, serde_json::to_vec(&error)),
    };
    Ok((tag, body.map_err(|_| Broken)?))
}

/// The outcome that a frame reports.
pub(crate) fn decode_reply<T: DeserializeOwned>(tag: u32, body: &[u8]) -> Result<Result<T>, Broken> {
    match tag {
        reply::DONE => from_json(body).map(Ok),
        reply::FAILED => from_json(body).map(|error| Err(made_printable(&error))),
        _ => Err(Broken),
    }
}

pub(crate) fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Broken> {
    serde_json::from_slice(body).map_err(|_| Broken)
}

/// Deserialising bypasses the constructors that make an error's text harmless.
fn made_printable(error: &Error) -> Error {
    let text = error.to_string();
    let message = error.build_log().and_then(|log| text.strip_suffix(log)?.strip_suffix('\n')).unwrap_or(&text);
    let clean = Error::new(error.kind(), message);
    let clean = error.build_log().into_iter().fold(clean, Error::with_build_log);
    error.driver_code().into_iter().fold(clean, Error::with_driver_code)
}

/// The body of [`Request::Open`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Opening<D> {
    pub device: D,
    pub launch_limit: Option<Duration>,
}

/// Defines the requests, each some numbers and then the frame's remaining bytes.
macro_rules! requests {
    ($($(#[$doc:meta])* $tag:literal $name:ident { $($field:ident),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Request {
            $($(#[$doc])* $name { $($field: usize),* },)*
        }

        impl Request {
            /// Appends the numbers, and returns the tag.
            pub fn encode(self, out: &mut Vec<u8>) -> u32 {
                match self {
                    $(Self::$name { $($field),* } => {
                        $(put(out, $field);)*
                        $tag
                    })*
                }
            }

            pub fn decode(tag: u32, mut body: &[u8]) -> Result<(Self, &[u8]), Broken> {
                let request = match tag {
                    $($tag => Self::$name { $($field: take(&mut body)?),* },)*
                    _ => return Err(Broken),
                };
                Ok((request, body))
            }
        }
    };
}

requests! {
    1 List {}
    /// Followed by an [`Opening`].
    2 Open {}
    3 Allocate { bytes }
    /// Followed by the kernel's parts.
    4 Compile {}
    5 FreeMemory { memory }
    6 FreeProgram { program }
    7 Clear { memory, offset, bytes }
    /// Followed by the data.
    8 Write { memory, offset }
    9 Read { memory, offset, bytes }
    10 Copy { from, from_offset, to, to_offset, bytes }
    /// Followed by each [`SentArgument`].
    11 Launch { program, x, y, z }
    /// Followed by the whole frame of a launch, a copy or a clear. It is answered by a completion.
    12 Time {}
    13 Finish {}
    14 Close {}
    /// It is answered by a completion.
    15 Fence {}
    /// It is answered by a completion.
    16 Download { memory, offset, bytes }
    /// Followed by the whole frame of each command. The parent numbers its recordings, and may use a number again.
    17 Record { recording }
    18 Replay { recording }
    19 FreeRecording { recording }
}

impl Request {
    /// Appends a whole frame, whose body ends with what `extend` appends.
    pub fn encode_frame(self, out: &mut Vec<u8>, extend: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        out.extend(Head::default());
        let tag = self.encode(out);
        extend(out);
        let head = head(tag, out.len() - start - size_of::<Head>());
        out[start..][..head.len()].copy_from_slice(&head);
    }

    /// Takes a whole frame off the front.
    pub fn decode_frame<'a>(frames: &mut &'a [u8]) -> Result<(Self, &'a [u8]), Broken> {
        let (head, rest) = frames.split_first_chunk().ok_or(Broken)?;
        let (tag, length) = decode_head(*head)?;
        let (body, rest) = rest.split_at_checked(length).ok_or(Broken)?;
        *frames = rest;
        Self::decode(tag, body)
    }
}

/// One argument of a launch.
#[derive(Debug, PartialEq)]
pub(crate) enum SentArgument<'a> {
    Buffer { memory: Handle, offset: usize, bytes: usize },
    Value(&'a [u8]),
}

impl<'a> SentArgument<'a> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Buffer { memory, offset, bytes } => {
                [memory << 1, offset, bytes].into_iter().for_each(|it| put(out, it))
            }
            Self::Value(bytes) => {
                put(out, bytes.len() << 1 | 1);
                out.extend_from_slice(bytes);
            }
        }
    }

    pub fn decode(body: &mut &'a [u8]) -> Result<Self, Broken> {
        match take(body)? {
            word if word & 1 == 0 => Ok(Self::Buffer { memory: word >> 1, offset: take(body)?, bytes: take(body)? }),
            word => body.split_off(..word >> 1).map(Self::Value).ok_or(Broken),
        }
    }
}

fn put(out: &mut Vec<u8>, number: usize) {
    out.extend_from_slice(&(number as u64).to_le_bytes());
}

fn take(body: &mut &[u8]) -> Result<usize, Broken> {
    let (number, rest) = body.split_first_chunk().ok_or(Broken)?;
    *body = rest;
    u64::from_le_bytes(*number).try_into().map_err(|_| Broken)
}

#[cfg(test)]
mod tests {
    use super::*;
    use devpick_core::{ErrorKind, Inventory};
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #[test]
        fn any_bytes_are_refused_or_mean_what_encodes_to_them(tag in 0..24_u32, body in vec(prop_oneof![4 => Just(0), 1 => any::<u8>()], 0..80)) {
            let mut again = Vec::new();
            if let Ok((request, mut rest)) = Request::decode(tag, &body) {
                prop_assert_eq!(request.encode(&mut again), tag);
                while let Ok(argument) = SentArgument::decode(&mut rest) {
                    argument.encode(&mut again);
                }
            }
            prop_assert!(body.starts_with(&again));
        }

        #[test]
        fn a_damaged_reply_is_refused_or_harmless(head: Head, at: prop::sample::Index, byte: u8) {
            prop_assert!(decode_head(head).ok().is_none_or(|(_, length)| length <= MAX_BODY));
            let error = Error::new(ErrorKind::Build, "refused").with_build_log("line 1").with_driver_code(-11);
            let mut body = serde_json::to_vec(&error).unwrap();
            prop_assert_eq!(decode_reply::<()>(reply::FAILED, &body), Ok(Err(error)));
            *at.get_mut(&mut body) = byte;
            prop_assert!(decode_reply::<Inventory>(reply::DONE, &body).is_err());
            if let Ok(Err(error)) = decode_reply::<()>(reply::FAILED, &body) {
                prop_assert!(!error.to_string().contains(|c: char| c.is_control() && !c.is_whitespace()));
            }
        }
    }
}
