# Included by races.py in a build of its own. It adds what ThreadSanitizer needs once the targets exist.
function(add_wrappers target file)
  set(path ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${file})
  target_sources(${target} PRIVATE ${path})
  file(READ ${path} text)
  string(REGEX MATCHALL "__wrap_[a-z_]+\\(" options "${text}")
  list(TRANSFORM options REPLACE "__wrap_(.*)\\(" "LINKER:--wrap=\\1")
  target_link_options(${target} PUBLIC ${options})
endfunction()

cmake_language(DEFER CALL add_wrappers quern-common glib_sync.c)
cmake_language(DEFER CALL add_wrappers quern-gateway planted_race.c)
