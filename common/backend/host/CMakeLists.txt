find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(LIBFFI REQUIRED IMPORTED_TARGET libffi)

# All that the offload backend shares: see seat.h.
add_library(quern-cpu OBJECT
  host.c transfer.c
  build.c compile.c signatures.c image.c
  object.c module.c abi.c call.c pointee.c
  runtime.c leftovers.c
  exports.c native.c ispc/compile.c ispc/library.c ispc/stub.c
  cuda/compile.c cuda/headers.c cuda/unit.c cuda/tokens.c cuda/outline.c cuda/prune.c cuda/rewrite.c
  cuda/neighbours.c cuda/shifts.c cuda/reach.c cuda/describe.c
  cuda/launch.c cuda/scheduler.c cuda/region.c)
set(kernel_headers ${PROJECT_SOURCE_DIR}/kernels/include)
target_include_directories(quern-cpu PRIVATE ${kernel_headers})
set_target_properties(quern-cpu PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(quern-cpu PUBLIC quern-toolchain OpenMP::OpenMP_C PkgConfig::LIBFFI ${CMAKE_DL_LIBS})

quern_backend(host memory.c seat.c)
target_link_libraries(backend-host PRIVATE quern-cpu)

# ISPC's task runtime, under the soname by which modules that were made for ispcrt ask for it.
add_library(ispc-tasks MODULE ispc/tasks.c)
set_target_properties(ispc-tasks PROPERTIES PREFIX "")
target_link_options(ispc-tasks PRIVATE -Wl,-soname,libispcrt.so.1)
target_link_libraries(ispc-tasks PRIVATE OpenMP::OpenMP_C)
add_dependencies(quern-cpu ispc-tasks)
install(TARGETS ispc-tasks LIBRARY DESTINATION lib/quern)

# What CUDA and ISPC source is compiled against, at run time.
file(GLOB_RECURSE headers RELATIVE ${kernel_headers} CONFIGURE_DEPENDS ${kernel_headers}/*.h ${kernel_headers}/*.isph)
foreach(header IN LISTS headers)
  configure_file(${kernel_headers}/${header} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/include/${header} COPYONLY)
endforeach()
install(DIRECTORY ${kernel_headers} DESTINATION lib/quern)
