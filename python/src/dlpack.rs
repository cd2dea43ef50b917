//! DLPack, by which libraries lend each other their arrays.
//!
//! A capsule holds a tensor's description and a function that ends the loan. The borrower renames the capsule and calls
//! that function in the end; a capsule that nobody took calls it itself. Version 1 put a header before the same tensor.

use crate::device::{Erased, typed};
use crate::error::Result;
use crate::held::Held;
use crate::memory::{Memory, Storage};
use crate::session::{Blocks, Session};
use devpick::{Backend, Buffer, RawBuffer};
use pyo3::{exceptions::PyBufferError, ffi, prelude::*, types::PyCapsule};
use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

const CPU: i32 = 1;
const CUDA: i32 = 2;
const COMPLEX: u8 = 5;
const READ_ONLY: u64 = 1;
const IS_COPY: u64 = 2;
const LEGACY: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";

#[repr(C)]
#[derive(Clone, Copy)]
struct Description {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null means C's order.
    strides: *const i64,
    byte_offset: u64,
}

type Deleter = Option<unsafe extern "C" fn(*mut c_void)>;

#[repr(C)]
struct Legacy {
    tensor: Description,
    manager: *mut c_void,
    deleter: Deleter,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: Deleter,
    flags: u64,
    tensor: Description,
}

pub fn place_of(session: &Session) -> Option<(i32, i32)> {
    let device = session.real().filter(|_| !session.device.is_in_worker())?.device();
    match device.backend {
        Backend::Native => Some((CPU, 0)),
        Backend::Cuda => Some((CUDA, device.position.device as i32)),
        _ => None,
    }
}

/// Ends a loan when it is dropped.
pub struct Lender(*mut c_void, Deleter);

// SAFETY: DLPack lets any thread end a loan, and that is all that is done with it.
unsafe impl Send for Lender {}
// SAFETY: a shared one offers nothing.
unsafe impl Sync for Lender {}

impl Drop for Lender {
    fn drop(&mut self) {
        // SAFETY: the loan is ours to end, once.
        self.1.inspect(|delete| unsafe { delete(self.0) });
    }
}

/// Another library's array.
#[pyclass(frozen, module = "devpick._native")]
pub struct Tensor {
    #[pyo3(get)]
    shape: Vec<usize>,
    /// DLPack's code and bits.
    #[pyo3(get)]
    dtype: (u8, u8),
    place: (i32, i32),
    /// Its start and size, if its elements are aligned, and lie side by side in C's order.
    block: Option<(u64, usize)>,
    is_read_only: bool,
    lender: Arc<Lender>,
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(capsule: &Bound<PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule of either name points to that struct, which stays until its deleter is called.
        let (tensor, flags, lender) = unsafe {
            let (object, is_versioned) = (capsule.as_ptr(), capsule.is_valid_checked(Some(VERSIONED)));
            let pointer = capsule.pointer_checked(Some(if is_versioned { VERSIONED } else { LEGACY }))?.as_ptr();
            if is_versioned {
                let managed = &*pointer.cast::<Versioned>();
                if managed.version[0] != 1 {
                    return Err(PyBufferError::new_err(format!("DLPack {} is not known", managed.version[0])));
                }
                ffi::PyCapsule_SetName(object, c"used_dltensor_versioned".as_ptr());
                (managed.tensor, managed.flags, Lender(pointer, managed.deleter))
            } else {
                let managed = &*pointer.cast::<Legacy>();
                ffi::PyCapsule_SetName(object, c"used_dltensor".as_ptr());
                (managed.tensor, 0, Lender(pointer, managed.deleter))
            }
        };
        let list = |numbers: *const i64| match tensor.dimensions {
            // SAFETY: each list that is there has a number for each dimension.
            count @ 1.. if !numbers.is_null() => unsafe { std::slice::from_raw_parts(numbers, count as usize) },
            _ => &[],
        };
        let (shape, strides) = (list(tensor.shape), list(tensor.strides));
        let (element, start) = (usize::from(tensor.bits / 8), tensor.data as u64 + tensor.byte_offset);
        let step =
            |axis: usize| shape[axis + 1..].iter().try_fold(1i64, |product, &length| product.checked_mul(length));
        let is_in_order = (0..strides.len()).all(|axis| shape[axis] == 1 || Some(strides[axis]) == step(axis));
        let alignment = if tensor.code == COMPLEX { element / 2 } else { element };
        let shape = Vec::from_iter(shape.iter().map(|&length| length as usize));
        let bytes = shape.iter().try_fold(element, |product, &length| product.checked_mul(length));
        let is_block = tensor.lanes == 1 && is_in_order && start.is_multiple_of(alignment as u64);
        Ok(Self {
            shape,
            dtype: (tensor.code, tensor.bits),
            place: tensor.device.into(),
            block: bytes.filter(|&bytes| is_block || bytes == 0).map(|bytes| (start, bytes)),
            is_read_only: flags & READ_ONLY != 0,
            lender: Arc::new(lender),
        })
    }
}

