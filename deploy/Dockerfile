# NOT BUILT OR TESTED by this project: no machine that it was developed on has a Docker engine.
#
#   docker build -f deploy/Dockerfile -t sinoflow .
#   docker run --runtime nvidia --network host -v "$PWD:/data" sinoflow run job.conf
#
# BASE must have nvcc 12 or later and cuFFT, on Ubuntu 22.04 or Debian 12. On a Jetson, use NVIDIA's
# l4t-jetpack image for the module's release. The monitor and the publisher bind to loopback, and so
# need the host's network.
ARG BASE=nvidia/cuda:12.6.3-devel-ubuntu22.04

FROM ${BASE} AS build
COPY . /source
RUN /source/deploy/quickstart package -DSINOFLOW_CUDA=ON

FROM ${BASE}
COPY --from=build /source/build/sinoflow_*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/sinoflow_*.deb \
 && rm -rf /tmp/sinoflow_*.deb /var/lib/apt/lists/*
WORKDIR /data
ENTRYPOINT ["sinoflow"]
