/* Runs an AES core of firmware/schemes/ over many blocks, and owns its mask buffer.
 *
 * One block at a high order takes minutes, and the core has no way to stop. But it asks for masks
 * all the time and owns no resource, so the refill reports progress, and jumps out if told to. */
#include <setjmp.h>
#include <string.h>

#include "aes.h"
#include "gf256.h"
#include "mask_generator.h"

enum { BATCH_DONE, BATCH_STOPPED, BATCH_TAPE_ENDED };
enum { BYTES_BETWEEN_REPORTS = 1 << 18, TAPE_SLICE_BYTES = 4096 };

typedef struct {
    mask_source source; /* first, so that a refill finds the rest */
    const uint8_t *seed; /* NULL when masks come from the tape */
    const uint8_t *tape, *tape_end;
    int (*report)(void *listener, size_t n_bytes); /* nonzero to stop */
    void *listener;
    uint64_t drawn;
    size_t unreported;
    mask_generator generator;
    uint8_t generated[GENERATOR_BLOCK_BYTES];
    jmp_buf way_out;
} batch_masks;

static void refill_batch_masks(mask_source *source)
{
    batch_masks *masks = (batch_masks *)source;
    if (masks->unreported >= BYTES_BETWEEN_REPORTS) {
        if (masks->report(masks->listener, masks->unreported))
            longjmp(masks->way_out, BATCH_STOPPED);
        masks->unreported = 0;
    }
    size_t n_bytes = GENERATOR_BLOCK_BYTES;
    if (masks->seed) {
        generator_next(&masks->generator, masks->generated);
        source->next = masks->generated;
    } else {
        n_bytes = (size_t)(masks->tape_end - masks->tape);
        if (n_bytes == 0)
            longjmp(masks->way_out, BATCH_TAPE_ENDED);
        if (n_bytes > TAPE_SLICE_BYTES)
            n_bytes = TAPE_SLICE_BYTES;
        source->next = masks->tape;
        masks->tape += n_bytes;
    }
    source->end = source->next + n_bytes;
    masks->drawn += n_bytes;
    masks->unreported += n_bytes;
}

static void drop_unread_masks(batch_masks *masks)
{
    masks->drawn -= (uint64_t)(masks->source.end - masks->source.next);
    masks->source.next = masks->source.end;
}

static void encrypt_each_block(const masked_aes *aes, batch_masks *masks, uint64_t first_stream,
                               const uint8_t *key, const uint8_t *plaintexts, size_t n_blocks,
                               uint8_t *output, int keep_shares)
{
    for (size_t block = 0; block < n_blocks; block++) {
        /* A stream for each block makes the shares independent of how a batch is split. */
        if (masks->seed) {
            drop_unread_masks(masks);
            generator_start(&masks->generator, masks->seed, first_stream + block);
        }
        aes_mask_inputs(aes, key, plaintexts + 16 * block);
        aes_rounds(aes);
        if (keep_shares)
            memcpy(output + 16 * aes->n_shares * block, aes->state, 16 * aes->n_shares);
        else
            aes_unmask(aes, output + 16 * block);
    }
    drop_unread_masks(masks);
}

static int encrypt_batch(masked_aes *aes, batch_masks *masks, uint64_t first_stream,
                         const uint8_t *key, const uint8_t *plaintexts, size_t n_blocks,
                         uint8_t *output, int keep_shares)
{
    masks->source.next = masks->source.end = masks->generated;
    masks->source.refill = refill_batch_masks;
    masks->drawn = masks->unreported = 0;
    aes->masks = &masks->source;
    switch (setjmp(masks->way_out)) {
    case BATCH_STOPPED:
        return BATCH_STOPPED;
    case BATCH_TAPE_ENDED:
        return BATCH_TAPE_ENDED;
    }
    encrypt_each_block(aes, masks, first_stream, key, plaintexts, n_blocks, output, keep_shares);
    return BATCH_DONE;
}
