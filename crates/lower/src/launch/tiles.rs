//! Adds a version of a stage for large nests, in which each thread has a tile of iterations.

use heddle_abi::launch::Operator;
use heddle_analysis::survey::Survey;
use heddle_ir::{Diagnostic, Module, Severity};
use heddle_tune::unroll_and_jam::{Tiled, tiled_version};

use super::{StagePlan, Version};
use crate::Launches;

impl Launches {
    pub fn version_by_tiling(&mut self, module: &mut Module, survey: &Survey) -> Vec<Diagnostic> {
        self.stages.iter_mut().filter_map(|stage| stage.tile_fastest_version(module, survey)).collect()
    }
}

impl StagePlan {
    fn tile_fastest_version(&mut self, module: &mut Module, survey: &Survey) -> Option<Diagnostic> {
        let fastest = &self.versions[0];
        let Tiled { mut function, condition, buffer, location, shape: [rows, columns] } =
            tiled_version(&module.functions[fastest.function], self.surroundings(module, survey))?;
        let is_large = fastest.evaluator(&function, &mut self.host).value(condition)?;
        let condition = self.host.binary(Operator::And, fastest.condition, is_large);
        if self.host.known(condition) == Some(0) {
            return None;
        }
        let staging = buffer.map(|buffer| module.globals.push(buffer));
        function.name += ".tiled";
        let version =
            Version { function: module.functions.push(function), condition, sources: fastest.sources.clone() };
        self.staged = staging.and(Some(version.function));
        self.versions.insert(0, version);
        let means = staging.map_or("", |_| ", through shared memory");
        let text =
            format!("loop is tiled where it is large: each thread runs {rows} by {columns} iterations as one{means}");
        Some(module.diagnostic(Severity::Remark, location, text))
    }
}
