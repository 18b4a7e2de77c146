pkg_check_modules(OPENMPI REQUIRED IMPORTED_TARGET ompi-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

file(GLOB sources CONFIGURE_DEPENDS *.c array/*.c backend/*.c job/*.c wire/*.c)
list(FILTER sources EXCLUDE REGEX "/(doorbell|transport).c$")
add_library(quern-common SHARED ${sources} blas/call.c blas/library.c blas/routine.c)
target_include_directories(quern-common PUBLIC .)
target_link_libraries(quern-common PUBLIC PkgConfig::GLIB PkgConfig::JANSSON m PRIVATE PkgConfig::XXHASH ${CMAKE_DL_LIBS})
# Random arrays must be the same on every machine, so no fused multiply-add may creep in.
set_source_files_properties(array/random.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
install(TARGETS quern-common LIBRARY DESTINATION lib/quern)

# Apart, so that only the link and the agent load MPI.
add_library(quern-transport STATIC wire/doorbell.c wire/transport.c)
target_link_libraries(quern-transport PUBLIC quern-common PRIVATE PkgConfig::OPENMPI)

# A backend is a plug-in, lib/quern/backend-NAME.so.
function(quern_backend name)
  add_library(backend-${name} MODULE ${ARGN})
  set_target_properties(backend-${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  target_link_libraries(backend-${name} PRIVATE quern-common)
  install(TARGETS backend-${name} LIBRARY DESTINATION lib/quern)
endfunction()

add_subdirectory(blas)
add_subdirectory(backend/toolchain)
add_subdirectory(backend/host)
add_subdirectory(backend/offload)
add_subdirectory(backend/opencl)
add_subdirectory(backend/cuda)
