//! What the methods have in common: they can be recorded, and they say what is wrong with a call.

use devpick::{Context, Error, Platform, Reduction};
use devpick_conformance::{Outcome, Stop, ensure, same};

pub fn recorded<P: Platform>(context: &Context<P>) -> Outcome {
    const LEN: usize = 20_000;
    let (mut keys, mut sums, mut kept) =
        (context.zeros::<u32>(LEN)?, context.zeros(LEN)?, context.zeros::<[u32; 3]>(4)?);
    let (mut results, mut counts, items) = (context.zeros(4)?, context.zeros(10)?, context.zeros(LEN)?);
    let mut sequence = context.record(|| {
        keys.fill_uniform(5, 0..1000)?;
        keys.argmax_into(&mut results.slice_mut(0..1)?)?;
        keys.histogram_into(0..1000, &mut counts)?;
        items.compact_into(&keys, &mut kept, &mut results.slice_mut(1..2)?)?;
        // Each of these finds the scratch memory of the one before.
        keys.sum_into(&mut results.slice_mut(2..3)?)?;
        keys.sort()?;
        keys.inclusive_scan_into(&mut sums)?;
        sums.sort()?;
        sums.max_into(&mut results.slice_mut(3..4)?)
    })?;
    same("results before a run", &results.to_vec()?, &[0; 4])?;
    for stream in [0u32, 1, 0] {
        sequence.set("random_stream", stream)?;
        sequence.run()?;
        let block = |index: usize| crate::library::philox([5, 0], [index as u32 / 2, stream, 0, 0]);
        let draw = |at| ((devpick::bytemuck::cast::<_, [u64; 2]>(block(at))[at % 2] as u128 * 1000) >> 64) as u32;
        let mut expected = Vec::from_iter((0..LEN).map(draw));
        let (top, sum) = (expected.iter().position(|&key| key == 999), expected.iter().sum());
        let count = |is_counted: &dyn Fn(u32) -> bool| expected.iter().filter(|&&key| is_counted(key)).count() as u32;
        same("results", &results.to_vec()?, &[top.unwrap_or(LEN) as u32, count(&|key| key > 0), sum, sum])?;
        same("counts", &counts.to_vec()?, &Vec::from_iter((0..10).map(|bin| count(&|key| key / 100 == bin))))?;
        expected.sort_unstable();
        same("keys", &keys.to_vec()?, &expected)?;
    }
    Ok(())
}

/// As many elements as a kernel may be given, or as leave room for the rest. The device checks most of it itself.
pub fn longest<P: Platform>(context: &Context<P>) -> Outcome {
    let device = context.device();
    let bytes =
        [device.limits.binding_bytes, device.limits.buffer_bytes, device.global_memory_bytes.map(|all| all / 6)];
    let len = bytes.into_iter().flatten().fold(u32::MAX.into(), |len: u64, bytes| len.min(bytes / 4)) as usize;
    if len > 1 << 20 && device.platform == "Mock" {
        return Err(Stop::Skip("the mock would take hours, so `added` has one with a lower limit".into()));
    }
    if len > 1 << 20 && std::env::var_os("DEVPICK_TEST_LONGEST").is_none() {
        return Err(Stop::Skip("it takes most of the device's memory, so DEVPICK_TEST_LONGEST must ask for it".into()));
    }
    let (mut values, last) = (context.zeros::<u32>(len)?, len as u32 - 1);
    let misplaced = Reduction::new("u32(x != i)", "a + b", 0u32);
    values.fill(1)?;
    same("a sum", &[values.sum()?], &[len as u32])?;
    values.exclusive_scan()?;
    same("a scan", &[values.reduce(&misplaced)?, values.max()?, values.argmax()? as u32], &[0, last, last])?;
    let kept = values.compact(&values)?;
    same(
        "what is kept",
        &[kept.len() as u32, kept.reduce(&misplaced)?, kept.min()?, kept.max()?],
        &[last, last, 1, last],
    )?;
    drop(kept);

    values.fill_uniform(1, ..)?;
    let (squares, counts) = (values.dot(&values)?, values.histogram(.., 4)?);
    let is_even = counts.iter().all(|&count| (f64::from(count) - len as f64 / 4.0).abs() < 3.0 * (len as f64).sqrt());
    ensure(is_even && counts.iter().sum::<u32>() == len as u32, format_args!("the quarters of {len} are {counts:?}"))?;
    values.sort()?;
    let descents =
        values.slice(..len - 1)?.zip_reduce(&values.slice(1..)?, &Reduction::new("u32(x > y)", "a + b", 0u32))?;
    same("descents, and the sum of squares", &[descents, values.dot(&values)?], &[0, squares])
}

pub fn mistakes<P: Platform>(context: &Context<P>) -> Outcome {
    let (mut three, mut two) = (context.zeros::<f32>(3)?, context.zeros::<f32>(2)?);
    let mut flags = context.zeros::<u32>(2)?;
    let wide = "alias Element = f32; alias Value = vec2f;
        fn map(x: Element, i: u32) -> Value { return Value(x); } fn combine(a: Value, b: Value) -> Value { return a; }";
    let outcomes: [(Option<Error>, &str); 17] = [
        (three.slice(..0)?.max().err(), "an empty slice has no maximum"),
        (three.dot(&two).err(), "the length of the other slice is 2, and must be 3"),
        (three.sum_into(&mut two).err(), "the length of the result is 2, and must be 1"),
        (three.inclusive_scan_into(&mut two).err(), "the length of the sums is 2"),
        (three.sort_with_values(&mut two).err(), "the length of the values is 2"),
        (three.compact(&flags).err(), "the length of the flags is 2"),
        (three.histogram(0.0..1.0, 0).err(), "and 0 were asked for"),
        (three.histogram(0.0.., 4).err(), "the range 0.0.. has no finite width"),
        (three.fill_uniform(0, 1.0..1.0).err(), "the range 1.0..1.0 is empty"),
        (three.fill_uniform(0, f32::MIN..f32::MAX).err(), "has no finite width"),
        (flags.fill_uniform(0, ..0).err(), "the range ..0 is empty"),
        (three.fill_normal(0, 0.0, -1.0).err(), "the standard deviation -1"),
        (three.reduce(&Reduction::new("x * y", "a + b", 0.0f32)).err(), "x * y"),
        (three.reduce(&Reduction::wgsl(wide, 0.0f32)).err(), "result has 8 bytes in WGSL, and 4 in Rust"),
        (flags.reduce(&Reduction::wgsl(wide, [0.0f32; 2])).err(), "was given u32"),
        (two.zip_reduce(&two, &Reduction::wgsl(wide, [0.0f32; 2])).err(), "map(x: Element, y: Element, i: u32)"),
        (context.record(|| three.sum().map(drop)).err(), "cannot be recorded"),
    ];
    outcomes.into_iter().try_for_each(|(error, mention)| {
        let is_right = error.as_ref().is_some_and(|error| error.to_string().contains(mention));
        ensure(is_right, format_args!("expected an error with {mention:?} in it, found {error:?}"))
    })
}
