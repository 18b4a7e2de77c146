/* Whether the cluster could ever run a job. */
#pragma once

#include "cluster/cluster.h"
#include "jobs/record.h"

/* QN_NO_DEVICE if no device of any node, up or down, is of the sort that the job needs; QN_OUT_OF_MEMORY if
 * none of those is large enough. A node that has not yet said what it has is given the benefit of the doubt
 * while it is starting, or while no other has. */
bool qn_admission_check(const QnCluster *cluster, const QnRecord *record, GError **error);
/* Whether some nodes have said what they have, none of that suits the job, and others are about to say. */
bool qn_admission_is_in_doubt(const QnCluster *cluster, const QnRecord *record);
