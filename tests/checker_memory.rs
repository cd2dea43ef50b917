//! The manual's bound on what checking allocates. It is alone in its program, since it counts every allocation.

use devpick::{Grid, Kernel, Mock, Picker};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Counting;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: it is the caller's request.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The most that a launch over a whole buffer holds beside it, as a multiple of its size.
fn multiple(element: &str, element_bytes: usize, body: &str) -> f64 {
    const BYTES: usize = 4 << 20;
    let source = format!(
        "enable f16; @group(0) @binding(0) var<storage, read_write> data: array<{element}>;
        @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {{ {body} }}"
    );
    let context = Picker::new(Mock::new()).settings(Default::default()).open().unwrap();
    let (program, mut data) =
        (context.compile(&Kernel::wgsl(&source).unwrap()).unwrap(), context.zeros::<u8>(BYTES).unwrap());
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    program.launch(Grid::from(BYTES / element_bytes), &mut data).unwrap();
    context.finish().unwrap();
    (PEAK.load(Relaxed) - before) as f64 / BYTES as f64
}

#[test]
fn checking_takes_a_bounded_multiple_of_what_is_written() {
    let rewritten = "data[id.x] = 1; storageBarrier(); let other = data[id.x ^ 1] + data[id.x]; storageBarrier(); data[id.x] = other;";
    for (element, bytes, body, bound) in [
        ("f32", 4, "_ = data[id.x];", 0.1),
        ("atomic<u32>", 4, "atomicAdd(&data[id.x], 1u);", 0.1),
        ("f32", 4, "if id.x < 1000 { data[id.x] = 1; }", 0.1),
        ("f32", 4, "data[id.x] += 1;", 4.1),
        ("f32", 4, rewritten, 10.1),
        ("f16", 2, rewritten, 20.2),
    ] {
        let found = multiple(element, bytes, body);
        assert!(found <= bound, "`{body}` on {element} took {found} times the buffer");
    }
}