impl Tensor {
    /// `None` if the device cannot work on it where it lies.
    pub fn lend_to(&self, session: &Session) -> Option<Storage> {
        let ((start, bytes), context) =
            (self.block.filter(|_| place_of(session) == Some(self.place))?, session.real()?);
        // SAFETY: the storage keeps the loan, and the session orders its work with the lender's. The numbers are
        // aligned, and Python gives them only to parameters of their own type.
        let buffer = unsafe {
            match self.place.0 {
                _ if bytes == 0 => context.zeros(0).ok(),
                CPU => context.borrow_host(NonNull::slice_from_raw_parts(NonNull::new(start as *mut u8)?, bytes)),
                _ => context.borrow_cuda::<u8>(start, bytes),
            }
        };
        let (addresses, lender) = ((start..start + bytes as u64).into(), Some(self.lender.clone()));
        Some(Storage { addresses, is_read_only: self.is_read_only, lender, ..Storage::of(Box::new(buffer?)) })
    }
}

/// A loan of ours. The borrower knows only the first field.
#[repr(C)]
struct Loan<M> {
    managed: M,
    _lists: Vec<i64>,
    _storage: (Arc<Held<Storage>>, Arc<()>),
}

pub fn export<'py>(
    py: Python<'py>,
    memory: &Memory,
    shape: Vec<i64>,
    (code, bits): (u8, u8),
    is_versioned: bool,
    is_copy: bool,
) -> Result<Bound<'py, PyCapsule>> {
    let refuse = |reason| Err(PyBufferError::new_err(reason).into());
    let Some(place) = place_of(&memory.session) else { return refuse("this device's memory cannot be shared") };
    if memory.storage.is_read_only && !is_versioned {
        return refuse("a read-only buffer needs DLPack 1");
    }
    let addresses = memory.perform(py, Blocks::BehindQueuedWork, |_, buffer| Ok(addresses_of(buffer)))?;
    // The borrower may then use any stream.
    memory.session.finish(py)?;
    let data = memory.storage.addresses.get_or_init(|| addresses).start as *mut c_void;
    let strides = (0..shape.len()).map(|axis| shape[axis + 1..].iter().product());
    let lists: Vec<_> = shape.iter().copied().chain(strides).collect();
    let (dimensions, shape, strides) = (shape.len() as i32, lists.as_ptr(), lists[shape.len()..].as_ptr());
    let tensor =
        Description { data, device: place.into(), dimensions, code, bits, lanes: 1, shape, strides, byte_offset: 0 };
    let flags = u64::from(memory.storage.is_read_only) * READ_ONLY + u64::from(is_copy) * IS_COPY;
    let (manager, storage) = (null_mut(), (memory.storage.clone(), memory.storage.loans.clone()));
    Ok(if is_versioned {
        let managed = Versioned { version: [1, 0], manager, deleter: Some(end_loan::<Versioned>), flags, tensor };
        capsule(py, Loan { managed, _lists: lists, _storage: storage }, VERSIONED)
    } else {
        let managed = Legacy { tensor, manager, deleter: Some(end_loan::<Legacy>) };
        capsule(py, Loan { managed, _lists: lists, _storage: storage }, LEGACY)
    }?)
}

fn addresses_of(buffer: &Erased) -> std::ops::Range<u64> {
    let buffer = typed::<Buffer<u8>>(buffer);
    let start = match buffer.raw() {
        RawBuffer::Cuda(pointer) => pointer,
        _ => buffer.host_pointer().map_or(0, |pointer| pointer.as_ptr() as u64),
    };
    start..start + buffer.len() as u64
}

fn capsule<'py, M>(py: Python<'py>, loan: Loan<M>, name: &'static CStr) -> PyResult<Bound<'py, PyCapsule>> {
    let loan = Box::into_raw(Box::new(loan)).cast();
    // SAFETY: the name lives for ever, the destructor is for this type of loan, and the result is a new capsule or null.
    unsafe {
        let capsule = ffi::PyCapsule_New(loan, name.as_ptr(), Some(end_unless_taken::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).map(|capsule| capsule.cast_into_unchecked())
    }
}

unsafe extern "C" fn end_loan<M>(loan: *mut c_void) {
    // SAFETY: it is the pointer that `capsule` made, and is given back once.
    drop(unsafe { Box::from_raw(loan.cast::<Loan<M>>()) });
}

unsafe extern "C" fn end_unless_taken<M>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes the capsule, whose loan is still its own if it has kept its name.
    unsafe {
        let name = ffi::PyCapsule_GetName(capsule);
        if !name.is_null() && [LEGACY, VERSIONED].contains(&CStr::from_ptr(name)) {
            end_loan::<M>(ffi::PyCapsule_GetPointer(capsule, name));
        }
    }
}
