pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(quern-common SHARED
  arena.c error.c folder.c suggest.c
  array/array.c array/blob.c array/dtype.c array/number.c
  backend/artifact.c backend/backend.c
  job/program.c
  wire/codec.c)
target_include_directories(quern-common PUBLIC .)
target_link_libraries(quern-common PUBLIC PkgConfig::GLIB PkgConfig::JANSSON m PRIVATE PkgConfig::XXHASH ${CMAKE_DL_LIBS})
install(TARGETS quern-common LIBRARY DESTINATION lib/quern)

# A backend is a plug-in, lib/quern/backend-NAME.so.
function(quern_backend name)
  add_library(backend-${name} MODULE ${ARGN})
  set_target_properties(backend-${name} PROPERTIES PREFIX "")
  target_link_libraries(backend-${name} PRIVATE quern-common)
  install(TARGETS backend-${name} LIBRARY DESTINATION lib/quern)
endfunction()

foreach(backend host opencl)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/backend/${backend}/CMakeLists.txt)
    add_subdirectory(backend/${backend})
  endif()
endforeach()
