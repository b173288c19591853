//! Functions: their signatures, scopes and instructions.

use rustc_hash::FxHashMap;

use crate::lexer::Token;
use crate::parser::Parser;
use crate::variable::Element;
use crate::{Error, Function, Guard, Instruction, Linkage, Operand, Result, SourceLine, Space, Type, Variable, limits};

enum Family {
    Registers(Element),
    Variables(Box<Variable>),
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Operand>,
    /// `%r<9>`. Its members are made when first mentioned, so that the count costs nothing.
    families: FxHashMap<&'a str, (Family, u32)>,
    labels: FxHashMap<&'a str, u32>,
    first_instruction: usize,
}

struct Body<'a> {
    function: Function,
    outer: Vec<Scope<'a>>,
    scope: Scope<'a>,
    source: SourceLine,
}

fn new_register(registers: &mut Vec<Type>, element: Element) -> Operand {
    let mut add = || {
        registers.push(element.ty);
        Operand::Register(registers.len() as u32 - 1)
    };
    if element.length == 1 { add() } else { Operand::Vector((0..element.length).map(|_| add()).collect()) }
}

impl<'a> Body<'a> {
    fn add_variable(&mut self, (name, variable): (&'a str, Variable)) -> u32 {
        let index = self.function.variables.len() as u32;
        self.function.variables.push(variable);
        self.scope.names.insert(name, Operand::Variable(index));
        index
    }

    fn find(&mut self, name: &'a str) -> Option<Operand> {
        let (stem, number) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        for scope in std::iter::once(&mut self.scope).chain(self.outer.iter_mut().rev()) {
            if let Some(operand) = scope.names.get(name) {
                return Some(operand.clone());
            }
            if let Some((family, count)) = scope.families.get(stem)
                && number.parse().is_ok_and(|number: u32| number < *count)
            {
                let member = match family {
                    Family::Registers(element) => new_register(&mut self.function.registers, *element),
                    Family::Variables(pattern) => {
                        self.function.variables.push(Variable { name: name.into(), ..Variable::clone(pattern) });
                        Operand::Variable(self.function.variables.len() as u32 - 1)
                    }
                };
                scope.names.insert(name, member.clone());
                return Some(member);
            }
        }
        None
    }

    fn component(&mut self, name: &'a str) -> Option<Operand> {
        let (vector, component) = name.split_once('.')?;
        let index = ["x", "y", "z", "w"].iter().position(|&known| known == component)?;
        let Operand::Vector(parts) = self.find(vector)? else { return None };
        parts.get(index).cloned()
    }

    fn resolve(&mut self, name: &'a str) -> Operand {
        let found = if name == "_" { Some(Operand::Sink) } else { self.find(name).or_else(|| self.component(name)) };
        found.unwrap_or_else(|| Operand::Symbol(name.into()))
    }

    fn open_scope(&mut self) {
        let inner = Scope { first_instruction: self.function.instructions.len(), ..Scope::default() };
        self.outer.push(std::mem::replace(&mut self.scope, inner));
    }

    /// Labels may be used before they are defined, so they are bound only now.
    fn close_scope(&mut self) {
        let scope = std::mem::replace(&mut self.scope, self.outer.pop().unwrap_or_default());
        if !scope.labels.is_empty() {
            for instruction in &mut self.function.instructions[scope.first_instruction..] {
                bind_labels(&mut instruction.operands, &scope.labels);
            }
        }
    }
}

fn bind_labels(operands: &mut [Operand], labels: &FxHashMap<&str, u32>) {
    for operand in operands {
        match operand {
            Operand::Symbol(name) => {
                if let Some(&index) = labels.get(&**name) {
                    *operand = Operand::Label(index);
                }
            }
            Operand::Vector(parts) => bind_labels(parts, labels),
            _ => {}
        }
    }
}

impl<'a> Parser<'a> {
    pub fn function(&mut self, linkage: Linkage, is_kernel: bool) -> Result<()> {
        let function = Function { line: self.line(), linkage, is_kernel, ..Function::default() };
        let mut body = Body { function, outer: Vec::new(), scope: Scope::default(), source: SourceLine::default() };
        body.function.results = self.parameters(&mut body)?;
        body.function.name = self.name()?.into();
        body.function.parameters = self.parameters(&mut body)?;
        self.tuning(&mut body.function)?;
        if self.accept(b';')? {
            return Ok(());
        }
        self.expect(b'{')?;
        body.open_scope();
        while !body.outer.is_empty() {
            self.statement(&mut body)?;
            if body.function.registers.len() > limits::REGISTERS {
                return self.fail(format!("a function may have at most {} registers", limits::REGISTERS));
            }
        }
        self.module.functions.push(body.function);
        Ok(())
    }

    fn parameters(&mut self, body: &mut Body<'a>) -> Result<Vec<u32>> {
        if !self.accept(b'(')? {
            return Ok(Vec::new());
        }
        self.list(b')', |parser| {
            if parser.token != Token::Directive("param") {
                return parser.expected("`.param`");
            }
            parser.advance()?;
            let element = parser.element()?;
            Ok(body.add_variable(parser.variable(element, Space::Param, Linkage::Internal)?))
        })
    }

    fn tuning(&mut self, function: &mut Function) -> Result<()> {
        while let Token::Directive(directive) = self.token {
            let setting = match directive {
                "maxntid" | "reqntid" => &mut function.max_threads,
                "maxnreg" => &mut function.max_registers,
                "minnctapersm" => &mut function.min_blocks,
                "noreturn" => {
                    self.advance()?;
                    continue;
                }
                "pragma" => {
                    self.skip_past(b';')?;
                    continue;
                }
                _ => return self.fail(format!("{} is not supported on a function", self.token)),
            };
            self.advance()?;
            let mut product = self.count()?;
            while self.accept(b',')? {
                product = product.saturating_mul(self.count()?);
            }
            *setting = Some(product);
        }
        Ok(())
    }

