//! The callee's side of the calling convention.
//!
//! The parameters are: the address for an aggregate result; each argument, a complex number as its parts and an
//! aggregate as the address of a copy; the address of the arguments for `...`; the static chain.

use heddle_gimple::{self as gimple, Code};
use heddle_ir::{AccLevels, Function, Inlining, Op, Operand, Param, Type};

use crate::Result;
use crate::place::{Place, Value};
use crate::statement::RETURN;
use crate::translator::Translator;
use crate::types::{Shape, shape};

/// The scalars that hold a value of this shape.
pub fn scalars(shape: Shape) -> Vec<Type> {
    match shape {
        Shape::Scalar(ty) => vec![ty],
        Shape::Complex(part) => vec![part, part],
        Shape::Void | Shape::Aggregate => Vec::new(),
    }
}

pub fn add_parameter(function: &mut Function, ty: Type, restrict: bool) {
    let var = function.new_var(ty);
    function.params.push(Param { var, restrict });
}

pub fn result_shape(unit: &Code, code: &gimple::Function) -> Shape {
    match code.result {
        _ if code.result_by_reference => Shape::Aggregate,
        Some(id) => shape(unit, unit.types[unit.decls[&id].ty]),
        None => Shape::Void,
    }
}

pub fn declare(unit: &Code, code: &gimple::Function) -> Function {
    let result = result_shape(unit, code);
    let inlining = match (code.always_inline, code.noinline) {
        (true, _) => Inlining::Always,
        (_, true) => Inlining::Never,
        _ => Inlining::Auto,
    };
    let routine =
        code.routine_level.map(|level| AccLevels { gang: level == 0, worker: level <= 1, vector: level <= 2 });
    let mut function = Function { results: scalars(result), inlining, routine, ..Function::default() };
    if result == Shape::Aggregate {
        add_parameter(&mut function, Type::Ptr, false);
    }
    for id in &code.parameters {
        let ty = unit.types[unit.decls[id].ty];
        match shape(unit, ty) {
            Shape::Aggregate => add_parameter(&mut function, Type::Ptr, false),
            other => scalars(other).into_iter().for_each(|scalar| add_parameter(&mut function, scalar, ty.restrict)),
        }
    }
    for _ in [code.variadic, code.chain.is_some()].into_iter().filter(|&is_there| is_there) {
        add_parameter(&mut function, Type::Ptr, false);
    }
    function
}

impl<'a> Translator<'_, 'a> {
    pub fn parameters(&self) -> Vec<Operand> {
        self.ir.function.params.iter().map(|param| param.var.into()).collect()
    }

    pub fn function(&mut self, code: &'a gimple::Function) -> Result<()> {
        let mut parameters = self.parameters().into_iter();
        let mut next = || parameters.next().expect("`declare` made a parameter for each of these");
        let hidden = code.result.filter(|_| result_shape(self.code, code) == Shape::Aggregate);
        for &id in hidden.iter().chain(&code.parameters) {
            let ty = self.type_of_decl(id);
            let value = match self.shape(ty) {
                Shape::Scalar(_) => Value::Scalar(next()),
                Shape::Complex(_) => Value::Complex(next(), next()),
                Shape::Aggregate => {
                    self.places.insert(id, Place::at(next(), ty));
                    continue;
                }
                Shape::Void => continue,
            };
            let place = self.new_place(id)?;
            self.places.insert(id, place);
            self.write(place, value, ty)?;
        }
        self.variadic = code.variadic.then(&mut next);
        if let Some(id) = code.chain {
            let place = self.place_of_decl(id)?;
            self.write(place, Value::Scalar(next()), self.type_of_decl(id))?;
        }
        self.result = code.result.filter(|_| !code.result_by_reference);
        self.statements(&code.body)?;
        let end = self.label(RETURN);
        self.ir.place(end);
        let mut results = Vec::new();
        if let Some(id) = self.result {
            let place = self.place_of_decl(id)?;
            match self.read(place, self.type_of_decl(id))? {
                Value::Scalar(value) => results.push(value),
                Value::Complex(real, imaginary) => results.extend([real, imaginary]),
                Value::Aggregate(..) => {}
            }
        }
        self.ir.emit(&[], Op::Return, &results);
        Ok(())
    }
}
