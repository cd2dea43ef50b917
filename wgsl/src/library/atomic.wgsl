
// WGSL has no atomic<f64>, so the cell holds the bits of one.
fn atomic_add_f64(cell: ptr<storage, atomic<u64>, read_write>, value: f64) -> f64 {
    var seen = atomicLoad(cell);
    loop {
        let attempt = atomicCompareExchangeWeak(cell, seen, bitcast<u64>(bitcast<f64>(seen) + value));
        if attempt.exchanged { break; }
        seen = attempt.old_value;
    }
    return bitcast<f64>(seen);
}
