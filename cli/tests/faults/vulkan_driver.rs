//! A fake Vulkan driver: lavapipe under another name, so that kernels really run. The tests compile this file alone.
//!
//! `NAME.so` is a discrete GPU, as `NAME.script` describes it: `MODEL|VENDOR ID|MAJOR CONFORMANCE VERSION|BYTE OF UUID`.
//!
//! Every `unsafe` block rests on the loader keeping to the Vulkan specification.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{LazyLock, OnceLock};
use std::{fs, mem, path::Path, ptr::null};

type Ptr = *mut c_void;
type Lookup = unsafe extern "C" fn(Ptr, *const c_char) -> Ptr;
type Query = unsafe extern "C" fn(Ptr, *mut u8);

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> Ptr;
    fn dlsym(library: Ptr, name: *const c_char) -> Ptr;
    fn dladdr(address: Ptr, info: *mut [*const c_char; 4]) -> i32;
}

const RTLD_NOW: i32 = 2;
const DISCRETE_GPU: u32 = 2;
/// The bytes of a struct's type and of the link to the next.
const HEADER: usize = 16;
/// The types of the structs that begin with the device's UUID, and of those that describe the driver.
const WITH_UUID: [u32; 2] = [50, 1_000_071_004];
const WITH_DRIVER: [u32; 2] = [52, 1_000_196_000];

struct Card {
    name: CString,
    vendor: u32,
    conformance: u8,
    uuid: u8,
}

static CARD: LazyLock<Card> = LazyLock::new(|| unsafe {
    let mut info = [null(); 4];
    dladdr(lavapipe as Ptr, &mut info);
    let script =
        fs::read_to_string(Path::new(CStr::from_ptr(info[0]).to_str().unwrap()).with_extension("script")).unwrap();
    let [name, vendor, conformance, uuid] = script.split('|').collect::<Vec<_>>()[..] else { panic!() };
    let vendor = u32::from_str_radix(vendor, 16).unwrap();
    Card {
        name: CString::new(name).unwrap(),
        vendor,
        conformance: conformance.parse().unwrap(),
        uuid: uuid.parse().unwrap(),
    }
});
static PROPERTIES: OnceLock<Query> = OnceLock::new();
static PROPERTIES_2: OnceLock<Query> = OnceLock::new();

unsafe fn lavapipe(function: &CStr) -> Ptr {
    unsafe { dlsym(dlopen(CString::new(env!("LAVAPIPE_LIBRARY")).unwrap().as_ptr(), RTLD_NOW), function.as_ptr()) }
}

unsafe fn put(place: *mut u8, offset: usize, bytes: &[u8]) {
    unsafe { place.add(offset).copy_from(bytes.as_ptr(), bytes.len()) };
}

unsafe fn rename(properties: *mut u8) {
    unsafe {
        put(properties, 8, [CARD.vendor, 0, DISCRETE_GPU].map(u32::to_ne_bytes).as_flattened());
        put(properties, 20, CARD.name.as_bytes_with_nul());
    }
}

unsafe extern "C" fn properties(device: Ptr, answer: *mut u8) {
    unsafe {
        PROPERTIES.get().unwrap()(device, answer);
        rename(answer);
    }
}

unsafe extern "C" fn properties_2(device: Ptr, mut link: *mut u8) {
    unsafe {
        PROPERTIES_2.get().unwrap()(device, link);
        rename(link.add(HEADER));
        while !link.is_null() {
            let kind = link.cast::<u32>().read();
            if WITH_UUID.contains(&kind) {
                put(link, HEADER, &[CARD.uuid; 16]);
            } else if WITH_DRIVER.contains(&kind) {
                put(link, HEADER + 4, b"fake\0");
                put(link, HEADER + 516, &[CARD.conformance, 0, 0, 0]);
            }
            link = link.add(8).cast::<*mut u8>().read();
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdGetInstanceProcAddr(instance: Ptr, name: *const c_char) -> Ptr {
    unsafe {
        let real = mem::transmute::<Ptr, Lookup>(lavapipe(c"vk_icdGetInstanceProcAddr"))(instance, name);
        let (slot, own) = match CStr::from_ptr(name).to_bytes().strip_prefix(b"vkGetPhysicalDeviceProperties") {
            Some(b"") if !real.is_null() => (&PROPERTIES, properties as Ptr),
            Some(b"2" | b"2KHR") if !real.is_null() => (&PROPERTIES_2, properties_2 as Ptr),
            _ => return real,
        };
        slot.get_or_init(|| mem::transmute::<Ptr, Query>(real));
        own
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> i32 {
    unsafe {
        // Later ones ask for more functions by name.
        *version = 5.min(*version);
        let real = lavapipe(c"vk_icdNegotiateLoaderICDInterfaceVersion");
        mem::transmute::<Ptr, unsafe extern "C" fn(*mut u32) -> i32>(real)(version)
    }
}
