/* Fills in what a compiled CUDA program offers, from its debug information. */
#pragma once

#include "backend/artifact.h"
#include "backend/host/image.h"
#include "reach.h"
#include "unit.h"

typedef struct {
    QnRequests requests;
    const QnReach *reaches; /* one for each request */
    uint32_t n_units;
    QnUnit **units;
} QnFindings;

/* Reads the image's object. Kernels and variables that the job does not name are listed by name alone, to be
 * suggested. */
bool qn_cuda_describe(const QnFindings *findings, QnImage *image, QnArtifact *artifact, QnArena *arena,
                      GError **error);
