// What the device library and the host's runtime (crates/hostcall) agree on.
//
// A linked program keeps its device library for ever, so nothing here may change. A new kind of message gets a new
// number, and a new layout gets a variable with the next version in its name.
#pragma once
#include "heddle.h"

// Each variable has a file of its own, so the runtime sets up only what a program can reach.
extern struct identity {
  int device_num;
  int num_devices;
} __heddle_identity_v1;

extern struct heap {
  // A bit for each granule, set while it is in use. One word covers one page.
  u64 *used;
  u8 *granules;
  u64 pages;
  // Where searches go on from.
  u64 *cursor;
} __heddle_heap_v1;

// `heddle check` sets `listening`, and learns the heap's blocks from the stores to the rest.
extern struct heap_notes {
  u64 listening;
  volatile u64 bytes, allocated, freed;
} __heddle_heap_notes_v1;

enum { GRANULE_BYTES = 64, PAGE_GRANULES = 64 };

enum { RING_CELLS = 8192, CELL_WORDS = 14 };

// Ticket `t` uses cell `t % RING_CELLS`, whose `turn` is `t / RING_CELLS * PHASES` plus one of these.
enum phase { PHASE_FREE, PHASE_SENT, PHASE_ANSWERED, PHASES };

enum cell_role {
  // The message goes on in a later cell.
  CELL_PART,
  CELL_LAST,
  // The last one, whose words the host replaces with the start of its reply. The device then frees the cell.
  CELL_QUESTION,
  // Asks in the same way for more of the reply.
  CELL_MORE,
};

struct cell {
  u64 turn;
  // The ticket of the message's first cell.
  u32 message;
  u16 length;
  u16 role;
  u64 words[CELL_WORDS];
};

// In host memory, where the device must not use atomic operations.
struct ring {
  struct cell cells[RING_CELLS];
  // Set with each cell, so that the host need not search an idle ring.
  u64 written;
};

// In device memory.
struct tickets {
  u64 taken;
  u64 sent;
};

extern struct channel {
  volatile struct ring *ring;
  struct tickets *tickets;
} __heddle_channel_v1;

// A message is a series of words, starting with its kind. A "text" is a length and then the bytes, padded to whole
// words. A "format" is a text and then, for each conversion in it, a word
// `offset of its end << 32 | number of stars << 8 | enum argument`, a word for each star, and the argument.
enum message_kind {
  // Stream, format. Reply: the length, or for STREAM_NONE the text.
  MESSAGE_PRINT = 1,
  // Text.
  MESSAGE_WARNING = 2,
  // The size asked for, the size of the heap.
  MESSAGE_HEAP_FULL = 3,
  // Flags, unit, line, rec, pos, and the texts file, format, advance, decimal, delim, round, sign and internal
  // unit. Then for each item `kind << 8 | type` and a text. Reply: flags, iostat, the texts iomsg and internal unit.
  MESSAGE_FORTRAN_WRITE = 4,
  // The number of items, and for each its address, size and map kind. Reply: 1, and how many bytes of each to send; or
  // 0.
  MESSAGE_PLAN_HOST_REGION = 5,
  // The same, the region's name, and those bytes as a text for each item. Reply: 1, and a text to store at each; or 0.
  MESSAGE_RUN_HOST_REGION = 6,

  // A trap follows each of the rest.

  // Status.
  MESSAGE_EXIT = 16,
  MESSAGE_ABORT = 17,
  // Line, and the texts file, function and condition.
  MESSAGE_ASSERTION = 18,
  // Text.
  MESSAGE_FAULT = 19,
  // The size of the stack, and a text that says where.
  MESSAGE_STACK_OVERFLOW = 20,
  // Whether it is an `error stop`, whether it is quiet, the code.
  MESSAGE_STOP_CODE = 21,
  // The same two, and a text unless there is none.
  MESSAGE_STOP_TEXT = 22,
  // Whether the system's error is meant, a text that says where or is empty, a format.
  MESSAGE_FORTRAN_ERROR = 23,
  // A host address, and two texts: where it was called, or nothing if it is a type's table; its name, if that is known.
  MESSAGE_NO_DEVICE_CODE = 24,
};

// Any other stream is the host's own `FILE *`.
enum stream { STREAM_OUTPUT = 1, STREAM_ERROR = 2, STREAM_NONE = 3 };

enum argument { ARGUMENT_INTEGER, ARGUMENT_REAL, ARGUMENT_TEXT };
