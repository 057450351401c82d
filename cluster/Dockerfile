# The image of every node. From the project's root:
#   docker build -f cluster/Dockerfile --build-arg COMMIT=$(git rev-parse HEAD) -t REGISTRY/ioid .
# PyPI's torch brings its own CUDA libraries, so the host needs only NVIDIA's driver and container toolkit.
FROM python:3.11-slim-bookworm

# rsync serves the cluster launcher, and wget KubeRay's probes.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git rsync wget \
    && rm -rf /var/lib/apt/lists/*

ENV DO_NOT_TRACK=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    RAY_AUTH_MODE=token \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PYTHONPATH=/app

WORKDIR /app
# Only the dependencies are installed, so this layer outlives changes to the code.
COPY pyproject.toml README.md LICENSE ./
RUN pip install --no-cache-dir ".[pipeline]" && pip uninstall --yes ioid && rm -rf build ./*.egg-info

# Without this file, Ray's head asks the metadata services of three clouds where it runs.
RUN echo '{}' > ~/ray_bootstrap_config.yaml

# A RayJob runs this copy of the project. `python -m cluster` sends its own.
COPY . .
ARG COMMIT=""
ENV IOID_GIT_COMMIT=$COMMIT
