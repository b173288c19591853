//! Every operation compiles, with every type that the verifier lets it have.

use heddle_ir::Type::{self, *};
use heddle_ir::{Builder, Function, Inlining, Kernel, Math, Module, Op, Operand, Order, Param};
use heddle_llvm::Target;

const TYPES: [Type; 9] = [Bool, I8, I16, I32, I64, I128, F32, F64, Ptr];
const PURE: &str = "move select add sub mul div min max abs neg add_exact sub_exact mul_exact rem div_unsigned \
    rem_unsigned min_unsigned max_unsigned and or xor not shl shr shr_unsigned count_ones leading_zeros trailing_zeros \
    swap_bytes sqrt fma copy_sign floor ceil round_to_zero round_to_even eq ne lt le lt_unsigned le_unsigned unordered \
    offset convert convert_unsigned bitcast fast_sin fast_cos fast_exp2 fast_log2 from_half to_half";
const ATOMIC: &str = "load store compare_exchange exchange add min max min_unsigned max_unsigned and or xor";
const MACHINE: &str = "thread_index block_size block_index grid_size sync_block sync_block_any sync_block_apart \
    sync_warp shuffle shuffle_xor ballot fence_system yield clock assume assume_global";

/// A kernel that reads the operation's arguments from memory and writes its result there.
fn kernel(op: &Op, args: &[Type], result: Option<Type>, math: Math) -> Function {
    let mut function =
        Function { math, kernel: Some(Kernel::default()), inlining: Inlining::Auto, ..Default::default() };
    let memory = function.new_var(Ptr);
    function.params.push(Param { var: memory, restrict: false });
    let results = Vec::from_iter(result.map(|ty| function.new_var(ty)));
    let mut out = Builder::new(&mut function);
    let read = |(index, &ty)| {
        let address = out.offset(memory.into(), 16 * index as i64);
        out.load(ty, address)
    };
    let args: Vec<Operand> = args.iter().enumerate().map(read).collect();
    out.emit(&results, op.clone(), &args);
    results.iter().for_each(|&result| out.store(memory.into(), result.into()));
    function.body = Some(out.block);
    function
}

fn signatures() -> Vec<(Vec<Type>, Option<Type>)> {
    let shapes =
        |t| [vec![], vec![t], vec![t, t], vec![t, t, t], vec![Bool, t, t], vec![t, I32], vec![Ptr, t], vec![Ptr, t, t]];
    let results = TYPES.map(Some).into_iter().chain([None]);
    let mut all: Vec<_> =
        results.flat_map(|it| TYPES.into_iter().flat_map(shapes).map(move |args| (args, it))).collect();
    all.sort();
    all.dedup();
    all
}

fn module_of(ops: impl Iterator<Item = Op>, math: Math) -> Module {
    let is_valid = |function: &Function| {
        heddle_ir::verify_lowered(&Module { functions: [function.clone()].into_iter().collect(), ..Default::default() })
            .is_ok()
    };
    let (mut module, signatures) = (Module::default(), signatures());
    for op in ops {
        let before = module.functions.len();
        for function in signatures.iter().map(|(args, result)| kernel(&op, args, *result, math)).filter(is_valid) {
            module.functions.push(Function { name: format!("k{}", module.functions.len()), ..function });
        }
        assert!(module.functions.len() > before, "no signature suits {op:?}");
    }
    module
}

fn assert_compiles(module: &Module, targets: &[(u32, u32)]) {
    for &(isa, ptx_version) in targets {
        let outcome = crate::compile(module, Target { isa, ptx_version });
        let ptx = outcome.unwrap_or_else(|error| panic!("sm_{isa}: {error}"));
        assert_eq!(ptx.matches(".entry ").count(), module.functions.len());
        assert!(!ptx.contains(".extern"), "the code calls a library");
    }
}

#[test]
fn arithmetic() {
    let ops = |names: &'static str| names.split_whitespace().map(|name| Op::Pure(name.parse().unwrap()));
    assert_compiles(&module_of(ops(PURE), Math::Contract), &[(30, 31), (90, 78)]);
    assert_compiles(&module_of(ops("div sqrt neg"), Math::Fast), &[(70, 60)]);
}

#[test]
fn atomics_and_the_machine() {
    let atomics = ATOMIC.split_whitespace().map(|name| Op::Atomic(name.parse().unwrap(), Order::Sequential));
    let machine = MACHINE.split_whitespace().map(|name| Op::Machine(name.parse().unwrap()));
    let module = module_of(atomics.chain(machine), Math::Contract);
    assert_compiles(&module, &[(30, 31), (35, 60), (70, 60), (75, 63), (90, 78)]);
}
