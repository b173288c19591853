//! Valid regions that an optimizer is likely to get wrong: each relies on one guarantee of order or of aliasing.

use crate::case::{Case, clause};
use crate::syntax::{LONG, Language, Type};

const EXTENT: u64 = 700;

struct Hazard {
    case: Case,
    language: Language,
    /// Three arrays of one type.
    arrays: Vec<String>,
    ty: Type,
    /// At most `EXTENT - 8`, and perhaps 0.
    count: String,
    /// The language's word for a worksharing loop.
    share: &'static str,
}

pub fn generate(mut case: Case) -> String {
    let (language, ty) = (case.language, case.choose(&[Type::Signed(32), LONG]));
    let arrays = (0..3).map(|_| case.output("a", ty, &[EXTENT]).name).collect();
    let count = if case.one_in(8) { case.choose(&[0, 1]) } else { case.choose(&[31, 33, 257, 600, 692]) };
    let count = if case.one_in(3) { count.to_string() } else { case.input(Type::Signed(32), count) };
    case.declarations += language.pick("int i, j;\n", "integer :: i, j\n");
    let mut it = Hazard { case, language, arrays, ty, count, share: language.pick("for", "do") };
    let kinds: [fn(&mut Hazard) -> String; 10] = [
        Hazard::aliases,
        Hazard::chunks,
        Hazard::forward_simd,
        Hazard::one_thread,
        Hazard::paired_updates,
        Hazard::scan,
        Hazard::triangle,
        Hazard::custom_reduction,
        Hazard::latest,
        Hazard::search,
    ];
    // Each program of ten regions has them all.
    let region = kinds[it.case.seed as usize % kinds.len()](&mut it);
    it.case.finish(&region)
}

impl Hazard {
    fn at(&self, array: &str, subscript: &str) -> String {
        self.language.element(array, &[subscript.into()])
    }

    fn any(&mut self, subscript: &str) -> String {
        let array = self.case.choose(&self.arrays);
        self.at(&array, subscript)
    }

    fn mix(&mut self, a: &str, b: &str) -> String {
        let sum = format!("{} + {} * {} + i", self.language.long(a), self.case.rng.u32(1..9), self.language.long(b));
        self.language.convert(self.ty, &self.language.remainder(sum, 1009))
    }

    fn each(&self, body: &str) -> String {
        self.language.repeat(&self.language.counting("i", &self.count), body)
    }

    fn target(&self, directive: &str, body: &str) -> String {
        let maps = clause("map(tofrom: ", &self.case.output_names());
        self.language.directive(&format!("omp target {directive}{maps}")) + &self.each(body)
    }

    /// Each iteration keeps to its own elements, which it reaches by several names, some of them atomically.
    fn aliases(&mut self) -> String {
        let (language, mut names) = (self.language, Vec::new());
        for _ in 0..3 {
            let array = if self.case.one_in(4) { self.case.choose(&self.arrays) } else { self.arrays[0].clone() };
            let name = self.case.undeclared("p", self.ty, &[]).name;
            let ty = language.type_name(self.ty);
            let declaration =
                language.pick(format!("{ty} *{name};\n"), format!("{ty}, pointer :: {name}(:)\ntarget {array}\n"));
            self.case.declarations += &declaration
                .lines()
                .filter(|line| !self.case.declarations.contains(&format!("{line}\n")))
                .map(|line| format!("{line}\n"))
                .collect::<String>();
            self.case.setup +=
                &language.pick(format!("{name} = {array} + zero;\n"), format!("{name}(0:) => {array}\n"));
            names.push(name);
        }
        let [table, read, written] = [0, 1, 2].map(|at| self.at(&names[at], "i"));
        let atomic = language.directive("omp atomic") + &language.assign(&table, format_args!("{table} + 5"));
        let mut body = [atomic, language.assign(&written, self.mix(&read, &written))];
        if self.case.one_in(3) {
            body.reverse();
        }
        let mut body = body.concat();
        if self.case.one_in(3) {
            body = language.repeat(&language.counting("j", 3), &body);
        }
        let sections = Vec::from_iter(names.iter().map(|it| language.pick(format!("{it}[0:{EXTENT}]"), it.clone())));
        let maps = if self.case.one_in(3) { String::new() } else { clause("map(tofrom: ", &sections) };
        let region =
            language.directive(&format!("omp target teams distribute parallel {} private(j){maps}", self.share));
        language.construct("omp target data", &clause("map(tofrom: ", &self.arrays), &(region + &self.each(&body)))
    }

