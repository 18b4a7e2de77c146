#include "wire/channel.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static void connect_pair(int ends[2])
{
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
}

/* A channel whose peer wrote these bytes and went. */
static QnChannel *channel_of(const void *bytes, size_t size)
{
    int ends[2];
    connect_pair(ends);
    g_assert_cmpint(write(ends[1], bytes, size), ==, size);
    close(ends[1]);
    return qn_channel_new(ends[0]);
}

static guint count_messages(const void *bytes, size_t size)
{
    g_autoptr(QnChannel) channel = channel_of(bytes, size);
    guint count = 0;
    for (QnMessage *message; (message = qn_channel_receive(channel)); count++)
        qn_message_free(message);
    return count;
}

static void test_a_stream_cut_anywhere_gives_only_its_whole_messages(void)
{
    g_autoptr(GByteArray) stream = g_byte_array_new();
    g_autoptr(GBytes) body = g_bytes_new_static("body", 4);
    for (int i = 0; i < 2; i++)
        qn_frame_append(stream, &(QnMessage){.type = QN_MESSAGE_LOG, .body = body}, NULL);
    for (guint size = 0; size <= stream->len; size++)
        g_assert_cmpuint(count_messages(stream->data, size), ==, size / (stream->len / 2));
}

static void test_a_malformed_frame_ends_the_channel(void)
{
    const QnFrame malformed[] = {
        {.type = QN_N_MESSAGE_TYPES},
        {.fault = QN_N_CODES},
        {.body_bytes = UINT64_MAX - sizeof(QnFrame) + 1},
        {.has_attachment = true}, /* and no descriptor came */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++) {
        const QnFrame frames[] = {{.type = QN_MESSAGE_READY}, malformed[i], {.type = QN_MESSAGE_READY}};
        g_assert_cmpuint(count_messages(frames, sizeof frames), ==, 1);
    }
}

/* Every third message has no attachment. The others' hold their ticket. */
static void send_numbered(QnChannel *channel, uint64_t ticket, size_t body_bytes)
{
    g_autoptr(GBytes) body = g_bytes_new_take(g_strnfill(body_bytes, (char)ticket), body_bytes);
    g_autoptr(QnBlob) blob = ticket % 3 ? qn_blob_new_shared(sizeof ticket, NULL) : NULL;
    g_assert_true(!blob || qn_blob_write(blob, 0, &ticket, sizeof ticket, NULL));
    qn_channel_send(channel,
                    &(QnMessage){.type = QN_MESSAGE_OUTPUT,
                                 .ticket = ticket,
                                 .body = body,
                                 .attachment = {.blob = blob, .size_bytes = blob ? sizeof ticket : 0}});
}

typedef struct {
    size_t body_bytes;
    uint64_t n_received;
    guint n_closes;
} Receiver;

static void check_numbered(const QnMessage *message, void *context)
{
    Receiver *receiver = context;
    uint64_t ticket = receiver->n_received++, held = ticket;
    g_autofree char *body = g_strnfill(receiver->body_bytes, (char)ticket);
    g_assert_cmpuint(message->ticket, ==, ticket);
    g_assert_cmpmem(g_bytes_get_data(message->body, NULL), g_bytes_get_size(message->body), body,
                    receiver->body_bytes);
    g_assert_cmpint(message->attachment.blob != NULL, ==, ticket % 3 != 0);
    g_assert_true(qn_extent_read(&message->attachment, 0, &held, message->attachment.size_bytes, NULL));
    g_assert_cmpuint(held, ==, ticket);
}

static void count_close(void *context)
{
    ((Receiver *)context)->n_closes++;
}

