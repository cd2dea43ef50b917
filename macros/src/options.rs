//! What stands between the attribute's parentheses.

use devpick_core::kernel::Scalar;
use std::collections::BTreeMap;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Result, Token, ext::IdentExt};

pub struct Options {
    pub path: LitStr,
    pub root: Option<LitStr>,
    /// `None` for one that takes both precisions.
    pub aliases: BTreeMap<String, Option<Scalar>>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let no_path =
            |error: Error| Error::new(error.span(), "expected the kernel's file, as in `kernels(\"src/heat.wgsl\")`");
        let mut options = Self { path: input.parse().map_err(no_path)?, root: None, aliases: BTreeMap::new() };
        while !input.is_empty() && input.parse::<Token![,]>().map(|_| !input.is_empty())? {
            let name = input.call(Ident::parse_any)?.unraw();
            input.parse::<Token![=]>()?;
            let is_repeated = match name == "root" && input.peek(LitStr) {
                true => options.root.replace(input.parse()?).is_some(),
                false => options.aliases.insert(name.to_string(), replacement(input)?).is_some(),
            };
            if is_repeated {
                return Err(Error::new(name.span(), format!("`{name}` is given twice")));
            }
        }
        Ok(options)
    }
}

fn replacement(input: ParseStream) -> Result<Option<Scalar>> {
    let span = input.span();
    let scalar = || {
        let name: Ident =
            input.parse().map_err(|_| Error::new(span, "expected a type, such as `f64` or `f32 | f64`"))?;
        name.to_string().parse::<Scalar>().map_err(|error| Error::new(name.span(), error))
    };
    let first = scalar()?;
    if input.parse::<Option<Token![|]>>()?.is_none() {
        return Ok(Some(first));
    }
    match (first, scalar()?) {
        (Scalar::F32, Scalar::F64) | (Scalar::F64, Scalar::F32) => Ok(None),
        _ => Err(Error::new(span, "bindings can be generic only over `f32 | f64`")),
    }
}
