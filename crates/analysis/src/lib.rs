//! What every pass asks before it changes code.
//!
//! | Question | Module |
//! |---|---|
//! | Where does a value come from? | [`definitions`] |
//! | Where does a pointer come from? | [`origins`] |
//! | What does a statement touch, and may two accesses overlap? | [`memory`], and for calls [`effects`] and [`called_loads`] |
//! | What does code need of its surroundings? | [`facts`] |
//! | Can two iterations touch the same memory, or the same variable? | [`dependence`], on [`subscripts`]; [`scalars`] |
//! | What do the directives leave free? | [`freedom`], and among a region's loops [`gangs`] |
//! | Which threads may an OpenMP `loop` have? | [`worksharing`] |
//! | What does Fortran promise of an array statement? | [`array_syntax`] |
//! | May one thread mix the statements of its iterations? | [`interleaving`] |
//! | May variables stand in for memory? | [`objects`], and for what a region maps [`cells`] |
//! | Is an array only accumulated into? | [`updates`] |
//! | May a reduction's result arrive late? | [`results`] |
//! | Is a block of the heap sure to be freed? | [`lifetimes`] |
//! | Could iterations share an array that each allocates? | [`columns`] |
//! | Do all threads reach the same barriers? | [`uniformity`] |
//! | In lowered code: what is aligned, private or repeated? | [`alignment`], [`hardware`], [`natural_loops`] |
//!
//! These are proofs: where in doubt they say that code may not change. What [`estimate`] gives has a type of its
//! own, and may only choose between two right programs.

pub mod alignment;
pub mod array_syntax;
pub mod called_loads;
pub mod cells;
pub mod columns;
pub mod control;
pub mod definitions;
pub mod dependence;
pub mod effects;
pub mod estimate;
pub mod facts;
pub mod freedom;
pub mod gangs;
pub mod hardware;
pub mod interleaving;
pub mod lifetimes;
pub mod memory;
pub mod natural_loops;
pub mod objects;
pub mod origins;
pub mod poly;
pub mod results;
pub mod scalars;
pub mod subscripts;
pub mod survey;
pub mod uniformity;
pub mod updates;
pub mod worksharing;
