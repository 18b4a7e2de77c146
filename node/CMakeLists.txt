pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
find_package(OpenMP REQUIRED COMPONENTS C)

add_executable(quern-node
  agent/cache.c agent/child.c agent/compiler.c agent/environment.c agent/inventory.c agent/ledger.c agent/main.c
  agent/programs.c agent/quota.c agent/runner.c agent/seat.c agent/share.c agent/supply.c agent/task.c agent/work.c)
target_link_libraries(quern-node PRIVATE quern-transport PkgConfig::HWLOC)

add_executable(quern-worker
  worker/blas.c worker/blocks.c worker/buffers.c worker/bus.c worker/call.c worker/main.c worker/pages.c
  worker/processor.c worker/report.c worker/serve.c worker/signature.c worker/steps.c worker/stopwatch.c worker/symbol.c
  worker/timeline.c worker/untyped.c
  worker/sandbox/calls.c worker/sandbox/files.c worker/sandbox/identity.c worker/sandbox/sandbox.c)
target_link_libraries(quern-worker PRIVATE quern-common OpenMP::OpenMP_C PkgConfig::SECCOMP)

install(TARGETS quern-node quern-worker)