    /// A recurrence that starts anew with each chunk, or none at all.
    fn chunks(&mut self) -> String {
        let (language, chunk, share) = (self.language, self.case.choose(&[2, 4, 7, 64]), self.share);
        let size =
            if self.case.one_in(2) { chunk.to_string() } else { self.case.input(Type::Signed(32), chunk.into()) };
        let directive = self.case.choose(&[
            format!("parallel {share} schedule(static, {size})"),
            format!("parallel {share} schedule(dynamic, {size})"),
            format!("parallel {share} schedule(nonmonotonic: dynamic, {size})"),
            format!("parallel {share} schedule(monotonic: dynamic, {size}) num_threads(5)"),
            format!("teams distribute dist_schedule(static, {size})"),
            format!("teams distribute parallel {share} dist_schedule(static, 3 * {size}) schedule(static, {size})"),
        ]);
        let (own, before) = (
            self.at(&self.arrays[0], "i"),
            if self.case.one_in(4) { self.any("i") } else { self.at(&self.arrays[0], "i - 1") },
        );
        let step = language.assign(&own, self.mix(&own, &before));
        self.target(
            &directive,
            &language.when(&format!("{} > 0", language.remainder(language.long("i"), chunk)), &step),
        )
    }

    /// The later statement uses what the earlier wrote in an earlier iteration, or overwrites what it read there.
    fn forward_simd(&mut self) -> String {
        let (language, ahead) = (self.language, format!("i + {}", self.case.choose(&[1, 2, 5])));
        let [a, b, c] = [0, 1, 2].map(|at| self.at(&self.arrays[at], "i"));
        let later = self.at(&self.arrays[0], &ahead);
        let [first, second] = match self.case.one_in(2) {
            true => [language.assign(&later, self.mix(&c, &c)), language.assign(&b, self.mix(&a, &b))],
            false => [language.assign(&b, self.mix(&later, &b)), language.assign(&a, self.mix(&c, &b))],
        };
        let condition = format!("{c} > 2");
        let body = match self.case.rng.u32(..3) {
            0 => language.when(&condition, &first) + &second,
            1 => language.when(&condition, &(first + &second)),
            _ => first + &second,
        };
        let directive = self.case.choose(&["simd", "teams distribute simd num_teams(1)", "simd safelen(8)"]);
        self.target(directive, &body)
    }

    /// A recurrence in a loop that a clause leaves to one thread.
    fn one_thread(&mut self) -> String {
        let (one, share) =
            (if self.case.one_in(2) { "1".into() } else { self.case.input(Type::Signed(32), 1) }, self.share);
        let directive = self.case.choose(&[
            format!("parallel {share} num_threads({one})"),
            format!("teams distribute num_teams({one})"),
            format!("teams distribute parallel {share} num_teams({one}) thread_limit({one})"),
        ]);
        let (own, next) = (self.at(&self.arrays[0], "i"), self.at(&self.arrays[0], "i + 1"));
        let body = self.language.assign(&next, self.mix(&own, &next));
        self.target(&directive, &body)
    }

    /// Two updates of a reduced array, which may read the same element before either writes it.
    fn paired_updates(&mut self) -> String {
        let language = self.language;
        let (ty, extent) = (self.case.choose(&[self.ty, Type::Real(64)]), self.case.choose(&[16, 40, 600]));
        let table = self.case.output("t", ty, &[extent]).name;
        let [x, y] = [(); 2].map(|()| self.case.declared("v", ty, &[]).name);
        let [first, second] = [(); 2].map(|()| {
            let modulus = self.case.choose(&[1, 3, 5, 16]);
            let subscript =
                if self.case.one_in(4) { self.any("i") } else { language.remainder(language.long("i"), modulus) };
            self.at(&table, &subscript)
        });
        let (read_x, read_y) = (language.assign(&x, &first), language.assign(&y, &second));
        let (write_x, write_y) =
            (language.assign(&first, format_args!("{x} + 1")), language.assign(&second, format_args!("{y} + 2")));
        let body =
            if self.case.one_in(3) { [read_x, write_x, read_y, write_y] } else { [read_x, read_y, write_x, write_y] };
        let directive = format!("teams distribute parallel {} private({x}, {y}) reduction(+: {table})", self.share);
        self.target(&directive, &body.concat())
    }

