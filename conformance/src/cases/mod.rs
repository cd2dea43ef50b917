//! The tests of an opened device.

mod algorithms;
mod buffers;
mod doubles;
mod drivers;
mod extremes;
mod floats;
mod gaps;
mod halves;
mod hand_written;
mod integers;
mod language;
mod launches;
mod layout;
mod matrices;
mod model;
mod pipelines;
mod slices;
mod subgroups;
mod table;
mod wide;
mod workgroups;

pub(crate) use drivers::long_loops;
pub(crate) use pipelines::{new_uniforms_are_checked, profiles};
pub(crate) use slices::stray_indices;

use crate::Outcome;
use devpick::{Context, Platform};

/// A name, and a function that tests an opened device.
pub type Test<P> = (&'static str, fn(&Context<P>) -> Outcome);

macro_rules! tests {
    ($($module:ident: $($test:ident)*;)*) => {
        vec![$($((concat!(stringify!($module), "::", stringify!($test)), $module::$test as _),)*)*]
    };
}

/// The tests that run no kernel.
pub fn buffer_tests<P: Platform>() -> Vec<Test<P>> {
    tests! { buffers: round_trips zeros ranges copies large_copies empty bad_ranges threads; }
}

/// Every test.
pub fn all_tests<P: Platform>() -> Vec<Test<P>> {
    let kernel_tests = tests! {
        launches: builtin_ids many_workgroups ordering uniforms overrides timing threads bad_arguments;
        layout: structs uniform_vectors runtime_arrays short_tails matrices stray_indices overstated_counts;
        slices: any_offset parts_of_one_buffer misaligned_vectors halves empty_inputs fills_and_copies casts;
        pipelines: downloads long_downloads host_buffers jobs;
        pipelines: sequences sequences_keep_their_buffers large_uniforms_in_sequences;
        model: threads;
        integers: unsigned signed bits;
        floats: arithmetic transcendental geometry geometry_of_doubles conversions packing doubles;
        extremes: singles doubles halves hyperbolic;
        gaps: constants lets lanes copies long_tables nested_tables table_variables;
        drivers: optional_barriers divergence_in_a_loop;
        subgroups: whole partial;
        hand_written: alone lengths tuned build_log read_parameters local_memory;
        doubles: accuracy special_values other_forms own_names;
        matrices: products square;
        language: control_flow deep_nesting values names endings pointers imports immediates debugging;
        halves: arithmetic layout;
        wide: integers atomics float_atomics;
        algorithms: bitonic_sort radix_sort prefix_scan fft n_body stencil histogram;
        workgroups: zeroed_memory barriers early_return partial_workgroups uniform_load atomics;
    };
    [buffer_tests(), kernel_tests].concat()
}
