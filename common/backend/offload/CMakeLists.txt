quern_backend(offload seat.c ../host/memory.c)
target_link_libraries(backend-offload PRIVATE quern-cpu)
