"""A seccomp filter that keeps a submission off the network and within its memory.

The limit on memory counts one process's private memory. So the filter allows threads,
and refuses new processes and the ways of holding memory that would not be counted.
"""

import ctypes
import os
import platform
import signal
import struct

# For each processor: its audit number, the numbers of clone and mmap, and the calls
# refused outright: fork, vfork, shmget, msgget, unshare, memfd_create, socket and
# io_uring_setup. socketpair is allowed, since a cell with `await` needs it.
SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 56, 9, (57, 58, 29, 68, 272, 319, 41, 425)),
    "aarch64": (0xC00000B7, 220, 222, (194, 186, 97, 279, 198, 425)),
}
CLONE3, CLONE_THREAD, MAP_SHARED, MAP_GROWSDOWN = 435, 0x10000, 0x1, 0x100
SET_DEATH_SIGNAL, SET_SECCOMP, SET_NO_NEW_PRIVILEGES, FILTER = 1, 22, 38, 2
SCRATCH_BYTES = 64 * 2**20


def rules() -> bytes:
    processor, clone, mmap, refused = SYSTEM_CALLS[platform.machine()]
    load, equals, at_least, has_bits, stop = 0x20, 0x15, 0x35, 0x45, 0x06
    allow, deny = (stop, 0, 0, 0x7FFF0000), (stop, 0, 0, 0x00050001)  # EPERM
    absent = (stop, 0, 0, 0x00050026)  # ENOSYS, so that libc falls back on clone
    # Each step is (operation, steps to jump if true, steps to jump if false, operand).
    steps = [(load, 0, 0, 4), (equals, 1, 0, processor), deny, (load, 0, 0, 0)]
    steps += [(at_least, 0, 1, 0x40000000), deny, (equals, 0, 1, CLONE3), absent]
    for number in refused:
        steps += [(equals, 0, 1, number), deny]
    steps += [(equals, 0, 4, clone), (load, 0, 0, 16)]
    steps += [(has_bits, 0, 1, CLONE_THREAD), allow, deny]
    steps += [(equals, 0, 3, mmap), (load, 0, 0, 40)]
    steps += [(has_bits, 0, 1, MAP_SHARED | MAP_GROWSDOWN), deny, allow]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def restrict_this_process() -> None:
    """Do from within what bubblewrap would do from outside. It cannot be undone."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (SCRATCH_BYTES, SCRATCH_BYTES))
    steps = ctypes.create_string_buffer(rules(), len(rules()))
    program = struct.pack("HP", len(steps) // 8, ctypes.addressof(steps))
    prctl, zero = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong(0)
    for option, value, pointer in (
        (SET_DEATH_SIGNAL, signal.SIGKILL, zero),
        (SET_NO_NEW_PRIVILEGES, 1, zero),
        (SET_SECCOMP, FILTER, program),
    ):
        if prctl(option, ctypes.c_ulong(value), pointer, zero, zero):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
