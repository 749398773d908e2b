# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The hook that Unicorn calls before each instruction: it counts cycles and records leakage.

An instruction's results exist only once the next one is about to start, so each call first retires
the instruction before. Unicorn is reached through addresses that Python passes in, since its wheel
is optional and cannot be linked against. `_decode.py` fills the table and defines its columns.
"""

cimport cython
from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t

cdef enum:
    # Columns of the table
    SIZE, CYCLES, FLAGS, OPERAND_A, OPERAND_B, DATA_BYTES, N_MOVED, N_WRITTEN, IT_BYTES
    ADDRESS_A, ADDRESS_B, REFILL
    MOVED = 12
    WRITTEN = 28
    N_COLUMNS = 32

cdef enum:
    LOADS = 1
    LETS_NEXT_OVERLAP = 2
    CAN_OVERLAP = 4

cdef enum:
    VALUE, OVERWRITE, PIPELINE, BUS

cdef enum:
    PC = 15
    HOOK_CODE = 4

ctypedef void (*code_hook)(void *, uint64_t, uint32_t, void *) noexcept nogil
ctypedef int (*hook_adder)(void *, size_t *, int, void *, void *, uint64_t, uint64_t, ...) noexcept nogil
ctypedef int (*register_reader)(void *, int, void *) noexcept nogil
ctypedef int (*stopper)(void *) noexcept nogil


cdef inline uint8_t weight(uint32_t x) noexcept nogil:
    x -= (x >> 1) & 0x55555555u
    x = (x & 0x33333333u) + ((x >> 2) & 0x33333333u)
    return (((x + (x >> 4)) & 0x0F0F0F0Fu) * 0x01010101u) >> 24


@cython.final
cdef class Tracer:
    """Follows one engine. See the stub file for what Python may touch."""

    cdef public int64_t cycles, instructions, stop_at, n_recorded
    cdef public uint32_t next_address
    cdef public object error

    cdef void *engine
    cdef register_reader read_register
    cdef stopper stop
    cdef int register_ids[15]
    cdef const int8_t[:, ::1] table
    cdef uint32_t flash_start
    cdef object decode

    cdef const int8_t *running
    cdef uint32_t running_address, it_start, it_end
    cdef int overlapping_load

    cdef uint8_t[:, ::1] components
    cdef uint32_t[::1] addresses
    cdef int64_t capacity
    cdef bint is_starting
    cdef uint32_t registers[16]
    cdef uint32_t operand_a, operand_b, bus

    def __init__(
        self,
        size_t engine, size_t hook_add, size_t reg_read, size_t emu_stop,
        register_ids,                  # Unicorn's numbers for r0 to r14
        const int8_t[:, ::1] table,    # a row for each halfword of flash; SIZE is 0 until decoded
        uint32_t flash_start,
        decode,                        # called with an address whose row is still empty
    ):
        cdef size_t handle
        self.engine = <void *>engine
        self.read_register = <register_reader>reg_read
        self.stop = <stopper>emu_stop
        self.register_ids = register_ids
        self.table, self.flash_start, self.decode = table, flash_start, decode
        self.overlapping_load = -1
        if (<hook_adder>hook_add)(
            self.engine, &handle, HOOK_CODE, <void *><code_hook>before_instruction, <void *>self, 1, 0
        ):
            raise MemoryError("Unicorn could not add a hook.")

    def record(self, uint8_t[:, ::1] components, uint32_t[::1] addresses):
        """From the next instruction on, fill a row a cycle. Both arrays start as zeros."""
        self.components, self.addresses = components, addresses
        self.capacity = self.n_recorded = 0
        self.is_starting = True

    cdef inline const int8_t *row_at(self, uint32_t address) noexcept nogil:
        cdef size_t row = (address - self.flash_start) >> 1
        if row < <size_t>self.table.shape[0] and self.table[row, SIZE] or self.decodes(address):
            return &self.table[row, 0]
        return NULL

    # Apart from `row_at`, which would otherwise take the GIL for every instruction.
    cdef bint decodes(self, uint32_t address) noexcept with gil:
        try:
            self.decode(address)
        except BaseException as error:
            self.error = error
            return False
        return True

    cdef inline void leak(self, int64_t cycle, int component, uint32_t bits) noexcept nogil:
        if cycle < self.capacity:
            self.components[cycle, component] += weight(bits)

    cdef inline uint32_t write(self, int64_t cycle, int register) noexcept nogil:
        cdef uint32_t value = 0
        self.read_register(self.engine, self.register_ids[register], &value)
        self.leak(cycle, VALUE, value)
        self.leak(cycle, OVERWRITE, value ^ self.registers[register])
        self.registers[register] = value
        return value

    cdef inline void spend(self, uint32_t address, int n_cycles) noexcept nogil:
        self.cycles += n_cycles
        self.instructions += 1
        while n_cycles and self.n_recorded < self.capacity:
            self.addresses[self.n_recorded] = address
            self.n_recorded += 1
            n_cycles -= 1

    cdef void leak_instruction(self, const int8_t *row, int n_cycles, uint32_t landed) noexcept nogil:
        cdef int64_t first = self.n_recorded, last = first + n_cycles - 1, cycle
        cdef uint32_t data, kept = 0xFFFFFFFFu >> (32 - 8 * row[DATA_BYTES])
        cdef int k, register

        if row[OPERAND_A] >= 0:
            self.leak(first, PIPELINE, self.operand_a ^ self.registers[row[OPERAND_A]])
            self.operand_a = self.registers[row[OPERAND_A]]
        if row[OPERAND_B] >= 0:
            self.leak(first, PIPELINE, self.operand_b ^ self.registers[row[OPERAND_B]])
            self.operand_b = self.registers[row[OPERAND_B]]

        for k in range(row[N_MOVED]):
            cycle, register = last - row[N_MOVED] + 1 + k, row[MOVED + k]
            if register == PC:
                data = landed | 1
            elif row[FLAGS] & LOADS:
                data = self.write(cycle, register) & kept
            else:
                data = self.registers[register] & kept
                self.leak(cycle, VALUE, data)
            self.leak(cycle, BUS, data ^ self.bus)
            self.bus = data

        # A transfer updates its base register while the address is out; a result comes last.
        for k in range(row[N_WRITTEN]):
            self.write(first if row[N_MOVED] else last, row[WRITTEN + k])

    def running_cycles(self):
        """What the instruction under way takes, unless it branches."""
        return self.cycles_of(self.running) if self.running else 0

    cdef inline int cycles_of(self, const int8_t *row) noexcept nogil:
        cdef int loaded = self.overlapping_load
        if loaded >= 0 and row[FLAGS] & CAN_OVERLAP:
            return row[CYCLES] - (loaded != row[ADDRESS_A] and loaded != row[ADDRESS_B])
        return row[CYCLES]

    cdef inline void retire(self, uint32_t landed) noexcept nogil:
        cdef const int8_t *row = self.running
        cdef uint32_t following = self.running_address + row[SIZE]
        cdef int n_cycles = self.cycles_of(row)
        cdef bint skips = following < landed <= self.it_end and self.it_start <= following

        self.overlapping_load = row[MOVED] if row[FLAGS] & LETS_NEXT_OVERLAP else -1
        if self.n_recorded < self.capacity:
            self.leak_instruction(row, n_cycles, landed)
        if landed != following and not skips:
            n_cycles += row[REFILL]
        self.spend(self.running_address, n_cycles)

        # Unicorn does not report the instructions of an IT block whose condition fails.
        while skips and following < landed:
            self.spend(following, 1)
            following += self.table[(following - self.flash_start) >> 1, SIZE]
            self.overlapping_load = -1

    cdef void start_recording(self) noexcept nogil:
        cdef int register
        for register in range(15):
            self.read_register(self.engine, self.register_ids[register], &self.registers[register])
        self.operand_a = self.operand_b = self.bus = 0
        self.capacity = self.addresses.shape[0]
        self.is_starting = False

    cdef inline void step(self, uint32_t address) noexcept nogil:
        if self.running:
            self.retire(address)
            self.running = NULL
        if self.is_starting:
            self.start_recording()
        self.next_address = address
        if not self.it_start <= address < self.it_end:
            self.it_end = 0
            # Unicorn cannot stop inside an IT block.
            if self.cycles >= self.stop_at:
                self.stop(self.engine)
                return
        self.running, self.running_address = self.row_at(address), address
        if not self.running:
            self.stop(self.engine)
        elif self.running[IT_BYTES]:
            self.it_start = address + 2
            self.it_end = self.it_start + self.running[IT_BYTES]


cdef void before_instruction(void *engine, uint64_t address, uint32_t size, void *tracer) noexcept nogil:
    (<Tracer>tracer).step(<uint32_t>address)
