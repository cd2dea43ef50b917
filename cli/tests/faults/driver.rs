//! A fake OpenCL driver. The tests compile this file alone, with `rustc --crate-type cdylib`.
//!
//! It poses as a big discrete GPU and has PoCL do the work, so it is healthy but for its script. `NAME.so` reads
//! `NAME.script`, whose lines are `STAGE FAULT`, and appends lines of `PID ROLE EVENT` to `NAME.log`.
//!
//! Stages: `load`, `listing`, `query`, `context`, `build`, `launch`, `flush`, `read`, `release`, `exit` (an exit
//! handler), `source` and `binary` (making a program from each), `company` (loading after another fake)
//! and `kernel:NAME` (a launch of that kernel).
//! Faults: `segfault`, `abort`, `exit`, `hang`, `error`, `noise` and `wrong`. `trace` only logs its stage.
//!
//! Every `unsafe` block rests on the caller keeping to the OpenCL specification.

use std::ffi::{CStr, CString, c_char, c_void};
use std::io::Write;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::{env, fs, mem, process, slice, thread};

type Ptr = *mut c_void;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> Ptr;
    fn dlsym(library: Ptr, name: *const c_char) -> Ptr;
    fn dladdr(address: Ptr, info: *mut [*const c_char; 4]) -> i32;
    fn atexit(handler: extern "C" fn()) -> i32;
}

const RTLD_LAZY: i32 = 1;
const OUT_OF_RESOURCES: i32 = -5;
const INVALID_VALUE: i32 = -30;
const DEVICE_NOT_FOUND: i32 = -1;
const TYPE_DEFAULT: u64 = 1;
const TYPE_GPU: u64 = 4;
const KERNEL_FUNCTION_NAME: u32 = 0x1190;

/// Places in the dispatch table, to which the first word of every OpenCL object points.
mod slot {
    pub const PLATFORM_INFO: usize = 1;
    pub const DEVICE_IDS: usize = 2;
    pub const DEVICE_INFO: usize = 3;
    pub const CREATE_CONTEXT: usize = 4;
    pub const RELEASE_CONTEXT: usize = 7;
    pub const CREATE_QUEUE: usize = 9;
    pub const CREATE_PROGRAM: usize = 26;
    pub const LOAD_PROGRAM: usize = 27;
    pub const BUILD: usize = 30;
    pub const BUILD_INFO: usize = 33;
    pub const CREATE_KERNEL: usize = 34;
    pub const KERNEL_INFO: usize = 39;
    pub const WORKGROUP_INFO: usize = 40;
    pub const FLUSH: usize = 46;
    pub const READ: usize = 48;
    pub const LAUNCH: usize = 59;
    pub const FUNCTION_ADDRESS: usize = 65;
    pub const PLATFORM_FUNCTION_ADDRESS: usize = 107;
    /// Version 2 of the ICD extension marks itself in these.
    pub const VERSION_TAGS: [usize; 2] = [0, 31];
    /// As far as OpenCL 1.2 goes.
    pub const COUNT: usize = 123;
}

type Table = [usize; slot::COUNT];

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| unsafe {
    let mut info = [null(); 4];
    dladdr(on_load as Ptr, &mut info);
    CStr::from_ptr(info[0]).to_str().unwrap().into()
});
static SCRIPT: LazyLock<String> = LazyLock::new(|| fs::read_to_string(LIBRARY.with_extension("script")).unwrap());

fn log(event: &str) {
    let is_tests_child = env::var("FAKE_TEST_PID") == Ok(std::os::unix::process::parent_id().to_string());
    let role = if is_tests_child { "application" } else { "worker" };
    let mut file = fs::File::options().create(true).append(true).open(LIBRARY.with_extension("log")).unwrap();
    file.write_all(format!("{} {role} {event}\n", process::id()).as_bytes()).unwrap();
}

/// What is left for a call to do after its fault.
#[derive(PartialEq)]
enum Act {
    Work,
    Fail,
    Lie,
}

