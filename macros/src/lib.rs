//! `#[devpick::kernels]`. Programs use it through the `devpick` crate.
//!
//! It is a thin generator: `devpick-wgsl` checks the kernel and describes it, and `devpick::typed` does the work at run
//! time. A module that is generic over its precision is described twice, and whatever differs is written with `R`.
#![forbid(unsafe_code)]

mod cache;
mod constants;
mod entry_points;
mod kernels;
mod names;
mod options;
mod source;
mod structs;
mod types;

use devpick_core::{Error, ErrorKind, Result};
use devpick_wgsl::Interface;
use names::Names;
use options::Options;
use proc_macro2::TokenStream;
use quote::quote;
use source::{Checked, Input};
use syn::parse_macro_input;
use types::Types;

/// Checks a WGSL file as the crate is compiled, and fills a module with typed bindings for it.
///
/// ```ignore
/// #[devpick::kernels("src/heat.wgsl")]
/// mod heat {}
///
/// let context = heat::open(devpick::Auto::new())?;
/// let (old, mut next) = (context.upload(&start)?, context.zeros(start.len())?);
/// heat::compile(&context)?.step.launch(start.len(), heat::Step { rate: 0.1, old: &old, next: &mut next })?;
/// ```
///
/// The path starts at the folder of the crate's `Cargo.toml`. These may follow it:
///
/// | Option | Effect |
/// | --- | --- |
/// | `real = f64` | Replaces the type in `alias real = …;` |
/// | `real = f32 \| f64` | The same, and the bindings are generic over `R: devpick::Real` |
/// | `root = "shaders"` | The folder that `import package::` starts from, in place of the file's own |
///
/// The module gets each struct and constant under its own name; for each entry point, a struct of its arguments; and
/// `open`, `compile` and `kernels`. `cargo doc --document-private-items` shows them all, and `docs/bindings.md` in the
/// repository is the manual.
#[proc_macro_attribute]
pub fn kernels(options: proc_macro::TokenStream, module: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let options = parse_macro_input!(options as Options);
    let mut module = parse_macro_input!(module as syn::ItemMod);
    let Some((_, items)) = &mut module.content else {
        return syn::Error::new_spanned(module, "the module needs braces, as in `mod heat {}`")
            .into_compile_error()
            .into();
    };
    let bindings = bindings(&options, &module.ident, items)
        .unwrap_or_else(|error| syn::Error::new(options.path.span(), error).into_compile_error());
    items.push(syn::Item::Verbatim(bindings));
    let about = format!("Bindings for {}.", code(&options.path.value()));
    let about = module.attrs.iter().all(|attribute| !attribute.path().is_ident("doc")).then(|| quote!(#[doc = #about]));
    quote!(#about #module).into()
}

/// What each part of the generator reads.
struct Module<'a> {
    checked: &'a Checked,
    types: Types<'a>,
    names: Names,
}

impl Module<'_> {
    /// What the precisions have in common can be read from either.
    fn interface(&self) -> &Interface {
        self.checked.interfaces()[0]
    }

    /// A doc comment, followed by a declaration as the WGSL has it. None of that is read as Markdown.
    fn doc(&self, summary: &str, declared: &str) -> TokenStream {
        let written = devpick_core::text::printable(self.interface().quotes.get(declared).map_or("", String::as_str));
        let fence = "`".repeat(longest_backticks(&written).max(2) + 1);
        let text = format!("{summary}\n\n{fence}wgsl\n{written}\n{fence}");
        quote!(#[doc = #text])
    }
}

fn bindings(options: &Options, name: &syn::Ident, own_items: &[syn::Item]) -> Result<TokenStream> {
    let input = Input::read(options)?;
    let module = format!("{name} {} {:?}", input.files[0], input.aliases);
    let inputs = format!("{input:?} {}", quote!(#(#own_items)*));
    let code = cache::get_or_generate(&module, &inputs, || Ok(generate(&input.check()?, own_items)?.to_string()))?;
    code.parse().map_err(|error: proc_macro2::LexError| Error::new(ErrorKind::Kernel, error))
}

fn generate(checked: &Checked, own_items: &[syn::Item]) -> Result<TokenStream> {
    let [single, double] = checked.interfaces();
    let module =
        Module { checked, types: Types::new([&single.structs, &double.structs])?, names: Names::of(single, own_items) };
    let (structs, constants) = (structs::generate(&module)?, constants::generate(&module)?);
    let (entry_points, kernels) = (entry_points::generate(&module)?, kernels::generate(&module)?);
    Ok(quote!(#structs #constants #entry_points #kernels))
}

/// Text as inline code in Markdown.
fn code(text: &str) -> String {
    let marks = "`".repeat(longest_backticks(text) + 1);
    format!("{marks} {} {marks}", devpick_core::text::one_line(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
