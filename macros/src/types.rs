//! The Rust type of each WGSL type, given that in both precisions.

use crate::names::ident;
use devpick_core::kernel::{DataType, Scalar, Struct};
use devpick_core::{Result, fail};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct RustType {
    tokens: TokenStream,
    /// Whether it mentions `R`.
    pub is_generic: bool,
    /// In each precision.
    pub sizes: [u32; 2],
    /// What Rust aligns it to at most, which is never more than WGSL does.
    pub alignment: u32,
}

impl ToTokens for RustType {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

impl RustType {
    fn times(&self, count: u32, tokens: TokenStream) -> Self {
        Self { tokens, sizes: self.sizes.map(|size| size * count), ..*self }
    }

    fn array(&self, length: u32) -> Self {
        let literal = Literal::u32_unsuffixed(length);
        self.times(length, quote!([#self; #literal]))
    }

    /// So many bytes in each precision.
    pub fn padding(sizes: [u32; 2]) -> Self {
        let [single, double] = sizes.map(Literal::u32_unsuffixed).map(|size| quote!([::core::primitive::u8; #size]));
        let is_generic = sizes[0] != sizes[1];
        let tokens = if is_generic { quote!(<R as ::devpick::Real>::Either<#single, #double>) } else { single };
        Self { tokens, is_generic, sizes, alignment: 1 }
    }
}

pub struct Types<'a> {
    pub definitions: [&'a BTreeMap<String, Struct>; 2],
    structs: BTreeMap<&'a str, RustType>,
}

impl<'a> Types<'a> {
    pub fn new(definitions: [&'a BTreeMap<String, Struct>; 2]) -> Result<Self> {
        let mut types = Self { definitions, structs: BTreeMap::new() };
        definitions[0].keys().try_for_each(|name| types.define(name))?;
        Ok(types)
    }

    fn define(&mut self, name: &'a str) -> Result<()> {
        if self.structs.contains_key(name) {
            return Ok(());
        }
        let [single, double] = self.definitions.map(|structs| &structs[name]);
        let (mut is_generic, mut alignment) = (single != double, 1);
        for (a, b) in single.members.iter().zip(&double.members) {
            let mut innermost = &a.ty;
            while let DataType::Array { element, .. } = innermost {
                innermost = element;
            }
            if let DataType::Struct(inner) = innermost {
                self.define(inner)?;
            }
            let item = self.item_of([&a.ty, &b.ty]).transpose()?;
            let member = item.map_or_else(|| self.of([&a.ty, &b.ty]), Ok)?;
            (is_generic, alignment) = (is_generic | member.is_generic, alignment.max(member.alignment));
        }
        // The members before a runtime array may end anywhere.
        let sizes = [single.size, double.size];
        let sizes =
            if self.tail_of(name).is_some() { sizes.map(|size| size.next_multiple_of(alignment)) } else { sizes };
        let (path, arguments) = (ident(name), is_generic.then(|| quote!(<R>)));
        self.structs.insert(name, RustType { tokens: quote!(self::#path #arguments), is_generic, sizes, alignment });
        Ok(())
    }

    pub fn named(&self, name: &str) -> &RustType {
        &self.structs[name]
    }

    /// The runtime array that a struct ends in.
    pub fn tail_of(&self, name: &str) -> Option<[&'a DataType; 2]> {
        let [single, double] = self.definitions.map(|structs| Some(&structs[name].members.last()?.ty));
        Some([single?, double?]).filter(|[ty, _]| matches!(ty, DataType::Array { length: None, .. }))
    }

    /// That of a value: a uniform, a constant or a member.
    pub fn of(&self, types: [&DataType; 2]) -> Result<RustType> {
        use DataType::{Array, Matrix, Scalar, Struct, Vector};
        Ok(match types {
            [Scalar(a), Scalar(b)] => number([*a, *b])?,
            [Vector { scalar: a, length }, Vector { scalar: b, .. }] => number([*a, *b])?.array(*length),
            [Matrix { scalar: a, columns, rows: 3 }, Matrix { scalar: b, .. }] => {
                let (number, literal) = (number([*a, *b])?, Literal::u32_unsuffixed(*columns));
                number.times(4 * columns, quote!(::devpick::typed::MatCx3<#number, #literal>))
            }
            [Matrix { scalar: a, columns, rows }, Matrix { scalar: b, .. }] => {
                number([*a, *b])?.array(*rows).array(*columns)
            }
            [Array { element: a, length: Some(length), .. }, Array { element: b, length: Some(other), .. }]
                if length == other =>
            {
                self.element([a, b])?.array(*length)
            }
            [Struct(name), Struct(_)] => self.named(name).clone(),
            _ => fail!(Kernel, "an array's length depends on the precision, so it has no one Rust type"),
        })
    }

    /// The same, where `None` is `bool`.
    pub fn or_bool(&self, types: [&Option<DataType>; 2]) -> Result<RustType> {
        match types {
            [Some(a), Some(b)] => self.of([a, b]),
            _ => {
                Ok(RustType { tokens: quote!(::core::primitive::bool), is_generic: false, sizes: [1; 2], alignment: 1 })
            }
        }
    }

    /// That of an element of an array or of a buffer.
    pub fn element(&self, types: [&DataType; 2]) -> Result<RustType> {
        let [DataType::Vector { scalar: a, length: 3 }, DataType::Vector { scalar: b, .. }] = types else {
            return self.of(types);
        };
        let number = number([*a, *b])?;
        Ok(number.times(4, quote!(::devpick::typed::Vec3<#number>)))
    }

    /// That of the elements, if these are arrays.
    pub fn item_of(&self, types: [&DataType; 2]) -> Option<Result<RustType>> {
        let [DataType::Array { element: a, .. }, DataType::Array { element: b, .. }] = types else { return None };
        Some(self.element([a, b]))
    }
}

fn number(scalars: [Scalar; 2]) -> Result<RustType> {
    let tokens = match scalars {
        [Scalar::F32, Scalar::F64] => quote!(R),
        [a, b] if a != b => {
            fail!(Kernel, "a type is {a} in one precision and {b} in the other, so it has no one Rust type")
        }
        [Scalar::F16, _] => quote!(::devpick::typed::f16),
        [scalar, _] => {
            let name = format_ident!("{scalar}");
            quote!(::core::primitive::#name)
        }
    };
    let sizes = scalars.map(|scalar| scalar.size() as u32);
    Ok(RustType { tokens, is_generic: scalars[0] != scalars[1], sizes, alignment: sizes[1] })
}

/// `<R: Real>` and `<R>`, or nothing.
pub fn generics(is_generic: bool) -> (Option<TokenStream>, Option<TokenStream>) {
    (is_generic.then(|| quote!(<R: ::devpick::Real>)), is_generic.then(|| quote!(<R>)))
}
