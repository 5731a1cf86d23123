# From the top of the checkout: docker build -f deploy/Dockerfile -t dwarfcov .
FROM debian:12 AS build
COPY . /src
RUN /src/deploy/build-package.sh

FROM debian:12-slim
COPY --from=build /src/build/dwarfcov_*.deb /tmp/
# libstdc++-12-dev has the headers for sources that are sent inline.
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/dwarfcov_*.deb ca-certificates libstdc++-12-dev \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/dwarfcov dwarfcov
USER 10001
WORKDIR /var/lib/dwarfcov
EXPOSE 50051 8080
ENTRYPOINT ["dwarfcov"]
CMD ["--help"]
