add_executable(quern-simulation checks.c gateway.c main.c node.c scenario.c world.c)
target_link_libraries(quern-simulation PRIVATE quern-scheduler)
add_test(NAME simulation COMMAND quern-simulation)
set_tests_properties(simulation PROPERTIES TIMEOUT 120)
