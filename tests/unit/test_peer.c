#include "wire/peer.h"

enum { RANK = 3, HEAD_BYTES = 128 };

/* Two peers, and the messages that have reached the second. */
typedef struct {
    QnPeer *from, *to;
    GPtrArray *arrived;
} Pair;

static void keep(const QnMessage *message, void *arrived)
{
    g_ptr_array_add(arrived, qn_message_copy(message));
}

static Pair pair_new(const char *spool_folder)
{
    GPtrArray *arrived = g_ptr_array_new_with_free_func((GDestroyNotify)qn_message_free);
    return (Pair){qn_peer_new(0, NULL, NULL, NULL), qn_peer_new(RANK, spool_folder, keep, arrived), arrived};
}

static void pair_clear(Pair *pair)
{
    qn_peer_free(pair->from);
    qn_peer_free(pair->to);
    g_ptr_array_unref(pair->arrived);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, pair_clear)

static void carry_all(const Pair *pair)
{
    for (;;) {
        g_autoptr(GBytes) batch = qn_peer_take_batch(pair->from);
        g_assert_true(!batch || qn_peer_receive_batch(pair->to, batch));
        if (!qn_peer_has_chunks(pair->from))
            return;
        uint32_t stream;
        g_autoptr(GBytes) chunk = qn_peer_take_chunk(pair->from, &stream);
        if (!chunk)
            continue;
        QnBytes bytes = {g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk)};
        void *place;
        g_assert_true(qn_peer_expect_chunk(pair->to, stream, bytes.size, &place));
        if (place)
            memcpy(place, bytes.data, bytes.size);
        else
            qn_peer_store_chunk(pair->to, stream, bytes);
    }
}

static uint8_t *pattern(size_t size)
{
    uint8_t *bytes = g_malloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (size + i) % 251;
    return bytes;
}

/* An attachment starts within its blob, as the array of a .npy file does. */
static void post(const Pair *pair, uint64_t ticket, size_t attached_bytes)
{
    QnMessage message = {.type = QN_MESSAGE_OUTPUT, .ticket = ticket};
    g_autoptr(QnBlob) blob = qn_blob_new_shared(HEAD_BYTES + attached_bytes, NULL);
    g_autofree uint8_t *bytes = pattern(attached_bytes);
    g_assert_true(qn_blob_write(blob, HEAD_BYTES, bytes, attached_bytes, NULL));
    if (attached_bytes)
        message.attachment = (QnExtent){.blob = blob, .offset = HEAD_BYTES, .size_bytes = attached_bytes};
    qn_peer_send(pair->from, &message);
}

static void assert_arrived(const Pair *pair, guint index, uint64_t ticket, size_t attached_bytes)
{
    g_assert_cmpuint(index, <, pair->arrived->len);
    const QnMessage *message = pair->arrived->pdata[index];
    g_assert_cmpuint(message->ticket, ==, ticket);
    g_assert_cmpuint(message->rank, ==, RANK);
    g_assert_cmpint(message->fault, ==, QN_OK);
    g_assert_cmpuint(message->attachment.size_bytes, ==, attached_bytes);
    g_autofree uint8_t *expected = pattern(attached_bytes), *actual = g_malloc(attached_bytes);
    g_assert_true(qn_extent_read(&message->attachment, 0, actual, attached_bytes, NULL));
    g_assert_cmpmem(actual, attached_bytes, expected, attached_bytes);
}

static void test_attachments_of_any_size_arrive_in_memory_and_in_files(void)
{
    const size_t sizes[] = {1, QN_CHUNK_BYTES - 1,   QN_CHUNK_BYTES,           QN_CHUNK_BYTES + 1,
                            0, 2UL * QN_CHUNK_BYTES, 17UL * QN_CHUNK_BYTES + 3};
    for (int to_files = 0; to_files < 2; to_files++) {
        g_auto(Pair) pair = pair_new(to_files ? g_get_tmp_dir() : NULL);
        for (guint i = 0; i < G_N_ELEMENTS(sizes); i++)
            post(&pair, 1, sizes[i]);
        carry_all(&pair);
        for (guint i = 0; i < G_N_ELEMENTS(sizes); i++)
            assert_arrived(&pair, i, 1, sizes[i]);
    }
}

