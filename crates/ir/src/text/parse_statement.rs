//! Parses statements and operands.

use super::lex::{Parsed, Token};
use super::parse_module::Parser;
use super::{implied_type, natural_alignment};
use crate::*;

/// An argument, whose type may depend on those after it.
enum Argument {
    Typed(Operand),
    Literal(String),
}

fn constant(literal: &str, ty: Type) -> Option<Operand> {
    if let Some(digits) = literal.strip_prefix("0x") {
        return Some(Operand::Const(ty, u128::from_str_radix(digits, 16).ok()?));
    }
    Some(match ty {
        Type::F32 => Operand::Const(ty, literal.parse::<f32>().ok()?.to_bits().into()),
        Type::F64 => Operand::float(ty, literal.parse().ok()?),
        _ => Operand::int(ty, literal.parse().ok()?),
    })
}

impl Parser {
    pub fn block(&mut self) -> Parsed<Block> {
        self.tokens.mark('{')?;
        let mut block = Block::new();
        loop {
            self.tokens.skip_blank_lines();
            if self.tokens.eat_mark('}') {
                return Ok(block);
            } else if self.tokens.eat_word("object") {
                self.object_declaration()?;
            } else {
                block.push(self.statement()?);
            }
            if !matches!(self.tokens.peek(0), Some(Token::LineEnd | Token::Mark('}'))) {
                return self.tokens.expected("the end of the line");
            }
        }
    }

