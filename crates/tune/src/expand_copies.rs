//! Turns copies and fills into loads and stores of words.
//!
//! Needs: a lowered module.
//! Leaves: only short copies and fills of constant length.
//!
//! LLVM would go through a long one byte by byte, and its version 15 miscompiles a `memmove` in a thread's own memory.
//! A short one that may reach such memory stays, since LLVM can then keep the fields in registers, with their types.

use heddle_ir::{Access, Builder, Module, Op, Operand, Pure, Stmt, Type};

use heddle_analysis::alignment::{Base, Residues, WIDEST};

/// In bytes, as the next two. LLVM makes a loop of anything longer.
const LONGEST_LEFT: u64 = 127;
const LONGEST_UNROLLED: u64 = 768;
/// So much is loaded before it is stored.
const BATCH: u64 = 64;

pub fn run(module: &mut Module) {
    for id in module.functions.keys() {
        let function = &module.functions[id];
        let body = function.body.as_deref().unwrap_or_default();
        if !body.iter().any(|stmt| matches!(stmt.op, Op::Copy { .. } | Op::Fill { .. })) {
            continue;
        }
        let residues = Residues::of(module, function);
        let blocks: Vec<_> = body.iter().map(|stmt| Transfer::of(stmt).filter(|it| !it.is_left(&residues))).collect();
        let function = &mut module.functions[id];
        let (body, mut code) = (function.body.take().unwrap_or_default(), Builder::new(function));
        for (stmt, transfer) in body.into_iter().zip(blocks) {
            code.location = stmt.location;
            match transfer {
                Some(transfer) => transfer.expand(&mut code),
                None => code.block.push(stmt),
            }
        }
        function.body = Some(code.block);
    }
}

#[derive(Clone, Copy)]
enum Source {
    Address(Operand),
    Byte(Operand),
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Operand,
    from: Source,
    bytes: Operand,
    align: u64,
    overlapping: bool,
}

impl Transfer {
    fn of(stmt: &Stmt) -> Option<Transfer> {
        let (from, align, overlapping) = match stmt.op {
            Op::Copy { align, overlapping } => (Source::Address(stmt.args[1]), align, overlapping),
            Op::Fill { align } => (Source::Byte(stmt.args[1]), align, false),
            _ => return None,
        };
        Some(Transfer { to: stmt.args[0], from, bytes: stmt.args[2], align: WIDEST.min(align.into()), overlapping })
    }

    fn length(&self) -> Option<u64> {
        self.bytes.as_int().map(|bytes| bytes as u64)
    }

    fn addresses(&self) -> Vec<Operand> {
        if let Source::Address(from) = self.from { vec![self.to, from] } else { vec![self.to] }
    }

    fn is_left(&self, residues: &Residues) -> bool {
        let may_be_private = self.addresses().into_iter().any(|address| residues.get(address).base == Base::Zero);
        self.length()
            .is_some_and(|bytes| bytes <= LONGEST_LEFT && (may_be_private || self.overlapping || self.align < 2))
    }

    fn expand(self, code: &mut Builder) {
        if let Some(bytes) = self.length().filter(|&it| it <= LONGEST_UNROLLED && self.align >= 2 && !self.overlapping)
        {
            for start in (0..bytes).step_by(BATCH as usize) {
                self.piece(code, Operand::i64(start as i64), BATCH.min(bytes - start), self.align);
            }
            return;
        }
        let word = self.align.max(4);
        let mut in_words = code.binary(Pure::And, self.bytes, Operand::i64(-(word as i64)));
        let numbers: Vec<_> = self.addresses().into_iter().map(|it| code.convert(it, Type::I64, false)).collect();
        if self.align < word {
            let either = code.binary(Pure::Or, numbers[0], numbers[numbers.len() - 1]);
            let low_bits = code.binary(Pure::And, either, Operand::i64(word as i64 - 1));
            let is_aligned = code.binary(Pure::Eq, low_bits, Operand::i64(0));
            in_words = code.select(is_aligned, in_words, Operand::i64(0));
        }
        let (runs, done) = ([(Operand::i64(0), in_words, word), (in_words, self.bytes, 1)], code.new_label());
        if self.overlapping {
            let is_backward = code.binary(Pure::LtUnsigned, numbers[1], numbers[0]);
            code.when(is_backward, |code| {
                for (start, end, step) in runs.into_iter().rev() {
                    let length = code.binary(Pure::Sub, end, start);
                    let last = code.binary(Pure::Sub, end, Operand::i64(step as i64));
                    code.count(Operand::i64(0), length, Operand::i64(step as i64), |code, back| {
                        let offset = code.binary(Pure::Sub, last, back);
                        self.piece(code, offset, step, step);
                    });
                }
                code.jump(done);
            });
        }
        for (start, end, step) in runs {
            code.count(start, end, Operand::i64(step as i64), |code, offset| self.piece(code, offset, step, step));
        }
        code.place(done);
    }

    /// Moves `bytes` from `offset` on, where both addresses have this alignment.
    fn piece(&self, code: &mut Builder, offset: Operand, bytes: u64, align: u64) {
        let (mut words, mut at) = (Vec::new(), 0);
        while at < bytes {
            let size = 1 << (bytes - at).min(align).min(8).ilog2();
            let ty = Type::integer_of(size).expect("a power of two up to 8");
            let access = Access::aligned(1 << (at | align).trailing_zeros());
            let mut address = |start: Operand| {
                let start = code.binary(Pure::Offset, start, offset);
                code.offset(start, at as i64)
            };
            let to = address(self.to);
            let value = match self.from {
                Source::Address(from) => {
                    let from = address(from);
                    code.value(ty, Op::Load(access), &[from])
                }
                Source::Byte(byte) => {
                    let byte = code.convert(byte, ty, false);
                    code.binary(Pure::Mul, byte, Operand::int(ty, 0x0101_0101_0101_0101))
                }
            };
            words.push((access, to, value));
            at += size;
        }
        words.into_iter().for_each(|(access, to, value)| code.emit(&[], Op::Store(access), &[to, value]));
    }
}