fn reach(stage: &str) -> Act {
    let Some(fault) = SCRIPT.lines().find_map(|line| line.strip_prefix(stage)?.strip_prefix(' ')) else {
        return Act::Work;
    };
    log(if fault == "trace" { stage } else { fault });
    match fault {
        "trace" => {}
        "error" => return Act::Fail,
        "wrong" => return Act::Lie,
        "segfault" => unsafe { std::ptr::dangling_mut::<u64>().write_volatile(0) },
        "abort" => process::abort(),
        // Success is the status most easily mistaken for a clean end.
        "exit" => process::exit(0),
        "hang" => loop {
            thread::park();
        },
        "noise" => {
            let noise = b"{\"fake noise\": \x1b[31m\xff\0\n";
            let _ = (std::io::stdout().write_all(noise), std::io::stderr().write_all(noise));
        }
        _ => panic!("unknown fault {fault}"),
    }
    Act::Work
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;
static LOADED: LazyLock<Act> = LazyLock::new(|| reach("load"));

extern "C" fn on_load() {
    extern "C" fn on_exit() {
        reach("exit");
    }
    log("loaded");
    LazyLock::force(&LOADED);
    let own = LIBRARY.to_str().unwrap();
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let folder = LIBRARY.parent().unwrap().to_str().unwrap();
    if maps.lines().any(|line| line.contains(folder) && line.ends_with(".so") && !line.ends_with(own)) {
        reach("company");
    }
    unsafe { atexit(on_exit) };
}

struct Pocl {
    table: &'static Table,
    platform: usize,
    device: usize,
}

/// Calls the function at this address.
macro_rules! call {
    ($address:expr, ($($argument:expr),*) -> $result:ty) => {
        mem::transmute::<usize, unsafe extern "C" fn($(call!(@type $argument)),*) -> $result>($address)($($argument),*)
    };
    (@type $argument:expr) => { _ };
}

static POCL: LazyLock<Pocl> = LazyLock::new(|| unsafe {
    let library = dlopen(CString::new(env!("POCL_LIBRARY")).unwrap().as_ptr(), RTLD_LAZY);
    let find = dlsym(library, c"clGetExtensionFunctionAddress".as_ptr()) as usize;
    let list = call!(find, (c"clIcdGetPlatformIDsKHR".as_ptr()) -> usize);
    let (mut platform, mut device) = (0, 0);
    call!(list, (1u32, &raw mut platform, null_mut::<u32>()) -> i32);
    let table = *(platform as *const &Table);
    call!(table[slot::DEVICE_IDS], (platform, u64::from(u32::MAX), 1u32, &raw mut device, null_mut::<u32>()) -> i32);
    Pocl { table, platform, device }
});

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = *POCL.table;
    slot::VERSION_TAGS.into_iter().for_each(|slot| table[slot] = 0);
    for (slot, function) in [
        (slot::PLATFORM_INFO, platform_info as Ptr),
        (slot::DEVICE_IDS, device_ids as Ptr),
        (slot::DEVICE_INFO, device_info as Ptr),
        (slot::CREATE_CONTEXT, create_context as Ptr),
        (slot::RELEASE_CONTEXT, release_context as Ptr),
        (slot::CREATE_QUEUE, create_queue as Ptr),
        (slot::CREATE_PROGRAM, create_program as Ptr),
        (slot::LOAD_PROGRAM, load_program as Ptr),
        (slot::BUILD, build as Ptr),
        (slot::BUILD_INFO, info_on_device::<{ slot::BUILD_INFO }> as Ptr),
        (slot::CREATE_KERNEL, create_kernel as Ptr),
        (slot::WORKGROUP_INFO, info_on_device::<{ slot::WORKGROUP_INFO }> as Ptr),
        (slot::FLUSH, flush as Ptr),
        (slot::READ, read as Ptr),
        (slot::LAUNCH, launch as Ptr),
        (slot::FUNCTION_ADDRESS, clGetExtensionFunctionAddress as Ptr),
        (slot::PLATFORM_FUNCTION_ADDRESS, platform_function_address as Ptr),
    ] {
        table[slot] = function as usize;
    }
    table
});
static PLATFORM: LazyLock<&Table> = LazyLock::new(|| &TABLE);
static DEVICE: LazyLock<&Table> = LazyLock::new(|| &TABLE);

fn handle(object: &'static LazyLock<&Table>) -> Ptr {
    &raw const **object as Ptr
}

unsafe fn put<T>(place: *mut T, value: T) {
    if !place.is_null() {
        unsafe { place.write(value) };
    }
}

/// Makes the loader send us the calls on one of PoCL's objects.
unsafe fn adopt(object: Ptr) -> Ptr {
    unsafe { put(object.cast::<&Table>(), &TABLE) };
    object
}

