//! Three queues that keep only the order they are told to, and that otherwise run as late and as unevenly as they can.

use super::*;
use crate::heap::{HeapMemory, refusal};
use fastrand::Rng;
use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;

const BYTES: usize = 2 * SIDE_LANE_BYTES;

#[derive(Default)]
struct Memory(Arc<Mutex<Vec<u8>>>, Usage);

impl AsRef<Usage> for Memory {
    fn as_ref(&self) -> &Usage {
        &self.1
    }
}

enum Work {
    Do(Box<dyn FnOnce() + Send>),
    Hold(Arc<AtomicBool>),
    /// A kernel that never ends.
    Endless,
}

struct Device {
    lanes: Mutex<([VecDeque<Work>; 3], Rng)>,
    /// What each event's handle stands for.
    flags: Mutex<Vec<Arc<AtomicBool>>>,
    /// How often it has been asked for pinned memory.
    pins: AtomicUsize,
    refuses_to_pin: AtomicBool,
}

struct Flag(Arc<Device>, Arc<AtomicBool>, usize);

impl Device {
    fn new(seed: u64) -> Arc<Self> {
        let (flags, pins, refuses_to_pin) = Default::default();
        Arc::new(Self { lanes: Mutex::new((Default::default(), Rng::with_seed(seed))), flags, pins, refuses_to_pin })
    }

    fn push(&self, lane: Lane, work: Work) {
        lock(&self.lanes).0[lane as usize].push_back(work);
    }

    /// Queues `work`, and an event after it.
    fn start(self: &Arc<Self>, lane: Lane, work: impl FnOnce() + Send + 'static) -> Result<Event> {
        let (flag, mut flags) = (Arc::new(AtomicBool::new(false)), lock(&self.flags));
        flags.push(Arc::clone(&flag));
        let event = Flag(Arc::clone(self), Arc::clone(&flag), flags.len() - 1);
        self.push(lane, Work::Do(Box::new(move || (work(), flag.store(true, Relaxed)).0)));
        Ok(Arc::new(event))
    }

    /// Runs the next command of any lane that can go on.
    fn step(&self) -> bool {
        let (lanes, random) = &mut *lock(&self.lanes);
        let can_go_on = |lane: &&mut VecDeque<Work>| match lane.front() {
            Some(Work::Do(_)) => true,
            Some(Work::Hold(flag)) => flag.load(Relaxed),
            Some(Work::Endless) | None => false,
        };
        let Some(lane) = random.choice(lanes.iter_mut().filter(can_go_on).collect::<Vec<_>>()) else { return false };
        if let Some(Work::Do(work)) = lane.pop_front() {
            work();
        }
        true
    }
}

impl Fence for Flag {
    fn is_signaled(&self) -> bool {
        self.1.load(Relaxed)
    }

    fn wait(&self) -> Result<()> {
        while !self.is_signaled() {
            assert!(self.0.step() || std::thread::panicking(), "this waits for the kernel that never ends");
        }
        Ok(())
    }
}

impl QueueEvent for Flag {
    fn raw(&self) -> *mut std::ffi::c_void {
        std::ptr::without_provenance_mut(self.2)
    }
}

impl Queues for Arc<Device> {
    type Memory = Memory;

    fn is_across_a_bus(&self) -> bool {
        true
    }

    fn mark(&self) -> Result<Event> {
        self.start(Lane::Main, || ())
    }

    fn hold(&self, lane: Lane, event: &dyn QueueEvent) -> Result<()> {
        self.push(lane, Work::Hold(Arc::clone(&lock(&self.flags)[event.raw().addr()])));
        Ok(())
    }

    fn pin(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.pins.fetch_add(1, Relaxed);
        if self.refuses_to_pin.load(Relaxed) { Err(refusal(bytes)) } else { Ok(Box::new(HeapMemory::new(bytes)?)) }
    }

