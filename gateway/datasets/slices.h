/* Slices of versions, which nodes keep as blocks. A slice is a version that is never stored, and that its
 * whole holds. Main loop only. */
#pragma once

#include "background.h"
#include "datasets/catalog.h"
#include "job/split.h"

/* The slice that has those rows, which is made if it is new; or the version itself, if they are all. It is
 * lent. */
QnVersion *qn_slices_find(QnVersion *whole, QnRows rows);
/* Makes a new version, under whose id a node has kept some rows, the slice for those. */
void qn_slices_adopt(QnVersion *whole, QnVersion *slice, QnRows rows, const QnArray *array);

/* As qn_version_send. Before a slice first goes, its checksum is worked out in the background, in a pass that
 * checks the whole file; if that fails, the node is told that its input is damaged. */
bool qn_slices_send(QnVersion *slice, QnCluster *cluster, QnBackground *background, uint64_t ticket,
                    uint32_t slot, GError **error);
