/* The host's side of firmware/schemes/aes_precomputed.c: its masks, and its online layers. */
#include <setjmp.h>

#include "aes_precomputed.h"
#include "mask_generator.h"

enum { BYTES_BETWEEN_CHECKS = 1 << 18 };

typedef struct {
    mask_source source; /* first, so that a refill finds the rest */
    const uint8_t *tape, *tape_end;
    mask_generator generator;
    uint8_t generated[GENERATOR_BLOCK_BYTES];
    uint64_t made;
    size_t unchecked;
    int (*check)(void *listener); /* nonzero to stop */
    void *listener;
    jmp_buf way_out;
} block_masks;

/* It stops a long block as the refill of _aes_batch.h does. */
static void refill_block_masks(mask_source *source)
{
    block_masks *masks = (block_masks *)source;
    if (masks->unchecked >= BYTES_BETWEEN_CHECKS) {
        if (masks->check(masks->listener))
            longjmp(masks->way_out, 1);
        masks->unchecked = 0;
    }
    size_t n_bytes = (size_t)(masks->tape_end - masks->tape);
    if (n_bytes) {
        n_bytes = n_bytes < BYTES_BETWEEN_CHECKS ? n_bytes : BYTES_BETWEEN_CHECKS;
        source->next = masks->tape;
        masks->tape += n_bytes;
    } else {
        n_bytes = GENERATOR_BLOCK_BYTES;
        generator_next(&masks->generator, masks->generated);
        source->next = masks->generated;
    }
    source->end = source->next + n_bytes;
    masks->made += n_bytes;
    masks->unchecked += n_bytes;
}

/* Reads the tape, and then the stream. Returns the bytes drawn, which shows a tape too short, or
 * -1 if `check` stopped it. */
static int64_t precompute_block(const precomputed_aes *aes, const uint8_t *sbox, const uint8_t *key,
                                const uint8_t *seed, uint64_t stream, const uint8_t *tape,
                                size_t tape_bytes, int (*check)(void *), void *listener)
{
    block_masks masks = {.tape = tape, .tape_end = tape + tape_bytes, .check = check,
                         .listener = listener};
    masks.source.next = masks.source.end = masks.generated;
    masks.source.refill = refill_block_masks;
    generator_start(&masks.generator, seed, stream);
    if (setjmp(masks.way_out))
        return -1;
    precomputed_share_key(aes, &masks.source, sbox, key);
    precomputed_rounds(aes, &masks.source);
    return (int64_t)masks.made - (masks.source.end - masks.source.next);
}

const word *online_layer(const precomputed_aes *aes, int which, word *state, const word *stored)
{
    const layer *gates = aes->layers + which;
    share slots[256];
    for (int k = 0; k < STATE_WORDS; k++)
        slots[k] = state[k];
    for (const gate *g = gates->gates; g < gates->gates + gates->n_gates; g++) {
        share left = slots[g->left], right = slots[g->right];
        if (g->kind == GATE_ADD) {
            slots[g->to] = share_add(left, right);
        } else if (g->kind == GATE_MULTIPLY) {
            slots[g->to] = online_multiply(left, right, stored, aes->n_shares);
            stored += 4 * aes->n_shares;
        } else if (g->kind == GATE_COMPLEMENT) {
            slots[g->to] = share_add(left, 0xFFFF);
        } else {
            slots[g->to] = word_linear(left, g->rotation, g->kept);
        }
    }
    for (int k = 0; k < STATE_WORDS; k++)
        state[k] = (word)slots[k];
    return stored;
}
