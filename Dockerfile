# 3.12 is the latest Python for which the pm extra has wheels.
FROM python:3.12-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements/run.txt requirements/pm.txt requirements/
RUN python -m venv /opt/pcdist \
    && /opt/pcdist/bin/pip install --no-deps --only-binary :all: --requirement requirements/run.txt
# They are for x86-64 only.
RUN if [ "$(uname -m)" = x86_64 ]; then \
        /opt/pcdist/bin/pip install --no-deps --only-binary :all: --requirement requirements/pm.txt; \
    fi
COPY . .
RUN /opt/pcdist/bin/pip install --no-deps .

FROM python:3.12-slim
# A new volume at /files takes its owner from this folder.
RUN useradd --create-home --uid 10001 pcdist && install -d -o pcdist /files
COPY --from=build /opt/pcdist /opt/pcdist
# The cache stays writable: on another kind of processor, the kernels are compiled again.
ENV PATH=/opt/pcdist/bin:$PATH NUMBA_CACHE_DIR=/home/pcdist/kernels PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/pcdist
RUN pcdist warm
EXPOSE 8000
ENTRYPOINT ["pcdist"]
CMD ["serve", "--host", "0.0.0.0"]
