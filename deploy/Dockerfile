# One image for the API, workers and Flower, with or without a GPU.
# Build from the project's root: docker build -f deploy/Dockerfile -t wordsight .
FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN python -m venv /opt/wordsight
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && /opt/wordsight/bin/pip install -c constraints.txt -r requirements.txt
COPY . .
RUN /opt/wordsight/bin/pip install --no-deps .

FROM python:3.11-slim-bookworm
# Tesseract reads the scripts that the built-in recogniser cannot. These are its language packs, by Debian's names.
ARG TESSERACT_PACKS="ara ell heb hin kor rus tha ukr vie"
RUN apt-get update \
    && apt-get install -y --no-install-recommends tesseract-ocr $(for pack in $TESSERACT_PACKS; do echo tesseract-ocr-$pack; done) \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 wordsight \
    && useradd --uid 10001 --gid 10001 --home-dir /data --create-home wordsight
COPY --from=build /opt/wordsight /opt/wordsight
# Everything that is written, downloaded and converted models included, goes under /data or /tmp.
ENV PATH=/opt/wordsight/bin:$PATH HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["wordsight"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