    fn object_declaration(&mut self) -> Parsed<()> {
        let name = self.tokens.name('&')?;
        let mut object = Object { bytes: 0, align: 1, name: name.text.clone() };
        self.options(|parser, word| {
            match word {
                "bytes" => object.bytes = parser.tokens.setting()?,
                "align" => object.align = parser.tokens.setting()?,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        self.scope.objects.insert(name, self.function.objects.push(object));
        Ok(())
    }

    fn statement(&mut self) -> Parsed<Stmt> {
        let mut stmt = Stmt::new(Vec::new(), Op::Unreachable, Vec::new(), Location::default());
        if self.tokens.sigil().is_some() {
            stmt.results = self.separated(Self::var)?;
            self.tokens.mark('=')?;
        } else if self.tokens.peek(1) == Some(&Token::Mark(':')) {
            stmt.op = Op::Label(self.label()?);
            return self.tokens.mark(':').map(|()| stmt);
        }
        match self.tokens.value::<String>("a statement")?.as_str() {
            "teams" => self.teams(&mut stmt)?,
            "parallel" => self.parallel(&mut stmt)?,
            "loop" => self.loop_nest(&mut stmt)?,
            word => {
                self.operation(word, &mut stmt)?;
                self.options(|parser, word| parser.statement_option(word, &mut stmt))?;
            }
        }
        Ok(stmt)
    }

    fn operation(&mut self, word: &str, stmt: &mut Stmt) -> Parsed<()> {
        match word {
            "jump" => stmt.op = Op::Jump(self.label()?),
            "branch" => {
                stmt.args.push(self.operand(None)?);
                stmt.op = Op::Branch(self.next_label()?, self.next_label()?);
            }
            "switch" => self.switch(stmt)?,
            "call" => {
                stmt.op = Op::Call;
                stmt.args.push(self.operand(None)?);
                stmt.args.extend(self.parenthesized(|parser| parser.separated(|parser| parser.operand(None)))?);
            }
            _ => {
                stmt.op = self.plain_op(word)?;
                self.arguments(stmt)?;
                let align = natural_alignment(&self.function, stmt);
                if let Op::Load(access) | Op::Store(access) = &mut stmt.op {
                    access.align = align;
                }
            }
        }
        Ok(())
    }

    fn plain_op(&mut self, word: &str) -> Parsed<Op> {
        Ok(match word {
            "load" => Op::Load(Access::aligned(1)),
            "store" => Op::Store(Access::aligned(1)),
            "copy" => Op::Copy { align: 1, overlapping: false },
            "fill" => Op::Fill { align: 1 },
            "atomic" => Op::Atomic(self.tokens.value("an atomic operation")?, Order::Relaxed),
            "fence" => Op::Fence,
            "allocate" => Op::Allocate,
            "stack_mark" => Op::StackMark,
            "stack_release" => Op::StackRelease,
            "barrier" => Op::Barrier,
            "lane_barrier" => Op::LaneBarrier,
            "scan" => Op::Scan(self.tokens.value("a combiner")?),
            "accumulate" => Op::Accumulate(self.tokens.value("a combiner")?),
            "return" => Op::Return,
            "unreachable" => Op::Unreachable,
            "trap" => Op::Trap,
            _ => {
                let op = word.parse().map(Op::Pure).or(word.parse().map(Op::Ambient)).or(word.parse().map(Op::Machine));
                return op.or_else(|_| self.tokens.error(format!("unknown operation `{word}`")));
            }
        })
    }

    fn statement_option(&mut self, word: &str, stmt: &mut Stmt) -> Parsed<bool> {
        match (word, &mut stmt.op) {
            ("at", _) => stmt.location = self.location()?,
            ("align", Op::Load(access) | Op::Store(access)) => access.align = self.tokens.setting()?,
            ("tbaa", Op::Load(access) | Op::Store(access)) => access.tbaa = self.tokens.setting()?,
            ("volatile", Op::Load(access) | Op::Store(access)) => access.volatile = true,
            ("restrict", Op::Load(access) | Op::Store(access)) => access.restrict = true,
            ("owning", Op::Load(access) | Op::Store(access)) => access.owning = true,
            ("invariant", Op::Load(access) | Op::Store(access)) => access.invariant = true,
            ("guarded", Op::Load(access) | Op::Store(access)) => access.guarded = true,
            ("align", Op::Copy { align, .. } | Op::Fill { align }) => *align = self.tokens.setting()?,
            ("overlapping", Op::Copy { overlapping, .. }) => *overlapping = true,
            ("order", Op::Atomic(_, order)) => *order = self.tokens.setting()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn switch(&mut self, stmt: &mut Stmt) -> Parsed<()> {
        let value = self.operand(None)?;
        let (default, mut cases) = (self.next_label()?, Vec::new());
        while self.tokens.eat_mark(',') {
            let Operand::Const(_, bits) = self.operand(Some(self.function.type_of(value)))? else {
                return self.tokens.error("a case must be a constant");
            };
            self.tokens.arrow()?;
            cases.push((bits, self.label()?));
        }
        (stmt.op, stmt.args) = (Op::Switch { cases, default }, vec![value]);
        Ok(())
    }

    fn label(&mut self) -> Parsed<Label> {
        let name = self.tokens.value("a label")?;
        Ok(*self.scope.labels.entry(name).or_insert_with(|| self.function.new_label()))
    }

    fn next_label(&mut self) -> Parsed<Label> {
        self.tokens.mark(',')?;
        self.label()
    }

    pub fn var(&mut self) -> Parsed<Var> {
        let name = self.tokens.name('%')?;
        let ty = if self.tokens.eat_mark(':') { Some(self.tokens.value("a type")?) } else { None };
        let spelled = format!("%{}{}", name.text, name.number);
        match (self.scope.vars.get(&name), ty) {
            (Some(&var), Some(ty)) if self.function.vars[var].ty != ty => {
                self.tokens.error(format!("`{spelled}` already has another type"))
            }
            (Some(&var), _) => Ok(var),
            (None, None) => self.tokens.error(format!("the first mention of `{spelled}` needs a type")),
            (None, Some(ty)) => {
                let var = self.function.vars.push(Variable { ty, name: name.text.clone() });
                self.scope.vars.insert(name, var);
                Ok(var)
            }
        }
    }

    pub fn object(&mut self) -> Parsed<ObjectId> {
        let name = self.tokens.name('&')?;
        let object = self.scope.objects.get(&name).copied();
        object.map_or_else(|| self.tokens.error(format!("no object `&{}{}`", name.text, name.number)), Ok)
    }

    pub fn operand(&mut self, implied: Option<Type>) -> Parsed<Operand> {
        match self.argument()? {
            Argument::Typed(operand) => Ok(operand),
            Argument::Literal(literal) => self.literal(&literal, implied),
        }
    }

    fn literal(&self, literal: &str, ty: Option<Type>) -> Parsed<Operand> {
        let value = match ty {
            Some(ty) => constant(literal, ty),
            None => constant(literal, Type::I32).or(constant(literal, Type::F64)),
        };
        value.map_or_else(|| self.tokens.error(format!("`{literal}` is no value of the type needed here")), Ok)
    }

    fn argument(&mut self) -> Parsed<Argument> {
        Ok(Argument::Typed(match self.tokens.sigil() {
            Some('%') => Operand::Var(self.var()?),
            Some('&') => Operand::Object(self.object()?),
            Some('@') => Operand::Function(self.function_name()?.0),
            Some(_) => Operand::Global(self.global_name()?.0),
            None => match self.tokens.value::<String>("an operand")?.as_str() {
                "true" => Operand::bool(true),
                "false" => Operand::bool(false),
                "null" => Operand::int(Type::Ptr, 0),
                literal if self.tokens.eat_mark(':') => {
                    let ty = self.tokens.value("a type")?;
                    self.literal(literal, Some(ty))?
                }
                literal => return Ok(Argument::Literal(literal.into())),
            },
        }))
    }

    fn arguments(&mut self, stmt: &mut Stmt) -> Parsed<()> {
        match self.tokens.peek(0) {
            Some(Token::Word(word)) if word == "at" => return Ok(()),
            Some(Token::LineEnd | Token::Mark('}')) => return Ok(()),
            _ => {}
        }
        let mut literals = Vec::new();
        for argument in self.separated(Self::argument)? {
            match argument {
                Argument::Typed(operand) => stmt.args.push(operand),
                Argument::Literal(literal) => {
                    literals.push((stmt.args.len(), literal));
                    stmt.args.push(Operand::i32(0));
                }
            }
        }
        for (index, literal) in literals {
            stmt.args[index] = self.literal(&literal, implied_type(&self.function, stmt, index))?;
        }
        Ok(())
    }
}
