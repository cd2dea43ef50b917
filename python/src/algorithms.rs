//! A slice's algorithms, with NumPy's meaning where that differs: sums of 32-bit integers are 64 bits wide, and a sort
//! is of each row.

use crate::device::Erased;
use devpick::{Buffer, Kernel, Number, Platform, Reduction, Result, Scalar, Slice, bytemuck::bytes_of};
use devpick_core::fail;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub enum Algorithm {
    Reduce(Reducer),
    CumulativeSum,
    Sort { row_length: usize },
}

#[derive(Clone, Copy)]
pub enum Reducer {
    Sum,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

pub enum Outcome {
    /// The bytes of one number.
    Number(Vec<u8>),
    Buffer(Erased),
    InPlace,
}

const WIDEN: &str = "
    alias narrow = i32;
    alias wide = i64;
    @group(0) @binding(0) var<storage> source: array<narrow>;
    @group(0) @binding(1) var<storage, read_write> widened: array<wide>;
    @compute @workgroup_size(64)
    fn widen(@builtin(global_invocation_id) id: vec3u) {
        if id.x < arrayLength(&source) { widened[id.x] = wide(source[id.x]); }
    }";

static WIDEN_I32: LazyLock<Result<Kernel>> = LazyLock::new(|| Kernel::wgsl(WIDEN));
static WIDEN_U32: LazyLock<Result<Kernel>> =
    LazyLock::new(|| Kernel::builder(WIDEN).alias("narrow", Scalar::U32).alias("wide", Scalar::U64).build());

pub fn apply<P: Platform>(algorithm: Algorithm, scalar: Scalar, bytes: &mut Slice<u8, P>) -> Result<Outcome> {
    use Algorithm::{CumulativeSum, Reduce};
    match (algorithm, scalar) {
        (Reduce(Reducer::Sum), Scalar::I32) => {
            number(bytes.cast::<i32>()?.reduce(&Reduction::new("i64(x)", "a + b", 0i64))?)
        }
        (Reduce(Reducer::Sum), Scalar::U32) => {
            number(bytes.cast::<u32>()?.reduce(&Reduction::new("u64(x)", "a + b", 0u64))?)
        }
        (CumulativeSum, Scalar::I32) => scanned(widened::<i64, P>(&WIDEN_I32, bytes)?),
        (CumulativeSum, Scalar::U32) => scanned(widened::<u64, P>(&WIDEN_U32, bytes)?),
        (_, Scalar::F32) => apply_to(algorithm, &mut *bytes.cast_mut::<f32>()?),
        (_, Scalar::F64) => apply_to(algorithm, &mut *bytes.cast_mut::<f64>()?),
        (_, Scalar::I32) => apply_to(algorithm, &mut *bytes.cast_mut::<i32>()?),
        (_, Scalar::U32) => apply_to(algorithm, &mut *bytes.cast_mut::<u32>()?),
        (_, Scalar::I64) => apply_to(algorithm, &mut *bytes.cast_mut::<i64>()?),
        (_, Scalar::U64) => apply_to(algorithm, &mut *bytes.cast_mut::<u64>()?),
        _ => fail!(Argument, "{scalar} cannot be summed, compared or sorted on the device"),
    }
}

fn apply_to<T: Number, P: Platform>(algorithm: Algorithm, values: &mut Slice<T, P>) -> Result<Outcome> {
    match algorithm {
        Algorithm::Reduce(Reducer::Sum) => number(values.sum()?),
        Algorithm::Reduce(Reducer::Min) => number(values.min()?),
        Algorithm::Reduce(Reducer::Max) => number(values.max()?),
        Algorithm::Reduce(Reducer::ArgMin) => number(values.argmin()? as i64),
        Algorithm::Reduce(Reducer::ArgMax) => number(values.argmax()? as i64),
        Algorithm::CumulativeSum => scanned(values.to_buffer()?),
        Algorithm::Sort { row_length } => sort_rows(values, row_length).map(|()| Outcome::InPlace),
    }
}

fn number(value: impl Number) -> Result<Outcome> {
    Ok(Outcome::Number(bytes_of(&value).into()))
}

fn scanned<T: Number, P: Platform>(mut values: Buffer<T, P>) -> Result<Outcome> {
    values.inclusive_scan()?;
    Ok(Outcome::Buffer(Box::new(values.into_cast::<u8>()?)))
}

fn widened<W: Number, P: Platform>(kernel: &Result<Kernel>, words: &Slice<u8, P>) -> Result<Buffer<W, P>> {
    let mut wide = words.context().scratch(words.len() / size_of::<u32>())?;
    let program = words.context().compile_cached(kernel.as_ref().map_err(Clone::clone)?)?;
    program.launch(wide.len(), (words, &mut wide)).map(|()| wide)
}

/// Sorts everything, and then by row: that sort is stable, so each row stays in order.
fn sort_rows<T: Number, P: Platform>(values: &mut Slice<T, P>, row_length: usize) -> Result<()> {
    if row_length >= values.len() {
        return values.sort();
    }
    let row_of = |index| (index / row_length.max(1)) as u32;
    let mut rows = values.context().upload(&Vec::from_iter((0..values.len()).map(row_of)))?;
    values.sort_with_values(&mut rows)?;
    rows.sort_with_values(values)
}
