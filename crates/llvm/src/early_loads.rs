//! Moves loads up across divisions and square roots, in PTX.
//!
//! ptxas expands those into code with a branch, and moves no load across it, so each load after one would wait for
//! memory by itself. Loads go up in batches, with the integer arithmetic that makes their addresses.

use std::collections::HashSet;

/// How many 32-bit registers the loads of one batch may take.
const BATCH_REGISTERS: usize = 32;
const BRANCHING: &[&str] = &["div.rn.", "rcp.rn.", "sqrt.rn."];
/// Of these the first operand is the result, and nothing else changes.
const ARITHMETIC: &[&str] = &[
    "abs", "add", "and", "cvt", "cvta", "div", "fma", "mad", "max", "min", "mov", "mul", "neg", "not", "or", "rcp",
    "selp", "setp", "shl", "shr", "sqrt", "sub", "xor",
];

struct Instruction<'a> {
    text: &'a str,
    /// The `.loc` in force.
    line: &'a str,
    opcode: &'a str,
    written: Vec<&'a str>,
    read: Vec<&'a str>,
}

fn registers(operands: &str) -> Vec<&str> {
    let words = operands.split(|c: char| !c.is_ascii_alphanumeric() && c != '%');
    words.filter(|word| word.starts_with('%')).collect()
}

impl<'a> Instruction<'a> {
    /// `None` for whatever nothing may cross.
    fn parse(text: &'a str, line: &'a str) -> Option<Instruction<'a>> {
        let (opcode, operands) = text.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
        let is_plain =
            !opcode.contains("volatile") && !opcode.contains("relaxed") && !operands.contains("%globaltimer");
        let (written, read) = match opcode.split('.').next().filter(|_| is_plain)? {
            "st" => ("", operands),
            "ld" => operands.split_once('[')?,
            name if ARITHMETIC.contains(&name) => operands
                .split_at(operands.find('}').filter(|_| operands.trim().starts_with('{')).or(operands.find(','))?),
            _ => return None,
        };
        Some(Instruction { text, line, opcode, written: registers(written), read: registers(read) })
    }

    fn branches(&self) -> bool {
        BRANCHING.iter().any(|prefix| self.opcode.starts_with(prefix))
    }

    fn may_compute_an_address(&self) -> bool {
        !self.opcode.contains(".f")
            && !self.opcode.starts_with("st.")
            && (!self.opcode.starts_with("ld.") || self.opcode.starts_with("ld.param"))
    }
}

/// The load and what it needs, if all of that can go before the others of `passed`.
fn chain<'a>(load: &Instruction<'a>, passed: &[Instruction<'a>]) -> Option<Vec<usize>> {
    let (mut read, mut written): (HashSet<&str>, HashSet<&str>) =
        (load.read.iter().copied().collect(), load.written.iter().copied().collect());
    let mut members = Vec::new();
    for (at, earlier) in passed.iter().enumerate().rev() {
        if earlier.written.iter().any(|register| read.contains(register)) {
            earlier.may_compute_an_address().then_some(())?;
            read.extend(&earlier.read);
            written.extend(&earlier.written);
            members.push(at);
        } else if earlier.read.iter().chain(&earlier.written).any(|register| written.contains(register))
            || (earlier.opcode.starts_with("st.")
                && (!load.opcode.contains(".nc.") || earlier.opcode.starts_with("st.param")))
        {
            return None;
        }
    }
    Some(members)
}

/// Straight-line code being written.
#[derive(Default)]
struct Writer<'a> {
    text: String,
    line: &'a str,
    /// From a branching instruction on: what later loads may still overtake.
    passed: Vec<Instruction<'a>>,
    batch_registers: usize,
}

impl<'a> Writer<'a> {
    fn write(&mut self, text: &str, line: &'a str) {
        if std::mem::replace(&mut self.line, line) != line {
            self.text.extend([line, "\n"]);
        }
        self.text.extend([text, "\n"]);
    }

    fn end_batch(&mut self) {
        std::mem::take(&mut self.passed).into_iter().for_each(|it| self.write(it.text, it.line));
        self.batch_registers = 0;
    }

    fn add(&mut self, instruction: Instruction<'a>) {
        if self.passed.is_empty() && !instruction.branches() {
            return self.write(instruction.text, instruction.line);
        }
        let is_load = instruction.opcode.starts_with("ld.global");
        let Some(members) = is_load.then(|| chain(&instruction, &self.passed)).flatten() else {
            return self.passed.push(instruction);
        };
        self.batch_registers += instruction.written.len() * if instruction.opcode.ends_with("64") { 2 } else { 1 };
        let moved = Vec::from_iter(members.into_iter().map(|at| self.passed.remove(at)));
        moved.into_iter().rev().chain([instruction]).for_each(|it| self.write(it.text, it.line));
        if self.batch_registers >= BATCH_REGISTERS {
            self.end_batch();
        }
    }
}

pub fn move_up(ptx: &str) -> String {
    let (mut writer, mut line) = (Writer::default(), "");
    for text in ptx.lines() {
        if text.trim_start().starts_with(".loc\t") {
            line = text;
        } else if let Some(instruction) = Instruction::parse(text, line) {
            writer.add(instruction);
        } else {
            writer.end_batch();
            writer.write(text, line);
            // Each function states its own lines.
            if text == "}" {
                (writer.line, line) = ("", "");
            }
        }
    }
    writer.text
}

#[cfg(test)]
mod tests {
    /// The order in which the lines come out, by their numbers.
    fn order(lines: &[&str]) -> Vec<usize> {
        let moved = super::move_up(&(lines.join("\n") + "\n}"));
        moved.lines().filter_map(|line| lines.iter().position(|it| *it == line)).collect()
    }

    const DIVIDE: &str = "div.rn.f32 %f3, %f1, %f2;";
    const LOAD: &str = "ld.global.f32 %f4, [%rd2];";

    #[test]
    fn a_load_takes_its_address_and_its_line_along() {
        let lines = [".loc\t1 5 0", DIVIDE, ".loc\t1 6 0", "add.s64 %rd2, %rd1, 8;", "neg.f32 %f5, %f3;", LOAD];
        assert_eq!(order(&lines), [2, 3, 5, 0, 1, 2, 4]);
    }

    #[test]
    fn only_a_read_only_load_passes_a_store() {
        let lines = [DIVIDE, "st.global.f32 [%rd1], %f3;", LOAD, "ld.global.nc.v2.f32 {%f5, %f6}, [%rd2];"];
        assert_eq!(order(&lines), [3, 0, 1, 2]);
    }

    #[test]
    fn a_load_stays_behind_what_it_depends_on() {
        for obstacle in ["cvt.rzi.s64.f32 %rd2, %f3;", "mov.f32 %f9, %f4;", "bar.sync 0;", "@%p1 bra $L1;", "$L1:"] {
            assert_eq!(order(&[DIVIDE, obstacle, LOAD]), [0, 1, 2], "{obstacle}");
        }
    }
}
