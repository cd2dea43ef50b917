//! A Rust constant for each WGSL one, or a function of `R` for one that depends on the precision.

use crate::Module;
use devpick_core::Result;
use devpick_core::kernel::{DataType, Scalar, Struct};
use devpick_wgsl::{Constant, Number};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeMap;

pub fn generate(module: &Module) -> Result<TokenStream> {
    let [singles, doubles] = module.checked.interfaces().map(|interface| &interface.constants);
    let one = |(name, single): (&String, &Constant)| {
        let double = doubles.get(name)?;
        // One that has no Rust type is left out, as is one that no buffer could hold.
        let ty = module.types.or_bool([&single.ty, &double.ty]).ok()?;
        let (ident, structs) = (&module.names.constants[name], module.types.definitions);
        let values = [value(single, structs[0]), value(double, structs[1])];
        if single == double && !ty.is_generic {
            let (doc, value) = (module.doc("A WGSL constant.", name), &values[0]);
            return Some(quote!(#doc pub const #ident: #ty = #value;));
        }
        let doc = module.doc("A WGSL constant that depends on the precision.", name);
        let cast = |precision: TokenStream, value: TokenStream| match ty.is_generic {
            true => quote!(::devpick::bytemuck::cast({ type R = #precision; let __it: #ty = #value; __it })),
            false => value,
        };
        let [single, double] = values;
        let single = cast(quote!(::core::primitive::f32), single);
        let double = cast(quote!(::core::primitive::f64), double);
        Some(quote! {
            #doc
            pub fn #ident<R: ::devpick::Real>() -> #ty {
                if R::SCALAR == ::devpick::Scalar::F32 { #single } else { #double }
            }
        })
    };
    Ok(singles.iter().filter_map(one).collect())
}

/// An integer is a literal, and anything else is cast from its bytes. Clippy would refuse a literal that is close to π.
fn value(constant: &Constant, structs: &BTreeMap<String, Struct>) -> TokenStream {
    match (&constant.ty, &constant.numbers[..]) {
        (None, [Number::Integer(0)]) => quote!(false),
        (None, _) => quote!(true),
        (Some(DataType::Scalar(_)), &[Number::Integer(number)]) => Literal::i128_unsuffixed(number).into_token_stream(),
        (Some(ty), numbers) => {
            let mut bytes = Vec::new();
            encode(ty, structs, &mut numbers.iter().copied(), &mut bytes);
            let bytes = Literal::byte_string(&bytes);
            quote!(::devpick::bytemuck::must_cast(*#bytes))
        }
    }
}

fn encode(
    ty: &DataType,
    structs: &BTreeMap<String, Struct>,
    numbers: &mut impl Iterator<Item = Number>,
    bytes: &mut Vec<u8>,
) {
    let start = bytes.len();
    let mut parts = |parts: &mut dyn Iterator<Item = (u32, &DataType)>, size: u32| {
        for (offset, part) in parts {
            bytes.resize(start + offset as usize, 0);
            encode(part, structs, numbers, bytes);
        }
        bytes.resize(start + size as usize, 0);
    };
    let mut repeat = |part: &DataType, count: u32, stride: u32| {
        parts(&mut (0..count).map(|index| (index * stride, part)), count * stride)
    };
    match *ty {
        DataType::Vector { scalar, length } => repeat(&DataType::Scalar(scalar), length, scalar.size() as u32),
        DataType::Matrix { scalar, columns, rows } => {
            repeat(
                &DataType::Vector { scalar, length: rows },
                columns,
                rows.next_power_of_two() * scalar.size() as u32,
            );
        }
        DataType::Array { ref element, length, stride } => repeat(element, length.unwrap_or(0), stride),
        DataType::Struct(ref name) => {
            parts(&mut structs[name].members.iter().map(|it| (it.offset, &it.ty)), structs[name].size)
        }
        DataType::Scalar(scalar) => {
            let bits = match (scalar, numbers.next()) {
                (Scalar::F16, Some(Number::Float(number))) => half::f16::from_f64(number).to_bits().into(),
                (Scalar::F32, Some(Number::Float(number))) => (number as f32).to_bits().into(),
                (_, Some(Number::Float(number))) => number.to_bits(),
                (_, Some(Number::Integer(number))) => number as u64,
                (_, None) => 0,
            };
            bytes.extend(&bits.to_le_bytes()[..scalar.size()]);
        }
        _ => {}
    }
}
