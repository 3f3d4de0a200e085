//! `bind FOLDER FILE…` writes the JavaScript that loads each WebAssembly file, as `wasm-bindgen --target web` does.
//! That command has to have the version of Cargo.lock's `wasm-bindgen`, and this one always does.

use std::{env, error::Error};

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1);
    let folder = arguments.next().ok_or("usage: bind FOLDER FILE…")?;
    for file in arguments {
        let mut bindgen = Bindgen::new();
        bindgen.input_path(file).web(true)?.omit_default_module_path(false).remove_name_section(true);
        bindgen.generate(&folder)?;
    }
    Ok(())
}
