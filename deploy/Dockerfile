# docker build -f deploy/Dockerfile -t my-registry/adpipe:0.2.0 .
FROM rayproject/ray:2.61.0-py311-gpu
COPY --chown=ray pyproject.toml constraints.txt README.md /tmp/source/
COPY --chown=ray adpipe /tmp/source/adpipe
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt /tmp/source
ENV RAY_USAGE_STATS_ENABLED=0
