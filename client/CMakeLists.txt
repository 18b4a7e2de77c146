pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)

add_executable(quern
  cli/arguments.c cli/bar.c cli/document.c cli/download.c cli/events.c cli/interrupt.c cli/job_file.c cli/layout.c
  cli/listing.c cli/main.c cli/monitor.c cli/printable.c cli/problem.c cli/report.c cli/service.c cli/sources.c
  cli/splice.c cli/table.c
  cli/commands/cluster.c cli/commands/data.c cli/commands/function.c cli/commands/init.c cli/commands/jobs.c
  cli/commands/run.c)
target_include_directories(quern PRIVATE cli)
target_link_libraries(quern PRIVATE quern-common PkgConfig::CURL)
install(TARGETS quern)
