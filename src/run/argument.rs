use super::{Buffer, Slice, SliceMut, SliceRef, element::element_of, span::Span};
use crate::{Access, Auto, Platform, Pod, Result, Signature};
use devpick_core::kernel::Element;

/// One argument of a launch, for lists whose length is known only at run time. A tuple is simpler otherwise.
///
/// It converts from a `&` or a `&mut` of a buffer or a slice.
///
/// ```
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// let mut values = context.upload(&[1.0f32, 2.0])?;
/// let arguments = vec![devpick::Argument::value(&3.0f32), (&mut values).into()];
/// context.compile(&kernel)?.launch(2, arguments)?;
/// assert_eq!(values.to_vec()?, [3.0, 6.0]);
/// # Ok::<(), devpick::Error>(())
/// ```
pub struct Argument<'a, P: Platform = Auto>(pub(super) Passed<'a, P>);

pub(super) enum Passed<'a, P: Platform> {
    Buffer(&'a Span<P>, Access),
    Value(&'a [u8], Element),
}

impl<P: Platform> Passed<'_, P> {
    /// The caller has the original to itself, and uses only the copy.
    pub fn reborrow(&self) -> Passed<'_, P> {
        match *self {
            Self::Buffer(span, access) => Passed::Buffer(span, access),
            Self::Value(bytes, element) => Passed::Value(bytes, element),
        }
    }
}

impl<'a, P: Platform> Argument<'a, P> {
    /// A uniform's value.
    #[inline]
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self(Passed::Value(bytemuck::bytes_of(value), element_of::<T>()))
    }

    /// A uniform's value as untyped bytes.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Passed::Value(bytes, Element::Bytes))
    }
}

impl<P: Platform> std::fmt::Debug for Argument<'_, P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Passed::Buffer(span, access) => write!(f, "Argument({access:?} buffer of {})", span.element),
            Passed::Value(_, element) => write!(f, "Argument({element})"),
        }
    }
}

/// Lets a borrow of each of these be an argument: by itself, in a tuple, or as an [`Argument`].
macro_rules! borrows {
    ($($access:ident: $($borrow:ty),*;)*) => {$($(
        impl<'a, T, P: Platform> From<$borrow> for Argument<'a, P> {
            #[inline]
            fn from(buffer: $borrow) -> Self {
                Self(Passed::Buffer(Slice::span(buffer), Access::$access))
            }
        }

        borrows!(@held $access $borrow);
    )*)*};
    (@held $access:ident $holder:ty) => {
        #[allow(clippy::needless_lifetimes, reason = "the macro's caller names it")]
        impl<'a, T, P: Platform> sealed::One<P> for $holder {
            #[inline]
            fn argument(&mut self) -> Argument<'_, P> {
                Argument(Passed::Buffer(self.span(), Access::$access))
            }
        }

        #[allow(clippy::needless_lifetimes, reason = "the macro's caller names it")]
        impl<'a, T, P: Platform> sealed::List<P> for $holder {
            fn pass<R>(self, signature: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
                (self,).pass(signature, launch)
            }
        }
    };
}

borrows! {
    Read: &'a Buffer<T, P>, &'a Slice<T, P>, &'a SliceRef<'_, T, P>, &'a SliceMut<'_, T, P>;
    ReadWrite: &'a mut Buffer<T, P>, &'a mut Slice<T, P>, &'a mut SliceMut<'_, T, P>;
}
borrows!(@held Read SliceRef<'a, T, P>);
borrows!(@held ReadWrite SliceMut<'a, T, P>);

/// The arguments of a launch, in the order of the kernel's `@group` and `@binding` numbers.
///
/// This is a tuple of up to 16 of: `&Buffer` for `var<storage, read>`, `&mut Buffer` for `var<storage, read_write>`,
/// and a plain value for `var<uniform>`. A [slice](Slice) goes wherever a buffer does.
/// A lone buffer needs no tuple, and a `Vec<Argument>` can have any length.
/// [`NamedArguments`](crate::NamedArguments) go in any order.
#[diagnostic::on_unimplemented(
    note = "pass a tuple of `&buffer`, `&mut buffer` and values that are `bytemuck::Pod`, such as `(2.0f32, &mut values)`"
)]
pub trait Arguments<P: Platform>: sealed::List<P> {}

impl<P: Platform, L: sealed::List<P>> Arguments<P> for L {}

pub(super) mod sealed {
    use super::*;

    pub trait One<P: Platform> {
        fn argument(&mut self) -> Argument<'_, P>;
    }

    pub trait List<P: Platform> {
        fn pass<R>(self, signature: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R>;
    }

    impl<T: Pod, P: Platform> One<P> for T {
        fn argument(&mut self) -> Argument<'_, P> {
            Argument::value(self)
        }
    }

    impl<P: Platform> List<P> for Vec<Argument<'_, P>> {
        fn pass<R>(self, _: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
            launch(&self)
        }
    }

    impl<P: Platform, const N: usize> List<P> for [Argument<'_, P>; N] {
        #[inline]
        fn pass<R>(self, _: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
            launch(&self)
        }
    }

    // Mutable, so that two threads cannot share a list that holds a mutable borrow.
    impl<P: Platform> List<P> for &mut Vec<Argument<'_, P>> {
        fn pass<R>(self, _: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
            launch(self)
        }
    }

    macro_rules! tuples {
        (@one $($name:ident $type:ident)*) => {
            impl<P: Platform, $($type: One<P>),*> List<P> for ($($type,)*) {
                #[inline]
                fn pass<R>(self, _: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
                    let ($(mut $name,)*) = self;
                    launch(&[$($name.argument()),*])
                }
            }
        };
        () => { tuples!(@one); };
        ($first_name:ident $first_type:ident $($rest:ident)*) => {
            tuples!(@one $first_name $first_type $($rest)*);
            tuples!($($rest)*);
        };
    }

    tuples!(a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O q Q);
}
