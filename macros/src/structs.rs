//! A Rust struct for each WGSL one.
//!
//! Every gap in WGSL's layout is a field of bytes, so the struct has no padding of Rust's own and can be `Pod`. The
//! compiler is then asked to confirm each offset, and that the fields fill the struct. The same checks hold a struct that
//! the module's author supplies to the WGSL.

use crate::Module;
use crate::names::{Taken, ident};
use crate::types::{RustType, generics};
use devpick_core::Result;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

struct Field {
    name: Ident,
    ty: RustType,
    /// In each precision. Padding has none.
    member: Option<(String, [u32; 2])>,
}

pub fn generate(module: &Module) -> Result<TokenStream> {
    let one = |name: &String| {
        let fields = fields(module, name)?;
        let definition = (!module.names.supplied.contains(name)).then(|| define(module, name, &fields)).transpose()?;
        let precisions =
            [quote!(f32), quote!(f64)].into_iter().take(1 + usize::from(module.types.named(name).is_generic));
        let checks = precisions.enumerate().map(|(side, precision)| check(module, name, &fields, side, &precision));
        Ok(quote!(#definition #(#checks)*))
    };
    module.interface().structs.keys().map(one).collect()
}

fn fields(module: &Module, name: &str) -> Result<Vec<Field>> {
    let [single, double] = module.types.definitions.map(|structs| &structs[name].members);
    let mut taken = Taken(single.iter().map(|member| member.name.clone()).collect());
    let sized = single.len() - usize::from(module.types.tail_of(name).is_some());
    let (mut fields, mut ends) = (Vec::new(), [0; 2]);
    let mut pad = |fields: &mut Vec<Field>, from: [u32; 2], to: [u32; 2]| {
        if from != to {
            let name = taken.fresh(&format!("_padding{}", fields.iter().filter(|it| it.member.is_none()).count()));
            fields.push(Field { name, ty: RustType::padding([to[0] - from[0], to[1] - from[1]]), member: None });
        }
    };
    for (a, b) in single.iter().zip(double).take(sized) {
        let (ty, offsets) = (module.types.of([&a.ty, &b.ty])?, [a.offset, b.offset]);
        pad(&mut fields, ends, offsets);
        ends = [offsets[0] + ty.sizes[0], offsets[1] + ty.sizes[1]];
        fields.push(Field { name: ident(&a.name), ty, member: Some((a.name.clone(), offsets)) });
    }
    pad(&mut fields, ends, module.types.named(name).sizes);
    Ok(fields)
}

fn define(module: &Module, name: &str, fields: &[Field]) -> Result<TokenStream> {
    let (path, ty) = (ident(name), module.types.named(name));
    let (parameters, _) = generics(ty.is_generic);
    let declarations = fields.iter().map(|Field { name, ty, member }| match member {
        Some((_, offsets)) => {
            let doc = format!("At byte {}.", in_each_precision(*offsets));
            quote!(#[doc = #doc] pub #name: #ty)
        }
        None => quote!(#[doc(hidden)] pub #name: #ty),
    });
    let (members, labels): (Vec<_>, Vec<_>) =
        fields.iter().filter_map(|it| Some((&it.name, &it.member.as_ref()?.0))).unzip();
    let mut summary = format!("A WGSL struct of {} bytes.", in_each_precision(ty.sizes));
    let mut tail = None;
    if let Some(item) = module.types.tail_of(name).and_then(|array| module.types.item_of(array)).transpose()? {
        summary = "What a WGSL struct has before its runtime array.".into();
        let [single, double] = module.types.definitions.map(|structs| Literal::u32_unsuffixed(structs[name].size));
        let offset = if ty.is_generic {
            quote!(if ::core::mem::size_of::<R>() == 4 { #single } else { #double })
        } else {
            quote!(#single)
        };
        tail = Some(quote! {
            impl #parameters ::devpick::typed::RuntimeSized for #ty {
                type Item = #item;
                const OFFSET: ::core::primitive::usize = #offset;
            }
        });
    }
    let mut phantom = None;
    if ty.is_generic && !fields.iter().any(|field| field.ty.is_generic) {
        // Only its runtime array has the precision.
        let name = Taken(labels.iter().copied().cloned().collect()).fresh("_precision");
        phantom = Some(quote!(#[doc(hidden)] pub #name: ::core::marker::PhantomData<R>));
    }
    if members.len() < fields.len() || phantom.is_some() {
        summary += " It has padding, so end a literal of it with `..Default::default()`.";
    }
    let doc = module.doc(&summary, name);
    Ok(quote! {
        #doc
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #[repr(C)]
        #[allow(clippy::pub_underscore_fields)]
        pub struct #path #parameters { #(#declarations,)* #phantom }

        unsafe impl #parameters ::devpick::bytemuck::Zeroable for #ty {}
        unsafe impl #parameters ::devpick::Pod for #ty {}

        impl #parameters ::core::default::Default for #ty {
            fn default() -> Self {
                ::devpick::bytemuck::Zeroable::zeroed()
            }
        }

        impl #parameters ::core::cmp::PartialEq for #ty {
            fn eq(&self, __other: &Self) -> ::core::primitive::bool {
                true #(&& self.#members == __other.#members)*
            }
        }

        impl #parameters ::core::fmt::Debug for #ty {
            fn fmt(&self, __out: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                __out.debug_struct(#name) #(.field(#labels, &self.#members))* .finish()
            }
        }

        #tail
    })
}

fn check(module: &Module, name: &str, fields: &[Field], side: usize, precision: &TokenStream) -> TokenStream {
    let ty = module.types.named(name);
    let members = fields.iter().filter_map(|Field { name: field, ty: wanted, member }| {
        let (label, offset) =
            member.as_ref().map(|(label, offsets)| (label, Literal::u32_unsuffixed(offsets[side])))?;
        let complaint = format!("`{name}::{label}` must be at byte {offset}, as it is in WGSL");
        let has_type =
            module.names.supplied.contains(name).then(|| quote!(let _: fn(#ty) -> #wanted = |__it| __it.#field;));
        Some(quote!(#has_type ::core::assert!(::core::mem::offset_of!(#ty, #field) == #offset, #complaint);))
    });
    let (size, parts) = (Literal::u32_unsuffixed(ty.sizes[side]), fields.iter().map(|field| &field.ty));
    let complaint = format!("`{name}` must have {size} bytes, as it has in WGSL");
    let alias = ty.is_generic.then(|| quote!(type R = ::core::primitive::#precision;));
    // A struct that holds this one is `Pod` only if this one is.
    let is_pod = module.names.supplied.contains(name).then(|| quote!(let _ = ::devpick::bytemuck::bytes_of::<#ty>;));
    quote! {
        const _: () = {
            #alias
            #is_pod
            #(#members)*
            ::core::assert!(::core::mem::size_of::<#ty>() == #size, #complaint);
            ::core::assert!(#(::core::mem::size_of::<#parts>() +)* 0 == #size);
        };
    }
}

fn in_each_precision([single, double]: [u32; 2]) -> String {
    if single == double { single.to_string() } else { format!("{single} (in `f64`, {double})") }
}
