//! The functions that WGSL or naga lacks and a kernel is given, such as `assert`, `isNan` and `sin_f64`.
//!
//! They are a module that is linked like any other, and its WGSL is what wgpu runs. Lowering puts its own in the place
//! of those that are [`Provided`].

use naga::MathFunction as F;
use std::{collections::HashMap, sync::LazyLock};

/// The built-in functions that naga does not have for `f64`.
const DOUBLES: [(&str, F); 21] = [
    ("sin", F::Sin),
    ("cos", F::Cos),
    ("tan", F::Tan),
    ("asin", F::Asin),
    ("acos", F::Acos),
    ("atan", F::Atan),
    ("atan2", F::Atan2),
    ("sinh", F::Sinh),
    ("cosh", F::Cosh),
    ("tanh", F::Tanh),
    ("asinh", F::Asinh),
    ("acosh", F::Acosh),
    ("atanh", F::Atanh),
    ("exp", F::Exp),
    ("exp2", F::Exp2),
    ("log", F::Log),
    ("log2", F::Log2),
    ("pow", F::Pow),
    ("radians", F::Radians),
    ("degrees", F::Degrees),
    ("frexp", F::Frexp),
];

/// The tests of a float. Each has an [`overload`] for every type.
pub const TESTS: [&str; 2] = ["isNan", "isInf"];

const OTHERS: &str = "
fn assert(condition: bool) {}
fn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }
fn isNan(x: f32) -> bool { return isNan_1x32(x); }
fn isInf(x: f32) -> bool { return isInf_1x32(x); }
";

/// The module, with a form of each `f64` function for each size of vector.
pub static TEXT: LazyLock<String> = LazyLock::new(|| {
    let mut text = [include_str!("doubles.wgsl"), OTHERS].concat();
    (1..=4).for_each(|size| text += &overloads(size));
    for ((name, function), size) in DOUBLES
        .iter()
        .filter(|(_, function)| *function != F::Frexp)
        .flat_map(|double| (2..=4).map(move |size| (double, size)))
    {
        let (ty, names) = (format!("vec{size}<f64>"), &["a", "b"][..function.argument_count()]);
        let list = |suffix: String| names.iter().map(|name| format!("{name}{suffix}")).collect::<Vec<_>>().join(", ");
        let calls: Vec<_> = (0..size).map(|index| format!("{name}_f64({})", list(format!("[{index}]")))).collect();
        let (parameters, calls) = (list(format!(": {ty}")), calls.join(", "));
        text += &format!("fn {name}_vec{size}({parameters}) -> {ty} {{ return {ty}({calls}); }}\n");
    }
    text
});

/// The name of a function's form for `size` floats of so many bits.
pub fn overload(name: &str, size: u8, bits: u8) -> String {
    format!("{name}_{size}x{bits}")
}

fn overloads(size: u8) -> String {
    let of = |scalar: &str| if size == 1 { scalar.into() } else { format!("vec{size}<{scalar}>") };
    let [f16, f32, f64, i32, u32, bool] = ["f16", "f32", "f64", "i32", "u32", "bool"].map(of);
    let mut text = String::new();
    // An optimiser may assume that floats are finite, but must keep a test of bits. No finite f64 overflows here.
    for (bits, ty, scaled) in [(16, &f16, "x"), (32, &f32, "x"), (64, &f64, "x * 1e-300lf")] {
        for (name, comparison) in TESTS.into_iter().zip([">", "=="]) {
            let test =
                format!("(bitcast<{u32}>({f32}({scaled})) & {u32}(0x7fffffffu)) {comparison} {u32}(0x7f800000u)");
            text += &format!("fn {}(x: {ty}) -> {bool} {{ return {test}; }}\n", overload(name, size, bits));
        }
    }
    let (function, parts) = (overload("frexp", size, 16), overload("Frexp", size, 16));
    text += &format!(
        "struct {parts} {{ fract: {f16}, exp: {i32} }}
        fn {function}(x: {f16}) -> {parts} {{ let r = frexp({f32}(x)); return {parts}({f16}(r.fract), r.exp); }}\n"
    );
    if size > 1 {
        let parts = overload("Frexp", size, 64);
        let each = |at| format!("{{ let r = frexp_f64(x[{at}]); all.fract[{at}] = r.fract; all.exp[{at}] = r.exp; }}");
        text += &format!(
            "struct {parts} {{ fract: {f64}, exp: {i32} }}
            fn frexp_vec{size}(x: {f64}) -> {parts} {{ var all: {parts}; {} return all; }}\n",
            (0..size).map(each).collect::<String>()
        );
    }
    text
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provided {
    Assert,
    /// A built-in function, for `f64`.
    Double(F),
    /// This one is the [library](crate::library)'s.
    MultiplyHigh,
}

/// Whether a module that does not declare this name is given it.
pub fn is_given(name: &str) -> bool {
    provided(name).is_some_and(|it| it != Provided::MultiplyHigh) || name == "subgroupElect" || TESTS.contains(&name)
}

/// What lowering has of its own for one of the prelude's functions.
pub fn provided(name: &str) -> Option<Provided> {
    match name.strip_suffix("_f64") {
        Some(builtin) => DOUBLES.iter().find(|(name, _)| *name == builtin).map(|&(_, it)| Provided::Double(it)),
        None if name == "multiply_high" => Some(Provided::MultiplyHigh),
        None => (name == "assert").then_some(Provided::Assert),
    }
}

/// The function of the prelude that is a built-in for `f64`, or for a vector of so many.
pub fn double(builtin: &str, size: Option<u8>) -> Option<String> {
    let suffix = size.map_or("f64".into(), |size| format!("vec{size}"));
    DOUBLES.iter().any(|(name, _)| *name == builtin).then(|| format!("{builtin}_{suffix}"))
}

/// The functions that one kernel was given, by their names in its module.
pub struct Prelude(HashMap<String, Provided>);

impl Prelude {
    /// What `function` stands for, if it is one of these.
    pub fn behind(&self, function: &naga::Function) -> Option<Provided> {
        self.0.get(function.name.as_ref()?).copied()
    }
}

impl FromIterator<(String, Provided)> for Prelude {
    fn from_iter<I: IntoIterator<Item = (String, Provided)>>(functions: I) -> Self {
        Self(functions.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::Shader;
    use devpick_core::kernel::Source;

    #[test]
    fn errors_point_at_the_users_lines() {
        for ending in ["let y = sin_f64(1u); }", "let y = pow_f64(1.0); }", "let y = sin_f64(1.0);", "sin_f64(1.0); /*"]
        {
            let text = format!("enable wgpu_f64;\n@compute @workgroup_size(1) fn main() {{\n{ending}");
            let error = Shader::parse(&Source::new(text)).err().unwrap().to_string();
            assert!(error.contains("wgsl:3:") && !error.contains("devpick"), "{error}");
        }
    }
}
