/* The socket at which links call the gateway. Main loop only. */
#pragma once

#include "cluster/group.h"

typedef struct QnDoor QnDoor;

/* `on_join` is told of each link of this version, and returns whether it has taken over the channel. */
QnDoor *qn_door_open(const char *scratch_folder, bool (*on_join)(const QnCaller *caller, void *context),
                     void *context, GError **error);
void qn_door_close(QnDoor *door);
