#include "wire/peer.h"

#include "array/checksum.h"

#include <string.h>

/* The padding keeps a chunk's bytes aligned. */
typedef struct {
    uint64_t ticket, offset, total_bytes, padding[5];
} ChunkHeader;
G_STATIC_ASSERT(sizeof(ChunkHeader) + QN_CHUNK_BYTES == QN_CHUNK_PACKET_BYTES);

/* One ticket's messages, of which the first has an attachment that is being sent. */
typedef struct {
    uint64_t ticket, sent_bytes;
    GQueue messages;
    QnChecksum *checksum; /* of what has been sent, if the message has one */
} Lane;

/* An attachment that is arriving. */
typedef struct {
    uint64_t ticket;
    int64_t started_us;
    QnBlob *blob;
    QnCode fault;
} Arrival;

struct QnPeer {
    uint32_t rank;
    const char *spool_folder;
    QnMessageHandler handler;
    void *context;
    GByteArray *batch;
    GQueue lanes;         /* they take turns */
    GHashTable *arrivals; /* by ticket */
};

static void lane_free(void *data)
{
    Lane *lane = data;
    g_queue_clear_full(&lane->messages, (GDestroyNotify)qn_message_free);
    g_clear_pointer(&lane->checksum, qn_checksum_free);
    g_free(lane);
}

static void arrival_free(void *data)
{
    Arrival *arrival = data;
    g_clear_pointer(&arrival->blob, qn_blob_unref);
    g_free(arrival);
}

QnPeer *qn_peer_new(uint32_t rank, const char *spool_folder, QnMessageHandler handler, void *context)
{
    QnPeer *peer = g_new0(QnPeer, 1);
    *peer = (QnPeer){.rank = rank, .spool_folder = spool_folder, .handler = handler, .context = context};
    peer->arrivals = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, arrival_free);
    return peer;
}

void qn_peer_free(QnPeer *peer)
{
    g_clear_pointer(&peer->batch, g_byte_array_unref);
    g_queue_clear_full(&peer->lanes, lane_free);
    g_hash_table_unref(peer->arrivals);
    g_free(peer);
}

static void add_to_batch(QnPeer *peer, const QnMessage *message)
{
    if (!peer->batch)
        peer->batch = g_byte_array_sized_new(1024);
    qn_frame_append(peer->batch, message, NULL);
}

static bool has_bytes_attached(const QnMessage *message)
{
    return message->attachment.blob && message->attachment.size_bytes > 0;
}

void qn_peer_send(QnPeer *peer, const QnMessage *message)
{
    Lane *lane = NULL;
    for (GList *link = peer->lanes.head; link; link = link->next)
        if (((Lane *)link->data)->ticket == message->ticket)
            lane = link->data;
    if (!lane && !has_bytes_attached(message)) {
        add_to_batch(peer, message);
        return;
    }
    if (!lane) {
        lane = g_new0(Lane, 1);
        lane->ticket = message->ticket;
        g_queue_push_tail(&peer->lanes, lane);
    }
    /* What is left to send of a cancelled job's arrays would only hold its device up. */
    for (GList *link = lane->messages.head; link && message->type == QN_MESSAGE_CANCEL; link = link->next)
        if (has_bytes_attached(link->data))
            ((QnMessage *)link->data)->fault = QN_CONFLICT;
    g_queue_push_tail(&lane->messages, qn_message_copy(message));
}

bool qn_peer_has_chunks(const QnPeer *peer)
{
    return peer->lanes.length > 0;
}

GBytes *qn_peer_take_batch(QnPeer *peer)
{
    return peer->batch ? g_byte_array_free_to_bytes(g_steal_pointer(&peer->batch)) : NULL;
}

/* Lets go the message whose attachment has been sent, and those behind it up to the next with one. */
static void release(QnPeer *peer, Lane *lane)
{
    lane->sent_bytes = 0;
    g_clear_pointer(&lane->checksum, qn_checksum_free);
    do {
        g_autoptr(QnMessage) message = g_queue_pop_head(&lane->messages);
        add_to_batch(peer, message);
    } while (lane->messages.length && !has_bytes_attached(g_queue_peek_head(&lane->messages)));
}

