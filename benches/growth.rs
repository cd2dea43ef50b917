//! How the time and memory of compiling for the CPU grow with a kernel. docs/testing.md describes the method.

use devpick::{Context, Kernel, Native, Picker, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::Instant;

const SIZES: [usize; 3] = [10, 100, 1000];
const ROUNDS: usize = 9;

/// A name, and the statement that is repeated, given its number.
type Shape = (&'static str, fn(usize) -> String);

const SHAPES: [Shape; 4] = [
    ("line", |n| format!("x = (x ^ (x >> {}u)) * {}u;", n % 13 + 1, (n as u32).wrapping_mul(2_654_435_761) | 1)),
    ("loads", |n| format!("x = x * 3u + v[first + {}u];", 64 + n)),
    ("loops", |n| format!("for (var i = 0u; i < (x & 3u); i++) {{ x = x * 3u + {n}u; }}")),
    ("subgroups", |n| format!("x += subgroupAdd(x) + subgroupMax(x & {n}u);")),
];

/// Counts the bytes on the heap, and the most that there have been.
struct Counting;

static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    PEAK.fetch_max(LIVE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: the caller's promise is the same.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

/// Milliseconds from the source to machine code, those of them after the front end, and mebibytes at the peak.
fn measure(context: &Context<Native>, source: &str) -> Result<[f64; 3]> {
    let once = |_| {
        let (start, before) = (Instant::now(), LIVE.load(Relaxed));
        PEAK.store(before, Relaxed);
        let kernel = Kernel::wgsl(source)?;
        let checked = Instant::now();
        let _program = context.compile(&kernel)?;
        let [whole, back_end] = [start, checked].map(|since| 1e3 * since.elapsed().as_secs_f64());
        Ok([whole, back_end, (PEAK.load(Relaxed) - before) as f64 / f64::from(1 << 20)])
    };
    let mut rounds = (0..ROUNDS).map(once).collect::<Result<Vec<_>>>()?;
    Ok([0, 1, 2]
        .map(|figure| rounds.select_nth_unstable_by(ROUNDS / 2, |a, b| a[figure].total_cmp(&b[figure])).1[figure]))
}

fn main() -> Result<()> {
    let context = Picker::new(Native::new()).device("native").open()?;
    println!(
        "Medians, each with its ratio to the line above.\n{:>34}{:>19}{:>19}",
        "ms in all", "ms in the back end", "MiB"
    );
    for (name, statement) in SHAPES {
        let mut smaller = None;
        for size in SIZES {
            let source = format!(
                "@group(0) @binding(0) var<storage, read_write> v: array<u32>;
                @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                    let first = v[id.x]; var x = first; {} v[id.x] = x;
                }}",
                (0..size).map(statement).collect::<Vec<_>>().join("\n")
            );
            let figures = measure(&context, &source)?;
            let ratio =
                |at: usize| smaller.map_or(String::new(), |it: [f64; 3]| format!("x{:.1}", figures[at] / it[at]));
            println!(
                "{name:<10}{size:>5}{}",
                [0, 1, 2].map(|at| format!("{:>12.2} {:>6}", figures[at], ratio(at))).concat()
            );
            smaller = Some(figures);
        }
    }
    Ok(())
}
