# docker build -t brisk . && docker run -p 127.0.0.1:8080:8080 -v brisk:/data brisk
# With HTTPS: docker run -p 80:80 -p 443:443 -v brisk:/data brisk serve --domain brisk.shop.example --listen :443
# UNTRIED: no container engine has run this file.
FROM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /brisk ./cmd/brisk && mkdir /data

FROM gcr.io/distroless/static:nonroot
COPY --from=build /brisk /usr/bin/brisk
COPY --from=build --chown=nonroot:nonroot /data /data
ENV BRISK_DATA=/data BRISK_LISTEN=:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/bin/brisk"]
CMD ["serve"]