    fn statement(&mut self, body: &mut Body<'a>) -> Result<()> {
        let line = self.line();
        match self.advance()? {
            Token::Mark(b'{') if body.outer.len() >= limits::NESTING => {
                return self.fail(format!("braces may be nested at most {} deep", limits::NESTING));
            }
            Token::Mark(b'{') => body.open_scope(),
            Token::Mark(b'}') => body.close_scope(),
            Token::Mark(b';') => {}
            Token::Mark(b'@') => {
                let negated = self.accept(b'!')?;
                let guard = Guard { register: self.register(body)?, negated };
                let opcode = self.name()?;
                self.instruction(body, line, Some(guard), opcode)?;
            }
            Token::Directive(directive) => self.declaration(body, line, directive)?,
            Token::Name(name) if self.accept(b':')? => self.label(body, line, name)?,
            Token::Name(opcode) => self.instruction(body, line, None, opcode)?,
            token => return Err(Error { line, message: format!("expected an instruction, found {token}") }),
        }
        Ok(())
    }

    fn declaration(&mut self, body: &mut Body<'a>, line: u32, directive: &str) -> Result<()> {
        match (directive, Space::from_name(directive)) {
            ("reg", _) => {
                let element = self.element()?;
                self.list(b';', |parser| parser.declare_register(body, element)).map(drop)
            }
            ("loc", _) => {
                body.source = SourceLine { file: self.count()?, line: self.count()? };
                self.skip_line(line)
            }
            ("file", _) => self.file(line),
            ("pragma", _) => self.skip_past(b';'),
            (_, Some(space @ (Space::Local | Space::Shared | Space::Param))) => {
                let element = self.element()?;
                self.list(b';', |parser| parser.declare_variable(body, element, space)).map(drop)
            }
            _ => Err(Error { line, message: format!("`.{directive:.60}` is not supported in a function") }),
        }
    }

    fn declare_variable(&mut self, body: &mut Body<'a>, element: Element, space: Space) -> Result<()> {
        let (name, variable) = self.variable(element, space, Linkage::Internal)?;
        if self.accept(b'<')? {
            body.scope.families.insert(name, (Family::Variables(Box::new(variable)), self.count()?));
            return self.expect(b'>');
        }
        body.add_variable((name, variable));
        Ok(())
    }

    fn declare_register(&mut self, body: &mut Body<'a>, element: Element) -> Result<()> {
        let name = self.name()?;
        if self.accept(b'<')? {
            body.scope.families.insert(name, (Family::Registers(element), self.count()?));
            return self.expect(b'>');
        }
        body.scope.names.insert(name, new_register(&mut body.function.registers, element));
        Ok(())
    }

    fn label(&mut self, body: &mut Body<'a>, line: u32, name: &'a str) -> Result<()> {
        match self.token {
            Token::Directive("callprototype" | "calltargets") => {
                body.scope.names.insert(name, Operand::Sink);
                self.skip_past(b';')?;
            }
            Token::Directive("branchtargets") => {
                self.advance()?;
                let labels = self.list(b';', |parser| Ok(Operand::Symbol(parser.name()?.into())))?;
                body.scope.names.insert(name, Operand::Vector(labels));
            }
            _ => {
                if body.scope.labels.insert(name, body.function.instructions.len() as u32).is_some() {
                    return Err(Error { line, message: format!("the label `{name}` is defined twice") });
                }
            }
        }
        Ok(())
    }

    fn instruction(&mut self, body: &mut Body<'a>, line: u32, guard: Option<Guard>, opcode: &str) -> Result<()> {
        let operands = self.list(b';', |parser| parser.operand(body))?;
        let instruction = Instruction { line, source: body.source, guard, opcode: opcode.into(), operands };
        body.function.instructions.push(instruction);
        Ok(())
    }

    fn register(&mut self, body: &mut Body<'a>) -> Result<u32> {
        let name = self.name()?;
        match body.resolve(name) {
            Operand::Register(register) => Ok(register),
            _ => self.fail(format!("`{name:.60}` is not a register")),
        }
    }

    fn operand(&mut self, body: &mut Body<'a>) -> Result<Operand> {
        if self.accept(b'{')? {
            return self.list(b'}', |parser| parser.term(body)).map(Operand::Vector);
        }
        if self.accept(b'(')? {
            return self.list(b')', |parser| parser.term(body)).map(Operand::List);
        }
        if self.accept(b'[')? {
            let address = Operand::Address(Box::new(self.term(body)?), self.offset()?);
            self.expect(b']')?;
            return Ok(address);
        }
        let term = self.term(body)?;
        if self.accept(b'|')? {
            return Ok(Operand::Pair(Box::new([term, self.term(body)?])));
        }
        Ok(match self.offset()? {
            0 => term,
            offset => Operand::Offset(Box::new(term), offset),
        })
    }

    fn term(&mut self, body: &mut Body<'a>) -> Result<Operand> {
        match self.token {
            Token::Name(_) => Ok(body.resolve(self.name()?)),
            Token::Number(_) | Token::Mark(b'-') => self.literal(),
            Token::Mark(b'!') => {
                self.advance()?;
                self.register(body).map(Operand::Negated)
            }
            _ => self.expected("an operand"),
        }
    }
}
