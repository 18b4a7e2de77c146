#include "seat.h"

const bool qn_seat_shares_memory = true;

uint64_t qn_seat_memory_bytes(void)
{
    return UINT64_MAX;
}

void qn_seat_describe(QnDeviceInfo *info, QnArena *arena G_GNUC_UNUSED)
{
    info->kind = QN_KIND_CPU;
    info->address = "cpu";
}
