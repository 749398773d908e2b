# distutils: include_dirs = firmware/schemes
# distutils: sources = firmware/schemes/aes_precomputed.c firmware/schemes/mask_generator.c
# distutils: depends = firmware/schemes/aes_precomputed.h firmware/schemes/precomputation.h firmware/schemes/expanded_gadgets.h firmware/schemes/barrier.h firmware/schemes/masks.h
# cython: boundscheck=False, wraparound=False
"""The loops over blocks, around the two phases that the firmware runs too."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t


cdef extern from "_precomputed_batch.h" nogil:
    enum: N_LAYERS, STATE_WORDS

    ctypedef struct gate:
        pass
    ctypedef struct layer:
        const gate *gates
        size_t n_gates
    ctypedef struct precomputed_aes:
        size_t n_shares
        const layer *layers

    void use_precomputed(precomputed_aes *, uint16_t *)
    void use_working_memory(precomputed_aes *, uint16_t *)
    int64_t precompute_block(
        const precomputed_aes *, const uint8_t *, const uint8_t *, const uint8_t *, uint64_t,
        const uint8_t *, size_t, int (*)(void *) except -1 nogil, void *,
    ) except -1
    void online_mask_input(const precomputed_aes *, const uint8_t *, uint16_t *)
    void online_rounds(const precomputed_aes *, uint16_t *)
    void online_unmask(const precomputed_aes *, const uint16_t *, uint8_t *)
    void online_output_shares(const precomputed_aes *, const uint16_t *, uint8_t *)


cdef void describe(precomputed_aes *aes, layer *layers, size_t n_shares, list tables):
    cdef bytes table
    for which, table in enumerate(tables):
        layers[which].gates = <const gate *><const char *>table
        layers[which].n_gates = len(table) // sizeof(gate)
    aes.n_shares, aes.layers = n_shares, layers


cdef int call(void *check) except -1 with gil:
    (<object>check)()
    return 0


def precompute(
    size_t n_shares,
    list tables,
    const uint8_t[::1] sbox,
    const uint8_t[::1] key,
    const uint8_t[::1] seed,
    uint64_t first_stream,
    const uint8_t[:, ::1] tapes,      # a row for each block, empty to use the seed
    uint16_t[::1] working,
    uint16_t[:, ::1] precomputed,     # out: a row for each block
    check,                            # called now and then; raises to stop
):
    cdef precomputed_aes aes
    cdef layer layers[N_LAYERS]
    cdef uint64_t drawn = 0
    cdef Py_ssize_t block
    describe(&aes, layers, n_shares, tables)
    with nogil:
        use_working_memory(&aes, &working[0])
        for block in range(precomputed.shape[0]):
            use_precomputed(&aes, &precomputed[block, 0])
            drawn += precompute_block(
                &aes, &sbox[0], &key[0], &seed[0], first_stream + block, &tapes[block, 0],
                tapes.shape[1], call, <void *>check,
            )
    return drawn


def run_online(
    size_t n_shares,
    list tables,
    uint16_t[:, ::1] precomputed,
    const uint8_t[:, ::1] plaintexts,
    uint8_t[:, ::1] output,           # out: 16 columns, or 16 * (n_shares + 1) to keep the shares
):
    cdef precomputed_aes aes
    cdef layer layers[N_LAYERS]
    cdef uint16_t state[STATE_WORDS]
    cdef Py_ssize_t block
    describe(&aes, layers, n_shares, tables)
    with nogil:
        for block in range(plaintexts.shape[0]):
            use_precomputed(&aes, &precomputed[block, 0])
            online_mask_input(&aes, &plaintexts[block, 0], state)
            online_rounds(&aes, state)
            if output.shape[1] > 16:
                online_output_shares(&aes, state, &output[block, 0])
            else:
                online_unmask(&aes, state, &output[block, 0])
