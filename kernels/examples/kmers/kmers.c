/* An index of a genome's k-mers, and batches of lookups in it. The index is a hash table with a slot for each
 * distinct k-mer. A slot holds where the k-mer first occurs, so the k-mer itself is read from the genome. */
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    _Atomic uint32_t first; /* 1 + the position, or 0 in a free slot */
    _Atomic uint32_t count;
} Slot;

static uint64_t home_of(const uint8_t *kmer, int k, uint64_t n_slots)
{
    uint64_t hash = 0;
    for (int i = 0; i < k; i++)
        hash = (hash ^ hash >> 29 ^ kmer[i]) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 32) % n_slots;
}

/* Turns the numbers 0 to 3 of a random genome into letters, and leaves a real one as it is. */
void spell(int64_t length, uint8_t *genome)
{
    for (int64_t i = 0; i < length; i++)
        genome[i] = genome[i] < 4 ? "ACGT"[genome[i]] : genome[i];
}

void build_index(int k, int64_t length, const uint8_t *genome, uint64_t n_slots, Slot *slots)
{
#pragma omp parallel for
    for (int64_t at = 0; at <= length - k; at++) {
        uint32_t own = (uint32_t)at + 1, first = 0;
        uint64_t i = home_of(genome + at, k, n_slots);
        while (!atomic_compare_exchange_strong(&slots[i].first, &first, own) &&
               memcmp(genome + first - 1, genome + at, (size_t)k) != 0) {
            i = (i + 1) % n_slots;
            first = 0;
        }
        while (first > own && !atomic_compare_exchange_weak(&slots[i].first, &first, own))
            continue;
        slots[i].count++;
    }
}

/* For each query, how often it occurs and where first, or -1. */
void look_up(int k, const uint8_t *genome, uint64_t n_slots, const Slot *slots, int64_t n_queries,
             const uint8_t *queries, uint32_t *counts, int64_t *positions)
{
#pragma omp parallel for
    for (int64_t q = 0; q < n_queries; q++) {
        const uint8_t *kmer = queries + q * k;
        uint64_t i = home_of(kmer, k, n_slots);
        while (slots[i].first && memcmp(genome + slots[i].first - 1, kmer, (size_t)k) != 0)
            i = (i + 1) % n_slots;
        counts[q] = slots[i].count;
        positions[q] = (int64_t)slots[i].first - 1;
    }
}
