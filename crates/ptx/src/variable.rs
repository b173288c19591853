//! Declarations of variables, and their initial values.

use crate::lexer::Token;
use crate::parser::Parser;
use crate::{Class, Linkage, Operand, Relocation, Result, Space, Type, Variable, limits};

#[derive(Clone, Copy)]
pub struct Element {
    pub ty: Type,
    /// 1, or the length of a vector.
    pub length: u8,
    alignment: Option<u64>,
}

impl Operand {
    /// The bits of a literal that is used as a `ty`.
    pub fn literal_bits(&self, ty: Type) -> Option<u64> {
        Some(match (self, ty.class, ty.bits) {
            (&Operand::Integer(value), Class::Float, 32) => (value as f32).to_bits().into(),
            (&Operand::Integer(value), Class::Float, 64) => (value as f64).to_bits(),
            (&Operand::Integer(value), Class::Predicate, _) => (value != 0).into(),
            (&Operand::Integer(value), ..) => value as u64,
            (&Operand::Single(bits), Class::Float, 64) => f64::from(f32::from_bits(bits)).to_bits(),
            (&Operand::Single(bits), ..) => bits.into(),
            (&Operand::Double(bits), Class::Float, 32) => (f64::from_bits(bits) as f32).to_bits().into(),
            (&Operand::Double(bits), ..) => bits,
            _ => return None,
        })
    }
}

impl<'a> Parser<'a> {
    /// What stands between a state space and a name.
    pub fn element(&mut self) -> Result<Element> {
        let (mut ty, mut length, mut alignment, mut is_pointer) = (None, 1, None, false);
        while let Token::Directive(directive) = self.token {
            match directive {
                "align" => {
                    self.advance()?;
                    let value = self.alignment()?;
                    // After `.ptr` it is the alignment of what the parameter points to.
                    alignment = if is_pointer { alignment } else { Some(value) };
                    continue;
                }
                "v2" => length = 2,
                "v4" => length = 4,
                "ptr" => is_pointer = true,
                _ if is_pointer && Space::from_name(directive).is_some() => {}
                _ if ty.is_none() && Type::from_name(directive).is_some() => ty = Type::from_name(directive),
                _ => return self.fail(format!("{} is not supported in a declaration", self.token)),
            }
            self.advance()?;
        }
        let Some(ty) = ty else { return self.expected("a type") };
        Ok(Element { ty, length, alignment })
    }

    fn alignment(&mut self) -> Result<u64> {
        let value = self.integer()? as u64;
        if !value.is_power_of_two() || value > limits::ALIGNMENT {
            return self.fail(format!("an alignment must be a power of two up to {}", limits::ALIGNMENT));
        }
        Ok(value)
    }

    /// The rest of a declaration, after its state space.
    pub fn variables(&mut self, space: Space, linkage: Linkage) -> Result<Vec<(&'a str, Variable)>> {
        let element = self.element()?;
        self.list(b';', |parser| parser.variable(element, space, linkage))
    }

    pub fn variable(&mut self, element: Element, space: Space, linkage: Linkage) -> Result<(&'a str, Variable)> {
        let line = self.line();
        let name = self.name()?;
        let element_bytes = u64::from(element.ty.bytes() * element.length);
        let bytes = self.dimensions(element_bytes)?;
        let mut variable = Variable {
            name: name.into(),
            line,
            linkage,
            space,
            bytes: bytes.unwrap_or(0),
            alignment: element.alignment.unwrap_or(element_bytes),
            initial: Vec::new(),
            relocations: Vec::new(),
        };
        if matches!(space, Space::Global | Space::Const) && self.accept(b'=')? {
            if self.accept(b'{')? {
                self.list(b'}', |parser| parser.initial_value(element.ty, &mut variable))?;
            } else {
                self.initial_value(element.ty, &mut variable)?;
            }
            variable.bytes = bytes.unwrap_or(variable.initial.len() as u64);
            if variable.initial.len() as u64 > variable.bytes {
                return self.fail(format!("`{name}` has more initial values than elements"));
            }
        }
        Ok((name, variable))
    }

    /// The size in bytes, unless a dimension is left open.
    fn dimensions(&mut self, element_bytes: u64) -> Result<Option<u64>> {
        let (mut bytes, mut is_open) = (element_bytes, false);
        while self.accept(b'[')? {
            if self.token == Token::Mark(b']') {
                is_open = true;
            } else {
                bytes = bytes.saturating_mul(self.integer()? as u64);
            }
            if bytes > limits::VARIABLE_BYTES {
                return self.fail(format!("a variable may have at most {} bytes", limits::VARIABLE_BYTES));
            }
            self.expect(b']')?;
        }
        Ok((!is_open).then_some(bytes))
    }

    fn initial_value(&mut self, ty: Type, variable: &mut Variable) -> Result<()> {
        let mut bits = 0;
        if let Token::Name(_) = self.token {
            self.relocation(ty, 0, variable)?;
        } else {
            bits = self.literal()?.literal_bits(ty).unwrap_or_default();
            // `0xFF00(name)` picks one byte of an address.
            if self.accept(b'(')? {
                self.relocation(ty, std::mem::take(&mut bits).trailing_zeros() % 64, variable)?;
                self.expect(b')')?;
            }
        }
        variable.initial.extend_from_slice(&bits.to_le_bytes()[..ty.bytes().into()]);
        Ok(())
    }

    fn relocation(&mut self, ty: Type, shift: u32, variable: &mut Variable) -> Result<()> {
        let mut symbol = self.name()?;
        if symbol == "generic" && self.accept(b'(')? {
            symbol = self.name()?;
            self.expect(b')')?;
        }
        let (offset, addend) = (variable.initial.len(), self.offset()?);
        variable.relocations.push(Relocation { offset, bytes: ty.bytes(), shift, symbol: symbol.into(), addend });
        Ok(())
    }
}
