# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The loops of `_tally.h`. `_sums.py` makes the arrays."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t


cdef extern from "_tally.h" nogil:
    enum: MK_N_QUANTILES

    ctypedef struct mk_tally:
        const uint8_t *tile
        int64_t n_rows, first_cycle
        int n_components, n_traces, n_powers
        uint64_t noise_key
        const int16_t *quantiles
        int64_t *sums
        const double *weights
        const int32_t *centres
        double *powers

    void mk_add_tile(int path, const mk_tally *tally)
    void mk_draw_noise(int16_t *noise, uint64_t key, int64_t cycle, const int16_t *quantiles)

N_QUANTILES = MK_N_QUANTILES


def add_tile(
    int path,
    const uint8_t[:, :, ::1] tile, int64_t first_cycle, int n_traces,
    uint64_t noise_key, const int16_t[::1] quantiles,
    const double[::1] weights, const int32_t[::1] centres,
    int64_t[:, ::1] sums,      # in and out
    double[:, ::1] powers,     # in and out
):
    cdef mk_tally t
    t.tile, t.n_rows, t.n_components = &tile[0, 0, 0], tile.shape[0], tile.shape[1]
    t.first_cycle, t.n_traces = first_cycle, n_traces
    t.noise_key, t.quantiles, t.sums = noise_key, &quantiles[0], &sums[0, 0]
    t.weights, t.centres = &weights[0], &centres[0]
    t.n_powers, t.powers = powers.shape[1], &powers[0, 0]
    with nogil:
        mk_add_tile(path, &t)


def draw_noise(uint64_t key, const int16_t[::1] quantiles, int16_t[:, ::1] out):
    cdef Py_ssize_t cycle
    with nogil:
        for cycle in range(out.shape[0]):
            mk_draw_noise(&out[cycle, 0], key, cycle, &quantiles[0])
