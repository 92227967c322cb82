# From the repository's root: docker build -f deploy/Dockerfile -t fleet .
#
# The sandbox makes user namespaces and mounts a /proc of its own, which Docker's defaults forbid. It needs no capability:
#   --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined
# Agents, `setup` and `verify` see this image's /usr. Build on it to add your projects' toolchains.

FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY instructions instructions
COPY shared shared
COPY services services
RUN node scripts/build.js /opt/fleet/dist

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
    bubblewrap ca-certificates git git-lfs nats-server openssh-client redis-server tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/fleet /opt/fleet
RUN ln -s /opt/fleet/dist/fleet.cjs /usr/local/bin/fleet \
    && install -d -o node -g node -m 700 /var/lib/fleet
USER 1000:1000
ENV FLEET_HOME=/var/lib/fleet
VOLUME /var/lib/fleet
ENTRYPOINT ["tini", "--", "fleet"]
CMD ["up"]
