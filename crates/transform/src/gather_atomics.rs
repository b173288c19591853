//! Gives each team a copy in block memory of a small table that the kernel only combines into by atomics.
//!
//! That replaces contended atomics on device memory by an array reduction.

use heddle_analysis::facts::Facts;
use heddle_analysis::freedom::Freedom;
use heddle_analysis::memory::Memory;
use heddle_analysis::origins::Root;
use heddle_analysis::survey::Surroundings;
use heddle_analysis::updates::deferrable_atomics;
use heddle_ir::{
    Builder, Combiner, Function, Machine, Op, Operand, Pure, Reduction, SlotKind, Stmt, Type, Var, walk_mut,
};
use heddle_target::tuning::MOST_TABLE_BYTES;

const COMBINERS: [Combiner; 8] = {
    use Combiner::*;
    [Add, Min, Max, MinUnsigned, MaxUnsigned, And, Or, Xor]
};

/// A parameter through which a stage makes atomics of one kind.
#[derive(Clone, Copy)]
pub struct Table {
    pub param: Var,
    pub element: Type,
    combiner: Combiner,
}

/// For the tables whose sizes are constant.
pub fn run(function: &mut Function, around: Surroundings) {
    let (mut room, slots) = (MOST_TABLE_BYTES, around.region.map_or(&[][..], |region| &region.slots));
    for table in tables(function, around) {
        let slot = function.params.iter().zip(slots).find(|(param, _)| param.var == table.param);
        let bytes = slot.filter(|(_, slot)| slot.kind == SlotKind::Mapped).map_or(0, |(_, slot)| slot.bytes);
        if (1..=room).contains(&bytes) && bytes.is_multiple_of(table.element.bytes()) {
            let count = Operand::i64((bytes / table.element.bytes()) as i64);
            gather(function, &around.memory(function), table, count, None);
            room -= bytes;
        }
    }
}

pub fn tables(function: &Function, around: Surroundings) -> Vec<Table> {
    let facts @ Facts { team_loop, atomics, orders_memory, barrier, .. } = around.facts(function.stmts());
    if !(facts.has_block() && team_loop && atomics) || orders_memory || barrier {
        return Vec::new();
    }
    let (memory, freedom) = (around.memory(function), Freedom::of(around, function.stmts()));
    let table = |param: Var| {
        let (atomic, element) = deferrable_atomics(&memory, &freedom, function, param)?;
        let combiners = match element {
            Type::I32 | Type::I64 => &COMBINERS[..],
            Type::F32 | Type::F64 => &[Combiner::AtomicAdd],
            _ => return None,
        };
        let combiner = *combiners.iter().find(|it| it.operations().is_some_and(|it| it.1 == Some(atomic)))?;
        Some(Table { param, element, combiner })
    };
    function.params.iter().filter_map(|param| table(param.var)).collect()
}

/// Gathers the first `count` elements.
pub fn gather(
    function: &mut Function,
    memory: &Memory,
    Table { param, element, combiner }: Table,
    count: Operand,
    at_most: Option<u64>,
) {
    let Some(position) = function.stmts().iter().position(|stmt| matches!(stmt.op, Op::Teams(_))) else { return };
    let (mut body, private) = (function.body.take().unwrap_or_default(), function.new_var(Type::Ptr));
    walk_mut(&mut body[position..=position], &mut |construct| {
        for list in construct.blocks_mut() {
            let mut code = Builder::new(function);
            for stmt in std::mem::take(list) {
                if matches!(stmt.op, Op::Atomic(..)) && memory.root(stmt.args[0]) == Root::Param(param) {
                    let bytes = code.binary(Pure::Mul, count, Operand::i64(element.bytes() as i64));
                    redirect(&mut code, stmt, param, private, bytes);
                } else {
                    code.block.push(stmt);
                }
            }
            *list = code.block;
        }
    });
    if let Op::Teams(teams) = &mut body[position].op {
        teams.reductions.push(Reduction::Array {
            combiner,
            element,
            count,
            at_most,
            per_warp: false,
            private,
            target: param.into(),
        });
    }
    function.body = Some(body);
}

/// A program may map a short section of an array that is present in full, and reach beyond it.
fn redirect(code: &mut Builder, atomic: Stmt, original: Var, private: Var, bytes: Operand) {
    code.location = atomic.location;
    let [address, start] = [atomic.args[0], original.into()].map(|it| code.convert(it, Type::I64, false));
    let offset = code.binary(Pure::Sub, address, start);
    let is_inside = code.binary(Pure::LtUnsigned, offset, bytes);
    let (outside, done) = (code.new_label(), code.new_label());
    code.jump_unless(is_inside, outside);
    let copy = code.binary(Pure::Offset, private, offset);
    code.emit(&[], atomic.op.clone(), &[copy, atomic.args[1]]);
    code.jump(done);
    code.place(outside);
    // Keeps LLVM from merging the two into one atomic on a generic address.
    let address = code.machine(Type::Ptr, Machine::AssumeGlobal, &[atomic.args[0]]);
    code.emit(&[], atomic.op, &[address, atomic.args[1]]);
    code.place(done);
}
