//! The one ordered list of passes, from the imported module to kernels and their launches.

mod compilation;
mod pass;
mod passes;

pub use compilation::Compilation;
pub use heddle_target::Gpu;
pub use pass::Pass;
pub use passes::PASSES;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is no optional pass; there are `all`, {names}", names = optional_names().join(", "))]
pub struct UnknownPass(String);

pub fn optional_names() -> Vec<&'static str> {
    PASSES.iter().filter(|pass| pass.is_optional).map(|pass| pass.name).collect()
}

/// The passes without the optional ones that `disabled` names, with commas between. `all` names them all.
pub fn passes_without(disabled: &str) -> Result<Vec<&'static Pass>, UnknownPass> {
    let names: Vec<_> = disabled.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    if let Some(unknown) = names.iter().find(|name| **name != "all" && !optional_names().contains(name)) {
        return Err(UnknownPass((*unknown).into()));
    }
    let is_off = |pass: &Pass| pass.is_optional && (names.contains(&"all") || names.contains(&pass.name));
    Ok(PASSES.iter().filter(|pass| !is_off(pass)).collect())
}
