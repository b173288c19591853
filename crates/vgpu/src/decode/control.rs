//! Branches, calls, barriers, and what the lanes of a warp do together.

use heddle_ptx::{Operand, Type};

use super::operands::{Home, U32, U64, elements};
use super::{Decoded, Decoder};
use crate::code::{Barrier, Call, Collective, Edge, Kind, Slot, Special};
use crate::lanes::{Lanewise, lanewise};
use crate::program::Callee;

fn edge(operand: &Operand) -> Decoded<Edge> {
    match operand {
        Operand::Label(index) => Ok(Edge { pc: *index, ..Edge::default() }),
        Operand::Symbol(name) => Err(format!("there is no label `{name:.60}`")),
        _ => Err("expected a label".into()),
    }
}

/// The lane that a shuffle reads, with bit 5 set if it is in range.
#[inline(always)]
fn shuffle_source(lane: i32, control: i32, reads_below: bool, source: impl Fn(i32, i32) -> i32) -> i32 {
    let segment = control >> 8 & 31;
    let bound = lane & segment | control & 31 & !segment;
    let source = source(lane, segment);
    if if reads_below { source >= bound } else { source <= bound } { source | 32 } else { lane }
}

fn shuffle_function(mode: &str) -> &'static Lanewise {
    match mode {
        "up" => {
            lanewise!(wide |lane: i32, b: i32, c: i32| shuffle_source(lane, c, true, |l, _| l.wrapping_sub(b & 31)))
        }
        "down" => {
            lanewise!(wide |lane: i32, b: i32, c: i32| shuffle_source(lane, c, false, |l, _| l.wrapping_add(b & 31)))
        }
        "bfly" => lanewise!(wide |lane: i32, b: i32, c: i32| shuffle_source(lane, c, false, |l, _| l ^ b & 31)),
        _ => lanewise!(wide |lane: i32, b: i32, c: i32| shuffle_source(lane, c, false, |l, s| l & s | b & 31 & !s)),
    }
}

