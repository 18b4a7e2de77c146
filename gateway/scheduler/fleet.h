/* The devices that take work, with what each has been sent and when it should be free. Like devices form a
 * pool, kept in order of that time, so that no question needs a look at every device. Pure. */
#pragma once

#include "scheduler/history.h"

/* A job's time on a device, from when it is sent until the node is done with it. */
typedef struct {
    QnWant *want;
    const QnDeviceInventory *device;
    const QnTargetInfo *target;
    void *owner; /* the caller's */

    struct QnStation *station;
    int64_t predicted_ns;
    int64_t begun_ns; /* when it came first on its device */
    bool is_started;
    bool is_parked;   /* it waits for a compiler, and leaves the device to others */
    bool is_staged;   /* it waits behind another, and has not been recalled */
    bool is_recalled; /* or is on its way out for any other reason */
    GList link, part_link;
} QnStay;

typedef struct {
    QnModel model;
    GTree *stations; /* those that are open: the idle ones, then the others by when they are free */
    uint64_t most_memory_bytes;
    double network_ns_per_byte, bus_ns_per_byte;
} QnPool;

typedef struct QnStation {
    const QnDeviceInventory *device;
    QnPool *pool;
    bool is_open, is_idle;
    GQueue stays;
    const QnStay *current; /* that runs, or is about to */
    int64_t queued_ns;     /* predicted for the others */
    int64_t idle_since_ns;
    uint64_t held_bytes; /* by its stays */
    uint64_t pinned_bytes;
    int64_t rank, checked_until_ns; /* its place in the pool, and how long that holds */
} QnStation;

typedef struct {
    GPtrArray *pools;
    GHashTable *stations; /* by device */
    GHashTable *places;   /* lists of open stations, by their node's name and by their id */
    GHashTable *holders;  /* the same, by the id of a block that their node has */
    GTree *staged;        /* stays, in the order of their wants */
    GQueue parts;         /* the stays of parts */
    uint32_t n_idle;
} QnFleet;

void qn_fleet_init(QnFleet *fleet);
void qn_fleet_clear(QnFleet *fleet);

void qn_fleet_open(QnFleet *fleet, int64_t now_ns, const QnDeviceInventory *device);
void qn_fleet_close(QnFleet *fleet, const QnDeviceInventory *device);
/* After the device's `blocks` have changed for that one. */
void qn_fleet_note_block(QnFleet *fleet, const QnDeviceInventory *device, const QnBlockState *block);

/* Takes over a stay that names its station. */
void qn_fleet_add_stay(QnFleet *fleet, int64_t now_ns, QnStay *stay);
/* After a stay's flags have changed. */
void qn_fleet_review(QnFleet *fleet, int64_t now_ns, QnStation *station);
/* Frees it, and a closed station with its last. */
void qn_fleet_remove_stay(QnFleet *fleet, int64_t now_ns, QnStay *stay);

/* The start of the pool's order, brought up to date. Its keys are stations. */
GTreeNode *qn_pool_first(QnPool *pool, int64_t now_ns);
void qn_pool_learn(QnPool *pool, const QnCosts *costs);

/* Whether a job could start there now. A program that is being compiled gathers only a short queue. */
bool qn_station_is_idle_for(const QnStation *station, const QnWant *want);
/* When its current job should end. One that is overdue is expected to be as late again. */
int64_t qn_station_due_ns(const QnStation *station, int64_t now_ns);
/* The targets whose pins take the device's memory: a CPU's is the node's, which holds every pinned block. */
uint64_t qn_station_pin_mask(const QnStation *station);
