# `secondlook serve` with PostgreSQL. Put the settings in .env first: docs/service.md lists them.
name: secondlook

x-secondlook: &secondlook
  build: .
  command: [serve]
  env_file: .env
  environment:
    DATABASE_URL: postgres://secondlook@database/secondlook
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    SECONDLOOK_HOST: 0.0.0.0
    SECONDLOOK_PORT: "8080"
  read_only: true
  depends_on:
    database:
      condition: service_healthy
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:' + process.env.SECONDLOOK_PORT + '/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
    start_period: 30s
  # Longer than --shutdown-grace, so that unfinished jobs are handed back.
  stop_grace_period: 40s
  restart: unless-stopped

services:
  service:
    <<: *secondlook
    ports:
      - ${PUBLISH:-127.0.0.1:8080}:8080
    volumes:
      - cache:/data

  # More workers: docker compose up --detach --scale worker=3
  worker:
    <<: *secondlook
    deploy:
      replicas: 0

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: secondlook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, secondlook]
      interval: 5s
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  cache:
  database:
