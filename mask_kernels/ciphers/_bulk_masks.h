/* Masks by the kilobyte, for the vector paths: those of _aes_batch.h, with a buffer from which a
 * whole row of a gadget can be taken in one piece. */
#include "_aes_batch.h"

enum {
    /* A generator writes whole granules. */
    GRANULE_BYTES = 4096,
    /* Vector loops read this far before and after what they take, and ignore what they find. */
    MARGIN_BYTES = 256,
    /* Work is counted in bytes, of masks or of slots. This much takes a few milliseconds. */
    WORK_BETWEEN_REPORTS = 1 << 22,
};

typedef struct bulk_masks bulk_masks;
typedef void granule_generator(bulk_masks *masks, uint8_t *out);

struct bulk_masks {
    batch_masks batch; /* first, so that a refill finds the rest */
    granule_generator *generate; /* NULL to read the tape as it is */
    uint8_t *buffer;
    uint64_t stream, counter;
    uint8_t round_keys[11][16];
    size_t n_lanes, tape_per_lane; /* for tape_lanes */
    size_t work, work_per_single_mask;
};

static uint8_t *aligned_64(uint8_t *pointer) { return pointer + (-(uintptr_t)pointer & 63); }

/* The size of a buffer from which `longest` bytes can be taken at once. */
static size_t bulk_buffer_bytes(size_t longest)
{
    return longest + 2 * GRANULE_BYTES + 2 * MARGIN_BYTES + 64;
}

static void count_masks(bulk_masks *masks, size_t n_bytes, size_t work_per_mask)
{
    batch_masks *batch = &masks->batch;
    if (masks->work >= WORK_BETWEEN_REPORTS) {
        if (batch->report(batch->listener, batch->unreported))
            longjmp(batch->way_out, BATCH_STOPPED);
        batch->unreported = masks->work = 0;
    }
    batch->drawn += n_bytes;
    batch->unreported += n_bytes;
    masks->work += n_bytes * work_per_mask;
}

/* Leaves at least `wanted` bytes, and less than a granule more. */
static void top_up(bulk_masks *masks, size_t wanted, size_t work_per_mask)
{
    batch_masks *batch = &masks->batch;
    size_t n_left = (size_t)(batch->source.end - batch->source.next);
    uint8_t *fresh = aligned_64(masks->buffer + MARGIN_BYTES + n_left);
    memmove(fresh - n_left, batch->source.next, n_left);

    size_t n_fresh = (wanted - n_left + GRANULE_BYTES - 1) / GRANULE_BYTES * GRANULE_BYTES;
    if (masks->generate) {
        for (size_t at = 0; at < n_fresh; at += GRANULE_BYTES)
            masks->generate(masks, fresh + at);
    } else {
        if (n_fresh > (size_t)(batch->tape_end - batch->tape))
            n_fresh = (size_t)(batch->tape_end - batch->tape);
        if (n_left + n_fresh < wanted)
            longjmp(batch->way_out, BATCH_TAPE_ENDED);
        memcpy(fresh, batch->tape, n_fresh);
        batch->tape += n_fresh;
    }
    batch->source.next = fresh - n_left;
    batch->source.end = fresh + n_fresh;
    count_masks(masks, n_fresh, work_per_mask);
}

/* For code that draws masks one by one. A shuffled gate draws two, and then fills a whole wire. */
static void refill_bulk_masks(mask_source *source)
{
    bulk_masks *masks = (bulk_masks *)source;
    top_up(masks, 1, masks->work_per_single_mask);
}

/* The next n_bytes masks. They stay where they are until the next are drawn. */
static inline const uint8_t *take_masks(mask_source *source, size_t n_bytes)
{
    if ((size_t)(source->end - source->next) < n_bytes)
        top_up((bulk_masks *)source, n_bytes, 1);
    source->next += n_bytes;
    return source->next - n_bytes;
}

static void chacha_granule(bulk_masks *masks, uint8_t *out)
{
    for (size_t at = 0; at < GRANULE_BYTES; at += GENERATOR_BLOCK_BYTES)
        generator_next(&masks->batch.generator, out + at);
}

/* Deals a tape out to lanes that each run one block: a byte of each lane, and then the next. */
static void tape_lanes(bulk_masks *masks, uint8_t *out)
{
    size_t tape_bytes = (size_t)(masks->batch.tape_end - masks->batch.tape);
    for (uint8_t *end = out + GRANULE_BYTES; out < end; masks->counter++)
        for (size_t lane = 0; lane < masks->n_lanes; lane++) {
            uint64_t at = (masks->stream + lane) * masks->tape_per_lane + masks->counter;
            *out++ = at < tape_bytes ? masks->batch.tape[at] : 0;
        }
}

/* The key schedule of AES-128, on the first half of the seed, for the generator in counter mode. */
static void expand_generator_key(bulk_masks *masks)
{
    memcpy(masks->round_keys[0], masks->batch.seed, 16);
    share round_constant = 1;
    for (int round = 1; round <= 10; round++) {
        const uint8_t *last = masks->round_keys[round - 1];
        uint8_t *key = masks->round_keys[round];
        for (int row = 0; row < 4; row++)
            key[row] = last[row] ^ gf256.sbox[last[12 + (row + 1) % 4]];
        key[0] ^= (uint8_t)round_constant;
        for (int at = 4; at < 16; at++)
            key[at] = last[at] ^ key[at - 4];
        round_constant = gf256_double(round_constant);
    }
}

/* `buffer` has bulk_buffer_bytes. The seed or the tape, and the report, are set already. */
static void open_bulk_masks(bulk_masks *masks, granule_generator *generate, uint8_t *buffer)
{
    masks->generate = generate;
    masks->buffer = buffer;
    masks->batch.source.next = masks->batch.source.end = buffer;
    masks->batch.source.refill = refill_bulk_masks;
    masks->batch.drawn = masks->batch.unreported = masks->work = 0;
    if (masks->batch.seed)
        expand_generator_key(masks);
}

/* A tape has no streams, and just goes on. */
static void start_stream(bulk_masks *masks, uint64_t stream)
{
    if (!masks->generate)
        return;
    drop_unread_masks(&masks->batch);
    if (masks->batch.seed)
        generator_start(&masks->batch.generator, masks->batch.seed, stream);
    masks->stream = stream;
    masks->counter = 0;
}
