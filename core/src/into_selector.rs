use crate::{Backend, Class, Descriptor, Position, Result, Selector};

/// What a builder takes as a [`Selector`]: one already parsed, its text, a [`Class`], [`Backend`], [`Position`] or
/// [`&Descriptor`](Descriptor), or an `Option` of any of these. `None` sets nothing.
///
/// Malformed text is an [`Input`](crate::ErrorKind::Input) error from the call that uses what was built.
pub trait IntoSelector {
    #[doc(hidden)]
    fn into_selector(self) -> Result<Option<Selector>>;
}

impl<T: IntoSelector> IntoSelector for Option<T> {
    fn into_selector(self) -> Result<Option<Selector>> {
        self.map_or(Ok(None), T::into_selector)
    }
}

macro_rules! convert {
    ($($type:ty),+ => $convert:expr) => {$(
        impl IntoSelector for $type {
            fn into_selector(self) -> Result<Option<Selector>> {
                let convert: fn(Self) -> Result<Selector> = $convert;
                convert(self).map(Some)
            }
        }
    )+};
}

convert!(&str, String, &String => |text| text.parse());
convert!(Selector => Ok);
convert!(Class, Backend, Position, &Descriptor => |value| Ok(Selector::from(value)));
convert!(&Selector => |selector| Ok(selector.clone()));
