#include "seat.h"

const bool qn_seat_shares_memory = true;

void qn_seat_describe(QnDeviceInfo *info, QnArena *arena G_GNUC_UNUSED)
{
    info->kind = QN_KIND_CPU;
    info->address = "cpu";
}
