//! The directives that the reader knows, and the clauses that each takes.
//!
//! OpenACC is complete. Of OpenMP there are the offloading directives, and what may be combined with them or hold them;
//! which of its clauses goes with which directive is for GCC to say.

use crate::directive::Association::{self, *};
use crate::directive::Model;

pub struct Rule {
    pub name: &'static str,
    pub association: Association,
    /// Whether parentheses may follow the name.
    pub has_argument: bool,
    /// Lists of names with blanks between them.
    clauses: &'static [&'static str],
}

impl Rule {
    pub fn clauses(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.clauses.iter().flat_map(|names| names.split_whitespace())
    }

    /// The reader checks these, and leaves any fault in the others to GCC.
    pub fn is_offloading(&self, model: Model) -> bool {
        model == Model::OpenAcc || ["target", "requires", "mapper"].iter().any(|word| self.name.contains(word))
    }
}

const fn rule(name: &'static str, association: Association, clauses: &'static [&'static str]) -> Rule {
    Rule { name, association, has_argument: false, clauses }
}

const fn with_argument(name: &'static str, association: Association, clauses: &'static [&'static str]) -> Rule {
    Rule { name, association, has_argument: true, clauses }
}

const ENTERING: &str = "copyin create pcopyin pcreate present_or_copyin present_or_create";
const STRUCTURED: &str = "copy copyout present deviceptr pcopy pcopyout present_or_copy present_or_copyout";
const QUEUED: &str = "async wait if";
const DEVICE_TYPE: &str = "device_type dtype";
const REGION: &str = "no_create attach default";
const PRIVATE: &str = "private firstprivate reduction";
const SIZES: &str = "num_gangs num_workers vector_length";
const LOOP: &str = "collapse gang worker vector seq independent auto tile private reduction shortloop";

const PARALLEL: &[&str] = &[ENTERING, STRUCTURED, QUEUED, DEVICE_TYPE, REGION, "self", PRIVATE, SIZES, LOOP];
const SERIAL: &[&str] = &[ENTERING, STRUCTURED, QUEUED, DEVICE_TYPE, REGION, "self", PRIVATE, LOOP];
const KERNELS: &[&str] = &[ENTERING, STRUCTURED, QUEUED, DEVICE_TYPE, REGION, "self", SIZES, LOOP];

const fn without_loop(clauses: &'static [&'static str]) -> &'static [&'static str] {
    clauses.split_at(clauses.len() - 1).0
}

const OPENACC: &[Rule] = &[
    rule("parallel", Block, without_loop(PARALLEL)),
    rule("serial", Block, without_loop(SERIAL)),
    rule("kernels", Block, without_loop(KERNELS)),
    rule("parallel loop", Loop, PARALLEL),
    rule("serial loop", Loop, SERIAL),
    rule("kernels loop", Loop, KERNELS),
    rule("loop", Loop, &[LOOP, DEVICE_TYPE]),
    rule("data", Block, &[ENTERING, STRUCTURED, QUEUED, DEVICE_TYPE, REGION]),
    rule("enter data", Standalone, &[ENTERING, QUEUED, "attach"]),
    rule("exit data", Standalone, &[QUEUED, "copyout delete detach finalize"]),
    rule("host_data", Block, &["use_device if if_present"]),
    rule("update", Standalone, &[QUEUED, DEVICE_TYPE, "self host device if_present"]),
    rule("declare", Declaration, &[ENTERING, STRUCTURED, "device_resident link"]),
    rule("atomic", Statement, &["read write update capture if"]),
    rule("init", Standalone, &[DEVICE_TYPE, "device_num if"]),
    rule("shutdown", Standalone, &[DEVICE_TYPE, "device_num if"]),
    rule("set", Standalone, &[DEVICE_TYPE, "default_async device_num if"]),
    with_argument("wait", Standalone, &["async if"]),
    with_argument("cache", Standalone, &[]),
    with_argument("routine", Declaration, &["gang worker vector seq bind nohost", DEVICE_TYPE]),
];

/// Up to OpenMP 6.0, since a newer GCC may know more than the reader needs to.
const OPENMP_CLAUSES: &[&str] = &[
    "map defaultmap device if nowait depend private firstprivate lastprivate shared default reduction in_reduction",
    "is_device_ptr has_device_addr use_device_ptr use_device_addr uses_allocators allocate thread_limit to from",
    "num_teams num_threads proc_bind copyin collapse schedule dist_schedule order ordered linear aligned safelen",
    "simdlen nontemporal bind enter link local device_type indirect induction message severity safesync priority",
    "dyn_groupprivate replayable affinity detach mergeable transparent",
    "reverse_offload unified_address unified_shared_memory atomic_default_mem_order dynamic_allocators self_maps",
    "device_safesync read write update capture compare fail weak hint seq_cst acq_rel release acquire relaxed",
    "match adjust_args append_args when otherwise filter final untied",
];

macro_rules! openmp {
    ($($make:ident $association:ident: $($name:literal)*;)*) => {
        &[$($($make($name, $association, OPENMP_CLAUSES),)*)*]
    };
}

/// `do` stands for C's `for` too.
const OPENMP: &[Rule] = openmp! {
    rule Block: "target" "target data" "target teams" "target parallel" "teams" "parallel" "parallel sections"
        "parallel workshare" "parallel master" "parallel masked" "task" "taskgroup";
    rule Loop: "target simd" "target parallel do" "target parallel do simd" "target parallel loop" "target teams loop"
        "target loop" "target teams distribute" "target teams distribute simd" "target teams distribute parallel do"
        "target teams distribute parallel do simd" "teams loop" "teams distribute" "teams distribute simd"
        "teams distribute parallel do" "teams distribute parallel do simd" "distribute" "distribute simd"
        "distribute parallel do" "distribute parallel do simd" "parallel do" "parallel do simd" "parallel loop"
        "parallel master taskloop" "parallel master taskloop simd" "parallel masked taskloop"
        "parallel masked taskloop simd" "taskloop" "taskloop simd" "do" "do simd" "simd" "loop";
    rule Standalone: "target enter data" "target exit data" "target update" "taskwait" "taskyield";
    rule Statement: "atomic";
    rule Declaration: "requires" "begin declare target" "begin declare variant" "metadirective" "begin metadirective";
    with_argument Declaration: "declare target" "declare mapper" "declare variant";
};

pub fn rules(model: Model) -> &'static [Rule] {
    if model == Model::OpenAcc { OPENACC } else { OPENMP }
}

/// The clauses of every directive, with repeats.
pub fn all_clauses(model: Model) -> impl Iterator<Item = &'static str> {
    rules(model).iter().take(if model == Model::OpenAcc { usize::MAX } else { 1 }).flat_map(Rule::clauses)
}

/// Whether an OpenACC clause must have an argument, or must not. `None` if both are right.
pub fn needs_argument(clause: &str) -> Option<bool> {
    match clause {
        "async" | "wait" | "self" | "gang" | "worker" | "vector" => None,
        "seq" | "independent" | "auto" | "finalize" | "if_present" | "nohost" | "shortloop" => Some(false),
        "read" | "write" | "update" | "capture" => Some(false),
        _ => Some(true),
    }
}

pub fn is_loop_clause(clause: &str) -> bool {
    LOOP.split(' ').any(|name| name == clause)
}

/// The candidate that `word` may be a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = candidates.map(|candidate| (strsim::damerau_levenshtein(word, candidate), candidate));
    distances.min().filter(|&(distance, _)| distance <= (word.len() / 3).max(1)).map(|(_, candidate)| candidate)
}
