pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS agent/*.c)
add_executable(quern-node ${sources})
target_link_libraries(quern-node PRIVATE quern-transport PkgConfig::HWLOC)

file(GLOB sources CONFIGURE_DEPENDS worker/*.c worker/sandbox/*.c)
add_executable(quern-worker ${sources})
target_link_libraries(quern-worker PRIVATE quern-common OpenMP::OpenMP_C PkgConfig::SECCOMP)

install(TARGETS quern-node quern-worker)
