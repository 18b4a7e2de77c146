# A gateway and any number of nodes on one machine. See docs/deployment.md.
#
#   docker compose up --scale node=3
#   docker compose exec gateway cat token
name: quern

x-container: &container
  image: ${QUERN_IMAGE:-quern}
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Compiled kernels are loaded from here.
  tmpfs: ["/tmp:exec,mode=1777"]

services:
  gateway:
    <<: *container
    command: gateway
    environment:
      QUERN_HOSTS: node
    ports: ["127.0.0.1:${QUERN_PORT:-8080}:8080"]
    volumes:
      - data:/var/lib/quern
      - node-keys:/var/lib/quern-node-keys
    # So that it stops before they do, and no job pays an attempt for them.
    depends_on: [node]

  node:
    <<: *container
    build:
      context: ..
      args:
        BASE: ${QUERN_BASE:-debian:bookworm-slim}
    command: node
    volumes:
      - node-keys:/var/lib/quern-node-keys:ro
    healthcheck:
      test: [CMD, ssh-keyscan, -t, ed25519, -p, "2222", 127.0.0.1]

volumes:
  data:
  node-keys:
