/* Which nodes there are, and in which groups. It follows the hosts as they come and go. Main loop only. */
#pragma once

#include "cluster/group.h"

typedef struct QnRoster QnRoster;

/* `owner` outlives it, and is also told when a group's nodes should start or stop taking work. */
QnRoster *qn_roster_new(const QnGroupOwner *owner, GError **error);
void qn_roster_free(QnRoster *roster);

/* Of QnNode. They are added and removed only from the main loop. */
const GPtrArray *qn_roster_nodes(const QnRoster *roster);
/* Whether the first list of hosts is complete. */
bool qn_roster_is_complete(const QnRoster *roster);

/* Has it look again soon: a group has changed, or a node that is leaving has finished its work. */
void qn_roster_review(QnRoster *roster);
void qn_roster_beat(QnRoster *roster);
/* Gives a link to its group, or makes a group of one that someone started by hand. */
bool qn_roster_join(QnRoster *roster, const QnCaller *caller);

/* The mark outlives the node and the gateway. */
bool qn_roster_set_drained(QnRoster *roster, QnNode *node, bool is_drained, GError **error);

/* Stops every group and starts no more; and says whether all have ended. */
void qn_roster_stop(QnRoster *roster);
bool qn_roster_has_stopped(const QnRoster *roster);
