# UNTRIED: no Docker engine runs where Countersign is tested. tests/cluster runs the same shape as
# plain processes.
#
# Three brokers on one Postgres, with a JetStream cluster of three nodes, all on one machine.
#
#   export COUNTERSIGN_ROOT=acme=PUBLIC_KEY      (from `countersign keygen`)
#   export POSTGRES_PASSWORD=p$(openssl rand -hex 16) NATS_BROKER_PASSWORD=p$(openssl rand -hex 16)
#   export NATS_APP_PASSWORD=p$(openssl rand -hex 16) NATS_ROUTE_PASSWORD=p$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
#
# Keep those values. The brokers are then on 127.0.0.1:8001 to 8003, and NATS on 4221 to 4223.
name: countersign

x-broker: &broker
  build: ..
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    COUNTERSIGN_ROOT: ${COUNTERSIGN_ROOT:?}
    COUNTERSIGN_STORE: postgres://countersign:${POSTGRES_PASSWORD:?}@postgres/countersign
    COUNTERSIGN_NATS: nats://broker:${NATS_BROKER_PASSWORD:?}@nats1,nats2,nats3
    COUNTERSIGN_NATS_REPLICAS: "3"

x-nats: &nats
  image: nats:2.10.27
  restart: unless-stopped
  configs: [nats-server.conf]
  environment:
    NATS_BROKER_PASSWORD: ${NATS_BROKER_PASSWORD:?}
    NATS_APP_PASSWORD: ${NATS_APP_PASSWORD:?}
  # Each node adds its own name, as its command.
  entrypoint:
    - /nats-server
    - --config=/nats-server.conf
    - --addr=0.0.0.0
    - --store_dir=/data
    - --cluster_name=countersign
    - --cluster=nats://route:${NATS_ROUTE_PASSWORD:?}@0.0.0.0:6222
    - "--routes=\
      nats://route:${NATS_ROUTE_PASSWORD}@nats1:6222,\
      nats://route:${NATS_ROUTE_PASSWORD}@nats2:6222,\
      nats://route:${NATS_ROUTE_PASSWORD}@nats3:6222"

services:
  broker1: { <<: *broker, ports: ["127.0.0.1:8001:8000"] }
  broker2: { <<: *broker, ports: ["127.0.0.1:8002:8000"] }
  broker3: { <<: *broker, ports: ["127.0.0.1:8003:8000"] }

  nats1:
    <<: *nats
    command: [--name=nats1]
    ports: ["127.0.0.1:4221:4222"]
    volumes: ["nats1:/data"]
  nats2:
    <<: *nats
    command: [--name=nats2]
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats2:/data"]
  nats3:
    <<: *nats
    command: [--name=nats3]
    ports: ["127.0.0.1:4223:4222"]
    volumes: ["nats3:/data"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=countersign]
      interval: 2s
      retries: 30

configs:
  nats-server.conf: { file: ./nats-server.conf }

volumes: { postgres: {}, nats1: {}, nats2: {}, nats3: {} }
