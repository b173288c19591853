//! Loop nests with code between their levels, free of races by construction.
//!
//! Every iteration has a number of its own, its cell, and writes arrays only there. Everything else that it writes
//! is private to it or an accumulator. What an inner loop leaves becomes readable when that loop has ended.

use crate::accumulator::{Accumulator, Protection, operator_for};
use crate::axis::Axis;
use crate::case::Case;
use crate::syntax::{LONG, Language, Type, Variable};

const MOST_CELLS: u64 = 6000;
const DEEPEST: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    OpenMp,
    OpenAcc,
}

/// Teams or gangs, threads or workers, and lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    pub teams: bool,
    pub threads: bool,
    pub lanes: bool,
}

/// `length` elements of an array from `start` on; a scalar has none.
#[derive(Clone)]
struct Readable {
    variable: Variable,
    start: String,
    length: u64,
}

/// What the code at one place may do.
#[derive(Clone)]
pub struct Scope {
    /// The levels that loops may still use.
    pub free: Levels,
    /// Inside a loop that leaves its levels to the compiler.
    pub descriptive: bool,
    /// Inside a function, which has no outputs.
    pub called: bool,
    /// The host runs what comes before a loop here.
    pub on_host: bool,
    in_lanes: bool,
    numbers: Vec<String>,
    readables: Vec<Readable>,
    accumulators: Vec<Accumulator>,
    cell: String,
    cells: u64,
    depth: u32,
}

/// What the innermost directive must have clauses for.
#[derive(Default)]
pub struct Sharing {
    pub private: Vec<Variable>,
    pub reductions: Vec<Accumulator>,
}

/// A loop that awaits its directive.
pub struct Loop {
    pub levels: Levels,
    pub descriptive: bool,
    /// What must run before it.
    pub before: String,
    pub text: String,
    pub axes: usize,
    pub rectangular: bool,
    pub private: Vec<String>,
    pub reductions: Vec<Accumulator>,
    /// OpenMP's `lastprivate` and `ordered`.
    pub clauses: String,
}

pub struct Nest {
    pub case: Case,
    pub model: Model,
    pub sharing: Sharing,
}

impl Scope {
    pub fn outermost(language: Language) -> Scope {
        Scope {
            free: Levels { teams: true, threads: true, lanes: true },
            descriptive: false,
            called: false,
            on_host: true,
            in_lanes: false,
            numbers: vec![language.literal(LONG, 5)],
            readables: Vec::new(),
            accumulators: Vec::new(),
            cell: language.literal(LONG, 0),
            cells: 1,
            depth: 0,
        }
    }

    fn learn(&mut self, variable: Variable) {
        let length = variable.extents.first().copied().unwrap_or(0);
        self.readables.push(Readable { variable, start: "0".into(), length });
    }
}

impl Nest {
    /// Between 0 and 1008, and most likely made of what is newest.
    pub fn number(&mut self, scope: &Scope) -> String {
        let language = self.case.language;
        let mut sum = format!("{} * {}", self.case.rng.u32(1..40), self.newish(&scope.numbers));
        sum += &format!(" + {} + {}", scope.cell, self.case.rng.u32(..99));
        if !scope.readables.is_empty() && !self.case.one_in(4) {
            let Readable { variable, start, length } = self.newish(&scope.readables);
            let subscript = (length > 0).then(|| format!("{start} + {}", language.remainder(&sum, length)));
            sum += &format!(
                " + {}",
                language.digest(variable.ty, &language.element(&variable.name, subscript.as_slice()))
            );
        }
        language.remainder(sum, 1009)
    }

    fn newish<T: Clone>(&mut self, items: &[T]) -> T {
        let among = if self.case.one_in(3) { items.len() } else { items.len().min(2) };
        self.case.choose(&items[items.len() - among..])
    }

    /// Private to the iteration in `scope`; on the host, an output.
    fn local(&mut self, scope: &Scope, prefix: &str, ty: Type, extents: &[u64]) -> Variable {
        if scope.on_host {
            return self.case.output(prefix, ty, extents);
        }
        let variable = self.case.undeclared(prefix, ty, extents);
        self.sharing.private.push(variable.clone());
        variable
    }

    pub fn statements(&mut self, scope: &mut Scope) -> String {
        let count = self.case.rng.u32(1..=3);
        let nested_at = if scope.depth < DEEPEST { self.case.rng.u32(..=count + scope.depth / 2) } else { u32::MAX };
        let mut text = String::new();
        for position in 0..=count {
            text += &if position == nested_at || (scope.depth < 2 && self.case.one_in(8)) {
                self.inner(scope)
            } else {
                self.simple(scope)
            };
        }
        text
    }

