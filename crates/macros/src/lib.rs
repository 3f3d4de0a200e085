//! The `ClType` derive of `bevy_opencl`. Use it through that crate.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Data, DataStruct, DeriveInput, Error, Fields, ext::IdentExt, parse_macro_input, spanned::Spanned};

/// The keywords of OpenCL C, which Rust allows as a field's name, if only after `r#`.
const RESERVED: &str = "auto bool break case char const constant continue default do double else enum extern false \
    float for generic global goto half if inline int kernel local long pipe private read_only read_write register \
    restrict return short signed sizeof static struct switch true typedef union unsigned void volatile while write_only";

/// Gives a struct with named fields its OpenCL C declaration, and checks that both lay it out alike.
#[proc_macro_derive(ClType)]
pub fn derive_cl_type(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. })
            if !fields.named.is_empty() && input.generics.params.is_empty() =>
        {
            &fields.named
        }
        _ => return Err(Error::new(name.span(), "`ClType` needs a struct with named fields and no generics")),
    };
    let cl_type = quote!(::bevy_opencl::ClType);
    let (mut idents, mut labels, mut types, mut checks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for field in fields {
        let (Some(ident), ty) = (&field.ident, &field.ty) else { continue };
        let label = ident.unraw().to_string();
        if RESERVED.split(' ').any(|word| word == label) {
            return Err(Error::new(ident.span(), format!("field `{label}` is a keyword of OpenCL C; rename it")));
        }
        let wrong_size = format!(
            "field `{label}` of `{name}` is larger in OpenCL C, where three components take the room of four; \
             use `Vec4`, `Vec3A` or `[f32; 3]`"
        );
        let misplaced = format!(
            "field `{label}` of `{name}` would lie further on in OpenCL C, which aligns a vector to its size; \
             put the widest fields first, or add padding before it"
        );
        checks.push(quote_spanned! {field.span()=>
            assert!(::core::mem::size_of::<#ty>() == <#ty as #cl_type>::SIZE, #wrong_size);
            assert!(::core::mem::offset_of!(#name, #ident) == end.next_multiple_of(<#ty as #cl_type>::ALIGN), #misplaced);
            end = ::core::mem::offset_of!(#name, #ident) + <#ty as #cl_type>::SIZE;
        });
        idents.push(ident);
        labels.push(label);
        types.push(ty);
    }
    let padded = format!(
        "`{name}` would have another size in OpenCL C, which pads a struct to a multiple of its widest field; \
         add padding after field `{}`",
        labels.last().map_or("", String::as_str)
    );
    let c_name = name.unraw().to_string();

    Ok(quote! {
        impl #cl_type for #name {
            const NAME: &'static str = #c_name;
            const SIZE: usize = ::core::mem::size_of::<Self>();
            const ALIGN: usize = {
                let mut align = 1;
                #(if <#types as #cl_type>::ALIGN > align { align = <#types as #cl_type>::ALIGN; })*
                align
            };

            fn list_fields(offset: usize, fields: &mut ::std::vec::Vec<::core::ops::Range<usize>>) {
                #(<#types as #cl_type>::list_fields(offset + ::core::mem::offset_of!(#name, #idents), fields);)*
            }

            fn list_numbers(path: &str, offset: usize, all: &mut ::std::vec::Vec<::bevy_opencl::derive::Numbers>) {
                #(<#types as #cl_type>::list_numbers(
                    &::bevy_opencl::derive::Numbers::path_of(path, #labels),
                    offset + ::core::mem::offset_of!(#name, #idents),
                    all,
                );)*
            }

            fn declare(declarations: &mut ::std::vec::Vec<::std::string::String>) {
                #(<#types as #cl_type>::declare(declarations);)*
                let fields = [#(<#types as #cl_type>::field(#labels)),*].join(";\n    ");
                let declaration = ::std::format!("typedef struct {{\n    {fields};\n}} {};", #c_name);
                if !declarations.contains(&declaration) {
                    declarations.push(declaration);
                }
            }
        }

        ::bevy_opencl::derive::submit!(::bevy_opencl::derive::Description::of::<#name>());

        const _: () = {
            let mut end = 0usize;
            #(#checks)*
            assert!(::core::mem::size_of::<#name>() == end.next_multiple_of(<#name as #cl_type>::ALIGN), #padded);
        };
    })
}
