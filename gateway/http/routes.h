/* The API's routes, and their handlers. */
#pragma once

#include "http/request.h"

/* Sets the request's route and segments. With QN_METHOD_NOT_ALLOWED, `*allowed` lists those that are. */
bool qn_routes_match(QnRequest *request, const char *method, const char *path, const char **allowed,
                     GError **error);

/* submit.c */
void qn_handle_submit(QnRequest *request);
/* job_routes.c */
void qn_handle_list_jobs(QnRequest *request);
void qn_handle_get_job(QnRequest *request);
void qn_handle_cancel(QnRequest *request);
void qn_handle_delete(QnRequest *request);
/* events.c */
void qn_handle_events(QnRequest *request);
/* trace_routes.c */
void qn_handle_trace(QnRequest *request);
/* outputs.c */
void qn_handle_output(QnRequest *request);
void qn_handle_snapshot(QnRequest *request);
/* program_routes.c */
void qn_handle_program(QnRequest *request);
/* dataset_routes.c */
void qn_handle_list_datasets(QnRequest *request);
void qn_handle_get_dataset(QnRequest *request);
void qn_handle_delete_dataset(QnRequest *request);
void qn_handle_dataset_data(QnRequest *request);
/* The dataset named by the first segment, held by the request. NULL, and a reply, if there is none. */
QnVersion *qn_request_dataset(QnRequest *request);
void qn_reply_dataset(QnRequest *request, unsigned status, const QnVersion *version);
/* The dataset or function named by the first segment. */
void qn_delete_stored(QnRequest *request, QnVersionKind kind);
/* function_routes.c */
void qn_handle_put_function(QnRequest *request);
void qn_handle_list_functions(QnRequest *request);
void qn_handle_get_function(QnRequest *request);
void qn_handle_delete_function(QnRequest *request);
/* dataset_upload.c */
bool qn_check_put_dataset(QnRequest *request, GError **error);
void qn_handle_put_dataset(QnRequest *request);
/* pin_routes.c */
void qn_handle_pin(QnRequest *request);
void qn_handle_unpin(QnRequest *request);
/* cluster_routes.c */
void qn_handle_nodes(QnRequest *request);
void qn_handle_drain(QnRequest *request);
void qn_handle_undrain(QnRequest *request);
void qn_handle_devices(QnRequest *request);
void qn_handle_health(QnRequest *request);
/* What GET /devices gives as `memory_used_bytes`. */
uint64_t qn_device_used_bytes(const QnCatalog *catalog, const QnNodeDevice *device);
/* metrics.c */
void qn_handle_metrics(QnRequest *request);
/* web/asset_routes.c */
void qn_handle_dashboard(QnRequest *request);
void qn_handle_asset(QnRequest *request);
