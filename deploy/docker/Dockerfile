# From the project's root: docker build -f deploy/docker/Dockerfile -t stream-svp .
FROM python:3.14-slim AS build
# For models with appearance features: --build-arg EXTRAS="--only-group daemon-appearance"
ARG EXTRAS=""
ENV UV_PROJECT_ENVIRONMENT=/opt/stream-svp UV_LINK_MODE=copy
WORKDIR /src
COPY . .
RUN python -m venv /src/uv && /src/uv/bin/pip install --quiet uv==0.14.0
# Only the libraries that the daemon uses. The trainer's would double the size.
# Nothing runs the libraries' own tests.
RUN /src/uv/bin/uv sync --quiet --locked --python python --only-group daemon $EXTRAS \
    && /src/uv/bin/uv pip install --quiet --python /opt/stream-svp/bin/python --no-deps . \
    && find /opt/stream-svp -type d -name tests -prune -exec rm -r {} +
RUN install -m 755 deploy/docker/entrypoint.sh /opt/stream-svp/bin/entrypoint
# Numba checks its cache against each source file's time, of which a layer keeps whole seconds.
RUN find /opt/stream-svp -path '*/stream_svp/*.py' -exec touch -d 2025-01-01 {} + \
    && /opt/stream-svp/bin/python -m compileall -q /opt/stream-svp/lib/*/site-packages/stream_svp \
    && mkdir /opt/stream-svp/kernels \
    && /opt/stream-svp/bin/entrypoint python -I -m stream_svp.warmup \
    && cp -r /tmp/kernels/. /opt/stream-svp/kernels \
    && chmod -R a+rX /opt/stream-svp/kernels
RUN /opt/stream-svp/bin/python -I -m stream_svp fetch /opt/stream-svp/networks \
    && chmod -R a+rX /opt/stream-svp/networks

FROM python:3.14-slim
# For SRT cameras. PyAV's wheels lack it.
RUN apt-get update -qq && apt-get install -qq --no-install-recommends libsrt1.5-gnutls \
    && rm -r /var/lib/apt/lists
COPY --from=build /opt/stream-svp /opt/stream-svp
RUN install -d -o 10001 -g 10001 /var/lib/stream-svp
USER 10001:10001
# The root may be read-only. Only this volume and /tmp are written.
VOLUME /var/lib/stream-svp
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9477/health')"]
ENTRYPOINT ["/opt/stream-svp/bin/entrypoint", "stream-svp"]
CMD ["run", "/etc/stream-svp/svp.toml", "--state-dir", "/var/lib/stream-svp"]