    unsafe fn send(&self, lane: Lane, from: *const u8, to: Binding<Memory>) -> Result<Event> {
        let (from, memory, range) = (from.expose_provenance(), Arc::clone(&to.memory.0), to.range());
        // SAFETY: the caller keeps the bytes until the event.
        let from = move |len| unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(from), len) };
        self.start(lane, move || lock(&memory)[range.clone()].copy_from_slice(from(range.len())))
    }

    unsafe fn fetch(&self, lane: Lane, from: Binding<Memory>, to: *mut u8) -> Result<Event> {
        let (to, memory, range) = (to.expose_provenance(), Arc::clone(&from.memory.0), from.range());
        // SAFETY: as in `send`.
        let to = move |len| unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(to), len) };
        self.start(lane, move || to(range.len()).copy_from_slice(&lock(&memory)[range]))
    }
}

struct Rig(Transfers, Arc<Device>);

impl Rig {
    fn write(&self, memory: &Memory, data: &[u8]) {
        let by_driver = |offset, data: &[u8]| {
            // SAFETY: the copy is waited for.
            unsafe { self.1.send(Lane::Main, data.as_ptr(), Binding::of_range(memory, offset, data.len())) }?.wait()
        };
        self.0.write(&self.1, (memory, 0), data, by_driver).unwrap();
    }

    /// A kernel that adds the first byte of one allocation to the first and the last of another.
    fn launch(&self, from: &Memory, to: &Memory) {
        let (source, target) = (Arc::clone(&from.0), Arc::clone(&to.0));
        let work = move || add(&lock(&source), &mut lock(&target));
        self.0.on_main(&self.1, [&from.1, &to.1].into_iter(), || self.1.start(Lane::Main, work)).unwrap();
    }

    fn download(&self, memory: &Memory, bytes: usize) -> Box<dyn Download> {
        self.0.download(&self.1, Binding::new(memory, bytes)).unwrap()
    }
}

fn add(from: &[u8], to: &mut [u8]) {
    [0, BYTES - 1].into_iter().for_each(|at| to[at] = to[at].wrapping_add(from[0]));
}

fn zeros(bytes: usize) -> Memory {
    Memory(Arc::new(vec![0; bytes].into()), Usage::default())
}

fn memories() -> [Memory; 3] {
    [BYTES; 3].map(zeros)
}

fn holds(download: &dyn Download, expected: &[u8]) -> bool {
    let mut found = vec![0; expected.len()];
    download.wait().map(|()| download.copy_to(&mut found)).is_ok() && found == expected
}

#[test]
fn three_queues_act_as_one() {
    for seed in 0..60 {
        let (rig, memories, mut random) =
            (Rig(Transfers::default(), Device::new(seed)), memories(), Rng::with_seed(seed));
        let (mut model, mut downloads) = ([(); 3].map(|()| vec![0; BYTES]), Vec::new());
        let pinned = rig.0.allocate_host(&rig.1, BYTES).unwrap().unwrap();
        for _ in 0..40 {
            let (which, bytes) = (random.usize(..3), if random.u8(..4) == 0 { 100 } else { BYTES });
            match random.u8(..10) {
                0..=2 => {
                    model[which][..bytes].fill(random.u8(..));
                    // SAFETY: the memory is ours, and a write is done with it on return.
                    let pinned = unsafe { &mut pinned.bytes().as_mut()[..bytes] };
                    pinned.copy_from_slice(&model[which][..bytes]);
                    rig.write(&memories[which], if random.bool() { pinned } else { &model[which][..bytes] });
                }
                3..=5 => {
                    let other = (which + random.usize(1..3)) % 3;
                    rig.launch(&memories[other], &memories[which]);
                    let [from, to] = model.get_disjoint_mut([other, which]).unwrap();
                    add(from, to);
                }
                6 | 7 => downloads.push((rig.download(&memories[which], bytes), model[which][..bytes].to_vec())),
                8 => (0..random.u8(..6)).for_each(|_| _ = rig.1.step()),
                _ if random.u8(..8) == 0 => memories[which].1.expose(),
                _ if random.bool() => rig.0.finish(|| rig.1.mark()?.wait()).unwrap(),
                _ => drop(downloads.pop()),
            }
        }
        rig.0.fence(&rig.1).unwrap().wait().unwrap();
        assert!(memories.iter().zip(&model).all(|(memory, model)| *lock(&memory.0) == *model), "seed {seed}");
        assert!(downloads.iter().all(|(it, expected)| it.is_signaled() && holds(&**it, expected)), "seed {seed}");
    }
}