static void test_an_attachment_holds_back_only_its_own_ticket(void)
{
    g_auto(Pair) pair = pair_new(NULL);
    post(&pair, 1, 3UL * QN_CHUNK_BYTES);
    post(&pair, 1, 0);
    post(&pair, 2, QN_CHUNK_BYTES + 5);
    post(&pair, 3, 0);
    carry_all(&pair);
    assert_arrived(&pair, 0, 3, 0);
    assert_arrived(&pair, 1, 2, QN_CHUNK_BYTES + 5);
    assert_arrived(&pair, 2, 1, 3UL * QN_CHUNK_BYTES);
    assert_arrived(&pair, 3, 1, 0);
}

static void test_an_attachment_that_cannot_be_read_is_a_fault_of_its_message_alone(void)
{
    g_auto(Pair) pair = pair_new(NULL);
    g_autoptr(QnBlob) too_short = qn_blob_new_shared(QN_CHUNK_BYTES, NULL);
    qn_peer_send(
        pair.from,
        &(QnMessage){.ticket = 1, .attachment = {.blob = too_short, .size_bytes = 2UL * QN_CHUNK_BYTES}});
    post(&pair, 1, 10);
    carry_all(&pair);
    assert_arrived(&pair, 1, 1, 10);
    const QnMessage *lost = pair.arrived->pdata[0];
    g_assert_cmpint(lost->fault, ==, QN_INTERNAL);
    g_assert_null(lost->attachment.blob);
}

static void test_a_cancel_drops_what_is_left_to_send(void)
{
    g_auto(Pair) pair = pair_new(NULL);
    post(&pair, 1, 3UL * QN_CHUNK_BYTES);
    post(&pair, 1, QN_CHUNK_BYTES);
    qn_peer_send(pair.from, &(QnMessage){.type = QN_MESSAGE_CANCEL, .ticket = 1});
    carry_all(&pair);
    g_assert_cmpuint(pair.arrived->len, ==, 3);
    for (guint i = 0; i < 2; i++)
        g_assert_null(((const QnMessage *)pair.arrived->pdata[i])->attachment.blob);
}

static void test_a_packet_cut_short_is_malformed(void)
{
    g_auto(Pair) pair = pair_new(NULL);
    g_autoptr(GBytes) body = g_bytes_new_static("body", 4);
    for (int i = 0; i < 2; i++)
        qn_peer_send(pair.from, &(QnMessage){.type = QN_MESSAGE_LOG, .body = body});
    g_autoptr(GBytes) batch = qn_peer_take_batch(pair.from);
    size_t message_bytes = g_bytes_get_size(batch) / 2;
    for (size_t size = 1; size <= 2 * message_bytes; size++) {
        g_autoptr(GBytes) cut = g_bytes_new(g_bytes_get_data(batch, NULL), size);
        g_ptr_array_set_size(pair.arrived, 0);
        g_assert_cmpint(qn_peer_receive_batch(pair.to, cut), ==, size % message_bytes == 0);
        g_assert_cmpuint(pair.arrived->len, ==, size / message_bytes);
    }
    g_assert_false(qn_peer_expect_chunk(pair.to, 1, 5, &(void *){0}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/peer/attachments_of_any_size_arrive_in_memory_and_in_files",
                    test_attachments_of_any_size_arrive_in_memory_and_in_files);
    g_test_add_func("/peer/an_attachment_holds_back_only_its_own_ticket",
                    test_an_attachment_holds_back_only_its_own_ticket);
    g_test_add_func("/peer/an_attachment_that_cannot_be_read_is_a_fault_of_its_message_alone",
                    test_an_attachment_that_cannot_be_read_is_a_fault_of_its_message_alone);
    g_test_add_func("/peer/a_packet_cut_short_is_malformed", test_a_packet_cut_short_is_malformed);
    g_test_add_func("/peer/a_cancel_drops_what_is_left_to_send", test_a_cancel_drops_what_is_left_to_send);
    return g_test_run();
}
