# A server, a broker and two workers. docs/guides/install.md has the three commands that start it.
# The ports are published on loopback and without TLS: put a proxy in front, or add --tls-cert.
name: dwarfcov

services:
  broker:
    image: nats:2.10
    command: [--jetstream]
    restart: unless-stopped

  server:
    image: dwarfcov
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - serve
      - --listen=0.0.0.0:50051
      - --http=0.0.0.0:8080
      - --allow-plaintext
      - --nats=nats://broker:4222
      - --workers=0
      - --log-format=json
    environment:
      DWARFCOV_DB: /var/lib/dwarfcov/dwarfcov.db
    volumes:
      - data:/var/lib/dwarfcov
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    cap_drop: [ALL]
    restart: unless-stopped

  worker:
    image: dwarfcov
    pull_policy: never
    depends_on: [server]
    command:
      - worker
      - --server=server:50051
      - --allow-plaintext
      - --nats=nats://broker:4222
      - --workers=2
      - --log-format=json
    environment:
      DWARFCOV_TOKEN: ${WORKER_TOKEN:-}
    # Docker's default profiles forbid the sandbox's namespaces and mounts. It needs no capability.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - no-new-privileges
    cap_drop: [ALL]
    init: true
    stop_grace_period: 630s
    deploy:
      replicas: 2
    restart: unless-stopped

volumes:
  data:
