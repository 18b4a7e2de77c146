find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(LIBFFI REQUIRED IMPORTED_TARGET libffi)

# All that the offload backend shares: see seat.h.
add_library(quern-cpu OBJECT
  host.c transfer.c
  build.c compile.c signatures.c image.c
  object.c module.c abi.c call.c pointee.c
  runtime.c leftovers.c
  cuda/compile.c cuda/headers.c cuda/unit.c cuda/tokens.c cuda/outline.c cuda/prune.c cuda/rewrite.c
  cuda/reach.c cuda/describe.c
  cuda/launch.c cuda/scheduler.c cuda/region.c)
set(cuda_headers ${PROJECT_SOURCE_DIR}/kernels/include)
target_include_directories(quern-cpu PRIVATE ${cuda_headers})
set_target_properties(quern-cpu PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(quern-cpu PUBLIC quern-toolchain OpenMP::OpenMP_C PkgConfig::LIBFFI ${CMAKE_DL_LIBS})

quern_backend(host memory.c seat.c)
target_link_libraries(backend-host PRIVATE quern-cpu)

# What CUDA source is compiled against, at run time.
file(GLOB_RECURSE headers RELATIVE ${cuda_headers} CONFIGURE_DEPENDS ${cuda_headers}/*.h)
foreach(header IN LISTS headers)
  configure_file(${cuda_headers}/${header} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/include/${header} COPYONLY)
endforeach()
install(DIRECTORY ${cuda_headers} DESTINATION lib/quern)
