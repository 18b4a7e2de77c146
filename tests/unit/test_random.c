#include "array/random.h"

/* The known answers that Random123 publishes, in its file kat_vectors. */
static void test_philox_gives_the_published_vectors(void)
{
    struct {
        uint32_t counter[4], key[2], expected[4];
    } cases[] = {
        {{0, 0, 0, 0}, {0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff},
         {0xffffffff, 0xffffffff},
         {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         {0xa4093822, 0x299f31d0},
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        qn_philox(cases[i].counter, (uint64_t)cases[i].key[1] << 32 | cases[i].key[0]);
        g_assert_cmpmem(cases[i].counter, sizeof cases[i].counter, cases[i].expected,
                        sizeof cases[i].expected);
    }
}

static void test_a_part_equals_that_part_of_the_whole(void)
{
    enum { COUNT = 100, FIRST = 37 };
    for (QnDtype dtype = QN_BOOL; dtype < QN_N_DTYPES; dtype++) {
        size_t size = qn_dtypes[dtype].size_bytes, part_bytes = (COUNT - FIRST) * size;
        g_autofree char *whole = g_malloc(COUNT * size), *part = g_malloc(part_bytes);
        QnRandom random = qn_random_default(dtype);
        qn_random_fill(&random, dtype, 0, COUNT, whole);
        qn_random_fill(&random, dtype, FIRST, COUNT - FIRST, part);
        g_assert_cmpmem(part, part_bytes, whole + FIRST * size, part_bytes);
    }
}

static void test_an_index_beyond_32_bits_fills_the_second_word(void)
{
    uint32_t words[4] = {5, 3, 0, 0};
    uint64_t value;
    QnRandom random = qn_random_default(QN_UINT64);
    random.seed = 11;
    qn_philox(words, random.seed);
    qn_random_fill(&random, QN_UINT64, (uint64_t)3 << 32 | 5, 1, &value);
    g_assert_cmphex(value, ==, (uint64_t)words[0] << 32 | words[1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/random/philox_gives_the_published_vectors", test_philox_gives_the_published_vectors);
    g_test_add_func("/random/a_part_equals_that_part_of_the_whole",
                    test_a_part_equals_that_part_of_the_whole);
    g_test_add_func("/random/an_index_beyond_32_bits_fills_the_second_word",
                    test_an_index_beyond_32_bits_fills_the_second_word);
    return g_test_run();
}
