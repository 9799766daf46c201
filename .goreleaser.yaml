# make release builds these into dist/. To publish, push a tag and run goreleaser release.
version: 2
project_name: brisk

builds:
  - main: ./cmd/brisk
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/brisk/brisk/internal/base/version.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - format_overrides: [{goos: windows, formats: [zip]}]
    files: [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, docs, examples/shop, deploy/prometheus/alerts.yaml, deploy/grafana/brisk.json, spark/*.py, spark/*.sql]

nfpms:
  - formats: [deb]
    maintainer: The Brisk project
    description: Exact best-seller lists and fair flash sales for online shops
    license: Apache-2.0
    section: web
    dependencies: [adduser, ca-certificates]
    contents:
      - {src: deploy/package/brisk.service, dst: /usr/lib/systemd/system/brisk.service}
      - {src: deploy/package/brisk.yaml, dst: /etc/brisk/brisk.yaml, type: config|noreplace, file_info: {mode: 0640}}
      - {src: LICENSE, dst: /usr/share/doc/brisk/copyright}
      - {src: docs/*, dst: /usr/share/doc/brisk/}
      - {src: deploy/prometheus/alerts.yaml, dst: /usr/share/brisk/prometheus/alerts.yaml}
      - {src: deploy/grafana/brisk.json, dst: /usr/share/brisk/grafana/brisk.json}
      - {src: spark/*.py, dst: /usr/share/brisk/spark/}
      - {src: spark/*.sql, dst: /usr/share/brisk/spark/}
    scripts:
      postinstall: deploy/package/postinstall.sh
      preremove: deploy/package/preremove.sh

changelog:
  disable: true