unsafe fn answer(bytes: &[u8], capacity: usize, into: *mut u8, size: *mut usize) -> i32 {
    unsafe { put(size, bytes.len()) };
    match into.is_null() {
        true => {}
        false if capacity < bytes.len() => return INVALID_VALUE,
        false => unsafe { into.copy_from(bytes.as_ptr(), bytes.len()) },
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> Ptr {
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => platform_ids as Ptr,
        b"clGetPlatformInfo" => platform_info as Ptr,
        _ => null_mut(),
    }
}

unsafe extern "C" fn platform_function_address(_: Ptr, name: *const c_char) -> Ptr {
    unsafe { clGetExtensionFunctionAddress(name) }
}

unsafe extern "C" fn platform_ids(_: u32, ids: *mut Ptr, count: *mut u32) -> i32 {
    let platform = match *LOADED {
        Act::Work => handle(&PLATFORM),
        Act::Fail => return OUT_OF_RESOURCES,
        Act::Lie => std::ptr::dangling_mut(),
    };
    unsafe { (put(ids, platform), put(count, 1)) };
    0
}

unsafe extern "C" fn platform_info(_: Ptr, name: u32, capacity: usize, into: *mut u8, size: *mut usize) -> i32 {
    let text = match name {
        0x900 => c"FULL_PROFILE",
        0x901 => c"OpenCL 1.2 Fake",
        0x902 => c"Fake Platform",
        0x903 => c"Fake Vendor",
        0x904 => c"cl_khr_icd",
        0x920 => c"FAKE",
        _ => return INVALID_VALUE,
    };
    unsafe { answer(text.to_bytes_with_nul(), capacity, into, size) }
}

unsafe extern "C" fn device_ids(_: Ptr, types: u64, _: u32, ids: *mut Ptr, count: *mut u32) -> i32 {
    match reach("listing") {
        Act::Fail => return OUT_OF_RESOURCES,
        Act::Lie => unsafe { (put(ids, std::ptr::dangling_mut()), put(count, u32::MAX)) },
        Act::Work if types & (TYPE_GPU | TYPE_DEFAULT) == 0 => return DEVICE_NOT_FOUND,
        Act::Work => unsafe { (put(ids, handle(&DEVICE)), put(count, 1)) },
    };
    0
}

unsafe extern "C" fn device_info(_: Ptr, name: u32, capacity: usize, into: *mut u8, size: *mut usize) -> i32 {
    let bytes: &[u8] = match (reach("query"), name) {
        (Act::Fail, _) => return OUT_OF_RESOURCES,
        (Act::Lie, _) => &[0xff; 8],
        (_, 0x1000) => &TYPE_GPU.to_ne_bytes(),
        (_, 0x1001) => &0xfa4eu32.to_ne_bytes(),     // vendor id
        (_, 0x1002) => &128u32.to_ne_bytes(),        // compute units
        (_, 0x101f) => &(48u64 << 30).to_ne_bytes(), // memory
        (_, 0x1022) => &1u32.to_ne_bytes(),          // dedicated local memory
        (_, 0x102b) => b"Fake GPU 9000\0",
        (_, 0x102c) => b"Fake Vendor\0",
        (_, 0x102f) => b"OpenCL 1.2 Fake\0",
        (_, 0x1031) => &(handle(&PLATFORM) as usize).to_ne_bytes(),
        (_, 0x1035) => &0u32.to_ne_bytes(), // memory shared with the host
        _ => return unsafe { call!(POCL.table[slot::DEVICE_INFO], (POCL.device, name, capacity, into, size) -> i32) },
    };
    unsafe { answer(bytes, capacity, into, size) }
}

unsafe extern "C" fn create_context(_: Ptr, _: u32, _: Ptr, notify: Ptr, data: Ptr, status: *mut i32) -> Ptr {
    let properties = [0x1084, POCL.platform, 0];
    let (properties, device) = (properties.as_ptr(), &raw const POCL.device);
    unsafe {
        match reach("context") {
            Act::Fail => put(status, OUT_OF_RESOURCES),
            Act::Lie => put(status, 0),
            Act::Work => {
                let create = POCL.table[slot::CREATE_CONTEXT];
                return adopt(call!(create, (properties, 1u32, device, notify, data, status) -> Ptr));
            }
        }
    }
    null_mut()
}

unsafe extern "C" fn create_queue(context: Ptr, _: Ptr, properties: u64, status: *mut i32) -> Ptr {
    unsafe { adopt(call!(POCL.table[slot::CREATE_QUEUE], (context, POCL.device, properties, status) -> Ptr)) }
}

unsafe extern "C" fn create_program(context: Ptr, count: u32, texts: Ptr, lengths: Ptr, status: *mut i32) -> Ptr {
    if reach("source") == Act::Fail {
        return null_mut();
    }
    unsafe { adopt(call!(POCL.table[slot::CREATE_PROGRAM], (context, count, texts, lengths, status) -> Ptr)) }
}

unsafe extern "C" fn load_program(context: Ptr, _: u32, _: Ptr, sizes: Ptr, data: Ptr, each: Ptr, status: Ptr) -> Ptr {
    if reach("binary") == Act::Fail {
        return null_mut();
    }
    let (load, device) = (POCL.table[slot::LOAD_PROGRAM], &raw const POCL.device);
    unsafe { adopt(call!(load, (context, 1u32, device, sizes, data, each, status) -> Ptr)) }
}

unsafe extern "C" fn create_kernel(program: Ptr, name: Ptr, status: *mut i32) -> Ptr {
    unsafe { adopt(call!(POCL.table[slot::CREATE_KERNEL], (program, name, status) -> Ptr)) }
}

#[rustfmt::skip]
unsafe extern "C" fn info_on_device<const SLOT: usize>(
    object: Ptr, _: Ptr, name: u32, capacity: usize, into: Ptr, size: Ptr,
) -> i32 {
    unsafe { call!(POCL.table[SLOT], (object, POCL.device, name, capacity, into, size) -> i32) }
}

/// The status of a call whose lie is to claim success and do nothing.
fn perform(act: Act, work: impl FnOnce() -> i32) -> i32 {
    match act {
        Act::Work => work(),
        Act::Fail => OUT_OF_RESOURCES,
        Act::Lie => 0,
    }
}

unsafe extern "C" fn build(program: Ptr, _: u32, _: Ptr, options: Ptr, notify: Ptr, data: Ptr) -> i32 {
    perform(reach("build"), || unsafe {
        call!(POCL.table[slot::BUILD], (program, 1u32, &raw const POCL.device, options, notify, data) -> i32)
    })
}

#[rustfmt::skip]
unsafe extern "C" fn launch(
    queue: Ptr, kernel: Ptr, axes: u32, offset: Ptr, global: Ptr, local: Ptr, waits: u32, list: Ptr, event: Ptr,
) -> i32 {
    let mut name = [0u8; 256];
    let (info, into) = (POCL.table[slot::KERNEL_INFO], name.as_mut_ptr());
    unsafe { call!(info, (kernel, KERNEL_FUNCTION_NAME, name.len(), into, null_mut::<usize>()) -> i32) };
    let name = CStr::from_bytes_until_nul(&name).unwrap().to_string_lossy();
    // The translator decorates names.
    let named = SCRIPT.split_whitespace().find(|word| word.strip_prefix("kernel:").is_some_and(|own| name.contains(own)));
    perform(reach(named.unwrap_or("launch")), || unsafe {
        call!(POCL.table[slot::LAUNCH], (queue, kernel, axes, offset, global, local, waits, list, event) -> i32)
    })
}

unsafe extern "C" fn flush(queue: Ptr) -> i32 {
    perform(reach("flush"), || unsafe { call!(POCL.table[slot::FLUSH], (queue) -> i32) })
}

#[rustfmt::skip]
unsafe extern "C" fn read(
    queue: Ptr, buffer: Ptr, blocks: u32, offset: usize, bytes: usize, into: *mut u8, waits: u32, list: Ptr, event: Ptr,
) -> i32 {
    let act = reach("read");
    if act == Act::Fail {
        return OUT_OF_RESOURCES;
    }
    let read = POCL.table[slot::READ];
    let status = unsafe { call!(read, (queue, buffer, blocks, offset, bytes, into, waits, list, event) -> i32) };
    if let (Act::Lie, Some(last)) = (act, unsafe { slice::from_raw_parts_mut(into, bytes) }.last_mut()) {
        *last ^= 0x10;
    }
    status
}

unsafe extern "C" fn release_context(context: Ptr) -> i32 {
    perform(reach("release"), || unsafe { call!(POCL.table[slot::RELEASE_CONTEXT], (context) -> i32) })
}
