//! Whatever a worker or its parent sends is refused, or means what encodes to it.
#![no_main]
#![allow(dead_code)]

// The protocol is private to its crate, so it is compiled here again.
#[path = "../../isolate/src/call.rs"]
mod call;
#[path = "../../isolate/src/message.rs"]
mod message;
mod ring {
    #[derive(Debug, PartialEq)]
    pub struct Broken;
}

use devpick_core::{Descriptor, Inventory, kernel::KernelParts};
use message::{SentArgument, Opening, Request, decode_reply, from_json, reply};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&head, body)) = bytes.split_first_chunk() {
        let word = u64::from_le_bytes(head);
        assert!(call::Activity::decode(word).is_none_or(|activity| activity.encode() == word));
        if let Ok((tag, length)) = message::decode_head(head) {
            assert_eq!(message::head(tag, length), head);
            let mut again = Vec::new();
            if let Ok((request, mut rest)) = Request::decode(tag, body) {
                assert_eq!(request.encode(&mut again), tag);
                while let Ok(argument) = SentArgument::decode(&mut rest) {
                    argument.encode(&mut again);
                }
            }
            assert!(body.starts_with(&again));
        }
    }
    if let Ok(Err(error)) = decode_reply::<()>(reply::FAILED, bytes) {
        devpick_fuzz::assert_harmless(&error);
        assert_eq!(decode_reply::<()>(reply::FAILED, &serde_json::to_vec(&error).unwrap()), Ok(Err(error)));
    }
    let _ = (decode_reply::<Inventory>(reply::DONE, bytes), from_json::<Opening<Descriptor>>(bytes));
    let _ = from_json::<KernelParts>(bytes);
});