    fn scan(&mut self) -> String {
        let (language, sum) = (self.language, self.case.output("s", self.ty, &[]).name);
        let (value, out) = (self.at(&self.arrays[0], "i"), self.at(&self.arrays[1], "i"));
        let mut input = language.assign(&sum, format_args!("{sum} + {value}"));
        if self.case.one_in(3) {
            input = language.when(&format!("{value} > 3"), &input);
        }
        let output = language.assign(&out, &sum);
        let body = match self.case.one_in(2) {
            true => [input, language.directive(&format!("omp scan inclusive({sum})")), output],
            false => [output, language.directive(&format!("omp scan exclusive({sum})")), input],
        };
        let threads = self.case.maybe_clause(4, "num_threads", &["1", "7"]);
        let directive =
            language.directive(&format!("omp parallel {} reduction(inscan, +: {sum}){threads}", self.share));
        language.construct(
            "omp target",
            &clause("map(tofrom: ", &self.case.output_names()),
            &(directive + &self.each(&body.concat())),
        )
    }

    /// The inner loop is empty at first, and reads what only the outer index selects.
    fn triangle(&mut self) -> String {
        let language = self.language;
        let (own, outer, other) = (self.at(&self.arrays[0], "j"), self.at(&self.arrays[1], "i"), self.any("j"));
        let end = self.case.choose(&["i", "i - 3", "i / 2"]);
        let value = self.mix(&other, &outer);
        let inner = language.repeat(&language.counting("j", end), &language.assign(&own, value));
        let count = self.case.choose(&[0, 1, 40]);
        let nest = language.repeat(&language.counting("i", self.case.input(Type::Signed(32), count)), &inner);
        language.construct("acc kernels", &clause("copy(", &self.arrays), &nest)
    }

    /// A scalar that only some iterations assign.
    fn latest(&mut self) -> String {
        let (language, last) = (self.language, self.case.output("s", self.ty, &[]).name);
        let (tested, other) = (self.any("i"), self.any("i"));
        let condition = format!("{tested} > {}", self.case.choose(&[3, 9, 20]));
        let body = language.when(&condition, &language.assign(&last, self.mix(&tested, &other)));
        let schedule = self.case.maybe_clause(3, "schedule", &["static", "static, 5", "dynamic"]);
        let threads = self.case.maybe_clause(3, "num_threads", &["1", "7", "100"]);
        self.target(&format!("parallel {} lastprivate(conditional: {last}){schedule}{threads}", self.share), &body)
    }

    /// The place of an extreme value, which many iterations have.
    fn search(&mut self) -> String {
        let language = self.language;
        let [best, row, column] = [(); 3].map(|()| self.case.output("s", self.ty, &[]).name);
        let (value, mask) = (self.any("i + j"), self.any("i"));
        let records = [(&best, &*value), (&row, "i"), (&column, "j")].map(|(to, from)| language.assign(to, from));
        let mut body =
            language.when(&format!("{value} {} {best}", self.case.choose(&["<", "<=", ">", ">="])), &records.concat());
        if self.case.one_in(3) {
            body = language.when(&format!("{mask} > 4"), &body);
        }
        let columns = self.case.choose(&["1", "5", "i / 100"]);
        let nest = self.each(&language.repeat(&language.counting("j", columns), &body));
        language.construct("acc kernels", &clause("copy(", &self.case.output_names()), &nest)
    }

    /// A maximum, whose copies start from the original.
    fn custom_reduction(&mut self) -> String {
        let (language, best, share) = (self.language, self.case.output("s", self.ty, &[]).name, self.share);
        let larger = |a: &str, b: &str| language.pick(format!("{a} > {b} ? {a} : {b}"), format!("max({a}, {b})"));
        let (ty, merge) = (language.type_name(self.ty), larger("omp_out", "omp_in"));
        let declaration =
            format!("omp declare reduction(top: {ty}: omp_out = {merge}) initializer(omp_priv = omp_orig)");
        self.case.declarations += &language.directive(&declaration);
        let sizes = self.case.maybe_clause(2, "num_teams", &["1", "3", "300"]);
        let threads = self.case.maybe_clause(2, "num_threads", &["1", "5", "33", "100"]);
        let directive = self.case.choose(&[
            format!("teams distribute parallel {share}{sizes}{threads}"),
            format!("teams distribute{sizes}"),
            format!("parallel {share}{threads}"),
        ]);
        let (a, b) = (self.any("i"), self.any("i"));
        let body = language.assign(&best, larger(&best, &self.mix(&a, &b)));
        self.target(&format!("{directive} reduction(top: {best})"), &body)
    }
}
