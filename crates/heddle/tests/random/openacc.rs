//! OpenACC's directives for a nest.

use crate::case::{Case, clause};
use crate::nest::{Levels, Loop, Model, Nest, Scope, Sharing};
use crate::openmp::reduction_clauses;

pub fn generate(case: Case) -> String {
    let mut nest = Nest { case, model: Model::OpenAcc, sharing: Sharing::default() };
    let region = nest.compute_region();
    nest.case.finish(&region)
}

impl Nest {
    fn compute_region(&mut self) -> String {
        let (language, mut scope) = (self.case.language, Scope::outermost(self.case.language));
        let name = self.case.choose(&["parallel", "parallel", "parallel", "parallel", "kernels", "serial"]);
        let (levels, descriptive) = (self.some_levels(scope.free), self.case.one_in(4));
        let nest = self.new_loop(&scope.clone(), &mut scope, Some(levels), descriptive);
        self.declare_indices();
        let mut clauses = clause("copy(", &self.case.output_names());
        if name != "serial" {
            // Every gang would run a loop that is not shared among them.
            let gangs_share = levels.teams || descriptive;
            clauses += &if gangs_share {
                self.case.maybe_clause(2, "num_gangs", &["1", "3", "40"])
            } else {
                " num_gangs(1)".into()
            };
            clauses += &self.case.maybe_clause(3, "num_workers", &["1", "2", "5", "8"]);
            clauses += &self.case.maybe_clause(3, "vector_length", &["32", "64", "128"]);
        }
        let own = self.loop_clauses(&nest) + if name == "kernels" && self.case.one_in(2) { " independent" } else { "" };
        if self.case.one_in(2) {
            return nest.before + &language.directive(&format!("acc {name} loop{clauses}{own}")) + &nest.text;
        }
        let text = language.directive(&format!("acc loop{own}")) + &nest.text;
        nest.before + &language.construct(&format!("acc {name}"), &clauses, &text)
    }

    fn loop_clauses(&mut self, nest: &Loop) -> String {
        let Levels { teams, threads, lanes } = nest.levels;
        let levels =
            [(teams, " gang"), (threads, " worker"), (lanes, " vector"), (!teams && !threads && !lanes, " seq")];
        let mut clauses: String =
            levels.iter().filter(|level| level.0 && !nest.descriptive).map(|level| level.1).collect();
        if teams && lanes && !threads && self.case.one_in(2) {
            clauses +=
                &clause("tile(", &Vec::from_iter((0..nest.axes).map(|_| self.case.choose(&["2", "8", "*"]).into())));
        } else if nest.axes > 1 {
            clauses += &format!(" collapse({})", nest.axes);
        }
        clauses + &clause("private(", &nest.private) + &reduction_clauses(nest)
    }

    pub fn openacc_inner(&mut self, scope: &mut Scope) -> String {
        let levels = self.some_levels(scope.free);
        let descriptive = scope.descriptive || (levels != Levels::default() && self.case.one_in(5));
        let nest = self.new_loop(&scope.clone(), scope, Some(levels), descriptive);
        let clauses = self.loop_clauses(&nest);
        nest.before + &self.case.language.directive(&format!("acc loop{clauses}")) + &nest.text
    }
}
