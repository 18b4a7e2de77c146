pkg_check_modules(OPENMPI REQUIRED IMPORTED_TARGET ompi-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(quern-common SHARED
  arena.c error.c folder.c linger.c log.c service.c suggest.c
  array/array.c array/array_json.c array/blob.c array/checksum.c array/compare.c array/dtype.c array/guarded.c
  array/huge.c array/npy.c array/number.c array/random.c array/reduce.c
  backend/artifact.c backend/backend.c backend/grid.c
  job/call.c job/expr_eval.c job/expr_parse.c job/footprint.c job/foresee.c job/job.c job/job_code.c job/parse.c
  job/parse_blas.c job/parse_buffer.c job/parse_field.c job/parse_json.c job/parse_kernel.c job/parse_names.c
  job/parse_option.c job/parse_program.c job/parse_reference.c job/parse_split.c job/parse_step.c job/program.c
  job/resolve.c job/resolve_blas.c job/split.c job/verify.c job/writes.c
  wire/channel.c wire/codec.c wire/digest.c wire/feed.c wire/landing.c wire/message.c wire/peer.c
  blas/call.c blas/library.c blas/routine.c)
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
