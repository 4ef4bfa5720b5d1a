FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv>=0.8,<1"
ENV UV_PROJECT_ENVIRONMENT=/opt/tagsite UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra s3 --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra s3 --no-editable

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home tagsite && install -d -o tagsite -m 700 /data /models
COPY --from=build /opt/tagsite /opt/tagsite
ENV PATH=/opt/tagsite/bin:$PATH TAGSITE_HOME=/data TAGSITE_MODEL_CACHE=/models PYTHONUNBUFFERED=1
USER tagsite
WORKDIR /home/tagsite
VOLUME ["/data", "/models"]
EXPOSE 8000
ENTRYPOINT ["tagsite"]
CMD ["serve", "--host", "0.0.0.0"]
