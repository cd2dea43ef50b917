//! The modules that any kernel can import, as `devpick::math` and the like.
//!
//! WGSL has no generics, and a user should not have to name a function's type. So `Number` in a module's text stands for
//! each of several types, and the module is linked once for each. A path leads to the one for `f32`, and
//! [inference](crate::inference) points a call with other arguments to another. Only what is used reaches naga.

use devpick_core::kernel::Scalar;

pub const PACKAGE: &str = "devpick";

pub struct Module {
    pub path: &'static str,
    /// What a user's module may name. All else is free to change.
    pub exports: &'static [&'static str],
    text: &'static str,
    /// The types that it serves, each with the text that only it has.
    types: &'static [(Scalar, &'static [&'static str])],
}

const FLOAT_ORDER: &[&str] = &["fn is_nan(x: Number) -> bool { return isNan(x); }"];
const INTEGER_ORDER: &[&str] = &["fn is_nan(x: Number) -> bool { return false; }"];

const MODULES: [Module; 4] = [
    Module {
        path: "devpick::math",
        exports: &[
            "erf",
            "erfc",
            "lgamma",
            "tgamma",
            "log1p",
            "expm1",
            "hypot",
            "j0",
            "j1",
            "minimum",
            "maximum",
            "complex_mul",
            "complex_div",
            "complex_conj",
            "complex_abs",
            "complex_arg",
            "complex_polar",
            "complex_sqrt",
            "complex_exp",
            "complex_log",
            "complex_pow",
            "atomic_add_f64",
        ],
        text: concat!(include_str!("elementary.wgsl"), include_str!("special.wgsl"), include_str!("complex.wgsl")),
        types: &[
            (Scalar::F32, &[include_str!("f32.wgsl"), include_str!("f32_fits.wgsl"), include_str!("atomic.wgsl")]),
            (Scalar::F64, &[include_str!("f64.wgsl"), include_str!("f64_fits.wgsl")]),
        ],
    },
    Module {
        path: "devpick::random",
        exports: &["philox", "uniform", "normal", "uniform_f64", "normal_f64"],
        text: include_str!("random.wgsl"),
        types: &[],
    },
    Module {
        path: "devpick::workgroup",
        exports: &["sum", "min", "max", "inclusive_scan", "exclusive_scan", "exclusive_scan_from"],
        text: include_str!("workgroup.wgsl"),
        types: &[
            (Scalar::F32, FLOAT_ORDER),
            (Scalar::F64, FLOAT_ORDER),
            (Scalar::U32, INTEGER_ORDER),
            (Scalar::I32, INTEGER_ORDER),
            (Scalar::U64, INTEGER_ORDER),
            (Scalar::I64, INTEGER_ORDER),
        ],
    },
    // `Entry::with_overrides` sets it, once the entry point and so its workgroup size are known.
    Module { path: "devpick::entry", exports: &[], text: "override devpick_invocations: u32 = 1u;", types: &[] },
];

/// Whether a path starts in this package.
pub fn has(path: &str) -> bool {
    path.split("::").next() == Some(PACKAGE)
}

pub fn module(path: &str) -> Option<&'static Module> {
    MODULES.iter().find(|module| module.path == path)
}

/// The modules that a user may import, as a list.
pub fn paths() -> String {
    let public = MODULES.iter().filter(|module| !module.exports.is_empty());
    Vec::from_iter(public.map(|module| module.path)).join(", ")
}

impl Module {
    /// The types that it serves beside `f32`.
    pub fn other_types(&self) -> impl Iterator<Item = Scalar> + use<> {
        self.types.iter().map(|&(scalar, _)| scalar).filter(|&scalar| scalar != Scalar::F32)
    }

    pub fn text(&self, scalar: Scalar) -> String {
        let own = self.types.iter().find(|(it, _)| *it == scalar).map_or(String::new(), |(_, parts)| parts.concat());
        [self.text, &own].concat().replace("Number", scalar.as_str())
    }
}
