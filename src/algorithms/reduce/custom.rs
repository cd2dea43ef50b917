//! Reductions with the user's own map and operator.

use super::{ONE_INPUT, Operation, TWO_INPUTS};
use crate::algorithms::{fetch, recipe::Recipe};
use crate::{ErrorKind, Number, Platform, Pod, Result, Scalar, Slice};
use std::{marker::PhantomData, sync::Arc};

/// A map from elements `T` to values `R`, and an operator that combines two of those, both in WGSL.
///
/// The operator must be associative and commutative, but for rounding. The order is that of [`Slice::sum`]. It is
/// compiled by its first use on a context, which also reports what is wrong with it. An equal one then costs nothing.
///
/// ```
/// use devpick::Reduction;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let (old, new) = (context.upload(&[1.0f32, 2.0, 3.0])?, context.upload(&[1.5f32, 0.0, 3.0])?);
/// assert_eq!(old.reduce(&Reduction::new("u32(x > 1.0)", "a + b", 0u32))?, 2);
///
/// let largest_change = Reduction::new("abs(x - y)", "devpick::math::maximum(a, b)", 0.0f32);
/// assert_eq!(old.zip_reduce(&new, &largest_change)?, 2.0);
/// # Ok::<(), devpick::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reduction<T, R> {
    code: Code,
    identity: R,
    element: PhantomData<fn(T)>,
}

#[derive(Clone, Debug)]
enum Code {
    Expressions { map: String, combine: String, element: Scalar, value: Scalar },
    Module(Arc<str>),
}

impl<T: Number, R: Number> Reduction<T, R> {
    /// Of two expressions. `map` has the element `x` and its index `i`, and in [`Slice::zip_reduce`] the other slice's
    /// `y`. `combine` has `a` and `b`. Combining `identity` with a value must give that value.
    pub fn new(map: &str, combine: &str, identity: R) -> Self {
        let code =
            Code::Expressions { map: map.into(), combine: combine.into(), element: T::WGSL_TYPE, value: R::WGSL_TYPE };
        Self { code, identity, element: PhantomData }
    }
}

impl<T: Pod, R: Pod> Reduction<T, R> {
    /// Of a module, for vectors and structs. It declares the types `Element` and `Value`, `map` and `combine`, and no
    /// resource. For [`Slice::zip_reduce`], `map` takes two elements before the index.
    ///
    /// ```
    /// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
    /// let bounds = devpick::Reduction::wgsl(
    ///     "alias Element = vec2f;
    ///      alias Value = vec4f;
    ///      fn map(point: Element, i: u32) -> Value { return point.xyxy; }
    ///      fn combine(a: Value, b: Value) -> Value { return Value(min(a.xy, b.xy), max(a.zw, b.zw)); }",
    ///     [f32::MAX, f32::MAX, f32::MIN, f32::MIN],
    /// );
    /// assert_eq!(context.upload(&[[1.0f32, 5.0], [3.0, 2.0]])?.reduce(&bounds)?, [1.0, 2.0, 3.0, 5.0]);
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn wgsl(module: &str, identity: R) -> Self {
        Self { code: Code::Module(module.into()), identity, element: PhantomData }
    }

    fn run<P: Platform>(&self, xs: &Slice<T, P>, ys: Option<&Slice<T, P>>, result: &mut Slice<R, P>) -> Result<()> {
        xs.check_other("the result", result, 1)?;
        let second = if ys.is_some() { "y: Element, " } else { "" };
        let module = match &self.code {
            Code::Module(module) => Arc::clone(module),
            Code::Expressions { map, combine, element, value } => {
                // Each expression has its own lines, so that it may end in a comment.
                let map = format!("fn map(x: Element, {second}i: u32) -> Value {{ return\n{map}\n; }}");
                let combine = format!("fn combine(a: Value, b: Value) -> Value {{ return\n{combine}\n; }}");
                format!("alias Element = {element}; alias Value = {value};\n{map}\n{combine}").into()
            }
        };
        let identity = bytemuck::bytes_of(&self.identity);
        let stored = matches!(self.code, Code::Module(_)).then(|| xs.context().upload(identity)).transpose()?;
        let operation = Operation {
            recipe: Recipe::default().users_module("operation", module),
            terms: if ys.is_some() { TWO_INPUTS } else { ONE_INPUT },
            identity,
            stored: stored.as_deref(),
            parameter: &[],
        };
        operation.run([xs, ys.unwrap_or(xs)], xs.len(), result).map_err(|error| match (&self.code, error.kind()) {
            (Code::Module(_), ErrorKind::Kernel) => error.about(format_args!(
                "in a reduction, which needs `fn map(x: Element, {second}i: u32) -> Value` and \
                 `fn combine(a: Value, b: Value) -> Value`"
            )),
            _ => error,
        })
    }
}

impl<T: Pod, P: Platform> Slice<T, P> {
    /// Maps each element, and combines the values. An empty slice gives the identity.
    pub fn reduce<R: Pod>(&self, reduction: &Reduction<T, R>) -> Result<R> {
        fetch(self, |result| self.reduce_into(reduction, result))
    }

    /// [`Slice::reduce`], left on the device.
    pub fn reduce_into<R: Pod>(&self, reduction: &Reduction<T, R>, result: &mut Slice<R, P>) -> Result<()> {
        reduction.run(self, None, result)
    }

    /// Maps each element with that of a slice of the same length, and combines the values.
    pub fn zip_reduce<R: Pod>(&self, other: &Self, reduction: &Reduction<T, R>) -> Result<R> {
        fetch(self, |result| self.zip_reduce_into(other, reduction, result))
    }

    /// [`Slice::zip_reduce`], left on the device.
    pub fn zip_reduce_into<R: Pod>(
        &self,
        other: &Self,
        reduction: &Reduction<T, R>,
        result: &mut Slice<R, P>,
    ) -> Result<()> {
        self.check_other("the other slice", other, self.len())?;
        reduction.run(self, Some(other), result)
    }
}