    fn inner(&mut self, scope: &mut Scope) -> String {
        match self.case.rng.u32(..10) {
            0 => {
                let condition = format!("{} > 0", self.case.language.remainder(self.number(scope), 3));
                let body = self.statements(&mut Scope { depth: scope.depth + 1, ..scope.clone() });
                self.case.language.when(&condition, &body)
            }
            1 if !scope.called && !scope.descriptive => self.call(scope),
            2 | 3 => self.plain_loop(scope),
            _ if self.model == Model::OpenMp => self.openmp_inner(scope),
            _ => self.openacc_inner(scope),
        }
    }

    pub fn simple(&mut self, scope: &mut Scope) -> String {
        let (language, value, ty) = (self.case.language, self.number(scope), self.case.any_type());
        match self.case.rng.u32(..5) {
            0 | 1 if !scope.accumulators.is_empty() => {
                let accumulator = self.newish(&scope.accumulators);
                self.contribution(scope, &accumulator)
            }
            2 | 3 if !scope.called => self.update(scope).1,
            _ => {
                let variable = self.local(scope, "t", ty, &[]);
                scope.learn(variable.clone());
                language.assign(&variable.name, language.convert(ty, &language.remainder(value, 101)))
            }
        }
    }

    /// Shows an iteration that ran twice, or not at all.
    fn update(&mut self, scope: &Scope) -> (Variable, String) {
        let (language, ty) = (self.case.language, self.case.any_type());
        let array = self.case.output("a", ty, &[scope.cells]);
        let place = language.element(&array.name, std::slice::from_ref(&scope.cell));
        let sum = format!("{} + {}", language.digest(ty, &place), self.number(scope));
        let modulus = if ty == Type::Logical { 2 } else { 101 };
        (array, language.assign(&place, language.convert(ty, &language.remainder(sum, modulus))))
    }

    fn contribution(&mut self, scope: &Scope, accumulator: &Accumulator) -> String {
        let (language, Variable { name, extents, .. }) = (self.case.language, &accumulator.variable);
        let subscripts = Vec::from_iter(extents.iter().map(|&length| language.remainder(self.number(scope), length)));
        let value = self.number(scope);
        let text = accumulator.contribute(language, &language.element(name, &subscripts), &value);
        match accumulator.protection {
            Protection::Reduction => {
                self.sharing.reductions.push(accumulator.clone());
                text
            }
            Protection::Atomic if self.model == Model::OpenAcc => language.directive("acc atomic") + &text,
            Protection::Atomic if !scope.descriptive => language.directive("omp atomic") + &text,
            Protection::Critical if !scope.descriptive && !scope.in_lanes => {
                language.construct("omp critical", "", &text)
            }
            _ => String::new(),
        }
    }

    fn call(&mut self, scope: &mut Scope) -> String {
        let language = self.case.language;
        let name = self.case.undeclared(&format!("{}_f", self.case.name), LONG, &[]).name;
        let outer = (std::mem::take(&mut self.sharing), std::mem::take(&mut self.case.declarations));
        let (free, cells, in_lanes) = (scope.free, scope.cells, scope.in_lanes);
        let numbers = vec!["x".into(), "y".into()];
        let mut inside = Scope {
            free,
            cells,
            in_lanes,
            numbers,
            called: true,
            on_host: false,
            depth: 2,
            ..Scope::outermost(language)
        };
        let body = self.inner(&mut inside) + &language.assign("answer", self.number(&inside));
        let locals: String =
            std::mem::replace(&mut self.sharing, outer.0).private.iter().map(|it| language.declare(it)).collect();
        let declarations = std::mem::replace(&mut self.case.declarations, outer.1) + &locals;
        let directive = match (self.model, free.threads, free.lanes) {
            (Model::OpenMp, ..) => "omp declare target",
            (_, true, _) => "acc routine worker",
            (_, _, true) => "acc routine vector",
            _ => "acc routine seq",
        };
        self.case.functions += &language.function(&name, directive, &declarations, &body);
        let call = format!("{name}({}, {})", self.number(scope), self.number(scope));
        let result = self.local(scope, "t", LONG, &[]);
        scope.learn(result.clone());
        language.assign(&result.name, call)
    }

    pub fn plain_loop(&mut self, scope: &mut Scope) -> String {
        let nest = self.new_loop(&scope.clone(), scope, None, false);
        nest.before + &nest.text
    }

