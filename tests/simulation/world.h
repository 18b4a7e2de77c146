/* A cluster in simulated time around the real placer. gateway.c stands in for dispatch, and node.c for the
 * agents; messages between them take seeded times. The same seed gives the same run. */
#pragma once

#include "scheduler/placer.h"

#define MS INT64_C(1000000)
#define MIB (UINT64_C(1) << 20)

enum { N_PROGRAMS = 8, N_DATASETS = 6 };

/* A node has one device. */
typedef struct {
    QnDeviceInventory device;
    QnInventory home;
    QnTargetInfo target;
    char name[16], id[32];
    double speed; /* of a CPU, against the slowest; a GPU's depends on the program */
    uint64_t pinned_bytes;

    /* As the gateway sees it. */
    bool is_open;
    GQueue attempts;
    int64_t idle_since_ns;

    /* As it is. */
    uint32_t life; /* counts its losses */
    GQueue tasks;
    struct Task *running;
    int64_t compiled_ns[N_PROGRAMS], fetched_ns[N_DATASETS]; /* 0 if it has not begun to */
    int64_t inbound_ns, outbound_ns;                         /* when the latest message each way arrives */
} Node;

/* A job, or a part of one. */
typedef struct {
    QnWant want;
    QnNeed dataset;
    uint32_t program;
    double work_ns; /* on the slowest CPU */
    uint64_t rows;  /* of one that is still to be split */

    struct Attempt *attempt;
    int64_t waiting_since_ns;
    uint32_t n_ends;
} Job;

typedef struct Attempt {
    uint64_t ticket;
    Job *job;
    Node *node;
    QnStay *stay;
} Attempt;

typedef enum { RUN, RECALL, CANCEL, COMPILING, STARTED, FETCHED, SUCCEEDED, RECALLED, CANCELLED } MessageType;

typedef struct {
    MessageType type;
    uint64_t ticket;
    Job *job;
    Node *node;
    uint32_t life; /* of the node, when it was sent */
    int64_t run_ns;
} Message;

typedef struct World World;
typedef void (*Handler)(World *world, const Message *message);

struct World {
    GRand *random;
    int64_t now_ns;
    GTree *agenda;
    uint64_t n_planned;

    uint32_t n_nodes;
    Node *nodes;
    GPtrArray *jobs;
    double noise;          /* by which a run may be shorter or longer */
    double spike_chance;   /* that it takes ten times as long */
    double repeat_chance;  /* that a node's last word on a ticket comes again, late */
    int64_t most_delay_ns; /* of a message */
    bool is_checked;       /* after every step */
    bool is_endless;       /* a job that ends comes again */

    QnPlacer *placer;
    GArray *actions;
    GHashTable *tickets;
    uint64_t last_ticket;
    int64_t last_id, alarm_ns, last_end_ns;
    uint64_t n_sent, n_recalled, n_abandoned, n_lost, n_dropped;
    int64_t placer_ns[2]; /* of real time, spent on other events and on alarms */
    uint64_t trace;       /* a hash of all that it has decided */
};

/* world.c */
World *world_new(uint32_t seed, uint32_t n_nodes);
void world_free(World *world);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)
void world_plan(World *world, int64_t at_ns, Handler handler, Message message);
/* Messages each way keep their order. */
void world_send(World *world, bool is_to_node, Message message);
/* Until nothing is left to happen, or so many jobs have been sent. */
void world_run(World *world, uint64_t most_sent);

/* gateway.c: those that take a message use its job or its node. */
void gateway_submit(World *world, const Message *message);
void gateway_cancel(World *world, const Message *message);
void gateway_open(World *world, const Message *message);
void gateway_lose(World *world, const Message *message);
void gateway_receive(World *world, const Message *message);

/* node.c */
double node_run_ns(const Node *node, const Job *job);
void node_receive(World *world, const Message *message);
void node_crash(Node *node);

/* checks.c */
void check_sending(const World *world, const Attempt *attempt);
void check_waiting(const World *world);
void check_ends(const World *world);
