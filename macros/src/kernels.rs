//! What stands for the module as a whole: its source, its kernels, its programs and its overrides.

use crate::Module;
use crate::names::{Names, ident};
use crate::types::generics;
use devpick_core::{Result, fail};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub fn generate(module: &Module) -> Result<TokenStream> {
    if module.interface().entry_points.is_empty() {
        // Its structs and constants may still be wanted, by the modules that import it.
        return Ok(rebuild_on_edits(module));
    }
    let (source, collections, overrides) = (source(module), collections(module), overrides(module)?);
    let has_defaults = module.interface().overrides.values().all(|it| it.has_default);
    let (rebuild, functions) = (rebuild_on_edits(module), has_defaults.then(|| functions(module)));
    Ok(quote!(#rebuild #source #collections #overrides #functions))
}

/// Cargo watches only the files that the compiler itself has read.
fn rebuild_on_edits(module: &Module) -> TokenStream {
    let files = &module.checked.input.files;
    quote!(#(const _: &[::core::primitive::u8] = ::core::include_bytes!(#files);)*)
}

fn source(module: &Module) -> TokenStream {
    let source = &module.checked.input.source;
    let (module_path, path, text) = (source.module_path.as_deref().unwrap_or("package::"), &source.path, &source.text);
    let imported = source
        .modules
        .iter()
        .map(|(name, devpick_core::kernel::Module { path, text, .. })| quote!((#name, #path, #text)));
    let aliases = module.checked.input.aliases.iter().map(|(name, scalar)| match scalar {
        Some(scalar) => {
            let variant = format_ident!("{}", scalar.as_str().to_uppercase());
            quote!((#name, ::core::option::Option::Some(::devpick::Scalar::#variant)))
        }
        None => quote!((#name, ::core::option::Option::None)),
    });
    quote! {
        static __SOURCE: ::devpick::typed::Module =
            ::devpick::typed::Module::new((#module_path, #path, #text), &[#(#imported),*], &[#(#aliases),*]);
    }
}

fn collections(module: &Module) -> TokenStream {
    let Names { kernels, programs, entry_points, .. } = &module.names;
    let is_generic = module.checked.is_generic();
    let (bound, precision) = generics(is_generic);
    let (first_bound, first) = is_generic.then(|| (quote!(R: ::devpick::Real,), quote!(R,))).unzip();
    let scalar = if is_generic { quote!(R::SCALAR) } else { quote!(::devpick::Scalar::F32) };
    let labels: Vec<_> = module.interface().entry_points.iter().map(|entry| &entry.name).collect();
    let docs: Vec<_> = labels.iter().map(|name| module.doc("An entry point.", name)).collect();
    let fields: Vec<_> = entry_points.iter().map(|names| &names.field).collect();
    let markers: Vec<_> =
        entry_points.iter().map(|names| &names.marker).map(|marker| quote!(#marker #precision)).collect();
    let count = fields.len();
    quote! {
        /// Every entry point, checked and tied to no device. `Picker::kernels` takes a reference to it.
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        pub struct #kernels #bound { #(#docs pub #fields: ::devpick::typed::Kernel<#markers>,)* }

        /// Every entry point, compiled for one device.
        #[derive(::core::fmt::Debug)]
        pub struct #programs<#first_bound P: ::devpick::Platform = ::devpick::Auto> {
            #(#docs pub #fields: ::devpick::typed::Program<#markers, P>,)*
        }

        impl #bound #kernels #precision {
            fn with(__overrides: &[(&::core::primitive::str, ::core::option::Option<::core::primitive::f64>)]) -> ::devpick::Result<Self> {
                ::core::result::Result::Ok(Self { #(#fields: __SOURCE.kernel(#labels, #scalar, __overrides)?,)* })
            }

            /// Compiles each for a device.
            pub fn compile<P: ::devpick::Platform>(&self, context: &::devpick::Context<P>) -> ::devpick::Result<#programs<#first P>> {
                ::core::result::Result::Ok(#programs { #(#fields: self.#fields.compile(context)?,)* })
            }
        }

        impl<'a, #first_bound> ::core::iter::IntoIterator for &'a #kernels #precision {
            type Item = &'a ::devpick::Kernel;
            type IntoIter = ::core::array::IntoIter<Self::Item, #count>;

            fn into_iter(self) -> Self::IntoIter {
                ::core::iter::IntoIterator::into_iter([#(&*self.#fields),*])
            }
        }
    }
}

fn overrides(module: &Module) -> Result<Option<TokenStream>> {
    let [singles, doubles] = module.checked.interfaces().map(|interface| &interface.overrides);
    let (mut fields, mut values, mut is_generic) = (Vec::new(), Vec::new(), false);
    for (name, single) in singles {
        let Some(double) = doubles.get(name) else { fail!(Kernel, "the override `{name}` is not there in f64") };
        let (field, ty) = (ident(name), module.types.or_bool([&single.ty, &double.ty])?);
        is_generic |= ty.is_generic;
        let (doc, ty, value) = match single.has_default {
            true => {
                ("An override. `None` keeps its default.", quote!(::core::option::Option<#ty>), quote!(self.#field))
            }
            false => {
                ("An override that has no default.", quote!(#ty), quote!(::core::option::Option::Some(self.#field)))
            }
        };
        let doc = module.doc(doc, name);
        fields.push(quote!(#doc pub #field: #ty));
        values.push(quote!((#name, #value.map(::core::convert::Into::into))));
    }
    let Names { kernels, overrides, .. } = &module.names;
    let default = singles.values().all(|it| it.has_default).then(|| quote!(::core::default::Default));
    let ((bound, precision), (_, of_kernels)) = (generics(is_generic), generics(module.checked.is_generic()));
    let (own_bound, _) = generics(module.checked.is_generic() && !is_generic);
    Ok((!fields.is_empty()).then(|| {
        quote! {
            /// Values for the `override` constants.
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq, #default)]
            pub struct #overrides #bound { #(#fields,)* }

            impl #bound #overrides #precision {
                /// Checks every entry point with these values.
                pub fn kernels #own_bound (self) -> ::devpick::Result<#kernels #of_kernels> {
                    #kernels::with(&[#(#values),*])
                }
            }
        }
    }))
}

fn functions(module: &Module) -> TokenStream {
    let Names { kernels, programs, .. } = &module.names;
    let (bound, precision) = generics(module.checked.is_generic());
    let (first_bound, first) = module.checked.is_generic().then(|| (quote!(R: ::devpick::Real,), quote!(R,))).unzip();
    quote! {
        /// Every entry point. The first call checks them, and later ones share its result.
        pub fn kernels #bound () -> ::devpick::Result<#kernels #precision> {
            #kernels::with(&[])
        }

        /// Opens the best device that can run every entry point, or the one that the user asked for.
        pub fn open<#first_bound P: ::devpick::Platform>(platform: P) -> ::devpick::Result<::devpick::Context<P>> {
            ::devpick::Picker::new(platform).kernels(&self::kernels::<#first>()?).open()
        }

        /// Compiles every entry point for a device.
        pub fn compile<#first_bound P: ::devpick::Platform>(context: &::devpick::Context<P>) -> ::devpick::Result<#programs<#first P>> {
            self::kernels::<#first>()?.compile(context)
        }
    }
}