    /// Some of the free levels.
    pub fn some_levels(&mut self, Levels { teams, threads, lanes }: Levels) -> Levels {
        let (teams, threads) = (teams && !self.case.one_in(6), threads && self.case.rng.u32(..5) < 3);
        Levels { teams, threads, lanes: lanes && self.case.one_in(if teams || threads { 3 } else { 1 }) }
    }

    /// The axes, what must run before them, and whether every iteration that they count takes place.
    fn axes(&mut self, scope: &Scope, shared_out: bool, in_lanes: bool) -> (Vec<Axis>, String, bool) {
        let (language, mut room) = (self.case.language, MOST_CELLS / scope.cells);
        let mut count = |case: &mut Case| {
            let sizes: &[u64] =
                if shared_out { &[1, 2, 3, 5, 8, 13, 31, 32, 33, 64, 70, 129, 300, 1100] } else { &[1, 2, 3, 9] };
            let count = case.choose(&Vec::from_iter(sizes.iter().copied().filter(|&size| size <= room)));
            room /= count;
            count
        };
        let first = count(&mut self.case);
        match self.case.rng.u32(..12) {
            0 => (vec![Axis { count: 1, ..Axis::random(&mut self.case, 0, !scope.called) }], String::new(), false),
            1 | 2 if !scope.on_host => {
                let end = self.local(scope, "m", Type::Signed(32), &[]).name;
                let before = language.assign(&end, language.remainder(self.number(scope), first + 1));
                (vec![Axis::up_to(&mut self.case, &end, first)], before, false)
            }
            3 if language == Language::C
                && self.model == Model::OpenMp
                && first * first * scope.cells <= MOST_CELLS =>
            {
                let outer = Axis::up_to(&mut self.case, &first.to_string(), first);
                let inner = Axis::up_to(&mut self.case, &outer.index.name, first);
                (vec![outer, inner], String::new(), false)
            }
            _ => {
                let more = self.case.choose(&[0, 0, 0, 1, 1, 2]);
                let counts = Vec::from_iter([first].into_iter().chain((0..more).map(|_| count(&mut self.case))));
                // gfortran 12 crashes on a collapsed `simd` loop with a step other than 1.
                let unit_steps = more > 0 && in_lanes && language == Language::Fortran && self.model == Model::OpenMp;
                let axis = |count: u64| match unit_steps {
                    true => Axis::up_to(&mut self.case, &count.to_string(), count),
                    false => Axis::random(&mut self.case, count, !scope.called),
                };
                (counts.into_iter().map(axis).collect(), String::new(), true)
            }
        }
    }

    /// A new accumulator, and the code that gives it its first value.
    fn accumulator(&mut self, scope: &Scope, levels: Levels) -> (Accumulator, String) {
        let (language, ty) = (self.case.language, self.case.any_type());
        let protection = match self.case.rng.u32(..6) {
            0 if !matches!(ty, Type::Complex | Type::Logical) => Protection::Atomic,
            1 if self.model == Model::OpenMp && !levels.teams => Protection::Critical,
            _ => Protection::Reduction,
        };
        let may_be_array = (self.model == Model::OpenMp || protection == Protection::Atomic) && self.case.one_in(4);
        let extents = Vec::from_iter(may_be_array.then(|| self.case.rng.u64(1..6)));
        let variable = self.local(scope, "r", ty, &extents);
        let accumulator = Accumulator { operator: operator_for(&mut self.case, ty, protection), variable, protection };
        let name = &accumulator.variable.name;
        let places = extents
            .first()
            .map_or(vec![name.clone()], |&n| (0..n).map(|at| language.element(name, &[at.to_string()])).collect());
        let start = places.iter().map(|place| language.assign(place, accumulator.first_value(language))).collect();
        (accumulator, start)
    }

