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
# A container must listen on every address, and cannot see how its port is published. Publish it to 127.0.0.1, or put
# an HTTPS proxy in front and set SECONDKEY_URL. Set this to nothing to insist on HTTPS.
ENV SECONDKEY_ALLOW_UNSAFE=http
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
CMD ["secondkey", "serve", "--host", "0.0.0.0"]
