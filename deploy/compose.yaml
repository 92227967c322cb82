# A whole fleet in one container. Put fleet.yaml, and fleet.env with the Slack, GitHub and model secrets, beside this file.
#   docker compose up --build --detach
#   docker compose exec fleet fleet doctor
name: fleet

services:
  fleet:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    stop_grace_period: 30s
    env_file: fleet.env
    environment:
      FLEET_PROBE_PORT: "9400"
    volumes:
      - home:/var/lib/fleet
      - type: bind
        source: ./fleet.yaml
        target: /var/lib/fleet/fleet.yaml
        read_only: true
    # The sandbox makes user namespaces and mounts a /proc of its own, which these three allow. It needs no capability.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    cap_drop: [ALL]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9400/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 30s
      start_period: 60s

volumes:
  home:
