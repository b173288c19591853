//! OpenMP's directives for a nest.

use crate::case::{Case, clause};
use crate::nest::{Levels, Loop, Model, Nest, Scope, Sharing};

const SCHEDULES: &[&str] =
    &["static", "static, 1", "static, 5", "dynamic", "dynamic, 3", "guided", "guided, 2", "auto", "runtime"];

pub fn generate(case: Case) -> String {
    let mut nest = Nest { case, model: Model::OpenMp, sharing: Sharing::default() };
    let region = if nest.case.one_in(6) { nest.serial_target() } else { nest.loop_target() };
    nest.case.finish(&region)
}

pub fn reduction_clauses(nest: &Loop) -> String {
    nest.reductions.iter().map(|it| format!(" reduction({}: {})", it.operator, it.variable.name)).collect()
}

impl Nest {
    fn maps(&self) -> String {
        clause("map(tofrom: ", &self.case.output_names())
    }

    fn serial_target(&mut self) -> String {
        let mut scope = Scope::outermost(self.case.language);
        (scope.on_host, scope.free.teams) = (false, false);
        let mut body = self.statements(&mut scope);
        let private = std::mem::take(&mut self.sharing.private);
        let private = clause("private(", &self.declare_private(&private, &mut body));
        self.case.language.construct("omp target", &(self.maps() + &private), &body)
    }

    fn loop_target(&mut self) -> String {
        let (language, mut scope) = (self.case.language, Scope::outermost(self.case.language));
        let levels = self.some_levels(scope.free);
        let descriptive = !levels.lanes && self.case.one_in(6);
        let nest = self.new_loop(&scope.clone(), &mut scope, Some(levels), descriptive);
        self.declare_indices();
        let (name, clauses) = self.loop_directive(&nest, true);
        let reductions = reduction_clauses(&nest);
        let mut teams = String::new();
        if levels.teams {
            teams += &self.case.maybe_clause(2, "num_teams", &["1", "2", "7", "40"]);
            teams += &self.case.maybe_clause(3, "thread_limit", &["1", "5", "32", "48", "128"]);
        }
        let first = if levels.teams { "teams " } else { "" };
        if !self.case.one_in(3) {
            let directive = format!("omp target {first}{name}{}{teams}{clauses}{reductions}", self.maps());
            return nest.before + &language.directive(&directive) + &nest.text;
        }
        let own = if name == "distribute" { "" } else { &reductions };
        let mut text = language.directive(&format!("omp {name}{clauses}{own}")) + &nest.text;
        if levels.teams {
            text = language.construct("omp teams", &(teams + if name == "loop" { "" } else { &reductions }), &text);
        }
        nest.before + &language.construct("omp target", &self.maps(), &text)
    }

    /// The outermost loop's indices are private without a clause.
    pub fn declare_indices(&mut self) {
        for index in std::mem::take(&mut self.sharing.private) {
            self.case.declarations += &self.case.language.declare(&index);
        }
    }

    fn parallel_clauses(&mut self) -> String {
        self.case.maybe_clause(3, "num_threads", &["1", "2", "7", "32", "33", "100"])
    }

    /// The name without `teams`, and the clauses without reductions.
    fn loop_directive(&mut self, nest: &Loop, starts_threads: bool) -> (String, String) {
        let (Levels { teams, threads, lanes }, case) = (nest.levels, &mut self.case);
        let mut clauses = clause("private(", &nest.private) + &nest.clauses;
        if nest.axes > 1 {
            clauses += &format!(" collapse({})", nest.axes);
        }
        if nest.descriptive {
            return (if teams { "loop" } else { "parallel loop" }.into(), clauses);
        }
        if teams && nest.rectangular {
            clauses += &case.maybe_clause(3, "dist_schedule", &["static", "static, 1", "static, 6", "static, 64"]);
        }
        if threads && nest.rectangular {
            clauses += &case.maybe_clause(2, "schedule", SCHEDULES);
        }
        if lanes {
            let name = case.choose(&["safelen", "simdlen"]);
            clauses += &case.maybe_clause(3, name, &["1", "4", "16", "64"]);
        }
        let words = [
            (teams, "distribute"),
            (threads && starts_threads, "parallel"),
            (threads, case.language.pick("for", "do")),
            (lanes, "simd"),
        ];
        if threads && starts_threads {
            clauses += &self.parallel_clauses();
        }
        (Vec::from_iter(words.into_iter().filter(|word| word.0).map(|word| word.1)).join(" "), clauses)
    }

    fn with_directive(&mut self, nest: &Loop, starts_threads: bool) -> String {
        let (name, clauses) = self.loop_directive(nest, starts_threads);
        self.case.language.directive(&format!("omp {name}{clauses}{}", reduction_clauses(nest))) + &nest.text
    }

    pub fn openmp_inner(&mut self, scope: &mut Scope) -> String {
        let nests_threads = scope.free.lanes && self.case.one_in(8);
        let levels = self.some_levels(Levels { threads: scope.free.threads || nests_threads, ..scope.free });
        if levels == Levels::default() {
            return self.plain_loop(scope);
        }
        if levels.threads && !scope.descriptive && self.case.one_in(3) {
            return self.parallel_region(scope);
        }
        let descriptive = !levels.lanes && self.case.one_in(8);
        let nest = self.new_loop(&scope.clone(), scope, Some(levels), descriptive);
        nest.before.clone() + &self.with_directive(&nest, true)
    }

    /// Loops and single statements, each of which sees what those before it left.
    fn parallel_region(&mut self, scope: &mut Scope) -> String {
        let (language, entry) = (self.case.language, scope.clone());
        let (mut before, mut body) = (String::new(), String::new());
        for _ in 0..self.case.rng.u32(1..=2) {
            let levels = Levels { teams: false, threads: true, lanes: self.case.one_in(4) };
            let nest = self.new_loop(&entry, scope, Some(levels), false);
            before += &nest.before;
            body += &self.with_directive(&nest, false);
            body += &match self.case.rng.u32(..3) {
                0 => language.construct("omp single", "", &self.simple(scope)),
                1 => language.construct("omp masked", "", &self.simple(scope)) + &language.directive("omp barrier"),
                _ => String::new(),
            };
        }
        before + &language.construct("omp parallel", &self.parallel_clauses(), &body)
    }
}