    /// Without `levels` it gets no directive. What runs before it sees only `entry`. `scope` learns its results.
    pub fn new_loop(&mut self, entry: &Scope, scope: &mut Scope, levels: Option<Levels>, descriptive: bool) -> Loop {
        let (language, has_directive, levels) = (self.case.language, levels.is_some(), levels.unwrap_or_default());
        let (axes, mut before, is_full) = self.axes(entry, has_directive, levels.lanes || descriptive);
        let count: u64 = axes.iter().map(|axis| axis.count).product();
        let ordinal = axes[1..]
            .iter()
            .fold(axes[0].ordinal.clone(), |sum, it| format!("({sum}) * {} + {}", it.count, it.ordinal));
        let mut inside = Scope { on_host: false, cells: scope.cells * count, depth: scope.depth + 1, ..scope.clone() };
        inside.descriptive |= descriptive;
        inside.in_lanes |= levels.lanes;
        let Levels { threads, lanes, .. } = scope.free;
        inside.free = Levels {
            teams: false,
            threads: threads && !levels.threads && !levels.lanes,
            lanes: lanes && !levels.lanes,
        };
        inside.numbers.extend(axes.iter().map(|axis| axis.ordinal.clone()));

        let mut own = Vec::new();
        for _ in 0..self.case.choose(&[0, 1, 1, 2, 3]) {
            let (accumulator, start) = self.accumulator(entry, levels);
            before += &start;
            own.push(accumulator);
        }
        inside.accumulators.extend(own.clone());
        let prescribes = has_directive && self.model == Model::OpenMp && !inside.descriptive;
        let mut result = |nest: &mut Nest, wanted: bool, prefix, extents: &[u64]| {
            let ty = if prefix == "o" { LONG } else { nest.case.any_type() };
            let variable = (wanted && nest.case.one_in(3)).then(|| nest.local(entry, prefix, ty, extents))?;
            scope.learn(variable.clone());
            Some(variable)
        };
        let last = result(self, is_full && prescribes, "l", &[]);
        let table = result(self, is_full && count <= 70, "s", &[count]);
        let in_order =
            result(self, prescribes && is_full && levels == Levels { threads: true, ..Levels::default() }, "o", &[]);

        let outer = has_directive.then(|| std::mem::take(&mut self.sharing));
        let cell = self.local(&inside, "c", LONG, &[]).name;
        let mut body = language.assign(&cell, format_args!("{} * {count} + {ordinal}", scope.cell));
        inside.cell = cell;
        body += &self.statements(&mut inside);
        own.iter().for_each(|accumulator| body += &self.contribution(&inside, accumulator));
        for (variable, subscript) in [(&last, None), (&table, Some(ordinal))] {
            let Some(variable) = variable else { continue };
            let value = language.convert(variable.ty, &language.remainder(self.number(&inside), 101));
            body += &language.assign(&language.element(&variable.name, subscript.as_slice()), value);
        }
        let mut clauses = last.map(|last| format!(" lastprivate({})", last.name)).unwrap_or_default();
        if let Some(Variable { name, .. }) = &in_order {
            let next = language.remainder(format!("3 * {name} + {}", self.number(&inside)), 1009);
            body += &language.construct("omp ordered", "", &language.assign(name, next));
            before += &language.assign(name, 1);
            clauses += " ordered";
        }
        if !scope.called {
            let (variable, text) = self.update(&inside);
            scope.readables.push(Readable { variable, start: format!("{} * {count}", scope.cell), length: count });
            body += &text;
        }
        own.iter().for_each(|accumulator| scope.learn(accumulator.variable.clone()));

        let Sharing { private, mut reductions } =
            outer.map(|it| std::mem::replace(&mut self.sharing, it)).unwrap_or_default();
        reductions.sort_by_key(|it| it.variable.name.clone());
        reductions.dedup_by_key(|it| it.variable.name.clone());
        self.sharing.reductions.extend(reductions.clone());
        self.sharing.reductions.retain(|it| own.iter().all(|own| own.variable.name != it.variable.name));
        let private = self.declare_private(&private, &mut body);
        let text = axes.iter().rev().fold(body, |body, axis| self.close(axis, &body));
        let rectangular = is_full || axes.len() == 1;
        Loop { levels, descriptive, before, text, axes: axes.len(), rectangular, private, reductions, clauses }
    }

    /// Returns the names of those that need a clause, as they are not declared in `body`.
    pub fn declare_private(&mut self, variables: &[Variable], body: &mut String) -> Vec<String> {
        let declarations: String = variables.iter().map(|variable| self.case.language.declare(variable)).collect();
        if self.case.language == Language::C && self.case.one_in(2) {
            body.insert_str(0, &declarations);
            return Vec::new();
        }
        self.case.declarations += &declarations;
        variables.iter().map(|variable| variable.name.clone()).collect()
    }

    fn close(&mut self, axis: &Axis, body: &str) -> String {
        let language = self.case.language;
        if language == Language::C {
            return language.repeat(&format!("{} {}", language.type_name(axis.index.ty), axis.header), body);
        }
        self.sharing.private.push(axis.index.clone());
        language.repeat(&axis.header, body)
    }
}