impl Decoder<'_> {
    pub fn branch(&mut self) -> Decoded {
        self.modifiers.take("uni");
        self.expect_operands(1)?;
        let taken = edge(self.operand(0)?)?;
        let otherwise = if self.guard.is_some() { Edge { pc: self.next_instruction, ..taken } } else { taken };
        self.emit(Kind::Branch([taken, otherwise]), Slot::SINK, &[]);
        Ok(())
    }

    pub fn switch(&mut self) -> Decoded {
        self.modifiers.take("uni");
        self.modifiers.require(&["idx"])?;
        self.expect_operands(2)?;
        if self.guard.is_some() {
            return Err("a guard is not supported here".into());
        }
        let table = elements(self.operand(1)?).iter().map(edge).collect::<Decoded<_>>()?;
        let index = self.source(0, U32)?;
        self.emit(Kind::Switch(self.code.tables.len() as u32), Slot::SINK, &[index]);
        self.code.tables.push(table);
        Ok(())
    }

    pub fn simple_control(&mut self, name: &str) -> Decoded {
        self.modifiers.take_any(&["uni", "u32", "b32"]);
        let kind = match name {
            "ret" => Kind::Return,
            "exit" => Kind::Exit,
            "trap" => Kind::Trap,
            "nanosleep" => Kind::Sleep,
            _ => {
                let active = self.produce(Kind::Special(Special::ActiveLanes), &[]);
                return self.finish(active);
            }
        };
        self.emit(kind, Slot::SINK, &[]);
        self.expect_operands(usize::from(name == "nanosleep"))
    }

    fn passed(&mut self, list: Option<&Operand>, are_results: bool) -> Decoded<Vec<Slot>> {
        let mut slots = Vec::new();
        for operand in list.map(elements).unwrap_or_default() {
            match *operand {
                Operand::Variable(index) if matches!(self.homes[index as usize], Home::Registers(_)) => {
                    slots.extend(self.chunks(index));
                }
                _ if are_results => slots.push(self.target(operand)?),
                _ => slots.push(self.value(operand, U64)?),
            }
        }
        Ok(slots)
    }

    pub fn call(&mut self) -> Decoded {
        self.modifiers.take("uni");
        let list = |index| self.operands.get(index).filter(|operand| matches!(operand, Operand::List(_)));
        let results = list(0);
        let position = usize::from(results.is_some());
        let arguments = list(position + 1);
        let call = Call { arguments: self.passed(arguments, false)?, results: self.passed(results, true)? };
        let address = self.source(position, U64)?;
        match self.constant_value(address).map(|address| self.program.callee_at(address)) {
            Some(Some(Callee::Function(function))) => self.code.needs.callees.push(function),
            Some(Some(Callee::Builtin(_))) => {}
            Some(None) => return Err("what it calls is no device function".into()),
            None => self.code.needs.calls_indirectly = true,
        }
        self.emit(Kind::Call(self.code.calls.len() as u32), Slot::SINK, &[address]);
        self.code.calls.push(call);
        Ok(())
    }

    pub fn barrier(&mut self) -> Decoded {
        if self.modifiers.take("warp") {
            self.modifiers.require(&["sync"])?;
            let members = self.source(0, U32)?;
            self.emit(Kind::Collective(Collective::Sync), Slot::SINK, &[members]);
            return self.expect_operands(1);
        }
        self.modifiers.take("cta");
        self.modifiers.take("aligned");
        let kind = match self.modifiers.require(&["sync", "arrive", "red"])? {
            "sync" => Barrier::Sync,
            "arrive" => Barrier::Arrive,
            _ => {
                self.modifiers.take_type()?;
                match self.modifiers.require(&["popc", "and", "or"])? {
                    "popc" => Barrier::Count,
                    "and" => Barrier::All,
                    _ => Barrier::Any,
                }
            }
        };
        let reduces = !matches!(kind, Barrier::Sync | Barrier::Arrive);
        let first = usize::from(reduces);
        let has_count = self.operands.len() > 2 * first + 1;
        self.expect_operands(2 * first + 1 + usize::from(has_count))?;
        let sources = [
            self.source(first, U32)?,
            if has_count { self.source(first + 1, U32)? } else { Slot::ZERO },
            if reduces { self.source(self.operands.len() - 1, Type::PREDICATE)? } else { Slot::ZERO },
        ];
        let target = if reduces { self.target(self.operand(0)?)? } else { Slot::SINK };
        self.emit(Kind::Barrier(kind), target, &sources);
        Ok(())
    }

    /// The lanes that take part: operand `index` with `.sync`, else whichever are there.
    fn members(&mut self, index: usize) -> Decoded<Slot> {
        let is_named = self.modifiers.take("sync");
        self.expect_operands(index + usize::from(is_named))?;
        if is_named { self.source(index, U32) } else { Ok(self.produce(Kind::Special(Special::ActiveLanes), &[])) }
    }

    pub fn shuffle(&mut self) -> Decoded {
        let function = shuffle_function(self.modifiers.require(&["up", "down", "bfly", "idx"])?);
        self.modifiers.require(&["b32"])?;
        let members = self.members(4)?;
        let sources = [self.produce(Kind::Special(Special::Lane), &[]), self.source(2, U32)?, self.source(3, U32)?];
        let lane = self.compute(function, &sources);
        let (value, (target, validity)) = (self.source(1, U32)?, self.target_pair()?);
        self.emit(Kind::Collective(Collective::Shuffle), target, &[members, value, lane]);
        if let Some(validity) = validity {
            let is_valid = self.shift_right(lane, 5);
            self.assign(validity, is_valid);
        }
        Ok(())
    }

    pub fn vote(&mut self) -> Decoded {
        let kind = match self.modifiers.require(&["all", "any", "uni", "ballot"])? {
            "all" => Collective::All,
            "any" => Collective::Any,
            "uni" => Collective::Uniform,
            _ => Collective::Ballot,
        };
        self.modifiers.take_type()?;
        let sources = [self.members(2)?, self.source(1, Type::PREDICATE)?];
        let value = self.produce(Kind::Collective(kind), &sources);
        self.finish(value)
    }
}
