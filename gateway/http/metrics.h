/* GET /metrics, whose handler is declared with the routes. Main loop only. */
#pragma once

#include "http/request.h"

/* For each request, once it is over. */
void qn_metrics_count_request(const QnRequest *request);
