/* Finds the node's devices: each backend is asked in a process of its own, and what several of them see
 * of one physical device is merged. Main loop only. */
#pragma once

#include "child.h"

typedef struct QnSurvey QnSurvey;

/* `on_done` is called from the main loop. The inventory lives as long as the survey. */
QnSurvey *qn_survey_start(const QnHome *home, void (*on_done)(const QnInventory *inventory, void *context),
                          void *context);
void qn_survey_free(QnSurvey *survey);
