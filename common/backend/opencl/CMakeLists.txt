# pkg-config finds the system's ICD loader, where FindOpenCL might take the CUDA toolkit's older copy.
pkg_check_modules(OPENCL IMPORTED_TARGET OpenCL)
if(NOT OPENCL_FOUND)
  message(WARNING "No OpenCL ICD loader (ocl-icd-opencl-dev): building without the opencl backend")
  return()
endif()

quern_backend(opencl
  arguments.c compile.c device.c future.c inventory.c kernel.c log.c memory.c module.c probe.c queue.c
  shape.c signature.c sources.c status.c table.c type.c)
target_compile_definitions(backend-opencl PRIVATE CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_2_APIS)
target_link_libraries(backend-opencl PRIVATE PkgConfig::OPENCL)
