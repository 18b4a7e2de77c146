add_executable(quern-backend-test
  main.c rig.c sanitizers.c
  test_memory.c test_compile.c test_launch.c test_native.c
  test_host_compile.c test_host_call.c test_host_reset.c
  test_opencl.c test_cuda.c test_gpu.c)
target_link_libraries(quern-backend-test PRIVATE quern-common ${CMAKE_DL_LIBS})

foreach(backend host opencl cuda offload)
  if(TARGET backend-${backend})
    add_dependencies(quern-backend-test backend-${backend})
    add_test(NAME backend-${backend} COMMAND quern-backend-test ${backend})
    set_tests_properties(backend-${backend} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  endif()
endforeach()

if(TARGET quern-nvcc)
  add_executable(quern-nvcc-test test_nvcc.c rig.c)
  target_link_libraries(quern-nvcc-test PRIVATE quern-nvcc)
  add_test(NAME nvcc COMMAND quern-nvcc-test)
  set_tests_properties(nvcc PROPERTIES TIMEOUT 600)
endif()
