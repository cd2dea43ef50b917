//! The functions that WGSL lacks and a kernel is given: `assert`, and `sin_f64` and its kin.
//!
//! They are a module that is linked like any other, and its WGSL is what wgpu runs. Lowering puts its own in their place.

use naga::MathFunction as F;
use std::{collections::HashMap, sync::LazyLock};

/// The built-in functions that naga does not have for `f64`.
const DOUBLES: [(&str, F); 20] = [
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
];

/// The module, with a form of each `f64` function for each size of vector.
pub static TEXT: LazyLock<String> = LazyLock::new(|| {
    let mut text = format!("{}\nfn assert(condition: bool) {{}}\n", include_str!("doubles.wgsl"));
    for ((name, function), size) in DOUBLES.iter().flat_map(|double| (2..=4).map(move |size| (double, size))) {
        let (ty, names) = (format!("vec{size}<f64>"), &["a", "b"][..function.argument_count()]);
        let list = |suffix: String| names.iter().map(|name| format!("{name}{suffix}")).collect::<Vec<_>>().join(", ");
        let calls: Vec<_> = (0..size).map(|index| format!("{name}_f64({})", list(format!("[{index}]")))).collect();
        let (parameters, calls) = (list(format!(": {ty}")), calls.join(", "));
        text += &format!("fn {name}_vec{size}({parameters}) -> {ty} {{ return {ty}({calls}); }}\n");
    }
    text
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provided {
    Assert,
    /// A built-in function, for `f64`.
    Double(F),
}

/// What a name stands for in a module that does not declare it.
pub fn provided(name: &str) -> Option<Provided> {
    match name.strip_suffix("_f64") {
        Some(builtin) => DOUBLES.iter().find(|(name, _)| *name == builtin).map(|&(_, it)| Provided::Double(it)),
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
