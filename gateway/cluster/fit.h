/* Whether the cluster's devices, up or down, meet a demand, and why not. */
#pragma once

#include "cluster/cluster.h"

/* The answer for a QnDemand's `may_emulate`, as the cluster is now. */
bool qn_fit_may_emulate(const QnCluster *cluster, const QnDemand *demand);

/* Fails with QN_NO_DEVICE, listing what there is. `who` starts the sentence: "the job". */
bool qn_fit_refuse(const QnCluster *cluster, const char *who, const QnDemand *demand, GError **error);

/* Whether some device meets the demand, or a node has yet to say, and each that does could hold an array of
 * that size. */
bool qn_fit_check_each(const QnCluster *cluster, const QnDemand *demand, uint64_t size_bytes, GError **error);
