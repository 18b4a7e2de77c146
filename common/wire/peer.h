/* Turns the messages to and from one rank into packets and back. Small messages are batched into one
 * packet. An attachment goes ahead of its message in chunks, one to a packet, and holds back only the
 * later messages of its own ticket. Knows nothing of MPI. One thread. */
#pragma once

#include "wire/message.h"

typedef struct QnPeer QnPeer;

/* Attachments that arrive become files in `spool_folder`, or shared memory if that is NULL. A file is
 * removed once its message has been handled, unless the handler makes its blob no longer temporary. */
QnPeer *qn_peer_new(uint32_t rank, const char *spool_folder, QnMessageHandler handler, void *context);
void qn_peer_free(QnPeer *peer);

void qn_peer_send(QnPeer *peer, const QnMessage *message);
bool qn_peer_has_chunks(const QnPeer *peer);

/* A chunk fits a core's cache, and is short enough for heartbeats to pass on a slow network. */
enum { QN_CHUNK_BYTES = 1 << 20, QN_CHUNK_PACKET_BYTES = QN_CHUNK_BYTES + 64 };

/* Packets must arrive in the order that they were taken. The batch is NULL if there is none. */
GBytes *qn_peer_take_batch(QnPeer *peer);
/* Fills `packet` and returns its size, which is 0 if the attachment could not be read. */
size_t qn_peer_take_chunk(QnPeer *peer, void *packet);

/* False if the packet is malformed. */
bool qn_peer_receive_batch(QnPeer *peer, GBytes *packet);
bool qn_peer_receive_chunk(QnPeer *peer, QnBytes packet);
