//! Links exported GIMPLE into one IR module.

use heddle_gimple::Unit;
use heddle_ir::{Diagnostic, Module, Severity, SourcePlace};

/// The device that `declare variant` selectors are matched against.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// 70 for `sm_70`.
    pub isa: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub diagnostics: Vec<Diagnostic>,
    /// The symbols without a device definition. An archive may have them.
    pub missing: Vec<String>,
}

/// Imports what the regions and variables of `units`, and the functions named in `roots`, reach. A unit of `library`
/// is read only if it defines a symbol that is needed and that `units` lack.
pub fn import(_units: &[Unit], _library: &[Unit], _roots: &[&str], _target: Target) -> Result<Module, Failure> {
    let message = "this build of Heddle cannot import code yet".into();
    let error = Diagnostic { severity: Severity::Error, place: SourcePlace::default(), message, notes: Vec::new() };
    Err(Failure { diagnostics: vec![error], missing: Vec::new() })
}
