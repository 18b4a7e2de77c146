/* What a kernel can reach once it has been optimised. Each function and variable has a section of its own in
 * the object, so its relocations are the graph of what refers to what. */
#pragma once

#include "backend/host/object.h"

typedef struct QnGraph QnGraph;

typedef struct {
    bool waits;        /* for other threads, so that it needs fibers */
    bool has_volatile; /* known only in a build for lockstep */
    uint64_t shared_bytes;
    bool has_shared;         /* static or dynamic */
    const char *unsupported; /* a feature, in the arena, or NULL */
} QnReach;

/* The object is relocatable, and outlives the graph. */
QnGraph *qn_graph_new(Elf *object);
void qn_graph_free(QnGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnGraph, qn_graph_free)

QnReach qn_graph_reach(const QnGraph *graph, const char *symbol, QnArena *arena);
