# Claude as a service that can reach only the gateway, which alone holds the API key.
# docs/server.md has the steps.

x-image: &image
  image: ${CLAUSE_IMAGE:-clause-slim}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-inside: &inside
  <<: *image
  depends_on: [gateway]
  networks: [inside]
  env_file: claude.env
  environment:
    HTTP_PROXY: http://gateway:8080
    HTTPS_PROXY: http://gateway:8080
    NO_PROXY: gateway,claude,localhost,127.0.0.1
    http_proxy: http://gateway:8080
    https_proxy: http://gateway:8080
    no_proxy: gateway,claude,localhost,127.0.0.1
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"

services:
  gateway:
    <<: *image
    command: net gateway --bind 0.0.0.0 --port 8080
    env_file: gateway.env
    volumes: ["./allowed-domains.txt:/etc/allowed-domains.txt:ro"]
    networks: [inside, outside]
    restart: unless-stopped

  # Your own services join the network `inside`, and call http://claude:3000 with CLAUSE_API_KEY.
  claude:
    <<: *inside
    command: server --openai --context /context
    volumes: ["./context:/context:ro"]
    restart: unless-stopped
    stop_grace_period: 2m
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:3000/health"]

  # docker compose run --rm cowork -f prompt.md
  cowork:
    <<: *inside
    profiles: [tools]
    user: ${CLAUSE_USER:-1000:1000}
    entrypoint: [catatonit, --, clause, cowork]
    command: [--help]
    volumes: ["./workspace:/workspace"]

  # docker compose up -d dev && docker compose exec dev clause
  dev:
    <<: *inside
    profiles: [tools]
    user: ${CLAUSE_USER:-1000:1000}
    entrypoint: [catatonit, --, sleep, infinity]
    volumes: ["./workspace:/workspace", "dev-home:/home/claude"]

networks:
  inside:
    internal: true
  outside: {}

volumes:
  dev-home: {}