static guint count_descriptors(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    guint count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void pass_messages(uint64_t count, size_t body_bytes)
{
    int ends[2];
    connect_pair(ends);
    Receiver receiver = {.body_bytes = body_bytes}, unused = {0};
    QnChannel *from = qn_channel_new(ends[0]);
    g_autoptr(QnChannel) to = qn_channel_new(ends[1]);
    qn_channel_attach(from, check_numbered, count_close, &unused);
    qn_channel_attach(to, check_numbered, count_close, &receiver);
    for (uint64_t ticket = 0; ticket < count; ticket++)
        send_numbered(from, ticket, body_bytes);
    while (receiver.n_received < count && !receiver.n_closes)
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpuint(receiver.n_received, ==, count);
    g_assert_false(qn_channel_holds_descriptors(from));

    qn_channel_free(from);
    while (g_main_context_iteration(NULL, !receiver.n_closes))
        continue;
    g_assert_cmpuint(receiver.n_closes, ==, 1);
}

static void test_descriptors_stay_with_their_messages_and_none_leaks(void)
{
    g_main_context_default(); /* which has a descriptor of its own */
    guint before = count_descriptors();
    pass_messages(200, 1);
    pass_messages(8, 3 << 20); /* each is more than a socket holds */
    g_assert_cmpuint(count_descriptors(), ==, before);
}

static void test_a_file_passes_by_its_name(void)
{
    int ends[2];
    connect_pair(ends);
    g_autoptr(QnChannel) from = qn_channel_new(ends[0]);
    g_autoptr(QnChannel) to = qn_channel_new(ends[1]);
    g_autoptr(QnBlob) file = qn_blob_new_temporary(g_get_tmp_dir(), NULL);
    g_assert_true(qn_blob_write(file, 0, "headDATA", 8, NULL));
    qn_channel_send(from, &(QnMessage){.attachment = {.blob = file, .offset = 4, .size_bytes = 4}});
    g_assert_false(qn_channel_holds_descriptors(from));
    g_assert_true(qn_channel_flush(from));

    g_autoptr(QnMessage) message = qn_channel_receive(to);
    char bytes[4];
    g_assert_cmpstr(qn_blob_path(message->attachment.blob), ==, qn_blob_path(file));
    g_assert_true(qn_extent_read(&message->attachment, 0, bytes, sizeof bytes, NULL));
    g_assert_cmpmem(bytes, sizeof bytes, "DATA", 4);
}

static bool passes_distrust(QnMessage sent)
{
    int ends[2];
    connect_pair(ends);
    g_autoptr(QnChannel) from = qn_channel_new(ends[0]), to = qn_channel_new(ends[1]);
    qn_channel_distrust(to);
    qn_channel_send(from, &sent);
    g_assert_true(qn_channel_flush(from));
    g_autoptr(QnMessage) message = qn_channel_receive(to);
    return message;
}

static void test_a_distrusted_peer_passes_only_sound_shared_memory(void)
{
    g_autoptr(QnBlob) shared = qn_blob_new_shared(8, NULL),
                      file = qn_blob_new_temporary(g_get_tmp_dir(), NULL),
                      unsealed = qn_blob_from_fd(memfd_create("unsealed", MFD_CLOEXEC));
    g_assert_true(passes_distrust((QnMessage){.attachment = {.blob = shared, .offset = 4, .size_bytes = 4}}));
    g_assert_false(
        passes_distrust((QnMessage){.attachment = {.blob = shared, .offset = 4, .size_bytes = 5}}));
    g_assert_false(
        passes_distrust((QnMessage){.attachment = {.blob = shared, .offset = UINT64_MAX, .size_bytes = 2}}));
    g_assert_false(passes_distrust((QnMessage){.attachment = {.blob = unsealed}}));
    g_assert_false(passes_distrust((QnMessage){.attachment = {.blob = file}}));
    g_assert_false(passes_distrust((QnMessage){.elapsed_ns = INT64_MAX}));
    g_assert_false(passes_distrust((QnMessage){.fault = QN_NODE_LOST}));
    g_assert_false(passes_distrust((QnMessage){.checksum = 1}));
}

static void note_close(void *is_closed)
{
    *(bool *)is_closed = true;
}

static void refuse_message(const QnMessage *message G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    g_error("no frame is whole");
}

/* Each descriptor rides on one more byte of a body that never ends. */
static void test_descriptors_that_no_frame_claims_end_the_channel(void)
{
    struct rlimit limit;
    g_assert_no_errno(getrlimit(RLIMIT_NOFILE, &limit));
    g_assert_no_errno(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}));
    int ends[2], n_sent = 0;
    connect_pair(ends);
    g_autoptr(QnChannel) channel = qn_channel_new(ends[0]);
    bool is_closed = false;
    qn_channel_attach(channel, refuse_message, note_close, &is_closed);
    g_assert_cmpint(write(ends[1], &(QnFrame){.body_bytes = 1 << 20}, sizeof(QnFrame)), ==, sizeof(QnFrame));
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &(int){STDERR_FILENO}, sizeof(int));
    struct msghdr header = {.msg_iov = &(struct iovec){"x", 1},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    for (; !is_closed && n_sent < 3 * QN_MAX_BUFFERS; n_sent++) {
        g_assert_cmpint(sendmsg(ends[1], &header, 0), ==, 1);
        g_main_context_iteration(NULL, TRUE);
    }
    g_assert_true(is_closed);
    g_assert_cmpint(n_sent, >, QN_MAX_BUFFERS);
    close(ends[1]);
}

static void test_sending_to_a_peer_that_has_gone_fails(void)
{
    g_autoptr(QnChannel) channel = channel_of("", 0);
    send_numbered(channel, 1, 1);
    g_assert_false(qn_channel_flush(channel));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/channel/a_stream_cut_anywhere_gives_only_its_whole_messages",
                    test_a_stream_cut_anywhere_gives_only_its_whole_messages);
    g_test_add_func("/channel/a_malformed_frame_ends_the_channel", test_a_malformed_frame_ends_the_channel);
    g_test_add_func("/channel/descriptors_stay_with_their_messages_and_none_leaks",
                    test_descriptors_stay_with_their_messages_and_none_leaks);
    g_test_add_func("/channel/a_file_passes_by_its_name", test_a_file_passes_by_its_name);
    g_test_add_func("/channel/a_distrusted_peer_passes_only_sound_shared_memory",
                    test_a_distrusted_peer_passes_only_sound_shared_memory);
    g_test_add_func("/channel/descriptors_that_no_frame_claims_end_the_channel",
                    test_descriptors_that_no_frame_claims_end_the_channel);
    g_test_add_func("/channel/sending_to_a_peer_that_has_gone_fails",
                    test_sending_to_a_peer_that_has_gone_fails);
    return g_test_run();
}
