# From the top of the repository: docker build -f deploy/Dockerfile -t holdfast .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /holdfast ./cmd/holdfast && mkdir /data
RUN go run ./cmd/notices >/NOTICES.txt

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /holdfast /NOTICES.txt /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# Temporary files go to the volume, since nothing else can be written.
ENV HOLDFAST_LISTEN=0.0.0.0:8080 HOLDFAST_DATA_DIR=/data TMPDIR=/data SQLITE_TMPDIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/holdfast"]
CMD ["serve"]
