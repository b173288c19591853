//! Writes a lowered module in LLVM's text form.
//!
//! Needs: a module that passes `verify_lowered`.
//!
//! Pointers are generic, and LLVM infers their address spaces. Operations whose intrinsics differ between LLVM
//! versions are inline PTX. What may alias, change or be private is marked in the IR, or asked of the analysis.

mod arithmetic;
mod atomic;
mod function;
mod globals;
mod loop_hints;
mod machine;
mod memory;
mod metadata;
mod parts;
mod private_arrays;
mod usage;
mod value;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use heddle_analysis::survey::Survey;
use heddle_ir::Module;

use crate::Target;
use function::FunctionWriter;
pub(crate) use globals::FORWARD_SUFFIX;
use globals::Globals;
use metadata::Metadata;
use parts::{Division, Part};

/// What the functions of a module share.
struct Shared<'a> {
    module: &'a Module,
    survey: &'a OnceCell<Survey>,
    target: Target,
    metadata: Metadata,
    declarations: BTreeSet<String>,
    needs_wide_arithmetic: bool,
}

/// One text for each part.
pub fn emit(module: &Module, target: &Target) -> Vec<String> {
    let Division { parts, common } = parts::divide(module);
    let (globals, survey) = (Globals::new(module, common), OnceCell::new());
    let write =
        |(number, part): (usize, &Part)| emit_part(module, &survey, target, part, &globals.write(part, number == 0));
    parts.iter().enumerate().map(write).collect()
}

fn emit_part(module: &Module, survey: &OnceCell<Survey>, target: &Target, part: &Part, globals: &str) -> String {
    let (metadata, declarations) = (Metadata::new(), BTreeSet::new());
    let mut shared = Shared { module, survey, target: *target, metadata, declarations, needs_wide_arithmetic: false };
    let mut text = format!("target triple = \"{}\"\n\n", crate::compile::TRIPLE.to_string_lossy());
    text += globals;
    for function in part.functions.iter().map(|&id| &module.functions[id]) {
        text += &FunctionWriter::write(&mut shared, function);
    }
    if shared.needs_wide_arithmetic {
        text += include_str!("wide.ll");
        shared.declarations.insert("declare i128 @llvm.ctlz.i128(i128, i1)\n".into());
    }
    text.extend(shared.declarations);
    text + &shared.metadata.finish()
}

/// An LLVM string literal.
fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        let plain = byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        if plain { text.push(byte.into()) } else { text += &format!("\\{byte:02X}") }
    }
    text + "\""
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
