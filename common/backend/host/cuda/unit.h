/* One main of a CUDA program on its way from the preprocessor to the compiler, and the names that the job
 * asks the program for. All is in the arena. */
#pragma once

#include "job/program.h"
#include "outline.h"

typedef struct QnUnit QnUnit;

/* A kernel or a symbol that the job names. The code exports, each followed by the request's index:
 * QN_ADDRESS_PREFIX, a pointer to it; and for a kernel QN_ENTRY_PREFIX, its QnEntry. */
typedef struct {
    const char *name;
    bool is_kernel;
    const QnUnit *unit;  /* the one that defines something of that name, or NULL */
    const char *refusal; /* why the compiler would not take it, or NULL */
} QnRequest;

#define QN_ADDRESS_PREFIX "quern_address_"
#define QN_ENTRY_PREFIX "quern_entry_"

/* The kernels, then the symbols. */
typedef struct {
    uint32_t count;
    QnRequest *items;
} QnRequests;

struct QnUnit {
    QnTokens tokens;
    bool may_need_lockstep;
    QnOutline outline;
    const char **spellings; /* of each request, with macros expanded */
};

QnRequests qn_requests_of(const QnProgram *program, QnArena *arena);

static inline bool qn_request_is_met(const QnRequest *request)
{
    return request->unit && !request->refusal;
}

/* Lines to put at the end of each main before it is preprocessed. The caller frees them. */
char *qn_requests_epilogue(const QnRequests *requests);

/* Takes the refusals from the compiler's messages. False unless it had some, and no other error. */
bool qn_requests_take_refusals(QnRequests *requests, const char *messages, QnArena *arena);

typedef struct {
    bool in_lockstep;
    bool prunes_device_code;
} QnUnitOptions;

/* Takes over the preprocessor's output, and claims the requests that are still open and that it defines. */
QnUnit *qn_unit_read(char *text, QnRequests *requests, QnUnitOptions options, QnArena *arena);

/* Plain C++, with the exports for its requests. The caller frees it. */
char *qn_unit_write(const QnUnit *unit, const QnRequests *requests, bool in_lockstep);
