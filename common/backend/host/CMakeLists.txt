find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(LIBFFI REQUIRED IMPORTED_TARGET libffi)

quern_backend(host
  host.c memory.c transfer.c
  toolchain.c compile.c diagnostics.c
  signatures.c parameter.c layout.c type_name.c debug_type.c
  object.c module.c call.c abi.c
  runtime.c leftovers.c)
set_target_properties(backend-host PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(backend-host PRIVATE OpenMP::OpenMP_C PkgConfig::LIBDW PkgConfig::LIBFFI ${CMAKE_DL_LIBS})
