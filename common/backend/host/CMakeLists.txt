find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(LIBFFI REQUIRED IMPORTED_TARGET libffi)

# All that the offload backend shares: see seat.h.
add_library(quern-cpu OBJECT
  host.c transfer.c
  compile.c signatures.c
  object.c module.c abi.c call.c
  runtime.c leftovers.c)
set_target_properties(quern-cpu PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(quern-cpu PUBLIC quern-toolchain OpenMP::OpenMP_C PkgConfig::LIBFFI ${CMAKE_DL_LIBS})

quern_backend(host memory.c seat.c)
target_link_libraries(backend-host PRIVATE quern-cpu)
