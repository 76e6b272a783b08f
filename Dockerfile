# Not Alpine: the CEL library has no wheel for musl.
FROM python:3.11-slim AS build
RUN python -m venv /opt/secondkey
WORKDIR /source
COPY . .
RUN /opt/secondkey/bin/pip install --no-cache-dir --constraint constraints.txt . ./client

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data secondkey \
    && install --directory --owner secondkey --group secondkey --mode 700 /data
COPY --from=build /opt/secondkey /opt/secondkey
ENV PATH=/opt/secondkey/bin:$PATH SECONDKEY_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
# A container cannot see how its port is published. So this starts only with an https SECONDKEY_URL, or with
# `--published-on 127.0.0.1` added to the command.
CMD ["secondkey", "serve", "--host", "0.0.0.0"]
