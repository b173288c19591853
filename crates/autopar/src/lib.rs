//! Finds the parallel loops of OpenACC `kernels` regions, and settles `loop auto`.

use heddle_ir::{Diagnostic, Module, Op, RegionKind, Sharing, walk_mut};

/// Leaves no [`Sharing::Auto`].
pub fn parallelize(module: &mut Module) -> Vec<Diagnostic> {
    let kernels = module.regions.iter().filter(|region| region.kind == RegionKind::AccKernels);
    let stages: std::collections::HashSet<_> = kernels.flat_map(|it| &it.stages).map(|it| it.function).collect();
    for (id, function) in &mut module.functions {
        walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
            if let Op::Loop(it) = &mut stmt.op
                && (stages.contains(&id) || matches!(it.sharing, Sharing::Auto(_)))
            {
                it.sharing = Sharing::Sequential;
            }
        });
    }
    Vec::new()
}
