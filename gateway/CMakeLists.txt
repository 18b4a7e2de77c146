pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(GNUTLS REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)

add_library(quern-scheduler STATIC
  scheduler/backlog.c scheduler/choice.c scheduler/cutter.c scheduler/demand.c scheduler/fleet.c
  scheduler/forecast.c scheduler/history.c scheduler/placer.c scheduler/want.c)
target_include_directories(quern-scheduler PUBLIC .)
target_link_libraries(quern-scheduler PUBLIC quern-common)

file(GLOB sources CONFIGURE_DEPENDS *.c cluster/*.c datasets/*.c http/*.c jobs/*.c store/*.c)
list(FILTER sources EXCLUDE REGEX "/loopback.c$")
add_executable(quern-gateway ${sources})
add_subdirectory(web)
target_link_libraries(quern-gateway PRIVATE
  quern-scheduler PkgConfig::MICROHTTPD PkgConfig::GNUTLS PkgConfig::SQLITE PkgConfig::CURL)

add_executable(quern-link link/main.c)
target_link_libraries(quern-link PRIVATE quern-transport)

# Loaded into mpirun, which is not built with our sanitizers.
add_library(quern-loopback MODULE cluster/loopback.c)
set_target_properties(quern-loopback PROPERTIES PREFIX "" COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")

install(TARGETS quern-gateway quern-link quern-loopback LIBRARY DESTINATION lib/quern)
