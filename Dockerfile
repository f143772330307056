# Untried: no Docker engine runs where Countersign is tested. See docs/operations.md.
FROM denoland/deno:2.9.11

WORKDIR /app
COPY . .
RUN deno install --frozen --entrypoint main.ts \
  && install -d -o deno -g deno -m 0700 /data \
  && chown -R deno:deno "$DENO_DIR"

USER deno
ENV COUNTERSIGN_DATA=/data COUNTERSIGN_HOST=0.0.0.0
# V8 sizes its heap by the machine, and would let garbage pile up.
ENV DENO_V8_FLAGS=--heap-growing-percent=30
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["deno", "run", "-A", "--cached-only", "--frozen", "/app/main.ts"]
