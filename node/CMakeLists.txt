pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)

add_executable(quern-node agent/cache.c agent/child.c agent/compiler.c agent/inventory.c agent/main.c
               agent/runner.c agent/share.c agent/task.c)
target_link_libraries(quern-node PRIVATE quern-transport PkgConfig::HWLOC)

add_executable(quern-worker worker/buffers.c worker/call.c worker/main.c worker/pages.c worker/report.c
               worker/serve.c worker/signature.c worker/steps.c worker/stopwatch.c worker/blas.c)
target_link_libraries(quern-worker PRIVATE quern-common)

install(TARGETS quern-node quern-worker)
