/* Cuts a split job for the cluster as it is now. */
#pragma once

#include "jobs/record.h"

typedef struct {
    /* What parts are made from: the job, in which the uploads that go whole to each part have become blocks,
     * so that they go to each node once. Those keep their bytes. */
    const QnJob *job;
    GArray *rows; /* QnRows; the caller frees it */
} QnCut;

/* False if no open device suits the job. What is made lives as long as the record. */
bool qn_cut_job(QnRecord *record, const QnCluster *cluster, QnCatalog *catalog, const QnPlacer *placer,
                QnCut *cut);