#[test]
fn copies_do_not_wait_for_an_unrelated_kernel() {
    let (rig, [ours, busy, fresh]) = (Rig(Transfers::default(), Device::new(0)), memories());
    rig.write(&ours, &[1; BYTES]);
    rig.launch(&busy, &ours);
    let (fence, small) = (rig.0.fence(&rig.1).unwrap(), rig.download(&ours, 8));
    rig.0
        .on_main(&rig.1, [&busy.1].into_iter(), || Ok(()).inspect(|()| rig.1.push(Lane::Main, Work::Endless)))
        .unwrap();

    rig.write(&fresh, &[2; BYTES]);
    assert!(holds(&*rig.download(&fresh, BYTES), &[2; BYTES]), "both copies overlap the kernel");
    assert!(fence.wait().is_ok() && holds(&*small, &[1; 8]));
    // These follow the kernel on the device, and still do not keep the host.
    let pinned = rig.0.allocate_host(&rig.1, BYTES).unwrap().unwrap();
    (0..5).for_each(|_| rig.write(&busy, &[3; BYTES]));
    (0..5).for_each(|_| rig.write(&fresh, &[5; BYTES]));
    // SAFETY: nothing writes to it.
    rig.write(&ours, unsafe { pinned.bytes().as_ref() });
    (0..10_000).for_each(|_| rig.write(&fresh, &[4; 16]));
    lock(&rig.1.lanes).0[0].retain(|work| !matches!(work, Work::Endless));
    assert!(holds(&*rig.download(&busy, BYTES), &[3; BYTES]) && holds(&*rig.download(&fresh, 16), &[4; 16]));
}

#[test]
fn an_idle_device_pins_memory_once_it_pays_and_never_for_small_copies() {
    let (half, small) = (PINNED_AFTER_BYTES / 2, SMALLEST_PIECE_BYTES - 1);
    let (rig, memory) = (Rig(Transfers::default(), Device::new(0)), zeros(half));
    let has_pinned_after = |bytes| {
        rig.write(&memory, &vec![1; bytes]);
        rig.1.pins.load(Relaxed) > 0
    };
    assert!(!std::iter::repeat_n(small, PINNED_AFTER_BYTES / small + 1).any(has_pinned_after));
    assert_eq!([half, small, half].map(has_pinned_after), [false, false, true]);
}

#[test]
fn a_refusal_to_pin_leaves_the_copy_to_the_driver() {
    let (rig, memory) = (Rig(Transfers::default(), Device::new(0)), zeros(PINNED_AFTER_BYTES));
    rig.1.refuses_to_pin.store(true, Relaxed);
    let (data, mut back) = (vec![7; PINNED_AFTER_BYTES], vec![0; PINNED_AFTER_BYTES]);
    rig.write(&memory, &data);
    let by_driver = |into: &mut [u8]| {
        // SAFETY: the copy is waited for.
        unsafe { rig.1.fetch(Lane::Main, Binding::new(&memory, into.len()), into.as_mut_ptr()) }?.wait()
    };
    rig.0.read(&rig.1, (&memory, 0), &mut back, by_driver).unwrap();
    assert!(back == data && rig.1.pins.load(Relaxed) > 0);
}
