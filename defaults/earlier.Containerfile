# The image that Claude runs in. Edit it, then run `clause -b`.
ARG BASE_IMAGE=docker.io/library/debian:trixie-slim
FROM ${BASE_IMAGE}

ENV LANG=C.UTF-8
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install -y --no-install-recommends \
    ca-certificates curl git jq less nodejs openssh-client procps ripgrep sudo \
    && rm -rf /var/lib/apt/lists/*

# Debian's own npm package brings hundreds of others with it.
RUN if ! command -v npm; then \
        corepack npm@10 install --global --prefix /usr/local npm@10 \
        && rm -rf /root/.npm /root/.cache; \
    fi

# clause gives this account the host user's uid at launch. `clause -S` reads the log.
RUN useradd --create-home --non-unique --uid 1000 --shell /bin/bash claude \
    && printf '%s\n' 'claude ALL=(ALL) NOPASSWD: ALL' \
        'Defaults logfile=/home/claude/.claude/clause-sudo.log' > /etc/sudoers.d/claude \
    && chmod 0440 /etc/sudoers.d/claude

# Add your own tools here: these layers are reused when Claude Code is updated.

WORKDIR /workspace
ARG CLAUDE_CODE_VERSION=latest
RUN npm install --global --prefix /usr/local "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
    && rm -rf /root/.npm && claude --version

USER claude
ENV HOME=/home/claude NPM_CONFIG_PREFIX=/home/claude/.npm-global
ENV PATH=/home/claude/.npm-global/bin:/home/claude/.local/bin:${PATH}
CMD ["bash"]
