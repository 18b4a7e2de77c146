# The dashboard, the examples that it offers and openapi.json are compiled into the gateway.
set(kernels ${PROJECT_SOURCE_DIR}/kernels)
file(GLOB_RECURSE page RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  static/*.html static/*.css static/*.js static/*.svg)
file(GLOB description RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS openapi.json)
file(GLOB examples RELATIVE ${kernels} CONFIGURE_DEPENDS ${kernels}/examples/*/*)
list(FILTER examples INCLUDE REGEX "\\.(json|c|h|cl|cu|cuh|ispc|isph)$")
if(NOT examples)
  message(FATAL_ERROR "The dashboard needs the examples in ${kernels}/examples")
endif()
list(JOIN examples "\", \"" listing)
file(CONFIGURE OUTPUT examples.json CONTENT "[\"@listing@\"]\n" @ONLY)

set(names ${page} ${description})
list(TRANSFORM names PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
foreach(example IN LISTS examples)
  list(APPEND names static/${example})
  list(APPEND paths ${kernels}/${example})
endforeach()
list(APPEND names static/examples.json)
list(APPEND paths ${CMAKE_CURRENT_BINARY_DIR}/examples.json)

add_custom_command(OUTPUT assets.c
  COMMAND ${CMAKE_COMMAND} "-DNAMES=${names}" "-DPATHS=${paths}" -DOUTPUT=assets.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${paths}
  COMMENT "Embedding the dashboard" VERBATIM)
add_library(quern-assets STATIC assets.c)
target_include_directories(quern-assets PRIVATE ..)

target_sources(quern-gateway PRIVATE asset_routes.c source_hints.c starter.c)
target_link_libraries(quern-gateway PRIVATE quern-assets)
