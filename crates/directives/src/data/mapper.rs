//! `declare mapper`.
//!
//! Only the plugin knows which items have a mapper's type. So each directive gets the marks of all the mappers that it
//! can see, and the plugin repeats them for every object that they apply to.

use super::clause::DataClause;
use super::marks::Marks;
use crate::directive::Model;
use crate::source::Place;
use crate::text;
use crate::unit::{ScopeKind, Unit};

/// What stands for a mapper's variable in C.
const POINTER: &str = "heddle_mapped";

pub struct Mapper {
    /// `default` if it has none.
    pub name: String,
    ty: String,
    variable: String,
    clauses: Vec<DataClause>,
    scope: usize,
    at: Place,
}

pub fn take_declarations(unit: &mut Unit) -> Vec<Mapper> {
    let mut mappers = Vec::new();
    for index in unit.indices(Model::OpenMp) {
        if unit.directives[index].name == "declare mapper" {
            unit.directives[index].is_removed = true;
            match read(unit, index) {
                Ok(mapper) => mappers.push(mapper),
                Err(problem) => drop(unit.error(unit.directives[index].at, problem)),
            }
        }
    }
    mappers
}

fn read(unit: &mut Unit, index: usize) -> Result<Mapper, String> {
    let (mut directive, is_fortran) = (unit.directives[index].clone(), unit.is_fortran());
    let argument = directive.argument.clone().unwrap_or_default();
    let (name, declaration) = text::split_modifiers(&argument);
    let ty = declaration.trim_end_matches(text::is_name_character);
    let (variable, ty) = (&declaration[ty.len()..], ty.trim_end_matches([':', ' ']));
    if variable.is_empty() || ty.is_empty() || directive.clauses.is_empty() {
        return Err("`declare mapper` needs a type, a variable and `map` clauses".into());
    }
    for argument in directive.clauses.iter_mut().filter_map(|clause| clause.argument.as_mut()).filter(|_| !is_fortran) {
        let uses: Vec<_> =
            text::names(argument, false).filter(|&(_, name)| name == variable).map(|(at, _)| at).collect();
        uses.into_iter().rev().for_each(|at| argument.replace_range(at..at + variable.len(), &format!("(*{POINTER})")));
    }
    let clauses = directive.clauses.iter().map(|clause| {
        let data = DataClause::read(&directive, clause, unit.options.language)?.filter(|_| clause.name == "map");
        data.ok_or_else(|| format!("`declare mapper` cannot have `{}`", clause.text()))
    });
    let mut clauses = clauses.collect::<Result<Vec<_>, _>>()?;
    for item in clauses.iter_mut().flat_map(|clause| &mut clause.items) {
        item.text = item.text.replace(&format!("(*{POINTER})"), variable);
    }
    if unit.scopes[directive.scope].kind == ScopeKind::Module {
        let warning = unit.warning(directive.at, "this mapper applies only to the directives in this file");
        warning.help("declare it again in each other file that maps the type");
    }
    let (name, ty, variable) = (name.unwrap_or("default").to_owned(), ty.to_owned(), variable.to_owned());
    Ok(Mapper { name, ty, variable, clauses, scope: directive.scope, at: directive.at })
}

/// Those for a directive, outer ones first.
pub fn visible<'a>(unit: &Unit, index: usize, mappers: &'a [Mapper]) -> Vec<&'a Mapper> {
    let directive = &unit.directives[index];
    let is_visible = |mapper: &&Mapper| {
        let is_module = unit.scopes[mapper.scope].kind == ScopeKind::Module;
        mapper.at < directive.at && (is_module || is_within(unit, directive.scope, mapper.scope))
    };
    mappers.iter().filter(|_| directive.model == Model::OpenMp).filter(is_visible).collect()
}

fn is_within(unit: &Unit, inner: usize, outer: usize) -> bool {
    std::iter::successors(Some(inner), |&scope| unit.scopes[scope].parent).any(|scope| scope == outer)
}

impl Mapper {
    /// The statements under the first mark start by naming a pointer to the type.
    pub fn write(&self, unit: &Unit, index: usize, marks: &mut Marks) {
        let test = marks.test(&format!("mapper {}", marks.canonical(&self.name)));
        let Mapper { ty, variable, .. } = self;
        if unit.is_fortran() {
            let name = text::parenthesized(ty.trim_start_matches(char::is_alphabetic).trim()).map_or(&**ty, |it| it.0);
            marks.push("block");
            if !is_within(unit, unit.directives[index].scope, self.scope) {
                marks.push(format!("use {}, only: {name}", unit.scopes[self.scope].name));
            }
            marks.push(format!("type({name}), pointer :: {variable}"));
            marks.push(format!("{test} then"));
            marks.push(format!("{} {}", marks.test("object"), marks.mention(variable)));
        } else {
            marks.push(format!("{{ {ty} *{POINTER}; {test} {{ {} {}", marks.test("object"), marks.mention(POINTER)));
        }
        self.clauses.iter().for_each(|clause| marks.add_clause(clause));
        let end: &[&str] = if unit.is_fortran() { &["end if", "end block"] } else { &["} }"] };
        end.iter().for_each(|&statement| marks.push(statement));
    }
}
