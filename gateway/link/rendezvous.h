/* Where a link finds its gateway, given the data folder. */
#pragma once

#include <inttypes.h>

/* In the data folder: a symbolic link to the gateway's temporary folder, whose path is short enough for a
 * socket. */
#define QN_SCRATCH_LINK "scratch"
/* In that folder. */
#define QN_LINK_SOCKET "link.sock"
/* In the data folder, so that a rename stores them: arrays on their way in, in a folder for each group. */
#define QN_INCOMING_FOLDER "incoming"
/* Set in the number of a group that the gateway did not start. */
#define QN_ATTACHED_GROUP (UINT64_C(1) << 63)
#define QN_GROUP_FORMAT "%" PRIu64
