pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(GNUTLS REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)

add_library(quern-scheduler STATIC
  scheduler/backlog.c scheduler/choice.c scheduler/cutter.c scheduler/demand.c scheduler/fleet.c
  scheduler/forecast.c scheduler/history.c scheduler/placer.c scheduler/want.c)
target_include_directories(quern-scheduler PUBLIC .)
target_link_libraries(quern-scheduler PUBLIC quern-common)

add_executable(quern-gateway
  background.c config.c main.c
  cluster/cluster.c cluster/complaint.c cluster/door.c cluster/fit.c cluster/group.c cluster/hosts.c cluster/launch.c
  cluster/mpirun.c cluster/node.c cluster/roster.c cluster/scratch.c
  datasets/catalog.c datasets/function.c datasets/pins.c datasets/slices.c
  http/address.c http/body.c http/cluster_routes.c http/connections.c http/dataset_routes.c http/dataset_upload.c
  http/download.c http/events.c http/function_routes.c http/guard.c http/job_routes.c http/metrics.c http/outputs.c
  http/pin_routes.c http/program_routes.c http/range.c http/request.c http/routes.c http/server.c http/submit.c
  http/tls.c http/token.c http/trace_routes.c http/turnstile.c http/wait.c
  jobs/admission.c jobs/allowance.c jobs/arrival.c jobs/attempt.c jobs/binder.c jobs/cut.c jobs/dispatch.c
  jobs/document.c jobs/dry_run.c jobs/inspection.c jobs/jobs.c jobs/join.c jobs/json_text.c jobs/order.c jobs/outlook.c
  jobs/parts.c jobs/recipe.c jobs/record.c jobs/recovery.c jobs/resolver.c jobs/saver.c jobs/submission.c jobs/tally.c
  jobs/trace.c jobs/trial.c jobs/url.c jobs/verdict.c jobs/verifier.c
  store/database.c store/files.c store/reserve.c store/retention.c store/rows.c store/store.c store/versions.c)
add_subdirectory(web)
target_link_libraries(quern-gateway PRIVATE
  quern-scheduler PkgConfig::MICROHTTPD PkgConfig::GNUTLS PkgConfig::SQLITE PkgConfig::CURL)

add_executable(quern-link link/main.c)
target_link_libraries(quern-link PRIVATE quern-transport)

# Loaded into mpirun, which is not built with our sanitizers.
add_library(quern-loopback MODULE cluster/loopback.c)
set_target_properties(quern-loopback PROPERTIES PREFIX "" COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")

install(TARGETS quern-gateway quern-link quern-loopback LIBRARY DESTINATION lib/quern)
