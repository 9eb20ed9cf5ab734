# clause and Claude Code in one image, for CI jobs and Compose stacks. See docs/server.md.
#   docker build -f Containerfile -t clause-slim .
#   docker build -f Containerfile -t clause-full --target full .
ARG RUST_IMAGE=docker.io/library/rust:1-slim-trixie
ARG BASE_IMAGE=docker.io/library/debian:trixie-slim

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin clause && mv target/release/clause /clause

# Claude Code is one native program, so npm and Node stay behind in this stage.
FROM ${BASE_IMAGE} AS claude-code
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates npm
ARG CLAUDE_CODE_VERSION=latest
RUN npm install --global "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
    && install -m 755 "$(command -v claude)" /claude

FROM ${BASE_IMAGE} AS base
RUN apt-get update && apt-get install -y --no-install-recommends \
    ca-certificates catatonit curl git jq less passwd procps ripgrep \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --non-unique --uid 1000 --shell /bin/bash claude
COPY --from=claude-code /claude /usr/local/bin/claude

FROM base AS slim
COPY --from=build /clause /usr/local/bin/clause
# Any `--user` can write these two folders. A program that its user cannot read has an
# environment that its user cannot read, and process 1's holds the keys.
RUN install -d -m 1777 /home/claude /workspace \
    && git config --system safe.directory '*' \
    && chmod 711 /usr/bin/catatonit /usr/local/bin/clause \
    && claude --version
ENV LANG=C.UTF-8 HOME=/home/claude \
    CLAUSE_NO_CONTAINER=1 CLAUSE_SERVER_BIND=0.0.0.0 CLAUSE_SERVER_FOREGROUND=1
USER claude
WORKDIR /workspace
EXPOSE 3000
ENTRYPOINT ["catatonit", "--", "clause"]
CMD ["server"]

FROM slim AS full
USER root
RUN apt-get update && apt-get install -y --no-install-recommends \
    build-essential nodejs npm openssh-client pkg-config python3 python3-pip python3-venv unzip \
    && rm -rf /var/lib/apt/lists/*
USER claude

FROM slim
