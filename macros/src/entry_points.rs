//! For each entry point, the arguments of a launch, those of a job, and the type that ties them to a kernel.

use crate::Module;
use crate::names::{EntryNames, ident};
use crate::types::generics;
use devpick_core::kernel::{Access, DataType, Parameter, Scalar};
use devpick_core::{Result, fail};
use devpick_wgsl::EntryPoint;
use proc_macro2::TokenStream;
use quote::quote;

/// One parameter, as a field of both structs.
struct Field {
    in_launch: TokenStream,
    /// Makes an `Argument` of it, from `__given`.
    to_argument: TokenStream,
    in_job: TokenStream,
    /// Adds it to `__job`, from `__given`.
    to_job: TokenStream,
    is_generic: bool,
    is_generic_in_job: bool,
}

pub fn generate(module: &Module) -> Result<TokenStream> {
    let [singles, doubles] = module.checked.interfaces().map(|interface| &interface.entry_points);
    let one = |((single, double), names): ((&EntryPoint, &EntryPoint), _)| {
        let (name, single, double) = (&single.name, &single.parameters, &double.parameters);
        if !single.iter().map(|it| &it.name).eq(double.iter().map(|it| &it.name)) {
            fail!(Kernel, "`{name}` uses other variables in f64 than in f32");
        }
        entry_point(module, name, names, single.iter().zip(double).map(<[_; 2]>::from).collect())
    };
    singles.iter().zip(doubles).zip(&module.names.entry_points).map(one).collect()
}

fn entry_point(
    module: &Module,
    name: &str,
    names: &EntryNames,
    parameters: Vec<[&Parameter; 2]>,
) -> Result<TokenStream> {
    let fields = parameters.iter().map(|&parameter| field(module, parameter)).collect::<Result<Vec<_>>>()?;
    let has_buffers = parameters.iter().any(|[parameter, _]| parameter.access != Access::Uniform);
    let lifetime = has_buffers.then(|| quote!('a,));
    let precision =
        |is_generic: bool| (is_generic.then(|| quote!(R: ::devpick::Real,)), is_generic.then(|| quote!(R,)));
    let (launch_bound, launch_precision) = precision(fields.iter().any(|field| field.is_generic));
    let (job_bound, job_precision) = precision(fields.iter().any(|field| field.is_generic_in_job));
    let (platform_bound, platform) =
        has_buffers.then(|| (quote!(P: ::devpick::Platform = ::devpick::Auto), quote!(P))).unzip();

    let EntryNames { arguments, job, marker, .. } = names;
    let (bound, precision) = generics(module.checked.is_generic());
    let phantom = if module.checked.is_generic() { quote!(R) } else { quote!(()) };
    let labels: Vec<_> = parameters.iter().map(|[parameter, _]| ident(&parameter.name)).collect();
    let docs: Vec<_> =
        parameters.iter().map(|[parameter, _]| module.doc(summary(parameter.access), &parameter.name)).collect();
    let column = |part: fn(&Field) -> &TokenStream| fields.iter().map(part);
    let (in_launch, to_argument) = (column(|it| &it.in_launch), column(|it| &it.to_argument));
    let (in_job, to_job) = (column(|it| &it.in_job), column(|it| &it.to_job));
    let arguments_doc = module.doc(&format!("The arguments of a launch of `{name}`."), name);
    let job_doc = module.doc(&format!("The arguments of `{name}` as a job for a group of devices."), name);
    let marker_doc = format!("The entry point `{name}`, as a type.");
    Ok(quote! {
        #arguments_doc
        pub struct #arguments<#lifetime #launch_bound #platform_bound> { #(#docs pub #labels: #in_launch,)* }

        #job_doc
        pub struct #job<#lifetime #job_bound> { #(#docs pub #labels: #in_job,)* }

        #[doc = #marker_doc]
        pub struct #marker #bound { never: ::core::marker::PhantomData<#phantom> }

        impl #bound ::devpick::typed::EntryPoint for #marker #precision {
            type Arguments<'a, P: ::devpick::Platform> = #arguments<#lifetime #launch_precision #platform>;
            type JobArguments<'a> = #job<#lifetime #job_precision>;

            #[inline]
            fn in_order<P: ::devpick::Platform>(__given: &mut Self::Arguments<'_, P>) -> impl ::devpick::Arguments<P> {
                let __list: [::devpick::Argument<'_, P>; _] = [#(#to_argument),*];
                __list
            }

            fn add_to<'a>(__job: ::devpick::Job<'a>, __given: Self::JobArguments<'a>) -> ::devpick::Job<'a> {
                #(let __job = #to_job;)*
                __job
            }
        }
    })
}

fn summary(access: Access) -> &'static str {
    match access {
        Access::Uniform => "A value.",
        Access::Read => "A buffer that is only read.",
        Access::ReadWrite => "A buffer that may be written.",
    }
}

fn field(module: &Module, [single, double]: [&Parameter; 2]) -> Result<Field> {
    let (name, types) = (ident(&single.name), &module.types);
    let (Some(a), Some(b)) = (&single.ty, &double.ty) else {
        fail!(
            Kernel,
            "`{}: {}` is not supported: devpick runs compute kernels on buffers",
            single.name,
            single.type_name
        );
    };
    let added = quote!(__given.#name.add_to(__job));
    if single.access == Access::Uniform {
        let ty = types.of([a, b])?;
        let (in_job, to_job) = match a {
            DataType::Vector { scalar: Scalar::U32, length: 2 } => (quote!(::devpick::typed::Pair), added),
            _ => (quote!(#ty), quote!(__job.uniform(__given.#name))),
        };
        let (to_argument, is_generic) = (quote!(::devpick::Argument::value(&__given.#name)), ty.is_generic);
        return Ok(Field {
            in_launch: quote!(#ty),
            to_argument,
            in_job,
            to_job,
            is_generic,
            is_generic_in_job: is_generic,
        });
    }

    let tail = if let DataType::Struct(name) = a { types.tail_of(name) } else { None };
    let has_header = tail.is_some() && single.layout.fixed_size > 0;
    let array = tail.filter(|_| !has_header).unwrap_or([a, b]);
    let element = types.item_of(array).unwrap_or_else(|| types.element(array))?;
    let (buffer, in_slice) = match has_header {
        true => (quote!(::devpick::typed::StructBuffer<#element, P>), quote!(::core::primitive::u8)),
        false => (quote!(::devpick::Slice<#element, P>), quote!(#element)),
    };
    let (mutable, role) =
        if single.access == Access::Read { (None, quote!(Input)) } else { (Some(quote!(mut)), quote!(Output)) };
    Ok(Field {
        in_launch: quote!(&'a #mutable #buffer),
        to_argument: quote!(::core::convert::From::from(&#mutable *__given.#name)),
        in_job: quote!(::devpick::typed::#role<'a, #in_slice>),
        to_job: added,
        is_generic: element.is_generic,
        is_generic_in_job: element.is_generic && !has_header,
    })
}
