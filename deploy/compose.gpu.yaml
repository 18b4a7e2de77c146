# Gives the node this machine's NVIDIA GPUs, through the NVIDIA Container Toolkit. Run one node: each would
# take all the GPUs for its own.
#
#   docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  node:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              # `compute` brings the OpenCL driver.
              capabilities: [gpu, compute, utility]
