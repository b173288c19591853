//! Reads the items that the plugin describes. `plugin/items.cc` writes them.
//!
//! They are an array of words, whose address travels in one of GCC's slots. Each item has:
//!
//! | Word | |
//! |---|---|
//! | header | The flags below; the action from bit 12, the rank from 20, log₂ of the alignment from 24, the name from 32 |
//! | form | The address of a [`Form`], or 0 |
//! | anchor | The holder's address if it is `HELD`, else the base |
//! | first, bytes | Unless it is `WHOLE`: the first element, and the size of one |
//! | parent, bytes | If it is a `MEMBER` |
//! | extent, stride | For each dimension |
//!
//! Programs that are linked keep this format, so it can only be added to.

use super::datum::{Action, Datum, Items, Motion};
use super::form::Form;
use super::shape::Shape;
use crate::error::{Result, error};
use crate::host::{self, HostRange, POINTER_BYTES};

const TO: usize = 1;
const FROM: usize = 2;
const ALWAYS: usize = 4;
const PRESENT: usize = 8;
const FORCED: usize = 0x10;
const IMPLICIT: usize = 0x20;
const PARTIAL: usize = 0x40;
const ZERO: usize = 0x80;
const HELD: usize = 0x100;
/// It is all that its holder leads to.
const WHOLE: usize = 0x200;
const MEMBER: usize = 0x400;
const OPEN: usize = 0x800;
const KEEPS_HOLDER: usize = 1 << 29;
/// OpenMP's section of length 0 in C, which only translates a pointer.
const NULL_IF_EMPTY: usize = 1 << 30;
const ONLY_APART: usize = 1 << 31;

const ACTIONS: [Action; 8] = [
    Action::Map,
    Action::Declare,
    Action::IfPresent,
    Action::Pointer,
    Action::OnDevice,
    Action::Attach,
    Action::UseDevice,
    Action::Private,
];
/// The anchor is the number of a queue.
const QUEUE: usize = 8;
/// The anchor is a list that [`heddle_append_items`] made, or 0.
const LIST: usize = 9;
/// The region calls a procedure.
const CALLS: usize = 10;

/// Words, which the program holds through one pointer.
#[derive(Default)]
struct List(Vec<usize>);

/// Adds items to a list, which is made if it is null. Iterators and mappers give a directive any number of them.
/// Returns the list, which lasts until the directive frees it with [`heddle_free_items`].
#[unsafe(no_mangle)]
unsafe extern "C" fn heddle_append_items(list: Option<Box<List>>, words: *const usize, count: usize) -> Box<List> {
    let mut list = list.unwrap_or_default();
    // SAFETY: the plugin passes an array of that length.
    list.0.extend_from_slice(unsafe { host::array(words, count) });
    list
}

#[unsafe(no_mangle)]
extern "C" fn heddle_free_items(_: Option<Box<List>>) {}

/// Adds the items in `words`, whose names follow `first_name` others.
pub fn read(words: HostRange, first_name: usize, items: &mut Items) -> Result<()> {
    let (mut at, mut lists) = (words.start, vec![]);
    while at < words.end {
        let anchor_at = at + 2 * POINTER_BYTES;
        let mut next = || {
            at += POINTER_BYTES;
            host::load_pointer(at - POINTER_BYTES)
        };
        let (header, form, anchor) = (next(), next(), next());
        let has = |flag: usize| header & flag != 0;
        let action = match header >> 12 & 0xff {
            QUEUE => {
                items.queue = Some(anchor as i32);
                continue;
            }
            CALLS => {
                items.calls = true;
                continue;
            }
            LIST => {
                lists.push(anchor as *const List);
                continue;
            }
            code => *ACTIONS.get(code).ok_or_else(|| error!("a data clause is unknown").help("upgrade Heddle"))?,
        };
        // SAFETY: it is a constant of the binary whose directive is running.
        let form = unsafe { Form::at(form) };
        let (holder, base) = match anchor {
            _ if action == Action::UseDevice => (anchor_at, anchor),
            1.. if has(HELD) => (anchor, host::load_pointer(anchor)),
            _ => (0, anchor),
        };
        let mut pair = |is_there: bool| if is_there { (next(), next()) } else { (0, 0) };
        let ((first, element), (parent, parent_bytes)) = (pair(!has(WHOLE)), pair(has(MEMBER)));
        let rank = header >> 20 & 0xf;
        let word = |number: usize| host::load_pointer(at + number * POINTER_BYTES) as isize;
        let shape = match form {
            _ if base == 0 => Shape::default(),
            Some(form) if has(WHOLE) => form.target(holder),
            _ => Shape::new(first, element, (0..rank).map(|number| (word(2 * number), word(2 * number + 1)))),
        };
        at += 2 * rank * POINTER_BYTES;
        let motion = Motion {
            to: has(TO),
            from: has(FROM),
            always: has(ALWAYS),
            present: has(PRESENT),
            forced: has(FORCED),
            implicit: has(IMPLICIT),
            partial: has(PARTIAL),
            zero: has(ZERO),
        };
        let action = if has(NULL_IF_EMPTY) && shape.span.is_empty() { Action::Pointer } else { action };
        let (parent, is_open) = (HostRange::new(parent, parent_bytes), has(OPEN));
        let (alignment, name) = (1 << (header >> 24 & 0x1f), first_name + (header >> 32));
        items.data.push(Datum {
            action,
            motion,
            shape,
            is_open,
            base,
            holder,
            form,
            parent,
            alignment,
            name,
            keeps_holder: has(KEEPS_HOLDER),
            is_only_apart: has(ONLY_APART),
            is_decoded: false,
        });
    }
    // They come last, since slots refer to the others by their positions.
    // SAFETY: `heddle_append_items` made them, and they last until the directive has been called.
    let mut lists = lists.into_iter().filter_map(|list| unsafe { list.as_ref() }).map(|list| &list.0);
    lists.try_for_each(|list| read(HostRange::new(list.as_ptr() as usize, size_of_val(&list[..])), first_name, items))
}