static bool read_chunk(Lane *lane, const QnMessage *message, void *to, size_t size, GError **error)
{
    if (!qn_extent_read(&message->attachment, lane->sent_bytes, to, size, error))
        return false;
    if (!message->checksum)
        return true;
    lane->checksum = lane->checksum ? lane->checksum : qn_checksum_new();
    qn_checksum_add(lane->checksum, (QnBytes){to, size});
    return lane->sent_bytes + size < message->attachment.size_bytes ||
           qn_checksum_value(lane->checksum) == message->checksum ||
           qn_fail(error, QN_INPUT_FAILED, "%s does not have its checksum",
                   qn_blob_path(message->attachment.blob));
}

size_t qn_peer_take_chunk(QnPeer *peer, void *packet)
{
    Lane *lane = g_queue_pop_head(&peer->lanes);
    QnMessage *message = g_queue_peek_head(&lane->messages);
    ChunkHeader header = {
        .ticket = lane->ticket, .offset = lane->sent_bytes, .total_bytes = message->attachment.size_bytes};
    size_t size = MIN(QN_CHUNK_BYTES, header.total_bytes - header.offset);
    memcpy(packet, &header, sizeof header);

    g_autoptr(GError) error = NULL;
    if (!message->fault && !read_chunk(lane, message, (char *)packet + sizeof header, size, &error)) {
        g_message("%s", error->message);
        message->fault = message->checksum ? QN_INPUT_FAILED : qn_error_code(error);
    }
    bool is_lost = message->fault;
    lane->sent_bytes += size;
    if (is_lost || lane->sent_bytes == header.total_bytes)
        release(peer, lane);
    if (lane->messages.length)
        g_queue_push_tail(&peer->lanes, lane);
    else
        lane_free(lane);
    return is_lost ? 0 : sizeof header + size;
}

bool qn_peer_receive_chunk(QnPeer *peer, QnBytes packet)
{
    ChunkHeader header;
    if (packet.size < sizeof header)
        return false;
    memcpy(&header, packet.data, sizeof header);
    g_autoptr(GError) error = NULL;
    Arrival *arrival = g_hash_table_lookup(peer->arrivals, &header.ticket);
    if (!arrival) {
        arrival = g_new0(Arrival, 1);
        *arrival = (Arrival){.ticket = header.ticket, .started_us = g_get_monotonic_time()};
        arrival->blob = peer->spool_folder ? qn_blob_new_temporary(peer->spool_folder, &error)
                                           : qn_blob_new_shared(header.total_bytes, &error);
        g_hash_table_insert(peer->arrivals, &arrival->ticket, arrival);
    }
    if (arrival->blob)
        qn_blob_write(arrival->blob, header.offset, (const char *)packet.data + sizeof header,
                      packet.size - sizeof header, &error);
    if (error) {
        g_message("%s", error->message);
        arrival->fault = qn_error_code(error);
        g_clear_pointer(&arrival->blob, qn_blob_unref);
    }
    return true;
}

static void deliver(QnPeer *peer, const QnFrame *frame, QnMessage *message)
{
    const Arrival *arrival =
        frame->has_attachment ? g_hash_table_lookup(peer->arrivals, &frame->ticket) : NULL;
    message->rank = peer->rank;
    message->attachment.offset = 0;
    if (arrival) {
        message->fault = message->fault ? message->fault : arrival->fault;
        message->attachment.blob = message->fault ? NULL : arrival->blob;
        message->elapsed_ns = 1000 * (g_get_monotonic_time() - arrival->started_us);
    }
    peer->handler(message, peer->context);
    if (arrival)
        g_hash_table_remove(peer->arrivals, &frame->ticket);
}

bool qn_peer_receive_batch(QnPeer *peer, GBytes *packet)
{
    size_t size, at = 0;
    const char *bytes = g_bytes_get_data(packet, &size);
    for (QnFrame frame; size - at >= sizeof frame; at += frame.body_bytes) {
        QnMessage message;
        memcpy(&frame, bytes + at, sizeof frame);
        at += sizeof frame;
        if (!qn_frame_open(&frame, &message) || frame.body_bytes > size - at)
            return false;
        g_autoptr(GBytes) body = g_bytes_new_from_bytes(packet, at, frame.body_bytes);
        message.body = body;
        deliver(peer, &frame, &message);
    }
    return at == size;
}
